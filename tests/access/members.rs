//! What a member may do, and what a change of role does to their session.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, in_thread, mention};
use serde_json::json;

#[tokio::test]
async fn a_member_is_neither_offered_the_shell_nor_able_to_call_it() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "touch owned"}))]);
    world.ask(mention("member", "Q1")).await;
    let call = world.model.last("Q1");
    assert!(
        !["terminal", "process", "read_file", "send_message"]
            .iter()
            .any(|tool| call.json["tools"].to_string().contains(tool))
    );
    assert!(call.tool_result().unwrap().contains("members.grants"), "the refusal says how to change it");
    assert!(!world.workdir().join("owned").exists());
    for command in ["/sethome", "/yolo", "/approve"] {
        world.tell(direct("member", command), "hermes pairing promote").await;
    }
}

#[tokio::test]
async fn losing_rights_starts_a_new_session_and_gaining_them_does_not() {
    let mut world = World::started(Feishu::default()).await;
    world.ask("walrus Q1").await;
    world.ask(direct("member", "otter Q2")).await;
    world.set("GATEWAY_OWNERS", format!("feishu:{}", world.user_id("member")));
    world.restart().await;
    world.ask("Q3").await;
    world.ask(direct("member", "Q4")).await;
    let (demoted, promoted) = (world.model.last("Q3"), world.model.last("Q4"));
    assert!(!demoted.transcript().contains("walrus") && !demoted.tools().contains(&"terminal"));
    assert!(promoted.transcript().contains("otter") && promoted.tools().contains(&"terminal"));
}

#[tokio::test]
async fn a_member_who_writes_too_fast_is_told_once_and_an_owner_never() {
    let world = World::started_with(Feishu::default(), "members:\n  messages_per_minute: 1\n").await;
    world.ask(direct("member", "Q1")).await;
    world.tell(direct("member", "Q2"), "faster than I may answer").await;
    world.say(direct("member", "Q3"));
    world.ask("Q4").await;
    world.ask("Q5").await;
    assert_eq!(world.sent_to("member").len(), 2);
}

#[tokio::test]
async fn in_a_thread_owners_and_members_hear_each_other_but_not_each_others_tools() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "read_file", json!({"path": "notes.txt"}))]);
    std::fs::write(world.workdir().join("notes.txt"), "secret-plan").unwrap();
    world.ask(in_thread("owner", "walrus Q1")).await;
    world.ask(in_thread("member", "otter Q2")).await;
    world.ask(in_thread("owner", "Q3")).await;
    let (member, owner) = (world.model.last("Q2").transcript(), world.model.last("Q3").transcript());
    assert!(member.contains("walrus") && !member.contains("secret-plan"), "{member}");
    assert!(owner.contains("otter") && owner.contains("secret-plan"), "{owner}");
}
