//! Keeps the store's list of each bot's groups and their names up to date, on the platforms that list them.
//!
//! Invariant: a bot makes one listing at a time, and a failure costs only a bounded wait. The stored names stay.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use futures_util::future::join_all;
use hermes_base::clock;
use hermes_store::Store;
use hermes_types::ChatRef;
use jiff::SignedDuration;
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};
use tracing::{debug, warn};

use crate::bot::{
    bots::Bots,
    group_listing::Attempt,
    state::{Bot, Health},
};

/// A listing can spend one of a platform's metered calls, so an idle bot makes few.
const INTERVAL: Duration = Duration::from_hours(6);
/// The age of the list at which a turn in a group has it renewed.
const MAX_AGE_FOR_TURN: SignedDuration = SignedDuration::from_hours(1);
const WAIT_OF_TURN: Duration = Duration::from_secs(4);
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

/// Lists the bot's groups once it is connected, and from then on at intervals.
pub(crate) async fn serve(store: Store, bot: Arc<Bot>) {
    loop {
        let _ = bot.health.subscribe().wait_for(|health| *health == Health::Connected).await;
        renew(&store, &bot, MAX_AGE_FOR_TURN).await;
        sleep(INTERVAL).await;
    }
}

/// Lists every bot's groups now, for somebody who is about to name one.
pub async fn learn_groups(store: &Store, bots: &Bots) {
    let renew = |bot: &Arc<Bot>| renew_in_background(store, bot, SignedDuration::ZERO);
    let _ = timeout(LISTING_TIMEOUT, join_all(bots.usable.iter().map(renew))).await;
}

/// Sees that a group's name is stored before a turn in it begins, and has an old list renewed.
pub(crate) async fn learn_group_name(store: &Store, bot: &Arc<Bot>, group: &ChatRef) -> Result<()> {
    let chat = group.clone();
    let has_name = store.read(move |db| db.known_chat(&chat)).await?.is_some_and(|known| known.name.is_some());
    let is_new = !has_name && bot.group_listing.is_first_miss(&group.place.chat);
    let max_age = if is_new { SignedDuration::ZERO } else { MAX_AGE_FOR_TURN };
    if bot.group_listing.is_due(clock::now(), max_age) {
        let listing = renew_in_background(store, bot, max_age);
        if !has_name {
            let _ = timeout(WAIT_OF_TURN, listing).await;
        }
    }
    Ok(())
}

/// The listing goes on if nobody waits for it any more.
fn renew_in_background(store: &Store, bot: &Arc<Bot>, max_age: SignedDuration) -> JoinHandle<()> {
    let (store, bot) = (store.clone(), bot.clone());
    tokio::spawn(async move { renew(&store, &bot, max_age).await })
}

async fn renew(store: &Store, bot: &Bot, max_age: SignedDuration) {
    let asked_at = clock::now();
    let _only_one = bot.group_listing.under_way.lock().await;
    if !bot.group_listing.is_due(asked_at, max_age) {
        return;
    }
    let started_at = clock::now();
    let outcome = list(store, bot).await;
    let before = bot.group_listing.record(Attempt { started_at, has_failed: outcome.is_err() });
    match outcome {
        Ok(()) => {}
        Err(error) if before.is_some_and(|before| before.has_failed) => debug!("still no list of groups: {error:#}"),
        Err(error) => warn!("{}: could not list the groups, so some may go by their ids: {error:#}", bot.platform),
    }
}

async fn list(store: &Store, bot: &Bot) -> Result<()> {
    let listed = timeout(LISTING_TIMEOUT, bot.adapter.list_groups()).await.context("no answer")??;
    let Some(groups) = listed else { return Ok(()) };
    let bot = bot.id.clone();
    store.write(move |db| db.record_groups(&bot, &groups)).await
}
