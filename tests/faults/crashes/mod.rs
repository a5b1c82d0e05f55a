//! Whatever is killed, cut or refused, every accepted message gets its answer once, and no command runs twice.
//!
//! A round is a new home on all platforms. The seed decides what people ask and what goes wrong, but not how the
//! program's threads meet it, so a rare fault may need its seed a few times. `docs/testing.md` has the commands.

pub(crate) mod audit;
pub(crate) mod owner;
pub(crate) mod plan;

use std::time::Duration;

use audit::Counts;
use fastrand::Rng;
use futures_util::{
    StreamExt,
    future::{join_all, select_all},
    stream,
};
use hermes_test_world::{
    Platform, TIMEOUT, World,
    service::{Fault, Feature, State},
};
use owner::Owner;
use plan::{CHATS, Chat, LEDGER, Plan, Task};
use tokio::time::{Instant, sleep, timeout};

const KILLS_PER_ROUND: u64 = 20;
/// A round spends most of its time waiting.
const ROUNDS_AT_ONCE: usize = 4;
/// The faults after which a message can still arrive.
const SEND_FAULTS: [Fault; 4] = [Fault::RateLimit, Fault::ServerError, Fault::LostResponse, Fault::LostResponse];
const EDIT_FAULTS: [Fault; 4] = [Fault::RateLimit, Fault::ServerError, Fault::LostResponse, Fault::Forbidden];

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_lost_or_doubled_at_random() {
    let number = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first_seed, kills) = (number("HERMES_TEST_SEED", 1), number("HERMES_TEST_KILLS", 5));
    let start = async |round| {
        let (seed, kills) = (first_seed + round, KILLS_PER_ROUND.min(kills - round * KILLS_PER_ROUND));
        let name = format!("HERMES_TEST_SEED={seed} HERMES_TEST_KILLS={kills}");
        // As a task, a round that fails leaves the others running.
        (name, tokio::spawn(Round::play(seed, kills)).await)
    };
    let mut rounds = stream::iter(0..kills.div_ceil(KILLS_PER_ROUND)).map(start).buffer_unordered(ROUNDS_AT_ONCE);
    let (mut total, mut failures) = (Counts::new(), Vec::new());
    while let Some((name, outcome)) = rounds.next().await {
        match outcome {
            Ok(counts) => {
                println!("{name} passed");
                counts.into_iter().for_each(|(what, count)| *total.entry(what).or_default() += count);
            }
            Err(_) => {
                println!("{name} failed");
                failures.push(name);
            }
        }
    }
    println!("In the rounds that passed: {total:#?}");
    assert!(failures.is_empty(), "to play these rounds again, set:\n{}", failures.join("\n"));
}

struct Round {
    world: World,
    plan: Plan,
    rng: Rng,
    kills: u64,
    owner: Owner,
}

impl Round {
    async fn play(seed: u64, kills: u64) -> Counts {
        let mut round = Self::new(seed).await;
        loop {
            round.run_until_kill().await;
            round.kill().await;
            if round.kills >= kills {
                break;
            }
            round.world.launch();
        }
        round.finish_without_faults().await;
        let (faults, mut counts) = round.audit();
        assert!(faults.is_empty(), "with seed {seed}:\n{}", faults.join("\n"));
        counts.insert("kills", kills);
        counts
    }

    async fn new(seed: u64) -> Self {
        let mut world = World::on_each(crate::registry::fakes()).await;
        for platform in world.platforms.clone() {
            world.set(&platform.variable("STREAMING"), true);
            world.set(&platform.variable("ALLOW_APPROVALS"), true);
        }
        world.set("HERMES_LANGUAGE", "en");
        world.write("config.yaml", "learning:\n  enabled: false\ncompression:\n  enabled: false\n");
        let plan = Plan::default();
        plan.script(&world.model);
        world.start().await;
        // Some platforms tell what was missed only for chats that the bot knows.
        let with_people = world.platforms.iter().filter(|platform| platform.fake.has(Feature::People));
        let greetings = with_people.flat_map(|platform| {
            Chat::all_on(platform).iter().map(|chat| platform.tell(chat.incoming(platform, "/whoami"), "You:"))
        });
        join_all(greetings).await;
        Self { world, plan, rng: Rng::with_seed(seed), kills: 0, owner: Owner::default() }
    }

    /// Sends messages and injects faults during one run of the gateway, and returns at the moment for the kill.
    async fn run_until_kill(&mut self) {
        // Some runs are killed before the program is up. The others are timed from its first connection, however busy
        // the machine is.
        let is_brief = self.rng.u8(..6) == 0;
        if !is_brief {
            self.world.service().until("a connection", |state| state.open_connections.first().copied()).await;
        }
        // Five kills are enough for every platform to have had a message before one.
        for index in (self.kills as usize % 5..self.world.platforms.len()).step_by(5) {
            self.ask_on(index);
        }
        for _ in 0..self.rng.u8(..if is_brief { 4 } else { 50 }) {
            self.act();
            self.owner.decide(&self.world.platforms, &self.plan);
            sleep(Duration::from_millis(self.rng.u64(..100))).await;
        }
        // The worst moments are those at which a platform has received something that the gateway has yet to record.
        let count: fn(&State) -> usize = match self.rng.u8(..4) {
            0 => return,
            1 => |state| state.history.len() - state.unacknowledged.len(),
            _ => |state| state.attempts.len(),
        };
        self.ask();
        let next = self.world.platforms.iter().map(|platform| {
            let before = platform.service.read(count);
            Box::pin(platform.service.watch(move |state| (count(state) != before).then_some(())))
        });
        let _ = timeout(Duration::from_millis(500), select_all(next)).await;
    }

    fn act(&mut self) {
        let platform = self.rng.choice(&self.world.platforms).unwrap();
        match self.rng.u8(..100) {
            ..20 => self.ask(),
            20..24 => platform.service.cut(),
            24..32 => platform.service.change(|state| state.faults.push_back(self.rng.choice(SEND_FAULTS))),
            32..36 => platform.service.change(|state| state.edit_faults.push_back(self.rng.choice(EDIT_FAULTS))),
            _ => {}
        }
    }

    fn ask(&mut self) {
        let index = self.rng.usize(..self.world.platforms.len());
        self.ask_on(index);
    }

    /// Somebody writes on that platform, now and then several times in a row.
    fn ask_on(&mut self, index: usize) {
        let platform = &self.world.platforms[index];
        let chat = *self.rng.choice(Chat::all_on(platform)).unwrap();
        for _ in 0..self.rng.choice([1, 1, 1, 1, 2, 3]).unwrap() {
            self.plan.ask(platform, chat, Task::draw(&mut self.rng, platform, chat), self.kills);
        }
    }

    fn audit(&self) -> (Vec<String>, Counts) {
        audit::audit(&self.world.platforms, &[self.world.workdir().join(LEDGER)], &self.plan, self.kills)
    }

    async fn kill(&mut self) {
        self.world.kill().await;
        self.kills += 1;
        self.owner.doubt_verdicts();
    }

    /// Runs the gateway once more without faults, until the audit passes or the time is up, and then stops it so that
    /// it sends all that is left.
    async fn finish_without_faults(&mut self) {
        self.mark_messages_that_never_arrived();
        for platform in &self.world.platforms {
            platform.service.change(|state| (state.faults, state.edit_faults) = Default::default());
        }
        self.world.start().await;
        for platform in &self.world.platforms {
            self.plan.ask(platform, CHATS[0], Task::Chat, self.kills);
        }
        let deadline = Instant::now() + TIMEOUT;
        let has_window = |platform: &&Platform| platform.capabilities().reply_window.is_some();
        let with_window: Vec<_> = self.world.platforms.iter().filter(has_window).collect();
        for step in 1.. {
            if Instant::now() >= deadline || self.audit().0.is_empty() {
                break;
            }
            // What is over a reply window's count waits until the person writes again.
            for platform in with_window.iter().filter(|_| step % 25 == 0) {
                Chat::all_on(platform).iter().for_each(|chat| drop(platform.say(chat.incoming(platform, "/version"))));
            }
            self.owner.decide(&self.world.platforms, &self.plan);
            sleep(Duration::from_millis(200)).await;
        }
        self.world.terminate().await;
        assert!(self.world.exit().await.success());
    }

    /// Where a message is sent once and never acknowledged, only the database knows whether it was accepted.
    fn mark_messages_that_never_arrived(&self) {
        let tables = self.world.tables();
        for platform in self.world.platforms.iter().filter(|platform| !platform.fake.has(Feature::Redelivers)) {
            self.plan.mark_never_arrived(platform, |number| {
                let id = platform.service.read(|state| platform.fake.event_id(&state.history[number as usize - 1]));
                let seen = format!("seen WHERE bot = '{}' AND message = '{id}'", platform.fake.name());
                platform
                    .service
                    .read(|state| state.unacknowledged.iter().all(|(incoming, _)| incoming.number != number))
                    && tables.count(&seen) == 0
            });
        }
    }
}
