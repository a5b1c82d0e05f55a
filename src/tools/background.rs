//! Commands that go on after their call. The chat is told when one ends, also if it ends with this process, and the
//! agent gets a turn to go on with the output.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use hermes_adapter::{markdown, text};
use hermes_base::{literal, notice, secrets};
use hermes_shell::{Access, Output, RunningCommand, Shell};
use hermes_store::{Db, Handler, Store};
use hermes_types::{BotId, Caller, OutgoingMessage, Person, Scope};
use parking_lot::Mutex;
use tokio::{process::ChildStdin, sync::watch, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::warn;

use crate::{
    effect::Effect,
    tool::{Context, mark_untrusted},
    turn::FollowUp,
};

const MAX_RUNNING: usize = 16;
/// Commands that have ended count too.
const MAX_LISTED: usize = 64;

pub struct BackgroundCommands {
    store: Store,
    /// Oldest first.
    processes: Mutex<Vec<Arc<BackgroundCommand>>>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

pub(crate) struct BackgroundCommand {
    pub id: String,
    pub command: String,
    cwd: PathBuf,
    access: Access,
    /// Only a caller for whom [`starter`] gives the same can reach the command.
    started_by: (Person, Option<Scope>, Option<PathBuf>),
    pub input: tokio::sync::Mutex<Option<ChildStdin>>,
    pub output: tokio::sync::Mutex<Output>,
    /// This is set when the command ends, to its exit code if it has one.
    end: watch::Sender<Option<Option<i32>>>,
    should_report: AtomicBool,
    killed: CancellationToken,
}

/// What is to happen when a command ends.
pub(crate) enum AtEnd {
    Nothing,
    TellChat,
    /// The chat is told as well.
    FollowUp(FollowUp),
}

/// How a command ended, in words for the chat and for the model.
struct Report {
    notice: String,
    /// The chat is shown these if the model is not.
    last_lines: String,
    for_model: String,
}

impl AtEnd {
    pub(crate) fn of(cx: &Context<'_>, should_report: bool) -> Self {
        if !should_report || cx.caller.is_job() || cx.caller.is_submitter() {
            return Self::Nothing;
        }
        cx.turn.follow_up().map_or(Self::TellChat, Self::FollowUp)
    }

    /// Says what the model may promise.
    pub(crate) fn describe(&self) -> &'static str {
        match self {
            Self::Nothing => "Nobody is told when it ends, so wait for it if you need its result.",
            Self::TellChat => "The person is told when it ends, but you are not, so promise no follow-up.",
            Self::FollowUp(_) => "You get a new turn with its output when it ends, so you need not wait for it.",
        }
    }
}

impl BackgroundCommands {
    pub fn new(store: Store) -> Self {
        Self { store, processes: Mutex::default(), tasks: TaskTracker::new(), stopping: CancellationToken::new() }
    }

    /// Gives the new process's id.
    pub(crate) async fn start(
        &self,
        caller: &Caller,
        shell: Shell<'_>,
        access: Access,
        command: &str,
        cwd: PathBuf,
        at_end: AtEnd,
    ) -> Result<String> {
        ensure!(self.tasks.len() < MAX_RUNNING, "{MAX_RUNNING} commands are in the background already; end one first");

        let mut running = shell.with_access(access).command(command, &cwd).await?;
        let process = Arc::new(BackgroundCommand {
            id: format!("proc_{:08x}", fastrand::u32(..)),
            command: text::preview(command, 80),
            cwd,
            access,
            started_by: starter(caller),
            input: running.input.take().into(),
            output: shell.output().into(),
            end: Default::default(),
            should_report: (!matches!(at_end, AtEnd::Nothing)).into(),
            killed: Default::default(),
        });
        let lost = notice!(caller.language, "process-lost", command = literal(&process.command));
        if let Some(exit_notice) = notice_for(caller, lost) {
            let id = process.id.clone();
            self.store.write(move |db| db.add_exit_notice(&id, &exit_notice)).await?;
        }

        let mut processes = self.processes.lock();
        if processes.len() >= MAX_LISTED
            && let Some(oldest) = processes.iter().position(|process| process.end().is_some())
        {
            processes.remove(oldest);
        }
        processes.push(process.clone());
        let id = process.id.clone();
        let caller = caller.clone();
        let store = self.store.clone();
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            let report = process.follow(running, &caller).await;
            let close = move |db: &Db| {
                if let Some(report) = report {
                    report.deliver(db, &caller, at_end)?;
                }
                db.delete_exit_notice(&process.id)
            };
            if let Err(error) = store.write(close).await {
                warn!("could not report the end of a background command: {error:#}");
            }
        }));
        Ok(id)
    }

    pub(crate) fn list(&self, caller: &Caller) -> Vec<Arc<BackgroundCommand>> {
        let started_by = starter(caller);
        self.processes.lock().iter().filter(|process| process.started_by == started_by).cloned().collect()
    }

    pub(crate) fn find(&self, caller: &Caller, id: &str) -> Result<Arc<BackgroundCommand>> {
        let found = self.list(caller).into_iter().find(|process| process.id == id.trim());
        found.with_context(|| format!("there is no process `{id}`; `list` shows them, and none outlives a restart"))
    }

    pub fn runs_for(&self, caller: &Caller) -> bool {
        self.list(caller).iter().any(|process| process.end().is_none())
    }

    /// Kills those that the caller can reach. Nobody is told of their end.
    pub fn kill_for(&self, caller: &Caller) {
        self.list(caller).iter().for_each(|process| process.begin_to_kill());
    }

    /// Like [`Self::kill_for`], in every scope.
    pub fn kill_started_by(&self, person: &Person) {
        let processes = self.processes.lock();
        processes.iter().filter(|process| process.started_by.0 == *person).for_each(|process| process.begin_to_kill());
    }

    pub async fn kill_all(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Tells the chats of the chosen bots of the commands that this handler no longer follows.
    pub fn report_lost(db: &Db, handler: &Handler, is_chosen: impl Fn(&BotId) -> bool) -> Result<()> {
        db.enqueue_all_outgoing(db.take_exit_notices(handler, is_chosen)?)
    }
}

/// The person and their scope. Isolated turns have no scope, and are told apart by their working folders.
fn starter(caller: &Caller) -> (Person, Option<Scope>, Option<PathBuf>) {
    let workdir = if caller.options.is_isolated { caller.workdir.clone() } else { None };
    (caller.person.clone(), caller.scope.clone(), workdir)
}

impl BackgroundCommand {
    /// The command may be a shell, so its input is judged as a command with the same folder and access.
    pub(crate) fn effect_of_input(&self, text: String) -> Effect {
        Effect::Command { text, cwd: self.cwd.clone(), access: self.access }
    }

    pub(crate) fn end(&self) -> Option<Option<i32>> {
        *self.end.borrow()
    }

    pub(crate) async fn wait(&self, limit: Duration) {
        let _ = timeout(limit, async { self.end.subscribe().wait_for(Option::is_some).await.map(drop) }).await;
    }

    pub(crate) async fn kill(&self) {
        self.begin_to_kill();
        self.wait(Duration::from_secs(5)).await;
    }

    fn begin_to_kill(&self) {
        self.should_report.store(false, Ordering::Relaxed);
        self.killed.cancel();
    }

    /// Collects the output until the end, and gives the report if one is due.
    async fn follow(&self, mut running: RunningCommand, caller: &Caller) -> Option<Report> {
        while let Some(Some(piece)) = self.killed.run_until_cancelled(running.read()).await {
            self.output.lock().await.push(&piece).await;
        }
        let code = running.exit_code();
        drop((running, self.input.lock().await.take()));
        // A turn that is waiting for it will say how it ended.
        let is_awaited = self.end.receiver_count() > 0;
        self.end.send_replace(Some(code));
        if is_awaited || !self.should_report.load(Ordering::Relaxed) {
            return None;
        }
        let id = if code.is_some() { "process-ended" } else { "process-killed" };
        let output = self.output.lock().await;
        let whole = format!("$ {}\n{}\n[{}]", self.command, output.text(), describe_exit(code));
        let source = format!("The output of the background command {}", self.id);
        Some(Report {
            notice: notice!(caller.language, id, command = literal(&self.command), code = code.unwrap_or_default()),
            last_lines: secrets::redact_lookalikes(&output.tail(600)).into_owned(),
            for_model: mark_untrusted(&source, &secrets::redact_lookalikes(&whole)),
        })
    }
}

impl Report {
    fn deliver(self, db: &Db, caller: &Caller, at_end: AtEnd) -> Result<()> {
        let Some(mut outgoing) = notice_for(caller, self.notice) else { return Ok(()) };
        if let AtEnd::FollowUp(follow_up) = at_end
            && follow_up(db, self.for_model)?
        {
            // The model reads of the end in that turn, and needs no chat context for it.
            outgoing.pushed_by = None;
        } else if !self.last_lines.is_empty() && !matches!(caller.scope, Some(Scope::Group(_))) {
            // What a command prints is not for a whole group.
            outgoing.text.extend(["\n\n", &markdown::fenced(&self.last_lines)]);
        }
        db.enqueue_outgoing(outgoing).map(drop)
    }
}

pub(crate) fn describe_exit(code: Option<i32>) -> String {
    code.map_or("killed, or the connection to it was lost".into(), |code| format!("exit code {code}"))
}

fn notice_for(caller: &Caller, text: String) -> Option<OutgoingMessage> {
    if caller.is_job() || caller.is_submitter() {
        return None;
    }
    Some(OutgoingMessage::new(caller.origin.clone()?, text, caller.language).pushed_by(caller))
}
