//! The reference in `docs/settings.md` and the platforms' pages name exactly the settings that the program declares.

use std::{collections::BTreeSet, fs};

use hermes_model::{PROVIDERS, Provider};

use crate::{
    known_settings::declared::{declared, for_each_platform},
    registry::PLATFORMS,
};

const EXAMPLE: &str = include_str!("../../.env.example");

/// The names in the first column of each table whose heading is "Setting".
fn in_reference() -> Vec<&'static str> {
    let read =
        |page: &str| &*fs::read_to_string(format!("{}/docs/{page}.md", env!("CARGO_MANIFEST_DIR"))).unwrap().leak();
    let pages =
        PLATFORMS.iter().map(|platform| read(&format!("platforms/{}", platform.name))).chain([read("settings")]);
    let tables = pages.flat_map(|page| page.split("\n\n")).filter(|paragraph| paragraph.starts_with("| Setting |"));
    let first_cells = tables.flat_map(str::lines).filter_map(|row| row.split('|').nth(1));
    first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

/// The variables that `.env.example` sets, also in a comment.
fn in_example() -> impl Iterator<Item = &'static str> {
    let names = EXAMPLE.lines().filter_map(|line| line.trim_start_matches("# ").split_once('='));
    names.map(|(name, _)| name)
}

/// The names by which the page and the program are compared. A variable with `<P>` or `<PREFIX>` gives one for each
/// platform or provider. A key has `*` for each placeholder, and none at its end.
fn comparable(name: &str) -> Vec<String> {
    match name {
        "<PREFIX>_BASE_URL" => PROVIDERS.iter().map(Provider::address_variable).collect(),
        "<PREFIX>_PROXY" => PROVIDERS.iter().map(Provider::proxy_variable).collect(),
        variable if !variable.contains(char::is_lowercase) => for_each_platform(variable),
        key => {
            let parts: Vec<_> = key.split('.').map(|part| if part.starts_with('<') { "*" } else { part }).collect();
            vec![parts.join(".").trim_end_matches(".*").to_owned()]
        }
    }
}

#[test]
fn every_declared_setting_is_in_the_reference_or_the_example() {
    let documented: BTreeSet<_> = in_reference().into_iter().chain(in_example()).flat_map(comparable).collect();
    let names = declared();
    let needed = names.keys.iter().chain(&names.variables).chain(names.other_spellings.values());
    let missing: Vec<_> = needed.flat_map(|name| comparable(name)).filter(|name| !documented.contains(name)).collect();
    assert_eq!(missing, [""; 0], "add these to docs/settings.md, or to their platform's page");
}

#[test]
fn every_setting_in_the_reference_or_the_example_is_declared() {
    let names = declared();
    let all = names.keys.iter().chain(&names.variables).chain(names.other_spellings.keys());
    let declared: BTreeSet<_> = all.flat_map(|name| comparable(name)).collect();
    let is_declared = |name: &&str| comparable(name).iter().any(|name| declared.contains(name));
    let unknown: Vec<_> = in_reference().into_iter().chain(in_example()).filter(|name| !is_declared(name)).collect();
    assert_eq!(unknown, [""; 0], "no part of the program declares these");
}
