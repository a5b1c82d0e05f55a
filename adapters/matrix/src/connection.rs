//! Receives events by syncing with the homeserver in a loop.
//!
//! Invariant: the token that the next sync starts from is committed together with the events that came before it.

use std::{convert::Infallible, sync::atomic::Ordering, time::Duration};

use futures_util::FutureExt;
use hermes_adapter::{ChatId, Event, EventKind, Inbox, StateEntry};
use matrix_sdk::{
    Room,
    config::{SyncSettings, SyncToken},
    deserialized_responses::TimelineEvent,
    ruma::api::client::filter::{Filter, FilterDefinition, RoomEventFilter},
};
use serde_json::Value;

use crate::{
    api::ApiError,
    history,
    inbound::{self, RoomContext, display_name},
    invitations::Invitations,
    reactions::Reactions,
    session::{Batch, Session},
    settings::Settings,
    timeline,
    undecrypted::Undecrypted,
};

/// Each edit costs a request, so only this many of a room's newest edits in a batch are read.
const MAX_EDITS: usize = 10;
/// Rooms can name each other as predecessors, so the chain of upgrades that is followed is bounded.
const MAX_UPGRADES: usize = 16;

pub(crate) async fn run(session: &Session, settings: &Settings, inbox: &dyn Inbox) -> Result<Infallible, ApiError> {
    let mut uncommitted = session.uncommitted.lock().await;
    let mut connection = Connection {
        session,
        inbox,
        since: inbox.load_state(&token_key(session)).await?,
        undecrypted: Undecrypted::load(inbox, &session.user).await?,
        reactions: Reactions::load(inbox).await?,
        is_new: true,
    };
    let mut invitations = Invitations::new(settings.heartbeat * 4);
    loop {
        let batch = match &mut *uncommitted {
            Some(batch) => batch,
            empty => empty.insert(connection.next_batch(settings.heartbeat).await?),
        };
        connection.commit(batch).boxed().await?;
        *uncommitted = None;
        if std::mem::take(&mut connection.is_new) {
            if let Err(cause) = session.sign_device(settings.recovery_key.as_deref()).boxed().await {
                inbox.warn(&format!("some clients will not encrypt for the bot, whose device is unsigned: {cause:#}"));
            }
            inbox.connected(session.user.as_str());
        }
        invitations.accept_allowed(&session.client, inbox).boxed().await?;
    }
}

struct Connection<'a> {
    session: &'a Session,
    inbox: &'a dyn Inbox,
    since: Option<String>,
    undecrypted: Undecrypted,
    reactions: Reactions,
    is_new: bool,
}

impl Connection<'_> {
    async fn next_batch(&self, timeout: Duration) -> Result<Batch, ApiError> {
        match self.sync(self.since.clone(), timeout).await {
            // A homeserver that was replaced does not know the old one's token, so sync without it. If the token was
            // not the cause, this sync fails too, and the token is kept.
            Err(failure) if failure.is_bad_request() && self.is_new && self.since.is_some() => {
                let batch = self.sync(None, timeout).await?;
                self.inbox.warn(&format!(
                    "the homeserver refused the sync token ({failure}), so what was said while the bot was away is skipped"
                ));
                Ok(batch)
            }
            outcome => outcome,
        }
    }

    async fn sync(&self, since: Option<String>, timeout: Duration) -> Result<Batch, ApiError> {
        let client = &self.session.client;
        let mut filter = FilterDefinition::empty();
        filter.presence = Filter::ignore_all();
        filter.account_data = Filter::ignore_all();
        filter.room.account_data = RoomEventFilter::ignore_all();
        filter.room.ephemeral = RoomEventFilter::ignore_all();
        filter.room.timeline.limit = Some(if since.is_some() { timeline::PAGE } else { 1 }.into());
        let settings = SyncSettings::new()
            .token(since.clone().map_or(SyncToken::NoToken, SyncToken::Specific))
            .filter(filter.into())
            // A new device goes on from the old one's token, but its store knows no room yet.
            .full_state(self.is_new && !client.joined_rooms().iter().any(|room| room.is_state_fully_synced()))
            // The first response proves that the connection works, so it must not wait for new events.
            .timeout(if self.is_new { Duration::ZERO } else { timeout });
        let response = client.sync_once(settings).boxed().await?;
        self.session.is_current.store(true, Ordering::Relaxed);
        Ok(Batch { since, response })
    }

    async fn commit(&mut self, Batch { since, response }: &Batch) -> Result<(), ApiError> {
        let client = &self.session.client;
        let mut events = Vec::new();
        // Keys arrive as to-device messages, so only those can make an undecrypted message readable.
        if self.is_new || !response.to_device.is_empty() {
            for (room, decrypted) in self.undecrypted.retry(client).await {
                events.extend(self.translate(&room, &[decrypted]).await?);
            }
        }
        for (id, update) in &response.rooms.joined {
            let (Some(since), Some(room)) = (since, client.get_room(id)) else { continue };
            let new_events = timeline::new_events(&room, &update.timeline, since, self.inbox).await?;
            events.extend(self.translate(&room, &new_events).await?);
        }
        let mut state = Vec::from_iter(self.undecrypted.changed_state()?);
        state.extend(self.reactions.changed_state()?);
        if self.since.as_ref() != Some(&response.next_batch) {
            state.push(StateEntry { key: token_key(self.session), value: response.next_batch.clone() });
        }
        if !events.is_empty() || !state.is_empty() {
            self.inbox.accept(events, state).await?;
        }
        self.since = Some(response.next_batch.clone());
        Ok(())
    }

    async fn translate(&mut self, room: &Room, timeline: &[TimelineEvent]) -> Result<Vec<Event>, ApiError> {
        let bot = &self.session.user;
        let mut by_others = Vec::new();
        for item in timeline {
            if let Some(sender) = item.sender()
                && sender != *bot
                && let Ok(json) = item.raw().deserialize_as_unchecked::<Value>()
            {
                by_others.push((item, sender, json));
            }
        }
        if by_others.is_empty() {
            return Ok(Vec::new());
        }
        let context = RoomContext::of(room).await?;
        let mut edits_left = by_others.iter().filter(|(_, _, json)| is_edit(json)).count();
        let mut events = upgrades(room);
        for (item, sender, json) in by_others {
            let event = if is_edit(&json) {
                edits_left -= 1;
                if edits_left >= MAX_EDITS {
                    continue;
                }
                let edited = history::edited(room, &json).await;
                let edited = edited.inspect_err(|error| tracing::info!(%sender, "skipped an edit: {error:#}")).ok();
                edited.and_then(|json| inbound::edit(&json, &context))
            } else {
                inbound::event(&json, &context)
            };
            let Some(mut event) = event else { continue };
            event.sender.name = display_name(room, &sender).await?;
            if item.kind.is_utd() && self.inbox.is_allowed(&event.sender).await? {
                self.undecrypted.keep(room, item);
            }
            match event.kind {
                EventKind::Reaction if self.inbox.is_allowed(&event.sender).await? => self.reactions.keep(&event),
                EventKind::Delete => event = self.reactions.take_back(&event).unwrap_or(event),
                _ => {}
            }
            events.push(event);
        }
        Ok(events)
    }
}

/// The upgrades that led to a room. Only its creator can name its predecessor, and nobody can change that later.
fn upgrades(room: &Room) -> Vec<Event> {
    let rooms =
        std::iter::successors(Some(room.clone()), |room| room.client().get_room(&room.predecessor_room()?.room_id));
    let upgrade = |room: Room| {
        Some(Event::new_chat_id(&ChatId::new(room.predecessor_room()?.room_id), ChatId::new(room.room_id())))
    };
    rooms.take(MAX_UPGRADES).filter_map(upgrade).collect()
}

/// The state key of the sync token. It names the user, because the settings, and so the bot's id, may not.
fn token_key(session: &Session) -> String {
    format!("sync token of {}", session.user)
}

/// Whether the event is an edit worth a request. Bots stream their answers as edits of a notice, and those are not.
fn is_edit(json: &Value) -> bool {
    let msgtype = json["content"]["m.new_content"]["msgtype"].as_str();
    inbound::edit_target(json).is_some() && msgtype.is_some_and(|msgtype| msgtype != "m.notice")
}
