//! Hides the home, with its keys, settings, databases and memories, from commands on this host. All else is as usual.
//!
//! On Linux the command gets a user namespace of its own, which also closes other processes' files under `/proc` to it.

use std::{
    fs,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::text;
use tokio::{process::Command, sync::OnceCell, task::spawn_blocking};

use super::{backend::words, setting};
use crate::{
    backup,
    config::{Config, Home, read_opened},
    identity::Role,
};

/// The folders of the home that commands can use, and the least role that can write there.
const OPEN: [(&str, Role); 3] = [("skills", Role::Owner), ("scripts", Role::Owner), (WORKSPACE, Role::Member)];
const WORKSPACE: &str = "workspace";

pub struct Sandbox {
    home: Home,
    user_home: PathBuf,
    mode: Mode,
    /// Why it does not work here, if it does not.
    flaw: OnceCell<Option<String>>,
}

#[derive(PartialEq)]
enum Mode {
    WherePossible,
    Required,
    Off,
}

/// What one command may not touch. No path holds a symbolic link.
pub struct Walls {
    pub hidden: Vec<PathBuf>,
    /// Exceptions, which can be read.
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
}

impl Sandbox {
    pub fn new(config: &Config) -> Result<Self> {
        let mode = match setting(config, "sandbox")?.map(|word| word.to_lowercase()).as_deref() {
            None | Some("auto") => Mode::WherePossible,
            Some("required" | "true") => Mode::Required,
            Some("off" | "false") => Mode::Off,
            Some(other) => bail!("`terminal.sandbox` in config.yaml is `{other}`, but must be auto, required or off"),
        };
        let user_home = std::env::home_dir().unwrap_or_default();
        Ok(Self { home: config.home.clone(), user_home, mode, flaw: OnceCell::new() })
    }

    /// Nothing can be done in a hidden folder, so the home's `workspace` takes its place.
    pub fn working_folder(&self, wanted: PathBuf) -> Result<PathBuf> {
        let home = self.home.path().canonicalize()?;
        let is_hidden = wanted.starts_with(&home) || wanted.starts_with(self.home.root().path().canonicalize()?);
        if !is_hidden || OPEN.iter().any(|(name, _)| wanted.starts_with(home.join(name))) {
            return Ok(wanted);
        }
        fs::create_dir_all(home.join(WORKSPACE))?;
        Ok(home.join(WORKSPACE))
    }

    /// Why commands run without the sandbox, if they do. An error if they must not.
    pub async fn flaw(self: &Arc<Self>) -> Result<Option<&str>> {
        if self.mode == Mode::Off {
            return Ok(Some("terminal.sandbox is off"));
        }
        let flaw = self.flaw.get_or_init(async || self.try_out().await.err().map(|flaw| format!("{flaw:#}"))).await;
        match flaw {
            Some(flaw) if self.mode == Mode::Required => bail!("terminal.sandbox is required, but {flaw}"),
            flaw => Ok(flaw.as_deref()),
        }
    }

    /// The words that put the command after them into the sandbox.
    pub async fn prefix(self: &Arc<Self>, role: Role, own: Vec<PathBuf>) -> Result<Vec<String>> {
        match self.flaw().await? {
            None => Ok(self.walls(role, own).await?.command()),
            Some(_) => Ok(Vec::new()),
        }
    }

    /// They are looked up each time, since backups come and go.
    pub async fn walls(self: &Arc<Self>, role: Role, own: Vec<PathBuf>) -> Result<Walls> {
        let sandbox = self.clone();
        Ok(spawn_blocking(move || sandbox.survey(role, own)).await?)
    }

    pub fn survey(&self, role: Role, own: Vec<PathBuf>) -> Walls {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let is_open = |entry: &fs::DirEntry| OPEN.iter().any(|(name, _)| entry.file_name() == *name);
        // People link their settings in from elsewhere.
        let links = entries(self.home.path()).filter(|entry| entry.path().is_symlink() && !is_open(entry));
        let backups =
            entries(&self.user_home).filter(|entry| entry.file_name().to_string_lossy().starts_with(backup::PREFIX));
        // The default profile's home holds the others.
        let homes = [self.home.path().to_owned(), self.home.root().path().to_owned(), self.user_home.join(".hermes")];
        let secret = homes.into_iter().chain(links.chain(backups).map(|entry| entry.path()));
        let mut hidden: Vec<_> = secret.filter_map(|path| path.canonicalize().ok()).collect();
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));

        let existing = |folder: PathBuf| fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).ok();
        let open = |is_writable| {
            let names = OPEN.iter().filter(move |(_, least)| (role >= *least) == is_writable);
            names.filter_map(|(name, _)| existing(self.home.join(name)))
        };
        let program = std::env::current_exe().and_then(fs::canonicalize).ok();
        let readable = open(false).chain(own.into_iter().filter_map(existing)).chain(program).collect();
        Walls { hidden, readable, writable: open(true).collect() }
    }

    async fn try_out(self: &Arc<Self>) -> Result<()> {
        let line = [self.walls(Role::Member, Vec::new()).await?.command(), words(&["true"])].concat();
        let Ok(tried) = Command::new(&line[0]).args(&line[1..]).stdin(Stdio::null()).output().await else {
            bail!("{} is missing; on Linux, install bubblewrap", line[0]);
        };
        let complaint = text::preview(&String::from_utf8_lossy(&tried.stderr), 200);
        ensure!(
            tried.status.success(),
            "this system forbids it ({complaint}); allow user namespaces, or use docker or ssh"
        );
        Ok(())
    }
}

impl Walls {
    /// The same rule, for the file tools to give a reason by, and to keep where there is no sandbox.
    pub fn hide(&self, path: &Path) -> bool {
        let is_process =
            path.strip_prefix("/proc").is_ok_and(|rest| rest.to_string_lossy().starts_with(char::is_numeric));
        is_process || (holds(&self.hidden, path) && !holds(&self.readable, path) && !holds(&self.writable, path))
    }

    pub fn keep_unchanged(&self, path: &Path) -> bool {
        self.hide(path) || holds(&self.readable, path)
    }

    /// Lets `folder` be read if it lies in a hidden one, where no command can have put it.
    pub fn opening(mut self, folder: &Path) -> Self {
        let is_inside = folder.parent().and_then(|above| above.canonicalize().ok()).is_some_and(|up| self.hide(&up));
        self.readable.extend(folder.canonicalize().ok().filter(|_| is_inside));
        self
    }

    /// For a path that this program is to use, and on which a command could have laid a link. It need not exist.
    pub fn check(&self, path: &Path) -> Result<()> {
        self.check_real(path, &path.ancestors().find_map(|up| up.canonicalize().ok()).unwrap_or_default())
    }

    /// Reads such a file. Where the system can say which file was opened, a link that changes meanwhile is caught too.
    pub fn read_text(&self, path: &Path) -> Result<String> {
        ensure!(path.is_file(), "there is no file {}", path.display());
        let file = fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let real = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).or_else(|_| path.canonicalize())?;
        self.check_real(path, &real)?;
        read_opened(file, path)
    }

    fn check_real(&self, path: &Path, real: &Path) -> Result<()> {
        ensure!(
            !self.hide(real) && !self.hidden.iter().any(|hidden| hidden.starts_with(real)),
            "{} leads to this program's keys, settings or memories; remove the link",
            path.display()
        );
        Ok(())
    }

    fn command(&self) -> Vec<String> {
        if cfg!(target_os = "macos") { self.seatbelt() } else { self.bubblewrap() }
    }

    fn bubblewrap(&self) -> Vec<String> {
        // A command may be able to write to a folder that comes earlier in the PATH.
        let program = Some("/usr/bin/bwrap").filter(|path| Path::new(path).exists()).unwrap_or("bwrap");
        let mut line = words(&[program, "--unshare-user", "--cap-drop", "ALL", "--dev-bind", "/", "/"]);
        let mut add = |option: &str, paths: &[&Path]| {
            line.push(option.into());
            line.extend(paths.iter().map(|path| path.to_string_lossy().into_owned()));
        };
        self.parents().for_each(|parent| add("--dev-bind", &[parent, parent]));
        let (folders, files): (Vec<_>, Vec<_>) = self.hidden.iter().partition(|path| path.is_dir());
        folders.iter().for_each(|folder| add("--tmpfs", &[folder]));
        files.iter().for_each(|file| add("--ro-bind", &["/dev/null".as_ref(), file]));
        self.writable.iter().for_each(|path| add("--bind", &[path, path]));
        self.readable.iter().for_each(|path| add("--ro-bind", &[path, path]));
        // Else a write there would seem to work, and vanish.
        folders.iter().for_each(|folder| add("--remount-ro", &[folder]));
        line
    }

    /// The last rule that matches counts. Paths go in as parameters, so that they need no quoting.
    fn seatbelt(&self) -> Vec<String> {
        let rules = (self.parents().map(|path| ("deny file-write-unlink", "literal", path)))
            .chain(self.hidden.iter().map(|path| ("deny file-read-data file-write*", "subpath", path.as_path())))
            .chain(self.writable.iter().map(|path| ("allow file-read-data file-write*", "subpath", path.as_path())))
            .chain(self.readable.iter().map(|path| ("allow file-read-data", "subpath", path.as_path())))
            .chain(self.readable.iter().map(|path| ("deny file-write*", "subpath", path.as_path())));
        let (mut line, mut profile) = (words(&["/usr/bin/sandbox-exec"]), "(version 1) (allow default)".to_owned());
        for (number, (rule, extent, path)) in rules.enumerate() {
            profile.push_str(&format!(" ({rule} ({extent} (param \"P{number}\")))"));
            line.extend(["-D".into(), format!("P{number}={}", path.display())]);
        }
        [line, vec!["-p".into(), profile]].concat()
    }

    /// The folders above what is hidden, outermost first. Renaming one would carry it out from behind the walls.
    /// So would a link in the place of an open folder that people have moved elsewhere.
    fn parents(&self) -> impl Iterator<Item = &Path> {
        let open =
            self.readable.iter().chain(&self.writable).filter(|path| path.is_dir() && !holds(&self.hidden, path));
        let parents = self.hidden.iter().chain(open).flat_map(|path| path.ancestors().skip(1));
        parents.filter(|parent| parent.parent().is_some()).collect::<std::collections::BTreeSet<_>>().into_iter()
    }
}

fn holds(places: &[PathBuf], path: &Path) -> bool {
    places.iter().any(|place| path.starts_with(place))
}
