//! Finds the file that a tool is to decode. Without the file toolset, a turn reaches only its scope's own files.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use hermes_access::{Access, Grants, Toolset};
use hermes_media::folder;
use hermes_shell::ShellEnvironment;
use hermes_types::Caller;
use tempfile::{NamedTempFile, TempPath};
use tokio::{fs, task::spawn_blocking};

use crate::web::WebClient;

pub(crate) struct InputFiles {
    pub access: Arc<Access>,
    pub grants: Arc<Grants>,
    pub shells: Arc<ShellEnvironment>,
    pub web: Arc<WebClient>,
}

/// A file on this host. A copy is deleted when this is dropped.
pub(crate) enum InputFile {
    OfScope(PathBuf),
    Copy(TempPath),
}

impl InputFiles {
    /// `source` is a path, the name of a file of the scope, or a web address.
    pub(crate) async fn find(&self, source: &str, caller: &Caller) -> Result<InputFile> {
        let source = source.trim();
        let toolsets = self.grants.of(caller);
        if source.starts_with("http://") || source.starts_with("https://") {
            ensure!(toolsets.contains(&Toolset::Web), "the web cannot be reached from here; ask for the file itself");
            // The address could carry private data to whoever poses as the sender.
            ensure!(
                !self.access.has_weak_identity(&caller.person.bot),
                "a sender can be forged on this platform, so no file is fetched by its address; ask for the file itself"
            );
            return self.copy(self.web.download(source, caller).await?).await;
        }
        let scope_folder = self.shells.files(caller);
        if let Some(found) = within(&scope_folder, &scope_folder.join(folder::RECEIVED).join(source)).await {
            return Ok(InputFile::OfScope(found));
        }
        let mut missing = "that is no file of this chat, or it has expired; ask for it again".to_owned();
        if toolsets.contains(&Toolset::File) {
            let shell = self.shells.shell(caller);
            let path = shell.locate(source).await?;
            match shell.read(&path).await? {
                Some(bytes) => return self.copy(bytes).await,
                None => missing = format!("there is no file {}", path.display()),
            }
        }
        ensure!(!source.contains('/'), missing);
        match &folder::find_named(scope_folder.clone(), source).await?[..] {
            [] => bail!(missing),
            [only] => Ok(InputFile::OfScope(within(&scope_folder, only).await.context(missing)?)),
            // Another session of the chat may have got the others, so they are not named.
            _ => bail!("several files of this chat have that name; give the whole path"),
        }
    }

    async fn copy(&self, bytes: Vec<u8>) -> Result<InputFile> {
        let shells = self.shells.clone();
        let write = move || {
            let mut file = NamedTempFile::new_in(shells.temporary_folder())?;
            file.write_all(&bytes)?;
            Ok(InputFile::Copy(file.into_temp_path()))
        };
        spawn_blocking(write).await?
    }
}

/// Where `path` leads, if that is a file in `folder`.
async fn within(folder: &Path, path: &Path) -> Option<PathBuf> {
    let found = fs::canonicalize(path).await.ok()?;
    let is_within = found.starts_with(fs::canonicalize(folder).await.ok()?);
    (is_within && fs::metadata(&found).await.ok()?.is_file()).then_some(found)
}

impl InputFile {
    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::OfScope(path) => path,
            Self::Copy(path) => path,
        }
    }
}
