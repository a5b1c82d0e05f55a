//! Changes `config.yaml`, and keeps the rest of the file with its comments.
//!
//! Invariant: the new text is read back first, and is refused unless it means the old one with just that change.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hermes_adapter::Vars;
use hermes_base::{notice_error, read_text, replace_text};
use serde_json::{Map, Value, json};
use yaml_edit::{YamlFile, path::YamlPath};

use crate::{
    key::Key,
    yaml::{self, Yaml},
};

/// Sets each dotted key, or removes it if its value is null. All are changed or none, and a broken file is left as it
/// is.
pub fn set_keys(path: &Path, changes: &[(&str, Value)]) -> Result<()> {
    let mut text = read_text(path)?.unwrap_or_default();
    for (key, value) in changes {
        text = with_key(&text, path, &key.parse()?, value)?;
    }
    replace_text(path, &text)
}

/// Replaces the list of words at `key`.
pub fn edit_list(path: &Path, key: &str, edit: impl FnOnce(Option<Vec<String>>) -> Vec<String>) -> Result<()> {
    let list = edit(Yaml::load(path, &Vars::default())?.get(key)?);
    set_keys(path, &[(key, list.into())])
}

/// What [`set_keys`] would make of the text of the file at `path`.
pub fn with_key(text: &str, path: &Path, key: &Key, value: &Value) -> Result<String> {
    let mut root = yaml::tree(text, path)?;
    let key = if value.is_null() { key.as_written_in(&root) } else { key.clone() };
    if value.is_null() && key.find(&root).is_none() {
        return Ok(text.into());
    }
    // `model: name` is short for `model.default`, and is written out before `model` gets a second key.
    let mut text = text.to_owned();
    if key.names().len() > 1 && key.names()[0] == "model" && root["model"].is_string() {
        text = format!("\n{text}").replacen("\nmodel:", "\nmodel:\n  default:", 1).split_off(1);
        root["model"] = json!({"default": root["model"]});
    }
    edited(&text, path, root, &key, value).with_context(|| {
        let (key, path) = (key.to_string(), path.display().to_string());
        match yaml::repeated_keys(&text) {
            Some(repeated) => notice_error!("setting-repeated", key = key, path = path, repeated = repeated),
            None => notice_error!("setting-unchangeable", key = key, path = path),
        }
    })
}

/// Makes the change both in `text` and in `root`, which holds its values, and checks that they still agree.
fn edited(text: &str, path: &Path, mut root: Value, key: &Key, value: &Value) -> Result<String> {
    let unusual = || notice_error!("setting-layout");
    let file: YamlFile = text.parse().ok().with_context(unusual)?;
    if value.is_null() || value.is_object() {
        remove(&file, &mut root, key)?;
    }
    for (key, value) in key.clone().leaves_of(value) {
        if !value.is_null() {
            put(&file, &mut root, &key, value)?;
        }
    }
    let edited = format!("{}\n", file.to_string().trim_end_matches('\n'));
    let read_back = yaml::tree(&edited, path).ok().with_context(unusual)?;
    ensure!(Key::leaves(&read_back) == Key::leaves(&root), unusual());
    Ok(edited)
}

fn put(file: &YamlFile, root: &mut Value, key: &Key, value: &Value) -> Result<()> {
    let node = format!("value: {}", on_one_line(value)).parse::<YamlFile>()?.ensure_document().try_get_path("value")?;
    file.ensure_document().try_set_path(&escaped(key), node)?;
    let mut place = root;
    for name in key.names() {
        if !place.is_object() {
            *place = Map::new().into();
        }
        place = &mut place[name];
    }
    *place = value.clone();
    Ok(())
}

/// Removes a key. If it is the last in its section, the section is removed too.
fn remove(file: &YamlFile, root: &mut Value, key: &Key) -> Result<()> {
    let Some((name, above)) = key.names().split_last() else { return Ok(()) };
    let section = above.iter().try_fold(&mut *root, |value, name| value.get_mut(name));
    let Some(Value::Object(section)) = section else { return Ok(()) };
    if !section.contains_key(name) {
        return Ok(());
    }
    if let Some(parent) = key.parent()
        && section.len() == 1
    {
        return remove(file, root, &parent);
    }
    section.shift_remove(name);
    file.ensure_document().try_remove_path(&escaped(key))?;
    Ok(())
}

/// Writes a value as JSON, which is YAML on one line and so fits at any depth. A plain word gets no quotes.
fn on_one_line(value: &Value) -> String {
    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_alphabetic() || c == '/')
            && text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
            && serde_saphyr::from_str::<Value>(text).is_ok_and(|read| read == *value)
    };
    match value {
        Value::String(text) if is_plain(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(on_one_line).collect::<Vec<_>>().join(", ")),
        _ => value.to_string(),
    }
}

/// The key as a path for `yaml_edit`, which would take brackets and bare numbers as indices unless they are escaped.
fn escaped(key: &Key) -> String {
    let escape = |name: &String| name.chars().flat_map(|c| ['\\', c]).collect::<String>();
    key.names().iter().map(escape).collect::<Vec<_>>().join(".")
}
