//! The SMTP server. It offers only `AUTH LOGIN`, so that the real Postfix and it cover both mechanisms.

use std::io;

use base64::prelude::*;
use hermes_test_world::service::{Fault, File, Media, OutgoingMessage, Service};
use mail_parser::{MessageParser, MimeHeaders};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::{
    compose::{BOT, PEOPLES_DOMAIN},
    mailbox::PASSWORD,
};

const MAX_MAIL: usize = 25_000_000;

pub(crate) async fn serve(mut client: BufReader<TcpStream>, service: Service) -> io::Result<()> {
    let (mut reply, mut is_logged_in, mut recipients) = ("220 ready", false, Vec::new());
    loop {
        let command = exchange(&mut client, reply).await?;
        reply = match command.as_str() {
            hello if hello.starts_with("EHLO ") => "250-mx.bot.test\r\n250 AUTH LOGIN",
            "AUTH LOGIN" => {
                let user = exchange(&mut client, "334 VXNlcm5hbWU6").await?;
                let password = exchange(&mut client, "334 UGFzc3dvcmQ6").await?;
                is_logged_in = [user, password] == [BOT, PASSWORD].map(|it| BASE64_STANDARD.encode(it));
                if is_logged_in { "235 welcome" } else { "535 5.7.8 Wrong password" }
            }
            "QUIT" => return client.write_all(b"221 bye\r\n").await,
            _ if !is_logged_in => "530 log in first",
            from if from == format!("MAIL FROM:<{BOT}>") => "250 ok",
            to if let Some(recipient) = to.strip_prefix("RCPT TO:") => {
                recipients.push(recipient.trim_matches(['<', '>']).to_owned());
                "250 ok"
            }
            "DATA" => {
                client.write_all(b"354 go on\r\n").await?;
                let mail = read_mail(&mut client, &service).await?;
                match service.receive(outgoing(&mail, &std::mem::take(&mut recipients), &service)) {
                    Ok(_) => "250 queued",
                    Err(Fault::RateLimit) => "450 4.7.1 slow down",
                    Err(Fault::ServerError) => "451 4.3.0 try again",
                    Err(Fault::LostResponse) => return Ok(()),
                    Err(Fault::BadMarkup | Fault::Forbidden) => "554 5.7.1 rejected",
                }
            }
            other => {
                service.violation(format!("an unknown SMTP command: {other}"));
                "500 unknown command"
            }
        };
    }
}

async fn exchange(client: &mut BufReader<TcpStream>, reply: &str) -> io::Result<String> {
    client.write_all(format!("{reply}\r\n").as_bytes()).await?;
    Ok(read_line(client).await?.trim_end().to_owned())
}

async fn read_line(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let mut line = String::new();
    client.read_line(&mut line).await?;
    if line.ends_with('\n') { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

async fn read_mail(client: &mut BufReader<TcpStream>, service: &Service) -> io::Result<String> {
    let mut mail = String::new();
    loop {
        let line = read_line(client).await?;
        if line == ".\r\n" {
            return Ok(mail);
        }
        let is_clean = line.strip_suffix("\r\n").is_some_and(|it| it.is_ascii() && !it.contains(['\r', '\0']));
        if !is_clean || line.len() > 1000 || mail.len() > MAX_MAIL {
            service.violation(format!("a line that SMTP does not carry: {line:?}"));
        }
        mail.push_str(line.strip_prefix('.').unwrap_or(&line));
    }
}

/// Its `raw` has the headers by their names, with the subject decoded, and the HTML as `html`.
fn outgoing(raw: &str, recipients: &[String], service: &Service) -> OutgoingMessage {
    let mail = MessageParser::new().parse(raw).unwrap();
    let to: Vec<_> = mail.to().unwrap().iter().filter_map(|it| it.address()).collect();
    if to != recipients || to.len() != 1 || mail.date().is_none() || mail.header("Auto-Submitted").is_none() {
        service.violation(format!("a mail to {recipients:?} that is not marked, or not for one person: {raw}"));
    }
    let mut fields: Value =
        mail.headers_raw().map(|(name, it)| (name, it.split_whitespace().collect::<Vec<_>>().join(" "))).collect();
    fields["Subject"] = mail.subject().into();
    fields["html"] = mail.body_html(0).into();
    let root = mail.references().as_text_list().and_then(|ids| ids.first()?.strip_suffix(PEOPLES_DOMAIN));
    let file = mail.attachments().next().map(|part| File {
        kind: if part.content_type().unwrap().ctype() == "image" { Media::Picture } else { Media::File },
        name: part.attachment_name().unwrap().into(),
        bytes: part.contents().into(),
    });
    OutgoingMessage {
        chat: to[0].trim_end_matches(PEOPLES_DOMAIN).into(),
        thread: root.map(String::from),
        text: mail.body_text(0).unwrap_or_default().replace("\r\n", "\n").trim_end().into(),
        raw: fields,
        file,
        ..OutgoingMessage::default()
    }
}
