//! The client, made of whatsapp-rust.

pub(crate) mod client;
mod events;
mod files;
mod messages;
mod network;
