//! All the skills of a home, kept in memory and in step with the disk.
//!
//! Nothing is read until it is asked for. A file is parsed, and a fault in it is reported, once for each edit.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use hermes_adapter::Vars;
use hermes_base::{Home, Lock, backup_locations, expand_tilde};
use hermes_config::Config;
use hermes_shell::{Sandbox, SandboxRules};
use hermes_types::{Role, SKILL_FILE};
use parking_lot::Mutex;
use tracing::warn;

use crate::{
    bundled,
    catalog::SkillCatalog,
    manifest::name_key,
    paths,
    settings::{Keys, SkillKeys},
    single_file,
    skill::{Skill, SkillSource},
};

/// A scan of the disk stays valid for this many times as long as it took, which bounds its share of a thread.
const CACHE_TIME_FACTOR: u32 = 20;
const MAX_CACHE_TIME: Duration = Duration::from_secs(1);

pub struct SkillLibrary {
    /// These are compared with the variables that a skill says it needs.
    pub(super) vars: Vars,
    home: Home,
    sandbox: Sandbox,
    external_folders: Vec<PathBuf>,
    settings: SkillKeys,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    catalog: Arc<SkillCatalog>,
    found: Vec<SkillFolder>,
    /// A broken skill is kept too, so that it is logged only once.
    parsed: HashMap<PathBuf, (FileVersion, Parsed)>,
    valid_until: Option<Instant>,
    is_initialised: bool,
}

#[derive(PartialEq)]
struct SkillFolder {
    source: SkillSource,
    root: Arc<Path>,
    folder: PathBuf,
    version: FileVersion,
}

/// A skill, or why it cannot be read.
type Parsed = Result<Arc<Skill>, String>;

/// When a file was changed, and its size.
type FileVersion = Option<(SystemTime, u64)>;

impl SkillLibrary {
    pub fn new(config: &Config) -> Result<Self> {
        let settings = config.keys::<Keys>()?.skills;
        let mut external_folders = Vec::new();
        for written in &settings.external_dirs {
            external_folders.push(config.home.join(expand_tilde(written)?));
        }
        for missing in external_folders.iter().filter(|folder| !folder.is_dir()) {
            warn!("{} is under `skills.external_dirs` in config.yaml, but is not a folder", missing.display());
        }
        Ok(Self {
            vars: config.vars.clone(),
            home: config.home.clone(),
            sandbox: Sandbox::new(config)?,
            external_folders,
            settings,
            cache: Mutex::default(),
        })
    }

    /// The folder of a source's skills. Commands can read the installed skills, so the owners' own are kept elsewhere.
    pub fn root(&self, source: SkillSource) -> PathBuf {
        self.home.join(match source {
            SkillSource::Installed | SkillSource::External => "skills",
            SkillSource::Learnt => "learnt/kept",
            SkillSource::Pending => "learnt/pending",
        })
    }

    /// The folder for removed files that no version holds.
    pub(super) fn backups(&self) -> PathBuf {
        self.home.join(backup_locations::BACKUPS_FOLDER).join("skills")
    }

    /// Keeps two changes to skills apart, also in different processes.
    pub(super) fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.home.join("locks/skills"))
    }

    /// The rules that the links under a source's root must obey.
    pub(super) fn sandbox_rules(&self, root: &Path) -> SandboxRules {
        self.sandbox.sandbox_rules_blocking(Role::Owner, Vec::new()).with_readable(root)
    }

    pub fn is_disabled(&self, skill: &Skill, platform: &str) -> bool {
        let on_platform = self.settings.platform_disabled.get(platform).into_iter().flatten().flatten();
        self.settings.disabled.iter().chain(on_platform).any(|name| name.trim().eq_ignore_ascii_case(skill.name()))
    }

    /// The skills as they were at most a second ago. The first call also installs the bundled skills.
    pub fn catalog(&self) -> Arc<SkillCatalog> {
        let mut cache = self.cache.lock();
        if !cache.is_initialised {
            cache.is_initialised = true;
            let root = self.root(SkillSource::Installed);
            single_file::move_into_folders(&root);
            self.scan(&mut cache);
            match bundled::install_into(&root, &cache.catalog) {
                Ok(()) => self.scan(&mut cache),
                Err(error) => warn!("could not put the bundled skills into the home: {error:#}"),
            }
        } else if cache.valid_until.is_none_or(|end| end <= Instant::now()) {
            self.scan(&mut cache);
        }
        cache.catalog.clone()
    }

    /// The skills as they are on disk now.
    pub fn rescan(&self) -> Arc<SkillCatalog> {
        self.cache.lock().valid_until = None;
        self.catalog()
    }

    fn scan(&self, cache: &mut Cache) {
        let began = Instant::now();
        // If two skills have the same name, the one from the earlier root wins.
        let mut roots = vec![(SkillSource::Installed, self.root(SkillSource::Installed))];
        roots.extend(self.external_folders.iter().map(|root| (SkillSource::External, root.clone())));
        roots.extend([SkillSource::Learnt, SkillSource::Pending].map(|source| (source, self.root(source))));
        let found: Vec<_> = roots.into_iter().flat_map(|(source, root)| skill_folders(source, root.into())).collect();
        cache.valid_until = Some(Instant::now() + (began.elapsed() * CACHE_TIME_FACTOR).min(MAX_CACHE_TIME));
        if found != cache.found {
            cache.rebuild(found, self);
        }
    }
}

impl Cache {
    fn rebuild(&mut self, found: Vec<SkillFolder>, library: &SkillLibrary) {
        let mut rules_by_root = HashMap::new();
        let mut parsed_before = std::mem::take(&mut self.parsed);
        let mut catalog = SkillCatalog::default();
        for SkillFolder { source, root, folder, version } in &found {
            let unchanged = parsed_before.remove(folder).filter(|(old, _)| old == version).map(|(_, skill)| skill);
            let has_changed = unchanged.is_none();
            let skill = unchanged.unwrap_or_else(|| {
                let rules = rules_by_root.entry(root.clone()).or_insert_with(|| Arc::new(library.sandbox_rules(root)));
                let skill = Skill::open(*source, root, folder, Some(rules.clone()));
                skill
                    .map(Arc::new)
                    .map_err(|error| format!("{error:#}"))
                    .inspect_err(|cause| warn!("skipped a skill: {cause}"))
            });
            self.parsed.insert(folder.clone(), (*version, skill.clone()));
            let Ok(skill) = skill.map_err(|cause| catalog.faults.push(cause)) else { continue };

            let skill_key = name_key(skill.name());
            let skill = match catalog.owners.get(&skill_key) {
                None => skill,
                Some(base) if base.source.is_shared() && *source == SkillSource::Learnt => {
                    if *version < main_file_version(&base.folder) {
                        let name = skill.name();
                        let edited = base.folder.display();
                        warn!(
                            "{edited} is newer than the owners' patch, which hides it: `hermes skills discard {name}`"
                        );
                    }
                    Arc::new(Skill { base: Some(base.clone()), ..Skill::clone(&skill) })
                }
                Some(first) => {
                    let cause = format!("{} has the same name as {}", folder.display(), first.folder.display());
                    if has_changed {
                        warn!("skipped a skill: {cause}");
                    }
                    catalog.faults.push(cause);
                    continue;
                }
            };
            if source.is_shared() {
                catalog.shared.insert(skill_key.clone(), skill.clone());
            }
            catalog.owners.insert(skill_key, skill);
        }
        self.found = found;
        self.catalog = Arc::new(catalog);
    }
}

fn skill_folders(source: SkillSource, root: Arc<Path>) -> impl Iterator<Item = SkillFolder> {
    let folders = paths::skill_folders(&root, true).into_iter();
    folders.map(move |folder| SkillFolder { source, root: root.clone(), version: main_file_version(&folder), folder })
}

fn main_file_version(folder: &Path) -> FileVersion {
    folder.join(SKILL_FILE).metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}
