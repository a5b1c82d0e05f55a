//! Several real gateways on one world's home, fakes and PostgreSQL database.

mod leases;
mod network;
mod node;
mod server;
mod statements;

pub use leases::{Holders, connect, holders, until_holders};
pub use network::Network;
pub use node::Node;
pub use server::{PostgresServer, Shutdown};
pub use statements::Caught;
