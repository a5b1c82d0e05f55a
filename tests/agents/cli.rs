//! What the command line shows of the agents in one gateway, and does with one of them.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{MULTIPLEX, World, direct, table_row, terminal::Terminal};
use serde_json::json;

use super::two_agents;

/// Asks until the command prints `text`, and gives all that it printed then.
async fn until_shown(world: &World, arguments: &[&str], text: &str) -> String {
    let ask = async {
        loop {
            let shown = world.run(arguments).await.stdout;
            if shown.contains(text) {
                return shown;
            }
        }
    };
    match tokio::time::timeout(hermes_test_world::TIMEOUT, ask).await {
        Ok(shown) => shown,
        Err(_) => panic!("`{text}` is not in: {}", world.run(arguments).await.stdout),
    }
}

#[tokio::test]
async fn status_shows_each_agent_with_its_bots_or_why_it_cannot_run() {
    let (mut world, _work) = two_agents().await;
    world.write("profiles/broken/config.yaml", "agent: [");
    until_shown(&world, &["status"], "  broken: cannot run: ").await;
    let shown = until_shown(&world, &["status"], "  work: running\n    telegram: connected").await;
    assert!(shown.contains("not valid YAML") && shown.contains("Database: "), "{shown}");
    let status = world.json(&["status"]).await;
    let bots = json!([{"platform": "telegram", "state": "connected", "warning": null}]);
    assert_eq!(status["agents"][1], json!({"name": "work", "running": true, "fault": null, "platforms": bots}));
    assert_eq!((&status["agents"][0]["running"], &status["gateway"]["platforms"]), (&json!(false), &bots));

    let own = world.json(&["-p", "work", "gateway", "status"]).await;
    assert_eq!(
        (&own["pid"], &own["served_by_default"], &own["platforms"]),
        (&json!(world.process_id()), &json!(true), &bots)
    );
    let shown = world.cli(&["-p", "work", "status"]).await;
    assert!(shown.contains("Gateway: the default profile's, running") && !shown.contains("broken"), "{shown}");
    assert!(world.cli(&["-p", "broken", "status"]).await.contains("this agent cannot run"));
    assert_eq!(table_row(&world.cli(&["gateway", "list"]).await, "work")[1], "running");

    world.stop().await;
    assert!(world.cli(&["status"]).await.contains("  work: not running"));
    assert_eq!(world.run(&["-p", "work", "gateway", "status"]).await.code, 3);
}

#[tokio::test]
async fn a_served_profile_restarts_alone_and_neither_stops_the_gateway_nor_gets_a_service() {
    let (world, work) = two_agents().await;
    for (command, remedy) in [("stop", "-p default gateway stop"), ("install", "-p default gateway install")] {
        let refused = world.run(&["-p", "work", "gateway", command]).await;
        assert!(refused.code == 1 && refused.stderr.contains(remedy), "{}", refused.stderr);
    }
    assert!(world.cli(&["-p", "work", "gateway", "start"]).await.contains("already running"));
    work.platform().ask("Q1").await;

    assert!(world.cli(&["-p", "work", "gateway", "restart"]).await.contains("Restarted the agent work"));
    assert!(world.logs_times("telegram: connected", 3).await.contains("agent=work"));
    work.platform().ask("Q2").await;
    assert_eq!(world.log().matches("telegram: connected").count(), 3);

    work.write("config.yaml", "compression: {threshold: 7}");
    assert!(world.run(&["-p", "work", "gateway", "restart"]).await.stderr.contains("left as it is"));
}

#[tokio::test]
async fn a_served_profiles_log_is_its_part_of_the_gateways_in_either_format() {
    for format in ["text", "json"] {
        let mut world = World::on(Telegram::default()).await;
        world.write("config.yaml", format!("{MULTIPLEX}logging: {{format: {format}}}"));
        let work = world.profile_on("work", Telegram::default()).await;
        world.write("profiles/work-2/config.yaml", "agent: [");
        world.start().await;
        world.ask("Q1").await;
        work.platform().ask(direct("member", "Q2")).await;
        let [owner, member] = ["owner", "member"].map(|name| format!("received from {}", world.user_id(name)));
        let shown = until_shown(&world, &["-p", "work", "logs", "-n", "999"], &member).await;
        assert!(!shown.contains(&owner) && !shown.contains("work-2"), "{shown}");
        assert!(world.cli(&["-p", "work-2", "logs", "errors"]).await.contains("not valid YAML"));
        let all = world.cli(&["logs", "-n", "999"]).await;
        assert!(all.contains(&owner) && all.contains(&member));
    }
}

#[tokio::test]
async fn usage_and_traces_are_one_agents_unless_all_are_asked_for() {
    let (mut world, work) = two_agents().await;
    world.ask("Q1 walrus").await;
    work.platform().ask("Q2 walrus").await;
    work.platform().ask("Q3").await;
    world.stop().await;
    let usage = world.json(&["usage", "--by", "agent"]).await;
    let mut calls = 0;
    for share in usage["by_agent"].as_array().unwrap() {
        let own = world.json(&["-p", share["id"].as_str().unwrap(), "usage"]).await;
        assert_eq!(share["input"], own["total"]["input"]);
        calls += own["total"]["calls"].as_u64().unwrap();
    }
    assert!(calls >= 3 && usage["total"]["calls"] == calls, "{usage}");
    let table = world.cli(&["usage", "--by", "agent"]).await;
    assert_eq!(table_row(&table, "all")[1], calls.to_string());
    assert!(table_row(&table, "work")[1] > table_row(&table, "default")[1], "{table}");
    assert!(world.cli(&["usage"]).await.contains("--by agent"));
    assert!(!world.cli(&["-p", "work", "usage", "--by", "agent"]).await.contains("default"));

    let agents_of = async |arguments: &[&str]| {
        let traces = world.json(&[&["trace", "--all-agents"], arguments].concat()).await;
        traces.as_array().unwrap().iter().map(|it| it["agent"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(agents_of(&[]).await, ["default", "work", "work"]);
    assert_eq!(agents_of(&["walrus"]).await, ["default", "work"]);
    assert_eq!(agents_of(&["last"]).await, ["work"]);
    assert!(world.cli(&["trace", "--all-agents", "Q3"]).await.starts_with("work #2 "));
    assert_eq!(table_row(&world.cli(&["trace", "--all-agents"]).await, "default")[1], "#1");
    assert!(world.run(&["trace", "Q3"]).await.stderr.contains("--all-agents"));
}

#[tokio::test]
async fn the_command_that_a_stranger_is_given_lets_them_in_to_the_agent_that_they_wrote_to() {
    let (world, work) = two_agents().await;
    let notice = work.platform().tell(direct("stranger", "Q1"), "pairing code").await.text;
    let command = notice.split_once("hermes -p work pairing").unwrap().1.split_whitespace().take(3);
    let command: Vec<_> = command.map(|word| word.trim_matches(['`', '.'])).collect();
    world.logs("run: hermes -p work pairing approve").await;
    world.cli(&[&["-p", "work", "pairing"], &command[..]].concat()).await;
    work.platform().ask(direct("stranger", "Q2")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn setup_pauses_one_agent_to_meet_its_owner_while_the_others_answer() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", MULTIPLEX);
    let mut work = world.profile_on("work", Telegram::default()).await;
    work.set("TELEGRAM_ALLOWED_USERS", "");
    world.start().await;
    work.connected().await;
    // The operator's shell does not have the variables of the default profile's bot.
    world.env.retain(|name, _| !name.starts_with("TELEGRAM"));
    let mut terminal = Terminal::run(&world, &["-p", "work", "setup", "telegram"]);
    terminal.answer("Keep the present credentials?", "");
    terminal.answer("Who owns the bot?", "");
    terminal.shows_in_order(&["pauses this agent", "Waiting for your message"]);
    world.ask("Q1").await;
    work.platform().say("Q2");
    terminal.answer("Is that you?", "y");
    terminal.answer("Make that chat the home chat?", "");
    terminal.shows("`hermes -p work status`");
    assert_eq!(terminal.exit_code(), 0);
    work.platform().shows("owner", "A2").await;
    assert!(work.platform().is_owner("owner").await);
}
