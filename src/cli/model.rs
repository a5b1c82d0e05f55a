//! `hermes model`: shows and changes the main model.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use hermes_adapter::text;
use hermes_config::Config;
use hermes_model::{Model, ModelInfo, ModelSettings};
use serde_json::json;

use crate::cli::shared::{
    console::{WrongUsage, can_ask, print, print_json, table},
    context::load_config,
    language::say,
    model_picker,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Without one, a terminal offers the providers and their models
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Show the main model, with its context, price and abilities
    Show {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the models that a provider offers
    List {
        /// Another provider than the main model's
        #[arg(long)]
        provider: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Ask a model one short question and, if it answers, make it the main one
    Set {
        /// A model, an alias such as sonnet, or a provider for its default model
        name: String,
        /// Who serves it, if the name does not say
        #[arg(long)]
        provider: Option<String>,
        /// Do not ask the model first
        #[arg(long)]
        no_check: bool,
    },
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let config = load_config()?;
    match arguments.command {
        None if can_ask() => {
            let picked = model_picker::change(&config).await?;
            ensure!(picked.is_some(), say!("setup-model-unchanged"));
        }
        None => describe(&main_model(&config)?, false)?,
        Some(Command::Show { json }) => describe(&main_model(&config)?, json)?,
        Some(Command::List { provider, json }) => list(&config, provider, json).await?,
        Some(Command::Set { name, provider, no_check }) => {
            let current = hermes_setup::model::current_settings(&config)?;
            let (provider, name) = current.resolve_alias(provider.as_deref(), Some(&name));
            let settings = current.with(provider, name);
            let model = Model::require(&settings, &config.vars)?;
            if !no_check {
                hermes_setup::model::check(&settings, &config.vars).await?;
            }
            hermes_model::set_default_model(&model, &config.home.config_file(), &config.vars)?;
            describe(&main_model(&load_config()?)?, false)?;
        }
    }
    Ok(())
}

fn main_model(config: &Config) -> Result<Model> {
    let missing = || WrongUsage("no model is set up; run `hermes model` in a terminal, or `hermes model set`".into());
    Ok(Model::choose(&ModelSettings::of(config)?, &config.vars)?.ok_or_else(missing)?)
}

fn describe(model: &Model, json: bool) -> Result<()> {
    let info = model.info();
    if json {
        return print_json(&json!({
            "model": model.name(),
            "provider": model.provider(),
            "api_mode": model.wire(),
            "context_length": info.context_length,
            "price": info.price,
            "abilities": info.abilities,
            "fallbacks": model.fallbacks(),
        }));
    }
    let [context, price, abilities] = cells(&info);
    let unknown = |cell: String, remark: &str| if cell.is_empty() { format!("unknown{remark}") } else { cell };
    print(format_args!("Model:      {}", model.name()));
    print(format_args!(
        "Provider:   {}{}",
        model.provider(),
        model.wire().map(|it| format!(" ({it})")).unwrap_or_default()
    ));
    print(format_args!("Context:    {}", unknown(context, &format!(", taken as {}", model.context_length()))));
    let unit = match info.price {
        None => "",
        Some(_) if info.is_half_off_peak => " a million tokens, and half of that outside working hours in Beijing",
        Some(_) => " a million tokens",
    };
    print(format_args!("Price:      {}{unit}", unknown(price, "")));
    print(format_args!("Abilities:  {}", unknown(abilities, "")));
    if !model.fallbacks().is_empty() {
        print(format_args!("Fallbacks:  {}", model.fallbacks().join(", ")));
    }
    Ok(())
}

async fn list(config: &Config, provider: Option<String>, json: bool) -> Result<()> {
    let settings = ModelSettings {
        context_length: None,
        ..hermes_setup::model::current_settings(config)?.with(provider, None).without_secondary_models()
    };
    let server = hermes_setup::model::model_for_listing(&settings, &config.vars)?;
    let names = server.list_models().await?;
    let known = names.iter().map(|name| (name, server.info_of(name)));
    if json {
        let entry = |(name, info): (&String, ModelInfo)| {
            let ModelInfo { context_length, price, abilities, .. } = info;
            json!({"model": name, "context_length": context_length, "price": price, "abilities": abilities})
        };
        return print_json(&known.map(entry).collect::<serde_json::Value>());
    }
    let rows = known.map(|(name, info)| {
        let [context, price, abilities] = cells(&info);
        [text::preview(name, 200), context, price, abilities]
    });
    let listed = table(["Model", "Context", "Price a million tokens", "Abilities"], rows);
    print(listed.unwrap_or_else(|| format!("{} lists no models.", server.provider())));
    Ok(())
}

/// The context length, the price and the abilities. Each is empty if it is unknown.
fn cells(info: &ModelInfo) -> [String; 3] {
    let abilities: Vec<_> = info.abilities.iter().flatten().map(|ability| ability.name()).collect();
    [
        info.context_length.map(|tokens| tokens.to_string()).unwrap_or_default(),
        info.price
            .map(|price| format!("{0}{1} in, {0}{2} out", price.currency.sign(), price.input, price.output))
            .unwrap_or_default(),
        abilities.join(", "),
    ]
}
