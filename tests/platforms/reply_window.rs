//! Waiting for an answer on a platform that may hold it until the person writes again.

use hermes_test_world::World;

const HOLDING: &str = "holding the messages";

/// Waits until the owner's chat shows `text`. The owner writes again each time that the gateway holds its messages.
pub(crate) async fn shows_at_last(world: &World, text: &str) {
    if world.platform().capabilities().reply_window.is_none() {
        world.shows("owner", text).await;
        return;
    }
    for times in 1.. {
        tokio::select! {
            biased;
            _ = world.shows("owner", text) => return,
            _ = world.logs_times(HOLDING, times) => drop(world.say("/version")),
        }
    }
}
