//! Reactions. A person has one on a message: a new one replaces it, and WhatsApp does not say which it was.

use hermes_adapter::{ChatId, Event, MessageId, Sender};

const THUMBS: [&str; 2] = ["👍", "👎"];

/// The events for a reaction that is now `emoji`, or is gone if that is empty. Any other thumb is taken back.
pub fn events(id: &MessageId, chat: &ChatId, sender: &Sender, target: &MessageId, emoji: &str) -> Vec<Event> {
    let event = |id, emoji, is_on| Event::reaction(id, chat.clone(), sender.clone(), target.clone(), emoji, is_on);
    let others = THUMBS.into_iter().filter(|thumb| !emoji.starts_with(thumb));
    let removals = others.map(|thumb| event(MessageId::new(format!("{id}-{thumb}")), thumb, false));
    removals.chain((!emoji.is_empty()).then(|| event(id.clone(), emoji, true))).collect()
}

#[cfg(test)]
mod tests {
    use hermes_adapter::EventKind;

    use super::*;

    #[test]
    fn a_reaction_takes_back_the_thumb_that_it_may_replace() {
        for (emoji, expected) in [("👍🏽", "-👎+👍🏽"), ("❤", "-👍-👎+❤"), ("", "-👍-👎")] {
            let (id, target) = (MessageId::new("r"), MessageId::new("m"));
            let events = events(&id, &ChatId::new("c"), &Sender::person("p"), &target, emoji);
            let sign = |event: &Event| if event.kind == EventKind::Reaction { "+" } else { "-" };
            assert_eq!(events.iter().flat_map(|event| [sign(event), &event.text]).collect::<String>(), expected);
        }
    }
}
