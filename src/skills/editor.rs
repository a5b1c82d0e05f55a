//! Makes every change to a skill. The editor blocks, and holds a lock that keeps two changes apart, also across
//! processes.
//!
//! Invariant: what a skill held before a change is a version, and so is what it holds afterwards.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use hermes_base::{Lock, notice_error, replace_file};
use hermes_store::{SkillVersion, Store};
use hermes_types::{SKILL_FILE, SessionId, SkillFiles};

use crate::{
    install::Candidate,
    library::SkillLibrary,
    manifest::{Manifest, name_key},
    paths, removal,
    skill::{MAX_TEXT_BYTES, Skill, SkillSource},
    versions::{self, FOUND_ON_DISK},
};

/// Pending skills that nobody looks at must not pile up.
const MAX_PENDING: usize = 20;

pub struct SkillEditor<'a> {
    library: &'a SkillLibrary,
    store: &'a Store,
    /// The session in which the agent makes the change.
    session: Option<&'a SessionId>,
    reason: &'a str,
    _lock: Lock,
}

impl<'a> SkillEditor<'a> {
    pub fn lock(
        library: &'a SkillLibrary,
        store: &'a Store,
        session: Option<&'a SessionId>,
        reason: &'a str,
    ) -> Result<Self> {
        Ok(Self { library, store, session, reason, _lock: library.lock()? })
    }

    /// Does a person's change on a thread that may block.
    pub async fn run<T: Send + 'static>(
        library: Arc<SkillLibrary>,
        store: Store,
        reason: String,
        work: impl FnOnce(&SkillEditor<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        tokio::task::spawn_blocking(move || work(&SkillEditor::lock(&library, &store, None, &reason)?)).await?
    }

    /// Whether the session that makes the change has read or written the skill as it is now.
    pub fn is_known_to_session(&self, skill: &Skill) -> Result<bool> {
        let Some(session) = self.session.cloned() else { return Ok(false) };
        let (name, main) = (skill.name().to_owned(), skill.read(SKILL_FILE)?);
        self.store.read_blocking(move |db| db.knows_skill(&session, &name, &main))
    }

    pub fn create(&self, name: &str, category: &str, main: &str, source: SkillSource) -> Result<()> {
        let manifest = parse_main_file(name, main)?;
        let catalog = self.library.rescan();
        ensure!(catalog.find(name).is_none(), "the skill `{name}` exists; patch it instead");
        if source == SkillSource::Pending {
            if let Some(similar) = catalog.owners.values().find(|skill| skill.manifest.resembles(&manifest)) {
                bail!("the skill `{}` is nearly the same; patch it instead", similar.name());
            }
            let was_removed = self.stored_versions(&manifest.name)?.last().is_some_and(|last| !last.exists);
            ensure!(!was_removed, "an owner has discarded `{name}` before; do not offer it again");
            let pending = catalog.owners.values().filter(|skill| skill.source == SkillSource::Pending).count();
            ensure!(pending < MAX_PENDING, "{MAX_PENDING} pending skills already wait for an owner; make no more");
        }
        self.write_file(&self.free_folder(source, category, &manifest.name)?, SKILL_FILE, main)?;
        self.record(&manifest.name).map(drop)
    }

    /// Writes one file for the owners, and returns the new version's number. A shared skill stays as it is, and gets a
    /// patch.
    pub fn write(&self, name: &str, path: &str, change: impl FnOnce(&Skill) -> Result<String>) -> Result<u32> {
        let skill = self.open(name)?;
        let path = paths::relative(path)?;
        let text = change(&skill)?;
        ensure!(text.len() <= MAX_TEXT_BYTES, "a file of a skill may hold {} KiB at most", MAX_TEXT_BYTES >> 10);
        if path == SKILL_FILE {
            parse_main_file(name, &text)?;
        }
        let folder = self.owners_folder(&skill)?;
        self.write_file(&folder, &path, &text)?;
        if path != SKILL_FILE && skill.source.is_shared() {
            self.write_file(&folder, SKILL_FILE, &skill.read(SKILL_FILE)?)?;
        }
        self.record(skill.name())
    }

    /// Replaces `SKILL.md` where it is, for everybody who has that copy. `may_replace` gets its present text, and
    /// fails if that is not the one that the person has edited.
    pub fn rewrite(&self, name: &str, main: &str, may_replace: impl FnOnce(&str) -> Result<()>) -> Result<u32> {
        let skill = self.open(name)?;
        may_replace(&skill.read(SKILL_FILE)?)?;
        if skill.source != SkillSource::Installed {
            return self.write(name, SKILL_FILE, |_| Ok(main.to_owned()));
        }
        parse_main_file(name, main)?;
        self.write_file(&skill.folder, SKILL_FILE, main)?;
        self.record(skill.name())
    }

    pub fn remove_file(&self, name: &str, path: &str) -> Result<u32> {
        let skill = self.open(name)?;
        let path = paths::relative(path)?;
        ensure!(path != SKILL_FILE, "a skill cannot be without its {SKILL_FILE}");
        let file = skill.locate(&path)?;
        let is_own = !skill.source.is_shared() && file.starts_with(&skill.folder);
        ensure!(is_own, "`{path}` belongs to the shared skill, and only an owner removes files from that");
        removal::remove(self.library, &skill, &file)?;
        self.record(skill.name())
    }

    /// Makes a pending skill one of the owners' learnt skills.
    pub fn keep(&self, name: &str) -> Result<()> {
        let skill = self.open(name)?;
        ensure!(
            skill.source == SkillSource::Pending,
            notice_error!("skill-not-pending", name = name, state = skill.state())
        );
        self.move_to(&skill, SkillSource::Learnt, &skill.category)
    }

    /// Installs a learnt skill, or the owners' patch to a shared one, for everybody.
    pub fn share(&self, name: &str) -> Result<()> {
        let skill = self.open(name)?;
        match &skill.base {
            _ if skill.source.is_shared() => bail!(notice_error!("skill-shared-already", name = name)),
            None => self.move_to(&skill, SkillSource::Installed, &skill.category)?,
            Some(base) => {
                ensure!(
                    base.source == SkillSource::Installed,
                    notice_error!(
                        "skill-is-external",
                        patch = skill.folder.display().to_string(),
                        folder = base.folder.display().to_string()
                    )
                );
                self.ensure_version(base)?;
                for path in paths::files_in(&skill.folder) {
                    self.write_file(&base.folder, &path, &skill.read(&path)?)?;
                }
                self.remove_folder(&skill)?;
            }
        }
        self.record(skill.name()).map(drop)
    }

    /// Removes a pending skill, a learnt skill or a patch.
    pub fn discard(&self, name: &str) -> Result<()> {
        let skill = self.open(name)?;
        ensure!(!skill.source.is_shared(), notice_error!("skill-is-shared", name = name));
        self.remove_folder(&skill)?;
        self.record(skill.name()).map(drop)
    }

    pub fn install(&self, Candidate(new): &Candidate, category: Option<&str>, replaces: bool) -> Result<()> {
        let catalog = self.library.rescan();
        let old = catalog.find(new.name());
        if let Some(old) = old {
            ensure!(replaces, "a skill of that name is already {}; pass --replace to replace it", old.state());
        }
        let category = category.or(old.map(|old| old.category.as_str())).unwrap_or_default();
        // The category is checked first, so that a wrong one does not cost the old skill.
        self.checked_folder(SkillSource::Installed, category, new.name())?;
        if old.is_some() {
            self.remove(&*self.open(new.name())?)?;
        }
        self.move_to(new, SkillSource::Installed, category)?;
        self.record(new.name()).map(drop)
    }

    pub fn uninstall(&self, name: &str) -> Result<()> {
        let skill = self.open(name)?;
        ensure!(
            skill.source != SkillSource::External,
            "`{name}` is in {}, which is never written; list it under `skills.disabled` in config.yaml instead",
            skill.folder.display()
        );
        self.remove(&skill)?;
        self.record(skill.name()).map(drop)
    }

    /// Restores the text files of a version, for those who had it. Without a number, it undoes the last change.
    pub fn rollback(&self, name: &str, number: Option<u32>) -> Result<u32> {
        let (name, versions) = self.versions(name)?;
        let name = name.as_str();
        let current = self.library.rescan().find(name).cloned();
        let mut usable = versions.iter().rev().filter(|version| version.exists);
        let version = match number {
            Some(number) => usable.find(|version| version.number == number),
            // The latest version is what the skill holds now, unless the skill was removed.
            None => usable.nth(current.is_some().into()),
        };
        let version = version.with_context(|| notice_error!("skill-no-version", name = name))?;
        let number = version.number;
        let owned_name = name.to_owned();
        let files = self.store.read_blocking(move |db| db.skill_files(&owned_name, number))?;

        let shared = self.library.rescan().shared.get(&name_key(name)).cloned();
        let own = current.as_deref().filter(|skill| !skill.source.is_shared());
        let is_writable = shared.as_ref().is_none_or(|skill| skill.source == SkillSource::Installed);
        if version.is_shared && is_writable {
            if let Some(shared) = &shared {
                self.ensure_version(shared)?;
            }
            self.restore(shared.as_deref(), SkillSource::Installed, &version.category, name, &files)?;
            own.map(|skill| self.remove_folder(skill)).transpose()?;
        } else {
            let base = shared.map(|skill| skill.files()).unwrap_or_default();
            if base != files {
                let mut patch = files;
                patch.retain(|path, text| path == SKILL_FILE || base.get(path) != Some(text));
                self.restore(own, SkillSource::Learnt, &version.category, name, &patch)?;
            } else if let Some(own) = own {
                self.remove_folder(own)?;
            }
        }
        self.record_with_reason(name, &format!("{} to version {number}", self.reason))?;
        Ok(number)
    }

    /// The name as the skill spells it, and its versions, oldest first, up to what is on disk now. The skill may have
    /// been removed.
    pub fn versions(&self, name: &str) -> Result<(String, Vec<SkillVersion>)> {
        let spelt = match self.library.rescan().find(name) {
            Some(_) => Some(self.open(name)?.name().to_owned()),
            None => {
                let key = name_key(name);
                self.store.read_blocking(move |db| db.skill_name(&key))?
            }
        };
        let unknown = || notice_error!("skill-never-known", name = name);
        let name = spelt.with_context(unknown)?;
        let versions = self.stored_versions(&name)?;
        Ok((name, versions))
    }

    /// The skill as it is on disk now, which becomes a version if it is not the latest one.
    pub fn open(&self, name: &str) -> Result<Arc<Skill>> {
        let skill = self.library.rescan().get(name)?;
        versions::record(self.store, skill.name(), Some(&skill), FOUND_ON_DISK, None)?;
        Ok(skill)
    }

    fn stored_versions(&self, name: &str) -> Result<Vec<SkillVersion>> {
        let name = name.to_owned();
        self.store.read_blocking(move |db| db.skill_versions(&name))
    }

    fn record(&self, name: &str) -> Result<u32> {
        self.record_with_reason(name, self.reason)
    }

    fn record_with_reason(&self, name: &str, reason: &str) -> Result<u32> {
        let catalog = self.library.rescan();
        versions::record(self.store, name, catalog.find(name).map(Arc::as_ref), reason, self.session)
            .with_context(|| notice_error!("skill-unversioned"))
    }

    /// Somebody may have edited a shared skill while a patch hid that from the owners, so that no version holds the
    /// edit.
    fn ensure_version(&self, shared: &Skill) -> Result<()> {
        versions::version_with_text(self.store, shared, &shared.read(SKILL_FILE)?).map(drop)
    }

    /// Makes a skill's own folder, or else a new one, hold these text files and no others.
    fn restore(
        &self,
        skill: Option<&Skill>,
        source: SkillSource,
        category: &str,
        name: &str,
        files: &SkillFiles,
    ) -> Result<()> {
        let (folder, present) = match skill {
            Some(skill) => (skill.folder.clone(), skill.own_files()),
            None => (self.free_folder(source, category, name)?, SkillFiles::default()),
        };
        for (path, text) in files.iter().filter(|(path, text)| present.get(*path) != Some(*text)) {
            self.write_file(&folder, path, text)?;
        }
        for path in present.keys().filter(|path| !files.contains_key(*path)) {
            fs::remove_file(folder.join(path))?;
        }
        Ok(())
    }

    fn remove(&self, skill: &Skill) -> Result<()> {
        let layers = [Some(skill), skill.base.as_deref()].into_iter().flatten();
        for layer in layers.filter(|layer| layer.source != SkillSource::External) {
            ensure!(
                layer.folder != self.library.root(layer.source),
                "move {SKILL_FILE} into a folder of its own first"
            );
            self.ensure_version(layer)?;
            self.remove_folder(layer)?;
        }
        Ok(())
    }

    fn remove_folder(&self, skill: &Skill) -> Result<()> {
        removal::remove(self.library, skill, &skill.folder)
    }

    fn move_to(&self, skill: &Skill, source: SkillSource, category: &str) -> Result<()> {
        let folder = self.free_folder(source, category, skill.name())?;
        folder.parent().map(fs::create_dir_all).transpose()?;
        fs::rename(&skill.folder, &folder)
            .with_context(|| notice_error!("skill-unmovable", path = folder.display().to_string()))?;
        self.library.rescan();
        Ok(())
    }

    /// A file keeps its permissions, and a new one that starts with `#!` is made executable.
    fn write_file(&self, folder: &Path, path: &str, text: &str) -> Result<()> {
        let file = if path == SKILL_FILE { folder.join(SKILL_FILE) } else { paths::within(folder, path)? };
        self.check_links(&file)?;
        let old_permissions = file.metadata().map(|old| old.permissions());
        replace_file(&file, text)?;
        match old_permissions {
            Ok(permissions) => fs::set_permissions(&file, permissions)?,
            Err(_) if text.starts_with("#!") => fs::set_permissions(&file, fs::Permissions::from_mode(0o700))?,
            Err(_) => {}
        }
        Ok(())
    }

    /// Commands can make links among the installed skills, and nothing may be written through one into the home.
    fn check_links(&self, path: &Path) -> Result<()> {
        let root = self.library.root(SkillSource::Installed);
        if path.starts_with(&root) { self.library.sandbox_rules(&root).check(path) } else { Ok(()) }
    }

    fn owners_folder(&self, skill: &Skill) -> Result<PathBuf> {
        if skill.source.is_shared() {
            return self.free_folder(SkillSource::Learnt, &skill.category, skill.name());
        }
        Ok(skill.folder.clone())
    }

    fn free_folder(&self, source: SkillSource, category: &str, name: &str) -> Result<PathBuf> {
        let folder = paths::folder_for_new_skill(self.checked_folder(source, category, name)?);
        let is_free = paths::files_in(&folder).next().is_none();
        ensure!(is_free, notice_error!("skill-folder-taken", path = folder.display().to_string()));
        Ok(folder)
    }

    fn checked_folder(&self, source: SkillSource, category: &str, name: &str) -> Result<PathBuf> {
        let root = self.library.root(source);
        let path = paths::relative(&Path::new(category).join(name).to_string_lossy()).ok();
        let folder = root.join(path.with_context(|| format!("`{category}` is no category; use a word such as ops"))?);
        let mut parents = folder.ancestors().skip(1).take_while(|parent| *parent != root);
        let is_inside_skill = parents.any(|parent| parent.join(SKILL_FILE).exists());
        ensure!(!is_inside_skill, notice_error!("skill-category-taken", name = category));
        self.check_links(&folder)?;
        Ok(folder)
    }
}

fn parse_main_file(name: &str, main: &str) -> Result<Manifest> {
    ensure!(main.len() <= MAX_TEXT_BYTES, "{SKILL_FILE} may hold {} KiB at most", MAX_TEXT_BYTES >> 10);
    let (manifest, body) = Manifest::parse(main).with_context(|| format!("{SKILL_FILE} would be broken"))?;
    ensure!(name_key(&manifest.name) == name_key(name), "`name:` in {SKILL_FILE} must be `{name}`");
    ensure!(!body.is_empty(), "{SKILL_FILE} would have no instructions after its front matter");
    Ok(manifest)
}
