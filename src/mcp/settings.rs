//! Reads which servers there are: those under `mcp_servers` in `config.yaml`, and those in `mcp.json`, as other MCP
//! clients write it.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use globset::{Glob, GlobSet};
use hermes_adapter::{Vars, net};
use hermes_base::{MCP_FILE, NoticeError, notice_error, read_text, secrets};
use hermes_config::{Config, SettingNames, Text, dotenv, hidden, read_section};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::{names::label, tool::Tool};

pub const SECTION: &str = "mcp_servers";
/// The names that other clients give to that section in `mcp.json`.
const FILE_SECTIONS: [&str; 3] = ["mcpServers", "servers", SECTION];
pub(crate) const MAX_SERVERS: usize = 50;
pub(crate) const PROXY_VARIABLE: &str = "MCP_PROXY";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    mcp_servers: BTreeMap<String, Value>,
}

/// The keys of one server. Other clients give the `Value`s among them several shapes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerKeys {
    enabled: Option<bool>,
    disabled: bool,
    command: Option<Text>,
    args: Value,
    env: BTreeMap<String, Option<Text>>,
    cwd: Option<Text>,
    sandbox: Option<bool>,
    url: Option<Text>,
    headers: BTreeMap<String, Option<Text>>,
    /// These three are read only to tell that hermes cannot use the server.
    transport: Value,
    r#type: Value,
    auth: Value,
    timeout: Option<f64>,
    connect_timeout: Option<f64>,
    tools: ToolKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolKeys {
    include: Value,
    exclude: Value,
    ask: Value,
    trust: Value,
}

pub fn declare_settings(names: &mut SettingNames) {
    names.add_keys::<Keys>();
    names.add_keys_in::<ServerKeys>(&format!("{SECTION}.*"));
    names.variables.insert(PROXY_VARIABLE.into());
}

/// It has no `Debug`, because it holds secrets.
pub struct ServerSettings {
    pub name: String,
    pub is_enabled: bool,
    pub transport: Transport,
    pub timeout: Duration,
    pub connect_timeout: Duration,
    include: GlobSet,
    exclude: GlobSet,
    ask: GlobSet,
    trust: GlobSet,
    /// The settings as JSON with sorted keys, to tell whether they have changed, and whether a cached tool list belongs
    /// to them.
    pub(super) raw: String,
}

pub enum Transport {
    Stdio(Program),
    Http {
        url: Url,
        headers: Vec<(String, String)>,
    },
    /// The server needs a feature that hermes lacks. That must not keep hermes or the other servers from starting.
    Unsupported(NoticeError),
}

pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub is_sandboxed: bool,
}

/// All servers, sorted by name. If both files have a server of one name, the one in `config.yaml` is used.
pub fn read(config: &Config) -> Result<Vec<ServerSettings>> {
    let mut raw = BTreeMap::new();
    let file = read_file(config)?;
    for section in FILE_SECTIONS {
        for (name, fields) in servers_in(&file[section])? {
            raw.insert(name.to_owned(), (expanded(fields, &config.vars), MCP_FILE));
        }
    }
    let in_config = config.keys::<Keys>()?.mcp_servers;
    raw.extend(in_config.into_iter().map(|(name, fields)| (name, (fields, "config.yaml"))));
    ensure!(raw.len() <= MAX_SERVERS, notice_error!("mcp-too-many", count = MAX_SERVERS));

    let mut names = HashMap::new();
    let read = |(name, (fields, file)): (String, (Value, &str))| {
        if let Some(other) = names.insert(label(&name), name.clone()) {
            bail!(notice_error!("mcp-same-tool-names", other = other, name = name));
        }
        ServerSettings::new(&name, &fields).with_context(|| notice_error!("mcp-in-file", name = &name, file = file))
    };
    raw.into_iter().map(read).collect()
}

/// The content of `mcp.json`, or null if the file is missing or empty.
pub fn read_file(config: &Config) -> Result<Value> {
    let path = config.home.join(MCP_FILE);
    let text = read_text(&path)?.filter(|text| !text.trim().is_empty());
    let Some(text) = text else { return Ok(Value::Null) };
    let file: Value = serde_json::from_str(&text)
        .with_context(|| notice_error!("file-not-json", path = path.display().to_string()))?;
    // Servers under any other key would be ignored silently, so that is an error.
    let has_section = FILE_SECTIONS.iter().any(|section| file[section].is_object() || file[section].is_array());
    let is_blank = file.as_object().is_some_and(|fields| fields.values().all(Value::is_null));
    ensure!(has_section || is_blank, notice_error!("mcp-none-named", path = path.display().to_string()));
    Ok(file)
}

/// A section of `mcp.json` maps names to servers, or is a list of servers that each have a `name`.
fn servers_in(section: &Value) -> Result<BTreeMap<&str, &Value>> {
    let by_name = section.as_object().into_iter().flatten();
    let mut servers: BTreeMap<_, _> = by_name.map(|(name, fields)| (name.as_str(), fields)).collect();
    for fields in section.as_array().into_iter().flatten() {
        let name = fields["name"].as_str().with_context(|| notice_error!("mcp-nameless", file = MCP_FILE))?;
        ensure!(servers.insert(name, fields).is_none(), notice_error!("mcp-same-name", file = MCP_FILE, name = name));
    }
    Ok(servers)
}

/// Removes the server from the content of `mcp.json`, and says whether it was there.
pub fn remove_from_file(file: &mut Value, name: &str) -> bool {
    let before = file.clone();
    for section in FILE_SECTIONS {
        match file.get_mut(section) {
            Some(Value::Object(servers)) => drop(servers.shift_remove(name)),
            Some(Value::Array(servers)) => servers.retain(|fields| fields["name"] != name),
            _ => {}
        }
    }
    *file != before
}

impl ServerSettings {
    pub fn new(name: &str, fields: &Value) -> Result<Self> {
        let keys: ServerKeys = read_section(fields)?;
        let mut sorted = fields.clone();
        sorted.sort_all_objects();
        Ok(Self {
            name: name.into(),
            is_enabled: keys.enabled != Some(false) && !keys.disabled,
            timeout: duration(keys.timeout.unwrap_or(300.0), "timeout")?,
            connect_timeout: duration(keys.connect_timeout.unwrap_or(60.0), "connect_timeout")?,
            include: patterns(&keys.tools.include, "include")?,
            exclude: patterns(&keys.tools.exclude, "exclude")?,
            ask: patterns(&keys.tools.ask, "ask")?,
            trust: patterns(&keys.tools.trust, "trust")?,
            transport: Transport::new(keys)?,
            raw: sorted.to_string(),
        })
    }

    /// Whether `tools.include` and `tools.exclude` let this tool through. All patterns match the server's original name
    /// for a tool.
    pub(super) fn includes(&self, tool: &str) -> bool {
        (self.include.is_empty() || self.include.is_match(tool)) && !self.exclude.is_match(tool)
    }

    /// Whether `tools.ask` lists this tool.
    pub fn is_listed_under_ask(&self, tool: &str) -> bool {
        self.ask.is_match(tool)
    }

    pub fn needs_approval(&self, tool: &Tool) -> bool {
        self.is_listed_under_ask(&tool.own_name) || !(tool.reads_only || self.trust.is_match(&tool.own_name))
    }
}

impl PartialEq for ServerSettings {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.raw) == (&other.name, &other.raw)
    }
}

impl Transport {
    fn new(keys: ServerKeys) -> Result<Self> {
        let is = |value: &Value, word: &str| value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word));
        if let Some(Text(url)) = keys.url {
            if is(&keys.transport, "sse") || is(&keys.r#type, "sse") {
                return Ok(Self::Unsupported(notice_error!("mcp-no-sse")));
            }
            if is(&keys.auth, "oauth") {
                return Ok(Self::Unsupported(notice_error!("mcp-no-oauth")));
            }
            let url = net::web_address(&url).with_context(|| notice_error!("mcp-partial-url"))?;
            url.query_pairs().for_each(|(name, value)| secrets::register_if_secret(&name, &value));
            return Ok(Self::Http { url, headers: pairs(keys.headers) });
        }
        Ok(Self::Stdio(Program {
            command: keys.command.with_context(|| notice_error!("mcp-no-command"))?.into(),
            args: words(&keys.args, "args")?,
            env: pairs(keys.env),
            cwd: keys.cwd.map(String::from),
            is_sandboxed: keys.sandbox != Some(false),
        }))
    }

    /// The transport for display, without secrets. A URL is cut to its origin, since the rest may hold a key.
    pub fn shown(&self) -> String {
        match self {
            Self::Stdio(Program { command, args, .. }) => {
                let words = hidden("", &[command].into_iter().chain(args).cloned().collect());
                words.as_array().into_iter().flatten().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
            }
            Self::Http { url, .. } => url.origin().ascii_serialization(),
            Self::Unsupported(reason) => reason.to_string(),
        }
    }
}

fn expanded(value: &Value, vars: &Vars) -> Value {
    match value {
        Value::String(text) => dotenv::expand(text, vars).into(),
        Value::Array(items) => items.iter().map(|item| expanded(item, vars)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), expanded(value, vars))).collect(),
        other => other.clone(),
    }
}

fn duration(seconds: f64, key: &str) -> Result<Duration> {
    ensure!(seconds > 0.0 && seconds <= 86_400.0, notice_error!("mcp-not-seconds", key = key));
    Ok(Duration::from_secs_f64(seconds))
}

fn patterns(value: &Value, key: &str) -> Result<GlobSet> {
    let mut patterns = GlobSet::builder();
    for pattern in words(value, key)? {
        patterns.add(Glob::new(pattern.trim())?);
    }
    Ok(patterns.build()?)
}

/// The items of a list, or the words of a line that is split as a shell would.
fn words(value: &Value, key: &str) -> Result<Vec<String>> {
    let text = |value: &Value| read_section::<Text>(value).ok().map(String::from);
    let words = match value {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(text).collect(),
        _ => text(value).and_then(|line| shlex::split(&line)),
    };
    words.with_context(|| notice_error!("mcp-not-words", key = key))
}

/// The names that have a value. The secrets among them are registered for redaction.
fn pairs(map: BTreeMap<String, Option<Text>>) -> Vec<(String, String)> {
    let pairs: Vec<_> = map.into_iter().filter_map(|(name, value)| Some((name, value?.0))).collect();
    pairs.iter().for_each(|(name, value)| secrets::register_if_secret(name, value));
    pairs
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_server_is_read_as_people_and_other_clients_write_it() {
        let fields = json!({
            "command": "x", "args": "-p 81 'a b'", "env": {"PORT": 8, "EMPTY": "", "UNSET": null}, "sandbox": "off",
            "timeout": "2.5", "type": "stdio", "tools": ["*"],
        });
        let settings = ServerSettings::new("demo", &fields).unwrap();
        assert!(settings.is_enabled && settings.includes("any") && settings.timeout == Duration::from_millis(2500));
        let Transport::Stdio(program) = settings.transport else { panic!("it has a command") };
        assert_eq!(program.args, ["-p", "81", "a b"]);
        assert_eq!(program.env, [("EMPTY".into(), "".into()), ("PORT".into(), "8".into())]);
        assert!(!program.is_sandboxed);
    }
}
