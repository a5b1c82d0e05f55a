//! The two ways by which a text comes, the webhook's signature, and what costs money.

use hermes_sms_fake::{TOKEN, Twilio, form_of};
use hermes_test_world::{
    World, direct,
    doctor::Report,
    files::PNG,
    model::Reply,
    service::{Fault, IncomingMessage, Media},
    with_file,
};
use jiff::{SignedDuration, Timestamp};

/// The list is read only at the start, so a later text can have come only by the webhook.
async fn without_polling(twilio: &Twilio) -> World {
    let mut world = World::on(twilio.clone()).await;
    world.set("HERMES_HEARTBEAT_SECONDS", 255);
    world.start().await;
    world
}

#[tokio::test]
async fn only_a_signed_request_for_our_number_is_taken() {
    let twilio = Twilio::default();
    let world = without_polling(&twilio).await;
    let form = |number, text| form_of(&IncomingMessage { number, ..direct("owner", text) }, "");
    assert_eq!(twilio.post(&form(101, "Q1"), "another token").await, 403);
    assert!(world.logs("wrong signature").await.contains("SMS_WEBHOOK_URL"));

    let mut for_another = form(102, "Q2");
    for_another.insert("To", "+15550003333".into());
    assert_eq!(twilio.post(&for_another, TOKEN).await, 200);
    let mut under_a_name = form(103, "Q3");
    under_a_name.insert("From", world.user_id("owner").replace('+', ""));
    assert_eq!(twilio.post(&under_a_name, TOKEN).await, 200);

    assert_eq!(twilio.post(&form(104, "Q4"), TOKEN).await, 200);
    world.shows("owner", "A4").await;
    assert_eq!(world.answers("owner"), [4]);
}

#[tokio::test]
async fn a_webhook_is_not_acknowledged_while_its_text_cannot_be_stored() {
    let twilio = Twilio::default();
    let mut world = World::on(twilio.clone()).await;
    world.use_sqlite();
    world.start().await;
    world.ask("Q1").await;
    world.limit_files("0");
    let form = form_of(&IncomingMessage { number: 101, ..direct("owner", "Q2") }, "");
    assert_eq!(twilio.post(&form, TOKEN).await, 500);
}

#[tokio::test]
async fn an_old_text_is_not_answered_from_the_list_nor_when_its_webhook_is_replayed() {
    let twilio = Twilio::default();
    twilio.account().received_at.insert(1, Timestamp::now() - SignedDuration::from_hours(24 * 8));
    twilio.account().received_at.insert(2, Timestamp::now() - SignedDuration::from_mins(1));
    twilio.account().loses_webhooks = true;
    let mut world = World::on(twilio.clone()).await;
    let old = world.say("Q1");
    world.say("Q2");
    world.start().await;
    assert_eq!(twilio.post(&form_of(&old, ""), TOKEN).await, 200);
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [3]);
}

#[tokio::test]
async fn without_a_public_address_texts_and_pictures_come_from_the_list_page_by_page() {
    let twilio = Twilio::without_webhook();
    twilio.account().max_page_size = 2;
    let mut world = World::started(twilio).await;
    world.ask(with_file("Q1".into(), Media::Picture, "dot.png", PNG)).await;
    assert!(world.model.last("Q1").json.to_string().contains("data:image/png;base64,"));
    world.stop().await;
    (2..=6).for_each(|number| drop(world.say(format!("Q{number}").as_str())));
    world.start().await;
    world.ask("Q7").await;
    assert_eq!(world.answers("owner"), [1, 2, 3, 4, 5, 6, 7]);
    assert!(!world.log().contains("listening for sms"));
}

#[tokio::test]
async fn a_text_whose_files_cannot_be_listed_holds_up_no_other() {
    let twilio = Twilio::without_webhook();
    twilio.account().fails_media_lists = true;
    let world = World::started(twilio).await;
    world.say(with_file(direct("stranger", "Q1"), Media::Picture, "dot.png", PNG));
    world.ask("Q2").await;
    world.logs("could not list the files").await;
    assert_eq!(world.answers("owner"), [2]);
}

#[tokio::test]
async fn a_text_whose_webhook_was_lost_is_found_in_the_list() {
    let twilio = Twilio::default();
    let world = World::started(twilio.clone()).await;
    world.ask("Q1").await;
    twilio.account().loses_webhooks = true;
    world.ask("Q2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn twilios_keywords_start_no_turn() {
    let world = World::started(Twilio::default()).await;
    for word in ["Stop ", "START", "help"] {
        world.say(word);
    }
    world.ask("stop the backup Q1").await;
    assert_eq!((world.model.calls("").len(), world.sent_to("owner").len()), (1, 1));
}

#[tokio::test]
async fn a_stranger_is_sent_nothing() {
    let world = World::started(Twilio::default()).await;
    world.say(direct("stranger", "Q1"));
    world.logs("refused").await;
    world.ask("Q2").await;
    world.all_sent().await;
    assert_eq!(world.text("stranger"), "");
}

#[tokio::test]
async fn a_text_that_the_carrier_refuses_later_is_reported_once() {
    let twilio = Twilio::default();
    let mut world = World::started(twilio.clone()).await;
    world.ask("Q1").await;
    twilio.account().undelivered.insert(1, 30034);
    assert!(world.logs("was not delivered").await.contains("A2P 10DLC"));
    world.tell("/status", "A2P 10DLC").await;
    Report::of(&world, &[]).await.has("sms", "warning", &["30034"]);

    world.restart().await;
    twilio.account().undelivered.insert(2, 30007);
    world.logs("error 30007").await;
    assert_eq!(world.log().matches("error 30034").count(), 1);
}

#[tokio::test]
async fn an_answer_that_equals_the_last_and_whose_response_is_lost_shows_once_more() {
    let world = World::started(Twilio::default()).await;
    world.model.script(|call| if call.user_message().contains("Q3") { Reply::echo(call) } else { Reply::text("A1") });
    world.ask("Q1").await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.tell("again", "A1").await;
    world.ask("Q3").await;
    assert_eq!(world.text("owner"), "A1\nA1\nA3");
}

#[tokio::test]
async fn twilios_credentials_alone_do_not_switch_sms_on() {
    let mut world = World::on(Twilio::without_webhook()).await;
    world.env.remove("SMS_ALLOWED_USERS");
    let target = world.target("owner");
    assert_eq!(world.run(&["send", "--to", &target, "A1"]).await.code, 1);
    world.set("SMS_ENABLED", true);
    world.cli(&["send", "--to", &target, "A2"]).await;
    assert_eq!(world.answers("owner"), [2]);
}

#[tokio::test]
async fn doctor_finds_a_wrong_number_and_a_webhook_that_leads_elsewhere() {
    let twilio = Twilio::default();
    let mut world = World::on(twilio.clone()).await;
    twilio.account().webhook_url = "https://demo.twilio.com/welcome/sms/reply".into();
    Report::of(&world, &[]).await.has("sms", "warning", &["is not SMS_WEBHOOK_URL"]);
    world.env.remove("SMS_WEBHOOK_URL");
    Report::of(&world, &[]).await.has("sms", "warning", &["may answer each text too"]);
    world.set("TWILIO_PHONE_NUMBER", "+15550003333");
    Report::of(&world, &[]).await.has("sms", "failure", &["TWILIO_PHONE_NUMBER"]);
}
