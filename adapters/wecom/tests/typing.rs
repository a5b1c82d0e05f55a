//! The moving dots that show while the bot works, and whose bubble becomes the answer.

use hermes_test_world::{World, direct, mention, model::Reply, service::Fault};
use hermes_wecom_fake::WeCom;

async fn shows_dots(world: &World, wecom: &WeCom) {
    world.service().until("the dots", |_| (wecom.bubbles_with_dots() == 1).then_some(())).await;
}

/// The owner asks, and the model has not answered yet.
async fn at_work() -> (World, WeCom) {
    let wecom = WeCom::default();
    let mut world = World::on(wecom.clone()).await;
    world.start_streaming().await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    shows_dots(&world, &wecom).await;
    (world, wecom)
}

#[tokio::test]
async fn the_answer_takes_the_place_of_the_dots_whatever_befalls_its_send() {
    for fault in [None, Some(Fault::RateLimit), Some(Fault::LostResponse)] {
        let (world, wecom) = at_work().await;
        world.fail_sends([fault]);
        world.model.release();
        world.shows("owner", "A1").await;
        world.all_sent().await;
        assert_eq!((world.answers("owner"), wecom.bubbles_with_dots()), (vec![1], 0), "{fault:?}");
        assert!(!world.text("owner").contains('…'), "{fault:?}");
    }
}

#[tokio::test]
async fn a_draft_grows_where_the_dots_were() {
    let wecom = WeCom::default();
    let mut world = World::on(wecom.clone()).await;
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    shows_dots(&world, &wecom).await;
    world.fail_sends([Some(Fault::ServerError)]);
    model.write("开头。\n\n");
    assert!(world.shows("owner", "开头").await.is_open);
    model.finish("A1");
    world.shows("owner", "A1").await;
    assert_eq!((world.text("owner").matches("开头").count(), wecom.bubbles_with_dots()), (1, 0));
}

#[tokio::test]
async fn an_answer_whose_dots_have_expired_still_arrives_once() {
    let (world, wecom) = at_work().await;
    wecom.expire_handles();
    world.model.release();
    world.shows("owner", "A1").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn after_a_kill_the_answer_still_finds_its_dots_and_no_later_one_overwrites_it() {
    let (mut world, wecom) = at_work().await;
    // The dots are stored just after they show. Opening a draft elsewhere stores them for certain.
    let other = world.model.stream_reply();
    world.say(direct("member", "Q9"));
    other.write("开头。\n\n");
    world.shows("member", "开头").await;
    world.kill_and_restart().await;
    world.model.release();
    world.shows("owner", "A1").await;
    world.all_sent().await;
    assert_eq!(wecom.bubbles_with_dots(), 0);

    world.kill_and_restart().await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn dots_that_no_text_follows_are_closed() {
    let wecom = WeCom::default();
    let world = World::started(wecom.clone()).await;
    world.model.script(|_| Reply::text("[SILENT]"));
    world.model.hold("thanks");
    world.say(mention("member", "thanks"));
    shows_dots(&world, &wecom).await;
    world.model.release();
    assert!(!world.shows("team", "…").await.is_open);
    assert_eq!(wecom.bubbles_with_dots(), 0);
}

#[tokio::test]
async fn the_reply_to_a_command_stands_below_it_and_not_where_the_dots_were() {
    let (world, wecom) = at_work().await;
    world.tell("/whoami", "Role: owner").await;
    assert_eq!((world.sent_to("owner")[0].text.as_str(), wecom.bubbles_with_dots()), ("…", 0));
    world.model.release();
    world.shows("owner", "A1").await;
}
