//! Text that a model writes beside its tool calls. It reaches the person once.
//!
//! Invariant: such a text is either enqueued in the transaction that stores its reply, or read from history when the
//! turn ends. So a crash neither loses nor repeats it.

use std::sync::Arc;

use anyhow::Result;
use hermes_base::secrets;
use hermes_store::Db;
use hermes_tools::{Toolbox, attach};
use hermes_types::{Message, OutgoingMessage, Reply, ToolCatalog};

use crate::{conversation::events::TurnEvent, jobs::results, turn::state::Turn};

/// When such texts are sent.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    /// Each is a message of its own.
    AtOnce,
    /// They stand before the answer. A job has one result, and so has a `/background` task on this machine. A bot would
    /// answer each message.
    WithAnswer,
    /// A program has asked, or the settings want no narration. Text beside calls that only save notes is none, and stands before the answer.
    AnswersOnly,
}

/// What a turn has said, without repeats.
pub(crate) struct TurnText {
    /// The person has these already.
    pub sent: Vec<String>,
    /// What is still to be delivered, with the markers of all files.
    pub unsent: String,
}

/// Stores a reply that has calls, and sends its text if that is due now.
pub(crate) async fn record(turn: &Arc<Turn>, reply: &Reply) -> Result<()> {
    let message = Message::Assistant(reply.clone());
    let incoming = match turn.subject.incoming() {
        Some(incoming) if !reply.text.is_empty() && timing(turn) == Timing::AtOnce => incoming.clone(),
        _ => return turn.step(move |turn, db| turn.append(db, &message)).await,
    };
    let written = reply.text.clone();
    let store = move |turn: &Turn, db: &Db| {
        let earlier = turn.start_of_steps().map(|start| db.replies_with_text(&start)).transpose()?;
        let text = new_part(&written, &texts_of(&earlier.unwrap_or_default())).to_owned();
        turn.append(db, &message)?;
        // A front end on this machine gets the text as an event instead.
        if turn.conversation.is_none() {
            // Files go with the answer, since the call beside this text may be what makes them.
            let text = attach::split_markers(&text).0;
            let mut outgoing = match db.take_draft(turn.entry.id)? {
                Some(draft) => OutgoingMessage { text, ..draft },
                None => OutgoingMessage::answering(&incoming, text),
            };
            outgoing.mentionable = db.mentionable_in_answer(&turn.session.id, &incoming)?;
            if !outgoing.text.is_empty() || outgoing.may_show_draft() {
                db.enqueue_outgoing(outgoing)?;
            }
        }
        Ok(text)
    };
    let text = match &turn.draft {
        Some(draft) => draft.hand_over(turn.step(store)).await?,
        None => turn.step(store).await?,
    };
    turn.emit(|| TurnEvent::Interim(secrets::redact(&text).into_owned()));
    Ok(())
}

/// Puts a turn's last reply together with what it wrote before.
pub(crate) async fn with_answer(turn: &Arc<Turn>, answer: &str) -> Result<TurnText> {
    let timing = timing(turn);
    let replies = match turn.start_of_steps() {
        Some(start) => turn.runtime.store.read_with_retry(move |db| db.replies_with_text(&start)).await?,
        None => Vec::new(),
    };
    let all_unsent = |unsent| Ok(TurnText { sent: Vec::new(), unsent });
    match timing {
        Timing::AnswersOnly => return all_unsent(without_narration(&turn.agent.toolbox, replies, answer)),
        Timing::WithAnswer => return all_unsent(joined(&replies, answer)),
        Timing::AtOnce => {}
    }
    let earlier = texts_of(&replies);
    let answer = new_part(answer, &earlier);
    let mut markers = String::new();
    if turn.conversation.is_none() {
        markers.extend(earlier.iter().map(|text| attach::only_markers(text)));
    }
    Ok(TurnText { sent: earlier, unsent: format!("{markers}{answer}") })
}

/// The answer, after the text of those `replies` whose calls only saved notes.
pub(crate) fn without_narration(toolbox: &Toolbox, mut replies: Vec<Reply>, answer: &str) -> String {
    replies.retain(|reply| reply.calls.iter().all(|call| toolbox.only_saves_notes(call)));
    joined(&replies, answer)
}

fn joined(replies: &[Reply], answer: &str) -> String {
    let mut texts = texts_of(replies);
    texts.push(new_part(answer, &texts).to_owned());
    texts.join("\n\n").trim().to_owned()
}

fn timing(turn: &Turn) -> Timing {
    if turn.caller.is_submitter() {
        return Timing::AnswersOnly;
    }
    let incoming = turn.subject.incoming();
    let bot = incoming.and_then(|incoming| turn.agent.bot(&incoming.chat.bot));
    if !bot.map_or(turn.agent.sends_interim_text, |bot| bot.sends_interim_text) {
        return Timing::AnswersOnly;
    }
    let is_from_person = incoming.is_some_and(|incoming| !incoming.is_bot);
    if is_from_person && !turn.is_local_task() { Timing::AtOnce } else { Timing::WithAnswer }
}

fn texts_of(replies: &[Reply]) -> Vec<String> {
    let mut texts = Vec::new();
    for reply in replies {
        let text = new_part(&reply.text, &texts);
        if !text.is_empty() && !results::is_silence_marker(text) {
            texts.push(text.to_owned());
        }
    }
    texts
}

/// After a call, models often say again what they said beside it, and perhaps add a paragraph.
fn new_part<'a>(mut text: &'a str, earlier: &[String]) -> &'a str {
    for earlier_text in earlier {
        if let Some(rest) = text.strip_prefix(earlier_text.as_str())
            && (rest.is_empty() || rest.starts_with("\n\n"))
        {
            text = rest.trim_start_matches('\n');
        }
    }
    text
}
