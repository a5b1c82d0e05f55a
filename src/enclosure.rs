//! Files that go out with a text, which names them as `MEDIA:<path>`.
//!
//! Invariant: a file is checked and copied before its letter is posted, so what is sent later is what was allowed.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use hermes_adapter::{Media, Upload, markdown, text};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::{
    config::{Home, replace_file},
    machine::Machine,
    notice::{literal, notice},
    store::Letter,
    tools::{self, Caller},
};

pub const MARKER: &str = "MEDIA:";
const AS_VOICE: &str = "[[audio_as_voice]]";
const AS_DOCUMENT: &str = "[[as_document]]";
const MAX_FILES: usize = 10;
/// No platform takes more.
const MAX_BYTES: usize = 50 << 20;
const SYSTEM_FOLDERS: [&str; 7] = ["/etc", "/private/etc", "/proc", "/sys", "/dev", "/boot", "/run"];
const FOLDER: &str = "outgoing";

#[derive(Clone, Serialize, Deserialize)]
pub struct Enclosure {
    pub name: String,
    kind: Media,
    /// The name of its copy in the home.
    copy: String,
}

/// A text without its markers, and the files that they named.
#[derive(Clone, Default)]
pub struct Parcel {
    pub text: String,
    files: Vec<Enclosure>,
    /// Why each file that is missing could not be sent. The text says so too.
    pub refusals: Vec<String>,
}

/// Whoever packs a parcel, with what they may put into it.
pub struct Packer<'a> {
    pub home: &'a Home,
    pub machine: &'a Machine,
    pub caller: &'a Caller,
    pub reach: Reach,
}

pub enum Reach {
    /// Whatever their commands could read, but for keys and the system's own files.
    Machine,
    /// The files of their scope, and these.
    Own(Vec<PathBuf>),
}

impl Packer<'_> {
    /// A file that cannot be sent is named in the text, with the reason.
    pub async fn pack(&self, text: &str) -> Parcel {
        let (bare, paths) = cut(text);
        let mut parcel = Parcel::bare(bare);
        for (number, path) in paths.iter().enumerate().take(MAX_FILES + 1) {
            let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            let name = text::preview(&name.replace(['"', '\\'], "_"), 120);
            let copy = async {
                ensure!(number < MAX_FILES, "at most {MAX_FILES} files go with one message");
                self.copy(path).await
            };
            match copy.await {
                Ok(copy) => parcel.files.push(Enclosure { kind: kind(&name, text), name, copy }),
                Err(error) => {
                    parcel.refusals.push(format!("{path}: {}.", error.root_cause()));
                    let cause = literal(error.root_cause());
                    let excuse = notice!(self.caller.language, "file-unsent", name = literal(name), cause = cause);
                    parcel.text = format!("{}\n\n{excuse}", parcel.text).trim().to_owned();
                }
            }
        }
        parcel
    }

    async fn copy(&self, path: &str) -> Result<String> {
        let (shell, own) = (self.machine.shell(self.caller), self.machine.files(self.caller));
        let found = shell.locate(path).await;
        if let Reach::Own(made) = &self.reach {
            let own = tokio::fs::canonicalize(&own).await.unwrap_or(own);
            let is_own = found.as_ref().is_ok_and(|path| path.starts_with(own) || made.contains(path));
            ensure!(is_own, "only files that were made or received in this chat can be sent");
        }
        let path = found?;
        let is_system = SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
        ensure!(
            !is_system && !tools::may_hold_keys(&path),
            "it is protected, as it belongs to the system or may hold keys"
        );
        let bytes = shell.read_up_to(&path, MAX_BYTES).await?.context("there is no such file")?;
        ensure!(bytes.len() <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
        ensure!(!bytes.is_empty(), "it is empty");
        let copy = uuid::Uuid::new_v4().to_string();
        let target = self.home.join(FOLDER).join(&copy);
        tokio::task::spawn_blocking(move || replace_file(&target, bytes)).await?.map(|()| copy)
    }
}

impl Parcel {
    pub fn bare(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.files.is_empty()
    }

    /// A letter like `form` for the text, and one for each file.
    pub fn letters(&self, form: Letter) -> Vec<Letter> {
        let plain = Letter { run: form.run, ..Letter::new(form.to.clone(), String::new(), form.language) };
        let files = self.files.iter().map(|file| Letter { file: Some(file.clone()), ..plain.clone() });
        let has_work = !self.text.is_empty() || form.may_show_draft();
        has_work.then(|| Letter { text: self.text.clone(), ..form }).into_iter().chain(files).collect()
    }
}

impl Enclosure {
    pub async fn open(&self, home: &Home, limit: usize) -> Result<Upload> {
        let bytes = tokio::fs::read(home.join(FOLDER).join(&self.copy)).await.context("its copy is gone")?;
        ensure!(bytes.len() <= limit, "this platform takes files of at most {} MiB", limit >> 20);
        let mime = mime_guess::from_path(&self.name).first_or_octet_stream().to_string();
        Ok(Upload { kind: self.kind, name: self.name.clone(), mime, bytes })
    }

    /// Deletes the copies that no letter waits for. A fresh one may be on its way into the outbox.
    pub fn forget_all_but(home: &Home, waiting: &[Self]) {
        for entry in std::fs::read_dir(home.join(FOLDER)).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(Duration::from_secs(600)) && waiting.iter().all(|file| entry.file_name() != *file.copy) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }
}

/// The markers of `text` alone, each on a line.
pub fn markers_in(text: &str) -> String {
    let files = cut(text).1.into_iter().map(|path| format!("{MARKER}\"{path}\"\n"));
    let forms = [AS_VOICE, AS_DOCUMENT].into_iter().filter(|form| text.contains(form)).map(|form| format!("{form}\n"));
    files.chain(forms).collect()
}

/// `text` without its markers, and each path that they name once. Code is left alone.
pub fn cut(text: &str) -> (String, Vec<String>) {
    // A path without quotes ends with its extension, and so may hold spaces. Without one, it ends at a space.
    static NAMING: LazyLock<Regex> = LazyLock::new(|| {
        let path = r#"["'`“](?<quoted>~?/[^"'`”]+)["'`”]
                    | (?<typed>~?/.*?\.[A-Za-z0-9]{1,8})(?<after>\.?(?:\s|$)|[^A-Za-z0-9./_-]) | (?<bare>~?/\S+)"#;
        Regex::new(&format!(r"(?x)(?<code>`[^`]*`) | {MARKER}\s*(?:{path})")).expect("the pattern is valid")
    });
    if ![MARKER, AS_VOICE, AS_DOCUMENT].iter().any(|marker| text.contains(marker)) {
        return (text.to_owned(), Vec::new());
    }
    let (mut lines, mut paths, mut is_in_code) = (Vec::new(), Vec::new(), false);
    for line in text.lines() {
        is_in_code ^= markdown::is_fence(line);
        let mut take = |found: &Captures<'_>| {
            let path = ["quoted", "typed", "bare"].iter().find_map(|name| found.name(name));
            paths.extend(path.map(|path| path.as_str().to_owned()).filter(|path| !paths.contains(path)));
            found.name("code").or(found.name("after")).map_or("", |kept| kept.as_str()).to_owned()
        };
        let rest = match is_in_code {
            true => line.to_owned(),
            false => NAMING.replace_all(line, &mut take).replace(AS_VOICE, "").replace(AS_DOCUMENT, ""),
        };
        lines.extend((rest == line || rest.contains(char::is_alphanumeric)).then_some(rest));
    }
    (lines.join("\n").trim().to_owned(), paths)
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

#[cfg(test)]
mod tests {
    #[test]
    fn markers_are_cut_however_they_are_written_but_not_in_code() {
        for (text, bare, paths) in [
            ("好了\nMEDIA:/tmp/a.pdf", "好了", &["/tmp/a.pdf"][..]),
            ("见 MEDIA: ~/周报 1.tar.gz，请查收", "见 ，请查收", &["~/周报 1.tar.gz"]),
            ("- **MEDIA:/a.png**\r\n- MEDIA:\"/b c\"\r\nMEDIA:/a.png.", "", &["/a.png", "/b c"]),
            ("[[audio_as_voice]]\nMEDIA:`/v.ogg` MEDIA:/tmp/Makefile", "", &["/v.ogg", "/tmp/Makefile"]),
            ("write `MEDIA:/a.png`\n```\nMEDIA:/b.png\n```", "write `MEDIA:/a.png`\n```\nMEDIA:/b.png\n```", &[]),
            ("SOCIAL MEDIA: up 3%", "SOCIAL MEDIA: up 3%", &[]),
        ] {
            assert_eq!(
                super::cut(text),
                (bare.to_owned(), paths.iter().map(|path| (*path).to_owned()).collect()),
                "{text}"
            );
        }
    }
}
