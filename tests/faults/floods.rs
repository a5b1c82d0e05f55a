//! One person or one group that sends without end holds up nobody else. The gateway has its usual limits here.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use axum::{Router, routing::get};
use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, eventually, mention, serve,
    service::{Fake, IncomingMessage, Media},
    with_file,
};
use serde_json::json;

async fn limited(fake: impl Fake + 'static, config: &str, prepare: impl FnOnce(&mut World)) -> World {
    let mut world = World::on(fake).await;
    world.write("config.yaml", config);
    prepare(&mut world);
    world.cap_memory();
    world.start().await;
    world
}

fn in_own_thread(user: &'static str, number: usize) -> IncomingMessage {
    IncomingMessage { thread: Some(format!("t{number}")), ..mention(user, "Q1") }
}

#[tokio::test]
async fn a_person_who_fills_endless_threads_leaves_room_even_in_that_group() {
    let world = limited(Telegram::default(), "", |_| {}).await;
    world.model.hold("Q1");
    (0..200).for_each(|number| drop(world.say(in_own_thread("owner", number))));
    world.model.asked_times("Q1", 16).await;
    world.ask(mention("member", "Q2")).await;
    assert_eq!(world.model.calls("Q1").len(), 16);
}

#[tokio::test]
async fn a_group_whose_people_all_write_leaves_room_for_other_chats_and_is_answered_in_full() {
    let open = |world: &mut World| world.set("FEISHU_ALLOW_ALL_USERS", true);
    let world = limited(Feishu::default(), "max_concurrent_turns: 4\n", open).await;
    world.model.hold("Q1");
    for user in ["cy", "di", "ed", "flo", "gus"] {
        world.say(mention(user, "Q1"));
    }
    world.model.asked_times("Q1", 2).await;
    world.ask(direct("member", "Q2")).await;
    assert_eq!(world.model.calls("Q1").len(), 2);
    world.model.release();
    world
        .service()
        .until("every answer", |state| (state.sent.iter().filter(|it| it.chat == "team").count() == 5).then_some(()))
        .await;
}

#[tokio::test]
async fn floods_from_a_stranger_a_member_and_an_owner_cost_few_turns_and_few_notices() {
    let world = limited(Telegram::default(), "", |_| {}).await;
    world.model.hold("Q1");
    for _ in 0..500 {
        ["stranger", "member", "owner"].into_iter().for_each(|user| drop(world.say(direct(user, "Q1"))));
    }
    world.ask(mention("owner", "Q2")).await;

    let [waiting, unsent] = ["inbox", "outbox"].map(|table| world.tables().count(table));
    assert!(waiting <= 200 && unsent <= 102, "{waiting} messages and {unsent} notices wait");
    assert!(world.model.calls("Q1").len() <= 2 && world.sent_to("stranger").len() <= 1);
    assert!(world.text("member").contains("faster than I may answer") && world.text("owner").contains("was not taken"));
}

#[tokio::test]
async fn one_chats_files_do_not_keep_anothers_waiting() {
    let world = limited(Telegram::default(), "", |_| {}).await;
    let send = |user, text| world.say(with_file(direct(user, text), Media::File, "a.txt", b"words")).number;
    (0..60).for_each(|_| _ = send("owner", "Q1"));
    let last = send("member", "Q2");
    let place = world.service().until("the download", |state| state.downloads.iter().position(|it| *it == last)).await;
    assert!(place < 30, "it came after {place} of the flood's");
}

#[tokio::test]
async fn one_persons_slow_pages_do_not_keep_anothers_waiting() {
    let world = limited(Telegram::default(), "security:\n  allow_private_urls: true\n", |_| {}).await;
    let hanging = Arc::new(AtomicUsize::new(0));
    let count = hanging.clone();
    let hang = async move || {
        count.fetch_add(1, Relaxed);
        std::future::pending::<()>().await
    };
    let site = serve(|_| Router::new().route("/slow", get(hang)).route("/quick", get("walrus"))).await;
    let pages = |path, count| json!({"urls": vec![format!("{site}/{path}"); count]});
    world.model.use_tools([("Q1", "web_extract", pages("slow", 5)), ("Q2", "web_extract", pages("quick", 1))]);
    world.say(direct("member", "Q1"));
    eventually("the slow pages", || (hanging.load(Relaxed) >= 3).then_some(())).await;
    world.ask("Q2").await;
    assert!(world.model.result("Q2").contains("walrus") && world.model.calls("Q1").len() == 1);
}
