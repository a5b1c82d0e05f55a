//! Who may talk to the bot, with which role, and in which chats.

mod chat_allowlists;
mod chat_rules;
mod forged_senders;
mod letting_in;
mod machines;
mod members;
mod owners;
mod pairing;
