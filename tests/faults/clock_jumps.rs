//! A clock that jumps, either way, loses and doubles nothing, and leaves nothing stuck. `jobs::timing` covers jobs.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, model::Reply};

#[tokio::test]
async fn a_clock_that_is_set_back_does_not_lengthen_a_models_cooldown() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "fallback_model: {model: spare}\n");
    world.set_clock("2030-01-01T00:00Z");
    world.start().await;
    world.model.replies([Reply::Status(429, "Insufficient balance".into())]);
    world.ask("Q1").await;
    world.set_clock("2029-01-01T00:00Z");
    world.ask("Q2").await;
    assert_eq!(["Q1", "Q2"].map(|marker| world.model.last(marker).json["model"].clone()), ["spare", "test-model"]);
}

#[tokio::test]
async fn a_clock_that_is_set_back_lengthens_neither_a_pairing_code_nor_its_lock() {
    let mut world = World::on(Feishu::default()).await;
    world.env.remove("FEISHU_ALLOWED_USERS");
    world.set_clock("2030-01-01T00:00Z");
    world.start().await;
    let offer = async |world: &World| {
        let text = world.tell(direct("stranger", "hello"), "pairing approve").await.text;
        text.split_once("approve feishu ").unwrap().1.chars().take(8).collect::<String>()
    };
    let old = offer(&world).await;
    for _ in 0..5 {
        world.run(&["pairing", "approve", "feishu", "AAAAAAAA"]).await;
    }
    world.set_clock("2029-01-01T00:00Z");
    assert!(world.run(&["pairing", "approve", "feishu", &old]).await.stderr.contains("no request has that code"));
    world.cli(&["pairing", "approve", "feishu", &offer(&world).await]).await;
}
