//! The table of addresses. `GET` gives a screen and changes nothing, and `POST` takes a form.

use axum::{
    Extension, Router,
    extract::DefaultBodyLimit,
    middleware::from_fn,
    routing::{get, post},
};

use crate::{
    assets, change,
    failure::Failure,
    logins::Logins,
    screens::{
        audit, chat, chat_files, chat_reply, job_form, jobs, memory, messages, model, overview, people, platform,
        settings, sign_in, skills, usage,
    },
};

/// A skill's text is the longest, and a form spells each byte of Chinese as three.
const MAX_FORM_BYTES: usize = 1 << 20;

pub(crate) fn for_watchers() -> Router {
    Router::new()
        .route("/", get(overview::show))
        .route("/more", get(overview::more))
        .route("/messages", get(messages::list))
        .route("/messages/{id}", get(messages::show))
        .route("/jobs", get(jobs::list))
        .route("/jobs/{id}", get(jobs::show))
        .route("/memory", get(memory::show_owners))
        .route("/skills", get(skills::list))
        .route("/usage", get(usage::show))
        .route("/assets/{name}", get(assets::show))
        .fallback(async || Failure::not_found())
}

pub(crate) fn for_owners() -> Router {
    for_watchers()
        .route("/sign-in", get(sign_in::show).post(sign_in::use_link))
        .route("/chat", get(chat::show_new).post(chat::send).layer(DefaultBodyLimit::max(chat::MAX_MESSAGE_BYTES)))
        .route("/chat/sessions", get(chat::sessions))
        .route("/chat/{session}", get(chat::show))
        .route("/chat/{session}/reply", get(chat_reply::stream))
        .route("/chat/{session}/files/{message}/{number}", get(chat_files::show))
        .route("/outbox", get(messages::failed))
        .route("/people", get(people::show))
        .route("/budgets", get(people::budgets))
        .route("/jobs/new", get(job_form::show_new))
        .route("/jobs/draft", post(job_form::draft))
        .route("/jobs/preview", post(job_form::preview))
        .route("/memory/{scope}", get(memory::show))
        .route("/skills/{name}", get(skills::show))
        .route("/skills/{name}/versions/{number}", get(skills::show_version))
        .route("/settings", get(settings::show))
        .route("/settings/model/list", post(model::list))
        .route("/settings/sign-ins", get(sign_in::list))
        .route("/settings/audit", get(audit::show))
        .merge(changes().route_layer(from_fn(change::record)))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(Extension(Logins::default()))
}

/// The path of each is what the audit trail records, so it names what is changed, and holds nobody's words.
fn changes() -> Router {
    Router::new()
        .route("/approvals/{id}/{decision}", post(people::decide))
        .route("/chat/{session}/stop", post(chat::stop))
        .route("/chat/{session}/delete", post(chat::delete))
        .route("/outbox/{id}/{action}", post(messages::change_failed))
        .route("/people/{person}/{action}", post(people::change))
        .route("/budgets/{budget}", post(people::save_budget))
        .route("/jobs/create", post(job_form::create))
        .route("/jobs/{id}/edit", get(job_form::show).post(job_form::save))
        .route("/jobs/{id}/{action}", post(jobs::change))
        .route("/memory/{scope}/add", post(memory::add))
        .route("/memory/{scope}/{item}/correct", get(memory::show_item).post(memory::correct))
        .route("/memory/{scope}/{item}/erase", post(memory::erase))
        .route("/skills/{name}/edit", get(skills::show_editor).post(skills::save))
        .route("/skills/{name}/{action}", post(skills::change))
        .route("/skills/{name}/versions/{number}/restore", post(skills::restore))
        .route("/settings/persona", post(settings::save_persona))
        .route("/settings/model", get(model::show).post(model::save))
        .route("/settings/platforms/{name}", get(platform::show).post(platform::save))
        .route("/settings/platforms/{name}/login", post(platform::start_login))
        .route("/settings/platforms/{name}/login/reply", post(platform::reply_to_login))
        .route("/settings/platforms/{name}/login/close", post(platform::close_login))
        .route("/settings/sign-ins/{id}/revoke", post(sign_in::revoke))
        .route("/sign-out", post(sign_in::sign_out))
}
