//! The one rule on which providers may see what.
//!
//! A chat under `chats`, a conversation after `/model`, and a job can each have a model of their own. What is said
//! there is private: it is given only to work whose model, fallbacks and side models are all among its own providers.
//!
//! [`ProviderSet::may_reach`] is the rule. This file applies it to the ways in which text leaves a turn: jobs, notes,
//! skills and past sessions.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use hermes_adapter::Place;
use hermes_config::Chats;
use hermes_model::ModelRouter;
use hermes_store::Db;
use hermes_types::{BotId, Caller, ChatRef, Job, Preferences, ProviderSet, Scope, SessionKey};

use crate::home_chats::HomeChats;

/// The providers of a job's name and prompt, which belong to the conversation that wrote them.
pub fn providers_of_job_prompt(models: &ModelRouter, job: &Job) -> ProviderSet {
    models.providers_for(job.origin.as_ref(), &job.model)
}

/// The providers of a job's runs and their results.
pub fn providers_of_job_runs(models: &ModelRouter, home_chats: &HomeChats, job: &Job) -> ProviderSet {
    models.providers_for(None, &preferences_of_job(models, home_chats, job))
}

/// The preferences of a job's sessions. They start from the model of the chat that the job was made in, or else of the
/// only chat that it reports to.
pub fn preferences_of_job(models: &ModelRouter, home_chats: &HomeChats, job: &Job) -> Preferences {
    let chats = [job.model.chat.clone(), job.origin.clone(), job.only_chat(&home_chats.all())];
    let chat = chats.into_iter().flatten().find(|chat| models.has_own_model(Some(chat)));
    Preferences { chat, ..job.model.clone() }
}

/// Whether a job that reports only to this chat may read the chat's notes and search its history.
pub fn job_may_read_chat(models: &ModelRouter, home_chats: &HomeChats, job: &Job, chat: &ChatRef) -> bool {
    models.providers_of_chat(Some(chat)).may_reach(&providers_of_job_runs(models, home_chats, job))
}

/// Whether work under `providers` may save notes and facts, which every later conversation of the chat reads.
pub fn may_remember(models: &ModelRouter, providers: &ProviderSet, chat: Option<&ChatRef>) -> bool {
    providers.may_reach(&models.providers_of_chat(chat))
}

pub fn check_may_remember(models: &ModelRouter, caller: &Caller) -> Result<()> {
    let chat = caller.chat.as_ref().map(|chat| &chat.chat_ref);
    ensure!(
        may_remember(models, &caller.providers, chat),
        "nothing was saved: this work has a model of its own, and the memory is read by another provider. An owner can \
         give the chat that model under `chats` in config.yaml, or make it the main one with `/model <name> --global`"
    );
    Ok(())
}

/// Skills are read by the main model, so private work may not write them.
pub fn check_may_write_skills(models: &ModelRouter, caller: &Caller) -> Result<()> {
    ensure!(
        caller.providers.may_reach(&models.providers_of_chat(None)),
        "nothing was changed: this work has a model of its own, and skills are read by another provider. Show the text, \
         so that an owner can install it"
    );
    Ok(())
}

/// The ids of the scope's sessions that the caller's providers may not see.
pub fn hidden_sessions(
    models: &ModelRouter,
    chats: &Chats,
    db: &Db,
    scope: &Scope,
    caller: &Caller,
) -> Result<HashSet<String>> {
    let mut hidden = HashSet::new();
    for session in db.session_models(scope, chats.with_own_model().next().is_some())? {
        let chat = session.job_origin.or_else(|| private_chat_in_key(chats, &session.session_key));
        if !models.providers_for(chat.as_ref(), &session.preferences).may_reach(&caller.providers) {
            hidden.insert(session.id.0);
        }
    }
    Ok(hidden)
}

/// The providers of a session that is no run of a job.
pub fn providers_of_session(
    models: &ModelRouter,
    chats: &Chats,
    session_key: &SessionKey,
    preferences: &Preferences,
) -> ProviderSet {
    models.providers_for(private_chat_in_key(chats, session_key).as_ref(), preferences)
}

/// Finds the chat with a model of its own to which this session key belongs.
fn private_chat_in_key(chats: &Chats, session_key: &SessionKey) -> Option<ChatRef> {
    let names = chats.with_own_model().filter_map(|name| name.split_once(':'));
    let private_chats =
        names.map(|(platform, id)| ChatRef { bot: BotId::of_platform(platform), place: Place::chat(id) });
    private_chats.filter(|chat| session_key.may_be_in(chat)).max_by_key(|chat| chat.place.chat.as_str().len())
}
