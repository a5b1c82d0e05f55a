//! What is particular to Matrix: history, invitations, rooms of two, gaps, and messages without a key.

use std::os::unix::fs::PermissionsExt;

use hermes_matrix_fake::{Homeserver, Logout, Matrix};
use hermes_test_world::{
    TIMEOUT, World, direct, mention,
    service::{Change, IncomingMessage},
};
use tokio::time::timeout;

/// A world in which the bot has no direct chat with these people yet. Nothing is started.
async fn world_without(people: &[&'static str]) -> (World, Matrix) {
    let matrix = Matrix::default();
    matrix.0.send_modify(|server| server.unjoined = people.into());
    (World::on(matrix.clone()).await, matrix)
}

/// A world in which the bot logs in with a password. Nothing is started.
async fn world_with_password() -> (World, Matrix) {
    let (mut world, matrix) = world_without(&[]).await;
    world.set("MATRIX_ACCESS_TOKEN", "");
    world.set("MATRIX_USER_ID", "@bot:example.test");
    world.set("MATRIX_PASSWORD", "correct horse");
    (world, matrix)
}

async fn until(matrix: &Matrix, holds: impl Fn(&Homeserver) -> bool) {
    assert!(
        timeout(TIMEOUT, matrix.0.subscribe().wait_for(holds)).await.is_ok(),
        "timed out waiting for the homeserver"
    );
}

#[tokio::test]
async fn the_first_start_answers_no_history_and_keeps_its_keys_private() {
    let mut world = World::on(Matrix::default()).await;
    world.say("Q1");
    world.say(mention("owner", "Q2"));
    world.start().await;
    world.ask("Q3").await;
    world.ask(mention("owner", "Q4")).await;
    assert_eq!((world.answers("owner"), world.answers("team")), (vec![3], vec![4]));

    let folder = world.home().join("platforms/matrix/data").metadata().unwrap();
    assert_eq!(folder.permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn a_room_of_two_needs_a_mention_only_if_it_is_listed() {
    let (mut world, matrix) = world_without(&["member"]).await;
    world.set("MATRIX_MENTION_ONLY_CHATS", world.chat_id("owner"));
    world.start().await;
    world.say("Q1");
    world.ask(IncomingMessage { mention: true, ..direct("owner", "Q2") }).await;
    assert_eq!(world.answers("owner"), [2]);

    matrix.invite(world.service(), "member");
    world.ask(direct("member", "Q3")).await;
}

#[tokio::test]
async fn a_new_room_is_answered_from_the_invitation_on() {
    let (mut world, matrix) = world_without(&["member"]).await;
    world.start().await;
    world.say(direct("member", "Q1"));
    matrix.invite(world.service(), "member");
    world.ask(direct("member", "Q2")).await;
    assert_eq!(world.answers("member"), [2]);
}

#[tokio::test]
async fn a_strangers_invitation_stays_open_until_they_are_let_in() {
    let (mut world, matrix) = world_without(&["stranger"]).await;
    world.start().await;
    matrix.invite(world.service(), "stranger");
    world.logs("send !allow matrix:@stranger:example.test").await;
    world.ask("Q1").await;
    world.shows("owner", "is not let in yet").await;
    assert!(!matrix.has_joined("stranger"));

    world.set("MATRIX_ALLOWED_USERS", world.user_id("stranger"));
    world.restart().await;
    world.ask(direct("stranger", "Q2")).await;
}

#[tokio::test]
async fn a_message_without_a_key_is_reported_and_the_room_is_told_once() {
    let world = World::started(Matrix::default()).await;
    world.say(Matrix::ENCRYPTED);
    world.say(Matrix::ENCRYPTED);
    world.logs_times("could not be decrypted", 2).await;
    world.tell("!status", "could not be decrypted").await;
    assert_eq!(world.text("owner").matches("I cannot decrypt").count(), 1);
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn an_edit_counts_only_from_the_author() {
    let world = World::started(Matrix::default()).await;
    let original = world.say(IncomingMessage { mention: false, ..mention("owner", "Q1") });
    let edit = |user, text| IncomingMessage { change: Some(Change::Edit(original.number)), ..mention(user, text) };
    world.say(edit("member", "Q2"));
    world.ask(edit("owner", "Q3")).await;
    assert_eq!(world.answers("team"), [3]);
}

#[tokio::test]
async fn a_crash_between_a_sync_and_its_commit_loses_nothing() {
    let (mut world, matrix) = world_without(&[]).await;
    world.start().await;
    world.kill().await;
    for number in 1..=8 {
        world.say(format!("Q{number}").as_str());
    }
    // The gap is asked for when the SDK has stored the batch and the gateway has not.
    matrix.0.send_modify(|server| server.withholds_gaps = true);
    world.launch();
    until(&matrix, |server| server.gaps_asked > 0).await;
    world.kill().await;

    matrix.0.send_modify(|server| server.withholds_gaps = false);
    world.start().await;
    world.shows("owner", "A8").await;
    assert_eq!(world.answers("owner"), [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[tokio::test]
async fn an_expired_token_is_replaced_on_the_same_device_and_a_deleted_device_by_a_new_one() {
    let (mut world, matrix) = world_with_password().await;
    world.start().await;
    world.ask("Q1").await;
    for (logout, user_message, logins) in [(Logout::Soft, "Q2", 2), (Logout::Hard, "Q3", 3)] {
        matrix.0.send_modify(|server| server.logout = Some(logout));
        world.ask(user_message).await;
        until(&matrix, |server| server.logins.len() == logins).await;
    }
    assert_eq!(matrix.0.borrow().logins, ["DEMO0", "DEMO0", "DEMO2"]);
    world.ask("Q4").await;
    assert_eq!(world.answers("owner"), [1, 2, 3, 4], "the new device knows the room as a direct chat");
}

#[tokio::test]
async fn a_login_waits_as_long_as_the_header_asks() {
    let (mut world, matrix) = world_with_password().await;
    matrix.0.send_modify(|server| server.limited_logins = 1);
    world.start().await;
    assert!(world.logs("not connected").await.ends_with("trying again in 3.0s bot=matrix"));
}

#[tokio::test]
async fn a_sync_token_that_the_homeserver_refuses_is_given_up_with_a_warning() {
    let (mut world, matrix) = world_without(&[]).await;
    world.start().await;
    world.ask("Q1").await;
    matrix.0.send_modify(|server| server.is_replaced = true);
    world.restart().await;
    world.logs("refused the sync token").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_room_that_was_upgraded_twice_reaches_no_model_while_its_settings_name_the_first_id() {
    let (mut world, matrix) = world_without(&[]).await;
    matrix.0.send_modify(|server| server.predecessors = vec![("team", "ops"), ("ops", "first")]);
    world.write("config.yaml", format!("chats: {{'{}': {{model: private}}}}", world.target("first")));
    world.start().await;
    world.tell(mention("owner", "Q1"), "has a new id").await;
    world.ask("Q2").await;
    assert!(world.model.calls("Q1").is_empty());
}
