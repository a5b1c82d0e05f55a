//! Data that is stored or that crosses from one crate to another. Nothing here does I/O.
//!
//! Most of these types are stored as JSON. A field may be added with a default, but renaming one takes a migration.

mod api_user;
mod caller;
mod compaction;
mod effort;
mod identity;
mod ids;
mod incoming;
mod job;
mod message;
mod money;
mod outgoing;
mod preferences;
mod prompt;
mod provider_set;
mod reply_with_attachments;
mod run;
mod schema;
mod session_key;
mod skill;
mod steps;
mod targets;
mod tool_catalog;
mod turn_options;
mod usage;

pub use self::api_user::{ApiUser, MAIN_API_KEY};
pub use self::caller::{AnsweredChat, Caller};
pub use self::compaction::{Compaction, LiveHistory, NumberedMessage, shorten};
pub use self::effort::Effort;
pub use self::identity::{ChatRef, Person, Role, Scope};
pub use self::ids::{
    API_SERVER, BATCH, BotId, DASHBOARD, HistoryId, InboxId, JobId, MCP_SERVER, OutboxId, QuestionId, RunId, SessionId,
    SubmissionId, TERMINAL, TraceId, WEBHOOK,
};
pub use self::incoming::{Downloaded, IncomingMessage, PendingDownloads, with_file_names};
pub use self::job::{Job, JobState};
pub use self::message::{Message, Replay, Reply, ToolCall, ToolFailure, ToolOutput, ToolSpec, is_allowed_in_names};
pub use self::money::{Currency, DEFAULT_YUAN_PER_DOLLAR, Money};
pub use self::outgoing::{OutgoingAttachment, OutgoingMessage, UnconfirmedDraft};
pub use self::preferences::Preferences;
pub use self::prompt::{MEMORY_HEADING, Prompt, as_recalled};
pub use self::provider_set::{ProviderAddress, ProviderSet, SpeechRecipient, WITHHELD};
pub use self::reply_with_attachments::ReplyWithAttachments;
pub use self::run::{Run, RunOutcome};
pub use self::schema::Schema;
pub use self::session_key::SessionKey;
pub use self::skill::{SKILL_FILE, SkillFiles};
pub use self::steps::{latest_steps, pending_calls};
pub use self::targets::{ANY_PLATFORM, NoHomeChat, Target, Targets};
pub use self::tool_catalog::ToolCatalog;
pub use self::turn_options::TurnOptions;
pub use self::usage::{Budget, BudgetKind, Payer, Purpose};
