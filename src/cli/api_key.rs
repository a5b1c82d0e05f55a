//! `hermes api-key`: further keys for the API server. A change holds at once, also while the gateway runs.

use anyhow::Result;
use clap::{Args, Subcommand};
use hermes_access::ApiKeys;
use hermes_api::ApiServer;
use hermes_base::clock;
use hermes_store::{ApiKey, Db, Store};
use hermes_types::Role;

use crate::cli::shared::{
    console::{print, show, table, warn_user},
    context::load_config,
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make a key, and print it once. It is a member, with a memory and a budget of its own
    Create {
        name: String,
        /// Make it an owner, with the shell and the owners' memory
        #[arg(long)]
        owner: bool,
        /// Take the place of the key with this name, and keep its memory, sessions and jobs
        #[arg(long)]
        replace: bool,
    },
    /// List the keys, without their secrets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Shut a key out. Its jobs stop too
    Revoke { name: String },
}

pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let config = load_config()?;
    let store = Store::open(&config.home, None)?;
    match arguments.command {
        Command::Create { name, owner, replace } => {
            let role = if owner { Role::Owner } else { Role::Member };
            let is_served = ApiServer::is_on(&config)? || hermes_config::is_served_by_default(&config.home);
            print(store.write(move |db| ApiKeys::create(db, &name, role, replace)).await?);
            warn_user(format_args!("Its role is {}. Keep it now, since it cannot be shown again.", role.name()));
            if !is_served {
                warn_user("The API server is off. Set API_SERVER_ENABLED=true, and restart the gateway.");
            }
        }
        Command::List { json } => {
            let keys = store.read(Db::api_keys).await?;
            let row = |key: &ApiKey| {
                let revoked = key.revoked_at.map(|time| clock::minute(time, &config.zone)).unwrap_or_default();
                [key.name.clone(), key.role.name().into(), clock::minute(key.created_at, &config.zone), revoked]
            };
            let none = "There are no further keys. `hermes api-key create <name>` makes one.";
            show(&keys, json, || {
                table(["Name", "Role", "Made", "Revoked"], keys.iter().map(row)).unwrap_or(none.into())
            })?;
        }
        Command::Revoke { name } => {
            let own_name = name.clone();
            store.write(move |db| ApiKeys::revoke(db, &own_name)).await?;
            print(format_args!("Revoked {name}."));
        }
    }
    Ok(())
}
