//! Slack's envelopes and markup, for the fuzzer.

use hermes_adapter::{
    EventKind, Markdown,
    fuzz::{Parsers, assert_is_storable},
};

use crate::{
    api::Bot,
    inbound,
    markup::{Bare, Rich},
};

pub const PARSERS: Parsers = Parsers { targets: &[("slack", envelope)], print };

fn envelope(data: &[u8]) {
    let bot = Bot {
        user: "UBOT".into(),
        bot_id: Some("BBOT".into()),
        workspace: "T1".into(),
        name: "bot".into(),
        scopes: None,
    };
    let Ok(Some(event)) = serde_json::from_slice(data).and_then(|frame| inbound::from_frame(&frame, &bot)) else {
        return;
    };
    let known = event.user_ids().next().map(str::to_owned);
    let event = event.into_event(&bot, |user| (Some(user) == known.as_deref()).then_some("Ada 王"));
    assert!(event.kind == EventKind::Press || event.sender.id.as_str() != bot.user, "the bot heard itself");
    assert_is_storable(&event);
}

fn print(body: &Markdown) -> Vec<String> {
    let (rich, bare) = (body.print(&Rich), body.print(&Bare));
    assert!(!["<@", "<!channel", "<!here", "<!everyone", "<!subteam"].iter().any(|tag| rich.contains(tag)), "{rich}");
    assert!(!bare.contains('<'), "{bare}");
    vec![rich, bare]
}
