//! What the gateway says by itself, and in which language.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct};

#[tokio::test]
async fn an_unknown_command_gets_a_hint_and_a_path_reaches_the_model() {
    let world = World::started(Feishu::default()).await;
    world.tell("/frobnicate", "/help").await;
    let help = world.tell(direct("member", "/HELP"), "/whoami").await.text;
    assert!(!help.contains("/sethome"), "a member is shown only what they can use");
    world.ask("/etc/hosts is what? Q1").await;
    assert_eq!(world.model.calls("").len(), 1);
}

#[tokio::test]
async fn the_hint_about_a_home_chat_comes_once_and_only_to_an_owner() {
    let mut world = World::started(Feishu::default()).await;
    world.ask(direct("member", "Q1")).await;
    world.ask("Q2").await;
    world.restart().await;
    world.ask("Q3").await;
    world.tell("/whoami", "Role: owner").await;
    assert_eq!([world.text("owner"), world.text("member")].map(|text| text.matches("/sethome").count()), [1, 0]);
}

#[tokio::test]
async fn notices_follow_the_language_of_the_person_unless_one_is_configured() {
    let mut world = World::started(Feishu::default()).await;
    world.ask("你好 Q1").await;
    world.tell("/new", "已开始新对话").await;
    world.tell(direct("member", "/new"), "Started a new conversation").await;
    world.write("config.yaml", "display:\n  language: zh-CN\n");
    world.restart().await;
    world.tell(direct("member", "/new"), "已开始新对话").await;
}
