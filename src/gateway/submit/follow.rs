//! Follows a submission: gives its text, calls and approvals in order, from any position.
//!
//! Invariant: all but the reply that is being written comes from the store. So a follower that is slow, comes late or
//! comes after a restart misses nothing, and nothing is queued for it.

use std::{collections::VecDeque, fmt, str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use hermes_store::TurnMessage;
use hermes_types::{HistoryId, Message, Person, QuestionId, SubmissionId, ToolCall, ToolFailure};
use jiff::Timestamp;
use tokio::{sync::watch, time::sleep};

use crate::{
    runtime::Runtime,
    submit::{
        live::{LiveState, LiveTurn},
        progress::{Approval, Progress},
        submission::Refusal,
        text_cursor::{Advance, TextCursor},
    },
};

/// Another process may end a submission, as by deleting its session, and does not announce that.
const LOOK_EVERY: Duration = Duration::from_secs(5);

pub enum Update {
    /// The next piece of a reply. A reply with calls is followed by them, and then by another reply.
    Text(String),
    /// The text of the present reply is void, and it begins again.
    Restart,
    ToolStarted(ToolCall),
    /// `took` includes any wait for an approval.
    ToolEnded {
        call: ToolCall,
        output: String,
        failure: Option<ToolFailure>,
        took: Duration,
    },
    /// Each follower is told of those that wait, wherever it starts.
    ApprovalAsked(Approval),
    ApprovalEnded(QuestionId),
    Finished(Box<Progress>),
}

/// A place between two updates. It holds across restarts.
#[derive(Clone, Copy, Default)]
pub struct Position {
    steps: usize,
    text_bytes: usize,
    text_hash: u32,
}

pub struct Follower {
    runtime: Arc<Runtime>,
    sender: Person,
    id: SubmissionId,
    _turn: Arc<LiveTurn>,
    live: watch::Receiver<LiveState>,
    /// The version that the live state had before the store was last read.
    version: Option<u64>,
    last_read: Option<HistoryId>,
    unread: VecDeque<Item>,
    /// The calls of the last reply, and when it was stored.
    calls: (Vec<ToolCall>, Timestamp),
    approvals: Vec<QuestionId>,
    steps_read: usize,
    steps_given: usize,
    text: TextCursor,
    has_ended: bool,
}

enum Item {
    /// The text of a stored reply, which is one step even if it is empty.
    Text(String),
    Step(Update),
    /// What is not in the history, and so has no position of its own.
    Other(Update),
}

impl Runtime {
    /// That there is no such submission is the error of the first update.
    pub fn follow(self: &Arc<Self>, sender: &Person, id: &SubmissionId) -> Follower {
        let turn = self.live_turns.get(id);
        Follower {
            runtime: self.clone(),
            sender: sender.clone(),
            id: id.clone(),
            live: turn.subscribe(),
            _turn: turn,
            version: None,
            last_read: None,
            unread: VecDeque::new(),
            calls: Default::default(),
            approvals: Vec::new(),
            steps_read: 0,
            steps_given: 0,
            text: TextCursor::default(),
            has_ended: false,
        }
    }
}

impl Follower {
    /// Leaves out what came before this position. Call it before the first update.
    pub fn starting_at(self, position: Position) -> Self {
        Self { steps_given: position.steps, text: TextCursor::at(position.text_bytes, position.text_hash), ..self }
    }

    /// The position after the last update.
    pub fn position(&self) -> Position {
        Position { steps: self.steps_given, text_bytes: self.text.bytes, text_hash: self.text.hash }
    }

    /// The next update, or `None` after [`Update::Finished`]. Dropping this future loses none.
    pub async fn next(&mut self) -> Result<Option<Update>> {
        loop {
            if let Some(update) = self.next_stored() {
                return Ok(Some(update));
            }
            if self.has_ended {
                return Ok(None);
            }
            // Once this is set nothing more happens, so one more look at the store is the last.
            let has_stopped = self.runtime.has_stopped.is_cancelled();
            let (version, advance) = {
                let live = self.live.borrow_and_update();
                let is_next_reply = self.version == Some(live.version) && self.steps_given == self.steps_read;
                (live.version, if is_next_reply { self.text.advance(&live.text, false) } else { None })
            };
            if let Some(advance) = advance {
                return Ok(Some(advance.into()));
            }
            if self.version != Some(version) || has_stopped {
                self.read_store(version).await?;
                if has_stopped && self.unread.is_empty() {
                    bail!(Refusal::Stopping);
                }
                continue;
            }
            tokio::select! {
                _ = self.live.changed() => {}
                () = self.runtime.has_stopped.cancelled() => {}
                () = sleep(LOOK_EVERY) => self.version = None,
            }
        }
    }

    /// Waits for the end of the turn.
    pub async fn finish(mut self) -> Result<Box<Progress>> {
        loop {
            if let Update::Finished(progress) = self.next().await?.context("the turn had ended already")? {
                return Ok(progress);
            }
        }
    }

    fn next_stored(&mut self) -> Option<Update> {
        loop {
            match self.unread.pop_front()? {
                Item::Text(text) => {
                    if let Some(advance) = self.text.advance(&text, true) {
                        self.unread.push_front(Item::Text(text));
                        return Some(advance.into());
                    }
                    self.text = TextCursor::default();
                    self.steps_given += 1;
                }
                Item::Step(update) => {
                    self.steps_given += 1;
                    return Some(update);
                }
                Item::Other(update) => return Some(update),
            }
        }
    }

    async fn read_store(&mut self, version: u64) -> Result<()> {
        let (agent, sender, id) = (self.runtime.agent.latest(), self.sender.clone(), self.id.clone());
        let known = self.last_read;
        let progress = self.runtime.store.read(move |db| Progress::read(&agent, db, &sender, &id, known)).await?;
        self.version = Some(version);
        self.text.compare_again();

        let waiting: Vec<_> = progress.approvals.iter().map(|approval| approval.id).collect();
        let earlier = std::mem::replace(&mut self.approvals, waiting);
        let ended = earlier.iter().filter(|id| !self.approvals.contains(id));
        self.unread.extend(ended.map(|id| Item::Other(Update::ApprovalEnded(*id))));
        for message in progress.messages.iter().filter(|message| Some(message.id) > known) {
            self.add_steps(message.clone());
        }
        let asked = progress.approvals.iter().filter(|approval| !earlier.contains(&approval.id));
        self.unread.extend(asked.map(|approval| Item::Other(Update::ApprovalAsked(approval.clone()))));
        if progress.has_ended() {
            self.has_ended = true;
            self.unread.push_back(Item::Other(Update::Finished(progress.into())));
        }
        Ok(())
    }

    fn add_steps(&mut self, TurnMessage { id, at, message }: TurnMessage) {
        self.last_read = Some(id);
        match message {
            Message::Assistant(reply) => {
                self.add_step(Item::Text(reply.text));
                reply.calls.iter().for_each(|call| self.add_step(Item::Step(Update::ToolStarted(call.clone()))));
                self.calls = (reply.calls, at);
            }
            Message::Tool { call_id, text: output, failure } => {
                let call = self.calls.0.iter().find(|call| call.id == call_id).cloned().unwrap_or_default();
                let took = at.duration_since(self.calls.1).unsigned_abs();
                self.add_step(Item::Step(Update::ToolEnded { call, output, failure, took }));
            }
            Message::User { .. } => {}
        }
    }

    fn add_step(&mut self, step: Item) {
        self.steps_read += 1;
        if self.steps_read > self.steps_given {
            self.unread.push_back(step);
        }
    }
}

impl From<Advance> for Update {
    fn from(advance: Advance) -> Self {
        match advance {
            Advance::Text(text) => Self::Text(text),
            Advance::Restart => Self::Restart,
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.steps, self.text_bytes, self.text_hash)
    }
}

impl FromStr for Position {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let [steps, text_bytes, text_hash] = text.split('-').collect::<Vec<_>>()[..] else {
            bail!("it must have three numbers")
        };
        Ok(Self { steps: steps.parse()?, text_bytes: text_bytes.parse()?, text_hash: text_hash.parse()? })
    }
}
