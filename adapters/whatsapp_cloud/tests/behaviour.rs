//! The webhook's proofs, the two ids of a person, the 24 hours in which the bot may write, and buttons.

use hermes_test_world::{
    World, direct,
    doctor::Report,
    model::Reply,
    service::{IncomingMessage, OutgoingMessage},
};
use hermes_whatsapp_cloud_fake::{APP_SECRET, VERIFY_TOKEN, WhatsAppCloud, scoped_id_of, value_of};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// The owner's message, with `fields` in place of its own.
fn message(number: u64, text: &str, fields: Value) -> Value {
    let mut value = value_of(&IncomingMessage { number, ..direct("owner", text) });
    value["messages"][0].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    value
}

async fn started() -> (WhatsAppCloud, World) {
    let cloud = WhatsAppCloud::default();
    let mut world = World::with_home_chat(cloud.clone()).await;
    world.set("WHATSAPP_CLOUD_ALLOW_APPROVALS", true);
    world.start().await;
    (cloud, world)
}

async fn buttons(world: &World) -> OutgoingMessage {
    world.service().until("buttons", |state| state.sent.iter().find(|it| !it.buttons.is_empty()).cloned()).await
}

#[tokio::test]
async fn the_address_is_confirmed_only_with_the_verify_token() {
    let (cloud, _world) = started().await;
    assert!(cloud.verify(VERIFY_TOKEN).await);
    assert!(!cloud.verify("another").await && !cloud.verify("").await);
}

#[tokio::test]
async fn only_a_signed_direct_message_for_our_number_is_taken() {
    let (cloud, world) = started().await;
    assert_eq!(cloud.post(&message(101, "Q1", json!({})), "another secret").await, 401);
    assert!(world.logs("wrong signature").await.contains("WHATSAPP_CLOUD_APP_SECRET"));

    let mut for_another = message(102, "Q2", json!({}));
    for_another["metadata"]["phone_number_id"] = "1".into();
    for ignored in
        [for_another, message(103, "Q3", json!({ "group_id": "HBgL" })), json!([1]), json!({ "messages": 2 })]
    {
        assert_eq!(cloud.post(&ignored, APP_SECRET).await, 200);
    }
    world.ask("Q4").await;
    assert_eq!(world.answers("owner"), [4]);
}

#[tokio::test]
async fn without_the_app_secret_no_port_is_opened() {
    let mut world = World::on(WhatsAppCloud::default()).await;
    world.env.remove("WHATSAPP_CLOUD_APP_SECRET");
    world.launch();
    world.logs("WHATSAPP_CLOUD_APP_SECRET is not set").await;
    assert!(!world.log().contains("listening for"));
}

#[tokio::test]
async fn a_person_who_hides_their_number_keeps_their_place_and_their_conversation() {
    let (cloud, mut world) = started().await;
    world.ask("walrus Q1").await;
    cloud.account().hides_numbers = true;
    world.restart().await;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").transcript().contains("walrus"));
}

#[tokio::test]
async fn an_allowlist_can_name_a_number_with_its_plus_or_a_business_scoped_id() {
    let cloud = WhatsAppCloud::default();
    let mut world = World::on(cloud.clone()).await;
    world.env.remove("WHATSAPP_CLOUD_ALLOWED_USERS");
    world.set("WHATSAPP_CLOUD_ALLOW_FROM", format!("+{},{}", world.user_id("owner"), scoped_id_of("member")));
    world.start().await;
    world.ask("Q1").await;
    cloud.account().hides_numbers = true;
    assert_eq!(world.ask(direct("member", "Q2")).await.raw["recipient"], scoped_id_of("member"));
}

#[tokio::test]
async fn a_push_after_24_hours_waits_for_the_persons_next_message() {
    let (_, mut world) = started().await;
    world.ask("Q1").await;
    world.all_sent().await;
    world.set_clock(&(Timestamp::now() + SignedDuration::from_hours(25)).to_string());
    world.restart().await;
    world.job("late", "1s", "Q2", &[]).await;
    world.outcomes("late", 1).await;
    world.ask(direct("member", "Q3")).await;
    assert_eq!(world.answers("owner"), [1]);
    world.ask("Q4").await;
    assert_eq!(world.answers("owner"), [1, 2, 4]);
}

#[tokio::test]
async fn a_message_that_meta_finds_too_late_waits_too() {
    let (cloud, world) = started().await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    cloud.account().is_window_closed = true;
    world.model.release();
    world.platform().attempted("A1").await;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_message_that_fails_later_is_reported() {
    let (cloud, world) = started().await;
    let mut value = message(101, "", json!({}));
    value.as_object_mut().unwrap().remove("messages");
    value["statuses"] = json!([
        { "id": "wamid.out1", "status": "delivered", "recipient_id": "15550200001" },
        { "id": "wamid.out2", "status": "failed", "recipient_id": "15550200002", "errors": [{ "code": 131_026 }] },
    ]);
    assert_eq!(cloud.post(&value, APP_SECRET).await, 200);
    let status = world.tell("/status", "was not delivered").await.text;
    assert!(status.contains("15550200002") && status.contains("not on WhatsApp") && !status.contains("15550200001"));
}

#[tokio::test]
async fn a_few_choices_are_reply_buttons() {
    let (_, world) = started().await;
    world.model.use_tools([("Q1", "clarify", json!({ "question": "Which?", "choices": ["Tea", "Coffee"] }))]);
    world.say("Q1");
    let prompt = buttons(&world).await;
    assert_eq!(prompt.raw["interactive"]["type"], "button");
    world.tell(IncomingMessage { press: Some(prompt.clone()), ..direct("owner", &prompt.buttons[1]) }, "A1").await;
    assert!(world.model.result("Q1").contains("Coffee"));
}

#[tokio::test]
async fn a_prompt_that_is_too_long_for_buttons_shows_whole_and_they_follow() {
    let (_, world) = started().await;
    let command = format!("rm -rf a_b && echo {}", "word ".repeat(220).trim_end());
    world.model.use_tools([("Q1", "terminal", json!({ "command": command }))]);
    world.say("Q1");
    let prompt = buttons(&world).await;
    assert_eq!(prompt.raw["interactive"]["type"], "list");
    assert!(world.text("owner").contains(&command) && !prompt.text.contains("rm -rf"));
    world.tell(IncomingMessage { press: Some(prompt), ..direct("owner", "Deny") }, "A1").await;
    assert!(world.model.result("Q1").contains("denied"));
}

#[tokio::test]
async fn a_reply_to_the_bot_brings_its_words_and_a_forwarded_command_does_not_run() {
    let (cloud, world) = started().await;
    world.model.replies([Reply::text("quince A1")]);
    let answer = world.ask("Q1").await;
    world.tell("/new", "").await;
    world.model.script(Reply::echo);
    cloud.post(&message(101, "Q2", json!({ "context": { "id": answer.raw["id"] } })), APP_SECRET).await;
    assert!(world.model.asked("Q2").await.transcript().contains("quince"));
    world.shows("owner", "A2").await;

    cloud.post(&message(102, "/whoami", json!({ "context": { "forwarded": true } })), APP_SECRET).await;
    world.ask("Q3").await;
    assert!(world.model.last("Q3").transcript().contains("/whoami") && !world.text("owner").contains("Role:"));
}

#[tokio::test]
async fn a_location_and_a_contact_reach_the_model_as_words() {
    let (cloud, world) = started().await;
    world.ask("Q0").await;
    let location = json!({ "type": "location", "location": { "latitude": 59.9, "longitude": 10.7, "name": "Q1" } });
    cloud.post(&message(101, "", location), APP_SECRET).await;
    assert!(world.model.asked("Q1").await.user_message().contains("[Location: 59.9, 10.7]"));
    let card = json!({ "name": { "formatted_name": "Q2" }, "phones": [{ "phone": "+1 555-0100" }] });
    cloud.post(&message(102, "", json!({ "type": "contacts", "contacts": [card] })), APP_SECRET).await;
    assert!(world.model.asked("Q2").await.user_message().contains("[Contact: Q2, +1 555-0100]"));
}

#[tokio::test]
async fn doctor_finds_missing_subscriptions_a_wrong_app_secret_and_a_wrong_number() {
    let cloud = WhatsAppCloud::default();
    let mut world = World::on(cloud.clone()).await;
    cloud.account().lacks_subscriptions = true;
    let report = Report::of(&world, &[]).await;
    report.has("whatsapp_cloud", "failure", &["no webhook for `messages`"]);
    report.has("whatsapp_cloud", "failure", &["subscribed_apps"]);
    world.set("WHATSAPP_CLOUD_APP_SECRET", "another secret");
    Report::of(&world, &[]).await.has("whatsapp_cloud", "failure", &["WHATSAPP_CLOUD_APP_SECRET"]);
    world.set("WHATSAPP_CLOUD_PHONE_NUMBER_ID", "15550783881");
    Report::of(&world, &[]).await.has("whatsapp_cloud", "failure", &["WHATSAPP_CLOUD_PHONE_NUMBER_ID"]);
}
