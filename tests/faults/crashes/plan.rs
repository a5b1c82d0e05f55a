//! What people ask in a round, and the model that does as they ask.
//!
//! Message 7 is `Q7`. The paragraphs of its answer are `A700`, `A701` and so on, its command writes `C7` into the
//! ledger, and as a job it is named `J7`.

use std::{
    ops::Range,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use fastrand::Rng;
use hermes_test_world::{
    Platform, direct,
    model::{Call, Model, Reply, markers, own_lines},
    service::{Feature, IncomingMessage, OutgoingMessage},
};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::sleep};

/// On a platform that opens threads, each message in `ops` gets its own.
pub(crate) const CHATS: [Chat; 4] = [
    Chat { user: "owner", group: None },
    Chat { user: "member", group: None },
    Chat { user: "owner", group: Some("team") },
    Chat { user: "member", group: Some("ops") },
];
pub(crate) const LEDGER: &str = "ledger";

/// A message's number is its index.
#[derive(Clone, Default)]
pub(crate) struct Plan(Arc<Mutex<Vec<PlannedMessage>>>);

#[derive(Clone)]
pub(crate) struct PlannedMessage {
    pub platform: &'static str,
    pub chat: Chat,
    pub task: Task,
    pub source: Source,
    pub kills_before: u64,
    /// What the model was told of its calls.
    pub results: Vec<Outcome>,
}

#[derive(Clone, Copy)]
pub(crate) struct Chat {
    user: &'static str,
    group: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Task {
    Chat,
    /// The answer is slow enough for a draft.
    Stream,
    /// The same, and too long for one message on most platforms.
    LongStream,
    Command,
    Approved,
    Denied,
    /// It makes a job, which has the next number.
    Schedule,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// A person sent it, and the platform gave it this number.
    Chat(u64),
    /// The platform sent it into a connection that was closing, and does not send twice.
    NeverArrived,
    Job,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Done,
    Refused,
    Unknown,
}

/// A request for approval.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Prompt {
    pub number: u32,
    /// The command was interrupted, and the model wants it again.
    pub is_repeat: bool,
}

impl Plan {
    pub(crate) fn ask(&self, platform: &Platform, chat: Chat, task: Task, kills_before: u64) {
        let mut messages = self.messages();
        let source = Source::Chat(platform.say(chat.incoming(platform, &format!("Q{}", messages.len()))).number);
        let ask =
            PlannedMessage { platform: platform.fake.name(), chat, task, source, kills_before, results: Vec::new() };
        messages.push(ask.clone());
        messages.extend((task == Task::Schedule).then_some(PlannedMessage {
            task: Task::Command,
            source: Source::Job,
            ..ask
        }));
    }

    pub(crate) fn get(&self, number: u32) -> PlannedMessage {
        self.messages()[number as usize].clone()
    }

    pub(crate) fn messages(&self) -> MutexGuard<'_, Vec<PlannedMessage>> {
        self.0.lock().unwrap()
    }

    /// Expects no answer to the messages on this platform whose numbers `never_arrived` picks.
    pub(crate) fn mark_never_arrived(&self, platform: &Platform, never_arrived: impl Fn(u64) -> bool) {
        for ask in self.messages().iter_mut().filter(|ask| ask.platform == platform.fake.name()) {
            if matches!(ask.source, Source::Chat(number) if never_arrived(number)) {
                ask.source = Source::NeverArrived;
            }
        }
    }

    pub(crate) fn script(&self, model: &Model) {
        let plan = self.clone();
        model.script(move |call| plan.reply(call));
    }

    /// The calls come first, one at a time, and then one answer to all the messages that the turn has merged.
    fn reply(&self, call: &Call) -> Reply {
        let (mut messages, numbers) = (self.messages(), open_questions(call));
        for &number in &numbers {
            let ask = &mut messages[number as usize];
            let Some((tool, arguments)) = ask.task.call(number) else { continue };
            ask.results = results(call, &arguments);
            // This model does not heed the warning, so only the gateway keeps a command from running twice.
            if ask.results.is_empty() || (tool == "terminal" && ask.results == [Outcome::Unknown]) {
                return Reply::Tools(vec![(tool, arguments)]);
            }
        }
        let tasks = || numbers.iter().map(|&number| (number, messages[number as usize].task));
        let paragraphs: Vec<_> = tasks().flat_map(|(number, task)| task.answer(number)).collect();
        if !tasks().any(|(_, task)| matches!(task, Task::Stream | Task::LongStream)) {
            return Reply::text(paragraphs.concat());
        }
        let (writer, pieces) = mpsc::unbounded_channel();
        let gap = Duration::from_millis(1500) / paragraphs.len() as u32;
        tokio::spawn(async move {
            for paragraph in paragraphs {
                let _ = writer.send(paragraph);
                sleep(gap).await;
            }
        });
        Reply::Streamed(pieces)
    }
}

impl PlannedMessage {
    pub(crate) fn waits_for(&self, prompt: Prompt) -> bool {
        self.results.len() == usize::from(prompt.is_repeat)
    }
}

impl Chat {
    /// Those of [`CHATS`] that the platform has.
    pub(crate) fn all_on(platform: &Platform) -> &'static [Self] {
        match [Feature::People, Feature::Groups].map(|feature| platform.fake.has(feature)) {
            [true, true] => &CHATS,
            [true, false] => &CHATS[..2],
            [false, _] => &CHATS[..1],
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.group.unwrap_or(self.user)
    }

    pub(crate) fn incoming(self, platform: &Platform, text: &str) -> IncomingMessage {
        let thread = (self.group == Some("team") && platform.fake.has(Feature::Threads)).then(|| "one".into());
        IncomingMessage { group: self.group, mention: self.group.is_some(), thread, ..direct(self.user, text) }
    }
}

impl Task {
    /// Only the owner has tools, and a machine is no owner.
    pub(crate) fn draw(rng: &mut Rng, platform: &Platform, chat: Chat) -> Self {
        match rng.u8(..if chat.user == "owner" && platform.fake.has(Feature::People) { 24 } else { 10 }) {
            ..6 => Self::Chat,
            6..9 => Self::Stream,
            9 => Self::LongStream,
            10..15 => Self::Command,
            15..19 => Self::Approved,
            19..21 => Self::Denied,
            _ => Self::Schedule,
        }
    }

    /// The numbers of its answer's paragraphs.
    pub(crate) fn paragraphs(self, number: u32) -> Range<u32> {
        let count = match self {
            Self::Stream => 6,
            Self::LongStream => 12,
            _ => 1,
        };
        number * 100..number * 100 + count
    }

    pub(crate) fn is_command(self) -> bool {
        matches!(self, Self::Command | Self::Approved | Self::Denied)
    }

    fn answer(self, number: u32) -> impl Iterator<Item = String> {
        let filler = "文".repeat(if self == Self::LongStream { 600 } else { 5 });
        self.paragraphs(number).map(move |paragraph| format!("A{paragraph} {filler}\n\n"))
    }

    fn call(self, number: u32) -> Option<(&'static str, Value)> {
        // The pause leaves time for a kill between the effect and its record.
        let (command, job) = (format!("echo C{number} >> {LEDGER}; sleep 0.2"), number + 1);
        Some(match self {
            Self::Chat | Self::Stream | Self::LongStream => return None,
            Self::Command => ("terminal", json!({"command": command})),
            Self::Approved | Self::Denied => ("terminal", json!({"command": format!("rm -rf data; {command}")})),
            Self::Schedule => {
                let (name, prompt) = (format!("J{job}"), format!("Q{job}"));
                ("cronjob", json!({"action": "create", "schedule": "1s", "name": name, "prompt": prompt}))
            }
        })
    }
}

impl Prompt {
    pub(crate) fn of(message: &OutgoingMessage) -> Option<Self> {
        // The card that carries buttons on some platforms has only the first line.
        let number = message.text.contains("May I run this?").then(|| markers('C', &message.text).pop())??;
        Some(Self { number, is_repeat: message.text.contains("may have run already") })
    }

    pub(crate) fn all_in(messages: &[OutgoingMessage]) -> Vec<(Self, OutgoingMessage)> {
        messages.iter().filter_map(|message| Some((Self::of(message)?, message.clone()))).collect()
    }
}

/// The numbers that the turn is to answer. A message that has steered it, as one does that withdraws a request for
/// approval, joins those before it.
fn open_questions(call: &Call) -> Vec<u32> {
    let asked = call.messages().iter().filter(|message| message["role"] == "user");
    let asked: Vec<_> = asked.filter_map(|message| message["content"].as_str()).collect();
    let first = asked.iter().rposition(|text| !text.starts_with("[While you were working")).unwrap_or(0);
    let lines = asked[first..].iter().flat_map(|text| own_lines(text));
    lines.flat_map(|line| markers('Q', line)).collect()
}

/// What came of the calls with these arguments.
fn results(call: &Call, arguments: &Value) -> Vec<Outcome> {
    let is_it = |step: &&[Value]| {
        let made = step[0]["tool_calls"][0]["function"]["arguments"].as_str();
        made.is_some_and(|made| serde_json::from_str::<Value>(made).unwrap() == *arguments)
    };
    let outcome = |step: &[Value]| match step[1]["content"].as_str().unwrap() {
        text if text.contains("outcome is unknown") => Outcome::Unknown,
        text if text.contains("not run") || text.contains("cannot reach the database") => Outcome::Refused,
        _ => Outcome::Done,
    };
    call.messages().windows(2).filter(is_it).map(outcome).collect()
}
