//! Telegram's updates and markup, for the fuzzer.

use hermes_adapter::{
    Markdown,
    fuzz::{Parsers, assert_is_storable, assert_is_well_formed},
};
use teloxide::types::UserId;

use crate::{api::Me, inbound::Update, markup, rich_markup};

pub const PARSERS: Parsers = Parsers { targets: &[("telegram", update)], print };

fn update(data: &[u8]) {
    let me = Me { id: UserId(9), username: "desk_bot".into(), can_read_all_group_messages: true };
    if let Ok(update) = serde_json::from_slice::<Update>(data) {
        update.events(&me).iter().for_each(assert_is_storable);
    }
}

fn print(body: &Markdown) -> Vec<String> {
    let html = markup::html(body);
    assert_is_well_formed(&html, "a b i s code pre blockquote");
    assert!(!html.to_lowercase().contains("<a href=\"tg:"), "{html}");
    let rich = rich_markup::print(body)["html"].as_str().unwrap_or_default().to_owned();
    assert_is_well_formed(&rich, "a p br hr strong em del code pre blockquote ol ul li h3 h4 h5 h6 table tr th td");
    assert!(!rich.to_lowercase().contains("<a href=\"tg:"), "{rich}");
    vec![html, rich, markup::plain(body)]
}
