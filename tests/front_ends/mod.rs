//! The ways in that are no chat platform and no terminal.

mod acp;
mod api;
mod batch;
mod dashboard;
mod mcp;
mod webhooks;
