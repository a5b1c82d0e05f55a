//! Works out from settings and variables which model to ask, where, and with which key.
//!
//! Invariant: a key goes only to its provider's own host, or to an address that the user set for that key.

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::{Vars, net};
use url::Url;

use super::{
    Facts, ModelSettings,
    names::canonical,
    providers::{CUSTOM, Hosting, OPENAI, OPENROUTER, PROVIDERS, Provider},
    wire::Wire,
};
use crate::secrets;

const MODEL_VARIABLE: &str = "HERMES_MODEL";
/// People paste the whole address of a call.
const CALL_PATHS: [&str; 3] = ["/chat/completions", "/messages", "/responses"];
/// How the addresses end at which other providers imitate Anthropic.
const MESSAGES_PATHS: [&str; 3] = ["/anthropic", "/anthropic/v1", "/coding"];

pub enum Choice {
    Echo,
    Server(Box<Endpoint>),
}

/// One model on one server. It has no `Debug`, because it holds the keys.
pub struct Endpoint {
    pub provider: &'static Provider,
    /// The provider's id, or the name that the config gives it.
    pub provider_name: String,
    pub model: String,
    pub address: Url,
    pub wire: Wire,
    pub keys: Vec<String>,
    /// What the config says of the model.
    pub stated: Facts,
    pub settings: ModelSettings,
    /// The settings that an error tells the user to check.
    pub address_source: String,
    pub key_source: String,
}

/// Gives the name under which the provider was chosen too, and `None` if no provider, address or key is set.
pub fn choose(settings: &ModelSettings, vars: &Vars) -> Result<Option<(String, Choice)>> {
    let Some(name) = provider(settings, vars) else {
        ensure!(settings.api_key.is_none(), "model.api_key needs model.provider or model.base_url too");
        return Ok(None);
    };
    let merged = settings.merged(name);
    let is_named = merged.is_some();
    let settings = merged.unwrap_or_else(|| ModelSettings { provider: Some(name.into()), ..settings.clone() }).alone();
    let named = settings.provider.as_deref().and_then(Provider::named).with_context(|| {
        let ids: Vec<_> = PROVIDERS.iter().map(|provider| provider.id).chain(settings.names.providers()).collect();
        format!("there is no provider `{name}`; choose one of {}", ids.join(", "))
    })?;
    let name = if is_named { canonical(name) } else { named.id.to_owned() };
    if named.hosting == Hosting::BuiltIn {
        return Ok(Some((name, Choice::Echo)));
    }
    let is_own = name != named.id;
    ensure!(!is_own || settings.base_url.is_some(), "{} is not set in config.yaml", settings.setting("base_url"));
    // People set OpenAI's variables for any server that imitates it.
    let is_imitation = named.id == OPENAI.id && vars.get(&OPENAI.address_variable()).is_some();
    let named = if is_imitation && settings.base_url.is_none() { &CUSTOM } else { named };

    let (mut address, address_source) = address(named, &settings, vars)?;
    let (keys, key_source) = keys(named, &address, &settings, vars)?;
    let provider = if named.hosting == Hosting::Custom { owner(&address).unwrap_or(named) } else { named };
    ensure!(!keys.is_empty() || provider.hosting != Hosting::Cloud, "{key_source} is not set; add it to .env");
    ensure!(
        keys.iter().flat_map(|key| key.chars()).all(|c| c.is_ascii_graphic()),
        "{key_source} holds a space or a character that no key has; paste the key again"
    );
    if let Some((start, plan)) = provider.plan.filter(|_| provider.address == Some(address.as_str()))
        && keys.iter().all(|key| key.starts_with(start))
    {
        address = plan.parse()?;
    }
    let wire = match &settings.api_mode {
        Some(mode) => Wire::named(mode).with_context(|| format!("{} is `{mode}`", settings.setting("api_mode")))?,
        None if MESSAGES_PATHS.iter().any(|end| address.path().ends_with(end)) => Wire::Messages,
        None => provider.wire,
    };
    let model = settings.name.as_deref().or(vars.get(MODEL_VARIABLE).filter(|_| !settings.is_detour));
    let model = model.or(provider.default_model).context("no model is named; set HERMES_MODEL in .env, or give one")?;
    let endpoint = Endpoint {
        provider,
        provider_name: if is_own { name.clone() } else { provider.id.to_owned() },
        stated: settings.facts(&name, model),
        model: model.to_owned(),
        address,
        wire,
        keys,
        settings,
        address_source,
        key_source,
    };
    Ok(Some((name, Choice::Server(endpoint.into()))))
}

impl Endpoint {
    /// The host with its port, which unlike the whole address cannot hold a secret.
    pub fn host(&self) -> &str {
        let authority = self.address.authority();
        authority.rsplit_once('@').map_or(authority, |(_, host)| host)
    }

    /// What the table says of a model here. Its prices are those of the maker's main service, and a program on the
    /// user's machine sets its own context.
    pub fn listed(&self, model: &str) -> Facts {
        let listed = Facts::listed(model).filter(|_| self.provider.hosting != Hosting::Local);
        let Some((maker, mut listed)) = listed else { return Facts::default() };
        let usual = self.provider.address.and_then(|usual| Url::parse(usual).ok());
        let is_usual = usual.is_some_and(|usual| usual.origin() == self.address.origin());
        let is_other_service = self.address.path().contains("/coding") || (!is_usual && owner(&self.address).is_some());
        if maker != self.provider.id || is_other_service {
            (listed.price, listed.long_price) = (None, None);
        }
        listed
    }
}

fn provider<'a>(settings: &'a ModelSettings, vars: &'a Vars) -> Option<&'a str> {
    let decided = |name: &&str| !name.eq_ignore_ascii_case("auto");
    let name = settings.provider.as_deref().filter(decided);
    let name = name.or(settings.base_url.as_ref().map(|_| CUSTOM.id)).or(vars.get("HERMES_PROVIDER").filter(decided));

    let has_openai_address = vars.get(&OPENAI.address_variable()).is_some();
    let has_key = |provider: &&Provider| {
        provider.hosting == Hosting::Cloud && provider.key_variables.iter().any(|name| vars.get(name).is_some())
    };
    name.or(match settings.name.as_deref().or(vars.get(MODEL_VARIABLE)) {
        Some(_) if has_openai_address => Some(CUSTOM.id),
        // Only resellers' names start with the model's maker.
        Some(model) if model.contains('/') && has_key(&&OPENROUTER) => Some(OPENROUTER.id),
        _ => PROVIDERS.iter().find(has_key).map(|provider| provider.id).or(has_openai_address.then_some(CUSTOM.id)),
    })
}

fn address(provider: &Provider, settings: &ModelSettings, vars: &Vars) -> Result<(Url, String)> {
    let variable = provider.address_variable();
    let (typed, source) = match settings.base_url.as_deref() {
        Some(typed) => (Some(typed), settings.setting("base_url")),
        None => (vars.get(&variable), variable),
    };
    let typed =
        typed.map(|typed| CALL_PATHS.iter().fold(typed.trim_end_matches('/'), |it, path| it.trim_end_matches(path)));
    let typed = typed.filter(|typed| Some(*typed) != provider.native_address).or(provider.address);
    let typed = typed.with_context(|| format!("the server has no address; set {source} in .env"))?;
    // The value may hold a password, so the error leaves it out.
    let mut address = net::web_address(typed)
        .with_context(|| format!("{source} must be a whole address, such as https://example.com/v1"))?;
    if provider.hosting == Hosting::Local && address.path() == "/" {
        address.set_path("/v1");
    }
    Ok((address, source))
}

/// The keys, and where they were found or should be put.
fn keys(provider: &Provider, address: &Url, settings: &ModelSettings, vars: &Vars) -> Result<(Vec<String>, String)> {
    let pool = |list: &str| {
        let keys = list.split([',', '，']).map(str::trim).filter(|key| !key.is_empty());
        keys.inspect(|key| secrets::register(key)).map(str::to_owned).collect()
    };
    if let Some(list) = &settings.api_key {
        return Ok((pool(list), settings.setting("api_key")));
    }
    let variables = vars.get(&provider.address_variable()).and_then(|typed| Url::parse(typed).ok());
    let is_paired = variables.is_some_and(|paired| paired.origin() == address.origin());
    let own = provider.key_variables.iter().map(|name| name.to_string());
    let usual: Vec<String> = match (provider.hosting, owner(address)) {
        (Hosting::Custom, _) => own.filter(|_| is_paired).chain(named_after_host(address)).collect(),
        (_, Some(owner)) if owner.id != provider.id && !is_paired => bail!(
            "{} is an address of {}, but the provider is {}; change one of them",
            settings.setting("base_url"),
            owner.id,
            provider.id
        ),
        _ => own.collect(),
    };
    let names: Vec<_> = settings.key_variable.iter().chain(&usual).collect();
    let source = names.iter().find(|name| vars.get(name).is_some()).or(names.first());
    let keys = source.and_then(|name| vars.get(name)).map(pool).unwrap_or_default();
    Ok((keys, source.map_or_else(|| settings.setting("api_key"), |name| name.to_string())))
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
    services.find(|provider| {
        provider
            .address
            .into_iter()
            .chain(provider.china_address)
            .chain(provider.plan.map(|(_, plan)| plan))
            .any(is_here)
    })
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
            Ok(Some((_, Choice::Server(it)))) => {
                format!(
                    "{} {} {} {}",
                    it.provider.id,
                    it.model,
                    it.address,
                    it.keys.first().map_or("-", String::as_str)
                )
            }
            Ok(Some((_, Choice::Echo))) => "echo".into(),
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
            ("KIMI_API_KEY=sk-kimi-1", "kimi-coding kimi-k3 https://api.kimi.com/coding sk-kimi-1"),
            ("provider=echo HERMES_PROVIDER=deepseek api_mode=other", "echo"),
        ] {
            assert_eq!(chosen(setup), expected, "{setup}");
        }
    }

    #[test]
    fn each_provider_is_complete_with_its_key_alone() {
        for provider in PROVIDERS.iter().filter(|provider| provider.hosting == Hosting::Cloud) {
            // The coding plan also takes the key of Alibaba's main service, which then comes first.
            for variable in provider.key_variables.iter().take(if provider.id.ends_with("-plan") { 1 } else { 9 }) {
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
            ("DEEPSEEK_API_KEY=d api_mode=bedrock", "model.api_mode is `bedrock`"),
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
