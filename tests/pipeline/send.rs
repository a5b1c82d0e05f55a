//! `hermes send` and the `send_message` tool reach a chat, with or without a running gateway.

use std::process::Stdio;

use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, mention, service::Fault};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

#[tokio::test]
async fn send_takes_text_a_file_or_a_pipe_with_or_without_a_gateway() {
    let mut world = World::on(Feishu::default()).await;
    let team = world.target("team");
    assert_eq!(world.cli(&["send", "-t", &team, "部署完成", "-s", "CI *1*"]).await, format!("{team} delivered\n"));
    std::fs::write(world.workdir().join("note.md"), "\u{feff}from a file\r\n").unwrap();
    let (file, other) = (["send", "-q", "-t", &team, "-f", "note.md"], ["send", "-q", "-t", &team, "beside it"]);
    assert_eq!(tokio::join!(world.cli(&file), world.cli(&other)), (String::new(), String::new()));

    world.start().await;
    let mut piped =
        world.command(&["send", "--to", &team, "--json"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(b"from a pipe").await.unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&piped.wait_with_output().await.unwrap().stdout).unwrap()["success"],
        true
    );
    for text in ["部署完成", "from a file", "beside it", "from a pipe"] {
        assert_eq!(world.text("team").matches(text).count(), 1, "{text}");
    }
    assert!(world.model.calls("").is_empty());

    world.fail_sends([Some(Fault::Forbidden)]);
    assert_eq!(world.run(&["send", "-t", &team, "x"]).await.code, 1);
    assert_eq!([world.run(&["send", "x"]).await.code, world.run(&["send", "-t", &team]).await.code], [2, 2]);
}

#[tokio::test]
async fn a_send_that_fails_after_it_was_stored_says_not_to_repeat_it() {
    let mut world = World::on(Feishu::default()).await;
    world.set("TERMINAL_CWD", "missing");
    let sent = world.run(&["send", "--to", &world.target("owner"), "backup done"]).await;
    assert!(sent.code == 1 && sent.stderr.contains("waits for the gateway"), "{}", sent.stderr);
    world.env.remove("TERMINAL_CWD");
    world.start().await;
    world.shows("owner", "backup done").await;
}

#[tokio::test]
async fn send_without_a_gateway_leaves_the_gateways_unfinished_work_alone() {
    let mut world = World::on(Feishu::default()).await;
    let other = world.add(Telegram::default()).await;
    world.start().await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    other.fail_sends([Some(Fault::RateLimit); 100]);
    other.say("Q2");
    other.attempted("A2").await;
    world.kill().await;
    world.model.release();

    let token = world.env.remove("TELEGRAM_BOT_TOKEN").unwrap();
    world.cli(&["send", "-t", &world.target("team"), "hello"]).await;
    assert_eq!(world.model.calls("Q1").len(), 1);
    world.set("TELEGRAM_BOT_TOKEN", token);
    other.fail_sends([]);
    world.start().await;
    tokio::join!(world.shows("owner", "A1"), other.shows("owner", "A2"));
}

#[tokio::test]
async fn an_owner_sends_by_a_chats_name_and_nobody_else_learns_the_names() {
    let mut world = World::started_with(Discord::default(), "members:\n  toolsets: [messaging]\n").await;
    world.ask(mention("owner", "Q1")).await;
    world.say(direct("stranger", "hello"));
    world.model.use_tools([
        ("Q2", "send_message", json!({"target": "discord:#team", "message": "lunch"})),
        ("Q3", "send_message", json!({"action": "list"})),
        ("Q4", "send_message", json!({"target": "discord:#nowhere", "message": "x"})),
    ]);
    world.ask("Q2").await;
    assert!(world.model.result("Q2").ends_with("delivered") && world.text("team").contains("lunch"));
    for marker in ["Q2", "Q3", "Q4"] {
        world.ask(direct("member", marker)).await;
        assert!(world.model.result(marker).starts_with("Error") && !world.model.result(marker).contains("team"));
    }
    let list = world.cli(&["send", "--list"]).await;
    assert!(list.contains("#team") && list.contains("@owner") && !list.contains("stranger"), "{list}");

    world.terminate().await;
    world.exit().await;
    world.call("send_message", json!({"target": "discord:@member", "message": "from the terminal"})).await;
    assert!(world.text("member").contains("from the terminal"));
}
