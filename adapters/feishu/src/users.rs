//! Caches users' names, which events do not carry, and their `open_id`s, which a button press may lack.
//!
//! Invariant: no event waits for a name. An unknown name is looked up while the event is being stored.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use hermes_adapter::{Sender, UserId, json::non_empty};
use reqwest::Method;
use serde_json::Value;
use tokio::{
    sync::{self, mpsc},
    time::{Instant, timeout},
};

use crate::{api::Api, error::ApiError};

/// A map that reaches this size is cleared.
const MAX_PEOPLE: usize = 5000;
const MAX_QUEUED: usize = 64;
/// Each lookup spends one of a free tenant's monthly calls.
const NAME_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const PAUSE_WITHOUT_SCOPE: Duration = Duration::from_secs(3600);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct UserCache {
    entries: Mutex<Entries>,
    /// This is held during a lookup, so that two callers who want the same name make one request.
    lookup: sync::Mutex<()>,
    queue: mpsc::Sender<UserId>,
    queued: sync::Mutex<mpsc::Receiver<UserId>>,
}

#[derive(Default)]
struct Entries {
    /// Names, by `open_id`.
    names: HashMap<UserId, CachedName>,
    /// `open_id`s, by `user_id` and by `union_id`.
    open_ids: HashMap<UserId, UserId>,
    paused_until: Option<Instant>,
}

struct CachedName {
    /// It is `None` for a user whom the app may not see.
    name: Option<String>,
    expires: Instant,
}

impl UserCache {
    pub(crate) fn new() -> Self {
        let (queue, queued) = mpsc::channel(MAX_QUEUED);
        Self { entries: Mutex::default(), lookup: sync::Mutex::default(), queue, queued: sync::Mutex::new(queued) }
    }

    /// Fills in the cached `open_id` and name of a sender, and queues a lookup for their next event if one is needed.
    pub(crate) fn fill_in(&self, sender: &mut Sender) {
        let mut entries = self.entries();
        if let Some(open_id) = entries.open_ids.get(&sender.id) {
            sender.aliases.push(std::mem::replace(&mut sender.id, open_id.clone()));
        }
        if sender.is_bot || !is_open_id(&sender.id) {
            return;
        }
        if entries.open_ids.len() >= MAX_PEOPLE {
            entries.open_ids.clear();
        }
        entries.open_ids.extend(sender.aliases.iter().map(|alias| (alias.clone(), sender.id.clone())));
        sender.name = entries.name(&sender.id);
        if entries.should_look_up(&sender.id) {
            // If the queue is full, the sender's next event queues the lookup again.
            let _ = self.queue.try_send(sender.id.clone());
        }
    }

    /// The name if it is at hand, without a lookup.
    pub(crate) fn known_name(&self, person: &UserId) -> Option<String> {
        self.entries().name(person)
    }

    pub(crate) async fn look_up_queued(&self, api: &Api) -> Infallible {
        let mut queued = self.queued.lock().await;
        while let Some(person) = queued.recv().await {
            self.name(api, &person).await;
        }
        std::future::pending().await
    }

    /// Returns `None` if the app may not see the name, or the lookup times out.
    pub(crate) async fn name(&self, api: &Api, person: &UserId) -> Option<String> {
        if self.entries().should_look_up(person)
            && let Ok(_lookup) = timeout(LOOKUP_TIMEOUT, self.lookup.lock()).await
            && self.entries().should_look_up(person)
        {
            self.look_up(api, person).await;
        }
        self.known_name(person)
    }

    async fn look_up(&self, api: &Api, person: &UserId) {
        let query = [("user_id_type", "open_id")];
        let request = || api.request(Method::GET, "contact/v3/users/{}", &[person.as_str()]).query(&query);
        let outcome = timeout(LOOKUP_TIMEOUT, api.call::<Value>(request)).await;
        let mut entries = self.entries();
        match outcome {
            Ok(Ok(response)) => entries.insert_name(person, non_empty(&response["data"]["user"]["name"])),
            Ok(Err(ApiError::Refused(error))) if error.lacks_scope() => {
                tracing::debug!("Feishu gives no names, so people go by their ids: {error}");
                entries.paused_until = Some(Instant::now() + PAUSE_WITHOUT_SCOPE);
            }
            Ok(Err(ApiError::Refused(error))) if error.is_final() => {
                tracing::debug!("Feishu does not give the name of {person}: {error}");
                entries.insert_name(person, None);
            }
            Ok(Err(_)) | Err(_) => entries.paused_until = Some(Instant::now() + PAUSE_AFTER_FAILURE),
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entries {
    fn name(&self, person: &UserId) -> Option<String> {
        self.names.get(person)?.name.clone()
    }

    fn should_look_up(&self, person: &UserId) -> bool {
        let now = Instant::now();
        let is_paused = self.paused_until.is_some_and(|end| now < end);
        let is_fresh = self.names.get(person).is_some_and(|cached| now < cached.expires);
        is_open_id(person) && !is_paused && !is_fresh
    }

    fn insert_name(&mut self, person: &UserId, name: Option<&str>) {
        if self.names.len() >= MAX_PEOPLE {
            self.names.clear();
        }
        let cached = CachedName { name: name.map(str::to_owned), expires: Instant::now() + NAME_LIFETIME };
        self.names.insert(person.clone(), cached);
    }
}

fn is_open_id(id: &UserId) -> bool {
    id.as_str().starts_with("ou_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_with_only_a_user_id_is_the_person_who_wrote_under_it() {
        let users = UserCache::new();
        let ada = Sender { aliases: vec![UserId::new("u77")], ..Sender::person("ou_ada") };
        users.fill_in(&mut ada.clone());
        let (mut presser, mut other) = (Sender::person("u77"), Sender::person("u78"));
        users.fill_in(&mut presser);
        users.fill_in(&mut other);
        assert_eq!((presser, other), (ada, Sender::person("u78")));
    }
}
