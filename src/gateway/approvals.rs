//! An owner's decision on a call that waits, whether it comes by a command or through a front end.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hermes_access::Access;
use hermes_config::Config;
use hermes_store::{Answer, ButtonsOutcome, Db, Question, QuestionKind, Store};
use hermes_tools::Policy;
use hermes_types::{Person, QuestionId, Role};
use tokio::task::spawn_blocking;

use crate::{runtime::Runtime, submit::submission::Refusal};

/// An approval that cannot last is given once, whatever was chosen.
#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Once,
    Session,
    Always,
    Deny,
}

impl Runtime {
    /// With `Always`, nothing is approved unless the settings file has taken the change.
    pub async fn decide(&self, id: QuestionId, by: &Person, decision: Decision) -> Result<()> {
        let agent = self.agent.latest();
        let access = agent.access.clone();
        decide(&self.store, access, move |risks| agent.toolbox.policy.allow_always(risks), id, by, decision).await
    }
}

/// Like [`Runtime::decide`], for a process that runs no turns.
pub async fn decide_without_runtime(
    config: &Config,
    store: &Store,
    id: QuestionId,
    by: &Person,
    decision: Decision,
) -> Result<()> {
    let policy = Policy::of(config)?;
    decide(store, Access::new(config)?.into(), move |risks| policy.allow_always(risks), id, by, decision).await
}

/// What is approved must be what is seen, so characters that hide or reorder text are spelt out.
pub fn with_hidden_characters_spelt(subject: &str) -> String {
    let spell = |c: char| {
        if c.is_ascii_graphic() || " \n\t".contains(c) { c.to_string() } else { c.escape_debug().to_string() }
    };
    subject.chars().map(spell).collect()
}

async fn decide(
    store: &Store,
    access: Arc<Access>,
    allow_always: impl FnOnce(&[String]) -> Result<()> + Send + 'static,
    id: QuestionId,
    by: &Person,
    decision: Decision,
) -> Result<()> {
    let person = by.clone();
    let find = move |db: &Db| {
        ensure!(access.role(db, &person, &[])? == Some(Role::Owner), Refusal::NotAnOwner);
        db.unanswered_question(id)?.filter(|it| lasting_risks(it).is_some()).context(Refusal::NothingWaits)
    };
    let question = store.read(find.clone()).await?;
    let risks = lasting_risks(&question).unwrap_or_default().to_vec();
    if decision == Decision::Always && !risks.is_empty() {
        spawn_blocking(move || allow_always(&risks)).await??;
    }
    let by = by.clone();
    store.write(move |db| record(db, id, &find(db)?, by, decision)).await
}

/// Stores the answer, and the session's approvals with it.
pub(crate) fn record(db: &Db, id: QuestionId, question: &Question, by: Person, decision: Decision) -> Result<()> {
    let can_last = lasting_risks(question).is_some_and(|risks| !risks.is_empty());
    if decision == Decision::Session {
        let mut risks = lasting_risks(question).into_iter().flatten();
        risks.try_for_each(|risk| db.add_session_approval(&question.session_key, risk))?;
    }
    match decision {
        Decision::Session if can_last => db.end_buttons_of(id, &ButtonsOutcome::ApprovedForSession)?,
        Decision::Always if can_last => db.end_buttons_of(id, &ButtonsOutcome::ApprovedAlways)?,
        _ => {}
    }
    let answer = match decision {
        Decision::Deny => Answer::Denied { by, reason: String::new() },
        _ => Answer::Approved { by },
    };
    db.answer_question(id, &answer)
}

/// Nothing if the question is no approval.
fn lasting_risks(question: &Question) -> Option<&[String]> {
    match &question.kind {
        QuestionKind::Approval { lasting_risks, .. } => Some(lasting_risks),
        QuestionKind::Clarification { .. } => None,
    }
}
