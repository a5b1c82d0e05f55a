//! Wrong requests and settings, and the limits.

use hermes_test_world::{World, api::Answer};
use reqwest::Method;
use serde_json::json;

use super::started;

#[tokio::test]
async fn a_wrong_request_gets_an_error_that_names_its_field_and_costs_nothing() {
    let (world, api) = started().await;
    let with_part = |part| json!({"messages": [{"role": "user", "content": [part]}]}).to_string();
    let picture = |url: &str| with_part(json!({"type": "image_url", "image_url": {"url": url}}));
    for (body, status, cause) in [
        ("{\"messages\": [".into(), 400, "EOF while parsing"),
        ("[]".into(), 400, "body: it must be a JSON object"),
        ("".into(), 400, "missing field `messages`"),
        (r#"{"messages": [], "stream": "yes"}"#.into(), 400, "stream: invalid type"),
        (
            r#"{"messages": [{"role": "assistant", "content": "hi"}]}"#.into(),
            400,
            "must end with a message from the user",
        ),
        (r#"{"messages": [{"role": "king", "content": "hi"}]}"#.into(), 400, "messages[0].role"),
        (with_part(json!({"type": "file", "file": {}})), 400, "messages[0].content[0]: only text and pictures"),
        (picture("file:///etc/hostname"), 400, "`image_url` must be"),
        (picture("data:image/png;base64,aGk="), 400, "picture 1 cannot be used: it is no PNG"),
        (picture(&format!("{}/cat.png", world.model.origin)), 400, "picture 1 cannot be used"),
        (json!({"messages": vec!["hi"; 5001]}).to_string(), 400, "5000 messages"),
        (json!({"messages": [vec![0; 200_000]]}).to_string(), 400, "200000 JSON values"),
        (json!({"messages": ["\\\",".repeat(200_001), {"role": "king"}]}).to_string(), 400, "messages[1].role"),
        (" ".repeat(10_000_001), 413, "10 MB"),
    ] {
        let answer = Answer::to(api.request(Method::POST, "/v1/chat/completions").body(body)).await;
        assert!(
            answer.status == status && answer.json["error"]["message"].as_str().unwrap().contains(cause),
            "{}",
            answer.json
        );
    }
    assert_eq!(api.get("/v1/chat/completions").await.error(), (405, "method_not_allowed"));
    assert_eq!(api.get("/v2").await.error(), (404, "unknown_route"));
    assert_eq!(api.with_key("wrong").get("/v2").await.error(), (401, "invalid_api_key"));
    assert_eq!((world.tables().count("sessions"), world.model.calls("").len()), (0, 0));
}

#[tokio::test]
async fn a_key_that_asks_too_fast_is_slowed_and_no_other_is() {
    let (world, api) = started().await;
    let app = api.with_key(&world.cli(&["api-key", "create", "app"]).await);
    let flood = futures_util::future::join_all((0..16).map(async |_| {
        loop {
            let answer = app.get("/v1/models").await;
            if answer.status != 200 {
                return answer;
            }
        }
    }));
    assert_eq!(flood.await[0].error(), (429, "rate_limit_exceeded"));
    assert_eq!(api.get("/v1/models").await.status, 200);
}

#[tokio::test]
async fn it_listens_on_loopback_and_lets_in_only_the_listed_origins() {
    let mut world = World::empty().await;
    world.set("API_SERVER_CORS_ORIGINS", "https://app.example/");
    let api = world.start_api().await;
    assert!(api.origin.starts_with("http://127.0.0.1:"));
    for (origin, is_allowed) in [("https://app.example", true), ("https://other.example", false)] {
        let preflight = api.with_key("").with("origin", origin).with("access-control-request-method", "POST");
        let response = preflight.request(Method::OPTIONS, "/v1/runs").send().await.unwrap();
        assert_eq!(response.headers().contains_key("access-control-allow-origin"), is_allowed);
    }
}

#[tokio::test]
async fn a_short_key_stops_the_start() {
    let mut world = World::empty().await;
    world.set("API_SERVER_KEY", "secret");
    let output = world.run(&["gateway", "run"]).await;
    assert!(output.code != 0 && output.stderr.contains("API_SERVER_KEY needs at least 16"), "{}", output.stderr);
}

#[tokio::test]
async fn status_and_doctor_know_a_gateway_that_has_only_the_api() {
    let mut world = World::empty().await;
    world.enable_api();
    assert!(world.cli(&["status"]).await.contains("Listener: api_server at 127.0.0.1"));
    assert!(world.run(&["doctor"]).await.stdout.contains("requests come in by the API server"));
}
