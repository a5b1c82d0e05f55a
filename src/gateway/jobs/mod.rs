//! Runs scheduled jobs: starts them when they fall due, runs their scripts, and delivers their results.

pub(crate) mod from_sentence;
pub(crate) mod notices;
pub(crate) mod results;
pub(crate) mod scheduler;
pub(crate) mod script;
