//! Our own tools: a file for each, and the table that says what each is built from.

mod bot_status;
mod clarify;
mod cronjob;
mod delegate_task;
mod execute_code;
mod fact_feedback;
mod fact_store;
mod memory;
mod patch;
mod process;
mod query_table;
mod read_chat;
mod read_document;
mod read_file;
mod search_files;
mod send_message;
mod session_search;
mod skill_manage;
mod skill_view;
mod skills_list;
mod terminal;
mod text_to_speech;
mod todo;
mod tool_search;
mod typed;
mod vision_analyze;
mod web_extract;
mod web_search;
mod write_document;
mod write_file;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use hermes_access::Toolset;
use hermes_config::Config;
use hermes_types::ToolSpec;

pub use self::send_message::STILL_TRYING;
use self::typed::{BuiltIn, into_tool};
use crate::{
    deferred,
    input_file::InputFiles,
    registry::Registry,
    services::{JobServices, Services},
    settings::Keys,
    tool::{Tool, ToolInfo},
    web::WebClient,
};

/// What the tools are built from.
pub(crate) struct Parts<'a> {
    pub config: &'a Arc<Config>,
    pub keys: &'a Keys,
    pub services: &'a Services,
    pub web: &'a Arc<WebClient>,
    /// The registry that will own the tools, for those that work on other tools.
    pub registry: &'a Weak<Registry>,
}

type Build = dyn Fn(&Services, &Parts<'_>) -> Arc<dyn Tool>;

/// A tool that can be described without being built.
struct Entry {
    info: fn() -> ToolInfo,
    build: Box<Build>,
    #[cfg(test)]
    accepts: fn(serde_json::Value) -> bool,
}

/// Each entry builds its tool from the services and the other parts.
/// The order is that of every request, and providers' caches depend on it.
fn table() -> Vec<Entry> {
    vec![
        entry(|it, parts| bot_status::BotStatus {
            store: it.store.clone(),
            jobs: parts.jobs(),
            models: it.models.clone(),
        }),
        entry(|_, parts| clarify::Clarify { timeout: Duration::from_secs(parts.keys.agent.clarify_timeout.into()) }),
        entry(|it, parts| cronjob::Cronjob {
            store: it.store.clone(),
            jobs: parts.jobs(),
            memories: it.memories.clone(),
            models: it.models.clone(),
            shells: it.shells.clone(),
        }),
        entry(|it, parts| execute_code::ExecuteCode {
            shells: it.shells.clone(),
            grants: it.grants.clone(),
            registry: parts.registry.clone(),
            limits: parts.keys.code_execution,
        }),
        entry(|_, _| delegate_task::DelegateTask),
        entry(|it, _| memory::Notes {
            store: it.store.clone(),
            memories: it.memories.clone(),
            models: it.models.clone(),
        }),
        entry(|it, _| fact_store::FactStore {
            store: it.store.clone(),
            memories: it.memories.clone(),
            models: it.models.clone(),
        }),
        entry(|it, _| fact_feedback::FactFeedback { store: it.store.clone(), memories: it.memories.clone() }),
        entry(|it, parts| send_message::SendMessage {
            store: it.store.clone(),
            jobs: parts.jobs(),
            grants: it.grants.clone(),
            shells: it.shells.clone(),
        }),
        entry(|it, parts| session_search::SessionSearch {
            store: it.store.clone(),
            config: parts.config.clone(),
            models: it.models.clone(),
        }),
        entry(|it, _| read_chat::ReadChat { bots: it.bots_with_history.clone() }),
        entry(|it, _| patch::Patch { shells: it.shells.clone() }),
        entry(|it, _| process::Process { background: it.background.clone(), default_timeout: it.shells.timeout }),
        entry(|it, parts| query_table::QueryTable { files: parts.input_files(), media: it.media.clone() }),
        entry(|it, parts| read_document::ReadDocument { files: parts.input_files(), media: it.media.clone() }),
        entry(|it, _| read_file::ReadFile { shells: it.shells.clone() }),
        entry(|it, _| search_files::SearchFiles { shells: it.shells.clone() }),
        entry(|it, _| terminal::Terminal { shells: it.shells.clone(), background: it.background.clone() }),
        entry(|it, _| skills_list::SkillsList { skills: it.skills.clone(), grants: it.grants.clone() }),
        entry(|it, _| skill_view::SkillView {
            store: it.store.clone(),
            skills: it.skills.clone(),
            grants: it.grants.clone(),
        }),
        entry(|it, _| skill_manage::SkillManage {
            store: it.store.clone(),
            skills: it.skills.clone(),
            models: it.models.clone(),
        }),
        entry(|it, _| text_to_speech::TextToSpeech { media: it.media.clone(), shells: it.shells.clone() }),
        entry(|it, _| todo::TodoList { store: it.store.clone() }),
        entry(|it, parts| vision_analyze::VisionAnalyze { files: parts.input_files(), media: it.media.clone() }),
        entry(|_, parts| web_extract::WebExtract { web: parts.web.clone() }),
        entry(|_, parts| web_search::WebSearch { web: parts.web.clone() }),
        entry(|it, parts| write_document::WriteDocument { files: parts.input_files(), media: it.media.clone() }),
        entry(|it, _| write_file::WriteFile { shells: it.shells.clone() }),
        entry(|_, parts| tool_search::ToolSearch { registry: parts.registry.clone() }),
    ]
}

fn entry<T: BuiltIn>(new: fn(&Services, &Parts<'_>) -> T) -> Entry {
    Entry {
        info: T::info,
        build: Box::new(move |services, parts| into_tool(new(services, parts))),
        #[cfg(test)]
        accepts: |arguments| serde_json::from_value::<T::Arguments>(arguments).is_ok(),
    }
}

impl Parts<'_> {
    fn jobs(&self) -> JobServices {
        JobServices {
            config: self.config.clone(),
            settings: self.services.jobs.clone(),
            access: self.services.access.clone(),
            home_chats: self.services.home_chats.clone(),
        }
    }

    fn input_files(&self) -> InputFiles {
        let Services { access, grants, shells, .. } = self.services;
        InputFiles { access: access.clone(), grants: grants.clone(), shells: shells.clone(), web: self.web.clone() }
    }
}

pub(crate) fn build(parts: &Parts<'_>) -> Vec<Arc<dyn Tool>> {
    table().iter().map(|entry| (entry.build)(parts.services, parts)).collect()
}

/// The names of a toolset's tools, to show to people.
pub fn names_in(toolset: Toolset) -> Vec<String> {
    if toolset == Toolset::Mcp {
        return vec!["those of `hermes mcp list`".into()];
    }
    let tools = table().into_iter().map(|entry| (entry.info)());
    tools.filter(|tool| tool.toolset == Some(toolset)).map(|tool| tool.spec.name).collect()
}

/// A review is given this definition, since the tool is deferred and a review cannot use `tool_search`.
pub fn skill_manage_definition() -> String {
    // In a conversation, a skill is created only when somebody asks for it. A review is told when to create one.
    let description = "Patch or create a skill.".into();
    deferred::definition(&ToolSpec { description, ..skill_manage::SkillManage::info().spec })
}

/// `hermes schedule` has a model describe a job by this definition.
pub fn cronjob_spec() -> ToolSpec {
    cronjob::Cronjob::info().spec
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The arguments that stay JSON until their tool runs.
    const READ_LATER: [&str; 4] = ["delegate_task.context", "memory.action", "memory.content", "memory.old_text"];
    /// The arguments that a schema demands, but that their tool can do without.
    const FORGIVEN: [&str; 2] = ["skill_manage.reason", "tool_search.query"];

    /// A value that fits the schema, with every property that it declares.
    fn sample(schema: &Value) -> Value {
        match schema["type"].as_str().unwrap() {
            "string" => schema["enum"].get(0).cloned().unwrap_or(json!("a")),
            "integer" | "number" => json!(1),
            "boolean" => json!(true),
            "array" if schema["items"] == json!({"type": "object"}) => json!([]),
            "array" => json!([sample(&schema["items"])]),
            _ => {
                schema["properties"].as_object().unwrap().iter().map(|(name, it)| (name.clone(), sample(it))).collect()
            }
        }
    }

    fn with(arguments: &Value, name: &str, value: Value) -> Value {
        let mut arguments = arguments.clone();
        arguments[name] = value;
        arguments
    }

    #[test]
    fn each_schema_agrees_with_the_struct_of_its_arguments() {
        for Entry { info, accepts, .. } in table() {
            let ToolSpec { name: tool, parameters, .. } = info().spec;
            let schema = parameters.tree().unwrap();
            let properties = schema["properties"].as_object().unwrap();
            let mut calls = vec![sample(&schema)];
            for (name, property) in properties {
                for choice in property["enum"].as_array().into_iter().flatten() {
                    calls.push(with(&calls[0], name, choice.clone()));
                }
            }
            calls.iter().for_each(|call| assert!(accepts(call.clone()), "{tool} refuses {call}"));

            for name in properties.keys() {
                let argument = format!("{tool}.{name}");
                let is_read = calls.iter().any(|call| !accepts(with(call, name, json!([0.5]))));
                assert_eq!(is_read, !READ_LATER.contains(&argument.as_str()), "whether {argument} is read");

                let is_needed = calls.iter().all(|call| {
                    let mut call = call.clone();
                    call.as_object_mut().unwrap().remove(name);
                    !accepts(call)
                });
                let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
                assert_eq!(is_needed || FORGIVEN.contains(&argument.as_str()), is_required, "{argument}");
            }
        }
    }

    #[test]
    fn the_manual_names_each_tool_beside_its_toolset() {
        let manual = include_str!("../../../docs/tools.md");
        let rows: Vec<Vec<_>> = manual.lines().map(|line| line.split('|').collect()).collect();
        for ToolInfo { spec, toolset, .. } in table().iter().map(|entry| (entry.info)()) {
            let Some(toolset) = toolset else { continue };
            let names_both = |row: &Vec<&str>| {
                let holds =
                    |column: usize, word: &str| row.get(column).is_some_and(|it| it.contains(&format!("`{word}`")));
                holds(1, toolset.name()) && holds(2, &spec.name)
            };
            assert!(rows.iter().any(names_both), "{}", spec.name);
        }
    }
}
