//! What lives as long as an agent runs in this process. The settings, which a reload replaces, are in `agent_settings`.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use hermes_access::ClaimCode;
use hermes_adapter::ChatId;
use hermes_base::{Home, Language};
use hermes_config::Config;
use hermes_mcp::Servers;
use hermes_model::Model;
use hermes_store::{Handler, SavedBackup, Store};
use hermes_tools::BackgroundCommands;
use hermes_types::{Caller, SessionKey, TERMINAL};
use tokio_util::sync::CancellationToken;

use crate::{
    agent_settings::{AgentServices, AgentSettings, CurrentSettings},
    bot::{bots::Bots, state::Bot},
    conversation::{events::Conversations, local_bot::LocalBot},
    learning::state::OpenReviews,
    submit::live::LiveTurns,
    turn::{
        node_slots::NodeSlots,
        slots::{Slots, turn_limit},
    },
};

pub struct Runtime {
    pub store: Store,
    /// Which rows of the inbox and the outbox are this process's, as far as they are in [its share](Bots::share).
    pub handler: Handler,
    pub bots: Arc<Bots>,
    pub agent: CurrentSettings,
    pub reviews: OpenReviews,
    pub(crate) serves: Serves,
    pub(crate) services: AgentServices,
    pub(crate) slots: Slots,
    pub(crate) conversations: Conversations,
    pub(crate) live_turns: LiveTurns,
    /// Once this is cancelled, no turn begins.
    pub(crate) stopping: CancellationToken,
    /// Once this is cancelled, no turn runs.
    pub(crate) has_stopped: CancellationToken,
}

/// The work that a runtime takes on.
pub enum Serves {
    /// The gateway: the platforms' messages, the API's and the webhooks' submissions, the scheduler, the outbox and cleanup.
    Platforms(GatewayServices),
    /// The one chat of a local front end, with its threads.
    Terminal(ChatId),
    /// The runs of jobs that are in the inbox, and the outbox.
    Jobs,
    /// Only the outbox.
    Outbox,
}

/// What an agent's runtime gets from the gateway around it.
pub struct GatewayServices {
    pub slots: NodeSlots,
    /// Says why the agent would not start with the settings that are on disk, if it would not. It may block.
    pub why_start_would_fail: fn(&Config, Language) -> Option<String>,
    /// Asks for the agent to be stopped and started again.
    pub restart: Box<dyn Fn() -> Result<()> + Send + Sync>,
    pub make_backup: MakeBackup,
}

/// Saves a home in a folder, verifies the archive, and then leaves so many of the newest there. It blocks.
pub type MakeBackup = fn(&Home, &Path, usize) -> Result<SavedBackup>;

/// Why a runtime stops.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Exit,
    /// Another runtime goes on with the work at once.
    Handover,
}

impl Runtime {
    /// Reads all the settings, so that a wrong one is refused now. Nothing connects or runs before [`Self::run`].
    pub fn new(config: Arc<Config>, store: Store, model: Model, mut bots: Bots, serves: Serves) -> Result<Arc<Self>> {
        let conversations = Conversations::default();
        let mut handler = Handler::Gateway;
        if let Serves::Terminal(chat) = &serves {
            handler = Handler::Terminal(chat.clone());
            bots.usable.push(Bot::new(TERMINAL, Box::new(LocalBot(conversations.clone())), &config).into());
        }
        let services = AgentServices {
            store: store.clone(),
            background: BackgroundCommands::new(store.clone()).into(),
            mcp_servers: Servers::new(&config)?.into(),
            claim_code: ClaimCode::default(),
        };
        let node_slots = match &serves {
            Serves::Platforms(gateway) => gateway.slots.clone(),
            _ => NodeSlots::new(turn_limit(&config)?),
        };
        Ok(Arc::new(Self {
            slots: Slots::new(&config, &node_slots)?,
            agent: CurrentSettings::new(AgentSettings::new(config, model, &bots, &services)?),
            reviews: OpenReviews::new(),
            live_turns: LiveTurns::default(),
            stopping: CancellationToken::new(),
            has_stopped: CancellationToken::new(),
            bots: bots.into(),
            store,
            handler,
            serves,
            services,
            conversations,
        }))
    }

    /// Ends the commands that run in the background. It does not wait for the store.
    pub async fn kill_background_commands(&self) {
        self.services.background.kill_all().await;
    }

    pub fn kill_background_commands_of(&self, caller: &Caller) {
        self.services.background.kill_for(caller);
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Whether this queue of the inbox is worked on here.
    pub(crate) fn serves_queue(&self, session_key: &SessionKey) -> bool {
        let is_of_this_kind = self.serves.chats() || (matches!(self.serves, Serves::Jobs) && session_key.is_job());
        is_of_this_kind && self.bots.share.has_queue(session_key)
    }
}

impl Serves {
    /// Whether people's messages are answered here.
    pub(crate) fn chats(&self) -> bool {
        matches!(self, Self::Platforms(_) | Self::Terminal(_))
    }
}
