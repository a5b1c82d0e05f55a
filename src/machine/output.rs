//! A command's output. Of a long one only the start and the end stay in memory, and the whole goes to a file.

use std::path::PathBuf;

use anyhow::Result;
use tokio::{fs::File, io::AsyncWriteExt};

use super::files::MAX_FILE;
use crate::config::keep_newest;

/// How many bytes of each end the model is shown.
const END: usize = 8000;
/// How many outputs are kept for each scope.
const KEPT: usize = 30;

pub struct Output {
    folder: PathBuf,
    /// All of it while it is short. After that, its two ends.
    bytes: Vec<u8>,
    total: usize,
    saved: Option<Result<(PathBuf, File)>>,
}

impl Output {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, bytes: Vec::new(), total: 0, saved: None }
    }

    pub async fn push(&mut self, piece: &[u8]) {
        if self.saved.is_none() && self.total + piece.len() > 2 * END {
            self.saved = Some(create(self.folder.clone(), &self.bytes).await);
        }
        let room = MAX_FILE.saturating_sub(self.total).min(piece.len());
        if let Some(Ok((_, file))) = &mut self.saved
            && let Err(error) = file.write_all(&piece[..room]).await.and(file.flush().await)
        {
            self.saved = Some(Err(error.into()));
        }
        self.total += piece.len();
        self.bytes.extend(piece);
        if self.bytes.len() > 2 * END {
            self.bytes.drain(END..self.bytes.len() - END);
        }
    }

    /// What the model is shown.
    pub fn text(&self) -> String {
        let whereabouts = match &self.saved {
            None => return readable(&self.bytes),
            Some(Ok((path, _))) if self.total <= MAX_FILE => format!("All of it is in {}", path.display()),
            Some(Ok((path, _))) => format!("The first {} MiB are in {}", MAX_FILE >> 20, path.display()),
            Some(Err(error)) => format!("They could not be saved: {error}"),
        };
        let (start, left_out) =
            (readable(&self.bytes[..END.min(self.bytes.len())]), self.total.saturating_sub(2 * END));
        format!("{start}\n[{left_out} bytes are left out. {whereabouts}]\n{}", self.tail(END))
    }

    pub fn tail(&self, bytes: usize) -> String {
        readable(&self.bytes[self.bytes.len().saturating_sub(bytes.min(END))..])
    }
}

async fn create(folder: PathBuf, start: &[u8]) -> Result<(PathBuf, File)> {
    let path = folder.join(format!("{}-{:04x}.txt", crate::clock::now().as_millisecond(), fastrand::u16(..)));
    tokio::task::spawn_blocking(move || keep_newest(&folder, KEPT - 1)).await??;
    let mut file = File::create(&path).await?;
    file.write_all(start).await?;
    Ok((path, file))
}

/// Without the half of a character that a cut may have left at either end.
fn readable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_matches(char::REPLACEMENT_CHARACTER).trim_end().to_owned()
}
