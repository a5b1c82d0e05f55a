//! `hermes webhook`: adds, lists, tests and removes routes. A running gateway follows at its next request.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, builder::FalseyValueParser};
use hermes_config::Config;
use hermes_webhooks::{Entry, Route, Routes, Subscription, address_of, is_enabled, send_test, subscribe, unsubscribe};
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
    /// Add a route, or change the options that are given. An empty value clears one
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
    #[arg(long, value_parser = secret)]
    secret: Option<String>,
    /// Where the answer goes: log, github_comment or a platform. A new route without it has log
    #[arg(long, value_name = "TARGET")]
    deliver: Option<String>,
    /// Send the prompt itself, and ask no model. --deliver-only=false undoes that
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = FalseyValueParser::new(), value_name = "BOOL", hide_possible_values = true)]
    deliver_only: Option<bool>,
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
        let done = if is_new { "Added" } else { "Changed" };
        let secret = secret.as_deref().unwrap_or("that of WEBHOOK_SECRET");
        format!(
            "{done} the route {name}.\n  Address: {address}\n  Secret:  {secret}\n  Events:  {}\n  Target:  {}\n\
             Give the sender the address and the secret. `hermes webhook test {name}` tries it.",
            events(&route.events),
            target(&route)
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
        let target = route.map(|it| target(it));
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
    /// Only the options that are given. An empty one is null, which removes its key.
    fn keys(&self) -> Map<String, Value> {
        let extra = given([
            ("chat_id", text(&self.deliver_chat_id)),
            ("thread_id", text(&self.deliver_thread_id)),
            // A file of the Python release may have the thread under this name.
            ("message_thread_id", self.deliver_thread_id.as_ref().map(|_| Value::Null)),
            ("repo", text(&self.deliver_repo)),
            ("pr_number", text(&self.deliver_pr_number)),
        ]);
        let allowed = given([
            ("chat_id", items(&self.allow_chat)),
            ("thread_id", items(&self.allow_thread)),
            ("repo", items(&self.allow_repo)),
        ]);
        given([
            ("description", text(&self.description)),
            ("secret", text(&self.secret)),
            ("events", items(&self.events)),
            ("script", text(&self.script)),
            ("prompt", text(&self.prompt)),
            ("skills", items(&self.skills)),
            ("deliver", text(&self.deliver)),
            ("deliver_only", self.deliver_only.map(Value::from)),
            ("deliver_extra", Some(extra.into())),
            ("deliver_allowed", Some(allowed.into())),
        ])
    }
}

fn secret(typed: &str) -> Result<String, &'static str> {
    if typed.trim().is_empty() {
        Err("a secret cannot be empty; give one, or leave out --secret")
    } else {
        Ok(typed.into())
    }
}

/// Names are saved in lower case, but a file that was written by hand may have any.
fn stored_name(config: &Config, typed: &str) -> Result<String> {
    let is_exact = Routes::read(config)?.entries.contains_key(typed);
    Ok(if is_exact { typed.into() } else { typed.trim().to_lowercase().replace(' ', "-") })
}

fn given<const N: usize>(options: [(&str, Option<Value>); N]) -> Map<String, Value> {
    options.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn text(option: &Option<String>) -> Option<Value> {
    option.as_deref().map(|text| if text.trim().is_empty() { Value::Null } else { text.into() })
}

fn items(option: &Option<String>) -> Option<Value> {
    let items: Vec<_> = hermes_adapter::Vars::items(option.as_deref()?).collect();
    Some(if items.is_empty() { Value::Null } else { json!(items) })
}

fn target(route: &Route) -> String {
    route.target() + if route.is_deliver_only { ", no model" } else { "" }
}

fn events(events: &[String]) -> String {
    if events.is_empty() { "all".into() } else { events.join(", ") }
}
