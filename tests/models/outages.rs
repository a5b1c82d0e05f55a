//! Who is told what when the model is down, and what the status then shows.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, mention, model::Reply};

#[tokio::test]
async fn an_owner_is_told_once_of_an_empty_account_and_nobody_else_learns_of_it() {
    let mut world = World::on(Telegram::default()).await;
    world.set_clock("2030-01-01T00:00:00Z");
    world.start().await;
    world.ask("Q0").await;
    world.model.script(|_| Reply::Status(402, "Insufficient Balance".into()));
    world.tell(direct("member", "Q1"), "cannot answer at the moment").await;
    world.shows("owner", "test-model is failing").await;
    world.restart().await;
    world.tell(mention("owner", "Q2"), "cannot answer at the moment").await;
    world.tell(mention("owner", "/status"), "has not answered since").await;
    assert!(!world.tell(direct("member", "/status"), "Model").await.text.contains("failed"));
    assert!(world.tell("/status", "has not answered since").await.text.contains("Insufficient Balance"));
    assert!(world.cli(&["status"]).await.contains("out of credit"));
    assert_eq!(world.text("owner").matches("is failing").count(), 1);
    for chat in ["member", "team"] {
        assert!(!world.text(chat).contains("credit") && !world.text(chat).contains("Balance"), "{}", world.text(chat));
    }

    world.model.script(Reply::echo);
    world.ask(direct("member", "Q3")).await;
    assert_eq!(world.json(&["status"]).await["model_failure"]["has_recovered"], true);
    world.set_clock("2030-01-01T02:00:00Z");
    world.model.script(|_| Reply::Status(402, "Insufficient Balance".into()));
    world.tell(direct("member", "Q4"), "cannot answer at the moment").await;
    world.tell("/status", "has not answered since").await;
    assert_eq!(world.text("owner").matches("is failing").count(), 2);
}

#[tokio::test]
async fn an_owner_who_meets_the_failure_is_not_told_again() {
    let world = World::started_with(Telegram::default(), "agent: {api_max_retries: 0}").await;
    world.model.script(|_| Reply::Status(503, "Overloaded".into()));
    world.tell("Q1", "overloaded").await;
    world.tell(direct("member", "Q2"), "overloaded").await;
    world.tell("/status", "HTTP 503").await;
    assert!(!world.text("owner").contains("is failing"));
}

#[tokio::test]
async fn advice_after_a_failure_names_only_settings_that_are_set() {
    let world = World::empty().await;
    world.write("config.yaml", "agent: {api_max_retries: 0}");
    world.model.script(|_| Reply::Events(Vec::new()));
    let printed = world.run(&["chat", "-q", "Q1"]).await.stderr;
    assert!(
        printed.contains("check that the server is running, and OPENAI_BASE_URL") && !printed.contains("PROXY"),
        "{printed}"
    );
}
