//! The menu of slash commands.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, doctor::Report};

async fn called(world: &World, feishu: &Feishu, call: &str) {
    world.service().until(call, |_| feishu.tenant().menu_calls.iter().any(|it| it == call).then_some(())).await;
}

#[tokio::test]
async fn only_what_differs_is_written_and_other_commands_stay() {
    let feishu = Feishu::default();
    feishu.tenant().menu.insert("deploy".into(), "Another program's".into());
    let mut world = World::started(feishu.clone()).await;
    for name in ["new", "stop", "status"] {
        called(&world, &feishu, &format!("create {name}")).await;
    }
    world.stop().await;

    let before = feishu.tenant().menu.clone();
    feishu.tenant().menu.insert("status".into(), "Outdated".into());
    feishu.tenant().menu_calls.clear();
    world.start().await;
    called(&world, &feishu, "describe status").await;
    let tenant = feishu.tenant();
    assert!(before.iter().all(|(name, description)| tenant.menu[name] == *description));
    let is_about_earlier = |call: &&String| before.keys().any(|name| call.ends_with(&format!(" {name}")));
    assert_eq!(tenant.menu_calls.iter().filter(is_about_earlier).collect::<Vec<_>>(), ["describe status"]);
}

#[tokio::test]
async fn without_its_scope_the_bot_answers_and_spends_one_call_and_doctor_names_the_scope() {
    let feishu = Feishu::default();
    feishu.tenant().lacks_menu_scope = true;
    let world = World::started(feishu.clone()).await;
    world.logs("Feishu shows no menu").await;
    world.service().cut();
    world.ask("Q1").await;
    Report::of(&world, &[]).await.has("feishu", "warning", &["application:app_slash_command:write"]);
    assert_eq!(feishu.tenant().menu_calls, ["list"]);
}
