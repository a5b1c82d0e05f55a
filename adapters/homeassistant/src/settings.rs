//! The variables that Home Assistant reads.

use std::{collections::BTreeSet, num::NonZeroU16, time::Duration};

use anyhow::{Result, ensure};
use hermes_adapter::{Vars, wording};

pub(crate) const URL: &str = "HASS_URL";
pub(crate) const TOKEN: &str = "HASS_TOKEN";
pub(crate) const WATCH_ENTITIES: &str = "HASS_WATCH_ENTITIES";
pub(crate) const WATCH_DOMAINS: &str = "HASS_WATCH_DOMAINS";
pub(crate) const NOTIFY_SERVICE: &str = "HASS_NOTIFY_SERVICE";

pub(crate) const VARIABLES: &[&str] = &[
    WATCH_ENTITIES,
    WATCH_DOMAINS,
    "HASS_WATCH_ALL",
    "HASS_IGNORE_ENTITIES",
    "HASS_REPORT_UNAVAILABLE",
    "HASS_COOLDOWN_SECONDS",
    "HASS_REPORTS_PER_HOUR",
    NOTIFY_SERVICE,
];

pub(crate) struct Settings {
    /// Without a final slash.
    pub url: String,
    pub token: String,
    pub watch: Watch,
    /// The least time between two reports of one entity.
    pub cooldown: Duration,
    pub reports_per_hour: u32,
    /// The service of the domain `notify` that takes the place of persistent notifications.
    pub notify_service: Option<String>,
}

/// Which changes the agent is told of.
pub(crate) struct Watch {
    pub entities: BTreeSet<String>,
    domains: BTreeSet<String>,
    ignored: BTreeSet<String>,
    all: bool,
    reports_unavailable: bool,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let url = vars.origin(URL)?.unwrap_or_else(|| "http://homeassistant.local:8123".into());
        ensure!(
            url.starts_with("http"),
            wording!("{URL} must start with http:// or https://", "{URL} 应以 http:// 或 https:// 开头")
        );
        let notify_service = vars.get(NOTIFY_SERVICE).map(|name| name.trim_start_matches("notify.").to_owned());
        ensure!(
            notify_service.iter().all(|name| name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))),
            wording!(
                "{NOTIFY_SERVICE} must be a service's name, such as notify.mobile_app_pixel",
                "{NOTIFY_SERVICE} 应为服务的名称，例如 notify.mobile_app_pixel"
            )
        );
        let cooldown = vars.parse::<u32>("HASS_COOLDOWN_SECONDS", "a number of seconds")?;
        let reports_per_hour = vars.parse::<NonZeroU16>("HASS_REPORTS_PER_HOUR", "a number from 1 to 65535")?;
        Ok(Self {
            url,
            token: vars.require(TOKEN)?.to_owned(),
            watch: Watch::read(vars)?,
            cooldown: Duration::from_secs(cooldown.unwrap_or(30).into()),
            reports_per_hour: reports_per_hour.map_or(30, NonZeroU16::get).into(),
            notify_service,
        })
    }
}

impl Watch {
    fn read(vars: &Vars) -> Result<Self> {
        let names = |variable| vars.list(variable).into_iter().map(str::to_lowercase).collect::<BTreeSet<_>>();
        let (entities, domains) = (names(WATCH_ENTITIES), names(WATCH_DOMAINS));
        Ok(Self {
            all: vars.flag("HASS_WATCH_ALL")? == Some(true) && entities.is_empty() && domains.is_empty(),
            entities,
            domains,
            ignored: names("HASS_IGNORE_ENTITIES"),
            reports_unavailable: vars.flag("HASS_REPORT_UNAVAILABLE")? == Some(true),
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.all && self.entities.is_empty() && self.domains.is_empty()
    }

    pub(crate) fn has_entity(&self, entity: &str) -> bool {
        let is_in_domain = entity.split_once('.').is_some_and(|(domain, _)| self.domains.contains(domain));
        (self.all || is_in_domain || self.entities.contains(entity)) && !self.ignored.contains(entity)
    }

    /// A restart sends many entities through these two states and back.
    pub(crate) fn has_state(&self, value: &str) -> bool {
        self.reports_unavailable || !matches!(value, "unavailable" | "unknown")
    }
}
