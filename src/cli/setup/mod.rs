//! `hermes setup`, and the same questions when a first start lacks a model or a platform.

mod first_owner;
pub(super) mod first_run;
mod login;
mod owner;
mod platform;
mod timezone;
mod wizard;

pub(super) use self::wizard::{Arguments, Part, run, set_up};
