//! `web_extract`: reads pages as Markdown, a part at a time.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result, ensure};
use futures_util::future::join_all;
use hermes_access::Toolset;
use hermes_adapter::text;
use hermes_types::ToolOutput;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;
use url::Url;

use crate::{
    built_in::typed::BuiltIn,
    effect::Reach,
    tool::{Context, ToolInfo, mark_untrusted},
    web::WebClient,
};

const MAX_URLS: usize = 5;
const DEFAULT_CHARS: usize = 12_000;
/// The pages of one call share this.
const MAX_CHARS: usize = 40_000;
const PAGE_TIMEOUT: Duration = Duration::from_secs(45);

pub(crate) struct WebExtract {
    pub web: Arc<WebClient>,
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    urls: Vec<String>,
    offset: Option<usize>,
    char_limit: Option<usize>,
}

impl BuiltIn for WebExtract {
    type Arguments = Arguments;

    fn info() -> ToolInfo {
        let description = "Read up to 5 web pages as Markdown.";
        let schema = json!({
            "type": "object",
            "properties": {
                "urls": {"type": "array", "items": {"type": "string"}},
                "offset": {"type": "integer", "description": "Characters to skip"},
                "char_limit": {"type": "integer"},
            },
            "required": ["urls"],
        });
        ToolInfo {
            is_read_only: true,
            in_scripts: true,
            ..ToolInfo::new("web_extract", Toolset::Web, description, schema)
        }
    }

    async fn reach(&self, _: &Arguments, _: &Context<'_>) -> Result<Option<Reach>> {
        Ok(Some(Reach::Network))
    }

    async fn run(&self, arguments: Arguments, cx: &Context<'_>) -> Result<ToolOutput> {
        let Arguments { urls, offset, char_limit } = arguments;
        ensure!((1..=MAX_URLS).contains(&urls.len()), "give from 1 to {MAX_URLS} addresses in `urls`");
        let limit = char_limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_CHARS).min(MAX_CHARS / urls.len());
        let pages = join_all(urls.iter().map(|url| timeout(PAGE_TIMEOUT, self.web.read_page(url, cx.caller)))).await;

        let mut reports = Vec::new();
        let mut has_read_any = false;
        for (url, page) in urls.iter().zip(pages) {
            let page = page.ok().with_context(|| format!("it took more than {PAGE_TIMEOUT:?}")).flatten();
            let report = page.and_then(|(url, text)| excerpt(&url, &text, offset.unwrap_or(0), limit));
            has_read_any |= report.is_ok();
            reports.push(report.unwrap_or_else(|error| format!("cannot read {}: {error:#}", text::preview(url, 200))));
        }
        ensure!(has_read_any, reports.join("\n"));
        Ok(reports.join("\n\n").into())
    }
}

fn excerpt(url: &Url, page: &str, offset: usize, limit: usize) -> Result<String> {
    let total = page.chars().count();
    ensure!(total > 0, "it has no text without its scripts, which are not run");
    ensure!(offset < total, "it has only {total} characters; lower `offset`");
    let shown: String = page.chars().skip(offset).take(limit).collect();
    let mut report = mark_untrusted("From the web", &format!("{}\n\n{shown}", text::clip(url.as_str(), 500)));
    if offset + limit < total {
        report.push_str(&format!("\nThe page has {total} characters. Go on with offset={}.", offset + limit));
    }
    Ok(report)
}
