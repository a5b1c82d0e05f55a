//! Files that go out with a text, which names them as `MEDIA:<path>`.
//!
//! Invariant: a file is checked and copied before its message is enqueued, so what is sent later is what was allowed.

mod markers;
pub mod written;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use hermes_access::{Grants, Toolset};
use hermes_adapter::{Media, Upload, text};
use hermes_base::{Home, literal, notice, notice_error};
use hermes_media::folder;
use hermes_shell::{ShellEnvironment, risk};
use hermes_store::Store;
use hermes_types::{Caller, OutgoingAttachment, ReplyWithAttachments, Role, SessionId};
use tracing::warn;

use self::markers::{AS_DOCUMENT, AS_VOICE};

pub use self::markers::{MARKER, only_markers, split_markers};

const MAX_FILES: usize = 10;
/// No platform takes a larger file.
const MAX_BYTES: usize = 50 << 20;
const SYSTEM_FOLDERS: [&str; 7] = ["/etc", "/private/etc", "/proc", "/sys", "/dev", "/boot", "/run"];
const FOLDER: &str = "outgoing";

/// Which files a caller may send.
pub enum AllowedFiles {
    /// Whatever their commands could read, but for keys and the system's own files.
    Any,
    /// The files of their scope, and these.
    OfScopeAnd(Vec<PathBuf>),
}

impl AllowedFiles {
    /// Only an owner who can use the host can send its files. Anybody may send the files that their session wrote,
    /// which are looked up only if `text` may name one.
    pub async fn of(
        caller: &Caller,
        session: Option<&SessionId>,
        text: &str,
        grants: &Grants,
        store: &Store,
    ) -> Result<Self> {
        if caller.role == Role::Owner && Toolset::any_uses_shell(&grants.of(caller)) {
            return Ok(Self::Any);
        }
        Ok(Self::OfScopeAnd(match session.cloned() {
            Some(session) if text.contains(MARKER) => store.read(move |db| db.files_written_in(&session)).await?,
            _ => Vec::new(),
        }))
    }
}

/// Takes the markers out of `text`, and copies their files. A file that cannot be sent is named in the text, with the
/// reason.
pub async fn attach_files(
    text: &str,
    allowed: &AllowedFiles,
    caller: &Caller,
    shells: &ShellEnvironment,
    home: &Home,
) -> ReplyWithAttachments {
    // Models like to format a marker as code. It counts if its file can be sent, and is otherwise an example.
    let mut unwrapped = text.to_owned();
    for (code, content) in markers::code_of_only_markers(text).into_iter().take(MAX_FILES) {
        if let Some(path) = split_markers(content).1.first()
            && read(path, allowed, caller, shells).await.is_ok()
        {
            unwrapped = unwrapped.replace(code, content);
        }
    }
    let (without_markers, paths) = split_markers(&unwrapped);
    let mut reply = ReplyWithAttachments::text_only(without_markers);
    for (number, path) in paths.iter().enumerate().take(MAX_FILES + 1) {
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
        let name = text::preview(&name.replace(['"', '\\'], "_"), 120);
        let copy = async {
            ensure!(number < MAX_FILES, notice_error!("file-too-many", count = MAX_FILES));
            write_copy(read(path, allowed, caller, shells).await?, home).await.map_err(|error| {
                warn!("could not copy {path} for sending: {error:#}");
                anyhow!(notice_error!("file-uncopied"))
            })
        };
        match copy.await {
            Ok(copy) => reply.files.push(OutgoingAttachment { kind: kind(&name, text), name, copy }),
            Err(error) => {
                reply.errors.push(format!("{path}: {}.", error.root_cause()));
                let cause = literal(caller.language.word(error.root_cause()));
                let unsent = notice!(caller.language, "file-unsent", name = literal(name), cause = cause);
                reply.text = format!("{}\n\n{unsent}", reply.text).trim().to_owned();
            }
        }
    }
    reply
}

pub(crate) async fn read(
    path: &str,
    allowed: &AllowedFiles,
    caller: &Caller,
    shells: &ShellEnvironment,
) -> Result<Vec<u8>> {
    let shell = shells.shell(caller);
    let found = shell.locate(path).await;
    if let AllowedFiles::OfScopeAnd(written) = allowed {
        let scope_folder = shells.files(caller);
        let scope_folder = tokio::fs::canonicalize(&scope_folder).await.unwrap_or(scope_folder);
        let is_allowed = found.as_ref().is_ok_and(|path| path.starts_with(scope_folder) || written.contains(path));
        ensure!(is_allowed, notice_error!("file-not-of-chat"));
    }
    let path = found?;
    let is_system = SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
    ensure!(!is_system && !risk::may_hold_keys(&path), notice_error!("file-protected"));
    let bytes = shell.read_up_to(&path, MAX_BYTES).await?.with_context(|| notice_error!("file-missing"))?;
    ensure!(bytes.len() <= MAX_BYTES, notice_error!("file-too-large-to-send", size = MAX_BYTES >> 20));
    ensure!(!bytes.is_empty(), notice_error!("file-empty"));
    Ok(bytes)
}

/// Gives the copy's name.
async fn write_copy(bytes: Vec<u8>, home: &Home) -> Result<String> {
    let name = uuid::Uuid::new_v4().to_string();
    let target = home.join(FOLDER).join(&name);
    tokio::task::spawn_blocking(move || folder::write_if_space(&target, &bytes)).await??;
    Ok(name)
}

/// Reads the copy, to be sent.
pub async fn read_copy(file: &OutgoingAttachment, home: &Home, limit: usize) -> Result<Upload> {
    ensure!(limit > 0, notice_error!("file-not-on-platform"));
    let bytes =
        tokio::fs::read(home.join(FOLDER).join(&file.copy)).await.with_context(|| notice_error!("file-copy-gone"))?;
    ensure!(bytes.len() <= limit, notice_error!("file-too-large-here", size = limit >> 20));
    let mime = mime_guess::from_path(&file.name).first_or_octet_stream().to_string();
    Ok(Upload { kind: file.kind, name: file.name.clone(), mime, bytes })
}

/// Deletes the copies that no message waits for. A fresh one may be on its way into the outbox.
pub fn delete_unused_copies(home: &Home, waiting: &[OutgoingAttachment]) {
    for entry in std::fs::read_dir(home.join(FOLDER)).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
        if age > Some(Duration::from_secs(600)) && waiting.iter().all(|file| entry.file_name() != *file.copy) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

fn kind(name: &str, text: &str) -> Media {
    let mime = mime_guess::from_path(name).first_or_octet_stream();
    match (mime.type_().as_str(), mime.subtype().as_str()) {
        _ if text.contains(AS_DOCUMENT) => Media::File,
        ("image", "png" | "jpeg" | "gif" | "webp") => Media::Picture,
        ("audio", _) if text.contains(AS_VOICE) => Media::Voice,
        _ => Media::File,
    }
}
