//! What `status`, `logs` and `doctor` show of the nodes, on a machine that is none of them.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    MULTIPLEX, Profile, TIMEOUT, World,
    nodes::{Node, connect},
};
use serde_json::{Value, json};
use tokio::{net::TcpSocket, time::timeout};

/// Two nodes, each of which has connected the bot of one agent.
async fn two_nodes() -> (World, Profile, [Node; 2]) {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", MULTIPLEX);
    world.set("HERMES_NODE_NAME", "laptop");
    let work = world.profile_on("work", Telegram::default()).await;
    let nodes = [Node::started(&world, "east").await, Node::started(&world, "west").await];
    let is_settled = |status: Value| {
        let has_one_bot = |node: &&Value| node.to_string().matches(r#""platform":"#).count() == 1;
        let nodes = status["nodes"].as_array().unwrap().iter().filter(has_one_bot);
        nodes.filter(|node| node.to_string().contains(r#""connected""#)).count() == 2
    };
    timeout(TIMEOUT, async { while !is_settled(world.json(&["status"]).await) {} }).await.expect("a bot on each node");
    (world, work, nodes)
}

/// Doctor's findings of one check, each as its status and its text.
async fn findings(world: &World, check: &str) -> Vec<String> {
    let rows: Vec<Value> = serde_json::from_str(&world.run(&["doctor", "--json"]).await.stdout).unwrap();
    let of_check = rows.iter().filter(|row| row["check"] == check);
    of_check.map(|row| format!("{} {}", row["status"].as_str().unwrap(), row["text"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn status_lists_each_node_with_its_version_and_its_bots() {
    let (world, _work, [mut east, _west]) = two_nodes().await;
    let status = world.json(&["status"]).await;
    assert_eq!((&status["database"]["kind"], &status["gateway"]["running"]), (&json!("postgresql"), &json!(false)));
    assert_eq!((&status["nodes"][0]["name"], &status["nodes"][1]["version"]), (&json!("east"), &status["version"]));
    assert_eq!(status["agents"][0]["platforms"][0]["state"], "connected");
    let shown = world.cli(&["status"]).await;
    for line in ["not running on this machine", "  west: running, up for ", "    default/telegram: connected"] {
        assert!(shown.contains(line), "`{line}` is not in: {shown}");
    }
    let of_work = world.cli(&["-p", "work", "status"]).await;
    assert!(of_work.contains("work/telegram: connected") && !of_work.contains("default/"), "{of_work}");
    assert!(world.cli(&["gateway", "stop"]).await.contains("Other nodes go on"));

    east.stop().await;
    let nodes = &world.json(&["status"]).await["nodes"];
    assert_eq!((&nodes[0]["name"], &nodes[1]), (&json!("west"), &Value::Null));
}

#[tokio::test]
async fn status_and_doctor_say_what_they_can_while_the_database_is_away_and_show_no_password() {
    let (mut world, closed) = (World::on(Telegram::default()).await, TcpSocket::new_v4().unwrap());
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap();
    world.set("HERMES_DATABASE_URL", format!("postgres://bot:walrus-password@{address}/hermes"));
    let [text, json, doctor] =
        [world.run(&["status"]).await, world.run(&["status", "--json"]).await, world.run(&["doctor"]).await];
    assert!(text.stdout.contains("Model: ") && text.stdout.contains("which cannot be read"), "{}", text.stdout);
    let status: Value = serde_json::from_str(&json.stdout).unwrap();
    assert!(status["database"]["error"].as_str().unwrap().contains("127.0.0.1") && status["outbox"].is_null());
    assert!(doctor.stdout.contains("✗ database") && doctor.stdout.contains("✓ model"), "{}", doctor.stdout);
    for output in [text, json, doctor] {
        assert!(output.code == 1 && !format!("{}{}", output.stdout, output.stderr).contains("walrus"));
    }
}

#[tokio::test]
async fn logs_merges_the_nodes_files_or_shows_one() {
    let (world, _work, nodes) = two_nodes().await;
    for mut node in nodes {
        node.stop().await;
    }
    let all = world.cli(&["logs", "-n", "9999"]).await;
    assert!(all.contains("as east node=east\n") && all.contains("as west node=west\n"), "{all}");
    assert!(all.lines().filter(|line| line.starts_with("20")).is_sorted_by_key(|line| line.get(..19)));
    let west = world.cli(&["logs", "-n", "9999", "--node", "west"]).await;
    assert!(west.contains("as west\n") && !west.contains("as east"), "{west}");
    let unknown = world.run(&["logs", "--node", "north"]).await.stderr;
    assert!(unknown.contains("east") && unknown.contains("west"), "{unknown}");
}

#[tokio::test]
async fn doctor_sees_bots_on_other_nodes_and_finds_other_versions_homes_and_clocks() {
    let (mut world, _work, _nodes) = two_nodes().await;
    assert!(findings(&world, "telegram").await.contains(&"ok the gateway is connected".into()));
    assert_eq!(findings(&world, "nodes").await, ["ok running: east, west"]);
    assert_eq!(findings(&world, "home").await[1], "ok every node has this home");
    assert_eq!(findings(&world, "clock").await, ["ok this machine's clock agrees with the database's"]);

    let database = connect(&world).await.unwrap();
    let sql = "UPDATE hermes.nodes SET version = '0.0.1', home = '/elsewhere' WHERE name = 'west'";
    database.batch_execute(sql).await.unwrap();
    assert!(findings(&world, "nodes").await[1].ends_with("west 0.0.1"));
    assert_eq!(findings(&world, "home").await[1], "failure the node west has its home at /elsewhere");

    let east: i64 = database.query_one("SELECT id FROM hermes.nodes WHERE name = 'east'", &[]).await.unwrap().get(0);
    std::fs::remove_file(world.home().join(format!("locks/node-{east:016x}"))).unwrap();
    assert!(findings(&world, "home").await[1].starts_with("failure the lock of the node east does not show"));

    world.set_clock(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1)).to_string());
    assert!(findings(&world, "clock").await[0].contains("s ahead of the database's"));
    world.set("HERMES_LANGUAGE", "zh");
    assert!(world.run(&["doctor"]).await.stdout.contains("! 时钟      本机时钟比数据库的快"));
}

#[tokio::test]
async fn doctor_warns_of_a_server_without_fsync_and_of_a_remote_one_without_tls() {
    let mut world = World::empty().await;
    let local = findings(&world, "server").await;
    assert!(local.len() == 2 && local[0].starts_with("ok PostgreSQL 1") && local[1].contains("fsync"), "{local:?}");

    // The name says that the server is elsewhere, and the connection still goes to the tests' own.
    let url = world.env["HERMES_DATABASE_URL"].replace("127.0.0.1", "db.invalid");
    world.set("HERMES_DATABASE_URL", format!("{url}?hostaddr=127.0.0.1&sslmode=disable"));
    let remote = findings(&world, "server").await;
    assert!(remote.iter().any(|it| it.starts_with("warning") && it.ends_with("is not encrypted")), "{remote:?}");
}
