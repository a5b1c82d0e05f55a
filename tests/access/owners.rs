//! Who becomes an owner, and how that is taken back.

use std::fs;

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::World;

fn allow(world: &mut World, users: &[&str]) {
    let ids: Vec<_> = users.iter().map(|user| world.user_id(user)).collect();
    world.set(&world.platform().variable("ALLOWED_USERS"), ids.join(","));
}

#[tokio::test]
async fn no_change_to_an_allowlist_makes_an_owner_once_there_was_one() {
    let mut world = World::started(Telegram::default()).await;
    allow(&mut world, &["member", "owner"]);
    world.restart().await;
    assert!(world.platform().is_owner("owner").await && !world.platform().is_owner("member").await);

    allow(&mut world, &["member"]);
    world.restart().await;
    assert!(!world.platform().is_owner("member").await);
    world.logs("/claim").await;
}

#[tokio::test]
async fn each_platform_of_a_first_start_has_an_owner_and_one_that_is_added_later_has_none() {
    let mut world = World::on(Telegram::default()).await;
    let feishu = world.add(Feishu::default()).await;
    world.start().await;
    assert!(world.platform().is_owner("owner").await && feishu.is_owner("owner").await);

    let mut world = World::started(Telegram::default()).await;
    let feishu = world.add(Feishu::default()).await;
    world.stop().await;
    world.start().await;
    assert!(!feishu.is_owner("owner").await);
    world.cli(&["pairing", "promote", &feishu.person("owner")]).await;
    assert!(feishu.is_owner("owner").await);
}

#[tokio::test]
async fn a_list_that_is_written_while_the_gateway_runs_makes_an_owner_only_if_there_is_none() {
    for has_owner in [false, true] {
        let mut world = World::on(Feishu::default()).await;
        world.env.remove("FEISHU_ALLOWED_USERS");
        world.start().await;
        if has_owner {
            world
                .cli(&["pairing", "approve", "feishu", &world.platform().pairing_code("owner").await, "--owner"])
                .await;
        }
        world.write(".env", format!("FEISHU_ALLOWED_USERS={}\n", world.user_id("member")));
        world.logs("the changed settings are in force").await;
        assert_eq!(world.platform().is_owner("member").await, !has_owner);
    }
}

#[tokio::test]
async fn an_owner_is_demoted_at_once_and_for_good() {
    let mut world = World::started(Telegram::default()).await;
    let [owner, member] = ["owner", "member"].map(|user| world.platform().person(user));
    assert_eq!(world.json(&["pairing", "list"]).await["owners"][0], owner);
    assert!(world.run(&["pairing", "demote", &member]).await.stderr.contains("is no owner"));

    world.cli(&["pairing", "demote", &owner]).await;
    assert!(!world.platform().is_owner("owner").await);
    world.restart().await;
    assert!(!world.platform().is_owner("owner").await);

    world.set("GATEWAY_OWNERS", &member);
    assert!(world.run(&["pairing", "demote", &member]).await.stderr.contains("GATEWAY_OWNERS"));
}

#[tokio::test]
async fn the_owners_of_a_home_of_format_1_stay_owners() {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    let database = world.home().join("hermes.db");
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/homes/001/hermes.db"), &database).unwrap();
    // In that home `owner` is paired as an owner. Here `member` is also an owner imported from the Python release, and
    // `stranger` heads the allowlist.
    let db = world.database();
    db.execute_batch("DELETE FROM questions; DELETE FROM inbox; DELETE FROM outbox; DELETE FROM seen").unwrap();
    db.execute(r#"INSERT INTO taken_over VALUES ('"owner"', ?, '')"#, [world.platform().person("member")]).unwrap();
    drop(db);
    allow(&mut world, &["stranger", "member"]);
    world.start().await;

    allow(&mut world, &["robot", "member", "stranger"]);
    world.restart().await;
    let mut expected = ["owner", "member", "stranger"].map(|user| world.platform().person(user));
    expected.sort();
    assert_eq!(world.json(&["pairing", "list"]).await["owners"], serde_json::json!(expected));
    assert!(world.platform().is_owner("stranger").await);
}
