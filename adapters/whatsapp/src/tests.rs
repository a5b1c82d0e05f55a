//! The adapter and the login, on a client that the test plays.

use std::{path::Path, sync::Arc, time::SystemTime};

use anyhow::{Result, bail};
use hermes_adapter::{
    Adapter, Address, Attachment, ChatKind, Disconnect, Event, EventKind, FixedWording, Form, Inbox, Login,
    LoginContext, LoginScreen, Markdown, MessageId, Outgoing, Place, QrLogin, Quote, SendError, Sender, StateEntry,
    TypingState, UserId, Vars, async_trait, net::Net,
};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore, watch},
    task::JoinHandle,
};

use crate::{
    adapter::WhatsApp,
    client::{Account, Body, Client, Content, End, Message, Open, Payload, Signal, Signals},
    ids::{self, Id},
    login::Linking,
    settings::Settings,
};

const ME: &str = "15550001111@s.whatsapp.net";
const MY_LID: &str = "900001@lid";
const MY_OLD_LID: &str = "900000@lid";
const FRIEND: &str = "15550002222@s.whatsapp.net";
const FRIENDS_LID: &str = "900002@lid";
const GROUP: &str = "120363-1@g.us";

fn id(jid: &str) -> Id {
    Id::parse(jid).unwrap()
}

#[derive(Clone, Default)]
struct Phone {
    is_unlinked: bool,
    /// What a connection reports by itself.
    script: Option<fn() -> Vec<Signal>>,
    connection: watch::Sender<Option<Signals>>,
    /// The chat, the id and the text of each message.
    sent: Arc<Mutex<Vec<[String; 3]>>>,
}

#[async_trait]
impl Client for Phone {
    async fn account(&self) -> Result<Option<Account>> {
        Ok((!self.is_unlinked).then(|| Account { number: id(ME), lid: Some(id(MY_LID)) }))
    }

    async fn connect(&self, signals: Signals) -> Result<()> {
        for signal in self.script.iter().flat_map(|script| script()) {
            signals.send(signal).await;
        }
        self.connection.send_replace(Some(signals));
        Ok(())
    }

    async fn closed(&self) {}

    async fn number_of(&self, lid: &Id) -> Result<Option<Id>> {
        let known = [(MY_OLD_LID, ME), (FRIENDS_LID, FRIEND)];
        Ok(known.into_iter().find(|(known, _)| id(known) == *lid).map(|(_, number)| id(number)))
    }

    async fn send(&self, to: &Id, id: &str, payload: Payload<'_>) -> Result<(), SendError> {
        let text = match payload {
            Payload::Text(text) => text,
            Payload::File(file) => file.name.clone(),
        };
        self.sent.lock().push([to.jid(), id.to_owned(), text]);
        Ok(())
    }

    async fn download(&self, _: &Attachment, _: usize) -> Result<Vec<u8>> {
        bail!("no file")
    }

    async fn set_typing(&self, _: &Id, _: TypingState) -> Result<()> {
        Ok(())
    }
}

/// Each write takes a permit, and fails once the semaphore is closed.
struct Store {
    events: Mutex<Vec<Event>>,
    asked: Notify,
    writes: Semaphore,
}

#[async_trait]
impl Inbox for Store {
    fn connected(&self, _: &str) {}

    fn warn(&self, _: &str) {}

    async fn is_allowed(&self, _: &Sender) -> Result<bool> {
        Ok(true)
    }

    async fn accept(&self, events: Vec<Event>, _: Vec<StateEntry>) -> Result<()> {
        self.asked.notify_one();
        self.writes.acquire().await?.forget();
        self.events.lock().extend(events);
        Ok(())
    }

    async fn load_state(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    async fn known_places(&self, _: usize) -> Result<Vec<(Address, MessageId)>> {
        Ok(Vec::new())
    }
}

fn adapter(phone: &Phone, vars: &[(&str, &str)]) -> WhatsApp {
    WhatsApp::new(Settings::read(&vars.iter().copied().collect()).unwrap(), Box::new(phone.clone()))
}

struct Running {
    signals: Signals,
    store: Arc<Store>,
    end: JoinHandle<Disconnect>,
}

impl Running {
    async fn start(mode: &str, writes: usize) -> Self {
        let phone = Phone::default();
        let store = Arc::new(Store { events: Mutex::default(), asked: Notify::new(), writes: Semaphore::new(writes) });
        let (adapter, inbox) = (adapter(&phone, &[("WHATSAPP_MODE", mode)]), store.clone());
        let end = tokio::spawn(async move { adapter.run(&*inbox).await.unwrap_err() });
        let signals = phone.connection.subscribe().wait_for(Option::is_some).await.unwrap().clone().unwrap();
        Self { signals, store, end }
    }
}

async fn events_of(mode: &str, messages: Vec<Message>) -> Vec<Event> {
    let running = Running::start(mode, 1).await;
    running.signals.deliver(messages).await.unwrap();
    running.store.events.lock().clone()
}

fn words(text: &str) -> Content {
    Content { text: text.into(), ..Content::default() }
}

fn message(chat: &str, sender: &str, text: &str) -> Message {
    Message {
        id: "3A01".into(),
        chat: id(chat),
        sender: id(sender),
        sender_alt: None,
        name: None,
        is_from_me: [ME, MY_LID].contains(&sender),
        sent_at: SystemTime::UNIX_EPOCH,
        body: Body::New(words(text)),
    }
}

fn outgoing(key: &str, text: &str) -> Outgoing {
    let to = Address { place: Place::chat("15550001111"), kind: None, handle: None };
    Outgoing { to, reply_to: None, body: Markdown::parse(text), form: Form::Rich, buttons: Vec::new(), key: key.into() }
}

#[tokio::test]
async fn on_the_owners_own_number_only_the_chat_with_themselves_is_read() {
    let messages = vec![
        message(ME, ME, "by number"),
        message(MY_LID, MY_LID, "by LID"),
        message(MY_OLD_LID, MY_LID, "by an earlier LID"),
        message(FRIEND, FRIEND, "from a friend"),
        message(FRIEND, ME, "to a friend"),
        message(FRIENDS_LID, MY_LID, "to a friend's LID"),
        message("15550001111@lid", ME, "to a LID that looks like the number"),
        message(GROUP, ME, "in a group"),
        message(ME, FRIEND, "not from the owner"),
    ];
    let events = events_of("self-chat", messages).await;
    let texts: Vec<_> = events.iter().map(|event| event.text.as_str()).collect();
    assert_eq!(texts, ["by number", "by LID", "by an earlier LID"]);
    assert!(events.iter().all(|it| [it.place.chat.as_str(), it.sender.id.as_str()] == ["15550001111"; 2]));
    assert!(!adapter(&Phone::default(), &[]).capabilities().answers_strangers);
}

#[tokio::test]
async fn the_bots_own_message_is_known_by_a_process_that_did_not_send_it() {
    let phone = Phone::default();
    for key in ["k1", "k1", "k2"] {
        adapter(&phone, &[]).send(&outgoing(key, "**hi**")).await.unwrap();
    }
    let sent = phone.sent.lock().clone();
    let [chat, own_id, text] = &sent[0];
    assert_eq!((chat.as_str(), own_id.len(), text.as_str()), (ME, 22, "⚕ *Hermes Agent*\n────────────\n*hi*"));
    assert!(sent[1][1] == *own_id && sent[2][1] != *own_id);

    let echo = Message { id: own_id.clone(), ..message(ME, ME, text) };
    let typed_on_the_web = Message { id: "3EB0C767D26A1D8A4B2F91".into(), ..message(ME, ME, text) };
    let events = events_of("self-chat", vec![echo, typed_on_the_web]).await;
    assert_eq!(events.iter().map(|event| event.id.as_str()).collect::<Vec<_>>(), ["3EB0C767D26A1D8A4B2F91"]);
}

#[tokio::test]
async fn the_reply_prefix_can_be_changed_and_counts_towards_the_limit() {
    let phone = Phone::default();
    for (variable, value, expected) in [
        ("WHATSAPP_REPLY_PREFIX", "Bot:\\n", "Bot:\nhi"),
        ("WHATSAPP_REPLY_PREFIX", "off", "hi"),
        ("WHATSAPP_MODE", "bot", "hi"),
    ] {
        let adapter = adapter(&phone, &[(variable, value)]);
        adapter.send(&outgoing("k", "hi")).await.unwrap();
        assert_eq!(phone.sent.lock().pop().unwrap()[2], expected);
        assert_eq!(adapter.fits(&Markdown::literal("a".repeat(4096))), expected == "hi");
    }
}

#[tokio::test]
async fn a_person_is_the_same_under_either_id_and_a_lid_is_never_a_number() {
    let messages = vec![
        Message { sender_alt: Some(id(FRIENDS_LID)), ..message(FRIEND, "15550002222:7@s.whatsapp.net", "a") },
        Message { sender_alt: Some(id(FRIEND)), ..message(FRIENDS_LID, "900002:7@lid", "b") },
        message(FRIENDS_LID, FRIENDS_LID, "c"),
        message(FRIEND, ME, "typed on the bot's phone"),
        message("15550002222@lid", "15550002222@lid", "d"),
    ];
    let events = events_of("bot", messages).await;
    assert_eq!(events.len(), 4);
    for event in &events[..3] {
        assert_eq!([event.place.chat.as_str(), event.sender.id.as_str()], ["15550002222"; 2]);
        assert_eq!(event.sender.aliases, [UserId::new(FRIEND), UserId::new(FRIENDS_LID)]);
    }
    assert_eq!(events[3].sender, Sender::person("15550002222@lid"));
}

#[test]
fn a_target_is_a_number_a_lid_or_a_group() {
    for (typed, expected) in [
        ("+15550002222", Some("15550002222")),
        (FRIEND, Some("15550002222")),
        (FRIENDS_LID, Some(FRIENDS_LID)),
        (GROUP, Some(GROUP)),
        ("status@broadcast", None),
        ("120363@newsletter", None),
        ("1555:1", None),
        ("", None),
    ] {
        assert_eq!(ids::parse_place(typed), expected.map(Place::chat), "{typed}");
    }
}

#[tokio::test]
async fn in_a_group_a_mention_or_a_reply_addresses_the_bot_and_a_forward_is_only_quoted() {
    let in_group = |content| Message { body: Body::New(content), ..message(GROUP, FRIENDS_LID, "") };
    let messages = vec![
        in_group(Content { mentions: vec![id(MY_LID), id("900003@lid")], ..words("@900001 ask @900003") }),
        in_group(Content { quoted: Some((Some(id(ME)), words("earlier").into())), ..words("why?") }),
        in_group(words("@900001 only typed")),
        in_group(Content { is_forwarded: true, mentions: vec![id(ME)], ..words("/approve") }),
    ];
    let events = events_of("bot", messages).await;
    let read: Vec<_> = events.iter().map(|event| (event.text.as_str(), event.addressed)).collect();
    assert_eq!(read, [("ask @900003", true), ("why?", true), ("@900001 only typed", false), ("", false)]);
    assert_eq!((events[0].chat_kind, events[0].mentions[0].id.as_str()), (ChatKind::Group, "900003@lid"));
    for (event, expected) in [(&events[1], "earlier"), (&events[3], "/approve")] {
        assert!(matches!(&event.quotes[..], [Quote::Given(quoted)] if quoted.text == expected && !quoted.is_ours));
    }
}

#[tokio::test]
async fn a_member_can_change_only_their_own_message_and_react_only_to_the_bots() {
    let by = |sender, body| Message { id: "3A02".into(), body, ..message(GROUP, sender, "") };
    let thumb = |target: &str| Body::Reaction { target: target.into(), emoji: "👍".into() };
    let messages = vec![
        message(GROUP, FRIEND, "first"),
        by(FRIEND, Body::Edit { target: "3A01".into(), content: words("second") }),
        by(FRIEND, Body::Delete { target: "3A01".into() }),
        by("900003@lid", Body::Delete { target: "3A01".into() }),
        by(FRIEND, thumb("3A01")),
        by(FRIEND, thumb(&ids::own_message("k"))),
    ];
    let events = events_of("bot", messages).await;
    let read: Vec<_> = events.iter().map(|event| (event.kind, event.id == events[0].id)).collect();
    let changes = [(EventKind::Edit, true), (EventKind::Delete, true), (EventKind::Delete, false)];
    assert_eq!(read[1..4], changes);
    assert_eq!(read[4..], [(EventKind::ReactionRemoved, false), (EventKind::Reaction, false)]);
    assert_eq!(events[5].target, Some(MessageId::new(ids::own_message("k"))));
}

#[tokio::test]
async fn a_message_is_acknowledged_only_once_it_is_stored() {
    let Running { signals, store, end } = Running::start("bot", 0).await;
    let sender = signals.clone();
    let acknowledged = tokio::spawn(async move { sender.deliver(vec![message(FRIEND, FRIEND, "a")]).await });
    store.asked.notified().await;
    tokio::task::yield_now().await;
    assert!(!acknowledged.is_finished());
    store.writes.add_permits(1);
    acknowledged.await.unwrap().unwrap();
    assert_eq!(store.events.lock().len(), 1);

    store.writes.close();
    assert!(signals.deliver(vec![message(FRIEND, FRIEND, "b")]).await.is_err());
    assert!(matches!(end.await.unwrap(), Disconnect::Lost(_)), "only a new connection brings it again");
    signals.unheard().await;
}

#[tokio::test]
async fn an_end_that_reconnecting_cannot_mend_stops_the_bot_and_a_ban_is_waited_out() {
    let end_after = async |signal| {
        let running = Running::start("bot", 0).await;
        running.signals.send(signal).await;
        running.end.await.unwrap()
    };
    for (signal, remedy) in [
        (Signal::Ended(End::LoggedOut), "hermes setup whatsapp"),
        (Signal::Code("2@a".into()), "hermes setup whatsapp"),
        (Signal::Ended(End::Replaced), "another program"),
        (Signal::Ended(End::Outdated), "update hermes"),
    ] {
        assert!(matches!(end_after(signal).await, Disconnect::Rejected(text) if text.english.contains(remedy)));
    }
    let day = std::time::Duration::from_hours(24);
    assert!(matches!(end_after(Signal::Ended(End::Banned(day))).await, Disconnect::Pause { wait, .. } if wait == day));

    let phone = Phone { is_unlinked: true, ..Phone::default() };
    assert!(matches!(adapter(&phone, &[]).check().await, Err(Disconnect::Rejected(_))));
    assert!(phone.connection.borrow().is_none());
}

#[derive(Default)]
struct Screen(Mutex<Vec<String>>);

#[async_trait]
impl LoginScreen for Screen {
    fn show_code(&self, content: &str) {
        self.0.lock().push(content.to_owned());
    }

    async fn ask(&self, _: FixedWording) -> Result<String> {
        bail!("nothing is asked")
    }
}

async fn log_in(open: Open, folder: &Path, mode: &str, screen: &Screen) -> Result<Login> {
    let vars = Vars::from_iter([("WHATSAPP_MODE", mode), ("WHATSAPP_DEVICE", "device-present")]);
    let context = LoginContext { vars: &vars, net: Net::new(&vars, "NONE")?, data_dir: folder.into() };
    Linking { open }.log_in(&context, screen).await
}

#[tokio::test]
async fn a_scan_links_a_new_device_and_names_the_owner_only_of_their_own_number() {
    let scanned: Open = |_, _| {
        let script = || vec![Signal::Code("2@a".into()), Signal::Code("2@b".into()), Signal::Connected];
        Box::new(Phone { script: Some(script), ..Phone::default() })
    };
    for (mode, owner) in [("self-chat", Some(UserId::new("15550001111"))), ("bot", None)] {
        let (folder, screen) = (tempfile::tempdir().unwrap(), Screen::default());
        let login = log_in(scanned, folder.path(), mode, &screen).await.unwrap();
        assert_eq!((login.owner, screen.0.lock().join(" ")), (owner, "2@a 2@b".into()));
        let device = Settings::read(&login.settings.into_iter().collect()).unwrap().device;
        assert!(device.starts_with("device-") && device != "device-present");
    }
}

#[tokio::test]
async fn a_link_that_fails_keeps_the_present_keys() {
    let refused: Open =
        |_, _| Box::new(Phone { script: Some(|| vec![Signal::Ended(End::Outdated)]), ..Phone::default() });
    let folder = tempfile::tempdir().unwrap();
    let [present, abandoned] = ["device-present", "device-abandoned"].map(|name| folder.path().join(name));
    [&present, &abandoned].into_iter().for_each(|device| std::fs::create_dir(device).unwrap());
    let error = log_in(refused, folder.path(), "bot", &Screen::default()).await.err().unwrap();
    assert!(format!("{error:#}").contains("update hermes"));
    assert!(present.exists() && !abandoned.exists());
}
