//! What the model is shown of a mail, and what the answer looks like.

use base64::prelude::*;
use encoding_rs::{BIG5, Encoding, GBK, ISO_2022_JP};
use hermes_email_fake::{Email, mail_from};
use hermes_test_world::{World, model::Reply};

async fn start() -> (World, Email) {
    let email = Email::default();
    (World::started(email.clone()).await, email)
}

#[tokio::test]
async fn each_thread_is_a_conversation_and_its_answers_stay_in_it() {
    let (world, email) = start().await;
    email.mailbox().deliver(mail_from("owner", "Message-ID: <one@people.test>\nSubject: 周报 walrus\n\nQ1"));
    let first = world.shows("owner", "A1").await.raw;
    assert_eq!((&first["Subject"], &first["In-Reply-To"]), (&"Re: 周报 walrus".into(), &"<one@people.test>".into()));
    assert_eq!(first["Auto-Submitted"], "auto-replied");
    email.mailbox().deliver(mail_from("owner", "Message-ID: <two@people.test>\nSubject: Q2\n\n"));
    assert_eq!(world.shows("owner", "A2").await.thread.as_deref(), Some("two"));

    // Some programs write no `References`.
    let id = first["Message-ID"].as_str().unwrap();
    let reply = format!("Message-ID: <three@people.test>\nIn-Reply-To: {id}\nSubject: 回复：RE: 周报\n\n");
    email.mailbox().deliver(mail_from("owner", &format!("{reply}Q3")));
    let third = world.shows("owner", "A3").await.raw;
    assert_eq!(
        (&third["Subject"], &third["References"]),
        (&"Re: 周报".into(), &format!("{id} <three@people.test>").into())
    );
    email.mailbox().deliver(mail_from("member", &format!("{reply}Q4")));
    world.shows("member", "A4").await;
    let knows = |marker| world.model.last(marker).transcript().contains("walrus");
    assert_eq!(["Q1", "Q2", "Q3", "Q4"].map(knows), [true, false, true, false]);
}

#[tokio::test]
async fn a_push_has_its_own_subject_and_no_text_becomes_a_header_or_a_command() {
    let (world, _) = start().await;
    let text = "**早报** <img src=x>\rBcc: eve@evil.test\n\n```\n.\r.\nRCPT TO:<eve@evil.test>\n```\n\nA1";
    world.cli(&["send", "--to", "email:Owner@people.test", text]).await;
    let push = world.shows("owner", "A1").await;
    assert!(push.raw["Subject"].as_str().unwrap().starts_with("早报") && push.raw["Bcc"].is_null(), "{push:?}");
    assert!(push.raw["In-Reply-To"].is_null() && push.raw["Auto-Submitted"] == "auto-generated");
    let html = push.raw["html"].as_str().unwrap();
    assert!(html.contains("<strong>早报</strong>") && !html.contains("<img"), "{html}");

    world.model.replies([Reply::text("```\nA2\n.\n..\nQUIT\n```")]);
    assert_eq!(world.ask("Q2").await.text, "A2\n.\n..\nQUIT");
}

#[tokio::test]
async fn chinese_and_japanese_charsets_are_read_also_where_none_is_named() {
    let (world, email) = start().await;
    let samples: [(&Encoding, &str, &str); 4] = [
        (GBK, "; charset=gb2312", "请总结本周的工作，朱镕基"),
        (BIG5, "; charset=\"Big5\"", "請總結本週的工作"),
        (ISO_2022_JP, "; charset=ISO-2022-JP", "今週の仕事をまとめて"),
        (GBK, "", "请把下周一的会议改到下午三点"),
    ];
    for (number, (encoding, charset, words)) in (1..).zip(samples) {
        let subject = format!("=?{}?B?{}?=", encoding.name(), BASE64_STANDARD.encode(encoding.encode("工作").0));
        let mail =
            mail_from("owner", &format!("Subject: {subject}\nContent-Type: text/plain{charset}\n\n{words} Q{number}"));
        email.mailbox().deliver(encoding.encode(&mail).0);
        world.shows("owner", &format!("A{number}")).await;
        let shown = world.model.last(&format!("Q{number}")).user_message();
        assert!(shown.contains(&format!("Subject: 工作\n\n{words}")), "{shown}");
    }
}

#[tokio::test]
async fn a_command_counts_only_in_the_senders_own_words() {
    let (world, email) = start().await;
    world.model.script(|_| Reply::text("seen"));
    let attached =
        "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: message/rfc822\n\nFrom: eve@evil.test\n\n";
    let bodies = [
        "\n> /whoami one".to_owned(),
        "Content-Type: text/html\n\n<blockquote>/whoami two</blockquote>".into(),
        "Subject: Fwd: x\n\n-----Original Message-----\n/whoami three".into(),
        format!("{attached}/whoami four\n--b--"),
    ];
    for (count, (body, word)) in (1..).zip(bodies.iter().zip(["one", "two", "three", "four"])) {
        email.mailbox().deliver(mail_from("owner", body));
        world.service().until("an answer", |state| (state.sent.len() == count).then_some(())).await;
        let call = world.model.calls("").pop().unwrap();
        assert!(call.transcript().contains(&format!("/whoami {word}")) && !call.user_message().contains("/whoami"));
    }
    email.mailbox().deliver(mail_from("owner", "Subject: Hello\n\n/whoami\n\nSent from my iPhone\n\n> earlier"));
    world.shows("owner", "Role: owner").await;
}

#[tokio::test]
async fn wrapped_text_is_joined_and_its_html_twin_is_left_out() {
    let (world, email) = start().await;
    let plain =
        "Content-Type: text/plain; format=flowed\nContent-Transfer-Encoding: quoted-printable\n\none=20\ncaf=C3=A9 Q1";
    let rest = format!(
        "Content-Type: multipart/alternative; boundary=b\n\n--b\n{plain}\n--b\nContent-Type: text/html\n\ntwin\n--b--"
    );
    email.mailbox().deliver(mail_from("owner", &rest));
    world.shows("owner", "A1").await;
    assert!(world.model.last("Q1").user_message().ends_with("\none café Q1"));
}

#[tokio::test]
async fn damaged_and_endlessly_nested_mails_stop_nothing() {
    let (world, email) = start().await;
    for rest in [
        "Content-Type: message/rfc822\n\n".repeat(100_000),
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n".repeat(50_000),
        format!("Content-Type: text/html\n\n{}", "<blockquote>x".repeat(50_000)),
        "Content-Type: multipart/mixed\nContent-Transfer-Encoding: base64\nSubject: =?x?Q?=\n\n--\n--\n----".into(),
    ] {
        email.mailbox().deliver(mail_from("member", &rest));
    }
    email.mailbox().deliver([0xff, 0, b'\n', b':']);
    world.ask("Q1").await;
    assert!(!world.log().contains("not connected"));
}
