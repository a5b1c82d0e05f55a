//! Decides which paths the sandbox hides, and which paths inside those it opens again.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use hermes_base::{Home, backup_locations};
use hermes_types::Role;
use tokio::task::spawn_blocking;

use crate::sandbox::{
    access::{Access, SandboxRequest},
    credentials,
    folders::{OPEN_FOLDERS, PROGRAM_FOLDERS, WORKSPACE},
    rules::{SandboxRules, entries, is_within, outermost},
    settings::Sandbox,
};

impl Sandbox {
    /// Gives `requested`, or the home's `workspace` if `requested` is hidden, since no command could work there.
    pub fn working_folder(&self, requested: PathBuf) -> Result<PathBuf> {
        let home = self.home.path().canonicalize()?;
        let root = self.home.root().path().canonicalize()?;
        let is_hidden = requested.starts_with(&home) || requested.starts_with(&root);
        let is_open = OPEN_FOLDERS.iter().any(|(name, _)| requested.starts_with(home.join(name)))
            || PROGRAM_FOLDERS.iter().any(|name| requested.starts_with(root.join(name)));
        if is_hidden && !is_open { self.workspace() } else { Ok(requested) }
    }

    /// Creates the home's `workspace` folder if it is missing, and gives its real path.
    pub fn workspace(&self) -> Result<PathBuf> {
        let workspace = self.home.join(WORKSPACE);
        let failure = || format!("cannot make {}", workspace.display());
        fs::create_dir_all(&workspace).with_context(failure)?;
        workspace.canonicalize().with_context(failure)
    }

    /// Whether no command can create or remove an entry of this folder, although the folder is not hidden. Under
    /// Landlock that is so for each folder above a rule's path.
    pub fn cannot_change_entries(&self, folder: &Path, rules: &SandboxRules) -> bool {
        self.is_landlock() && rules.has_rule_below(folder)
    }

    #[cfg(target_os = "linux")]
    fn is_landlock(&self) -> bool {
        use crate::sandbox::kind::{Kind, WORKING_KIND};

        (self.is_on() || self.shares_gateway) && WORKING_KIND.get() == Some(&Kind::Landlock)
    }

    #[cfg(not(target_os = "linux"))]
    fn is_landlock(&self) -> bool {
        false
    }

    /// The rules for an unapproved command of this role, which may also read the folders in `readable`. They are
    /// computed on each call, since backups and keys come and go.
    pub async fn sandbox_rules(self: &Arc<Self>, role: Role, readable: Vec<PathBuf>) -> Result<SandboxRules> {
        let sandbox = self.clone();
        Ok(spawn_blocking(move || sandbox.sandbox_rules_blocking(role, readable)).await?)
    }

    /// The same as [`Self::sandbox_rules`], but it blocks on the disk.
    pub fn sandbox_rules_blocking(&self, role: Role, readable: Vec<PathBuf>) -> SandboxRules {
        let request = SandboxRequest::unapproved(role, readable);
        self.make_folders(&request);
        self.rules_for(request)
    }

    /// Creates the folders that the program may use. A folder that cannot be created gets no rule, and so stays hidden.
    pub(super) fn make_folders(&self, request: &SandboxRequest) {
        let open = OPEN_FOLDERS.map(|(name, _)| self.home.join(name));
        for folder in open.iter().chain(&request.readable).chain(&request.writable) {
            let _ = fs::create_dir_all(folder);
        }
        self.make_folders_for_several_agents();
    }

    pub(super) fn rules_for(&self, request: SandboxRequest) -> SandboxRules {
        let mut rules = SandboxRules { other_agents: self.other_agents(), ..SandboxRules::default() };
        self.hide_homes(&mut rules, request.access);
        if request.access < Access::Credentials {
            self.hide_credentials(&mut rules);
        }
        let existing_folder = |folder: PathBuf| folder.canonicalize().ok().filter(|real| real.is_dir());
        for (name, minimum_role) in OPEN_FOLDERS {
            let Some(folder) = existing_folder(self.home.join(name)) else { continue };
            // The folder may be a link, since profiles share such folders. A link to any other hidden folder must not
            // open it.
            if rules.is_hidden(&folder) && !folder.ends_with(name) {
                continue;
            }
            if request.role >= minimum_role {
                rules.writable.push(folder);
            } else {
                rules.readable.push(folder);
            }
        }
        rules.readable.extend(request.readable.into_iter().filter_map(existing_folder));
        rules.writable.extend(request.writable.into_iter().chain(self.temporary_folder()).filter_map(existing_folder));
        rules.readable.extend(std::env::current_exe().and_then(fs::canonicalize));
        if request.access == Access::Unsandboxed {
            open_own_home(&mut rules);
        }
        self.hide_backups(&mut rules);
        rules
    }

    pub(super) fn recorded_backups(&self) -> Vec<PathBuf> {
        let homes = [&self.home, &Home::at(&self.user_home.join(".hermes"))];
        outermost(homes.into_iter().flat_map(backup_locations::recorded_locations).collect())
    }

    /// Hides the recorded backups. Under Landlock nothing can be created in the folders above a hidden file. So with
    /// Landlock a backup stays readable if hiding it would keep commands from writing in the working folder or a
    /// temporary folder.
    fn hide_backups(&self, rules: &mut SandboxRules) {
        let mut backups = self.recorded_backups();
        backups.retain(|backup| !rules.is_hidden(backup));
        if self.is_landlock() {
            let mut needed = vec![std::env::temp_dir(), "/tmp".into()];
            needed.extend(self.workdir.iter().chain(&rules.writable).cloned());
            needed = needed.into_iter().filter_map(|folder| folder.canonicalize().ok()).collect();
            needed.retain(|folder| !rules.has_rule_below(folder));
            backups.retain(|backup| !is_within(backup, &needed));
        }
        rules.backups = backups;
    }

    /// An unsandboxed command is kept only from what other agents have, and from the backups, which may hold that.
    fn hide_homes(&self, rules: &mut SandboxRules, access: Access) {
        // The default profile's home holds the others.
        let homes = [self.home.path().to_owned(), self.home.root().path().to_owned(), self.user_home.join(".hermes")];
        let mut secret = rules.other_agents.paths.clone();
        // Settings files may be links to other places, whose targets must be hidden too.
        let is_open = |entry: &Path| {
            OPEN_FOLDERS.iter().map(|(name, _)| name).chain(&PROGRAM_FOLDERS).any(|name| entry.ends_with(name))
        };
        if access < Access::Unsandboxed {
            secret.extend(homes.clone());
            secret.extend(entries(self.home.path()).into_iter().filter(|entry| entry.is_symlink() && !is_open(entry)));
        }
        secret.extend(entries(&self.user_home).into_iter().filter(|entry| backup_locations::has_default_name(entry)));
        rules.hidden = outermost(secret);

        for home in outermost(homes.to_vec()) {
            let folders = PROGRAM_FOLDERS.iter().map(|name| home.join(name));
            for folder in folders.filter(|folder| folder.is_dir() && !folder.is_symlink()) {
                // The Python release also reads keys from beside its source.
                let dotenv = folder.join(".env");
                if dotenv.is_file() && !dotenv.is_symlink() {
                    rules.hidden.push(dotenv);
                }
                rules.readable.push(folder);
            }
        }
    }

    /// Hides the account's keys. Call it after `hide_homes`, so that a key that links into the home opens nothing
    /// there.
    fn hide_credentials(&self, rules: &mut SandboxRules) {
        let allowed = outermost(self.allowed.clone());
        let mut keys = outermost(credentials::key_paths(&self.user_home));
        keys.retain(|key| !is_within(key, &rules.hidden) && !is_within(key, &allowed));

        let mut exceptions: Vec<_> = allowed.into_iter().filter(|path| is_within(path, &keys)).collect();
        if let Ok(ssh_folder) = self.user_home.join(credentials::SSH_FOLDER).canonicalize()
            && keys.contains(&ssh_folder)
        {
            let is_public = |entry: &PathBuf| !entry.is_symlink() && credentials::is_public_ssh_entry(entry);
            exceptions.extend(entries(&ssh_folder).into_iter().filter(is_public));
        }
        for exception in exceptions {
            // ssh adds each new host to `known_hosts`.
            if exception.ends_with("known_hosts") {
                rules.writable.push(exception);
            } else {
                rules.readable.push(exception);
            }
        }
        rules.hidden.extend(keys.iter().cloned());
        rules.credentials = keys;
    }
}

/// Drops the rules that would only restrict an unsandboxed command, and lets it use its agent's whole home.
fn open_own_home(rules: &mut SandboxRules) {
    rules.readable.retain(|path| rules.other_agents.contains(path));
    rules.writable.retain(|path| rules.other_agents.contains(path));
    rules.writable.extend(rules.other_agents.own_home.clone());
}
