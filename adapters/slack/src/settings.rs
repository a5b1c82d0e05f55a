//! The variables that Slack needs, and the ids that people may write.

use anyhow::{Result, ensure};
use hermes_adapter::{Place, Vars, webhook::Endpoint, wording};

pub(crate) const BOT_TOKEN: &str = "SLACK_BOT_TOKEN";
pub(crate) const APP_TOKEN: &str = "SLACK_APP_TOKEN";
pub(crate) const SIGNING_SECRET: &str = "SLACK_SIGNING_SECRET";

pub(crate) struct Settings {
    pub bot_token: String,
    /// It is empty with the Events API.
    pub app_token: String,
    /// Without this, events come over Socket Mode.
    pub events_api: Option<EventsApi>,
    /// Where the Web API's methods are, without a final slash.
    pub api_url: String,
    /// Whether a reaction serves as the typing indicator.
    pub reactions: bool,
}

pub(crate) struct EventsApi {
    pub signing_secret: String,
    pub endpoint: Endpoint,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let origin = vars.origin("SLACK_BASE_URL")?.unwrap_or_else(|| "https://slack.com".into());
        // Every app has a signing secret, so one that is set beside an app-level token says nothing.
        let events_api = match (vars.get(APP_TOKEN), vars.get(SIGNING_SECRET)) {
            (None, Some(_)) => Some(EventsApi {
                signing_secret: token(vars, SIGNING_SECRET)?,
                endpoint: Endpoint::read(vars, "SLACK", 3000, "slack/events")?,
            }),
            _ => None,
        };
        Ok(Self {
            bot_token: token(vars, BOT_TOKEN)?,
            app_token: if events_api.is_some() { String::new() } else { token(vars, APP_TOKEN)? },
            events_api,
            api_url: format!("{}/api", origin.trim_end_matches("/api")),
            reactions: vars.flag("SLACK_REACTIONS")?.unwrap_or(true),
        })
    }

    /// An app-level token reads `xapp-1-<app id>-<number>-<secret>`. No other setting names the app.
    pub(crate) fn app_id(&self) -> &str {
        match self.app_token.split('-').collect::<Vec<_>>()[..] {
            [_, _, id, _, _] if is_id(id, "A") => id,
            _ => "app",
        }
    }
}

/// Reads a channel, a direct chat or a person, and after a colon the `ts` of a thread's first message.
pub(crate) fn parse_place(text: &str) -> Option<Place> {
    let place = Place::split(text);
    let is_valid = is_id(place.chat.as_str(), "CDGUW") && place.thread.iter().all(|thread| is_ts(thread.as_str()));
    if is_valid { Some(place) } else { None }
}

/// Whether this is a message's id, such as `1700000000.000100`. Those sort by time as strings.
pub(crate) fn is_ts(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.split_once('.').is_some_and(|(seconds, serial)| is_number(seconds) && is_number(serial))
}

/// Whether `text` is a Slack id that starts with one of `initials`, such as `C` for a channel.
pub(crate) fn is_id(text: &str, initials: &str) -> bool {
    text.starts_with(|c| initials.contains(c)) && text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit())
}

fn token(vars: &Vars, variable: &str) -> Result<String> {
    let token = vars.require(variable)?;
    ensure!(
        !token.contains(','),
        wording!(
            "{variable} holds several tokens, but a gateway serves one workspace; keep one",
            "{variable} 里有多个令牌，但一个网关只服务一个工作区；请只保留一个"
        )
    );
    ensure!(
        token.chars().all(|c| c.is_ascii_graphic()),
        wording!(
            "{variable} holds characters that no token has; copy it again",
            "{variable} 里有令牌中不会出现的字符；请重新复制"
        )
    );
    Ok(token.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bot_token: &str, app_token: &str) -> Result<Settings> {
        Settings::read(&Vars::from_iter([(BOT_TOKEN, bot_token), (APP_TOKEN, app_token)]))
    }

    #[test]
    fn a_token_that_cannot_work_is_named_but_not_shown() {
        for (bot_token, app_token, start) in [
            ("xoxb-secret", "", "SLACK_APP_TOKEN is not set"),
            ("xoxb-secret,xoxb-other", "xapp-secret", "SLACK_BOT_TOKEN holds several tokens"),
            ("xoxb-secret", "“xapp-secret”", "SLACK_APP_TOKEN holds characters"),
        ] {
            let error = read(bot_token, app_token).err().unwrap().to_string();
            assert!(error.starts_with(start) && !error.contains("secret"), "{error}");
        }
    }

    #[test]
    fn the_account_outlives_a_new_token_and_holds_no_secret() {
        for (app_token, account) in [("xapp-1-A01-17-f00d", "A01"), ("xapp-1-A01-18-beef", "A01"), ("x-1-ABC", "app")] {
            assert_eq!(read("xoxb-1", app_token).unwrap().app_id(), account);
        }
    }

    #[test]
    fn a_target_is_an_id_with_or_without_a_thread() {
        for target in ["C0123ABCD", "D01", "U01", "C0123ABCD:1700000000.000100"] {
            assert_eq!(parse_place(target).unwrap().to_string(), target);
        }
        for target in ["", "#general", "general", "Chat", "C01:", "C01:17"] {
            assert_eq!(parse_place(target), None, "{target}");
        }
    }
}
