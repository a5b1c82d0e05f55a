//! Changes the settings that people choose when they set an agent up, for the command line and the dashboard alike.
//!
//! Invariant: a model or a platform's credentials are saved only after they have worked, and a stored secret is never
//! sent to an address that was given after it.

mod answers;
pub mod budgets;
pub mod login;
pub mod model;
pub mod owner;
pub mod persona;
pub mod platform;

pub use self::answers::Answers;
