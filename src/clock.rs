//! The wall clock. Everything that is stored or scheduled reads it here.

use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};

pub fn now() -> Timestamp {
    Timestamp::now()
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
