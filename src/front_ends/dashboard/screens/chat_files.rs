//! Gives the files of a chat. An address names a message and a number, so the browser never chooses a path.

use axum::{
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
};
use hermes_types::{HistoryId, SessionId, TurnOptions};

use crate::{
    failure::Failure,
    render::segment,
    screens::{chat, transcript},
    visit::Visit,
};

/// The file is read now, by the rules for any attachment of this owner's.
pub(crate) async fn show(
    visit: Visit,
    Path((session, id, number)): Path<(SessionId, HistoryId, usize)>,
) -> Result<Response, Failure> {
    let own = chat::find(&visit, &session).await?.id;
    let stored = visit.read(move |_, db| db.messages_before(&own, id.next(), 1)).await?.pop();
    let (_, message) = stored.filter(|(indexed, _)| indexed.id == id).ok_or_else(Failure::not_found)?;
    let caller = visit.runtime.caller_of(&chat::submitter(&visit)?, TurnOptions::default()).await?;
    let path =
        transcript::files_of(&visit, &caller, &message).into_iter().nth(number).ok_or_else(Failure::not_found)?;
    let bytes = visit.agent.toolbox.read_attachment(&path, &caller, &session).await?;
    let (kind, disposition) =
        transcript::picture_type(&path).map_or(("application/octet-stream", "attachment"), |kind| (kind, "inline"));
    let name = segment(path.rsplit('/').next().unwrap_or_default());
    let headers = [
        (header::CONTENT_TYPE, kind.into()),
        (header::CONTENT_DISPOSITION, format!("{disposition}; filename*=UTF-8''{name}")),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox".into()),
    ];
    Ok((headers, bytes).into_response())
}
