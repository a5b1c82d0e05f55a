//! Kills and faults at chosen moments, which a random run would seldom hit and which are the most likely to do harm.

use hermes_feishu_fake::Feishu;
use hermes_matrix_fake::Matrix;
use hermes_test_world::{
    TIMEOUT, World, direct,
    model::{Reply, StreamedReply, markers},
    service::{Fault, LABEL, OutgoingMessage},
};
use hermes_wecom_fake::WeCom;

use crate::{greeting::greet, runner::promises};

promises! {
    a_draft_that_was_never_confirmed_is_taken_back_or_its_answer_is_labelled(Drafts)
    a_send_that_a_kill_left_unconfirmed_is_looked_for_in_the_chat(ReadBack)
    ; alone:
    an_answer_that_follows_a_draft_which_cannot_be_withdrawn_is_labelled
    a_streams_last_frame_whose_confirmation_is_lost_shows_once
    an_answer_is_not_put_into_a_draft_that_was_withdrawn_before_a_kill
    the_notice_of_a_failed_turn_names_every_message_of_the_turn
}

/// Starts an answer to the member, and waits until its draft shows.
async fn begin_answer(world: &mut World) -> StreamedReply {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say(direct("member", "Q1"));
    model.write("A0 开头。\n\n");
    world.shows("member", "开头").await;
    model
}

/// Waits for the whole answer, and tells of each message that holds its start whether that is labelled.
async fn copies(world: &World) -> Vec<bool> {
    world.shows("member", "A1").await;
    world.ask(direct("member", "Q2")).await;
    let is_copy = |message: &OutgoingMessage| message.text.contains("A0");
    world.sent_to("member").into_iter().filter(is_copy).map(|message| message.text.contains(LABEL)).collect()
}

async fn a_send_that_a_kill_left_unconfirmed_is_looked_for_in_the_chat(mut world: World) {
    world.start().await;
    greet(&world).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.ask("Q1").await;
    world.kill().await;
    // No key lasts this long.
    world.set_clock(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(2)).to_string());
    world.start().await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [0, 1, 2]);
}

async fn a_draft_that_was_never_confirmed_is_taken_back_or_its_answer_is_labelled(mut world: World) {
    // Some adapters ask a second time by themselves.
    world.fail_sends([Some(Fault::LostResponse), Some(Fault::ServerError)]);
    let _unfinished = begin_answer(&mut world).await;
    // On DingTalk the second request finds the card, and sends nothing that could fail.
    if world.fake().name() != "dingtalk" {
        world.logs("will show when it is complete").await;
    }
    world.model.replies([Reply::text("A0 A1")]);
    world.kill_and_restart().await;
    let key_lifetime = world.platform().capabilities().drafts.and_then(|drafts| drafts.key_lifetime);
    let copies = copies(&world).await;
    match key_lifetime {
        None => assert_eq!(copies, [false, true]),
        // So short a key may have expired during the restart.
        Some(lifetime) if lifetime < TIMEOUT => assert!(copies == [false] || copies == [false, true], "{copies:?}"),
        Some(_) => assert_eq!(copies, [false]),
    }
    assert!(world.sent_to("member").iter().all(|message| !message.is_open));
}

async fn an_answer_that_follows_a_draft_which_cannot_be_withdrawn_is_labelled() {
    let mut world = World::on(WeCom::default()).await;
    let model = begin_answer(&mut world).await;
    world.service().change(|state| state.edit_faults = [Some(Fault::Forbidden); 100].into());
    model.finish("A1");
    assert_eq!(copies(&world).await, [false, true]);
}

async fn a_streams_last_frame_whose_confirmation_is_lost_shows_once() {
    let mut world = World::on(WeCom::default()).await;
    let model = begin_answer(&mut world).await;
    world.service().change(|state| state.edit_faults = [Some(Fault::LostResponse)].into());
    model.finish("A1");
    assert_eq!(copies(&world).await, [false]);
}

async fn an_answer_is_not_put_into_a_draft_that_was_withdrawn_before_a_kill() {
    let mut world = World::on(Matrix::default()).await;
    let model = begin_answer(&mut world).await;
    world.service().change(|state| state.edit_faults = [Some(Fault::Forbidden)].into());
    world.fail_sends([Some(Fault::RateLimit); 100]);
    model.finish("A1");
    world.logs("could not send").await;
    world.kill().await;
    world.fail_sends([]);
    world.start().await;
    assert_eq!(copies(&world).await, [false]);
}

async fn the_notice_of_a_failed_turn_names_every_message_of_the_turn() {
    let mut world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.say("Q2");
    world.say("Q3");
    world.tell("/whoami", "Role: owner").await;
    world.model.script(|call| if call.user_message().contains("Q1") { Reply::echo(call) } else { Reply::Stall });
    world.model.release();
    for attempt in 1..=3 {
        world.model.asked_times("Q2", attempt).await;
        world.kill_and_restart().await;
    }
    assert_eq!(markers('Q', &world.shows("owner", "the answer has failed").await.text), [2, 3]);
}
