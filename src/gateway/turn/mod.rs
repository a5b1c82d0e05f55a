//! A turn: from a message or a job's run at the head of its queue to the stored answer.
//!
//! `worker` takes the next entry, `start` stores its user message, `run` and `answer` drive the agent, `tool_call`
//! runs each call, and `finish` ends the turn.

pub(crate) mod added_messages;
mod answer;
pub(crate) mod ask;
mod compaction;
mod facts;
mod finish;
mod follow_up;
mod image_fallback;
pub(crate) mod interim;
pub(crate) mod node_slots;
mod run;
pub(crate) mod slots;
pub(crate) mod span;
mod start;
pub(crate) mod state;
mod subagent;
pub(crate) mod subject;
pub(crate) mod tool_call;
mod user_message;
pub(crate) mod worker;
