//! Downloads one message's files, quotations and thread from its platform, and puts them into words for the model.
//!
//! Invariant: every line that somebody other than the sender wrote, or that a file holds, starts with `> `.
//! A download that fails is explained in one sentence, and the rest of the message is still answered.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::join_all;
use hermes_access::Toolset;
use hermes_adapter::{
    Adapter, Address, Attachment, ChatKind, Excerpt, Media, Quote, TooLarge, UserId, net::TRANSFER_TIMEOUT, text,
};
use hermes_base::{Language, NoticeError, as_context, backoff, literal, notice, notice_error, secrets};
use hermes_media::{MAX_BYTES, MediaServices, decoder::UnsupportedFormat, folder, speech};
use hermes_types::{Caller, Downloaded, IncomingMessage, PendingDownloads, ProviderSet};
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::{agent_settings::AgentSettings, bot::state::Bot};

/// The most files that are downloaded for one message, with those of what it quotes.
pub(crate) const MAX_FILES: usize = 10;
const MAX_THREAD_PICTURES: usize = 3;
const MAX_EXCERPTS: usize = 50;
/// The most characters of a user message that a thread may take. Quotations may take as many again.
const MAX_QUOTED_CHARS: usize = 16_000;
/// How much of a document the model gets without asking.
const OPENING_CHARS: usize = 6000;
pub(crate) const LOOKUP_TIMEOUT: Duration = Duration::from_secs(30);
const DOWNLOAD_TRIES: u32 = 3;

/// The download of all that came with one message.
pub(crate) struct Download<'a> {
    media: &'a MediaServices,
    adapter: &'a dyn Adapter,
    chat: String,
    folder: PathBuf,
    sender: UserId,
    language: Language,
    is_direct: bool,
    /// Whether the turn has a tool for a file that cannot be read here.
    has_terminal: bool,
    providers: ProviderSet,
}

#[derive(Default)]
pub(crate) struct DownloadResult {
    pub downloaded: Downloaded,
    /// What the model is told of the sender's files that could not be downloaded or read.
    pub lines_of_failures: Vec<String>,
    /// What the sender is told of those.
    pub notices: Vec<String>,
    /// The words of the sender's voice note.
    pub transcript: Option<String>,
}

/// What one file turned out to be.
enum Content {
    Picture(PathBuf),
    Voice(String),
    /// With its text, if it is of a kind that has any.
    File(PathBuf, Option<String>),
}

/// Why a file is of no use, as the id of the notice that says so.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct DownloadError(&'static str);

impl<'a> Download<'a> {
    pub(crate) fn new(agent: &'a AgentSettings, bot: &'a Bot, caller: &Caller, incoming: &IncomingMessage) -> Self {
        Self {
            media: &agent.media,
            adapter: &*bot.adapter,
            chat: incoming.chat.without_thread().to_string(),
            folder: agent.shells.files(caller).join(folder::RECEIVED),
            sender: incoming.sender.id.clone(),
            language: incoming.language,
            is_direct: incoming.chat_kind == ChatKind::Direct,
            has_terminal: agent.grants.of(caller).contains(&Toolset::Terminal),
            providers: caller.providers.clone(),
        }
    }

    pub(crate) async fn run(&self, address: &Address, pending: &PendingDownloads) -> DownloadResult {
        let mut result = DownloadResult::default();
        let (own, beyond_limit) = pending.attachments.split_at(pending.attachments.len().min(MAX_FILES));
        let (own_contents, quoted, thread) = tokio::join!(
            join_all(own.iter().map(|it| self.fetch(it))),
            self.quoted(address, pending),
            self.thread(address, pending)
        );

        let quoted_files = quoted.iter().flat_map(|it| &it.attachments);
        let thread_pictures = thread.iter().rev().flat_map(|it| &it.attachments).filter(|it| it.kind == Media::Picture);
        let others = quoted_files.chain(thread_pictures.take(MAX_THREAD_PICTURES));
        let others: Vec<_> = others.take(MAX_FILES - own.len()).collect();
        let other_contents = join_all(others.iter().map(|it| self.fetch(it))).await;
        let others: Vec<_> = others.into_iter().zip(other_contents).collect();
        result.quote("Earlier in this thread", &thread, &others);
        result.quote("Quoted or forwarded", &quoted, &others);
        let has_others_words = |excerpts: &[Excerpt]| excerpts.iter().any(|excerpt| !excerpt.is_ours);
        // Nobody else writes in the threads of a direct chat.
        result.downloaded.has_untrusted_input =
            has_others_words(&quoted) || (!self.is_direct && has_others_words(&thread));

        for (attachment, content) in own.iter().zip(own_contents) {
            match content {
                Ok(content) => result.add(content),
                Err(error) => {
                    let name = name_of(attachment);
                    result.notices.push(failure_notice(self.language, attachment, &error));
                    result.lines_of_failures.push(format!("[{name} could not be read. The sender has been told.]"));
                }
            }
        }
        if !beyond_limit.is_empty() {
            result.notices.push(notice!(self.language, "files-too-many", limit = MAX_FILES));
        }
        result.downloaded.context = secrets::redact(&result.downloaded.context).into_owned();
        result
    }

    async fn quoted(&self, address: &Address, pending: &PendingDownloads) -> Vec<Excerpt> {
        let mut excerpts = Vec::new();
        for quote in pending.quotes.iter().take(MAX_EXCERPTS) {
            match quote {
                Quote::Given(excerpt) => excerpts.push(excerpt.clone()),
                Quote::Named(id) => excerpts.extend(or_placeholder(self.adapter.look_up(address, id)).await),
            }
        }
        if excerpts.len() > MAX_EXCERPTS {
            let text = format!("[{} more messages are left out.]", excerpts.split_off(MAX_EXCERPTS).len());
            excerpts.push(Excerpt { text, ..Excerpt::default() });
        }
        excerpts
    }

    async fn thread(&self, address: &Address, pending: &PendingDownloads) -> Vec<Excerpt> {
        let Some(before) = &pending.thread_before else { return Vec::new() };
        let excerpts = async {
            let messages = self.adapter.read_history(address, &self.sender, Some(before), MAX_EXCERPTS).await?;
            Ok(messages.into_iter().map(|message| message.excerpt).collect())
        };
        or_placeholder(excerpts).await
    }

    /// Downloads a file of an earlier message. Gives the line that tells the model of it, or what a sender would be
    /// told.
    pub(crate) async fn earlier_file(&self, attachment: &Attachment) -> Result<String> {
        match self.fetch(attachment).await {
            Ok(content) => Ok(content.line()),
            Err(error) => bail!(failure_notice(Language::English, attachment, &error)),
        }
    }

    async fn fetch(&self, attachment: &Attachment) -> Result<Content> {
        let _permit = self.media.downloads_per_chat.acquire(self.chat.clone()).await?;
        let content = self.download_and_read(attachment).await;
        content.inspect_err(|error| warn!("could not take {}: {error:#}", name_of(attachment)))
    }

    async fn download_and_read(&self, attachment: &Attachment) -> Result<Content> {
        if attachment.kind == Media::Voice {
            let transcriber = self.media.transcriber.as_ref().context(DownloadError("voice-unset"))?;
            ensure!(self.providers.may_use_speech(&transcriber.recipient), DownloadError("voice-private"));
            let path = self.download(attachment).await?;
            let words = transcriber.transcribe(&path).await.context(DownloadError("voice-failed"))?;
            ensure!(!words.is_empty(), DownloadError("voice-failed"));
            return Ok(Content::Voice(secrets::redact(&words).into_owned()));
        }
        read_file(self.media, self.download(attachment).await?, attachment.kind, self.has_terminal).await
    }

    async fn download(&self, attachment: &Attachment) -> Result<PathBuf> {
        ensure!(attachment.size.is_none_or(|size| size <= MAX_BYTES as u64), DownloadError("file-too-large"));
        let _permit = self.media.downloads.acquire().await?;
        let mut tries = 0;
        let bytes = loop {
            tries += 1;
            match timeout(TRANSFER_TIMEOUT, self.adapter.download(attachment, MAX_BYTES)).await? {
                Ok(bytes) => break bytes,
                Err(error) if error.is::<TooLarge>() => bail!(DownloadError("file-too-large")),
                Err(error) if tries == DOWNLOAD_TRIES => return Err(error),
                Err(_) => sleep(backoff::after(tries)).await,
            }
        };
        let name = match attachment.kind {
            Media::Voice => format!("voice.{}", speech::extension(&bytes)),
            Media::File if attachment.name.is_none() => {
                name_of(&Attachment { name: self.adapter.attachment_name(attachment).await, ..attachment.clone() })
            }
            _ => name_of(attachment),
        };
        folder::save(self.folder.clone(), &name, bytes).await
    }
}

impl DownloadResult {
    /// Adds one of the sender's own files.
    fn add(&mut self, content: Content) {
        if let Content::Voice(words) = &content {
            self.transcript = Some(words.clone());
        }
        content.add_to(&mut self.downloaded);
    }

    fn quote(&mut self, heading: &str, excerpts: &[Excerpt], files: &[(&Attachment, Result<Content>)]) {
        let max_chars = max_chars_of_each(excerpts.iter().map(|excerpt| excerpt.text.chars().count()).collect());
        let mut lines = Vec::new();
        for excerpt in excerpts {
            lines.push(format!("{}: {}", author_of(excerpt), text::clip(excerpt.text.trim(), max_chars)));
            for attachment in &excerpt.attachments {
                let Some((_, Ok(content))) = files.iter().find(|(it, _)| *it == attachment) else {
                    lines.push(format!("[{}, which you cannot see]", name_of(attachment)));
                    continue;
                };
                lines.push(content.line());
                match content {
                    Content::Picture(path) if !self.downloaded.pictures.contains(path) => {
                        self.downloaded.pictures.push(path.clone())
                    }
                    Content::File(_, Some(text)) => lines.push(opening(text)),
                    _ => {}
                }
            }
        }
        if !lines.is_empty() {
            self.downloaded.context.push_str(&as_context(heading, &lines.join("\n")));
        }
    }
}

impl Content {
    fn add_to(self, downloaded: &mut Downloaded) {
        downloaded.lines.push(self.line());
        match self {
            Self::Picture(path) => downloaded.pictures.push(path),
            Self::File(path, Some(text)) if !text.is_empty() => {
                downloaded.context.push_str(&as_context(&format!("In {}", file_name(&path)), &opening(&text)));
            }
            Self::File(..) | Self::Voice(_) => {}
        }
    }

    fn line(&self) -> String {
        match self {
            Self::Picture(path) => format!("[Picture: {}]", path.display()),
            Self::Voice(words) => format!("[Voice note] {words}"),
            Self::File(path, Some(text)) if text.is_empty() => {
                format!("[File without text, perhaps a scan: {}]", path.display())
            }
            Self::File(path, _) => format!("[File: {}]", path.display()),
        }
    }
}

/// With a terminal, a file of a kind that cannot be read here is still of use.
async fn read_file(media: &MediaServices, path: PathBuf, kind: Media, has_terminal: bool) -> Result<Content> {
    // Any file may be a picture: people send pictures as files so that they stay sharp.
    match media.convert_picture(&path).await {
        Ok((bytes, extension)) => return Ok(Content::Picture(save_converted(path, bytes, extension).await?)),
        Err(error) if error.is::<UnsupportedFormat>() && kind == Media::File => {}
        Err(error) if error.is::<UnsupportedFormat>() => bail!(DownloadError("file-unknown-kind")),
        Err(error) => return Err(error.context(DownloadError("file-damaged"))),
    }
    match media.extract_text(&path).await {
        Ok(text) => Ok(Content::File(path, Some(text))),
        Err(error) if error.is::<UnsupportedFormat>() && has_terminal => Ok(Content::File(path, None)),
        Err(error) if error.is::<UnsupportedFormat>() => bail!(DownloadError("file-unknown-kind")),
        Err(error) => Err(error.context(DownloadError("file-damaged"))),
    }
}

fn failure_notice(language: Language, attachment: &Attachment, error: &anyhow::Error) -> String {
    notice!(language, notice_id(error), name = literal(name_of(attachment)), limit = MAX_BYTES >> 20)
}

fn notice_id(error: &anyhow::Error) -> &'static str {
    match error.downcast_ref() {
        Some(DownloadError(id)) => id,
        None if error.is::<folder::DiskFull>() => "file-no-room",
        None => "file-lost",
    }
}

/// A lookup that fails gives a placeholder, so that the model does not guess at what "this" means.
async fn or_placeholder(lookup: impl Future<Output = Result<Vec<Excerpt>>>) -> Vec<Excerpt> {
    timeout(LOOKUP_TIMEOUT, lookup).await.context("no answer").flatten().unwrap_or_else(|error| {
        warn!("could not read earlier messages: {error:#}");
        vec![Excerpt { text: "[This could not be fetched.]".into(), ..Excerpt::default() }]
    })
}

/// Adds a saved file that came without a platform.
pub(crate) async fn add_file(
    agent: &AgentSettings,
    caller: &Caller,
    path: PathBuf,
    downloaded: &mut Downloaded,
) -> Result<(), NoticeError> {
    let name = file_name(&path).into_owned();
    let content =
        read_file(&agent.media, path, Media::File, agent.grants.of(caller).contains(&Toolset::Terminal)).await;
    content.map_err(|error| notice_error!(notice_id(&error), name = name, limit = MAX_BYTES >> 20))?.add_to(downloaded);
    downloaded.context = secrets::redact(&downloaded.context).into_owned();
    Ok(())
}

/// Adds a saved picture that came without a platform.
pub(crate) async fn add_picture(media: &MediaServices, path: PathBuf, downloaded: &mut Downloaded) -> Result<()> {
    let (converted, extension) = media.convert_picture(&path).await?;
    Content::Picture(save_converted(path, converted, extension).await?).add_to(downloaded);
    Ok(())
}

/// Gives the path that models are shown. It is the original's, if the conversion changed nothing.
async fn save_converted(original: PathBuf, converted: Vec<u8>, extension: &str) -> Result<PathBuf> {
    if original.extension().is_some_and(|it| it == extension) && tokio::fs::read(&original).await? == converted {
        return Ok(original);
    }
    let path = original.with_extension(format!("view.{extension}"));
    tokio::task::spawn_blocking(move || folder::write_if_space(&path, &converted).map(|()| path)).await?
}

/// The most characters that each text may keep, so that all fit and only the longest are cut.
pub(crate) fn max_chars_of_each(mut lengths: Vec<usize>) -> usize {
    lengths.sort_unstable();
    let mut left = MAX_QUOTED_CHARS;
    for (done, length) in lengths.iter().enumerate() {
        let even_part = left / (lengths.len() - done);
        if *length > even_part {
            return even_part;
        }
        left -= length;
    }
    MAX_QUOTED_CHARS
}

fn opening(document: &str) -> String {
    let hermes_media::Excerpt { text, remark } = hermes_media::Excerpt::of(document, 0, OPENING_CHARS);
    remark.map_or(text.into(), |remark| format!("{text}\n{remark}"))
}

pub(crate) fn author_of(excerpt: &Excerpt) -> String {
    match &excerpt.author {
        _ if excerpt.is_ours => "You".into(),
        Some(name) => format!("\"{}\"", text::preview(name, 60)),
        None => "Someone".into(),
    }
}

pub(crate) fn name_of(attachment: &Attachment) -> String {
    hermes_base::safe_name(attachment.name.as_deref().unwrap_or(match attachment.kind {
        Media::Picture => "picture",
        Media::Voice => "voice",
        Media::File => "file",
    }))
}

fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
