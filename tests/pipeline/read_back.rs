//! After a send with an unknown outcome, a look in the chat decides whether the message is sent again.

use hermes_slack_fake::Slack;
use hermes_test_world::{
    World,
    service::{Fault, LABEL},
};

#[tokio::test]
async fn a_message_is_sent_again_only_if_it_is_not_there_and_then_without_a_label() {
    let mut world = World::with_home_chat(Slack::default()).await;
    world.start().await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.ask("Q1").await;
    world.all_sent().await;

    // The store is left as by a crash between recording an attempt and making it.
    world.fail_sends([Some(Fault::RateLimit); 1000]);
    world.say("Q2");
    world.platform().attempted("A2").await;
    world.kill().await;
    let unknown = format!(r#"UPDATE parts SET send_state = '{{"unknown_since":"{}"}}'"#, jiff::Timestamp::now());
    assert_eq!(world.tables().change(&unknown), 1);
    world.fail_sends([]);
    world.start().await;

    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
    assert!(!world.text("owner").contains(LABEL));
}
