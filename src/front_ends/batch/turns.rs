//! Runs the lines of a batch as submissions, each in its own session and working folder.
//!
//! Invariant: an attempt at a line has one idempotency key, so submitting it again joins the turn that is there.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use hermes_access::Toolset;
use hermes_adapter::{ChatId, UserId};
use hermes_base::{clock, create_folder};
use hermes_runtime::{Input, Runtime, Status, Submission, Submitter};
use hermes_store::{BatchLine, Db, IdempotencyKey, Spent};
use hermes_types::{BATCH, BotId, Caller, Person, TERMINAL, TurnOptions};
use jiff::SignedDuration;
use tokio::task::spawn_blocking;

use crate::{
    attempt::{Attempt, Flags},
    trajectory::{Setup, Trajectory},
};

/// The sets that hold nothing of the owner's and reach none of their chats, unlike skills, MCP servers and messaging.
const DEFAULT_TOOLSETS: [Toolset; 8] = [
    Toolset::Terminal,
    Toolset::File,
    Toolset::CodeExecution,
    Toolset::Web,
    Toolset::Vision,
    Toolset::Documents,
    Toolset::Todo,
    Toolset::Delegation,
];
const MAX_ERROR_BYTES: usize = 4096;
/// How long the turns of a batch that was killed wait for its next start.
const LEFTOVER_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);

/// What each line is run with.
pub struct LineOptions {
    pub toolsets: Option<Vec<Toolset>>,
    pub instructions: Option<String>,
    pub max_steps: usize,
    pub skips_approvals: bool,
}

pub(crate) struct Turns {
    runtime: Arc<Runtime>,
    submitter: Submitter,
    /// It has the folder in which the lines' own are made.
    caller: Caller,
    runs_commands: bool,
    /// What the lines that begin in this start are run with.
    pub flags: Flags,
    pub model: String,
}

/// A submission that an earlier start has left in the store.
pub(crate) struct Leftover {
    pub key: String,
    pub spent: Spent,
    pub has_ended: bool,
}

pub(crate) struct Ended {
    pub key: String,
    pub trajectory: Trajectory,
    pub is_over_budget: bool,
}

impl Turns {
    /// The lines' folders go into `output`. Where commands run on another machine, they go into the working folder
    /// there.
    pub(crate) async fn new(runtime: Arc<Runtime>, chat: ChatId, output: &Path, options: LineOptions) -> Result<Self> {
        let agent = runtime.agent.latest();
        let enabled = agent.grants.enabled_on(TERMINAL);
        let by_default = || DEFAULT_TOOLSETS.into_iter().filter(|set| enabled.contains(set)).collect();
        let toolsets = options.toolsets.unwrap_or_else(by_default);
        let is_local = agent.shells.shell(&agent.config.operator()).is_local();
        let LineOptions { max_steps, skips_approvals, .. } = options;
        let options = TurnOptions {
            toolsets: Some(toolsets.into_iter().map(|set| set.name().into()).collect()),
            instructions: options.instructions,
            workdir: Some(if is_local { output.join("work") } else { format!("batch-{chat}").into() }),
            max_steps: Some(max_steps),
            skips_approvals,
            is_isolated: true,
            // Trajectories end up in data sets, and what an owner tells their agent may be private.
            has_default_persona: true,
            is_unattended: true,
            skips_review: true,
            ..TurnOptions::default()
        };
        let submitter = Submitter { person: sender_of(chat.as_str()), name: None, chat };
        let caller = runtime.caller_of(&submitter, options).await?;
        let granted = agent.grants.of(&caller);
        let toolsets = granted.iter().map(|set| set.name().into()).collect();
        let flags = Flags { toolsets, skips_approvals, max_steps };
        let model = agent.models.for_chat(None).name().into();
        let runs_commands = Toolset::any_uses_shell(&granted) || granted.contains(&Toolset::CodeExecution);
        let turns = Self { runtime, submitter, caller, runs_commands, flags, model };
        if runs_commands {
            turns.check_folder().await?;
        }
        Ok(turns)
    }

    pub(crate) async fn run(self: Arc<Self>, line: BatchLine, attempt: Attempt) -> Result<Ended> {
        let key = attempt.key()?;
        let workdir = self.workdir(&line);
        self.make_folder(&workdir).await?;
        let toolsets = Some(attempt.flags.toolsets.clone());
        let options = TurnOptions { workdir: Some(workdir.clone()), toolsets, ..self.caller.options.clone() };
        let caller = Caller { workdir: Some(workdir.clone()), options: options.clone(), ..self.caller.clone() };
        let submission = Submission {
            input: Input { text: line.prompt.clone(), ..Input::default() },
            options,
            idempotency_key: Some(IdempotencyKey { key: key.clone(), request_digest: None }),
            ..Submission::default()
        };
        let (_, follower) = self.runtime.submit(&self.submitter, submission).await?;
        let progress = follower.finish().await?;
        self.runtime.kill_background_commands_of(&caller);
        if workdir.is_absolute() {
            // This removes it only if it is empty.
            let _ = tokio::fs::remove_dir(&workdir).await;
        }
        let is_over_budget = matches!(progress.status, Status::Failed { is_over_budget: true, .. });
        let setup = Setup { model: self.model.clone(), flags: attempt.flags, workdir };
        let trajectory = self.runtime.store.read(move |db| Trajectory::read(db, line, setup, &progress)).await?;
        Ok(Ended { key, trajectory, is_over_budget })
    }

    pub(crate) async fn leftovers(&self) -> Result<Vec<Leftover>> {
        let sender = self.submitter.person.clone();
        let read = move |db: &Db| {
            let mut leftovers = Vec::new();
            for (key, trace) in db.submitted_keys(&sender)? {
                let has_ended = db.submission_with_key(&sender, &key)?.is_some_and(|it| it.ended_at.is_some());
                leftovers.push(Leftover { key, spent: db.usage_of_trace(trace)?, has_ended });
            }
            Ok(leftovers)
        };
        self.runtime.store.read(read).await
    }

    /// What the attempts have used that are still in the store.
    pub(crate) async fn spent(&self) -> Result<Spent> {
        let sender = self.submitter.person.clone();
        let sum = move |db: &Db| db.submitted_keys(&sender)?.iter().map(|(_, trace)| db.usage_of_trace(*trace)).sum();
        self.runtime.store.read(sum).await
    }

    /// Has a leftover go on in its line's folder, which has moved if the output folder was renamed.
    pub(crate) async fn update_workdir(&self, key: String, line: &BatchLine) -> Result<()> {
        let (sender, workdir) = (self.submitter.person.clone(), self.workdir(line));
        self.make_folder(&workdir).await?;
        let update = move |db: &Db| {
            db.submission_with_key(&sender, &key)?.iter().try_for_each(|it| db.set_submission_workdir(it, &workdir))
        };
        self.runtime.store.write(update).await
    }

    /// Takes an attempt out of the store, so that a long batch does not bury the owner's own sessions and traces.
    pub(crate) async fn discard(&self, key: String) -> Result<()> {
        self.discard_from(self.submitter.person.clone(), key).await
    }

    /// Discards the old leftovers of batches that do not run. Only their age can show that nobody will go on with them,
    /// since a folder that is gone may have been moved.
    pub(crate) async fn discard_abandoned(&self) -> Result<()> {
        let before = clock::now().checked_sub(LEFTOVER_LIFETIME)?;
        for (chat, key) in self.runtime.store.read(move |db| db.batch_submissions_before(before)).await? {
            if !self.runtime.agent.latest().config.home.is_terminal_open(&chat)? {
                self.discard_from(sender_of(&chat), key).await?;
            }
        }
        Ok(())
    }

    async fn discard_from(&self, sender: Person, key: String) -> Result<()> {
        let discard =
            move |db: &Db| db.submission_with_key(&sender, &key)?.iter().try_for_each(|it| db.discard_submission(it));
        // If a power cut undoes this, the next start does it again.
        self.runtime.store.write_without_sync(discard).await
    }

    /// A later attempt does not find what an earlier one has left.
    fn workdir(&self, line: &BatchLine) -> PathBuf {
        let name = if line.attempts == 0 { line.id.to_string() } else { format!("{}-{}", line.id, line.attempts + 1) };
        self.caller.workdir.clone().unwrap_or_default().join(name)
    }

    async fn make_folder(&self, folder: &Path) -> Result<()> {
        if folder.is_absolute() {
            let folder = folder.to_owned();
            return spawn_blocking(move || create_folder(&folder)).await?;
        }
        if self.runs_commands {
            self.run_in_shell(r#"mkdir -p -- "$1""#, folder).await?;
        }
        Ok(())
    }

    /// A folder that the sandbox hides would make every command fail, and each line would be paid for all the same.
    async fn check_folder(&self) -> Result<()> {
        let folder = self.caller.workdir.clone().unwrap_or_default();
        self.make_folder(&folder).await?;
        let remedy = "choose a folder outside the agent's home with --output";
        let checked = self.run_in_shell(r#"file=$(mktemp "$1/.XXXXXX") && rm -- "$file""#, &folder).await;
        checked.with_context(|| format!("commands cannot work in {}; {remedy}", folder.display()))?;
        self.runtime.agent.latest().shells.check(&self.caller).await;
        Ok(())
    }

    async fn run_in_shell(&self, script: &str, folder: &Path) -> Result<()> {
        let agent = self.runtime.agent.latest();
        let caller = Caller { workdir: None, ..self.caller.clone() };
        let shell = agent.shells.shell(&caller);
        let folder = shell.folders().await?.workdir.join(folder);
        shell.exchange(script, &[&folder.to_string_lossy()], &[], MAX_ERROR_BYTES).await.map(drop)
    }
}

fn sender_of(chat: &str) -> Person {
    Person { bot: BotId::of_platform(BATCH), id: UserId::new(chat) }
}
