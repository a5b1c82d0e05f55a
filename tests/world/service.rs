//! What all chat platforms have in common: incoming messages, the connections that carry them, and the bot's outgoing
//! messages.
//!
//! Tests drive a [`Service`]. A [`Fake`] only puts one platform's wire format in front of it.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    io,
};

use axum::{Router, body::Body, response::Response};
use serde_json::Value;
use tokio::sync::watch;

use crate::wait::TIMEOUT;

pub use hermes_adapter::Media;

/// One platform's wire format.
pub trait Fake: Send + Sync {
    /// The adapter's entry in the registry.
    fn entry(&self) -> &'static hermes_adapter::Platform;

    /// The platform's server, which will listen at `origin` (`http://127.0.0.1:<port>`).
    fn routes(&self, service: Service, origin: &str) -> Router;

    /// The credentials and the address that point the program at that server.
    fn env(&self, origin: &str) -> Vec<(&'static str, String)>;

    /// The variable whose value the server refuses if it is any other than in [`env`](Self::env).
    fn secret_variable(&self) -> &'static str;

    /// The id that goes into an allowlist.
    fn user_id(&self, user: &str) -> String;

    /// The id that goes into a delivery target, for a group or for a person's direct chat.
    fn chat_id(&self, chat: &str) -> String;

    /// The id that the event of a direct or group message has, on a platform that never [redelivers](Feature::Redelivers).
    fn event_id(&self, incoming: &IncomingMessage) -> String {
        format!("msg{}", incoming.number)
    }

    /// They decide which tests of the shared suite run on this platform.
    fn features(&self) -> &'static [Feature];

    fn name(&self) -> &'static str {
        self.entry().name
    }

    fn has(&self, feature: Feature) -> bool {
        self.features().contains(&feature)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Feature {
    /// People write to the bot, each in a direct chat. Without it there are only a machine's reports, which a test
    /// sends as the messages of `owner`.
    People,
    Groups,
    /// The bot holds a [`Connection`] through which messages come, and they do not come to a webhook.
    Connection,
    /// That connection is a WebSocket.
    WebSocket,
    /// The platform keeps a message until the bot has acknowledged it.
    Acknowledgements,
    /// People have names.
    Names,
    /// A reply to a person's message comes with that message's words, or they can be fetched.
    Quotes,
    FilesIn,
    FilesOut,
    /// An answer shows in one message while it is being written.
    Drafts,
    /// After a send with an unknown outcome, the bot can see whether the message arrived.
    ReadBack,
    /// The bot is told of [reactions](IncomingMessage::reacts_to) to its messages.
    Reactions,
    /// The bot can [take the buttons off](Service::remove_buttons) a message after a press.
    RemovableButtons,
    Threads,
    Buttons,
    /// Group messages reach the bot even when they do not mention it.
    Unmentioned,
    /// Messages that were sent while the bot was offline reach it afterwards.
    Backlog,
    /// A message that was lost with its connection is sent again, or can be fetched.
    Redelivers,
    /// Sends that share a key show once.
    SendKeys,
    /// Replies that share a key show once, though pushes have no keys.
    ReplyKeys,
    /// The platform is reached by a protocol other than HTTP, and its own tests try the proxies.
    OtherProtocol,
    /// The typing indicator shows in one thread, and not in the whole chat.
    TypingInThreads,
    /// Other bots' messages reach ours.
    Bots,
    /// The bot can notify a person.
    Mentions,
    /// The platform has an error for markup that it refuses.
    RefusesMarkup,
    /// The bot can show that it is working.
    TypingIndicator,
    /// The bot is told when a person edits their message.
    Edits,
    /// The bot is told when a message is deleted.
    Deletions,
    /// The bot can read the messages of a group or a thread from before it was mentioned.
    ThreadHistory,
    /// Groups have names.
    GroupNames,
    /// The bot can list the groups that it is in.
    GroupList,
    /// A voice note comes with its words, which are the bytes of its file here.
    Transcripts,
    /// A draft can be finished after a restart.
    ResumableDrafts,
}

/// The words by which a message says that it may be a repeat.
pub const LABEL: &str = "Sent again";

/// The people of every test. Unless a test changes the allowlist, `owner` and `member` have those roles, and `stranger`
/// and `robot` are not let in. Keep the order: fakes derive ids from it, and the stored homes hold those.
pub const PEOPLE: [&str; 4] = ["owner", "member", "stranger", "robot"];
/// The groups of every test. Any other chat is the direct chat of the person of that name.
pub const GROUPS: [&str; 2] = ["team", "ops"];

/// The name of one among many further people, who are known to the fakes of Telegram, Feishu and Slack.
pub fn crowd(number: u32) -> &'static str {
    format!("p{number}").leak()
}

pub fn number_in_crowd(name: &str) -> Option<u32> {
    name.strip_prefix('p')?.parse().ok()
}

/// A message from a person to the bot. People, groups and threads have short names, which a fake turns into its ids.
#[derive(Clone, Debug, Default)]
pub struct IncomingMessage {
    /// Set by [`Service::say`], and the same when it is delivered again. A fake makes the message id from it.
    pub number: u64,
    pub text: String,
    /// One of [`PEOPLE`]. `robot` is a bot.
    pub user: &'static str,
    pub group: Option<&'static str>,
    pub thread: Option<String>,
    /// It starts with a mention of the bot, whose name is `Demo Bot`.
    pub mention: bool,
    /// One of [`PEOPLE`], whose `@name` in the text is a mention and not only typed.
    pub names: Option<&'static str>,
    /// If set, this is no message but a press on the button of that outgoing message whose label is `text`.
    pub press: Option<OutgoingMessage>,
    /// If set, this is no message but a reaction to the outgoing message that [`Service::receive`] gave this number. Its
    /// emoji is `text`: 👍, 👎, ✅ or ❌. With a `change` that is a deletion, the reaction is taken back.
    pub reacts_to: Option<usize>,
    /// Where a platform sends a file without a caption, a test sends it with no text.
    pub file: Option<File>,
    /// It replies to this earlier message.
    pub quotes: Option<Box<IncomingMessage>>,
    /// It is one of several messages that make an album.
    pub album: Option<u64>,
    /// If set, this is no new message but an edit or a deletion of an earlier one.
    pub change: Option<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Edit(u64),
    Delete(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// How the platform shows it.
    pub kind: Media,
    pub name: String,
    pub bytes: Vec<u8>,
}

impl IncomingMessage {
    pub fn chat(&self) -> &'static str {
        self.group.unwrap_or(self.user)
    }

    /// `text` with the mention of the person whom this [`names`](Self::names) as `markup` writes it.
    pub fn with_markup(&self, text: &str, markup: impl Fn(&str) -> String) -> String {
        self.names.map_or(text.to_owned(), |person| text.replace(&format!("@{person}"), &markup(person)))
    }
}

/// A message from the bot.
#[derive(Clone, Debug, Default)]
pub struct OutgoingMessage {
    pub chat: String,
    pub thread: Option<String>,
    /// What people see: with entities and escapes undone, though marks such as `**` may remain.
    pub text: String,
    /// The request as it came.
    pub raw: Value,
    pub key: Option<String>,
    /// The labels.
    pub buttons: Vec<String>,
    /// Whom it notifies: people's short names, or `everyone`.
    pub pings: Vec<String>,
    pub file: Option<File>,
    /// What it showed before each change, oldest first.
    pub earlier: Vec<String>,
    /// The platform shows it as still being written, on one that has such a mark.
    pub is_open: bool,
}

/// What can become of a send, other than success.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Asks for a wait of one second, where the platform names waits.
    RateLimit,
    ServerError,
    /// The message shows, and then the connection breaks: answer with [`broken_response`].
    LostResponse,
    BadMarkup,
    /// The bot may not write there, and never will.
    Forbidden,
}

#[derive(Clone, Default)]
pub struct Service(watch::Sender<State>);

#[derive(Default)]
pub struct State {
    /// All incoming messages, in order, for a fake that serves history.
    pub history: Vec<IncomingMessage>,
    /// The outgoing messages that people can see. A deleted one keeps its index, with no text and no chat.
    pub sent: Vec<OutgoingMessage>,
    /// Every send, whether it showed or not.
    pub attempts: Vec<OutgoingMessage>,
    /// Requests that the real platform would refuse or punish. Any of them fails the test.
    pub violations: Vec<String>,
    /// The chats in which the bot has shown a typing indicator.
    pub typing_indicators: Vec<String>,
    pub open_connections: BTreeSet<u64>,
    pub connections_opened: u64,
    pub connections_refused: u64,
    pub refuse_connections: bool,
    /// The faults for the next sends, in order. `None` lets one through.
    pub faults: VecDeque<Option<Fault>>,
    /// The faults for the next edits of outgoing messages.
    pub edit_faults: VecDeque<Option<Fault>>,
    /// The numbers of the messages whose files the bot has fetched.
    pub downloads: Vec<u64>,
    /// The messages that wait for an acknowledgement, each with the connection that last carried it.
    pub unacknowledged: Vec<(IncomingMessage, Option<u64>)>,
    /// The names that groups show in place of their short ones.
    pub group_names: BTreeMap<&'static str, &'static str>,
    /// The groups that the platform leaves out of its list, as the bot is not in them.
    pub unlisted_groups: Vec<&'static str>,
    /// How often the bot has asked for that list.
    pub group_listings: usize,
    /// Connections up to these numbers are to be cut, or are open but dead.
    cut: u64,
    silent: u64,
}

/// For tests.
impl Service {
    pub fn say(&self, mut incoming: IncomingMessage) -> IncomingMessage {
        self.change(|state| {
            incoming.number = state.history.len() as u64 + 1;
            state.history.push(incoming.clone());
        });
        self.redeliver(&incoming);
        incoming
    }

    pub fn redeliver(&self, incoming: &IncomingMessage) {
        self.change(|state| state.unacknowledged.push((incoming.clone(), None)));
    }

    pub fn name_group(&self, group: &'static str, name: &'static str) {
        self.change(|state| state.group_names.insert(group, name));
    }

    /// Cuts the open connections without a closing handshake.
    pub fn cut(&self) {
        self.change(|state| state.cut = state.connections_opened);
    }

    /// Leaves the open connections open but dead.
    pub fn go_silent(&self) {
        self.change(|state| state.silent = state.connections_opened);
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = None;
        self.0.send_modify(|state| result = Some(change(state)));
        result.expect("the change was made")
    }

    pub fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.0.borrow())
    }

    /// Waits until `find` finds something.
    pub async fn until<T>(&self, what: &str, find: impl Fn(&State) -> Option<T>) -> T {
        let found = tokio::time::timeout(TIMEOUT, self.watch(find)).await;
        found.unwrap_or_else(|_| {
            let messages =
                self.read(|state| state.sent.iter().map(|outgoing| outgoing.text.clone()).collect::<Vec<_>>());
            panic!("timed out waiting for {what}; the bot sent {messages:#?}")
        })
    }

    /// Like [`until`](Self::until), for as long as it takes.
    pub async fn watch<T>(&self, find: impl Fn(&State) -> Option<T>) -> T {
        let mut found = None;
        let mut changes = self.0.subscribe();
        let _ = changes.wait_for(|state| find(state).map(|value| found = Some(value)).is_some()).await;
        found.expect("the sender outlives the wait")
    }
}

/// For fakes.
impl Service {
    /// Starts a socket or a long poll, unless the test wants it refused.
    pub fn connect(&self) -> Option<Connection> {
        self.change(|state| {
            if state.refuse_connections {
                state.connections_refused += 1;
                return None;
            }
            state.connections_opened += 1;
            state.open_connections.insert(state.connections_opened);
            Some(Connection { service: self.clone(), number: state.connections_opened })
        })
    }

    /// Until this is called, the message is delivered again on each new connection.
    pub fn acknowledge(&self, number: u64) {
        self.change(|state| {
            state.unacknowledged.retain(|(incoming, connection)| incoming.number != number || connection.is_none())
        });
    }

    /// Takes a send, and gives the message's number or the fault to answer with. A repeated key gets the first number.
    pub fn receive(&self, outgoing: OutgoingMessage) -> Result<usize, Fault> {
        self.change(|state| {
            state.attempts.push(outgoing.clone());
            let fault = state.faults.pop_front().flatten();
            let first =
                outgoing.key.as_ref().and_then(|_| state.sent.iter().position(|earlier| earlier.key == outgoing.key));
            if matches!(fault, None | Some(Fault::LostResponse)) && first.is_none() {
                state.sent.push(outgoing);
            }
            fault.map_or(Ok(first.map_or(state.sent.len(), |index| index + 1)), Err)
        })
    }

    /// Takes an edit of the message that [`receive`](Self::receive) gave this number. Its chat and thread stay.
    pub fn edit(&self, number: usize, new: OutgoingMessage) -> Result<(), Fault> {
        self.change(|state| {
            state.attempts.push(new.clone());
            let (fault, outgoing) = (state.edit_faults.pop_front().flatten(), &mut state.sent[number - 1]);
            if matches!(fault, None | Some(Fault::LostResponse)) {
                outgoing.earlier.push(std::mem::replace(&mut outgoing.text, new.text));
                (outgoing.raw, outgoing.is_open) = (new.raw, new.is_open);
            }
            fault.map_or(Ok(()), Err)
        })
    }

    /// Takes the buttons off a message. `text` is what it shows from then on, if that changes too.
    pub fn remove_buttons(&self, number: usize, text: Option<String>) {
        self.change(|state| {
            let outgoing = &mut state.sent[number - 1];
            outgoing.buttons.clear();
            outgoing.earlier.extend(text.map(|text| std::mem::replace(&mut outgoing.text, text)));
        });
    }

    pub fn delete(&self, number: usize) {
        self.change(|state| state.sent[number - 1] = OutgoingMessage::default());
    }

    /// The file that came with the message of this number.
    pub fn download(&self, number: u64) -> Option<File> {
        self.change(|state| {
            state.downloads.push(number);
            state.history.iter().find(|incoming| incoming.number == number)?.file.clone()
        })
    }

    pub fn group_name(&self, group: &str) -> String {
        self.read(|state| state.group_names.get(group).copied().unwrap_or(group).to_owned())
    }

    /// Counts a listing, and gives the short name and the shown name of each group that the bot is in.
    pub fn list_groups(&self) -> Vec<(&'static str, String)> {
        let unlisted = self.change(|state| {
            state.group_listings += 1;
            state.unlisted_groups.clone()
        });
        let listed = GROUPS.into_iter().filter(|group| !unlisted.contains(group));
        listed.map(|group| (group, self.group_name(group))).collect()
    }

    pub fn violation(&self, what: impl ToString) {
        self.change(|state| state.violations.push(what.to_string()));
    }

    /// Records a typing indicator as `chat`, or as `chat/thread` on a platform that shows it in one thread.
    pub fn typing(&self, chat: &str, thread: Option<&str>) {
        let place = thread.map_or(chat.into(), |thread| format!("{chat}/{thread}"));
        self.change(|state| state.typing_indicators.push(place));
    }
}

/// A connection that carries events to the bot, for as long as it is held.
pub struct Connection {
    service: Service,
    number: u64,
}

impl Connection {
    /// The next message to deliver, or nothing when the connection is to be cut. It is safe to cancel.
    pub async fn next(&self) -> Option<IncomingMessage> {
        let is_due = |(_, carried_by): &(IncomingMessage, Option<u64>)| *carried_by < Some(self.number);
        loop {
            let is_cut = |state: &State| state.cut >= self.number;
            let has_news = |state: &State| state.silent < self.number && state.unacknowledged.iter().any(is_due);
            if self.service.watch(|state| (is_cut(state) || has_news(state)).then(|| is_cut(state))).await {
                return None;
            }
            let taken = self.service.change(|state| {
                let (incoming, carried_by) = state.unacknowledged.iter_mut().find(|waiting| is_due(waiting))?;
                *carried_by = Some(self.number);
                Some(incoming.clone())
            });
            if taken.is_some() {
                return taken;
            }
        }
    }

    /// A silent connection answers nothing, not even a ping.
    pub fn is_silent(&self) -> bool {
        self.service.read(|state| state.silent >= self.number)
    }

    /// Completes when the connection falls silent, for a fake that must then stop reading its socket.
    pub async fn silenced(&self) {
        self.service.watch(|state| (state.silent >= self.number).then_some(())).await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.service.change(|state| state.open_connections.remove(&self.number));
    }
}

/// A response that breaks off before it says anything.
pub fn broken_response() -> Response {
    Response::new(Body::from_stream(futures_util::stream::iter([Err::<Vec<u8>, _>(io::Error::other("cut"))])))
}
