//! What the gateway and a platform's adapter know of each other.
//!
//! An adapter only translates. The core owns access, deduplication, sessions, commands, splitting, pacing, retries and
//! backoff, and learns what is special about a platform only from its [`Capabilities`].
//!
//! This crate is internal to hermes, and its interface may change in any release.

mod adapter;
mod backlog;
mod capabilities;
mod error;
mod event;
mod finding;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod group;
mod ids;
mod inbox;
pub mod json;
pub mod listener;
mod login;
pub mod markdown;
mod media;
pub mod net;
mod outgoing;
mod platform;
mod recent;
pub mod text;
mod token;
mod vars;
pub mod webhook;
pub mod wording;

pub use adapter::Adapter;
pub use async_trait::async_trait;
pub use backlog::Backlog;
pub use capabilities::{Capabilities, Drafts, Identity, Pace, ReplyWindow};
pub use error::{ApiError, Disconnect, Refusal, SendError};
pub use event::{ChatKind, Event, EventKind, Excerpt, Mention, PastMessage, Quote, Sender, Unreadable};
pub use finding::{Finding, Status};
pub use group::{Group, MAX_GROUPS};
pub use ids::{ChatId, MessageId, Place, ThreadId, UserId};
pub use inbox::{Inbox, StateEntry};
pub use login::{Login, LoginContext, LoginScreen, QrLogin};
pub use markdown::Markdown;
pub use media::{Attachment, Media, TooLarge, Upload};
pub use outgoing::{Address, Button, DraftId, Form, MAX_BUTTONS, Outgoing, ReadBack, Stage, TypingState};
pub use platform::{AdapterContext, Credential, Guide, MenuEntry, Platform, Variant};
pub use recent::RecentMessages;
pub use token::{Token, TokenCache};
pub use vars::Vars;
pub use wording::{FixedWording, Wording, both};
