//! Webhooks on several nodes. These tests run through `scripts/postgres`.

use hermes_adapter::{Vars, net::Net};
use hermes_test_world::nodes::Node;
use serde_json::json;

use super::sender::world_with;

#[tokio::test]
async fn only_the_node_that_takes_the_deliveries_is_healthy() {
    let world = world_with(json!({"in": {}})).await;
    let first = Node::started(&world, "a").await;
    first.logs("telegram: connected").await;
    let second = Node::started(&world, "b").await;
    let client = Net::new(&Vars::default(), "").unwrap().http().unwrap();

    let mut statuses = Vec::new();
    for node in [&first, &second] {
        let line = node.logs("webhooks at").await;
        let origin = line.rsplit_once(' ').unwrap().1;
        for path in ["health", "p/default/health"] {
            statuses.push(client.get(format!("{origin}/{path}")).send().await.unwrap().status().as_u16());
        }
    }

    assert_eq!(statuses, [200, 200, 503, 503]);
}
