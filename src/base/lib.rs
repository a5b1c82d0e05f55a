//! The lowest layer: time, text, locks, files in the home, notices and secrets.
//!
//! It knows no chat, model, tool or database, and imports no other crate of the core.

pub mod backoff;
pub mod backup_locations;
pub mod clock;
pub mod encoding;
mod files;
mod home;
mod keyed_semaphore;
mod language;
mod lock;
pub mod notice_error;
pub mod notices;
mod profile;
mod quoting;
pub mod scan;
pub mod secrets;
pub mod words;
mod zone;

pub use self::files::{
    create_folder, expand_tilde, keep_newest, open_to_append, read_text, read_text_from, replace_file, replace_text,
    safe_name,
};
pub use self::home::{GATEWAY_LOCK, HOLIDAYS_FILE, Home, MCP_FILE};
pub use self::keyed_semaphore::KeyedSemaphore;
pub use self::language::Language;
pub use self::lock::Lock;
pub use self::notice_error::{ChangedMeanwhile, NoticeError, explain};
pub use self::notices::literal;
pub use self::profile::{ACTIVE_PROFILE, DEFAULT_PROFILE, PROFILES};
pub use self::quoting::{as_context, leading_contexts, quoted};
pub use self::zone::{ZONE_KEY, ZONE_VARIABLE, configured_zone_name, is_utc, zone};
