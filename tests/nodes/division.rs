//! Nodes divide the bots among themselves.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    MULTIPLEX, World,
    nodes::{Node, holders, until_holders},
    service::LABEL,
};

#[tokio::test]
async fn the_bots_even_out_as_nodes_join_and_leave_and_each_goes_on_with_its_conversation() {
    let mut world = World::on(Telegram::default()).await;
    world.add(Feishu::default()).await;
    world.write("config.yaml", MULTIPLEX);
    let work = world.profile_on("work", Telegram::default()).await;
    let bots = [&world.platforms[0], &world.platforms[1], work.platform()];
    let ask_each = async |question: &str, shares: &[usize]| {
        let is_even = |mut counts: Vec<usize>| {
            counts.sort_unstable();
            counts == shares
        };
        until_holders(&world, "even shares", |holders| is_even(holders.bot_counts())).await;
        for bot in bots {
            bot.ask(question).await;
        }
    };

    let mut first = Node::started(&world, "a").await;
    ask_each("Q1", &[3]).await;
    let _second = Node::started(&world, "b").await;
    ask_each("Q2", &[1, 2]).await;
    let _third = Node::started(&world, "c").await;
    ask_each("Q3", &[1, 1, 1]).await;
    first.stop().await;
    ask_each("Q4", &[1, 2]).await;

    for bot in bots {
        assert_eq!(bot.answers("owner"), [1, 2, 3, 4]);
        assert!(!bot.text("owner").contains(LABEL));
    }
    assert!(work.model.last("Q4").transcript().contains("A1"));
}

#[tokio::test]
async fn a_job_on_one_node_reports_once_through_a_bot_on_another() {
    let mut world = World::on(Telegram::default()).await;
    world.add(Feishu::default()).await;
    let _nodes = tokio::join!(Node::started(&world, "a"), Node::started(&world, "b"));
    let before =
        until_holders(&world, "a bot on each node", |it| it.bot_counts() == [1, 1] && it.of("default/cron").is_some())
            .await;
    let is_elsewhere = |name| before.of(&format!("default/{name}")) != before.of("default/cron");
    let bot = world.platforms.iter().find(|platform| is_elsewhere(platform.fake.name())).unwrap();

    world.job("report", "1s", "Q1", &["--deliver", &bot.target("owner")]).await;
    bot.shows("owner", "A1").await;
    bot.ask("Q2").await;

    assert_eq!(world.outcomes("report", 1).await.len(), 1);
    assert_eq!((bot.answers("owner"), world.model.calls("Q1").len()), (vec![1, 2], 1));
    assert_eq!(holders(&world).await.unwrap(), before);
}

#[tokio::test]
async fn a_node_with_another_home_is_refused() {
    let world = World::on(Telegram::default()).await;
    let first = Node::started(&world, "a").await;
    first.logs("telegram: connected").await;

    let (mut stray, elsewhere) = (Node::new(&world, "b"), tempfile::tempdir().unwrap());
    stray.env.insert("HERMES_HOME".into(), elsewhere.path().display().to_string());
    stray.launch();
    assert_eq!(stray.exit().await.code(), Some(1));
    let refusal = stray.logs("with another home").await;
    assert!(refusal.contains("the node a") && refusal.contains("one shared folder"), "{refusal}");

    world.ask("Q1").await;
    assert_eq!(holders(&world).await.unwrap().bot_counts(), [1]);
}
