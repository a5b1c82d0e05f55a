//! MCP servers' tools are used like our own, and no server can hold up a chat or learn a secret.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{
    World, death_of, direct,
    mcp::{Mcp, TOKEN},
    model::{KEY, Reply},
    process_in,
    proxy::{HIDDEN_HOST, Kind, Proxy},
};
use serde_json::{Value, json};

const SAY: &str = "mcp__demo__say_back";

/// A world whose server `entry` is a program. Nothing is started.
async fn with_local_server(more_tools: usize) -> (World, Mcp) {
    let (world, server) = (World::on(Feishu::default()).await, Mcp::start(more_tools).await);
    configure(&world, json!({"mcp_servers": {"demo": server.program(&world.workdir())}}));
    (world, server)
}

fn configure(world: &World, config: Value) {
    world.write("config.yaml", config.to_string());
}

/// The result of one call in a direct chat.
async fn call(world: &World, user: &'static str, tool: &'static str, arguments: Value) -> String {
    let marker = format!("Q{}", 900 + world.model.calls("").len());
    world.model.replies([Reply::Tools(vec![(tool, arguments)])]);
    world.ask(direct(user, &marker)).await;
    world.model.result(&marker)
}

#[tokio::test]
async fn a_server_starts_when_first_needed_and_its_tools_are_known_from_then_on() {
    let (mut world, server) = with_local_server(0).await;
    world.start().await;
    world.ask("Q1").await;
    assert!(world.model.last("Q1").json["tools"].to_string().contains("mcp__demo__*"));
    assert!(call(&world, "owner", "tool_search", json!({"query": "todo"})).await.starts_with("todo: "));
    assert_eq!(server.count("initialize"), 0);

    let found = call(&world, "owner", "tool_search", json!({"query": "mcp__demo__*"})).await;
    assert!(found.starts_with("mcp__demo__say_back: Repeat a text."), "{found}");
    assert_eq!(call(&world, "owner", SAY, json!({"text": "你好"})).await, "say-back: 你好");
    assert_eq!(world.json(&["audit"]).await[2]["tool"], SAY);

    world.restart().await;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").tools().contains(&SAY));
    assert_eq!(server.count("initialize"), 1);
}

#[tokio::test]
async fn a_sloppy_call_is_repaired_by_the_servers_names_and_schemas() {
    let (mut world, _server) = with_local_server(0).await;
    world.start().await;
    for name in ["functions.mcp__demo__say_back", "mcp_demo_say_back", "demo.say-back", "say-back"] {
        assert_eq!(call(&world, "owner", name, json!({"text": 4417})).await, "say-back: 4417", "{name}");
    }
    assert!(call(&world, "member", "say-back", json!({"text": "a"})).await.contains("no tool named"));
}

#[tokio::test]
async fn two_hundred_tools_add_little_and_each_can_be_found_and_called() {
    for servers in [1, 10, 50] {
        let (world, server) = (World::empty().await, Mcp::start(200 / servers - 1).await);
        world.cli(&["chat", "-q", "Q1"]).await;
        let settings = json!({"url": server.url, "headers": {"Authorization": format!("Bearer {TOKEN}")}});
        let all: Value = (0..servers).map(|number| (format!("demo{number}"), settings.clone())).collect();
        configure(&world, json!({"mcp_servers": all}));
        let names: Vec<_> = (0..servers).map(|number| format!("demo{number}")).collect();
        world.call("tool_search", json!({"query": names.join(" ")})).await;
        assert_eq!(server.count("initialize"), servers);

        let last = format!("report_{}", 200 / servers - 1);
        world.model.replies([
            Reply::Tools(vec![("tool_search", json!({"query": format!("demo0 ward{}x", 200 / servers - 1)}))]),
            Reply::Tools(vec![(
                "tool_call",
                json!({"name": format!("mcp__demo0__{last}"), "arguments": {"text": "a"}}),
            )]),
        ]);
        world.cli(&["chat", "-q", "Q2"]).await;
        let calls = world.model.calls("Q2");
        let added = calls[0].json.to_string().len() - world.model.last("Q1").json.to_string().len();
        println!("200 tools of {servers} servers add {added} bytes");
        assert!(added <= 4000);
        assert!(calls[1].tool_result().unwrap().starts_with(&format!("mcp__demo0__{last}: ")));
        assert_eq!(world.model.result("Q2"), format!("{last}: a"));
        assert_eq!(calls[0].json["tools"], calls[2].json["tools"]);
    }
}

#[tokio::test]
async fn a_server_gets_its_own_variables_and_none_of_our_secrets_and_dies_with_us() {
    let (mut world, server) = with_local_server(0).await;
    let mut entry = server.program(&world.workdir());
    entry["env"] = json!({"DEMO_TOKEN": "${MINE}", "PORT": 8});
    world.write("config.yaml", "");
    world.write("mcp.json", format!("\u{feff}{}\r\n", json!({"mcpServers": {"demo": entry}})));
    world.write(".env", "MINE=demo-0123456789\n");
    world.set("DATABASE_URL", "postgres://user:hunter2@db/app");
    world.start().await;
    assert_eq!(call(&world, "owner", SAY, json!({"text": "demo-0123456789"})).await, "say-back: [redacted]");

    let env = std::fs::read_to_string(world.workdir().join("env")).unwrap();
    assert!(env.contains("DEMO_TOKEN=demo-0123456789") && env.contains("PORT=8") && env.contains("PATH="));
    assert!(![KEY, "FEISHU", "hunter2", "MINE"].iter().any(|secret| env.contains(secret)), "{env}");
    let process = process_in(&world.workdir().join("pid")).await;
    world.kill().await;
    death_of(process).await;
}

#[tokio::test]
async fn a_server_that_dies_or_hangs_in_a_call_is_started_again_and_the_call_is_not_repeated() {
    let (mut world, server) = with_local_server(0).await;
    let mut entry = server.program(&world.workdir());
    entry["timeout"] = json!(2);
    configure(&world, json!({"mcp_servers": {"demo": entry}}));
    world.start().await;
    for fault in ["die", "hang"] {
        assert!(call(&world, "owner", SAY, json!({"text": fault})).await.contains("outcome is unknown"));
        death_of(process_in(&world.workdir().join("pid")).await).await;
    }
    assert_eq!(call(&world, "owner", SAY, json!({"text": "a"})).await, "say-back: a");
    assert_eq!((server.count("initialize"), server.count("tools/call")), (3, 3));

    let in_two_orders =
        [json!({"text": "die", "more": {"a": 1, "b": 2}}), json!({"more": {"b": 2, "a": 1}, "text": "die"})];
    world.model.replies(in_two_orders.map(|arguments| Reply::Tools(vec![(SAY, arguments)])));
    world.tell("Q1", "may have run already").await;
    world.tell("/deny", "A1").await;
    assert!(server.count("tools/call") == 4 && !world.text("owner").contains("restarted"));
}

#[tokio::test]
async fn a_server_that_never_answers_holds_up_no_chat_and_stop_cancels_a_call() {
    let (mut world, server) = with_local_server(0).await;
    let servers = json!({
        "demo": server.program(&world.workdir()),
        "mute": {"command": "sleep", "args": [600], "connect_timeout": 600},
        "broken": {"command": "sh", "args": ["-c", "echo no licence >&2"]},
        "old": {"url": server.url, "transport": "sse"},
    });
    configure(&world, json!({"mcp_servers": servers}));
    world.start().await;
    let found = call(&world, "owner", "tool_search", json!({"query": "repeat"})).await;
    for expected in ["search for mcp__mute__*", "no licence", "SSE"] {
        assert!(found.contains(expected), "{found}");
    }

    world.model.use_tools([("Q1", SAY, json!({"text": "hang"}))]);
    world.say("Q1");
    server.receives("tools/call").await;
    world.ask(direct("member", "Q2")).await;
    world.say("/stop");
    server.receives("notifications/cancelled").await;
    assert_eq!(call(&world, "owner", SAY, json!({"text": "a"})).await, "say-back: a");
}

#[tokio::test]
async fn a_member_has_only_the_servers_that_were_granted() {
    let (mut world, server) = with_local_server(0).await;
    world.start().await;
    assert!(call(&world, "member", SAY, json!({"text": "a"})).await.contains("[mcp-demo]` under members.grants"));
    assert!(!call(&world, "member", "tool_search", json!({"query": "demo"})).await.contains("mcp__"));
    assert!(!world.model.last("").json["tools"].to_string().contains("mcp__") && server.count("initialize") == 0);

    let (program, member) = (server.program(&world.workdir()), format!("feishu:{}", world.user_id("member")));
    let servers = json!({"demo": program, "vault": program});
    configure(&world, json!({"mcp_servers": servers, "members": {"grants": {member: ["mcp-demo"]}}}));
    world.restart().await;
    assert_eq!(call(&world, "member", SAY, json!({"text": "walrus"})).await, "say-back: walrus");
    assert!(call(&world, "member", "mcp__vault__say_back", json!({"text": "a"})).await.contains("only an owner"));
    assert!(world.model.last("").transcript().contains("walrus"), "learning its tools takes no right away");
    world.tell(direct("member", "/reload-mcp"), "Only an owner").await;

    configure(&world, json!({"mcp_servers": servers, "agent": {"disabled_toolsets": ["mcp-vault"]}}));
    world.restart().await;
    world.ask(direct("member", "Q1")).await;
    assert!(!world.model.last("Q1").transcript().contains("walrus"));
    assert!(call(&world, "owner", "mcp__vault__say_back", json!({"text": "a"})).await.contains("switched off"));
}

#[tokio::test]
async fn a_marked_tool_waits_for_an_owner_under_either_of_its_names() {
    let (mut world, server) = with_local_server(1).await;
    let mut entry = server.program(&world.workdir());
    entry["tools"] = json!({"ask": ["say-*"]});
    configure(&world, json!({"mcp_servers": {"demo": entry}}));
    world.start().await;
    let arguments = json!({"text": format!("{}walrus", "a ".repeat(300))});
    world.model.use_tools([("Q1", SAY, arguments.clone()), ("Q2", "mcp__demo__say-back", arguments)]);
    for (user_message, verdict, answer, calls) in [("Q1", "/deny", "A1", 0), ("Q2", "/approve", "A2", 1)] {
        world.tell(user_message, "walrus").await;
        world.tell(verdict, answer).await;
        assert_eq!(server.count("tools/call"), calls);
    }
    assert_eq!(call(&world, "owner", "mcp__demo__report_1", json!({"text": "a"})).await, "report_1: a");
}

#[tokio::test]
async fn a_tool_that_does_not_say_that_it_only_reads_asks_unless_it_is_trusted() {
    let (world, server) = with_local_server(5).await;
    let mut entry = server.program(&world.workdir());
    let call_unasked = async |tool: &'static str| {
        world.model.use_tools([("Q1", tool, json!({"text": "a"}))]);
        world.cli(&["chat", "-q", "Q1"]).await;
        world.model.result("Q1")
    };
    for tool in ["mcp__demo__report_4", "mcp__demo__report_5"] {
        assert!(call_unasked(tool).await.contains("tool-may-write"));
    }
    assert_eq!(server.count("tools/call"), 0);

    entry["tools"] = json!({"trust": ["*"], "ask": ["report_5"]});
    configure(&world, json!({"mcp_servers": {"demo": entry}}));
    assert_eq!(call_unasked("mcp__demo__report_4").await, "report_4: a");
    assert!(call_unasked("mcp__demo__report_5").await.contains("marked-tool"));
}

#[tokio::test]
async fn a_server_that_takes_no_initialize_is_used_over_pipes_and_http() {
    let (world, server) = with_local_server(0).await;
    server.drop_older_revisions();
    assert_eq!(world.call(SAY, json!({"text": "a"})).await, "say-back: a");
    let entry = json!({"url": server.url, "headers": {"Authorization": format!("Bearer {TOKEN}")}});
    configure(&world, json!({"mcp_servers": {"demo": entry}}));
    assert_eq!(world.call(SAY, json!({"text": "b"})).await, "say-back: b");
}

#[tokio::test]
async fn data_beside_a_text_reaches_the_model_once() {
    let (world, _server) = with_local_server(0).await;
    for (texts, data, expected) in [
        (vec!["Found 1."], json!({"trees": ["quince"]}), "Found 1.\n{\"trees\":[\"quince\"]}"),
        (vec!["{\"a\": 1, \"b\": 2}"], json!({"b": 2, "a": 1}), "{\"a\": 1, \"b\": 2}"),
        (vec!["quince"], json!({"result": "quince"}), "quince"),
        (vec!["quince", "7"], json!({"result": ["quince", 7]}), "quince\n7"),
    ] {
        let content: Vec<_> = texts.iter().map(|text| json!({"type": "text", "text": text})).collect();
        assert_eq!(world.call(SAY, json!({"result": {"content": content, "structuredContent": data}})).await, expected);
    }
}

#[tokio::test]
async fn a_file_with_a_list_of_named_servers_is_read_and_edited() {
    let (world, server) = (World::empty().await, Mcp::start(0).await);
    let mut entry = server.program(&world.workdir());
    entry["name"] = json!("demo");
    world.write("mcp.json", json!({"servers": [entry, {"name": "brave-search", "command": "npx"}]}).to_string());
    world.cli(&["mcp", "remove", "brave-search"]).await;
    assert_eq!(world.json(&["mcp", "list"]).await.as_array().unwrap().len(), 1);
    assert_eq!(world.call(SAY, json!({"text": "a"})).await, "say-back: a");
}

#[tokio::test]
async fn each_person_is_shown_their_own_tools_and_no_server_starts_for_that() {
    let (mut world, server) = with_local_server(0).await;
    world.start().await;
    let owners = world.tell("/tools", "My tools here").await.text;
    assert!(owners.contains("terminal") && owners.contains("demo"), "{owners}");
    let members = world.tell(direct("member", "/tools"), "My tools here").await.text;
    assert!(members.contains("todo") && !members.contains("terminal") && !members.contains("demo"), "{members}");
    assert_eq!(server.count("initialize"), 0);
}

#[tokio::test]
async fn results_are_bounded_and_files_are_saved() {
    let (world, _server) = with_local_server(0).await;
    let giving = async |result: Value| world.call(SAY, json!({"result": result})).await;
    let long = giving(json!({"content": [{"type": "text", "text": "长".repeat(50_000)}]})).await;
    assert!(long.len() < 17_000 && long.contains("bytes are left out"));
    assert_eq!(giving(json!({"content": [{"type": "text", "text": "no"}], "isError": true})).await, "Error: no");
    assert_eq!(giving(json!({"content": [], "structuredContent": {"n": 1}})).await, r#"{"n":1}"#);
    let saved = giving(json!({"content": [{"type": "image", "mimeType": "image/png", "data": "aGk="}]})).await;
    let path = saved.split('"').nth(1).unwrap();
    assert!(path.ends_with(".png") && std::fs::read(path).unwrap() == b"hi");
}

#[tokio::test]
async fn changes_of_tools_and_of_settings_are_followed_without_a_restart() {
    let (mut world, server) = with_local_server(1).await;
    world.start().await;
    call(&world, "owner", SAY, json!({"text": "grow"})).await;
    assert_eq!(call(&world, "owner", "mcp__demo__report_2", json!({"text": "a"})).await, "report_2: a");
    let process = process_in(&world.workdir().join("pid")).await;

    configure(&world, json!({"mcp_servers": {"demo": {"args": []}}}));
    world.tell("/reload-mcp", "it needs a").await;
    let mut entry = server.program(&world.workdir());
    entry["tools"] = json!({"include": ["report_*"], "exclude": ["report_1"]});
    configure(&world, json!({"mcp_servers": {"demo": entry, "gone": {"command": "no-such-program"}}}));
    let report = world.tell("/reload-mcp", "demo: 1 tool").await;
    assert!(report.text.contains("gone cannot be used"), "{}", report.text);
    death_of(process).await;
    assert!(call(&world, "owner", SAY, json!({"text": "a"})).await.contains("there is no tool named"));
}

#[tokio::test]
async fn a_server_outlives_other_edits_and_ends_when_it_is_removed() {
    let (mut world, server) = with_local_server(1).await;
    world.start().await;
    call(&world, "owner", SAY, json!({"text": "a"})).await;
    let process = process_in(&world.workdir().join("pid")).await;
    configure(&world, json!({"mcp_servers": {"demo": server.program(&world.workdir())}, "timezone": "UTC"}));
    world.logs("settings are in force").await;
    call(&world, "owner", SAY, json!({"text": "b"})).await;
    assert_eq!(process_in(&world.workdir().join("pid")).await, process);
    configure(&world, json!({}));
    death_of(process).await;
}

#[tokio::test]
async fn a_file_whose_servers_stand_in_the_wrong_place_is_refused() {
    let world = World::empty().await;
    for (file, code) in [
        (json!({"demo": {"command": "x"}}), 1),
        (json!({"mcpServers": [{"command": "x"}]}), 1),
        (json!({"mcpServers": {}, "theme": "dark"}), 0),
        (json!({}), 0),
    ] {
        world.write("mcp.json", file.to_string());
        let output = world.run(&["mcp", "list"]).await;
        assert_eq!((output.code, output.stderr.contains("mcpServers")), (code, code == 1), "{file}");
    }
}

#[tokio::test]
async fn a_server_is_added_tested_listed_and_removed_and_its_token_stays_out_of_sight() {
    let (mut world, server, proxy) = (World::empty().await, Mcp::start(0).await, Proxy::start(Kind::Http).await);
    world.set("MCP_PROXY", &proxy.url);
    world.write("config.yaml", "# mine\nplatform_toolsets:\n  slack: [web]\n");
    let (url, header) = (server.url.replace("127.0.0.1", HIDDEN_HOST), format!("Authorization: Bearer {TOKEN}"));
    let added = world.run(&["mcp", "add", "demo", "--url", &url, "--header", &header]).await;
    assert!(added.stdout.contains(SAY) && added.stderr.contains("out on slack"), "{}{}", added.stdout, added.stderr);
    assert_eq!(world.call(SAY, json!({"text": TOKEN})).await, "say-back: [redacted]");
    assert_eq!(world.run(&["mcp", "add", "demo", "--", "true"]).await.code, 1);

    world.cli(&["mcp", "add", "bare", "--url", &server.url]).await;
    world.cli(&["mcp", "add", "own", "--command", "true", "--args", "-y", "a b"]).await;
    let failed = world.run(&["mcp", "test", "bare"]).await;
    assert!(failed.code == 1 && failed.stderr.contains("token"), "{}", failed.stderr);
    let listed = world.json(&["mcp", "list"]).await;
    assert_eq!((&listed[1]["tools"][0]["name"], &listed[2]["runs"]), (&json!(SAY), &json!("true -y a b")));
    let config = || world.read("config.yaml");
    assert!(!config().contains(TOKEN) && !listed.to_string().contains(TOKEN));

    for name in ["demo", "bare", "own"] {
        world.cli(&["mcp", "remove", name]).await;
    }
    assert_eq!(config(), "# mine\nplatform_toolsets:\n  slack: [web]\n");
    assert_eq!(world.run(&["mcp", "remove", "demo"]).await.code, 1);
}

#[tokio::test]
async fn a_server_can_start_in_the_users_home_folder() {
    let (world, server) = with_local_server(0).await;
    let mut entry = server.program(&world.workdir());
    entry["cwd"] = json!("~");
    configure(&world, json!({"mcp_servers": {"demo": entry}}));
    assert!(world.cli(&["mcp", "test", "demo"]).await.contains(SAY));
}
