//! What is particular to SQLite: its file, its migrations and its errors.

pub(crate) mod caches;
pub(crate) mod errors;
pub(crate) mod open;
pub(crate) mod search;
pub(crate) mod shared_file;
pub(crate) mod statements;
