//! Looks in a chat for a part whose outcome is unknown, so that no labelled copy follows one that has arrived.

use std::time::{Duration, SystemTime};

use hermes_adapter::{Adapter, Form, Outgoing, ReadBack};
use jiff::Timestamp;
use tokio::time::timeout;
use tracing::warn;

const TIMEOUT: Duration = Duration::from_secs(30);

/// `in_form` gives the message as it was tried. Each form has its own key, and the store does not say which was used,
/// so the part is absent only if both are. Gives the form in which it looked last.
pub(crate) async fn look(
    adapter: &dyn Adapter,
    in_form: impl Fn(Form) -> Outgoing,
    since: Timestamp,
) -> (ReadBack, Form) {
    let since = SystemTime::UNIX_EPOCH + since.as_duration().unsigned_abs();
    for form in [Form::Rich, Form::Plain] {
        let message = in_form(form);
        let found = timeout(TIMEOUT, adapter.read_back(&message, since)).await;
        match found.map_err(anyhow::Error::from).flatten() {
            Ok(ReadBack::Absent) => {}
            Ok(found) => return (found, form),
            Err(error) => {
                warn!("could not see whether a message has arrived: {error:#}");
                return (ReadBack::Unknown, form);
            }
        }
    }
    (ReadBack::Absent, Form::Plain)
}
