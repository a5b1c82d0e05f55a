//! Brings skills from outside to the door: fetched, copied, read and scanned, before any of them is let in.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use hermes_adapter::text;
use tempfile::TempDir;
use tokio::{process::Command, time::timeout};
use url::Url;

use super::{MAIN, Shelf, Skill, archive::Intake, paths, skill::MAX_FILES};
use crate::{
    config::{Home, read_text},
    memory::scan,
};

const CLONE_PATIENCE: Duration = Duration::from_secs(300);

/// A folder, a file, an archive or a repository that holds skills.
pub struct Source {
    /// What was given, without any password in it.
    pub label: String,
    root: PathBuf,
    /// It is in the home, so that a skill gets from here to its shelf by a rename.
    scratch: TempDir,
}

/// A copy of a skill that nothing else can change any more.
pub struct Candidate(pub Skill);

impl Source {
    pub async fn fetch(given: &str, home: &Home) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix(".install-").tempdir_in(home.path())?;
        let (path, mut root) = (Path::new(given), scratch.path().join("source"));
        let label = Url::parse(given).ok().filter(Url::has_host).map_or(given.to_owned(), |mut url| {
            let _ = (url.set_username(""), url.set_password(None));
            url.into()
        });
        let fetched = if given.contains("://") || given.starts_with("git@") || given.ends_with(".git") {
            clone(given, &label, &root).await
        } else if path.is_dir() {
            root = path.to_owned();
            Ok(())
        } else {
            ensure!(path.is_file(), "`{label}` is no folder, archive or git URL");
            match path.extension() {
                Some(ending) if ending == "md" => Intake::new(&root).add(Path::new(MAIN), 0, File::open(path)?),
                _ => Intake::new(&root).unpack(path),
            }
        };
        fetched.with_context(|| format!("nothing was installed from {label}"))?;
        Ok(Self { label, root, scratch })
    }

    /// Each skill in it, or what is wrong with that one.
    pub fn skills(&self) -> Result<Vec<Result<Skill>>> {
        let folders = paths::skill_folders(&self.root, false);
        ensure!(!folders.is_empty(), "there is no {MAIN} in {}", self.label);
        let open = |folder: &PathBuf| {
            let is_link = folder.is_symlink() && *folder != self.root || folder.join(MAIN).is_symlink();
            ensure!(!is_link, "{} is a link, and links are not installed", folder.display());
            Skill::open(Shelf::Installed, &self.root, folder, None)
        };
        Ok(folders.iter().map(open).collect())
    }

    /// Copies one of its skills, without links and hidden files.
    pub fn copy(&self, skill: &Skill) -> Result<Candidate> {
        let folder = tempfile::tempdir_in(self.scratch.path())?.keep();
        let mut intake = Intake::new(&folder);
        for (count, path) in paths::files_in(&skill.folder).enumerate() {
            ensure!(count < MAX_FILES, "it holds more than {MAX_FILES} files");
            let file = skill.folder.join(&path);
            intake.add(Path::new(&path), fs::metadata(&file)?.permissions().mode(), File::open(&file)?)?;
        }
        Ok(Candidate(Skill { folder, ..skill.clone() }))
    }
}

impl Candidate {
    /// Puts every text file to the scan.
    pub fn scan(&self) -> Result<()> {
        for path in self.0.paths() {
            if let Ok(Some(text)) = read_text(&self.0.folder.join(&path)) {
                scan::check(&text).context(path)?;
            }
        }
        Ok(())
    }
}

async fn clone(url: &str, label: &str, into: &Path) -> Result<()> {
    let mut git = Command::new("git");
    git.args(["clone", "--quiet", "--depth=1", "--", url]).arg(into);
    git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file").stdin(Stdio::null()).kill_on_drop(true);
    let output = timeout(CLONE_PATIENCE, git.output()).await.ok().context("git took more than five minutes")?;
    let output = output.context("cannot run git; is it installed?")?;
    let complaint = String::from_utf8_lossy(&output.stderr).replace(url, label);
    ensure!(output.status.success(), "git: {}", text::preview(&complaint, 300));
    Ok(())
}
