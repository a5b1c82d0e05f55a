//! The agent's tools, and the one policy that every call passes.
//!
//! A [`Toolbox`] holds the tools for one reading of the settings. A call goes through [`Toolbox::resolve`], which
//! repairs it, and [`authorize`], which gives the [`Action`] to run or the reason why it may not run. A tool holds the
//! services that it uses, and reaches its turn only through a [`TurnHandle`].
//!
//! `built_in` has a file for each of our own tools, and `mcp` makes tools of those that MCP servers offer.

pub mod attach;
mod authorize;
mod background;
mod built_in;
mod deferred;
mod effect;
mod history_request;
mod input_file;
mod mcp;
mod policy;
mod registry;
mod repair;
mod services;
mod settings;
mod stoppable_output;
mod text_file;
mod tool;
mod toolbox;
mod turn;
mod web;

pub use self::authorize::{Authorization, PERSON_HAS_WRITTEN, authorize};
pub use self::background::BackgroundCommands;
pub use self::built_in::{STILL_TRYING, cronjob_spec, names_in, skill_manage_definition};
pub use self::deferred::{has_lost_tools, names};
pub use self::effect::{Effect, Reach};
pub use self::history_request::{HistoryRequest, MAX_HISTORY_MESSAGES};
pub use self::policy::{ApprovalRequest, EVERY_RISK, Permissions, Policy, Reason, has_untrusted_input};
pub use self::services::Services;
pub use self::tool::{Action, Context, Loading, Tool, ToolInfo};
pub use self::toolbox::Toolbox;
pub use self::turn::{FollowUp, SubagentReport, TurnHandle};
pub use self::web::{missing_search_settings, try_web_search};

pub fn declare_settings(names: &mut hermes_config::SettingNames) {
    names.add_keys::<settings::Keys>();
    names.variables.extend(web::variables().map(String::from));
}
