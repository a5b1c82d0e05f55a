//! The pipeline from a platform's event to the delivered answer.
//!
//! ```text
//! bot ─▶ inbox ─▶ INBOX ─▶ session ─▶ turn ─▶ OUTBOX ─▶ outbox ─▶ bot
//! ```
//!
//! The parts meet in those two tables and do not call each other back, so any of them can stop at any moment.
//! [`Runtime`] is one agent in one process, and `run` starts the parts. [`AgentSettings`] is one reading of
//! the settings, which `reload` replaces. A program enters by [`Runtime::submit`], and a person on this machine by
//! [`Runtime::send_message`].

mod agent_settings;
mod approvals;
mod backups;
mod bot;
mod cleanup;
mod commands;
mod conversation;
pub mod erase;
mod inbox;
mod jobs;
mod learning;
mod local;
pub mod metrics;
pub mod one_shot;
mod outbox;
mod overview;
mod owner_alerts;
mod owner_chat;
mod pairing_notices;
mod people;
mod queue;
mod reload;
mod run;
mod runtime;
mod script;
mod session;
mod settings;
mod share;
mod submit;
mod turn;
mod usage;

pub use self::agent_settings::{AgentSettings, CurrentSettings};
pub use self::approvals::{Decision, decide_without_runtime, with_hidden_characters_spelt};
pub use self::bot::{
    bots::{Bots, Misconfigured, PlatformStatus},
    data_folder::{current as current_data_folder, take_over_data_folder},
    groups::learn_groups,
    lent::LentBot,
    open::open_adapter,
    reconnect::keep_connected,
    state::{Bot, Health},
};
pub use self::conversation::{
    events::{ApprovalPrompt, ConversationEvents, RequestOutcome, TurnEvent},
    open::{LocalConversation, Opening},
    reply_text::{ReplyText, Unshown},
    ticket::{TurnRequest, TurnTicket},
};
pub use self::inbox::{accept::BotInbox, routing::Router};
pub use self::jobs::from_sentence::job_from_sentence;
pub use self::learning::{report::Learning, state::OpenReviews};
pub use self::local::LocalRuntime;
pub use self::outbox::failed::FailedMessages;
pub use self::overview::{JobSummary, NotesFile, Overview, SkillSummary};
pub use self::run::first_panic;
pub use self::runtime::{GatewayServices, MakeBackup, Runtime, Serves, Stop};
pub use self::settings::{declare_settings, enabled_platforms, is_platform_enabled};
pub use self::share::{Share, lease_name};
pub use self::submit::{
    follow::{Follower, Position, Update},
    progress::{Approval, Progress, Status},
    submission::{Accepted, Conversation, GivenFile, GivenMessage, Input, Picture, Refusal, Submission, Submitter},
};
pub use self::turn::{node_slots::NodeSlots, slots::turn_limit};
pub use self::usage::{
    budget::{Budgets, DOLLAR_SIGNS, Limit, LimitUnit, YUAN_SIGNS, parse_amount, today},
    meter::complete_and_record,
};
