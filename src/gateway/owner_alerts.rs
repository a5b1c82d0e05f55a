//! Tells an owner once that a model is failing, that a budget is running out, or that a year's holidays are not known.
//!
//! Invariant: the state of the provider's account is shown only in an owner's direct chat or the terminal.

use anyhow::Result;
use hermes_adapter::{ChatKind, text};
use hermes_base::{Language, clock, literal, notice, secrets};
use hermes_model::{Failure, ModelError};
use hermes_store::{Db, ModelFailure, UsageDimension};
use hermes_types::{BotId, BudgetKind, Caller, Job, OutgoingMessage, Payer, Role, Scope};
use jiff::{SignedDuration, civil::Date};
use tracing::warn;

use crate::{agent_settings::AgentSettings, owner_chat};

/// A model that fails and recovers by turns is reported once in this time.
const BETWEEN_REPORTS: SignedDuration = SignedDuration::from_hours(1);

/// A run that is further off than this may see its year published, and the program upgraded, before it is due.
const HOLIDAYS_NEEDED_WITHIN: SignedDuration = SignedDuration::from_hours(35 * 24);
const HOLIDAYS_TOLD_KEY: &str = "unknown-holidays-told";

/// Records that `model` could not answer a turn. Gives the id of the notice for whoever asked.
pub(crate) fn report_failed_turn(
    agent: &AgentSettings,
    db: &Db,
    caller: &Caller,
    model: &str,
    error: &ModelError,
) -> Result<&'static str> {
    let needs_owner = error.kind.needs_operator() || error.kind == Failure::NoPrice;
    if !needs_owner && !matches!(error.kind, Failure::Busy | Failure::Unreachable) {
        return Ok(failure_notice(error.kind));
    }
    let mut failure = updated_failure(db, model, error.kind, &error.to_string())?;
    let is_for_owner = is_read_only_by_owners(agent, db, caller)?;
    if is_for_owner {
        failure.owner_told_at.get_or_insert(clock::now());
    }
    save_and_tell_once(agent, db, &caller.person.bot, failure, "model-down")?;
    Ok(if needs_owner && !is_for_owner { "failed-unavailable" } else { failure_notice(error.kind) })
}

/// Records a failure that a fallback hides from whoever asked.
pub(crate) fn report_fallback(agent: &AgentSettings, db: &Db, bot: &BotId, model: &str, cause: Failure) -> Result<()> {
    save_and_tell_once(agent, db, bot, updated_failure(db, model, cause, "")?, "model-fell-back")
}

pub(crate) fn failure_notice(failure: Failure) -> &'static str {
    match failure {
        Failure::BadKey => "failed-bad-key",
        Failure::NoCredit => "failed-no-credit",
        Failure::Busy => "failed-busy",
        Failure::Unreachable => "failed-unreachable",
        Failure::TooLong => "failed-too-long",
        Failure::Filtered => "failed-filtered",
        Failure::UnknownModel => "failed-unknown-model",
        Failure::OverBudget(budget) => budget.notice(),
        Failure::NoPrice => "failed-no-price",
        Failure::Other => "failed-other",
    }
}

/// The model's record after this failure. It keeps when an owner was told, if that was of the same outage.
fn updated_failure(db: &Db, model: &str, kind: Failure, detail: &str) -> Result<ModelFailure> {
    // During one outage, a server is overloaded at one moment and unreachable at the next.
    let notice = if kind == Failure::Busy { failure_notice(Failure::Unreachable) } else { failure_notice(kind) };
    let mut owner_told_at = None;
    if let Some(earlier) = db.model_failure(model)?.filter(|earlier| earlier.notice == notice) {
        let is_same_outage = |told_at: &_| !earlier.has_recovered || clock::is_within(BETWEEN_REPORTS, *told_at);
        owner_told_at = earlier.owner_told_at.filter(is_same_outage);
    }
    Ok(ModelFailure {
        model: model.to_owned(),
        notice: notice.to_owned(),
        detail: text::preview(&secrets::redact(detail), 500),
        failed_at: clock::now(),
        has_recovered: false,
        owner_told_at,
    })
}

fn save_and_tell_once(
    agent: &AgentSettings,
    db: &Db,
    bot: &BotId,
    mut failure: ModelFailure,
    notice_id: &str,
) -> Result<()> {
    if failure.owner_told_at.is_none()
        && let Some((chat, language)) = owner_chat::find(agent, db, bot)?
    {
        let model = literal(&failure.model);
        let slash = agent.slash(&chat.bot);
        let text = notice!(language, notice_id, model = model, cause = failure.kind(language), slash = slash);
        db.enqueue_outgoing(OutgoingMessage::new(chat, text, language))?;
        failure.owner_told_at = Some(clock::now());
    }
    db.save_model_failure(&failure)
}

/// Whether only owners will read the notice of this turn's failure. That of a job goes where the job was made, else to
/// an owner's direct chat, else where its results go.
fn is_read_only_by_owners(agent: &AgentSettings, db: &Db, caller: &Caller) -> Result<bool> {
    if caller.role != Role::Owner {
        return Ok(false);
    }
    let is_in_owners_scope = caller.scope == Some(Scope::Owners);
    if !caller.is_job() {
        return Ok(is_in_owners_scope);
    }
    match &caller.origin {
        Some(origin) => Ok(db.address(origin)?.kind == Some(ChatKind::Direct)),
        None => Ok(is_in_owners_scope || owner_chat::find(agent, db, &caller.person.bot)?.is_some()),
    }
}

/// Tells an owner once when one of the payer's budgets is nearly spent, and once when it is.
pub(crate) fn warn_of_budgets(agent: &AgentSettings, db: &Db, day: Date, payer: &Payer) -> Result<()> {
    for budget in payer.budgets() {
        let Some((limit, used)) = agent.budgets.state(db, day, &budget)? else { continue };
        let is_spent = limit.used_ratio(used) >= 1.0;
        let is_low = limit.used_ratio(used) >= agent.budgets.warn_at;
        if !db.raise_warning_level(day, &budget, u8::from(is_low) + u8::from(is_spent))? {
            continue;
        }
        let dimension = if budget.kind == BudgetKind::Job { UsageDimension::Job } else { UsageDimension::Person };
        let name = db.name_of(dimension, &budget.holder)?.unwrap_or_else(|| budget.holder.clone());
        let text = |language, name: String| {
            let id = if is_spent { "budget-gone" } else { "budget-low" };
            let whose = notice!(language, &format!("{}-is", budget.kind.notice()), name = name);
            notice!(language, id, whose = whose, used = limit.describe(used, language), key = budget.kind.key())
        };
        warn!("{}", text(Language::English, name.clone()));
        let mut recipient = owner_chat::find(agent, db, &payer.person.bot)?;
        // A home chat can be a group, which must not learn what one person or job spends.
        if recipient.is_none() && budget.kind == BudgetKind::Overall {
            recipient = agent.home_chats.all().pop().map(|chat| (chat, agent.language(None)));
        }
        if let Some((chat, language)) = recipient {
            db.enqueue_outgoing(OutgoingMessage::new(chat, text(language, literal(&name)), language))?;
        }
    }
    Ok(())
}

/// Tells an owner, once for each year, that a job on working days has reached a year whose holidays are not known.
pub(crate) fn warn_of_unknown_holidays(agent: &AgentSettings, db: &Db, job: &Job) -> Result<()> {
    let Some(next_run) = job.next_run().filter(|_| job.schedule.counts_workdays()) else { return Ok(()) };
    let zone = job.zone();
    let time = if clock::is_within(HOLIDAYS_NEEDED_WITHIN, next_run) { next_run } else { clock::now() };
    let year = zone.to_datetime(time).year();
    let key = format!("{HOLIDAYS_TOLD_KEY} {year}");
    if !agent.jobs.calendar.lacks_year(year, &zone) || db.home_state(&key)?.is_some() {
        return Ok(());
    }
    let text = |language| notice!(language, "holidays-unknown", year = year.to_string());
    warn!("{}", text(Language::English));
    let home_chat = || agent.home_chats.all().pop().map(|chat| (chat, agent.language(Some(job.language))));
    let Some((chat, language)) = owner_chat::find(agent, db, &job.creator.bot)?.or_else(home_chat) else {
        return Ok(());
    };
    db.enqueue_outgoing(OutgoingMessage::new(chat, text(language), language))?;
    db.save_home_state(&key, "")
}
