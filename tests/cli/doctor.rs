//! `hermes doctor` finds each fault by trying, names its remedy, and leaves a running gateway alone.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{FileExt, PermissionsExt},
};

use hermes_dingtalk_fake::DingTalk;
use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{MULTIPLEX, TIMEOUT, World, direct, doctor::Report, model::KEY, service::Fault};
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};

#[tokio::test]
async fn each_platform_tells_what_its_bot_lacks() {
    let (telegram, discord, feishu, dingtalk) =
        (Telegram::default(), Discord::default(), Feishu::default(), DingTalk::default());
    telegram.server().is_private = true;
    telegram.server().conflict = Some("Conflict: a webhook is active");
    discord.server().lacks_intent = true;
    discord.server().forbids_threads = true;
    feishu.tenant().lacks_card_scope = true;
    feishu.tenant().lacks_message_event = true;
    dingtalk.revoke_send_scope();
    let mut world = World::on(telegram.clone()).await;
    world.add(discord).await;
    world.add(feishu.clone()).await;
    world.add(dingtalk).await;
    world.add(Slack::without_scope("im:history")).await;

    let report = Report::of(&world, &["--fix"]).await;
    report.has("telegram", "warning", &["privacy mode", "/setprivacy"]);
    report.has("telegram", "warning", &["webhook"]);
    report.has("discord", "failure", &["Message Content Intent", "Privileged Gateway Intents"]);
    report.has("discord", "warning", &["Office", "create public threads", "client_id=900"]);
    report.has("feishu", "warning", &["cardkit:card:write", "Permissions & Scopes"]);
    report.has("feishu", "warning", &["im.message.receive_v1", "Events & Callbacks"]);
    report.has("dingtalk", "warning", &["qyapi_robot_sendmsg"]);
    report.has("slack", "failure", &["im:history", "reinstall"]);
    assert!(telegram.server().conflict.is_some() && !format!("{:?}", report.0).contains("hook-secret"));

    feishu.tenant().unpublished = true;
    Report::of(&world, &[]).await.has("feishu", "failure", &["not published yet", "Bot feature"]);
}

#[tokio::test]
async fn what_only_the_running_gateway_sees_is_reported() {
    let telegram = Telegram::default();
    let mut world = World::started(telegram.clone()).await;
    world.add(Slack::default()).await;
    telegram.server().conflict = Some("Conflict: terminated by other getUpdates request");
    world.logs_times("another program is polling", 2).await;
    let report = Report::of(&world, &[]).await;
    report.has("telegram", "failure", &["another program is polling", "stop it"]);
    report.has("slack", "failure", &["does not serve it", "restart"]);
}

#[tokio::test]
async fn a_fallback_does_not_hide_a_broken_model_nor_the_other_way_round() {
    let mut world = World::empty().await;
    let fallback = |key: &str| {
        format!(
            "fallback_model: {{provider: custom, model: other-model, base_url: '{}/v1', api_key: {key}}}",
            world.model.origin
        )
    };
    let (broken, sound) = (fallback("sk-wrong-0123456789"), fallback(KEY));
    world.write("config.yaml", broken);
    let report = Report::of(&world, &[]).await;
    report.has("model", "ok", &["test-model"]);
    report.has("fallback", "warning", &["fallback_model"]);

    world.write("config.yaml", sound);
    world.set("OPENAI_API_KEY", "sk-wrong-0123456789");
    let report = Report::of(&world, &[]).await;
    report.has("model", "failure", &["OPENAI_API_KEY"]);
    report.has("fallback", "ok", &["other-model"]);
}

#[tokio::test]
async fn a_silent_server_and_a_dead_proxy_hold_up_no_other_probe() {
    let (silent, dead) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), TcpSocket::new_v4().unwrap());
    dead.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let mut world = World::on(Telegram::default()).await;
    world.set("OPENAI_BASE_URL", format!("http://{}/v1", silent.local_addr().unwrap()));
    world.set("TELEGRAM_PROXY", format!("http://user:proxy-password@{}", dead.local_addr().unwrap()));
    let report = Report::of(&world, &["--timeout", "5"]).await;
    report.has("model", "failure", &["no answer within 5s"]);
    report.has("proxy", "failure", &["TELEGRAM_PROXY"]);
    report.has("telegram", "failure", &[]);
    assert!(!format!("{:?}", report.0).contains("proxy-password"));
}

#[tokio::test]
async fn wrong_settings_are_named_and_the_rest_is_still_looked_at() {
    let world = World::empty().await;
    for (content, status, words) in [
        ("agent: {max_turn: 5}", "warning", "agent.max_turns"),
        ("agent: {max_turns: many}", "failure", "agent.max_turns"),
        ("agent: [", "failure", "not valid YAML"),
    ] {
        world.write("config.yaml", content);
        let report = Report::of(&world, &[]).await;
        report.has("settings", status, &[words]);
        report.passes("database");
    }
}

#[tokio::test]
async fn fix_makes_secrets_private_under_a_running_gateway() {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    world.start().await;
    world.write(".env", "");
    let mode = |name: &str| fs::metadata(world.home().join(name)).unwrap().permissions().mode() & 0o777;
    for (name, open) in [("", 0o755), (".env", 0o644), ("hermes.db", 0o666)] {
        fs::set_permissions(world.home().join(name), Permissions::from_mode(open)).unwrap();
    }
    Report::of(&world, &[]).await.has("files", "failure", &[".env", "--fix"]);
    assert_eq!(mode(".env"), 0o644);

    Report::of(&world, &["--fix"]).await.passes("files");
    assert_eq!(["", ".env", "hermes.db"].map(mode), [0o700, 0o600, 0o600]);
    world.ask("Q1").await;
    Report::of(&world, &[]).await.passes("database");
}

#[tokio::test]
async fn a_damaged_database_is_found() {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    world.start().await;
    world.terminate().await;
    world.exit().await;
    // This moves all that is in the log into the file.
    let database = world.database();
    let sql = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'todos'";
    let place: u64 = database.query_row(sql, [], |row| row.get(0)).unwrap();
    drop(database);
    let file = fs::File::options().write(true).open(world.home().join("hermes.db")).unwrap();
    file.write_all_at(&[0xff; 64], place).unwrap();
    Report::of(&world, &[]).await.has("database", "failure", &["hermes import"]);
}

#[tokio::test]
async fn it_shows_who_was_rejected_and_what_was_not_delivered() {
    let mut world = World::started(Telegram::default()).await;
    world.tell(direct("stranger", "Q9"), "I do not know you").await;
    world.tell("/whoami", "Role: owner").await;
    world.shows("owner", "is not let in yet").await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.say("Q1");
    world.platform().attempted("A1").await;
    world.ask("Q2").await;
    let stranger = world.user_id("stranger");
    let allowlist = format!("{},{stranger}", world.env["TELEGRAM_ALLOWED_USERS"]);
    let report = Report::of(&world, &[]).await;
    report.has("access", "warning", &[&format!("telegram:{stranger}"), &format!("TELEGRAM_ALLOWED_USERS={allowlist}")]);
    report.has("outbox", "warning", &[&world.target("owner"), "has failed", "hermes outbox retry"]);

    world.set("TELEGRAM_ALLOWED_USERS", allowlist);
    Report::of(&world, &[]).await.passes("access");
    world.env.remove("TELEGRAM_ALLOWED_USERS");
    world.fail_sends([Some(Fault::RateLimit); 60]);
    world.say("Q3");
    world
        .service()
        .until("a second attempt", |state| {
            state.attempts.iter().filter(|message| message.text == "A3").nth(1).map(drop)
        })
        .await;
    let report = Report::of(&world, &[]).await;
    report.has("access", "warning", &["no owner", "hermes setup telegram"]);
    report.has("outbox", "warning", &["is stuck"]);
}

#[tokio::test]
async fn agents_that_cannot_run_and_routes_that_lead_nowhere_are_named() {
    let mut world = World::on(Telegram::default()).await;
    let route = |profile: &str| json!({"platform": "telegram", "chat_id": profile, "profile": profile});
    let routes = json!(["work", "gone", "unlisted"].map(route));
    let allowlist = "multiplex_profile_allowlist: [work, copy, broken, empty]";
    world.write("config.yaml", format!("{MULTIPLEX}{allowlist}\nprofile_routes: {routes}"));
    let (_work, _unlisted) = (world.profile("work").await, world.profile("unlisted").await);
    world.write("profiles/broken/config.yaml", "agent: {max_turns: many}");
    world.write("profiles/empty/SOUL.md", "");
    let mut copy = world.profile("copy").await;
    world.fake().env(&world.platform().origin).into_iter().for_each(|(name, value)| copy.set(name, value));
    let report = Report::of(&world, &[]).await;
    report.has("agents", "ok", &["can run: 2"]);
    report.has("agents", "failure", &["broken", "agent.max_turns", "hermes -p broken doctor"]);
    report.has("agents", "failure", &["empty", "model"]);
    report.has("routes", "failure", &["gone", "does not exist"]);
    report.has("routes", "failure", &["unlisted", "multiplex_profile_allowlist"]);
    // The exported key of the model is the default profile's alone.
    Report::of(&world, &["-p", "empty"]).await.has("model", "failure", &["none is set up"]);
    let report = Report::of(&world, &["-p", "work"]).await;
    report.has("gateway", "warning", &["-p default gateway install"]);
    report.passes("platforms");

    world.start().await;
    let is_reported = async { while !world.cli(&["status"]).await.contains("same credentials") {} };
    tokio::time::timeout(TIMEOUT, is_reported).await.expect("the gateway refuses the copy's bot");
    Report::of(&world, &[]).await.has("agents", "failure", &["copy", "same credentials"]);
    Report::of(&world, &["-p", "work"]).await.passes("gateway");
    world.set("HERMES_LANGUAGE", "zh");
    Report::of(&world, &[]).await.has("routes", "failure", &["gone", "不存在"]);
}
