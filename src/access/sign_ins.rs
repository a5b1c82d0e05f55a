//! Signs owners in to the dashboard: a link that works once gives a browser a secret of its own.
//!
//! Invariant: a link or a sign-in holds only while its person is an owner, and does not come back with their rights.

use anyhow::{Result, ensure};
use hermes_base::{DEFAULT_PROFILE, Home, clock, notice_error};
use hermes_config::DashboardSettings;
use hermes_store::{Db, SignIn};
use hermes_types::{Person, Role};
use jiff::SignedDuration;
use uuid::Uuid;

use crate::{roles::Access, secret};

pub const LINK_LIFETIME: SignedDuration = SignedDuration::from_mins(10);
pub const SIGN_IN_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
const BEFORE_SECRET: &str = "/sign-in#";

/// What the addresses of a profile's screens start with.
pub fn path_of(profile: &str) -> String {
    if profile == DEFAULT_PROFILE { String::new() } else { format!("/p/{profile}") }
}

/// The secret stands after the `#`, which neither a browser nor a link preview sends to any server.
pub fn new_link(db: &Db, settings: &DashboardSettings, home: &Home, person: Person) -> Result<String> {
    let id = format!("{:08x}", Uuid::new_v4().as_fields().0);
    let secret = save(db, id, person, None, LINK_LIFETIME)?;
    Ok(format!("{}{}{BEFORE_SECRET}{secret}", settings.origin(), path_of(home.profile())))
}

/// Cuts a message off before the secret of a link, for showing it to somebody else.
pub fn up_to_link(message: &str) -> &str {
    message.split(BEFORE_SECRET).next().unwrap_or_default()
}

/// Uses the link up, and gives the sign-in with its secret.
pub fn use_link(db: &Db, access: &Access, link_secret: &str, browser: String) -> Result<Option<(SignIn, String)>> {
    let Some(link) = held(db, access, link_secret)?.filter(|link| link.browser.is_none()) else { return Ok(None) };
    let secret = save(db, link.id, link.person, Some(browser), SIGN_IN_LIFETIME)?;
    Ok(find(db, access, &secret)?.map(|sign_in| (sign_in, secret)))
}

/// The sign-in of the browser that has this secret.
pub fn find(db: &Db, access: &Access, secret: &str) -> Result<Option<SignIn>> {
    Ok(held(db, access, secret)?.filter(|sign_in| sign_in.browser.is_some()))
}

pub fn revoke(db: &Db, id: &str) -> Result<()> {
    ensure!(db.delete_sign_in(id)?, notice_error!("sign-in-unknown", id = id));
    Ok(())
}

fn held(db: &Db, access: &Access, secret: &str) -> Result<Option<SignIn>> {
    let Some(sign_in) = db.sign_in_with(&secret::digest(secret))? else { return Ok(None) };
    Ok(if access.role(db, &sign_in.person, &[])? == Some(Role::Owner) { Some(sign_in) } else { None })
}

fn save(db: &Db, id: String, person: Person, browser: Option<String>, lifetime: SignedDuration) -> Result<String> {
    let (secret, created_at) = (secret::new(), clock::now());
    let sign_in = SignIn { id, person, browser, created_at, expires_at: created_at.checked_add(lifetime)? };
    db.save_sign_in(&sign_in, &secret::digest(&secret))?;
    Ok(secret)
}
