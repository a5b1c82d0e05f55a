//! Memory: the notes and facts of the owners, of each member and of each group.

use anyhow::Result;
use axum::{Form, extract::Path};
use hermes_base::{explain, notice};
use hermes_memory::{Item, Memory, NoteChange, NoteFile};
use hermes_store::Db;
use hermes_types::Scope;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    change::{Answer, Done},
    failure::Failure,
    render::Screen,
    version::ensure_nothing_hidden,
    visit::Visit,
};

#[derive(Deserialize)]
pub(crate) struct Text {
    text: String,
    /// Only a new note says which file it is for.
    file: Option<NoteFile>,
}

pub(crate) async fn show_owners(visit: Visit) -> Screen {
    show(visit, Path(Scope::Owners.name())).await
}

pub(crate) async fn show(visit: Visit, Path(scope): Path<String>) -> Screen {
    let memory = find(&visit, &scope).await?;
    let mut items = memory.list_readable(&visit.runtime.store).await?;
    let words = visit.parameter("q");
    if !words.is_empty() {
        items = Item::matching(items, &words);
    }
    let (items, pager) = visit.page_of(items.into_iter().skip(visit.offset()));
    let others = visit.agent.memories.other_scopes(&visit.runtime.store).await?;
    let other_count = others.len();
    let scopes = [(Scope::Owners, None)].into_iter().chain(others.into_iter().filter(|_| visit.owner.is_some()));
    let scopes = scopes.map(|(scope, name)| json!({"id": scope.name(), "title": title(&visit, &scope, name)}));
    let contents = json!({
        "scope": scope, "scopes": scopes.collect::<Value>(), "others": other_count, "q": words,
        "files": visit.blocking(move |visit| Ok(files(visit, &memory))).await?, "items": items, "pager": pager,
    });
    visit.screen("memory", contents).await
}

pub(crate) async fn show_item(visit: Visit, Path((scope, id)): Path<(String, String)>) -> Screen {
    let (_, item) = find_item(&visit, &scope, &id).await?;
    visit.screen("memory_item", json!({"scope": scope, "item": item})).await
}

pub(crate) async fn add(visit: Visit, Path(scope): Path<String>, Form(form): Form<Text>) -> Answer {
    let (memory, file) = (find(&visit, &scope).await?, form.file.unwrap_or(NoteFile::Memory));
    memory.change_at_once(&visit.runtime.store, file, NoteChange::Add { content: form.text }).await?;
    Ok(done(&visit, &memory, "dashboard-saved"))
}

pub(crate) async fn correct(visit: Visit, Path((scope, id)): Path<(String, String)>, Form(form): Form<Text>) -> Answer {
    let (memory, item) = find_item(&visit, &scope, &id).await?;
    ensure_nothing_hidden(&item.text, &form.text)?;
    memory.correct(&visit.runtime.store, &item, form.text).await?;
    Ok(done(&visit, &memory, "dashboard-saved").going_to(&visit, &format!("/memory/{scope}")))
}

pub(crate) async fn erase(visit: Visit, Path((scope, id)): Path<(String, String)>) -> Answer {
    let (memory, item) = find_item(&visit, &scope, &id).await?;
    memory.erase(&visit.runtime.store, &[item]).await?;
    Ok(done(&visit, &memory, "dashboard-erased"))
}

/// How full each file of notes is, or why it cannot be read. It blocks.
pub(super) fn files(visit: &Visit, memory: &Memory) -> Vec<Value> {
    let describe = |file: &NoteFile| match memory.fullness(*file) {
        Ok(fullness) => json!({"kind": file.to_string(), "used": fullness.used, "limit": fullness.limit}),
        Err(error) => json!({"kind": file.to_string(), "fault": explain(&error, visit.language)}),
    };
    visit.agent.memories.enabled_files.iter().map(describe).collect()
}

async fn find(visit: &Visit, name: &str) -> Result<Memory, Failure> {
    let scope = match name {
        _ if name == Scope::Owners.name() => Some(Scope::Owners),
        _ => visit.runtime.store.read(Db::known_scopes).await?.into_iter().map(|it| it.0).find(|it| it.name() == name),
    };
    Ok(visit.agent.memories.in_scope(scope.ok_or_else(Failure::not_found)?))
}

/// An item's id is a digest of its text, so one that has been changed meanwhile is not found.
async fn find_item(visit: &Visit, scope: &str, id: &str) -> Result<(Memory, Item), Failure> {
    let memory = find(visit, scope).await?;
    let item = memory.list_readable(&visit.runtime.store).await?.into_iter().find(|item| item.id == id);
    Ok((memory, item.ok_or_else(Failure::not_found)?))
}

fn title(visit: &Visit, scope: &Scope, name: Option<String>) -> String {
    let (kind, bot, id) = match scope {
        Scope::Owners => return notice!(visit.language, "dashboard-owners"),
        Scope::Member(person) => ("@", &person.bot, person.id.to_string()),
        Scope::Group(chat) => ("#", &chat.bot, chat.place.chat.to_string()),
    };
    format!("{} {kind}{}", visit.source_title(bot.platform()), hermes_adapter::text::preview(&name.unwrap_or(id), 40))
}

/// The path has only a digest of the scope.
fn done(visit: &Visit, memory: &Memory, notice: &str) -> Done {
    Done::saying(visit, notice).with_detail(match &memory.scope {
        Scope::Owners => String::new(),
        Scope::Member(person) => person.to_string(),
        Scope::Group(chat) => chat.to_string(),
    })
}
