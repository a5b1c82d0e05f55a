//! Reads the keyboard, submits each message to the runtime, and shows its events.
//!
//! A terminal owns only its own session, under a lock, so it runs beside the gateway and beside other terminals.

use std::{
    io::{IsTerminal, stdin},
    process::ExitCode,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use hermes_access::Toolset;
use hermes_adapter::{Attachment, Media};
use hermes_config::{Config, dotenv};
use hermes_model::Model;
use hermes_runtime::{AgentSettings, LocalConversation, Opening, RequestOutcome, Runtime, TurnEvent, TurnRequest};
use hermes_store::{Session, Store};
use hermes_types::{Caller, TERMINAL, TurnOptions};
use jiff::SignedDuration;
use rustyline::{DefaultEditor, ExternalPrinter, error::ReadlineError};
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Level;

use crate::{
    cli::{
        chat::{pending_skills, terminal::Terminal, terminal_commands},
        setup::first_run::{self, ModelFlags},
        shared::console::{can_ask, counted, harmless, piped_text, warn_user},
    },
    known_settings,
    registry::PLATFORMS,
};

/// How long leaving waits for a review.
const REVIEW_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Args, Default)]
pub(crate) struct Arguments {
    /// Ask this first, and stay open
    text: Option<String>,
    /// Ask this, print the answer and exit
    #[arg(short, long, conflicts_with = "text")]
    query: Option<String>,
    /// Send this picture with the first question. It can be given several times
    #[arg(long, value_name = "FILE")]
    image: Vec<String>,
    /// Print only the answer, and the session's id on standard error
    #[arg(short = 'Q', long)]
    quiet: bool,
    /// Show the log
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    options: Options,
}

/// What `hermes` takes without the word `chat`.
#[derive(Args, Default)]
pub(crate) struct Options {
    /// Go on with the session that has this id or title, or else with the most recent one
    #[arg(short = 'c', long = "continue", value_name = "ID", conflicts_with = "resume")]
    continued: Option<Option<String>>,
    /// Go on with the session that has this id or title
    #[arg(short, long, value_name = "ID")]
    resume: Option<String>,
    /// Use only these toolsets, with commas. An empty list means none
    #[arg(short, long, value_name = "LIST")]
    toolsets: Option<String>,
    /// Load these skills, with commas
    #[arg(short, long, value_name = "LIST", value_delimiter = ',')]
    skills: Vec<String>,
    /// Run risky commands without asking
    #[arg(long)]
    yolo: bool,
    /// The same as `chat -Q -q`
    #[arg(short = 'z', long, value_name = "TEXT", hide = true)]
    oneshot: Option<String>,
    #[command(flatten)]
    model: ModelFlags,
}

impl From<Options> for Arguments {
    fn from(options: Options) -> Self {
        Self { options, ..Self::default() }
    }
}

impl Arguments {
    pub(crate) fn once(query: String, options: Options) -> Self {
        Self { query: Some(query), options, ..Self::default() }
    }

    pub(crate) fn log_level(&self) -> Level {
        if self.verbose { Level::DEBUG } else { Level::WARN }
    }
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { text, query, quiet, image, options, .. } = arguments;
    let pictures = image.into_iter().map(picture).collect::<Result<_>>()?;
    let is_quiet = quiet || options.oneshot.is_some();
    let query = match query.or(options.oneshot.clone()) {
        None if !stdin().is_terminal() => Some(format!("{}\n\n{}", text.as_deref().unwrap_or_default(), piped_text()?)),
        query => query,
    };
    ensure!(
        query.as_ref().is_none_or(|query| !query.trim().is_empty()),
        "the question is empty; pass one with -q, or on standard input"
    );

    let mut chat = Chat::open(&options, is_quiet, query.is_none()).await?;
    chat.pictures = pictures;
    let mut tasks = JoinSet::new();
    tasks.spawn(chat.terminal.clone().follow());
    let agent = chat.agent.clone();
    if chat.caller.options.toolsets.is_none() || Toolset::any_uses_shell(&agent.grants.of(&chat.caller)) {
        tasks.spawn(async move { agent.shells.check(&agent.config.operator()).await });
    }
    chat.conversation.local.start();
    let outcome = match query {
        Some(query) => chat.answer_once(query).await,
        None => chat.converse(text).await.map(|()| ExitCode::SUCCESS),
    };
    let stopped = chat.conversation.local.stop().await;
    tasks.shutdown().await;
    // The runtime's last messages tell of the background commands that ended with it.
    chat.terminal.catch_up();
    stopped?;
    outcome
}

/// The settings and the model for a front end on this machine. On a terminal, a missing model is asked for.
pub(crate) async fn settings(flags: &ModelFlags) -> Result<(Config, Model)> {
    let (config, model) = first_run::for_chat(Config::load(PLATFORMS)?, flags).await?;
    dotenv::make_private(&config.home.dotenv());
    known_settings::warn_of_false_safety(&config)?;
    Ok((config, model))
}

fn picture(path: String) -> Result<Attachment> {
    ensure!(std::path::Path::new(&path).is_file(), "there is no file `{path}`; check the picture's path");
    Ok(Attachment { kind: Media::Picture, name: Some(path.clone()), size: None, source: path })
}

struct Chat {
    conversation: LocalConversation,
    runtime: Arc<Runtime>,
    agent: Arc<AgentSettings>,
    /// The operator, with the options that go with each message.
    caller: Caller,
    terminal: Terminal,
    is_quiet: bool,
    /// These go with the next message.
    pictures: Vec<Attachment>,
    /// The skills that were pending before this chat began.
    earlier_pending: Vec<String>,
    interrupt: Signal,
}

impl Chat {
    async fn open(options: &Options, is_quiet: bool, is_conversation: bool) -> Result<Self> {
        let toolsets = options.toolsets.as_ref().map(|list| Toolset::named(PLATFORMS, list.split(','))).transpose()?;
        let (config, model) = settings(&options.model).await?;
        let store = Store::open(&config.home, None)?;
        let opening = resumed_session(&store, options).await?.map_or(Opening::New, Opening::Resume);
        let conversation = LocalConversation::open(config.into(), store, model, opening).await?;
        let runtime = conversation.local.runtime.clone();
        let agent = runtime.agent.latest();
        let mut caller = agent.config.operator();
        caller.options = TurnOptions {
            toolsets: toolsets.map(|sets| sets.into_iter().map(|set| set.name().into()).collect()),
            skips_approvals: options.yolo,
            is_unattended: !is_conversation,
            // A script wants its answer and its exit, without a wait for a review.
            skips_review: is_quiet,
            ..TurnOptions::default()
        };
        caller.options.skills = hermes_skills::resolve_names(&agent.skills, &agent.grants, &caller, &options.skills)?;
        Ok(Self {
            terminal: Terminal::new(conversation.events.clone(), is_quiet, is_conversation),
            earlier_pending: if can_ask() { pending_skills::names(&agent.skills) } else { Vec::new() },
            conversation,
            runtime,
            agent,
            caller,
            is_quiet,
            pictures: Vec::new(),
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    async fn answer_once(&mut self, question: String) -> Result<ExitCode> {
        let is_answered = self.ask(question).await?;
        self.finish_learning().await;
        if let Some((session, _)) = self.session().await? {
            warn_user(format_args!("session_id: {}", session.id));
        }
        Ok(if is_answered { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn converse(&mut self, mut first: Option<String>) -> Result<()> {
        let began = Instant::now();
        let model = self.agent.models.for_chat(None);
        let tools = counted(hermes_tools::names(&self.agent.toolbox.offered(&self.caller)).count(), "tool");
        warn_user(format_args!("{model}, with {tools}. /help lists the commands, and exit leaves."));

        let mut editor = DefaultEditor::new()?;
        loop {
            self.show_learnings("/skills");
            let _announcer = self.announce_learnings(&mut editor);
            let line = match first.take().map_or_else(|| tokio::task::block_in_place(|| editor.readline("› ")), Ok) {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => break,
                Err(error) => return Err(error.into()),
            };
            match line.trim().to_lowercase().as_str() {
                "" => {}
                "exit" | "quit" | "/exit" | "/quit" => break,
                "/clear" => {
                    editor.clear_screen()?;
                    self.ask("/new".into()).await?;
                }
                _ => {
                    editor.add_history_entry(&line)?;
                    self.handle_line(line).await?;
                }
            }
        }
        self.finish_learning().await;
        if let Some((session, (messages, calls))) = self.session().await? {
            let lasted = SignedDuration::from_secs(began.elapsed().as_secs().try_into()?);
            warn_user(format_args!("Duration: {lasted:#}\nMessages: {messages}\nTool calls: {calls}"));
            warn_user(format_args!("Resume with: hermes --resume {}", session.id));
        }
        Ok(())
    }

    /// Submits a line that was typed, unless the terminal has such a command itself.
    async fn handle_line(&mut self, line: String) -> Result<()> {
        let (word, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let word = word.to_lowercase();
        let session = self.session().await?.map(|(session, _)| session.id);
        let done = match word.as_str() {
            "/image" => Some(picture(rest.trim().trim_matches(['\'', '"']).into()).map(|picture| {
                self.pictures.push(picture);
                warn_user("It goes with your next message.");
            })),
            _ => terminal_commands::run(&word, &self.runtime, &self.caller, session).await,
        };
        match done {
            Some(done) => done.unwrap_or_else(|error| warn_user(format_args!("{error:#}"))),
            None => _ = self.ask(line).await?,
        }
        if word == "/help" {
            warn_user(terminal_commands::HELP);
        }
        Ok(())
    }

    async fn finish_learning(&mut self) {
        if !self.runtime.reviews.is_empty() {
            warn_user("Looking for something to learn from this. Ctrl-C skips that.");
            tokio::select! {
                _ = tokio::time::timeout(REVIEW_TIMEOUT, self.runtime.reviews.all_finished()) => {}
                _ = self.interrupt.recv() => {}
            }
        }
        self.show_learnings("hermes skills");
        if !self.is_quiet && can_ask() {
            let asked = pending_skills::ask_about(&self.agent.skills, &self.earlier_pending).await;
            asked.unwrap_or_else(|error| warn_user(format_args!("{error:#}")));
        }
    }

    /// Prints what a running review learns above the line that is being typed, until the result is dropped.
    fn announce_learnings(&self, editor: &mut DefaultEditor) -> Option<AbortOnDropHandle<()>> {
        if self.runtime.reviews.is_empty() {
            return None;
        }
        let mut printer = editor.create_external_printer().ok()?;
        let runtime = self.runtime.clone();
        let terminal = self.terminal.clone();
        Some(AbortOnDropHandle::new(tokio::spawn(async move {
            runtime.reviews.all_finished().await;
            for report in terminal.take_reports("/skills") {
                let _ = printer.print(format!("{}\n", harmless(&report)));
            }
        })))
    }

    fn show_learnings(&self, command: &str) {
        self.terminal.take_reports(command).into_iter().for_each(warn_user);
    }

    /// Submits `text`, and shows its events until it is the person's turn again. False if the turn failed, or Ctrl-C
    /// stopped it.
    async fn ask(&mut self, text: String) -> Result<bool> {
        let request = TurnRequest {
            conversation: self.conversation.id.clone(),
            text,
            attachments: std::mem::take(&mut self.pictures),
            options: self.caller.options.clone(),
            // What a task printed later would break into the line that is being typed.
            awaits_tasks: true,
        };
        let mut ticket = self.runtime.send_message(request).await?;
        let mut has_succeeded = false;
        loop {
            tokio::select! {
                event = ticket.next() => {
                    let Some(event) = event? else { return Ok(has_succeeded) };
                    if let TurnEvent::Finished(outcome) = event {
                        has_succeeded = matches!(outcome, RequestOutcome::Answered | RequestOutcome::WaitsForAnswer);
                    }
                    self.terminal.show(event);
                }
                _ = self.interrupt.recv() => ticket.cancel().await?,
            }
        }
    }

    /// The current session, with how many messages and tool calls it holds.
    async fn session(&self) -> Result<Option<(Session, (usize, usize))>> {
        let Some(session) = self.conversation.session().await? else { return Ok(None) };
        let id = session.id.clone();
        Ok(Some((session, self.runtime.store.read(move |db| db.count_messages(&id)).await?)))
    }
}

async fn resumed_session(store: &Store, options: &Options) -> Result<Option<Session>> {
    if options.continued.is_none() && options.resume.is_none() {
        return Ok(None);
    }
    let name = options.resume.clone().or(options.continued.clone().flatten());
    let sought = name.clone();
    let found = store.read(move |db| db.find_session(TERMINAL, sought.as_deref())).await?;
    found.map(Some).with_context(|| match name {
        Some(name) => format!(
            "no terminal session has the id or title `{name}`; `hermes sessions list` shows them. \
             To ask something in the most recent one, use -c -q TEXT"
        ),
        None => "there is no session to continue; leave out -c to start one".into(),
    })
}
