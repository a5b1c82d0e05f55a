//! The loop of syncs.
//!
//! Invariant: the token that the next sync starts from is committed together with the events that came before it.

use std::{convert::Infallible, sync::atomic::Ordering, time::Duration};

use anyhow::Context;
use futures_util::FutureExt;
use hermes_adapter::{ChatKind, Event, Inbox, Note};
use matrix_sdk::{
    Room, RoomMemberships,
    config::{SyncSettings, SyncToken},
    deserialized_responses::TimelineEvent,
    ruma::{
        UserId,
        api::client::filter::{Filter, FilterDefinition, RoomEventFilter},
    },
    sync::SyncResponse,
};

use crate::{
    inbound::{self, Surroundings},
    invitations::Invitations,
    locked::Locked,
    session::Session,
    settings::Settings,
    timeline,
    wire::Fault,
};

/// The answer to one sync.
pub struct Batch {
    /// There is none on the first start, when all that the rooms hold is history.
    since: Option<String>,
    response: SyncResponse,
}

pub async fn run(session: &Session, settings: &Settings, inbox: &dyn Inbox) -> Result<Infallible, Fault> {
    let mut uncommitted = session.uncommitted.lock().await;
    let mut connection = Connection {
        session,
        inbox,
        since: inbox.recall(&token_key(session)).await?,
        locked: Locked::recall(inbox, &session.user).await?,
        is_new: true,
    };
    let mut invitations = Invitations::new(settings.heartbeat * 4);
    loop {
        let batch = match &mut *uncommitted {
            Some(batch) => batch,
            empty => empty.insert(connection.sync(settings.heartbeat).await?),
        };
        connection.commit(batch).boxed().await?;
        *uncommitted = None;
        if std::mem::take(&mut connection.is_new) {
            if let Err(cause) = session.sign_device(settings.recovery_key.as_deref()).boxed().await {
                inbox.warn(&format!("some clients will not encrypt for the bot, whose device is unsigned: {cause:#}"));
            }
            inbox.connected(session.user.as_str());
        }
        invitations.answer(&session.client, inbox).boxed().await?;
    }
}

struct Connection<'a> {
    session: &'a Session,
    inbox: &'a dyn Inbox,
    since: Option<String>,
    locked: Locked,
    is_new: bool,
}

impl Connection<'_> {
    async fn sync(&self, patience: Duration) -> Result<Batch, Fault> {
        let client = &self.session.client;
        let mut filter = FilterDefinition::empty();
        filter.presence = Filter::ignore_all();
        filter.account_data = Filter::ignore_all();
        filter.room.account_data = RoomEventFilter::ignore_all();
        filter.room.ephemeral = RoomEventFilter::ignore_all();
        filter.room.timeline.limit = Some(if self.since.is_some() { timeline::PAGE } else { 1 }.into());
        let settings = SyncSettings::new()
            .token(self.since.clone().map_or(SyncToken::NoToken, SyncToken::Specific))
            .filter(filter.into())
            // A new device goes on from the old one's token, but its store knows no room yet.
            .full_state(self.is_new && !client.joined_rooms().iter().any(|room| room.is_state_fully_synced()))
            // The first answer proves the connection, so it must not wait for news.
            .timeout(if self.is_new { Duration::ZERO } else { patience });
        let response = client.sync_once(settings).boxed().await?;
        self.session.is_current.store(true, Ordering::Relaxed);
        Ok(Batch { since: self.since.clone(), response })
    }

    async fn commit(&mut self, Batch { since, response }: &Batch) -> Result<(), Fault> {
        let client = &self.session.client;
        let mut events = Vec::new();
        // Keys come as messages to the device.
        if self.is_new || !response.to_device.is_empty() {
            for (room, unlocked) in self.locked.retry(client).await {
                events.extend(self.translate(&room, &[unlocked]).await?);
            }
        }
        for (id, update) in &response.rooms.joined {
            let (Some(since), Some(room)) = (since, client.get_room(id)) else { continue };
            let news = timeline::news(&room, &update.timeline, since, self.inbox).await?;
            events.extend(self.translate(&room, &news).await?);
        }
        let mut notes = Vec::from_iter(self.locked.changed_note()?);
        if self.since.as_ref() != Some(&response.next_batch) {
            notes.push(Note { key: token_key(self.session), value: response.next_batch.clone() });
        }
        if !events.is_empty() || !notes.is_empty() {
            self.inbox.accept(events, notes).await?;
        }
        self.since = Some(response.next_batch.clone());
        Ok(())
    }

    async fn translate(&mut self, room: &Room, timeline: &[TimelineEvent]) -> Result<Vec<Event>, Fault> {
        let bot = &self.session.user;
        let senders = timeline.iter().filter_map(|item| Some((item, item.sender()?)));
        let by_others: Vec<_> = senders.filter(|(_, sender)| sender != bot).collect();
        if by_others.is_empty() {
            return Ok(Vec::new());
        }
        // Someone who is only invited counts, because they can read what is said meanwhile.
        let members = self.session.client.state_store().get_user_ids(room.room_id(), RoomMemberships::ACTIVE).await;
        let is_pair = members.context("cannot read the room's members")?.len() == 2;
        let surroundings = Surroundings {
            room: room.room_id(),
            room_name: room.name(),
            kind: if is_pair { ChatKind::Direct } else { ChatKind::Group },
            bot,
            bot_name: display_name(room, bot).await?,
        };
        let mut events = Vec::new();
        for (item, sender) in by_others {
            let Some(mut event) = inbound::event(item.raw().json().get(), &surroundings) else { continue };
            event.sender.name = display_name(room, &sender).await?;
            if item.kind.is_utd() && self.inbox.admits(&event.sender).await? {
                self.locked.keep(room, item);
            }
            events.push(event);
        }
        Ok(events)
    }
}

/// The settings need not name the user, so the key does.
fn token_key(session: &Session) -> String {
    format!("sync token of {}", session.user)
}

async fn display_name(room: &Room, user: &UserId) -> Result<Option<String>, Fault> {
    Ok(room.get_member_no_sync(user).boxed().await?.and_then(|member| member.display_name().map(Into::into)))
}
