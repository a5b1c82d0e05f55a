//! The agent answers questions about the bot itself, as far as whoever asks may know.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, mention, model::Reply, service::IncomingMessage};
use serde_json::{Value, json};

/// What the tool gives the model for `incoming`, which has a marker that no earlier message has.
async fn status(world: &World, incoming: IncomingMessage, arguments: Value) -> String {
    let marker = incoming.text.clone();
    world.model.use_tools([("Q", "bot_status", arguments)]);
    world.ask(incoming).await;
    world.model.result(&marker)
}

#[tokio::test]
async fn the_months_cost_is_everybodys_only_in_an_owners_direct_chat() {
    let world = World::started(Feishu::default()).await;
    world.model.script(Reply::priced);
    world.ask("Q1").await;
    world.ask(direct("member", "Q2")).await;
    world.ask(direct("member", "Q3")).await;
    let usage = json!({"topic": "usage"});

    let all = status(&world, direct("owner", "Q4"), usage.clone()).await;
    assert!(all.contains("$0.03") && all.contains("member"), "{all}");
    let own = status(&world, direct("member", "Q5"), usage.clone()).await;
    assert!(own.contains("$0.02") && !own.contains("$0.03"), "{own}");
    let in_group = status(&world, mention("owner", "Q6"), usage).await;
    assert!(in_group.contains("$0.01") && !in_group.contains("member"), "{in_group}");
    let wrong = status(&world, direct("owner", "Q7"), json!({"topic": "usage", "period": "lately"})).await;
    assert!(wrong.contains("last-month"), "{wrong}");
}

#[tokio::test]
async fn an_owner_learns_why_somebody_got_no_answer_but_not_what_they_wrote() {
    let world = World::started(Feishu::default()).await;
    world.ask(direct("member", "walrus Q1")).await;
    world.tell(direct("stranger", "walrus"), "I do not know you").await;

    let found = status(&world, direct("owner", "Q2"), json!({"topic": "messages", "person": "@Strang"})).await;
    assert!(found.contains("not let in") && found.contains("/allow") && !found.contains("member"), "{found}");
    let all = status(&world, direct("owner", "Q3"), json!({"topic": "messages"})).await;
    assert!(all.contains(&world.user_id("member")) && !all.contains("walrus"), "{all}");
    for asker in [direct("member", "Q4"), mention("owner", "Q5")] {
        let seen = status(&world, asker, json!({"topic": "messages", "person": "stranger"})).await;
        assert!(!seen.contains("stranger"), "{seen}");
    }
}

#[tokio::test]
async fn people_health_and_the_balance_are_for_an_owners_direct_chat() {
    let mut world = World::on(Feishu::default()).await;
    world.lift_rate_limits();
    world.start().await;
    let mut markers = (1..).map(|number| format!("Q{number}"));
    let mut next = || markers.next().unwrap();
    for (topic, expected) in [("members", "owner (1)"), ("health", "No backups are scheduled"), ("balance", "balance")]
    {
        let arguments = json!({"topic": topic});
        let shown = status(&world, direct("owner", &next()), arguments.clone()).await;
        assert!(shown.contains(expected), "{shown}");
        for asker in [direct("member", &next()), mention("owner", &next())] {
            assert!(status(&world, asker, arguments.clone()).await.contains("only an owner can see that"));
        }
    }
}

#[tokio::test]
async fn a_group_is_not_told_the_name_of_a_job_from_a_direct_chat() {
    let world = World::started(Feishu::default()).await;
    let create = json!({"action": "create", "schedule": "every 1d", "prompt": "Q7", "name": "walrus"});
    world.model.use_tools([("Q1", "cronjob", create)]);
    world.ask("Q1").await;
    world.cli(&["cron", "run", "walrus"]).await;
    world.tell("/usage month", "walrus").await;
    world.tell(mention("owner", "/usage month"), "The job").await;
    let shown = status(&world, mention("owner", "Q2"), json!({"topic": "usage"})).await;
    assert!(!shown.contains("walrus") && !world.text("team").contains("walrus"), "{shown}");
}

#[tokio::test]
async fn a_nickname_finds_everybodys_messages_with_their_chats_and_no_providers_error() {
    let world = World::started(Feishu::default()).await;
    world.model.script(|_| Reply::Status(400, "invalid input near: walrus".into()));
    world.say(mention("member", "walrus Q1"));
    world.shows("team", "model").await;
    let found = status(&world, direct("owner", "Q2"), json!({"topic": "messages", "person": "小李"})).await;
    let told = ["Nobody is known by that name", "(group \"#team\")", "shows the cause"];
    assert!(told.iter().all(|it| found.contains(it)) && !found.contains("walrus"), "{found}");
}
