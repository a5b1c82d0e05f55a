//! The wall clock. Everything that is stored or scheduled reads it here.

use std::{ffi::OsString, sync::LazyLock};

use jiff::{SignedDuration, Timestamp, ZonedDateTime, tz::TimeZone};

pub fn now() -> Timestamp {
    Timestamp::now().checked_add(shift()).unwrap_or(Timestamp::MAX)
}

/// Tests set the clock of a debug build, by the seconds in the file that `HERMES_TEST_CLOCK` names.
fn shift() -> SignedDuration {
    static FILE: LazyLock<Option<OsString>> = LazyLock::new(|| std::env::var_os("HERMES_TEST_CLOCK"));
    let seconds = || std::fs::read_to_string(FILE.as_ref()?).ok()?.parse().ok();
    SignedDuration::from_secs(cfg!(debug_assertions).then(seconds).flatten().unwrap_or(0))
}

pub fn now_in(zone: &TimeZone) -> ZonedDateTime {
    now().to_zoned_datetime(zone.clone())
}

/// The date and the time of day in `zone`, for a list that people read.
pub fn minute(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%F %H:%M").to_string()
}

/// ISO 8601 with the zone's offset, to the second.
pub fn iso(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}
