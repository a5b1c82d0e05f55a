//! On whose authority a turn acts. It comes from the authenticated sender, never from the model.

use std::path::PathBuf;

use hermes_base::Language;

use crate::{
    identity::{ChatRef, Person, Role, Scope},
    ids::JobId,
    incoming::IncomingMessage,
    provider_set::ProviderSet,
    turn_options::TurnOptions,
};

#[derive(Clone)]
pub struct Caller {
    pub person: Person,
    pub role: Role,
    /// The chat in which the person asked, or made the job.
    pub origin: Option<ChatRef>,
    /// An isolated turn has none, and nor has a job whose result goes to more than one scope.
    pub scope: Option<Scope>,
    /// The chat that gets the answer, if that is a single one.
    pub chat: Option<AnsweredChat>,
    /// The providers that get the turn's words. They are known once the turn has its session.
    pub providers: ProviderSet,
    /// A job's own list of toolsets, beyond which it has none. An empty one sets no limit.
    pub toolsets: Vec<String>,
    pub language: Language,
    /// The working folder, if it is not the configured one.
    pub workdir: Option<PathBuf>,
    /// The exact commands that an owner has approved ahead of a job's runs.
    pub approved_commands: Vec<String>,
    /// The id of the job, if this is a run of one.
    pub job: Option<JobId>,
    /// Whether a member's words may have shaped the job that this turn runs, or is about to make.
    pub has_untrusted_input: bool,
    pub options: TurnOptions,
}

#[derive(Clone)]
pub struct AnsweredChat {
    pub chat_ref: ChatRef,
    /// The scope that the chat shares with no other, even if it is an owner's direct chat.
    pub own_scope: Scope,
}

impl Caller {
    pub fn in_chat(incoming: &IncomingMessage, role: Role) -> Self {
        let scope = Scope::of(&incoming.sender, role, &incoming.chat, incoming.chat_kind);
        Self {
            person: incoming.sender.clone(),
            role,
            origin: Some(incoming.chat.clone()),
            scope: if incoming.options.is_isolated { None } else { Some(scope) },
            chat: Some(AnsweredChat {
                chat_ref: incoming.chat.without_thread(),
                own_scope: Scope::of(&incoming.sender, Role::Member, &incoming.chat, incoming.chat_kind),
            }),
            providers: ProviderSet::default(),
            toolsets: Vec::new(),
            language: incoming.language,
            workdir: incoming.options.workdir.clone(),
            approved_commands: Vec::new(),
            job: None,
            has_untrusted_input: false,
            options: incoming.options.clone(),
        }
    }

    pub fn is_job(&self) -> bool {
        self.job.is_some()
    }

    /// Whether the turn is a submission, and so no chat hears of it.
    pub fn is_submitter(&self) -> bool {
        self.origin.as_ref().is_some_and(|chat| chat.bot.takes_submissions())
    }

    pub fn is_in_dashboard(&self) -> bool {
        self.origin.as_ref().is_some_and(|chat| chat.bot.is_dashboard())
    }

    /// Whether the caller is an owner, and only owners read the answer.
    pub fn is_among_owners(&self) -> bool {
        self.role == Role::Owner && self.scope == Some(Scope::Owners)
    }

    /// Whoever runs a command on this machine.
    pub fn operator(language: Language) -> Self {
        Self {
            person: Person::operator(),
            role: Role::Owner,
            origin: None,
            scope: Some(Scope::Owners),
            chat: None,
            providers: ProviderSet::default(),
            toolsets: Vec::new(),
            language,
            workdir: None,
            approved_commands: Vec::new(),
            job: None,
            has_untrusted_input: false,
            options: TurnOptions::default(),
        }
    }
}
