//! The time in an id: its bits from the 23rd up count the milliseconds since the start of 2015.

use std::time::{Duration, SystemTime};

const EPOCH: Duration = Duration::from_secs(1_420_070_400);
const TIME_SHIFT: u32 = 22;

/// The lowest id that is made at `time`.
pub(crate) fn at(time: SystemTime) -> u64 {
    span(time.duration_since(SystemTime::UNIX_EPOCH + EPOCH).unwrap_or_default())
}

/// By how much ids grow in `duration`.
pub(crate) const fn span(duration: Duration) -> u64 {
    (duration.as_millis() as u64) << TIME_SHIFT
}

pub(crate) fn time_of(id: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + EPOCH + Duration::from_millis(id >> TIME_SHIFT)
}
