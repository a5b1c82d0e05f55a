//! What a start needs before it can begin: a model and, for the gateway, a platform.
//!
//! On a terminal, what is missing is asked for. Anywhere else it is listed, and nothing starts.

use anyhow::Result;
use clap::Args;
use hermes_base::Lock;
use hermes_config::Config;
use hermes_model::{Model, ModelSettings};
use hermes_runtime::Bots;
use hermes_setup::login::can_paste;
use hermes_store::Database;

use crate::{
    cli::{
        setup::platform,
        shared::{
            console::{WrongUsage, can_ask, warn_user},
            context::load_config,
            language::{LANGUAGE, say, title_of},
            model_picker, prompts,
        },
    },
    registry::PLATFORMS,
};

#[derive(Args, Default)]
pub(crate) struct ModelFlags {
    /// The model's name
    #[arg(short, long, global = true)]
    model: Option<String>,
    /// Who serves the model, such as deepseek. `echo` repeats your message, and needs no key
    #[arg(long, global = true)]
    provider: Option<String>,
}

impl ModelFlags {
    pub(crate) fn provider_and_model(&self) -> (Option<String>, Option<String>) {
        (self.provider.clone(), self.model.clone())
    }

    fn settings(&self, config: &Config) -> Result<ModelSettings> {
        Ok(ModelSettings::of(config)?.with(self.provider.clone(), self.model.clone()))
    }
}

pub(crate) async fn for_chat(config: Config, flags: &ModelFlags) -> Result<(Config, Model)> {
    match find_model(config, flags).await? {
        (config, Some(model)) => Ok((config, model)),
        (config, None) => Err(not_set_up(&config, vec![missing_model()])),
    }
}

/// Also makes sure that at least one bot is usable, or requests can come in.
pub(crate) async fn for_gateway(config: Config, flags: &ModelFlags, lock: &Lock) -> Result<(Config, Model)> {
    let (mut config, model) = find_model(config, flags).await?;
    let mut bots = Bots::open(&config);
    let takes_requests = crate::listeners::take_requests(&config)?;
    if model.is_some() && bots.is_empty() && !takes_requests && can_ask() {
        warn_user(say!("setup-needs-a-platform"));
        // Whoever cancels at the question about the owner still has a bot, and can claim it from the chat.
        match platform::set_up(&config, None, Some(lock)).await {
            Err(error) if prompts::is_cancelled(&error) => {}
            outcome => outcome?,
        }
        config = load_config()?;
        bots = Bots::open(&config);
    }
    let has_platform = takes_requests || !bots.usable.is_empty();
    match model {
        Some(model) if has_platform => Ok((config, model)),
        model => {
            let mut missing = Vec::new();
            if model.is_none() {
                missing.push(missing_model());
            }
            missing.extend(bots.misconfigured.iter().map(|bot| LANGUAGE.word(bot)));
            if bots.is_empty() && !takes_requests {
                missing.push(missing_platform());
            }
            Err(not_set_up(&config, missing))
        }
    }
}

async fn find_model(config: Config, flags: &ModelFlags) -> Result<(Config, Option<Model>)> {
    let settings = flags.settings(&config)?;
    let (config, model) = match Model::choose(&settings, &config.vars)? {
        None if can_ask() => {
            let model = model_picker::choose_first(&config, &settings).await?;
            (load_config()?, model)
        }
        model => (config, model),
    };
    // Only a new home gets a persona to edit, so that a deleted SOUL.md does not come back.
    if model.is_some() && !Database::of(&config.home)?.has_store(&config.home)? {
        write_default_persona(&config)?;
    }
    Ok((config, model))
}

fn not_set_up(config: &Config, missing: Vec<String>) -> anyhow::Error {
    let list: String = missing.iter().map(|item| format!("\n- {item}")).collect();
    WrongUsage(say!("setup-missing", path = config.home.dotenv().display().to_string()) + list.as_str()).into()
}

pub(crate) fn missing_model() -> String {
    say!("setup-missing-model")
}

pub(crate) fn missing_platform() -> String {
    let line = |platform: &hermes_adapter::Platform| {
        let credentials = platform.credentials.iter().map(|credential| credential.variable.to_owned());
        let switch = platform::needed_switch(platform).map(|switch| format!("{switch}=true"));
        let needs = if can_paste(platform) {
            credentials.chain(switch).collect::<Vec<_>>().join(", ")
        } else {
            say!("setup-scan-with", platform = platform.name)
        };
        format!("\n    {}: {needs}", title_of(platform))
    };
    say!("setup-missing-platform") + PLATFORMS.iter().map(line).collect::<String>().as_str()
}

/// Writes SOUL.md unless it exists, so that there is a file to edit.
pub(crate) fn write_default_persona(config: &Config) -> Result<()> {
    let path = config.home.persona_file();
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    hermes_base::replace_file(&path, hermes_agent::DEFAULT_PERSONA)
}
