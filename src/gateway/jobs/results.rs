//! The end of a run: its result is kept and enqueued once to each chat. A failure is told once, not at every run.

use std::fs;

use anyhow::Result;
use hermes_access::privacy;
use hermes_adapter::{ChatKind, Place, text};
use hermes_base::{clock, keep_newest, literal, notice, secrets};
use hermes_jobs::MAX_LAST_RESULT_CHARS;
use hermes_store::Db;
use hermes_types::{
    ANY_PLATFORM, BotId, ChatRef, Job, NoHomeChat, OutgoingMessage, ReplyWithAttachments, Role, Run, RunOutcome,
};
use jiff::SignedDuration;
use tracing::{info, warn};

use crate::{agent_settings::AgentSettings, jobs::notices::tell, outbox::finish::give_up, owner_alerts, owner_chat};

const SILENT: &str = "[SILENT]";
const LATE: SignedDuration = SignedDuration::from_mins(2);

/// A target that means no chat now. Its copy of the result is marked as failed, and can be sent once there is one.
struct NoDestination {
    platform: String,
    cause: String,
}

/// `role` is that of the job's creator.
pub(crate) fn deliver(
    agent: &AgentSettings,
    db: &Db,
    run: &Run,
    role: Role,
    reply: &ReplyWithAttachments,
) -> Result<()> {
    let job = &run.job;
    let result = reply.text.as_str();
    let language = agent.language(Some(job.language));
    info!("job {} ({}) has finished", job.id, job.name);
    keep_output(agent, db, run, result);
    if db.was_failing(run)? {
        tell(agent, db, job, None, notice!(language, "job-recovered", name = literal(&job.name)))?;
    }
    if reply.is_empty() || (!job.no_agent && asks_for_silence(result)) {
        return close(agent, db, run, &RunOutcome::Silent);
    }
    let providers = privacy::providers_of_job_runs(&agent.models, &agent.home_chats, job);
    db.set_last_result(&job.id, &text::clip(result, MAX_LAST_RESULT_CHARS), &providers)?;
    let reply = ReplyWithAttachments { text: with_heading(agent, run, result), ..reply.clone() };
    let outgoing = |to| OutgoingMessage {
        pushed_by: Some(role),
        providers: providers.clone(),
        run: Some(run.id),
        ..OutgoingMessage::new(to, String::new(), language)
    };
    let is_reminder = (job.no_agent && job.script.is_none()) || job.schedule.once().is_some();
    let name = db.profile(&job.creator)?.name.unwrap_or_default();
    for destination in destinations(agent, db, job)? {
        match destination {
            Ok(to) => {
                let is_creators_group =
                    job.origin.as_ref() == Some(&to) && db.address(&to)?.kind == Some(ChatKind::Group);
                let mut outgoing = outgoing(to);
                outgoing.mentionable = db.mentionable_in_result(job, &outgoing.to.bot)?;
                if is_reminder && is_creators_group {
                    outgoing.mention = Some((job.creator.id.clone(), name.clone()));
                }
                db.enqueue_all_outgoing(reply.to_messages(outgoing))?;
            }
            Err(NoDestination { platform, cause }) => {
                let nowhere = ChatRef { bot: BotId::of_platform(&platform), place: Place::chat("") };
                for outgoing in reply.to_messages(outgoing(nowhere)) {
                    give_up(agent, db, db.enqueue_outgoing(outgoing.clone())?, &outgoing, &cause)?;
                }
            }
        }
    }
    close(agent, db, run, &RunOutcome::Reported)
}

/// `cause` is plain text.
pub(crate) fn fail(agent: &AgentSettings, db: &Db, run: &Run, cause: &str) -> Result<()> {
    let job = &run.job;
    let cause = text::preview(&secrets::redact_lookalikes(cause), 300);
    warn!("job {} ({}) failed: {cause}", job.id, job.name);
    if !db.was_failing(run)? {
        let language = agent.language(Some(job.language));
        let again = usize::from(job.next_run().is_some());
        let text = notice!(language, "job-failed", name = literal(&job.name), cause = literal(&cause), again = again);
        tell(agent, db, job, None, text)?;
    }
    close(agent, db, run, &RunOutcome::Failed(cause))
}

/// Whether `text` is nothing but a marker by which a model or a script declines to speak. Plain words are never one.
pub(crate) fn is_silence_marker(text: &str) -> bool {
    [SILENT, "NO_REPLY"].contains(&without_markup(text))
}

/// A job's model is taught `[SILENT]`, and often adds its reasons before or after it.
pub(crate) fn asks_for_silence(answer: &str) -> bool {
    let answer = answer.trim();
    let ends_with_marker = answer.lines().next_back().is_some_and(|line| without_markup(line) == SILENT);
    is_silence_marker(answer) || answer.starts_with(SILENT) || ends_with_marker
}

fn without_markup(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "*`.。".contains(c))
}

/// With no home chat, a result that is meant for those goes to an owner's direct chat.
fn destinations(agent: &AgentSettings, db: &Db, job: &Job) -> Result<Vec<Result<ChatRef, NoDestination>>> {
    let chats = job.targets.resolve(job.origin.as_ref(), &agent.home_chats.all());
    if !chats.is_empty() || job.targets.are_local() {
        let explained = |missing: NoHomeChat| NoDestination { cause: missing.to_string(), platform: missing.0 };
        return Ok(chats.into_iter().map(|chat| chat.map_err(explained)).collect());
    }
    let cause = "there is no home chat; send /sethome in the chat that should be it".into();
    let owner = owner_chat::find(agent, db, &job.creator.bot)?;
    Ok(vec![owner.map(|(chat, _)| chat).ok_or(NoDestination { platform: ANY_PLATFORM.into(), cause })])
}

/// The result, after the job's name if the settings want that, and after a notice if the run began late.
fn with_heading(agent: &AgentSettings, run: &Run, result: &str) -> String {
    let mut paragraphs = Vec::new();
    if agent.jobs.has_heading {
        paragraphs.push(format!("**{}**", literal(&run.job.name)));
    }
    if run.started_at.unwrap_or_else(clock::now).duration_since(run.due_at) > LATE {
        let language = agent.language(Some(run.job.language));
        paragraphs.push(notice!(language, "job-late", due = clock::minute(run.due_at, &run.job.zone())));
    }
    paragraphs.push(result.to_owned());
    paragraphs.join("\n\n").trim().to_owned()
}

fn close(agent: &AgentSettings, db: &Db, run: &Run, outcome: &RunOutcome) -> Result<()> {
    db.finish_run(run.id, outcome)?;
    owner_alerts::warn_of_unknown_holidays(agent, db, &run.job)?;
    db.expire_runs(&run.job, agent.jobs.runs_kept)
}

/// The file is only a copy for people to read, so it is not synced to the disk.
fn keep_output(agent: &AgentSettings, db: &Db, run: &Run, result: &str) {
    let folder = agent.config.home.job_output(&run.job.id.0);
    let file = run.output_file(&agent.config.home);
    let older_kept = agent.jobs.runs_kept - 1;
    let job = run.job.id.clone();
    let result = result.to_owned();
    db.after_commit_blocking(move || {
        if let Err(error) = keep_newest(&folder, older_kept).and_then(|_| Ok(fs::write(file, result)?)) {
            warn!(%job, "could not keep the job's output: {error:#}");
        }
    });
}
