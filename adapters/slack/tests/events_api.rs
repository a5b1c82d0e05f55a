//! Events, commands and presses that come to a public address.

use hermes_slack_fake::{Slack, events_api::post};
use hermes_test_world::{
    World, direct,
    doctor::Report,
    free_port, mention,
    service::{IncomingMessage, State},
    terminal::Terminal,
};
use serde_json::json;

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn from_owner(text: &str) -> String {
    let event = json!({"type": "message", "channel": "DOWNER", "user": "UOWNER", "ts": "1.000001", "text": text});
    json!({"type": "event_callback", "event": event}).to_string()
}

#[tokio::test]
async fn messages_commands_and_presses_are_answered_once_without_a_socket() {
    let slack = Slack::with_events_api(free_port());
    let world = World::started(slack.clone()).await;
    world.service().redeliver(&world.say(mention("owner", "Q1")));
    world.shows("team", "A1").await;
    world.tell(direct("member", "/hermes whoami"), "UMEMBER").await;

    world.model.use_tools([("Q2", "terminal", json!({"command": "rm -rf data && echo gone"}))]);
    let prompt = world.tell("Q2", "May I run this?").await;
    world.tell(IncomingMessage { press: Some(prompt), .."Once".into() }, "A2").await;

    slack.conditions.send_modify(|conditions| conditions.foreign_chat = Some("DNOTES"));
    world.say("/sethome");
    world.service().until("every acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;
    assert!(slack.private_replies.borrow()[0].contains("not in this chat"));
    assert_eq!((world.answers("team"), world.service().read(|state| state.connections_opened)), (vec![1], 0));
}

#[tokio::test]
async fn only_a_fresh_signature_counts_and_what_is_acknowledged_survives_a_kill() {
    let port = free_port();
    let mut world = World::started(Slack::with_events_api(port)).await;
    let secret = world.env["SLACK_SIGNING_SECRET"].clone();
    let challenge = json!({"type": "url_verification", "challenge": "quince"}).to_string();
    for (secret, time) in [("other", now()), (&secret, now() - 600)] {
        for body in [&from_owner("Q1"), &challenge] {
            assert_eq!(post(port, secret, time, body).await, Some((401, String::new())));
        }
    }
    world.logs("check SLACK_SIGNING_SECRET and the clock").await;
    assert_eq!(post(port, &secret, now(), &challenge).await, Some((200, "quince".into())));
    assert_eq!(post(port, "other", now(), "ssl_check=1&token=x").await, Some((200, String::new())));

    world.model.hold("Q2");
    assert_eq!(post(port, &secret, now(), &from_owner("Q2")).await, Some((200, String::new())));
    world.kill().await;
    world.model.release();
    world.start().await;
    world.shows("owner", "A2").await;
    assert_eq!(world.answers("owner"), [2]);
}

#[tokio::test]
async fn an_event_that_cannot_be_stored_is_not_acknowledged() {
    let port = free_port();
    let mut world = World::on(Slack::with_events_api(port)).await;
    world.use_sqlite();
    world.start().await;
    let (secret, event) = (&world.env["SLACK_SIGNING_SECRET"], from_owner("Q1"));
    world.limit_files("0");
    assert!(post(port, secret, now(), &event).await.is_none_or(|(status, _)| status >= 500));
    world.limit_files("unlimited");
    hermes_test_world::poll("an acknowledgement", || async {
        post(port, secret, now(), &event).await.filter(|(status, _)| *status == 200)
    })
    .await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn what_slack_gave_up_on_is_fetched_at_the_start_and_comes_before_newer_events() {
    let mut world = World::started(Slack::with_events_api(free_port())).await;
    world.ask("Q1").await;
    world.stop().await;
    world.service().change(|state: &mut State| state.history.push(IncomingMessage { number: 2, .."Q2".into() }));
    world.say("Q3");
    world.start().await;
    world.shows("owner", "A3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
}

#[tokio::test]
async fn a_signing_secret_beside_an_app_level_token_leaves_socket_mode_on() {
    let mut world = World::on(Slack::default()).await;
    world.set("SLACK_SIGNING_SECRET", "0123456789abcdef");
    world.start().await;
    world.ask("Q1").await;
    assert!(!world.log().contains("listening for slack"));
}

#[tokio::test(flavor = "multi_thread")]
async fn setup_asks_for_the_signing_secret_and_doctor_for_no_app_level_token() {
    let mut world = World::on(Slack::with_events_api(free_port())).await;
    let report = Report::of(&world, &[]).await;
    report.passes("slack");
    report.has("slack", "ok", &["Events API"]);

    let [token, secret, _] =
        ["SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET", "SLACK_ALLOWED_USERS"].map(|name| world.env.remove(name).unwrap());
    let mut terminal = Terminal::run(&world, &["setup", "slack"]);
    terminal.answer("Which do you have?", "signing secret");
    terminal.answer("Bot token:", &token);
    terminal.answer("Signing secret:", &secret);
    terminal.answer("Who owns the bot?", "");
    terminal.shows("Waiting for your message");
    world.say("Q1");
    terminal.shows("wrote: Q1");
    assert!(world.read(".env").contains(&secret) && !terminal.shown.contains(&secret));
}
