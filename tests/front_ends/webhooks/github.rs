//! `github_comment`, against a server that stands in for GitHub's API.

use std::{os::unix::fs::PermissionsExt, sync::Arc};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    routing::get,
};
use hermes_test_world::{World, eventually, model::Reply, serve};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::sender::{signed, world_with};

const TOKEN: &str = "token-of-the-test-0123456789";

/// Each comment has its `issue` and its `body`.
type Comments = Arc<Mutex<Vec<Value>>>;

/// The first comment is stored, and then answered with an error. Issue 404 does not exist.
async fn world_with_github() -> (World, Comments) {
    let post = async |State(comments): State<Comments>,
                      Path(issue): Path<Vec<String>>,
                      headers: HeaderMap,
                      Json(sent): Json<Value>| {
        assert_eq!(headers["authorization"], format!("Bearer {TOKEN}"));
        if issue[2] == "404" {
            return (StatusCode::NOT_FOUND, Json(json!({"message": "Not Found"})));
        }
        let mut comments = comments.lock();
        comments.push(json!({"issue": issue.join(" "), "body": sent["body"]}));
        (if comments.len() == 1 { StatusCode::BAD_GATEWAY } else { StatusCode::CREATED }, Json(json!({})))
    };
    let list = async |State(comments): State<Comments>| Json(comments.lock().clone());
    let comments = Comments::default();
    let routes = Router::new().route("/repos/{owner}/{name}/issues/{number}/comments", get(list).post(post));
    let origin = serve(|_| routes.with_state(comments.clone())).await;
    let route = json!({
        "prompt": "Q1", "deliver": "github_comment", "deliver_allowed": {"repo": ["acme/*", "ann/blog"]},
        "deliver_extra": {"repo": "{repository.full_name}", "pr_number": "{number}"},
    });
    let mut world = world_with(json!({"pr": route})).await;
    world.set("GITHUB_API_URL", origin);
    (world, comments)
}

async fn pull_request(world: &World, repo: &str, number: impl Into<Value>) -> u16 {
    signed(world, "pr", &[], json!({"repository": {"full_name": repo}, "number": number.into()})).await.0
}

#[tokio::test]
async fn an_answer_becomes_one_comment_in_a_listed_repository_though_githubs_answer_is_lost() {
    let (mut world, comments) = world_with_github().await;
    world.set("GH_TOKEN", TOKEN);
    world.model.script(|_| Reply::text("Ask @octocat and &amp;#64;ann about `@cache`."));
    world.start().await;

    for (repo, number) in [("evil/app", "1"), ("acme-evil/app", "1"), ("acme/../evil", "1"), ("acme/app", "1/../2")] {
        assert_eq!(pull_request(&world, repo, number).await, 403, "{repo} {number}");
    }
    assert_eq!(pull_request(&world, "Acme/app", 12).await, 202);
    eventually("the comment", || comments.lock().first().cloned()).await;
    world.all_sent().await;
    assert_eq!(pull_request(&world, "ann/blog", 404).await, 202);
    world.logs("could not deliver to webhook:github:ann/blog#404").await;

    let [comment] = &comments.lock().clone()[..] else { panic!("{:?}", comments.lock()) };
    assert_eq!(comment["issue"], "Acme app 12");
    let body = comment["body"].as_str().unwrap();
    assert!(body.starts_with("Ask @\u{200b}octocat and &amp;#64;ann about `@cache`.\n\n<!--"), "{body}");
    assert!(world.cli(&["outbox"]).await.contains("ann/blog#404"));
}

#[tokio::test]
async fn a_comment_waits_across_a_kill_until_gh_is_logged_in() {
    let (mut world, comments) = world_with_github().await;
    let gh = world.workdir().join("gh");
    let install = |script: &str| {
        std::fs::write(&gh, format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(&gh, std::fs::Permissions::from_mode(0o755)).unwrap();
    };
    install("exit 1");
    world.set("PATH", format!("{}:{}", world.workdir().display(), std::env::var("PATH").unwrap()));
    world.start().await;
    assert_eq!(pull_request(&world, "acme/app", 1).await, 202);
    world.logs("set GH_TOKEN, or run `gh auth login`").await;

    world.kill().await;
    install(&format!("[ \"$1 $2\" = 'auth token' ] && echo {TOKEN}"));
    world.start().await;
    world.all_sent().await;
    assert_eq!((comments.lock().len(), world.model.calls("Q1").len()), (1, 1));
}
