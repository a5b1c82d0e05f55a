//! The screens and their forms. Each file gathers what its templates show, and passes changes on.

pub(crate) mod audit;
pub(crate) mod chat;
pub(crate) mod chat_files;
pub(crate) mod chat_reply;
pub(crate) mod job_form;
pub(crate) mod jobs;
pub(crate) mod memory;
pub(crate) mod messages;
pub(crate) mod model;
pub(crate) mod overview;
pub(crate) mod people;
pub(crate) mod platform;
pub(crate) mod settings;
pub(crate) mod sign_in;
pub(crate) mod skills;
mod transcript;
pub(crate) mod usage;
