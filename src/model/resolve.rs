//! Works out from settings and variables which model to ask, where, and with which key.
//!
//! Invariant: a key goes only to its provider's own host, or to an address that the user set for that key.

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::{Vars, net};
use hermes_base::{notice_error, secrets};
use hermes_config::read_variables;
use hermes_types::Currency;
use url::Url;

use crate::{
    catalog::ModelInfo,
    endpoint::{Endpoint, has_origin_of, is_host_of, provider_at},
    keys::{PROXY_VARIABLE, Variables},
    model_names,
    providers::{Billing, CUSTOM, Hosting, OPENAI, OPENROUTER, PROVIDERS, Plan, Provider},
    settings::{ModelSettings, canonical_provider_name},
    unusable::UnusableProvider,
    wire::format::Wire,
};

/// These are removed from a base URL, because people paste the whole address of a call.
const CALL_PATHS: [&str; 3] = ["/chat/completions", "/messages", "/responses"];
/// The endings of the addresses at which other providers imitate Anthropic.
const MESSAGES_PATHS: [&str; 3] = ["/anthropic", "/anthropic/v1", "/coding"];
/// The prefix of the login tokens of a Claude subscription.
const LOGIN_TOKEN_PREFIX: &str = "sk-ant-oat";

pub(crate) enum Resolved {
    Echo,
    Server(Box<Endpoint>),
}

/// Returns the provider's name and what it resolves to, or `None` if no provider, address or key is set.
pub(crate) fn choose(settings: &ModelSettings, vars: &Vars) -> Result<Option<(String, Resolved)>> {
    let variables: Variables = read_variables(vars)?;
    let Some(name) = provider(settings, &variables, vars) else {
        ensure!(settings.api_key.is_none(), notice_error!("provider-key-alone"));
        return Ok(None);
    };
    let name = &settings.provider_key(name);
    let merged = settings.with_provider_entry(name);
    if let Some(needs_login) = UnusableProvider::needing_login(name, merged.is_some())
        && merged.as_ref().is_none_or(|merged| !merged.has_key())
    {
        bail!(needs_login);
    }
    let has_config_entry = merged.is_some();
    let settings = merged
        .unwrap_or_else(|| ModelSettings { provider: Some(name.into()), ..settings.clone() })
        .without_secondary_models();
    let named = settings.provider.as_deref().and_then(Provider::named).ok_or_else(|| {
        let ids: Vec<_> = PROVIDERS.iter().map(|provider| provider.id).chain(settings.names.providers()).collect();
        UnusableProvider::Unknown { name: name.clone(), known: ids.join(", ") }
    })?;
    let name = if has_config_entry { canonical_provider_name(name) } else { named.id.to_owned() };
    if named.hosting == Hosting::BuiltIn {
        return Ok(Some((name, Resolved::Echo)));
    }
    let has_configured_name = name != named.id;
    ensure!(
        !has_configured_name || settings.base_url.is_some(),
        notice_error!("provider-address-unset", setting = settings.setting_path("base_url"))
    );
    // People set OpenAI's variables for any server that imitates it.
    let is_openai_compatible = named.id == OPENAI.id && vars.get(&OPENAI.address_variable()).is_some();
    let named = if is_openai_compatible && settings.base_url.is_none() { &CUSTOM } else { named };

    let (mut address, address_source) = address(named, &settings, vars)?;
    let (keys, key_source) = keys(named, &address, &settings, vars)?;
    let provider = if named.hosting == Hosting::Custom { provider_at(&address).unwrap_or(named) } else { named };
    let is_at_own_host = is_host_of(provider, &address);
    let has_login_token = is_at_own_host && keys.iter().any(|key| key.starts_with(LOGIN_TOKEN_PREFIX));
    if provider.hosting == Hosting::Cloud && (keys.is_empty() || has_login_token) {
        if provider.has_login {
            bail!(UnusableProvider::NoKeyAndNoLogin { variable: key_source });
        }
        bail!(UnusableProvider::NoKey { variable: key_source });
    }
    ensure!(
        keys.iter().flat_map(|key| key.chars()).all(|c| c.is_ascii_graphic()),
        notice_error!("provider-key-garbled", setting = key_source)
    );
    if let Some(plan) = provider.plan
        && provider.address == Some(address.as_str())
        && keys.iter().all(|key| key.starts_with(plan.key_prefix))
    {
        address = plan.address.parse()?;
    }
    let plan = provider.plan.filter(|plan| has_origin_of(plan.address, &address));
    let given_model = model_name(provider, plan, &settings, &variables).ok_or(UnusableProvider::NoModel)?;
    // A relay may have its own names for models, so the name is adapted only for the provider's own host.
    let model = if is_at_own_host { served_name(provider, plan, given_model) } else { given_model.to_owned() };
    let mut configured_info = settings.configured_info(&name, given_model).or(settings.configured_info(&name, &model));
    configured_info.context_length = configured_info.context_length.or(plan.map(|plan| plan.context_length));

    let wire = wire(provider, &address, &model, &settings)?;
    if provider.address.is_none() && provider.hosting == Hosting::Cloud {
        complete_azure_address(&mut address, wire);
    }
    let mut quirks = provider.quirks.for_model(&model, &ModelInfo::without_price(&model));
    quirks.streams_progress &= is_at_own_host;
    quirks.keeps_reasoning = settings.keeps_reasoning;
    let endpoint = Endpoint {
        provider,
        provider_name: if has_configured_name { name.clone() } else { provider.id.to_owned() },
        configured_info,
        currency: currency(provider, &address, &variables),
        model,
        address,
        wire,
        quirks,
        keys,
        settings,
        address_source,
        proxy_source: proxy_source(provider, vars),
        key_source,
    };
    Ok(Some((name, Resolved::Server(endpoint.into()))))
}

/// How the hosts of Alibaba's workspaces in Beijing end.
const BEIJING_WORKSPACES: &str = ".cn-beijing.maas.aliyuncs.com";

fn currency(provider: &Provider, address: &Url, variables: &Variables) -> Currency {
    match provider.billing {
        _ if provider.china_address.is_some_and(|china| has_origin_of(china, address)) => Currency::Yuan,
        _ if address.host_str().is_some_and(|host| host.ends_with(BEIJING_WORKSPACES)) => Currency::Yuan,
        Billing::Dollars => Currency::Dollar,
        Billing::Yuan => Currency::Yuan,
        Billing::ByAccount => variables.hermes_currency.unwrap_or(Currency::Yuan),
    }
}

/// The name that the user gave, or else the default model of the plan or of the provider.
fn model_name<'a>(
    provider: &Provider,
    plan: Option<Plan>,
    settings: &'a ModelSettings,
    variables: &'a Variables,
) -> Option<&'a str> {
    let from_variable = if settings.is_other_provider { None } else { variables.hermes_model.as_deref() };
    let default = plan.map(|plan| plan.default_model).or(provider.default_model);
    settings.name.as_deref().or(from_variable).or(default)
}

fn served_name(provider: &Provider, plan: Option<Plan>, given: &str) -> String {
    let name = model_names::as_served_by(provider, given);
    let renamed = plan.and_then(|plan| plan.renamed_models.iter().find(|(main_name, _)| *main_name == name));
    renamed.map_or(name, |(_, in_plan)| in_plan.to_string())
}

fn wire(provider: &Provider, address: &Url, model: &str, settings: &ModelSettings) -> Result<Wire> {
    let lower = model.to_lowercase();
    if let Some((_, wire)) = provider.wires_by_model.iter().find(|(start, _)| lower.starts_with(start)) {
        return Ok(*wire);
    }
    match &settings.api_mode {
        Some(mode) => Wire::named(mode).with_context(|| {
            notice_error!("provider-wire-unknown", setting = settings.setting_path("api_mode"), mode = mode)
        }),
        None if MESSAGES_PATHS.iter().any(|end| address.path().ends_with(end)) => Ok(Wire::Messages),
        None => Ok(provider.wire),
    }
}

/// Azure's portal shows the address of a resource without the path of either API.
fn complete_azure_address(address: &mut Url, wire: Wire) {
    let is_messages = wire == Wire::Messages;
    if address.path() == "/" {
        address.set_path(if is_messages { "/anthropic" } else { "/openai/v1" });
    }
    if is_messages && address.query().is_none() {
        address.set_query(Some("api-version=2025-04-15"));
    }
}

fn proxy_source(provider: &Provider, vars: &Vars) -> Option<String> {
    let general = [PROXY_VARIABLE, "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"].map(str::to_owned);
    [provider.proxy_variable()].into_iter().chain(general).find(|name| vars.get(name).is_some())
}

/// The provider that the settings or the variables name, or else the one that their keys and addresses imply.
fn provider<'a>(settings: &'a ModelSettings, variables: &'a Variables, vars: &Vars) -> Option<&'a str> {
    let is_explicit = |name: &&str| !name.eq_ignore_ascii_case("auto");
    if let Some(name) = settings.provider.as_deref().filter(is_explicit) {
        return Some(name);
    }
    if settings.base_url.is_some() {
        return Some(CUSTOM.id);
    }
    if let Some(name) = variables.hermes_provider.as_deref().filter(is_explicit) {
        return Some(name);
    }

    let has_openai_address = vars.get(&OPENAI.address_variable()).is_some();
    let has_key = |provider: &&Provider| {
        let is_set = provider.key_variables.iter().any(|name| vars.get(name).is_some());
        is_set && provider.hosting == Hosting::Cloud && !provider.has_general_key
    };
    match settings.name.as_deref().or(variables.hermes_model.as_deref()) {
        Some(_) if has_openai_address => Some(CUSTOM.id),
        // Only resellers' names start with the model's maker.
        Some(model) if model.contains('/') && has_key(&&OPENROUTER) => Some(OPENROUTER.id),
        _ => match PROVIDERS.iter().find(has_key) {
            Some(provider) => Some(provider.id),
            None if has_openai_address => Some(CUSTOM.id),
            None => None,
        },
    }
}

/// The address, and the setting that gives it if one does.
fn address(provider: &Provider, settings: &ModelSettings, vars: &Vars) -> Result<(Url, Option<String>)> {
    let variable = provider.address_variable();
    let (typed, source) = match settings.base_url.as_deref() {
        Some(typed) => (Some(typed), settings.setting_path("base_url")),
        None => (vars.get(&variable), variable),
    };
    let is_set = typed.is_some();
    let typed =
        typed.map(|typed| CALL_PATHS.iter().fold(typed.trim_end_matches('/'), |it, path| it.trim_end_matches(path)));
    let typed = typed.filter(|typed| Some(*typed) != provider.native_address).or(provider.address);
    let typed = typed.with_context(|| notice_error!("provider-has-no-address", setting = &source))?;
    // The value may hold a password, so the error leaves it out.
    let mut address =
        net::web_address(typed).with_context(|| notice_error!("provider-address-partial", setting = &source))?;
    if provider.hosting == Hosting::Local && address.path() == "/" {
        address.set_path("/v1");
    }
    Ok((address, if is_set { Some(source) } else { None }))
}

/// The keys, and where they were found or should be put.
fn keys(provider: &Provider, address: &Url, settings: &ModelSettings, vars: &Vars) -> Result<(Vec<String>, String)> {
    let split_keys = |list: &str| {
        let keys = list.split([',', '，']).map(str::trim).filter(|key| !key.is_empty());
        keys.inspect(|key| secrets::register(key)).map(str::to_owned).collect()
    };
    if let Some(list) = &settings.api_key {
        return Ok((split_keys(list), settings.setting_path("api_key")));
    }
    let variable_address = vars.get(&provider.address_variable()).and_then(|typed| Url::parse(typed).ok());
    // The key in `<PREFIX>_API_KEY` is meant for the address in `<PREFIX>_BASE_URL`.
    let is_paired = variable_address.is_some_and(|paired| paired.origin() == address.origin());
    let own = provider.key_variables.iter().map(|name| name.to_string());
    let default_names: Vec<String> = match (provider.hosting, provider_at(address)) {
        (Hosting::Custom, _) if is_paired => own.chain(key_variables_for_host(address)).collect(),
        (Hosting::Custom, _) => key_variables_for_host(address),
        (_, Some(other)) if !is_host_of(provider, address) && !is_paired => bail!(notice_error!(
            "provider-address-of-other",
            setting = settings.setting_path("base_url"),
            other = other.id,
            provider = provider.id
        )),
        _ => own.collect(),
    };
    let names: Vec<_> = settings.key_variable.iter().chain(&default_names).collect();
    let source = names.iter().find(|name| vars.get(name).is_some()).or(names.first());
    let keys = source.and_then(|name| vars.get(name)).map(split_keys).unwrap_or_default();
    Ok((keys, source.map_or_else(|| settings.setting_path("api_key"), |name| name.to_string())))
}

/// The variables whose key is meant for this host: `api.groq.com` gets `GROQ_API_KEY`.
fn key_variables_for_host(address: &Url) -> Vec<String> {
    if let Some(provider) = provider_at(address) {
        return provider.key_variables.iter().map(|name| name.to_string()).collect();
    }
    let labels: Vec<_> = address.domain().unwrap_or_default().split('.').collect();
    // Any other subdomain may be a customer's, as on a hosting service.
    let ([name, _] | [.., "api", name, _]) = labels[..] else { return Vec::new() };
    let variable = format!("{}_API_KEY", name.to_uppercase().replace('-', "_"));
    // This host belongs to no known provider, so if its name gives such a provider's variable, it is a lookalike.
    let is_lookalike = PROVIDERS.iter().any(|provider| provider.key_variables.contains(&variable.as_str()));
    if is_lookalike || address.scheme() != "https" { Vec::new() } else { vec![variable] }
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
            Ok(Some((_, Resolved::Server(it)))) => {
                format!(
                    "{} {} {} {}",
                    it.provider.id,
                    it.model,
                    it.address,
                    it.keys.first().map_or("-", String::as_str)
                )
            }
            Ok(Some((_, Resolved::Echo))) => "echo".into(),
            Ok(None) => "nothing".into(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn minimal_settings_resolve_to_an_endpoint() {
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
            ("KIMI_API_KEY=sk-kimi-1", "kimi-coding kimi-for-coding https://api.kimi.com/coding sk-kimi-1"),
            ("KIMI_CN_API_KEY=sk-kimi-1 name=kimi-k3", "kimi-coding-cn k3 https://api.kimi.com/coding sk-kimi-1"),
            ("HF_TOKEN=h GITHUB_TOKEN=g name=m", "nothing"),
            ("HF_TOKEN=h provider=hf name=a/b", "huggingface a/b https://router.huggingface.co/v1 h"),
            (
                "provider=go base_url=https://opencode.ai/zen/go OPENCODE_GO_API_KEY=g name=z-ai/glm-5.3",
                "opencode-go glm-5.3 https://opencode.ai/zen/go/v1 g",
            ),
            (
                "base_url=https://opencode.ai/zen/go/v1 OPENCODE_ZEN_API_KEY=z OPENCODE_GO_API_KEY=g",
                "opencode-go glm-5.3 https://opencode.ai/zen/go/v1 g",
            ),
            (
                "provider=azure base_url=https://r.openai.azure.com AZURE_FOUNDRY_API_KEY=a name=m",
                "azure-foundry m https://r.openai.azure.com/openai/v1 a",
            ),
            ("provider=custom:ollama base_url=http://box:11434 name=m", "ollama m http://box:11434/v1 -"),
            ("provider=custom:mine base_url=http://h/v1 name=m", "custom m http://h/v1 -"),
            ("provider=echo HERMES_PROVIDER=deepseek api_mode=other", "echo"),
        ] {
            assert_eq!(chosen(setup), expected, "{setup}");
        }
    }

    #[test]
    fn each_provider_is_complete_with_its_key_alone() {
        let is_complete = |provider: &&Provider| provider.default_model.is_some() && !provider.has_general_key;
        for provider in PROVIDERS.iter().filter(is_complete) {
            // A subscription also takes the key of the main service, which then comes first.
            let is_subscription = provider.id.ends_with("-plan") || provider.id.ends_with("-go");
            for variable in provider.key_variables.iter().take(if is_subscription { 1 } else { 9 }) {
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
            ("provider=custom:deepseek DEEPSEEK_API_KEY=d", "there is no provider `custom:deepseek`"),
            (
                "provider=OpenAI_Codex",
                "the provider `openai-codex` needs a login, and only API keys work here; add OPENAI_API_KEY",
            ),
            ("ANTHROPIC_TOKEN=sk-ant-oat01-x", "ANTHROPIC_TOKEN is not set to an API key, and a login does not work"),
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
