//! What a stranger who addresses the bot gets: a line in the log, a request to be let in, and a word about that.

use std::sync::Arc;

use anyhow::Result;
use hermes_access::pairing::{self, Request};
use hermes_adapter::{ChatKind, Event, EventKind, Sender, text};
use hermes_base::{DEFAULT_PROFILE, Language, clock, notice};
use hermes_store::{Applicant, Db};
use hermes_types::{ChatRef, OutgoingMessage};
use jiff::SignedDuration;
use tracing::{info, warn};

use crate::{agent_settings::AgentSettings, bot::state::Bot, owner_chat};

const ANSWER_AGAIN_AFTER: SignedDuration = SignedDuration::from_mins(10);

/// Takes a message that a stranger has meant for the bot.
pub(crate) fn turn_away(db: &Db, agent: &AgentSettings, bot: &Arc<Bot>, chat: &ChatRef, event: &Event) -> Result<()> {
    log(db, agent, bot, &event.sender)?;
    let is_direct = event.chat_kind == ChatKind::Direct;
    // A press of somebody else's button is no request, and neither is a message that may not have been for the bot.
    if !is_direct && (event.kind == EventKind::Press || event.unreadable.is_some()) {
        return Ok(());
    }
    // A stranger can put the bot into a group of their own, which must not become a chat that it knows and writes to.
    let may_answer = is_direct || db.known_chat(chat)?.is_some();
    let language = agent.language(Language::of(&event.text));
    let request = request(db, agent, bot, &event.sender, may_answer.then(|| chat.clone()), language)?;
    let can_ask_owner = owner_chat::find_for_approval(agent, db, &bot.id)?.is_some();
    match request {
        Request::New(applicant) | Request::Repeated(applicant) if is_direct => {
            if applicant.answered_at.is_some_and(|time| clock::is_within(ANSWER_AGAIN_AFTER, time)) {
                return Ok(());
            }
            // Sending may need the event's handle.
            db.record_chat(chat, event)?;
            let id = if can_ask_owner { "pairing-owner-asked" } else { "pairing-code" };
            let command = approval_command(agent, &applicant);
            let text = notice!(language, id, code = applicant.code.as_str(), command = command);
            db.enqueue_outgoing(OutgoingMessage::new(chat.clone(), text, language))?;
            db.save_applicant(&Applicant { chat: Some(chat.clone()), answered_at: Some(clock::now()), ..applicant })
        }
        Request::New(_) if may_answer && can_ask_owner => {
            let key = format!("stranger-answered {}", chat.place.chat);
            if !db.is_first_time_within(&bot.id, &key, ANSWER_AGAIN_AFTER)? {
                return Ok(());
            }
            let answer = OutgoingMessage::new(chat.clone(), notice!(language, "pairing-in-group"), language);
            db.enqueue_outgoing(OutgoingMessage { reply_to: Some(event.id.clone()), ..answer }).map(drop)
        }
        _ => Ok(()),
    }
}

/// Records that the sender asks to be let in, if they may ask. `chat` is where they are told that they were.
pub(crate) fn request(
    db: &Db,
    agent: &AgentSettings,
    bot: &Bot,
    sender: &Sender,
    chat: Option<ChatRef>,
    language: Language,
) -> Result<Request> {
    let person = bot.person(sender);
    let offers_pairing = agent.access.offers_pairing() && bot.adapter.capabilities().answers_strangers;
    if sender.is_bot || !offers_pairing || agent.access.is_removed(db, &person, &sender.aliases)? {
        return Ok(Request::Dropped);
    }
    let request = pairing::request(db, person, sender.name.clone(), chat, language)?;
    if let Request::New(applicant) = &request {
        let (person, command) = (applicant.person.clone(), approval_command(agent, applicant));
        db.after_commit(move || info!("{person} asks to be let in. To allow it, run: {command}"));
    }
    Ok(request)
}

/// It names the profile, since each has its own requests.
fn approval_command(agent: &AgentSettings, applicant: &Applicant) -> String {
    let profile = agent.config.home.profile();
    let flag = if profile == DEFAULT_PROFILE { String::new() } else { format!("-p {profile} ") };
    format!("hermes {flag}pairing approve {} {}", applicant.person.bot.platform(), applicant.code)
}

/// Logs how to let a stranger in. The line is written outside any span, so that it ends with the text for `.env`.
pub(crate) fn log(db: &Db, agent: &AgentSettings, bot: &Arc<Bot>, sender: &Sender) -> Result<()> {
    let person = bot.person(sender);
    let is_removed = agent.access.is_removed(db, &person, &sender.aliases)?;
    let would_be_owner = agent.access.next_listed_is_owner(db, bot.platform)?;
    let config = agent.config.clone();
    let bot = bot.clone();
    let name = text::preview(sender.name.as_deref().unwrap_or(sender.id.as_str()), 60);
    db.after_commit(move || {
        if !bot.sender_rates.should_report_rejection(&person.id) {
            return;
        }
        if is_removed {
            return warn!("{}: refused {name}, whom an owner has removed. To undo that, send: /allow {person}", bot.id);
        }
        warn!(
            "{}: refused {name}, who is not on the allowlist. To let them in{}, put this line in {}: {}",
            bot.id,
            if would_be_owner { " as an owner" } else { "" },
            config.home.dotenv().display(),
            hermes_access::allowlist_line_with(&person, &config),
        );
    });
    Ok(())
}
