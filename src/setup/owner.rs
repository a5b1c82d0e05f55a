//! Records who owns a platform's bot.

use anyhow::Result;
use hermes_access::Access;
use hermes_adapter::{Platform, UserId};
use hermes_config::{Config, dotenv};
use hermes_store::Store;
use hermes_types::{BotId, Person};

pub enum Recorded {
    /// The owner is the first id in this variable.
    Listed(String),
    Promoted,
}

/// Whether an allowlist would take this text as a single person.
pub fn is_one_id(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || ",，、*".contains(c))
}

pub async fn exists(config: &Config, store: &Store, platform: &Platform) -> Result<bool> {
    let (access, name) = (Access::new(config)?, platform.name);
    store.read(move |db| access.has_owner_on(db, name)).await
}

/// A platform's first owner starts its allowlist, where `.env` shows who the bot belongs to. `had_owner` is what
/// [`exists`] said before this one was found.
pub async fn record(
    config: &Config,
    store: &Store,
    platform: &Platform,
    id: UserId,
    had_owner: bool,
) -> Result<Recorded> {
    let access = Access::new(config)?;
    let owner = Person { bot: BotId::of_platform(platform.name), id };
    if had_owner || !access.can_start_allowlist(platform.name) {
        store.write(move |db| access.promote(db, &owner)).await?;
        return Ok(Recorded::Promoted);
    }
    let allowlist = platform.variable("ALLOWED_USERS");
    dotenv::update(&config.home.dotenv(), &[(&allowlist, owner.id.as_str())])?;
    store.write(move |db| access.record_listed_owner(db, &owner)).await?;
    Ok(Recorded::Listed(allowlist))
}
