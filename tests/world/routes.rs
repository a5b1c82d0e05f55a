//! Routes that give a bot's chats to another agent.

use serde_json::{Value, json};

use crate::{
    platform::mention,
    profile::{MULTIPLEX, Profile},
    service::IncomingMessage,
    world::World,
};

pub fn set_routes(world: &World, routes: Value) {
    let mut routes = routes;
    routes.as_array_mut().unwrap().iter_mut().for_each(|route| route["platform"] = world.fake().name().into());
    world.write("config.yaml", format!("{MULTIPLEX}gateway: {}", json!({"profile_routes": routes})));
}

/// Routes the group `team` to the profile `work`.
pub async fn with_routed_team(world: World) -> (World, Profile) {
    set_routes(&world, json!([{"chat_id": world.chat_id("team"), "profile": "work"}]));
    let mut work = world.profile("work").await;
    work.allow_on(world.platform());
    (world, work)
}

pub fn in_ops(text: &str) -> IncomingMessage {
    IncomingMessage { group: Some("ops"), ..mention("owner", text) }
}
