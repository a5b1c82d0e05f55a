//! Ids, as types that cannot be mixed up. Each prints, and appears in JSON, as the bare number or text that it wraps.

/// The terminal's name among the platforms.
pub const TERMINAL: &str = "cli";
/// The names of the other front ends. The first two run in a process of their own, and the others in the gateway.
pub const BATCH: &str = "batch";
pub const MCP_SERVER: &str = "mcp";
pub const API_SERVER: &str = "api_server";
pub const WEBHOOK: &str = "webhook";
pub const DASHBOARD: &str = "dashboard";

macro_rules! id {
    ($(#[$attribute:meta])* $name:ident($visibility:vis $inner:ty)) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name($visibility $inner);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.0, f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = <$inner as std::str::FromStr>::Err;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}
pub(crate) use id;

id! {
    /// A bot: one account on a platform. Chats, people, queues and state belong to a bot, and settings to its platform.
    BotId(String)
}
id! {
    /// A session: one conversation with its history.
    SessionId(pub String)
}
id! {
    /// A scheduled job.
    JobId(pub String)
}
id! {
    /// A turn that a program has submitted. It cannot be guessed.
    SubmissionId(pub String)
}
id! {
    /// One run of a job.
    #[derive(Copy)]
    RunId(pub i64)
}
id! {
    /// An entry of the inbox, and so the turn that answers it. Ids grow from 1, and none is used twice.
    #[derive(Copy, Default)]
    InboxId(pub i64)
}
id! {
    /// A message in the outbox. Ids grow from 1, and none is used twice.
    #[derive(Copy, Default)]
    OutboxId(pub i64)
}
id! {
    /// A message in a session's history. Ids grow from 1 in the order of history, so the default comes before all.
    #[derive(Copy, Default)]
    HistoryId(pub i64)
}
id! {
    /// An approval or a clarification that a turn waits for.
    #[derive(Copy)]
    QuestionId(pub i64)
}
id! {
    /// The trace of an incoming message or of a run.
    #[derive(Copy)]
    TraceId(pub i64)
}

impl BotId {
    /// An agent knows its bot by the name of its platform.
    pub fn of_platform(name: &str) -> Self {
        Self(name.into())
    }

    pub fn terminal() -> Self {
        Self::of_platform(TERMINAL)
    }

    /// Takes back the text that [`as_str`](Self::as_str) gave.
    pub fn from_stored(text: String) -> Self {
        Self(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name by which settings and adapters know the bot's platform.
    pub fn platform(&self) -> &str {
        &self.0
    }

    pub fn is_terminal(&self) -> bool {
        self.platform() == TERMINAL
    }

    pub fn is_dashboard(&self) -> bool {
        self.platform() == DASHBOARD
    }

    /// Whether this is a front end that the operator of this machine has started as a process of its own.
    pub fn is_local(&self) -> bool {
        [TERMINAL, BATCH, MCP_SERVER].contains(&self.platform())
    }

    /// Whether this is no chat platform, and so has no chats that a message could be sent to later.
    pub fn is_front_end(&self) -> bool {
        self.is_terminal() || self.takes_submissions()
    }

    /// Whether this is a front end whose turns are submissions.
    pub fn takes_submissions(&self) -> bool {
        [BATCH, MCP_SERVER, API_SERVER, WEBHOOK, DASHBOARD].contains(&self.platform())
    }
}

impl HistoryId {
    /// The lowest id that a later message can have.
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// The highest id that an earlier message can have.
    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}
