//! Loads the environment, `.env` and `config.yaml` into a [`Config`], which never changes.

use anyhow::{Context, Result, bail};
use hermes_adapter::Vars;
use hermes_base::{Home, Language, configured_zone_name, notice_error, read_text, secrets, zone};
use hermes_types::Caller;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;

use crate::{
    chats::Chats,
    dotenv,
    environment::exported,
    file_versions::FileVersions,
    multiplex::{Multiplex, is_served_by_default, machine_variables, without_bots},
    platforms::Platforms,
    settings::{Keys, Variables},
    typed::{read_prefixed_variables, read_variables},
    yaml::Yaml,
};

pub struct Config {
    pub home: Home,
    /// Strongest first: `.env`, the environment, then what `config.yaml` says of variables and platforms.
    pub vars: Vars,
    /// Each part of the program reads its own keys from this when it starts.
    pub yaml: Yaml,
    pub platforms: Platforms,
    pub chats: Chats,
    /// What follows `SOUL.md` in every prompt.
    pub system_prompt: Option<String>,
    pub zone: TimeZone,
    /// Without one, notices follow the language that each person writes.
    pub language: Option<Language>,
    /// Off only for load tests.
    pub rate_limits: bool,
    /// The other profiles that this one's gateway serves.
    pub multiplex: Multiplex,
    /// Whether these are the settings of a profile that the default profile's gateway serves. Of the environment, they
    /// hold only what describes the machine.
    pub is_further_agent: bool,
    /// The versions of the files just before they were read.
    pub file_versions: FileVersions,
}

/// What `.env` and `config.yaml` hold.
#[derive(Clone, PartialEq)]
pub struct ConfigTexts {
    pub dotenv: String,
    pub yaml: String,
}

impl Config {
    pub fn load(platforms: Platforms) -> Result<Self> {
        Self::load_at(platforms, Home::find()?, false)
    }

    pub fn load_at(platforms: Platforms, home: Home, is_further_agent: bool) -> Result<Self> {
        let file_versions = FileVersions::of(&home);
        let texts = ConfigTexts::read(&home)?;
        Self::from_files(platforms, home, &texts, file_versions, is_further_agent)
    }

    fn from_files(
        platforms: Platforms,
        home: Home,
        texts: &ConfigTexts,
        file_versions: FileVersions,
        is_further_agent: bool,
    ) -> Result<Self> {
        let environment = if is_further_agent {
            machine_variables(&exported())
        } else if is_served_by_default(&home) {
            without_bots(&exported(), platforms)
        } else {
            exported()
        };
        Ok(Self { file_versions, is_further_agent, ..Self::from_texts(platforms, home, texts, environment)? })
    }

    /// The same profile's settings, as a start would read them now.
    pub fn load_again(&self) -> Result<Self> {
        Self::load_at(self.platforms, self.home.clone(), self.is_further_agent)
    }

    /// Whether other agents run in the same process as this one.
    pub fn shares_gateway(&self) -> bool {
        self.is_further_agent || self.multiplex.is_on
    }

    /// The platforms on which routes give this profile chats of the default profile's bots. It reads that one's files.
    pub fn routed_platforms(&self) -> Vec<&'static str> {
        let default = is_served_by_default(&self.home).then(|| Self::load_at(self.platforms, self.home.root(), false));
        default.and_then(Result::ok).map(|it| it.multiplex.routes.platforms_of(self.home.profile())).unwrap_or_default()
    }

    /// The settings that are to replace these. A file that is being written anew is empty or missing for a while, and
    /// going by it would shut everybody out, lift a chat's allowlist, or send a chat with a model of its own or a routed
    /// chat to the main one.
    pub fn reload(&self) -> Result<Self> {
        let file_versions = FileVersions::of(&self.home);
        let texts = ConfigTexts::read(&self.home)?;
        if texts.dotenv.is_empty() && !self.file_versions.is_dotenv_empty() {
            bail!(notice_error!("file-emptied", path = self.home.dotenv().display().to_string()));
        }
        let has_own_models = self.chats.with_own_model().next().is_some();
        if texts.yaml.is_empty() && (has_own_models || !self.chats.allowlists.is_empty() || self.multiplex.is_on) {
            bail!(notice_error!("file-emptied", path = self.home.config_file().display().to_string()));
        }
        Self::from_files(self.platforms, self.home.clone(), &texts, file_versions, self.is_further_agent)
    }

    /// The settings as they would be if the home's files held `texts`.
    pub fn from_texts(platforms: Platforms, home: Home, texts: &ConfigTexts, exported: Vars) -> Result<Self> {
        let given = dotenv::load(&texts.dotenv, &home.dotenv(), exported)?;
        let yaml = Yaml::parse(&texts.yaml, &home.config_file(), &given)?;
        let mut vars = yaml.variables(platforms);
        for (name, value) in given.iter() {
            vars.set(name, value);
        }
        platforms.apply_other_spellings(&mut vars);
        for (name, value) in vars.iter() {
            secrets::register_if_secret(name, value);
        }

        let zone = match configured_zone_name(&vars) {
            Some(name) => zone(name).with_context(|| notice_error!("setting-zone"))?,
            None => TimeZone::system(),
        };
        let keys: Keys = yaml.keys()?;
        let variables: Variables = read_variables(&vars)?;
        let language = variables.hermes_language.or(keys.display.language);
        Ok(Self {
            platforms,
            chats: Chats::new(&yaml, platforms)?,
            system_prompt: keys.agent.system_prompt.map(String::from),
            language: language.and_then(|name| Language::named(&name.0)),
            rate_limits: variables.hermes_rate_limits.unwrap_or(true),
            multiplex: Multiplex::new(&home, &yaml, platforms)?,
            is_further_agent: false,
            file_versions: FileVersions::default(),
            home,
            vars,
            yaml,
            zone,
        })
    }

    /// Reads keys of `config.yaml`. The fields of `T` are those at the top of the file.
    pub fn keys<T: DeserializeOwned>(&self) -> Result<T> {
        self.yaml.keys_with_platforms(self.platforms)
    }

    /// Reads variables. `T` has `#[serde(rename_all = "SCREAMING_SNAKE_CASE")]`.
    pub fn variables<T: DeserializeOwned>(&self) -> Result<T> {
        read_variables(&self.vars)
    }

    /// Reads the variables `<PLATFORM>_<FIELD>`.
    pub fn platform_variables<T: DeserializeOwned>(&self, platform: &str) -> Result<T> {
        read_prefixed_variables(&self.vars, &self.platforms.variable(platform, ""))
    }

    /// The caller for the command line.
    pub fn operator(&self) -> Caller {
        Caller::operator(self.language.unwrap_or_default())
    }
}

impl ConfigTexts {
    pub fn read(home: &Home) -> Result<Self> {
        let dotenv = read_text(&home.dotenv())?.unwrap_or_default();
        let yaml = read_text(&home.config_file())?.unwrap_or_default();
        Ok(Self { dotenv, yaml })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use serde::Deserialize;

    use super::*;
    use crate::{lenient::Text, typed::ByPlatform};

    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Keys {
        agent: AgentKeys,
        platform_toolsets: ByPlatform<Vec<String>>,
        servers: HashMap<String, Server>,
    }

    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Server {
        port: u16,
        headers: HashMap<String, String>,
    }

    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct AgentKeys {
        max_turns: Option<u16>,
        mode: Mode,
        name: Option<Text>,
    }

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Mode {
        #[default]
        Queue,
        Steer,
        #[serde(alias = "false")]
        Off,
    }

    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
    struct Variables {
        enabled: Option<bool>,
        allowed_users: Vec<String>,
    }

    fn config(dotenv: &str, yaml: &str) -> Config {
        let texts = ConfigTexts { dotenv: dotenv.into(), yaml: yaml.into() };
        Config::from_texts(Platforms(&[]), Home::at("/nowhere".as_ref()), &texts, Vars::default()).unwrap()
    }

    fn error_in(yaml: &str) -> String {
        config("", yaml).keys::<Keys>().err().unwrap().to_string()
    }

    #[test]
    fn keys_are_read_as_people_type_them() {
        let yaml = "agent: {max_turns: '7', mode: off, name: 42}\nplatform_toolsets: {cli: 'web, file', other: 1}";
        let keys: Keys = config("", yaml).keys().unwrap();
        assert_eq!((keys.agent.max_turns, keys.agent.mode), (Some(7), Mode::Off));
        assert_eq!(keys.agent.name.unwrap().0, "42");
        assert_eq!(keys.platform_toolsets.0, [("cli".into(), vec!["web".into(), "file".into()])].into());
    }

    #[test]
    fn a_key_may_stand_under_gateway_beside_its_section_at_the_top() {
        let keys: Keys = config("", "agent: {mode: Steer}\ngateway: {agent: {max_turns: 3}}").keys().unwrap();
        assert_eq!((keys.agent.max_turns, keys.agent.mode), (Some(3), Mode::Steer));
    }

    #[test]
    fn a_blank_setting_and_a_section_without_keys_leave_the_defaults() {
        for yaml in ["agent: {max_turns: '', mode: }", "agent: true", "agent:", ""] {
            let keys: Keys = config("", yaml).keys().unwrap();
            assert_eq!((keys.agent.max_turns, keys.agent.mode), (None, Mode::Queue), "{yaml}");
        }
    }

    #[test]
    fn a_wrong_key_is_named_with_what_it_must_be() {
        assert_eq!(
            error_in("agent: {mode: fast}"),
            "`agent.mode` in config.yaml is `fast`, but must be queue, steer or off"
        );
        let error = error_in("agent: {max_turns: many}");
        assert!(error.starts_with("`agent.max_turns` in config.yaml: "), "{error}");
        assert!(error.ends_with("expected a whole number from 0 to 65535"), "{error}");
    }

    #[test]
    fn a_wrong_key_in_a_map_has_its_whole_name_and_no_secret() {
        assert!(error_in("servers: {a: {port: x}}").starts_with("`servers.a.port` in config.yaml: "));
        assert!(error_in("servers: {a: {prot: 1}}").starts_with("`servers.a` in config.yaml: unknown field `prot`"));
        assert_eq!(
            error_in("servers: {a: {headers: 'Cookie: hush'}}"),
            "`servers.a.headers` in config.yaml: invalid type: string, expected lines of `name: value`"
        );
    }

    #[test]
    fn a_platforms_variables_start_with_its_name() {
        let config = config("SLACK_ALLOWED_USERS=a b，c\nSLACK_ENABLED=Yes\nFEISHU_ENABLED=ture", "");
        let slack: Variables = config.platform_variables("slack").unwrap();
        assert_eq!((slack.enabled, slack.allowed_users), (Some(true), vec!["a b".into(), "c".into()]));
        let error = config.platform_variables::<Variables>("feishu").err().unwrap();
        assert_eq!(error.to_string(), "FEISHU_ENABLED is `ture`, but must be true or false");
    }
}
