//! What each key and each forwarded user may do, and what they cannot see.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    MULTIPLEX, World,
    api::{API_KEY, Api},
    files::PNG,
    model::Reply,
};
use serde_json::json;

use super::{delete_on_q9, started, times_run};

async fn new_key(world: &World, api: &Api, arguments: &[&str]) -> Api {
    api.with_key(&world.cli(&[&["api-key", "create"], arguments].concat()).await)
}

fn as_user(api: &Api, id: &str, role: &str) -> Api {
    api.with("x-openwebui-user-id", id).with("x-openwebui-user-role", role)
}

/// As Open WebUI names a user if it has a secret to sign with.
fn with_token(api: &Api, role: &str) -> Api {
    let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"sub": "ann", "role": role}).to_string());
    api.with("x-openwebui-user-jwt", &format!("e30.{claims}.c2ln"))
}

#[tokio::test]
async fn only_an_owners_key_has_the_shell_and_the_owners_memory_and_no_header_changes_that() {
    let (world, api) = started().await;
    world.write("memories/MEMORY.md", "The safe's code is walrus.");
    let member = new_key(&world, &api, &["app"]).await;
    let owner = new_key(&world, &api, &["laptop", "--owner"]).await;
    for (number, (api, is_owner)) in (1..).zip([
        (api.clone(), true),
        (owner, true),
        (as_user(&api, "ann", "admin"), true),
        (as_user(&api, "bo", "user"), false),
        (with_token(&api, "admin"), true),
        (with_token(&api, "user"), false),
        (with_token(&member, "admin"), false),
        (api.with("x-hermes-session-key", "agent:main:web:42"), false),
        (member.clone(), false),
        (as_user(&member, "ann", "admin"), false),
        (member.with("x-hermes-session-key", "../default"), false),
    ]) {
        let question = format!("Q{number}");
        api.chat(&[&question]).await;
        let call = world.model.last(&question);
        assert_eq!([call.tools().contains(&"terminal"), call.system().contains("walrus")], [is_owner; 2], "{question}");
        assert_eq!(api.get("/health/detailed").await.status, if is_owner { 200 } else { 403 });
    }
}

#[tokio::test]
async fn keys_and_forwarded_users_share_no_memory_session_run_or_job() {
    let (world, api) = started().await;
    let (ann, bo) = (as_user(&api, "ann", "user"), as_user(&api, "bo", "user"));
    let app = new_key(&world, &api, &["app"]).await;
    world.model.use_tools([("Q1", "memory", json!({"action": "add", "target": "user", "content": "Has a walrus."}))]);
    let run = ann.with("idempotency-key", "k").with("x-hermes-session-id", "same").run("Q1").await;
    ann.events(&run).await.until("run.completed").await;
    let session = ann.get(&run).await.json["session_id"].as_str().unwrap().to_owned();
    let job = ann.post("/api/jobs", json!({"schedule": "every day at 9am", "prompt": "Q8"})).await.json;
    let job = format!("/api/jobs/{}", job["job"]["id"].as_str().unwrap());

    for (question, other) in [("Q2", &bo), ("Q3", &app), ("Q4", &as_user(&app, "ann", "user")), ("Q5", &api)] {
        other.with("idempotency-key", "k").with("x-hermes-session-id", "same").chat(&[question]).await;
        other.with("x-hermes-session-id", &session).chat(&[question]).await;
        other.chat(&["Q1", "A1", question]).await;
        assert!(world.model.calls(question).iter().all(|call| !call.json.to_string().contains("walrus")));
        for path in [run.clone(), format!("{run}/events")] {
            assert_eq!(other.get(&path).await.status, 404, "{path}");
        }
        assert_eq!(other.post(&format!("{run}/stop"), json!({})).await.status, 404);
        assert!(!other.get("/api/sessions").await.json.to_string().contains(&session));
    }
    let fresh = as_user(&api, "cy", "user");
    assert_eq!(fresh.get(&format!("/api/sessions/{session}/messages")).await.status, 404);
    assert_eq!(fresh.post(&format!("/api/sessions/{session}/fork"), json!({})).await.status, 404);
    assert_eq!((bo.get(&job).await.status, api.get(&job).await.status), (404, 200));

    world.write("memories/MEMORY.md", "The safe's code is narwhal.");
    ann.post(&format!("{job}/run"), json!({})).await;
    let prompt = world.model.asked("Q8").await.system().to_owned();
    assert!(prompt.contains("walrus") && !prompt.contains("narwhal"), "a member's job has the member's memory");
}

#[tokio::test]
async fn naming_new_users_gets_a_key_no_new_budget() {
    let mut world = World::empty().await;
    world.write("config.yaml", "budgets: {per_member: {tokens: 500}}");
    let api = world.start_api().await;
    world.model.script(Reply::priced);
    let app = new_key(&world, &api, &["app"]).await;
    assert_eq!(as_user(&app, "ann", "user").chat(&["Q1"]).await.json["usage"]["total_tokens"], 1000);
    for text in ["Q2", "### Task: Q2"] {
        assert_eq!(as_user(&app, "bo", "user").chat(&[text]).await.error(), (429, "insufficient_quota"));
    }
    let picture =
        json!({"type": "input_image", "image_url": format!("data:image/png;base64,{}", BASE64_STANDARD.encode(PNG))});
    assert_eq!(app.post("/v1/runs", json!({"input": [{"role": "user", "content": [picture]}]})).await.status, 429);
    let files = walkdir::WalkDir::new(world.home().join("files")).into_iter().flatten();
    assert_eq!((world.tables().count("sessions"), files.filter(|it| it.file_type().is_file()).count()), (1, 0));
    for other in [new_key(&world, &api, &["other"]).await, as_user(&api, "ann", "user"), as_user(&api, "bo", "user")] {
        assert_eq!(other.chat(&["Q3"]).await.text(), "A3");
    }
}

#[tokio::test]
async fn a_members_risky_call_goes_to_an_owner_and_the_member_cannot_approve_it() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", "members: {grants: {'api_server:app': [terminal]}}");
    let api = world.start_api().await;
    let app = new_key(&world, &api, &["app"]).await;
    world.ask("Q1").await;
    delete_on_q9(&world);
    let run = app.run("Q9").await;
    let mut events = app.events(&run).await;
    events.until("approval.request").await;
    assert_eq!(app.post(&format!("{run}/approval"), json!({"choice": "once"})).await.error(), (403, "not_an_owner"));

    world.shows("owner", "rm -rf 数据").await;
    world.say("/deny");
    events.until("run.completed").await;
    assert_eq!(times_run(&world), 0);
}

#[tokio::test]
async fn a_revoked_key_is_shut_out_at_once_and_its_name_is_not_given_away_by_accident() {
    let (world, api) = started().await;
    let secret = world.cli(&["api-key", "create", "app"]).await;
    let app = api.with_key(&secret);
    let session = app.chat(&["Q1"]).await.session().to_owned();
    assert!(!world.database_contains(secret.trim()) && !world.cli(&["api-key", "list"]).await.contains(secret.trim()));
    let reply = world.model.stream_reply();
    app.run("Q2").await;
    world.model.asked("Q2").await;
    world.cli(&["api-key", "revoke", "app"]).await;
    reply.cancelled().await;
    assert_eq!(app.get("/v1/models").await.error(), (401, "invalid_api_key"));

    for name in ["app", "default", "a/b"] {
        assert_eq!(world.run(&["api-key", "create", name]).await.code, 1, "{name}");
    }
    let successor = new_key(&world, &api, &["app", "--replace"]).await;
    assert_eq!(successor.get(&format!("/api/sessions/{session}")).await.status, 200);
    assert_eq!(app.get("/v1/models").await.status, 401);
}

#[tokio::test]
async fn a_profile_is_reached_only_with_its_own_key() {
    const OWN_KEY: &str = "the-work-key-0123456789";
    let mut world = World::empty().await;
    world.write("config.yaml", MULTIPLEX);
    let mut work = world.profile("work").await;
    work.set("API_SERVER_KEY", OWN_KEY);
    let mut api = world.start_api().await;
    assert_eq!(api.with_key(OWN_KEY).get("/v1/models").await.status, 401);
    assert_eq!(api.get("/p/nobody/v1/models").await.status, 401);

    api.origin += "/p/work";
    assert_eq!(api.with_key(API_KEY).get("/v1/models").await.status, 401);
    let api = api.with_key(OWN_KEY);
    assert_eq!(api.get("/v1/models").await.json["data"][0]["id"], "work");
    assert_eq!(api.chat(&["Q1"]).await.text(), "A1");
    assert_eq!((work.model.calls("Q1").len(), world.model.calls("Q1").len()), (1, 0));
}

#[tokio::test]
async fn a_key_that_is_an_owner_no_longer_cannot_read_what_it_was_told_as_one() {
    let (world, api) = started().await;
    let owner = new_key(&world, &api, &["laptop", "--owner"]).await;
    let run = owner.run("Q1").await;
    owner.events(&run).await.until("run.completed").await;
    let member = new_key(&world, &api, &["laptop", "--replace"]).await;
    assert_eq!(member.get(&run).await.status, 404);
    assert_eq!(
        member
            .post("/v1/runs", json!({"input": "Q2", "previous_response_id": run.strip_prefix("/v1/runs/")}))
            .await
            .status,
        404
    );
}

#[tokio::test]
async fn the_users_of_a_further_key_share_its_limits_and_those_of_the_main_key_do_not() {
    let mut world = World::empty().await;
    world.write("config.yaml", "members: {max_jobs: 1}\napi_server: {max_concurrent_runs: 1}");
    let api = world.start_api().await;
    let app = new_key(&world, &api, &["app"]).await;
    let job = json!({"action": "create", "schedule": "every day at 9am", "prompt": "Water the plants"});
    world.model.use_tools([("Q1", "cronjob", job.clone())]);
    world.model.hold("Q2");
    for (key, statuses) in [(&api, (200, 202)), (&app, (400, 429))] {
        let (ann, bo) = (as_user(key, "ann", "user"), as_user(key, "bo", "user"));
        ann.chat(&["Q1"]).await;
        assert!(world.model.result("Q1").contains("reminds nobody"), "{}", world.model.result("Q1"));
        ann.run("Q2").await;
        let second_run = bo.post("/v1/runs", json!({"input": "Q2"})).await;
        assert_eq!((bo.post("/api/jobs", job.clone()).await.status, second_run.status), statuses);
    }
}
