//! Reads and edits the settings: the environment, `.env` and `config.yaml`.
//!
//! [`Config`] holds what the files say. Each crate reads its own settings from it into serde structs, and lists their
//! names in [`SettingNames`].
//!
//! Invariant: a file that cannot be read starts nothing, since running on defaults would drop its rules.

mod chat_allowlists;
mod chat_names;
mod chats;
mod config;
mod dashboard;
mod database;
pub mod dotenv;
mod edit;
mod environment;
mod file_versions;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod hidden_database;
mod key;
mod language;
mod lenient;
mod multiplex;
mod node_name;
mod platforms;
mod python_chats;
mod redact;
mod routes;
mod setting_names;
mod settings;
mod typed;
mod wrong_value;
mod yaml;

pub use self::chat_allowlists::{ChatAllowlist, ChatAllowlists};
pub use self::chats::{Chat, Chats};
pub use self::config::{Config, ConfigTexts};
pub use self::dashboard::DashboardSettings;
pub use self::database::{DATABASE_VARIABLE, database_url};
pub use self::edit::{edit_list, set_keys, with_key};
pub use self::environment::exported;
pub use self::file_versions::{FileVersion, FileVersions};
pub use self::hidden_database::{HIDDEN_DATABASE_VARIABLE, ensure_database_is_visible};
pub use self::key::{Key, is_variable};
pub use self::language::language_despite_faults;
pub use self::lenient::Text;
pub use self::multiplex::{Multiplex, is_machine_variable, is_served_by_default};
pub use self::node_name::{NODE_VARIABLE, node_name, node_suffix};
pub use self::platforms::{Platforms, has_credential, home_thread_variable};
pub use self::redact::{hidden, is_secret};
pub use self::routes::{RouteOrigin, Routes};
pub use self::setting_names::{SettingNames, Spellings};
pub use self::settings::{declare_platform_settings, declare_settings};
pub use self::typed::{ByPlatform, JOBS, OTHER_SOURCES, read_section, read_variables};
pub use self::yaml::{Yaml, repeated_keys, tree};
