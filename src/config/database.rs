//! The address of the database. It is read apart from the other settings, so that the store opens whatever they are.

use anyhow::Result;
use hermes_base::{Home, read_text, secrets};

use crate::{dotenv, environment::exported};

pub const DATABASE_VARIABLE: &str = "HERMES_DATABASE_URL";

/// The address in the home's `.env`, else in that of the default profile, else in the environment. Without one, the
/// store is in SQLite.
pub fn database_url(home: &Home) -> Result<Option<String>> {
    let exported = exported();
    let mut url = exported.get(DATABASE_VARIABLE).map(str::to_owned);
    for path in [home.root().dotenv(), home.dotenv()] {
        match read_text(&path) {
            Ok(Some(text)) if text.contains(DATABASE_VARIABLE) => {
                url = dotenv::value_of(DATABASE_VARIABLE, &text, &path, &exported)?.or(url);
            }
            // A file that cannot be read stops every command but those that tell what is wrong with it.
            _ => {}
        }
    }
    Ok(url.inspect(|url| secrets::register_if_secret(DATABASE_VARIABLE, url)))
}
