//! One open session: sends its prompts to the runtime, and shows what comes of them.
//!
//! Invariant: each prompt gets one response, after all its updates. Closing ends the session's turns and commands.

use agent_client_protocol::{
    Error,
    v1::{
        Responder,
        schema::{
            AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock, PromptResponse,
            SessionUpdate, StopReason, UnstructuredCommandInput,
        },
    },
};
use anyhow::{Result, ensure};
use hermes_adapter::MenuEntry;
use hermes_runtime::{LocalConversation, RequestOutcome, TurnEvent, TurnRequest, TurnTicket};
use hermes_types::TurnOptions;
use tempfile::TempPath;
use tokio::{
    sync::mpsc,
    task::{JoinHandle, spawn_blocking},
};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use crate::{
    errors::{self, invalid},
    prompt::Prompt,
    updates::Updates,
};

/// How many prompts of one session may wait for their response.
const MAX_PROMPTS: usize = 50;

/// A session that is ready to run.
pub(crate) struct Session {
    pub conversation: LocalConversation,
    pub options: TurnOptions,
    pub updates: Updates,
    /// What the person is told first.
    pub remarks: Vec<String>,
}

pub(crate) struct SessionHandle {
    inputs: mpsc::Sender<Input>,
    closing: CancellationToken,
    task: JoinHandle<()>,
}

enum Input {
    Prompt(Vec<ContentBlock>, Box<Responder<PromptResponse>>),
    Cancel,
}

struct Running {
    session: Session,
    ticket: Option<TurnTicket>,
    /// The prompts that wait for the ticket's end.
    responders: Vec<Responder<PromptResponse>>,
    files: Vec<TempPath>,
    is_cancelled: bool,
    /// Why the turn has no answer. It is empty until the message that says so has come.
    failure: Option<String>,
}

impl SessionHandle {
    pub(crate) fn start(session: Session) -> Self {
        let (inputs, receiver) = mpsc::channel(MAX_PROMPTS);
        let closing = CancellationToken::new();
        let (responders, files) = Default::default();
        let running = Running { session, ticket: None, responders, files, is_cancelled: false, failure: None };
        Self { task: tokio::spawn(running.run(receiver, closing.clone())), inputs, closing }
    }

    pub(crate) async fn prompt(&self, blocks: Vec<ContentBlock>, responder: Responder<PromptResponse>) {
        let _ = self.inputs.send(Input::Prompt(blocks, responder.into())).await;
    }

    pub(crate) async fn cancel(&self) {
        let _ = self.inputs.send(Input::Cancel).await;
    }

    pub(crate) async fn close(self) {
        self.closing.cancel();
        let _ = self.task.await;
    }
}

impl Running {
    async fn run(mut self, mut inputs: mpsc::Receiver<Input>, closing: CancellationToken) {
        self.session.conversation.local.start();
        closing.run_until_cancelled(self.serve(&mut inputs)).await;
        let local = &mut self.session.conversation.local;
        if let Err(error) = local.close_unfinished().await.and(local.stop().await) {
            warn!("could not close the session cleanly: {error:#}");
        }
        while let Ok(input) = inputs.try_recv() {
            if let Input::Prompt(_, responder) = input {
                self.responders.push(*responder);
            }
        }
        self.respond(Ok(StopReason::Cancelled));
    }

    async fn serve(&mut self, inputs: &mut mpsc::Receiver<Input>) {
        self.introduce().await;
        let events = self.session.conversation.events.clone();
        loop {
            // Events come first, so that no input reaches a ticket that has ended.
            tokio::select! {
                biased;
                () = events.ready() => if let Some(event) = events.try_next() {
                    self.session.updates.show(event).await;
                },
                event = next_event(&mut self.ticket) => match event {
                    Ok(event) => self.show(event).await,
                    Err(error) => self.respond(Err(self.for_editor(error))),
                },
                // A prompt that follows a cancel is not cancelled with it.
                Some(input) = inputs.recv(), if !self.is_cancelled => match input {
                    Input::Prompt(blocks, responder) => match self.send(blocks).await {
                        Ok(()) => self.responders.push(*responder),
                        Err(error) => _ = responder.respond_with_error(self.for_editor(error)),
                    },
                    Input::Cancel => self.cancel().await,
                },
            }
        }
    }

    async fn introduce(&mut self) {
        let Session { conversation, updates, remarks, .. } = &mut self.session;
        let command = |entry: MenuEntry| {
            let mut command = AvailableCommand::new(entry.name, entry.description);
            if entry.takes_arguments {
                command.input = Some(AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("…")));
            }
            command
        };
        let commands = AvailableCommandsUpdate::new(conversation.commands().into_iter().map(command).collect());
        updates.editor.send(SessionUpdate::AvailableCommandsUpdate(commands)).await;
        for remark in std::mem::take(remarks) {
            updates.say(remark).await;
        }
    }

    /// A prompt that comes during another is a message to a busy session, and both end together.
    async fn send(&mut self, blocks: Vec<ContentBlock>) -> Result<()> {
        ensure!(self.responders.len() < MAX_PROMPTS, invalid("too many prompts wait; let them end, or cancel them"));
        let Prompt { text, attachments, files } = spawn_blocking(move || Prompt::read(blocks)).await??;
        self.files.extend(files);
        if let Some(ticket) = &mut self.ticket {
            return ticket.send(text, attachments).await;
        }
        let Session { conversation, options, updates, .. } = &mut self.session;
        let request = TurnRequest {
            conversation: conversation.id.clone(),
            text,
            attachments,
            options: options.clone(),
            awaits_tasks: false,
        };
        self.ticket = Some(conversation.local.runtime.send_message(request).await?);
        updates.start_prompt();
        Ok(())
    }

    async fn cancel(&mut self) {
        let Some(ticket) = &mut self.ticket else { return };
        match ticket.cancel().await {
            Ok(()) => self.is_cancelled = true,
            Err(error) => warn!("could not cancel the turn: {error:#}"),
        }
    }

    async fn show(&mut self, event: TurnEvent) {
        match event {
            TurnEvent::Finished(outcome) => self.finish(outcome).await,
            // Editors show an error apart from the answers, and offer to try again.
            TurnEvent::Message(body) if self.failure.as_deref() == Some("") => self.failure = Some(body.plain()),
            event => {
                if matches!(event, TurnEvent::NoAnswer) {
                    self.failure = Some(String::new());
                }
                self.session.updates.show(event).await;
            }
        }
    }

    async fn finish(&mut self, outcome: RequestOutcome) {
        self.session.updates.show(TurnEvent::Finished(outcome)).await;
        if outcome != RequestOutcome::WaitsForAnswer {
            self.session.updates.end_calls().await;
            self.delete_unneeded_files().await;
        }
        self.respond(match outcome {
            RequestOutcome::Answered | RequestOutcome::WaitsForAnswer => Ok(StopReason::EndTurn),
            RequestOutcome::Stopped => Ok(StopReason::Cancelled),
            RequestOutcome::Failed => Err(errors::internal(self.failure.as_deref().unwrap_or_default())),
        });
    }

    /// A `/background` task may have yet to read its files, which are then kept until a later prompt ends.
    async fn delete_unneeded_files(&mut self) {
        let runtime = &self.session.conversation.local.runtime;
        let handler = runtime.handler.clone();
        if !self.files.is_empty() && runtime.store.read(move |db| db.inbox_is_empty(&handler)).await.unwrap_or(false) {
            self.files.clear();
        }
    }

    fn respond(&mut self, outcome: Result<StopReason, Error>) {
        self.ticket = None;
        self.is_cancelled = false;
        self.failure = None;
        for responder in self.responders.drain(..) {
            let _ = responder.respond_with_result(outcome.clone().map(PromptResponse::new));
        }
    }

    fn for_editor(&self, error: anyhow::Error) -> Error {
        errors::for_editor(error, self.session.conversation.local.runtime.agent.latest().config.operator().language)
    }
}

async fn next_event(ticket: &mut Option<TurnTicket>) -> Result<TurnEvent> {
    if let Some(ticket) = ticket
        && let Some(event) = ticket.next().await?
    {
        return Ok(event);
    }
    std::future::pending().await
}
