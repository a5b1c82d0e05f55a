//! What a `SKILL.md` says of itself, in the YAML between its two `---` lines. Unknown keys are ignored.

use std::collections::HashSet;

use anyhow::{Result, anyhow, ensure};
use hermes_adapter::text;
use serde_json::Value;

use crate::store::words;

const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

#[derive(Clone, Debug)]
pub struct Manifest {
    pub name: String,
    /// One line.
    pub description: String,
    /// The operating systems that it is for. Empty means all.
    pub platforms: Vec<String>,
    pub variables: Vec<String>,
    pub requires_toolsets: Vec<String>,
    pub fallback_for_toolsets: Vec<String>,
}

impl Manifest {
    /// Gives the body too. An error starts with the number of the line.
    pub fn parse(text: &str) -> Result<(Self, &str)> {
        let (front, body) = split(text).ok_or_else(|| {
            anyhow!("line 1: it must start with `name:` and `description:` between two lines of `---`")
        })?;
        let fields: Value = serde_saphyr::from_str(front).map_err(|error| {
            let (line, report) = (error.location().map_or(1, |at| at.line()), error.without_snippet().to_string());
            let cause = report.split(" at line ").next().unwrap_or_default();
            anyhow!("line {line}: {cause}. Check the indentation, and put a value with `: ` in it between quotes")
        })?;
        let line_of = |key: &str| front.lines().position(|line| line.starts_with(key)).map_or(1, |index| index + 1);
        let required = |key: &str| {
            let value = fields[key].as_str().map(str::trim).filter(|value| !value.is_empty());
            value.ok_or_else(|| anyhow!("line {}: it needs a `{key}:` with some text", line_of(key)))
        };
        let hermes = &fields["metadata"]["hermes"];
        let manifest = Self {
            name: name(required("name")?).map_err(|error| anyhow!("line {}: {error}", line_of("name")))?,
            description: text::preview(required("description")?, MAX_DESCRIPTION),
            platforms: list(&fields["platforms"]),
            variables: list(&fields["required_environment_variables"]),
            requires_toolsets: list(&hermes["requires_toolsets"]),
            fallback_for_toolsets: list(&hermes["fallback_for_toolsets"]),
        };
        Ok((manifest, body.trim()))
    }

    pub fn runs_here(&self) -> bool {
        self.platforms.is_empty() || self.platforms.iter().any(|name| name.eq_ignore_ascii_case(std::env::consts::OS))
    }

    /// Whether more than half of the words in the two names and descriptions are common to both.
    pub fn resembles(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|manifest| {
            let text = words::indexed(&format!("{} {}", manifest.name, manifest.description).to_lowercase());
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            words.map(str::to_owned).collect::<HashSet<_>>()
        });
        ours.intersection(&theirs).count() * 2 > ours.union(&theirs).count()
    }
}

/// The same for all the ways to type a name. Some platforms' commands cannot hold a hyphen or a dot.
pub fn key(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '.', ' '], "-")
}

fn name(written: &str) -> Result<String> {
    let name = written.to_lowercase().replace(' ', "-");
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    ensure!(
        is_plain && name.len() <= MAX_NAME && name.starts_with(char::is_alphanumeric),
        "the name `{}` must be up to {MAX_NAME} of a-z, 0-9 and `._-`, such as disk-report",
        text::preview(written, 80)
    );
    Ok(name)
}

/// The front matter keeps the lines above it, so that the parser counts lines as an editor does.
fn split(text: &str) -> Option<(&str, &str)> {
    text.split_whitespace().next().filter(|word| *word == "---")?;
    let lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    });
    let (start, rule) = lines.filter(|(_, line)| line.trim_end() == "---").nth(1)?;
    Some((text.get(..start)?, text.get(start + rule.len()..)?))
}

/// One name or several, each of which may be a mapping with a `name`.
fn list(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(|item| item.as_str().or(item["name"].as_str())).map(|name| name.trim().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        for (text, description, body) in [
            ("---\nname: a-b\ndescription: 查磁盘\n---\n\n# Body\n---\nmore", "查磁盘", "# Body\n---\nmore"),
            ("\n--- \nname: A B\ndescription: >\n  two\n  lines\nversion: 1.0\n---", "two lines", ""),
            ("---\nname: 'a-b'\ndescription: |\n  x\n  ---\nmetadata: none\n---\ny", "x ---", "y"),
        ] {
            let (manifest, rest) = Manifest::parse(text).unwrap();
            assert_eq!((manifest.name.as_str(), manifest.description.as_str(), rest), ("a-b", description, body));
        }
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (text, expected) in [
            ("", "line 1: it must start"),
            ("# Title\n---\nname: a\n---", "line 1: it must start"),
            ("---\nname: a\ndescription: b", "line 1: it must start"),
            ("---\n---", "line 1: it needs a `name:`"),
            ("---\nname: a\ndescription: Use when: asked\n---", "line 3: "),
            ("---\nname: a\ndescription:\n---", "line 3: it needs a `description:`"),
            ("---\ndescription: b\nname: ../up\n---", "line 3: the name `../up`"),
        ] {
            let error = Manifest::parse(text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{text:?}: {error}");
        }
    }

    #[test]
    fn near_duplicates_are_told_from_neighbours() {
        let manifest =
            |(name, about)| Manifest::parse(&format!("---\nname: {name}\ndescription: {about}\n---")).unwrap().0;
        for (one, other, expected) in [
            (
                ("deploy-blog", "Deploy the blog to staging"),
                ("blog-deploy", "Deploy the blog to the staging host"),
                true,
            ),
            (("disk-check", "检查磁盘占用并给出建议"), ("disk-report", "检查磁盘占用，给出清理建议"), true),
            (
                ("deploy-blog", "Deploy the blog to staging"),
                ("backup-db", "Copy the database to the backup host"),
                false,
            ),
        ] {
            assert_eq!(manifest(one).resembles(&manifest(other)), expected, "{one:?} {other:?}");
        }
    }
}
