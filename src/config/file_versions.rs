//! Tells whether the files that settings come from have changed, without reading them.

use std::{os::unix::fs::MetadataExt, path::Path, time::SystemTime};

use hermes_base::{HOLIDAYS_FILE, Home, MCP_FILE};

#[derive(Clone, PartialEq, Hash)]
pub struct FileVersion {
    inode: u64,
    size: u64,
    modified: SystemTime,
}

#[derive(Clone, Default, PartialEq, Hash)]
pub struct FileVersions([Option<FileVersion>; 4]);

impl FileVersion {
    /// Nothing if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self { inode: file.ino(), size: file.len(), modified: file.modified().ok()? })
    }
}

impl FileVersions {
    pub fn of(home: &Home) -> Self {
        let files = [home.dotenv(), home.config_file(), home.join(HOLIDAYS_FILE), home.join(MCP_FILE)];
        Self(files.map(|file| FileVersion::of(&file)))
    }

    pub(crate) fn is_dotenv_empty(&self) -> bool {
        self.0[0].as_ref().is_none_or(|dotenv| dotenv.size == 0)
    }
}
