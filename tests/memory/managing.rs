//! People see and correct what is remembered, from a chat or the command line.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, mention};
use serde_json::{Value, json};

use super::{FACTS, members_chat, note, owners_chat, transcript_of_new_session};

#[tokio::test]
async fn anyone_can_see_and_erase_what_is_kept_about_them() {
    let world = World::started_with(Feishu::default(), FACTS).await;
    world.tell(direct("member", "/memory"), "nothing").await;
    for content in ["walrus allergy", "walrus mascot", "lives in Oslo"] {
        note(&world, members_chat(), content).await;
    }
    note(&world, owners_chat(), "walrus allergy").await;
    assert!(transcript_of_new_session(&world, members_chat()).await.contains("walrus allergy"));

    let several = world.tell(direct("member", "/memory forget Walrus"), "Several").await.text;
    let id = several.split('`').nth(1).unwrap();
    world.tell(direct("member", &format!("/memory forget {id}")), "Erased one").await;
    world.ask(direct("member", "walrus? Q2")).await;
    let told = world.model.last("Q2").transcript();
    assert!(told.contains("mascot") && !told.contains("allergy"), "it is gone from the open session's prompt: {told}");

    world.tell(direct("member", "/memory forget penguin"), "No entry").await;
    world.tell(direct("member", "/memory forget all"), "Erased 2").await;
    world.tell(direct("member", "/memory"), "nothing").await;
    world.tell("/memory", "walrus allergy").await;
    world.tell(mention("member", "/memory forget all"), "only an owner").await;
}

#[tokio::test]
async fn the_command_line_shows_and_corrects_any_memory() {
    let world = World::started_with(Feishu::default(), FACTS).await;
    world.cli(&["memory", "add", "deploys", "go through staging-7"]).await;
    world.cli(&["memory", "add", "--to", "user", "喜欢乌龙茶"]).await;
    world.cli(&["memory", "add", "--to", "facts", "staging is in Oslo"]).await;
    let found = world.cli(&["memory", "search", "乌龙"]).await;
    assert!(found.contains("喜欢乌龙茶") && !found.contains("staging"), "{found}");

    let vague = world.run(&["memory", "delete", "staging"]).await;
    assert!(vague.code == 1 && vague.stderr.contains("several"), "{}", vague.stderr);
    world.cli(&["memory", "delete", "deploys"]).await;
    let all: Value = serde_json::from_str(&world.cli(&["memory", "export"]).await).unwrap();
    assert_eq!([&all["memory"], &all["user"]], [&json!([]), &json!(["喜欢乌龙茶"])]);
    assert!(all["facts"][0]["content"] == "staging is in Oslo" && !all.to_string().contains("deploys"));

    note(&world, members_chat(), "walrus allergy").await;
    let member = format!("feishu:{}", world.user_id("member"));
    let status = world.cli(&["memory", "status"]).await;
    assert!(status.contains("5 of 1375") && status.contains(&format!("--member {member}")), "{status}");
    assert!(!world.cli(&["memory", "list"]).await.contains("walrus"));
    assert!(world.cli(&["memory", "delete", "--all", "--member", &member]).await.contains("walrus"));
    world.tell(direct("member", "/memory"), "nothing").await;

    let add_to_team = ["memory", "add", "standup at dawn", "--group", &world.target("team")];
    let mistyped = world.run(&["memory", "add", "standup", "--group", &format!("{}0", world.target("team"))]).await;
    assert!(mistyped.stderr.contains("has not heard from"));
    world.tell(mention("member", "/memory"), "nothing").await;
    world.cli(&add_to_team).await;
    world.tell(mention("member", "/memory"), "standup at dawn").await;
}
