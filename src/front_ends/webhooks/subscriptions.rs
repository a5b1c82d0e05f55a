//! The file of the routes that `hermes webhook` makes. It maps names to routes, and holds their secrets.

use anyhow::{Context, Result, anyhow, ensure};
use hermes_base::{Home, Lock, clock, read_text, replace_file};
use hermes_config::{Config, dotenv};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::{payload::as_text, route::Route, settings::Settings};

pub const SUBSCRIPTIONS_FILE: &str = "webhook_subscriptions.json";
const LOCK_FILE: &str = "locks/webhooks";

pub struct Subscription {
    pub route: Route,
    /// Nothing if it uses the secret that all routes share.
    pub secret: Option<String>,
    pub is_new: bool,
}

/// Sets these keys of the route, also within its maps, and removes those that are null. Its other keys stay, except
/// that another target does not inherit the ids of the last. A wrong route is not saved.
pub fn subscribe(config: &Config, name: &str, keys: Map<String, Value>) -> Result<Subscription> {
    let settings = Settings::new(config)?;
    ensure!(
        !settings.routes.contains_key(name),
        "config.yaml has a route `{name}`; change it there, or take another name"
    );
    let _lock = Lock::acquire(&config.home.join(LOCK_FILE))?;
    let mut all = read(&config.home)?;
    let is_new = !all.contains_key(name);
    let mut written = all.get(name).and_then(Value::as_object).cloned().unwrap_or_default();
    let target = |value: &Value| as_text(value).trim().to_lowercase();
    if keys.get("deliver").is_some_and(|new| written.get("deliver").map(target) != Some(target(new))) {
        written.retain(|key, _| !["deliver_extra", "deliver_allowed"].contains(&key.as_str()));
    }
    merge(&mut written, keys);
    written.entry("created_at").or_insert_with(|| json!(format!("{:.0}", clock::now())));
    if is_new || settings.secret.is_none() {
        let new_secret = || json!(format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()));
        written.entry("secret").or_insert_with(new_secret);
    }
    let secret = written.get("secret").map(|secret| as_text(secret).into_owned());
    let written = Value::Object(written);
    let route = Route::new(name, &written, config, &settings).with_context(|| format!("`{name}` was not saved"))?;
    all.insert(name.into(), written);
    save(&config.home, all)?;
    Ok(Subscription { route, secret, is_new })
}

pub fn unsubscribe(config: &Config, name: &str) -> Result<()> {
    let _lock = Lock::acquire(&config.home.join(LOCK_FILE))?;
    let mut all = read(&config.home)?;
    if all.shift_remove(name).is_some() {
        return save(&config.home, all);
    }
    ensure!(!Settings::new(config)?.routes.contains_key(name), "the route `{name}` is in config.yaml; remove it there");
    Err(no_such_route(name))
}

pub(crate) fn no_such_route(name: &str) -> anyhow::Error {
    anyhow!("there is no route `{name}`; `hermes webhook list` shows them")
}

pub(crate) fn read(home: &Home) -> Result<Map<String, Value>> {
    let path = home.join(SUBSCRIPTIONS_FILE);
    dotenv::make_private(&path);
    let text = read_text(&path)?.unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    // Reading it as a map at once would quote a wrong value in the error, and that may be a secret.
    let all: Value = serde_json::from_str(&text).with_context(|| format!("{} is not valid JSON", path.display()))?;
    all.as_object().cloned().with_context(|| format!("{} must map names to routes", path.display()))
}

fn merge(written: &mut Map<String, Value>, changes: Map<String, Value>) {
    for (key, mut value) in changes {
        if let Value::Object(changes) = value {
            let mut inner = written.get(&key).and_then(Value::as_object).cloned().unwrap_or_default();
            merge(&mut inner, changes);
            value = if inner.is_empty() { Value::Null } else { inner.into() };
        }
        written.insert(key, value);
    }
    written.retain(|_, value| !value.is_null());
}

fn save(home: &Home, all: Map<String, Value>) -> Result<()> {
    replace_file(&home.join(SUBSCRIPTIONS_FILE), format!("{:#}\n", Value::Object(all)))
}
