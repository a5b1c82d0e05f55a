//! WhatsApp as a linked device of an ordinary account, the way that WhatsApp Web is one.
//!
//! Only `sdk` knows whatsapp-rust. The rest is written against [`client::Client`], and is built and tested without it.

#![cfg_attr(not(feature = "sdk"), allow(dead_code))]

mod adapter;
mod client;
mod connection;
mod ids;
mod inbound;
mod login;
#[cfg(feature = "sdk")]
mod platform;
#[cfg(feature = "sdk")]
mod sdk;
mod settings;
#[cfg(test)]
mod tests;

#[cfg(feature = "sdk")]
pub use platform::PLATFORM;
