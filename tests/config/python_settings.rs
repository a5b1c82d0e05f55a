//! The settings that homes of the Python release hold work here, and files that are written by hand.

use std::{fs, os::unix::fs::PermissionsExt};

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    model::{KEY, Wire},
};
use serde_json::json;

#[tokio::test]
async fn a_provider_is_found_by_its_name_there_with_its_variables_and_its_wire() {
    for (name, prefix, key, model, wire) in [
        ("opencode_go", "OPENCODE_GO", "OPENCODE_GO_API_KEY", "qwen3.7-plus", Wire::Messages),
        ("zen", "OPENCODE_ZEN", "OPENCODE_ZEN_API_KEY", "gpt-5.5", Wire::Responses),
        ("azure-foundry", "AZURE_FOUNDRY", "AZURE_FOUNDRY_API_KEY", "gpt-5.4", Wire::Responses),
        ("hf", "HF", "HF_TOKEN", "zai-org/GLM-5", Wire::ChatCompletions),
        ("github-copilot", "COPILOT_API", "GH_TOKEN", "claude-sonnet-5", Wire::ChatCompletions),
    ] {
        let mut world = World::empty().await;
        world.set(key, format!("{KEY}-{name}"));
        world.set(&format!("{prefix}_BASE_URL"), format!("{}/v1", world.model.origin));
        world
            .write("config.yaml", format!("model: {{provider: {name}, default: {model}, api_mode: chat_completions}}"));
        world.cli(&["chat", "-q", "Q1"]).await;
        let sent = world.model.last("Q1").raw;
        assert_eq!((sent.wire, sent.key), (wire, Some(format!("{KEY}-{name}"))), "{name}");
    }
}

#[tokio::test]
async fn opencode_gets_one_id_for_each_conversation() {
    let mut world = World::empty().await;
    world.set("OPENCODE_GO_API_KEY", KEY);
    world.set("OPENCODE_GO_BASE_URL", format!("{}/v1", world.model.origin));
    world.write("config.yaml", "model: {provider: opencode-go, default: glm-5.3}");
    world.model.use_tools([("Q1", "cronjob", json!({"action": "list"}))]);
    world.cli(&["chat", "-q", "Q1"]).await;
    world.cli(&["chat", "-q", "Q2"]).await;
    let ids: Vec<_> = world.model.calls("").iter().map(|call| call.raw.headers["x-opencode-session"].clone()).collect();
    assert!(ids.len() == 3 && ids[0] == ids[1] && ids[1] != ids[2], "{ids:?}");
}

#[tokio::test]
async fn a_server_of_ones_own_is_found_in_each_form_and_gets_only_its_own_key() {
    let mut world = World::empty().await;
    world.env.remove("OPENAI_BASE_URL");
    world.set("DASHSCOPE_API_KEY", format!("{KEY}-alibaba"));
    let (address, own_key) = (format!("{}/v1", world.model.origin), format!("{KEY}-own"));
    let entry = format!("base_url: '{address}', api_key: {own_key}");
    let stale = format!("base_url: '{}/gone', api_key: stale-key", world.model.origin);
    for (config, key) in [
        (format!("model: {{provider: 'custom:ollama', base_url: '{address}'}}"), None),
        (format!("model: {{provider: 'custom:gone', {entry}}}"), Some(&own_key)),
        (format!("model: {{provider: qwen}}\nproviders: {{qwen: {{base_url: '{address}'}}}}"), None),
        (format!("model: {{provider: 'custom:My Box'}}\nproviders: {{b: {{name: My Box, {entry}}}}}"), Some(&own_key)),
        (
            format!("model: {{provider: b, {stale}}}\nproviders: {{b: {{{entry}, models: [{{id: m}}]}}}}"),
            Some(&own_key),
        ),
        (
            format!("model: {{provider: b}}\nproviders: {{b: {{baseUrl: '{address}', apiKey: {own_key}}}}}"),
            Some(&own_key),
        ),
        (
            format!("model: {{provider: custom, base_url: '{address}/'}}\ncustom_providers: [{{name: b, {entry}}}]"),
            Some(&own_key),
        ),
    ] {
        world.write("config.yaml", &config);
        world.cli(&["chat", "-m", "m", "-q", "Q1"]).await;
        assert_eq!(world.model.last("Q1").raw.key.as_ref(), key, "{config}");
    }
}

#[tokio::test]
async fn a_provider_that_needs_a_login_says_so_in_one_line_whose_remedy_works() {
    let mut world = World::empty().await;
    world.write("config.yaml", "model: {provider: xai-oauth, default: grok-4.6, base_url: 'https://api.x.ai/v1'}\n");
    let refused = world.run(&["chat", "-q", "Q1"]).await;
    assert!(refused.code != 0 && refused.stderr.lines().count() == 1, "{}", refused.stderr);
    assert!(refused.stderr.contains("add XAI_API_KEY to .env and run `hermes model set xai`"), "{}", refused.stderr);

    world.set("XAI_API_KEY", KEY);
    world.set("XAI_BASE_URL", format!("{}/v1", world.model.origin));
    world.cli(&["model", "set", "xai"]).await;
    assert!(world.cli(&["chat", "-q", "Q1"]).await.contains("A1"));
}

#[tokio::test]
async fn a_repeated_key_and_a_list_in_quotes_start_and_settings_without_effect_make_one_line() {
    let mut world = World::on(Telegram::default()).await;
    let lines = [
        "agent: {system_prompt: medlar, max_turns: 5}",
        r#"platform_toolsets: {telegram: '["file"]'}"#,
        "display: {skin: dark, compact: no, bell_on_complete: off}",
        "agent: {system_prompt: quince}",
    ];
    world.write("config.yaml", lines.join("\n"));
    world.start().await;
    world.ask("Q1").await;
    let request = world.model.last("Q1");
    assert!(request.system().contains("quince") && !request.system().contains("medlar"));
    assert!(request.tools().contains(&"read_file") && !request.tools().contains(&"terminal"));
    assert!(world.logs("line 4: `agent` is repeated").await.contains("`agent.max_turns`"));
    assert!(world.logs("nor have 2 more settings").await.contains("hermes config check"));
    assert!(world.cli(&["config", "check"]).await.contains("`agent` is repeated"));
}

#[tokio::test]
async fn what_the_python_release_writes_into_every_home_buries_no_restriction_and_is_no_misspelling() {
    let world = World::empty().await;
    let lines = [
        "toolsets: [hermes-cli]",
        "model: {timeout: 600}",
        "auxiliary: {approval: {provider: auto, timeout: 30}}",
        "browser: {allow_private_urls: false}",
        "tool_loop_guardrails: {warn_after: {exact_failure: 2}}",
        "terminal: {shell_init_files: []}",
        "privacy: {redact_pii: true}",
    ];
    world.write("config.yaml", lines.join("\n"));
    let checked = world.cli(&["config", "check"]).await;
    let restrictions: Vec<_> = checked.lines().filter(|line| line.starts_with("Protects nothing")).collect();
    assert_eq!(restrictions, ["Protects nothing: `privacy.redact_pii` in config.yaml"]);
    assert!(!checked.contains("did you mean"), "{checked}");
}

#[tokio::test]
async fn a_dotenv_is_made_private_at_the_start_and_being_empty_for_a_while_shuts_nobody_out() {
    let mut world = World::on(Telegram::default()).await;
    let allowed = world.env.remove("TELEGRAM_ALLOWED_USERS").unwrap();
    world.write(".env", format!("TELEGRAM_ALLOWED_USERS={allowed}\n"));
    let file = world.home().join(".env");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    world.start().await;
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.say("Q2");
    world.write(".env", "");
    world.logs("is empty or missing").await;
    world.model.release();
    world.shows("owner", "A2").await;
}
