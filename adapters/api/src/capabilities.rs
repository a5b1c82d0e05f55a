//! What a platform can do, and its limits.

use std::time::Duration;

/// What sets one platform apart from another, as data for the core's rules.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// How fast messages may go to one direct chat.
    pub direct_pace: Pace,
    /// How fast messages may go to one group.
    pub group_pace: Pace,
    /// How fast messages may go to all chats together.
    pub overall_pace: Pace,
    /// For how long the platform shows messages that share a [`key`](crate::Outgoing::key) only once.
    pub key_lifetime: Option<Duration>,
    /// How often the typing indicator must be renewed. With `None` it shows until it is hidden.
    pub typing_refresh: Option<Duration>,
    /// Sending to the thread whose id is that of a group message opens a thread on that message.
    pub opens_threads: bool,
    pub buttons: bool,
    /// Whether a [`Mention`](crate::markdown::Inline::Mention) notifies the person.
    pub mentions: bool,
    /// Whether a bot can [read](crate::Adapter::read_history) a chat's earlier messages, given the permission.
    pub reads_history: bool,
    /// How answers are streamed. It is `None` where a message cannot be edited.
    pub drafts: Option<Drafts>,
    /// The largest file that can be sent, in bytes. It is 0 where none can.
    pub max_upload: usize,
    /// Whether `!` starts a command too, because the platform's clients intercept text that starts with `/`.
    pub bang_commands: bool,
    /// [`send`](crate::Adapter::send) works only while [`run`](crate::Adapter::run) is connected.
    pub sends_need_connection: bool,
    /// Whether the bot is told of [reactions](crate::EventKind::Reaction) to its messages.
    pub reactions: bool,
    /// Whether people see any formatting. If not, the model is asked for short answers in plain text.
    pub markup: bool,
    /// Each message costs money, uses up a ration or is a letter of its own. So the core sends answers, questions and
    /// pushes, but no progress, hints or other asides.
    pub are_messages_costly: bool,
    /// When the bot may write, on a platform that limits it. Outside the window a message waits for the person's next.
    pub reply_window: Option<ReplyWindow>,
    pub identity: Identity,
    /// Whether a stranger may be sent a pairing code. That is wrong where the address is a person's own or can be
    /// forged, or where a message costs money.
    pub answers_strangers: bool,
    /// How many messages of one sender, owners included, are taken in an hour, on a platform where a machine may answer
    /// each of the bot's without saying so.
    pub max_messages_per_hour: Option<u32>,
}

impl Capabilities {
    /// Formatted text at a careful pace, and nothing else. An adapter names only where it differs.
    pub const BASIC: Self = Self {
        direct_pace: Pace::new(5, 1000),
        group_pace: Pace::new(5, 1000),
        overall_pace: Pace::new(10, 100),
        key_lifetime: None,
        typing_refresh: None,
        opens_threads: false,
        buttons: false,
        mentions: false,
        reads_history: false,
        drafts: None,
        max_upload: 0,
        bang_commands: false,
        sends_need_connection: false,
        reactions: false,
        markup: true,
        are_messages_costly: false,
        reply_window: None,
        identity: Identity::Verified,
        answers_strangers: true,
        max_messages_per_hour: None,
    };
}

/// What the bot may send to a chat after a person's last message there. Its own messages renew nothing.
#[derive(Clone, Copy, Debug)]
pub struct ReplyWindow {
    pub lasts: Duration,
    /// How many messages, if they are counted too.
    pub max_messages: Option<u32>,
}

/// How much a sender's id proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// The platform has signed the person in.
    Verified,
    /// A phone number or an email address, which can be forged or taken over. It approves nothing risky unless the
    /// owner allows that.
    Weak,
    /// No person writes: the events are a machine's reports, and may hold strangers' text. They need no allowlist, have
    /// a member's rights, are never commands, and may go unanswered.
    Machine,
}

/// How an answer can be shown while it is being written.
#[derive(Clone, Copy, Debug)]
pub struct Drafts {
    /// The least time between two changes of a message.
    pub interval: Duration,
    /// Whether each edit spends a paid quota. If so, drafts are used only when the settings ask for them.
    pub are_metered: bool,
    /// For how long opening a draft is idempotent: a repeat with the same key and address makes no second message, and
    /// returns an id by which the first can be deleted.
    pub key_lifetime: Option<Duration>,
}

/// Up to `burst` messages at once, then one `every` so often.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub burst: u32,
    pub every: Duration,
}

impl Pace {
    pub const fn new(burst: u32, every_ms: u64) -> Self {
        Self { burst, every: Duration::from_millis(every_ms) }
    }
}
