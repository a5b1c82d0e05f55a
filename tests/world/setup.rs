//! Steps of `hermes setup`, typed into a terminal.

use hermes_adapter::{FixedWording, Platform, both};

use crate::{terminal::Terminal, world::World};

/// Takes the credentials and the allowlist out of the environment, and gives each credential's question and value.
pub fn forget_platform(world: &mut World) -> Vec<(&'static str, String)> {
    world.env.remove(&world.platform().variable("ALLOWED_USERS"));
    let credentials = world.entry().credentials.iter();
    credentials.map(|credential| (credential.prompt.english, world.env.remove(credential.variable).unwrap())).collect()
}

pub fn type_credentials(terminal: &mut Terminal, platform: &Platform, credentials: &[(&str, String)]) {
    choose_pasting(terminal, platform, credentials.len(), |wording| wording.english);
    credentials.iter().for_each(|(question, value)| terminal.answer(&format!("{question}:"), value));
}

/// Answers what comes before the credentials, for a variant that has this many. `word` picks the language.
pub fn choose_pasting(
    terminal: &mut Terminal,
    platform: &Platform,
    count: usize,
    word: fn(FixedWording) -> &'static str,
) {
    let guide = &platform.guide;
    let last_step = word(*guide.steps.last().unwrap());
    if guide.qr_login.is_none() {
        terminal.shows(last_step);
    }
    if let Some(variant) = guide.variants.iter().find(|variant| variant.credentials.len() == count) {
        terminal.answer(word(both("Which do you have?", "你用的是哪一种？")), word(variant.title));
    }
    if guide.qr_login.is_some() {
        let question = both("How do you want to connect the bot?", "要怎样连接机器人？");
        terminal.answer(word(question), word(both("Paste the keys", "粘贴密钥")));
        terminal.shows(last_step);
    }
}
