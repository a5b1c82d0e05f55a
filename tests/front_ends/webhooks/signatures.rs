//! Who may deliver, how often, and what counts as a repeat.

use serde_json::{Value, json};

use super::sender::{SECRET, config, hmac, origin, outcome, post, signed, started_with, world_with};

fn relay() -> Value {
    json!({"deliver": "telegram", "deliver_only": true, "prompt": "got {text}"})
}

#[tokio::test]
async fn githubs_documented_example_and_each_other_scheme_verify_and_a_forgery_does_not() {
    let world = started_with(json!({"in": relay()})).await;
    assert!(origin(&world).await.starts_with("http://127.0.0.1:"));
    let example = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let body = "Hello, World!";
    let seconds = jiff::Timestamp::now().as_second();
    let [now, old] = [seconds, seconds - 400].map(|time| time.to_string());
    let [plain, timed, stale] = [body.into(), format!("{now}.{body}"), format!("{old}.{body}")].map(|text| hmac(&text));

    for headers in [
        vec![("X-Hub-Signature-256", example)],
        vec![("X-Gitlab-Token", SECRET)],
        vec![("X-Webhook-Signature", &plain)],
        vec![("X-Webhook-Signature-V2", &timed), ("X-Webhook-Timestamp", &now)],
    ] {
        assert!(post(&world, "in", &headers, body).await.0 < 300, "{headers:?}");
    }
    for headers in [
        vec![],
        vec![("X-Hub-Signature-256", timed.as_str())],
        vec![("X-Hub-Signature-256", "sha256=")],
        vec![("X-Gitlab-Token", "It's a Secret")],
        vec![("X-Webhook-Signature-V2", &stale), ("X-Webhook-Timestamp", &old)],
        vec![("X-Webhook-Signature-V2", &timed), ("X-Webhook-Signature", &plain)],
    ] {
        assert_eq!(post(&world, "in", &headers, body).await.0, 401, "{headers:?}");
    }
    world.all_sent().await;
    assert_eq!(world.text("owner").matches("got Hello, World!").count(), 4);
    assert!(world.model.calls("").is_empty() && !world.log().contains(SECRET));
}

#[tokio::test]
async fn signatures_of_the_svix_package_verify_once_and_only_while_they_are_recent() {
    let secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
    let world = started_with(json!({"in": {"secret": secret, "prompt": "Q1 {data}"}})).await;
    let body = r#"{"type": "mail.received", "data": "你好"}"#;
    for (id, age, sent, extra_id, expected) in [
        ("msg_1", "0", body, "a", "202 accepted"),
        ("msg_1", "60", body, "b", "200 duplicate id"),
        ("msg_2", "0", body, "a", "202 accepted"),
        ("msg_3", "400", body, "c", "401 error"),
        ("msg_4", "0", "{}", "d", "401 error"),
    ] {
        let made: Value =
            serde_json::from_str(&world.run_client("svix_signer.py", &[secret, id, body, age]).await).unwrap();
        let made = made.as_object().unwrap().iter().map(|(name, value)| (name.as_str(), value.as_str().unwrap()));
        let headers: Vec<_> = made.chain([("X-GitHub-Delivery", extra_id)]).collect();
        assert_eq!(outcome(post(&world, "in", &headers, sent).await), expected, "{id}");
    }
    world.logs_times("webhook in: the answer is: A1", 2).await;
}

#[tokio::test]
async fn a_replay_under_another_id_is_dropped_but_a_sender_may_say_the_same_thing_twice() {
    let world = started_with(json!({"in": {"prompt": "Q1"}, "other": {"prompt": "Q2"}})).await;
    let github = |id| vec![("X-GitHub-Delivery", id)];
    for (route, headers, body, expected) in [
        ("in", github("1"), "push", "202 accepted"),
        ("in", github("1"), "changed", "200 duplicate id"),
        ("in", github("2"), "push", "200 duplicate body"),
        ("in", vec![], "push", "200 duplicate body"),
        ("other", github("1"), "push", "202 accepted"),
        ("in", vec![], "backup done", "202 accepted"),
        ("in", vec![], "backup done", "202 accepted"),
        ("in", vec![("X-Request-ID", "3")], "backup done", "202 accepted"),
        ("in", vec![("X-Request-ID", "3")], "backup done", "200 duplicate id"),
    ] {
        assert_eq!(outcome(signed(&world, route, &headers, body).await), expected, "{headers:?} {body}");
    }

    let now = jiff::Timestamp::now().as_second().to_string();
    let signature = hmac(&format!("{now}.timed"));
    let send = async |id| {
        let headers = [("X-Webhook-Signature-V2", &*signature), ("X-Webhook-Timestamp", &now), ("X-Request-ID", id)];
        outcome(post(&world, "in", &headers, "timed").await)
    };
    let mut at_once = futures_util::future::join_all(["a", "b", "c"].map(send)).await;
    at_once.sort();
    assert_eq!(at_once, ["200 duplicate body", "200 duplicate body", "202 accepted"]);
}

#[tokio::test]
async fn only_new_signed_deliveries_use_up_a_routes_rate_and_bad_requests_are_told_why() {
    let mut world = world_with(json!({})).await;
    let routes =
        json!({"in": {"events": ["unknown"]}, "off": {"enabled": false}, "open": {"secret": "INSECURE_NO_AUTH"}});
    world.write("config.yaml", config(json!({"rate_limit": 1, "max_body_bytes": 100, "routes": routes})));
    world.start().await;

    for (answer, status, cause) in [
        (post(&world, "in", &[], "{}").await, 401, "not signed"),
        (signed(&world, "in", &[], "x".repeat(101)).await, 413, "max_body_bytes"),
        (signed(&world, "in", &[], "{\"a\": ").await, 400, "not valid JSON"),
        (signed(&world, "in", &[], r#"{"type": "other"}"#).await, 200, "ignored"),
        (signed(&world, "off", &[], "{}").await, 403, "disabled"),
        (signed(&world, "gone", &[], "{}").await, 404, "no such route"),
        (signed(&world, "%ff", &[], "{}").await, 404, "UTF-8"),
        (signed(&world, "/health", &[], "{}").await, 405, "GET"),
        (signed(&world, "in", &[("X-Request-ID", "1")], "{}").await, 202, "accepted"),
        (signed(&world, "in", &[("X-Request-ID", "1")], "{}").await, 200, "duplicate"),
        (signed(&world, "in", &[("X-Request-ID", "2")], "{}").await, 429, "rate_limit"),
        (post(&world, "open", &[("Origin", "https://example.com")], "{}").await, 403, "this machine"),
        (post(&world, "open", &[], "{}").await, 202, "accepted"),
    ] {
        assert!(answer.0 == status && answer.1.to_string().contains(cause), "{answer:?} for {status} {cause}");
    }
    let client = hermes_adapter::net::Net::new(&Default::default(), "").unwrap().http().unwrap();
    let health = client.get(format!("{}/health", origin(&world).await)).send().await.unwrap();
    assert_eq!(health.json::<Value>().await.unwrap(), json!({"status": "ok", "platform": "webhook"}));
}
