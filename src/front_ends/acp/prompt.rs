//! Makes a message of the blocks of a prompt.
//!
//! A link is only named, so that the model reads the file with its tools, through the sandbox, if it needs to.

use std::{io::Write, path::Path};

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use anyhow::{Context, Result, bail, ensure};
use base64::prelude::*;
use hermes_adapter::{Attachment, Media, markdown};
use tempfile::{NamedTempFile, TempPath};
use url::Url;

use crate::errors::invalid;

const MAX_TEXT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Prompt {
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// What the attachments are read from. Each is deleted when it is dropped.
    pub files: Vec<TempPath>,
}

impl Prompt {
    /// It writes files, and so blocks.
    pub(crate) fn read(blocks: Vec<ContentBlock>) -> Result<Self> {
        let mut prompt = Self::default();
        // An editor puts a file where the person mentioned it. Its text goes after their words, which stay whole.
        let mut contents = String::new();
        let mut follows_text = false;
        for block in blocks {
            let is_text = matches!(block, ContentBlock::Text(_));
            match block {
                ContentBlock::Text(block) => prompt.text.extend([if follows_text { "\n" } else { "" }, &block.text]),
                ContentBlock::ResourceLink(link) => prompt.mention(&link.uri),
                ContentBlock::Image(image) => prompt.attach(Media::Picture, None, &image.data)?,
                ContentBlock::Resource(embedded) => match embedded.resource {
                    EmbeddedResourceResource::TextResourceContents(file) => {
                        prompt.mention(&file.uri);
                        contents += &format!("\n\n`{}`:\n{}", name_of(&file.uri), markdown::fenced(&file.text));
                    }
                    EmbeddedResourceResource::BlobResourceContents(file) => {
                        prompt.mention(&file.uri);
                        let path = name_of(&file.uri);
                        let name = Path::new(&path).file_name().map(|name| name.to_string_lossy().into_owned());
                        prompt.attach(Media::File, name, &file.blob)?;
                    }
                    _ => bail!(invalid("a resource needs a `text` or a `blob`")),
                },
                _ => bail!(invalid("a prompt can hold text, pictures, files and links; send audio as a file")),
            }
            follows_text = is_text;
        }
        prompt.text += &contents;
        ensure!(!prompt.text.trim().is_empty() || !prompt.files.is_empty(), invalid("the prompt is empty"));
        if prompt.text.len() > MAX_TEXT_BYTES {
            let limit = MAX_TEXT_BYTES >> 20;
            bail!(invalid(format!("the prompt has more than {limit} MB of text; name large files by their path")));
        }
        Ok(prompt)
    }

    fn mention(&mut self, uri: &str) {
        if self.text.ends_with(|last: char| !last.is_whitespace()) {
            self.text.push(' ');
        }
        self.text += &format!("`{}`", name_of(uri));
    }

    fn attach(&mut self, kind: Media, name: Option<String>, base64: &str) -> Result<()> {
        // Some editors send a data URL, or break the lines.
        let base64: String = base64.rsplit(',').next().unwrap_or_default().split_ascii_whitespace().collect();
        let bytes = BASE64_STANDARD.decode(base64).ok().filter(|bytes| !bytes.is_empty());
        let bytes = bytes.ok_or_else(|| invalid("a picture or a file has no content in Base64; attach it again"))?;
        let mut file = NamedTempFile::new().context("cannot make a temporary file; check TMPDIR")?;
        file.write_all(&bytes)?;
        let source = file.path().to_string_lossy().into_owned();
        self.attachments.push(Attachment { kind, name, size: Some(bytes.len() as u64), source });
        self.files.push(file.into_temp_path());
        Ok(())
    }
}

/// A file's path, with the lines that are meant. Any other address stays as it is.
fn name_of(uri: &str) -> String {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    let Some(path) = url.as_ref().and_then(|url| url.to_file_path().ok()) else { return uri.into() };
    match url.as_ref().and_then(Url::fragment) {
        Some(lines) => format!("{}#{lines}", path.display()),
        None => path.display().to_string(),
    }
}
