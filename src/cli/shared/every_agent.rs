//! Reads the same from the store of each agent of a gateway.

use anyhow::Result;
use hermes_config::Config;
use hermes_store::{Database, Db, Store};

use crate::{
    cli::shared::{console::warn_user, language::explain},
    service::further_homes,
};

/// Gives each agent's name with what was read, this profile's first. A further agent that has stored nothing yet is
/// left out, and so, with a warning, is one whose store cannot be read.
pub(crate) async fn read_every_agent<T: Send + 'static>(
    config: &Config,
    read: impl Fn(&Db) -> Result<T> + Clone + Send + 'static,
) -> Result<Vec<(String, T)>> {
    let own = Store::open_to_read(&config.home)?.read(read.clone()).await?;
    let mut all = vec![(config.home.profile().to_owned(), own)];
    let database = Database::of(&config.home)?;
    for home in further_homes(config) {
        if !database.has_store(&home)? {
            continue;
        }
        match async { Store::open_to_read(&home)?.read(read.clone()).await }.await {
            Ok(found) => all.push((home.profile().into(), found)),
            Err(error) => warn_user(format_args!("The agent {} is left out: {}", home.profile(), explain(&error))),
        }
    }
    Ok(all)
}
