//! Probes of the database: its integrity, who was rejected, and which messages could not be sent.

use anyhow::Result;
use hermes_access::Access;
use hermes_adapter::{Finding, Platform, text};
use hermes_base::clock;
use hermes_config::Config;
use hermes_runtime::{Bot, is_platform_enabled};
use hermes_setup::platform::has_people;
use hermes_store::{Db, Handler, Store, Trace, TraceOutcome};
use hermes_types::Person;

use crate::{
    cli::shared::language::{say, title_of},
    registry::PLATFORMS,
};

pub(crate) const DATABASE: &str = "doctor-restore";

const DAYS: i64 = 7;
/// How many people or messages are named.
const MAX_NAMED: usize = 5;

pub(crate) async fn integrity(store: &Store) -> Result<Vec<Finding>> {
    Ok(vec![match store.read(Db::integrity_error).await? {
        None => {
            store.write(Db::try_writing).await?;
            Finding::ok(say!("doctor-database-sound"))
        }
        Some(damage) => Finding::failure(say!("doctor-database-damaged", damage = damage), say!(DATABASE)),
    }])
}

pub(crate) async fn access(config: &Config, store: &Store) -> Result<Vec<Finding>> {
    let access = Access::new(config)?;
    let can_have_owner = |platform: &&Platform| {
        is_platform_enabled(platform, config).unwrap_or(false)
            && Bot::open(platform, config).ok().is_none_or(|bot| has_people(&*bot.adapter))
    };
    let mut ownerless: Vec<_> = PLATFORMS.iter().filter(can_have_owner).collect();
    let read = move |db: &Db| {
        ownerless.retain(|platform| access.has_owner_on(db, platform.name).is_ok_and(|has_one| !has_one));
        let mut rejected: Vec<(Person, Trace, bool)> = Vec::new();
        for trace in db.latest_rejections(DAYS, 100)? {
            let Some(person) = Person::from_stored(&trace.sender) else { continue };
            let is_allowed_now = trace.outcome == TraceOutcome::Stranger && access.role(db, &person, &[])?.is_some();
            if !is_allowed_now && rejected.len() < MAX_NAMED && rejected.iter().all(|(named, ..)| *named != person) {
                let would_be_owner = access.next_listed_is_owner(db, person.bot.platform())?;
                rejected.push((person, trace, would_be_owner));
            }
        }
        Ok((ownerless, rejected))
    };
    let (ownerless, rejected) = store.read(read).await?;

    let mut findings = Vec::new();
    for platform in ownerless {
        let remedy = say!("doctor-run", command = format!("hermes setup {}", platform.name));
        findings.push(Finding::warning(say!("doctor-no-owner", platform = title_of(platform)), remedy));
    }
    findings.extend(
        rejected.iter().map(|(person, trace, would_be_owner)| rejection(config, person, trace, *would_be_owner)),
    );
    if rejected.is_empty() {
        findings.push(Finding::ok(say!("doctor-nobody-rejected", days = DAYS)));
    }
    Ok(findings)
}

pub(crate) async fn outbox(store: &Store) -> Result<Vec<Finding>> {
    let read = |db: &Db| {
        Ok((db.count_outgoing(&Handler::Gateway)?, db.stuck_messages(MAX_NAMED)?, db.latest_failures(MAX_NAMED)?))
    };
    let ((waiting, failed_count), stuck, failed) = store.read(read).await?;
    let mut findings = vec![Finding::ok(say!("doctor-outbox", waiting = waiting, failed = failed_count))];
    for (to, cause) in stuck {
        let text = say!("doctor-stuck", to = to.to_string(), cause = text::preview(&cause, 200));
        findings.push(Finding::warning(text, say!("doctor-keeps-sending")));
    }
    for (to, cause) in failed {
        let text = say!("doctor-unsent", to = to.to_string(), cause = text::preview(&cause, 200));
        findings.push(Finding::warning(text, say!("doctor-see-outbox")));
    }
    Ok(findings)
}

fn rejection(config: &Config, person: &Person, trace: &Trace, would_be_owner: bool) -> Finding {
    let name = trace.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let text =
        say!("doctor-rejected", who = format!("{person}{name}"), time = clock::minute(trace.received_at, &config.zone));
    if trace.outcome != TraceOutcome::Stranger {
        return Finding::warning(say!("doctor-too-fast", rejection = text), say!("doctor-raise-rate"));
    }
    let id = if would_be_owner { "doctor-let-in-owner" } else { "doctor-let-in-member" };
    Finding::warning(text, say!(id, line = hermes_access::allowlist_line_with(person, config)))
}
