//! Reads a `postgres://` address. No error and no name shows its password.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::postgres::tls::{self, Check};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A server that has acknowledged nothing for this long counts as gone.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);
const EXAMPLE: &str = "postgres://user:password@host/database";

pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// The hosts and the database, for messages.
    pub name: String,
    /// Whether the server is on this machine, or has to prove who it is.
    pub is_authenticated: bool,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self> {
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            bail!("the database's address must look like {EXAMPLE}");
        }
        let (rest, tls_options) = without_tls_options(url)?;
        let unreadable = |error: tokio_postgres::Error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
            // Any other cause may quote a piece of the password.
            let cause = if cause.starts_with("unknown option") { format!(" ({cause})") } else { String::new() };
            anyhow!("cannot read the database's address{cause}; write it as {EXAMPLE}, and `@` in a password as %40")
        };
        let mut config: Config = rest.parse().map_err(unreadable)?;
        let name = name_of(&config)?;
        let (mode, check) = tls_options.mode_and_check()?;
        config.ssl_mode(mode).application_name("hermes").target_session_attrs(TargetSessionAttrs::ReadWrite);
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.tcp_user_timeout(SILENCE_TIMEOUT).keepalives_idle(SILENCE_TIMEOUT).keepalives_interval(CONNECT_TIMEOUT);
        let is_authenticated = check != Check::Nothing || config.get_hosts().iter().all(is_on_this_machine);
        Ok(Self {
            tls: tls::connector(check, tls_options.authorities_file().as_deref())?,
            config,
            name,
            is_authenticated,
        })
    }
}

/// The options that the client library does not read, or not all values of.
#[derive(Default)]
struct TlsOptions {
    mode: Option<String>,
    authorities: Option<String>,
}

impl TlsOptions {
    fn mode_and_check(&self) -> Result<(SslMode, Check)> {
        Ok(match (self.mode.as_deref(), self.authorities.is_some()) {
            (Some("disable"), _) => (SslMode::Disable, Check::Nothing),
            (None | Some("allow" | "prefer"), false) => (SslMode::Prefer, Check::Nothing),
            (Some("require"), false) => (SslMode::Require, Check::Nothing),
            (Some("allow" | "prefer" | "require"), true) | (Some("verify-ca"), _) => {
                (SslMode::Require, Check::Authority)
            }
            (None, true) | (Some("verify-full"), _) => (SslMode::Require, Check::AuthorityAndHost),
            (Some(other), _) => {
                bail!("`sslmode` is `{other}`, but must be disable, prefer, require, verify-ca or verify-full")
            }
        })
    }

    fn authorities_file(&self) -> Option<PathBuf> {
        self.authorities.as_ref().filter(|name| *name != "system").map(Into::into)
    }
}

fn without_tls_options(url: &str) -> Result<(String, TlsOptions)> {
    let mut options = TlsOptions::default();
    let Some((start, query)) = url.rsplit_once('?').filter(|(_, query)| !query.contains('@')) else {
        return Ok((url.into(), options));
    };
    let mut others = Vec::new();
    for pair in query.split('&') {
        let decoded = |value: &str| percent_decode_str(value).decode_utf8().map(|value| Some(value.into_owned()));
        match pair.split_once('=') {
            Some(("sslmode", value)) => options.mode = decoded(value)?,
            Some(("sslrootcert", value)) => options.authorities = decoded(value)?,
            _ => others.push(pair),
        }
    }
    Ok((format!("{start}?{}", others.join("&")), options))
}

fn name_of(config: &Config) -> Result<String> {
    let mut hosts = Vec::new();
    for (index, host) in config.get_hosts().iter().enumerate() {
        let port = config.get_ports().get(index).or(config.get_ports().first()).unwrap_or(&5432);
        hosts.push(match host {
            // What follows an `@` that a password holds would pass for a host.
            Host::Tcp(name) if name.contains('@') => bail!("write `@` in the database's password as %40"),
            Host::Tcp(name) => format!("{name}:{port}"),
            Host::Unix(folder) => folder.display().to_string(),
        });
    }
    hosts.first().with_context(|| format!("the database's address names no host; write it as {EXAMPLE}"))?;
    Ok(format!("{}/{}", hosts.join(","), config.get_dbname().or(config.get_user()).unwrap_or_default()))
}

fn is_on_this_machine(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()),
        Host::Unix(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_named_without_its_password() {
        for (url, name, is_authenticated) in [
            ("postgres://ann:hush@db.example/team", "db.example:5432/team", false),
            ("postgresql://ann:hu%40s?h@localhost:6/team?sslmode=require", "localhost:6/team", true),
            ("postgres://ann@a,b:7/team?sslmode=verify-full&connect_timeout=9", "a:5432,b:7/team", true),
            ("postgres:///team?host=/run/postgresql", "/run/postgresql/team", true),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!((address.name.as_str(), address.is_authenticated), (name, is_authenticated));
        }
    }

    #[test]
    fn a_wrong_address_is_refused_with_a_remedy_and_without_its_password() {
        for (url, remedy) in [
            ("mysql://ann:hush@db/team", "postgres://user"),
            ("postgres://ann:a@hush@db/team", "%40"),
            ("postgres://ann:hush@db:port/team", "postgres://user"),
            ("postgres://ann:hush@db/team?sslmode=on", "verify-full"),
            ("postgres://ann:hush@db/team?schema=public", "unknown option `schema`"),
            ("postgres://ann:hush@db/team?sslrootcert=/nowhere.pem", "cannot read /nowhere.pem"),
            ("postgres:///team", "no host"),
        ] {
            let error = format!("{:#}", Address::parse(url).err().unwrap());
            assert!(error.contains(remedy) && !error.contains("hush"), "{error}");
        }
    }
}
