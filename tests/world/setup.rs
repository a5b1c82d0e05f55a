//! Steps of `hermes setup`, typed into a terminal.

use hermes_adapter::Platform;

use crate::{terminal::Terminal, world::World};

/// Takes the credentials and the allowlist out of the environment, and gives each credential's question and value.
pub fn forget_platform(world: &mut World) -> Vec<(&'static str, String)> {
    world.env.remove(&world.platform().variable("ALLOWED_USERS"));
    let credentials = world.entry().credentials.iter();
    credentials.map(|credential| (credential.prompt.english, world.env.remove(credential.variable).unwrap())).collect()
}

pub fn type_credentials(terminal: &mut Terminal, platform: &Platform, credentials: &[(&str, String)]) {
    terminal.shows(platform.guide.steps.last().unwrap().english);
    if let Some(variant) = platform.guide.variants.iter().find(|it| it.credentials.len() == credentials.len()) {
        terminal.answer("Which do you have?", variant.title.english);
    }
    credentials.iter().for_each(|(question, value)| terminal.answer(&format!("{question}:"), value));
}
