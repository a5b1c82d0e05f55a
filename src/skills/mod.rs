//! Skills: procedures in the agentskills.io format, which the agent reads when a task calls for one, and improves.
//!
//! Invariant: the skill tools write only to the owners' own shelves. What everybody reads changes only at an owner's word.

mod archive;
mod called;
mod editor;
mod evidence;
mod flat;
mod front_matter;
mod index;
mod install;
mod library;
mod manifest;
mod paths;
mod reader;
mod removal;
mod shipped;
mod skill;

pub use archive::{export_archive, export_folder};
pub use called::*;
pub use editor::Editor;
pub use evidence::{Evidence, diff, version_holding};
pub use install::{Candidate, Source};
pub use library::{Catalogue, Library};
pub use manifest::{Manifest, key};
pub use reader::{Reader, may_learn};
pub use skill::{Files, MAIN, MAX_TEXT_BYTES, Shelf, Skill};
