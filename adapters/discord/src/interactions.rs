//! Registers the command menu, and acknowledges its commands and the presses on buttons.
//!
//! Invariant: an interaction is stored before it is acknowledged, if there is time for that. Otherwise it is
//! acknowledged first, and is skipped if Discord has shown it as failed, since its sender will repeat it.

use std::time::{Duration, SystemTime};

use hermes_adapter::{Markdown, MenuEntry, text};
use serenity::{
    builder::{
        CreateAllowedMentions, CreateCommand, CreateCommandOption, CreateInteractionResponse,
        CreateInteractionResponseMessage,
    },
    http::{LightMethod, Route},
    model::{
        application::{CommandOptionType, InstallationContext, InteractionContext},
        id::{ApplicationId, InteractionId},
    },
};
use tokio::{
    sync::oneshot,
    task::JoinHandle,
    time::{Instant, timeout, timeout_at},
};

use crate::{
    api::{Api, ApiError, ErrorResponse, with_json},
    cache::Cache,
    markup,
    payloads::Interaction,
    snowflake,
};

/// How long Discord waits for an acknowledgement.
const DEADLINE: Duration = Duration::from_secs(3);
/// How much of the deadline may go into storing the interaction. The rest is for the acknowledgement's request.
const TIME_TO_STORE: Duration = Duration::from_millis(1500);
const UNKNOWN_INTERACTION: u32 = 10_062;

/// Acknowledges an interaction once it is stored, or else when time runs short. The answer follows as an ordinary
/// message.
///
/// Nothing is sent if this is dropped before either happens.
pub(crate) struct Acknowledgement {
    stored: oneshot::Sender<()>,
    due: Instant,
    /// The task that sends the acknowledgement. It returns whether the interaction had expired.
    request: JoinHandle<bool>,
}

impl Acknowledgement {
    /// Returns `None` for an interaction that is acknowledged already. A Resume brings one again after a failure to
    /// store it.
    pub(crate) fn schedule(api: &Api, cache: &Cache, interaction: &Interaction) -> Option<Self> {
        let api = api.clone();
        let acknowledged = cache.acknowledged.clone();
        let interaction_id = interaction.id;
        let token = interaction.token.clone();
        if acknowledged.get(&interaction_id).is_some() {
            return None;
        }
        let response = response_to(interaction);
        let due = Instant::now() + time_left_to_store(interaction_id, SystemTime::now());
        let (stored, is_stored) = oneshot::channel();
        let request = tokio::spawn(async move {
            if let Ok(Err(_dropped)) = timeout_at(due, is_stored).await {
                return false;
            }
            let route = Route::InteractionResponse { interaction_id, token: &token };
            match api.call(with_json(LightMethod::Post, route, &response)).await {
                Ok(_) => acknowledged.set(interaction_id, ()),
                Err(ApiError::Refused(ErrorResponse { code: Some(UNKNOWN_INTERACTION), .. })) => return true,
                Err(failure) => {
                    tracing::warn!("a Discord interaction could not be acknowledged: {:#}", failure.cause())
                }
            }
            false
        });
        Some(Self { stored, due, request })
    }

    /// Whether the time to store the interaction first has run out, and Discord says that the interaction had expired.
    pub(crate) async fn has_expired(&mut self) -> bool {
        Instant::now() >= self.due && matches!(timeout(DEADLINE, &mut self.request).await, Ok(Ok(true)))
    }

    /// Call this once the interaction is stored. It does nothing if the acknowledgement was sent already.
    pub(crate) fn send(self) {
        let _ = self.stored.send(());
    }
}

/// The result is zero for an interaction that a Resume brings late, and on a clock that is far from Discord's in either
/// direction.
fn time_left_to_store(id: InteractionId, now: SystemTime) -> Duration {
    let age = now.duration_since(snowflake::time_of(id.get())).unwrap_or_else(|ahead| ahead.duration());
    TIME_TO_STORE.saturating_sub(age)
}

fn response_to(interaction: &Interaction) -> CreateInteractionResponse {
    if !interaction.is_from_menu() {
        return CreateInteractionResponse::Acknowledge;
    }
    // Discord requires a message in response to a command. Only the sender sees this one, who may not be allowed to use
    // the bot.
    let line = Markdown::literal(text::preview(&interaction.command_line().unwrap_or_default(), 200));
    let echo = CreateInteractionResponseMessage::new().content(markup::print(&line)).ephemeral(true);
    CreateInteractionResponse::Message(echo.allowed_mentions(CreateAllowedMentions::new()))
}

/// Replaces the application's commands with ours.
pub(crate) fn register_menu(api: &Api, application_id: ApplicationId, menu: &[MenuEntry]) {
    let command = |entry: &MenuEntry| {
        let description = text::clip(&entry.description, 100);
        let arguments = CreateCommandOption::new(CommandOptionType::String, "text", description.clone());
        let options = if entry.takes_arguments { vec![arguments] } else { Vec::new() };
        // Only installs in a server get the commands. A user's own install would offer them where the bot cannot
        // answer.
        CreateCommand::new(entry.name)
            .description(description)
            .set_options(options)
            .integration_types(vec![InstallationContext::Guild])
            .contexts(vec![InteractionContext::Guild, InteractionContext::BotDm])
    };
    let commands: Vec<_> = menu.iter().map(command).collect();
    let request = with_json(LightMethod::Put, Route::Commands { application_id }, &commands);
    let api = api.clone();
    tokio::spawn(async move {
        if let Err(failure) = api.call(request).await {
            tracing::warn!("Discord's command menu could not be set; typed commands work: {:#}", failure.cause());
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fresh_interaction_is_stored_before_it_is_acknowledged() {
        // The example of Discord's reference, made at 2016-04-30 11:18:25.796 UTC.
        let id = InteractionId::new(175_928_847_299_117_063);
        for (now, left) in
            [(1_462_015_105_996, 1300), (1_462_015_105_696, 1400), (1_462_015_109_796, 0), (1_462_015_000_000, 0)]
        {
            let now = SystemTime::UNIX_EPOCH + Duration::from_millis(now);
            assert_eq!(time_left_to_store(id, now), Duration::from_millis(left));
        }
    }
}
