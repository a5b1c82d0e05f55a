//! Reads a file of prompts, one line at a time. A bad line costs no other.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use hermes_base::{encoding, secrets};
use hermes_store::NewBatchLine;
use serde_json::Value;
use sha2::{Digest, Sha256};

const MAX_LINE_BYTES: usize = 8 << 20;
/// How much of a file its encoding is told by.
const SAMPLE_BYTES: u64 = 1 << 20;
const EXAMPLE: &str = r#"write each line as {"prompt": "..."}"#;

pub(crate) struct Input {
    reader: Box<dyn BufRead>,
    /// The encoding of the lines that are not UTF-8.
    pub guessed_encoding: Option<&'static Encoding>,
    number: u64,
}

pub(crate) enum Line {
    Good(NewBatchLine),
    Bad { number: u64, cause: String },
}

impl Input {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let mut file = File::open(path).with_context(unreadable)?;
        let mut sample = Vec::new();
        file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample).with_context(unreadable)?;
        let decoded = encoding::decode(&sample);
        let decoded = decoded.with_context(|| format!("{} is not text; save it as UTF-8", path.display()))?;
        // This converts only UTF-16, and takes off a byte-order mark.
        let bytes = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(Cursor::new(sample).chain(file));
        let guessed_encoding = if decoded.is_guess() { Some(decoded.encoding) } else { None };
        Ok(Self { reader: Box::new(BufReader::new(bytes)), guessed_encoding, number: 0 })
    }

    /// The next line that is not blank.
    pub(crate) fn next_line(&mut self) -> Result<Option<Line>> {
        while let Some(bytes) = self.read_line().context("cannot read the file of prompts")? {
            self.number += 1;
            match self.parse(&bytes) {
                Ok(None) => {}
                Ok(Some(line)) => return Ok(Some(Line::Good(line))),
                Err(cause) => return Ok(Some(Line::Bad { number: self.number, cause: cause.to_string() })),
            }
        }
        Ok(None)
    }

    /// A line ends with LF, CRLF or CR. Of one that is too long, only the start is kept.
    fn read_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                return Ok(if line.is_empty() { None } else { Some(line) });
            }
            let length = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(buffer.len());
            let end = buffer.get(length).copied();
            if line.len() <= MAX_LINE_BYTES {
                line.extend(&buffer[..length]);
            }
            self.reader.consume(length + usize::from(end.is_some()));
            if end == Some(b'\r') && self.reader.fill_buf()?.starts_with(b"\n") {
                self.reader.consume(1);
            }
            if end.is_some() {
                return Ok(Some(line));
            }
        }
    }

    fn parse(&self, bytes: &[u8]) -> Result<Option<NewBatchLine>> {
        ensure!(bytes.len() <= MAX_LINE_BYTES, "it has more than {} MiB; shorten it", MAX_LINE_BYTES >> 20);
        let decode = |encoding: &'static Encoding| encoding.decode_without_bom_handling_and_without_replacement(bytes);
        let text = decode(UTF_8).or_else(|| decode(self.guessed_encoding?));
        let text = text.context("it is not UTF-8; save the file as UTF-8")?;
        // Files that were joined have a byte-order mark where each began, and lines copied from an array have a comma.
        let text = text.trim_start_matches('\u{feff}').trim().trim_end_matches(',');
        if text.is_empty() {
            return Ok(None);
        }
        let fields = match serde_json::from_str(text) {
            Ok(Value::Object(fields)) => fields,
            Ok(_) => bail!("it is not a JSON object; {EXAMPLE}"),
            Err(error) => bail!("it is not JSON from column {}; {EXAMPLE}", error.column()),
        };
        let field = |name: &str| fields.get(name).filter(|value| !value.is_null() && *value != "");
        for name in ["image", "docker_image"] {
            ensure!(
                field(name).is_none(),
                "it has `{name}`, but a line cannot have a container of its own; remove that, and set \
                 TERMINAL_ENV=docker to run all lines in one"
            );
        }
        ensure!(field("cwd").is_none(), "it has `cwd`, but each line works in a new folder; remove that");
        let prompt = field("prompt").with_context(|| format!("it has no `prompt`; {EXAMPLE}"))?;
        let prompt = prompt.as_str().with_context(|| format!("its `prompt` is not a string; {EXAMPLE}"))?;
        // The first line's indentation may be that of code.
        let prompt = prompt.trim_end();
        ensure!(!prompt.is_empty(), "its `prompt` is blank; {EXAMPLE}");
        let label = field("id").map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
        Ok(Some(NewBatchLine {
            digest: Sha256::digest(serde_json::to_vec(&(prompt, &label))?).to_vec(),
            number: self.number,
            prompt: secrets::redact(prompt).into_owned(),
            label: label.map(|label| secrets::redact(&label).into_owned()),
        }))
    }
}
