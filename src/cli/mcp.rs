//! `hermes mcp`: add, list, test and remove MCP servers, or be one.

mod serve;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use hermes_access::Grants;
use hermes_adapter::text;
use hermes_base::MCP_FILE;
use hermes_config::JOBS;
use hermes_config::{Config, dotenv};
use hermes_mcp::{
    Launcher, Server,
    settings::{self, SECTION, ServerSettings},
};
use hermes_types::TERMINAL;
use serde_json::{Map, Value, json};

use crate::{
    cli::shared::{
        console::{print, print_json, table, warn_user},
        context::load_config,
    },
    registry::PLATFORMS,
};

const USAGE: &str = "hermes mcp add <NAME> [--trust] [--no-sandbox] [--env NAME=VALUE]... -- <PROGRAM>...
       hermes mcp add <NAME> [--trust] --url <URL> [--header 'NAME: VALUE']...";

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON, for `list` and `test`
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show the servers, without starting any (the default)
    #[command(alias = "ls")]
    List,
    /// Add a server to config.yaml, and test it
    Add(Addition),
    /// Start a server, and show its tools
    Test { name: String },
    /// Remove a server
    #[command(alias = "rm")]
    Remove { name: String },
    /// Be an MCP server on standard input and output, so that another agent can reach the chats and ask this one
    Serve(serve::Arguments),
}

#[derive(Args)]
#[command(group = ArgGroup::new("server").required(true), override_usage = USAGE)]
struct Addition {
    /// Its tools are named mcp__<NAME>__<tool>
    name: String,
    /// The address of a server that speaks streamable HTTP
    #[arg(long, group = "server")]
    url: Option<String>,
    /// A header for that address. One that holds a secret is kept in .env
    #[arg(long, value_name = "NAME: VALUE", requires = "url")]
    header: Vec<String>,
    /// A variable for the program. One that holds a secret is kept in .env
    #[arg(long, value_name = "NAME=VALUE", num_args = 1.., conflicts_with = "url")]
    env: Vec<String>,
    /// Run its tools without asking an owner, also those that change or delete things
    #[arg(long)]
    trust: bool,
    /// Run the program outside the sandbox, where it can read your keys
    #[arg(long, conflicts_with = "url")]
    no_sandbox: bool,
    /// The program, if it does not follow `--`
    #[arg(long, group = "server")]
    command: Option<String>,
    /// Its arguments. All that follows counts as one of them
    #[arg(long, num_args = 0.., allow_hyphen_values = true, requires = "command")]
    args: Vec<String>,
    /// The program with its arguments
    #[arg(last = true, group = "server")]
    program: Vec<String>,
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let config = load_config()?;
    match arguments.command.unwrap_or(Command::List) {
        Command::List => list(&config, arguments.json),
        Command::Test { name } => test(&config, &name, arguments.json).await,
        Command::Remove { name } => remove(&config, &name),
        Command::Serve(arguments) => serve::run(config, arguments).await,
        Command::Add(addition) => {
            add(&config, &addition)?;
            print(format_args!("Added `{}`.", addition.name));
            if let Err(error) = test(&load_config()?, &addition.name, false).await {
                warn_user(format_args!("But {error:#}\nMend it in config.yaml, then run `hermes mcp test`."));
            }
            Ok(())
        }
    }
}

fn list(config: &Config, json: bool) -> Result<()> {
    let launcher = Launcher::new(config)?;
    let servers: Vec<_> =
        settings::read(config)?.into_iter().map(|settings| Server::new(settings, launcher.clone(), config)).collect();
    if json {
        return print_json(&servers.iter().map(|server| as_json(server)).collect::<Vec<_>>());
    }
    let rows = servers.iter().map(|server| {
        [
            server.settings.name.clone(),
            if server.settings.is_enabled { "on" } else { "off" }.into(),
            server.tools().map_or("not asked yet".into(), |tools| tools.len().to_string()),
            text::preview(&server.settings.transport.shown(), 70),
        ]
    });
    print(
        table(["Server", "State", "Tools", "Runs"], rows)
            .unwrap_or("There is no MCP server. `hermes mcp add` adds one.".into()),
    );
    servers.iter().try_for_each(|server| warn_where_left_out(config, &server.settings.name))
}

async fn test(config: &Config, name: &str, json: bool) -> Result<()> {
    let settings = settings::read(config)?.into_iter().find(|settings| settings.name == name);
    let server = Server::new(settings.with_context(|| unknown(name))?, Launcher::new(config)?, config);
    let tools = server.list_tools().await?;
    if json {
        return print_json(&as_json(&server));
    }
    let rows = tools.iter().map(|tool| {
        let asks = if server.settings.needs_approval(tool) { "yes" } else { "no" };
        [tool.spec.name.clone(), asks.into(), text::preview(&tool.spec.description, 60)]
    });
    print(table(["Tool", "Asks", "Does"], rows).unwrap_or("It answers, and has no tools.".into()));
    warn_where_left_out(config, name)
}

fn add(config: &Config, addition: &Addition) -> Result<()> {
    let name = &addition.name;
    ensure!(
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)),
        "a server's name has only letters, digits, - and _"
    );
    let is_taken =
        settings::read(config)?.iter().any(|other| hermes_mcp::label(&other.name) == hermes_mcp::label(name));
    ensure!(!is_taken, "there is a server of that name; remove it first with `hermes mcp remove`");

    let mut secrets = Vec::new();
    let mut pairs = |written: &[String], separator: char| -> Result<Map<String, Value>> {
        let pair = |pair: &String| {
            let (key, value) = pair.split_once(separator).with_context(|| format!("write NAME{separator}VALUE"))?;
            let key = key.trim();
            let mut value = value.trim().to_owned();
            if hermes_config::is_secret(key, &value) {
                let variable = format!("MCP_{}_{}", hermes_mcp::label(name), hermes_mcp::label(key)).to_uppercase();
                let secret = std::mem::replace(&mut value, format!("${{{variable}}}"));
                secrets.push((variable, secret));
            }
            Ok((key.to_owned(), value.into()))
        };
        written.iter().map(pair).collect()
    };
    let line: Vec<_> = addition.command.iter().chain(&addition.args).chain(&addition.program).collect();
    let mut fields = match line.split_first() {
        Some((command, args)) => json!({"command": command, "args": args, "env": pairs(&addition.env, '=')?}),
        None => json!({"url": addition.url, "headers": pairs(&addition.header, ':')?}),
    };
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| *value != json!([]) && *value != json!({}));
    }
    if addition.trust {
        fields["tools"] = json!({"trust": ["*"]});
    }
    if addition.no_sandbox {
        fields["sandbox"] = json!("off");
    }
    ServerSettings::new(name, &fields)?;
    if !secrets.is_empty() {
        let secrets: Vec<_> = secrets.iter().map(|(variable, value)| (variable.as_str(), value.as_str())).collect();
        dotenv::update(&config.home.dotenv(), &secrets)?;
    }
    hermes_config::set_keys(&config.home.config_file(), &[(&key(name), fields)])
}

/// Also removes a server whose settings are wrong.
fn remove(config: &Config, name: &str) -> Result<()> {
    let is_in_config =
        config.yaml.get::<Map<String, Value>>(SECTION)?.is_some_and(|servers| servers.contains_key(name));
    let mut file = settings::read_file(config)?;
    let is_in_file = settings::remove_from_file(&mut file, name);
    ensure!(is_in_config || is_in_file, unknown(name));
    if is_in_config {
        hermes_config::set_keys(&config.home.config_file(), &[(&key(name), Value::Null)])?;
    }
    if is_in_file {
        hermes_base::replace_text(&config.home.join(MCP_FILE), &format!("{file:#}\n"))?;
    }
    print(format_args!("Removed `{name}`."));
    Ok(())
}

fn as_json(server: &Server) -> Value {
    let ServerSettings { name, is_enabled, transport, .. } = &server.settings;
    let tools = server.tools().map(|tools| tools.iter().map(|tool| json!(tool.spec)).collect::<Vec<_>>());
    json!({"name": name, "enabled": is_enabled, "runs": transport.shown(), "tools": tools})
}

/// Names the platforms whose toolsets leave this server out, as a list that is older than the server does.
fn warn_where_left_out(config: &Config, name: &str) -> Result<()> {
    let grants = Grants::new(config)?;
    let platforms = [TERMINAL, JOBS].into_iter().chain(PLATFORMS.iter().map(|platform| platform.name));
    let without: Vec<_> = platforms.filter(|platform| !grants.has_server_on(platform, name)).collect();
    if !without.is_empty() {
        warn_user(format_args!(
            "The toolsets leave `{name}` out on {}. See `hermes tools enable mcp --platform`.",
            without.join(", ")
        ));
    }
    Ok(())
}

fn key(name: &str) -> String {
    format!("{SECTION}.{}", name.replace('.', "\\."))
}

fn unknown(name: &str) -> String {
    format!("there is no MCP server `{name}`; `hermes mcp list` shows them")
}
