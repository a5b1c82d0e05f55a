//! The commands that answer a waiting turn: `/approve`, `/deny` and `/answer`, and `/yolo`, which answers ahead.

use anyhow::Result;
use hermes_adapter::text;
use hermes_base::{literal, notice};
use hermes_store::{Answer, Db, Question, QuestionKind};
use hermes_tools::EVERY_RISK;
use hermes_types::{IncomingMessage, QuestionId};

use crate::{
    approvals::{self, Decision},
    commands::context::{Context, EffectContext},
    inbox::enqueue::notify,
    turn::ask,
};

pub(crate) fn approve(cx: &Context<'_>) -> Result<Option<String>> {
    let (only, rest) = split_id(cx.arguments);
    let duration = rest.to_lowercase();
    if !["", "once", "session", "always"].contains(&duration.as_str()) {
        return Ok(Some(notice!(cx.language, "approve-usage", slash = cx.slash())));
    }
    let meant = meant_approvals(cx, only)?;
    let [(id, question @ Question { kind: QuestionKind::Approval { lasting_risks, .. }, .. })] = meant.as_slice()
    else {
        return explain_none_or_several(cx, &meant).map(Some);
    };
    let (decision, done) = match duration.as_str() {
        "session" if !lasting_risks.is_empty() => (Decision::Session, "approved-session"),
        // The question's number is passed on, so that the effects cannot answer a question that is shown later.
        "always" if !lasting_risks.is_empty() => return cx.queue_effects(format!("/approve always #{id}")),
        _ => (Decision::Once, "approved-once"),
    };
    approvals::record(cx.db, *id, question, cx.incoming.sender.clone(), decision)?;
    Ok(Some(notice!(cx.language, done)))
}

/// Nothing is approved unless the settings file has taken the change.
pub(crate) fn approve_always(cx: &EffectContext<'_>) -> Result<Option<String>> {
    let open = cx.transaction(|cx| meant_approvals(cx, split_id(cx.arguments).0))?.pop();
    let Some((id, ref question @ Question { kind: QuestionKind::Approval { ref lasting_risks, .. }, .. })) = open
    else {
        return Ok(Some(notice!(cx.language, "nothing-waits")));
    };
    cx.agent.toolbox.policy.allow_always(lasting_risks)?;
    let question = question.clone();
    // The notice goes into the outbox ahead of whatever the turn says next.
    cx.transaction(move |cx| {
        approvals::record(cx.db, id, &question, cx.incoming.sender.clone(), Decision::Always)?;
        notify(cx.db, cx.incoming, notice!(cx.language, "approved-always"))
    })?;
    Ok(None)
}

pub(crate) fn deny(cx: &Context<'_>) -> Result<Option<String>> {
    let (only, rest) = split_id(cx.arguments);
    let for_all = rest.split_whitespace().next().is_some_and(|word| word == "all");
    let meant = if for_all { open_approvals(cx.db, cx.incoming)? } else { meant_approvals(cx, only)? };
    if meant.is_empty() || (meant.len() > 1 && !for_all) {
        return explain_none_or_several(cx, &meant).map(Some);
    }
    let reason = if for_all { rest.strip_prefix("all").unwrap_or(&rest) } else { &rest };
    let answer = Answer::Denied { by: cx.incoming.sender.clone(), reason: reason.trim().to_owned() };
    meant.iter().try_for_each(|(id, _)| cx.db.answer_question(*id, &answer))?;
    Ok(Some(notice!(cx.language, "denied")))
}

/// What the buttons of a clarifying question send.
pub(crate) fn answer(cx: &Context<'_>) -> Result<Option<String>> {
    let (only, choice) = split_id(cx.arguments);
    let is_taken = ask::take_clarification(cx.db, cx.incoming, &cx.session_key, &choice, only)?;
    Ok(if is_taken { None } else { Some(notice!(cx.language, "nothing-waits")) })
}

pub(crate) fn yolo(cx: &Context<'_>) -> Result<Option<String>> {
    if cx.db.session_approvals(&cx.session_key)?.iter().any(|risk| risk == EVERY_RISK) {
        cx.db.revoke_session_approvals(&cx.session_key)?;
        return Ok(Some(notice!(cx.language, "yolo-off")));
    }
    cx.db.add_session_approval(&cx.session_key, EVERY_RISK)?;
    Ok(Some(notice!(cx.language, "yolo-on", slash = cx.slash())))
}

pub(crate) fn open_approvals(db: &Db, incoming: &IncomingMessage) -> Result<Vec<(QuestionId, Question)>> {
    let mut open = db.open_questions(&incoming.chat)?;
    open.retain(|(_, question)| matches!(question.kind, QuestionKind::Approval { .. }));
    Ok(open)
}

/// The approval with this id, else those of this thread, else those of this chat.
fn meant_approvals(cx: &Context<'_>, only: Option<QuestionId>) -> Result<Vec<(QuestionId, Question)>> {
    let mut open = open_approvals(cx.db, cx.incoming)?;
    let is_here = |(_, question): &(QuestionId, Question)| question.chat == cx.incoming.chat;
    match only {
        Some(only) => open.retain(|(id, _)| *id == only),
        None if open.iter().any(is_here) => open.retain(is_here),
        None => {}
    }
    Ok(open)
}

fn explain_none_or_several(cx: &Context<'_>, meant: &[(QuestionId, Question)]) -> Result<String> {
    let line = |(id, question): &(QuestionId, Question)| match &question.kind {
        QuestionKind::Approval { subject, .. } => {
            format!("\n- {}", literal(format!("#{id} {}", text::preview(subject, 80))))
        }
        QuestionKind::Clarification { .. } => String::new(),
    };
    Ok(match meant.first() {
        None if cx.db.has_unshown_question(&cx.incoming.chat)? => notice!(cx.language, "answered-too-early"),
        None => notice!(cx.language, "nothing-waits"),
        Some((id, _)) => {
            let intro = notice!(cx.language, "several-wait", slash = cx.slash(), id = id.to_string());
            format!("{intro}\n{}", meant.iter().map(line).collect::<String>())
        }
    })
}

/// Takes a question's number, as `#12`, out of the arguments.
fn split_id(arguments: &str) -> (Option<QuestionId>, String) {
    let id_of = |word: &str| word.strip_prefix('#')?.parse().ok();
    let rest: Vec<_> = arguments.split_whitespace().filter(|word| id_of(word).is_none()).collect();
    (arguments.split_whitespace().find_map(id_of), rest.join(" "))
}
