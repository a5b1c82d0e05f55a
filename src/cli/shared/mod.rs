//! What several commands share.

pub(super) mod console;
pub(super) mod context;
pub(super) mod editor;
pub(super) mod erase;
pub(super) mod every_agent;
pub(super) mod interrupt;
pub(super) mod language;
pub(super) mod model_picker;
pub(super) mod prompts;
