//! The routes that manage sessions and jobs.

use hermes_test_world::api::{Answer, Events};
use reqwest::Method;
use serde_json::json;

use super::started;

#[tokio::test]
async fn a_session_is_made_continued_forked_and_erased() {
    let (world, api) = started().await;
    let made = api.post("/api/sessions", json!({"id": "mine", "title": "周报"})).await;
    assert_eq!((made.status, &made.json["session"]["title"]), (201, &json!("周报")));
    assert_eq!(api.post("/api/sessions", json!({"id": "mine"})).await.error(), (409, "session_exists"));
    world.model.use_tools([("Q1", "terminal", json!({"command": "echo hi"}))]);
    let answer = api.post("/api/sessions/mine/chat", json!({"message": "Q1 walrus"})).await.json;
    assert_eq!((&answer["message"]["content"], &answer["session_id"]), (&json!("A1"), &made.json["session"]["id"]));

    let fork = api.post("/api/sessions/mine/fork", json!({})).await.json;
    let fork = format!("/api/sessions/{}", fork["session"]["id"].as_str().unwrap());
    let request = api.request(Method::POST, &format!("{fork}/chat/stream")).json(&json!({"message": "Q2"}));
    assert!(Events::of(request).await.rest().await.iter().any(|event| event["content"] == "A2"));
    assert!(world.model.last("Q2").transcript().contains("walrus"));

    let messages = api.get("/api/sessions/mine/messages").await.json;
    let roles: Vec<_> = messages["data"].as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant"]);
    assert_eq!(messages["data"][0]["content"], "Q1 walrus");
    assert_eq!(messages["data"][1]["tool_calls"][0]["function"]["name"], "terminal");
    let page = api.get("/api/sessions?limit=1&offset=1&source=api_server").await.json;
    assert_eq!((&page["data"][0]["title"], &page["has_more"]), (&json!("周报"), &json!(false)));

    for path in ["/api/sessions/mine", &fork] {
        assert_eq!(Answer::to(api.request(Method::DELETE, path)).await.json["deleted"], true);
        assert_eq!(api.get(path).await.error(), (404, "session_not_found"));
    }
    assert!(!world.database_contains("walrus"));
}

#[tokio::test]
async fn a_job_is_made_changed_paused_run_and_removed() {
    let (world, api) = started().await;
    let made = api.post("/api/jobs", json!({"name": "早报", "schedule": "每天早上九点", "prompt": "Q1"})).await.json;
    assert_eq!((&made["job"]["deliver"], &made["job"]["enabled"]), (&json!("local"), &json!(true)), "{made}");
    let job = format!("/api/jobs/{}", made["job"]["id"].as_str().unwrap());

    let changed = Answer::to(api.request(Method::PATCH, &job).json(&json!({"prompt": "Q2", "enabled": false}))).await;
    assert_eq!(changed.json["job"]["state"], "paused");
    assert_eq!(api.get("/api/jobs").await.json["jobs"], json!([]));
    assert_eq!(api.get("/api/jobs?include_disabled=true").await.json["jobs"][0]["name"], "早报");
    assert_eq!(api.post(&format!("{job}/resume"), json!({})).await.json["job"]["enabled"], true);
    api.post(&format!("{job}/run"), json!({})).await;
    world.model.asked("Q2").await;

    let refused = api.post("/api/jobs", json!({"schedule": "whenever", "prompt": "Q3"})).await;
    assert!(refused.status == 400 && refused.json["error"].as_str().unwrap().contains("whenever"), "{}", refused.json);
    assert_eq!(Answer::to(api.request(Method::DELETE, &job)).await.json["ok"], true);
    assert_eq!(api.get(&job).await.status, 404);
}

#[tokio::test]
async fn erasing_a_session_stops_the_runs_that_wait_in_it() {
    let (world, api) = started().await;
    let api = api.with("x-hermes-session-id", "mine");
    world.model.hold("Q1");
    let runs = [api.run("Q1").await, api.run("Q2").await];
    world.model.asked("Q1").await;
    Answer::to(api.request(Method::DELETE, "/api/sessions/mine")).await;
    for run in runs {
        assert_eq!(api.get(&run).await.json["status"], "cancelled");
    }
    assert_eq!(world.tables().count("sessions"), 0);
}
