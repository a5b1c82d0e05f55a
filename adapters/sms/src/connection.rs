//! Receives texts. Twilio's list of messages has them all, and the webhook only brings them sooner.
//!
//! Invariant: the cursor moves only with the list, and is stored with the events, so a text whose webhook was lost is
//! found there. A webhook is answered only once its text is stored.

use std::{collections::VecDeque, convert::Infallible, sync::Once, time::Duration};

use hermes_adapter::{
    Disconnect, Inbox, StateEntry,
    webhook::{IntoResponse, Method, Request, Response, StatusCode},
};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};
use tracing::warn;

use crate::{
    api::{Api, Dated, Message},
    failures,
    inbound::Incoming,
    settings::{WEBHOOK_URL, is_sid},
    signature::Fields,
};

const KEY: &str = "cursor";
const MAX_BODY: usize = 64 << 10;
const MAX_PAGES: usize = 25;
const MAX_TAKEN: usize = 200;
/// A text can show in the list later than its date says, so each reading goes this far back into the one before.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);
/// Twilio gives a webhook up within seconds, so a request for an older text than this is not Twilio's own.
const MAX_WEBHOOK_AGE: SignedDuration = SignedDuration::from_hours(24);
const AGE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
struct Cursor {
    /// What the number received before the bot's first start is not answered.
    first_start: Timestamp,
    read_at: Timestamp,
    /// The last texts that were passed on, newest first. The core keeps no record of a stranger's, and would turn them
    /// away again at each reading.
    taken: VecDeque<String>,
}

struct Connection<'a> {
    api: &'a Api,
    inbox: &'a dyn Inbox,
    cursor: Mutex<Cursor>,
    signature_warning: Once,
}

pub(crate) async fn run(api: &Api, inbox: &dyn Inbox, heartbeat: Duration) -> Result<Infallible, Disconnect> {
    let connection = Connection::open(api, inbox).await?;
    // Requests wait while the list is read, so that older texts come first and none falls between the two.
    let webhook = match &api.settings.webhook {
        Some(webhook) => Some((webhook.endpoint.listen(MAX_BODY).await?, &webhook.url)),
        None => None,
    };
    connection.catch_up().await?;
    inbox.connected(&api.settings.number);

    let slow = heartbeat * 4;
    let receive = async {
        let Some((route, url)) = webhook else {
            loop {
                sleep(heartbeat / 3).await;
                connection.catch_up().await?;
            }
        };
        tokio::select! {
            never = route.serve(|request| connection.answer(request, url)) => Ok(never),
            ended = repeat(slow, || connection.catch_up()) => ended,
        }
    };
    tokio::select! {
        ended = receive => ended,
        ended = repeat(slow, || connection.report_failures()) => ended,
    }
}

/// Repeats a task whose failure is no reason to stop receiving, unless the credentials are rejected.
async fn repeat<F>(interval: Duration, task: impl Fn() -> F) -> Result<Infallible, Disconnect>
where
    F: Future<Output = Result<(), Disconnect>>,
{
    loop {
        sleep(interval).await;
        match task().await {
            Ok(()) => {}
            Err(rejected @ Disconnect::Rejected(_)) => return Err(rejected),
            Err(cause) => warn!("sms: could not read the list of messages: {cause}"),
        }
    }
}

impl<'a> Connection<'a> {
    async fn open(api: &'a Api, inbox: &'a dyn Inbox) -> Result<Self, Disconnect> {
        let cursor = match inbox.load_state(KEY).await?.and_then(|json| serde_json::from_str(&json).ok()) {
            Some(cursor) => cursor,
            None => {
                let now = api.now().await?;
                let cursor = Cursor { first_start: now, read_at: now, taken: VecDeque::new() };
                inbox.accept(Vec::new(), vec![cursor.entry()?]).await?;
                cursor
            }
        };
        Ok(Self { api, inbox, cursor: Mutex::new(cursor), signature_warning: Once::new() })
    }

    async fn catch_up(&self) -> Result<(), Disconnect> {
        let Cursor { first_start, read_at, taken } = self.cursor.lock().await.clone();
        let since = (read_at - OVERLAP).to_string();
        let query = [("To", self.api.settings.number.as_str()), ("DateSent>", &since), ("PageSize", "200")];
        let Dated { now, body: mut page } = self.api.list(&query).await?;
        let mut messages = std::mem::take(&mut page.messages);
        for _ in 1..MAX_PAGES {
            let Some(uri) = &page.next_page_uri else { break };
            page = self.api.next_page(uri).await?;
            messages.append(&mut page.messages);
        }
        if page.next_page_uri.is_some() {
            self.inbox
                .warn(&format!("only the last {} texts were read, and earlier ones go unanswered", messages.len()));
        }

        // An MMS is `receiving` until its files are there.
        messages.retain(|message| {
            message.direction.as_deref() == Some("inbound")
                && message.status.as_deref() != Some("receiving")
                && message.created_at().is_some_and(|time| time >= first_start)
                && is_sid(&message.sid)
                && !taken.contains(&message.sid)
        });
        messages.reverse();
        messages.sort_by_cached_key(Message::created_at);
        let mut texts = Vec::new();
        for message in messages {
            texts.push(Incoming::listed(self.api, message).await?);
        }
        Ok(self.store(texts, Some(now)).await?)
    }

    async fn report_failures(&self) -> Result<(), Disconnect> {
        let now = self.cursor.lock().await.read_at;
        failures::report(self.api, self.inbox, now).await
    }

    async fn answer(&self, request: Request, url: &str) -> Response {
        if request.method != Method::POST {
            return StatusCode::METHOD_NOT_ALLOWED.into_response();
        }
        let (settings, fields) = (&self.api.settings, Fields::parse(&request.body));
        if !fields.are_signed(request.header("x-twilio-signature"), &settings.token, url) {
            self.warn_of_signature(&request);
            return StatusCode::FORBIDDEN.into_response();
        }
        // The account's other numbers may share the address.
        let is_ours = fields.get("AccountSid") == settings.account && fields.get("To") == settings.number;
        let text = Incoming::posted(&fields);
        if is_ours
            && is_sid(&text.sid)
            && !self.is_replayed(&text.sid).await
            && let Err(cause) = self.store(vec![text], None).await
        {
            warn!("sms: could not store a text: {cause:#}");
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        }
        // Twilio would text a body of any other type to the sender.
        ([("content-type", "text/xml")], "<Response/>").into_response()
    }

    fn warn_of_signature(&self, request: &Request) {
        if request.header("x-twilio-signature").is_empty() {
            return;
        }
        let remedy = match request.header("x-twilio-webhooks-signature-settings") {
            "" => format!("{WEBHOOK_URL} must be exactly the address in Twilio's console"),
            _ => "it is signed with a shared key, so have Twilio sign with the Auth Token".into(),
        };
        self.signature_warning.call_once(|| self.inbox.warn(&format!("a webhook had a wrong signature; {remedy}")));
    }

    /// A signature holds no time, and the core forgets a message's id after a week, so Twilio is asked for the date.
    async fn is_replayed(&self, sid: &str) -> bool {
        let path = format!("/Messages/{sid}.json");
        let Ok(Ok(Dated { now, body })) = timeout(AGE_TIMEOUT, self.api.get::<Message>(&path, &[])).await else {
            return false;
        };
        body.created_at().is_some_and(|time| now.duration_since(time) > MAX_WEBHOOK_AGE)
    }

    /// An empty reading writes nothing. After a restart the stored cursor then reads further back, and finds no more.
    async fn store(&self, mut texts: Vec<Incoming>, read_at: Option<Timestamp>) -> anyhow::Result<()> {
        let mut cursor = self.cursor.lock().await;
        let mut next = Cursor { read_at: read_at.unwrap_or(cursor.read_at), ..cursor.clone() };
        texts.retain(|text| !next.taken.contains(&text.sid));
        if !texts.is_empty() {
            texts.iter().for_each(|text| next.taken.push_front(text.sid.clone()));
            next.taken.truncate(MAX_TAKEN);
            let events = texts.into_iter().filter_map(Incoming::into_event).collect();
            self.inbox.accept(events, vec![next.entry()?]).await?;
        }
        *cursor = next;
        Ok(())
    }
}

impl Cursor {
    fn entry(&self) -> anyhow::Result<StateEntry> {
        Ok(StateEntry { key: KEY.into(), value: serde_json::to_string(self)? })
    }
}
