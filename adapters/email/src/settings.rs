//! The variables that email reads.

use std::{
    net::IpAddr,
    num::{NonZeroU16, NonZeroU32},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use hermes_adapter::{Vars, wording};

use crate::{
    address::{domain_of, normal_address},
    auth_results::Verifier,
    providers,
};

pub(crate) const ADDRESS: &str = "EMAIL_ADDRESS";
pub(crate) const PASSWORD: &str = "EMAIL_PASSWORD";
pub(crate) const IMAP_HOST: &str = "EMAIL_IMAP_HOST";
pub(crate) const SMTP_HOST: &str = "EMAIL_SMTP_HOST";
pub(crate) const AUTHSERV_ID: &str = "EMAIL_AUTHSERV_ID";
pub(crate) const TRUST_FROM_HEADER: &str = "EMAIL_TRUST_FROM_HEADER";
pub(crate) const ALIASES: &str = "EMAIL_ALIASES";

pub(crate) const VARIABLES: &[&str] = &[
    "EMAIL_IMAP_PORT",
    "EMAIL_IMAP_SECURITY",
    "EMAIL_SMTP_PORT",
    "EMAIL_SMTP_SECURITY",
    "EMAIL_POLL_INTERVAL",
    "EMAIL_SKIP_ATTACHMENTS",
    "EMAIL_REQUIRE_AUTHENTICATED_SENDER",
    TRUST_FROM_HEADER,
    ALIASES,
];

pub(crate) struct Settings {
    /// In lower case, as every address is that this adapter compares.
    pub address: String,
    /// The address as it was typed.
    pub login: String,
    pub password: String,
    pub aliases: Vec<String>,
    pub imap: Server,
    pub smtp: Server,
    pub trust: Trust,
    /// For a server without IDLE.
    pub poll_interval: Duration,
    pub skips_attachments: bool,
}

/// What proves that a mail is from the address in its `From`.
pub(crate) enum Trust {
    Verifier(Verifier),
    /// Nothing is asked for.
    FromHeader,
    /// Nothing can, since the settings do not say which server checks senders.
    Unset,
}

pub(crate) struct Server {
    pub host: String,
    pub port: u16,
    pub security: Security,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Security {
    Tls,
    StartTls,
    /// Only to this machine.
    None,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let login = vars.require(ADDRESS)?;
        let address = normal_address(login).with_context(|| {
            wording!(
                "{ADDRESS} is `{login}`, but must be an address, such as bot@example.com",
                "{ADDRESS} 的值 `{login}` 不对，应为邮箱地址，例如 bot@example.com"
            )
        })?;
        let imap = Server::read(vars, "IMAP", 993, |port| port == 143)?;
        let seconds = vars.parse::<NonZeroU32>("EMAIL_POLL_INTERVAL", "a number of seconds")?;
        Ok(Self {
            address,
            login: login.to_owned(),
            password: vars.require(PASSWORD)?.to_owned(),
            aliases: vars.list(ALIASES).into_iter().map(str::to_lowercase).collect(),
            smtp: Server::read(vars, "SMTP", 587, |port| port != 465)?,
            trust: Trust::read(vars, &imap.host)?,
            imap,
            poll_interval: Duration::from_secs(seconds.map_or(15, NonZeroU32::get).into()),
            skips_attachments: vars.flag("EMAIL_SKIP_ATTACHMENTS")?.unwrap_or(false),
        })
    }

    /// Whether mail to `address` is meant for the bot. `bot+anything@` is.
    pub(crate) fn is_own(&self, address: &str) -> bool {
        let address = address.to_lowercase();
        let untagged = address.split_once('+').map(|(name, rest)| format!("{name}@{}", domain_of(rest)));
        self.aliases.iter().chain([&self.address]).any(|own| *own == address || Some(own) == untagged.as_ref())
    }

    /// A server's words, made fit for a log.
    pub(crate) fn quote(&self, answer: &str) -> String {
        hermes_adapter::text::preview(&answer.replace(&self.password, "***"), 300)
    }
}

impl Trust {
    fn read(vars: &Vars, imap_host: &str) -> Result<Self> {
        let is_required = vars.flag("EMAIL_REQUIRE_AUTHENTICATED_SENDER")?;
        if !is_required.unwrap_or(vars.flag(TRUST_FROM_HEADER)? != Some(true)) {
            return Ok(Self::FromHeader);
        }
        let provider = providers::with_imap_host(imap_host);
        let mut ids: Vec<_> = vars.list(AUTHSERV_ID).into_iter().map(str::to_lowercase).collect();
        if ids.is_empty() {
            ids.extend(provider.map(|provider| provider.authserv_id.to_owned()));
        }
        let splits_results = provider.is_some_and(|provider| provider.splits_results);
        Ok(if ids.is_empty() { Self::Unset } else { Self::Verifier(Verifier { ids, splits_results }) })
    }
}

impl Server {
    fn read(vars: &Vars, protocol: &str, usual_port: u16, starts_plain: fn(u16) -> bool) -> Result<Self> {
        let [host_name, port_name, security_name] =
            ["HOST", "PORT", "SECURITY"].map(|suffix| format!("EMAIL_{protocol}_{suffix}"));
        let host = vars.require(&host_name)?.to_lowercase();
        let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        ensure!(
            is_name || host.parse::<IpAddr>().is_ok(),
            wording!(
                "{host_name} is `{host}`, but must be a server's name alone; a port goes into {port_name}",
                "{host_name} 的值 `{host}` 不对，应只写服务器名；端口请写入 {port_name}"
            )
        );
        let port = vars.parse::<NonZeroU16>(&port_name, "a port")?.map_or(usual_port, NonZeroU16::get);
        let security = match vars.get(&security_name).map(str::to_lowercase).as_deref() {
            None if starts_plain(port) => Security::StartTls,
            None | Some("tls") => Security::Tls,
            Some("starttls") => Security::StartTls,
            Some("none") => Security::None,
            Some(other) => bail!(wording!(
                "{security_name} is `{other}`, but must be tls, starttls or none",
                "{security_name} 的值 `{other}` 不对，应为 tls、starttls 或 none"
            )),
        };
        let server = Self { host, port, security };
        ensure!(
            security != Security::None || server.is_on_this_machine(),
            wording!(
                "{security_name} may be none only for a server on this machine, as the password would travel unencrypted",
                "只有服务器在本机时，{security_name} 才能是 none，否则密码会以明文传输"
            )
        );
        Ok(server)
    }

    pub(crate) fn is_on_this_machine(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }
}
