//! A bot is one account on a platform: its adapter, its connection, and the limits on what goes in and out.

pub(crate) mod bots;
pub(crate) mod data_folder;
mod fenced;
mod group_listing;
pub(crate) mod groups;
pub(crate) mod in_flight;
pub(crate) mod lent;
pub(crate) mod open;
pub(crate) mod pacing;
pub(crate) mod reconnect;
pub(crate) mod state;
pub(crate) mod typing;
