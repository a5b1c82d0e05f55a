//! Webhooks, for which the test is the sender.

mod command;
mod deliveries;
mod github;
mod postgres;
mod sender;
mod signatures;
mod untrusted;
