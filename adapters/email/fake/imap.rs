//! The IMAP server. Like NetEase's, it opens no folder for a client that has not sent `ID`.

use std::{
    io,
    sync::{Arc, Mutex},
};

use futures_util::FutureExt;
use hermes_test_world::service::{Connection, Service};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::{
    compose::BOT,
    mailbox::{Mailbox, PASSWORD},
};

const OK: &str = "OK done";

struct Session {
    client: BufReader<TcpStream>,
    service: Service,
    mailbox: Arc<Mutex<Mailbox>>,
    /// It is set once the client has asked for new mail, which one that only checks or downloads never does.
    connection: Option<Connection>,
    is_logged_in: bool,
    has_id: bool,
    /// How many mails the client has been told of.
    reported: usize,
}

pub(crate) async fn serve(
    client: BufReader<TcpStream>,
    service: Service,
    mailbox: Arc<Mutex<Mailbox>>,
) -> io::Result<()> {
    let mut session =
        Session { client, service, mailbox, connection: None, is_logged_in: false, has_id: false, reported: 0 };
    session.client.write_all(b"* OK ready\r\n").await?;
    loop {
        let line = session.read_line().await?;
        let (tag, command) = line.split_once(' ').unwrap();
        let mut out = Vec::new();
        let outcome = if command == "IDLE" { session.idle().await? } else { session.run(command, &mut out)? };
        out.extend(format!("{tag} {outcome}\r\n").bytes());
        session.client.write_all(&out).await?;
    }
}

impl Session {
    /// A silent connection reads on and answers nothing.
    async fn read_line(&mut self) -> io::Result<String> {
        loop {
            let mut line = String::new();
            if self.client.read_line(&mut line).await? == 0 {
                return Err(cut());
            }
            if !self.connection.as_ref().is_some_and(Connection::is_silent) {
                return Ok(line.trim_end().to_owned());
            }
        }
    }

    fn run(&mut self, command: &str, out: &mut Vec<u8>) -> io::Result<&'static str> {
        let shared = self.mailbox.clone();
        let mut mailbox = shared.lock().unwrap();
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["LOGIN", user, password] => {
                mailbox.logins += 1;
                self.is_logged_in = user == format!("{BOT:?}") && password == format!("{PASSWORD:?}");
                return Ok(if self.is_logged_in { OK } else { "NO [AUTHENTICATIONFAILED] Wrong password" });
            }
            ["STARTTLS"] => return Ok("BAD TLS is off"),
            ["LOGOUT"] => out.extend(b"* BYE\r\n"),
            _ if !self.is_logged_in => return Ok("BAD log in first"),
            ["CAPABILITY"] if mailbox.lacks_idle => out.extend(b"* CAPABILITY IMAP4rev1 ID\r\n"),
            ["CAPABILITY"] => out.extend(b"* CAPABILITY IMAP4rev1 ID IDLE\r\n"),
            ["ID", ..] => self.has_id = true,
            ["NOOP"] => {}
            ["EXAMINE", "INBOX"] if !self.has_id => return Ok("NO Unsafe Login"),
            ["EXAMINE", "INBOX"] => {
                self.reported = mailbox.mails.len();
                let (count, validity) = (self.reported, mailbox.renumberings + 1);
                out.extend(
                    format!("* {count} EXISTS\r\n* XUNKNOWN\r\n* OK [UIDVALIDITY {validity}] valid\r\n").bytes(),
                );
            }
            ["FETCH", range, "(UID", "INTERNALDATE)"] => list(&mailbox, first_in(range), out),
            ["UID", "FETCH", range, "(UID", "INTERNALDATE)"] => {
                self.catch_up(&mut mailbox, first_in(range))?;
                list(&mailbox, first_in(range), out);
            }
            ["UID", "FETCH", uid, _] if mailbox.damaged_uid == uid.parse().ok() => return Ok("NO [SERVERBUG] damaged"),
            ["UID", "FETCH", uid, item] if let Some(part) = item.strip_prefix("(BODY.PEEK[]<") => {
                let (start, length) = part.trim_end_matches(">)").split_once('.').unwrap();
                self.fetch(&mut mailbox, [uid, start, length].map(|number| number.parse().unwrap()), out);
            }
            _ => {
                self.service.violation(format!("an IMAP command that is unknown or changes the mailbox: {command}"));
                return Ok("BAD unknown command");
            }
        }
        Ok(OK)
    }

    /// Takes a listing from `first_uid` on as the acknowledgement of all before it.
    fn catch_up(&mut self, mailbox: &mut Mailbox, first_uid: usize) -> io::Result<()> {
        if self.connection.is_none() {
            self.connection = Some(self.service.connect().ok_or_else(cut)?);
        }
        while let Some(next) = self.connection.as_ref().unwrap().next().now_or_never() {
            mailbox.take(&next.ok_or_else(cut)?);
        }
        for mail in mailbox.mails.iter_mut().take(first_uid - 1).filter(|mail| !mail.is_passed) {
            mail.is_passed = true;
            mail.number.into_iter().for_each(|number| self.service.acknowledge(number));
        }
        self.reported = mailbox.mails.len();
        Ok(())
    }

    fn fetch(&self, mailbox: &mut Mailbox, [uid, start, length]: [usize; 3], out: &mut Vec<u8>) {
        let Some(mail) = mailbox.mails.get(uid - 1) else { return };
        let part = &mail.raw[start.min(mail.raw.len())..(start + length).min(mail.raw.len())];
        out.extend(format!("* {uid} FETCH (UID {uid} BODY[]<{start}> {{{}}}\r\n", part.len()).bytes());
        out.extend([part, b")\r\n"].concat());
        if let Some(number) = mail.number.filter(|_| start > 0) {
            self.service.download(number);
        }
        mailbox.bytes_fetched += part.len();
    }

    async fn idle(&mut self) -> io::Result<&'static str> {
        let mut arrivals = self.mailbox.lock().unwrap().arrivals.subscribe();
        self.client.write_all(b"+ idling\r\n").await?;
        loop {
            let (count, connection) = (self.mailbox.lock().unwrap().mails.len(), self.connection.as_ref().unwrap());
            if count > self.reported && !connection.is_silent() {
                self.reported = count;
                self.client.write_all(format!("* {count} EXISTS\r\n").as_bytes()).await?;
            }
            tokio::select! {
                next = connection.next() => self.mailbox.lock().unwrap().take(&next.ok_or_else(cut)?),
                _ = arrivals.changed() => {}
                _ = self.client.fill_buf() => break,
            }
        }
        Ok(if self.read_line().await? == "DONE" { OK } else { "BAD expected DONE" })
    }
}

fn first_in(range: &str) -> usize {
    range.strip_suffix(":*").unwrap().parse().unwrap()
}

/// As on a real server, `n:*` includes the last mail even if that is below n.
fn list(mailbox: &Mailbox, first: usize, out: &mut Vec<u8>) {
    for (uid, mail) in (1..).zip(&mailbox.mails).filter(|(uid, _)| *uid >= first.min(mailbox.mails.len())) {
        let date = mail.arrived_at.strftime("%e-%b-%Y %H:%M:%S +0000");
        out.extend(format!("* {uid} FETCH (UID {uid} INTERNALDATE \"{date}\")\r\n").bytes());
    }
}

fn cut() -> io::Error {
    io::ErrorKind::ConnectionAborted.into()
}
