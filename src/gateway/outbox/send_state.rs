//! What is assumed of a part during an attempt, and what is done after each kind of error. Nothing here does I/O.

use std::time::Duration;

use hermes_adapter::{Form, SendError};
use hermes_store::SendState;
use jiff::{SignedDuration, Timestamp};

/// A message that has failed for this long is marked as failed, once it has had a few tries in this process.
pub(crate) const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(24);
pub(crate) const FEW_TRIES: u32 = 10;
/// How often a part is sent again with the label of a possible repeat. Once is too few, as that try can be lost too.
const MAX_LABELLED_TRIES: u8 = 3;
/// This guards against an adapter or a platform that would hold a chat's queue for ever.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Debug, PartialEq)]
pub(crate) enum AfterError {
    /// Try again after this wait.
    Retry(Duration),
    /// The part has not arrived. Try again at once, without markup.
    RetryPlain,
    /// The part has not arrived, and may not be sent until a person writes in the chat.
    Hold,
    GiveUp(String),
}

/// What must be assumed of a part if the next attempt gets no answer. Nothing if there may be no further attempt.
pub(crate) fn during_attempt(state: SendState, now: Timestamp, key_lifetime: Option<Duration>) -> Option<SendState> {
    match state {
        SendState::Unsent => Some(SendState::UnknownSince(now)),
        SendState::UnknownSince(since) if is_key_valid(since, now, key_lifetime) => Some(state),
        SendState::UnknownSince(_) => Some(SendState::Labelled(1)),
        SendState::Labelled(tries) if tries < MAX_LABELLED_TRIES => Some(SendState::Labelled(tries + 1)),
        SendState::Labelled(_) => None,
    }
}

/// Whether the platform still drops a repeat of what was first sent at `since` under the same key.
pub(crate) fn is_key_valid(since: Timestamp, now: Timestamp, key_lifetime: Option<Duration>) -> bool {
    key_lifetime.is_some_and(|lifetime| now.duration_since(since).unsigned_abs() < lifetime)
}

/// `failures` counts this error too, `age` is the message's, and `backoff` is the wait unless the platform asks for
/// more.
pub(crate) fn after_error(
    error: &SendError,
    form: Form,
    failures: u32,
    age: SignedDuration,
    backoff: Duration,
) -> AfterError {
    let has_had_tries = failures >= FEW_TRIES;
    match error {
        SendError::Markup(_) if form == Form::Rich => AfterError::RetryPlain,
        SendError::Markup(_) | SendError::Rejected(_) => AfterError::GiveUp(error.to_string()),
        SendError::WindowClosed(_) => AfterError::Hold,
        SendError::Unclassified(_) if has_had_tries => AfterError::GiveUp(error.to_string()),
        _ if has_had_tries && age > GIVE_UP_AFTER => AfterError::GiveUp(format!("it kept failing for a day: {error}")),
        SendError::Retry { wait: Some(asked), .. } => AfterError::Retry(backoff.max(*asked).min(LONGEST_WAIT)),
        SendError::Retry { wait: None, .. } | SendError::Unclassified(_) | SendError::Unknown(_) => {
            AfterError::Retry(backoff)
        }
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::{AfterError::*, *};

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_part_that_may_have_arrived_goes_unlabelled_only_while_its_key_is_valid_and_then_three_times() {
        let sent = Timestamp::UNIX_EPOCH;
        let at = |seconds| Timestamp::from_second(seconds).unwrap();
        let lifetime = Some(60 * SECOND);
        let unknown = during_attempt(SendState::Unsent, sent, lifetime).unwrap();
        assert!(unknown == SendState::UnknownSince(sent));
        assert!(during_attempt(unknown, at(59), lifetime) == Some(unknown));
        // The key has expired, the clock was set back, or the platform has no keys.
        for (now, lifetime) in [(at(60), lifetime), (at(-60), lifetime), (sent, None)] {
            let states = std::iter::successors(Some(unknown), |state| during_attempt(*state, now, lifetime));
            assert!(states.skip(1).eq([1, 2, 3].map(SendState::Labelled)));
        }
    }

    #[test]
    fn each_error_is_retried_as_long_as_it_may_pass() {
        let retry = |seconds: u32| SendError::Retry { wait: Some(seconds * SECOND), cause: anyhow!("no") };
        let error = |kind: fn(anyhow::Error) -> SendError| kind(anyhow!("no"));
        let gives_up = || GiveUp("no".into());
        let too_old = || GiveUp("it kept failing for a day: no".into());
        for (error, form, failures, hours, expected) in [
            (retry(0), Form::Rich, 99, 24, Retry(SECOND)),
            (retry(5), Form::Rich, 9, 25, Retry(5 * SECOND)),
            (retry(9999), Form::Rich, 1, 0, Retry(LONGEST_WAIT)),
            (retry(5), Form::Rich, 10, 25, too_old()),
            (error(SendError::Unknown), Form::Rich, 99, 0, Retry(SECOND)),
            (error(SendError::Unknown), Form::Rich, 10, 25, too_old()),
            (error(SendError::Unclassified), Form::Rich, 9, 0, Retry(SECOND)),
            (error(SendError::Unclassified), Form::Rich, 10, 0, gives_up()),
            (error(SendError::Markup), Form::Rich, 10, 25, RetryPlain),
            (error(SendError::Markup), Form::Plain, 1, 0, gives_up()),
            (error(SendError::Rejected), Form::Rich, 1, 0, gives_up()),
            (error(SendError::WindowClosed), Form::Rich, 10, 25, Hold),
        ] {
            let age = SignedDuration::from_hours(hours);
            assert_eq!(after_error(&error, form, failures, age, SECOND), expected, "{error:?} {failures} {hours}");
        }
    }
}
