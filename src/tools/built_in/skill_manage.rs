//! `skill_manage`: lets the agent write down and improve procedures, for the owners alone until one of them shares it.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use hermes_access::{Toolset, privacy};
use hermes_base::{scan, secrets};
use hermes_model::ModelRouter;
use hermes_skills::{SkillEditor, SkillLibrary, SkillSource};
use hermes_store::Store;
use hermes_types::{Caller, SKILL_FILE, ToolOutput};
use serde::Deserialize;
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::{
    built_in::typed::BuiltIn,
    effect::Reach,
    tool::{Context, Loading, ToolInfo},
};

#[derive(Clone)]
pub(crate) struct SkillManage {
    pub store: Store,
    pub skills: Arc<SkillLibrary>,
    pub models: Arc<ModelRouter>,
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    name: String,
    reason: Option<String>,
    #[serde(flatten)]
    change: Change,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Change {
    Create {
        content: String,
        category: Option<String>,
    },
    Patch {
        old_string: String,
        new_string: String,
        replace_all: Option<bool>,
        file_path: Option<String>,
    },
    Edit {
        content: String,
    },
    Delete {},
    WriteFile {
        file_path: String,
        #[serde(alias = "file_content")]
        content: String,
    },
    RemoveFile {
        file_path: String,
    },
}

impl BuiltIn for SkillManage {
    type Arguments = Arguments;

    fn info() -> ToolInfo {
        let description = "Patch a skill that proved wrong or incomplete, or create one when asked to.";
        let schema = json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": ["create", "patch", "edit", "delete", "write_file", "remove_file"]},
                "name": {"type": "string"},
                "reason": {"type": "string"},
                "content": {"type": "string", "description": "The whole file. SKILL.md opens with YAML name and description"},
                "category": {"type": "string"},
                "old_string": {"type": "string"},
                "new_string": {"type": "string"},
                "file_path": {"type": "string"},
            },
            "required": ["action", "name", "reason"],
        });
        ToolInfo {
            loading: Loading::Deferred("write or correct a skill"),
            only_saves_notes: |_| true,
            ..ToolInfo::new("skill_manage", Toolset::Skills, description, schema)
        }
    }

    fn is_available(&self, caller: &Caller) -> bool {
        hermes_skills::may_learn(caller)
    }

    async fn reach(&self, _: &Arguments, _: &Context<'_>) -> Result<Option<Reach>> {
        Ok(Some(Reach::Skills))
    }

    async fn run(&self, arguments: Arguments, cx: &Context<'_>) -> Result<ToolOutput> {
        privacy::check_may_write_skills(&self.models, cx.caller)?;
        let Arguments { name, reason, change } = arguments;
        let is_review = cx.is_review;
        ensure!(
            !is_review || !matches!(change, Change::Edit { .. } | Change::Delete {} | Change::RemoveFile { .. }),
            "a review neither rewrites nor deletes; use patch"
        );
        let text = change.new_text().to_owned();
        ensure!(
            secrets::redact(&text) == text,
            "nothing was changed: a skill must not hold a secret; name its variable"
        );
        spawn_blocking(move || scan::check(&text)).await?.context("nothing was changed")?;

        let Self { store, skills, .. } = self.clone();
        let session = cx.session.clone();
        let reason = secrets::redact(reason.as_deref().unwrap_or("no reason was given")).into_owned();
        let apply = move || {
            let editor = SkillEditor::lock(&skills, &store, Some(&session), &reason)?;
            change.apply(&editor, &name, is_review)
        };
        Ok(spawn_blocking(apply).await??.into())
    }
}

impl Change {
    fn new_text(&self) -> &str {
        match self {
            Self::Create { content, .. } | Self::Edit { content } | Self::WriteFile { content, .. } => content,
            Self::Patch { new_string, .. } => new_string,
            Self::Delete {} | Self::RemoveFile { .. } => "",
        }
    }

    fn apply(self, editor: &SkillEditor<'_>, name: &str, is_review: bool) -> Result<String> {
        // Writing over a whole SKILL.md from an outdated copy would undo what somebody did since.
        let replace = |path: &str, content: String| {
            editor.write(name, path, |skill| {
                let is_main = skill.locate(path).is_ok_and(|file| file == skill.folder.join(SKILL_FILE));
                ensure!(
                    !is_main || (!is_review && editor.is_known_to_session(skill)?),
                    "read the skill as it is now with skill_view, and then patch it"
                );
                Ok(content)
            })
        };
        let number = match self {
            Self::Create { content, category } => {
                let source = if is_review { SkillSource::Pending } else { SkillSource::Learnt };
                editor.create(name, category.as_deref().unwrap_or_default(), &content, source)?;
                return Ok(
                    if is_review { "Drafted; an owner will be asked." } else { "Created, for the owners." }.into()
                );
            }
            Self::Delete {} => {
                editor.discard(name)?;
                return Ok("Deleted; `hermes skills rollback` undoes that.".into());
            }
            Self::Edit { content } => replace(SKILL_FILE, content)?,
            Self::WriteFile { file_path, content } => replace(&file_path, content)?,
            Self::RemoveFile { file_path } => editor.remove_file(name, &file_path)?,
            Self::Patch { old_string, new_string, replace_all, file_path } => {
                let path = file_path.as_deref().filter(|path| !path.trim().is_empty()).unwrap_or(SKILL_FILE);
                editor.write(name, path, |skill| patched(&skill.read(path)?, &old_string, &new_string, replace_all))?
            }
        };
        Ok(format!("Saved as version {number}, for the owners."))
    }
}

fn patched(text: &str, old: &str, new: &str, replace_all: Option<bool>) -> Result<String> {
    let count = if old.is_empty() { 0 } else { text.matches(old).count() };
    ensure!(count > 0, "`old_string` is not in the file; read it as it is now with skill_view and `file_path`");
    ensure!(count == 1 || replace_all == Some(true), "`old_string` occurs {count} times; give more of its context");
    ensure!(count.saturating_mul(new.len()) <= hermes_skills::MAX_TEXT_BYTES, "the file would grow too large");
    let patched = text.replace(old, new);
    // Two harmless halves can make a harmful whole. What an owner installed in spite of the scan stays patchable.
    if scan::check(text).is_ok() {
        scan::check(&patched)?;
    }
    Ok(patched)
}
