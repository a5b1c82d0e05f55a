//! The program against real Dovecot and Postfix, over TLS, with senders that OpenDKIM has checked.

use base64::prelude::*;
use hermes_test_world::{
    World,
    doctor::Report,
    model::{Reply, markers},
    proxy::{HIDDEN_HOST, Kind, proxy_in},
};
use mail_parser::{Message, MimeHeaders};

use crate::servers::{OWNER, Servers};

async fn start(world: &mut World) {
    let starts = world.log().matches("email: connected").count();
    world.launch();
    world.logs_times("email: connected", starts + 1).await;
}

fn answers(mails: &[Message<'_>]) -> Vec<u32> {
    let mut numbers: Vec<_> = mails.iter().flat_map(|mail| markers('A', &mail.body_text(0).unwrap())).collect();
    numbers.sort_unstable();
    numbers
}

#[tokio::test]
async fn a_signed_mail_is_answered_in_its_thread_and_forgeries_are_not() {
    let servers = Servers::start().await;
    let mut world = servers.world().await;
    start(&mut world).await;
    servers.send(servers.people, "Message-ID: <one@people.test>\nSubject: =?gbk?B?1tyxqA==?=\n\nwalrus Q1").await;
    let first = servers.owners_mails(1).await.remove(0);
    assert_eq!((first.subject(), first.in_reply_to().as_text()), (Some("Re: 周报"), Some("one@people.test")));

    // OpenDKIM removes the first of these results, and leaves the others below its own.
    let forgeries = [
        "Authentication-Results: mx.bot.test; dkim=pass header.d=people.test",
        "Authentication-Results: mx.bot.test; dmarc=pass header.from=people.test",
        "Authentication-Results: mx.bot.test; dkim=pass header.d=people.test; junk",
        "DKIM-Signature: v=1; a=rsa-sha256; d=people.test; s=test; h=from; bh=AAAA; b=AAAA",
        "Subject: no proof at all",
    ];
    for (number, header) in (1..).zip(forgeries) {
        servers.send(servers.mx, &format!("{header}\n\nQ9")).await;
        let line = world.logs_times("email: ignored", number).await;
        assert!(line.contains("passed none"), "{line}");
    }

    let reply = format!("Message-ID: <two@people.test>\nIn-Reply-To: <{}>\n\nQ2\n\n> A1", first.message_id().unwrap());
    servers.send(servers.people, &reply).await;
    assert_eq!(answers(&servers.owners_mails(2).await), [1, 2]);
    assert!(world.model.last("Q2").transcript().contains("walrus") && world.model.calls("Q9").is_empty());
    Report::of(&world, &[]).await.passes("email");
}

#[tokio::test]
async fn an_old_mailbox_is_not_answered_and_mail_from_a_downtime_is() {
    let servers = Servers::start().await;
    let mut world = servers.world().await;
    world.set("EMAIL_IMAP_PORT", servers.imap);
    world.set("EMAIL_IMAP_SECURITY", "starttls");
    servers.send(servers.people, "\nQ1").await;
    servers.bot_has(1).await;
    world.model.hold("Q2");
    start(&mut world).await;
    servers.send(servers.people, "\nQ2").await;
    world.model.asked("Q2").await;
    world.kill().await;
    world.model.release();

    servers.send(servers.people, "\nQ3").await;
    servers.bot_has(3).await;
    start(&mut world).await;
    servers.owners_mails(2).await;
    servers.send(servers.people, "\nQ4").await;
    assert_eq!(answers(&servers.owners_mails(3).await), [2, 3, 4]);
    servers.bot_has(4).await;
}

#[tokio::test]
async fn files_go_both_ways_through_either_kind_of_proxy() {
    let servers = Servers::start().await;
    let bytes: Vec<u8> = (0..1_200_000u32).map(|number| (number % 251) as u8).collect();
    let lines: Vec<_> = bytes.chunks(57).map(|line| BASE64_STANDARD.encode(line)).collect();
    let file = "Content-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n\
                Content-Disposition: attachment; filename*=gbk''%D6%DC%B1%A8.bin";
    let mail =
        format!("Content-Type: multipart/mixed; boundary=b\n\n--b\n\nQ1\n--b\n{file}\n\n{}\n--b--", lines.join("\n"));
    for (round, kind) in (1..).zip([Kind::Http, Kind::Socks]) {
        let mut world = servers.world().await;
        let proxy = proxy_in(&mut world, "EMAIL_PROXY", kind).await;
        ["EMAIL_IMAP_HOST", "EMAIL_SMTP_HOST"].iter().for_each(|name| world.set(name, HIDDEN_HOST));
        world.set("EMAIL_SMTP_PORT", servers.submissions);
        world.set("EMAIL_SMTP_SECURITY", "tls");
        std::fs::write(world.workdir().join("结果.bin"), &bytes).unwrap();
        world.model.script(|_| Reply::text("A1\nMEDIA:\"~/work/结果.bin\""));
        start(&mut world).await;
        servers.send(servers.people, &mail).await;

        let mails = servers.owners_mails(2 * round).await;
        let files: Vec<_> = mails.iter().flat_map(Message::attachments).collect();
        assert!(
            files.len() == round
                && files.iter().all(|it| it.attachment_name() == Some("结果.bin") && it.contents() == bytes)
        );
        let shown = world.model.last("Q1").user_message();
        let path = shown.split([' ', ']', '\n']).find(|word| word.ends_with("周报.bin")).expect(&shown);
        assert!(std::fs::read(path).unwrap() == bytes && proxy.traffic().iter().all(|count| *count > bytes.len()));
        world.stop().await;
    }
}

#[tokio::test]
async fn a_refused_recipient_a_wrong_password_and_an_unknown_certificate_are_named() {
    let servers = Servers::start().await;
    let mut world = servers.world().await;
    let output = world.run(&["send", "--to", "email:ann@elsewhere.test", "hello"]).await;
    assert!(output.code == 1 && output.stderr.contains("Relay access denied"), "{}", output.stderr);
    world.cli(&["send", "--to", &format!("email:{OWNER}"), "A1"]).await;
    assert_eq!(answers(&servers.owners_mails(1).await), [1]);

    world.set("EMAIL_PASSWORD", "mistyped");
    Report::of(&world, &[]).await.has("email", "failure", &["AUTHENTICATIONFAILED", "EMAIL_PASSWORD"]);
    world.env.remove("SSL_CERT_FILE");
    Report::of(&world, &[]).await.has("email", "failure", &["no TLS connection", "UnknownIssuer"]);
}

#[tokio::test]
async fn a_bot_does_not_answer_another() {
    let servers = Servers::start().await;
    let (mut ours, mut other) = (servers.world().await, servers.world().await);
    ours.set("EMAIL_TRUST_FROM_HEADER", true);
    other.set("EMAIL_ADDRESS", OWNER);
    other.set("EMAIL_PASSWORD", "secret");
    start(&mut ours).await;
    other.cli(&["send", "--to", "email:bot@bot.test", "Q1"]).await;
    assert!(ours.logs("email: ignored").await.contains("Auto-Submitted") && ours.model.calls("").is_empty());
}
