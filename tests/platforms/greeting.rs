//! The first exchange of a test that looks at what follows.

use hermes_test_world::World;

/// Gets the one-time hint about the home chat out of the way.
pub(crate) async fn greet(world: &World) {
    world.ask("Q0").await;
    if !world.platform().capabilities().are_messages_costly {
        world.shows("owner", "sethome").await;
    }
}
