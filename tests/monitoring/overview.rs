//! `hermes mind` sums up what the agent knows and does.

use hermes_feishu_fake::Feishu;
use hermes_test_world::World;
use serde_json::json;

#[tokio::test]
async fn mind_sums_up_memory_skills_jobs_and_usage() {
    let world = World::on(Feishu::default()).await;
    assert!(world.cli(&["mind"]).await.contains("Jobs: 0"));
    world.cli(&["memory", "add", "喜欢喝茶"]).await;
    world.job("news", "every 9h", "Q1", &[]).await;
    world.call("skill_view", json!({"name": "translate"})).await;

    let shown = world.cli(&["mind"]).await;
    assert!(["喜欢喝茶", "translate", "news", "today"].iter().all(|part| shown.contains(part)), "{shown}");
    let mind = world.json(&["mind"]).await;
    assert_eq!((&mind["skills"][0]["name"], &mind["skills"][0]["went_well"]), (&json!("translate"), &json!(1)));
    assert_eq!(mind["usage"][29]["calls"], 2);
}
