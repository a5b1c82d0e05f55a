//! Works out from settings and variables which model to ask, where, and with which key.
//!
//! Invariant: a key goes only to its provider's own host, or to an address that the user set for that key.

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::Vars;
use url::{Host, Url};

use super::providers::{CUSTOM, Hosting, OPENAI, OPENROUTER, PROVIDERS, Provider};

const ADDRESS_SETTING: &str = "model.base_url";
const KEY_SETTING: &str = "model.api_key";

/// What flags and `config.yaml` say. It beats the variables.
#[derive(Clone, Default)]
pub struct ModelSettings {
    pub provider: Option<String>,
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub api_mode: Option<String>,
    pub max_tokens: Option<u32>,
    pub context_length: Option<u64>,
    pub max_retries: Option<u32>,
}

impl ModelSettings {
    /// These, with another provider or model if one is given.
    pub fn with(&self, provider: Option<String>, name: Option<String>) -> Self {
        // The configured address, key and name belong to the configured provider.
        let base = if provider.is_some() && provider != self.provider { Self::default() } else { self.clone() };
        Self { provider: provider.or(base.provider), name: name.or(base.name), ..base }
    }
}

pub enum Choice {
    Echo,
    Server(Box<Endpoint>),
}

/// One model on one server. It has no `Debug`, because it holds the key.
pub struct Endpoint {
    pub provider: &'static Provider,
    pub model: String,
    pub address: Url,
    pub key: Option<String>,
    /// The settings that an error tells the user to check.
    pub address_source: String,
    pub key_source: String,
}

/// Gives `None` if no provider, address or key is set.
pub fn choose(settings: &ModelSettings, vars: &Vars) -> Result<Option<Choice>> {
    let model = given(&settings.name).or(vars.get("HERMES_MODEL"));
    let Some(named) = provider(settings, model, vars)? else {
        ensure!(given(&settings.api_key).is_none(), "{KEY_SETTING} needs model.provider or {ADDRESS_SETTING} too");
        return Ok(None);
    };
    if named.hosting == Hosting::BuiltIn {
        return Ok(Some(Choice::Echo));
    }
    if let Some(mode) = given(&settings.api_mode).filter(|mode| !mode.eq_ignore_ascii_case("chat_completions")) {
        bail!("model.api_mode is `{mode}`, but only chat_completions is supported; remove it from config.yaml");
    }

    let (address, address_source) = address(named, settings, vars)?;
    let (key, key_source) = key(named, &address, settings, vars)?;
    let provider = if named.hosting == Hosting::Custom { owner(&address).unwrap_or(named) } else { named };
    ensure!(key.is_some() || provider.hosting != Hosting::Cloud, "{key_source} is not set; add it to .env");
    ensure!(
        key.unwrap_or_default().chars().all(|c| c.is_ascii_graphic()),
        "{key_source} holds a space or a character that no key has; paste the key again"
    );
    let model = model.or(provider.default_model).context("no model is named; set HERMES_MODEL in .env")?.to_owned();
    let key = key.map(str::to_owned);
    Ok(Some(Choice::Server(Box::new(Endpoint { provider, model, address, key, address_source, key_source }))))
}

impl Endpoint {
    /// The host with its port, which unlike the whole address cannot hold a secret.
    pub fn host(&self) -> &str {
        let authority = self.address.authority();
        authority.rsplit_once('@').map_or(authority, |(_, host)| host)
    }

    pub fn is_on_this_machine(&self) -> bool {
        is_on_this_machine(&self.address)
    }
}

pub fn is_on_this_machine(address: &Url) -> bool {
    match address.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    }
}

fn provider(settings: &ModelSettings, model: Option<&str>, vars: &Vars) -> Result<Option<&'static Provider>> {
    let decided = |name: &&str| !name.eq_ignore_ascii_case("auto");
    let has_address = given(&settings.base_url).is_some();
    let has_openai_address = vars.get(&OPENAI.address_variable()).is_some();
    let name = given(&settings.provider).filter(decided);
    let name = name.or(has_address.then_some(CUSTOM.id)).or(vars.get("HERMES_PROVIDER").filter(decided));

    let has_key = |provider: &&Provider| {
        provider.hosting == Hosting::Cloud && provider.key_variables.iter().any(|name| vars.get(name).is_some())
    };
    let provider = match (name, model) {
        (Some(name), _) => Some(Provider::named(name).with_context(|| {
            let ids: Vec<_> = PROVIDERS.iter().map(|provider| provider.id).collect();
            format!("there is no provider `{name}`; choose one of {}", ids.join(", "))
        })?),
        (None, Some(_)) if has_openai_address => Some(&CUSTOM),
        // Only OpenRouter's names start with the model's maker.
        (None, Some(model)) if model.contains('/') && has_key(&&OPENROUTER) => Some(&OPENROUTER),
        (None, _) => PROVIDERS.iter().find(has_key).or(has_openai_address.then_some(&CUSTOM)),
    };
    // People set OpenAI's variables for any server that imitates it.
    Ok(provider.map(|it| if it.id == OPENAI.id && has_openai_address && !has_address { &CUSTOM } else { it }))
}

fn address(provider: &Provider, settings: &ModelSettings, vars: &Vars) -> Result<(Url, String)> {
    let variable = provider.address_variable();
    let (typed, source) = match given(&settings.base_url) {
        Some(typed) => (Some(typed), ADDRESS_SETTING.to_owned()),
        None => (vars.get(&variable), variable),
    };
    let typed = typed.map(|typed| typed.trim_end_matches('/').trim_end_matches("/chat/completions"));
    let typed = typed.filter(|typed| Some(*typed) != provider.native_address).or(provider.address);
    let typed = typed.with_context(|| format!("the server has no address; set {source} in .env"))?;
    // The value may hold a password, so the error leaves it out.
    let address = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut address =
        address.with_context(|| format!("{source} must be a whole address, such as https://example.com/v1"))?;
    if provider.hosting == Hosting::Local && address.path() == "/" {
        address.set_path("/v1");
    }
    Ok((address, source))
}

/// The key, and where it was found or should be put.
fn key<'a>(
    provider: &Provider,
    address: &Url,
    settings: &'a ModelSettings,
    vars: &'a Vars,
) -> Result<(Option<&'a str>, String)> {
    if let Some(key) = given(&settings.api_key) {
        return Ok((Some(key), KEY_SETTING.to_owned()));
    }
    let variables = vars.get(&provider.address_variable()).and_then(|typed| Url::parse(typed).ok());
    let is_paired = variables.is_some_and(|paired| paired.origin() == address.origin());
    let own = provider.key_variables.iter().map(|name| name.to_string());
    let names: Vec<String> = match (provider.hosting, owner(address)) {
        (Hosting::Custom, _) => own.filter(|_| is_paired).chain(named_after_host(address)).collect(),
        (_, Some(owner)) if owner.id != provider.id && !is_paired => bail!(
            "{ADDRESS_SETTING} is an address of {}, but the provider is {}; change one of them",
            owner.id,
            provider.id
        ),
        _ => own.collect(),
    };
    let source = names.iter().find(|name| vars.get(name).is_some()).or(names.first());
    Ok((source.and_then(|name| vars.get(name)), source.map_or(KEY_SETTING, String::as_str).to_owned()))
}

/// The variables whose key is meant for this host: `api.groq.com` gets `GROQ_API_KEY`.
fn named_after_host(address: &Url) -> Vec<String> {
    if let Some(owner) = owner(address) {
        return owner.key_variables.iter().map(|name| name.to_string()).collect();
    }
    let labels: Vec<_> = address.domain().unwrap_or_default().split('.').collect();
    // Any other subdomain may be a customer's, as on a hosting service.
    let ([name, _] | [.., "api", name, _]) = labels[..] else { return Vec::new() };
    let variable = format!("{}_API_KEY", name.to_uppercase().replace('-', "_"));
    // A known provider's hosts are known too, so this one only looks like them.
    let is_lookalike = PROVIDERS.iter().any(|provider| provider.key_variables.contains(&variable.as_str()));
    if is_lookalike || address.scheme() != "https" { Vec::new() } else { vec![variable] }
}

/// The provider that runs the service at this address.
fn owner(address: &Url) -> Option<&'static Provider> {
    let is_here = |known: &str| Url::parse(known).is_ok_and(|known| known.origin() == address.origin());
    let mut services = PROVIDERS.iter().filter(|provider| provider.hosting == Hosting::Cloud);
    services.find(|provider| provider.address.into_iter().chain(provider.china_address).any(is_here))
}

fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes `name=value` pairs, in which a name in lower case is a setting.
    fn chosen(setup: &str) -> String {
        let vars: Vars = setup.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
        let setting = |name| vars.get(name).map(str::to_owned);
        let settings = ModelSettings {
            provider: setting("provider"),
            name: setting("name"),
            base_url: setting("base_url"),
            api_key: setting("api_key"),
            api_mode: setting("api_mode"),
            ..ModelSettings::default()
        };
        match choose(&settings, &vars) {
            Ok(Some(Choice::Server(it))) => {
                format!("{} {} {} {}", it.provider.id, it.model, it.address, it.key.as_deref().unwrap_or("-"))
            }
            Ok(Some(Choice::Echo)) => "echo".into(),
            Ok(None) => "nothing".into(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn the_least_that_people_set_is_enough() {
        for (setup, expected) in [
            ("", "nothing"),
            ("HERMES_MODEL=m provider=auto", "nothing"),
            ("DEEPSEEK_API_KEY=d", "deepseek deepseek-flash https://api.deepseek.com/v1 d"),
            ("DEEPSEEK_API_KEY=d DEEPSEEK_BASE_URL=http://relay/v1/", "deepseek deepseek-flash http://relay/v1 d"),
            ("DEEPSEEK_API_KEY=d OPENAI_BASE_URL=http://h/v1", "deepseek deepseek-flash https://api.deepseek.com/v1 d"),
            ("DEEPSEEK_API_KEY=d OPENROUTER_API_KEY=r name=a/b", "openrouter a/b https://openrouter.ai/api/v1 r"),
            ("OPENAI_API_KEY=o HERMES_MODEL=m name=n", "openai-api n https://api.openai.com/v1 o"),
            (
                "OPENAI_BASE_URL=http://h/v1 OPENAI_API_KEY=o HERMES_MODEL=m DEEPSEEK_API_KEY=d",
                "custom m http://h/v1 o",
            ),
            ("OPENAI_BASE_URL=http://h/v1/chat/completions HERMES_MODEL=m", "custom m http://h/v1 -"),
            ("HERMES_PROVIDER=OpenAI OPENAI_BASE_URL=http://h/v1 HERMES_MODEL=m", "custom m http://h/v1 -"),
            (
                "OPENAI_BASE_URL=https://api.deepseek.com OPENAI_API_KEY=o",
                "deepseek deepseek-flash https://api.deepseek.com/ o",
            ),
            ("provider=ollama name=m", "ollama m http://127.0.0.1:11434/v1 -"),
            ("provider=ollama name=m OLLAMA_BASE_URL=http://box:11434", "ollama m http://box:11434/v1 -"),
            ("provider=openai_compatible base_url=http://h/v1 api_key=k name=m", "custom m http://h/v1 k"),
            (
                "provider=claude base_url=https://api.anthropic.com ANTHROPIC_API_KEY=a name=m",
                "anthropic m https://api.anthropic.com/v1 a",
            ),
            ("provider=echo HERMES_PROVIDER=deepseek api_mode=other", "echo"),
        ] {
            assert_eq!(chosen(setup), expected, "{setup}");
        }
    }

    #[test]
    fn each_provider_is_complete_with_its_key_alone() {
        for provider in PROVIDERS.iter().filter(|provider| provider.hosting == Hosting::Cloud) {
            for variable in provider.key_variables {
                let expected = [provider.id, provider.default_model.unwrap(), provider.address.unwrap(), "k"];
                assert_eq!(chosen(&format!("{variable}=k")), expected.join(" "));
            }
        }
    }

    #[test]
    fn a_key_goes_only_to_the_host_it_is_meant_for() {
        let keys = "OPENAI_API_KEY=openai DEEPSEEK_API_KEY=deepseek GROQ_API_KEY=groq GLM_API_KEY=glm";
        for (address, key) in [
            ("https://api.groq.com/openai/v1", "groq"),
            ("https://API.DeepSeek.com", "deepseek"),
            ("https://api.openai.com/v1", "openai"),
            ("https://open.bigmodel.cn/api/coding/paas/v4", "glm"),
            ("https://paired.example/v2", "openai"),
            ("https://paired.example:8443/v1", "-"),
            ("https://example.com/api.groq.com", "-"),
            ("https://api.groq.com.example.net", "-"),
            ("https://api.openai.com@example.net", "-"),
            ("https://api.deepseek.example", "-"),
            ("https://customer.groq.com", "-"),
            ("http://api.deepseek.com", "-"),
            ("http://api.groq.com", "-"),
            ("http://127.0.0.1:8080/v1", "-"),
        ] {
            let chosen = chosen(&format!("{keys} OPENAI_BASE_URL=https://paired.example/v1 name=m base_url={address}"));
            assert_eq!(chosen.rsplit(' ').next(), Some(key), "{chosen}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_remedy() {
        for (setup, expected) in [
            ("provider=deepsek", "there is no provider `deepsek`; choose one of deepseek, openrouter"),
            ("provider=deepseek OPENAI_API_KEY=o", "DEEPSEEK_API_KEY is not set"),
            ("DEEPSEEK_API_KEY=你的密钥", "DEEPSEEK_API_KEY holds a space or a character"),
            ("DEEPSEEK_API_KEY=d api_mode=anthropic_messages", "model.api_mode is `anthropic_messages`"),
            ("OPENAI_BASE_URL=http://h/v1 OPENAI_API_KEY=o", "no model is named; set HERMES_MODEL"),
            ("OPENAI_BASE_URL=localhost:8080 HERMES_MODEL=m", "OPENAI_BASE_URL must be a whole address"),
            ("provider=custom name=m", "the server has no address; set OPENAI_BASE_URL"),
            ("api_key=k", "model.api_key needs model.provider"),
            (
                "provider=deepseek DEEPSEEK_API_KEY=d base_url=https://openrouter.ai/api/v1",
                "model.base_url is an address of openrouter, but the provider is deepseek",
            ),
        ] {
            assert!(chosen(setup).starts_with(expected), "{setup}: {}", chosen(setup));
        }
    }
}
