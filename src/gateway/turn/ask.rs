//! A turn asks a person something, and waits: an owner for approval, or the sender for a detail.
//!
//! Invariant: a question is a row that is tied to its call, so it is asked once and goes on waiting after a restart.
//! Only time in which the gateway runs counts against it, and the turn holds no slot meanwhile.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hermes_adapter::{Button, ChatKind, markdown, text};
use hermes_base::{Language, literal, notice};
use hermes_store::{Answer, Db, Question, QuestionKind, Store, Topic};
use hermes_tools::ApprovalRequest;
use hermes_types::{ChatRef, IncomingMessage, OutgoingMessage, QuestionId, Role, SessionKey};
use tokio::time::timeout;

use crate::{
    approvals::with_hidden_characters_spelt,
    conversation::events::{ApprovalPrompt, TurnEvent},
    inbox::{
        enqueue::{notify, notify_aside},
        reactions,
    },
    owner_chat,
    turn::{added_messages, state::Turn},
};

/// How often the time that has been waited is stored.
const SAVE_WAIT_EVERY: Duration = Duration::from_secs(15);

/// How a question reaches a person.
enum Medium {
    Message(Box<OutgoingMessage>),
    /// The front end of this chat reads it from the store, or gets it as an event.
    FrontEnd(ChatRef, ApprovalPrompt),
}

pub(crate) async fn for_approval(
    turn: &Arc<Turn>,
    call: &str,
    incoming: IncomingMessage,
    request: ApprovalRequest,
) -> Result<Answer> {
    let time_limit = request.timeout;
    let compose = move |turn: &Turn, db: &Db| {
        // What they wrote while the model was at work may be about this very call.
        if let Some(written) = added_messages::steer_by_waiting_messages(db, &turn.entry)? {
            return Ok(Err(Answer::withdrawn_by(&written)));
        }
        let kind =
            QuestionKind::Approval { subject: request.subject.clone(), lasting_risks: request.lasting_risks.clone() };
        if turn.caller.role == Role::Owner && incoming.options.takes_approvals {
            let (language, can_last) = (incoming.language, !request.lasting_risks.is_empty());
            let prompt = ApprovalPrompt { text: what_and_why(&request, language), language, can_last };
            return Ok(Ok((Medium::FrontEnd(incoming.chat, prompt), kind)));
        }
        let Some(mut outgoing) = message_to_an_owner(turn, db, &incoming)? else { return Ok(Err(Answer::Unreachable)) };
        let language = outgoing.language;
        outgoing.text.push_str(&approval_prompt(&request, turn.agent.slash(&outgoing.to.bot), language));
        let bot = turn.runtime.bots.for_message(db, &outgoing)?;
        if bot.is_some_and(|bot| reactions::answer_approvals(bot.adapter.capabilities())) {
            outgoing.text.extend([" ", &notice!(language, "approval-how-by-reaction")]);
        }
        let mut answers = vec![("once", "/approve")];
        if !request.lasting_risks.is_empty() {
            answers.extend([("session", "/approve session"), ("always", "/approve always")]);
        }
        answers.push(("deny", "/deny"));
        for (name, command) in answers {
            outgoing
                .buttons
                .push(Button { label: notice!(language, &format!("button-{name}")), command: command.into() });
        }
        Ok(Ok((Medium::Message(outgoing.into()), kind)))
    };
    ask(turn, call, time_limit, compose).await
}

pub(crate) async fn for_clarification(
    turn: &Arc<Turn>,
    call: &str,
    incoming: IncomingMessage,
    question: String,
    choices: Vec<String>,
    time_limit: Duration,
) -> Result<Answer> {
    let compose = move |_: &Turn, _: &Db| {
        let mut list = String::new();
        let mut buttons = Vec::new();
        for (number, choice) in (1..).zip(&choices) {
            list.push_str(&format!("\n{number}. {}", text::preview(choice, 300)));
            buttons.push(Button { label: text::preview(choice, 20), command: format!("/answer {number}") });
        }
        let text = format!("{question}\n{list}").trim().into();
        let outgoing = OutgoingMessage { buttons, ..OutgoingMessage::answering_with_mention(&incoming, text) };
        Ok(Ok((Medium::Message(outgoing.into()), QuestionKind::Clarification { asked_of: incoming.sender, choices })))
    };
    ask(turn, call, time_limit, compose).await
}

/// `compose` gives the message and what it is about, or else the answer that stands without asking.
async fn ask(
    turn: &Arc<Turn>,
    call: &str,
    time_limit: Duration,
    compose: impl FnOnce(&Turn, &Db) -> Result<Result<(Medium, QuestionKind), Answer>> + Clone + Send + 'static,
) -> Result<Answer> {
    let store = &turn.runtime.store;
    if let Some(draft) = &turn.draft {
        draft.close_before_question(store, turn.entry.id).await?;
    }
    let call = call.to_owned();
    let enqueue = move |turn: &Turn, db: &Db| {
        // Restarts while a turn waits for a person do not count as attempts.
        db.set_attempts(turn.entry.id, 0)?;
        if let Some(id) = db.question_of_call(turn.entry.id, &call)? {
            return Ok(Ok(id));
        }
        let (medium, kind) = match compose(turn, db)? {
            Ok(composed) => composed,
            Err(answer) => return Ok(Err(answer)),
        };
        let chat = match &medium {
            Medium::Message(outgoing) => outgoing.to.clone(),
            Medium::FrontEnd(chat, _) => chat.clone(),
        };
        let question = Question { chat, session_key: turn.entry.session_key.clone(), kind };
        let id = db.add_question(turn.entry.id, &call, &question, time_limit)?;
        match medium {
            Medium::Message(mut outgoing) => {
                outgoing.buttons.iter_mut().for_each(|button| button.command.push_str(&format!(" #{id}")));
                outgoing.question = Some(id);
                db.set_question_message(id, db.enqueue_outgoing(*outgoing)?)?;
            }
            Medium::FrontEnd(_, prompt) => {
                db.mark_as_shown(id)?;
                if let Some(conversation) = turn.conversation.clone() {
                    db.after_commit(move || _ = conversation.push(TurnEvent::Approval { id, call, prompt }));
                }
            }
        }
        Ok(Ok(id))
    };
    match turn.step(enqueue).await? {
        Ok(id) => turn.wait_without_slot(wait_for_answer(store, id)).await?,
        Err(answer) => Ok(answer),
    }
}

/// Takes a message as the answer to a question that was put to its sender in its session. False if there is none.
pub(crate) fn take_clarification(
    db: &Db,
    incoming: &IncomingMessage,
    session_key: &SessionKey,
    text: &str,
    only: Option<QuestionId>,
) -> Result<bool> {
    for (id, question) in db.open_questions(&incoming.chat)? {
        if let QuestionKind::Clarification { asked_of, choices } = &question.kind
            && *asked_of == incoming.sender
            && only.map_or(question.session_key.foreground() == *session_key, |only| only == id)
        {
            let chosen = text.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
            db.answer_question(id, &Answer::Text(chosen.map_or(text, String::as_str).to_owned()))?;
            return Ok(true);
        }
    }
    Ok(false)
}

async fn wait_for_answer(store: &Store, id: QuestionId) -> Result<Answer> {
    let mut waited = Duration::ZERO;
    loop {
        let save_wait = move |db: &Db| {
            let left = db.reduce_timeout(id, waited)?;
            if left.is_zero() {
                db.answer_question(id, &Answer::TimedOut)?;
            }
            Ok(left)
        };
        waited = store.write_with_retry(save_wait).await?.clamp(Duration::from_secs(1), SAVE_WAIT_EVERY);
        if let Ok(answer) = timeout(waited, store.until(Topic::Progress, move |db| db.answer_to(id))).await {
            return answer;
        }
    }
}

/// An owner is asked where they spoke. For a member, a program or a sender who may be forged, an owner is asked in
/// private, or failing that in the group.
fn message_to_an_owner(turn: &Turn, db: &Db, incoming: &IncomingMessage) -> Result<Option<OutgoingMessage>> {
    let (agent, bot) = (&turn.latest_agent(), &incoming.chat.bot);
    let is_weak = agent.access.has_weak_identity(bot);
    let is_owner = turn.caller.role == Role::Owner && !turn.caller.is_submitter();
    if is_owner && !is_weak {
        return Ok(Some(OutgoingMessage::answering_with_mention(incoming, String::new())));
    }
    let owners_chat = owner_chat::find_for_approval(agent, db, bot)?;
    let outcome =
        notice!(incoming.language, if owners_chat.is_some() { "approval-forwarded" } else { "approval-unasked" });
    if is_owner {
        let why = notice!(incoming.language, "weak-identity", variable = agent.allow_approvals_variable(bot));
        notify(db, incoming, format!("{outcome}\n\n{why}"))?;
    } else if owners_chat.is_some() {
        notify_aside(agent, db, incoming, outcome)?;
    }
    let Some((chat, language)) = owners_chat else {
        let can_ask_here = incoming.chat_kind == ChatKind::Group && !is_weak;
        return Ok(if can_ask_here { Some(OutgoingMessage::answering(incoming, String::new())) } else { None });
    };
    let name = literal(text::preview(incoming.sender_name.as_deref().unwrap_or_default(), 40));
    let id = if is_weak {
        "approval-for-weak-identity"
    } else if turn.caller.is_submitter() {
        "approval-for-program"
    } else {
        "approval-for-member"
    };
    let intro = notice!(language, id, name = name, person = incoming.sender.to_string());
    Ok(Some(OutgoingMessage::new(chat, intro + "\n\n", language)))
}

fn approval_prompt(request: &ApprovalRequest, slash: &str, language: Language) -> String {
    let how = if request.lasting_risks.is_empty() { "approval-how-once" } else { "approval-how" };
    let how = notice!(language, how, slash = slash, minutes = request.timeout.as_secs().div_ceil(60));
    [what_and_why(request, language), how].join("\n\n")
}

fn what_and_why(request: &ApprovalRequest, language: Language) -> String {
    let line = |id: &str| format!("- {}", notice!(language, &format!("risk-{id}")));
    let reasons: Vec<_> = request.reasons.iter().map(|reason| line(reason.id())).collect();
    [
        notice!(language, "approval-needed"),
        markdown::fenced(&with_hidden_characters_spelt(&request.subject)),
        reasons.join("\n"),
    ]
    .join("\n\n")
}
