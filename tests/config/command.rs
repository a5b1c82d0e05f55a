//! `hermes config`: a change keeps the file as its author wrote it, shows no secret, and cannot stop the next start.

use std::os::unix::fs::PermissionsExt;

use hermes_feishu_fake::Feishu;
use hermes_test_world::{
    World,
    model::{KEY, Reply},
};
use serde_json::json;

#[tokio::test]
async fn a_key_is_set_and_unset_in_any_layout_and_comments_stay() {
    for text in [
        "",
        "# mine\n",
        "timezone: UTC # mine",
        "agent:\n",
        "\u{feff}# mine\r\nagent:\r\n  max_turns: 3\r\n  system_prompt: |\r\n    你好\r\n",
        "agent: {max_turns: 3}\n# mine\ntimezone: UTC\n",
        "agent:\n    system_prompt: hi # mine\n\nmodel: m\n",
    ] {
        let world = World::empty().await;
        world.write("config.yaml", text);
        world.cli(&["config", "set", "agent.max_turns", "7"]).await;
        assert_eq!(world.json(&["config", "get", "agent.max_turns"]).await, 7, "{text}");
        world.cli(&["config", "unset", "agent.max_turns"]).await;
        assert_eq!(world.run(&["config", "get", "agent.max_turns"]).await.code, 1, "{text}");
        assert_eq!(world.read("config.yaml").contains("# mine"), text.contains("# mine"), "{text}");
    }
}

#[tokio::test]
async fn a_value_gets_the_type_that_its_setting_takes() {
    let world = World::empty().await;
    world.write("config.yaml", "model: old-name # mine\n");
    for (key, typed, value) in [
        ("approvals.mode", "off", json!("off")),
        ("memory.shared", "yes", json!(true)),
        ("learning.enabled", "False", json!(false)),
        ("approvals.deny", "git push*", json!(["git push*"])),
        ("agent.disabled_toolsets", "web，file", json!(["web", "file"])),
        ("members.grants.feishu:ou_1", "terminal,file", json!(["terminal", "file"])),
        ("skills.disabled", "[a, b]", json!(["a", "b"])),
        ("agent.system_prompt", "Say: \"no\" # 永远\nx: 1", json!("Say: \"no\" # 永远\nx: 1")),
        ("chats.matrix:!a:b\\.org.prompt", "007", json!("007")),
        ("telegram.channel_prompts.-100", "hi", json!("hi")),
        ("model.max_tokens", "99", json!(99)),
    ] {
        world.cli(&["config", "set", key, typed]).await;
        assert_eq!(world.json(&["config", "get", key]).await, value, "{key}");
    }
    assert_eq!(world.cli(&["config", "get", "model.default"]).await, "old-name\n");
    world.cli(&["config", "set", "model", "new-name"]).await;
    assert_eq!(world.json(&["config", "get", "model"]).await, json!({"default": "new-name", "max_tokens": 99}));
    assert!(world.run(&["config", "set", "agent", "off"]).await.stderr.contains("is a section"));
    assert!(world.read("config.yaml").contains("# mine"));
    assert_eq!(world.json(&["config", "check"]).await["unused"], json!([]));
}

#[tokio::test]
async fn a_value_that_would_stop_the_start_or_a_misspelt_key_changes_nothing() {
    let mut world = World::on(Feishu::default()).await;
    world.env.remove("HERMES_TIMEZONE");
    for (key, value, told) in [
        ("agent.max_turns", "many", "agent.max_turns"),
        ("cron.timeout", "-1", "expected a whole number"),
        ("agent.clarify_timeout", "soon", "agent.clarify_timeout"),
        ("agent.personalities", "kind", "agent.personalities"),
        ("approvals.mode", "sometimes", "manual"),
        ("timezone", "Mars/Olympus", "not a time zone"),
        ("model.provider", "deepsek", "deepseek"),
        ("terminal.backend", "modal", "docker"),
        ("terminal.backend", "ssh", "TERMINAL_SSH_HOST"),
        ("HERMES_MONITOR_PORT", "http", "must be a port"),
        ("logging.format", "xml", "json"),
        ("FEISHU_REQUIRE_MENTION", "perhaps", "true or false"),
        ("feishu.allow_bots", "some", "mentions"),
        ("chats.feishu:oc_1.require_mention", "perhaps", "chats"),
        ("aprovals.mode", "off", "did you mean `approvals.mode`"),
        ("max_turns", "5", "did you mean `agent.max_turns`"),
        ("TELEGRAM_ALLOWED_USER", "1", "did you mean `TELEGRAM_ALLOWED_USERS`"),
        ("agent..x", "1", "is no key"),
    ] {
        let output = world.run(&["config", "set", key, value]).await;
        assert!(output.code == 1 && output.stderr.contains(told), "{key}: {}", output.stderr);
    }
    assert_eq!(world.read("config.yaml") + world.read(".env").as_str(), "");
}

#[tokio::test]
async fn settings_that_need_each_other_can_be_set_one_by_one() {
    let world = World::empty().await;
    let output = world.run(&["config", "set", "FEISHU_APP_ID", "cli_1"]).await;
    assert!(output.code == 0 && output.stderr.contains("FEISHU_APP_SECRET is not set"), "{}", output.stderr);
    assert_eq!(world.run(&["config", "check"]).await.code, 1);
    world.cli(&["config", "set", "feishu_app_secret", "s"]).await;
    world.cli(&["config", "check"]).await;
}

#[tokio::test]
async fn secrets_go_to_the_dotenv_and_are_shown_only_on_request() {
    let world = World::empty().await;
    world.write("config.yaml", "extra:\n- {api_key: hush-1, headers: {Authorization: Bearer hush-2}}\n");
    let mut shown = String::new();
    for (key, value) in [("XAI_API_KEY", "hush-3"), ("model.api_key", "hush-4"), ("WEB_PROXY", "http://me:hush-5@h:1")]
    {
        shown.push_str(&world.cli(&["config", "set", key, value]).await);
        shown.push_str(&world.cli(&["config", "get", key]).await);
        assert_eq!(world.cli(&["config", "get", key, "--reveal"]).await.trim(), value);
        assert!(world.read(".env").contains(value) && !world.read("config.yaml").contains(value));
    }
    shown.push_str(&world.cli(&["config", "set", "mcp_servers.x", "{command: x, env: {API_KEY: hush-6}}"]).await);
    assert!(!world.read("config.yaml").contains("hush-6"));
    assert_eq!(world.cli(&["config", "get", "mcp_servers.x.env.API_KEY", "--reveal"]).await, "hush-6\n");
    for command in [&["config"][..], &["config", "show", "--json"], &["config", "get", "extra"], &["status"]] {
        shown.push_str(&world.cli(command).await);
    }
    assert!(shown.contains("XAI_API_KEY") && !shown.contains("hush") && !shown.contains(KEY), "{shown}");
    assert_eq!(world.home().join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    world.cli(&["config", "unset", "model.api_key"]).await;
    world.cli(&["config", "unset", "mcp_servers"]).await;
    assert_eq!(world.read(".env").matches("hush").count(), 2);
}

#[tokio::test]
async fn a_secret_is_hidden_in_an_address_a_command_line_or_a_header() {
    let world = World::empty().await;
    let args =
        "[--token, hush-2, --api-key=hush-3, -e, DB_PASS=hush-4, --header, 'Cookie: a=hush-5; b=hush', --port, 81]";
    let servers = format!(
        "a: {{url: 'http://127.0.0.1:1/?v=2&api_key=hush-1&w=3', enabled: false}}, \
         b: {{command: x, args: {args}, env: {{DB_PASS: hush-6}}, enabled: false}}, \
         c: {{command: x, args: '--fast --token hush-7', enabled: false}}"
    );
    let headers = "{extra_headers: {Cookie: session=crumb-12345, Proxy-Authorization: Basic crumb-67890}}";
    world.write("config.yaml", format!("mcp_servers: {{{servers}}}\nmodel: {headers}\n"));
    let shown = format!("{}{}", world.cli(&["config", "show"]).await, world.cli(&["mcp", "list"]).await);
    assert!(!shown.contains("hush") && shown.contains("v=2&api_key=[redacted]&w=3") && shown.contains("81"), "{shown}");

    world.model.script(|_| Reply::text("session=crumb-12345 crumb-67890"));
    assert_eq!(world.cli(&["chat", "-Q", "-q", "hi"]).await, "[redacted] [redacted]\n");
}

#[tokio::test]
async fn only_a_whole_reference_stands_for_a_variable() {
    let world = World::empty().await;
    world.write(".env", "XAI_API_KEY=old\nOTHER=hush-1");
    for (key, typed, value) in [
        ("model.api_key", "hush${def", "hush${def"),
        ("model.api_key", "hush'${def", "hush'${def"),
        ("XAI_API_KEY", "${OTHER}", "hush-1"),
        ("MY_TOKEN", "hush # ${OTHER}", "hush # hush-1"),
    ] {
        assert!(!world.cli(&["config", "set", key, typed]).await.contains("hush"), "{typed}");
        assert_eq!(world.cli(&["config", "get", key, "--reveal"]).await.trim(), value);
    }
    assert!(!world.read("config.yaml").contains("hush") && world.read(".env").contains("XAI_API_KEY=${OTHER}\n"));
}

#[tokio::test]
async fn the_short_form_of_the_model_is_got_and_unset_by_its_full_key() {
    let world = World::empty().await;
    world.write("config.yaml", "model: foo\ntimezone: UTC\n");
    assert_eq!(world.cli(&["config", "get", "model.default"]).await, "foo\n");
    world.cli(&["config", "unset", "model.default"]).await;
    assert_eq!(world.read("config.yaml").trim(), "timezone: UTC");
}

#[tokio::test]
async fn an_edit_is_saved_only_if_it_would_start_and_can_mend_a_broken_file() {
    let mut world = World::empty().await;
    world.write("config.yaml", "agent: [\n");
    world.set("TMPDIR", world.workdir().display());
    world.set("EDITOR", "echo 'agent: {max_turns: many}' >");
    let refused = world.run(&["config", "edit"]).await.stderr;
    let kept = refused.split("your text is in ").nth(1).unwrap().split(": ").next().unwrap();
    assert!(std::fs::read_to_string(kept).unwrap().contains("many"));
    assert_eq!(world.read("config.yaml"), "agent: [\n");
    world.set("EDITOR", "echo 'agent: {max_turns: 4}' >");
    world.cli(&["config", "edit"]).await;
    assert_eq!(world.json(&["config", "get", "agent.max_turns"]).await, 4);
}

#[tokio::test]
async fn migrating_moves_variables_to_the_dotenv_without_changing_what_counts() {
    let world = World::empty().await;
    world.write(
        "config.yaml",
        "XAI_API_KEY: k1\nHERMES_MODEL: overridden\nGATEWAY_OWNERS: ${X}\ntimezone: UTC # mine\n",
    );
    world.cli(&["config", "migrate"]).await;
    assert_eq!(world.read(".env"), "XAI_API_KEY=k1\n");
    assert_eq!(world.read("config.yaml"), "HERMES_MODEL: overridden\nGATEWAY_OWNERS: ${X}\ntimezone: UTC # mine\n");
}

#[tokio::test]
async fn a_restriction_that_does_not_hold_is_named_at_every_start() {
    let mut world = World::on(Feishu::default()).await;
    let security = "security: {tirith_enabled: false, allow_lazy_installs: false, website_blocklist: {domains: [x]}}";
    world.write("config.yaml", format!("{security}\naprovals: {{deny: [rm]}}\nskin: dark\nx: ${{MINE}}\n"));
    world.write(".env", "MINE=1\nHERMES_WRITE_SAFE_ROOT=/srv\n");
    world.write("config.toml", "name = 'x'\n[tools]\nshell = false\n");
    world.start().await;
    let chat = world.run(&["chat", "-q", "Q1"]).await.stderr;
    for printed in [world.log(), chat] {
        for name in [
            "website_blocklist.domains`",
            "mean `approvals.deny`",
            "SAFE_ROOT`",
            "config.toml (a file that is never read)",
        ] {
            assert!(printed.contains(name), "{name}: {printed}");
        }
        assert_eq!(printed.matches("protects nothing").count(), 4, "{printed}");
    }
    let checked = world.cli(&["config", "check"]).await;
    assert!(checked.contains("No effect: `skin`") && !checked.contains("MINE"), "{checked}");
}
