//! The one way to the network: every HTTP client and WebSocket gets its proxy and its trusted roots here.

mod body;
mod client;
mod socket;
mod tcp;

pub use body::{MAX_PAYLOAD, body, delay_header, file};
#[cfg(feature = "reqwest012")]
pub use body::{body_012, file_012};
pub use client::{Net, TRANSFER_TIMEOUT, is_on_this_machine, web_address};
pub use socket::{Incoming, Socket, SocketError};

#[cfg(test)]
mod tests;
