//! Sends whose outcome is still unknown when Discord has forgotten their nonce.

use hermes_discord_fake::Discord;
use hermes_test_world::{
    World, mention,
    model::Reply,
    service::{Fault, LABEL},
};

/// Has the answer to a mention get lost on its way, and gives what the group is sent hours later.
async fn resent(mut world: World) -> String {
    let before = world.service().read(|state| state.sent.len());
    world.fail_sends([Some(Fault::LostResponse)].into_iter().chain([Some(Fault::ServerError); 100]));
    world.tell(mention("owner", "Q1"), "A1").await;
    world.kill().await;
    world.service().delete(before + 1);
    world.fail_sends([]);
    world.set_clock(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(2)).to_string());
    world.start().await;
    world.service().until("the answer", |state| state.sent.get(before + 1).map(|message| message.text.clone())).await
}

#[tokio::test]
async fn what_did_not_arrive_is_sent_again_with_a_label_only_if_the_history_is_hidden() {
    for hides_history in [false, true] {
        let discord = Discord::default();
        discord.server().hides_history = hides_history;
        let text = resent(World::started(discord).await).await;
        assert!(text.contains("A1") && text.contains(LABEL) == hides_history, "{text}");
    }
}

#[tokio::test]
async fn an_earlier_message_with_the_same_text_is_not_taken_for_the_lost_one() {
    let mut world = World::on(Discord::default()).await;
    world.set("DISCORD_AUTO_THREAD", false);
    world.model.script(|_| Reply::text("A1"));
    world.start().await;
    world.cli(&["send", "--to", &world.target("team"), "A1"]).await;
    world.all_sent().await;
    assert!(resent(world).await.contains("A1"));
}
