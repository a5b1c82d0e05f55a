//! One turn, from its stored question to its answer in the outbox.
//!
//! Invariant: each step is stored as it happens, and the last transaction holds the answer in history, the letter
//! in the outbox and the end of the inbox entry. Once the entry is gone, as after `/stop`, the turn writes nothing.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::Result;
use hermes_adapter::{Address, text};
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::{info, warn};

use super::{Gateway, activity, calls, inbox, review::Review, slots::Slot};
use crate::{
    agent::{Agent, Ending, Host},
    cron::{self, Run},
    identity::{Role, TERMINAL},
    language::Language,
    model::{Delta, Failure, Message, Reply, ToolCall},
    notice::notice,
    secrets,
    store::{Asked, CallOutcome, Db, Entry, Kind, Letter, Overheard, Said, Session, Topic, UseOutcome},
    tools::{self, Caller},
};

/// How much of each side of a turn the other session of a shared thread is told.
const MAX_OVERHEARD_CHARS: usize = 2000;

/// What a turn is about.
#[derive(Clone)]
pub enum Subject {
    Chat(Said),
    Job(Box<Run>),
}

impl Subject {
    pub fn said(&self) -> Option<&Said> {
        match self {
            Self::Chat(said) => Some(said),
            Self::Job(_) => None,
        }
    }

    pub fn asked<'a>(&'a self, words: &'a str) -> Asked<'a> {
        match self {
            Self::Chat(said) => Asked { kind: Kind::Question, name: said.name.as_deref(), words },
            Self::Job(_) => Asked { kind: Kind::Task, name: None, words },
        }
    }

    pub fn words(&self) -> &str {
        match self {
            Self::Chat(said) => &said.text,
            Self::Job(run) => &run.job.prompt,
        }
    }
}

pub struct Turn {
    pub gateway: Arc<Gateway>,
    pub entry: Entry,
    pub subject: Subject,
    /// What was asked, with the messages that were merged into it.
    pub words: String,
    pub caller: Caller,
    pub session: Session,
    /// Where the sign of work shows.
    pub address: Option<Address>,
    /// What it holds while it works, and gives up while it waits for a person.
    pub at_work: Mutex<Option<AtWork>>,
    /// Ends the turn for now. It is taken up again after the restart.
    pub suspended: CancellationToken,
}

pub struct AtWork {
    _slot: Slot,
    _sign: Option<DropGuard>,
}

/// What a screen can show of a turn while it runs.
pub enum Progress<'a> {
    Text(&'a str),
    /// The text so far is void.
    Restart,
    Called {
        call: &'a ToolCall,
        took: Duration,
        failed: bool,
    },
    Remark(&'a str),
    /// The turn ends without an answer.
    Failed,
}

/// Ends an entry from outside its turn, and leaves word of that in history.
pub fn abandon(db: &Db, entry: &Entry) -> Result<()> {
    if let Some(started) = &entry.started {
        db.finish_calls(entry.id, None, CallOutcome::Unknown)?;
        db.finish_skill_uses(started, UseOutcome::Rejected)?;
        db.append(&started.session, &Message::Assistant(Reply::text("(Stopped before answering.)")))?;
    }
    db.interrupt_entry(entry.id)
}

impl Turn {
    pub async fn run(self, history: Vec<Message>, slot: Slot) -> Result<()> {
        let turn = Arc::new(self);
        let (gateway, id) = (&turn.gateway, turn.entry.id);
        turn.set_at_work(Some(slot));
        let agent = Agent { model: &gateway.model, prompt: &turn.session.prompt, max_steps: gateway.max_steps };
        let stopped = gateway.store.until(Topic::Interruption, move |db| Ok((!db.is_open(id)?).then_some(())));
        let overdue = async {
            match turn.subject {
                Subject::Job(_) => tokio::time::sleep(gateway.config.jobs.time_limit).await,
                Subject::Chat(_) => std::future::pending().await,
            }
        };
        let ending = tokio::select! {
            biased;
            stopped = stopped => return stopped,
            () = turn.suspended.cancelled() => return Ok(()),
            () = overdue => Ending::Overdue,
            ending = agent.answer(history, &turn) => ending?,
        };
        let finished = turn.clone();
        let finish = move |db: &Db| {
            if !db.is_open(id)? {
                return Ok(None);
            }
            let review = finished.weigh(db, &ending)?;
            finished.finish(db, ending).map(|()| review)
        };
        if let Some(review) = gateway.store.write(finish).await? {
            tokio::spawn(review.run());
        }
        Ok(())
    }

    /// Waits for a person without holding a slot, and without holding up a stop of the gateway.
    pub(super) async fn idle_during<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        self.set_at_work(None);
        let Some(outcome) = self.gateway.stopping.run_until_cancelled(wait).await else {
            self.suspended.cancel();
            return std::future::pending().await;
        };
        // Parallel calls may each have waited, and must not hold a slot while they queue for another.
        self.set_at_work(None);
        self.set_at_work(Some(self.gateway.slots.take(&Entry { attempts: 0, ..self.entry.clone() }).await?));
        Ok(outcome)
    }

    /// Stores a step. If the turn was stopped meanwhile, this never returns.
    pub(super) async fn step<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.clone();
        let step = move |db: &Db| db.is_open(turn.entry.id)?.then(|| work(&turn, db)).transpose();
        match self.gateway.store.write(step).await? {
            Some(value) => Ok(value),
            None => std::future::pending().await,
        }
    }

    /// Adds a step to history. That is progress, so the attempts before it no longer count.
    pub(super) fn advance(&self, db: &Db, message: &Message) -> Result<()> {
        db.append(&self.session.id, message)?;
        db.set_attempts(self.entry.id, 0)
    }

    fn set_at_work(&self, slot: Option<Slot>) {
        let sign = || {
            let said = self.subject.said()?;
            Some(activity::show(
                self.gateway.link(&said.at.platform)?.clone(),
                self.address.clone()?,
                said.message.clone()?,
            ))
        };
        *self.at_work.lock().unwrap_or_else(PoisonError::into_inner) =
            slot.map(|slot| AtWork { _slot: slot, _sign: sign() });
    }

    /// Tells the skills that it used how it went, and gives the review that it calls for.
    fn weigh(&self, db: &Db, ending: &Ending) -> Result<Option<Review>> {
        let Some(started) = &self.entry.started else { return Ok(None) };
        if !matches!(ending, Ending::Answer(_)) {
            return db.finish_skill_uses(started, UseOutcome::Failed).map(|()| None);
        }
        let effort = db.effort(self.entry.id)?;
        db.finish_skill_uses(started, if effort.has_failures { UseOutcome::Errors } else { UseOutcome::Well })?;
        Review::after(self, started, &effort, db)
    }

    fn finish(&self, db: &Db, ending: Ending) -> Result<()> {
        db.finish_entry(self.entry.id)?;
        // Sending these messages again would fail again, whatever is asked next.
        let is_lasting =
            matches!(&ending, Ending::Failed(error) if matches!(error.kind, Failure::TooLong | Failure::Filtered));
        let (notice_id, cause) = match ending {
            Ending::Answer(reply) => return self.deliver(db, reply),
            Ending::Empty => ("failed-empty", "the model gave no answer".to_owned()),
            Ending::Endless => ("failed-endless", "the turn took too many steps".to_owned()),
            Ending::Overdue => {
                db.finish_calls(self.entry.id, None, CallOutcome::Unknown)?;
                ("failed-overdue", "the time limit was reached".to_owned())
            }
            Ending::Failed(error) => (failure_notice(error.kind), error.to_string()),
        };
        self.show_progress(Progress::Failed);
        warn!("{}: no answer: {cause}", self.entry.lane);
        match &self.entry.started {
            Some(started) if is_lasting => db.withdraw_turn(started)?,
            _ => self.advance(db, &Message::Assistant(Reply::text("(No answer: an error occurred.)")))?,
        }
        let sentence =
            notice!(self.caller.language, notice_id, slash = self.gateway.slash(&self.caller.person.platform));
        match &self.subject {
            Subject::Chat(said) => inbox::notify(db, said, sentence),
            Subject::Job(run) => cron::fail(&self.gateway, db, run, &sentence),
        }
    }

    fn deliver(&self, db: &Db, mut reply: Reply) -> Result<()> {
        reply.text = secrets::redact(&reply.text).into_owned();
        let mut answer = reply.text.clone();
        if reply.cut_off {
            answer.extend(["\n\n", &notice!(self.caller.language, "cut-off")]);
        }
        db.append(&self.session.id, &Message::Assistant(reply))?;
        let said = match &self.subject {
            Subject::Chat(said) => said,
            Subject::Job(run) => return cron::deliver(&self.gateway, db, run, self.caller.role, &answer),
        };
        let took = crate::clock::now().duration_since(self.entry.received_at).unsigned_abs();
        info!("{}: answered {} in {} after {took:.1?}", said.at.platform, said.sender.id, said.at.place);
        if self.gateway.link(&said.at.platform).is_some_and(|link| link.manners.is_shared(said)) {
            let [asked, answered] = [&self.words, &answer].map(|text| text::clip(text, MAX_OVERHEARD_CHARS));
            let text = format!("{}: {asked}\nYou: {answered}", said.name.as_deref().unwrap_or("Someone"));
            db.overhear(&said.at, &Overheard { source: self.session.key.clone(), role: self.caller.role, text })?;
        }
        if !cron::is_silence_marker(&answer) {
            db.post(Letter::answering(said, answer))?;
        }
        self.hint_at_home(db, said)
    }

    /// Tells an owner once that this platform has no home chat. While there is no owner, anybody may become one.
    fn hint_at_home(&self, db: &Db, said: &Said) -> Result<()> {
        let platform = said.at.platform.as_str();
        let is_missing = platform != TERMINAL && self.gateway.homes.on(platform).is_none();
        let can_set = self.caller.role == Role::Owner || self.gateway.access.is_unclaimed();
        if is_missing && can_set && !said.is_bot && db.is_first_time(platform, "home-hint")? {
            db.post(Letter::new(
                said.at.clone(),
                notice!(said.language, "home-hint", slash = self.gateway.slash(platform)),
                said.language,
            ))?;
        }
        Ok(())
    }

    /// Says something beside the answer: on the screen if there is one, else in the log and the chat.
    fn remark(&self, notice_id: &str) {
        let text = notice!(self.caller.language, notice_id);
        if self.gateway.watcher.is_some() {
            return self.show_progress(Progress::Remark(&text));
        }
        warn!("{}", notice!(Language::English, notice_id));
        if let Some(said) = self.subject.said().cloned() {
            let store = self.gateway.store.clone();
            tokio::spawn(async move { store.write(move |db| inbox::notify(db, &said, text)).await });
        }
    }

    pub(super) fn show_progress(&self, progress: Progress<'_>) {
        if let Some(watcher) = &self.gateway.watcher {
            watcher(progress);
        }
    }
}

impl Host for Arc<Turn> {
    async fn record(&self, reply: &Reply) -> Result<()> {
        let message = Message::Assistant(reply.clone());
        self.step(move |turn, db| turn.advance(db, &message)).await
    }

    async fn call(&self, call: &ToolCall) -> Result<String> {
        calls::perform(self, call).await
    }

    fn reads_only(&self, call: &ToolCall) -> bool {
        tools::reads_only(&call.name)
    }

    fn show(&self, delta: Delta<'_>) {
        match delta {
            Delta::Text(text) => self.show_progress(Progress::Text(text)),
            Delta::Restart => self.show_progress(Progress::Restart),
            Delta::ToolsUnsupported => self.remark("no-tools"),
        }
    }
}

fn failure_notice(failure: Failure) -> &'static str {
    match failure {
        Failure::BadKey => "failed-bad-key",
        Failure::NoCredit => "failed-no-credit",
        Failure::Busy => "failed-busy",
        Failure::Unreachable => "failed-unreachable",
        Failure::TooLong => "failed-too-long",
        Failure::Filtered => "failed-filtered",
        Failure::UnknownModel => "failed-unknown-model",
        Failure::Other => "failed-other",
    }
}
