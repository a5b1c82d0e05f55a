//! Webhooks, threads, links, mentions and tokens on Mattermost.

use hermes_mattermost_fake::Mattermost;
use hermes_test_world::{
    World, aside, direct, in_thread, mention,
    model::Reply,
    service::{Fault, IncomingMessage, LABEL},
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

fn under(thread: &str, text: &str) -> IncomingMessage {
    IncomingMessage { thread: Some(thread.into()), ..aside("owner", text) }
}

#[tokio::test]
async fn a_webhook_does_not_speak_as_the_owner_who_made_it_but_can_be_read() {
    let mattermost = Mattermost::default();
    mattermost.conditions().webhooks_of.push("owner");
    let mut world = World::on(mattermost).await;
    world.set("MATTERMOST_ALLOW_BOTS", "all");
    world.model.use_tools([("Q2", "read_chat", json!({}))]);
    world.start().await;
    world.say(mention("owner", "disk full Q1"));
    world.ask(mention("member", "Q2")).await;
    assert_eq!(world.log().matches("mattermost: received").count(), 1);
    let result = world.model.result("Q2");
    assert!(result.contains("alerts (webhook)") && result.contains("disk full"), "{result}");
}

#[tokio::test]
async fn a_mention_is_answered_in_the_channel_unless_the_reply_mode_is_thread() {
    let mut world = World::started(Mattermost::default()).await;
    assert_eq!(world.ask(mention("owner", "Q1")).await.thread, None);

    world.set("MATTERMOST_REPLY_MODE", "thread");
    world.restart().await;
    let thread = Mattermost::thread_under(&world.say(mention("owner", "Q2")));
    assert_eq!(world.shows("team", "A2").await.thread.as_ref(), Some(&thread));
    assert_eq!(world.ask(under(&thread, "Q3")).await.thread, Some(thread));
}

#[tokio::test]
async fn a_reply_under_the_bots_post_needs_no_mention() {
    let world = World::started(Mattermost::default()).await;
    let thread = Mattermost::thread_under_own(world.service(), &world.ask(mention("owner", "Q1")).await);
    world.say(under("elsewhere", "Q2"));
    assert_eq!(world.ask(under(&thread, "Q3")).await.thread, Some(thread));
    assert_eq!(world.answers("team"), [1, 3]);
}

#[tokio::test]
async fn an_answer_whose_thread_was_deleted_goes_to_the_channel() {
    let mattermost = Mattermost::default();
    let world = World::started(mattermost.clone()).await;
    world.model.hold("Q1");
    world.say(in_thread("owner", "Q1"));
    world.model.asked("Q1").await;
    mattermost.conditions().deleted_threads.push("one");
    world.model.release();
    assert_eq!(world.shows("team", "A1").await.thread, None);
}

#[tokio::test]
async fn a_permalink_brings_no_post_from_another_channel() {
    let world = World::started(Mattermost::default()).await;
    let private = world.say(IncomingMessage { group: Some("ops"), ..aside("owner", "the quince merger") });
    world.ask(IncomingMessage { quotes: Some(private.into()), ..direct("member", "Q1") }).await;
    assert!(!world.model.last("Q1").transcript().contains("quince"));
}

#[tokio::test]
async fn neither_an_entity_nor_an_address_notifies_and_a_mention_within_chinese_does() {
    let mut world = World::on(Mattermost::default()).await;
    world.set("MATTERMOST_STREAMING", false);
    world.model.replies([Reply::text("A1 &amp;#64;all https://example.com/@owner x.@here 请@stranger交周报")]);
    world.start().await;
    let answer = world.ask(mention("member", "提醒@stranger. @channel Q1")).await;
    assert_eq!(answer.pings, ["stranger"]);
    assert_eq!(answer.raw["props"]["unsafe_links"], "true");
}

#[tokio::test]
async fn a_send_whose_key_has_expired_is_found_in_the_channel_and_not_sent_again() {
    let mattermost = Mattermost::default();
    let mut world = World::with_home_chat(mattermost.clone()).await;
    world.start().await;
    world.fail_sends([Some(Fault::LostResponse)].into_iter().chain([Some(Fault::ServerError); 100]));
    world.ask("Q1").await;
    world.kill().await;

    mattermost.conditions().forgets_keys = true;
    world.fail_sends([]);
    world.set_clock(&(Timestamp::now() + SignedDuration::from_mins(5)).to_string());
    world.start().await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
    assert!(!world.text("owner").contains(LABEL));
}

#[tokio::test]
async fn a_token_that_is_revoked_while_the_socket_stays_open_is_named() {
    let mattermost = Mattermost::default();
    let world = World::started(mattermost.clone()).await;
    mattermost.conditions().is_token_revoked = true;
    assert!(world.logs("stopped").await.contains("MATTERMOST_TOKEN"));
}
