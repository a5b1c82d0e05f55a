//! Wherever long text is shortened, no character is cut in half.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, in_thread};
use serde_json::json;

#[tokio::test]
async fn long_chinese_passes_every_preview_and_cap_at_any_offset() {
    let world = World::started(Feishu::default()).await;
    for (number, lead) in ["", "a", "ab"].into_iter().enumerate() {
        let text = format!("{lead}{}", "磁盘🎉".repeat(900));
        let job = json!({"action": "create", "schedule": "1d", "prompt": text, "name": text});
        world.model.use_tools([("Q", "cronjob", job)]);
        world.ask(in_thread("owner", &format!("{text} Q{number}"))).await;
    }
    assert!(world.cli(&["cron", "list"]).await.contains("ab磁盘🎉"));
    assert!(world.cli(&["audit"]).await.contains("cronjob"));
    assert!(!world.log().contains('\u{fffd}'));
}

#[tokio::test]
async fn long_chinese_passes_an_approval_and_the_cap_on_output_at_any_offset() {
    let mut world = World::on(Feishu::default()).await;
    world.set("HERMES_LANGUAGE", "en");
    world.start().await;
    for lead in ["", "a", "ab"] {
        let command = format!("rm -rf data; printf '{lead}'; printf '{}%.0s' 1 2 3 4 5 6 7 8 9", "磁盘".repeat(600));
        world.model.use_tools([("Q1", "terminal", json!({"command": command}))]);
        world.tell("Q1", "deletes whole folders").await;
        world.tell("/approve", "A1").await;
        let result = world.model.result("Q1");
        assert!(result.starts_with(&format!("{lead}磁盘")) && result.contains("All of it is in"), "{result}");
        assert!(!result.contains('\u{fffd}') && !world.text("owner").contains('\u{fffd}'));
    }
}
