//! `/model`, `/reasoning` and `/personality`. Each holds for one session, and is stored with it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use hermes_access::privacy;
use hermes_adapter::{
    Button, MAX_BUTTONS,
    text::{self, narrow},
};
use hermes_base::{literal, notice, notice_error};
use hermes_config::set_keys;
use hermes_model::{Model, UnusableProvider};
use hermes_store::Session;
use hermes_types::{Effort, Preferences, Role};

use crate::{
    commands::context::{Context, EffectContext},
    inbox::enqueue::notify_with_buttons,
};

/// The words that end a choice.
const DEFAULT: [&str; 3] = ["default", "reset", "默认"];
const MAX_LABEL_CHARS: usize = 40;
/// What a [`Button`] may carry.
const MAX_COMMAND_BYTES: usize = 64;

#[derive(Default)]
struct Arguments {
    word: Option<String>,
    provider: Option<String>,
    is_global: bool,
}

pub(crate) fn model(cx: &Context<'_>) -> Result<Option<String>> {
    let usage = notice!(cx.language, "model-usage", slash = cx.slash());
    let Some(arguments) = Arguments::parse(cx.arguments) else { return Ok(Some(usage)) };
    let only_asks = arguments.word.is_none() && arguments.provider.is_none() && !arguments.is_global;
    if arguments.is_global
        && let Some(refusal) = cx.refusal_if_forgeable("model --global")
    {
        return Ok(Some(refusal));
    }
    if arguments.is_global && !arguments.is_default() {
        return cx.queue_effects(cx.incoming.text.clone());
    }
    if !only_asks {
        return Ok(Some(switch(cx, &arguments).unwrap_or_else(|error| explain_failure(cx, &error))));
    }
    let description = cx.describe_choice().unwrap_or_else(|error| explain_failure(cx, &error));
    notify_with_buttons(cx.db, cx.incoming, format!("{description}\n\n{usage}"), buttons(cx)?)?;
    Ok(None)
}

/// Each sends the command that somebody could type. A chat with a model of its own is offered no other provider.
fn buttons(cx: &Context<'_>) -> Result<Vec<Button>> {
    let (models, chat) = (&cx.agent.models, Some(&cx.incoming.chat));
    let (usual, preferences) = (models.for_chat(chat), cx.preferences()?);
    let button = |name: &str, command| Button { label: text::preview(name, MAX_LABEL_CHARS), command };
    let back = preferences.names_model().then(|| button(usual.name(), "/model default".into()));
    let others = usual.choices(&cx.agent.config.vars, models.has_own_model(chat)).into_iter();
    let others = others.filter(|choice| Some(&choice.name) != preferences.model.as_ref());
    let others = others.map(|it| button(&it.name, format!("/model {} --provider {}", it.name, it.provider)));
    let fits = |button: &Button| button.command.is_ascii() && button.command.len() <= MAX_COMMAND_BYTES;
    Ok(back.into_iter().chain(others).filter(fits).take(MAX_BUTTONS).collect())
}

fn explain_failure(cx: &Context<'_>, error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(UnusableProvider::Unknown { name, known }) => {
            notice!(cx.language, "provider-unknown", name = literal(name), known = literal(known))
        }
        Some(UnusableProvider::NeedsLogin { name, nearest, variable }) => {
            let name = literal(name);
            let variable = literal(variable);
            notice!(cx.language, "provider-needs-login", name = name, nearest = *nearest, variable = variable)
        }
        Some(UnusableProvider::NoKey { variable } | UnusableProvider::NoKeyAndNoLogin { variable }) => {
            notice!(cx.language, "provider-needs-key", variable = literal(variable))
        }
        Some(UnusableProvider::NoModel) => notice!(cx.language, "provider-needs-model", slash = cx.slash()),
        None => cx.failure(error),
    }
}

pub(crate) fn reasoning(cx: &Context<'_>) -> Result<Option<String>> {
    let levels = Effort::ALL.map(|effort| effort.to_string()).join(", ");
    let usage = notice!(cx.language, "reasoning-usage", slash = cx.slash(), levels = levels);
    let arguments = Arguments::parse(cx.arguments).filter(|arguments| arguments.provider.is_none()).unwrap_or_default();
    if arguments.is_global && cx.role < Role::Owner {
        let command = literal(format!("{}reasoning --global", cx.slash()));
        let person = cx.incoming.sender.to_string();
        return Ok(Some(notice!(cx.language, "owners-only", command = command, slash = cx.slash(), person = person)));
    }
    if arguments.is_global
        && let Some(refusal) = cx.refusal_if_forgeable("reasoning --global")
    {
        return Ok(Some(refusal));
    }
    let effort: Option<Effort> = arguments.word.as_deref().and_then(|word| word.parse().ok());
    let is_change = effort.is_some() || arguments.is_default();
    if is_change && arguments.is_global {
        return cx.queue_effects(cx.incoming.text.clone());
    }
    let answer =
        if is_change { prefer_effort(cx, effort) } else { present_effort(cx).map(|now| format!("{now}\n\n{usage}")) };
    Ok(Some(answer.unwrap_or_else(|error| cx.failure(&error))))
}

/// `/reasoning --global`.
pub(crate) fn set_main_effort(cx: &EffectContext<'_>) -> Result<Option<String>> {
    ensure!(cx.role == Role::Owner, notice_error!("model-only-owners"));
    let arguments = Arguments::parse(cx.arguments).unwrap_or_default();
    let effort: Option<Effort> = arguments.word.and_then(|word| word.parse().ok());
    let file = cx.agent.config.home.config_file();
    set_keys(&file, &[("agent.reasoning_effort", serde_json::json!(effort))])?;
    cx.agent.models.reload_effort(&file)?;
    cx.transaction(|cx| prefer_effort(cx, None)).map(Some)
}

fn prefer_effort(cx: &Context<'_>, effort: Option<Effort>) -> Result<String> {
    cx.save_preferences(Preferences { effort, ..cx.preferences()? })?;
    present_effort(cx)
}

fn present_effort(cx: &Context<'_>) -> Result<String> {
    let level = cx.model()?.settings.effort.map_or("default".into(), |effort| effort.to_string());
    Ok(notice!(cx.language, "reasoning-is", level = level))
}

pub(crate) fn personality(cx: &Context<'_>) -> Result<Option<String>> {
    let known = &cx.agent.personalities;
    let name = cx.arguments.to_lowercase();
    let preferences = cx.preferences()?;
    let now = |personality: &Option<String>| match personality {
        Some(name) => notice!(cx.language, "personality-is", name = literal(name)),
        None => notice!(cx.language, "personality-none"),
    };
    let personality = if known.contains_key(&name) { Some(name.clone()) } else { None };
    if personality.is_none() && !DEFAULT.contains(&name.as_str()) && name != "none" {
        let names = literal(known.keys().cloned().collect::<Vec<_>>().join(", "));
        let usage = notice!(cx.language, "personality-usage", slash = cx.slash(), names = names);
        return Ok(Some(format!("{}\n\n{usage}", now(&preferences.personality))));
    }
    if cx.is_busy()? {
        return Ok(Some(cx.busy()));
    }
    cx.rebuild_prompt(cx.save_preferences(Preferences { personality: personality.clone(), ..preferences })?)?;
    Ok(Some(now(&personality)))
}

/// Nothing is stored unless the model can be had.
fn switch(cx: &Context<'_>, arguments: &Arguments) -> Result<String> {
    let mut choice = cx.preferences()?.without_model();
    if !arguments.is_default() {
        let model = named_model(cx, arguments)?;
        choice.provider = model.settings.provider.clone();
        choice.model = Some(model.name().to_owned());
    }
    let providers = |preferences| cx.agent.models.providers_for(Some(&cx.incoming.chat), preferences);
    let present = cx.preferences()?;
    if !providers(&present).may_reach(&providers(&choice))
        && let Some(refusal) = cx.refusal_if_forgeable(&format!("model {}", cx.arguments))
    {
        return Ok(refusal);
    }
    // A running turn keeps its model, which must not get what is said from now on.
    let has_stopped = !providers(&choice).may_reach(&providers(&present)) && cx.cancel_running_turn()?;
    cx.save_preferences(choice)?;
    let heading = notice!(cx.language, if has_stopped { "model-set-after-stop" } else { "model-set" });
    Ok(format!("{heading}\n\n{}", cx.describe_choice()?))
}

/// `/model --global`.
pub(crate) fn set_main_model(cx: &EffectContext<'_>) -> Result<Option<String>> {
    let arguments = Arguments::parse(cx.arguments).unwrap_or_default();
    let model = cx.transaction(move |cx| named_model(cx, &arguments))?;
    let config = &cx.agent.config;
    hermes_model::set_default_model(&model, &config.home.config_file(), &config.vars)?;
    cx.agent.models.reload_main(&config.home.config_file())?;
    cx.transaction(|cx| {
        cx.save_preferences(cx.preferences()?.without_model())?;
        let description = cx.describe(&cx.agent.models.for_chat(None));
        Ok(Some(format!("{}\n\n{description}", notice!(cx.language, "model-set-global"))))
    })
}

fn named_model(cx: &Context<'_>, arguments: &Arguments) -> Result<Arc<Model>> {
    let models = &cx.agent.models;
    let chat = if arguments.is_global { None } else { Some(&cx.incoming.chat) };
    // A choice that no longer works must not stand in the way of the next.
    let present = cx.model().unwrap_or_else(|_| models.for_chat(chat));
    let (provider, mut name) = present.settings.resolve_alias(arguments.provider.as_deref(), arguments.word.as_deref());
    if name.is_none() && provider.is_none() {
        name = Some(present.name().to_owned());
    }
    let provider = provider.or(present.settings.provider.clone());
    models.try_for_session(chat, &Preferences { provider, model: name, ..cx.preferences()?.without_model() })
}

impl Arguments {
    /// Phones turn `--` into a dash, and Chinese keyboards widen letters.
    fn parse(text: &str) -> Option<Self> {
        let text = text.chars().map(narrow).collect::<String>().replace(['—', '–'], "--");
        let mut arguments = Self::default();
        let mut words = text.split_whitespace();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--").map(|flag| flag.trim_start_matches('-').to_lowercase()) else {
                if arguments.word.is_some() {
                    return None;
                }
                arguments.word = Some(word.to_owned());
                continue;
            };
            match flag.as_str() {
                "global" => arguments.is_global = true,
                "provider" => arguments.provider = Some(words.next()?.to_owned()),
                flag => arguments.provider = Some(flag.strip_prefix("provider=")?.to_owned()),
            }
        }
        Some(arguments)
    }

    fn is_default(&self) -> bool {
        self.provider.is_none()
            && self.word.as_ref().is_some_and(|word| DEFAULT.contains(&word.to_lowercase().as_str()))
    }
}

impl Context<'_> {
    /// The model that would answer the sender's next message.
    fn model(&self) -> Result<Arc<Model>> {
        self.agent.models.try_for_session(Some(&self.incoming.chat), &self.preferences()?)
    }

    fn preferences(&self) -> Result<Preferences> {
        Ok(self.latest()?.map(|session| session.preferences).unwrap_or_default())
    }

    fn save_preferences(&self, preferences: Preferences) -> Result<Session> {
        let session = Session { preferences, ..self.current_or_new()? };
        self.db.save_preferences(&session.id, &session.preferences)?;
        Ok(session)
    }

    /// The conversation's model, and what the conversation gives up for it.
    fn describe_choice(&self) -> Result<String> {
        let models = &self.agent.models;
        let chat = Some(&self.incoming.chat);
        let description = self.describe(&*self.model()?);
        if privacy::may_remember(models, &models.providers_for(chat, &self.preferences()?), chat) {
            return Ok(description);
        }
        Ok(format!("{description}\n\n{}", notice!(self.language, "model-private", slash = self.slash())))
    }

    fn describe(&self, model: &Model) -> String {
        let language = self.language;
        let info = model.info();
        let mut lines = vec![
            notice!(language, "model-name", model = literal(model.name()), provider = literal(model.provider())),
            match info.context_length {
                Some(tokens) => notice!(language, "model-context", tokens = tokens),
                None => notice!(language, "model-context-unknown", tokens = model.context_length()),
            },
            match info.price {
                Some(price) => {
                    let [input, cached, output] = [price.input, price.cached.unwrap_or(price.input), price.output];
                    let id = if info.is_half_off_peak { "model-price-at-peak" } else { "model-price" };
                    notice!(language, id, sign = price.currency.sign(), input = input, cached = cached, output = output)
                }
                None => notice!(language, "model-price-unknown"),
            },
        ];
        if let Some(abilities) = info.abilities.filter(|abilities| !abilities.is_empty()) {
            let names = abilities.iter().map(|ability| notice!(language, &format!("ability-{}", ability.name())));
            lines.push(notice!(language, "model-abilities", abilities = names.collect::<Vec<_>>().join(", ")));
        }
        if !model.fallbacks().is_empty() {
            lines.push(notice!(language, "model-fallbacks", models = literal(model.fallbacks().join(", "))));
        }
        lines.extend(
            model.active_fallback().map(|name| notice!(language, "model-active-fallback", model = literal(name))),
        );
        lines.join("\n")
    }
}
