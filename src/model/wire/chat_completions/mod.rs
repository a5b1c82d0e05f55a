//! OpenAI's Chat Completions, which most servers imitate.

mod reply;
mod request;

pub use reply::read;
pub use request::{body, transcript};
