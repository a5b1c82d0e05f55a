//! Makes the bots that the settings name. Nothing connects here.

use anyhow::Result;
use hermes_adapter::{Adapter, AdapterContext, Platform, Vars, net::Net};
use hermes_base::{Home, Language, NoticeError};
use hermes_config::Config;
use hermes_store::Fence;

use crate::{
    bot::{
        bots::{Bots, Misconfigured},
        data_folder,
        fenced::Fenced,
        state::Bot,
    },
    commands::table,
    settings::{PlatformVariables, is_platform_enabled},
};

impl Bots {
    /// Opens the bot of each enabled platform. One whose settings are wrong does not stop the others.
    pub fn open(config: &Config) -> Self {
        Self::open_fenced(config, None)
    }

    /// With a fence, the bots do nothing once it has ceased to hold.
    pub fn open_fenced(config: &Config, fence: Option<&Fence>) -> Self {
        let mut bots = Self::default();
        for platform in config.platforms.iter() {
            let opened = match is_platform_enabled(platform, config) {
                Ok(false) => continue,
                Ok(true) => Bot::open(platform, config),
                Err(error) => Err(error),
            };
            match opened {
                Ok(bot) => bots.usable.push(bot.behind(fence).into()),
                Err(error) => bots.refuse(platform.name, &error),
            }
        }
        bots
    }

    pub fn add_send_only(
        &mut self,
        name: &'static str,
        adapter: Box<dyn Adapter>,
        config: &Config,
        fence: Option<&Fence>,
    ) {
        self.send_only.push(Bot::new(name, adapter, config).behind(fence).into());
    }

    /// Leaves the platform without a bot, for this reason.
    pub fn refuse(&mut self, platform: &'static str, cause: &anyhow::Error) {
        self.usable.retain(|bot| bot.platform != platform);
        self.misconfigured.retain(|other| other.platform != platform);
        self.misconfigured.push(Misconfigured { platform, cause: NoticeError::of(cause) });
    }
}

impl Bot {
    pub fn open(platform: &Platform, config: &Config) -> Result<Self> {
        let adapter = open_adapter(platform, &config.vars, &config.home, config.language.unwrap_or_default())?;
        // The agent reads these again. A wrong one is refused here first, so that it stops only this platform.
        config.platform_variables::<PlatformVariables>(platform.name)?;
        Ok(Self::new(platform.name, adapter, config))
    }

    fn behind(mut self, fence: Option<&Fence>) -> Self {
        if let Some(fence) = fence.cloned() {
            self.adapter = Box::new(Fenced { adapter: self.adapter, fence });
        }
        self
    }
}

pub fn open_adapter(platform: &Platform, vars: &Vars, home: &Home, language: Language) -> Result<Box<dyn Adapter>> {
    (platform.open)(&AdapterContext {
        vars: &platform.own_variables(vars),
        net: Net::new(vars, &platform.variable("PROXY"))?,
        data_dir: data_folder::current(home, platform.name),
        menu: &table::menu(language),
    })
}
