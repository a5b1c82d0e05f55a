//! `hermes store move`: copies a stopped gateway's data between SQLite and PostgreSQL.
//!
//! Invariants: the source and the settings stay as they are. Each profile arrives whole or not at all, and a move that
//! was interrupted can be repeated.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use hermes_base::{DEFAULT_PROFILE, Home, backup_locations::BACKUPS_FOLDER, secrets};
use hermes_config::{DATABASE_VARIABLE, exported};
use hermes_store::{CopyProgress, CopySource, CopyStep, Database, SQLITE_FILE, STORE_FILES, Server};

use crate::{
    backup::{PartialFolder, Replaced, ensure_no_node, left_out_warnings, lock_unused, names_database},
    cli::shared::{
        console::{counted, murmur, print, warn_user},
        interrupt::unless_interrupted,
    },
    python_import,
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Copy a stopped gateway's data to PostgreSQL or back, for all profiles unless -p names one
    Move {
        /// postgres://user:password@host/database, or sqlite
        #[arg(value_name = "URL|sqlite")]
        to: String,
        /// Replace what PostgreSQL holds for a profile. That is saved in the home's backups folder first
        #[arg(long)]
        replace: bool,
    },
}

/// One profile's move. A side without a server is the home's SQLite files.
#[derive(Clone)]
struct Move {
    home: Home,
    from: Option<Server>,
    to: Option<Server>,
    may_replace: bool,
}

pub(crate) async fn run(Arguments { command: Command::Move { to, replace } }: Arguments) -> Result<()> {
    secrets::register_if_secret(DATABASE_VARIABLE, &to);
    let to = (to != "sqlite").then(|| Server::at(&to)).transpose().context("name `sqlite` or a database")?;
    let named = Home::named()?;
    let homes = named.clone().map_or(Home::from_environment()?.profiles(), |home| vec![home]);
    let mut locks = Vec::new();
    for home in &homes {
        python_import::ensure_python_stopped(home)?;
        locks.push(lock_unused(home)?);
    }
    let in_use = homes.iter().map(server_of).collect::<Result<Vec<_>>>()?;
    ensure!(
        to.is_some() || in_use.iter().any(Option::is_some),
        "{DATABASE_VARIABLE} is not set, so the data is in SQLite already; set it to the database to copy from"
    );
    for server in in_use.iter().chain([&to]).flatten() {
        ensure_no_node(server, |_| true)?;
    }
    for (home, in_use) in homes.iter().zip(in_use) {
        let profile = home.profile();
        let from = match in_use {
            Some(server) if !is_same(Some(&server), to.as_ref()) && server.holds_data(profile)? => Some(server),
            _ => None,
        };
        let outcome = Move { home: home.clone(), from, to: to.clone(), may_replace: replace }.run().await;
        print(format_args!("{profile}: {}", outcome.with_context(|| format!("{profile} was not moved"))?));
    }
    print(next_step(&homes, to.as_ref(), named.is_some())?);
    Ok(())
}

impl Move {
    /// Says what was done.
    async fn run(self) -> Result<String> {
        let has_files = STORE_FILES.iter().any(|name| self.home.join(name).exists());
        if self.from.is_none() && (self.to.is_none() || !has_files) {
            return Ok("there is nothing to move.".into());
        }
        let scratch = PartialFolder::beside(&self.home.join(BACKUPS_FOLDER).join("move"))?;
        let (this, folder) = (self.clone(), scratch.path().to_owned());
        let copy = unless_interrupted(move || this.copy_through(&folder)).await?;
        let outcome = copy.context("the move was interrupted; run it again")??;
        if self.to.is_some() {
            return Ok(outcome);
        }
        let replaced = Replaced::in_home(self.home.path());
        STORE_FILES.iter().try_for_each(|name| replaced.put_in_place(Path::new(name), scratch.path()))?;
        Ok(format!("{outcome}{}", earlier_data(&replaced)))
    }

    /// Brings the source into `scratch` as SQLite's files, and from there into PostgreSQL if that is the target.
    fn copy_through(&self, scratch: &Path) -> Result<String> {
        let profile = self.home.profile();
        let mut report = progress_of(profile);
        if let Some(from) = &self.from {
            let rows = counted(from.save_as_files(profile, scratch, &mut report)?.rows, "row");
            if self.to.is_none() {
                return Ok(format!("copied {rows} to {}, and verified them.", self.home.join(SQLITE_FILE).display()));
            }
        } else {
            for name in STORE_FILES.into_iter().filter(|name| self.home.join(name).exists()) {
                let path = self.home.join(name);
                murmur(format_args!("{profile}: reading {name}"));
                let taken = hermes_store::snapshot(&path, &scratch.join(name));
                taken.with_context(|| format!("cannot copy {} into {BACKUPS_FOLDER}/", path.display()))?;
            }
        }
        let to = self.to.as_ref().context("both sides are SQLite")?;
        let (source, replaced) = (CopySource::open(scratch)?, Replaced::in_home(self.home.path()));
        let holds_data = to.holds_data(profile)?;
        if holds_data {
            if to.holds_copy_of(profile, &source, &mut report)? {
                return Ok(format!("the database at {} has the same rows already.", to.name()));
            }
            if !self.may_replace {
                bail!(
                    "the database at {} holds other data for it; name an empty database, or add --replace, which saves \
                     that data in {BACKUPS_FOLDER}/ first",
                    to.name()
                );
            }
            murmur(format_args!("{profile}: saving what the database holds"));
            replaced.keep_store(to, profile, Path::new(""))?;
        }
        let copied = to.load(profile, &source, holds_data, &mut report)?;
        left_out_warnings(&source).iter().for_each(warn_user);
        if copied.changed_texts > 0 {
            let texts = counted(copied.changed_texts, "text");
            warn_user(format_args!("Put U+FFFD for a NUL, or for bytes that are not UTF-8, in {texts}"));
        }
        let rows = counted(copied.rows, "row");
        Ok(format!("copied {rows} to the database at {}, and verified them.{}", to.name(), earlier_data(&replaced)))
    }
}

/// Prints a line when a step begins, and now and then while it lasts.
fn progress_of(profile: &str) -> impl FnMut(CopyProgress) {
    let mut printed_at = Instant::now();
    move |CopyProgress { step, done, total }| {
        if done > 0 && printed_at.elapsed() < PROGRESS_INTERVAL {
            return;
        }
        printed_at = Instant::now();
        let (verb, noun) = match step {
            CopyStep::Copying => ("copying", "row"),
            CopyStep::Indexing => ("indexing", "message"),
            CopyStep::Verifying => ("verifying", "row"),
        };
        let share = if done > 0 { format!(", {}%", done * 100 / total.max(done)) } else { String::new() };
        murmur(format_args!("{profile}: {verb} {}{share}", counted(total, noun)));
    }
}

fn earlier_data(replaced: &Replaced) -> String {
    replaced.folder().map(|folder| format!(" What was there before is in {}.", folder.display())).unwrap_or_default()
}

/// Says which settings are to change. `is_one_profile` means that there may be others, which were not moved.
fn next_step(homes: &[Home], to: Option<&Server>, is_one_profile: bool) -> Result<String> {
    let mut places = Vec::new();
    for home in homes {
        if is_same(server_of(home)?.as_ref(), to) {
            continue;
        }
        let root = home.root();
        let files = match to {
            Some(_) => vec![if is_one_profile || names_database(home) { home } else { &root }],
            None => [home, &root].into_iter().filter(|home| names_database(home)).collect(),
        };
        places.extend(files.iter().map(|home| home.dotenv().display().to_string()));
    }
    if to.is_none() && exported().get(DATABASE_VARIABLE).is_some() {
        places.push("the environment".into());
    }
    places.sort();
    places.dedup();
    let mut text = match (places.join(" and "), to) {
        (places, _) if places.is_empty() => {
            format!("{DATABASE_VARIABLE} names this database. Next, start the gateway.")
        }
        (places, Some(_)) => {
            format!("Next, set {DATABASE_VARIABLE} to this address in {places}, and start the gateway.")
        }
        (places, None) => format!("Next, remove {DATABASE_VARIABLE} from {places}, and start the gateway."),
    };
    let changes_all = |home: &Home| to.is_none() || home.profile() == DEFAULT_PROFILE;
    if is_one_profile && !places.is_empty() && homes.iter().any(|home| changes_all(home) && home.profiles().len() > 1) {
        text.push_str(
            "\nThe other profiles were not moved, and follow the default profile's setting unless they have one.",
        );
    }
    Ok(format!("{text}\nThe source is unchanged, and nothing that you erase from now on is erased there."))
}

fn server_of(home: &Home) -> Result<Option<Server>> {
    Ok(Database::of(home)?.server().cloned())
}

fn is_same(one: Option<&Server>, other: Option<&Server>) -> bool {
    one.map(Server::name) == other.map(Server::name)
}
