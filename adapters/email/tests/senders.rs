//! Only a proven person's mail is answered, and no password goes out unencrypted.

use hermes_email_fake::{Email, mail_from};
use hermes_test_world::{World, doctor::Report};

/// Delivers each mail, which must be ignored for the reason beside it.
async fn ignores(mails: &[(String, &str)]) {
    let email = Email::default();
    let world = World::started(email.clone()).await;
    for (number, (mail, reason)) in (1..).zip(mails) {
        email.mailbox().deliver(mail.as_str());
        let line = world.logs_times("email: ignored", number).await;
        assert!(line.contains(reason), "{line} for {mail}");
    }
    world.ask("Q2").await;
    assert!(world.model.calls("Q1").is_empty() && world.service().read(|state| state.attempts.len()) == 1);
}

fn changed(from: &str, to: &str) -> String {
    let mail = mail_from("owner", "\nQ1");
    assert!(mail.contains(from));
    mail.replace(from, to)
}

#[tokio::test]
async fn a_forged_or_replayed_mail_is_ignored_and_the_log_says_why() {
    let failed = "Authentication-Results: mx.bot.test; spf=fail smtp.mailfrom=people.test\r\nReturn-Path:";
    ignores(&[
        (changed("Authentication-Results", "X-Results"), "wrote no Authentication-Results"),
        (changed("Return-Path:", failed), "passed none"),
        (changed("mx.bot.test", "mx.evil.test"), "`mx.evil.test`, which is not in EMAIL_AUTHSERV_ID"),
        (changed("owner <owner@people.test>", "\"<owner@people.test>\" <eve@evil.test>"), "from eve@evil.test"),
        (changed("From: owner", "From: member@people.test\r\nFrom: owner"), "exactly one"),
        (changed("From: owner", "From: member@people.test, owner"), "exactly one"),
        (changed("To: bot@bot.test", "To: bot@bot.test\r\nTo: eve@evil.test"), "neither To nor Cc"),
        (changed("To: bot@bot.test", "To: eve@evil.test\r\nT o: bot@bot.test"), "malformed"),
        (changed("Date:", "Date: Mon, 3 May 2021 10:00:00 +0000\r\nX-Was:"), "its Date"),
    ])
    .await;
}

#[tokio::test]
async fn auto_replies_lists_bounces_and_the_bots_own_mail_get_no_answer() {
    let with = |header: &str| mail_from("owner", &format!("{header}\n\nQ1"));
    ignores(&[
        (with("Auto-Submitted: auto-replied"), "Auto-Submitted"),
        (with("Precedence: Bulk"), "Precedence"),
        (with("List-Id: <news.people.test>"), "List-Id"),
        (with("X-Autoreply: yes"), "X-Autoreply"),
        (with("Content-Type: multipart/report; boundary=b"), "a delivery report"),
        (changed("Return-Path: <owner@people.test>", "Return-Path: <>"), "Return-Path"),
        (mail_from("MAILER-DAEMON", "\nQ1"), "its address"),
        (changed("<owner@people.test>", "<Bot@bot.test>"), "own address"),
    ])
    .await;
}

#[tokio::test]
async fn the_answer_goes_to_the_sender_alone_in_whatever_case_and_under_whichever_alias() {
    let email = Email::default();
    let mut world = World::on(email.clone()).await;
    world.set("EMAIL_ALLOWED_USERS", "Owner@People.test");
    world.set("EMAIL_ALIASES", "help@bot.test");
    world.start().await;
    let others =
        "Reply-To: eve@evil.test\nCc: member@people.test\nAuto-Submitted: no\nX-Auto-Response-Suppress: DR, RN";
    email.mailbox().deliver(mail_from("stranger", "\nQ9"));
    email.mailbox().deliver(mail_from("OWNER", &format!("{others}\n\nQ1")).replace("To: bot@", "To: Help+x@"));
    world.shows("owner", "A1").await;
    assert_eq!(world.service().read(|state| state.attempts.len()), 1);
}

#[tokio::test]
async fn without_the_servers_name_mail_waits_and_doctor_offers_the_name() {
    let email = Email::default();
    let mut world = World::on(email.clone()).await;
    let name = world.env.remove("EMAIL_AUTHSERV_ID").unwrap();
    world.launch();
    world.logs("EMAIL_AUTHSERV_ID is not set").await;
    email.mailbox().deliver(mail_from("owner", "\nQ1"));
    world.kill().await;
    Report::of(&world, &[]).await.has("email", "failure", &["EMAIL_AUTHSERV_ID", &name]);
    assert!(world.model.calls("Q1").is_empty());

    world.set("EMAIL_AUTHSERV_ID", name);
    world.start().await;
    world.shows("owner", "A1").await;
    email.mailbox().deliver(changed("Authentication-Results", "X-Results"));
    Report::of(&world, &[]).await.has("email", "warning", &["only some of the last mails", "AlwaysAddARHeader"]);
}

#[tokio::test]
async fn the_check_of_senders_can_be_switched_off_and_doctor_warns_of_that() {
    let email = Email::default();
    let config = "platforms: {email: {extra: {require_authenticated_sender: false}}}";
    let world = World::started_with(email.clone(), config).await;
    email.mailbox().deliver(changed("Authentication-Results", "X-Results"));
    world.shows("owner", "A1").await;
    Report::of(&world, &[]).await.has("email", "warning", &["anybody can write as an owner"]);
}

#[tokio::test]
async fn no_password_goes_to_a_server_without_tls() {
    let email = Email::default();
    let mut world = World::on(email.clone()).await;
    world.set("EMAIL_IMAP_SECURITY", "starttls");
    Report::of(&world, &[]).await.has("email", "failure", &["offers no encryption"]);
    assert_eq!(email.mailbox().logins, 0);

    world.set("EMAIL_IMAP_SECURITY", "none");
    world.env.remove("EMAIL_SMTP_SECURITY");
    Report::of(&world, &[]).await.has("email", "failure", &["offers no STARTTLS"]);

    let vars = hermes_adapter::Vars::from_iter(
        world.env.clone().into_iter().chain([("EMAIL_IMAP_HOST".into(), "imap.bot.test".into())]),
    );
    let net = hermes_adapter::net::Net::new(&vars, "EMAIL_PROXY").unwrap();
    let context = hermes_adapter::AdapterContext { vars: &vars, net, data_dir: world.home(), menu: &[] };
    let error = (hermes_email::PLATFORM.open)(&context).err().unwrap().to_string();
    assert!(error.contains("only for a server on this machine"), "{error}");
}

#[tokio::test]
async fn an_auto_reply_that_does_not_say_so_is_stopped_by_the_hourly_cap() {
    let world = World::started(Email::default()).await;
    let cap = world.platform().capabilities().max_messages_per_hour.unwrap();
    (1..=cap + 1).for_each(|number| drop(world.say(format!("Q{number}").as_str())));
    world.shows("owner", &format!("A{cap}")).await;
    world.ask(hermes_test_world::direct("member", "Q99")).await;
    assert!(world.model.calls(&format!("Q{}", cap + 1)).is_empty());
}
