//! From a delivery that was taken to its message in a chat.

use hermes_test_world::{MULTIPLEX, service::Fault};
use serde_json::json;

use super::sender::{SECRET, config, outcome, post, signed, started_with, world_with};

#[tokio::test]
async fn a_kill_during_a_turn_loses_and_doubles_nothing_and_the_redelivery_is_dropped() {
    let mut world = started_with(json!({"in": {"prompt": "Look at {title}", "deliver": "telegram"}})).await;
    let (id, body) = ([("X-GitHub-Delivery", "72d3162e")], json!({"title": "Q1"}));
    world.model.hold("Q1");
    assert_eq!(outcome(signed(&world, "in", &id, &body).await), "202 accepted");
    world.model.asked("Q1").await;

    world.kill_and_restart().await;
    world.logs_times("webhooks at", 2).await;
    assert_eq!(outcome(signed(&world, "in", &id, &body).await), "200 duplicate id");
    world.model.release();
    world.shows("owner", "A1").await;

    signed(&world, "in", &[], json!({"title": "Q2"})).await;
    world.shows("owner", "A2").await;
    assert_eq!(world.answers("owner"), [1, 2]);
}

#[tokio::test]
async fn a_message_without_a_model_waits_for_its_platform_and_goes_once() {
    let route = json!({"deliver": "telegram", "deliver_only": true, "prompt": "**{host}** is down"});
    let mut world = started_with(json!({"in": route})).await;
    let id = [("X-Request-ID", "1")];
    world.fail_sends([Some(Fault::RateLimit); 60]);
    assert_eq!(outcome(signed(&world, "in", &id, "host=%E5%8C%97%E4%BA%AC").await), "202 accepted");
    world.stop().await;
    world.service().change(|state| state.faults.clear());
    world.start().await;
    world.logs_times("webhooks at", 2).await;
    world.shows("owner", "北京").await;
    assert_eq!(outcome(signed(&world, "in", &id, "host=again").await), "200 duplicate id");

    world.fail_sends([Some(Fault::Forbidden)]);
    assert_eq!(signed(&world, "in", &[], "host=refused").await.0, 502);
    assert_eq!(outcome(signed(&world, "in", &[], "host=last").await), "200 delivered");
    assert_eq!(world.sent_to("owner").len(), 2);
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn events_filters_and_a_script_decide_what_is_sent_from_a_body_in_any_form() {
    let route = json!({
        "events": "push", "filters": [{"field": "who", "in_file": "people.txt"}], "script": "shape.py",
        "deliver": "telegram", "deliver_only": true, "prompt": "{who} {script_output}",
    });
    let mut world = world_with(json!({"in": route})).await;
    world.lift_rate_limits();
    world.write("people.txt", "\u{feff}小明\r\n\r\nquiet\r\nbroken\r\nother\r\n");
    let script = "import json, os, sys\nwho = json.load(sys.stdin)['who']\nassert who != 'broken', 'walrus'\n\
                  print({'quiet': '[SILENT]', 'other': '{\"who\": \"new\", \"script_output\": 1}'}\
                  .get(who, os.environ['HERMES_WEBHOOK_EVENT_TYPE']))\n";
    world.write("scripts/shape.py", script);
    world.start().await;

    let push = |who: &str| json!({"type": "push", "who": who}).to_string();
    let in_utf16 = format!("\u{feff}{}", push("小明")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (body, expected) in [
        (json!({"type": "star", "who": "小明"}).to_string().into_bytes(), "200 ignored event"),
        (push("stranger").into(), "200 ignored filter"),
        (push("quiet").into(), "200 ignored script"),
        (push("broken").into(), "503 error"),
        (in_utf16, "200 delivered"),
        ("payload=%7B%22type%22%3A%22push%22%2C%22who%22%3A%22other%22%7D".into(), "200 delivered"),
    ] {
        assert_eq!(outcome(post(&world, "in", &[("X-Gitlab-Token", SECRET)], body).await), expected);
    }
    world.logs("walrus").await;
    assert_eq!(world.sent_to("owner").iter().map(|sent| &*sent.text).collect::<Vec<_>>(), ["小明 push", "new 1"]);
}

#[tokio::test]
async fn a_route_reaches_only_the_agent_that_it_is_for() {
    let mut world = world_with(json!({})).await;
    let routes = json!({"main": {"prompt": "Q1"}, "lent": {"prompt": "Q2", "profile": "work"}});
    world.write("config.yaml", config(json!({ "routes": routes })) + MULTIPLEX);
    let mut work = world.profile("work").await;
    work.set("WEBHOOK_ENABLED", true);
    work.write("webhook_subscriptions.json", json!({"own": {"prompt": "Q3", "secret": SECRET}}).to_string());
    world.start().await;

    for (path, status) in [
        ("/p/work/webhooks/main", 404),
        ("/p/nobody/webhooks/main", 404),
        ("lent", 404),
        ("own", 404),
        ("/p/default/webhooks/main", 202),
        ("/p/work/webhooks/lent", 202),
        ("/p/work/webhooks/own", 202),
    ] {
        assert_eq!(signed(&world, path, &[], "{}").await.0, status, "{path}");
    }
    tokio::join!(world.model.asked("Q1"), work.model.asked("Q2"), work.model.asked("Q3"));
    assert!(work.model.calls("Q1").is_empty() && world.model.calls("Q2").is_empty());
}

#[tokio::test]
async fn what_a_script_ignores_does_not_use_up_the_rate() {
    let mut world = world_with(json!({})).await;
    world.write("config.yaml", config(json!({"rate_limit": 1, "routes": {"in": {"script": "keep.sh"}}})));
    world.write("scripts/keep.sh", "grep keep || true\n");
    world.start().await;

    for (body, expected) in
        [("a", "200 ignored script"), ("b", "200 ignored script"), ("keep", "202 accepted"), ("keep", "429 error")]
    {
        assert_eq!(outcome(signed(&world, "in", &[], body).await), expected);
    }
}

#[tokio::test]
async fn a_body_is_utf_8_unless_it_says_otherwise_and_a_cut_character_costs_only_itself() {
    let world = started_with(json!({"in": {"deliver": "telegram", "deliver_only": true, "prompt": "{m}"}})).await;
    let cut = [r#"{"m": "磁盘已满"#.as_bytes(), &"了".as_bytes()[..2], br#""}"#].concat();
    let in_gbk = encoding_rs::GBK.encode(r#"{"m": "北京"}"#).0.into_owned();
    for (body, content_type, shown) in [
        (cut, "application/json", "磁盘已满\u{fffd}"),
        (br#"{"m": "\ud83d\ude00\\ud83d\ud83d"}"#.into(), "", "😀\\ud83d\u{fffd}"),
        (in_gbk, "application/json; charset=\"GBK\"", "北京"),
    ] {
        post(&world, "in", &[("X-Gitlab-Token", SECRET), ("Content-Type", content_type)], body).await;
        assert_eq!(world.sent_to("owner").last().unwrap().text, shown);
    }
    assert_eq!(signed(&world, "in", &[("Content-Encoding", "gzip")], "\x1f").await.0, 400);
}
