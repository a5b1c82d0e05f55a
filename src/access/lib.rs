//! Decides who may do what: roles, members, pairing, toolsets, home chats, and which model providers may see which text.
//!
//! Invariant: nobody has a role unless a setting, a pairing, an opened group or an API key gives them one, and a role
//! is looked up each time that it is needed.

mod api_keys;
mod home_chats;
mod members;
pub mod pairing;
pub mod privacy;
mod roles;
mod secret;
mod settings;
pub mod sign_ins;
#[cfg(test)]
mod tests;
mod toolsets;

pub use self::api_keys::ApiKeys;
pub use self::home_chats::HomeChats;
pub use self::members::{KnownPerson, Standing};
pub use self::roles::{Access, ClaimCode, allowlist_line_with};
pub use self::settings::declare_settings;
pub use self::toolsets::{Grants, NO_MCP, Toolset};
