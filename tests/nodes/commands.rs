//! Commands that send or run a job leave that to the nodes, and do it themselves only while there is none.

use std::time::SystemTime;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    nodes::{Node, holders},
};

use super::with_standby;

async fn send_and_run(world: &World, text: &str) {
    assert!(world.cli(&["send", "--to", &world.target("owner"), text]).await.contains("delivered"));
    world.cli(&["cron", "run", "report"]).await;
}

#[tokio::test]
async fn send_and_cron_run_work_before_beside_and_after_the_nodes() {
    let world = World::on(Telegram::default()).await;
    world.job("report", "every 2h", "Q9", &[]).await;
    send_and_run(&world, "A1").await;
    assert!(holders(&world).await.unwrap().0.is_empty(), "a command gives its leases back");

    let (mut first, mut second) = with_standby(&world, Node::isolated(&world, "a").await).await;
    let (before, began) = (holders(&world).await.unwrap(), SystemTime::now());
    send_and_run(&world, "A2").await;
    assert_eq!(holders(&world).await.unwrap(), before);
    assert!(first.network().requests_to(world.platform()).iter().any(|time| *time > began));

    // Their leases are still in the database.
    second.kill().await;
    first.kill().await;
    send_and_run(&world, "A3").await;
    assert_eq!(world.answers("owner"), [1, 9, 2, 9, 3, 9]);
}
