//! WeCom's two routes for an answer, its unmarked mentions, and its rule of one connection.

use hermes_test_world::{
    World, mention,
    model::Reply,
    service::{Fault, IncomingMessage, OutgoingMessage},
};
use hermes_wecom_fake::WeCom;

fn was_pushed(message: &OutgoingMessage) -> bool {
    message.raw["cmd"] == "aibot_send_msg"
}

#[tokio::test]
async fn an_answer_that_is_too_late_for_a_reply_is_pushed_once() {
    let wecom = WeCom::default();
    let world = World::started(wecom.clone()).await;
    assert!(!was_pushed(&world.ask("Q1").await));

    world.model.hold("Q2");
    world.say("Q2");
    world.say(mention("member", "Q2"));
    world.model.asked_times("Q2", 2).await;
    wecom.expire_handles();
    world.model.release();

    assert!(was_pushed(&world.shows("owner", "A2").await) && was_pushed(&world.shows("team", "A2").await));
    world.ask("Q3").await;
    assert_eq!((world.answers("owner"), world.answers("team")), (vec![1, 2, 3], vec![2]));
}

#[tokio::test]
async fn a_reply_whose_connection_is_cut_before_it_is_confirmed_shows_once() {
    let world = World::started(WeCom::default()).await;
    world.ask("Q1").await;
    world.fail_sends([Some(Fault::LostResponse)]);
    assert!(!world.ask("Q2").await.is_open);
    world
        .service()
        .until("a second connection", |state| {
            (state.connections_opened == 2 && !state.open_connections.is_empty()).then_some(())
        })
        .await;
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
}

#[tokio::test]
async fn a_reply_whose_confirmation_is_lost_on_a_live_connection_shows_once() {
    let wecom = WeCom::default();
    let mut world = World::on(wecom.clone()).await;
    world.set("WECOM_STREAMING", "false");
    // A heartbeat would forget the lost confirmation before the reply is repeated.
    world.set("HERMES_HEARTBEAT_SECONDS", "60");
    world.start().await;
    wecom.swallow_next_answer();
    world.ask("Q1").await;
    world.ask("Q2").await;
    assert_eq!((world.answers("owner"), world.service().read(|state| state.connections_opened)), (vec![1, 2], 1));
}

#[tokio::test]
async fn brackets_and_the_tag_for_thoughts_show_as_text() {
    let world = World::started(WeCom::default()).await;
    world.model.script(|_| Reply::text("sshd[812]: failed\n[1]: see `<think>` A1"));
    assert_eq!(world.ask("Q1").await.text.replace('\u{200b}', ""), "sshd[812]: failed\n[1]: see <think> A1");
}

#[tokio::test]
async fn a_speaker_without_a_name_goes_by_their_id() {
    let world = World::started(WeCom::default()).await;
    world.ask(mention("member", "Q1")).await;
    assert!(world.model.last("Q1").transcript().contains(", from woD-member]"));
}

#[tokio::test]
async fn where_streams_are_refused_an_answer_is_an_ordinary_reply() {
    let wecom = WeCom::default();
    wecom.refuse_streams();
    let world = World::started(wecom).await;
    assert!(!was_pushed(&world.ask("Q1").await));
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_job_reaches_a_direct_home_chat_after_a_restart_and_the_expiry_of_its_handle() {
    let wecom = WeCom::default();
    let mut world = World::started(wecom.clone()).await;
    world.tell("/sethome", "now the home chat").await;
    world.restart().await;
    wecom.expire_handles();
    world.cli(&["cron", "create", "1s", "Q1"]).await;
    assert!(was_pushed(&world.shows("owner", "A1").await));
}

#[tokio::test]
async fn a_job_needs_no_handle_and_says_why_a_chat_that_nobody_has_written_in_refuses_it() {
    let wecom = WeCom::default();
    wecom.forget("ops");
    let world = World::started(wecom.clone()).await;
    let targets = ["member", "team", "ops"].map(|chat| world.target(chat)).join(",");
    world.cli(&["cron", "create", "1s", "Q1", "--deliver", &targets]).await;
    world.shows("member", "A1").await;
    world.shows("team", "A1").await;
    world.logs("nobody has written to the bot in this chat").await;

    world.ask(IncomingMessage { group: Some("ops"), ..mention("member", "Q2") }).await;
    assert_eq!(world.answers("ops"), [1, 2]);
}

#[tokio::test]
async fn a_command_runs_behind_a_name_with_a_space_however_that_is_typed_in_the_settings() {
    let mut world = World::on(WeCom::default()).await;
    world.set("WECOM_BOT_NAME", "@demo bot");
    world.start().await;
    world.ask(mention("member", "walrus Q1")).await;
    world.tell(mention("member", "/new"), "").await;
    world.ask(mention("member", "Q2")).await;
    let transcript = world.model.last("Q2").transcript();
    assert!(!transcript.contains("walrus") && !transcript.contains("Bot"), "{transcript}");
}

#[tokio::test]
async fn a_displaced_gateway_says_why_and_does_not_fight_back() {
    let wecom = WeCom::default();
    let world = World::started(wecom.clone()).await;
    wecom.displace();
    let line = world.logs("not connected").await;
    assert!(line.contains("another program") && line.contains("trying again in 300"), "{line}");
    world.service().until("the connection to close", |state| state.open_connections.is_empty().then_some(())).await;
    assert_eq!(world.service().read(|state| state.connections_opened), 1);
}

#[tokio::test]
async fn a_large_file_arrives_whole_from_its_chunks() {
    let world = World::started(WeCom::default()).await;
    let bytes: Vec<u8> = (0..1_200_000_u32).map(|index| (index % 251) as u8).collect();
    std::fs::write(world.workdir().join("dump.bin"), &bytes).unwrap();
    world.model.script(|_| Reply::text("A1\nMEDIA:~/work/dump.bin"));
    world.say("Q1");
    let file =
        world.service().until("the file", |state| state.sent.iter().find_map(|message| message.file.clone())).await;
    assert!(file.bytes == bytes);
}

#[tokio::test]
async fn an_answer_whose_stream_has_expired_is_pushed_whole() {
    let wecom = WeCom::default();
    let mut world = World::on(wecom.clone()).await;
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say("Q1");
    model.write("开头。\n\n");
    assert!(world.shows("owner", "开头").await.is_open);
    wecom.expire_handles();
    model.finish("A1");
    let answer = world.shows("owner", "A1").await;
    assert!(was_pushed(&answer) && answer.text.contains("开头"), "{answer:?}");
}
