//! Choosing a model: in the config, with `/model` and with `hermes model`.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    TIMEOUT, World, direct, mention,
    model::{KEY, Reply, Wire},
    service::{IncomingMessage, OutgoingMessage},
    terminal::Terminal,
};
use serde_json::{Value, json};
use tokio::time::timeout;

/// A world whose main model is `test-model`, and which also has keys for DeepSeek and Anthropic.
async fn world_with_three_providers() -> World {
    let mut world = World::with_home_chat(Telegram::default()).await;
    for prefix in ["DEEPSEEK", "ANTHROPIC"] {
        world.set(&format!("{prefix}_API_KEY"), format!("{KEY}-{prefix}"));
        world.set(&format!("{prefix}_BASE_URL"), format!("{}/v1", world.model.origin));
    }
    world
}

/// The model that was last asked this, and the end of the key that it was asked with.
fn asked(world: &World, marker: &str) -> String {
    let call = world.model.last(marker);
    format!("{}{}", call.json["model"].as_str().unwrap(), call.raw.key.unwrap_or_default().replace(KEY, ""))
}

#[tokio::test]
async fn an_owner_switches_provider_in_one_conversation_and_it_survives_a_restart() {
    let mut world = world_with_three_providers().await;
    world.start().await;
    world.model.use_tools(["Q1", "Q2", "Q3"].map(|marker| (marker, "cronjob", json!({"action": "list"}))));
    world.ask("Q1").await;
    world.tell(direct("member", "/model deepseek"), "Only an owner").await;
    let told = world.tell("/model deepseek", "deepseek-flash, from deepseek").await.text;
    assert!(["Context: 1000000 tokens", "tokens: ¥2 in", "tools"].iter().all(|fact| told.contains(fact)), "{told}");
    world.restart().await;
    world.ask("Q2").await;
    world.tell("/model Sonnet", "claude-sonnet-5, from anthropic").await;
    world.ask("Q3").await;
    world.ask(direct("member", "Q4")).await;
    world.tell("/status", "claude-sonnet-5").await;
    world.tell("/model default", "test-model, from custom").await;
    world.ask("Q5").await;

    let expected = ["deepseek-flash-DEEPSEEK", "claude-sonnet-5-ANTHROPIC", "test-model", "test-model"];
    assert_eq!(["Q2", "Q3", "Q4", "Q5"].map(|marker| asked(&world, marker)), expected);
    assert!(world.model.last("Q3").raw.wire == Wire::Messages && world.model.last("Q3").transcript().contains("A1"));
}

#[tokio::test]
async fn each_model_gets_its_own_calls_back_as_they_were_and_those_of_others_in_a_form_that_it_takes() {
    let mut world = world_with_three_providers().await;
    world.set("GEMINI_API_KEY", KEY);
    world.set("GEMINI_BASE_URL", format!("{}/v1", world.model.origin));
    world.start().await;
    let calling = |ids: &[&str]| {
        let call = |id| json!({"id": id, "function": {"name": "cronjob", "arguments": r#"{"action":"list"}"#}});
        Reply::deltas([json!({"tool_calls": ids.iter().map(call).collect::<Vec<_>>()})], "tool_calls")
    };
    let sent = |marker, path| -> Value {
        let request = world.model.last(marker);
        let calls = request.messages().iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
        calls.map(|call| call.pointer(path).cloned().unwrap_or_default()).collect()
    };
    world.model.replies([calling(&["functions.cronjob:0", "call_0"]), calling(&["call_0"])]);
    world.ask("Q1").await;
    assert_eq!(sent("Q1", "/id"), json!(["functions.cronjob:0", "call_0", "call_0"]));

    world.tell("/model gemini", "from gemini").await;
    world.ask("Q2").await;
    world.ask("Q3").await;
    assert_eq!(sent("Q2", "/id"), json!(["c00000000", "call_0", "c00000002"]));
    let placeholder = "skip_thought_signature_validator";
    assert_eq!(sent("Q2", "/extra_content/google/thought_signature"), json!([placeholder, null, placeholder]));
    assert!(world.model.last("Q3").messages().starts_with(world.model.last("Q2").messages()));

    world.tell("/model devstral-small --provider custom", "devstral-small").await;
    world.ask("Q4").await;
    assert_eq!(sent("Q4", "/id"), json!(["c00000000", "c00000001", "c00000002"]));
    assert_eq!(sent("Q4", "/extra_content"), json!([null, null, null]));
}

#[tokio::test]
async fn a_title_model_names_a_session_once_and_never_over_a_persons_title() {
    let mut world = world_with_three_providers().await;
    world.write("config.yaml", "auxiliary:\n  title_generation: {model: cheap}\n");
    world
        .model
        .script(|call| if call.json["model"] == "cheap" { Reply::text("“水獭”\nMore") } else { Reply::echo(call) });
    world.start().await;
    world.model.hold("Assistant: A1");
    world.ask(direct("member", "Q1")).await;
    world.model.asked("Assistant: A1").await;
    world.tell(direct("member", "/title Mine"), "Mine").await;
    world.model.release();
    world.ask("Q2").await;
    world.model.asked("Assistant: A2").await;
    world.ask("Q3").await;

    let is_named = async || {
        let usage = world.json(&["usage"]).await;
        let is_counted =
            usage["by_purpose"].as_array().unwrap().iter().any(|it| it["id"] == "title" && it["calls"] == 2);
        is_counted && world.cli(&["sessions", "list"]).await.contains("水獭")
    };
    timeout(TIMEOUT, async { while !is_named().await {} }).await.expect("two titles are asked for and counted");
    world.tell("/title", "called “水獭”.").await;
    world.tell(direct("member", "/title"), "Mine").await;
    assert!(world.model.calls("Assistant: A3").is_empty());
}

#[tokio::test]
async fn a_model_that_cannot_be_had_is_refused_and_one_that_was_lost_is_not_replaced() {
    let mut world = world_with_three_providers().await;
    world.start().await;
    world.tell("/model kimi", "KEY is not set").await;
    world.tell("/model m --provider nobody", "There is no provider").await;
    world.tell("/model two words", "changes it for this conversation").await;
    world.tell("/model deepseek-v4-pro —provider deepseek", "deepseek-v4-pro, from deepseek").await;
    world.env.remove("DEEPSEEK_API_KEY");
    world.restart().await;
    world.tell("Q1", "model").await;
    world.logs("DEEPSEEK_API_KEY is not set").await;
    assert!(world.model.calls("").is_empty());
    world.tell("/model other-model", "other-model, from custom").await;
    world.ask("Q2").await;
}

#[tokio::test]
async fn a_global_switch_holds_for_everybody_at_once_and_keeps_the_old_server_by_name() {
    let mut world = world_with_three_providers().await;
    world.set("MY_KEY", format!("{KEY}-mine"));
    let server = format!("base_url: {}/v1\n  api_key: ${{MY_KEY}}\n  default: mine", world.model.origin);
    world.write("config.yaml", format!("# my notes\nmodel:\n  {server}\n"));
    world.start().await;
    world.tell("/model deepseek --global", "Every conversation").await;
    world.ask(direct("member", "Q1")).await;
    world.restart().await;
    world.ask(direct("member", "Q2")).await;
    world.tell("/model custom --global", "mine, from custom").await;
    world.ask(direct("member", "Q3")).await;

    let expected = ["deepseek-flash-DEEPSEEK", "deepseek-flash-DEEPSEEK", "mine-mine"];
    assert_eq!(["Q1", "Q2", "Q3"].map(|marker| asked(&world, marker)), expected);
    assert!(
        world.read("config.yaml").contains("# my notes") && !world.read("config.yaml").contains(KEY),
        "{}",
        world.read("config.yaml")
    );
}

#[tokio::test]
async fn a_named_provider_has_its_own_wire_key_headers_body_and_limits() {
    let mut world = world_with_three_providers().await;
    world.set("RELAY_KEY", format!("{KEY}-relay"));
    let origin = &world.model.origin;
    world.write(
        "config.yaml",
        format!(
            "model: {{provider: 'custom:My Relay'}}
providers:
  my-relay:
    api: {origin}
    key_env: RELAY_KEY
    transport: anthropic_messages
    default_model: big
    context_length: 50000
    extra_headers: {{X-Team: 7}}
    extra_body: {{metadata: {{user_id: u}}, max_tokens: 99}}
custom_providers:
  - {{name: old, base_url: '{origin}/v1', api_mode: codex_responses, models: {{small: {{context_length: 4096}}}}}}
  - {{name: OpenAI, base_url: '{origin}/v1', model: relayed}}
models:
  big: {{price: {{input: 1, output: 2}}, abilities: [tools]}}
model_aliases:
  s: {{provider: old, model: small}}
"
        ),
    );
    world.cli(&["chat", "-q", "Q1"]).await;
    let sent = world.model.last("Q1").raw;
    assert_eq!((asked(&world, "Q1").as_str(), sent.wire), ("big-relay", Wire::Messages));
    assert!(sent.headers["x-team"] == "7" && sent.body["metadata"]["user_id"] == "u" && sent.body["max_tokens"] == 99);
    let shown = world.json(&["model", "show"]).await;
    let limits = json!([shown["provider"], shown["context_length"], shown["price"]["output"], shown["abilities"]]);
    assert_eq!(limits, json!(["my-relay", 50000, 2.0, ["tools"]]));

    assert!(world.cli(&["model", "set", "s"]).await.contains("4096"));
    world.cli(&["chat", "-q", "Q2"]).await;
    assert_eq!((asked(&world, "Q2").as_str(), world.model.last("Q2").raw.wire), ("small", Wire::Responses));

    world.env.remove("OPENAI_BASE_URL");
    world.cli(&["chat", "--provider", "custom:openai", "-q", "Q3"]).await;
    let sent = world.model.last("Q3").raw;
    assert_eq!((sent.wire, sent.key), (Wire::ChatCompletions, None));
}

#[tokio::test]
async fn the_command_line_lists_models_and_sets_only_one_that_answers() {
    let world = world_with_three_providers().await;
    assert!(world.cli(&["model"]).await.contains("test-model"));
    let listed = world.json(&["model", "list", "--provider", "claude"]).await;
    assert_eq!([&listed[0]["model"], &listed[1]["model"]], ["other-model", "test-model"]);

    world.model.replies([Reply::Status(400, "Model Not Exist".into())]);
    let refused = world.run(&["model", "set", "deepsek-flash", "--provider", "deepseek"]).await;
    assert!(refused.code == 1 && refused.stderr.contains("Model Not Exist") && world.read("config.yaml").is_empty());
    world.cli(&["model", "set", "deepseek"]).await;
    world.cli(&["chat", "-q", "Q1"]).await;
    assert_eq!(asked(&world, "Q1"), "deepseek-flash-DEEPSEEK");
}

#[tokio::test]
async fn a_wrong_setting_is_named_with_its_place() {
    let world = World::empty().await;
    for (config, complaint) in [
        ("agent: {reasoning_effort: hard}", "`hard` is not one of none, minimal"),
        ("model: {provider: p}\nproviders: {p: {model: m}}", "providers.p.base_url is not set"),
        ("providers: {p: {extra_body: {messages: []}}}", "under `providers.p`: `extra_body` cannot set `messages`"),
        ("model: {extra_headers: {'a b': c}}", "`a b` under extra_headers"),
        ("models: {m: {price: {input: -1, output: 1}}}", "the price of m"),
    ] {
        world.write("config.yaml", config);
        let output = world.run(&["model", "show"]).await;
        assert!(output.code == 1 && output.stderr.contains(complaint), "{config}: {}", output.stderr);
    }
}

#[tokio::test]
async fn a_personality_holds_for_one_session_even_after_its_prompt_is_rebuilt() {
    let mut world = world_with_three_providers().await;
    world.set_clock("2030-01-01T00:00:00Z");
    world.write("config.yaml", "agent:\n  personalities:\n    Poet: {system_prompt: 用诗回答, tone: calm}\n");
    world.start().await;
    world.tell(direct("member", "/personality pirate"), "poet, teacher").await;
    world.tell(direct("member", "/personality POET"), "Personality: poet").await;
    world.ask(direct("member", "Q1")).await;
    world.set_clock("2030-01-01T02:00:00Z");
    world.ask(direct("member", "Q2")).await;
    world.ask("Q3").await;
    world.tell(direct("member", "/personality none"), "no personality").await;
    world.ask(direct("member", "Q4")).await;
    let has_it = |marker| world.model.last(marker).system().contains("用诗回答\nTone: calm");
    assert_eq!(["Q1", "Q2", "Q3", "Q4"].map(has_it), [true, true, false, false]);
}

#[tokio::test]
async fn only_an_owner_sets_everybodys_effort_and_each_provider_is_told_in_its_own_way() {
    let mut world = world_with_three_providers().await;
    world.start().await;
    world.tell(direct("member", "/reasoning off --global"), "Only an owner").await;
    world.tell("/reasoning off --global", "Reasoning effort: none").await;
    world.ask(direct("member", "Q1")).await;
    world.tell("/model deepseek", "deepseek-flash").await;
    world.ask("Q2").await;
    world.tell("/reasoning high", "Reasoning effort: high").await;
    world.tell("/model haiku", "claude-haiku").await;
    world.ask("Q3").await;
    let [plain, deepseek, haiku] = ["Q1", "Q2", "Q3"].map(|marker| world.model.last(marker).raw.body);
    let sent =
        json!([plain["reasoning_effort"], deepseek["thinking"], deepseek["reasoning_effort"], haiku["thinking"]]);
    assert_eq!(sent, json!(["none", {"type": "disabled"}, null, {"type": "enabled", "budget_tokens": 16000}]));
}

#[tokio::test(flavor = "multi_thread")]
async fn setting_everybodys_effort_keeps_the_provider_that_the_command_line_named() {
    let world = world_with_three_providers().await;
    let mut terminal = Terminal::run(&world, &["chat", "--provider", "deepseek", "-m", "private"]);
    terminal.answer("›", "/reasoning high --global");
    terminal.shows("Reasoning effort: high");
    terminal.answer("›", "Q1");
    terminal.shows("A1");
    assert_eq!(asked(&world, "Q1"), "private-DEEPSEEK");
    assert_eq!(world.model.last("Q1").raw.body["reasoning_effort"], "high");
}

#[tokio::test]
async fn a_provider_that_cannot_be_had_is_refused_in_the_chats_language() {
    let mut world = world_with_three_providers().await;
    world.set("HERMES_LANGUAGE", "zh");
    world.start().await;
    assert!(!world.tell("/model kimi", "还没有设置").await.text.contains("is not set"));
    world.tell("/model m --provider openai-codex", "需要登录").await;
}

#[tokio::test]
async fn the_models_at_hand_are_offered_as_buttons_that_only_an_owner_can_press() {
    let mut world = world_with_three_providers().await;
    let aliases = json!({"fast": "small", "far": "x".repeat(60), "han": "通义", "keyless": "xai/grok-4.7"});
    world.write("config.yaml", format!("model: {{aliases: {aliases}}}"));
    world.start().await;
    let offer = world.tell(mention("owner", "/model"), "test-model, from custom").await;
    let mut labels = offer.buttons.clone();
    labels[1..].sort();
    assert_eq!(labels, ["small", "claude-sonnet-5", "deepseek-flash"]);

    let press =
        |user, offer: &OutgoingMessage, label| IncomingMessage { press: Some(offer.clone()), ..mention(user, label) };
    world.tell(press("member", &offer, "deepseek-flash"), "Only an owner").await;
    world.ask(mention("member", "Q1")).await;
    world.tell(press("owner", &offer, "deepseek-flash"), "deepseek-flash, from deepseek").await;
    world.ask(mention("owner", "Q2")).await;
    let offer = world.tell(mention("owner", "/model"), "deepseek-flash, from deepseek").await;
    assert!(offer.buttons[0] == "test-model" && !offer.buttons.contains(&"deepseek-flash".into()));
    world.tell(press("owner", &offer, "test-model"), "test-model, from custom").await;
    world.ask(mention("owner", "Q3")).await;
    assert_eq!(
        ["Q1", "Q2", "Q3"].map(|marker| asked(&world, marker)),
        ["test-model", "deepseek-flash-DEEPSEEK", "test-model"]
    );
}

#[tokio::test]
async fn a_chat_with_its_own_model_is_offered_a_few_of_that_providers_and_no_others() {
    let mut world = world_with_three_providers().await;
    world.write("config.yaml", format!("chats: {{'{}': {{provider: anthropic}}}}", world.target("team")));
    world.start().await;
    let offer = world.tell(mention("owner", "/model"), "from anthropic").await;
    assert_eq!(offer.buttons.len(), hermes_adapter::MAX_BUTTONS);
    assert!(offer.buttons.iter().all(|label| label.starts_with("claude-")), "{:?}", offer.buttons);
}
