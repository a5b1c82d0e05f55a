//! Who pays for a call to a model, what it is for, and which budgets it counts against.

use serde::{Deserialize, Serialize};

use crate::{
    caller::Caller,
    identity::{Person, Role},
    ids::{InboxId, JobId, SessionId},
};

pub struct Payer {
    pub person: Person,
    pub role: Role,
    /// All terminals count as one chat.
    pub chat: Option<String>,
    pub job: Option<JobId>,
    pub session: Option<SessionId>,
    /// The inbox entry whose trace shows the calls. Without one, they go to the turn that is running in the session.
    pub turn: Option<InboxId>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Answer,
    Subagent,
    Summary,
    Title,
    Review,
    Vision,
    Schedule,
}

impl Payer {
    pub fn of(caller: &Caller, session: Option<&SessionId>, turn: Option<InboxId>) -> Self {
        let chat = match &caller.origin {
            Some(_) if caller.is_job() => None,
            Some(origin) if origin.bot.is_local() || origin.bot.is_dashboard() => Some(origin.bot.to_string()),
            Some(origin) => Some(origin.without_thread().to_string()),
            None => None,
        };
        Self {
            person: caller.person.signed_in_as(),
            role: caller.role,
            chat,
            job: caller.job.clone(),
            session: session.cloned(),
            turn,
        }
    }

    /// The budgets that the payer's calls count against, the narrowest first. A member's job spends the member's too.
    pub fn budgets(&self) -> impl Iterator<Item = Budget> {
        let mut budgets = Vec::new();
        if let Some(job) = &self.job {
            budgets.push(Budget { kind: BudgetKind::Job, holder: job.to_string() });
        }
        if self.role == Role::Member {
            budgets.push(Budget::of_member(&self.person));
        }
        budgets.push(Budget::OVERALL);
        budgets.into_iter()
    }
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::Subagent => "subagent",
            Self::Summary => "summary",
            Self::Title => "title",
            Self::Review => "review",
            Self::Vision => "vision",
            Self::Schedule => "schedule",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BudgetKind {
    Overall,
    Member,
    Job,
}

/// One member's or one job's budget, or the one that all share.
pub struct Budget {
    pub kind: BudgetKind,
    pub holder: String,
}

impl BudgetKind {
    pub fn key(self) -> &'static str {
        match self {
            Self::Overall => "budgets.overall",
            Self::Member => "budgets.per_member",
            Self::Job => "budgets.per_job",
        }
    }

    /// The id of the notice that whoever asked gets once such a budget is used up.
    pub fn notice(self) -> &'static str {
        match self {
            Self::Overall => "over-budget-overall",
            Self::Member => "over-budget-member",
            Self::Job => "over-budget-job",
        }
    }
}

impl Budget {
    pub const OVERALL: Self = Self { kind: BudgetKind::Overall, holder: String::new() };

    pub fn of_member(person: &Person) -> Self {
        Self { kind: BudgetKind::Member, holder: person.limit_holder().to_string() }
    }

    pub fn key(&self) -> String {
        format!("{} {}", self.kind.key(), self.holder)
    }
}
