//! Two of our bots in one group do not answer each other for ever.
//!
//! DingTalk and WeCom pass no bot's message to another.

use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_matrix_fake::Matrix;
use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    MULTIPLEX, Platform, Profile, TIMEOUT, World, direct, mention,
    model::Reply,
    service::{Fake, Fault},
};
use serde_json::json;

/// How many turns bots may start in a chat before a person speaks again.
const MAX_BOT_TURNS: usize = 5;

macro_rules! where_bots_hear_bots {
    ($promise:ident) => {
        where_bots_hear_bots!($promise: feishu Feishu, telegram Telegram, discord Discord, slack Slack, matrix Matrix);
    };
    ($promise:ident: $($platform:ident $fake:ident),*) => {
        mod $promise {
            $(#[tokio::test] async fn $platform() { super::$promise::<super::$fake>().await })*
        }
    };
}

where_bots_hear_bots!(they_stop_after_five_turns_each_until_a_person_speaks);
where_bots_hear_bots!(a_bot_gets_no_notice_that_it_could_answer);

/// Two agents that answer everybody and every bot. Nothing is started.
async fn open_to_all<F: Fake + Default + 'static>() -> (World, Profile) {
    let mut world = World::on(F::default()).await;
    world.write("config.yaml", MULTIPLEX);
    let mut work = world.profile_on("work", F::default()).await;
    for (setting, value) in [("ALLOW_BOTS", "all"), ("ALLOW_ALL_USERS", "true"), ("REQUIRE_MENTION", "false")] {
        let variable = world.platform().variable(setting);
        world.set(&variable, value);
        work.set(&variable, value);
    }
    (world, work)
}

/// Waits until the bot has taken in all that was said before, and has nothing left to do.
async fn settle(world: &World, profile: &str, platform: &Platform) {
    platform.tell("/whoami", "Role:").await;
    let is_open = |trace: &serde_json::Value| trace["outcome"] == "queued" || trace["outcome"] == "running";
    let wait = async {
        while world.json(&["-p", profile, "trace", "-n", "100"]).await.as_array().unwrap().iter().any(is_open) {}
        while world.json(&["-p", profile, "status"]).await["outbox"]["waiting"] != 0 {}
    };
    tokio::time::timeout(TIMEOUT, wait).await.expect("the bot finishes its work");
}

/// Passes each bot's messages in the group on to the other, until neither has more to say.
async fn relay(world: &World, work: &Profile, passed_on: &mut [usize; 2]) {
    let sides = [("default", world.platform(), work.platform()), ("work", work.platform(), world.platform())];
    for _ in 0..4 * MAX_BOT_TURNS {
        let before = *passed_on;
        for ((profile, from, to), passed_on) in sides.iter().zip(passed_on.iter_mut()) {
            settle(world, profile, from).await;
            for message in from.sent_to("team").iter().skip(*passed_on) {
                to.say(mention("robot", &message.text));
                *passed_on += 1;
            }
        }
        if *passed_on == before {
            return;
        }
    }
    panic!("the bots go on: {passed_on:?}");
}

async fn they_stop_after_five_turns_each_until_a_person_speaks<F: Fake + Default + 'static>() {
    let (mut world, work) = open_to_all::<F>().await;
    world.lift_rate_limits();
    world.set(&world.platform().variable("HOME_CHANNEL"), world.chat_id("owner"));
    for model in [&world.model, &work.model] {
        model.script(|_| Reply::text("Q1, and what do you say?"));
    }
    world.start().await;
    work.connected().await;
    let mut passed_on = [0, 0];
    world.tell(mention("member", "Q1"), "what do you say").await;
    relay(&world, &work, &mut passed_on).await;
    assert_eq!(passed_on, [1 + MAX_BOT_TURNS, MAX_BOT_TURNS]);

    world.tell(mention("member", "Q1"), "what do you say").await;
    world.tell(mention("robot", "Q1"), "what do you say").await;
}

async fn a_bot_gets_no_notice_that_it_could_answer<F: Fake + Default + 'static>() {
    let (mut world, mut work) = open_to_all::<F>().await;
    // To one agent the other bot is a member who writes too fast and whose turn fails, and to the other a stranger.
    world.write("config.yaml", format!("{MULTIPLEX}members: {{messages_per_minute: 1}}"));
    world.model.script(|_| Reply::Status(400, "no".into()));
    work.set(&world.platform().variable("ALLOW_ALL_USERS"), false);
    world.start().await;
    work.connected().await;
    for (profile, platform) in [("default", world.platform()), ("work", work.platform())] {
        platform.tell("/whoami", "Role:").await;
        for text in ["Q1", "Q2", "/help"] {
            platform.say(mention("robot", text));
        }
        platform.say(direct("robot", "Q3"));
        settle(&world, profile, platform).await;
        assert_eq!((platform.text("team"), platform.text("robot")), Default::default(), "{profile}");
    }
    let traces = [world.json(&["trace"]).await, world.json(&["-p", "work", "trace"]).await].map(|it| it.to_string());
    assert!(traces[0].contains("too-fast") && traces[0].contains("failed") && traces[1].contains("stranger"));
}

#[tokio::test]
async fn a_possible_repeat_counts_as_a_bots_turn_like_any_other_message() {
    let (mut world, work) = open_to_all::<Telegram>().await;
    world.lift_rate_limits();
    world.start().await;
    work.connected().await;
    world.ask("Q1").await;
    world.all_sent().await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.say(mention("member", "Q2"));
    world.service().until("a repeat", |state| state.sent.iter().filter(|it| it.chat == "team").nth(1).map(drop)).await;
    let mut passed_on = [0, 0];
    relay(&world, &work, &mut passed_on).await;
    assert!(passed_on[0] <= 2 + MAX_BOT_TURNS && (1..=MAX_BOT_TURNS).contains(&passed_on[1]), "{passed_on:?}");
}

#[tokio::test]
async fn on_matrix_our_answers_notices_drafts_and_files_say_that_they_are_a_bots() {
    let mut world = World::on(Matrix::default()).await;
    std::fs::write(world.workdir().join("report.txt"), "figures").unwrap();
    world.start_streaming().await;
    world.tell(direct("stranger", "Q1"), "pairing code").await;
    let reply = world.model.stream_reply();
    world.say("Q2");
    reply.write("The first words of an answer that is still being written. ");
    world.shows("owner", "first words").await;
    reply.finish(&format!("A2\nMEDIA:{}", world.workdir().join("report.txt").display()));
    world.service().until("the file", |state| state.sent.iter().find_map(|sent| sent.file.clone())).await;
    let attempts = world.service().read(|state| state.attempts.clone());
    assert!(world.sent_to("owner").iter().any(|sent| !sent.earlier.is_empty()));
    assert!(attempts.iter().all(|sent| sent.raw["hermes.bot"] == true), "{attempts:#?}");
}

#[tokio::test]
async fn on_slack_a_route_can_name_the_workspace() {
    let mut world = World::on(Slack::default()).await;
    let routes = json!([
        {"platform": "slack", "guild_id": "T2", "chat_id": world.chat_id("owner"), "profile": "elsewhere"},
        {"platform": "slack", "guild_id": "T1", "profile": "work"},
    ]);
    world.write("config.yaml", format!("{MULTIPLEX}profile_routes: {routes}"));
    let mut work = world.profile("work").await;
    work.allow_on(world.platform());
    world.start().await;
    world.ask("Q1").await;
    assert!(world.model.calls("Q1").is_empty() && !work.model.calls("Q1").is_empty());
}
