//! Compares what the chats show, and what the commands wrote, with what was asked.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use hermes_test_world::{
    Platform,
    model::markers,
    service::{Feature, LABEL, OutgoingMessage},
};

use super::plan::{Outcome, Plan, PlannedMessage, Prompt, Source, Task};

/// How often each kind of event happened, which shows that a run has met the faults that it was meant to.
pub(crate) type Counts = BTreeMap<&'static str, u64>;

/// Something that a chat may show only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Paragraph(u32),
    Failed(u32),
    Prompt(u32),
    PromptToRepeat(u32),
}

struct Audit<'a> {
    planned: &'a [PlannedMessage],
    shown: BTreeSet<Item>,
    faults: Vec<String>,
    counts: Counts,
}

/// Gives the promises that are broken, each as a sentence. No two of the platforms may be of one kind.
pub(crate) fn audit(platforms: &[Platform], ledgers: &[PathBuf], plan: &Plan, kills: u64) -> (Vec<String>, Counts) {
    let planned = plan.messages().clone();
    let mut audit = Audit { planned: &planned, shown: BTreeSet::new(), faults: Vec::new(), counts: Counts::new() };
    for platform in platforms {
        let (name, has_keys) = (platform.fake.name(), platform.fake.has(Feature::SendKeys));
        platform.service.read(|state| {
            // A deleted message is in no chat.
            let messages: Vec<_> = state.sent.iter().filter(|message| !message.chat.is_empty()).collect();
            let firsts = audit.first_copies(name, has_keys, &messages);
            audit.check_order(name, &firsts);
            audit.check_drafts(name, has_keys, &messages);
        });
    }
    let ledger =
        markers('C', &ledgers.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect::<String>());
    for (number, ask) in (0..).zip(&planned) {
        audit.check_answer(number, ask, kills);
        audit.check_command(number, ask, ledger.iter().filter(|line| **line == number).count());
    }
    (audit.faults, audit.counts)
}

impl Audit<'_> {
    /// Any further copy must be labelled, and on a platform without keys.
    fn first_copies<'p>(
        &mut self,
        platform: &str,
        has_keys: bool,
        messages: &[&'p OutgoingMessage],
    ) -> Vec<(Item, &'p OutgoingMessage)> {
        let mut firsts = Vec::new();
        for &message in messages {
            let is_labelled = message.text.contains(LABEL);
            self.count("messages labelled as possible repeats", is_labelled);
            for item in Item::all_in(message) {
                let ask = &self.planned[item.number() as usize];
                if (ask.platform, ask.chat.name()) != (platform, &message.chat) {
                    self.fault(item.number(), format!("{item:?} shows in {platform}:{}", message.chat));
                } else if self.shown.insert(item) {
                    firsts.push((item, message));
                } else if has_keys || !is_labelled {
                    let how = if is_labelled { "though the platform has keys" } else { "without a label" };
                    self.fault(item.number(), format!("{item:?} shows twice, {how}"));
                }
            }
        }
        firsts
    }

    fn check_order(&mut self, platform: &str, firsts: &[(Item, &OutgoingMessage)]) {
        let mut latest = BTreeMap::new();
        for &(item, message) in firsts {
            let (number, has_failed) = (item.number(), self.shown.contains(&Item::Failed(item.number())));
            let rank = match item {
                _ if self.planned[number as usize].source == Source::Job => continue,
                Item::Paragraph(paragraph) if !has_failed => paragraph,
                Item::Failed(_) => number * 100,
                _ => continue,
            };
            if let Some((_, earlier)) =
                latest.insert((&message.chat, &message.thread), (rank, item)).filter(|it| it.0 > rank)
            {
                self.fault(number, format!("{platform} shows {item:?} after {earlier:?}"));
            }
        }
    }

    /// A draft may stay open only where the platform cannot find it again, and a labelled copy makes up for that.
    fn check_drafts(&mut self, platform: &str, has_keys: bool, messages: &[&OutgoingMessage]) {
        for (index, message) in messages.iter().enumerate() {
            self.count("drafts finished", !message.earlier.is_empty() && !message.is_open);
            let is_copy = |later: &&OutgoingMessage| later.chat == message.chat && later.text.contains(LABEL);
            if message.is_open
                && !Item::all_in(message).is_empty()
                && (has_keys || !messages[index..].iter().any(is_copy))
            {
                self.faults.push(format!(
                    "{platform}:{}: a draft is left open: {:?}",
                    message.chat,
                    Item::all_in(message)
                ));
            }
        }
    }

    fn check_answer(&mut self, number: u32, ask: &PlannedMessage, kills: u64) {
        let is_owed = match ask.source {
            Source::Chat(_) => true,
            Source::NeverArrived => false,
            Source::Job => self.planned[number as usize - 1].results == [Outcome::Done],
        };
        let is_missing = |paragraph: &u32| !self.shown.contains(&Item::Paragraph(*paragraph));
        let missing: Vec<_> = ask.task.paragraphs(number).filter(is_missing).collect();
        let has_failed = self.shown.contains(&Item::Failed(number));
        if has_failed && kills - ask.kills_before < 3 {
            self.fault(number, "it failed after fewer than three kills".into());
        } else if is_owed && !has_failed && !missing.is_empty() {
            self.fault(number, format!("it did not fail, and its answer lacks the paragraphs {missing:?}"));
        }
        self.count(if ask.source == Source::Job { "jobs delivered" } else { "messages answered" }, missing.is_empty());
        self.count("messages and jobs that failed", has_failed);
        self.count("messages that never arrived", ask.source == Source::NeverArrived);
    }

    fn check_command(&mut self, number: u32, ask: &PlannedMessage, runs: usize) {
        let was_asked = self.shown.contains(&Item::Prompt(number));
        let allowed = match ask.results.first() {
            _ if !ask.task.is_command() => return,
            _ if ask.task == Task::Denied || (ask.task == Task::Approved && !was_asked) => 0..=0,
            Some(Outcome::Done) => 1..=1,
            Some(Outcome::Refused) => 0..=0,
            Some(Outcome::Unknown) | None => 0..=1,
        };
        if !allowed.contains(&runs) {
            self.fault(number, format!("its command ran {runs} times, and the model was told {:?}", ask.results));
        }
        self.count("commands run", runs > 0);
        self.count("commands interrupted", ask.results.contains(&Outcome::Unknown));
        self.count("approvals asked for", was_asked);
    }

    fn fault(&mut self, number: u32, what: String) {
        let PlannedMessage { platform, chat, task, kills_before, .. } = &self.planned[number as usize];
        self.faults
            .push(format!("Q{number} ({task:?} in {platform}:{}, after {kills_before} kills): {what}", chat.name()));
    }

    fn count(&mut self, what: &'static str, has_happened: bool) {
        *self.counts.entry(what).or_default() += u64::from(has_happened);
    }
}

impl Item {
    fn all_in(message: &OutgoingMessage) -> Vec<Self> {
        let each = |prefix, item: fn(u32) -> Self| markers(prefix, &message.text).into_iter().map(item).collect();
        match Prompt::of(message) {
            Some(Prompt { number, is_repeat: false }) => vec![Self::Prompt(number)],
            Some(Prompt { number, is_repeat: true }) => vec![Self::PromptToRepeat(number)],
            None if message.text.contains("the answer has failed") => each('Q', Self::Failed),
            None if message.text.contains("could not handle this report") => each('Q', Self::Failed),
            None if message.text.contains("interrupted three times") => each('J', Self::Failed),
            None => each('A', Self::Paragraph),
        }
    }

    /// The number of the planned message that the item belongs to.
    fn number(self) -> u32 {
        match self {
            Self::Paragraph(paragraph) => paragraph / 100,
            Self::Failed(number) | Self::Prompt(number) | Self::PromptToRepeat(number) => number,
        }
    }
}
