//! A gateway that was started by hand: how it is seen, stopped and restarted.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{TIMEOUT, World, death_of, direct, is_alive};
use tokio::{net::UnixDatagram, time::timeout};

#[tokio::test]
async fn status_shows_each_platform_while_the_gateway_runs_and_none_after_a_kill() {
    let mut world = World::started(Feishu::default()).await;
    world.ask("Q1").await;
    let is_connected =
        async { while world.json(&["status"]).await["gateway"]["platforms"][0]["state"] != "connected" {} };
    timeout(TIMEOUT, is_connected).await.unwrap();
    let shown = world.cli(&["gateway", "status"]).await;
    assert!(
        shown.contains(&format!("process {}", world.process_id())) && shown.contains("feishu: connected"),
        "{shown}"
    );

    world.kill().await;
    let output = world.run(&["gateway", "status"]).await;
    assert!(output.code == 3 && !output.stdout.contains("feishu"), "{}", output.stdout);
    world.write("config.yaml", "agent: {max_turns: many}");
    assert!(world.cli(&["status"]).await.contains("agent.max_turns"));
}

#[tokio::test]
async fn stop_ends_the_gateway_and_signals_nobody_else() {
    let mut world = World::started(Feishu::default()).await;
    assert!(world.cli(&["gateway", "stop"]).await.contains("has stopped"));
    assert!(world.exit().await.success());

    let bystander = tokio::process::Command::new("sleep").arg("60").kill_on_drop(true).spawn().unwrap();
    for file in ["gateway.pid", "gateway.lock", "locks/gateway-process"] {
        world.write(file, bystander.id().unwrap().to_string());
    }
    assert!(world.cli(&["gateway", "stop"]).await.contains("No gateway"));
    let lock = std::fs::File::open(world.home().join("gateway.lock")).unwrap();
    lock.lock().unwrap();
    assert!(world.run(&["gateway", "stop"]).await.stderr.contains("another program holds"));
    assert!(is_alive(bystander.id().unwrap()));
}

#[tokio::test]
async fn replace_takes_over_unless_its_settings_are_wrong() {
    let mut world = World::started(Telegram::default()).await;
    let first = world.process_id();
    world.set("TELEGRAM_ALLOW_ALL_USERS", "perhaps");
    assert!(world.run(&["gateway", "run", "--replace"]).await.stderr.contains("left alone"));
    world.env.remove("TELEGRAM_ALLOW_ALL_USERS");
    let second = world.command(&["gateway", "run", "--replace", "--no-console"]).spawn().unwrap();
    death_of(first).await;
    world.ask("Q1").await;
    assert_eq!(world.json(&["gateway", "status"]).await["pid"], second.id().unwrap());
}

#[tokio::test]
async fn an_owner_restarts_it_from_a_chat_or_a_terminal_unless_it_would_stay_down() {
    let world = World::started(Feishu::default()).await;
    world.tell(direct("member", "/version"), env!("CARGO_PKG_VERSION")).await;
    world.tell(direct("member", "/restart"), "Only an owner").await;
    world.write("config.yaml", "agent: {max_turns: many}");
    world.tell("/restart", "did not restart").await;
    assert!(world.run(&["gateway", "restart"]).await.stderr.contains("left running"));

    world.write("config.yaml", "");
    world.cli(&["profile", "create", "work"]).await;
    world.write("profiles/work/config.yaml", "agent: {max_turns: many}");
    world.cli(&["profile", "use", "work"]).await;
    world.tell("/restart", "Restarting").await;
    world.logs_times("feishu: connected", 2).await;
    world.ask("Q1").await;
    let printed = world.cli(&["-p", "default", "gateway", "restart"]).await;
    assert!(printed.contains(&format!("process {}", world.process_id())));
    world.ask("Q2").await;
    assert_eq!(world.text("owner").matches("Restarting").count(), 1);
}

#[tokio::test]
async fn systemd_hears_that_it_is_ready_and_then_that_it_lives() {
    let mut world = World::on(Feishu::default()).await;
    let path = world.workdir().join("notify");
    let socket = UnixDatagram::bind(&path).unwrap();
    world.set("NOTIFY_SOCKET", path.display());
    world.set("WATCHDOG_USEC", 200_000);
    world.start().await;
    let mut received = [0; 64];
    for expected in ["READY=1\n", "WATCHDOG=1\n", "WATCHDOG=1\n"] {
        let length = timeout(TIMEOUT, socket.recv(&mut received)).await.unwrap().unwrap();
        assert_eq!(&received[..length], expected.as_bytes());
    }
}

#[tokio::test]
async fn sigterm_lets_the_running_turn_finish_and_exits_cleanly() {
    let mut world = World::started(Feishu::default()).await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.terminate().await;
    world.logs("stopping").await;
    world.model.release();
    assert_eq!(world.exit().await.code(), Some(0));
    assert_eq!(world.answers("owner"), [1]);
}

#[tokio::test]
async fn a_second_gateway_is_refused_and_a_killed_one_leaves_no_stale_lock() {
    let mut world = World::on(Feishu::default()).await;
    // On PostgreSQL the second would join as a node.
    world.use_sqlite();
    world.start().await;
    let second = world.run(&["gateway", "run"]).await;
    assert_eq!(second.code, 1);
    assert!(second.stderr.contains("another gateway is already running"), "{}", second.stderr);
    world.kill_and_restart().await;
    world.ask("Q1").await;
}

#[tokio::test]
async fn a_start_waits_for_a_command_that_holds_the_gateways_lock() {
    let mut world = World::on(Feishu::default()).await;
    let lock = std::fs::File::create(world.home().join("gateway.lock")).unwrap();
    lock.lock().unwrap();
    world.launch();
    world.logs("waiting for a command such as `hermes send`").await;
    drop(lock);
    world.logs("feishu: connected").await;
    world.ask("Q1").await;
}
