//! `hermes skills`: see, install and edit skills, and show how they have done. It works beside a running gateway.

use std::{
    fs::File,
    io::{Write, stdout},
    os::fd::AsFd,
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use hermes_adapter::text;
use hermes_base::{ChangedMeanwhile, clock};
use hermes_config::Config;
use hermes_skills::{InstallSource, Skill, SkillEditor, SkillLibrary, SkillSource, SkillStats};
use hermes_store::{Db, SkillVersion, Store, UseCounts};
use hermes_types::{SKILL_FILE, TERMINAL};
use serde_json::{Value, json};

use crate::cli::shared::{
    console::{counted, print, table, warn_user},
    context::load_config,
    editor,
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the skills (the default)
    List,
    /// Show a skill, or one of its files
    #[command(alias = "show")]
    Inspect { name: String, file: Option<String> },
    /// Have the agent follow a skill, once
    Run { name: String, text: Vec<String> },
    /// Install skills from a folder, a .md file, an archive, a git URL or GitHub's OWNER/REPOSITORY
    #[command(alias = "import")]
    Install(Install),
    /// Remove a skill. `rollback` brings its text back
    #[command(aliases = ["delete", "remove", "rm"])]
    Uninstall {
        name: String,
        #[arg(short, long, hide = true)]
        yes: bool,
    },
    /// Open a skill in $VISUAL or $EDITOR
    Edit { name: String },
    /// Pack skills into a .tar.gz that `install` takes. With `> FILE`, a skill of one file is written as Markdown
    Export {
        #[arg(required = true)]
        names: Vec<String>,
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Copy all skills but the pending ones into a folder that `install` takes
    ExportAll { folder: PathBuf },
    /// List the skills that wait for you to keep or discard them
    Pending,
    /// Keep a pending skill, for the owners
    Keep { name: String },
    /// Drop a pending or learnt skill, or the owners' patch to a shared one
    Discard { name: String },
    /// Give everybody a pending or learnt skill, or a patch
    Share { name: String },
    /// List a skill's versions, with why each was made and how it did
    History { name: String },
    /// Show what the last change did, or what differs between two versions
    Diff { name: String, from: Option<u32>, to: Option<u32> },
    /// Undo the last change, or go back to a version
    Rollback { name: String, version: Option<u32> },
    /// Show how each skill has done, and which are unused or have got worse
    Stats,
}

#[derive(Args)]
pub(crate) struct Install {
    source: String,
    /// Of several skills, install only these
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    #[arg(long)]
    category: Option<String>,
    /// Replace skills of the same name
    #[arg(long)]
    replace: bool,
    /// Install what the scan refuses. Read it first
    #[arg(long)]
    trust: bool,
    #[arg(short, long, hide = true)]
    yes: bool,
}

impl From<Command> for Arguments {
    fn from(command: Command) -> Self {
        Self { command: Some(command), json: false }
    }
}

struct SkillCommands {
    config: Config,
    store: Store,
    library: Arc<SkillLibrary>,
    is_json: bool,
}

/// For `skills run`, this returns the message with which the caller starts a chat.
pub(crate) async fn run(arguments: Arguments) -> Result<Option<String>> {
    let config = load_config()?;
    let commands = SkillCommands {
        store: Store::open(&config.home, None)?,
        library: Arc::new(SkillLibrary::new(&config)?),
        is_json: arguments.json,
        config,
    };
    let catalog = commands.library.catalog();
    let all = || catalog.owners.values().map(Arc::as_ref);
    let report = match arguments.command.unwrap_or(Command::List) {
        Command::List => {
            commands.list(all()).unwrap_or("There are no skills. Add one with: hermes skills install".into())
        }
        Command::Pending => match commands.list(all().filter(|skill| skill.source == SkillSource::Pending)) {
            Some(pending) if commands.is_json => pending,
            Some(pending) => format!("{pending}\n\nDecide with: hermes skills inspect|keep|share|discard <name>"),
            None => "No skill is pending.".into(),
        },
        Command::Inspect { name, file: Some(file) } => catalog.get(&name)?.read(&file)?,
        Command::Inspect { name, file: None } => inspect(&*catalog.get(&name)?)?,
        Command::Install(options) => {
            commands.install(options).await?;
            return Ok(None);
        }
        Command::Run { name, text } => {
            let call = format!("/{} {}", hermes_skills::name_key(catalog.get(&name)?.name()), text.join(" "));
            return Ok(Some(call));
        }
        Command::Edit { name } => commands.edit(&*catalog.get(&name)?).await?,
        Command::Export { names, output } => {
            let skills: Vec<_> = names.iter().map(|name| catalog.get(name)).collect::<Result<_>>()?;
            if output.is_none() && is_output_a_file()? {
                export_to_output(&skills)?;
                return Ok(None);
            }
            let stem = if let [only] = skills.as_slice() { only.name() } else { "skills" };
            let file = output.unwrap_or_else(|| format!("{stem}.tar.gz").into());
            let created = File::create_new(&file).with_context(|| format!("cannot create {}", file.display()))?;
            hermes_skills::export_archive(&skills, created)?;
            format!("Wrote {}", file.display())
        }
        Command::ExportAll { folder } => {
            let kept: Vec<_> = all().filter(|skill| skill.source != SkillSource::Pending).collect();
            for skill in kept.iter().filter(|skill| !kept.iter().any(|outer| skill.is_within(outer))) {
                hermes_skills::export_folder(skill, &folder)?;
            }
            let count = counted(kept.len(), "skill");
            let folder = folder.display();
            format!(
                "Wrote {count} to {folder}. To give them to everybody in another home: hermes skills install {folder}"
            )
        }
        Command::Uninstall { name, .. } => {
            let is_within = |inner: &&Skill| catalog.find(&name).is_some_and(|outer| inner.is_within(outer));
            let inner: String =
                all().filter(is_within).map(|inner| format!(", and {} within it", inner.name())).collect();
            let done = format!(
                "Removed {name}{inner}. Any files that are not text are in backups/skills in the home. \
                 To bring its text back: hermes skills rollback {name}"
            );
            commands.change("uninstalled", move |editor| editor.uninstall(&name)).await?;
            done
        }
        Command::Keep { name } => {
            let done = format!("Kept {name}, for the owners. To give it to everybody: hermes skills share {name}");
            commands.change("kept", move |editor| editor.keep(&name)).await?;
            done
        }
        Command::Discard { name } => {
            let done = format!("Discarded {name}. To bring it back: hermes skills rollback {name}");
            commands.change("discarded", move |editor| editor.discard(&name)).await?;
            done
        }
        Command::Share { name } => {
            let done = format!("Shared {name} with everybody who is let in.");
            commands.change("shared", move |editor| editor.share(&name)).await?;
            done
        }
        Command::Rollback { name, version } => {
            let wanted = name.clone();
            let number = commands.change("rolled back", move |editor| editor.rollback(&wanted, version)).await?;
            let whom =
                if commands.library.rescan().get(&name)?.source.is_shared() { "everybody" } else { "the owners" };
            format!("{name} is as it was in version {number}, for {whom}.")
        }
        Command::History { name } => commands.history(name).await?,
        Command::Diff { name, from, to } => commands.diff(name, from, to).await?,
        Command::Stats => commands.stats(all()).await?,
    };
    print(report.trim_end());
    Ok(None)
}

impl SkillCommands {
    fn list<'a>(&self, skills: impl Iterator<Item = &'a Skill>) -> Option<String> {
        let mut skills: Vec<_> = skills.collect();
        skills.sort_by_key(|skill| skill.shown_category());
        let state = |skill: &Skill| {
            let is_on = skill.manifest.runs_here() && !self.library.is_disabled(skill, TERMINAL);
            if is_on { skill.state() } else { "off" }
        };
        let entry = |skill: &&Skill| {
            json!({
                "name": skill.name(), "category": skill.category, "state": state(skill),
                "description": skill.manifest.description, "folder": skill.folder.to_string_lossy(),
            })
        };
        let row = |skill: &&Skill| {
            let about = text::clip(&skill.manifest.description, 60);
            [skill.name(), skill.shown_category(), state(skill), &about].map(str::to_owned)
        };
        self.json(skills.iter().map(entry))
            .or_else(|| table(["Name", "Category", "State", "Description"], skills.iter().map(row)))
    }

    /// The entries as a list, if JSON is asked for.
    fn json(&self, entries: impl Iterator<Item = Value>) -> Option<String> {
        if self.is_json { Some(format!("{:#}", entries.collect::<Value>())) } else { None }
    }

    /// If a skill cannot be installed, the others still are, and the command fails.
    async fn install(&self, options: Install) -> Result<()> {
        let source = InstallSource::fetch(&options.source, &self.config.home).await?;
        let mut found = source.skills()?;
        if !options.only.is_empty() {
            let is_named = |skill: &Result<Skill>, name: &str| skill.as_ref().is_ok_and(|skill| skill.name() == name);
            if let Some(name) = options.only.iter().find(|name| !found.iter().any(|skill| is_named(skill, name))) {
                bail!("there is no skill `{name}` in {}", source.label);
            }
            found.retain(|skill| options.only.iter().any(|name| is_named(skill, name)));
        }
        // A skill within another's folder comes with that one.
        let chosen: Vec<Skill> = found.iter().flatten().cloned().collect();
        found.retain(|skill| !skill.as_ref().is_ok_and(|skill| chosen.iter().any(|outer| skill.is_within(outer))));
        let catalog = self.library.catalog();
        let is_here_already = |skill: &Skill| {
            !options.replace
                && catalog
                    .shared
                    .get(&hermes_skills::name_key(skill.name()))
                    .is_some_and(|old| old.has_same_files(skill))
        };
        let install = async |skill: &Skill| {
            let candidate = source.copy(skill)?;
            let category = options.category.clone();
            let replaces = options.replace;
            if !options.trust {
                candidate.scan().context("the scan refused it (read it, and pass --trust if it is harmless)")?;
            }
            let reason = format!("installed from {}", source.label);
            self.change(&reason, move |editor| editor.install(&candidate, category.as_deref(), replaces)).await
        };
        let total = found.len();
        let mut skipped = 0;
        for skill in found {
            let outcome = match skill {
                Ok(skill) if is_here_already(&skill) => Ok(format!("{} is installed already", skill.name())),
                Ok(skill) => {
                    let installed = chosen.iter().filter(|it| it.folder.starts_with(&skill.folder));
                    let names: Vec<_> = installed.map(Skill::name).collect();
                    let report = format!("Installed {}", names.join(", "));
                    install(&skill).await.and(Ok(report)).context(skill.manifest.name)
                }
                Err(fault) => Err(fault),
            };
            match outcome {
                Ok(report) => print(report),
                Err(error) => {
                    warn_user(format_args!("Skipped {}", text::preview(&format!("{error:#}"), 600)));
                    skipped += 1;
                }
            }
        }
        ensure!(skipped == 0, "{skipped} of {total} could not be installed");
        Ok(())
    }

    async fn edit(&self, skill: &Skill) -> Result<String> {
        let name = skill.name().to_owned();
        let before = skill.read(SKILL_FILE)?;
        let file_name = format!("{name}.md");
        let shown = before.clone();
        let save = async |after: String| {
            let may_replace = move |present: &str| {
                ensure!(present == before, ChangedMeanwhile);
                Ok(())
            };
            let rewrite = move |editor: &SkillEditor<'_>| editor.rewrite(&name, &after, may_replace);
            self.change("edited by an owner", rewrite).await
        };
        let saved = editor::edit(&file_name, &shown, &self.config.vars, save).await?;
        Ok(saved.map_or("Nothing was changed.".into(), |number| format!("Saved as version {number}.")))
    }

    async fn history(&self, name: String) -> Result<String> {
        let row = |version: SkillVersion| {
            let [succeeded, errors, failed, rejected] = counts(version.uses);
            let number = version.number.to_string();
            let made = clock::minute(version.at, &self.config.zone);
            [number, made, succeeded, errors, failed, rejected, version.session.unwrap_or_default(), version.reason]
        };
        let header = ["Version", "Made", "Well", "Errors", "Failed", "Rejected", "Session", "Reason"];
        let entry = |version: &SkillVersion| {
            json!({
                "version": version.number, "made_at": version.at, "uses": version.uses,
                "session": version.session, "reason": version.reason,
            })
        };
        let (_, versions) = self.versions(name).await?;
        Ok(self
            .json(versions.iter().map(entry))
            .or_else(|| table(header, versions.into_iter().map(row)))
            .unwrap_or_default())
    }

    async fn diff(&self, name: String, from: Option<u32>, to: Option<u32>) -> Result<String> {
        let (name, versions) = self.versions(name).await?;
        let latest = versions.last().map_or(0, |version| version.number);
        let from = from.unwrap_or(latest - 1);
        let to = to.unwrap_or(latest);
        ensure!(from.max(to) <= latest, "the versions of {name} go up to {latest}");
        let (old, new) =
            self.store.read(move |db| Ok((db.skill_files(&name, from)?, db.skill_files(&name, to)?))).await?;
        Ok(if old == new { format!("Versions {from} and {to} are the same.") } else { hermes_skills::diff(&old, &new) })
    }

    async fn stats<'a>(&self, skills: impl Iterator<Item = &'a Skill>) -> Result<String> {
        let names: Vec<_> = skills.map(|skill| skill.name().to_owned()).collect();
        let read = move |db: &Db| {
            names
                .into_iter()
                .map(|name| Ok((SkillStats::of(&db.skill_versions(&name)?), name)))
                .collect::<Result<Vec<_>>>()
        };
        let mut all_stats = self.store.read(read).await?;
        all_stats.sort_by_key(|(stats, _)| std::cmp::Reverse(stats.total.finished()));
        let row = |(stats, name): (SkillStats, String)| {
            let [succeeded, errors, failed, rejected] = counts(stats.total);
            let last_used = stats.last_used.map(|time| clock::minute(time, &self.config.zone)).unwrap_or_default();
            [name, succeeded, errors, failed, rejected, last_used, stats.remark.unwrap_or_default()]
        };
        let header = ["Name", "Well", "Errors", "Failed", "Rejected", "Last used", "Remark"];
        let entry = |(stats, name): &(SkillStats, String)| {
            let SkillStats { total, last_used, remark, .. } = stats;
            json!({"name": name, "uses": total, "last_used_at": last_used, "remark": remark})
        };
        Ok(self
            .json(all_stats.iter().map(entry))
            .or_else(|| table(header, all_stats.into_iter().map(row)))
            .unwrap_or("There are no skills.".into()))
    }

    async fn versions(&self, name: String) -> Result<(String, Vec<SkillVersion>)> {
        self.change("", move |editor| editor.versions(&name)).await
    }

    async fn change<T: Send + 'static>(
        &self,
        reason: &str,
        work: impl FnOnce(&SkillEditor<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        SkillEditor::run(self.library.clone(), self.store.clone(), reason.into(), work).await
    }
}

fn is_output_a_file() -> Result<bool> {
    Ok(File::from(stdout().as_fd().try_clone_to_owned()?).metadata()?.is_file())
}

/// Markdown cannot hold a skill's other files, so such a skill is packed.
fn export_to_output(skills: &[Arc<Skill>]) -> Result<()> {
    if let [only] = skills
        && only.paths().len() == 1
    {
        stdout().write_all(only.read(SKILL_FILE)?.as_bytes())?;
        return Ok(stdout().flush()?);
    }
    warn_user("There is more than one file, so this is a .tar.gz. `hermes skills install` takes it under any name.");
    hermes_skills::export_archive(skills, stdout())
}

fn inspect(skill: &Skill) -> Result<String> {
    let state = skill.state();
    let folder = skill.folder.display();
    let files = Vec::from_iter(skill.paths()).join(", ");
    Ok(format!("State: {state}\nFolder: {folder}\nFiles: {files}\n\n{}", skill.read(SKILL_FILE)?))
}

fn counts(uses: UseCounts) -> [String; 4] {
    [uses.succeeded, uses.had_errors, uses.failed, uses.rejected].map(|count| count.to_string())
}
