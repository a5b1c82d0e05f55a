//! `hermes acp`, as an editor uses it.

mod editor;
mod prompts;
mod sessions;
