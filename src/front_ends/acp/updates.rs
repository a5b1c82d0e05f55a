//! Shows an editor the events of a conversation, and its history.
//!
//! Invariant: each call that is shown gets an id of its own, though models repeat theirs, and is shown to end.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use agent_client_protocol::v1::schema::{
    self, ContentChunk, SessionUpdate, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};
use hermes_adapter::{Markdown, markdown::CommonMark};
use hermes_base::secrets;
use hermes_runtime::{ApprovalPrompt, ReplyText, Runtime, TurnEvent, Unshown};
use hermes_store::Db;
use hermes_types::{InboxId, Message, QuestionId, SessionKey, ToolCall, ToolOutput};
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use crate::{editor::Editor, permission, tool_calls};

pub(crate) struct Updates {
    pub editor: Editor,
    runtime: Arc<Runtime>,
    session_key: SessionKey,
    folder: PathBuf,
    reply: ReplyText,
    paragraph: Paragraph,
    calls: HashMap<CallKey, OpenCall>,
}

/// The `/background` task that made a call, if one did, and the model's id for the call.
type CallKey = (Option<InboxId>, String);

/// An editor joins pieces of text until something else comes between them.
#[derive(Clone, Copy, PartialEq)]
enum Paragraph {
    None,
    Open,
    Ended,
}

struct OpenCall {
    shown: schema::ToolCall,
    /// Dropping it withdraws the request.
    permission: Option<AbortOnDropHandle<()>>,
}

impl Updates {
    pub(crate) fn new(editor: Editor, runtime: Arc<Runtime>, session_key: SessionKey, folder: PathBuf) -> Self {
        let (reply, calls) = Default::default();
        Self { editor, runtime, session_key, folder, reply, paragraph: Paragraph::None, calls }
    }

    pub(crate) async fn show(&mut self, event: TurnEvent) {
        match event {
            TurnEvent::Text(piece) => {
                let fresh = self.reply.add(&piece);
                self.write(fresh).await;
            }
            TurnEvent::Interim(text) => {
                let rest = self.reply.end_with_interim(text);
                self.write(rest).await;
            }
            TurnEvent::Message(body) => match self.reply.end_with_message(as_markdown(&body)) {
                Unshown::Rest(rest) => {
                    self.write(rest).await;
                    self.end_paragraph();
                }
                Unshown::Whole(text) => self.say(text).await,
            },
            TurnEvent::Restart | TurnEvent::NoAnswer | TurnEvent::Finished(_) => {
                self.reply.abandon();
                self.end_paragraph();
            }
            TurnEvent::Remark(text) => self.say(text).await,
            TurnEvent::Learnt(learning) => self.say(learning.describe("/skills")).await,
            TurnEvent::ToolCalled(_)
            | TurnEvent::Approval { .. }
            | TurnEvent::ToolStarted(_)
            | TurnEvent::ToolEnded { .. } => self.show_call(None, event).await,
            TurnEvent::TaskCall(task, event) => self.show_call(Some(task), *event).await,
            TurnEvent::TaskEnded(task) => self.end_calls_of(Some(task)).await,
            TurnEvent::TaskMessage(body) => self.say(as_markdown(&body)).await,
            TurnEvent::Question(..) => {}
        }
    }

    pub(crate) async fn replay(&mut self, history: Vec<Message>) {
        let agent = self.runtime.agent.latest();
        for message in history {
            match message {
                Message::User { text, .. } => {
                    self.editor.send(SessionUpdate::UserMessageChunk(ContentChunk::new(text.into()))).await;
                    self.start_prompt();
                }
                Message::Assistant(reply) => {
                    self.say(secrets::redact(&reply.text).into_owned()).await;
                    for call in &reply.calls {
                        self.open_call(None, &agent.toolbox.normalize(call)).await;
                    }
                }
                Message::Tool { call_id, text, failure } => {
                    let call = ToolCall { id: call_id, ..ToolCall::default() };
                    self.show(TurnEvent::tool_ended(&call, Duration::ZERO, &ToolOutput { text, failure })).await;
                }
            }
        }
        self.end_calls().await;
    }

    /// For a prompt, after which the editor starts a new message.
    pub(crate) fn start_prompt(&mut self) {
        self.paragraph = Paragraph::None;
    }

    /// Shows the text as a paragraph of its own.
    pub(crate) async fn say(&mut self, text: String) {
        self.end_paragraph();
        self.write(text).await;
        self.end_paragraph();
    }

    /// For the conversation's own turn, once it is over.
    pub(crate) async fn end_calls(&mut self) {
        self.reply = ReplyText::default();
        self.end_calls_of(None).await;
    }

    pub(crate) async fn show_plan(&self) {
        let session_key = self.session_key.clone();
        let read = move |db: &Db| db.current_session(&session_key)?.map_or(Ok(Vec::new()), |it| db.todos(&it.id));
        match self.runtime.store.read(read).await {
            Ok(todos) => self.editor.send(SessionUpdate::Plan(tool_calls::plan(todos))).await,
            Err(error) => warn!("could not show the plan: {error:#}"),
        }
    }

    async fn write(&mut self, text: String) {
        if text.is_empty() {
            return;
        }
        let text = if self.paragraph == Paragraph::Ended { format!("\n\n{text}") } else { text };
        self.paragraph = Paragraph::Open;
        self.editor.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into()))).await;
    }

    fn end_paragraph(&mut self) {
        if self.paragraph == Paragraph::Open {
            self.paragraph = Paragraph::Ended;
        }
    }

    async fn show_call(&mut self, task: Option<InboxId>, event: TurnEvent) {
        match event {
            TurnEvent::ToolCalled(call) => self.open_call(task, &call).await,
            TurnEvent::Approval { id, call, prompt } => self.ask(id, (task, call), prompt).await,
            TurnEvent::ToolStarted(call) => self.start_call(&(task, call.id)).await,
            TurnEvent::ToolEnded { call, has_failed, result, .. } => {
                self.end_call(&(task, call.id), has_failed, Some(&result)).await;
                if call.name == "todo" && task.is_none() {
                    self.show_plan().await;
                }
            }
            _ => {}
        }
    }

    async fn open_call(&mut self, task: Option<InboxId>, call: &ToolCall) {
        let key = (task, call.id.clone());
        self.end_call(&key, true, None).await;
        if task.is_none() {
            self.reply.abandon();
        }
        self.end_paragraph();
        let shown = tool_calls::describe(format!("call-{:016x}", fastrand::u64(..)), call, &self.folder);
        self.editor.send(SessionUpdate::ToolCall(shown.clone())).await;
        self.calls.insert(key, OpenCall { shown, permission: None });
    }

    async fn ask(&mut self, id: QuestionId, key: CallKey, prompt: ApprovalPrompt) {
        // The call's own event is lost if the editor has fallen behind. The prompt still says what would be done.
        if !self.calls.contains_key(&key) {
            self.open_call(key.0, &ToolCall { id: key.1.clone(), name: "tool".into(), arguments: None }).await;
        }
        if let Some(open) = self.calls.get_mut(&key) {
            let ask = permission::ask(self.editor.clone(), self.runtime.clone(), id, open.shown.clone().into(), prompt);
            open.permission = Some(AbortOnDropHandle::new(tokio::spawn(ask)));
        }
    }

    async fn start_call(&mut self, key: &CallKey) {
        let Some(open) = self.calls.get_mut(key) else { return };
        open.permission = None;
        let fields = ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
        let update = ToolCallUpdate::new(open.shown.tool_call_id.clone(), fields);
        self.editor.send(SessionUpdate::ToolCallUpdate(update)).await;
    }

    /// A call that was cut short has no event for its end.
    async fn end_calls_of(&mut self, task: Option<InboxId>) {
        for key in self.calls.keys().filter(|key| key.0 == task).cloned().collect::<Vec<_>>() {
            self.end_call(&key, true, None).await;
        }
    }

    async fn end_call(&mut self, key: &CallKey, has_failed: bool, result: Option<&str>) {
        let Some(OpenCall { shown, .. }) = self.calls.remove(key) else { return };
        // A change that failed was not made, so its diff is taken away.
        let mut content = if has_failed { Vec::new() } else { shown.content };
        content.extend(result.map(tool_calls::result));
        let status = if has_failed { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        let fields = ToolCallUpdateFields::new().status(status).content(content);
        self.editor.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(shown.tool_call_id, fields))).await;
    }
}

/// An answer is literal text, which is the Markdown that the model wrote.
fn as_markdown(body: &Markdown) -> String {
    let plain = body.plain();
    if *body == Markdown::literal(&plain) { plain } else { body.print(&CommonMark) }
}
