//! What a batch tells whoever runs it.

use hermes_store::{BatchCounts, Spent};

pub trait Observer {
    /// The line is left out.
    fn bad_line(&mut self, number: u64, cause: &str);
    fn remark(&mut self, text: &str);
    fn line_ended(&mut self, number: u64, outcome: LineOutcome<'_>, summary: &Summary);
    /// This is called several times a second while lines run.
    fn progress(&mut self, summary: &Summary);
}

/// The texts are causes.
pub enum LineOutcome<'a> {
    Completed,
    Failed(&'a str),
    /// It did not reach the model, and is left for the next start.
    NotRun(&'a str),
}

/// How far a batch has come, over all its starts.
#[derive(Default)]
pub struct Summary {
    pub lines: BatchCounts,
    pub bad_lines: u64,
    pub running: usize,
    /// It includes the lines that are under way.
    pub spent: Spent,
    pub early_end: Option<EarlyEnd>,
}

/// Why no further line begins.
#[derive(Clone, Copy)]
pub enum EarlyEnd {
    Interrupted,
    BudgetSpent,
    /// A model without a price has answered, and the budget is only in money.
    NoPrice,
    /// The limit under `budgets` in the settings is reached.
    DaysBudgetSpent,
    /// This many lines in a row have failed without a reply, so the fault is hardly theirs.
    NoReplies(usize),
}

impl Summary {
    pub fn remaining(&self) -> u64 {
        self.lines.total - self.lines.completed - self.lines.failed
    }

    pub fn is_success(&self) -> bool {
        self.lines.completed == self.lines.total && self.bad_lines == 0
    }
}
