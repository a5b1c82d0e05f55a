//! Registers the command menu, and acknowledges its commands and the presses on buttons.
//!
//! Invariant: an interaction that Discord has shown as failed does not run, since its sender will repeat it.

use std::time::Duration;

use hermes_adapter::{Markdown, MenuEntry, text};
use serenity::{
    builder::{
        CreateAllowedMentions, CreateCommand, CreateCommandOption, CreateInteractionResponse,
        CreateInteractionResponseMessage,
    },
    http::{LightMethod, Route},
    model::{
        application::{CommandOptionType, InstallationContext, InteractionContext},
        id::ApplicationId,
    },
};
use tokio::{task::JoinHandle, time::timeout};

use crate::{
    markup,
    payloads::Interaction,
    wire::{Api, Failure, Refusal, with_json},
};

/// How long Discord waits for an acknowledgement.
const DEADLINE: Duration = Duration::from_secs(3);
const UNKNOWN_INTERACTION: u32 = 10_062;

/// An acknowledgement that is on its way.
pub struct Acknowledgement(JoinHandle<Result<Vec<u8>, Failure>>);

impl Acknowledgement {
    /// Closes an interaction at once, whatever waits to be stored before it. The answer follows as an ordinary message.
    pub fn send(api: &Api, interaction: &Interaction) -> Self {
        let response = if interaction.is_from_menu() {
            // A command must get a message. Only its sender sees this one, who may be a stranger.
            let line = Markdown::literal(text::preview(&interaction.command_line().unwrap_or_default(), 200));
            let echo = CreateInteractionResponseMessage::new().content(markup::print(&line)).ephemeral(true);
            CreateInteractionResponse::Message(echo.allowed_mentions(CreateAllowedMentions::new()))
        } else {
            CreateInteractionResponse::Acknowledge
        };
        let (api, interaction_id, token) = (api.clone(), interaction.id, interaction.token.clone());
        Self(tokio::spawn(async move {
            let route = Route::InteractionResponse { interaction_id, token: &token };
            api.call(with_json(LightMethod::Post, route, &response)).await
        }))
    }

    /// Whether Discord says that it had given the interaction up.
    pub async fn was_too_late(self) -> bool {
        match timeout(DEADLINE, self.0).await {
            Ok(Ok(Err(Failure::Refused(Refusal { code: Some(UNKNOWN_INTERACTION), .. })))) => true,
            Ok(Ok(Err(failure))) => {
                tracing::warn!("a Discord interaction could not be acknowledged: {:#}", failure.cause());
                false
            }
            _ => false,
        }
    }
}

/// Replaces the application's commands with ours.
pub fn register_menu(api: &Api, application_id: ApplicationId, menu: &[MenuEntry]) {
    let command = |entry: &MenuEntry| {
        let description = text::clip(&entry.description, 100);
        let arguments = CreateCommandOption::new(CommandOptionType::String, "text", description.clone());
        let options = entry.takes_arguments.then_some(arguments).into_iter().collect();
        // An app that a person has installed would offer them in chats where the bot cannot answer.
        CreateCommand::new(entry.name)
            .description(description)
            .set_options(options)
            .integration_types(vec![InstallationContext::Guild])
            .contexts(vec![InteractionContext::Guild, InteractionContext::BotDm])
    };
    let commands: Vec<_> = menu.iter().map(command).collect();
    let (api, request) = (api.clone(), with_json(LightMethod::Put, Route::Commands { application_id }, &commands));
    tokio::spawn(async move {
        if let Err(failure) = api.call(request).await {
            tracing::warn!("Discord's command menu could not be set; typed commands work: {:#}", failure.cause());
        }
    });
}
