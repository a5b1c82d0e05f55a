//! Telegram: conflicts over polling, topics, commands that name their bot, and the kinds of message.

use hermes_telegram_fake::{BASIC_GROUP, DIRECT_MESSAGES, Telegram};
use hermes_test_world::{
    World,
    files::PNG,
    in_thread, mention,
    model::Reply,
    service::{Change, Fault, IncomingMessage, Media},
    with_file,
};
use serde_json::json;

const RIVAL: &str = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running";
const WEBHOOK: &str = "Conflict: can't use getUpdates method while webhook is active";
const NAMES_THE_RIVAL: &str = "not connected: another program is polling";

fn in_group(text: &str) -> IncomingMessage {
    IncomingMessage { mention: false, ..mention("owner", text) }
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
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_rival_that_ends_every_long_poll_is_named_and_never_counts_as_a_connection() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    telegram.server().conflict = Some(RIVAL);
    let fourth = world.logs_times(NAMES_THE_RIVAL, 4).await;
    assert!(!fourth.ends_with("ms bot=telegram"), "the wait keeps growing: {fourth}");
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
            let rejections = world.log().matches(NAMES_THE_RIVAL).count();
            telegram.server().conflict = Some(RIVAL);
            world.say(format!("Q{round}").as_str());
            world.logs_times(NAMES_THE_RIVAL, rejections + 1).await;
            telegram.server().conflict = None;
            world.shows("owner", &format!("A{round}")).await;
        }
    };
    tokio::select! {
        () = talk => {}
        () = world.service().watch(|state| (state.open_connections.len() > 1).then_some(())) => panic!("two polls are in flight"),
    }
}

#[tokio::test]
async fn a_request_that_fails_shows_the_token_in_its_address_nowhere() {
    let world = World::started(Telegram::default()).await;
    world.fail_sends([Some(Fault::LostResponse); 4]);
    let sent = world.run(&["send", "--to", &world.target("owner"), "hello"]).await;
    world.logs("could not deliver").await;
    world.tell("/status", "1 failed").await;

    let logged = world.log_file();
    let shown = [sent.stdout, sent.stderr, world.log(), world.text("owner"), world.cli(&["outbox"]).await];
    let (_, secret) = world.env["TELEGRAM_BOT_TOKEN"].split_once(':').unwrap();
    assert!(!world.database_contains(secret) && logged.contains("could not deliver") && !logged.contains(secret));
    assert!(shown.iter().all(|text| !text.contains(secret)));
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
    world.shows("owner", "A1").await;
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
    world.shows("owner", "A1").await;
}

#[tokio::test]
async fn a_topic_keeps_its_history_and_its_chatter_is_no_reply_to_the_bot() {
    let mut world = World::started(Telegram::default()).await;
    let in_topic = |incoming| IncomingMessage { thread: Some("one".into()), ..incoming };
    world.ask(in_topic(mention("owner", "walrus Q1"))).await;
    world.restart().await;
    world.say(in_topic(in_group("Q2")));
    assert_eq!(world.ask(in_topic(mention("owner", "Q3"))).await.thread.as_deref(), Some("one"));
    assert_eq!(world.answers("team"), [1, 3]);
    assert!(world.model.last("Q3").transcript().contains("walrus"));
}

#[tokio::test]
async fn a_plain_reply_to_the_bot_stays_in_the_groups_session() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    world.ask(mention("owner", "walrus Q1")).await;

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
    world.tell(in_group("/whoami@Demo_Bot"), "Role: owner").await;
    assert_eq!(world.sent_to("team").len(), 1);
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn a_picture_that_is_refused_as_a_photo_reaches_its_topic_as_a_file() {
    let telegram = Telegram::default();
    telegram.server().refuses_photos = true;
    let world = World::started(telegram).await;
    std::fs::write(world.workdir().join("tall.png"), PNG).unwrap();
    world.model.script(|_| Reply::text("A1\nMEDIA:~/work/tall.png"));
    let asked = world.say(in_thread("owner", "Q1"));
    let message = world
        .service()
        .until("the file", |state| state.sent.iter().find(|message| message.file.is_some()).cloned())
        .await;
    assert_eq!((message.file.unwrap().kind, message.thread), (Media::File, asked.thread));
}

#[tokio::test]
async fn a_rich_message_and_what_it_quotes_from_another_chat_reach_the_model() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    let blocks = json!([{"type": "paragraph", "text": ["order ", {"type": "bold", "text": "quince"}, " Q1"]}]);
    let origin = json!({"type": "hidden_user", "date": 1, "sender_user_name": "Cy"});
    let fields = json!({
        "text": null, "rich_message": {"blocks": blocks},
        "external_reply": {"origin": origin}, "quote": {"text": "磁盘 91%", "position": 0},
    });
    telegram.server().extras.push(("Q1", fields));
    world.ask("Q1").await;
    let transcript = world.model.last("Q1").transcript();
    assert!(transcript.contains("order quince Q1") && transcript.contains("> \"Cy\": 磁盘 91%"), "{transcript}");
}

#[tokio::test]
async fn the_sender_of_what_cannot_be_read_is_told_and_the_trace_says_why() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    telegram.server().extras.push(("novel", json!({"text": null, "hologram": {"id": 1}})));
    world.tell("novel", "I cannot read this kind of message").await;
    world.tell("/trace", "hologram").await;
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn a_paste_that_was_split_is_one_turn_though_only_its_start_has_the_mention() {
    let world = World::started(Telegram::default()).await;
    let filler = "a line of the contract. ".repeat(100);
    world.say(mention("owner", &format!("Q1 {filler}")));
    world.service().until("the first part to be stored", |state| state.unacknowledged.is_empty().then_some(())).await;
    world.say(in_group(&format!("Q2 {filler}")));
    world.ask(in_group("Q3")).await;
    assert_eq!((world.answers("team"), world.model.calls("Q1").len()), (vec![1, 2, 3], 1));

    world.say(in_group("Q4"));
    world.ask(mention("owner", "Q5")).await;
    assert_eq!(world.answers("team"), [1, 2, 3, 5]);
}

#[tokio::test]
async fn a_paste_that_was_split_is_read_whole_though_only_its_end_has_the_mention() {
    let mut world = World::on(Telegram::default()).await;
    world.say(in_group(&format!("Q1 {}", "a line of the contract. ".repeat(100))));
    world.say(mention("owner", "Q2"));
    world.start().await;
    world.shows("team", "A2").await;
    assert_eq!(world.answers("team"), [1, 2]);
}

#[tokio::test]
async fn an_edit_of_a_message_that_is_too_old_to_be_remembered_asks_nothing() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    let last_month = jiff::Timestamp::now().as_second() - 30 * 24 * 3600;
    telegram.server().extras.push(("Q1", json!({"date": last_month})));
    world.say(IncomingMessage { change: Some(Change::Edit(900)), ..mention("owner", "Q1") });
    world.ask(IncomingMessage { change: Some(Change::Edit(901)), ..mention("owner", "Q2") }).await;
    assert_eq!(world.answers("team"), [2]);
}

#[tokio::test]
async fn a_basic_group_sees_the_bot_typing() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    telegram.server().extras.push(("Q1", json!({"chat": {"id": BASIC_GROUP, "type": "group", "title": "team"}})));
    world.model.hold("Q1");
    world.say(mention("owner", "Q1"));
    world
        .service()
        .until("the typing indicator", |state| state.typing_indicators.contains(&"team".into()).then_some(()))
        .await;
}

#[tokio::test]
async fn a_direct_message_to_a_channel_is_answered_in_its_senders_topic() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    let chat = json!({"id": DIRECT_MESSAGES, "type": "supergroup", "is_direct_messages": true});
    let fields = json!({"chat": chat, "direct_messages_topic": {"topic_id": 5_000_000_001_i64}});
    telegram.server().extras.push(("Q1", fields));
    world.ask(mention("owner", "Q1")).await;
    assert_eq!(
        world.service().read(|state| state.attempts[0].raw["direct_messages_topic_id"].clone()),
        5_000_000_001_i64
    );
}

#[tokio::test]
async fn of_the_paths_that_a_local_server_names_only_its_downloads_are_read() {
    let telegram = Telegram::default();
    let mut world = World::on(telegram.clone()).await;
    world.set("TELEGRAM_LOCAL_MODE", "true");
    world.start().await;
    let folder = world.workdir().join("documents");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("file_0.txt"), "quince").unwrap();
    std::fs::write(folder.join("diary.txt"), "private").unwrap();
    std::os::unix::fs::symlink(folder.join("diary.txt"), folder.join("file_1.txt")).unwrap();

    for (user_message, name) in [("Q1", "file_0.txt"), ("Q2", "diary.txt"), ("Q3", "file_1.txt")] {
        telegram.server().local_path = Some(folder.join(name));
        world.ask(with_file(user_message.into(), Media::File, "notes.txt", b"unused")).await;
    }
    let transcript = world.model.last("Q3").transcript();
    assert!(transcript.contains("> quince") && !transcript.contains("> private"), "{transcript}");
    assert_eq!(world.log().matches("not one of its downloads").count(), 2);
}

#[tokio::test]
async fn without_local_mode_no_path_is_read_and_the_log_names_the_setting() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    let path = world.workdir().join("documents/file_0.txt");
    std::fs::create_dir(path.parent().unwrap()).unwrap();
    std::fs::write(&path, "quince").unwrap();
    telegram.server().local_path = Some(path);
    world.ask(with_file("Q1".into(), Media::File, "notes.txt", b"unused")).await;
    world.logs("set TELEGRAM_LOCAL_MODE=true").await;
    assert!(!world.model.last("Q1").transcript().contains("quince"));
}

#[tokio::test]
async fn the_answer_for_a_deleted_topic_of_a_direct_chat_goes_to_that_chat() {
    let telegram = Telegram::default();
    let world = World::started(telegram.clone()).await;
    telegram.server().deletes_topics = true;
    assert_eq!(world.ask(IncomingMessage { thread: Some("one".into()), .."Q1".into() }).await.thread, None);
}

#[tokio::test]
async fn a_group_that_became_a_supergroup_reaches_no_model_until_its_settings_name_the_new_id() {
    for is_announced_in_old_group in [true, false] {
        let telegram = Telegram::default();
        let mut world = World::on(telegram.clone()).await;
        let supergroup: i64 = world.chat_id("team").parse().unwrap();
        let mut announcement = match is_announced_in_old_group {
            true => json!({"chat": {"id": BASIC_GROUP, "type": "group"}, "migrate_to_chat_id": supergroup}),
            false => json!({"migrate_from_chat_id": BASIC_GROUP}),
        };
        announcement["text"] = json!(null);
        telegram.server().extras.push(("upgrade", announcement));
        let settings = |id: i64| format!("chats: {{'telegram:{id}': {{model: private}}}}");
        world.write("config.yaml", settings(BASIC_GROUP));
        world.say(in_group("upgrade"));
        world.say(mention("owner", "Q1"));
        world.start().await;
        world.shows("team", &format!("telegram:{BASIC_GROUP}")).await;
        world.restart().await;
        world.tell(mention("owner", "Q2"), "has a new id").await;
        assert!(world.model.calls("").is_empty());

        world.write("config.yaml", settings(supergroup));
        world.logs("the changed settings are in force").await;
        world.ask(mention("owner", "Q3")).await;
        assert_eq!(world.model.last("Q3").json["model"], "private");
    }
}
