//! An owner's decision on a call that waits, whether it comes by a command or through a front end.

use anyhow::{Context, Result, ensure};
use hermes_store::{Answer, Db, Question, QuestionKind};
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
        let (access, person) = (agent.access.clone(), by.clone());
        let find = move |db: &Db| {
            ensure!(access.role(db, &person, &[])? == Some(Role::Owner), Refusal::NotAnOwner);
            db.unanswered_question(id)?.filter(|it| lasting_risks(it).is_some()).context(Refusal::NothingWaits)
        };
        let question = self.store.read(find.clone()).await?;
        let risks = lasting_risks(&question).unwrap_or_default().to_vec();
        if decision == Decision::Always && !risks.is_empty() {
            spawn_blocking(move || agent.toolbox.policy.allow_always(&risks)).await??;
        }
        let by = by.clone();
        self.store.write(move |db| record(db, id, &find(db)?, by, decision)).await
    }
}

/// Stores the answer, and the session's approvals with it.
pub(crate) fn record(db: &Db, id: QuestionId, question: &Question, by: Person, decision: Decision) -> Result<()> {
    if decision == Decision::Session {
        let mut risks = lasting_risks(question).into_iter().flatten();
        risks.try_for_each(|risk| db.add_session_approval(&question.session_key, risk))?;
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
