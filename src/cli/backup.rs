//! `hermes backup` and `hermes import`. Neither needs the settings, so both work on a home whose settings are broken.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use hermes_base::{
    DEFAULT_PROFILE, Home,
    backup_locations::{self, BACKUP_PREFIX},
    clock, keep_newest, safe_name,
};
use hermes_shell::ShellEnvironment;
use jiff::tz::TimeZone;

use crate::{
    backup::{self, Archive, BackupKind, Format, PartialFolder, RestoreOptions, Restored},
    cli::shared::{
        console::{can_ask, confirm, counted, print, warn_user},
        context::load_config,
        interrupt::unless_interrupted,
    },
    python_import,
};

const QUICK_KEPT: usize = 20;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The .zip or .tar.gz file, or a folder for it [default: ~/hermes-backup-<time>.zip]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Only settings, memory and the databases. Without -o it goes to backups/quick in the home, which keeps 20
    #[arg(short, long)]
    quick: bool,
    /// A word for the file's name
    #[arg(short, long)]
    label: Option<String>,
}

#[derive(Args)]
pub(crate) struct Import {
    /// A backup from `hermes backup`
    zipfile: PathBuf,
    /// Do not ask before replacing files. They are moved to the home's backups folder either way
    #[arg(short, long)]
    force: bool,
    /// Take up the work that was unfinished. Only if the gateway has not run since the backup was made
    #[arg(long)]
    resume: bool,
}

pub(crate) async fn run(Arguments { output, quick, label }: Arguments) -> Result<()> {
    let home = target_home()?;
    let label = label.map(|label| format!("-{}", safe_name(&label))).unwrap_or_default();
    let name = format!("{BACKUP_PREFIX}{}{label}.zip", clock::now_in(&TimeZone::system()).strftime("%F-%H%M%S"));
    let quick_folder = home.join(backup_locations::BACKUPS_FOLDER).join("quick");
    let is_rotated = quick && output.is_none();
    let to = match output {
        Some(path) if path.is_dir() || path.to_string_lossy().ends_with('/') => path.join(name),
        Some(path) if Format::of(&path).is_some() => path,
        Some(path) => path.with_added_extension("zip"),
        None if is_rotated => quick_folder.join(name),
        None => std::env::home_dir().context("there is no home folder; use -o")?.join(name),
    };
    save(home.path(), &to, if quick { BackupKind::Quick } else { BackupKind::Full }).await?;
    if let Ok(home_in_use) = Home::find()
        && quick
        && home_in_use.path() != home.path()
    {
        warn_user(format_args!(
            "A quick backup holds no other profile. For the one in use, add -p {}",
            home_in_use.profile()
        ));
    }
    if is_rotated {
        keep_newest(&quick_folder, QUICK_KEPT)?;
    }
    Ok(())
}

pub(crate) fn import(Import { zipfile, force, resume }: Import) -> Result<()> {
    let home = target_home()?;
    let archive = Archive::open(&zipfile)?;
    ensure!(
        home.profile() == DEFAULT_PROFILE || !archive.has_profiles(),
        "this backup holds profiles, so it does not fit into the profile {}; import it with `-p default`",
        home.profile()
    );
    python_import::ensure_python_stopped(&home)?;
    if !force && archive.meets_data_in(home.path())? {
        let home = home.path().display();
        ensure!(can_ask(), "{home} has data already; add --force to move aside the files that the backup replaces");
        let question = format!("{home} has data already. Move aside the files that the backup replaces?");
        ensure!(confirm(&question), "nothing was imported");
    }
    let restored = archive.restore(home.path(), RestoreOptions { final_path: home.path(), resumes_work: resume })?;
    warn_of_left_out(&archive);
    print(format_args!("Restored {} to {}.", counted(restored.files, "file"), home.path().display()));
    if let Some(folder) = &restored.replaced {
        print(format_args!("The files that they replaced are in {}.", folder.display()));
    }
    warn_of_changes(&restored);
    Ok(())
}

/// The default home with all its profiles, unless one is named. `hermes profile use` does not count.
pub(crate) fn target_home() -> Result<Home> {
    Home::named()?.map_or_else(Home::from_environment, Ok)
}

/// Writes a backup and reports on it. A backup that lacks a file is kept, but is an error.
pub(crate) async fn save(home: &Path, to: &Path, extent: BackupKind) -> Result<()> {
    let unwritable = || format!("cannot write {}", to.display());
    let partial_folder = PartialFolder::beside(to).with_context(unwritable)?;
    let saved_home = Home::at(home);
    if !backup_locations::is_default_location(&saved_home, partial_folder.path()) {
        // This hides what a killed backup leaves. If it fails, it fails for the archive too, and is reported then.
        let _ = backup_locations::record_location(&saved_home, partial_folder.path());
    }
    let [home, archive, folder] = [home, to, partial_folder.path()].map(Path::to_owned);
    let packed = unless_interrupted(move || backup::pack(&home, &archive, extent, &folder)).await?;
    let packed = packed.context("the backup was interrupted, and nothing of it is left")?.with_context(unwritable)?;
    drop(partial_folder);
    if let Err(error) = hide_from_commands(&saved_home, to).await {
        warn_user(format_args!("The agent's commands can read {}, which holds your keys: {error:#}", to.display()));
    }
    for folder in packed.caches.iter().filter(|folder| !folder.ends_with("__pycache__")) {
        warn_user(format_args!("Left out {}, which holds packages or a cache", folder.display()));
    }
    packed.links.iter().for_each(|link| warn_user(format_args!("Left out the link {}", link.display())));
    packed.failures.iter().for_each(|failure| warn_user(format_args!("Could not read {failure}")));
    ensure!(packed.failures.is_empty(), "{} is incomplete: it lacks the files named above", to.display());
    let size = (packed.bytes as f64 / f64::from(1 << 20)).max(0.1);
    print(format_args!(
        "Saved {} in {} ({size:.1} MiB). Keep it as private as your keys.",
        counted(packed.files, "file"),
        to.display()
    ));
    Ok(())
}

async fn hide_from_commands(home: &Home, archive: &Path) -> Result<()> {
    let archive = archive.canonicalize()?;
    if backup_locations::is_default_location(home, &archive) {
        return Ok(());
    }
    for oldest in backup_locations::record_location(home, &archive)? {
        warn_user(format_args!("There are too many backups to hide from the agent. Delete {}", oldest.display()));
    }
    // With broken settings, nobody can tell where commands will work.
    let Ok(shell) = load_config().and_then(|config| ShellEnvironment::new(&config)) else { return Ok(()) };
    ensure!(
        !shell.readable_backups().await.contains(&archive),
        "this host's sandbox cannot hide a file in a folder where they work; move it to ~/{BACKUP_PREFIX}<any name>"
    );
    Ok(())
}

pub(crate) fn warn_of_left_out(archive: &Archive) {
    for path in &archive.left_out {
        warn_user(format_args!("Left out {path:?}, which is a link or belongs outside the home"));
    }
}

/// Says where the home differs from the backup.
pub(crate) fn warn_of_changes(Restored { unfinished: held, warnings, .. }: &Restored) {
    warnings.iter().for_each(warn_user);
    let list = |heading: &str, lines: &[String]| {
        if !lines.is_empty() {
            warn_user(format_args!("{heading}\n  {}", lines.join("\n  ")));
        }
    };
    list("These messages were waiting then, and will not be answered again:", &held.unanswered_messages);
    list("These jobs may have run since, and are paused. `hermes cron resume` starts one:", &held.paused_jobs);
    list("These groups were open to everybody then. /open opens one again:", &held.closed_groups);
    list(
        "These were let in then. `hermes pairing revoke` or `hermes api-key revoke` removes one:",
        &held.paired_people,
    );
    if held.unsent_messages > 0 {
        let messages = counted(held.unsent_messages, "outgoing message");
        warn_user(format_args!("Held back {messages} that may have been sent since. See `hermes outbox`."));
    }
}
