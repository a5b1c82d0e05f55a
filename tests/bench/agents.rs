//! What many agents cost, what PostgreSQL adds to a turn, and what further nodes give.

use std::time::{Duration, Instant};

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    MULTIPLEX, Profile, World, direct,
    model::markers,
    nodes::{Node, PostgresServer, connect, until_holders},
    service::{Fake, crowd},
};
use tokio::time::sleep;

use super::{
    idle::print_idle_cost,
    turns::{median, turn},
};

const AGENTS: usize = 100;
const ROUNDS: usize = 5;

/// The nodes' agents, the chats of each, and each node's cap on turns.
const BUSY_AGENTS: usize = 6;
const CHATS: u32 = 60;
const CAP: usize = 12;
const MODEL_DELAY: Duration = Duration::from_secs(1);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn a_hundred_idle_agents() {
    for is_on_postgres in [false, true] {
        let mut world = World::empty().await;
        world.use_sqlite();
        let _server = if is_on_postgres { Some(durable_postgres(&mut world).await) } else { None };
        world.env.remove("HERMES_HEARTBEAT_SECONDS");
        world.write("config.yaml", MULTIPLEX);
        let mut agents = Vec::new();
        for number in 0..AGENTS / 2 {
            agents.push(world.profile_on(&format!("telegram-{number}"), Telegram::default()).await);
            agents.push(world.profile_on(&format!("feishu-{number}"), Feishu::default()).await);
        }
        let began = Instant::now();
        world.launch();
        world.logs_times(": connected", AGENTS).await;
        let database = if is_on_postgres { "PostgreSQL" } else { "SQLite" };
        println!("{AGENTS} agents on {database}: all connected {:.1?} after a first start", began.elapsed());
        print_idle_cost(&world, "  before any turn").await;
        for agent in &agents {
            agent.platform().ask("Q1").await;
        }
        print_idle_cost(&world, "  after a turn of each").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn a_turn_on_postgres_beside_one_on_sqlite() {
    compare_turns::<Telegram>().await;
    compare_turns::<Feishu>().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn three_nodes_beside_one() {
    let one = answers_per_second(1).await;
    let three = answers_per_second(3).await;
    println!("answers a second: {one:.1} from one node, {three:.1} from three, which is {:.2} times", three / one);
}

/// The two databases are measured in turn, so that a change in the machine's load affects both.
async fn compare_turns<F: Fake + Default + 'static>() {
    let mut worlds = [World::on(F::default()).await, World::on(F::default()).await];
    worlds[0].use_sqlite();
    let _server = durable_postgres(&mut worlds[1]).await;
    let mut times = [Vec::new(), Vec::new()];
    for world in &mut worlds {
        world.env.remove("HERMES_HEARTBEAT_SECONDS");
        world.lift_rate_limits();
        world.start().await;
        world.ask("Q0").await;
    }
    for _ in 0..ROUNDS {
        for (world, times) in worlds.iter_mut().zip(&mut times) {
            times.push(turn(world).await);
        }
    }
    let [sqlite, postgres] = times.map(median);
    let ratio = postgres.div_duration_f64(sqlite);
    println!(
        "{}: {sqlite:.1?} on SQLite, {postgres:.1?} on PostgreSQL, which is {ratio:.2} times",
        worlds[0].fake().name()
    );
}

async fn answers_per_second(count: usize) -> f64 {
    let mut world = World::empty().await;
    let _server = durable_postgres(&mut world).await;
    world.write("config.yaml", format!("{MULTIPLEX}max_concurrent_turns: {CAP}"));
    let mut agents = Vec::new();
    for number in 0..BUSY_AGENTS {
        let mut agent = world.profile_on(&format!("agent-{number}"), Telegram::default()).await;
        agent.set("TELEGRAM_ALLOW_ALL_USERS", true);
        agents.push(agent);
    }
    world.env.retain(|name, _| !name.starts_with("OPENAI") && name != "HERMES_MODEL");
    let mut nodes = Vec::new();
    for number in 0..count {
        nodes.push(Node::started(&world, &format!("node-{number}")).await);
    }
    until_holders(&world, "an even division", |it| it.bot_counts() == vec![BUSY_AGENTS / count; count]).await;
    for agent in &agents {
        agent.platform().ask("Q1000").await;
        agent.model.delay_replies(MODEL_DELAY);
    }
    sleep(Duration::from_secs(1)).await;

    let began = Instant::now();
    for (agent, number) in agents.iter().flat_map(|agent| (0..CHATS).map(move |number| (agent, number))) {
        agent.platform().say(direct(crowd(number), &format!("Q{number}")));
    }
    for agent in &agents {
        each_chat_is_answered_once(agent).await;
    }
    f64::from(CHATS) * BUSY_AGENTS as f64 / began.elapsed().as_secs_f64()
}

async fn each_chat_is_answered_once(agent: &Profile) {
    for number in 0..CHATS {
        agent.platform().shows(crowd(number), &format!("A{number}")).await;
        assert_eq!(markers('A', &agent.platform().text(crowd(number))), [number]);
    }
}

/// A server that waits for the disk, as SQLite does.
async fn durable_postgres(world: &mut World) -> PostgresServer {
    let server = PostgresServer::for_world(world).await;
    let client = connect(world).await.unwrap();
    client.batch_execute("ALTER SYSTEM SET fsync = on").await.unwrap();
    client.batch_execute("SELECT pg_reload_conf()").await.unwrap();
    while client.query_one("SHOW fsync", &[]).await.unwrap().get::<_, &str>(0) != "on" {}
    server
}
