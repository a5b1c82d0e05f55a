//! `hermes profile`: several bots on one machine, each with a whole home of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use hermes_base::{
    DEFAULT_PROFILE, GATEWAY_LOCK, Home, Lock, backup_locations::BACKUP_PREFIX, create_folder, read_text, replace_file,
};
use hermes_store::Database;
use serde_json::{Value, json};

use crate::{
    backup::{
        Archive, BackupKind, PartialFolder, RestoreOptions, clear_store, delete_profile, lock_terminals,
        names_database, pack, rename_profile,
    },
    cli::{
        backup,
        shared::console::{confirm_deletion, print, show, table, warn_user},
        status::GatewayStatus,
    },
    service::{PidLock, Service},
};

const SHARED_CREDENTIALS: &str = "Two gateways must not share a bot. Change the new one's credentials before both run";
/// A gateway gives an agent's turns and unsent messages less time than this to finish.
const WITHDRAWAL_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the profiles, with their gateways (the default)
    List,
    /// Show one profile
    Show { name: Option<String> },
    /// Use this profile wherever -p names no other
    Use { name: String },
    /// Make a profile
    Create {
        name: String,
        /// Copy the settings, the secrets and SOUL.md of the present one
        #[arg(long)]
        clone: bool,
        /// Copy all of the present one, with its conversations and jobs
        #[arg(long)]
        clone_all: bool,
    },
    /// Delete a profile for good, with all that it holds
    #[command(alias = "rm")]
    Delete {
        name: String,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Give a profile another name
    Rename { old: String, new: String },
    /// Save a profile as a zip file
    Export {
        name: String,
        /// [default: ~/hermes-backup-<name>.zip]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Make a profile from an export or a backup
    Import {
        file: PathBuf,
        /// [default: the file's name, without hermes-backup-]
        #[arg(long)]
        name: Option<String>,
    },
}

/// This does not open the active profile, so that `use` works even if that one was deleted.
pub(crate) async fn run(Arguments { command, json }: Arguments) -> Result<()> {
    let root = Home::from_environment()?.root();
    let _lock = Lock::acquire(&root.join("locks/profiles"))?;
    match command.unwrap_or(Command::List) {
        Command::List => list(json)?,
        Command::Show { name } => {
            let home = name.map_or_else(Home::find, |name| root.existing_profile(&name))?;
            let gateway_status = GatewayStatus::of(&home)?;
            let text =
                || format!("Profile: {}\nHome: {}\n{}", home.profile(), home.path().display(), gateway_status.text());
            show(&as_json(&home, &gateway_status), json, text)?;
        }
        Command::Use { name } => {
            let home = root.existing_profile(&name)?;
            home.make_active()?;
            print(format_args!("Commands now use the profile {}.", home.profile()));
        }
        Command::Create { name, clone, clone_all } => {
            let copy = |folder: &Path, home: &Home| match (clone_all, clone) {
                (true, _) => copy_all(&Home::find()?, folder, home),
                (_, true) => copy_settings(&Home::find()?, folder, home),
                _ => Ok(()),
            };
            let home = create(&root, &name, copy)?;
            if clone || clone_all {
                warn_user(format_args!("{SHARED_CREDENTIALS}."));
            }
            print(format_args!("Set it up with: hermes -p {} setup", home.profile()));
        }
        Command::Delete { name, yes } => {
            let home = removable_profile(&root, &name)?;
            if confirm_deletion(&format!("the profile {} and all in {}", home.profile(), home.path().display()), yes)? {
                let _locks = lock_for_removal(&home)?;
                delete_profile(&home)?;
                move_active_mark(&home, &root)?;
                print(format_args!("Deleted the profile {}.", home.profile()));
            }
        }
        Command::Rename { old, new } => {
            let (old, new) = (removable_profile(&root, &old)?, unused_profile(&root, &new)?);
            let _locks = lock_for_removal(&old)?;
            warn_of_earlier_rows(rename_profile(&old, &new)?);
            move_active_mark(&old, &new)?;
            print(format_args!("Renamed {} to {}.", old.profile(), new.profile()));
        }
        Command::Export { name, output } => {
            let home = root.existing_profile(&name)?;
            let usual =
                std::env::home_dir().map(|folder| folder.join(format!("{BACKUP_PREFIX}{}.zip", home.profile())));
            let file = output.or(usual).context("there is no home folder; use -o")?;
            backup::save(home.path(), &std::path::absolute(file)?, BackupKind::Full).await?;
        }
        Command::Import { file, name } => {
            let archive = Archive::open(&file)?.without_profiles();
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            let name = name.as_deref().unwrap_or(stem.trim_start_matches(BACKUP_PREFIX).trim_end_matches(".tar"));
            create(&root, name, |folder, home| unpack(&archive, folder, home)).context("nothing was imported")?;
            backup::warn_of_left_out(&archive);
        }
    }
    Ok(())
}

pub(crate) fn list(json: bool) -> Result<()> {
    let describe = |home: Home| Ok(as_json(&home, &GatewayStatus::of(&home)?));
    let profiles: Vec<_> = Home::from_environment()?.profiles().into_iter().map(describe).collect::<Result<_>>()?;
    let row = |one: &Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let gateway = &one["gateway"];
        let name = format!("{}{}", text(&one["name"]), if one["is_current"] == true { " *" } else { "" });
        let state = match (gateway["running"] == true, gateway["fault"].is_string()) {
            (false, _) => "not running",
            (true, true) => "cannot run",
            (true, false) => "running",
        };
        [name, state.into(), text(&gateway["service"]["name"]), text(&one["home"])]
    };
    show(&profiles, json, || {
        table(["Profile", "Gateway", "Service", "Home"], profiles.iter().map(row)).unwrap_or_default()
    })
}

/// Scripts rely on these names.
fn as_json(home: &Home, gateway_status: &GatewayStatus) -> Value {
    let is_current = Home::find().is_ok_and(|current| current.path() == home.path());
    json!({
        "name": home.profile(), "home": home.path().to_string_lossy(), "is_current": is_current,
        "gateway": gateway_status.as_json(),
    })
}

/// The profile appears whole or not at all.
fn create(root: &Home, name: &str, fill: impl FnOnce(&Path, &Home) -> Result<()>) -> Result<Home> {
    let home = unused_profile(root, name)?;
    let scratch = tempfile::tempdir_in(root.join("locks"))?;
    let folder = scratch.path().join("home");
    create_folder(&folder)?;
    warn_of_earlier_rows(clear_store(&Database::of(&home)?, &home)?);
    fill(&folder, &home)?;
    home.path().parent().map(create_folder).transpose()?;
    fs::rename(folder, home.path()).with_context(|| format!("cannot create {}", home.path().display()))?;
    print(format_args!("Made the profile {} in {}.", home.profile(), home.path().display()));
    Ok(home)
}

fn warn_of_earlier_rows(kept: Option<PathBuf>) {
    if let Some(folder) = kept {
        let folder = folder.display();
        warn_user(format_args!("The database held data of an earlier profile of this name. It is now in {folder}."));
    }
}

fn copy_settings(from: &Home, to: &Path, profile: &Home) -> Result<()> {
    if names_database(from) {
        warn_of_earlier_rows(clear_store(&Database::of(from)?, profile)?);
    }
    for name in ["config.yaml", ".env", "SOUL.md"] {
        if let Some(text) = read_text(&from.join(name))? {
            replace_file(&to.join(name), text)?;
        }
    }
    Ok(())
}

/// Copies through a backup, which is consistent even while a gateway runs.
fn copy_all(from: &Home, to: &Path, profile: &Home) -> Result<()> {
    let file = to.with_extension("zip");
    let failures = pack(from.path(), &file, BackupKind::OneProfile, PartialFolder::beside(&file)?.path())?.failures;
    ensure!(failures.is_empty(), "could not read {}", failures.join("; "));
    unpack(&Archive::open(&file)?.without_profiles(), to, profile)
}

fn unpack(archive: &Archive, to: &Path, profile: &Home) -> Result<()> {
    let restored = archive.restore(to, RestoreOptions { final_path: profile.path(), resumes_work: false })?;
    backup::warn_of_changes(&restored);
    Ok(())
}

fn unused_profile(root: &Home, name: &str) -> Result<Home> {
    let home = root.profile_home(name)?;
    ensure!(!home.path().exists(), "there is a profile `{}` already; choose another name", home.profile());
    Ok(home)
}

/// Checks that a profile can be moved or deleted.
fn removable_profile(root: &Home, name: &str) -> Result<Home> {
    let home = root.existing_profile(name)?;
    let name = home.profile();
    ensure!(name != DEFAULT_PROFILE, "the default profile holds the others, so it stays as it is");
    ensure!(Service::installed(&home).is_none(), "it has a service; run `hermes -p {name} gateway uninstall` first");
    // The default profile's gateway lets go of a profile when it is asked to.
    let is_served_by_default = root.is_gateway_running()? && PidLock::find_gateway(&home)?.is_none();
    ensure!(
        is_served_by_default || !home.is_gateway_running()?,
        "its gateway is running; run `hermes -p {name} gateway stop` first"
    );
    Ok(home)
}

/// Waits until no gateway serves the profile. None does while the locks are held.
fn lock_for_removal(home: &Home) -> Result<Vec<Lock>> {
    let mut locks = lock_terminals(home)?;
    locks.push(home.withdraw_from_gateway()?);
    if home.is_gateway_running()? {
        warn_user(format_args!("Waiting for the gateway to stop serving {}.", home.profile()));
    }
    locks.push(Lock::acquire_within(&home.join(GATEWAY_LOCK), WITHDRAWAL_TIMEOUT)?);
    Ok(locks)
}

fn move_active_mark(from: &Home, to: &Home) -> Result<()> {
    if from.active_profile()? == from.profile() { to.make_active() } else { Ok(()) }
}
