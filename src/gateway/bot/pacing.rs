//! How fast a bot may write to its platform, and how fast people may write to it.

use std::{
    collections::{HashMap, VecDeque},
    num::NonZeroU32,
    time::{Duration, Instant},
};

use anyhow::Result;
use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota, RateLimiter};
use hermes_adapter::{Address, Capabilities, ChatId, ChatKind, Pace, UserId};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

/// The most messages that are in flight to one platform.
const MAX_SENDS: usize = 32;
const HOUR: Duration = Duration::from_hours(1);

pub(crate) struct SendPacing {
    /// There are none if rate limits are off.
    rates: Option<SendRates>,
    in_flight: Semaphore,
}

struct SendRates {
    direct: DefaultKeyedRateLimiter<ChatId>,
    group: DefaultKeyedRateLimiter<ChatId>,
    overall: DefaultDirectRateLimiter,
}

pub(crate) struct SenderRates {
    /// By the limit that is counted against. So a reload gives nobody a fresh allowance, unless it changes the limit.
    members: Mutex<HashMap<NonZeroU32, DefaultKeyedRateLimiter<UserId>>>,
    rejections: DefaultKeyedRateLimiter<UserId>,
    /// The platform's limit for every sender. There is none if rate limits are off.
    max_per_hour: Option<u32>,
    /// When each sender's messages of the last hour were taken, oldest first.
    last_hour: Mutex<HashMap<UserId, VecDeque<Instant>>>,
}

#[derive(Clone, Copy)]
pub(crate) enum MemberRate {
    Within,
    Exceeded { should_tell: bool },
}

impl SendPacing {
    pub(crate) fn new(capabilities: &Capabilities, has_rate_limits: bool) -> Self {
        let rates = SendRates {
            direct: RateLimiter::keyed(quota(capabilities.direct_pace)),
            group: RateLimiter::keyed(quota(capabilities.group_pace)),
            overall: RateLimiter::direct(quota(capabilities.overall_pace)),
        };
        Self { rates: if has_rate_limits { Some(rates) } else { None }, in_flight: Semaphore::new(MAX_SENDS) }
    }

    /// Waits until one more message may go to this chat.
    pub(crate) async fn acquire(&self, to: &Address) -> Result<SemaphorePermit<'_>> {
        if let Some(rates) = &self.rates {
            rates.of(to).until_key_ready(&to.place.chat).await;
            rates.overall.until_ready().await;
        }
        Ok(self.in_flight.acquire().await?)
    }

    /// Counts one more message to this chat, but only if that needs no waiting.
    pub(crate) fn try_acquire(&self, to: &Address) -> bool {
        let is_free =
            |rates: &SendRates| rates.overall.check().is_ok() && rates.of(to).check_key(&to.place.chat).is_ok();
        self.in_flight.available_permits() > 0 && self.rates.as_ref().is_none_or(is_free)
    }

    pub(crate) fn forget_idle(&self) {
        if let Some(rates) = &self.rates {
            rates.direct.retain_recent();
            rates.group.retain_recent();
        }
    }
}

impl SendRates {
    fn of(&self, to: &Address) -> &DefaultKeyedRateLimiter<ChatId> {
        if to.kind == Some(ChatKind::Direct) { &self.direct } else { &self.group }
    }
}

impl SenderRates {
    pub(crate) fn new(capabilities: &Capabilities, has_rate_limits: bool) -> Self {
        Self {
            members: Mutex::default(),
            rejections: RateLimiter::keyed(Quota::per_minute(NonZeroU32::MIN)),
            max_per_hour: capabilities.max_messages_per_hour.filter(|_| has_rate_limits),
            last_hour: Mutex::default(),
        }
    }

    /// Counts a message against the platform's hourly limit. False, and not counted, if the sender has reached it.
    pub(crate) fn is_within_hourly_limit(&self, sender: &UserId) -> bool {
        let Some(limit) = self.max_per_hour else { return true };
        let mut last_hour = self.last_hour.lock();
        let times = last_hour.entry(sender.clone()).or_default();
        times.retain(|time| time.elapsed() < HOUR);
        let is_within = times.len() < limit as usize;
        if is_within {
            times.push_back(Instant::now());
        }
        is_within
    }

    pub(crate) fn count_member_message(&self, member: &UserId, per_minute: Option<NonZeroU32>) -> MemberRate {
        let Some(per_minute) = per_minute else { return MemberRate::Within };
        let mut members = self.members.lock();
        let limiter = members.entry(per_minute).or_insert_with(|| RateLimiter::keyed(Quota::per_minute(per_minute)));
        match limiter.check_key(member) {
            Ok(()) => MemberRate::Within,
            Err(_) => MemberRate::Exceeded { should_tell: self.should_report_rejection(member) },
        }
    }

    /// True at most once a minute for each person who is rejected, so that they can fill neither the log nor a chat.
    pub(crate) fn should_report_rejection(&self, person: &UserId) -> bool {
        self.rejections.check_key(person).is_ok()
    }

    pub(crate) fn forget_idle(&self) {
        self.rejections.retain_recent();
        self.last_hour.lock().retain(|_, times| times.back().is_some_and(|time| time.elapsed() < HOUR));
        self.members.lock().retain(|_, limiter| {
            limiter.retain_recent();
            !limiter.is_empty()
        });
    }
}

fn quota(pace: Pace) -> Quota {
    let steady = Quota::with_period(pace.every).unwrap_or(Quota::per_second(NonZeroU32::MAX));
    steady.allow_burst(NonZeroU32::new(pace.burst).unwrap_or(NonZeroU32::MIN))
}
