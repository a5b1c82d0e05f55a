//! WeChat's cursor, its stale tokens, its quotations by id and its encrypted files.

use hermes_test_world::{
    World, direct, eventually,
    model::Reply,
    serve,
    service::{Fault, IncomingMessage, LABEL, Media},
    with_file,
};
use hermes_weixin_fake::Weixin;

#[tokio::test]
async fn polling_goes_on_from_the_stored_cursor_after_empty_polls_and_a_kill() {
    let weixin = Weixin::default();
    let mut world = World::started(weixin.clone()).await;
    world.ask("Q1").await;
    let has_polled_again = || weixin.controls().cursors.iter().filter(|cursor| *cursor == "1").count() >= 2;
    eventually("an empty poll", || has_polled_again().then_some(())).await;
    world.all_sent().await;
    world.kill_and_restart().await;
    world.ask("Q2").await;
    let mut cursors = weixin.controls().cursors.clone();
    cursors.dedup();
    assert!(cursors == ["", "1"] || cursors == ["", "1", "2"], "{cursors:?}");
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn old_messages_are_skipped_at_the_first_start_and_at_no_later_one() {
    let weixin = Weixin::default();
    weixin.controls().old_up_to = 1;
    let mut world = World::on(weixin.clone()).await;
    world.say("Q1");
    world.say("Q2");
    world.start().await;
    world.shows("owner", "A2").await;
    world.logs("skipped 1 messages").await;

    world.stop().await;
    weixin.controls().old_up_to = 3;
    world.say("Q3");
    world.start().await;
    world.shows("owner", "A3").await;
    assert_eq!(world.answers("owner"), [2, 3]);
}

#[tokio::test]
async fn a_token_that_goes_stale_pauses_the_bot_and_says_to_scan_again() {
    let weixin = Weixin::default();
    let world = World::started(weixin.clone()).await;
    world.ask("Q1").await;
    weixin.controls().is_token_stale = true;
    let line = world.logs("the token was rejected").await;
    assert!(line.contains("hermes setup weixin") && line.contains("trying again in 600"), "{line}");
}

#[tokio::test]
async fn a_moment_of_throttling_is_not_taken_for_a_closed_window() {
    let world = World::started(Weixin::default()).await;
    world.fail_sends([Some(Fault::RateLimit); 2]);
    world.ask("Q1").await;
    let ids: Vec<_> =
        world.service().read(|state| state.attempts.iter().map(|it| it.raw["client_id"].clone()).collect());
    assert_eq!(ids[..3], [ids[0].clone(), ids[0].clone(), ids[0].clone()]);
    assert_eq!(world.answers("owner"), [1]);
}

#[tokio::test]
async fn a_quoted_answer_is_found_by_its_id_and_after_a_restart_the_model_is_told_that_it_is_not() {
    let weixin = Weixin::default();
    let mut world = World::started(weixin.clone()).await;
    world.model.replies([Reply::text("海象 A1")]);
    world.ask("说一种动物 Q1").await;
    world.tell("/new", "新对话").await;
    weixin.controls().quoted_answer = Some(1);
    let quoting = |text| IncomingMessage { quotes: Some(Box::default()), ..direct("owner", text) };
    world.ask(quoting("Q2")).await;
    assert!(world.model.last("Q2").transcript().contains("海象"));

    world.restart().await;
    world.ask(quoting("Q3")).await;
    assert!(world.model.last("Q3").transcript().contains("whose content WeChat does not give"));
}

#[tokio::test]
async fn a_file_whose_address_leads_elsewhere_is_fetched_from_the_usual_host() {
    let weixin = Weixin::default();
    // This server has no files, so a download from it would fail.
    let elsewhere = serve(|_| Default::default()).await;
    weixin.controls().file_origin = Some(elsewhere);
    let world = World::started(weixin).await;
    let sent = world.say(with_file("Q1".into(), Media::File, "notes.txt", b"words"));
    world.shows("owner", "A1").await;
    assert_eq!(world.service().read(|state| state.downloads.clone()), [sent.number]);
}

#[tokio::test]
async fn a_video_goes_as_a_video_and_a_recording_as_a_file() {
    let world = World::started(Weixin::default()).await;
    std::fs::write(world.workdir().join("clip.mp4"), b"\0\0\0\x18ftypmp42 frames").unwrap();
    std::fs::write(world.workdir().join("talk.mp3"), [7; 32]).unwrap();
    world.model.replies([Reply::text("A1\nMEDIA:~/work/clip.mp4\nMEDIA:~/work/talk.mp3")]);
    world.say("Q1");
    let sent = world.service().until("two files", |state| state.sent.get(1..3).map(<[_]>::to_vec)).await;
    assert_eq!(sent.iter().map(|it| it.raw["item_list"][0]["type"].as_u64().unwrap()).collect::<Vec<_>>(), [5, 4]);
    assert_eq!(sent[1].file.as_ref().unwrap().bytes, [7; 32]);
}

#[tokio::test]
async fn an_answer_that_may_have_arrived_behind_a_gateways_error_is_repeated_with_a_label() {
    let weixin = Weixin::default();
    weixin.controls().lost_response_status = Some(504);
    let world = World::started(weixin).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.ask("Q1").await;
    world.all_sent().await;
    let labels: Vec<_> = world.sent_to("owner").iter().map(|message| message.text.contains(LABEL)).collect();
    assert_eq!(labels, [false, true]);
}
