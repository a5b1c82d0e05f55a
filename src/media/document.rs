//! The text of a document, whose kind is told from its bytes and never from its name. It runs in the decoder's process.

use anyhow::{Result, bail, ensure};
use encoding_rs::{GB18030, UTF_8};
use hermes_adapter::text;

use super::{decoder::UnknownKind, office};

/// The most text that is given of one document.
const MAX_TEXT: usize = 4 << 20;

pub fn text(file: &[u8]) -> Result<String> {
    let whole = match file {
        [b'%', b'P', b'D', b'F', ..] => pdf(file)?,
        [b'P', b'K', 3, 4, ..] => office::text(file)?,
        _ => plain(file)?,
    };
    let ending = if whole.len() > MAX_TEXT { "\n[The rest is too long to be read.]" } else { "" };
    Ok([text::head(whole.trim(), MAX_TEXT), ending].concat())
}

/// A font that cannot be read costs only the words that are set in it.
fn pdf(file: &[u8]) -> Result<String> {
    let document = lopdf::Document::load_mem(file)?;
    let (pages, mut whole) = (document.get_pages(), String::new());
    ensure!(!pages.is_empty(), "it has no pages, or needs a password");
    for number in pages.into_keys() {
        let page: String = document.extract_text_chunks(&[number]).into_iter().flatten().collect();
        if !page.trim().is_empty() {
            whole.push_str(&format!("[Page {number}]\n{}\n", page.trim()));
        }
        if whole.len() > MAX_TEXT {
            break;
        }
    }
    Ok(whole)
}

/// A byte-order mark counts first. Excel and Notepad on a Chinese Windows save GB 18030 without one.
fn plain(file: &[u8]) -> Result<String> {
    for encoding in [UTF_8, GB18030] {
        let (text, _, is_malformed) = encoding.decode(file);
        if !is_malformed && !text.contains('\0') {
            return Ok(text.replace("\r\n", "\n"));
        }
    }
    bail!(UnknownKind)
}
