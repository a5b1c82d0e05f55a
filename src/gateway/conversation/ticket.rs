//! Sends a message from this machine, and follows it until it is its sender's turn again.
//!
//! Invariant: a request enters by the inbox like a platform's message, whether it is a task, a command or an answer.

use std::{collections::VecDeque, sync::Arc};

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use hermes_adapter::{Attachment, ChatId, ChatKind, Event, MessageId, Place, Sender};
use hermes_store::{Db, Handler, Question, QuestionKind, Store, Topic};
use hermes_types::{BotId, ChatRef, InboxId, Person, QuestionId, SessionKey, TurnOptions};

use crate::{
    conversation::events::{ConversationEvents, RequestOutcome, TurnEvent},
    inbox::accept::BotInbox,
    runtime::Runtime,
};

type OpenQuestions = Vec<(QuestionId, Question)>;

/// A message from the operator of this machine.
pub struct TurnRequest {
    pub conversation: ChatId,
    pub text: String,
    /// The source of each is a path.
    pub attachments: Vec<Attachment>,
    pub options: TurnOptions,
    /// Whether the request lasts until the conversation's `/background` tasks have ended too.
    pub awaits_tasks: bool,
}

/// The events of one request. Dropping it discards those that are unread, but does not cancel the turn, whose later
/// events go to the conversation.
pub struct TurnTicket {
    store: Store,
    inbox: BotInbox,
    chat: ChatRef,
    options: TurnOptions,
    awaits_tasks: bool,
    conversation: ConversationEvents,
    end: BoxFuture<'static, Result<OpenQuestions>>,
    was_cancelled: bool,
    /// The events that are left to give, once the request has ended.
    last_events: Option<VecDeque<TurnEvent>>,
}

impl Runtime {
    /// Returns once the message is stored. A conversation has one open request at a time.
    pub async fn send_message(self: &Arc<Self>, request: TurnRequest) -> Result<TurnTicket> {
        let conversation = self.conversation_events(&request.conversation)?;
        let chat = ChatRef { bot: BotId::terminal(), place: Place::chat(&request.conversation) };
        let bot = self.bots.get(&chat.bot).context("this process has no local bot")?.clone();
        ensure!(conversation.open_request(), "the conversation has an open request; wait for its end, or cancel it");
        let mut ticket = TurnTicket {
            store: self.store.clone(),
            inbox: BotInbox::new(self, bot),
            end: wait_for_end(self.store.clone(), chat.clone(), &request.options, request.awaits_tasks),
            options: request.options,
            awaits_tasks: request.awaits_tasks,
            was_cancelled: false,
            last_events: None,
            chat,
            conversation,
        };
        ticket.send(request.text, request.attachments).await?;
        Ok(ticket)
    }

    /// The events that come while the conversation has no open request, and what its reviews learn.
    pub fn conversation_events(&self, conversation: &ChatId) -> Result<ConversationEvents> {
        ensure!(
            self.handler == Handler::Terminal(conversation.clone()),
            "this process does not serve that conversation"
        );
        Ok(self.conversations.get(conversation))
    }
}

impl TurnTicket {
    /// The next event, or `None` after [`TurnEvent::Finished`]. Dropping this future loses no event.
    pub async fn next(&mut self) -> Result<Option<TurnEvent>> {
        loop {
            if let Some(last_events) = &mut self.last_events {
                return Ok(last_events.pop_front());
            }
            if let Some(event) = self.conversation.next_of_request() {
                return Ok(Some(event));
            }
            tokio::select! {
                biased;
                () = self.conversation.request_ready() => {}
                questions = &mut self.end => self.close(questions)?,
            }
        }
    }

    /// Stops the turn as `/stop` does. The ticket goes on until the notice of that has come.
    pub async fn cancel(&mut self) -> Result<()> {
        self.was_cancelled = true;
        self.send("/stop".into(), Vec::new()).await
    }

    /// Sends a further message, whose events come on this ticket too.
    pub async fn send(&mut self, text: String, attachments: Vec<Attachment>) -> Result<()> {
        self.end = wait_for_end(self.store.clone(), self.chat.clone(), &self.options, self.awaits_tasks);
        let id = MessageId::new(uuid::Uuid::new_v4());
        let sender = Sender::person(Person::operator().id);
        let event = Event { attachments, ..Event::new(id, self.chat.place.clone(), ChatKind::Direct, sender, text) };
        self.inbox.accept_with_options(vec![event], Vec::new(), &self.options).await
    }

    fn close(&mut self, questions: Result<OpenQuestions>) -> Result<()> {
        let request = self.conversation.close_request();
        let events = self.last_events.insert(request.events);
        let questions = questions?;
        let outcome = if self.was_cancelled {
            RequestOutcome::Stopped
        } else if request.has_failed {
            RequestOutcome::Failed
        } else if questions.is_empty() {
            RequestOutcome::Answered
        } else {
            RequestOutcome::WaitsForAnswer
        };
        events.extend(questions.into_iter().map(|(id, question)| TurnEvent::Question(id, question.kind)));
        events.push_back(TurnEvent::Finished(outcome));
        Ok(())
    }
}

impl Drop for TurnTicket {
    fn drop(&mut self) {
        if self.last_events.is_none() {
            self.conversation.close_request();
        }
    }
}

/// Waits until every message of the conversation is delivered, and its work is done or waits for an answer.
fn wait_for_end(
    store: Store,
    chat: ChatRef,
    options: &TurnOptions,
    awaits_tasks: bool,
) -> BoxFuture<'static, Result<OpenQuestions>> {
    let handler = Handler::of(&chat);
    let takes_approvals = options.takes_approvals;
    let has_ended = move |db: &Db| {
        let is_awaited = |session_key: &SessionKey| awaits_tasks || !session_key.is_background();
        let mut questions = db.open_questions(&chat)?;
        questions.retain(|(_, question)| is_awaited(&question.session_key));
        if takes_approvals {
            questions.retain(|(_, question)| !matches!(question.kind, QuestionKind::Approval { .. }));
        }
        // The effects of `/approve always` are about to answer the question.
        let is_asking = !questions.is_empty() && !db.has_command_effects(&handler)?;
        let work = db.session_keys_with_work(&handler, InboxId::default())?;
        let is_idle = is_asking || !work.iter().any(|(_, session_key)| is_awaited(session_key));
        let (undelivered, _) = db.count_outgoing(&handler)?;
        Ok(if is_idle && undelivered == 0 { Some(questions) } else { None })
    };
    Box::pin(async move { store.until(Topic::Progress, has_ended).await })
}
