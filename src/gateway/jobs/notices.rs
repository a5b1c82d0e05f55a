//! Tells a job's creator that it fails, has recovered, or does not reach a chat.

use anyhow::Result;
use hermes_access::privacy;
use hermes_adapter::text;
use hermes_base::{literal, notice};
use hermes_store::Db;
use hermes_types::{ChatRef, Job, OutgoingMessage, Role};

use crate::{agent_settings::AgentSettings, owner_chat};

/// Tells once of a result that will never reach one of its chats. It does nothing for a message that is no result.
pub(crate) fn tell_of_undelivered_result(
    agent: &AgentSettings,
    db: &Db,
    outgoing: &OutgoingMessage,
    cause: &str,
) -> Result<()> {
    let Some(run_id) = outgoing.run else { return Ok(()) };
    let Some(run) = db.find_run(run_id)? else { return Ok(()) };
    if db.previous_delivery_failed(&run, &outgoing.to)? {
        return Ok(());
    }
    let name = literal(&run.job.name);
    let cause = literal(text::preview(cause, 300));
    let text =
        notice!(outgoing.language, "job-undelivered", name = name, location = outgoing.to.to_string(), cause = cause);
    tell(agent, db, &run.job, Some(&outgoing.to), text)
}

/// The notice goes where the job was made. For an owner's job it can also go to an owner in private, or else where the
/// results go.
pub(crate) fn tell(
    agent: &AgentSettings,
    db: &Db,
    job: &Job,
    unreachable: Option<&ChatRef>,
    text: String,
) -> Result<()> {
    let Some(role) = agent.access.role_in(db, job.origin.as_ref(), &job.creator, &[])? else { return Ok(()) };
    let mut chats: Vec<_> = job.origin.iter().cloned().collect();
    if role == Role::Owner {
        chats.extend(owner_chat::find(agent, db, &job.creator.bot)?.map(|(chat, _)| chat));
        chats.extend(job.targets.resolve(job.origin.as_ref(), &agent.home_chats.all()).into_iter().flatten());
    }
    let Some(to) = chats.into_iter().find(|to| Some(to) != unreachable) else { return Ok(()) };
    let outgoing = OutgoingMessage {
        pushed_by: Some(role),
        providers: privacy::providers_of_job_prompt(&agent.models, job),
        ..OutgoingMessage::new(to, text, agent.language(Some(job.language)))
    };
    db.enqueue_outgoing(outgoing).map(drop)
}
