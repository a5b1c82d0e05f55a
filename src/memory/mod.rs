//! What the agent keeps between sessions.

pub mod scan;
