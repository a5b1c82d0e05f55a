//! `hermes config show`, `get` and `check`.

use anyhow::{Result, bail, ensure};
use hermes_base::Home;
use hermes_config::{Config, Key, dotenv, hidden};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    cli::{
        config::keys::suggestion,
        shared::{
            console::{show, table},
            context::load_config,
        },
    },
    known_settings,
    validate::Validation,
};

#[derive(Serialize)]
struct Setting {
    key: String,
    value: Value,
    source: &'static str,
}

pub(crate) fn show_all(config: &Config, json: bool) -> Result<()> {
    let settings = settings(config)?;
    let row = |one: &Setting| [one.key.clone(), one.source.into(), as_text(&one.value).replace('\n', " ")];
    let none = "Nothing is set. `hermes setup` is a start.";
    show(&settings, json, || table(["Key", "Source", "Value"], settings.iter().map(row)).unwrap_or(none.into()))
}

pub(super) fn get(config: &Config, key: &Key, reveals_secret: bool, json: bool) -> Result<()> {
    let Some(value) = value_of(config, key) else { bail!("`{key}` is not set{}", suggestion(key)) };
    let value = if reveals_secret { value } else { hidden(key.name(), &value) };
    show(&value, json, || as_text(&value))
}

fn value_of(config: &Config, key: &Key) -> Option<Value> {
    if let Some(name) = key.variable() {
        return config.vars.get(name).map(Into::into);
    }
    let root = config.yaml.root();
    let key = key.as_written_in(root);
    key.find(root).or_else(|| key.find(root.get("gateway")?)).filter(|value| !value.is_null()).cloned()
}

/// All that is set, by precedence. Of the exported variables, it has only those that the program reads.
fn settings(config: &Config) -> Result<Vec<Setting>> {
    let saved = dotenv::written(&config.home.dotenv())?;
    let exported = hermes_config::exported();
    let wanted = known_settings::wanted_variables(&config.home)?;
    let variable = |source, (name, value): (&str, &str)| {
        let value = config.vars.get(name).unwrap_or(value);
        Setting { key: name.into(), value: hidden(name, &value.into()), source }
    };
    let only_exported = exported.iter().filter(|(name, _)| saved.get(name).is_none() && wanted(name));
    let key = |(key, value): (Key, &Value)| Setting {
        value: hidden(key.name(), value),
        key: key.to_string(),
        source: "config.yaml",
    };
    Ok((saved.iter().map(|pair| variable(".env", pair)))
        .chain(only_exported.map(|pair| variable("exported", pair)))
        .chain(Key::leaves(config.yaml.root()).into_iter().filter(|(_, value)| !value.is_null()).map(key))
        .collect())
}

pub(super) fn check(home: &Home, json: bool) -> Result<()> {
    let config = load_config();
    let unused = config.as_ref().ok().map(known_settings::unused).transpose()?.unwrap_or_default();
    let warnings = Vec::from_iter(known_settings::repeated_keys(home).unwrap_or_default());
    let validation = Validation::of(config);
    let faults: Vec<_> = validation.faults().collect();
    let all = json!({
        "faults": faults, "warnings": warnings, "unused": unused,
        "has_model": validation.has_model, "has_platform": validation.has_platform,
    });
    show(&all, json, || {
        let mut lines: Vec<_> = faults.iter().map(|fault| format!("Wrong: {fault}")).collect();
        lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
        for one in &unused {
            lines.push(format!("{}: {one}", if one.is_safety { "Protects nothing" } else { "No effect" }));
        }
        if faults.is_empty() {
            lines.push(match validation.why_start_would_fail() {
                Some(obstacle) => format!("No value is wrong, but {obstacle}; run `hermes setup`."),
                None => "No value is wrong.".into(),
            });
        }
        lines.join("\n")
    })?;
    ensure!(faults.is_empty(), "the settings need mending; use `hermes config set` or `hermes config edit`");
    Ok(())
}

pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
