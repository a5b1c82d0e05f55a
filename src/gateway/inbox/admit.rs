//! Decides what becomes of one event, within the transaction that stores it.
//!
//! Invariant: no word of a stranger's is stored, except as context in a group where the bot listens.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::Result;
use hermes_adapter::{ChatKind, Event, EventKind, Identity, Unreadable, text};
use hermes_base::{Language, notice, secrets};
use hermes_config::RouteOrigin;
use hermes_skills::{SkillCatalog, SkillReader};
use hermes_store::{ButtonsOutcome, Db, TraceOutcome};
use hermes_types::{Caller, ChatRef, IncomingMessage, Role, SessionKey, TurnOptions};
use tracing::{debug, info, warn};

use crate::{
    agent_settings::{AgentSettings, BotSettings},
    bot::{lent::LentBot, pacing::MemberRate, state::Bot},
    commands::{invocation::Invocation, run::Commands, short_words},
    inbox::{
        busy, chat_ids, chat_rules::is_bot_turn_allowed, enqueue::notify, group_context, prefetch, reactions,
        split_messages, strangers,
    },
    owner_chat,
    settings::BusyMode,
    turn::ask,
};

/// This is a day less than the ids of seen messages are kept.
const MAX_AGE_OF_EDITED_MESSAGE: Duration = Duration::from_hours(6 * 24);

/// What the handling of one event takes from outside the database. It stays the same if the transaction is run again.
#[derive(Clone)]
pub(crate) struct Admission {
    pub bot: Arc<Bot>,
    pub agent: Arc<AgentSettings>,
    pub settings: Arc<BotSettings>,
    pub commands: Commands,
    pub chat: ChatRef,
    pub options: TurnOptions,
    /// It is empty unless the message may call a skill.
    pub skills: Arc<SkillCatalog>,
    /// It is set once, so that the event counts once against its sender's rate.
    pub member_rate: Arc<OnceLock<MemberRate>>,
    pub is_within_hourly_limit: Arc<OnceLock<bool>>,
    /// Set if a route has given the event to this agent.
    pub origin: Option<RouteOrigin>,
    /// Whether the agent is lent a bot on this platform.
    pub has_lent_bot: bool,
}

impl Admission {
    /// Takes the event in if it is for the bot, from somebody who is let in, and new.
    pub(crate) fn admit(&self, db: &Db, mut event: Event) -> Result<()> {
        let Self { bot, agent, chat, .. } = self;
        let rules = &self.settings.rules;
        if busy::amend(db, chat, &event)? {
            return Ok(());
        }
        match event.kind {
            // An edit may add a forgotten mention. If the original had one, the edit is dropped as a duplicate.
            EventKind::Edit if may_add_mention(&event) => event.kind = EventKind::Message,
            EventKind::Edit | EventKind::Delete => return group_context::record(rules, db, &event, chat),
            EventKind::NewChatId => return chat_ids::record(db, chat, &event.text),
            EventKind::Reaction | EventKind::ReactionRemoved => return self.take_reaction(db, event),
            EventKind::Message | EventKind::Press => {}
        }
        let sender = bot.person(&event.sender);
        let mut invocation = None;
        if self.is_from_machine() {
            // The rules for bots are about those that write among people.
            event.sender.is_bot = false;
        } else if !event.sender.is_bot {
            invocation = Invocation::parse(event.text.trim(), bot.adapter.capabilities().bang_commands);
            // A message that stays encrypted may be a bot's.
            if event.unreadable != Some(Unreadable::Encrypted) {
                rules.reset_bot_turns(db, chat)?;
            }
        }
        event.chat_kind = rules.chat_kind(&event);
        // Nobody can tell whether a message that stays encrypted is meant for the bot.
        event.addressed |= event.unreadable == Some(Unreadable::Encrypted);
        event.addressed |=
            invocation.as_ref().is_some_and(Invocation::decides_approval) && !db.open_questions(chat)?.is_empty();
        event.addressed |= split_messages::continues_album(db, &event, &sender)?;
        event.addressed |= split_messages::continues_text(db, &event, &sender)?;
        if let Some(reason) = rules.rejection(&event, self.is_in_own_thread(db)?) {
            debug!("the message is not meant for the bot");
            self.trace_rejection(db, &event, reason)?;
            if reason == TraceOutcome::NoMention {
                self.heed_words_beside_approvals(db, &event)?;
            }
            return group_context::record(rules, db, &event, chat);
        }

        if self.has_lent_bot {
            LentBot::record_way_in(db, chat, self.origin.as_ref())?;
        }
        if let Some(code) = invocation.as_ref().and_then(Invocation::claim_code) {
            agent.access.claim(db, &sender, event.sender.name.as_deref(), code)?;
        }
        let is_group = || Ok(event.chat_kind == ChatKind::Group);
        if agent.access.is_kept_out(db, chat, is_group, &sender, &event.sender.aliases)? {
            info!("{}: the allowlist of {} keeps {} out", bot.platform, chat.place, sender.id);
            return self.trace_rejection(db, &event, TraceOutcome::ChatNotServed);
        }
        let Some(role) = agent.access.role_in(db, Some(chat), &sender, &event.sender.aliases)? else {
            return self.reject_stranger(db, &event);
        };
        if !db.mark_seen(chat, bot.adapter.account_id(), &event.id)? {
            debug!("the message came again");
            return self.trace_rejection(db, &event, TraceOutcome::Repeat);
        }
        if event.sender.is_bot && !is_bot_turn_allowed(db, chat)? {
            info!("ignoring bots in this chat until a person speaks there");
            return self.trace_rejection(db, &event, TraceOutcome::BotLoop);
        }
        if !self.check_hourly_limit(db, &event)? {
            return Ok(());
        }
        let incoming = self.to_incoming(db, &event)?;
        db.record_chat(chat, &event)?;
        // The words stay out of the log, from which nothing can be erased.
        info!("{}: received from {} in {}", bot.platform, sender.id, chat.place);
        if role == Role::Member && !self.check_rate(db, &event, &incoming)? {
            return Ok(());
        }
        if let Some(outdated) = chat_ids::outdated_name(&agent.config, db, chat)? {
            let old = outdated.to_string();
            let new = chat.without_thread().to_string();
            bot.warn(&format!("{old} is now {new}, and gets no answers until config.yaml names it so"));
            self.trace_rejection(db, &event, TraceOutcome::ChatNotServed)?;
            return notify(db, &incoming, notice!(incoming.language, "chat-has-new-id", old = old, new = new));
        }
        self.dispatch(db, &event, incoming, role, invocation)
    }

    /// Tells the sender of an event that could not be handled, if they are let in and meant the bot.
    pub(crate) fn report_failure(&self, db: &Db, event: &Event) -> Result<()> {
        let Self { bot, agent, chat, .. } = self;
        self.trace_rejection(db, event, TraceOutcome::Failed)?;
        let is_for_bot = matches!(event.kind, EventKind::Message | EventKind::Press)
            && self.settings.rules.rejection(event, self.is_in_own_thread(db)?).is_none();
        let role = agent.access.role_in(db, Some(chat), &bot.person(&event.sender), &event.sender.aliases)?;
        if is_for_bot && role.is_some() && db.mark_seen(chat, bot.adapter.account_id(), &event.id)? {
            let incoming = self.to_incoming(db, event)?;
            db.record_chat(chat, event)?;
            notify(db, &incoming, notice!(incoming.language, "message-failed"))?;
        }
        Ok(())
    }

    fn take_reaction(&self, db: &Db, event: Event) -> Result<()> {
        let Some(press) = reactions::take(&self.agent.access, db, &self.bot, &self.chat, event)? else { return Ok(()) };
        let chat = ChatRef { bot: self.bot.id.clone(), place: press.place.clone() };
        // Every agent is given a reaction, so it does not tell by which route the chat is reached.
        Self { chat, has_lent_bot: false, ..self.clone() }.admit(db, press)
    }

    /// Has the buttons removed of which one was pressed, if they were the sender's to press. Those of a question stay
    /// until it ends.
    fn end_pressed_buttons(&self, db: &Db, event: &Event, incoming: &IncomingMessage, role: Role) -> Result<()> {
        let Some(target) = &event.target else { return Ok(()) };
        let Some(sent) = db.sent_message(&self.chat, target)? else { return Ok(()) };
        let Some(shown) = sent.buttons.as_ref().filter(|_| sent.question.is_none()) else { return Ok(()) };
        let is_theirs = role == Role::Owner || shown.asked_by.as_ref() == Some(&incoming.sender);
        match shown.buttons.iter().find(|button| button.command == event.text.trim()) {
            Some(button) if is_theirs => db.end_buttons(&sent, &ButtonsOutcome::Chosen(button.label.clone())),
            _ => Ok(()),
        }
    }

    /// An owner may question an approval without mentioning the bot.
    fn heed_words_beside_approvals(&self, db: &Db, event: &Event) -> Result<()> {
        let Self { bot, agent, chat, .. } = self;
        if !db.approvals_shown_in(chat)?.is_empty()
            && agent.access.role(db, &bot.person(&event.sender), &event.sender.aliases)? == Some(Role::Owner)
        {
            busy::require_commands_for_approvals(agent, db, &self.to_incoming(db, event)?)?;
        }
        Ok(())
    }

    /// Whether the event is in a thread where the bot has been spoken to before.
    fn is_in_own_thread(&self, db: &Db) -> Result<bool> {
        Ok(self.chat.place.thread.is_some() && db.is_known_chat(&self.chat)?)
    }

    fn is_from_machine(&self) -> bool {
        self.bot.adapter.capabilities().identity == Identity::Machine
    }

    /// Rejects a message beyond the platform's hourly limit, and then returns false. Its sender is not told, since an
    /// automatic reply to that would keep the loop going.
    fn check_hourly_limit(&self, db: &Db, event: &Event) -> Result<bool> {
        let (rates, sender) = (&self.bot.sender_rates, &event.sender.id);
        if *self.is_within_hourly_limit.get_or_init(|| rates.is_within_hourly_limit(sender)) {
            return Ok(true);
        }
        if rates.should_report_rejection(sender) {
            self.bot.warn(&format!("refused {sender}, who has reached the hourly limit and may be an automatic reply"));
        }
        self.trace_rejection(db, event, TraceOutcome::HourlyLimit).map(|()| false)
    }

    /// Rejects the message of a member who writes too fast, and then returns false.
    fn check_rate(&self, db: &Db, event: &Event, incoming: &IncomingMessage) -> Result<bool> {
        let limit = self.settings.rules.messages_per_minute;
        let rate = self.member_rate.get_or_init(|| self.bot.sender_rates.count_member_message(&event.sender.id, limit));
        let MemberRate::Exceeded { should_tell } = *rate else { return Ok(true) };
        info!("refused a message from {}, who writes too fast", event.sender.id);
        self.trace_rejection(db, event, TraceOutcome::TooFast)?;
        if should_tell {
            notify(db, incoming, notice!(incoming.language, "too-fast"))?;
        }
        Ok(false)
    }

    /// Runs a command, answers a question, or queues a turn.
    fn dispatch(
        &self,
        db: &Db,
        event: &Event,
        mut incoming: IncomingMessage,
        role: Role,
        mut invocation: Option<Invocation>,
    ) -> Result<()> {
        let agent = &self.agent;
        if role == Role::Owner && !incoming.is_bot && incoming.chat_kind == ChatKind::Direct {
            owner_chat::remember(db, &incoming)?;
        }
        if invocation.is_none() && !incoming.is_bot && event.attachments.is_empty() {
            invocation = short_words::command(db, &incoming, role, &self.session_key(&incoming, role))?;
        }
        incoming.trace = Some(db.open_trace(&incoming)?);
        let (metrics, platform) = (self.agent.metrics.clone(), self.bot.platform);
        db.after_commit(move || metrics.count_message(platform, None));
        // Only a turn of its own gets a report as data.
        let mut mode = if self.is_from_machine() { Some(BusyMode::Queue) } else { None };
        let is_command = invocation.is_some();
        if let Some(invocation) = invocation {
            if let Some(chosen) = invocation.busy_mode() {
                mode = Some(chosen);
                incoming.text = secrets::redact(&invocation.arguments).into_owned();
            } else if !self.calls_skill(&invocation, &incoming, role) {
                if !invocation.only_shows() && Commands::may_run(agent, &incoming, role, &invocation) {
                    self.end_pressed_buttons(db, event, &incoming, role)?;
                }
                return self.commands.accept(
                    agent,
                    db,
                    &incoming,
                    role,
                    self.session_key(&incoming, role),
                    &invocation,
                );
            }
        }

        match &event.unreadable {
            Some(unreadable) => self.explain_unreadable(db, &mut incoming, unreadable)?,
            None if incoming.text.is_empty() && event.addressed && event.attachments.is_empty() => {
                incoming.text = "(They called you, and said no more.)".into()
            }
            None => {}
        }
        let is_answer = !is_command
            && !incoming.text.is_empty()
            && ask::take_clarification(db, &incoming, &self.session_key(&incoming, role), &incoming.text, None)?;
        if is_answer {
            db.set_message_outcome(&incoming, TraceOutcome::Reply, None)?;
        }
        let is_blank = incoming.text.is_empty() && event.quotes.is_empty();
        if (is_answer || is_blank) && event.attachments.is_empty() {
            return Ok(());
        }
        if let Some(thread) = self.settings.rules.new_thread(event) {
            incoming.chat.place.thread = Some(thread);
            db.record_chat(&incoming.chat, event)?;
        }
        let session_key = self.session_key(&incoming, role);
        busy::enqueue_message(agent, db, incoming, role, &session_key, mode)
    }

    /// Whether the invocation is no command of ours but the name of a skill, and so opens a turn.
    fn calls_skill(&self, invocation: &Invocation, incoming: &IncomingMessage, role: Role) -> bool {
        if invocation.is_known() {
            return false;
        }
        let caller = Caller::in_chat(incoming, role);
        SkillReader::within(&self.agent.skills, &self.agent.grants, &caller, &self.skills)
            .find(&invocation.name)
            .is_ok()
    }

    /// The key of the session that a message belongs to. A member who was granted more tools shares one with nobody.
    fn session_key(&self, incoming: &IncomingMessage, role: Role) -> SessionKey {
        let rules = &self.settings.rules;
        let key = rules.session_key(incoming, role);
        let is_apart =
            role == Role::Member && self.agent.grants.has_personal_grant(&incoming.sender) && rules.is_shared(incoming);
        if is_apart { key.apart(&incoming.sender.id) } else { key }
    }

    fn reject_stranger(&self, db: &Db, event: &Event) -> Result<()> {
        self.trace_rejection(db, event, TraceOutcome::Stranger)?;
        if event.chat_kind == ChatKind::Direct || event.addressed {
            strangers::turn_away(db, &self.agent, &self.bot, &self.chat, event)?;
        }
        Ok(())
    }

    fn trace_rejection(&self, db: &Db, event: &Event, reason: TraceOutcome) -> Result<()> {
        let (metrics, platform) = (self.agent.metrics.clone(), self.bot.platform);
        db.after_commit(move || metrics.count_message(platform, Some(reason)));
        let sender = self.bot.person(&event.sender);
        db.trace_rejection((&sender, event.sender.name.as_deref()), Some((&self.chat, &event.id)), reason)
    }

    /// Saves what the event tells of its sender, and gives the message as it is stored.
    fn to_incoming(&self, db: &Db, event: &Event) -> Result<IncomingMessage> {
        let sender = self.bot.person(&event.sender);
        let known = db.profile(&sender)?;
        let mut profile = known.clone();
        profile.name = event.sender.name.clone().or(profile.name);
        profile.language = Language::of(&event.text).or(profile.language);
        for alias in event.sender.aliases.iter().filter(|id| !known.aliases.contains(id)) {
            db.move_sessions_from_alias(&sender, alias)?;
            profile.aliases.push(alias.clone());
        }
        if profile != known {
            db.save_profile(&sender, &profile)?;
        }
        let mut options = self.options.clone();
        if self.is_from_machine() {
            options = TurnOptions { is_report: true, is_unattended: true, skips_review: true, ..options };
        }
        Ok(IncomingMessage {
            album: event.album.clone(),
            pending_downloads: prefetch::pending_downloads(db, event, &self.chat, &sender)?,
            downloaded: Default::default(),
            trace: None,
            merged: Vec::new(),
            sender,
            sender_name: profile.name,
            is_bot: event.sender.is_bot || options.is_report,
            chat: self.chat.clone(),
            chat_kind: event.chat_kind,
            message_id: if event.kind == EventKind::Message { Some(event.id.clone()) } else { None },
            text: secrets::redact(event.text.trim()).into_owned(),
            mentions: event.mentions.clone(),
            language: self.agent.language(profile.language),
            options,
            submission: None,
        })
    }

    /// Tells the sender, or else the model, that a part of the message could not be read.
    fn explain_unreadable(&self, db: &Db, incoming: &mut IncomingMessage, unreadable: &Unreadable) -> Result<()> {
        match unreadable {
            Unreadable::Unsupported(kind) if incoming.text.is_empty() => {
                let cause = format!("content of the kind `{}` cannot be read", text::preview(kind, 60));
                warn!("{cause}");
                db.set_message_outcome(incoming, TraceOutcome::Empty, Some(&cause))?;
                notify(db, incoming, notice!(incoming.language, "unreadable-message"))?;
            }
            Unreadable::Unsupported(kind) => {
                let kind = text::preview(kind, 60);
                let line = format!("\n(Content of the kind `{kind}` came with this, which you cannot see.)");
                incoming.text.push_str(&line);
            }
            Unreadable::Attachment if incoming.text.is_empty() => {
                db.set_message_outcome(incoming, TraceOutcome::Empty, Some("its attachment cannot be fetched"))?;
                notify(db, incoming, notice!(incoming.language, "unreadable-attachment"))?;
            }
            Unreadable::Attachment => incoming.text += "\n(A picture or file came with this, which you cannot see.)",
            Unreadable::Encrypted => {
                let chat = &incoming.chat.place.chat;
                self.bot.warn(&format!("a message in {chat} could not be decrypted"));
                db.set_message_outcome(incoming, TraceOutcome::Empty, Some("it could not be decrypted"))?;
                if db.is_first_time(&self.bot.id, &format!("cannot-decrypt {chat}"))? {
                    notify(db, incoming, notice!(incoming.language, "unreadable-encrypted"))?;
                }
            }
        }
        Ok(())
    }
}

/// Whether an edit can be taken as a new message. Of an old message, nobody knows any more whether it was answered.
fn may_add_mention(edit: &Event) -> bool {
    let age = edit.sent_at.and_then(|sent_at| sent_at.elapsed().ok()).unwrap_or_default();
    edit.addressed && edit.chat_kind == ChatKind::Group && age < MAX_AGE_OF_EDITED_MESSAGE
}
