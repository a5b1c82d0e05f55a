//! Discord, over its gateway socket.

mod catch_up;
mod connection;
mod directory;
mod inbound;
mod markup;
mod outbound;
mod settings;
mod socket;
mod wire;

use std::{convert::Infallible, time::Duration};

use hermes_adapter::{
    Activity, Adapter, Address, Capabilities, Context, Credential, Disconnect, Inbox, Markdown, MessageId, Outgoing,
    Pace, Place, Platform, SendError, async_trait,
};
use serenity::{http::Route, model::user::User};

use crate::{connection::Connection, directory::Directory, outbound::Target, settings::Settings, wire::Api};

pub const PLATFORM: Platform = Platform {
    name: "discord",
    title: "Discord",
    credentials: &[Credential {
        variable: settings::TOKEN,
        prompt: "Bot token (discord.com/developers, your application, Bot, Reset Token)",
        secret: true,
    }],
    user_id_hint: "Switch on Developer Mode under Settings, Advanced; then right-click your name and Copy User ID.",
    home_variable: "DISCORD_HOME_CHANNEL",
    parse_place: |text| Some(Place::split(text)).filter(|place| Target::of(place).is_some()),
    open: Discord::open,
};

const CAPABILITIES: Capabilities = Capabilities {
    direct_pace: Pace::new(5, 1000),
    group_pace: Pace::new(5, 1000),
    // Half of the 50 requests a second are left for the sign of work and for look-ups.
    overall_pace: Pace::new(25, 40),
    // Discord promises "a few minutes".
    key_lifetime: Some(Duration::from_secs(90)),
    // "Typing" shows for ten seconds.
    activity_refresh: Some(Duration::from_secs(8)),
    opens_threads: true,
    buttons: true,
    mentions: true,
    drafts: None,
    max_upload: 0,
    bang_commands: false,
    sends_need_connection: false,
};

struct Discord {
    account: String,
    api: Api,
    directory: Directory,
    connection: Connection,
}

impl Discord {
    fn open(context: &Context<'_>) -> anyhow::Result<Box<dyn Adapter>> {
        let settings = Settings::read(context.vars)?;
        let account = settings.bot_key().to_owned();
        let api = Api::new(settings, &context.net)?;
        Ok(Box::new(Self {
            account,
            directory: Directory::new(api.clone()),
            api,
            connection: Connection::new(context),
        }))
    }
}

#[async_trait]
impl Adapter for Discord {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn account(&self) -> &str {
        &self.account
    }

    async fn check(&self) -> Result<String, Disconnect> {
        Ok(self.api.get::<User>(Route::UserMe).await?.name)
    }

    async fn run(&self, inbox: &dyn Inbox) -> Result<Infallible, Disconnect> {
        self.connection.run(&self.api, &self.directory, inbox).await
    }

    fn fits(&self, body: &Markdown) -> bool {
        markup::fits(body)
    }

    async fn send(&self, message: &Outgoing) -> Result<(), SendError> {
        outbound::send(&self.api, &self.directory, message).await
    }

    async fn indicate(&self, to: &Address, _: &MessageId, activity: Activity) -> anyhow::Result<()> {
        match activity {
            Activity::Working => outbound::show_typing(&self.api, &self.directory, &to.place).await,
            // The answer ends the sign, or else it runs out.
            Activity::Done => Ok(()),
        }
    }
}
