//! The database, and the only place with SQL.
//!
//! Each agent has a store of its own: a file of SQLite, or a schema in PostgreSQL. One thread commits whatever has
//! queued up as one batch. Callers use a [`Store`] to send it a closure over [`Db`], which has a method for each query.
//! Each closure takes effect whole or not at all, and is on disk when it returns. A closure may be run again, so it
//! leaves all work outside the database to [`Db::after_commit`].

mod api_keys;
mod backups;
mod batch_checkpoint;
mod batch_turns;
mod cancellation;
mod chat_context;
mod chat_history;
mod chats;
mod columns;
mod compactions;
#[cfg(test)]
mod contract_tests;
mod conversations;
mod copy;
mod copy_rows;
mod copy_source;
mod copy_tables;
mod database;
mod db;
mod downloads;
mod drafts;
mod editor_sessions;
mod effects;
mod erasure;
mod errors;
mod exit_notices;
mod expiry;
mod facts;
mod facts_file;
mod feedback;
mod handler;
mod health;
mod inbox;
mod inbox_entry;
mod jobs;
mod memories;
mod mentions;
#[cfg(test)]
mod migration_tests;
mod model_failures;
mod outbox;
mod outbox_failed;
mod outbox_held;
mod owners;
mod pairing;
mod people;
mod postgres;
mod python_import;
mod python_state;
mod questions;
mod restore;
mod retry;
mod reviews;
mod row;
mod runs;
mod search;
mod search_index;
mod sent_messages;
mod session_approvals;
mod session_list;
mod sessions;
mod sign_ins;
mod skills;
mod sqlite;
mod state;
mod store;
mod submissions;
#[cfg(test)]
mod testing;
mod thread;
mod todos;
mod tool_calls;
mod trace_search;
mod trace_text;
mod traces;
mod usage;
mod usage_period;
pub mod usage_report;

pub use self::api_keys::ApiKey;
pub use self::backups::{BackupFailure, BackupPlan, BackupState, SavedBackup, integrity_error_in};
pub use self::batch_checkpoint::{BatchCheckpoint, BatchCounts, BatchLine, NewBatchLine};
pub use self::chat_context::ChatContext;
pub use self::chats::KnownChat;
pub use self::conversations::{OpenApproval, SessionHead};
pub use self::copy_rows::{Copied, CopyProgress, CopyStep, OnProgress};
pub use self::copy_source::CopySource;
pub use self::database::{Database, SQLITE_FILE, STORE_FILES};
pub use self::db::{Db, Topic};
pub use self::editor_sessions::EditorSession;
pub use self::erasure::{PURGE_PAUSE, stored_file_key};
pub use self::errors::Unavailable;
pub use self::facts::{Fact, FactStore, Facts};
pub use self::facts_file::OWNERS_FACTS_FILE;
pub use self::feedback::{Feedback, Thumb};
pub use self::handler::Handler;
pub use self::inbox_entry::{InboxEntry, TurnStart, Work};
pub use self::model_failures::ModelFailure;
pub use self::outbox::{Delivery, DeliveryStatus, Hold, OutboxEntry, Part, SendState, new_send_key};
pub use self::outbox_failed::FailedMessage;
pub use self::outbox_held::{DAYS_HELD, MAX_HELD, WindowUse};
pub use self::owners::FirstOwners;
pub use self::pairing::Applicant;
pub use self::people::Profile;
pub use self::postgres::{
    node::{Fence, Lease, Node, NodeRecord},
    server::{Server, ServerFacts},
};
pub use self::python_import::{ImportKind, ImportedSession};
pub use self::python_state::{Damaged, PythonState};
pub use self::questions::{Answer, Question, QuestionKind};
pub use self::restore::record_home_path;
pub use self::search::{Search, SearchHit, Sort};
pub use self::search_index::{IndexedMessage, MessageKind, SEARCH_TOOL, SearchScope};
pub use self::sent_messages::{ButtonsOutcome, SentMessage, ShownButtons};
pub use self::session_list::{SessionSummary, SourceTotals};
pub use self::sessions::{Session, UndoneTurn, UserMessage};
pub use self::sign_ins::SignIn;
pub use self::skills::{NewSkillVersion, SkillVersion, UseCounts, UseOutcome};
pub use self::sqlite::open::{is_sqlite_file, snapshot};
pub use self::sqlite::shared_file::snapshot_without_opening;
pub use self::store::Store;
pub use self::submissions::{IdempotencyKey, NewSubmission, SubmissionRecord, TurnMessage};
pub use self::todos::{Todo, TodoStatus};
pub use self::tool_calls::{CallOutcome, CallRecord, Workload};
pub use self::trace_search::{Problem, TraceFilter};
pub use self::traces::{Condition, MemoryUsed, Trace, TraceDetail, TraceOutcome};
pub use self::usage::{BudgetUsage, ModelCall, Spent, UsageDimension, UsagePage, UsageShare};
pub use self::usage_period::Period;
