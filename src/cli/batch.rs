//! `hermes batch`: its flags, and what it shows of a batch while that runs.

use std::{
    io::{IsTerminal, Write, stderr},
    num::NonZeroUsize,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use clap::{Args, builder::BoolishValueParser};
use hermes_access::Toolset;
use hermes_base::Language;
use hermes_batch::{Batch, EarlyEnd, LineOptions, LineOutcome, Observer, Settings, Summary};
use hermes_runtime::{Budgets, DOLLAR_SIGNS, Limit, YUAN_SIGNS, parse_amount};
use hermes_store::usage_report::count;
use tokio_util::sync::CancellationToken;

use crate::{
    cli::{
        chat,
        setup::first_run::ModelFlags,
        shared::{
            console::{counted, print, warn_user},
            interrupt::StopSignals,
        },
    },
    log,
    registry::PLATFORMS,
};

/// A file of another kind would fill the screen with them.
const MAX_BAD_LINES_NAMED: usize = 100;
const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(Args)]
pub(crate) struct Arguments {
    /// The prompts, one on each line, as {"prompt": "..."}
    #[arg(required_unless_present = "dataset_file")]
    file: Option<PathBuf>,
    #[arg(long, alias = "dataset_file", conflicts_with = "file", hide = true)]
    dataset_file: Option<PathBuf>,
    /// Write to this folder. The same command goes on where it stopped [default: data/<the file's name>]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Write to data/NAME
    #[arg(long, alias = "run_name", value_name = "NAME", conflicts_with = "output")]
    run_name: Option<PathBuf>,
    /// How many lines run at once
    #[arg(short, long, aliases = ["num_workers", "num-workers"], value_name = "N", default_value = "4")]
    workers: NonZeroUsize,
    /// The most replies of the model for one line
    #[arg(long, alias = "max_turns", value_name = "N", default_value = "10")]
    max_turns: NonZeroUsize,
    /// Run only the first N prompts
    #[arg(long, alias = "max_samples", value_name = "N")]
    max_samples: Option<NonZeroUsize>,
    /// Begin no further line once the batch has cost this much
    #[arg(long, value_name = "AMOUNT", value_parser = |text: &str| amount(text, DOLLAR_SIGNS))]
    budget_dollars: Option<f64>,
    /// The same in yuan
    #[arg(long, value_name = "AMOUNT", value_parser = |text: &str| amount(text, YUAN_SIGNS))]
    budget_yuan: Option<f64>,
    /// The same in tokens, such as 2M
    #[arg(long, value_name = "AMOUNT", value_parser = |text: &str| amount(text, &[]))]
    budget_tokens: Option<f64>,
    /// Run the lines again that have failed
    #[arg(long)]
    retry_failed: bool,
    /// Use these toolsets, with commas. An empty list means none
    #[arg(short, long, value_name = "LIST")]
    toolsets: Option<String>,
    /// Add this to the system prompt
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// Run risky commands, which are otherwise refused
    #[arg(long)]
    yolo: bool,
    #[command(flatten)]
    model: ModelFlags,
    // The Python release's commands have these two. A batch always resumes, and is not divided.
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new())]
    resume: Option<bool>,
    #[arg(long, alias = "batch_size", hide = true)]
    batch_size: Option<usize>,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let toolsets = arguments.toolsets.as_ref().map(|list| Toolset::named(PLATFORMS, list.split(','))).transpose()?;
    let (config, model) = chat::settings(&arguments.model).await?;

    let file = arguments.file.or(arguments.dataset_file).unwrap_or_default();
    let is_output_default = arguments.output.is_none() && arguments.run_name.is_none();
    let name = arguments.run_name.unwrap_or_else(|| file.file_stem().unwrap_or_default().into());
    let output = arguments.output.unwrap_or_else(|| Path::new("data").join(name));
    let yuan_per_dollar = Budgets::new(&config)?.yuan_per_dollar;
    let settings = Settings {
        file,
        output: output.clone(),
        is_output_default,
        workers: arguments.workers.get(),
        max_samples: arguments.max_samples.map(NonZeroUsize::get),
        budget: Limit::new(arguments.budget_tokens, arguments.budget_dollars, arguments.budget_yuan, yuan_per_dollar),
        retries_failed: arguments.retry_failed,
        lines: LineOptions {
            toolsets: toolsets.map(Vec::from_iter),
            instructions: arguments.instructions,
            max_steps: arguments.max_turns.get(),
            skips_approvals: arguments.yolo,
        },
    };
    let model_name = model.to_string();
    let mut screen = Screen { is_terminal: stderr().is_terminal(), bad_lines: 0 };
    let batch = Batch::open(config, model, settings, &mut screen).await?;
    warn_user(introduction(&batch, &model_name));
    // From here on, the screen says what became of each line.
    log::leave_out_turns();

    let mut signals = StopSignals::listen()?;
    let stop = CancellationToken::new();
    let two_signals = async {
        signals.next().await;
        stop.cancel();
        clear_progress();
        warn_user("Finishing the lines that are under way. Ctrl-C again stops at once.");
        signals.next().await;
    };
    let summary = tokio::select! {
        summary = batch.run(stop.cancelled(), &mut screen) => Some(summary),
        () = two_signals => None,
    };
    clear_progress();
    let Some(summary) = summary.transpose()? else {
        warn_user("Stopped. Run the same command to go on.");
        return Ok(ExitCode::FAILURE);
    };
    print(conclusion(&summary, &output));
    Ok(if summary.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn amount(text: &str, signs: &[char]) -> Result<f64, &'static str> {
    parse_amount(text, signs).ok_or("give a number such as 2.50 or 200k")
}

/// Progress is one line that is rewritten on a terminal, and a line for each prompt anywhere else.
struct Screen {
    is_terminal: bool,
    bad_lines: usize,
}

impl Observer for Screen {
    fn bad_line(&mut self, number: u64, cause: &str) {
        self.bad_lines += 1;
        if self.bad_lines <= MAX_BAD_LINES_NAMED {
            warn_user(format_args!("Line {number} is left out: {cause}"));
        } else if self.bad_lines == MAX_BAD_LINES_NAMED + 1 {
            warn_user("Further bad lines are only counted.");
        }
    }

    fn remark(&mut self, text: &str) {
        warn_user(text);
    }

    fn line_ended(&mut self, number: u64, outcome: LineOutcome<'_>, summary: &Summary) {
        clear_progress();
        match outcome {
            LineOutcome::Failed(cause) => warn_user(format_args!("Line {number} failed: {cause}")),
            LineOutcome::NotRun(cause) => warn_user(format_args!("Line {number} did not run: {cause}")),
            LineOutcome::Completed if self.is_terminal => {}
            LineOutcome::Completed => warn_user(format_args!("Line {number} is done · {}", progress(summary))),
        }
    }

    fn progress(&mut self, summary: &Summary) {
        if self.is_terminal {
            // Wrapping is switched off meanwhile, since only one row can be rewritten.
            let _ = write!(stderr(), "{CLEAR_LINE}\x1b[?7l{}\x1b[?7h\r", progress(summary));
        }
    }
}

fn clear_progress() {
    if stderr().is_terminal() {
        let _ = write!(stderr(), "{CLEAR_LINE}");
    }
}

fn introduction(batch: &Batch, model: &str) -> String {
    let summary = batch.summary();
    let ended = summary.lines.total - summary.remaining();
    let earlier = if ended > 0 { format!(", of which {ended} ran before") } else { String::new() };
    let toolsets = if batch.toolsets().is_empty() { "none".into() } else { batch.toolsets().join(", ") };
    format!("{}{earlier}. Model: {model}. Toolsets: {toolsets}.", counted(summary.lines.total as usize, "prompt"))
}

/// As in `12 of 100 done, 1 failed, 4 running · 48.2k tokens · $0.31`.
fn progress(summary: &Summary) -> String {
    let price = summary.spent.price().map(|price| format!(" · {price}")).unwrap_or_default();
    format!("{} · {} tokens{price}", counts(summary), count(summary.spent.tokens()))
}

fn counts(summary: &Summary) -> String {
    let mut text = format!("{} of {} done", summary.lines.completed, summary.lines.total);
    if summary.lines.failed > 0 {
        text.push_str(&format!(", {} failed", summary.lines.failed));
    }
    if summary.running > 0 {
        text.push_str(&format!(", {} running", summary.running));
    }
    text
}

fn conclusion(summary: &Summary, output: &Path) -> String {
    let mut lines = vec![format!("{} · {}", counts(summary), summary.spent.describe(Language::English))];
    lines.push(format!("The results are in {}.", output.display()));
    if summary.bad_lines > 0 {
        lines.push(format!("Left out: {}.", counted(summary.bad_lines as usize, "bad line")));
    }
    if summary.lines.failed > 0 {
        lines.push("Add --retry-failed to run the failed lines again.".into());
    }
    match summary.early_end.filter(|_| summary.remaining() > 0) {
        None if summary.remaining() > 0 => {
            let left = counted(summary.remaining() as usize, "line");
            lines.push(format!("{left} did not reach the model. Run the same command to try again."))
        }
        None => {}
        Some(EarlyEnd::Interrupted) => lines.push("Stopped. Run the same command to go on.".into()),
        Some(EarlyEnd::BudgetSpent) => lines.push("The budget is spent. Run it with a higher one to go on.".into()),
        Some(EarlyEnd::NoPrice) => {
            lines.push("A call had no price, so a budget in money cannot hold. Add --budget-tokens to go on.".into())
        }
        Some(EarlyEnd::DaysBudgetSpent) => {
            lines.push("The day's limit under `budgets` in config.yaml is reached. Raise it, or go on tomorrow.".into())
        }
        Some(EarlyEnd::NoReplies(failures)) => {
            lines
                .push(format!("Stopped, as {failures} lines in a row got no reply. `hermes doctor` checks the model."));
            lines.push("Run the same command to go on.".into())
        }
    }
    lines.join("\n")
}
