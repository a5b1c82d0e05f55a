//! Leads from an empty home to a bot with a model, a platform, an owner and a time zone, or changes one of them.
//!
//! Invariant: each part is saved as soon as it works, and nothing else is touched. So leaving loses nothing.

use anyhow::{Context, Result, anyhow};
use clap::Args;
use hermes_adapter::Platform;
use hermes_base::{DEFAULT_PROFILE, Home};
use hermes_config::{Config, has_credential};
use hermes_model::{Model, ModelSettings};
use inquire::InquireError;

use crate::{
    cli::{
        setup::{
            first_run::{missing_model, missing_platform, write_default_persona},
            platform, timezone,
        },
        shared::{
            console::{WrongUsage, can_ask, warn_user},
            context::load_config,
            language::{explain, say},
            model_picker,
            prompts::{is_cancelled, pick},
        },
    },
    python_import,
    registry::PLATFORMS,
    service::{is_served_by_default, load_as_gateway},
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Only this: model, timezone, gateway (which offers all platforms), or a platform's name
    #[arg(value_parser = Part::named)]
    part: Option<Part>,
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Model,
    Timezone,
    Platforms,
    Platform(&'static Platform),
}

impl Part {
    fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "model" => Self::Model,
            "timezone" => Self::Timezone,
            "gateway" => Self::Platforms,
            name => Self::Platform(PLATFORMS.find(name).with_context(|| {
                let names: Vec<_> = PLATFORMS.iter().map(|platform| platform.name).collect();
                format!("it must be model, timezone, gateway, or one of {}", names.join(", "))
            })?),
        })
    }
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    set_up(arguments.part).await
}

/// Sets up everything, unless one part is named.
pub(crate) async fn set_up(part: Option<Part>) -> Result<()> {
    ask_and_save(part).await.map_err(|error| if error.is::<WrongUsage>() { error } else { anyhow!(explain(&error)) })
}

async fn ask_and_save(part: Option<Part>) -> Result<()> {
    let config = load_config()?;
    if !can_ask() {
        return Err(WrongUsage(manual_steps(&config, part)).into());
    }
    // Those who were paired in the Python release are owners here.
    if let Some(report) = python_import::run(&config.home, None, load_config)? {
        warn_user(format_args!("{report}\n"));
    }
    warn_user(say!("setup-intro") + "\n");
    write_default_persona(&config)?;
    let outcome = match part {
        Some(part) => change(part).await,
        None => set_up_all(&config).await,
    };
    match outcome {
        Err(error) if is_cancelled(&error) => Err(WrongUsage(say!("setup-left")).into()),
        outcome => outcome.and_then(|()| show_next_steps()),
    }
}

/// Asks for what is missing, and then offers the rest.
async fn set_up_all(config: &Config) -> Result<()> {
    if model_of(config).is_none() {
        change(Part::Model).await?;
    }
    if !has_platform(config) {
        change(Part::Platforms).await?;
    }
    if hermes_base::configured_zone_name(&config.vars).is_none() {
        change(Part::Timezone).await?;
    }
    loop {
        let config = load_config()?;
        let model = model_of(&config).map_or(say!("setup-no-model"), |model| model_picker::describe(&model));
        let mut menu = vec![(say!("setup-finish"), None), (say!("setup-menu-model", model = model), Some(Part::Model))];
        menu.extend(PLATFORMS.iter().map(|it| (platform::label(it, &config), Some(Part::Platform(it)))));
        let zone = config.zone.iana_name().unwrap_or_default().to_owned();
        menu.push((say!("setup-menu-timezone", zone = zone), Some(Part::Timezone)));
        match pick(&say!("setup-more"), &menu, |(label, _)| label) {
            Ok((_, Some(part))) => change(*part).await?,
            Err(error) if !is_cancelled(&error) => return Err(error),
            _ => return Ok(()),
        }
    }
}

async fn change(part: Part) -> Result<()> {
    let config = load_config()?;
    let chosen = match part {
        Part::Model => return choose_model(&config).await,
        Part::Timezone => return timezone::ask(&config).await,
        Part::Platforms => None,
        Part::Platform(platform) => Some(platform),
    };
    python_import::ensure_python_stopped(&config.home)?;
    // The default profile's gateway must stay free to start this agent.
    let is_shared = is_served_by_default(&config.home)? && config.home.root().is_gateway_running()?;
    let lock = if is_shared { None } else { config.home.lock_gateway()? };
    platform::set_up(&config, chosen, lock.as_ref()).await
}

async fn choose_model(config: &Config) -> Result<()> {
    let chosen = match Model::choose(&ModelSettings::of(config)?, &config.vars) {
        Ok(None) => model_picker::choose_first(config, &ModelSettings::of(config)?).await?,
        _ => model_picker::change(config).await?,
    };
    chosen.ok_or(InquireError::OperationCanceled)?;
    Ok(())
}

fn show_next_steps() -> Result<()> {
    let config = load_as_gateway(&Home::find()?)?;
    if let Some(variables) = hermes_tools::missing_search_settings(&config) {
        let path = config.home.dotenv().display().to_string();
        warn_user(say!("setup-search", variables = variables.join(", "), path = path));
    }
    warn_user(say!("setup-persona", path = config.home.persona_file().display().to_string()));
    let home = &config.home;
    let is_served = is_served_by_default(home)?;
    let is_running = home.is_gateway_running()? || (is_served && home.root().is_gateway_running()?);
    let flag = if home.profile() == DEFAULT_PROFILE { String::new() } else { format!("-p {} ", home.profile()) };
    warn_user(match (model_of(&config).is_some(), has_platform(&config)) {
        (false, _) if is_served || !is_running => say!("setup-needs-model"),
        _ if is_running => say!("setup-running", flag = flag),
        (_, true) if is_served => say!("setup-served"),
        (_, false) => say!("setup-needs-platform"),
        (_, true) => say!("setup-done"),
    });
    Ok(())
}

/// What to do in place of answering questions.
fn manual_steps(config: &Config, part: Option<Part>) -> String {
    let settings = match part {
        None => vec![missing_model(), missing_platform(), say!("setup-missing-zone")],
        Some(Part::Timezone) => vec![say!("setup-missing-zone")],
        Some(Part::Model) => vec![missing_model()],
        Some(Part::Platforms) => vec![missing_platform()],
        Some(Part::Platform(platform)) => platform::manual_steps(platform),
    };
    let list: String = settings.iter().map(|item| format!("\n- {item}")).collect();
    say!("setup-needs-terminal", path = config.home.dotenv().display().to_string()) + list.as_str()
}

/// A model whose settings are wrong counts as none.
fn model_of(config: &Config) -> Option<Model> {
    Model::choose(&ModelSettings::of(config).ok()?, &config.vars).ok().flatten()
}

fn has_platform(config: &Config) -> bool {
    PLATFORMS.iter().any(|platform| has_credential(platform, &config.vars))
}
