//! A start with nothing set up: on a terminal it asks, and elsewhere it lists what is missing.

use std::{fs, os::unix::fs::PermissionsExt};

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    model::{KEY, Reply},
    setup::choose_pasting,
    terminal::{CTRL_C, ESCAPE, HOME_KEY, Terminal},
};

/// A world that knows only where the fake servers are, and the bot's token.
async fn unconfigured() -> (World, String) {
    let mut world = World::on(Telegram::default()).await;
    let token = world.env.remove("TELEGRAM_BOT_TOKEN").unwrap();
    world.env.retain(|name, _| {
        !name.starts_with("OPENAI_") && !["HERMES_MODEL", "TELEGRAM_ALLOWED_USERS"].contains(&&**name)
    });
    world.set("DEEPSEEK_BASE_URL", format!("{}/v1", world.model.origin));
    (world, token)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_and_a_token_are_checked_and_saved_and_the_gateway_starts() {
    let (world, token) = unconfigured().await;
    let mut terminal = Terminal::run(&world, &["gateway"]);
    terminal.answer("Which model?", "deepseek");
    terminal.answer("API key:", &format!(" {KEY} "));
    terminal.answer("Which platform?", "telegram");
    choose_pasting(&mut terminal, world.entry(), 1, |wording| wording.english);
    terminal.answer("Bot token:", &token);
    terminal.answer("Who owns the bot?", "user id");
    terminal.answer("Your user id", &world.user_id("owner"));
    terminal.shows("telegram: connected");
    world.ask("Q1").await;

    assert!(world.read(".env").contains(&format!("DEEPSEEK_API_KEY={KEY}\n")) && world.read(".env").contains(&token));
    assert_eq!(fs::metadata(world.home().join(".env")).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!terminal.shown.contains(KEY) && !terminal.shown.contains(&token));
    terminal.press(CTRL_C);
    assert_eq!(terminal.exit_code(), 0);

    Terminal::run(&world, &["gateway"]).shows("telegram: connected");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_secret_is_named_and_not_saved() {
    let (world, _) = unconfigured().await;
    let mut terminal = Terminal::run(&world, &["gateway"]);
    terminal.answer("Which model?", "deepseek");
    terminal.answer("API key:", "sk-wrong-0123456789");
    terminal.shows("check DEEPSEEK_API_KEY");
    assert_eq!(world.read(".env"), "");
    terminal.answer("What now?", "variable");
    terminal.answer("Variable:", "deepseek_api_key");
    terminal.answer("Value:", KEY);

    terminal.answer("Which platform?", "telegram");
    choose_pasting(&mut terminal, world.entry(), 1, |wording| wording.english);
    terminal.answer("Bot token:", &format!("1234567:{}", "w".repeat(35)));
    terminal.shows("TELEGRAM_BOT_TOKEN");
    terminal.answer("What now?", "over");
    terminal.shows("Which platform?");
    terminal.press(ESCAPE);
    terminal.shows("some settings are missing");

    assert!(!terminal.shown.contains("sk-wrong") && !terminal.shown.contains(KEY));
    assert_eq!(terminal.exit_code(), 2);
    assert_eq!(world.read(".env"), format!("DEEPSEEK_API_KEY={KEY}\nHERMES_PROVIDER=deepseek\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_local_server_offers_its_models_and_the_chat_asks_for_no_platform() {
    let (world, _) = unconfigured().await;
    let mut terminal = Terminal::run(&world, &["chat", "-q", "Q1"]);
    terminal.answer("Which model?", "ollama");
    terminal.answer("Address:", &world.model.origin);
    terminal.answer("other-model", "test");
    terminal.shows("A1");
    assert_eq!(terminal.exit_code(), 0);

    assert_eq!(world.cli(&["chat", "-Q", "-q", "Q2"]).await, "A2\n");
    assert_eq!(world.model.last("Q2").json["model"], "test-model");
}

#[tokio::test(flavor = "multi_thread")]
async fn half_an_address_is_refused_where_it_is_typed_and_can_be_mended_there() {
    let (world, _) = unconfigured().await;
    let mut terminal = Terminal::run(&world, &["chat", "-q", "Q1"]);
    terminal.answer("Which model?", "ollama");
    terminal.answer("Address:", world.model.origin.trim_start_matches("http://"));
    terminal.answer("Type a whole address", &format!("{HOME_KEY}http://"));
    terminal.answer("other-model", "test");
    terminal.shows("A1");
    assert_eq!(terminal.exit_code(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_model_is_changed_from_the_providers_list_and_a_new_server_gets_no_old_key() {
    let mut world = World::empty().await;
    world.set("DEEPSEEK_BASE_URL", format!("{}/v1", world.model.origin));
    let mut terminal = Terminal::run(&world, &["model"]);
    terminal.answer("Which provider?", "deepseek");
    terminal.answer("API key:", KEY);
    terminal.answer("test-model", "other");
    assert_eq!(terminal.exit_code(), 0);
    world.cli(&["chat", "-q", "Q1"]).await;
    assert_eq!(
        (world.read(".env"), &world.model.last("Q1").json["model"]),
        (format!("DEEPSEEK_API_KEY={KEY}\n"), &"other-model".into())
    );

    let mut terminal = Terminal::run(&world, &["model"]);
    terminal.answer("Which provider?", "another");
    terminal.answer("Address:", &format!("{}/v1", world.model.origin.replace("127.0.0.1", "localhost")));
    terminal.answer("A name for this server:", "box");
    terminal.answer("API key", "");
    terminal.answer("other-model", "test");
    assert_eq!(terminal.exit_code(), 0);
    world.cli(&["chat", "-q", "Q2"]).await;
    assert_eq!(
        (world.json(&["model", "show"]).await["provider"].as_str(), world.model.last("Q2").raw.key),
        (Some("box"), None)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retired_default_model_leads_to_the_providers_list() {
    let (world, _) = unconfigured().await;
    world.model.replies([Reply::Status(400, "Model Not Exist".into())]);
    let mut terminal = Terminal::run(&world, &["chat", "-q", "Q1"]);
    terminal.answer("Which model?", "deepseek");
    terminal.answer("API key:", KEY);
    terminal.answer("other-model", "test");
    terminal.shows("A1");
    assert!(world.read(".env").contains("HERMES_MODEL=test-model\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn echo_holds_for_one_run() {
    let (world, _) = unconfigured().await;
    let mut terminal = Terminal::run(&world, &["chat", "-q", "你好"]);
    terminal.answer("Which model?", "repeat");
    terminal.shows("你好");
    assert_eq!((terminal.exit_code(), world.read(".env").as_str()), (0, ""));
}

#[tokio::test]
async fn without_a_terminal_it_lists_what_is_missing() {
    let (world, _) = unconfigured().await;
    let output = world.run(&["gateway"]).await;
    assert_eq!(output.code, 2);
    assert!(["DEEPSEEK_API_KEY", "TELEGRAM_BOT_TOKEN"].iter().all(|name| output.stderr.contains(name)));
}
