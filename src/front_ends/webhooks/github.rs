//! Comments on an issue or a pull request through GitHub's REST API.
//!
//! Invariant: a comment ends in its send key, which GitHub does not show. Each attempt looks for that key first, so a
//! comment whose answer was lost is not made twice.

use std::{fmt, num::NonZeroU64, process::Stdio, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use hermes_adapter::{
    Markdown, Outgoing, SendError,
    markdown::{Dialect, Table, escape, pipe_table},
    net::{self, Net},
    text,
};
use hermes_base::{clock, secrets};
use hermes_config::Config;
use jiff::SignedDuration;
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{process::Command, task::spawn_blocking, time::timeout};
use url::Url;

pub(crate) const KEY_LIFETIME_HOURS: u8 = 24;
/// GitHub takes 65,536, of which the key needs a few.
const MAX_COMMENT_CHARS: usize = 65_000;
const PAGE_SIZE: usize = 50;
const MAX_PAGES: usize = 20;
const GH_TIMEOUT: Duration = Duration::from_secs(10);
/// GitHub asks for at least this wait where it names none.
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) struct Variables {
    gh_token: Option<String>,
    github_token: Option<String>,
    github_api_url: Option<String>,
}

/// An issue or a pull request. Its parts are safe in an address.
pub(crate) struct Issue {
    repo: String,
    number: NonZeroU64,
}

struct Api {
    client: Client,
    origin: String,
    token: String,
}

#[derive(Deserialize)]
struct Comment {
    body: Option<String>,
}

struct GitHubMarkdown;

impl Issue {
    pub(crate) fn new(repo: &str, number: &str) -> Option<Self> {
        if is_repository(repo) { Some(Self { repo: repo.into(), number: Self::number(number)? }) } else { None }
    }

    pub(crate) fn number(written: &str) -> Option<NonZeroU64> {
        written.trim().parse().ok()
    }

    /// Takes back what it is displayed as.
    pub(crate) fn parse(written: &str) -> Option<Self> {
        written.split_once('#').and_then(|(repo, number)| Self::new(repo, number))
    }
}

impl fmt::Display for Issue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}#{}", self.repo, self.number)
    }
}

pub(crate) fn is_repository(written: &str) -> bool {
    let is_name = |name: &str| {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        is_plain && name.len() <= 100 && !["", ".", ".."].contains(&name)
    };
    written.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

pub(crate) fn fits(body: &Markdown) -> bool {
    text::utf16_len(&body.print(&GitHubMarkdown)) <= MAX_COMMENT_CHARS
}

pub(crate) async fn comment(config: &Arc<Config>, issue: &Issue, message: &Outgoing) -> Result<(), SendError> {
    let api = Api::open(config).await.map_err(SendError::retry)?;
    let url = format!("{}/repos/{}/issues/{}/comments", api.origin, issue.repo, issue.number);
    let key = format!("<!-- hermes {} -->", message.key);
    match api.has_comment_with(&url, &key).await {
        Ok(true) => return Ok(()),
        Ok(false) => {}
        // Nothing has been posted by this attempt.
        Err(SendError::Unknown(cause)) => return Err(SendError::retry(cause)),
        Err(error) => return Err(error),
    }
    let body = format!("{}\n\n{key}", message.body.print(&GitHubMarkdown));
    api.call(api.client.post(&url).json(&json!({ "body": body }))).await.map(drop)
}

impl Api {
    /// The settings are read anew, so that a comment which waits for a token goes once that is set.
    async fn open(at_start: &Arc<Config>) -> Result<Self> {
        let at_start = at_start.clone();
        let config = spawn_blocking(move || at_start.load_again().map_or(at_start, Arc::new)).await?;
        let variables: Variables = config.variables()?;
        let address = variables.github_api_url.as_deref().unwrap_or("https://api.github.com");
        let address = net::web_address(address).context("GITHUB_API_URL must start with https://")?;
        let missing = "there is no token for GitHub; set GH_TOKEN";
        let token = match variables.gh_token.or(variables.github_token) {
            Some(token) => token,
            // The account's own login is not lent to other agents.
            None if config.is_further_agent => return Err(anyhow!(missing)),
            None => token_of_gh(&address).await.with_context(|| format!("{missing}, or run `gh auth login`"))?,
        };
        // A redirect, as for a renamed repository, could lead outside the route's list.
        let builder = Net::new(&config.vars, "")?.http_builder_for(&address)?;
        let client = builder.redirect(reqwest::redirect::Policy::none()).user_agent("hermes").build()?;
        Ok(Self { client, origin: address.as_str().trim_end_matches('/').into(), token })
    }

    async fn has_comment_with(&self, url: &str, key: &str) -> Result<bool, SendError> {
        // One more hour allows for the difference between the clocks.
        let since = format!("{:.0}", clock::now() - SignedDuration::from_hours(i64::from(KEY_LIFETIME_HOURS) + 1));
        for page in 1..=MAX_PAGES {
            let query = [("since", since.clone()), ("per_page", PAGE_SIZE.to_string()), ("page", page.to_string())];
            let body = self.call(self.client.get(url).query(&query)).await?;
            let comments: Vec<Comment> = serde_json::from_slice(&body).map_err(|_| {
                SendError::Unclassified(anyhow!("GitHub gave no list of comments; check GITHUB_API_URL"))
            })?;
            if comments.iter().filter_map(|comment| comment.body.as_ref()).any(|body| body.contains(key)) {
                return Ok(true);
            }
            if comments.len() < PAGE_SIZE {
                break;
            }
        }
        Ok(false)
    }

    async fn call(&self, request: RequestBuilder) -> Result<Vec<u8>, SendError> {
        let response = request.bearer_auth(&self.token).header("accept", "application/vnd.github+json").send().await?;
        let status = response.status();
        let wait = net::delay_header(response.headers(), "retry-after");
        let body = net::body(response).await?;
        if status.is_success() {
            return Ok(body);
        }
        let error: Value = serde_json::from_slice(&body).unwrap_or_default();
        let reason = text::preview(error["message"].as_str().unwrap_or_default(), 200);
        let cause = anyhow!("GitHub answered {}: {reason}", status.as_u16());
        let is_limited = status == StatusCode::TOO_MANY_REQUESTS || wait.is_some() || reason.contains("rate limit");
        Err(match status {
            _ if status.is_server_error() => SendError::Unknown(cause),
            _ if is_limited => SendError::Retry { wait: wait.or(Some(RATE_LIMIT_WAIT)), cause },
            StatusCode::UNAUTHORIZED => SendError::retry(anyhow!("{cause}; check GH_TOKEN")),
            _ => {
                SendError::Rejected(anyhow!("{cause}; check that the issue exists and that the token may write to it"))
            }
        })
    }
}

async fn token_of_gh(api: &Url) -> Result<String> {
    let host = api.host_str().unwrap_or_default();
    let mut gh = Command::new("gh");
    gh.args(["auth", "token", "--hostname", host.strip_prefix("api.").unwrap_or(host)]);
    let output = timeout(GH_TIMEOUT, gh.stdin(Stdio::null()).kill_on_drop(true).output()).await??;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    ensure!(output.status.success() && !token.is_empty(), "gh is not logged in");
    secrets::register(&token);
    Ok(token)
}

impl Dialect for GitHubMarkdown {
    /// GitHub notifies whoever an `@` outside code names, also if it is written as an entity.
    fn text(&self, words: &str) -> String {
        let escaped = escape(words).replace('&', "&amp;");
        text::break_after(&escaped, "@", |name| name.starts_with(|c: char| c.is_ascii_alphanumeric()))
    }

    fn link(&self, url: &str, label: &str) -> String {
        format!("[{label}]({})", url.replace(' ', "%20").replace('(', "%28").replace(')', "%29"))
    }

    fn table(&self, table: &Table) -> String {
        pipe_table(self, table)
    }
}
