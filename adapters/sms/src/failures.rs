//! Texts that Twilio accepted and then could not deliver. They are read from the list, which needs no public address.

use hermes_adapter::{Disconnect, Inbox, StateEntry};
use jiff::{SignedDuration, Timestamp};

use crate::api::{Api, ApiError, Message, explain};

const KEY: &str = "failures";
/// Twilio tries a text for ten hours.
const PERIOD: SignedDuration = SignedDuration::from_hours(11);

/// The failures among the last hundred texts, newest first.
pub(crate) async fn recent(api: &Api, now: Timestamp) -> Result<Vec<Message>, ApiError> {
    let since = (now - PERIOD).to_string();
    let page = api.list(&[("From", &api.settings.number), ("DateSent>", &since), ("PageSize", "100")]).await?.body;
    let has_failed = |message: &Message| matches!(message.status.as_deref(), Some("failed" | "undelivered"));
    Ok(page.messages.into_iter().filter(has_failed).collect())
}

/// Warns of each failure once.
pub(crate) async fn report(api: &Api, inbox: &dyn Inbox, now: Timestamp) -> Result<(), Disconnect> {
    let failures = recent(api, now).await?;
    if failures.is_empty() {
        return Ok(());
    }
    let reported = inbox.load_state(KEY).await?.unwrap_or_default();
    let new: Vec<_> = failures.iter().rev().filter(|failure| !reported.contains(&failure.sid)).collect();
    for failure in &new {
        let (to, code) = (failure.to.as_deref().unwrap_or_default(), failure.error_code.unwrap_or_default());
        let cause = explain(code).map_or_else(|| format!("see twilio.com/docs/api/errors/{code}"), String::from);
        inbox.warn(&format!("a text to {to} was not delivered (error {code}): {cause}"));
    }
    if !new.is_empty() {
        let value = failures.iter().map(|failure| failure.sid.as_str()).collect::<Vec<_>>().join(",");
        inbox.accept(Vec::new(), vec![StateEntry { key: KEY.into(), value }]).await?;
    }
    Ok(())
}
