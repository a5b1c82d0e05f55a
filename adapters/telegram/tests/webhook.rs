//! Updates that come to a webhook.

use hermes_adapter::{Vars, net::Net};
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, doctor::Report, eventually, free_port, mention, setup::forget_platform, terminal::Terminal,
};
use serde_json::json;

const SECRET: &str = "hush-hush-hush-hush";

/// A world in which the bot has a webhook, and that webhook's address.
async fn hooked(telegram: &Telegram) -> (World, String) {
    let (mut world, port) = (World::with_home_chat(telegram.clone()).await, free_port());
    let url = format!("http://127.0.0.1:{port}/bots/telegram");
    world.set("TELEGRAM_WEBHOOK_URL", &url);
    world.set("TELEGRAM_WEBHOOK_PORT", port);
    world.set("TELEGRAM_WEBHOOK_SECRET", SECRET);
    (world, url)
}

async fn post(url: &str, secret: &str, body: String) -> u16 {
    let request = Net::new(&Vars::default(), "NONE").unwrap().http().unwrap().post(url).body(body);
    request.header("X-Telegram-Bot-Api-Secret-Token", secret).send().await.unwrap().status().as_u16()
}

fn from_owner(world: &World, text: &str) -> String {
    let id: i64 = world.user_id("owner").parse().unwrap();
    let message = json!({"message_id": 900, "chat": {"id": id, "type": "private"}, "from": {"id": id}, "text": text});
    json!({"update_id": 900, "message": message}).to_string()
}

#[tokio::test]
async fn messages_are_answered_once_without_polling_also_those_from_while_the_bot_was_away() {
    let (mut world, _) = hooked(&Telegram::default()).await;
    world.say("Q1");
    world.start().await;
    world.shows("owner", "A1").await;
    let asked = world.say(mention("owner", "Q2"));
    world.shows("team", "A2").await;
    world.stop().await;
    world.service().redeliver(&asked);
    world.say(mention("owner", "Q3"));
    world.start().await;
    world.shows("team", "A3").await;
    assert_eq!((world.answers("team"), world.service().read(|state| state.connections_opened)), (vec![2, 3], 0));
}

#[tokio::test]
async fn only_an_update_with_the_secret_counts_and_one_that_is_confirmed_survives_a_kill() {
    let (mut world, url) = hooked(&Telegram::default()).await;
    world.start().await;
    for secret in ["", "hush"] {
        assert_eq!(post(&url, secret, from_owner(&world, "Q1")).await, 401);
    }
    assert_eq!(post(&url, SECRET, "{".into()).await, 200, "it would hold up the chat");
    world.model.hold("Q2");
    assert_eq!(post(&url, SECRET, from_owner(&world, "Q2")).await, 200);
    world.kill().await;
    world.model.release();
    world.start().await;
    world.shows("owner", "A2").await;
    assert_eq!(world.answers("owner"), [2]);
    assert!(!world.log().contains(SECRET));
}

#[tokio::test]
async fn an_update_that_cannot_be_stored_is_not_confirmed() {
    let telegram = Telegram::default();
    let (mut world, _) = hooked(&telegram).await;
    world.use_sqlite();
    world.start().await;
    world.limit_files("0");
    world.say("Q1");
    let error = eventually("a failed delivery", || telegram.server().webhook_error.clone()).await;
    assert!(error.contains("Wrong response from the webhook: 5"), "{error}");
    world.limit_files("unlimited");
    world.shows("owner", "A1").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_webhook_needs_its_secret_and_an_address_that_telegram_takes() {
    let (mut world, _) = hooked(&Telegram::default()).await;
    for secret in ["", "with space"] {
        world.set("TELEGRAM_WEBHOOK_SECRET", secret);
        let output = world.run(&["doctor"]).await;
        assert!(output.code == 1 && output.stdout.contains("set TELEGRAM_WEBHOOK_SECRET"), "{}", output.stdout);
    }
    world.set("TELEGRAM_WEBHOOK_SECRET", SECRET);
    world.set("TELEGRAM_WEBHOOK_URL", "https://bot.invalid/telegram");
    world.launch();
    world.logs("Failed to resolve host); check TELEGRAM_WEBHOOK_URL").await;
}

#[tokio::test]
async fn the_gateway_and_doctor_say_when_telegram_cannot_deliver() {
    let (mut world, _) = hooked(&Telegram::default()).await;
    Report::of(&world, &[]).await.passes("telegram");
    world.set("TELEGRAM_WEBHOOK_PATH", "elsewhere");
    world.start().await;
    Report::of(&world, &[]).await.has("telegram", "ok", &["the webhook is set"]);
    world.say("Q1");
    world.logs("cannot deliver to the webhook").await;
    Report::of(&world, &[]).await.has("telegram", "failure", &["404", "TELEGRAM_WEBHOOK_URL"]);
}

#[tokio::test]
async fn a_webhook_that_was_removed_is_set_again_and_polling_takes_over_what_waits() {
    let telegram = Telegram::default();
    let (mut world, _) = hooked(&telegram).await;
    world.start().await;
    telegram.server().webhook = None;
    world.logs("another program has changed this bot's webhook").await;
    world.ask("Q1").await;
    world.stop().await;
    world.say("Q2");
    world.env.remove("TELEGRAM_WEBHOOK_URL");
    world.start().await;
    world.shows("owner", "A2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn setup_asks_for_the_webhook_and_finds_the_owner_through_it() {
    let (mut world, url) = hooked(&Telegram::default()).await;
    let token = forget_platform(&mut world).remove(0).1;
    world.env.retain(|name, _| !["TELEGRAM_WEBHOOK_URL", "TELEGRAM_WEBHOOK_SECRET"].contains(&name.as_str()));
    let mut terminal = Terminal::run(&world, &["setup", "telegram"]);
    terminal.answer("Which do you have?", "webhook");
    terminal.answer("Bot token:", &token);
    terminal.answer("of this machine:", &url);
    terminal.answer("letters and digits:", SECRET);
    terminal.answer("Who owns the bot?", "");
    terminal.shows("Waiting for your message");
    world.say("Q1");
    terminal.shows("wrote: Q1");
    assert!(world.read(".env").contains(&url) && world.service().read(|state| state.connections_opened == 0));
}
