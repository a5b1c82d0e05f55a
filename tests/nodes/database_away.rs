//! While the database is away, nothing is acknowledged, and afterwards the nodes go on.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    MULTIPLEX, World,
    nodes::{Node, PostgresServer, Shutdown, connect},
};

#[tokio::test]
async fn nothing_is_acknowledged_while_the_database_is_away_and_all_is_answered_when_it_is_back() {
    let mut world = World::on(Telegram::default()).await;
    world.add(Feishu::default()).await;
    let database = PostgresServer::for_world(&mut world).await;
    let mut node = Node::started(&world, "a").await;
    for bot in &world.platforms {
        bot.ask("Q1").await;
        bot.service.until("the acknowledgement", |state| state.unacknowledged.is_empty().then_some(())).await;
    }
    world.all_sent().await;

    database.stop(Shutdown::Immediate).await;
    for bot in &world.platforms {
        bot.say("Q2");
        bot.service.until("the delivery", |state| state.unacknowledged.first()?.1).await;
    }
    node.logs("waiting for the database").await;
    for bot in &world.platforms {
        assert_eq!((bot.service.read(|state| state.unacknowledged.len()), bot.answers("owner")), (1, vec![1]));
    }

    database.start().await;
    for bot in &world.platforms {
        bot.ask("Q3").await;
        assert_eq!(bot.answers("owner"), [1, 2, 3]);
    }
    node.stop().await;
}

#[tokio::test]
async fn a_turn_goes_on_through_a_restart_of_the_database() {
    let mut world = World::on(Telegram::default()).await;
    let database = PostgresServer::for_world(&mut world).await;
    let mut node = Node::started(&world, "a").await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;

    database.stop(Shutdown::Fast).await;
    world.model.release();
    node.logs("cannot renew the leases").await;
    database.start().await;

    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
    node.stop().await;
}

#[tokio::test]
async fn a_routed_message_waits_for_an_agent_whose_start_the_database_has_failed() {
    let mut world = World::on(Telegram::default()).await;
    let _database = PostgresServer::for_world(&mut world).await;
    world.write("config.yaml", format!("{MULTIPLEX}profile_routes: [{{platform: telegram, profile: work}}]"));
    let mut work = world.profile("work").await;
    work.allow_on(world.platform());
    let client = connect(&world).await.unwrap();
    client.batch_execute("SELECT pg_advisory_lock(hashtextextended('hermes_agent_work', 0))").await.unwrap();

    world.say("Q1");
    let node = Node::started(&world, "a").await;
    node.logs("telegram: connected").await;
    let end_waiter = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
    while client.execute(end_waiter, &[]).await.unwrap() == 0 {}
    node.logs("the agent work cannot run").await;
    client.batch_execute("SELECT pg_advisory_unlock_all()").await.unwrap();
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}
