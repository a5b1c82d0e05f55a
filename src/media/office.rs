//! The text of Word's `.docx` and Excel's `.xlsx`, which are XML files in a zip archive. A table's cells are parted by tabs.

use std::{collections::HashMap, io::Read};

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::DeflateDecoder;
use jiff::{SignedDuration, civil::Date};
use rawzip::{CompressionMethod, ZipArchive};
use regex::Regex;
use roxmltree::{Document, Node};

use super::decoder::UnknownKind;

/// The most that one part may unpack to.
const MAX_PART: u64 = 64 << 20;
const MAX_COLUMNS: usize = 1 << 14;

pub fn text(file: &[u8]) -> Result<String> {
    if let Some(body) = part(file, "word/document.xml")? {
        return Ok(prose(Document::parse(&body)?.root()));
    }
    let Some(workbook) = part(file, "xl/workbook.xml")? else { bail!(UnknownKind) };
    sheets(file, &Document::parse(&workbook)?)
}

fn part(file: &[u8], name: &str) -> Result<Option<String>> {
    let archive = ZipArchive::from_slice(file)?;
    let mut records = archive.entries();
    while let Some(record) = records.next_entry()? {
        if record.file_path().as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            let (entry, mut xml) = (archive.get_entry(record.wayfinder())?, String::new());
            let content: Box<dyn Read> = match record.compression_method() {
                CompressionMethod::STORE => Box::new(entry.data()),
                _ => Box::new(DeflateDecoder::new(entry.data())),
            };
            let size = content.take(MAX_PART).read_to_string(&mut xml)?;
            ensure!((size as u64) < MAX_PART, "it unpacks to more than {} MiB", MAX_PART >> 20);
            return Ok(Some(xml));
        }
    }
    Ok(None)
}

fn prose(node: Node<'_, '_>) -> String {
    let inner = || node.children().map(prose).collect::<String>();
    match node.tag_name().name() {
        "t" => node.text().unwrap_or_default().into(),
        "tab" => "\t".into(),
        "br" | "cr" => "\n".into(),
        // Tab stops, a second copy for older readers, text that was moved away, and hints on pronunciation.
        "pPr" | "Fallback" | "moveFrom" | "rPh" => String::new(),
        "p" => format!("{}\n", inner()),
        "tc" => format!("{}\t", one_line(&inner())),
        "tr" => format!("{}\n", inner().trim_end()),
        _ => inner(),
    }
}

fn sheets(file: &[u8], workbook: &Document<'_>) -> Result<String> {
    let optional = |name| anyhow::Ok(part(file, name)?.unwrap_or("<none/>".into()));
    let (strings, links) = (optional("xl/sharedStrings.xml")?, optional("xl/_rels/workbook.xml.rels")?);
    let is_from_1904 =
        all(workbook.root(), "workbookPr").any(|it| matches!(it.attribute("date1904"), Some("1" | "true")));
    let cells = Cells {
        strings: all(Document::parse(&strings)?.root(), "si").map(prose).collect(),
        date_styles: date_styles(&Document::parse(&optional("xl/styles.xml")?)?)?,
        epoch: if is_from_1904 { Date::new(1904, 1, 1)? } else { Date::new(1899, 12, 30)? },
    };
    let (links, mut whole) = (Document::parse(&links)?, String::new());
    for sheet in all(workbook.root(), "sheet") {
        let id = sheet.attributes().find(|it| it.name() == "id").map(|it| it.value());
        let link = all(links.root(), "Relationship").find(|link| link.attribute("Id") == id);
        let target = link.and_then(|link| link.attribute("Target")).context("a sheet has no place")?;
        let name = target.strip_prefix('/').map_or_else(|| format!("xl/{target}"), str::to_owned);
        let xml = part(file, &name)?.context("a sheet is missing")?;
        whole.extend(["[Sheet ", sheet.attribute("name").unwrap_or_default(), "]\n"]);
        for row in all(Document::parse(&xml)?.root(), "row").map(|row| cells.row(row)).filter(|row| !row.is_empty()) {
            whole.extend([row.as_str(), "\n"]);
        }
    }
    Ok(whole)
}

/// What a workbook's cells refer to.
struct Cells {
    strings: Vec<String>,
    /// For each style, whether it shows a number as a date or a time.
    date_styles: Vec<bool>,
    epoch: Date,
}

impl Cells {
    /// Empty cells are not stored, so each says in which column it stands.
    fn row(&self, row: Node<'_, '_>) -> String {
        let mut values = Vec::new();
        for cell in all(row, "c") {
            let letters = cell.attribute("r").unwrap_or_default().bytes().take_while(u8::is_ascii_uppercase).take(3);
            let column = letters.fold(0, |column, letter| column * 26 + usize::from(letter - b'A') + 1);
            values.resize(column.min(MAX_COLUMNS).saturating_sub(1).max(values.len()), String::new());
            values.push(one_line(&self.value(cell).unwrap_or_default()));
        }
        values.join("\t").trim_end().into()
    }

    /// A formula gives the value that it had when the file was saved.
    fn value(&self, cell: Node<'_, '_>) -> Option<String> {
        let stored = || all(cell, "v").next()?.text();
        match cell.attribute("t").unwrap_or("n") {
            "inlineStr" => Some(prose(cell)),
            "s" => self.strings.get(stored()?.parse::<usize>().ok()?).cloned(),
            "b" => Some((stored()? == "1").to_string()),
            "n" => self.date(cell, stored()?).or(stored().map(Into::into)),
            _ => stored().map(Into::into),
        }
    }

    fn date(&self, cell: Node<'_, '_>, days: &str) -> Option<String> {
        self.date_styles.get(cell.attribute("s")?.parse::<usize>().ok()?).filter(|is_date| **is_date)?;
        let days: f64 = days.parse().ok()?;
        let time = self.epoch.at(0, 0, 0, 0).checked_add(SignedDuration::from_secs((days * 86_400.0).round() as i64));
        let format = match (days < 1.0, days.fract() == 0.0) {
            (true, _) => "%T",
            (false, true) => "%F",
            (false, false) => "%F %T",
        };
        Some(time.ok()?.strftime(format).to_string())
    }
}

fn date_styles(styles: &Document<'_>) -> Result<Vec<bool>> {
    let literals = Regex::new(r#""[^"]*"|\[[^\]]*\]|\\."#)?;
    let own: HashMap<_, _> = all(styles.root(), "numFmt")
        .filter_map(|it| it.attribute("numFmtId").zip(it.attribute("formatCode")))
        .collect();
    let is_date = |style: Node<'_, '_>| {
        let id = style.attribute("numFmtId").unwrap_or_default();
        match own.get(id) {
            Some(code) => literals.replace_all(code, "").to_lowercase().contains(['y', 'd', 'h']),
            // These are built in. 27 to 36 and 50 to 58 are the East Asian ones.
            None => matches!(id.parse(), Ok(14..=22 | 27..=36 | 50..=58)),
        }
    };
    Ok(all(styles.root(), "cellXfs").flat_map(|list| all(list, "xf")).map(is_date).collect())
}

fn all<'a, 'input>(node: Node<'a, 'input>, name: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.descendants().filter(move |node| node.tag_name().name() == name)
}

fn one_line(text: &str) -> String {
    text.trim().replace(['\n', '\t'], " ")
}
