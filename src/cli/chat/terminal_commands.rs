//! The slash commands that only a terminal has. They never enter the pipeline.

use anyhow::{Context, Result};
use hermes_runtime::Runtime;
use hermes_types::{Caller, Message, SessionId};

use crate::cli::{
    config,
    shared::console::{print, table},
};

pub(crate) const HELP: &str = "Only here: /clear, /config, /history, /image <file>, /quit, /save, /tools";

/// Runs the command, if it is one that only shows or saves something.
pub(crate) async fn run(
    command: &str,
    runtime: &Runtime,
    caller: &Caller,
    session: Option<SessionId>,
) -> Option<Result<()>> {
    let agent = runtime.agent.latest();
    Some(match command {
        "/config" => config::show_all(&agent.config, false),
        "/history" => history(runtime, session).await.map(|text| print(text.trim_end())),
        "/save" => save(runtime, session).await,
        "/tools" | "/toolsets" => {
            let sets = agent.grants.of(caller);
            let rows = sets.into_iter().map(|set| [set.name().into(), hermes_tools::names_in(set).join(", ")]);
            print(table(["Toolset", "Tools"], rows).unwrap_or("This chat has no tools.".into()));
            Ok(())
        }
        _ => return None,
    })
}

/// As Markdown, without the tools' results.
async fn history(runtime: &Runtime, session: Option<SessionId>) -> Result<String> {
    let session = session.context("nothing has been said yet")?;
    let paragraph = |message| match message {
        Message::User { text, .. } => Some(format!("## You\n\n{text}\n\n")),
        Message::Assistant(reply) if !reply.text.is_empty() => Some(format!("## hermes\n\n{}\n\n", reply.text)),
        _ => None,
    };
    Ok(runtime.store.read(move |db| db.history(&session)).await?.into_iter().filter_map(paragraph).collect())
}

async fn save(runtime: &Runtime, session: Option<SessionId>) -> Result<()> {
    let name = session.as_ref().map(|id| format!("sessions/saved/{id}.md")).unwrap_or_default();
    let path = runtime.agent.latest().config.home.join(name);
    hermes_base::replace_file(&path, history(runtime, session).await?)?;
    print(format_args!("Saved {}", path.display()));
    Ok(())
}
