//! Routes give chats of one bot to different agents.

use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    Profile, World, direct, in_thread, mention,
    routes::{in_ops, set_routes, with_routed_team},
};
use serde_json::json;

#[tokio::test]
async fn the_most_specific_route_wins_in_whatever_order_they_are_written() {
    let mut world = World::on(Discord::default()).await;
    let mut profiles = Vec::new();
    for name in ["server", "channel", "thread"] {
        profiles.push(world.profile(name).await);
        profiles.last_mut().unwrap().allow_on(world.platform());
    }
    let mut routes = json!([
        {"name": "all of it", "guild_id": 902, "profile": "server"},
        {"guild_id": "902", "chat_id": world.chat_id("team"), "profile": "Channel"},
        {"guild_id": "903", "chat_id": world.chat_id("ops"), "profile": "channel"},
        {"profile": "thread", "enabled": false},
    ]);
    set_routes(&world, routes.clone());
    world.start().await;
    world.ask(in_ops("Q1")).await;
    world.ask(in_thread("owner", "Q2")).await;
    world.ask("Q3").await;

    let traces = world.json(&["-p", "channel", "trace"]).await;
    routes.as_array_mut().unwrap().push(json!({"thread_id": traces[0]["thread"], "profile": "thread"}));
    set_routes(&world, routes);
    world.logs_times("profiles/thread agent=thread", 2).await;
    world.ask(in_thread("owner", "Q4")).await;
    world.ask(mention("owner", "Q5")).await;
    let asked = |profile: &Profile| (1..=5).filter(|it| !profile.model.calls(&format!("Q{it}")).is_empty()).collect();
    assert_eq!(profiles.iter().map(asked).collect::<Vec<Vec<_>>>(), [vec![1], vec![2, 5], vec![4]]);
    assert_eq!(world.service().read(|state| state.connections_opened), 1);
}

#[tokio::test]
async fn a_routed_agent_has_its_own_owners_and_approvals() {
    let (mut world, mut work) = with_routed_team(World::on(Telegram::default()).await).await;
    work.set("TELEGRAM_ALLOWED_USERS", [world.user_id("member"), world.user_id("owner")].join(","));
    work.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf old && echo removed"}))]);
    world.start().await;
    world.tell(mention("owner", "/whoami"), "Role: member").await;
    world.tell(mention("member", "Q1"), "rm -rf old").await;
    world.tell("/approve", "").await;
    assert!(world.answers("team").is_empty());
    world.tell(mention("member", "/approve"), "A1").await;
    assert!(work.model.result("Q1").contains("removed"));
}

#[tokio::test]
async fn a_routed_agent_reaches_only_its_own_chats_through_the_shared_bot() {
    let (mut world, work) = with_routed_team(World::on(Feishu::default()).await).await;
    world.start().await;
    world.ask(in_ops("Q1")).await;
    let (team, ops) = (world.target("team"), world.target("ops"));
    world.cli(&["-p", "work", "cron", "create", "every 1h", "Q2", "--name", "report", "--deliver", &team]).await;
    world.cli(&["-p", "work", "cron", "run", "report"]).await;
    world.shows("team", "A2").await;
    world.ask(mention("owner", "Q3")).await;

    let refused = world.run(&["-p", "work", "send", "--to", &ops, "hello"]).await;
    assert!(refused.code != 0 && format!("{}{}", refused.stdout, refused.stderr).contains("no route gives this chat"));
    let listed = world.cli(&["-p", "work", "send", "--list"]).await;
    assert!(listed.contains(&team) && listed.contains("#team") && !listed.contains(&ops), "{listed}");

    work.model.hold("Q4");
    world.say(mention("owner", "Q4"));
    work.model.asked("Q4").await;
    set_routes(&world, json!([{"chat_id": world.chat_id("ops"), "profile": "work"}]));
    while world.run(&["-p", "work", "send", "--to", &ops, "moved"]).await.code != 0 {}
    work.model.release();
    world.shows("team", "A4").await;
    assert_ne!(world.run(&["-p", "work", "send", "--to", &team, "hello"]).await.code, 0);
    assert!(!world.text("team").contains("hello") && !world.text("ops").contains("hello"));
}

#[tokio::test]
async fn an_agent_with_a_bot_of_its_own_answers_through_the_bot_that_was_asked() {
    let (mut world, mut work) = with_routed_team(World::on(Telegram::default()).await).await;
    let own = work.add(Telegram::default()).await;
    world.start().await;
    // The two fakes have one account id, so their messages' ids must differ.
    own.ask("Q0").await;
    own.ask("Q1").await;
    world.ask(mention("owner", "Q2")).await;
    own.ask(mention("owner", "Q3")).await;
    world.ask(mention("owner", "Q4")).await;
    assert_eq!((world.answers("team"), own.answers("team"), world.answers("owner")), (vec![2, 4], vec![3], vec![]));
    assert!(world.model.calls("Q").is_empty());
}

#[tokio::test]
async fn a_chat_whose_agent_cannot_run_is_told_so_and_reaches_no_other_agent() {
    let (mut world, work) = with_routed_team(World::on(Telegram::default()).await).await;
    work.write("config.yaml", "compression: {threshold: 7}");
    world.start().await;
    world.tell(mention("owner", "Q1 在吗"), "无法在这里回答").await;
    world.ask(direct("member", "Q2")).await;
    assert!(world.model.calls("Q1").is_empty());

    work.write("config.yaml", "");
    world.logs_times("at home in", 2).await;
    world.ask(mention("owner", "Q3")).await;
    assert_eq!(world.answers("team"), [3]);
}

#[tokio::test]
async fn a_route_that_would_take_more_chats_than_meant_is_refused() {
    let mut world = World::on(Telegram::default()).await;
    for (route, cause) in [
        (json!({"chat": "1", "profile": "work"}), "unknown field `chat`"),
        (json!({"chat_id": "", "profile": "work"}), "`chat_id` is blank"),
        (json!({"chat_id": "${UNSET}", "profile": "work"}), "not set"),
        (json!({"chat_id": "1"}), "profile"),
        (json!({"chat_id": "1", "profile": "../work"}), "cannot name a profile"),
    ] {
        set_routes(&world, json!([route]));
        let refused = world.run(&["gateway", "run"]).await;
        assert!(refused.stderr.contains("route 1 of") && refused.stderr.contains(cause), "{}", refused.stderr);
    }
    world.write("config.yaml", "profile_routes: [{platform: telegram, profile: work}]");
    world.start().await;
    world.logs("has no effect until `gateway.multiplex_profiles` is true").await;
}
