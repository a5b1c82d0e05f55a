//! The turn loop: ask the model, run its tool calls, and ask again until it answers.
//!
//! It also builds the prompt, and decides what a compaction keeps of a long history.
//!
//! It knows no platform and no SQL. All its state is the history, so a turn can resume from any stored step.

mod agent;
mod compaction;
mod personality;
mod prompt;
mod settings;
mod summary;

pub use self::agent::{Agent, Host, TurnOutcome, steps_in};
pub use self::compaction::{HistoryLimit, tokens};
pub use self::personality::personalities;
pub use self::prompt::{Audience, DEFAULT_PERSONA, PromptParts, persona, prompt_tokens, quotations_in, user_message};
pub use self::settings::{CompactionSettings, declare_settings};
pub use self::summary::Summariser;
