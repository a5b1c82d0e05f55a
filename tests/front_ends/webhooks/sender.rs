//! Starts a gateway with routes, and posts to them.

use hermes_adapter::{Vars, net::Net};
use hermes_telegram_fake::Telegram;
use hermes_test_world::World;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// The secret of GitHub's documented example.
pub(super) const SECRET: &str = "It's a Secret to Everybody";

/// Its home chat is the owner's. Nothing is started.
pub(super) async fn world_with(routes: Value) -> World {
    let mut world = World::with_home_chat(Telegram::default()).await;
    for (name, value) in [("WEBHOOK_ENABLED", "true"), ("WEBHOOK_PORT", "0"), ("WEBHOOK_SECRET", SECRET)] {
        world.set(name, value);
    }
    world.write("config.yaml", config(json!({ "routes": routes })));
    world
}

pub(super) async fn started_with(routes: Value) -> World {
    let mut world = world_with(routes).await;
    world.start().await;
    world
}

/// A `config.yaml` with these keys under `platforms.webhook.extra`. Further lines may follow it.
pub(super) fn config(extra: Value) -> String {
    format!("platforms: {}\n", json!({"webhook": {"extra": extra}}))
}

/// Where the listener is since the latest start.
pub(super) async fn origin(world: &World) -> String {
    let line = world.logs_times("webhooks at", world.log().matches("webhooks at").count().max(1)).await;
    line.rsplit_once(' ').unwrap().1.to_owned()
}

/// Gives the status and the body of the answer. A `path` without a slash is a route's name.
pub(super) async fn post(
    world: &World,
    path: &str,
    headers: &[(&str, &str)],
    body: impl Into<Vec<u8>>,
) -> (u16, Value) {
    let folder = if path.starts_with('/') { "" } else { "/webhooks/" };
    let client = Net::new(&Vars::default(), "").unwrap().http().unwrap();
    let mut request = client.post(format!("{}{folder}{path}", origin(world).await));
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let response = request.body(body.into()).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

/// Posts with a signature of the body, and with these further headers.
pub(super) async fn signed(world: &World, path: &str, headers: &[(&str, &str)], body: impl ToString) -> (u16, Value) {
    let body = body.to_string();
    let signature = format!("sha256={}", hmac(&body));
    post(world, path, &[&[("X-Hub-Signature-256", signature.as_str())], headers].concat(), body).await
}

/// The status, with the answer's own word for it and its reason.
pub(super) fn outcome((status, body): (u16, Value)) -> String {
    let [word, reason] = ["status", "reason"].map(|name| body[name].as_str().unwrap_or_default());
    format!("{status} {word} {reason}").trim_end().to_owned()
}

/// HMAC-SHA256 under [`SECRET`], as RFC 2104 defines it.
pub(super) fn hmac(text: &str) -> String {
    let key = |pad: u8| SECRET.bytes().chain([0; 64]).take(64).map(|byte| byte ^ pad).collect::<Vec<_>>();
    let inner = Sha256::new().chain_update(key(0x36)).chain_update(text).finalize();
    hex::encode(Sha256::new().chain_update(key(0x5c)).chain_update(inner).finalize())
}
