//! What was posted while the bot was away is answered once, and nothing else is.

use hermes_mattermost_fake::Mattermost;
use hermes_test_world::{World, aside, direct, doctor::Report, in_thread, mention};

#[tokio::test]
async fn chats_and_threads_that_began_while_the_bot_was_away_are_answered_but_none_from_before_its_first_start() {
    let mut world = World::on(Mattermost::default()).await;
    world.say("Q1");
    world.start().await;
    world.stop().await;
    world.say(direct("member", "Q2"));
    world.say(in_thread("owner", "Q3"));
    world.start().await;
    world.shows("member", "A2").await;
    assert_eq!(world.shows("team", "A3").await.thread.as_deref(), Some("one"));
    world.ask("Q4").await;
    assert_eq!(world.answers("owner"), [4]);
}

#[tokio::test]
async fn a_bot_without_any_channel_connects_and_doctor_says_to_add_it_to_a_team() {
    let mattermost = Mattermost::default();
    mattermost.conditions().has_no_team = true;
    let mut world = World::started(mattermost).await;
    world.stop().await;
    world.say("Q1");
    world.start().await;
    world.shows("owner", "A1").await;
    Report::of(&world, &[]).await.has("mattermost", "warning", &["no team", "Invite People"]);
}

#[tokio::test]
async fn no_post_is_lost_where_a_page_ends_within_a_millisecond() {
    let mattermost = Mattermost::default();
    mattermost.conditions().messages_per_millisecond = 7;
    let mut world = World::started(mattermost).await;
    world.stop().await;
    // The first page has the posts 251 to 450, and those from 246 to 252 share their time.
    for number in 1..=450 {
        let is_question = [1, 250, 251, 450].contains(&number);
        world.say(if is_question { mention("owner", &format!("Q{number}")) } else { aside("member", "chatter") });
    }
    world.start().await;
    world.shows("team", "A450").await;
    assert_eq!(world.answers("team"), [1, 250, 251, 450]);
}

#[tokio::test]
async fn the_operator_is_warned_when_a_channel_has_more_missed_posts_than_are_read() {
    let mut world = World::started(Mattermost::default()).await;
    world.stop().await;
    (0..2000).for_each(|_| drop(world.say(aside("member", "chatter"))));
    world.say(mention("owner", "Q1"));
    world.start().await;
    world.logs("only the last 2000 posts").await;
    world.shows("team", "A1").await;
}

#[tokio::test]
async fn a_post_that_appears_after_a_newer_one_is_fetched_and_a_refused_one_is_not_offered_again() {
    let mattermost = Mattermost::default();
    let mut world = World::started(mattermost.clone()).await;
    world.say(direct("stranger", "Q1"));
    world.ask("Q2").await;
    world.stop().await;
    let late = world.say(direct("member", "Q3"));
    mattermost.conditions().delays.insert(late.number, 2500);
    world.set("MATTERMOST_ALLOW_ALL_USERS", true);
    world.start().await;
    world.shows("member", "A3").await;
    world.ask(direct("stranger", "Q4")).await;
    assert!(world.model.calls("Q1").is_empty());
}
