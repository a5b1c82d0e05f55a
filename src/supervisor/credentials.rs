//! Finds the profiles that name the same bot. Connected twice, it would give each of them a part of its messages.

use std::collections::HashMap;

use hermes_adapter::{Credential, Platform, Vars};
use hermes_config::Config;
use hermes_runtime::enabled_platforms;

/// For each profile, the platforms on which an earlier one has the same bot, with that profile's name.
pub(crate) fn duplicates<'a>(configs: &[&'a Config]) -> Vec<Vec<(&'static str, &'a str)>> {
    let mut holders: HashMap<(&str, &str), Vec<&Config>> = HashMap::new();
    let mut all = Vec::new();
    for &config in configs {
        let mut found = Vec::new();
        for platform in enabled_platforms(config) {
            let secrets = credentials(platform).filter(|credential| credential.secret);
            let secrets: Vec<_> = secrets.filter_map(|it| Some((it.variable, config.vars.get(it.variable)?))).collect();
            let mut earlier = secrets.iter().filter_map(|secret| holders.get(secret)).flatten();
            match earlier.find(|other| may_be_same_account(platform, &other.vars, &config.vars)) {
                Some(other) => found.push((platform.name, other.home.profile())),
                None => secrets.into_iter().for_each(|secret| holders.entry(secret).or_default().push(config)),
            }
        }
        all.push(found);
    }
    all
}

fn credentials(platform: &Platform) -> impl Iterator<Item = &'static Credential> {
    platform.credentials.iter().chain(platform.guide.variants.iter().flat_map(|variant| variant.credentials))
}

/// Two accounts may have one password, and two servers one token.
fn may_be_same_account(platform: &Platform, first: &Vars, second: &Vars) -> bool {
    let public = credentials(platform).filter(|credential| !credential.secret).map(|credential| credential.variable);
    let servers = platform.own_variable_names().filter(|name| name.ends_with("_URL"));
    public.chain(servers).all(|name| match (first.get(name), second.get(name)) {
        (Some(first), Some(second)) => first.trim_end_matches('/') == second.trim_end_matches('/'),
        _ => true,
    })
}
