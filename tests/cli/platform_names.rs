//! What the program says and reads of platforms whose names, prefixes or ids are unlike the others'.

use hermes_email_fake::Email;
use hermes_homeassistant_fake::HomeAssistant;
use hermes_qqbot_fake::Qq;
use hermes_test_world::{
    World, direct,
    doctor::Report,
    setup::{forget_platform, type_credentials},
    terminal::Terminal,
};
use hermes_whatsapp_cloud_fake::WhatsAppCloud;

#[tokio::test]
async fn a_remedy_names_the_variable_by_the_platforms_prefix() {
    let world = World::started(Qq::default()).await;
    world.say(direct("stranger", "Q1"));
    assert!(world.logs("refused").await.contains(" QQ_ALLOWED_USERS="));
    assert!(world.cli(&["trace", "1"]).await.contains(" QQ_ALLOWED_USERS "));
}

#[tokio::test]
async fn a_name_with_an_underscore_names_an_owner_and_a_target() {
    let mut world = World::on(WhatsAppCloud::default()).await;
    world.set("GATEWAY_OWNERS", format!("whatsapp_cloud:+ {}", world.user_id("member")));
    world.start().await;
    world.tell(direct("member", "/whoami"), "Role: owner").await;
    world.cli(&["send", "--to", &world.target("member"), "for the member"]).await;
    world.shows("member", "for the member").await;
}

#[tokio::test]
async fn an_address_is_listed_in_any_case() {
    let mut world = World::on(Email::default()).await;
    world.set("EMAIL_ALLOWED_USERS", world.user_id("owner").to_uppercase());
    world.start().await;
    world.tell("/whoami", "Role: owner").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_platform_without_people_is_set_up_without_an_owner() {
    let mut world = World::on(HomeAssistant::default()).await;
    let credentials = forget_platform(&mut world);
    let mut terminal = Terminal::run(&world, &["setup", "homeassistant"]);
    type_credentials(&mut terminal, world.entry(), &credentials);
    terminal.shows_in_order(&["needs no owner", "HASS_WATCH_ENTITIES", "hermes gateway install"]);
    assert_eq!(terminal.exit_code(), 0);
    Report::of(&world, &[]).await.passes("access");
}
