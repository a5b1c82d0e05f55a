//! The way from an incoming message to its answer, which is the same on every platform.

mod busy;
mod buttons;
mod command_order;
mod costly_messages;
mod drafts;
mod durability;
mod listening;
mod long_text;
mod notices;
mod outbox;
mod queue;
mod reactions;
mod read_back;
mod reply_windows;
mod send;
