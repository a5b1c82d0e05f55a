//! Chat: an owner's own conversations with the agent, and the past sessions of the owners' scope.
//!
//! A message is a submission, so its turn goes on when the browser is closed, and after a restart.

use anyhow::Result;
use axum::{
    extract::{Multipart, Path, multipart::MultipartError},
    http::{HeaderMap, StatusCode},
};
use hermes_adapter::{ChatId, text};
use hermes_runtime::{
    Conversation, GivenFile, Input, Status, Submission, Submitter,
    erase::{self, Files},
};
use hermes_store::{Db, IdempotencyKey, MessageKind, Search, SearchScope, SessionHead, SessionSummary, Sort};
use hermes_types::{DASHBOARD, HistoryId, Scope, SessionId, SubmissionId, TurnOptions, with_file_names};
use serde_json::{Value, json};

use crate::{
    change::{self, Answer, Done},
    failure::Failure,
    paging::PAGE_SIZE,
    render::Screen,
    screens::transcript,
    visit::Visit,
};

/// A message with all its files.
pub(crate) const MAX_MESSAGE_BYTES: usize = hermes_media::MAX_BYTES + (1 << 20);
const MAX_UNFINISHED: usize = 20;
const MESSAGES_SHOWN: usize = 60;
const RECENT_SESSIONS: usize = 5;
/// A search is narrowed rather than leafed through.
const MAX_HITS: usize = 4 * PAGE_SIZE;

pub(crate) async fn show_new(visit: Visit) -> Screen {
    let read = |visit: &Visit, db: &Db| {
        let recent = db.page_of_chats(&search_scope(), 0, RECENT_SESSIONS)?;
        let recent: Value = recent.iter().map(|session| describe(visit, session)).collect();
        let model = visit.agent.models.for_chat(None);
        Ok(json!({"recent": recent, "model": model.name(), "can_continue": true, "max_bytes": hermes_media::MAX_BYTES}))
    };
    visit.screen("chat", visit.read(read).await?).await
}

pub(crate) async fn show(visit: Visit, Path(id): Path<SessionId>) -> Screen {
    let head = find(&visit, &id).await?;
    let submitter = submitter(&visit)?;
    let caller = visit.runtime.caller_of(&submitter, TurnOptions::default()).await?;
    let can_continue = visit.runtime.can_continue(&submitter, &id).await?;
    let end = visit.parameter("before").parse::<HistoryId>().ok();
    let read = move |visit: &Visit, db: &Db| {
        let mut messages = db.messages_before(&id, end.unwrap_or(HistoryId(i64::MAX)), MESSAGES_SHOWN + 1)?;
        let earlier = (messages.len() > MESSAGES_SHOWN).then(|| messages.remove(0).0.id.next());
        let queue = db.queued_entries(&head.session_key)?;
        let queue = queue.iter().filter(|_| can_continue);
        let waiting = queue.clone().filter_map(|entry| entry.waiting_message()).map(|it| with_file_names(&it.words()));
        let running = queue.filter_map(|entry| entry.incoming()?.submission.clone()).next();
        let summary = db.session_summary(&search_scope(), &id)?;
        let contents = json!({
            "session": summary.map(|summary| describe(visit, &summary)), "can_continue": can_continue,
            "earlier": earlier, "is_past": end.is_some(), "waiting": waiting.collect::<Value>(), "running": running,
            "max_bytes": hermes_media::MAX_BYTES,
        });
        let latest = if running.is_some() { running } else { db.last_submission_to(&caller.person, &id)? };
        Ok((contents, messages, latest, caller))
    };
    let (mut contents, messages, latest, caller) = visit.read(read).await?;
    contents["entries"] = transcript::entries(&visit, &caller, &messages);
    if let Some(latest) = latest {
        contents["turn"] = describe_turn(&visit, &submitter, &latest).await;
    }
    visit.screen("chat", contents).await
}

pub(crate) async fn sessions(visit: Visit) -> Screen {
    let read = |visit: &Visit, db: &Db| {
        let query = visit.parameter("q");
        let (sessions, pager) = if query.is_empty() {
            let sessions = db.page_of_chats(&search_scope(), visit.offset(), PAGE_SIZE + 1)?;
            visit.page_of(sessions.iter().map(|session| describe(visit, session)))
        } else {
            let limit = MAX_HITS.min(visit.offset() + PAGE_SIZE + 1);
            let (search_scope, sort) = (search_scope(), Some(Sort::Newest));
            let search = Search { search_scope, query: query.clone(), sort, only: None, except: Vec::new(), limit };
            visit.page_of(search.run(db)?.hits.into_iter().skip(visit.offset()).map(|hit| {
                let mut session = describe(visit, &hit.session);
                session["hit"] = json!({"id": hit.message.id, "text": with_file_names(&hit.message.text)});
                session
            }))
        };
        Ok(json!({"q": query, "sessions": sessions, "pager": pager}))
    };
    visit.screen("sessions", visit.read(read).await?).await
}

pub(crate) async fn send(visit: Visit, headers: HeaderMap, form: Multipart) -> Answer {
    let (input, conversation) = read_message(form).await.map_err(|error| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => Failure::too_large(),
        _ => error.into(),
    })?;
    let key = change::request_id(&headers).map(|key| IdempotencyKey { key, request_digest: None });
    let submission = Submission {
        input,
        conversation,
        options: TurnOptions { takes_approvals: true, ..TurnOptions::default() },
        idempotency_key: key,
        max_unfinished: Some(MAX_UNFINISHED),
        ..Submission::default()
    };
    let (accepted, _) = visit.runtime.submit(&submitter(&visit)?, submission).await?;
    let session = accepted.session.ok_or_else(Failure::not_found)?;
    Ok(Done::default().going_to(&visit, &format!("/chat/{session}")))
}

/// Stops the turn, and the messages that wait behind it.
pub(crate) async fn stop(visit: Visit, Path(id): Path<SessionId>) -> Answer {
    let (head, sender) = (find(&visit, &id).await?, submitter(&visit)?.person);
    let queue = visit.read(move |_, db| db.queued_entries(&head.session_key)).await?;
    // The last goes first, so that none begins meanwhile.
    for submission in queue.iter().rev().filter_map(|entry| entry.incoming()?.submission.as_ref()) {
        visit.runtime.stop_submission(&sender, submission).await?;
    }
    Ok(Done::default())
}

pub(crate) async fn delete(visit: Visit, Path(id): Path<SessionId>) -> Answer {
    let head = find(&visit, &id).await?;
    erase::delete_sessions(&visit.agent.config.home, &visit.runtime.store, vec![head.id], Files::Named).await?;
    Ok(Done::saying(&visit, "dashboard-deleted").going_to(&visit, "/chat/sessions"))
}

pub(super) fn submitter(visit: &Visit) -> Result<Submitter> {
    Ok(Submitter { person: visit.person()?.in_dashboard(), name: None, chat: ChatId::new(DASHBOARD) })
}

/// The sessions of members and groups are theirs, so only those of the owners' scope are found.
pub(super) async fn find(visit: &Visit, id: &SessionId) -> Result<SessionHead, Failure> {
    let id = id.clone();
    let head = visit.read(move |_, db| db.session_head(&id)).await?;
    head.filter(|head| head.scope == Scope::Owners.name()).ok_or_else(Failure::not_found)
}

pub(super) fn search_scope() -> SearchScope {
    SearchScope {
        scope: Some(Scope::Owners),
        kinds: vec![MessageKind::User, MessageKind::JobPrompt, MessageKind::Answer],
    }
}

async fn read_message(mut form: Multipart) -> Result<(Input, Conversation), MultipartError> {
    let (mut input, mut conversation) = (Input::default(), Conversation::New);
    while let Some(field) = form.next_field().await? {
        match (field.name(), field.file_name().map(String::from)) {
            (Some("text"), _) => input.text = field.text().await?.replace("\r\n", "\n"),
            (Some("session"), _) => conversation = Conversation::Session(SessionId(field.text().await?)),
            (_, Some(name)) if !name.is_empty() => {
                input.files.push(GivenFile { name, bytes: field.bytes().await?.into() })
            }
            _ => {}
        }
    }
    Ok((input, conversation))
}

fn describe(visit: &Visit, session: &SessionSummary) -> Value {
    json!({
        "id": session.id, "title": session.title.as_ref().unwrap_or(&session.preview), "count": session.message_count,
        "source": visit.source_title(&session.source), "time": visit.time(session.active_at),
    })
}

/// What history does not say of the latest turn. There is nothing once its trace has expired.
async fn describe_turn(visit: &Visit, submitter: &Submitter, id: &SubmissionId) -> Value {
    let Ok(progress) = visit.runtime.progress(&submitter.person, id).await else { return Value::Null };
    let approvals =
        progress.approvals.iter().map(|it| json!({"id": it.id, "subject": it.subject, "can_last": it.can_last}));
    let failure = match &progress.status {
        Status::Failed { reason, .. } => Some(text::clip(reason, 600)),
        _ => None,
    };
    json!({
        "approvals": approvals.collect::<Value>(), "failure": failure, "trace": progress.record.trace,
        "is_cut_off": matches!(progress.status, Status::Answered { is_cut_off: true, .. }),
    })
}
