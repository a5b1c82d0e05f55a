//! `hermes config set`, `unset`, `edit` and `migrate`. A change is validated before it is saved.

use std::io::{IsTerminal, stdin};

use anyhow::{Result, bail, ensure};
use hermes_base::{Home, Lock};
use hermes_config::{Config, ConfigTexts, Key, dotenv, hidden, is_secret, with_key};
use serde_json::Value;

use crate::{
    cli::{
        config::{keys::suggestion, show::as_text},
        shared::{
            console::{piped_text, print, warn_user},
            context::load_config,
            editor,
        },
    },
    known_settings::{self, Known},
    registry::PLATFORMS,
    validate::Validation,
};

/// A value that only a text setting accepts, and the error with which any other setting rejects it.
const ANY_TEXT: &str = "any text";
const NOT_TEXT: &str = "invalid type: string";

/// `.env` and `config.yaml`, locked against other `hermes config` commands.
struct Files<'a> {
    home: &'a Home,
    before: ConfigTexts,
    _lock: Lock,
}

pub(crate) fn set(home: &Home, key: &Key, value: Option<String>, is_forced: bool) -> Result<()> {
    let is_known = Known::new().has(key);
    let hint = suggestion(key);
    ensure!(is_forced || hint.is_empty(), "there is no setting `{key}`{hint} To save it all the same, add --force");
    let typed = match value {
        Some(value) => value,
        None if stdin().is_terminal() => inquire::Password::new(&format!("{key}:")).without_confirmation().prompt()?,
        None => piped_text()?,
    };
    let typed = typed.trim();
    let files = Files::open(home)?;
    ensure!(!typed.is_empty(), "the value is empty; to remove the setting, use `hermes config unset {key}`");

    let now = hermes_config::tree(&files.before.yaml, &home.config_file())?;
    let is_section = key.find(&now).and_then(Value::as_object).is_some() && !typed.starts_with(['{', '[']);
    let key = &if is_section && *key == Key::single("model") { key.join("default") } else { key.clone() };
    ensure!(
        !is_section || key.name() == "default",
        "`{key}` is a section, and this would replace all in it; set one of its keys, or unset it first"
    );

    let is_text = key.variable().is_some() || is_secret(key.name(), typed);
    let mut readings = Vec::new();
    for value in if is_text { vec![typed.into()] } else { interpretations(typed) } {
        readings.push((files.with(key, &value)?, value));
    }
    let could_start = files.validate(&files.before).wrong.is_none();
    let error_in = |texts: &ConfigTexts| {
        let validation = files.validate(texts);
        let own = validation.faults().find(|fault| names_setting(fault, key, typed)).cloned();
        if could_start { own.or(validation.wrong) } else { own }
    };
    let mut valid_readings = readings.iter().filter(|(texts, _)| error_in(texts).is_none());
    let mut valid = valid_readings.next();
    // Text would be understood as a list, a number or a truth value too, but the file should hold the plain form.
    if !is_text && valid.is_some_and(|(_, value)| value.is_string()) {
        let error = error_in(&files.with(key, &ANY_TEXT.into())?);
        if error.is_some_and(|error| error.contains(NOT_TEXT)) {
            valid = valid_readings.next().or(valid);
        }
    }
    if is_forced {
        valid = valid.or(readings.first());
    }
    let Some((after, value)) = valid else {
        bail!("nothing was changed: {}", error_in(&readings[0].0).unwrap_or_default())
    };
    let file = if is_text { home.dotenv() } else { home.config_file() };
    files.save(after, format!("Set {key} to {} in {}", as_text(&hidden(key.name(), value)), file.display()))?;
    if !is_known && !key.variable().is_some_and(known_settings::wanted_variables(home)?) && !value.is_object() {
        warn_user(format_args!("`{key}` has no effect here."));
    }
    Ok(())
}

pub(crate) fn unset(home: &Home, key: &Key) -> Result<()> {
    let files = Files::open(home)?;
    let mut after = files.before.clone();
    for key in [key.clone(), Key::single("gateway").with(key)] {
        after.yaml = with_key(&after.yaml, &home.config_file(), &key, &Value::Null)?;
    }
    // The secrets that `set` put into .env go with their keys.
    let is_orphan = |name: &str| {
        let reference = format!("${{{name}}}");
        name.starts_with(&variable_for(key))
            && files.before.yaml.contains(&reference)
            && !after.yaml.contains(&reference)
    };
    let saved = dotenv::written(&home.dotenv())?;
    let to_delete: Vec<_> =
        saved.iter().map(|(name, _)| name).filter(|name| is_orphan(name)).chain(key.variable()).collect();
    for name in to_delete {
        after.dotenv = dotenv::without(&after.dotenv, &home.dotenv(), name)?;
    }
    ensure!(after != files.before, "`{key}` is in neither config.yaml nor .env{}", suggestion(key));
    files.save(&after, format!("Removed {key}"))
}

pub(crate) async fn edit(home: &Home) -> Result<()> {
    let before = ConfigTexts::read(home)?.yaml;
    let save = async |yaml| {
        let files = Files::open(home)?;
        ensure!(files.before.yaml == before, "config.yaml was changed while you edited it");
        let after = ConfigTexts { yaml, ..files.before.clone() };
        // The fault may lie in .env, which is no reason to lose the edit.
        let is_new = |wrong: &String| {
            files.validate(&ConfigTexts { yaml: String::new(), ..after.clone() }).wrong.as_ref() != Some(wrong)
        };
        if let Some(wrong) = files.validate(&after).wrong.filter(is_new) {
            bail!(wrong);
        }
        files.save(&after, format!("Saved {}", home.config_file().display()))
    };
    if editor::edit("config.yaml", &before, &hermes_config::exported(), save).await?.is_none() {
        print("Nothing was changed.");
    }
    Ok(())
}

/// Moves to `.env` the credentials and allowlists that the Python release's `config set` put into `config.yaml`. That
/// release reads them from `.env` too.
pub(crate) fn migrate(home: &Home) -> Result<()> {
    let config = load_config()?;
    let files = Files::open(home)?;
    let saved = dotenv::written(&home.dotenv())?;
    let written = config.yaml.variables(PLATFORMS);
    let mut after = files.before.clone();
    let mut moved = Vec::new();
    let tree = hermes_config::tree(&files.before.yaml, &home.config_file())?;
    for (key, _) in Key::leaves(&tree).into_iter().filter(|(_, value)| !dotenv::has_reference(&value.to_string())) {
        // An overridden variable stays, since in `.env` it would take effect.
        if let Some(name) = key.variable()
            && let Some(value) = written.get(name)
            && saved.get(name).is_none()
            && config.vars.get(name) == Some(value)
        {
            after.dotenv = dotenv::with_changes(&after.dotenv, &home.dotenv(), &[(name, value)])?;
            after.yaml = with_key(&after.yaml, &home.config_file(), &key, &Value::Null)?;
            moved.push(name.to_owned());
        }
    }
    let done =
        if moved.is_empty() { "Nothing needs moving.".into() } else { format!("Moved to .env: {}", moved.join(", ")) };
    files.save(&after, done)
}

impl<'a> Files<'a> {
    fn open(home: &'a Home) -> Result<Self> {
        let lock = home.lock_settings()?;
        Ok(Self { home, before: ConfigTexts::read(home)?, _lock: lock })
    }

    /// The texts with this setting, whose secrets go to `.env`.
    fn with(&self, key: &Key, value: &Value) -> Result<ConfigTexts> {
        let mut after = self.before.clone();
        let mut variables = Vec::new();
        match key.variable() {
            Some(name) => variables.push((name.to_owned(), as_text(value))),
            None => {
                let value = without_secrets(key, value, &mut variables);
                after.yaml = with_key(&after.yaml, &self.home.config_file(), key, &value)?;
            }
        }
        for (name, value) in &variables {
            after.dotenv = dotenv::with_typed(&after.dotenv, &self.home.dotenv(), name, value)?;
        }
        Ok(after)
    }

    /// Logs nothing, since each validation would repeat the same warnings.
    fn validate(&self, texts: &ConfigTexts) -> Validation {
        let validation =
            || Validation::of(Config::from_texts(PLATFORMS, self.home.clone(), texts, hermes_config::exported()));
        tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), validation)
    }

    /// `.env` goes first, so that `config.yaml` never names a variable that is missing.
    fn save(&self, after: &ConfigTexts, done: String) -> Result<()> {
        let files = [
            (self.home.dotenv(), &self.before.dotenv, &after.dotenv),
            (self.home.config_file(), &self.before.yaml, &after.yaml),
        ];
        for (path, _, text) in files.iter().filter(|(_, old, new)| old != new) {
            hermes_base::replace_text(path, text)?;
        }
        print(done);
        self.validate(after).faults().for_each(|fault| warn_user(format_args!("Still to do: {fault}")));
        Ok(())
    }
}

/// Whether a fault names this setting. Any other fault is about another setting, or one that is yet to be set.
fn names_setting(fault: &str, key: &Key, typed: &str) -> bool {
    let variable = format!("{}_{}", key.parent().as_ref().map_or("", Key::name), key.name());
    let sections =
        std::iter::successors(key.parent(), Key::parent).map(|section| format!("`{section}` in config.yaml:"));
    let markers = [key.to_string(), variable, format!("`{typed}`"), format!("`{}`", key.name())];
    markers.into_iter().chain(sections).any(|marker| fault.to_lowercase().contains(&marker.to_lowercase()))
}

/// `value` with `${NAME}` in the place of each secret, which is added to `variables`.
fn without_secrets(key: &Key, value: &Value, variables: &mut Vec<(String, String)>) -> Value {
    let mut inner = |name: &str, value| without_secrets(&key.join(name), value, variables);
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), inner(name, value))).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| inner(&at.to_string(), item)).collect(),
        Value::String(text) if is_secret(key.name(), text) => {
            variables.push((variable_for(key), text.clone()));
            format!("${{{}}}", variable_for(key)).into()
        }
        _ => value.clone(),
    }
}

/// Where the secret of a key in `config.yaml` is kept: `HERMES_MODEL_API_KEY` for `model.api_key`.
fn variable_for(key: &Key) -> String {
    format!("HERMES_{}", key.names().join("_")).to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The values that the typed text may stand for, likeliest first. The setting takes the first that it accepts.
fn interpretations(typed: &str) -> Vec<Value> {
    let read = serde_saphyr::from_str::<Value>(typed).unwrap_or_default();
    let is_plain = match &read {
        Value::Array(_) | Value::Object(_) => typed.starts_with(['[', '{']),
        Value::Bool(_) | Value::Number(_) => read.to_string().eq_ignore_ascii_case(typed),
        _ => false,
    };
    let items = typed.split([',', '，']).map(str::trim).filter(|item| !item.is_empty());
    let mut values = Vec::new();
    if is_plain {
        values.push(read.clone());
    }
    values.push(typed.into());
    if read.is_boolean() {
        values.push(read);
    }
    values.push(items.collect());
    values
}
