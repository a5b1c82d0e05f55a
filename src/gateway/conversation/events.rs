//! The events of a conversation on this machine, and the queues in which they wait for its front end.
//!
//! Invariant: a queue is bounded, and adding to it never waits. A front end that falls behind loses progress first.
//! Nothing of a `/background` task looks like an event of the conversation's own turn, which may run at the same time.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use hermes_adapter::{ChatId, Markdown, text};
use hermes_base::Language;
use hermes_store::QuestionKind;
use hermes_types::{InboxId, QuestionId, ToolCall, ToolOutput};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::learning::report::Learning;

const MAX_EVENTS: usize = 2048;
/// Pieces of text are joined into one event until it is this long.
const MAX_JOINED_BYTES: usize = 16 << 10;
const MAX_RESULT_CHARS: usize = 8000;

pub enum TurnEvent {
    /// The next piece of the reply that is being written.
    Text(String),
    /// The text so far is void, and the reply begins again.
    Restart,
    /// The whole text that the model wrote beside its tool calls. No message repeats it.
    Interim(String),
    /// The model has made a call, which is yet to be authorised.
    ToolCalled(ToolCall),
    /// A call waits for `Runtime::decide`. This comes only if the request's options take approvals.
    Approval {
        id: QuestionId,
        call: String,
        prompt: ApprovalPrompt,
    },
    ToolStarted(ToolCall),
    ToolEnded {
        call: ToolCall,
        took: Duration,
        has_failed: bool,
        /// The start of the result, with secrets hidden.
        result: String,
    },
    /// A notice beside the answer, such as that the history is being compacted.
    Remark(String),
    /// The turn has ended without an answer. The next message says why.
    NoAnswer,
    /// A message from the outbox: an answer, a notice, or the words of a question. An answer is one literal text.
    Message(Markdown),
    /// A question that waits for the next request to answer it. Its words have come as a message.
    Question(QuestionId, QuestionKind),
    /// What a review has learnt. It never comes on a ticket.
    Learnt(Learning),
    /// An event of a `/background` task's call, whose id another turn may use too. It never comes on a ticket.
    TaskCall(InboxId, Box<TurnEvent>),
    /// That task makes no more calls, and any that has not ended was cut short. It never comes on a ticket.
    TaskEnded(InboxId),
    /// A `/background` task's whole answer, or why it has none.
    TaskMessage(Markdown),
    /// The last event of a ticket.
    Finished(RequestOutcome),
}

pub struct ApprovalPrompt {
    /// What would be done and why that is risky, as Markdown.
    pub text: String,
    pub language: Language,
    /// Whether an approval can hold for later calls too.
    pub can_last: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RequestOutcome {
    Answered,
    Failed,
    Stopped,
    WaitsForAnswer,
}

/// The conversations of this process, by their chat.
#[derive(Clone, Default)]
pub(crate) struct Conversations(Arc<Mutex<HashMap<ChatId, ConversationEvents>>>);

/// The events of one conversation that belong to no request, such as the end of a background command.
#[derive(Clone, Default)]
pub struct ConversationEvents {
    queues: watch::Sender<Queues>,
    /// The `/background` task that adds its events by this handle.
    task: Option<InboxId>,
}

#[derive(Default)]
struct Queues {
    request: Option<OpenRequest>,
    other: VecDeque<TurnEvent>,
}

#[derive(Default)]
pub(crate) struct OpenRequest {
    pub events: VecDeque<TurnEvent>,
    pub has_failed: bool,
}

impl TurnEvent {
    pub fn tool_ended(call: &ToolCall, took: Duration, output: &ToolOutput) -> Self {
        let result = text::clip(&output.text, MAX_RESULT_CHARS).into_owned();
        Self::ToolEnded { call: call.clone(), took, has_failed: output.failure.is_some(), result }
    }

    fn is_progress(&self) -> bool {
        match self {
            Self::Text(_) | Self::Restart | Self::ToolCalled(_) | Self::ToolStarted(_) | Self::ToolEnded { .. } => true,
            Self::TaskCall(_, event) => event.is_progress(),
            _ => false,
        }
    }

    fn may_be_of_request(&self) -> bool {
        !matches!(self, Self::Learnt(_) | Self::TaskCall(..) | Self::TaskEnded(_))
    }
}

impl Conversations {
    pub(crate) fn get(&self, chat: &ChatId) -> ConversationEvents {
        self.0.lock().entry(chat.clone()).or_default().clone()
    }
}

impl ConversationEvents {
    /// Waits until [`Self::try_next`] has an event to give.
    pub async fn ready(&self) {
        self.wait_until(|queues| !queues.other.is_empty()).await
    }

    pub fn try_next(&self) -> Option<TurnEvent> {
        self.take(|queues| queues.other.pop_front())
    }

    pub(crate) fn for_task(self, task: InboxId) -> Self {
        Self { task: Some(task), ..self }
    }

    /// It does nothing unless the handle is a task's.
    pub(crate) fn end_task(&self) {
        if let Some(task) = self.task {
            self.push(TurnEvent::TaskEnded(task));
        }
    }

    /// Gives the event to the open request if there is one. False if the queue has no room for it.
    pub(crate) fn push(&self, event: TurnEvent) -> bool {
        use TurnEvent::{Approval, Interim, NoAnswer, Restart, Text, ToolCalled, ToolEnded, ToolStarted};
        let event = match (self.task, &event) {
            (Some(_), Text(_) | Restart | Interim(_) | NoAnswer) => return true,
            (Some(task), ToolCalled(_) | Approval { .. } | ToolStarted(_) | ToolEnded { .. }) => {
                TurnEvent::TaskCall(task, event.into())
            }
            _ => event,
        };
        self.queues.send_if_modified(|queues| match &mut queues.request {
            Some(request) if event.may_be_of_request() => {
                request.has_failed |= matches!(event, NoAnswer);
                push_bounded(&mut request.events, event)
            }
            _ => push_bounded(&mut queues.other, event),
        })
    }

    /// False if a request is open already.
    pub(crate) fn open_request(&self) -> bool {
        self.queues.send_if_modified(|queues| {
            let is_free = queues.request.is_none();
            queues.request.get_or_insert_default();
            is_free
        })
    }

    pub(crate) async fn request_ready(&self) {
        self.wait_until(|queues| queues.request.as_ref().is_some_and(|request| !request.events.is_empty())).await
    }

    pub(crate) fn next_of_request(&self) -> Option<TurnEvent> {
        self.take(|queues| queues.request.as_mut()?.events.pop_front())
    }

    pub(crate) fn close_request(&self) -> OpenRequest {
        self.take(|queues| queues.request.take()).unwrap_or_default()
    }

    async fn wait_until(&self, holds: fn(&Queues) -> bool) {
        let _ = self.queues.subscribe().wait_for(holds).await;
    }

    /// Takes something out of the queues, which wakes nobody.
    fn take<T>(&self, take: impl FnOnce(&mut Queues) -> Option<T>) -> Option<T> {
        let mut taken = None;
        self.queues.send_if_modified(|queues| {
            taken = take(queues);
            false
        });
        taken
    }
}

/// Joins pieces of text, and leaves half the room to the events that are more than progress.
fn push_bounded(queue: &mut VecDeque<TurnEvent>, event: TurnEvent) -> bool {
    if let (Some(TurnEvent::Text(last)), TurnEvent::Text(piece)) = (queue.back_mut(), &event)
        && last.len() < MAX_JOINED_BYTES
    {
        last.push_str(piece);
        return true;
    }
    let has_room = queue.len() < if event.is_progress() { MAX_EVENTS / 2 } else { MAX_EVENTS };
    if has_room {
        queue.push_back(event);
    }
    has_room
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_front_end_that_falls_behind_gets_joined_text_and_still_its_message() {
        let conversation = ConversationEvents::default();
        assert!(conversation.open_request() && !conversation.open_request());
        conversation.push(TurnEvent::Text("a".into()));
        conversation.push(TurnEvent::Text("b".into()));
        assert!(matches!(conversation.next_of_request(), Some(TurnEvent::Text(text)) if text == "ab"));

        while conversation.push(TurnEvent::Restart) {}
        assert!(conversation.push(TurnEvent::Message(Markdown::literal("answer"))));
        assert!(matches!(conversation.close_request().events.back(), Some(TurnEvent::Message(_))));

        conversation.push(TurnEvent::Message(Markdown::literal("late")));
        assert!(matches!(conversation.try_next(), Some(TurnEvent::Message(body)) if body.plain() == "late"));
    }
}
