//! Pictures reach the model, and one that it cannot take does not stop the chat.

use axum::{Router, routing::get};
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    files::PNG,
    mention,
    model::{Call, Reply},
    serve,
    service::{IncomingMessage, Media},
    with_file,
};
use serde_json::json;
use zune_jpeg::{JpegDecoder, zune_core::bytestream::ZCursor};

use super::{jpeg, path_in, picture, unmentioned};

fn sizes(call: &Call) -> Vec<(usize, usize)> {
    let size = |file: &Vec<u8>| {
        let mut decoder = JpegDecoder::new(ZCursor::new(file));
        decoder.decode_headers().unwrap();
        decoder.dimensions().unwrap()
    };
    call.pictures().iter().map(size).collect()
}

fn refuses_pictures(call: &Call) -> Reply {
    match (call.json["model"].as_str(), call.pictures().len()) {
        (Some("eyes"), 1) => Reply::text("A red dot."),
        (_, 0) => Reply::echo(call),
        _ => Reply::Status(400, "messages[1]: unknown variant `image_url`, expected `text`".into()),
    }
}

#[tokio::test]
async fn an_album_is_one_turn_in_the_order_of_sending_even_in_a_group() {
    let world = World::started(Telegram::default()).await;
    // The second takes far longer than the others to be ready.
    for (incoming, side) in
        [(mention("owner", "Q1"), 8), (unmentioned("owner", ""), 1200), (unmentioned("owner", ""), 24)]
    {
        world.say(IncomingMessage { album: Some(7), ..picture(incoming, &jpeg(side, side)) });
    }
    world.shows("team", "A1").await;
    assert_eq!(world.model.calls("").iter().map(sizes).collect::<Vec<_>>(), [[(8, 8), (1200, 1200), (24, 24)]]);
}

#[tokio::test]
async fn a_waiting_messages_picture_is_fetched_at_once_and_survives_a_kill() {
    let mut world = World::started(Telegram::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.say(picture("Q2", PNG));
    world.service().until("the download", |state| state.downloads.first().copied()).await;
    world.kill().await;
    world.model.release();
    world.start().await;
    world.shows("owner", "A2").await;
    assert_eq!(world.model.last("Q2").pictures(), [PNG]);
}

#[tokio::test]
async fn a_large_picture_is_scaled_down_and_a_gif_is_converted() {
    let world = World::started(Telegram::default()).await;
    world.ask(picture("Q1", &jpeg(9600, 100))).await;
    let gif = b"GIF89a\x01\0\x01\0\x80\0\0\xff\0\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    world.ask(with_file("Q2".into(), Media::File, "dot.gif", gif)).await;
    assert_eq!(sizes(&world.model.last("Q2")), [(7680, 80), (1, 1)]);
}

#[tokio::test]
async fn only_the_newest_pictures_are_sent_and_an_expired_one_is_left_out() {
    let world = World::started(Telegram::default()).await;
    for number in 1..=5 {
        world.ask(picture(format!("Q{number}").as_str(), &jpeg(number, 1))).await;
    }
    assert_eq!(sizes(&world.model.last("Q5")), [(2, 1), (3, 1), (4, 1), (5, 1)]);
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(8 * 24 * 3600);
    std::fs::File::open(path_in(&world.model.last("Q4"))).unwrap().set_modified(long_ago).unwrap();
    world.ask(picture("Q6", &jpeg(6, 1))).await;
    assert_eq!(sizes(&world.model.last("Q6")), [(3, 1), (5, 1), (6, 1)]);
}

#[tokio::test]
async fn a_model_that_refuses_pictures_gets_a_placeholder_and_is_offered_only_new_ones() {
    let world = World::started(Telegram::default()).await;
    world.ask(picture("Q1", PNG)).await;
    world.model.script(refuses_pictures);
    world.ask("Q2").await;
    world.ask(picture("Q3", PNG)).await;
    assert_eq!(world.model.last("Q3").transcript().matches("You cannot see").count(), 2);
    assert_eq!(world.model.calls("Q3")[0].pictures().len(), 1);
}

#[tokio::test]
async fn a_picture_that_a_filter_refuses_spoils_neither_the_session_nor_later_pictures() {
    let world = World::started(Telegram::default()).await;
    world.model.script(|call| match call.pictures().contains(&PNG.to_vec()) {
        true => Reply::Status(400, "data_inspection_failed".into()),
        false => Reply::echo(call),
    });
    world.ask(picture("Q1", PNG)).await;
    world.ask(picture("Q2", &jpeg(2, 2))).await;
    assert_eq!(sizes(&world.model.last("Q2")), [(2, 2)]);
}

#[tokio::test]
async fn a_vision_model_describes_a_picture_once_for_one_that_cannot_see() {
    let world = World::started_with(Telegram::default(), "auxiliary:\n  vision:\n    model: eyes\n").await;
    world.model.script(refuses_pictures);
    world.ask(picture("Q1", PNG)).await;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").transcript().contains("> A red dot."));
    assert_eq!(world.model.calls("Describe this picture").len(), 1);
}

#[tokio::test]
async fn the_terminal_and_the_tool_take_pictures_by_path_and_by_address() {
    let world = World::empty().await;
    let path = world.workdir().join("dot.png").display().to_string();
    std::fs::write(&path, PNG).unwrap();
    world.cli(&["chat", "--image", &path, "-q", "Q1"]).await;
    assert_eq!(world.model.last("Q1").pictures(), [PNG]);
    assert!(world.run(&["chat", "--image", "none.png", "-q", "Q1"]).await.stderr.contains("no file `none.png`"));

    assert_eq!(world.call("vision_analyze", json!({"image_url": path, "question": "Q2"})).await, "A2");
    let url = format!("{}/dot", serve(|_| Router::new().route("/dot", get(async || PNG))).await);
    let by_address = json!({"image_url": url, "question": "Q3"});
    assert!(world.call("vision_analyze", by_address.clone()).await.contains("allow_private_urls"));
    world.write("config.yaml", "security:\n  allow_private_urls: true");
    assert_eq!(world.call("vision_analyze", by_address).await, "A3");
    assert_eq!([world.model.last("Q2").pictures(), world.model.last("Q3").pictures()], [[PNG]; 2]);
}
