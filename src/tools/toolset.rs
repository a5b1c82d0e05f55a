//! Tools are switched on and granted in sets.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Toolset {
    Terminal,
    File,
    Web,
    Todo,
    Clarify,
    Cronjob,
    Messaging,
}
