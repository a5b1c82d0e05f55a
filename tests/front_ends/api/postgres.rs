//! The API server on several nodes. These tests run through `scripts/postgres`.

use hermes_test_world::{
    World,
    api::{Api, LISTENS_AT},
    nodes::Node,
};

#[tokio::test]
async fn a_run_goes_on_at_the_node_that_takes_over_and_until_then_that_one_refuses() {
    let mut world = World::empty().await;
    world.enable_api();
    let mut first = Node::started(&world, "a").await;
    first.logs("at home in").await;
    let second = Node::started(&world, "b").await;
    let [at_first, at_second] = [first.logs(LISTENS_AT).await, second.logs(LISTENS_AT).await]
        .map(|line| Api::named_in(&line).with("idempotency-key", "k1"));
    until_healthy(&at_first).await;
    assert_eq!(at_second.get("/health").await.error(), (503, "unavailable"));
    world.model.hold("Q1");
    let run = at_first.run("Q1").await;
    world.model.asked("Q1").await;

    first.kill().await;
    world.model.release();
    until_healthy(&at_second).await;

    assert_eq!(at_second.run("Q1").await, run);
    assert_eq!(at_second.events(&run).await.until("run.completed").await["output"], "A1");
}

/// Asks as a load balancer does.
async fn until_healthy(api: &Api) {
    hermes_test_world::poll("a healthy node", async || (api.get("/health").await.status == 200).then_some(())).await;
}
