//! DingTalk's two routes for an answer, and its habit of ending connections.

use hermes_dingtalk_fake::DingTalk;
use hermes_test_world::{
    World, direct, mention,
    model::Reply,
    service::{Fault, IncomingMessage, Media, OutgoingMessage},
    with_file,
};

fn came_by_api(message: &OutgoingMessage) -> bool {
    message.raw["msgKey"].is_string()
}

#[tokio::test]
async fn an_answer_whose_webhook_and_token_have_expired_still_arrives_once() {
    let dingtalk = DingTalk::default();
    let world = World::started(dingtalk.clone()).await;
    assert!(!came_by_api(&world.ask("Q1").await));

    world.model.hold("Q2");
    world.say("Q2");
    world.say(mention("member", "Q2"));
    world.model.asked_times("Q2", 2).await;
    world.service().until("the token to be in use", |state| state.typing_indicators.first().cloned()).await;
    dingtalk.expire_handles();
    world.model.release();

    assert!(came_by_api(&world.shows("owner", "A2").await) && came_by_api(&world.shows("team", "A2").await));
    world.ask("Q3").await;
    assert_eq!((world.answers("owner"), world.answers("team")), (vec![1, 2, 3], vec![2]));
}

#[tokio::test]
async fn a_job_reaches_a_direct_home_chat_after_a_restart_and_the_expiry_of_its_webhook() {
    let dingtalk = DingTalk::default();
    let mut world = World::started(dingtalk.clone()).await;
    world.tell("/sethome", "now the home chat").await;
    world.restart().await;
    dingtalk.expire_handles();
    world.cli(&["cron", "create", "1s", "Q1"]).await;
    assert!(came_by_api(&world.shows("owner", "A1").await));
}

#[tokio::test]
async fn a_job_reaches_chats_that_nobody_has_written_from() {
    let world = World::started(DingTalk::default()).await;
    let targets = format!("{},{},dingtalk:nobody", world.target("member"), world.target("ops"));
    world.cli(&["cron", "create", "1s", "Q1", "--deliver", &targets]).await;
    world.shows("member", "A1").await;
    world.shows("ops", "A1").await;
    assert!(world.logs("could not deliver").await.contains("`nobody` is not the staff id"));
}

#[tokio::test]
async fn planned_disconnects_leave_one_connection_and_are_no_fault() {
    let dingtalk = DingTalk::default();
    let world = World::started(dingtalk.clone()).await;
    for round in 1..=15 {
        dingtalk.announce_disconnect();
        world
            .service()
            .until("only the new connection", |state| (state.open_connections == [round + 1].into()).then_some(()))
            .await;
        world.ask(direct("member", &format!("Q{round}"))).await;
    }
    assert_eq!(world.answers("member"), (1..=15).collect::<Vec<u32>>());
    assert!(!world.log().contains("not connected"));
    assert_eq!(dingtalk.acknowledged_disconnects(), 15);
}

#[tokio::test]
async fn the_typing_indicator_can_be_switched_off_to_save_the_quota() {
    let mut world = World::on(DingTalk::default()).await;
    world.set("DINGTALK_REACTIONS", "false");
    world.start().await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.ask(direct("member", "Q2")).await;
    assert!(world.service().read(|state| state.typing_indicators.is_empty()));
}

#[tokio::test]
async fn without_the_card_scopes_the_answer_comes_whole_and_the_log_names_them() {
    let dingtalk = DingTalk::default();
    dingtalk.revoke_card_scopes();
    let mut world = World::on(dingtalk).await;
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("A0 开头。\n\n");
    world.logs("Card.Instance.Write").await;
    model.finish("A1");
    assert_eq!(world.shows("owner", "A1").await.raw["msgtype"], "markdown");
}

#[tokio::test]
async fn a_card_in_a_group_whose_receipt_is_lost_shows_once_and_is_finished() {
    let mut world = World::on(DingTalk::default()).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say(mention("member", "Q1"));
    model.write("A0 开头。\n\n");
    world.shows("team", "开头").await;
    model.finish("A1");
    assert!(!world.shows("team", "A1").await.is_open);
    assert_eq!(world.sent_to("team").len(), 1);
}

#[tokio::test]
async fn a_reply_with_a_picture_keeps_its_quotation() {
    let world = World::started(DingTalk::default()).await;
    let quoted = world.say(IncomingMessage { mention: false, ..mention("member", "磁盘 91%") });
    let reply = with_file(mention("owner", "Q1"), Media::Picture, "a.png", b"not a picture");
    world.ask(IncomingMessage { quotes: Some(quoted.into()), ..reply }).await;
    assert!(world.model.last("Q1").transcript().contains("磁盘 91%"));
}

#[tokio::test]
async fn an_answer_with_html_in_its_code_shows_as_it_was_written() {
    let world = World::started(DingTalk::default()).await;
    world.model.script(|_| Reply::text("```html\n<p>hi</p>\n```\nA1"));
    assert!(world.ask("Q1").await.text.contains("<p>hi</p>"));
}

#[tokio::test]
async fn a_card_keeps_its_lines() {
    let mut world = World::on(DingTalk::default()).await;
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("姓名：甲\n电话：乙\n\n");
    assert!(world.shows("owner", "电话").await.text.contains("甲\n电话"));
    model.finish("A1");
}
