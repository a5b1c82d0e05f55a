//! Makes readable text of what a message shows, and excerpts of the messages that it points to.

use hermes_adapter::{Excerpt, Quote};
use serenity::model::{
    channel::{Embed, Message, MessageType},
    id::UserId,
    sticker::StickerItem,
    user::User,
};

use crate::files;

/// The message's own words. Mentions of roles are left as they are.
pub fn text(message: &Message, me: UserId) -> String {
    readable(&message.content, &message.mentions, &message.embeds, &message.sticker_items, me)
}

/// What the message forwards, or else what it replies to.
pub fn quotes(message: &Message, me: UserId) -> Vec<Quote> {
    let named = message.message_reference.as_ref().and_then(|reference| reference.message_id);
    match (&message.referenced_message, named) {
        _ if message.kind != MessageType::InlineReply => forwarded(message, me).map(Quote::Given).collect(),
        (Some(replied), _) => excerpts(replied, me).into_iter().map(Quote::Given).collect(),
        // Discord does not promise to send it along.
        (None, named) => Vec::from_iter(named.map(|id| Quote::Named(hermes_adapter::MessageId::new(id)))),
    }
}

/// The message itself or, if it forwards others, those.
pub fn excerpts(message: &Message, me: UserId) -> Vec<Excerpt> {
    if !message.message_snapshots.is_empty() {
        return forwarded(message, me).collect();
    }
    vec![Excerpt {
        author: Some(name(&message.author).to_owned()),
        is_ours: message.author.id == me,
        text: text(message, me),
        attachments: message.attachments.iter().map(files::attachment).collect(),
    }]
}

/// Replaces a mention with `@name`, or takes it out if there is no name.
pub fn spell_out(text: &str, markup: &str, name: Option<&str>) -> String {
    match name {
        Some(name) => text.replace(markup, &format!("@{name}")),
        None => text.replace(&format!("{markup} "), "").replace(markup, ""),
    }
}

pub fn name(user: &User) -> &str {
    user.global_name.as_deref().unwrap_or(&user.name)
}

/// Discord does not say who wrote what is forwarded.
fn forwarded(message: &Message, me: UserId) -> impl Iterator<Item = Excerpt> {
    message.message_snapshots.iter().map(move |it| Excerpt {
        text: readable(&it.content, &it.mentions, &it.embeds, &it.sticker_items, me),
        attachments: it.attachments.iter().map(files::attachment).collect(),
        ..Excerpt::default()
    })
}

fn readable(content: &str, mentions: &[User], embeds: &[Embed], stickers: &[StickerItem], me: UserId) -> String {
    // Other kinds of embed are previews of links: the words of a web page, and not the sender's.
    let cards = embeds.iter().filter(|embed| embed.kind.as_ref().is_none_or(|kind| kind == "rich"));
    let stickers = stickers.iter().map(|sticker| format!("(a sticker: {})", sticker.name));
    let lines: Vec<_> = [content.to_owned()].into_iter().chain(cards.flat_map(card)).chain(stickers).collect();
    let mut text = lines.join("\n");
    for user in mentions {
        for markup in [format!("<@{}>", user.id), format!("<@!{}>", user.id)] {
            text = spell_out(&text, &markup, (user.id != me).then(|| name(user)));
        }
    }
    text.trim().to_owned()
}

fn card(embed: &Embed) -> impl Iterator<Item = String> {
    let author = embed.author.as_ref().map(|author| author.name.clone());
    let head = [author, embed.title.clone(), embed.url.clone(), embed.description.clone()];
    let fields = embed.fields.iter().map(|field| format!("{}: {}", field.name, field.value));
    head.into_iter().flatten().chain(fields).chain(embed.footer.as_ref().map(|footer| footer.text.clone()))
}
