//! `config.yaml`, from which each part of the program takes its own keys. Unknown keys are ignored.

use std::path::Path;

use anyhow::{Result, bail};
use hermes_adapter::{Platform, Vars};
use hermes_base::{notice_error, read_text, secrets};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use crate::{
    dotenv,
    key::Key,
    lenient::{as_text, is_set},
    platforms::{Platforms, home_thread_variable},
    setting_names::Spellings,
    typed::Reader,
    wrong_value::Source,
};

/// The whole file, or one section of it.
#[derive(Default, serde::Deserialize)]
pub struct Yaml(Value);

impl Yaml {
    pub fn load(path: &Path, vars: &Vars) -> Result<Self> {
        Self::parse(&read_text(path)?.unwrap_or_default(), path, vars)
    }

    pub(crate) fn parse(text: &str, path: &Path, vars: &Vars) -> Result<Self> {
        let mut root = tree(text, path)?;
        expand_references(&mut root, "", vars);
        Ok(Self(root))
    }

    pub fn root(&self) -> &Value {
        &self.0
    }

    /// Reads keys of the whole file. The fields of `T` are those at its top, which may also stand under `gateway:`.
    /// Only [`Config::keys`](crate::Config::keys) knows the platforms for a [`ByPlatform`](crate::ByPlatform).
    pub fn keys<T: DeserializeOwned>(&self) -> Result<T> {
        self.keys_with_platforms(Platforms(&[]))
    }

    pub(crate) fn keys_with_platforms<T: DeserializeOwned>(&self, platforms: Platforms) -> Result<T> {
        let reader = Reader::new(&self.0, "", Source::Yaml);
        Reader { under_gateway: &self.0["gateway"], platforms: platforms.0, ..reader }.read()
    }

    /// Reads this section, which has the dotted `name` in the file.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        Reader::new(&self.0, name, Source::Yaml).read()
    }

    /// The sections in this list, of which a single one may stand without its dash.
    pub fn entries(&self, name: &str) -> Result<Vec<Self>> {
        if self.0.is_object() {
            return Ok(vec![Self(self.0.clone())]);
        }
        Ok(self.read::<Option<_>>(name)?.unwrap_or_default())
    }

    /// This section, in which each key that is not set has the value of its first other spelling that is.
    pub fn respelled(&self, spellings: &Spellings) -> Self {
        let Some(mut fields) = self.0.as_object().cloned() else { return Self::default() };
        for (key, others) in spellings {
            let mut values = [key].into_iter().chain(*others).map(|spelling| &self.0[*spelling]);
            if let Some(value) = values.find(|value| is_set(value)) {
                fields.insert(key.to_string(), value.clone());
            }
        }
        Self(fields.into())
    }

    /// The value of a dotted key, which may also stand under `gateway:`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Reader::new(self.find(key), key, Source::Yaml).read()
    }

    /// Reads the section with this dotted name at the top, and that under `gateway:`, as far as they hold keys.
    pub(crate) fn sections<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let found = [&self.0, &self.0["gateway"]].map(|root| name.split('.').fold(root, |section, key| &section[key]));
        found.into_iter().filter(|it| it.is_object()).map(|it| Reader::new(it, name, Source::Yaml).read()).collect()
    }

    /// The variables that this file stands in for: single values at the top, and each platform's block.
    pub fn variables(&self, platforms: Platforms) -> Vars {
        let mut vars = Vars::default();
        for platform in platforms.iter() {
            self.add_variables_of(platform, &mut vars);
        }
        for (key, value) in variables_in(&self.0) {
            vars.set(key, value);
        }
        vars
    }

    fn add_variables_of(&self, platform: &Platform, vars: &mut Vars) {
        let block = format!("platforms.{}", platform.name);
        for section in [platform.name, &block, &format!("{block}.extra")] {
            for (key, value) in variables_in(self.find(section)) {
                vars.set(platform.variable(key), value);
            }
        }
        let mut set_from_key = |variable: &str, key: &str| {
            vars.set(variable, as_variable(self.find(&format!("{block}.{key}"))).unwrap_or_default());
        };
        if let Some(secret) = platform.credentials.iter().find(|credential| credential.secret) {
            set_from_key(secret.variable, "token");
        }
        set_from_key(platform.home_variable, "home_channel.chat_id");
        set_from_key(&home_thread_variable(platform), "home_channel.thread_id");
    }

    /// The value of a dotted key at the top, or else under `gateway:`, or else null.
    fn find(&self, key: &str) -> &Value {
        for root in [&self.0, &self.0["gateway"]] {
            let value = key.split('.').fold(root, |section, name| &section[name]);
            if is_set(value) {
                return value;
            }
        }
        &Value::Null
    }
}

/// The file's values as they are written, with `${NAME}` still in them.
pub fn tree(text: &str, path: &Path) -> Result<Value> {
    // The parser's own report quotes the lines around the fault, which may hold a secret.
    let root: Value = parse_with(text, DuplicateKeyPolicy::LastWins).map_err(|error| {
        notice_error!("file-not-yaml", path = path.display().to_string(), cause = error.without_snippet().to_string())
    })?;
    if !root.is_object() && !root.is_null() {
        bail!(notice_error!("file-not-settings", path = path.display().to_string()));
    }
    Ok(root)
}

/// A warning if the file repeats a key, with the settings that this loses. As in PyYAML, only the last one counts.
pub fn repeated_keys(text: &str) -> Option<String> {
    let error = parse_with(text, DuplicateKeyPolicy::Error).err()?;
    let serde_saphyr::Error::DuplicateMappingKey { key, location } = error.without_snippet() else { return None };
    let key = key.as_deref().unwrap_or_default();
    let mut warning = format!("config.yaml, line {}: `{key}` is repeated, and only the last counts", location.line());
    let first = parse_with(text, DuplicateKeyPolicy::FirstWins).ok()?;
    let last = parse_with(text, DuplicateKeyPolicy::LastWins).ok()?;
    let mut lost = Vec::new();
    for (key, value) in Key::leaves(&first) {
        if key.find(&last) != Some(value) {
            lost.push(format!("`{key}`"));
        }
    }
    if !lost.is_empty() {
        warning.push_str(&format!(", so the earlier {} has no effect", lost.join(", ")));
    }
    Some(format!("{warning}; merge them"))
}

fn parse_with(text: &str, duplicate_keys: DuplicateKeyPolicy) -> Result<Value, Box<serde_saphyr::Error>> {
    let options = serde_saphyr::options! {
        duplicate_keys: duplicate_keys,
        // An id such as 007 keeps its zeros, and is still read as a number where one is wanted.
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        bom_inside_document_as_content: true,
    };
    Ok(serde_saphyr::from_str_with_options(text, options)?)
}

/// Expands `${NAME}` in every string, and learns the secrets among them.
fn expand_references(value: &mut Value, key: &str, vars: &Vars) {
    match value {
        Value::String(text) => {
            *text = dotenv::expand(text, vars);
            secrets::register_if_secret(key, text);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| expand_references(item, key, vars)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| expand_references(value, key, vars)),
        _ => {}
    }
}

/// The keys of a section whose values a variable could hold.
fn variables_in(section: &Value) -> impl Iterator<Item = (&str, String)> {
    let fields = section.as_object().into_iter().flatten();
    fields.filter_map(|(key, value)| Some((key.as_str(), as_variable(value)?)))
}

/// A variable holds a list with commas between its items.
fn as_variable(value: &Value) -> Option<String> {
    match value {
        Value::Array(items) => Some(items.iter().filter_map(as_variable).collect::<Vec<_>>().join(",")),
        _ => as_text(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::edit_list;

    #[test]
    fn a_file_means_the_same_with_quoted_values_and_any_line_ends() {
        for text in ["n: 60\nb: true", "n: '60'\rb: \"True\"\r", "\u{feff}n: \"60\" # s\r\nb: on\r\n"] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text).unwrap();
            let yaml = Yaml::load(file.path(), &Vars::default()).unwrap();
            assert_eq!((yaml.get("n").unwrap(), yaml.get("b").unwrap()), (Some(60), Some(true)), "{text}");
            assert_eq!(read_text(file.path()).unwrap().unwrap().lines().count(), 2);
        }
    }

    fn parsed(text: &str) -> Yaml {
        Yaml::parse(text, Path::new("config.yaml"), &Vars::default()).unwrap_or_else(|error| panic!("{text}: {error}"))
    }

    #[test]
    fn what_pyyaml_takes_means_the_same_here_at_any_depth() {
        #[derive(Debug, Default, PartialEq, serde::Deserialize)]
        #[serde(default)]
        struct Section {
            flag: bool,
            count: u32,
            ids: Vec<String>,
            note: String,
        }
        let expected = Section { flag: true, count: 1000, ids: vec!["file".into(), "12306".into()], note: "".into() };
        for text in [
            "s: {flag: yes, count: 1_000, ids: [file, 12306], note: ~}",
            "s: {flag: 'On', count: '1000', ids: '[\"file\",\"12306\"]', note: null}",
            "s: {flag: 1, count: 1000.0, ids: \"['file', '12306']\"}\nlimit: .inf\nsince: 2026-01-01",
            "s:\n  flag: TRUE\n  count: 0x3e8\n  ids: file, 12306\n  note:\n",
            "---\nbase: &b {flag: on, count: 5}\ns:\n  <<: *b\n  count: 1000\n  ids:\n  - file\n  - # old\n  - !!str 12306\n...\n",
            "s: {note: lost}\ns: {flag: no, flag: yes, count: 1000, ids: [file, 12306]}",
        ] {
            assert_eq!(parsed(text).get::<Section>("s").unwrap().as_ref(), Some(&expected), "{text}");
        }
        assert_eq!(parsed("ids: [007]").get::<Vec<String>>("ids").unwrap().unwrap(), ["007"]);
    }

    #[test]
    fn a_value_whose_meaning_is_not_plain_is_refused() {
        let yaml = parsed("a: maybe\nb: 1.5\nc: rm -rf\nd: '[file'");
        assert!(yaml.get::<bool>("a").is_err() && yaml.get::<u32>("b").is_err());
        assert!(yaml.get::<Vec<String>>("c").is_err() && yaml.get::<Vec<String>>("d").is_err());
    }

    #[test]
    fn of_several_spellings_the_first_that_is_set_counts() {
        let spellings: &Spellings = &[("url", &["api", "address"])];
        for (text, expected) in [("{address: c, url: a}", "a"), ("{address: c, api: b, url: ''}", "b")] {
            assert_eq!(parsed(text).respelled(spellings).root()["url"], expected, "{text}");
        }
    }

    #[test]
    fn a_list_is_set_in_any_layout_and_comments_stay() {
        for text in
            ["", "# mine\n", "x: 1 # mine\n", "a:\n", "a:\n  b:\n  - old\n  c: 1 # mine\n", "a: {b: [old]}\nx: 1"]
        {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text).unwrap();
            edit_list(file.path(), "a.b", |_| vec!["one".into(), "two".into()])
                .unwrap_or_else(|error| panic!("{text}: {error:#}"));
            let yaml = Yaml::load(file.path(), &Vars::default()).unwrap();
            assert_eq!(yaml.get::<Vec<String>>("a.b").unwrap().unwrap(), ["one", "two"], "{text}");
            assert_eq!(std::fs::read_to_string(&file).unwrap().contains("# mine"), text.contains("# mine"), "{text}");
        }
    }
}
