//! The language that the settings name, read so that a fault elsewhere in them can be told in it.

use hermes_base::{Home, Language, read_text};

use crate::{dotenv, environment::exported, yaml::Yaml};

const VARIABLE: &str = "HERMES_LANGUAGE";

/// `None` if no language is set, or if the very line that sets it cannot be read.
pub fn language_despite_faults(home: &Home) -> Option<Language> {
    let text = read_text(&home.dotenv()).ok().flatten().unwrap_or_default();
    let own_lines: Vec<_> = text.lines().filter(|line| line.contains(VARIABLE)).collect();
    let vars = dotenv::load(&own_lines.join("\n"), &home.dotenv(), exported()).unwrap_or_else(|_| exported());
    let in_yaml = || Yaml::load(&home.config_file(), &vars).ok()?.get::<String>("display.language").ok()?;
    Language::named(&vars.get(VARIABLE).map(str::to_owned).or_else(in_yaml)?)
}
