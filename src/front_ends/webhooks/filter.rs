//! A route's filters, which decide from a delivery's fields, event and headers whether it is wanted.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use axum::http::HeaderMap;
use hermes_base::{Home, expand_tilde, read_text};
use hermes_config::read_section;
use regex::Regex;
use serde_json::Value;

use crate::{
    payload::{Payload, as_text, find},
    signature::header,
};

pub(crate) enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
    Field(String, Test),
}

/// Values are compared as text, since a form has no numbers and YAML makes one of any id.
pub(crate) enum Test {
    Exists(bool),
    In(Vec<String>),
    NotEquals(String),
    Contains(String),
    InFile(PathBuf),
    Matches(Regex),
}

impl Filter {
    /// All the filters of a list must hold, and so must all the tests in one filter.
    pub(crate) fn new(written: &Value, home: &Home) -> Result<Self> {
        let each = |filters: &[Value]| filters.iter().map(|one| Self::new(one, home)).collect::<Result<Vec<_>>>();
        let keys = match written {
            Value::Array(filters) => return Ok(Self::All(each(filters)?)),
            Value::Object(keys) => keys,
            _ => bail!("{written} is no filter; write one as `{{field: action, equals: opened}}`"),
        };
        let mut parts = Vec::new();
        for (key, value) in keys.iter().filter(|(key, _)| *key != "field") {
            parts.push(match key.as_str() {
                "all" => Self::new(value, home)?,
                "any" => Self::Any(each(value.as_array().context("`any` takes a list of filters")?)?),
                "not" => Self::Not(Self::new(value, home)?.into()),
                _ => {
                    let test = Test::new(key, value, home).with_context(|| format!("`{key}`"))?;
                    let field = written["field"].as_str().with_context(|| format!("`{key}` needs a `field`"))?;
                    Self::Field(field.trim().into(), test)
                }
            });
        }
        ensure!(!parts.is_empty(), "{written} tests nothing; add a test such as `equals`");
        Ok(Self::All(parts))
    }

    /// It blocks, and fails if the file of an `in_file` cannot be read.
    pub(crate) fn matches(&self, payload: &Payload, headers: &HeaderMap) -> Result<bool> {
        let each = |filters: &[Self]| filters.iter().map(|it| it.matches(payload, headers)).collect::<Result<Vec<_>>>();
        Ok(match self {
            Self::All(filters) => !each(filters)?.contains(&false),
            Self::Any(filters) => each(filters)?.contains(&true),
            Self::Not(filter) => !filter.matches(payload, headers)?,
            Self::Field(field, test) => test.holds_for(look_up(field, payload, headers).as_deref())?,
        })
    }
}

impl Test {
    fn new(name: &str, value: &Value, home: &Home) -> Result<Self> {
        let text = as_text(value).into_owned();
        Ok(match name {
            "exists" => Self::Exists(read_section(value).ok().context("it must be true or false")?),
            "missing" => Self::Exists(!read_section::<bool>(value).ok().context("it must be true or false")?),
            "equals" => Self::In(vec![text]),
            "not_equals" => Self::NotEquals(text),
            "contains" => Self::Contains(text),
            "in" => Self::In(texts(value.as_array().context("it must be a list")?)),
            "in_file" => Self::InFile(home.path().join(expand_path(&text, home)?)),
            "regex" => Self::Matches(Regex::new(&text)?),
            _ => {
                bail!("there is no such test; use equals, not_equals, contains, in, in_file, regex, exists or missing")
            }
        })
    }

    fn holds_for(&self, value: Option<&Value>) -> Result<bool> {
        let Some(value) = value else { return Ok(matches!(self, Self::Exists(false) | Self::NotEquals(_))) };
        let text = as_text(value).into_owned();
        Ok(match self {
            Self::Exists(is_wanted) => *is_wanted,
            Self::In(choices) => choices.contains(&text),
            Self::NotEquals(other) => text != *other,
            Self::Contains(part) => match value {
                Value::Array(items) => texts(items).contains(part),
                Value::Object(fields) => fields.contains_key(part),
                _ => text.contains(part),
            },
            Self::InFile(path) => values_in(path)?.contains(&text),
            Self::Matches(pattern) => pattern.is_match(&text),
        })
    }
}

/// In a route, `~/.hermes` stands for the profile's home, wherever that is.
pub(crate) fn expand_path(written: &str, home: &Home) -> Result<PathBuf> {
    match written.trim().strip_prefix("~/.hermes/") {
        Some(rest) => Ok(home.join(rest)),
        None => expand_tilde(written.trim()),
    }
}

fn look_up<'a>(field: &str, payload: &'a Payload, headers: &HeaderMap) -> Option<Cow<'a, Value>> {
    let Payload { fields, event } = payload;
    match field.split_once('.').unwrap_or((field, "")) {
        ("event" | "event_type", "") => Some(Cow::Owned(event.as_str().into())),
        ("headers", name) => header(headers, name).map(|value| Cow::Owned(value.into())),
        ("payload", path) => find(fields.get("payload").unwrap_or(fields), path).map(Cow::Borrowed),
        _ => find(fields, field).map(Cow::Borrowed),
    }
}

/// The items of a JSON list, the keys of a JSON object, or else the file's lines.
fn values_in(path: &Path) -> Result<Vec<String>> {
    let text =
        read_text(path)?.with_context(|| format!("there is no file {}, which a filter names", path.display()))?;
    Ok(match serde_json::from_str(&text) {
        Ok(Value::Array(items)) => texts(&items),
        Ok(Value::Object(fields)) => fields.into_iter().map(|(key, _)| key).collect(),
        _ => text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect(),
    })
}

fn texts(values: &[Value]) -> Vec<String> {
    values.iter().map(|value| as_text(value).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filter(written: &Value) -> Result<Filter> {
        Filter::new(written, &Home::at("/nowhere".as_ref()))
    }

    #[test]
    fn each_test_and_each_way_to_join_them_decides_as_it_reads() {
        let fields = json!({"action": "opened", "pr": {"number": 7, "labels": ["bug"], "draft": false}});
        let payload = Payload { fields, event: "pull_request".into() };
        let headers = HeaderMap::from_iter([("x-team".parse().unwrap(), "ops".parse().unwrap())]);
        for (written, expected) in [
            (json!({"field": "action", "equals": "opened"}), true),
            (json!({"field": "payload.pr.number", "in": ["7", 8]}), true),
            (json!({"field": "pr.draft", "not_equals": false}), false),
            (json!({"field": "absent", "not_equals": 1}), true),
            (json!({"field": "pr.labels", "contains": "bu"}), false),
            (json!({"field": "pr.labels.0", "contains": "bu"}), true),
            (json!({"field": "event", "regex": "^pull_"}), true),
            (json!({"field": "headers.X-Team", "exists": true, "equals": "dev"}), false),
            (json!({"not": {"field": "pr.title", "missing": true}}), false),
            (json!({"any": [{"field": "a", "exists": true}, {"field": "headers.X-Team", "equals": "ops"}]}), true),
            (json!([{"field": "action", "exists": true}, {"all": [{"field": "a", "exists": true}]}]), false),
        ] {
            assert_eq!(filter(&written).unwrap().matches(&payload, &headers).unwrap(), expected, "{written}");
        }
        let not_listed = filter(&json!({"not": {"field": "action", "in_file": "gone.txt"}})).unwrap();
        assert!(not_listed.matches(&payload, &headers).is_err());
    }

    #[test]
    fn a_filter_that_could_not_work_is_refused() {
        for written in [
            json!("action == opened"),
            json!({"field": "action"}),
            json!({"equals": 1}),
            json!({"field": "action", "equal": 1}),
            json!({"field": "action", "regex": "("}),
            json!({"field": "action", "in": "opened"}),
        ] {
            assert!(filter(&written).is_err(), "{written}");
        }
    }
}
