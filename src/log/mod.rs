//! The log: lines on standard error and, for the gateway, in a file too. No line holds a secret.

mod line;
mod logger;
mod outputs;
mod queue;
mod settings;

pub(crate) use self::{
    outputs::{fatal, flush, keep, leave_out_turns, path, start},
    settings::{Settings, declare_settings},
};
