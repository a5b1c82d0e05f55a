//! Telegram: conflicts over polling, topics, and commands that name their bot.

use serde_json::json;

use crate::{
    rich::PNG,
    world::{
        World,
        fakes::telegram::Telegram,
        in_thread, mention,
        model::Reply,
        service::{Fault, Media, Said},
    },
};

const RIVAL: &str = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running";
const WEBHOOK: &str = "Conflict: can't use getUpdates method while webhook is active";
const NAMES_THE_RIVAL: &str = "not connected: another program is polling";

fn in_group(text: &str) -> Said {
    Said { mention: false, ..mention("ada", text) }
}

#[tokio::test]
async fn a_conflict_that_passes_heals_by_itself_and_loses_nothing() {
    let telegram = Telegram::default();
    let mut world = World::on(telegram.clone()).await;
    telegram.server().conflict = Some(RIVAL);
    world.launch();
    world.logs(NAMES_THE_RIVAL).await;
    world.say("Q1");
    world.logs_times(NAMES_THE_RIVAL, 2).await;

    telegram.server().conflict = None;
    world.ask("Q2").await;
    assert_eq!(world.answers("ada"), [1, 2]);
}

#[tokio::test]
async fn a_rival_that_ends_every_long_poll_is_named_and_never_counts_as_a_connection() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    telegram.server().conflict = Some(RIVAL);
    let fourth = world.logs_times(NAMES_THE_RIVAL, 4).await;
    assert!(!fourth.ends_with("ms"), "the wait keeps growing: {fourth}");
    assert_eq!(world.log().matches("telegram: connected").count(), 1);
    let status = world.cli(&["gateway", "status"]).await;
    assert!(status.contains("another program is polling"), "{status}");
}

#[tokio::test]
async fn one_poll_is_in_flight_at_a_time_through_turns_and_conflicts() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    let talk = async {
        for round in 1..=2 {
            let refusals = world.log().matches(NAMES_THE_RIVAL).count();
            telegram.server().conflict = Some(RIVAL);
            world.say(format!("Q{round}").as_str());
            world.logs_times(NAMES_THE_RIVAL, refusals + 1).await;
            telegram.server().conflict = None;
            world.shows("ada", &format!("A{round}")).await;
        }
    };
    tokio::select! {
        () = talk => {}
        () = world.watch(|state| (state.open_links.len() > 1).then_some(())) => panic!("two polls are in flight"),
    }
}

#[tokio::test]
async fn a_request_that_fails_shows_the_token_in_its_address_nowhere() {
    let world = World::started(Telegram::default()).await;
    world.fail_sends([Some(Fault::LostResponse); 4]);
    let sent = world.run(&["send", "--to", &world.target("ada"), "hello"]).await;
    world.logs("could not deliver").await;
    world.tell("/status", "1 undeliverable").await;

    let stored = ["hermes.db", "hermes.db-wal", "logs/gateway.log"]
        .map(|name| String::from_utf8_lossy(&std::fs::read(world.home().join(name)).unwrap()).into_owned());
    let shown = [sent.stdout, sent.stderr, world.log(), world.text("ada"), world.cli(&["outbox"]).await];
    let (_, secret) = world.env["TELEGRAM_BOT_TOKEN"].split_once(':').unwrap();
    assert!(stored.iter().chain(&shown).all(|text| !text.contains(secret)));
}

#[tokio::test]
async fn a_report_of_the_bots_that_is_quoted_reaches_the_model_as_its_own() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    let (chat, bot) = (json!({"id": -1, "type": "supergroup"}), json!({"id": 900, "is_bot": true, "first_name": "D"}));
    let report = json!({"message_id": 77, "date": 1, "chat": chat, "from": bot, "text": "磁盘 91%"});
    telegram.server().extras.push(("Q1", json!({"reply_to_message": report})));
    world.ask(in_group("Q1")).await;
    assert!(world.model.last("Q1").transcript().contains("> You: 磁盘 91%"));
}

#[tokio::test]
async fn a_comment_and_the_forwards_that_arrive_with_it_are_one_turn_in_order() {
    let telegram = Telegram::default();
    let mut world = World::on(telegram.clone()).await;
    let origin = json!({"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Cy"}});
    telegram.server().extras.extend(["磁盘 91%", "又涨了"].map(|text| (text, origin.clone())));
    ["look Q1", "磁盘 91%", "又涨了"].into_iter().for_each(|text| drop(world.say(text)));
    world.start().await;
    world.shows("ada", "A1").await;
    let sent = world.model.last("Q1").transcript();
    assert!(
        sent.find("磁盘 91%").unwrap() < sent.find("又涨了").unwrap() && world.model.calls("").len() == 1,
        "{sent}"
    );
}

#[tokio::test]
async fn a_webhook_is_removed_and_its_backlog_answered() {
    let telegram = Telegram::default();
    let mut world = World::on(telegram.clone()).await;
    telegram.server().conflict = Some(WEBHOOK);
    world.say("Q1");
    world.start().await;
    world.shows("ada", "A1").await;
}

#[tokio::test]
async fn a_topic_keeps_its_history_and_its_chatter_is_no_reply_to_the_bot() {
    let mut world = World::started(Telegram::default()).await;
    let in_topic = |said| Said { thread: Some("one".into()), ..said };
    world.ask(in_topic(mention("ada", "walrus Q1"))).await;
    world.restart().await;
    world.say(in_topic(in_group("Q2")));
    assert_eq!(world.ask(in_topic(mention("ada", "Q3"))).await.thread.as_deref(), Some("one"));
    assert_eq!(world.answers("team"), [1, 3]);
    assert!(world.model.last("Q3").transcript().contains("walrus"));
}

#[tokio::test]
async fn a_plain_reply_to_the_bot_stays_in_the_groups_session() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    world.ask(mention("ada", "walrus Q1")).await;

    let (chat, bot) = (json!({"id": -1, "type": "supergroup"}), json!({"id": 900, "is_bot": true, "first_name": "D"}));
    let answer = json!({"message_id": 77, "date": 1, "chat": chat, "from": bot, "text": "A1"});
    telegram.server().extras.push(("Q2", json!({"message_thread_id": 77, "reply_to_message": answer})));
    assert_eq!(world.ask(in_group("Q2")).await.thread, None);
    assert!(world.model.last("Q2").transcript().contains("walrus"));
}

#[tokio::test]
async fn a_command_runs_only_if_it_names_no_other_bot() {
    let mut world = World::on(Telegram::default()).await;
    world.set("TELEGRAM_REQUIRE_MENTION", "false");
    world.start().await;
    world.say(in_group("/help@other_bot"));
    world.tell(in_group("/whoami@Desk_Bot"), "owner").await;
    assert_eq!(world.posts("team").len(), 1);
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn a_picture_that_is_refused_as_a_photo_reaches_its_topic_as_a_file() {
    let telegram = Telegram::default();
    telegram.server().refuses_photos = true;
    let world = World::started(telegram).await;
    std::fs::write(world.workdir().join("tall.png"), PNG).unwrap();
    world.model.script(|_| Reply::text("A1\nMEDIA:~/work/tall.png"));
    let asked = world.say(in_thread("ada", "Q1"));
    let post = world.until("the file", |state| state.posts.iter().find(|post| post.file.is_some()).cloned()).await;
    assert_eq!((post.file.unwrap().kind, post.thread), (Media::File, asked.thread));
}
