//! What is particular to PostgreSQL: connections, a schema for each agent, and the nodes with their leases.

mod address;
pub(crate) mod changes;
mod connection;
pub(crate) mod node;
#[cfg(test)]
mod plan_tests;
pub(crate) mod schema;
pub(crate) mod search;
pub(crate) mod server;
pub(crate) mod session;
#[cfg(test)]
mod tests;
mod tls;
pub(crate) mod values;
