//! Markdown as a small tree: parsed once, split by the core, and printed by each platform in its own [`Dialect`].
//!
//! Invariant: parsing yields neither raw markup nor a mention, so a model's text stays text.

mod html;
mod masking;
mod mentions;
mod parse;
mod partial;
mod print;
mod split;
mod table;
mod tree;

pub use html::Html;
pub use partial::{complete_prefix, ends_in_code, is_fence};
pub use print::{CommonMark, Dialect, Plain, escape, fenced, looks_like_link, pipe_table};
pub use tree::{Block, Inline, Markdown, Style, Table};
