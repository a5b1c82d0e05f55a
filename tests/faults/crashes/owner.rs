//! The owner, who approves or denies each command as the plan says.

use std::collections::{BTreeMap, BTreeSet};

use hermes_test_world::{
    Platform,
    service::{Feature, IncomingMessage, OutgoingMessage},
};

use super::plan::{Plan, Prompt, Task};

#[derive(Default)]
pub(crate) struct Owner {
    /// The prompts that have had their verdict, and those among them whose verdict may have been lost since.
    decided: BTreeSet<Prompt>,
    unsure: BTreeSet<Prompt>,
    /// Discord never sends a press again that met no connection. It tells the person that the press has failed.
    pressed_on_discord: BTreeSet<Prompt>,
    /// How many verdicts on each platform are known to have come before their prompt was confirmed.
    early_answers: BTreeMap<&'static str, usize>,
}

impl Owner {
    /// Answers the prompts that wait.
    pub(crate) fn decide(&mut self, platforms: &[Platform], plan: &Plan) {
        for platform in platforms {
            let is_too_early = |message: &&OutgoingMessage| message.text.contains("Please answer again");
            let too_early = platform.service.read(|state| state.sent.iter().filter(is_too_early).count());
            let is_asked_again = too_early > self.early_answers.insert(platform.fake.name(), too_early).unwrap_or(0);
            for (prompt, message) in platform.service.read(|state| Prompt::all_in(&state.sent)) {
                let (ask, is_again) = (plan.get(prompt.number), self.unsure.remove(&prompt) || is_asked_again);
                if !ask.waits_for(prompt) || !(self.decided.insert(prompt) || is_again) {
                    continue;
                }
                let approves = ask.task == Task::Approved && !prompt.is_repeat;
                let say = |text| ask.chat.incoming(platform, text);
                if prompt.number % 2 == 0 && !message.buttons.is_empty() {
                    // A press names its prompt, so another one does no harm.
                    let press = say(if approves { "Once" } else { "Deny" });
                    platform.say(IncomingMessage { press: Some(message), ..press });
                    if platform.fake.name() == "discord" {
                        self.pressed_on_discord.insert(prompt);
                    }
                } else if !is_again {
                    platform.say(say(if approves { "/approve" } else { "/deny" }));
                } else if is_asked_again || !platform.fake.has(Feature::Redelivers) {
                    // One `/approve` too many could meet the next prompt.
                    platform.say(say("/deny"));
                }
            }
        }
    }

    /// A press on Discord may have come while its bot moved to another node.
    pub(crate) fn doubt_presses(&mut self) {
        self.unsure.extend(&self.pressed_on_discord);
    }

    /// After a kill, any verdict so far may have been lost.
    pub(crate) fn doubt_verdicts(&mut self) {
        self.unsure = self.decided.clone();
    }
}
