//! Finds out who owns the bot on one platform, and which chat is its home chat.
//!
//! Invariant: nobody becomes an owner by Enter alone, since anybody can be the first to write to a bot.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use hermes_access::HomeChats;
use hermes_adapter::{ChatKind, Event, Platform, UserId, text};
use hermes_base::Lock;
use hermes_config::Config;
use hermes_model::Model;
use hermes_runtime::{Bot, Bots, Runtime, Serves};
use hermes_setup::{
    owner::{self, Recorded},
    platform::has_people,
};
use hermes_store::Store;
use hermes_types::{BotId, ChatRef, Role};
use inquire::{InquireError, validator::Validation};
use tokio::time::timeout;

use crate::{
    cli::{
        setup::first_owner::{Contact, SetupConnection},
        shared::{
            console::warn_user,
            context::load_config,
            language::{LANGUAGE, say, title_of},
            prompts::{pick_one, show_error, show_steps, text_input, yes_or_no},
        },
    },
    registry::PLATFORMS,
    service::{PausedAgent, is_served_by_default},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);
/// Long enough to finish in a developer console.
const MESSAGE_TIMEOUT: Duration = Duration::from_mins(30);

/// Waiting for a message needs the gateway's lock, as a second connection would take a running gateway's messages.
/// A further agent is paused for that time.
pub(crate) async fn ask(platform: &Platform, lock: Option<&Lock>) -> Result<()> {
    let config = load_config()?;
    if !has_people(&*Bot::open(platform, &config)?.adapter) {
        warn_user(say!("setup-no-people", platform = title_of(platform)));
        show_steps(platform.guide.last_steps);
        return Ok(());
    }
    let store = Store::open(&config.home, lock)?;
    let has_owner = owner::exists(&config, &store, platform).await?;
    let write = say!("setup-write");
    let type_id = say!("setup-type-id");
    let later = say!("setup-later");
    let mut choices = vec![&write, &type_id];
    choices.insert(if has_owner { 0 } else { 2 }, &later);
    let can_pause = lock.is_none() && is_served_by_default(&config.home)?;
    if lock.is_none() && !can_pause {
        warn_user(say!("setup-cannot-wait"));
        choices.retain(|choice| **choice != write);
    }
    let question = if has_owner { say!("setup-has-owner") } else { say!("setup-who-owns") };
    let mut owner = None;
    let mut paused = None;
    let asked = async {
        loop {
            let choice = pick_one(&question, &choices)?;
            if choice == type_id {
                owner = Some(ask_for_id(platform)?);
            }
            if choice == write && can_pause && paused.is_none() {
                warn_user(say!("setup-pausing"));
                paused = Some(PausedAgent::pause(&config.home).await?);
            }
            if choice != write || wait_for_owner(platform, &store, &mut owner).await? {
                return anyhow::Ok(());
            }
        }
    };
    let outcome = asked.await;
    if let Some(id) = owner {
        record(&config, &store, platform, id, has_owner).await?;
    }
    outcome
}

/// Makes whoever has scanned a login's code an owner.
pub(crate) async fn take(platform: &Platform, lock: Option<&Lock>, id: UserId) -> Result<()> {
    let config = load_config()?;
    let store = Store::open(&config.home, lock)?;
    record(&config, &store, platform, id, owner::exists(&config, &store, platform).await?).await?;
    if config.vars.get(platform.home_variable).is_none() {
        warn_user(say!("setup-send-sethome"));
    }
    Ok(())
}

fn ask_for_id(platform: &Platform) -> Result<UserId> {
    let name = platform.name;
    let read = move |typed: &str| PLATFORMS.user_id(name, typed.trim().trim_start_matches(&format!("{name}:")));
    let is_one = move |typed: &str| {
        let is_one = owner::is_one_id(read(typed).as_str());
        Ok(if is_one { Validation::Valid } else { Validation::Invalid(say!("setup-one-id").into()) })
    };
    let hint = LANGUAGE.word(platform.user_id_hint);
    Ok(read(&text_input(&say!("setup-user-id")).with_help_message(&hint).with_validator(is_one).prompt()?))
}

async fn record(config: &Config, store: &Store, platform: &Platform, id: UserId, had_owner: bool) -> Result<()> {
    warn_user(match owner::record(config, store, platform, id.clone(), had_owner).await? {
        Recorded::Listed(allowlist) => say!("setup-first-owner", id = id.to_string(), allowlist = allowlist),
        Recorded::Promoted => say!("setup-owner", id = id.to_string(), platform = platform.name),
    });
    Ok(())
}

/// Returns false if there was no connection or no message. `owner` is set as soon as one is confirmed.
async fn wait_for_owner(platform: &Platform, store: &Store, owner: &mut Option<UserId>) -> Result<bool> {
    let config = load_config()?;
    let bot = Arc::new(Bot::open(platform, &config)?);
    let bots = Bots { usable: vec![bot.clone()], ..Bots::default() };
    // This runtime is never run: what arrives is stored for the gateway.
    let runtime = Runtime::new(config.into(), store.clone(), Model::echo(), bots, Serves::Outbox)?;
    let mut connection = SetupConnection::open(&runtime, bot);
    let outcome = receive(platform, &runtime.agent.latest().home_chats, &mut connection, owner).await;
    connection.close().await;
    match outcome {
        Ok(()) => Ok(true),
        Err(error) if error.is::<InquireError>() => Err(error),
        Err(error) => {
            show_error(&error);
            Ok(false)
        }
    }
}

async fn receive(
    platform: &Platform,
    home_chats: &HomeChats,
    connection: &mut SetupConnection,
    owner: &mut Option<UserId>,
) -> Result<()> {
    warn_user(say!("setup-connecting", platform = title_of(platform)));
    timeout(CONNECT_TIMEOUT, connection.connected()).await.ok().with_context(|| say!("setup-no-connection"))??;
    show_steps(platform.guide.last_steps);
    loop {
        warn_user(say!("setup-waiting"));
        let contact =
            timeout(MESSAGE_TIMEOUT, connection.next()).await.ok().with_context(|| say!("setup-no-message"))??;
        warn_user(describe(&contact));
        if contact.role != Some(Role::Owner) && owner.as_ref() != Some(&contact.sender.id) {
            let question = say!("setup-is-you");
            let help = say!("setup-owner-power");
            if !yes_or_no(&question, Some(false), Some(&help))? {
                continue;
            }
            connection.make_owner(&contact.sender).await?;
            *owner = Some(contact.sender.id.clone());
        }
        if let Some(message) = &contact.message {
            warn_user(say!("setup-will-answer"));
            let chat = ChatRef { bot: BotId::of_platform(platform.name), place: message.place.clone() };
            return offer_home_chat(home_chats, chat, message);
        }
    }
}

fn offer_home_chat(home_chats: &HomeChats, chat: ChatRef, message: &Event) -> Result<()> {
    let old = home_chats.on(chat.bot.platform());
    if old.as_ref() == Some(&chat) {
        return Ok(());
    }
    let help = match &old {
        Some(old) => say!("setup-home-moves", old = old.to_string()),
        None => say!("setup-home-help"),
    };
    let is_likely = old.is_none() && message.chat_kind == ChatKind::Direct;
    if yes_or_no(&say!("setup-make-home"), Some(is_likely), Some(&help))? {
        home_chats.set(&chat)?;
        warn_user(say!("setup-home-set", chat = chat.to_string()));
    }
    Ok(())
}

/// The id stands first, as it is all that the sender cannot choose.
fn describe(Contact { sender, message, .. }: &Contact) -> String {
    let name = sender.name.as_ref().map(|name| format!(" ({})", text::preview(name, 40))).unwrap_or_default();
    let who = format!("{}{name}", text::preview(sender.id.as_str(), 100));
    let Some(message) = message else { return say!("setup-invited", who = who) };
    let id = if message.chat_kind == ChatKind::Group { "setup-wrote-in-group" } else { "setup-wrote" };
    say!(id, who = who, text = text::preview(&message.text, 80))
}
