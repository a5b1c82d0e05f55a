//! A session ends by itself at the time that the settings name.

use hermes_telegram_fake::Telegram;
use hermes_test_world::World;

#[tokio::test]
async fn a_session_expires_when_idle_or_at_the_hour_and_can_be_resumed() {
    for (mode, still, over) in [("idle, idle_minutes: 90", "03:20", "05:00"), ("Daily", "03:50", "04:10")] {
        let mut world = World::on(Telegram::default()).await;
        world.write("config.yaml", format!("session_reset: {{mode: {mode}}}"));
        world.set_clock("2031-03-01T02:00:00+08:00");
        world.start().await;
        world.ask("Q1").await;
        world.tell("/model private-one", "private-one").await;
        world.set_clock(&format!("2031-03-01T{still}:00+08:00"));
        world.ask("Q2").await;
        assert!(world.model.last("Q2").transcript().contains("A1"));

        world.set_clock(&format!("2031-03-01T{over}:00+08:00"));
        world.ask("Q3").await;
        assert!(world.text("owner").contains("has expired") && !world.model.last("Q3").transcript().contains("A1"));
        assert_eq!(world.model.last("Q3").json["model"], "private-one");
        world.tell("/resume 2", "Q1").await;
        world.ask("Q4").await;
        assert!(world.model.last("Q4").transcript().contains("A1"));
    }
}
