//! The import of a home of the Python release, at the first start.

use std::fs;

use hermes_dingtalk_fake::DingTalk;
use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, eventually, mention,
    model::Call,
    python::{Chat, State},
    service::IncomingMessage,
};
use serde_json::{Value, json};

async fn ask(world: &World, incoming: IncomingMessage) -> Call {
    let marker = incoming.text.clone();
    world.ask(incoming).await;
    world.model.last(&marker)
}

fn job(id: &str, schedule: Value, more: Value) -> Value {
    let mut job =
        json!({"id": id, "name": id, "prompt": "Q7", "schedule": schedule, "enabled": true, "deliver": "local"});
    job.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    job
}

fn hourly(id: &str) -> Value {
    job(id, json!({"kind": "interval", "minutes": 60}), json!({}))
}

fn write_jobs(world: &World, jobs: &[Value]) {
    world.write("cron/jobs.json", json!({"jobs": jobs}).to_string());
}

async fn ids(world: &World, listing: &[&str]) -> Vec<String> {
    let rows = world.json(listing).await;
    let mut ids: Vec<_> = rows.as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

#[tokio::test]
async fn the_model_is_sent_what_it_was_sent_there_and_compacted_words_are_still_found() {
    let mut world = World::on(Telegram::default()).await;
    let (state, chat) = (State::of_0_19(&world), Chat::direct(&world, "owner"));
    state.talk("s1", &chat, "去上海出差");
    state.0.execute("UPDATE messages SET active = 0, compacted = 1", []).unwrap();
    let parts = format!(
        "\0json:{}",
        json!([{"type": "text", "text": "看这张图"}, {"type": "image_url", "image_url": {"url": "data:AAAA"}}])
    );
    for more in [
        json!({"content": "[CONTEXT SUMMARY] a trip", "api_content": "recalled facts"}),
        json!({"content": "regretted", "active": 0}),
        json!({"content": parts}),
    ] {
        let mut row = json!({"session_id": "s1", "role": "user"});
        row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        state.insert("messages", row);
    }
    let entry = json!({"session_id": "s1", "origin": chat.1, "model_override": {"model": "chosen-model"}});
    state.insert("gateway_routing", json!({"session_key": chat.0, "entry_json": entry}));
    let files = || ["state.db", "state.db-wal"].map(|name| fs::read(world.home().join(name)).unwrap());
    let before = files();
    assert!(world.cli(&["sessions", "search", "出差"]).await.contains("s1"));
    assert!(before == files());
    world.start().await;

    let call = ask(&world, direct("owner", "Q1")).await;
    assert_eq!(call.json["model"], "chosen-model");
    let is_sent = |text: &str| call.transcript().contains(text);
    assert_eq!(["a trip", "看这张图"].map(is_sent), [true; 2]);
    assert_eq!(["出差", "regretted", "AAAA", "recalled facts"].map(is_sent), [false; 4]);
    assert!(world.cli(&["sessions", "search", "regretted"]).await.contains("Nothing found"));
}

#[tokio::test]
async fn an_imported_one_off_job_that_is_overdue_is_paused_in_every_profile() {
    let world = World::empty().await;
    let time = "2026-01-05T09:00:00+08:00";
    let once = job("once", json!({"kind": "once", "run_at": time}), json!({"next_run_at": time}));
    for home in ["", "profiles/work/"] {
        world.write(&format!("{home}config.yaml"), "# empty\n");
        world.write(&format!("{home}cron/jobs.json"), json!({"jobs": [once]}).to_string());
    }
    world.cli(&["backup", "-o", "b"]).await;
    world.cli(&["import", "b.zip", "-f"]).await;
    for profile in ["default", "work"] {
        let output = world.run(&["-p", profile, "cron", "list"]).await;
        assert!(output.stdout.contains("1 paused") && output.stderr.contains("since the backup"), "{}", output.stderr);
    }
}

#[tokio::test]
async fn a_home_of_0_8_goes_on_at_the_end_of_a_chain_of_compactions() {
    let mut world = World::on(Telegram::default()).await;
    let (state, Chat(key, origin)) = (State::of_0_8(&world), Chat::group(&world, "owner"));
    let delegate = json!({"_delegate_from": "s1"});
    for (id, parent, end, config) in [
        ("s1", None, Some("compression"), None),
        ("s2", Some("s1"), None, None),
        ("s3", Some("s1"), None, Some(delegate)),
    ] {
        let row = json!({"id": id, "source": "telegram", "parent_session_id": parent, "end_reason": end, "model_config": config});
        state.insert("sessions", row);
        state.turn(id, &format!("words of {id}"));
    }
    state.insert("sessions", json!({"id": "c1", "source": "cli", "title": "喝茶"}));
    state.turn("c1", "乌龙茶");
    drop(state);
    world.write(
        "sessions/sessions.json",
        json!({"_README": "", key: {"session_id": "s1", "origin": origin}}).to_string(),
    );
    world.start().await;

    let history = ask(&world, mention("owner", "Q1")).await.transcript();
    assert_eq!(["of s1", "of s2", "of s3"].map(|words| history.contains(words)), [false, true, false]);
    world.cli(&["chat", "-r", "喝茶", "-q", "Q2"]).await;
    assert!(world.model.last("Q2").transcript().contains("乌龙茶"));
    assert!(!world.home().join("state.db-wal").exists());
}

#[tokio::test]
async fn those_allowed_or_paired_there_are_members_beside_the_first_listed() {
    let mut world = World::on(Telegram::default()).await;
    let stranger = world.user_id("stranger");
    world.write("platforms/pairing/telegram-approved.json", json!({&stranger: {"user_name": "M"}}).to_string());
    State::of_0_19(&world).talk("s1", &Chat::direct(&world, "owner"), "the root password");
    world.start().await;
    world.logs(&format!("Owners, with every tool: {}", world.platform().person("owner"))).await;
    assert!(world.platform().is_owner("owner").await);
    assert!(!world.platform().is_owner("member").await && !world.platform().is_owner("stranger").await);

    world.cli(&["pairing", "revoke", "telegram", &stranger]).await;
    world.cli(&["pairing", "demote", &world.platform().person("owner")]).await;
    write_jobs(&world, &[]);
    world.restart().await;

    let call = ask(&world, direct("owner", "Q3")).await;
    assert!(!call.tools().contains(&"terminal") && !call.transcript().contains("root password"));
    assert!(!world.cli(&["pairing", "list"]).await.contains(&stranger));
}

#[tokio::test]
async fn where_admins_were_named_only_they_are_owners() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", format!("telegram:\n  allow_admin_from: [{}]\n", world.user_id("member")));
    State::of_0_19(&world).talk("s1", &Chat::direct(&world, "owner"), "hello");
    world.start().await;
    assert!(world.platform().is_owner("member").await && !world.platform().is_owner("owner").await);
}

#[tokio::test]
async fn a_paired_person_is_the_owner_only_if_there_was_nobody_else() {
    for (users, expected) in [(&["owner"][..], true), (&["owner", "member"], false)] {
        let mut world = World::on(Telegram::default()).await;
        world.env.remove("TELEGRAM_ALLOWED_USERS");
        let approved: serde_json::Map<_, _> = users.iter().map(|user| (world.user_id(user), json!({}))).collect();
        world.write("pairing/telegram-approved.json", json!(approved).to_string());
        world.start().await;
        assert_eq!(world.platform().is_owner("owner").await, expected);
        assert_eq!(world.log().contains("the bot has no owner yet"), !expected);
    }
}

#[tokio::test]
async fn a_member_of_a_home_that_is_in_use_here_stays_one() {
    let mut world = World::started(Telegram::default()).await;
    world.ask("Q1").await;
    State::of_0_19(&world).talk("s1", &Chat::direct(&world, "owner"), "hello");
    world.restart().await;
    world.logs("Sessions: 1").await;
    assert!(!ask(&world, direct("member", "Q2")).await.tools().contains(&"terminal"));
}

#[tokio::test]
async fn status_counts_the_jobs_and_names_a_toolset_that_one_lacks_here() {
    let world = World::on(Telegram::default()).await;
    let with = |id, more| job(id, json!({"kind": "interval", "minutes": 60}), more);
    let narrow = with("narrow", json!({"enabled_toolsets": ["web", "browser"]}));
    write_jobs(&world, &[hourly("due"), narrow, with("over", json!({"state": "completed"}))]);
    world.write("config.yaml", "agent: [");
    assert!(world.cli(&["status"]).await.contains("not valid YAML"));

    world.write("config.yaml", "");
    let output = world.run(&["status"]).await;
    assert!(output.stdout.contains("Jobs: 2 active, 0 paused"), "{}", output.stdout);
    assert!(
        output.stderr.contains("toolset `browser`") && output.stderr.contains("pairing promote"),
        "{}",
        output.stderr
    );
}

#[tokio::test]
async fn what_an_owner_allowed_in_general_does_not_cover_a_job_of_an_unknown_creator() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", "command_allowlist: [recursive delete]");
    let due = |id, prompt, origin| {
        job(id, json!({"kind": "once", "run_at": "2020-01-01T09:00:00"}), json!({"prompt": prompt, "origin": origin}))
    };
    write_jobs(
        &world,
        &[due("own", "Q1", Value::Null), due("chat", "Q2", json!({"platform": "telegram", "chat_id": -9}))],
    );
    let command = json!({"command": "rm -rf data"});
    world.model.use_tools([("Q1", "terminal", command.clone()), ("Q2", "terminal", command)]);
    world.start().await;
    for job in ["own", "chat"] {
        world.outcomes(job, 1).await;
    }
    assert_eq!(["Q1", "Q2"].map(|marker| world.model.result(marker).contains("not run")), [false, true]);
}

#[tokio::test]
async fn members_and_groups_get_only_what_was_theirs() {
    let mut world = World::on(Telegram::default()).await;
    world.set("TELEGRAM_ALLOW_ALL_USERS", true);
    world.write("config.yaml", "group_sessions_per_user: false");
    let state = State::of_0_19(&world);
    state.talk("s1", &Chat::direct(&world, "owner"), "tea of owner");
    state.talk("s2", &Chat::direct(&world, "stranger"), "tea of before");
    state.talk("s3", &Chat::direct(&world, "stranger"), "tea of now");
    let Chat(key, origin) = Chat::group(&world, "stranger");
    state.talk("s4", &Chat(key.rsplit_once(':').unwrap().0.into(), origin), "tea of the team");
    state.call("s4", "tea of the shell");
    let Chat(key, origin) = Chat::group(&world, "owner").with(json!({"thread_id": "9"}));
    state.insert("gateway_routing", json!({"session_key": key, "entry_json": {"session_id": "s1", "origin": origin}}));
    world.start().await;
    let search = json!({"query": "tea", "limit": 10});
    world.model.use_tools([("Q1", "session_search", search.clone()), ("Q2", "session_search", search)]);
    let known = |call: Call| {
        ["owner", "before", "now", "the team", "the shell"]
            .map(|whose| call.transcript().contains(&format!("tea of {whose}")))
    };

    assert_eq!(known(ask(&world, direct("stranger", "Q1")).await), [false, true, true, false, false]);
    assert_eq!(known(ask(&world, mention("stranger", "Q2")).await), [false, false, false, true, false]);
    assert_eq!(known(ask(&world, mention("owner", "Q3")).await), [false, false, false, true, true]);
}

#[tokio::test]
async fn a_person_is_recognised_by_the_id_that_the_python_release_used() {
    let feishu = Feishu::default();
    feishu.tenant().gives_user_ids = true;
    let mut world = World::on(feishu).await;
    world.set("FEISHU_ALLOWED_USERS", "");
    world.write("pairing/feishu-approved.json", r#"{"u_owner": {}}"#);
    let chat = Chat::group(&world, "owner").with(json!({"user_id": "u_owner", "user_id_alt": "on_owner"}));
    State::of_0_19(&world).talk("s1", &chat, "莫干山");
    world.set("FEISHU_AUTO_THREAD", false);
    world.start().await;
    assert!(ask(&world, mention("owner", "Q1")).await.transcript().contains("莫干山"));

    let mut world = World::on(DingTalk::default()).await;
    let ids = json!({"chat_id": "cid-direct", "user_id": "$:LWCP_v1:$owner", "user_id_alt": "staff-owner"});
    State::of_0_19(&world).talk("s1", &Chat::direct(&world, "owner").with(ids), "莫干山");
    let origin = json!({"platform": "dingtalk", "chat_id": "cid-direct", "user_id": "$:LWCP_v1:$owner"});
    let once = json!({"kind": "once", "run_at": "2020-01-01T09:00:00"});
    write_jobs(&world, &[job("late", once, json!({"deliver": "origin", "origin": origin}))]);
    world.start().await;
    world.shows("owner", "A7").await;
    assert!(ask(&world, direct("owner", "Q1")).await.transcript().contains("莫干山"));
}

#[tokio::test]
async fn jobs_keep_their_times_and_what_cannot_be_read_is_named() {
    let mut world = World::on(Telegram::default()).await;
    world.set_clock("2030-01-07T01:00:30Z");
    let state = State::of_0_19(&world);
    state.talk("s1", &Chat::direct(&world, "owner"), "kept");
    state.insert("messages", json!({"id": 77, "session_id": "s1", "role": "assistant", "tool_calls": "[{"}));
    world.write("memories/USER.md", "养了一只橘猫");
    world.write("pairing/telegram-approved.json", "{");
    world.write("config.yaml", "kanban: {lanes: 3}");
    let last_run = json!({
        "next_run_at": "2030-01-07T09:00:00+08:00", "repeat": {"times": 3, "completed": 2},
        "deliver": "origin,bluebubbles", "origin": Chat::direct(&world, "owner").1, "model": "other",
    });
    let jobs = [
        job("morning", json!({"kind": "cron", "expr": "0 9 * * 1-5"}), last_run),
        job(
            "paused",
            json!({"kind": "interval", "minutes": 1}),
            json!({"enabled": false, "next_run_at": "2020-01-01T00:00:00Z"}),
        ),
        job("future", json!({"kind": "once", "run_at": "2036-02-03T14:00:00.5+08:00"}), json!({})),
        job("odd", json!({"kind": "lunar"}), json!({})),
        hourly("../.."),
        job(
            "abroad",
            json!({"kind": "interval", "minutes": 1}),
            json!({"origin": {"platform": "bluebubbles", "chat_id": 1}}),
        ),
    ];
    write_jobs(&world, &jobs);
    world.start().await;

    world.shows("owner", "A7").await;
    assert!(world.model.last("Q7").system().contains("橘猫"));
    let report = world.read("takeover.txt");
    for named in ["Jobs: 4", "Job odd", "Job ../..", "Message 77", "telegram-approved.json", "bluebubbles", "kanban"] {
        assert!(report.contains(named), "{named}: {report}");
    }
    assert_eq!(ids(&world, &["cron", "list"]).await, ["future"]);
    assert!(world.cli(&["cron", "list", "--all"]).await.contains("paused"));
    assert_eq!(world.model.calls("Q7").len(), 1);
}

#[tokio::test]
async fn a_later_start_brings_what_has_happened_there_since_and_nothing_that_was_deleted_here() {
    let mut world = World::on(Telegram::default()).await;
    let state = State::of_0_19(&world);
    for (id, chat) in [
        ("a", Chat::direct(&world, "owner")),
        ("b", Chat::direct(&world, "member")),
        ("g", Chat::group(&world, "owner")),
    ] {
        state.talk(id, &chat, "early");
    }
    write_jobs(&world, &["removed", "ended"].map(hourly));
    assert!(world.run(&["sessions", "delete", "g", "-y"]).await.stderr.contains("Sessions: 3"));
    assert!(!world.run(&["cron", "remove", "removed"]).await.stderr.contains("Python"));
    world.start().await;
    world.ask("Q1 said here").await;
    world.terminate().await;
    world.exit().await;

    state.turn("a", "said there");
    state.turn("b", "said there");
    let mut reordered = ["removed", "new"].map(hourly);
    reordered.iter_mut().for_each(Value::sort_all_objects);
    write_jobs(&world, &reordered);
    world.start().await;

    assert_eq!(ids(&world, &["cron", "list"]).await, ["new"]);
    for (user, user_message) in [("owner", "Q2"), ("member", "Q3")] {
        let history = ask(&world, direct(user, user_message)).await.transcript();
        assert_eq!(["early", "said there"].map(|words| history.matches(words).count()), [1, 1]);
    }
    assert_eq!(ids(&world, &["sessions", "list"]).await.len(), 3);
    assert!(world.cli(&["sessions", "search", "said", "here"]).await.contains("Q1"));
}

#[tokio::test]
async fn an_import_that_is_killed_is_made_whole_by_the_next_start() {
    let mut world = World::on(Telegram::default()).await;
    let state = State::of_0_19(&world);
    state.talk("s1", &Chat::direct(&world, "owner"), "first");
    let fill = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
                INSERT INTO messages (session_id, role, content) SELECT 's1', 'user', hex(zeroblob(10000)) FROM n";
    state.0.execute(fill, []).unwrap();
    world.launch();
    let is_under_way = || world.home().join("hermes.db-wal").metadata().is_ok_and(|about| about.len() > 1 << 20);
    eventually("the import", || (is_under_way() || world.home().join("takeover.txt").exists()).then_some(())).await;
    world.kill().await;

    let totals = world.json(&["sessions", "stats"]).await;
    assert_eq!((&totals["sessions"], &totals["messages"]), (&json!(1), &json!(302)));
}

#[tokio::test]
async fn nothing_is_imported_while_the_python_gateway_runs() {
    let world = World::on(Telegram::default()).await;
    write_jobs(&world, &[hourly("job")]);
    let lock = fs::File::create(world.home().join("gateway.lock")).unwrap();
    lock.lock().unwrap();
    assert!(world.run(&["cron", "list"]).await.stderr.contains("a gateway is running"));
    lock.unlock().unwrap();

    let mut python = tokio::process::Command::new("sh");
    let python = python.args(["-c", "read line", "python3", "hermes", "gateway"]).stdin(std::process::Stdio::piped());
    let mut python = python.kill_on_drop(true).spawn().unwrap();
    world.write("gateway.pid", json!({"pid": python.id(), "kind": "hermes-gateway"}).to_string());
    for command in [&["gateway"][..], &["cron", "list"]] {
        let output = world.run(command).await;
        assert!(output.code == 1 && output.stderr.contains("Python release's gateway is running"), "{}", output.stderr);
    }

    python.kill().await.unwrap();
    assert_eq!(ids(&world, &["cron", "list"]).await, ["job"]);
}

#[tokio::test]
async fn a_database_that_cannot_be_read_holds_up_nothing_and_is_imported_once_it_is_mended() {
    let world = World::on(Telegram::default()).await;
    world.write("state.db", "not a database, though it is named like one");
    write_jobs(&world, &[hourly("job")]);
    let output = world.run(&["cron", "list"]).await;
    assert!(
        output.stdout.contains("job") && output.stderr.contains("state.db: file is not a database"),
        "{}",
        output.stderr
    );

    fs::remove_file(world.home().join("state.db")).unwrap();
    State::of_0_19(&world).talk("s1", &Chat::direct(&world, "owner"), "hello");
    assert_eq!(ids(&world, &["sessions", "list"]).await, ["s1"]);
}
