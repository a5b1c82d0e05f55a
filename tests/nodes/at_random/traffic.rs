//! Three agents with five bots, and the people who write to them.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use fastrand::Rng;
use futures_util::future::join_all;
use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_matrix_fake::Matrix;
use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{MULTIPLEX, Platform, Profile, TIMEOUT, World, nodes::PostgresServer};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::faults::crashes::{
    audit::{Counts, audit},
    owner::Owner,
    plan::{CHATS, LEDGER, Plan, Task},
};

const SETTINGS: &str = "learning:\n  enabled: false\ncompression:\n  enabled: false\n";
/// People stop writing at this backlog, so that a busy machine can catch up.
const MAX_UNANSWERED: usize = 25;

pub(super) struct Agents {
    pub world: World,
    /// All agents' bots, and the name of each one's lease. Telegram and Slack have no send keys, and all stream.
    pub platforms: Vec<Platform>,
    pub leases: Vec<String>,
    /// How many faults have ended. Only the others can interrupt what is asked now.
    pub faults_ended: AtomicU64,
    profiles: [Profile; 2],
    plan: Plan,
}

impl Agents {
    /// A route gives the group `team` of the default profile's Telegram bot to the profile `work`.
    pub(super) async fn new() -> (Self, PostgresServer) {
        let mut world = World::on(Telegram::default()).await;
        let database = PostgresServer::for_world(&mut world).await;
        world.add(Feishu::default()).await;
        world.set("HERMES_LANGUAGE", "en");
        let routes =
            json!({"profile_routes": [{"platform": "telegram", "chat_id": world.chat_id("team"), "profile": "work"}]});
        world.write("config.yaml", format!("{SETTINGS}{MULTIPLEX}gateway: {routes}"));
        let mut work = world.profile_on("work", Slack::default()).await;
        work.add(Matrix::default()).await;
        work.allow_on(world.platform());
        let mut profiles = [work, world.profile_on("shop", Discord::default()).await];

        let plan = Plan::default();
        plan.script(&world.model);
        let mut bots: Vec<_> =
            world.platforms.iter().map(|platform| ("default".to_owned(), platform.clone())).collect();
        for profile in &mut profiles {
            profile.set("HERMES_LANGUAGE", "en");
            profile.write("config.yaml", SETTINGS);
            plan.script(&profile.model);
            bots.extend(profile.platforms.iter().map(|platform| (profile.name.clone(), platform.clone())));
        }
        let (leases, platforms) =
            bots.into_iter().map(|(agent, it)| (format!("{agent}/{}", it.fake.name()), it)).unzip();
        (Self { world, platforms, leases, faults_ended: AtomicU64::new(0), profiles, plan }, database)
    }

    /// Some platforms tell what was missed only for chats that the bot knows, and only once it has been connected.
    pub(super) async fn greet(&self) {
        let greet = async |platform: &Platform| {
            platform.service.until("a connection", |state| state.open_connections.first().copied()).await;
            join_all(CHATS.map(|chat| platform.tell(chat.incoming(platform, "/whoami"), "You:"))).await
        };
        join_all(self.platforms.iter().map(greet)).await;
    }

    pub(super) fn ask(&self, bot: usize, chat: usize, task: Task) {
        self.plan.ask(&self.platforms[bot], CHATS[chat], task, self.faults_ended.load(Ordering::Relaxed));
    }

    pub(super) fn audit(&self) -> (Vec<String>, Counts) {
        let folders = self.profiles.iter().map(|profile| profile.home.join("workspace"));
        let folders = folders.chain([self.world.workdir(), self.world.home().join("workspace")]);
        let ledgers: Vec<_> = folders.map(|folder| folder.join(LEDGER)).collect();
        audit(&self.platforms, &ledgers, &self.plan, self.faults_ended.load(Ordering::Relaxed))
    }
}

impl Drop for Agents {
    fn drop(&mut self) {
        for (lease, platform) in self.leases.iter().zip(&self.platforms).filter(|_| std::thread::panicking()) {
            eprintln!("What {lease} sent:");
            for message in platform.service.read(|state| state.sent.clone()) {
                eprintln!("  {}: {:.200}", message.chat, message.text.replace('文', "").replace('\n', " "));
            }
        }
        let models = self.profiles.iter().map(|profile| &profile.model).chain([&self.world.model]);
        for call in models.filter(|_| std::thread::panicking()).flat_map(|model| model.calls("")) {
            let last = call.messages().iter().skip(1).rev().take(6).rev();
            let brief = last.map(|it| format!("{} {:.90}", it["role"], it["content"].to_string().replace('文', "")));
            eprintln!("A model's request ended with: {}", brief.collect::<Vec<_>>().join(" | "));
        }
    }
}

pub(super) struct Traffic<'a> {
    agents: &'a Agents,
    owner: Owner,
    rng: Rng,
}

impl<'a> Traffic<'a> {
    pub(super) fn new(agents: &'a Agents, rng: Rng) -> Self {
        Self { agents, owner: Owner::default(), rng }
    }

    pub(super) async fn flow(&mut self) -> Infallible {
        loop {
            if self.rng.u8(..5) == 0 && self.agents.audit().0.len() < MAX_UNANSWERED {
                let (bot, chat) = (self.rng.usize(..self.agents.platforms.len()), self.rng.usize(..CHATS.len()));
                self.agents.ask(bot, chat, Task::draw(&mut self.rng, &self.agents.platforms[bot], CHATS[chat]));
            }
            self.decide();
            sleep(Duration::from_millis(self.rng.u64(..200))).await;
        }
    }

    /// Asks every bot once more, and waits until the audit passes or has ceased to get better.
    pub(super) async fn drain(&mut self) {
        (0..self.agents.platforms.len()).for_each(|bot| self.agents.ask(bot, 0, Task::Chat));
        let (mut fewest, mut since) = (usize::MAX, Instant::now());
        while fewest > 0 && since.elapsed() < TIMEOUT {
            self.owner.doubt_presses();
            self.decide();
            sleep(Duration::from_millis(200)).await;
            let open = self.agents.audit().0.len();
            if open < fewest {
                (fewest, since) = (open, Instant::now());
            }
        }
    }

    fn decide(&mut self) {
        self.owner.decide(&self.agents.platforms, &self.agents.plan);
    }
}
