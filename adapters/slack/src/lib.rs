//! Slack, over Socket Mode and the Web API.

mod catch_up;
mod connection;
mod connector;
mod inbound;
mod markup;
mod names;
mod outbound;
mod settings;
mod wire;

use std::convert::Infallible;

use hermes_adapter::{
    Activity, Adapter, Address, Capabilities, Context, Credential, Disconnect, Inbox, Markdown, MessageId, Outgoing,
    Pace, Platform, SendError, async_trait, net::Net,
};

use crate::{settings::Settings, wire::Api};

pub const PLATFORM: Platform = Platform {
    name: "slack",
    title: "Slack",
    credentials: &[
        Credential {
            variable: settings::BOT_TOKEN,
            prompt: "Bot token (xoxb-…, under OAuth & Permissions at api.slack.com/apps)",
            secret: true,
        },
        Credential {
            variable: settings::APP_TOKEN,
            prompt: "App-level token with connections:write (xapp-…, under Basic Information)",
            secret: true,
        },
    ],
    user_id_hint: "Open your profile in Slack, then ⋮ and Copy member ID; it looks like U0123ABCD.",
    home_variable: "SLACK_HOME_CHANNEL",
    parse_place: settings::parse_place,
    open,
};

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: Pace::new(3, 1000),
    group_pace: Pace::new(3, 1000),
    overall_pace: Pace::new(30, 200),
    key_lifetime: None,
    activity_refresh: None,
    opens_threads: true,
    buttons: true,
    mentions: true,
    drafts: None,
    max_upload: 0,
    bang_commands: true,
    sends_need_connection: false,
};

struct Slack {
    settings: Settings,
    api: Api,
    net: Net,
}

fn open(context: &Context<'_>) -> anyhow::Result<Box<dyn Adapter>> {
    let settings = Settings::read(context.vars)?;
    let api = Api::new(&settings, context.net.http()?);
    Ok(Box::new(Slack { settings, api, net: context.net.clone() }))
}

#[async_trait]
impl Adapter for Slack {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account(&self) -> &str {
        self.settings.app_id()
    }

    async fn check(&self) -> Result<String, Disconnect> {
        // An address that is never dialled takes no events.
        let (bot, _) = tokio::try_join!(self.api.identify(), self.api.socket_url())?;
        Ok(bot.name)
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        connection::run(self, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<(), SendError> {
        outbound::send(&self.api, message).await
    }

    async fn indicate(&self, to: &Address, message: &MessageId, activity: Activity) -> anyhow::Result<()> {
        if self.settings.reactions { outbound::indicate(&self.api, to, message, activity).await } else { Ok(()) }
    }
}
