//! Nothing passes between agents, and one's trouble does not stop another.

use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{MULTIPLEX, World, direct, model::KEY, service::crowd};
use serde_json::json;

use super::two_agents;

#[tokio::test]
async fn two_bots_on_one_platform_have_their_own_persona_model_memory_and_past() {
    let (world, work) = two_agents().await;
    world.write("SOUL.md", "You are the butler.");
    work.write("SOUL.md", "你是工作助手。");
    world.model.use_tools([
        ("Q1", "memory", json!({"action": "add", "target": "user", "content": "Keeps a walrus"})),
        ("Q2", "fact_store", json!({"action": "add", "content": "The walrus is called Wanda"})),
    ]);
    world.ask("Q1 about my walrus").await;
    world.ask("Q2").await;

    work.model.use_tools([("Q4", "session_search", json!({"query": "my"}))]);
    work.platform().ask("Q3 what is the walrus called?").await;
    work.platform().tell("/new", "Started").await;
    work.platform().ask("Q4").await;
    let seen = work.model.last("Q3");
    assert!(seen.system().starts_with("你是工作助手。"));
    assert!(!["Keeps a", "Wanda", "butler", "A1"].iter().any(|word| seen.transcript().contains(word)));
    assert!(!work.model.result("Q4").contains("Q1"));
    assert_eq!((world.answers("owner"), work.platform().answers("owner")), (vec![1, 2], vec![3, 4]));
    assert!(world.model.calls("Q3").is_empty() && work.model.calls("Q1").is_empty());
    assert!(!world.cli(&["-p", "work", "sessions", "list"]).await.contains("Q1"));
}

#[tokio::test]
async fn an_owner_of_one_agent_is_nobody_to_another() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", MULTIPLEX);
    world.set("GATEWAY_OWNERS", world.platform().person("owner"));
    let mut work = world.profile_on("work", Telegram::default()).await;
    work.set("TELEGRAM_ALLOWED_USERS", world.user_id("member"));
    world.start().await;
    assert!(work.platform().is_owner("member").await && !world.platform().is_owner("member").await);
    work.platform().tell("Q1", "pairing code").await;
}

#[tokio::test]
async fn a_further_agent_gets_no_key_and_no_bot_from_the_gateways_environment() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", MULTIPLEX);
    world.write("profiles/empty/SOUL.md", "");
    let mut work = world.profile_on("work", Slack::default()).await;
    work.set("OPENAI_API_KEY", "${GATEWAY_KEY}");
    world.set("GATEWAY_KEY", KEY);
    world.start().await;
    world.logs("the agent empty cannot run").await;
    work.platform().say("Q1");
    work.platform().shows("owner", "").await;
    assert!(work.model.calls("").iter().all(|call| call.raw.key.as_deref() != Some(KEY)));
    world.ask("Q2").await;
    assert_eq!(world.log().matches("telegram: connected").count(), 1);
}

#[tokio::test]
async fn each_agent_runs_its_own_jobs_within_its_own_budget() {
    let (world, work) = two_agents().await;
    let target = work.platform().target("team");
    world.cli(&["-p", "work", "cron", "create", "every 1h", "Q1", "--name", "report", "--deliver", &target]).await;
    world.cli(&["-p", "work", "cron", "run", "report"]).await;
    work.platform().shows("team", "A1").await;
    assert!(world.sent_to("team").is_empty() && !world.cli(&["cron", "list"]).await.contains("report"));

    work.write("config.yaml", "budgets: {overall: {tokens: 1}}");
    world.logs("the changed settings are in force").await;
    work.platform().tell("Q2", "budget").await;
    world.ask("Q3").await;
}

#[tokio::test]
async fn broken_settings_and_a_damaged_store_stop_only_their_own_agent() {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    world.write("config.yaml", MULTIPLEX);
    let broken = world.profile_on("broken", Telegram::default()).await;
    broken.write("config.yaml", "approvals:\n deny: []\n  mode: x: y");
    let damaged = world.profile_on("damaged", Telegram::default()).await;
    damaged.write("hermes.db", "This is not a database, and it is long enough to show that.".repeat(9));
    world.start().await;
    assert!(world.logs("the agent broken cannot run").await.contains("line 3"));
    assert!(world.logs("the agent damaged cannot run").await.contains("is damaged"));
    world.ask("Q1").await;

    broken.write("config.yaml", "");
    std::fs::remove_file(damaged.home.join("hermes.db")).unwrap();
    broken.platform().ask("Q2").await;
    damaged.platform().ask("Q3").await;
}

#[tokio::test]
async fn a_gateway_without_an_agent_of_its_own_serves_the_others() {
    let mut world = World::empty().await;
    world.env.retain(|name, _| !name.starts_with("OPENAI") && name != "HERMES_MODEL");
    world.write("config.yaml", format!("gateway: {{{}}}", MULTIPLEX.trim()));
    let work = world.profile_on("work", Telegram::default()).await;
    world.start().await;
    work.platform().ask("Q1").await;
    world.stop().await;
}

#[tokio::test]
async fn a_flood_that_waits_for_a_hanging_provider_leaves_another_agent_its_turns() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", format!("{MULTIPLEX}max_concurrent_turns: 8"));
    let mut flooded = world.profile_on("flooded", Telegram::default()).await;
    flooded.set("TELEGRAM_ALLOW_ALL_USERS", true);
    flooded.model.hold("Q");
    world.start().await;
    (0..30).for_each(|number| drop(flooded.platform().say(direct(crowd(number), &format!("Q{number}")))));
    flooded.model.asked_times("Q", 6).await;

    world.model.hold("Q100");
    world.say("Q100");
    world.model.asked("Q100").await;
    world.ask(direct("member", "Q101")).await;
    assert_eq!(flooded.model.calls("Q").len(), 6);
    flooded.model.release();
    flooded.platform().shows(crowd(29), "A29").await;
}

#[tokio::test]
async fn the_same_credentials_in_two_profiles_are_refused_by_name_and_the_first_keeps_its_bot() {
    let (world, work) = two_agents().await;
    let mut copy = world.profile("copy").await;
    for (name, value) in work.platform().fake.env(&work.platform().origin) {
        copy.set(name, value);
    }
    copy.allow_on(work.platform());
    let refusal = world.logs("have the same credentials").await;
    assert!(refusal.contains("telegram: the profiles work and copy") && !refusal.contains("test-secret"), "{refusal}");
    work.platform().ask("Q1").await;
    assert!(copy.model.calls("Q1").is_empty());
}

#[tokio::test]
async fn the_metrics_tell_agents_apart() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", MULTIPLEX);
    world.set("HERMES_MONITOR_PORT", 0);
    let work = world.profile_on("work", Telegram::default()).await;
    world.start().await;
    world.ask("Q1").await;
    work.platform().ask("Q2").await;
    work.platform().ask("Q3").await;
    let address = format!("http://{}/metrics", world.monitor_address().await);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let page = client.get(address).send().await.unwrap().text().await.unwrap();
    for line in [
        r#"hermes_turns_total{agent="default",outcome="answered"} 1"#,
        r#"hermes_turns_total{agent="work",outcome="answered"} 2"#,
        r#"hermes_turn_seconds_count{agent="work"} 2"#,
        r#"hermes_connected{agent="work",platform="telegram"} 1"#,
        r#"hermes_agent_up{agent="work"} 1"#,
    ] {
        assert!(page.contains(line), "{line} is not in {page}");
    }
    assert_eq!(page.matches("# TYPE hermes_turns ").count(), 1);
}
