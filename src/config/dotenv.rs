//! Reads and updates `.env`.
//!
//! The parser is our own because the usual ones cut `pa$word` short and refuse `C:\Users`. No error shows a value.

use std::{borrow::Cow, fs, ops::Range, os::unix::fs::PermissionsExt, path::Path, sync::LazyLock};

use anyhow::{Context, Result, ensure};
use hermes_adapter::Vars;
use hermes_base::{notice_error, read_text, replace_text};
use regex::Regex;
use tracing::{info, warn};

struct Entry {
    name: String,
    value: String,
    /// Single quotes keep `${NAME}` as it is.
    is_literal: bool,
    lines: Range<usize>,
}

/// The exported variables, overridden by those that the text of the file sets.
pub fn load(text: &str, path: &Path, exported: Vars) -> Result<Vars> {
    let mut vars = exported.clone();
    for Entry { name, value, is_literal, .. } in parse(text, path)? {
        let value = if is_literal { value } else { expand(&value, &vars) };
        match (exported.get(&name), value.trim()) {
            (Some(_), "") => warn!("{name} is empty in {}, so the exported value is used", path.display()),
            (Some(old), new) if old != new => warn!("{name} in {} overrides the exported value", path.display()),
            _ => {}
        }
        vars.set(name, value);
    }
    Ok(vars)
}

/// The value that the text of the file gives one variable. Unlike [`load`], it warns of nothing.
pub(crate) fn value_of(wanted: &str, text: &str, path: &Path, exported: &Vars) -> Result<Option<String>> {
    let mut found = None;
    let mut vars = exported.clone();
    for Entry { name, value, is_literal, .. } in parse(text, path)? {
        let value = if is_literal { value } else { expand(&value, &vars) };
        if name == wanted && !value.trim().is_empty() {
            found = Some(value.trim().to_owned());
        }
        vars.set(name, value);
    }
    Ok(found)
}

/// What the file itself sets, with `${NAME}` as it is written.
pub fn written(path: &Path) -> Result<Vars> {
    let entries = parse(&read_text(path)?.unwrap_or_default(), path)?;
    Ok(entries.into_iter().map(|entry| (entry.name, entry.value)).collect())
}

/// Makes the file private if everybody can read it, which is how an editor creates one. A file that only a group can
/// read is left alone, since that was done on purpose.
pub fn make_private(path: &Path) {
    let Ok(mode) = fs::metadata(path).map(|file| file.permissions().mode() & 0o777) else { return };
    if mode & 0o007 == 0 {
        return;
    }
    match fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700)) {
        Ok(()) => info!("{} was open to other users, and is now private", path.display()),
        Err(error) => warn!("{} is open to other users, and cannot be made private: {error}", path.display()),
    }
}

/// Sets these variables and keeps every other line. A file that does not parse is left as it is.
pub fn update(path: &Path, changes: &[(&str, &str)]) -> Result<()> {
    replace_text(path, &with_changes(&read_text(path)?.unwrap_or_default(), path, changes)?)
}

/// What [`update`] would make of the text of the file.
pub fn with_changes(text: &str, path: &Path, changes: &[(&str, &str)]) -> Result<String> {
    let entries = parse(text, path)?;
    let mut lines: Vec<Option<String>> = text.lines().map(|line| Some(line.to_owned())).collect();
    for (name, value) in changes {
        let old = lines_of(&entries, name);
        for &number in &old {
            lines[number] = None;
        }
        let line =
            Some(format!("{name}={}", quote(value).with_context(|| notice_error!("dotenv-unsavable", name = *name))?));
        match old.first() {
            Some(&first) => lines[first] = line,
            None => lines.push(line),
        }
    }
    Ok(lines.into_iter().flatten().map(|line| line + "\n").collect())
}

/// Like [`with_changes`], for a value in which a person means `${NAME}` to be replaced.
pub fn with_typed(text: &str, path: &Path, name: &str, value: &str) -> Result<String> {
    if !has_reference(value) {
        return with_changes(text, path, &[(name, value)]);
    }
    // The line goes last, because a reference finds only the variables above it.
    let above = with_changes(&without(text, path, name)?, path, &[])?;
    let value = if is_plain(&without_references(value)) { value.into() } else { in_double_quotes(value) };
    Ok(format!("{above}{name}={value}\n"))
}

/// The text of the file without the lines that set this variable.
pub fn without(text: &str, path: &Path, name: &str) -> Result<String> {
    let removed = lines_of(&parse(text, path)?, name);
    let lines = text.split_inclusive('\n').enumerate();
    let rest: String = lines.filter(|(number, _)| !removed.contains(number)).map(|(_, line)| line).collect();
    // A running gateway takes a file with nothing in it for one that is still being written.
    Ok(if rest.is_empty() && !text.is_empty() { "\n".into() } else { rest })
}

/// The numbers of the lines that set this variable.
fn lines_of(entries: &[Entry], name: &str) -> Vec<usize> {
    entries.iter().filter(|entry| entry.name == name).flat_map(|entry| entry.lines.clone()).collect()
}

/// Replaces each `${NAME}` that is set, and leaves the others as written.
pub fn expand(text: &str, vars: &Vars) -> String {
    let mut pieces = text.split("${");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some([vars.get(name)?, rest])) {
            Some(replaced) => out.extend(replaced),
            None => out.extend(["${", piece]),
        }
    }
    out
}

/// Whether the text holds a whole `${NAME}`.
pub fn has_reference(text: &str) -> bool {
    text.contains("${") && without_references(text) != text
}

pub fn without_references(text: &str) -> Cow<'_, str> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{[A-Za-z0-9_.-]+\}").expect("the pattern is valid"));
    REFERENCE.replace_all(text, "")
}

fn parse(text: &str, path: &Path) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut lines = text.lines().enumerate();
    while let Some((number, line)) = lines.next() {
        if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            let entry = parse_entry(number, line.trim_start(), &mut lines);
            let place = || notice_error!("file-line", path = path.display().to_string(), line = number + 1);
            entries.push(entry.with_context(place)?);
        }
    }
    Ok(entries)
}

/// A quoted value may go on over `more` lines.
fn parse_entry<'a>(first: usize, line: &'a str, more: &mut impl Iterator<Item = (usize, &'a str)>) -> Result<Entry> {
    let line = line.strip_prefix("export ").unwrap_or(line);
    let (name, value) = line.split_once('=').with_context(|| notice_error!("dotenv-no-equals"))?;
    let name = name.trim().to_owned();
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    ensure!(is_name, notice_error!("dotenv-wrong-name"));
    ensure!(!value.trim_start().starts_with(['“', '‘']), notice_error!("dotenv-curly-quotes", name = name));

    let Some(quote) = value.trim_start().chars().next().filter(|c| ['"', '\''].contains(c)) else {
        return Ok(Entry {
            name,
            value: without_comment(value).trim().into(),
            is_literal: false,
            lines: first..first + 1,
        });
    };
    let mut last = first;
    let mut chars = value.trim_start().chars();
    chars.next();
    let mut value = String::new();
    loop {
        match chars.next() {
            Some(c) if c == quote => break,
            Some('\\') if quote == '"' && chars.as_str().starts_with(['"', '\\']) => value.extend(chars.next()),
            Some(c) => value.push(c),
            None => {
                let (number, line) =
                    more.next().with_context(|| notice_error!("dotenv-open-quote", name = name.as_str()))?;
                last = number;
                chars = line.chars();
                value.push('\n');
            }
        }
    }
    let rest = chars.as_str().trim();
    ensure!(rest.is_empty() || rest.starts_with('#'), notice_error!("dotenv-after-quote", name = name));
    Ok(Entry { name, value, is_literal: quote == '\'', lines: first..last + 1 })
}

/// A `#` starts a comment only after a space.
fn without_comment(value: &str) -> &str {
    let mut before_each_sign = value.match_indices('#').map(|(index, _)| value.split_at(index).0);
    before_each_sign.find(|before| before.ends_with([' ', '\t'])).unwrap_or(value)
}

fn quote(value: &str) -> Option<String> {
    Some(if is_plain(value) {
        value.to_owned()
    } else if !value.contains('\'') {
        format!("'{value}'")
    } else if !has_reference(value) {
        in_double_quotes(value)
    } else {
        return None;
    })
}

fn is_plain(value: &str) -> bool {
    value.chars().all(|c| c.is_alphanumeric() || "_-.,:/@+=!".contains(c))
}

fn in_double_quotes(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load_bytes(bytes: &[u8]) -> Result<Vars> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bytes)?;
        load(&read_text(file.path())?.unwrap(), file.path(), Vars::from_iter([("EXPORTED", "outer")]))
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        for (line, value) in [
            ("A=plain", "plain"),
            ("  export A = spaced out  # note", "spaced out"),
            ("A=pa$word#1", "pa$word#1"),
            (r"A=C:\Users\new", r"C:\Users\new"),
            (r#"A="say \"hi\" # here" # note"#, r#"say "hi" # here"#),
            ("A=${EXPORTED}/${UNSET}", "outer/${UNSET}"),
            ("A='${EXPORTED}'", "${EXPORTED}"),
            ("A=\"two\nlines\"", "two\nlines"),
            ("A=kept\nA= # later", "kept"),
        ] {
            assert_eq!(load_bytes(line.as_bytes()).unwrap().get("A"), Some(value), "{line}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let text = "\u{feff}A=一\r\nB=\"2\"\r\n";
        for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            let vars = load_bytes(&bytes).unwrap();
            assert_eq!((vars.get("A"), vars.get("B")), (Some("一"), Some("2")));
        }
    }

    #[test]
    fn a_broken_line_is_named_without_its_value() {
        for line in ["sk-hidden", "A＝sk-hidden", "A=\"sk-hidden", "A=“sk-hidden”", "A='sk'-hidden", "my key=sk-hidden"]
        {
            let error = load_bytes(format!("# note\n{line}\n").as_bytes()).err().unwrap().to_string();
            assert!(error.contains("line 2") && !error.contains("hidden"), "{error}");
        }
    }

    #[test]
    fn an_update_keeps_the_other_lines_and_any_value() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "# mine\nA=1\nB=2 # too\nA=3").unwrap();
        update(file.path(), &[("A", "it's \"x\"\nEVIL=1"), ("C", "${B} #")]).unwrap();
        let vars = load_bytes(&std::fs::read(&file).unwrap()).unwrap();
        assert_eq!(
            vars.iter().collect::<Vec<_>>(),
            [("A", "it's \"x\"\nEVIL=1"), ("B", "2"), ("C", "${B} #"), ("EXPORTED", "outer")]
        );
        assert!(std::fs::read_to_string(&file).unwrap().contains("B=2 # too"));
    }
}
