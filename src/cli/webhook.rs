//! `hermes webhook`: adds, lists, tests and removes routes. A running gateway follows at its next request.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use hermes_config::Config;
use hermes_webhooks::{Entry, Routes, Subscription, address_of, is_enabled, send_test, subscribe, unsubscribe};
use serde_json::{Map, Value, json};

use crate::cli::shared::{
    console::{print, show, table, warn_user},
    context::load_config,
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON, for `list` and `add`
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show the routes, and what is wrong with them (the default)
    #[command(alias = "ls")]
    List,
    /// Add a route, or replace one while keeping its secret and filters
    #[command(visible_alias = "subscribe")]
    Add(Box<NewRoute>),
    /// Remove a route that was added here
    #[command(alias = "rm")]
    Remove { name: String },
    /// Post a signed delivery to a route of the running gateway. It is delivered like a real one
    Test {
        name: String,
        /// The body
        #[arg(long, default_value = r#"{"test": true, "message": "Hello from hermes webhook test"}"#)]
        payload: String,
        /// Without it, the payload's own event, or else the route's first
        #[arg(long)]
        event: Option<String>,
    },
}

#[derive(Args)]
struct NewRoute {
    /// The last part of its address
    name: String,
    /// What the agent is asked, with fields of the payload such as {issue.title}
    #[arg(long)]
    prompt: Option<String>,
    /// The events to take, with commas. Without it, all
    #[arg(long)]
    events: Option<String>,
    /// A note for `list`
    #[arg(long)]
    description: Option<String>,
    /// The skills to load, with commas
    #[arg(long)]
    skills: Option<String>,
    /// A script in the home's scripts folder, which may change or drop each payload
    #[arg(long)]
    script: Option<String>,
    /// Without it, a new route gets a random one
    #[arg(long)]
    secret: Option<String>,
    /// Where the answer goes: log, github_comment or a platform
    #[arg(long, default_value = "log", value_name = "TARGET")]
    deliver: String,
    /// Send the prompt itself, and ask no model
    #[arg(long)]
    deliver_only: bool,
    /// Without it, the platform's home chat
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    deliver_chat_id: Option<String>,
    /// A thread or topic in that chat
    #[arg(long, value_name = "ID")]
    deliver_thread_id: Option<String>,
    /// For github_comment: owner/name, or a field such as {repository.full_name}
    #[arg(long, value_name = "REPO")]
    deliver_repo: Option<String>,
    /// For github_comment: usually a field such as {number}
    #[arg(long, value_name = "NUMBER")]
    deliver_pr_number: Option<String>,
    /// The chats that a field may choose, with commas
    #[arg(long, value_name = "IDS", allow_hyphen_values = true)]
    allow_chat: Option<String>,
    /// The threads that a field may choose, with commas
    #[arg(long, value_name = "IDS")]
    allow_thread: Option<String>,
    /// The repositories that a field may choose, with commas: owner/name or owner/*
    #[arg(long, value_name = "REPOS")]
    allow_repo: Option<String>,
}

pub(crate) async fn run(Arguments { command, json }: Arguments) -> Result<()> {
    let config = load_config()?;
    match command.unwrap_or(Command::List) {
        Command::List => list(&config, json)?,
        Command::Add(route) => add(&config, &route, json)?,
        Command::Remove { name } => {
            let name = stored_name(&config, &name)?;
            unsubscribe(&config, &name)?;
            print(format!("Removed the route {name}."));
            return Ok(());
        }
        Command::Test { name, payload, event } => {
            let (status, body) = send_test(&config, &stored_name(&config, &name)?, &payload, event.as_deref()).await?;
            print(format!("{status} {body}"));
            ensure!(status < 300, "the delivery was refused");
            return Ok(());
        }
    }
    if !is_enabled(&config)? {
        warn_user("Webhooks are off. Run `hermes config set WEBHOOK_ENABLED true`, and restart the gateway.");
    }
    Ok(())
}

fn add(config: &Config, new: &NewRoute, json: bool) -> Result<()> {
    let name = stored_name(config, &new.name)?;
    let Subscription { route, secret, is_new } = subscribe(config, &name, new.keys())?;
    let routes = Routes::read(config)?;
    let entry = routes.entries.get(&name);
    let address = address_of(config, &name, entry.and_then(|entry| entry.profile.as_deref()))?;
    show(&json!({"name": name, "url": address, "secret": secret}), json, || {
        let done = if is_new { "Added" } else { "Replaced" };
        format!(
            "{done} the route {name}.\n  Address: {address}\n  Secret:  {secret}\n  Events:  {}\n  Target:  {}\n\
             Give the sender the address and the secret. `hermes webhook test {name}` tries it.",
            events(&route.events),
            route.target()
        )
    })?;
    if let Some(fault) = entry.and_then(|entry| entry.fault(config)) {
        warn_user(format!("It does not work yet: {fault}."));
    }
    Ok(())
}

fn list(config: &Config, json: bool) -> Result<()> {
    let routes = Routes::read(config)?;
    let (mut all, mut rows, mut faults) = (Vec::new(), Vec::new(), Vec::new());
    for (name, entry) in &routes.entries {
        let Entry { file, profile, is_enabled, route } = entry;
        let route = route.as_ref().ok();
        let address = address_of(config, name, profile.as_deref())?;
        let fault = entry.fault(config);
        all.push(json!({
            "name": name, "url": address, "file": file, "enabled": is_enabled, "fault": fault,
            "description": route.map(|it| &it.description), "events": route.map(|it| &it.events),
            "target": route.map(|it| it.target()), "deliver_only": route.map(|it| it.is_deliver_only),
        }));
        let note = match route {
            _ if !is_enabled => "disabled".into(),
            Some(route) if fault.is_none() => route.description.clone(),
            _ => "does not work".into(),
        };
        let target = route.map(|it| it.target() + if it.is_deliver_only { ", no model" } else { "" });
        rows.push([address, route.map(|it| events(&it.events)).unwrap_or_default(), target.unwrap_or_default(), note]);
        faults.extend(fault.map(|fault| format!("\n{name}: {fault}")));
    }
    routes.unreadable.iter().for_each(warn_user);
    show(&all, json, || match table(["Address", "Events", "Target", ""], rows) {
        Some(table) => format!("{table}{}", faults.concat()),
        None => "There are no routes. Add one with `hermes webhook add NAME`.".into(),
    })
}

impl NewRoute {
    /// An option that is not given is null, which removes its key.
    fn keys(&self) -> Map<String, Value> {
        let mut keys = without_nulls([("secret", json!(self.secret))]).unwrap_or_default();
        let extra = without_nulls([
            ("chat_id", json!(self.deliver_chat_id)),
            ("thread_id", json!(self.deliver_thread_id)),
            ("repo", json!(self.deliver_repo)),
            ("pr_number", json!(self.deliver_pr_number)),
        ]);
        let allowed = without_nulls([
            ("chat_id", items(&self.allow_chat)),
            ("thread_id", items(&self.allow_thread)),
            ("repo", items(&self.allow_repo)),
        ]);
        let replaced = [
            ("description", json!(self.description)),
            ("events", items(&self.events)),
            ("script", json!(self.script)),
            ("prompt", json!(self.prompt)),
            ("skills", items(&self.skills)),
            ("deliver", json!(self.deliver)),
            ("deliver_only", json!(self.deliver_only)),
            ("deliver_extra", json!(extra)),
            ("deliver_allowed", json!(allowed)),
        ];
        keys.extend(replaced.map(|(key, value)| (key.to_owned(), value)));
        keys
    }
}

/// Names are saved in lower case, but a file that was written by hand may have any.
fn stored_name(config: &Config, typed: &str) -> Result<String> {
    let is_exact = Routes::read(config)?.entries.contains_key(typed);
    Ok(if is_exact { typed.into() } else { typed.trim().to_lowercase().replace(' ', "-") })
}

fn without_nulls<const N: usize>(keys: [(&str, Value); N]) -> Option<Map<String, Value>> {
    let given = keys.into_iter().filter(|(_, value)| !value.is_null());
    let given: Map<_, _> = given.map(|(key, value)| (key.to_owned(), value)).collect();
    if given.is_empty() { None } else { Some(given) }
}

fn items(list: &Option<String>) -> Value {
    list.as_deref().map_or(Value::Null, |list| hermes_adapter::Vars::items(list).collect())
}

fn events(events: &[String]) -> String {
    if events.is_empty() { "all".into() } else { events.join(", ") }
}
