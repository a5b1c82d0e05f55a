//! The dashboard of one node among several.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    nodes::{Node, until_holders},
    poll,
};

#[tokio::test]
async fn each_node_shows_all_nodes_and_bots_and_takes_a_message_for_the_agent() {
    let mut world = World::on(Telegram::default()).await;
    world.add(Feishu::default()).await;
    world.set("HERMES_DASHBOARD", true);
    let (mut nodes, mut visitors) = (Vec::new(), Vec::new());
    for name in ["east", "west"] {
        visitors.push(world.choose_dashboard_port());
        nodes.push(Node::started(&world, name).await);
    }
    until_holders(&world, "a bot on each node", |holders| holders.bot_counts() == [1, 1]).await;

    for (visitor, number) in visitors.into_iter().zip(1..) {
        poll("the agent to run", async || (visitor.status("/sign-in").await == 200).then_some(())).await;
        let operator = visitor.signed_in(&world.cli(&["dashboard"]).await).await;
        let is_whole = |html: &str| {
            html.matches(">connected<").count() == 2 && [">east<", ">west<"].iter().all(|name| html.contains(name))
        };
        poll("both nodes", async || is_whole(&operator.screen("/").await).then_some(())).await;
        let (chat, answer) = (operator.say(&format!("Q{number}")).await, format!("<p>A{number}</p>"));
        operator.shows(&chat, &answer).await;
    }
}
