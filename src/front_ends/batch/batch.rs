//! Decides which line runs next, and when no further one does.
//!
//! Invariant: an attempt leaves the agent's store only after the checkpoint has its end. So what a batch has used is
//! the checkpoint's total and what the store has, and no line is paid for twice.

use std::{collections::HashSet, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use hermes_adapter::ChatId;
use hermes_config::Config;
use hermes_model::Model;
use hermes_runtime::{Limit, LocalRuntime, turn_limit};
use hermes_store::{BatchLine, BudgetUsage, Store};
use tokio::{task::JoinSet, time::interval};

use crate::{
    attempt::Attempt,
    input::{Input, Line},
    output::Output,
    report::{EarlyEnd, LineOutcome, Observer, Summary},
    turns::{Ended, LineOptions, Turns},
};

/// A wrong key or a server that is down must not make every line of a long file fail.
const MAX_WITHOUT_REPLY: usize = 10;
const REPORT_EVERY: Duration = Duration::from_millis(250);

pub struct Settings {
    pub file: PathBuf,
    pub output: PathBuf,
    /// Whether the output folder only follows from the file's name, which another file may share.
    pub is_output_default: bool,
    pub workers: usize,
    /// Only so many prompts of the file count, from its start.
    pub max_samples: Option<usize>,
    /// It holds for all starts together. Once it is spent no line begins, and those under way finish.
    pub budget: Option<Limit>,
    pub retries_failed: bool,
    pub lines: LineOptions,
}

/// Its methods wait for the disk, so call them on a thread of their own. The lines run on the runtime's threads.
pub struct Batch {
    local: LocalRuntime,
    turns: Arc<Turns>,
    output: Output,
    workers: usize,
    budget: Option<Limit>,
    summary: Summary,
    tasks: JoinSet<Result<Ended>>,
    /// The ids of the lines that an earlier start began. They do not begin again in their turn.
    resumed: HashSet<u64>,
    /// The place of the last line that was begun in its turn.
    position: u64,
    failures_without_reply: usize,
    /// How many calls had no price before this start.
    earlier_unpriced: u64,
}

impl Batch {
    /// Reads the file, and takes up the lines that an earlier start left under way. No model is asked before
    /// [`Self::run`].
    pub async fn open(config: Config, model: Model, settings: Settings, observer: &mut impl Observer) -> Result<Self> {
        let limit = turn_limit(&config)?;
        ensure!(
            settings.workers <= limit,
            "at most {limit} turns run at once; lower --workers, or raise `max_concurrent_turns` in config.yaml"
        );
        ensure!(
            model.has_price() || settings.budget.is_none_or(|budget| budget.tokens.is_some()),
            "{} has no price, so a budget in money cannot hold it; add --budget-tokens, or give its `price` under \
             `models` in config.yaml",
            model.name()
        );
        let input = Input::open(&settings.file)?;
        let mut output = Output::open(&settings.output)?;
        if settings.is_output_default {
            output.ensure_is_for(&settings.file)?;
        }
        let mut summary = read_lines(input, settings.max_samples, &output, observer)?;
        ensure!(summary.lines.total > 0, "{} has no prompt to run", settings.file.display());
        output.set_file(&settings.file)?;
        if settings.retries_failed {
            output.checkpoint.retry_failed()?;
            summary.lines.failed = 0;
        }

        let chat = ChatId::new(output.batch_id());
        let store = Store::open(&config.home, None)?;
        let model = model.keeping_reasoning(&config.vars)?;
        let local = LocalRuntime::open(config.into(), store, model, &chat)?;
        let local = local.context("a batch is running in a copy of this folder; wait for it, or end it")?;
        let turns = Turns::new(local.runtime.clone(), chat, &output.folder, settings.lines).await?;
        let mut batch = Self {
            local,
            turns: turns.into(),
            output,
            workers: settings.workers,
            budget: settings.budget,
            summary,
            tasks: JoinSet::new(),
            resumed: HashSet::new(),
            position: 0,
            failures_without_reply: 0,
            earlier_unpriced: 0,
        };
        batch.turns.discard_abandoned().await?;
        batch.take_up_leftovers(observer).await?;
        batch.count_spent().await?;
        batch.earlier_unpriced = batch.summary.spent.unpriced;
        Ok(batch)
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    pub fn toolsets(&self) -> &[String] {
        &self.turns.flags.toolsets
    }

    /// Once `interrupt` completes, no further line begins. Dropping this future loses nothing, as a kill does not.
    pub async fn run(mut self, interrupt: impl Future<Output = ()>, observer: &mut impl Observer) -> Result<Summary> {
        self.local.start();
        let outcome = self.run_lines(interrupt, observer).await;
        self.tasks.shutdown().await;
        let stopped = self.local.stop().await;
        // If the runtime has failed, that is why the lines did.
        stopped.and(outcome)?;

        let name = self.output.folder.file_name().unwrap_or_default().to_string_lossy();
        let statistics = self.output.totals().statistics(&name, &self.turns.model, &self.summary);
        self.output.finish(&statistics)?;
        Ok(self.summary)
    }

    /// A line goes on unless it has left the file, or has rights that this start does not give.
    async fn take_up_leftovers(&mut self, observer: &mut impl Observer) -> Result<()> {
        for leftover in self.turns.leftovers().await? {
            if let Some(attempt) = Attempt::from_key(&leftover.key)
                && self.output.checkpoint.attempts(attempt.line)? == Some(attempt.number)
            {
                let line = self.output.checkpoint.line(attempt.line)?.filter(|line| attempt.has_prompt_of(line));
                let lost_right = if leftover.has_ended { None } else { attempt.flags.right_beyond(&self.turns.flags) };
                match (line, lost_right) {
                    (Some(line), None) => {
                        self.turns.update_workdir(leftover.key, &line).await?;
                        self.resumed.insert(line.id);
                        self.begin(line, attempt);
                        continue;
                    }
                    (Some(line), Some(right)) => {
                        observer.remark(&format!("Line {} began with {right}, and starts again.", line.number))
                    }
                    (None, _) => {}
                }
                self.output.give_up(attempt.line, leftover.spent)?;
            }
            self.turns.discard(leftover.key).await?;
        }
        Ok(())
    }

    async fn run_lines(&mut self, interrupt: impl Future<Output = ()>, observer: &mut impl Observer) -> Result<()> {
        let mut interrupt = pin!(interrupt);
        let mut is_interrupted = false;
        let mut reports = interval(REPORT_EVERY);
        loop {
            self.begin_next_lines()?;
            if self.tasks.is_empty() {
                return Ok(());
            }
            tokio::select! {
                biased;
                () = &mut interrupt, if !is_interrupted => {
                    is_interrupted = true;
                    self.summary.early_end.get_or_insert(EarlyEnd::Interrupted);
                }
                Some(ended) = self.tasks.join_next() => self.record(ended??, observer).await?,
                _ = reports.tick() => self.count_spent().await?,
            }
            observer.progress(&self.summary);
        }
    }

    fn begin_next_lines(&mut self) -> Result<()> {
        while self.tasks.len() < self.workers && self.summary.early_end.is_none() {
            let Some(line) = self.output.checkpoint.waiting_line_after(self.position)? else { break };
            self.position = line.place;
            if self.resumed.contains(&line.id) {
                continue;
            }
            self.summary.early_end = self.check_budget();
            if self.summary.early_end.is_none() {
                let attempt = Attempt::new(&line, self.turns.flags.clone());
                self.begin(line, attempt);
            }
        }
        Ok(())
    }

    fn begin(&mut self, line: BatchLine, attempt: Attempt) {
        self.tasks.spawn(self.turns.clone().run(line, attempt));
        self.summary.running = self.tasks.len();
    }

    async fn record(&mut self, ended: Ended, observer: &mut impl Observer) -> Result<()> {
        let Ended { key, trajectory, is_over_budget } = ended;
        if trajectory.has_not_reached_model {
            self.output.give_up(trajectory.line.id, trajectory.spent)?;
        } else {
            self.output.add(&trajectory)?;
        }
        self.turns.discard(key).await?;
        self.count_spent().await?;

        let summary = &mut self.summary;
        summary.running = self.tasks.len();
        let outcome = match &trajectory.error {
            None => {
                summary.lines.completed += 1;
                LineOutcome::Completed
            }
            Some(cause) if trajectory.has_not_reached_model => LineOutcome::NotRun(cause),
            Some(cause) => {
                summary.lines.failed += 1;
                LineOutcome::Failed(cause)
            }
        };
        let has_reply = trajectory.replies().next().is_some();
        self.failures_without_reply = if has_reply { 0 } else { self.failures_without_reply + 1 };
        if is_over_budget {
            summary.early_end.get_or_insert(EarlyEnd::DaysBudgetSpent);
        } else if self.failures_without_reply >= MAX_WITHOUT_REPLY {
            summary.early_end.get_or_insert(EarlyEnd::NoReplies(MAX_WITHOUT_REPLY));
        }
        observer.line_ended(trajectory.line.number, outcome, summary);
        Ok(())
    }

    async fn count_spent(&mut self) -> Result<()> {
        self.summary.spent = self.output.totals().spent + self.turns.spent().await?;
        Ok(())
    }

    fn check_budget(&self) -> Option<EarlyEnd> {
        let (budget, spent) = (self.budget?, self.summary.spent);
        let used = BudgetUsage { tokens: spent.tokens(), dollars: spent.cost, yuan: spent.cost_yuan };
        if budget.used_ratio(used) >= 1.0 {
            Some(EarlyEnd::BudgetSpent)
        } else if budget.tokens.is_none() && spent.unpriced > self.earlier_unpriced {
            Some(EarlyEnd::NoPrice)
        } else {
            None
        }
    }
}

/// Puts the file's prompts into the checkpoint, so that a later change to the file does not reach this start.
fn read_lines(
    mut input: Input,
    max_samples: Option<usize>,
    output: &Output,
    observer: &mut impl Observer,
) -> Result<Summary> {
    if let Some(encoding) = input.guessed_encoding {
        observer.remark(&format!("Lines that are not UTF-8 are read as {}.", encoding.name()));
    }
    let mut bad_lines = 0;
    let next_good_line = || {
        loop {
            match input.next_line().transpose()? {
                Ok(Line::Good(line)) => return Some(Ok(line)),
                Ok(Line::Bad { number, cause }) => observer.bad_line(number, &cause),
                Err(error) => return Some(Err(error)),
            }
            bad_lines += 1;
        }
    };
    output.checkpoint.set_lines(std::iter::from_fn(next_good_line).take(max_samples.unwrap_or(usize::MAX)))?;
    Ok(Summary { lines: output.checkpoint.counts()?, bad_lines, ..Summary::default() })
}
