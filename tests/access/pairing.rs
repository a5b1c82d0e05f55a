//! How a newcomer gets in: allowlists, pairing codes and the claim of the first owner.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, mention};

/// A gateway with no allowlist, and so with no owner.
async fn unclaimed(change: impl FnOnce(&mut World)) -> World {
    let mut world = World::on(Feishu::default()).await;
    world.set("FEISHU_ALLOWED_USERS", "[]");
    change(&mut world);
    world.start().await;
    world
}

async fn claim_line(world: &World) -> String {
    format!("/claim{}", world.logs("/claim").await.rsplit_once("/claim").unwrap().1)
}

#[tokio::test]
async fn an_empty_allowlist_lets_nobody_in_and_nothing_of_a_strangers_is_stored() {
    let world = unclaimed(|_| {}).await;
    world.say(mention("stranger", "walrus Q1"));
    let line = world.logs("refused").await;
    assert!(
        line.contains("as an owner") && line.ends_with(&format!("FEISHU_ALLOWED_USERS={}", world.user_id("stranger")))
    );
    world.tell(direct("stranger", "walrus Q2"), "pairing code").await;
    assert!(world.model.calls("").is_empty() && world.sent_to("team").is_empty());
    assert!(!world.database_contains("walrus") && !world.log().contains("walrus"));
}

#[tokio::test]
async fn pairing_and_revoking_take_effect_at_once() {
    let world = unclaimed(|_| {}).await;
    let (code, member) = (world.platform().pairing_code("member").await, world.user_id("member"));
    assert!(world.cli(&["pairing", "list"]).await.contains(&member));
    world.cli(&["pairing", "approve", "feishu", &code.to_lowercase()]).await;
    world.shows("member", "You have been let in").await;
    world.tell(direct("member", "/whoami"), "Role: member").await;

    world.cli(&["pairing", "revoke", "feishu", &member]).await;
    assert_ne!(world.platform().pairing_code("member").await, code);
    assert_eq!(world.run(&["pairing", "approve", "feishu", &code]).await.code, 1, "a code works once");
}

#[tokio::test]
async fn an_owner_by_pairing_lets_others_in_from_a_chat() {
    let world = unclaimed(|_| {}).await;
    world.cli(&["pairing", "approve", "feishu", &world.platform().pairing_code("owner").await, "--owner"]).await;
    let code = world.platform().pairing_code("member").await;
    world.tell("/pair", &code).await;
    world.tell(format!("/pair {code}").as_str(), "as a member").await;
    world.ask(direct("member", "Q1")).await;
    world.tell(direct("member", "/pair"), "Only an owner").await;
}

#[tokio::test]
async fn a_stranger_gets_one_code_and_their_id_lets_them_in_as_well() {
    let world = unclaimed(|_| {}).await;
    world.platform().pairing_code("stranger").await;
    world.say(direct("stranger", "again"));
    world.platform().pairing_code("member").await;
    assert_eq!(world.sent_to("stranger").len(), 1);
    assert!(world.run(&["pairing", "approve", "feishu", "AAAAAAAA"]).await.stderr.contains("no request has that code"));
    world.cli(&["pairing", "approve", "feishu", &world.user_id("stranger")]).await;
    world.ask(direct("stranger", "Q1")).await;
    assert!(world.cli(&["pairing", "clear-pending"]).await.contains('1'));
}

#[tokio::test]
async fn allowing_everybody_and_sethome_lead_a_newcomer_to_being_the_owner() {
    let mut world = unclaimed(|world| world.set("GATEWAY_ALLOW_ALL_USERS", "true")).await;
    world.tell("/sethome", "/claim").await;
    world.tell("/claim AAAAAAAA", "wrong").await;
    let claim = claim_line(&world).await;
    world.tell(claim.as_str(), "You are an owner").await;
    world.tell("/sethome", "now the home chat").await;
    world.tell(direct("stranger", &claim), "no longer valid").await;

    world.restart().await;
    world.tell("/whoami", "Role: owner").await;
    assert_eq!(world.log().matches("no owner yet").count(), 1);
}

#[tokio::test]
async fn a_stranger_with_the_claim_code_becomes_the_owner() {
    let world = unclaimed(|_| {}).await;
    world.tell(claim_line(&world).await.as_str(), "You are an owner").await;
    world.ask("Q1").await;
}
