//! Hands one mail to the SMTP server, and says which [`SendError`] each failure is.
//!
//! Invariant: the password is sent only once TLS is on, unless the server is on this machine and the settings say so.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::*;
use hermes_adapter::{Disconnect, SendError, Wording, net::Net, text, wording};

use crate::{
    address::domain_of,
    settings::{ADDRESS, PASSWORD, Security, Settings},
    wire::Wire,
};

/// A server may scan a mail before it confirms it, and giving up then makes a repeat.
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_LINES: usize = 100;

/// A connection that is logged in.
pub(crate) struct Smtp<'a> {
    wire: Wire,
    settings: &'a Settings,
}

#[derive(Debug, thiserror::Error)]
#[error("the SMTP server answered: {code} {words}")]
struct Refused {
    code: u16,
    words: String,
}

/// The server will not take mail from this account until a setting is changed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unusable(Wording);

pub(crate) async fn check(net: &Net, settings: &Settings) -> Result<(), Disconnect> {
    match Smtp::open(net, settings).await {
        Ok(smtp) => smtp.close().await,
        Err(error) => {
            return Err(error.downcast().map_or_else(Disconnect::Lost, |Unusable(it)| Disconnect::Rejected(it)));
        }
    }
    Ok(())
}

/// `mail` is 7-bit text whose lines end in CRLF.
pub(crate) async fn send(net: &Net, settings: &Settings, recipient: &str, mail: &[u8]) -> Result<(), SendError> {
    let mut smtp = Smtp::open(net, settings).await.map_err(|error| {
        if error.is::<Unusable>() { SendError::Unclassified(error) } else { SendError::retry(error) }
    })?;
    smtp.write_mail(recipient, mail).await.map_err(|error| classify(error, SendError::retry))?;
    // With this line the server may deliver the mail, whether or not its reply gets here.
    smtp.wire.timeout = CONFIRMATION_TIMEOUT;
    smtp.command(".", 2).await.map_err(|error| classify(error, SendError::Unknown))?;
    smtp.close().await;
    Ok(())
}

fn classify(error: anyhow::Error, without_reply: fn(anyhow::Error) -> SendError) -> SendError {
    match error.downcast_ref() {
        Some(Refused { code: 500.., .. }) => SendError::Rejected(error),
        Some(Refused { code: 400.., .. }) => SendError::retry(error),
        _ => without_reply(error),
    }
}

impl<'a> Smtp<'a> {
    async fn open(net: &Net, settings: &'a Settings) -> Result<Self> {
        let mut smtp = Self { wire: Wire::open(net, &settings.smtp).await?, settings };
        smtp.reply(2).await?;
        let hello = format!("EHLO {}", domain_of(&settings.address));
        let mut extensions = smtp.command(&hello, 2).await?;
        if settings.smtp.security == Security::StartTls {
            ensure!(
                extensions.iter().any(|line| line.eq_ignore_ascii_case("STARTTLS")),
                Unusable(wording!(
                    "the SMTP server offers no STARTTLS, so the password was not sent; check EMAIL_SMTP_PORT in .env",
                    "SMTP 服务器不支持 STARTTLS，所以没有发送密码；请检查 .env 里的 EMAIL_SMTP_PORT"
                ))
            );
            smtp.command("STARTTLS", 2).await?;
            smtp.wire = smtp.wire.start_tls(net, &settings.smtp).await?;
            extensions = smtp.command(&hello, 2).await?;
        }
        smtp.log_in(&extensions).await.map_err(|error| match error.downcast_ref() {
            Some(Refused { code: 500.., words }) => Unusable(wording!(
                "the SMTP server rejected the login ({words}); check {ADDRESS} and {PASSWORD} in .env",
                "登录 SMTP 服务器被拒绝（{words}）；请检查 .env 里的 {ADDRESS} 和 {PASSWORD}"
            ))
            .into(),
            _ => error,
        })?;
        Ok(smtp)
    }

    /// A server that offers no login knows its clients in another way, as a relay on this machine does.
    async fn log_in(&mut self, extensions: &[String]) -> Result<()> {
        let Settings { login, password, .. } = self.settings;
        let Some(offer) = extensions.iter().find(|line| text::starts_with_word(line, "AUTH")) else { return Ok(()) };
        if offer.to_uppercase().split([' ', '=']).any(|mechanism| mechanism == "PLAIN") {
            let response = BASE64_STANDARD.encode(format!("\0{login}\0{password}"));
            return self.command(&format!("AUTH PLAIN {response}"), 2).await.map(drop);
        }
        self.command("AUTH LOGIN", 3).await?;
        self.command(&BASE64_STANDARD.encode(login), 3).await?;
        self.command(&BASE64_STANDARD.encode(password), 2).await.map(drop)
    }

    /// Sends all but the line that ends the mail.
    async fn write_mail(&mut self, recipient: &str, mail: &[u8]) -> Result<()> {
        self.command(&format!("MAIL FROM:<{}>", self.settings.login), 2).await?;
        self.command(&format!("RCPT TO:<{recipient}>"), 2).await?;
        self.command("DATA", 3).await?;
        self.wire.write(&dot_stuffed(mail)).await
    }

    async fn close(mut self) {
        let _ = self.wire.write_line("QUIT").await;
    }

    async fn command(&mut self, line: &str, expected_class: u16) -> Result<Vec<String>> {
        self.wire.write_line(line).await?;
        self.reply(expected_class).await
    }

    /// Gives the lines of a reply without their code, whose first digit must be `expected_class`.
    async fn reply(&mut self, expected_class: u16) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        while lines.len() < MAX_REPLY_LINES {
            let mut line = Vec::new();
            self.wire.read_line(&mut line).await?;
            let code = line.get(..3).and_then(|digits| str::from_utf8(digits).ok()?.parse::<u16>().ok());
            let code = code.context("the server does not speak SMTP; check EMAIL_SMTP_PORT")?;
            lines.push(String::from_utf8_lossy(line.get(4..).unwrap_or_default()).trim().to_owned());
            if line.get(3) != Some(&b'-') {
                ensure!(code / 100 == expected_class, Refused { code, words: self.settings.quote(&lines.join(" ")) });
                return Ok(lines);
            }
        }
        bail!("the SMTP server's reply has no end")
    }
}

/// Doubles each dot that starts a line, so that no text can end the mail and go on with commands.
fn dot_stuffed(mail: &[u8]) -> Vec<u8> {
    let mut stuffed = Vec::with_capacity(mail.len() + 16);
    for line in mail.split_inclusive(|byte| *byte == b'\n') {
        if line.starts_with(b".") {
            stuffed.push(b'.');
        }
        stuffed.extend_from_slice(line);
    }
    if !stuffed.ends_with(b"\r\n") {
        stuffed.extend_from_slice(b"\r\n");
    }
    stuffed
}
