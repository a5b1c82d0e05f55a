//! `session_reset`: when a chat's next message starts a new session by itself.

use anyhow::{Result, ensure};
use hermes_base::clock;
use hermes_store::Session;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};

use crate::settings::{ResetMode, SessionResetKeys};

pub(crate) struct SessionExpiry {
    after_idle: Option<SignedDuration>,
    daily_at: Option<i8>,
    zone: TimeZone,
    /// Whether the chat is told.
    pub notifies: bool,
}

impl SessionExpiry {
    pub(crate) fn new(keys: &SessionResetKeys, zone: TimeZone) -> Result<Self> {
        let SessionResetKeys { mode, idle_minutes, at_hour, notify } = keys;
        let when_idle = matches!(mode, ResetMode::Idle | ResetMode::Both);
        let is_daily = matches!(mode, ResetMode::Daily | ResetMode::Both);
        ensure!(*idle_minutes > 0 || !when_idle, "`session_reset.idle_minutes` in config.yaml must be at least 1");
        ensure!((0..24).contains(at_hour), "`session_reset.at_hour` in config.yaml is {at_hour}; use 0 to 23");
        Ok(Self {
            after_idle: if when_idle { Some(SignedDuration::from_mins((*idle_minutes).into())) } else { None },
            daily_at: if is_daily { Some(*at_hour) } else { None },
            notifies: *notify,
            zone,
        })
    }

    /// A front end's session never expires, as its user chooses whether to go on with it.
    pub(crate) fn has_expired(&self, session: &Session) -> bool {
        if session.session_key.is_of_front_end() {
            return false;
        }
        let now = clock::now();
        let used = session.used_at();
        // The day of a time, where days begin at that hour.
        let day = |time: Timestamp, hour| {
            let time = time.to_zoned_datetime(self.zone.clone());
            if time.hour() < hour { time.date().yesterday().ok() } else { Some(time.date()) }
        };
        self.after_idle.is_some_and(|idle| now.duration_since(used) >= idle)
            || self.daily_at.is_some_and(|hour| day(used, hour) < day(now, hour))
    }
}
