//! `hermes chat`: a minimal chat in the terminal, through the same pipeline as every platform.

mod conversation;
mod pending_skills;
mod terminal;
mod terminal_commands;

pub(super) use self::conversation::{Arguments, Options, run, settings};
