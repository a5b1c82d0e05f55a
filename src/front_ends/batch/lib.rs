//! Runs a file of prompts side by side, and writes their trajectories.
//!
//! ```text
//! input ─▶ CHECKPOINT ─▶ batch ─▶ turns ─▶ trajectory ─▶ formats ─▶ output
//! ```
//!
//! A line that is under way is a submission in the agent's store, and goes on from its last step. A line that has ended
//! is in the checkpoint, beside the output. So the process can stop at any moment.

mod attempt;
mod batch;
mod formats;
mod input;
mod output;
mod report;
mod statistics;
mod trajectory;
mod turns;

pub use self::batch::{Batch, Settings};
pub use self::report::{EarlyEnd, LineOutcome, Observer, Summary};
pub use self::turns::LineOptions;
