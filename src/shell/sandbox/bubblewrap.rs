//! The sandbox for Linux where user namespaces are allowed. bubblewrap hides a path by mounting something over it.
//!
//! The command's user namespace also keeps it from reading other processes' files under `/proc`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use hermes_base::replace_file;

use crate::{
    argv::argv,
    sandbox::{
        access::Access,
        credentials::is_public_ssh_entry,
        folders::SYSTEM_TMP,
        hidden_home::HIDDEN_HOME_VARIABLE,
        restrictions::Restrictions,
        rules::{Permission, SandboxRules, entries},
    },
};

/// The PATH is not searched, since a command may be able to write to one of its folders.
const PROGRAMS: [&str; 4] =
    ["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/bin/bwrap", "/run/current-system/sw/bin/bwrap"];
const SSH_CONFIG_FOLDER: &str = "/etc/ssh/ssh_config.d";
/// bubblewrap accepts at most 9,000 arguments, and each entry of a folder needs three or four.
const MAX_USER_HOME_ENTRIES: usize = 1500;
const MAX_PLACEHOLDERS: usize = 100;

enum Mount {
    /// The path is mounted on itself. It stays writable, but as a mount point it cannot be renamed.
    Writable,
    ReadOnly(PathBuf),
    /// Another folder stands in its place, and is writable.
    Replaced(PathBuf),
    /// `/dev/null` is mounted over the file. The mount allows no devices, so opening it is denied.
    UnreadableFile,
    UnreadableFolder,
    /// A read-only folder with nothing but the mounts below it.
    EmptyFolder,
    /// In an empty folder, this makes a hidden entry give "Permission denied" and not "No such file".
    Placeholder,
    Link(PathBuf),
}

/// Sorted, so that a folder is mounted before what is in it.
type Mounts = BTreeMap<PathBuf, Mount>;

pub(crate) fn command(restrictions: &Restrictions) -> Result<Vec<String>> {
    let program = PROGRAMS.into_iter().find(|path| Path::new(path).exists()).context("it is not installed")?;
    let rules = &restrictions.rules;
    let mut mounts = Mounts::new();
    mounts.extend(rules.renamable_parents().into_iter().map(|parent| (parent.to_owned(), Mount::Writable)));
    if restrictions.access == Access::Unapproved {
        freeze_user_home(&restrictions.user_home, rules, &mut mounts);
    }
    for (path, permission) in rules.sorted() {
        let mount = match permission {
            Permission::Write => Mount::Writable,
            Permission::Read => Mount::ReadOnly(path.into()),
            Permission::Hidden if path.is_dir() => hide_folder(path, rules, &mut mounts),
            Permission::Hidden => Mount::UnreadableFile,
        };
        mounts.insert(path.into(), mount);
    }
    let visible_sockets = restrictions.sockets.iter().filter(|socket| !rules.is_hidden(socket));
    mounts.extend(visible_sockets.map(|socket| (socket.clone(), Mount::UnreadableFile)));
    if restrictions.user_id != 0 {
        copy_ssh_config(&restrictions.cache, &mut mounts);
    }
    if let Some(own_tmp) = &restrictions.own_tmp {
        replace_tmp(own_tmp, restrictions, &mut mounts);
    }
    let mut command_line = argv(&[program, "--unshare-user", "--cap-drop", "ALL", "--dev-bind", "/", "/"]);
    command_line.extend(restrictions.hidden_home.iter().flat_map(|it| argv(&["--setenv", HIDDEN_HOME_VARIABLE, it])));
    command_line.extend(arguments(&mounts));
    Ok(command_line)
}

/// Shows the user's home folder with only the entries that it has now. Otherwise a backup or a key file that is put
/// there while the command runs would be readable, since no mount would cover it.
fn freeze_user_home(user_home: &Path, rules: &SandboxRules, mounts: &mut Mounts) {
    let has_rule = rules.sorted().iter().any(|(path, _)| user_home.starts_with(path));
    if has_rule || user_home.parent().is_none() || !user_home.is_dir() {
        return;
    }
    mounts.insert(user_home.into(), Mount::EmptyFolder);
    for entry in entries(user_home).into_iter().take(MAX_USER_HOME_ENTRIES) {
        if let Ok(target) = fs::read_link(&entry) {
            mounts.insert(entry, Mount::Link(target));
        } else if entry.exists() {
            mounts.insert(entry, Mount::Writable);
        }
    }
}

/// Gives the agent a `/tmp` of its own, unless it is to work in the system's. Of that, it keeps only what it needs.
fn replace_tmp(own_tmp: &Path, restrictions: &Restrictions, mounts: &mut Mounts) {
    let tmp = Path::new(SYSTEM_TMP);
    let is_default_agent = restrictions.rules.other_agents.own_home.is_none();
    let ssh_agent = std::env::var_os("SSH_AUTH_SOCK").filter(|_| is_default_agent).map(PathBuf::from);
    let needed = [restrictions.workdir.as_ref(), Some(&restrictions.user_home), ssh_agent.as_ref()];
    if !own_tmp.is_dir() || needed.iter().flatten().any(|path| *path == tmp) {
        return;
    }
    for path in needed.into_iter().flatten() {
        if path.starts_with(tmp) && !restrictions.rules.forbids_writing(path) {
            mounts.entry(path.clone()).or_insert(Mount::Writable);
        }
    }
    mounts.insert(tmp.into(), Mount::Replaced(own_tmp.into()));
}

/// Adds the mounts inside a hidden folder, and gives the mount for the folder itself. A rule for a path in the folder
/// later replaces that path's placeholder.
fn hide_folder(folder: &Path, rules: &SandboxRules, mounts: &mut Mounts) -> Mount {
    let sorted = rules.sorted();
    let holds_a_rule = |ancestor: &Path| sorted.iter().any(|(path, _)| *path != folder && path.starts_with(ancestor));
    let is_kept_link = |entry: &Path| rules.is_credential(entry) && is_public_ssh_entry(entry) && entry.is_symlink();
    let entries = entries(folder);
    if !holds_a_rule(folder) && !entries.iter().any(|entry| is_kept_link(entry)) {
        return Mount::UnreadableFolder;
    }
    let (links, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| is_kept_link(entry));
    for link in links {
        if let Ok(target) = fs::read_link(&link) {
            mounts.insert(link, Mount::Link(target));
        }
    }
    let hidden = others.into_iter().filter(|entry| !holds_a_rule(entry)).take(MAX_PLACEHOLDERS);
    mounts.extend(hidden.map(|entry| (entry, Mount::Placeholder)));
    Mount::EmptyFolder
}

/// Mounts the user's own copies over the system's SSH settings. In a user namespace root's files appear to belong to
/// `nobody`, and OpenSSH refuses to include such a file.
fn copy_ssh_config(cache: &Path, mounts: &mut Mounts) {
    let Ok(folder) = Path::new(SSH_CONFIG_FOLDER).canonicalize() else { return };
    for original in entries(&folder) {
        let Ok(bytes) = fs::read(&original) else { continue };
        let copy = cache.join("ssh_config.d").join(original.file_name().unwrap_or_default());
        if fs::read(&copy).is_ok_and(|copied| copied == bytes) || replace_file(&copy, bytes).is_ok() {
            mounts.insert(original, Mount::ReadOnly(copy));
        }
    }
    mounts.insert(folder, Mount::EmptyFolder);
}

fn arguments(mounts: &Mounts) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut remounts = Vec::new();
    for (path, mount) in mounts {
        let path = &*path.to_string_lossy();
        arguments.extend(match mount {
            // The `-try` form skips a path that has been deleted meanwhile.
            Mount::Writable => argv(&["--dev-bind-try", path, path]),
            Mount::ReadOnly(source) => argv(&["--ro-bind", &source.to_string_lossy(), path]),
            Mount::Replaced(source) => argv(&["--bind", &source.to_string_lossy(), path]),
            Mount::UnreadableFile => argv(&["--ro-bind", "/dev/null", path]),
            Mount::UnreadableFolder => argv(&["--perms", "0000", "--tmpfs", path]),
            Mount::EmptyFolder => argv(&["--tmpfs", path]),
            Mount::Placeholder => argv(&["--perms", "0000", "--dir", path]),
            Mount::Link(target) => argv(&["--symlink", &target.to_string_lossy(), path]),
        });
        // A tmpfs is made read-only once all is mounted. Otherwise a write there would seem to succeed, and then be
        // lost.
        if matches!(mount, Mount::EmptyFolder | Mount::UnreadableFolder) {
            remounts.extend(argv(&["--remount-ro", path]));
        }
    }
    [arguments, remounts, argv(&["--"])].concat()
}
