//! The skills of a home as one scan of the disk found them.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use hermes_adapter::text;
use hermes_base::notice_error;

use crate::{manifest::name_key, skill::Skill};

/// The maps go by the [`name_key`] of a skill's name.
#[derive(Default)]
pub struct SkillCatalog {
    pub shared: BTreeMap<String, Arc<Skill>>,
    /// The shared skills with the owners' patches, and the learnt and pending skills.
    pub owners: BTreeMap<String, Arc<Skill>>,
    /// Why each of the other skills on disk was skipped.
    pub faults: Vec<String>,
}

impl SkillCatalog {
    /// The skill as the owners have it.
    pub fn find(&self, name: &str) -> Option<&Arc<Skill>> {
        self.owners.get(&name_key(name))
    }

    pub fn get(&self, name: &str) -> Result<Arc<Skill>> {
        let missing = || notice_error!("skill-unknown", name = text::preview(name, 80));
        self.find(name).cloned().with_context(missing)
    }
}
