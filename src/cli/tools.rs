//! `hermes tools`: which toolsets each platform has.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use hermes_access::{Grants, NO_MCP, Toolset};
use hermes_config::OTHER_SOURCES;
use hermes_types::TERMINAL;
use serde_json::{Value, json};

use crate::{
    cli::shared::{
        console::{show, table},
        context::load_config,
    },
    registry::PLATFORMS,
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A platform, `cli` for the terminal, or `cron` for scheduled jobs
    #[arg(long, global = true, default_value = TERMINAL)]
    platform: String,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show the toolsets (the default)
    List,
    /// Switch toolsets on
    Enable {
        #[arg(required = true, value_delimiter = ',')]
        toolsets: Vec<String>,
    },
    /// Switch toolsets off
    Disable {
        #[arg(required = true, value_delimiter = ',')]
        toolsets: Vec<String>,
    },
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let platform = arguments.platform.to_lowercase();
    ensure!(
        OTHER_SOURCES.contains(&platform.as_str()) || PLATFORMS.find(&platform).is_some(),
        "there is no platform `{platform}`"
    );
    let change = match arguments.command {
        None | Some(Command::List) => None,
        Some(Command::Enable { toolsets }) => Some((true, toolsets)),
        Some(Command::Disable { toolsets }) => Some((false, toolsets)),
    };
    if let Some((enable, names)) = &change {
        let named = Toolset::named(PLATFORMS, names.iter().map(String::as_str))?;
        let edit = |listed: Option<Vec<String>>| {
            let listed = listed.unwrap_or(vec![format!("hermes-{platform}")]);
            let is_built_in = |name: &String| name == NO_MCP || Toolset::named(PLATFORMS, [name.as_str()]).is_ok();
            // Other names stay: they are MCP servers, or toolsets of the Python release, which shares this file.
            let (built_in, others): (Vec<_>, Vec<_>) = listed.into_iter().partition(is_built_in);
            let before = Toolset::configured(PLATFORMS, &built_in);
            let after = if *enable { &before | &named } else { &before - &named };
            after.iter().map(|set| set.name().to_owned()).chain(others).collect()
        };
        hermes_config::edit_list(&load_config()?.home.config_file(), &format!("platform_toolsets.{platform}"), edit)?;
    }
    let enabled = Grants::new(&load_config()?)?.enabled_on(&platform);
    let row = |set: Toolset| {
        [
            set.name().into(),
            if enabled.contains(&set) { "on" } else { "off" }.into(),
            hermes_tools::names_in(set).join(", "),
        ]
    };
    let entry = |set: Toolset| {
        let tools = hermes_tools::names_in(set);
        json!({"name": set.name(), "enabled": enabled.contains(&set), "tools": tools})
    };
    show(&Toolset::all().into_iter().map(entry).collect::<Value>(), arguments.json, || {
        table(["Toolset", &format!("On {platform}"), "Tools"], Toolset::all().into_iter().map(row)).unwrap_or_default()
    })
}
