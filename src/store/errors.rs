//! The errors of a transaction as a whole, which tell its caller whether to try again.

/// The database itself failed, as with a full disk or a lost connection, and nothing of the work was stored. It prints
/// as the cause, and then the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub(crate) String);

/// Nobody can tell whether the work was stored, so it must not be done again.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the database went away during a commit, which may or may not have taken effect; look before you try again")]
pub(crate) struct OutcomeUnknown;
