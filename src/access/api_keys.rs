//! The keys of the API server: the main one in the settings, which is an owner's, and further ones in the store.
//!
//! Invariant: a user whom a key's holder names is a member, and is let in only while that key is.

use anyhow::{Result, ensure};
use hermes_base::secrets;
use hermes_config::{Config, SettingNames, Text};
use hermes_store::{Db, InboxEntry};
use hermes_types::{ApiUser, MAIN_API_KEY, Role};
use serde::Deserialize;

use crate::secret::{self, digest};

/// Guesses are not counted, so a key must be too long to guess.
const MIN_KEY_CHARS: usize = 16;
const MAX_NAME_CHARS: usize = 40;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
struct Variables {
    api_server_key: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    platforms: PlatformKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlatformKeys {
    api_server: ServerKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerKeys {
    extra: ExtraKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExtraKeys {
    key: Option<Text>,
}

pub struct ApiKeys {
    main_digest: Option<String>,
}

impl ApiKeys {
    pub fn new(config: &Config) -> Result<Self> {
        let in_yaml = config.keys::<Keys>()?.platforms.api_server.extra.key.map(String::from);
        let Some(key) = config.variables::<Variables>()?.api_server_key.or(in_yaml) else {
            return Ok(Self { main_digest: None });
        };
        secrets::register(&key);
        ensure!(
            key.chars().count() >= MIN_KEY_CHARS,
            "API_SERVER_KEY needs at least {MIN_KEY_CHARS} characters; `openssl rand -hex 32` makes one"
        );
        Ok(Self { main_digest: Some(digest(&key)) })
    }

    pub fn has_main_key(&self) -> bool {
        self.main_digest.is_some()
    }

    /// The name of the key with this secret. Only digests are compared, so the time taken tells nothing of a key.
    pub fn identify(&self, db: &Db, secret: &str) -> Result<Option<String>> {
        let digest = digest(secret);
        if self.main_digest.as_ref() == Some(&digest) {
            return Ok(Some(MAIN_API_KEY.into()));
        }
        db.api_key_with(&digest)
    }

    pub(crate) fn role(&self, db: &Db, ApiUser { key, user }: ApiUser<'_>) -> Result<Option<Role>> {
        let of_key = match key {
            MAIN_API_KEY if self.has_main_key() => Some(Role::Owner),
            _ => db.role_of_api_key(key)?,
        };
        Ok(if user.is_some() { of_key.min(Some(Role::Member)) } else { of_key })
    }

    /// Makes a key and gives its secret. One that `replaces` an earlier key takes over its memory, sessions and jobs.
    pub fn create(db: &Db, name: &str, role: Role, replaces: bool) -> Result<String> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
        ensure!(
            (1..=MAX_NAME_CHARS).contains(&name.len()) && name.chars().all(is_allowed),
            "`{name}` cannot name a key; use up to {MAX_NAME_CHARS} of a-z, 0-9, - and _"
        );
        ensure!(name != MAIN_API_KEY, "`{name}` is the name of the key in API_SERVER_KEY; choose another");
        ensure!(
            replaces || db.api_keys()?.iter().all(|key| key.name != name),
            "there is or was a key `{name}`; choose another name, or add --replace to hand its memory and sessions to \
             the new one"
        );
        let secret = format!("sk-hermes-{}", secret::new());
        db.save_api_key(name, &digest(&secret), role)?;
        Ok(secret)
    }

    /// Stops the key's turns too.
    pub fn revoke(db: &Db, name: &str) -> Result<()> {
        ensure!(
            db.revoke_api_key(name)?,
            "no key `{name}` is in use; `hermes api-key list` shows them, and API_SERVER_KEY is changed in .env"
        );
        let is_its_own = |entry: &&InboxEntry| {
            entry.incoming().and_then(|incoming| ApiUser::of(&incoming.sender)).is_some_and(|user| user.key == name)
        };
        db.all_entries()?.iter().filter(is_its_own).try_for_each(|entry| db.cancel_entry(entry))
    }
}

pub(crate) fn declare_settings(names: &mut SettingNames) {
    names.add_variables::<Variables>();
    names.add_keys::<Keys>();
}
