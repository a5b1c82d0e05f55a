//! The monitoring listener: readiness, metrics and the dashboard's read-only screens.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{
    World, direct,
    model::{KEY, Reply},
    poll,
    service::Fault,
};
use reqwest::{Client, Method, RequestBuilder};
use tokio::{io::AsyncReadExt, net::TcpStream};

const TOKEN: &str = "correct-horse-battery-staple";

struct Monitor {
    world: World,
    address: String,
}

impl Monitor {
    async fn start(token: Option<&str>) -> Self {
        let mut world = World::on(Feishu::default()).await;
        world.set("HERMES_MONITOR_PORT", 0);
        token.inspect(|token| world.set("HERMES_MONITOR_TOKEN", token));
        world.model.script(Reply::priced);
        world.start().await;
        let address = world.monitor_address().await;
        Self { world, address }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        Client::builder().no_proxy().build().unwrap().request(method, format!("http://{}{path}", self.address))
    }

    async fn screen(&self, path: &str) -> String {
        self.request(Method::GET, path).bearer_auth(TOKEN).send().await.unwrap().text().await.unwrap()
    }

    async fn get(&self, path: &str) -> (u16, String) {
        let response = self.request(Method::GET, path).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }
}

#[tokio::test]
async fn a_gateway_that_is_no_node_is_ready_only_while_every_platform_is_connected() {
    let monitor = Monitor::start(None).await;
    assert!(monitor.address.starts_with("127.0.0.1:"));
    assert_eq!(monitor.get("/readyz").await, (200, "ready\nfeishu: connected\n".into()));
    assert_eq!(monitor.get("/").await.0, 404, "there is no page without a token");

    monitor.world.service().change(|state| state.refuse_connections = true);
    monitor.world.service().cut();
    monitor.world.service().until("a refused connection", |state| (state.connections_refused > 0).then_some(())).await;
    let readiness = if monitor.world.postgres.is_some() { 200 } else { 503 };
    assert_eq!([monitor.get("/readyz").await.0, monitor.get("/healthz").await.0], [readiness, 200]);
}

#[tokio::test]
async fn a_platform_whose_settings_are_wrong_shows_as_stopped_everywhere() {
    let mut monitor = Monitor::start(Some(TOKEN)).await;
    monitor.world.set("SLACK_BOT_TOKEN", "xoxb-without-its-app-token");
    monitor.world.restart().await;
    monitor.world.logs_times("monitoring at", 2).await;
    monitor.address = monitor.world.monitor_address().await;
    let (status, verdict) = if monitor.world.postgres.is_some() { (200, "ready") } else { (503, "not ready") };
    assert_eq!(monitor.get("/readyz").await, (status, format!("{verdict}\nfeishu: connected\nslack: stopped\n")));
    let page = monitor.screen("/").await;
    assert!(page.contains("Slack is not connected") && page.contains("SLACK_APP_TOKEN"), "{page}");
    monitor.world.tell("/status", "SLACK_APP_TOKEN").await;
}

#[tokio::test]
async fn metrics_count_messages_and_tokens_and_name_nobody() {
    let monitor = Monitor::start(None).await;
    monitor.world.say(direct("stranger", "hello"));
    monitor.world.ask("Q1").await;
    let (_, metrics) = monitor.get("/metrics").await;
    for line in [
        r#"hermes_messages_total{platform="feishu",outcome="accepted"} 1"#,
        r#"hermes_messages_total{platform="feishu",outcome="stranger"} 1"#,
        r#"hermes_turns_total{outcome="answered"} 1"#,
        r#"model="test-model",kind="cached"} 450"#,
        r#"hermes_connected{platform="feishu"} 1"#,
        r#"hermes_inbox{state="queued"} 0"#,
    ] {
        assert!(metrics.contains(line), "{line}\n{metrics}");
    }
    assert!(["owner", "stranger"].iter().all(|name| !metrics.contains(&monitor.world.user_id(name))));
}

#[tokio::test]
async fn the_page_needs_its_token_and_changes_nothing() {
    let monitor = Monitor::start(Some(TOKEN)).await;
    let (get, status) =
        (|path| monitor.request(Method::GET, path), async |it: RequestBuilder| it.send().await.unwrap().status());
    for path in ["/", "/metrics"] {
        assert_eq!(status(get(path)).await, 401);
        assert_eq!(status(get(path).query(&[("token", TOKEN)])).await, 401);
        assert_eq!(status(get(path).bearer_auth(format!("{TOKEN}x"))).await, 401);
        assert_eq!(status(get(path).basic_auth(TOKEN, Some(""))).await, 401);
        assert_eq!(status(get(path).bearer_auth(TOKEN)).await, 200);
        assert_eq!(status(get(path).basic_auth("anybody", Some(TOKEN))).await, 200);
    }
    assert_eq!(status(monitor.request(Method::POST, "/").bearer_auth(TOKEN)).await, 405);
    assert_eq!(monitor.get("/healthz").await.0, 200);
    assert!(!monitor.world.log().contains(TOKEN));
}

#[tokio::test]
async fn a_token_that_was_changed_stops_working() {
    let mut monitor = Monitor::start(None).await;
    let status = async |monitor: &Monitor, token| {
        monitor.request(Method::GET, "/").bearer_auth(token).send().await.unwrap().status()
    };
    for token in [TOKEN, "another-token-that-is-long"] {
        monitor.world.write(".env", format!("HERMES_MONITOR_TOKEN={token}\n"));
        poll("the token to work", async || (status(&monitor, token).await == 200).then_some(())).await;
    }
    assert_eq!(status(&monitor, TOKEN).await, 401);
    monitor.world.stop().await;
}

#[tokio::test]
async fn the_page_shows_an_undelivered_answer_as_such_and_names_notes_that_it_cannot_read() {
    let monitor = Monitor::start(Some(TOKEN)).await;
    std::fs::create_dir_all(monitor.world.home().join("memories/USER.md")).unwrap();
    monitor.world.fail_sends([Some(Fault::ServerError); 1000]);
    monitor.world.say("Q1");
    monitor.world.platform().attempted("A1").await;
    let page = monitor.screen("/messages").await + monitor.screen("/memory").await.as_str();
    assert!(page.contains("answered, but not delivered") && page.contains("cannot read"), "{page}");
    assert!(monitor.world.cli(&["mind"]).await.contains("cannot read"));
}

#[tokio::test]
async fn the_page_shows_peoples_text_as_text_and_no_secret() {
    let monitor = Monitor::start(Some(TOKEN)).await;
    let world = &monitor.world;
    world.write("memories/MEMORY.md", format!("<i>note</i> {KEY}"));
    world.job("<i>job</i>", "every 9h", "Q1", &[]).await;
    world.cli(&["cron", "run", "<i>job</i>"]).await;
    world.ask("<i>words</i> {{ 6 * 7 }} Q2").await;

    let response = monitor.request(Method::GET, "/").bearer_auth(TOKEN).send().await.unwrap();
    assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
    let mut pages = String::new();
    for path in ["/", "/messages", "/jobs", "/memory", "/skills", "/usage"] {
        pages.push_str(&monitor.screen(path).await);
    }
    for part in ["&lt;i&gt;note", "&lt;i&gt;job", "&lt;i&gt;words", "{{ 6 * 7 }}", "delivered", "translate", "$0.02"] {
        assert!(pages.contains(part), "{part}\n{pages}");
    }
    assert!(["<i>", KEY, TOKEN].iter().all(|part| !pages.contains(part)));
}

#[tokio::test]
async fn the_token_shows_no_conversation_task_or_setting_and_signs_nobody_in() {
    let mut monitor = Monitor::start(Some(TOKEN)).await;
    monitor.world.stop().await;
    monitor.world.start_with_dashboard().await;
    monitor.address = monitor.world.monitor_address().await;
    let world = &monitor.world;
    world.job("news", "every 9h", "a walrus Q1", &[]).await;
    world.cli(&["cron", "run", "news"]).await;
    world.ask(direct("member", &format!("Q2 {} walrus", "and so on ".repeat(10)))).await;
    let job = format!("/jobs/{}", world.tables().texts("SELECT id FROM jobs")[0]);
    for path in [&job, "/messages?show=runs", "/messages/1", "/messages/2"] {
        let page = monitor.screen(path).await;
        assert!(!page.contains("walrus") && !page.contains(r#"method="post""#), "{path}: {page}");
    }
    assert!(monitor.screen("/messages?q=absent").await.contains("Q2"), "nor does a search tell of the rest");
    for path in ["/chat", "/chat/sessions", "/people", "/outbox", "/settings", "/skills/translate", "/jobs/new"] {
        assert_eq!(monitor.request(Method::GET, path).bearer_auth(TOKEN).send().await.unwrap().status(), 404, "{path}");
    }
    assert_eq!(world.visitor().request("/").bearer_auth(TOKEN).send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn a_result_that_missed_a_chat_shows_as_not_delivered_everywhere_also_once_it_is_dropped() {
    let monitor = Monitor::start(Some(TOKEN)).await;
    let world = &monitor.world;
    world.job("news", "every 9h", "Q1", &["--deliver", &world.target("team")]).await;
    world.fail_sends([Some(Fault::Forbidden)]);
    assert_eq!(world.run(&["cron", "run", "news"]).await.code, 1);
    for _ in ["failed", "dropped"] {
        let page = monitor.screen("/jobs").await;
        assert!(page.contains(r#"<span class="tag bad">ok, not delivered"#), "{page}");
        for command in [&["mind"][..], &["cron", "list"], &["cron", "runs"]] {
            assert!(world.cli(command).await.contains("ok, not delivered"), "{command:?}");
        }
        world.cli(&["outbox", "drop", "--all"]).await;
    }
    world.cli(&["cron", "skip", "news"]).await;
    assert_eq!(world.json(&["mind"]).await["jobs"][0]["last_run"]["summary"], "skipped");
}

#[tokio::test]
async fn callers_who_say_nothing_are_hung_up_on_and_hold_up_no_chat() {
    let monitor = Monitor::start(None).await;
    let mut callers = Vec::new();
    for _ in 0..40 {
        callers.push(TcpStream::connect(&monitor.address).await.unwrap());
    }
    monitor.world.ask("Q1").await;
    assert_eq!(callers[0].read(&mut [0]).await.unwrap(), 0);
    assert_eq!(monitor.get("/healthz").await.0, 200);
}

#[tokio::test]
async fn a_listener_that_cannot_be_had_as_set_starts_nothing() {
    let mut world = World::on(Feishu::default()).await;
    let taken = world.platform().origin.rsplit(':').next().unwrap().to_owned();
    for (port, token, complaint) in
        [("web", TOKEN, "must be a port"), ("0", "short", "16"), (&taken, TOKEN, "cannot listen")]
    {
        world.set("HERMES_MONITOR_PORT", port);
        world.set("HERMES_MONITOR_TOKEN", token);
        let output = world.run(&["gateway", "run"]).await;
        assert!(output.code == 1 && output.stderr.contains(complaint), "{}", output.stderr);
    }
}
