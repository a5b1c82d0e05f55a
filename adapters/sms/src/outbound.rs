//! Sends a text, and looks for one whose response was lost.

use std::{
    collections::VecDeque,
    time::{Duration, SystemTime},
};

use hermes_adapter::{MessageId, Outgoing, ReadBack, SendError};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::{
    api::{Api, Dated, Message},
    markup,
};

const PAGE_SIZE: usize = 50;
const TRIAL_PREFIX: &str = "Sent from your Twilio trial account - ";

pub(crate) struct Outbound {
    /// The last texts that Twilio confirmed. A later one with the same words must not be taken for one of them.
    confirmed: Mutex<VecDeque<String>>,
    /// How long a new message may take to show in the list.
    listing_delay: Duration,
}

impl Outbound {
    pub(crate) fn new(listing_delay: Duration) -> Self {
        Self { confirmed: Mutex::default(), listing_delay }
    }

    pub(crate) async fn send(&self, api: &Api, message: &Outgoing) -> Result<MessageId, SendError> {
        let created = api.create(message.to.place.chat.as_str(), &markup::render(&message.body)).await?;
        Ok(self.confirm(&created))
    }

    pub(crate) async fn read_back(&self, api: &Api, message: &Outgoing, since: SystemTime) -> anyhow::Result<ReadBack> {
        sleep(self.listing_delay).await;
        // A text that is still queued has no date of sending, so a filter on that date could hide it.
        let (to, size) = (message.to.place.chat.as_str(), PAGE_SIZE.to_string());
        let Dated { now, body: page } =
            api.list(&[("From", &api.settings.number), ("To", to), ("PageSize", &size)]).await?;
        // Twilio's dates are in whole seconds.
        let start = now.checked_sub(since.elapsed()? + Duration::from_secs(1))?;
        let is_earlier = |sent: &Message| sent.created_at().is_some_and(|time| time < start);
        let confirmed = self.confirmed.lock().clone();
        let candidates: Vec<_> =
            page.messages.iter().filter(|sent| !is_earlier(sent) && !confirmed.contains(&sent.sid)).collect();

        let text = markup::render(&message.body);
        if let Some(found) = candidates.iter().find(|sent| words(sent) == text.trim()) {
            return Ok(ReadBack::Arrived(Some(self.confirm(found))));
        }
        // An account can have Twilio erase the words of its messages.
        let are_readable = candidates.iter().all(|sent| !words(sent).is_empty());
        let is_complete = page.next_page_uri.is_none() || page.messages.iter().any(is_earlier);
        Ok(if are_readable && is_complete { ReadBack::Absent } else { ReadBack::Unknown })
    }

    fn confirm(&self, sent: &Message) -> MessageId {
        let mut confirmed = self.confirmed.lock();
        confirmed.truncate(PAGE_SIZE);
        confirmed.push_front(sent.sid.clone());
        MessageId::new(&sent.sid)
    }
}

fn words(sent: &Message) -> &str {
    let body = sent.body.as_deref().unwrap_or_default();
    body.strip_prefix(TRIAL_PREFIX).unwrap_or(body).trim()
}
