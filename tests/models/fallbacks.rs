//! Staying up while a provider or a key fails, without a private chat going anywhere else.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, mention,
    model::{Call, KEY, REVIEW, Reply},
};

const SPARE: &str = "fallback_providers: [{provider: spare, model: second}]\nfallback_model: {model: third}\n";

/// A running gateway that has the provider `spare` beside the main one, in another wire format.
async fn gateway_with_spare_provider(config: impl FnOnce(&World) -> String) -> World {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.set_clock("2030-01-01T00:00:00Z");
    let spare = format!("providers:\n  spare: {{base_url: '{}', api_mode: anthropic_messages}}\n", world.model.origin);
    world.write("config.yaml", format!("{spare}{}", config(&world)));
    world.start().await;
    world
}

fn fail(world: &World, models: &'static [&str], status: u16, message: &'static str) {
    world.model.script(move |call| match models.contains(&model(call).as_str()) {
        true => Reply::Status(status, message.into()),
        false => Reply::echo(call),
    });
}

fn model(call: &Call) -> String {
    call.json["model"].as_str().unwrap().to_owned()
}

fn asked(world: &World, marker: &str) -> String {
    world.model.calls(marker).iter().map(model).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn fallbacks_answer_in_order_until_the_first_recovers_and_only_an_owner_hears_of_it() {
    let mut world = gateway_with_spare_provider(|_| SPARE.into()).await;
    world.ask("Q0").await;
    fail(&world, &["test-model"], 429, "Insufficient balance");
    world.ask(mention("member", "Q1")).await;
    world.shows("owner", "test-model is failing").await;
    world.ask(mention("member", "Q2")).await;
    world.tell("/model", "second answers for now").await;
    fail(&world, &["test-model", "second"], 503, "Overloaded");
    world.ask(mention("member", "Q3")).await;

    fail(&world, &[], 200, "");
    world.set_clock("2030-01-01T00:11:00Z");
    world.ask(mention("member", "Q4")).await;
    let expected = ["test-model second", "second", "second second third", "test-model"];
    assert_eq!(["Q1", "Q2", "Q3", "Q4"].map(|marker| asked(&world, marker)), expected);
    assert_eq!(world.text("owner").matches("out of credit").count(), 1);
    assert!(world.sent_to("team").len() == 4 && !world.text("team").contains("model"));
}

#[tokio::test]
async fn a_failed_model_stays_in_cooldown_after_a_reload() {
    let world = gateway_with_spare_provider(|_| SPARE.into()).await;
    fail(&world, &["test-model"], 429, "Insufficient balance");
    world.ask(direct("member", "Q1")).await;
    world.tell("/reasoning high", "high").await;
    world.ask("Q2").await;
    world.write(".env", "TELEGRAM_REQUIRE_MENTION=false\n");
    world.logs("the changed settings are in force").await;
    world.ask(direct("member", "Q3")).await;
    world.ask("Q4").await;
    assert_eq!([asked(&world, "Q3"), asked(&world, "Q4")], ["second", "second"]);
}

#[tokio::test]
async fn when_all_fail_the_chat_hears_of_the_first_and_a_model_in_cooldown_is_still_tried() {
    let world = gateway_with_spare_provider(|_| SPARE.into()).await;
    let rejections = [(402, "pay"), (401, "no"), (404, "gone")];
    world.model.replies(rejections.map(|(status, words)| Reply::Status(status, words.into())));
    world.tell("Q1", "out of credit").await;
    fail(&world, &["third"], 404, "gone");
    world.ask(direct("member", "Q2")).await;
    assert_eq!(asked(&world, "Q2"), "third test-model");
}

#[tokio::test]
async fn a_fallback_without_a_key_is_named_and_stops_nothing() {
    let world = gateway_with_spare_provider(|_| "fallback_providers: [{provider: kimi, model: m}]".into()).await;
    world.logs("KIMI_API_KEY is not set").await;
    world.ask("Q1").await;
}

#[tokio::test]
async fn a_pool_passes_over_keys_that_fail_and_keeps_to_one_that_works() {
    let mut world = World::on(Telegram::default()).await;
    world.set("OPENAI_API_KEY", format!("sk-revoked-0123456789, {KEY}-a,{KEY}-b"));
    world.start().await;
    world.model.replies([Reply::RateLimit(3600)]);
    world.ask("Q1").await;
    world.ask("Q2").await;
    world.model.script(|_| Reply::Status(402, "pay".into()));
    world.tell("Q3", "out of credit").await;
    let keys: Vec<_> = world.model.calls("").into_iter().map(|call| call.raw.key.unwrap().replace(KEY, "")).collect();
    assert_eq!(keys, ["-a", "-b", "-b", "-b", "-a"]);
    assert!(!world.log().contains("sk-revoked") && !world.log().contains(KEY));
}

#[tokio::test]
async fn a_chat_or_a_session_with_its_own_model_falls_back_only_where_it_is_told_to() {
    let world = gateway_with_spare_provider(|world| {
        let (member, team) = (world.target("member"), world.target("team"));
        format!(
            "{SPARE}chats:\n  {member}: {{model: own}}\n  {team}: {{model: own, fallback_providers: [{{model: allowed}}]}}"
        )
    })
    .await;
    fail(&world, &["own"], 402, "pay");
    world.tell(direct("member", "Q1"), "cannot answer at the moment").await;
    world.ask(mention("member", "Q2")).await;
    world.tell("/model own --provider spare", "own, from spare").await;
    world.tell("Q3", "out of credit").await;
    assert_eq!(["Q1", "Q2", "Q3"].map(|marker| asked(&world, marker)), ["own", "own allowed", "own"]);
}

#[tokio::test]
async fn side_work_goes_to_the_cheaper_model_except_from_a_chat_with_its_own() {
    let world = gateway_with_spare_provider(|world| {
        let side = "auxiliary: {background_review: {provider: spare, model: cheap}}\nmemory: {nudge_interval: 1}";
        format!("{side}\nchats:\n  {}: {{model: own}}", world.target("member"))
    })
    .await;
    world.ask("Q1").await;
    world.model.asked(REVIEW).await;
    world.ask(direct("member", "Q2")).await;
    world.model.asked_times(REVIEW, 2).await;
    assert_eq!([asked(&world, "Q1"), asked(&world, REVIEW)], ["test-model", "cheap own"]);
}

#[tokio::test]
async fn an_idle_restart_is_told_to_nobody_and_an_outage_only_to_an_owner_in_the_chosen_language() {
    let mut world = gateway_with_spare_provider(|_| format!("{SPARE}display: {{language: zh}}\n")).await;
    world.ask("Q1").await;
    world.ask(mention("member", "Q2")).await;
    world.restart().await;

    fail(&world, &["test-model"], 402, "pay");
    world.ask(mention("member", "Q3")).await;
    let notice = world.shows("owner", "出现故障").await.text;
    assert!(!notice.replace("test-model", "").contains(|c: char| c.is_ascii_lowercase()), "{notice}");
    assert_eq!([world.text("owner"), world.text("team")], [format!("A1\n{notice}"), "A2\nA3".into()]);
}
