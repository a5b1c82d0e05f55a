//! `hermes backup` and `hermes import`. Neither reads the settings, so both work on a home whose settings are broken.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::tz::TimeZone;

use super::console::{can_ask, counted, is_agreed, print, warn_user};
use crate::{
    backup::{self, Archive, Extent, PREFIX},
    clock,
    config::{DEFAULT_PROFILE, Home, keep_newest},
    media::folder::safe_name,
    takeover,
};

const QUICK_KEPT: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// The zip file, or a folder for it [default: ~/hermes-backup-<time>.zip]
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
pub struct Import {
    /// A backup from `hermes backup`
    zipfile: PathBuf,
    /// Do not ask before replacing files. They are moved to the home's backups folder either way
    #[arg(short, long)]
    force: bool,
}

pub fn run(Arguments { output, quick, label }: Arguments) -> Result<()> {
    let home = subject()?;
    let label = label.map(|label| format!("-{}", safe_name(&label))).unwrap_or_default();
    let name = format!("{PREFIX}{}{label}.zip", clock::now_in(&TimeZone::system()).strftime("%F-%H%M%S"));
    let rotated = (quick && output.is_none()).then(|| home.join(backup::FOLDER).join("quick"));
    let to = match output {
        Some(path) if path.is_dir() || path.to_string_lossy().ends_with('/') => path.join(name),
        Some(path) if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")) => path,
        Some(path) => path.with_added_extension("zip"),
        None => rotated.clone().or_else(std::env::home_dir).context("there is no home folder; use -o")?.join(name),
    };
    save(home.path(), &to, if quick { Extent::Essentials } else { Extent::Whole })?;
    if let Ok(used) = Home::find()
        && quick
        && used.path() != home.path()
    {
        warn_user(format_args!("A quick backup holds no other profile. For the one in use, add -p {}", used.profile()));
    }
    rotated.map_or(Ok(()), |folder| keep_newest(&folder, QUICK_KEPT))
}

pub fn import(Import { zipfile, force }: Import) -> Result<()> {
    let (home, archive) = (subject()?, Archive::open(&zipfile)?);
    ensure!(
        home.profile() == DEFAULT_PROFILE || !archive.has_profiles(),
        "this backup holds profiles, so it does not fit into the profile {}; import it with `-p default`",
        home.profile()
    );
    takeover::ensure_python_stopped(&home)?;
    if !force && backup::has_data(home.path()) {
        let home = home.path().display();
        ensure!(can_ask(), "{home} has data already; add --force to move aside the files that the backup replaces");
        let question = format!("{home} has data already. Move aside the files that the backup replaces?");
        ensure!(is_agreed(&question), "nothing was imported");
    }
    let restored = archive.restore(home.path())?;
    name_left_out(&archive);
    print(format_args!("Restored {} to {}.", counted(restored.files, "file"), home.path().display()));
    if let Some(folder) = restored.replaced {
        print(format_args!("The files that they replaced are in {}.", folder.display()));
    }
    Ok(())
}

/// The default home with all its profiles, unless one is named. `hermes profile use` has no say.
fn subject() -> Result<Home> {
    Home::named()?.map_or_else(Home::named_by_environment, Ok)
}

/// Writes a backup and says so. One that lacks a file is kept, and is an error.
pub fn save(home: &Path, to: &Path, extent: Extent) -> Result<()> {
    let packed = backup::pack(home, to, extent)?;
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

pub fn name_left_out(archive: &Archive) {
    for path in &archive.left_out {
        warn_user(format_args!("Left out {path:?}, which is a link or belongs outside the home"));
    }
}
