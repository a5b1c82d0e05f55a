//! The few IMAP commands that reading one folder takes. None of them changes the mailbox.
//!
//! Invariant: a command succeeds only if the server has said OK to it, so a refusal or a lost connection never passes
//! for an empty mailbox.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::*;
use hermes_adapter::{Disconnect, net::Net, text, wording};
use imap_proto::{AttributeValue, Capability, MailboxDatum, Response, ResponseCode};
use tokio::time::{Instant, timeout_at};

use crate::{
    settings::{ADDRESS, PASSWORD, Security, Settings},
    wire::Wire,
};

/// So much of a mail holds its header, and most mails whole.
pub(crate) const HEAD_BYTES: usize = 256 << 10;
/// How much of a mail is asked for at once.
const CHUNK: usize = 1 << 20;
/// The size limit of one response, for a server that sends a whole mail though it was asked for a part.
const MAX_RESPONSE: usize = 40 << 20;
/// What servers say when they refuse a login for a reason that passes (RFC 5530, and Gmail's limit on connections).
const PASSING_REFUSALS: [&str; 5] = ["[unavailable]", "[inuse]", "[limit]", "[serverbug]", "too many"];

/// A connection on which the inbox is open.
pub(crate) struct Imap {
    wire: Wire,
    commands_sent: u64,
    /// Whether the server has reported new mail since the last listing began.
    has_news: bool,
    pub can_idle: bool,
    /// A mail keeps its UID for as long as this stays the same.
    pub uid_validity: u32,
    /// How many mails the inbox had when it was opened.
    pub mail_count: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Listed {
    pub uid: u32,
    /// When the server received the mail, in Unix seconds.
    pub arrived_at: i64,
}

/// The server has answered NO or BAD, with these words.
#[derive(Debug, thiserror::Error)]
#[error("the mail server answered: {0}")]
pub(crate) struct Refused(String);

impl Imap {
    pub(crate) async fn open(net: &Net, settings: &Settings) -> Result<Self, Disconnect> {
        let wire = Wire::open(net, &settings.imap).await?;
        let mut imap =
            Self { wire, commands_sent: 0, has_news: false, can_idle: false, uid_validity: 0, mail_count: 0 };
        let greeting = imap.read_response().await?;
        if !greeting.starts_with(b"* OK") {
            return Err(anyhow!("the IMAP server's greeting was: {}", words_of(&greeting)).into());
        }
        if settings.imap.security == Security::StartTls {
            imap.run("STARTTLS", |_| {}).await.context("the IMAP server offers no encryption")?;
            imap.wire = imap.wire.start_tls(net, &settings.imap).await?;
        }
        imap.log_in(settings).await.map_err(|error| login_failure(error, settings))?;
        imap.open_inbox().await?;
        imap.wire.timeout = net.heartbeat() * 4;
        Ok(imap)
    }

    async fn log_in(&mut self, settings: &Settings) -> Result<()> {
        let Settings { login, password, .. } = settings;
        if password.is_ascii() {
            let quoted = password.replace('\\', "\\\\").replace('"', "\\\"");
            return self.run(&format!("LOGIN \"{login}\" \"{quoted}\""), |_| {}).await;
        }
        self.begin("AUTHENTICATE PLAIN").await?;
        self.wire.write_line(&BASE64_STANDARD.encode(format!("\0{login}\0{password}"))).await?;
        self.finish(|_| {}).await
    }

    async fn open_inbox(&mut self) -> Result<()> {
        let (mut can_idle, mut takes_id) = (false, false);
        self.run("CAPABILITY", |response| {
            let Response::Capabilities(all) = response else { return };
            let has = |name| all.iter().any(|it| matches!(it, Capability::Atom(it) if it.eq_ignore_ascii_case(name)));
            (can_idle, takes_id) = (has("IDLE"), has("ID"));
        })
        .await?;
        if takes_id {
            // NetEase opens no folder for a client that has not named itself. Others may refuse this, and still work.
            let id = concat!("ID (\"name\" \"hermes\" \"version\" \"", env!("CARGO_PKG_VERSION"), "\")");
            self.run(id, |_| {}).await.or_else(|error| if error.is::<Refused>() { Ok(()) } else { Err(error) })?;
        }
        let (mut uid_validity, mut mail_count) = (None, 0);
        self.run("EXAMINE INBOX", |response| match response {
            Response::MailboxData(MailboxDatum::Exists(count)) => mail_count = count,
            Response::Data { outcome, .. } => {
                if let Some(ResponseCode::UidValidity(number)) = outcome.code {
                    uid_validity = Some(number);
                }
            }
            _ => {}
        })
        .await?;
        self.uid_validity = uid_validity.context("the IMAP server gave no UIDVALIDITY")?;
        (self.can_idle, self.mail_count) = (can_idle, mail_count);
        Ok(())
    }

    /// The last mails that the inbox had when it was opened, newest first.
    pub(crate) async fn last_mails(&mut self, count: u32) -> Result<Vec<Listed>> {
        let mut mails = Vec::new();
        if self.mail_count > 0 {
            let first = self.mail_count.saturating_sub(count) + 1;
            self.run(&format!("FETCH {first}:* (UID INTERNALDATE)"), |it| mails.extend(listed(it))).await?;
        }
        mails.sort_by_key(|mail| std::cmp::Reverse(mail.uid));
        Ok(mails)
    }

    /// Tells `take` of each mail whose UID is at least `first_uid`, in any order.
    pub(crate) async fn list_from(&mut self, first_uid: u32, mut take: impl FnMut(Listed)) -> Result<()> {
        self.has_news = false;
        // `n:*` includes the last mail even if that is below n.
        self.run(&format!("UID FETCH {first_uid}:* (UID INTERNALDATE)"), |response| {
            listed(response).filter(|mail| mail.uid >= first_uid).into_iter().for_each(&mut take)
        })
        .await
    }

    /// Adds `length` bytes of a mail, from `offset` on, to `bytes`. They are fewer if the mail ends, or is gone.
    pub(crate) async fn read(&mut self, uid: u32, offset: usize, length: usize, bytes: &mut Vec<u8>) -> Result<()> {
        for start in (offset..offset + length).step_by(CHUNK) {
            let (before, wanted) = (bytes.len(), CHUNK.min(offset + length - start));
            let command = format!("UID FETCH {uid} (BODY.PEEK[]<{start}.{wanted}>)");
            self.run(&command, |response| {
                let Response::Fetch(_, attributes) = response else { return };
                for attribute in attributes {
                    if let AttributeValue::BodySection { index, data: Some(data), .. } = attribute {
                        let skipped = if index.is_none() && data.len() > wanted { start } else { 0 };
                        let part = data.get(skipped..).unwrap_or_default();
                        bytes.truncate(before);
                        bytes.extend_from_slice(&part[..part.len().min(wanted)]);
                    }
                }
            })
            .await?;
            if bytes.len() - before < wanted {
                break;
            }
        }
        Ok(())
    }

    /// Waits until the server reports new mail, for at most `period`. Its return also proves the connection alive.
    pub(crate) async fn idle(&mut self, period: Duration) -> Result<()> {
        if self.has_news {
            return Ok(());
        }
        self.begin("IDLE").await?;
        let deadline = Instant::now() + period;
        while !self.has_news {
            let Ok(readable) = timeout_at(deadline, self.wire.readable()).await else { break };
            readable?;
            let response = self.read_response().await?;
            self.note(&response, &mut |_| {})?;
        }
        self.wire.write_line("DONE").await?;
        self.finish(|_| {}).await
    }

    /// Some servers show new mail only after this.
    pub(crate) async fn refresh(&mut self) -> Result<()> {
        self.run("NOOP", |_| {}).await
    }

    /// Says goodbye, so that the server does not count the connection as broken.
    pub(crate) async fn close(mut self) {
        let _ = self.send("LOGOUT").await;
    }

    async fn run(&mut self, command: &str, take: impl FnMut(Response<'_>)) -> Result<()> {
        self.send(command).await?;
        self.finish(take).await
    }

    async fn send(&mut self, command: &str) -> Result<()> {
        self.commands_sent += 1;
        self.wire.write_line(&format!("a{} {command}", self.commands_sent)).await
    }

    /// Sends a command that has a second part, and waits until the server is ready for that.
    async fn begin(&mut self, command: &str) -> Result<()> {
        self.send(command).await?;
        loop {
            let response = self.read_response().await?;
            if response.starts_with(b"+") {
                return Ok(());
            }
            ensure!(self.outcome_in(&response).is_none(), Refused(words_of(&response)));
            self.note(&response, &mut |_| {})?;
        }
    }

    /// Reads up to the end of the last command.
    async fn finish(&mut self, mut take: impl FnMut(Response<'_>)) -> Result<()> {
        loop {
            let response = self.read_response().await?;
            match self.outcome_in(&response) {
                Some(outcome) if text::starts_with_word(&outcome, "OK") => return Ok(()),
                Some(outcome) => bail!(Refused(outcome)),
                None => self.note(&response, &mut take)?,
            }
        }
    }

    fn outcome_in(&self, response: &[u8]) -> Option<String> {
        response.strip_prefix(format!("a{} ", self.commands_sent).as_bytes()).map(words_of)
    }

    /// Takes in a response that ends no command. Servers send many that no parser knows, and only a mail's matters.
    fn note(&mut self, response: &[u8], take: &mut impl FnMut(Response<'_>)) -> Result<()> {
        ensure!(!response.starts_with(b"* BYE"), "the IMAP server closed the connection: {}", words_of(response));
        match Response::parse(response) {
            Ok((_, parsed)) => {
                self.has_news |= matches!(parsed, Response::MailboxData(MailboxDatum::Exists(_)));
                take(parsed);
            }
            Err(_) if response.split(|byte| *byte == b' ').nth(2) == Some(b"FETCH") => {
                bail!(Refused("a FETCH response that cannot be read".into()))
            }
            Err(_) => {}
        }
        Ok(())
    }

    /// Reads a line and, if it announces a literal, that literal and the rest of the line.
    async fn read_response(&mut self) -> Result<Vec<u8>> {
        let mut response = Vec::new();
        loop {
            let start = response.len();
            self.wire.read_line(&mut response).await?;
            let Some(length) = literal_length(&response[start..]) else { return Ok(response) };
            ensure!(
                response.len().saturating_add(length) <= MAX_RESPONSE,
                Refused("a response that is too large".into())
            );
            self.wire.read_bytes(length, &mut response).await?;
        }
    }
}

fn literal_length(line: &[u8]) -> Option<usize> {
    let digits = line.strip_suffix(b"}\r\n")?.rsplit(|byte| *byte == b'{').next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

fn words_of(response: &[u8]) -> String {
    text::preview(&String::from_utf8_lossy(response), 1000)
}

/// A change of flags is a FETCH response too, but has no date.
fn listed(response: Response<'_>) -> Option<Listed> {
    let Response::Fetch(_, attributes) = response else { return None };
    let (mut uid, mut arrived_at) = (None, None);
    for attribute in attributes {
        match attribute {
            AttributeValue::Uid(number) => uid = Some(number),
            AttributeValue::InternalDate(date) => {
                let time = jiff::Timestamp::strptime("%d-%b-%Y %H:%M:%S %z", date.trim());
                arrived_at = Some(time.unwrap_or_else(|_| jiff::Timestamp::now()).as_second());
            }
            _ => {}
        }
    }
    Some(Listed { uid: uid?, arrived_at: arrived_at? })
}

/// A refused login is not tried again, since providers lock an account for that.
fn login_failure(error: anyhow::Error, settings: &Settings) -> Disconnect {
    let Some(Refused(answer)) = error.downcast_ref() else { return error.into() };
    let answer = settings.quote(answer.strip_prefix("NO ").unwrap_or(answer));
    if PASSING_REFUSALS.iter().any(|words| answer.to_lowercase().contains(words)) {
        return Disconnect::Pause { wait: Duration::from_secs(60), cause: Refused(answer).into() };
    }
    Disconnect::Rejected(wording!(
        "the IMAP server rejected the login ({answer}); check {ADDRESS} and {PASSWORD} in .env. Many providers want an app password",
        "登录 IMAP 服务器被拒绝（{answer}）；请检查 .env 里的 {ADDRESS} 和 {PASSWORD}。很多服务商要求使用授权码"
    ))
}
