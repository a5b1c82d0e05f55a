//! Stores a submission, and stops one.
//!
//! Invariant: when `submit` returns, the submission is on disk, and no other of its sender's has its idempotency key.

use std::{mem::take, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::MessageId;
use hermes_base::{Language, notice, secrets};
use hermes_store::{Db, IdempotencyKey, NewSubmission, Profile, Work};
use hermes_types::{IncomingMessage, Message, Payer, Person, Reply, SubmissionId};
use tracing::info;

use crate::{
    agent_settings::AgentSettings,
    runtime::Runtime,
    submit::{
        attachments::Attachments,
        follow::Follower,
        sessions,
        submission::{Accepted, GivenMessage, Refusal, Submission, Submitter},
    },
    usage::budget::today,
};

/// A submission whose attachments have been saved. Its input and its options are in `incoming`.
struct Prepared {
    id: SubmissionId,
    incoming: IncomingMessage,
    history: Vec<Message>,
    rest: Submission,
}

impl Runtime {
    /// The follower gives the turn from its start, also if this was a repeat. It may be dropped unread.
    pub async fn submit(self: &Arc<Self>, by: &Submitter, submission: Submission) -> Result<(Accepted, Follower)> {
        ensure!(!(self.is_stopping() && submission.options.needs_follower), Refusal::Stopping);
        let id = new_id();
        // The turn may begin before this task is woken, and must find that it is followed.
        let follower = self.follow(&by.person, &id);
        let accepted = match self.find_repeat(&by.person, &submission.idempotency_key).await? {
            Some(earlier) => earlier,
            None => Box::pin(self.store_new(by, id, submission)).await?,
        };
        let follower = if accepted.is_repeat { self.follow(&by.person, &accepted.id) } else { follower };
        Ok((accepted, follower))
    }

    /// The sender's submission with this key, if there is one.
    pub async fn find_repeat(&self, sender: &Person, key: &Option<IdempotencyKey>) -> Result<Option<Accepted>> {
        let Some(key) = key.clone() else { return Ok(None) };
        let sender = sender.clone();
        self.store.read(move |db| find_repeat(db, &sender, &key)).await
    }

    /// Has no effect on a submission that has ended.
    pub async fn stop_submission(&self, sender: &Person, id: &SubmissionId) -> Result<()> {
        let (sender, own_id) = (sender.clone(), id.clone());
        let stop = move |db: &Db| {
            let record = db.submission(&sender, &own_id)?.context(Refusal::NotFound("run"))?;
            record.entry.map_or(Ok(()), |entry| db.cancel_if_in_inbox(entry))
        };
        self.store.write(stop).await?;
        self.live_turns.announce_change(id);
        Ok(())
    }

    async fn store_new(&self, by: &Submitter, id: SubmissionId, submission: Submission) -> Result<Accepted> {
        let agent = self.agent.latest();
        let options = submission.options.clone();
        let mut attachments = Attachments::new(self, &agent, by, &options);
        let store = async {
            let prepared = Prepared::new(&agent, by, id, submission, &mut attachments).await?;
            let agent = agent.clone();
            self.store.write(move |db| prepared.store(&agent, db)).await
        };
        let outcome = store.await;
        if outcome.as_ref().is_err_and(|error| error.is::<Refusal>()) {
            attachments.delete().await;
        }
        outcome
    }
}

impl Prepared {
    async fn new(
        agent: &AgentSettings,
        by: &Submitter,
        id: SubmissionId,
        mut rest: Submission,
        attachments: &mut Attachments<'_>,
    ) -> Result<Self> {
        let (input, mut options) = (take(&mut rest.input), take(&mut rest.options));
        // The first line of a piece of code keeps its indentation.
        let text = secrets::redact(input.text.trim_end().trim_start_matches(['\r', '\n'])).into_owned();
        let has_attachments = !input.pictures.is_empty() || !input.files.is_empty();
        ensure!(!text.is_empty() || has_attachments, Refusal::Invalid("the message is empty".into()));
        options.instructions = options.instructions.map(|text| secrets::redact(&text).into_owned());
        let language = agent.language(Language::of(&text));
        let mut incoming = by.message(text, language, options);
        incoming.message_id = Some(MessageId::new(&id));
        incoming.submission = Some(id.clone());

        // A turn would go to the main model instead, which the client may not want to see its words.
        if let Some(model) = &rest.model {
            agent.models.try_for_session(Some(&incoming.chat), model).map_err(Refusal::unusable_model)?;
        }
        *incoming.downloaded = attachments.save(input.pictures).await?;
        attachments.save_files(input.files, &mut incoming.downloaded).await?;
        let history = as_history(take(&mut rest.history), attachments).await;
        Ok(Self { id, incoming, history, rest })
    }

    fn store(self, agent: &AgentSettings, db: &Db) -> Result<Accepted> {
        let Self { id, mut incoming, history, rest } = self;
        let Submission { conversation, model, idempotency_key, content_digest, max_unfinished, needs_budget, .. } =
            rest;
        let caller = sessions::caller_of(agent, db, &incoming)?;
        let sender = &caller.person;
        if let Some(key) = &idempotency_key
            && let Some(earlier) = find_repeat(db, sender, key)?
        {
            return Ok(earlier);
        }
        if let Some(limit) = max_unfinished {
            ensure!(sessions::count_unfinished(db, &incoming)? < limit, Refusal::Busy(limit));
        }
        if needs_budget
            && let Some(budget) =
                agent.budgets.first_spent(db, today(&agent.config), &Payer::of(&caller, None, None))?
        {
            bail!(Refusal::OverBudget(notice!(caller.language, budget.notice())));
        }
        save_name(db, &incoming)?;
        let session = sessions::open(agent, db, &mut incoming, caller.role, conversation, &history)?;
        if let Some(model) = model.filter(|model| *model != session.preferences) {
            db.save_preferences(&session.id, &model)?;
        }
        let trace = *incoming.trace.insert(db.open_trace(&incoming)?);
        db.add_submission(NewSubmission {
            id: &id,
            sender,
            trace,
            session: Some(&session.id),
            idempotency_key: idempotency_key.as_ref(),
            content_digest: content_digest.as_deref(),
        })?;
        db.enqueue_work(&session.session_key, &Work::Message(incoming))?;
        info!("{}: received {id} from {}", sender.bot, sender.id);
        let (metrics, bot) = (agent.metrics.clone(), sender.bot.clone());
        db.after_commit(move || metrics.count_message(bot.platform(), None));
        Ok(Accepted { id, session: Some(session.id), is_repeat: false })
    }
}

pub(crate) fn new_id() -> SubmissionId {
    SubmissionId(uuid::Uuid::new_v4().simple().to_string())
}

pub(crate) fn find_repeat(db: &Db, sender: &Person, key: &IdempotencyKey) -> Result<Option<Accepted>> {
    let Some(earlier) = db.submission_with_key(sender, &key.key)? else { return Ok(None) };
    ensure!(earlier.request_digest.is_none() || earlier.request_digest == key.request_digest, Refusal::KeyReused);
    Ok(Some(Accepted { id: earlier.id, session: earlier.session, is_repeat: true }))
}

fn save_name(db: &Db, incoming: &IncomingMessage) -> Result<()> {
    let Some(name) = &incoming.sender_name else { return Ok(()) };
    let profile = db.profile(&incoming.sender)?;
    if profile.name.as_ref() == Some(name) {
        return Ok(());
    }
    db.save_profile(&incoming.sender, &Profile { name: Some(name.clone()), ..profile })
}

/// The newest pictures are saved first, since only so many are.
async fn as_history(messages: Vec<GivenMessage>, attachments: &mut Attachments<'_>) -> Vec<Message> {
    let mut history = Vec::new();
    for message in messages.into_iter().rev() {
        history.push(match message {
            GivenMessage::Assistant(text) => Message::Assistant(Reply::text(secrets::redact(&text))),
            GivenMessage::User(input) => {
                let saved = attachments.save_earlier(input.pictures).await;
                let lines: Vec<_> =
                    [secrets::redact(&input.text).into_owned()].into_iter().chain(saved.lines).collect();
                Message::User { text: lines.join("\n").trim().into(), pictures: saved.pictures }
            }
        });
    }
    history.reverse();
    history
}
