//! The logins by QR code that owners have begun in the dashboard. They go on between requests, in this process alone.
//!
//! Invariant: an agent has at most one for each platform, and each ends by itself within [`TIMEOUT`].

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result, ensure};
use hermes_adapter::{FixedWording, Login, LoginScreen, Platform, UserId, Variant, async_trait};
use hermes_base::{NoticeError, notice_error};
use hermes_config::Config;
use hermes_setup::{
    Answers,
    login::{self, TIMEOUT},
    owner,
    platform::{self, Checked},
};
use hermes_types::Role;
use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::oneshot, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::visit::Visit;

#[derive(Clone, Default)]
pub(crate) struct Logins(Arc<Mutex<HashMap<Key, Attempt>>>);

/// The names of an agent and of a platform.
type Key = (String, &'static str);

struct Attempt {
    screen: Arc<Screen>,
    _task: AbortOnDropHandle<()>,
}

/// What the platform's screen shows of a login.
#[derive(Clone)]
pub(crate) enum Stage {
    /// The platform is being asked.
    Waiting,
    Code(String),
    Question(FixedWording),
    /// The credentials have come and do not work. They are kept for another check, since a new app may take a while.
    CheckFailed(NoticeError),
    Failed(NoticeError),
    /// With whoever has become an owner.
    Saved(Checked, Option<UserId>),
}

struct Screen {
    stage: Mutex<Stage>,
    /// It is there while the login waits for the person.
    reply: Mutex<Option<oneshot::Sender<String>>>,
}

/// One login from its start to the saving of what it gave.
#[derive(Clone)]
struct Work {
    visit: Visit,
    platform: &'static Platform,
    variant: Option<&'static Variant>,
}

impl Logins {
    /// Takes the place of an earlier one.
    pub(crate) fn start(&self, visit: &Visit, platform: &'static Platform, variant: Option<&'static Variant>) {
        let screen = Arc::new(Screen { stage: Mutex::new(Stage::Waiting), reply: Mutex::default() });
        let (work, own_screen) = (Work { visit: visit.clone(), platform, variant }, screen.clone());
        let task = tokio::spawn(async move {
            let outcome = timeout(TIMEOUT, work.run(&own_screen)).await;
            let outcome = outcome.unwrap_or_else(|_| Err(notice_error!("setup-login-timeout").into()));
            own_screen.show(outcome.unwrap_or_else(|error| Stage::Failed(NoticeError::of(&error))));
        });
        self.0.lock().insert(key(visit, platform), Attempt { screen, _task: AbortOnDropHandle::new(task) });
    }

    pub(crate) fn stage(&self, visit: &Visit, platform: &Platform) -> Option<Stage> {
        Some(self.0.lock().get(&key(visit, platform))?.screen.stage.lock().clone())
    }

    /// Answers a [`Stage::Question`], or has the credentials checked again.
    pub(crate) fn reply(&self, visit: &Visit, platform: &Platform, text: String) -> Result<()> {
        let reply = self.0.lock().get(&key(visit, platform)).and_then(|attempt| attempt.screen.reply.lock().take());
        ensure!(reply.is_some_and(|reply| reply.send(text).is_ok()), notice_error!("dashboard-login-over"));
        Ok(())
    }

    /// Gives the login up, or forgets how it ended.
    pub(crate) fn remove(&self, visit: &Visit, platform: &Platform) {
        self.0.lock().remove(&key(visit, platform));
    }
}

fn key(visit: &Visit, platform: &Platform) -> Key {
    (visit.agent.name.to_string(), platform.name)
}

impl Screen {
    fn show(&self, stage: Stage) {
        *self.stage.lock() = stage;
    }

    async fn wait_for_reply(&self, stage: Stage) -> Result<String> {
        let (sender, reply) = oneshot::channel();
        *self.reply.lock() = Some(sender);
        self.show(stage);
        let text = reply.await?;
        self.show(Stage::Waiting);
        Ok(text)
    }
}

#[async_trait]
impl LoginScreen for Screen {
    fn show_code(&self, content: &str) {
        self.show(Stage::Code(content.into()));
    }

    async fn ask(&self, question: FixedWording) -> Result<String> {
        self.wait_for_reply(Stage::Question(question)).await
    }
}

impl Work {
    /// Gives the last stage.
    async fn run(&self, screen: &Screen) -> Result<Stage> {
        let config = self.visit.blocking(Visit::saved_config).await?;
        let login = Arc::new(login::log_in(&self.answers(&config), self.platform, screen).await?);
        screen.show(Stage::Waiting);
        loop {
            let (work, shared) = (self.clone(), login.clone());
            match self.visit.blocking(move |_| Handle::current().block_on(work.check_and_save(&shared))).await {
                Ok(checked) => return Ok(Stage::Saved(checked, login.owner.clone())),
                Err(error) => screen.wait_for_reply(Stage::CheckFailed(NoticeError::of(&error))).await?,
            };
        }
    }

    fn answers<'a>(&self, config: &'a Config) -> Answers<'a> {
        let mut answers = Answers::new(config);
        if let Some(variant) = self.variant {
            platform::choose_variant(&mut answers, variant);
        }
        answers
    }

    /// It blocks.
    async fn check_and_save(&self, login: &Login) -> Result<Checked> {
        let config = self.visit.saved_config()?;
        let mut answers = self.answers(&config);
        login::fill_in(&mut answers, login)?;
        platform::switch_on(&mut answers, self.platform)?;
        let checked = platform::check(&answers, self.platform).await?;
        self.ensure_still_owner().await?;
        let _lock = config.home.lock_settings()?;
        // The owner comes first, so that the bot knows them when it connects.
        if let Some(id) = login.owner.clone() {
            let store = &self.visit.runtime.store;
            let had_owner = owner::exists(&config, store, self.platform).await?;
            owner::record(&config, store, self.platform, id, had_owner).await?;
        }
        answers.save()?;
        Ok(checked)
    }

    /// Whoever has seen the code could otherwise make themselves an owner again after they have lost that role.
    async fn ensure_still_owner(&self) -> Result<()> {
        let owner = self.visit.owner.clone().context("nobody is signed in")?;
        let access = owner.signed_in_to.agent.latest().access.clone();
        let role = owner.signed_in_to.store.read(move |db| access.role(db, &owner.sign_in.person, &[])).await?;
        ensure!(role == Some(Role::Owner), notice_error!("dashboard-login-not-owner"));
        Ok(())
    }
}
