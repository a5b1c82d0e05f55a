//! An owner lets people in and out from a chat, and strangers cannot pester them.

use hermes_feishu_fake::Feishu;
use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, death_of, direct, mention, process_in,
    service::{Fake, IncomingMessage, OutgoingMessage, crowd},
};
use serde_json::json;

fn press(user: &'static str, message: &OutgoingMessage, button: usize) -> IncomingMessage {
    IncomingMessage { press: Some(message.clone()), ..direct(user, &message.buttons[button]) }
}

/// A gateway with an allowlist, as `hermes setup` leaves it, whose owner has written once.
async fn set_up(fake: impl Fake + 'static, config: &str) -> World {
    let mut world = World::on(fake).await;
    world.write("config.yaml", config);
    world.lift_rate_limits();
    world.start().await;
    world.tell("/whoami", "Role: owner").await;
    world
}

async fn knock(world: &World) -> OutgoingMessage {
    world.tell(direct("stranger", "walrus Q1"), "I have asked an owner").await;
    world.shows("owner", "is not let in yet").await
}

async fn one_press_lets_a_colleague_in(fake: impl Fake + 'static) {
    let world = set_up(fake, "").await;
    let request = knock(&world).await;
    assert_eq!(request.buttons, ["Allow", "Refuse"]);
    world.say(press("stranger", &request, 0));
    world.tell(press("owner", &request, 0), "is let in, as a member").await;
    world.shows("stranger", "You have been let in").await;
    world.ask(direct("stranger", "Q2")).await;
    world.tell(press("owner", &request, 1), "decided already").await;
    assert!(!world.database_contains("walrus") && !world.text("owner").contains("walrus"));
}

#[tokio::test]
async fn one_press_lets_a_colleague_in_on_feishu() {
    one_press_lets_a_colleague_in(Feishu::default()).await;
}

#[tokio::test]
async fn one_press_lets_a_colleague_in_on_slack() {
    one_press_lets_a_colleague_in(Slack::default()).await;
}

#[tokio::test]
async fn a_stranger_who_calls_the_bot_in_the_teams_group_gets_one_word_and_the_owner_one_notice() {
    let world = set_up(Telegram::default(), "").await;
    world.ask(mention("member", "Q1")).await;
    world.tell(mention("stranger", "Q2"), "I have asked an owner").await;
    world.say(mention("stranger", "Q3"));
    let request = world.shows("owner", "called me in the group").await;
    world.tell(press("owner", &request, 0), "is let in").await;
    assert!(!world.shows("team", "You have been let in").await.pings.is_empty());
    assert_eq!(world.text("team").matches("I have asked").count(), 1);
}

#[tokio::test]
async fn a_group_that_only_a_stranger_uses_gets_no_word() {
    let world = set_up(Telegram::default(), "").await;
    world.say(mention("stranger", "Q1"));
    world.shows("owner", "is not let in yet").await;
    assert!(world.sent_to("team").is_empty());
}

#[tokio::test]
async fn somebody_who_was_refused_meets_silence_and_can_still_be_let_in() {
    let world = set_up(Telegram::default(), "").await;
    let request = knock(&world).await;
    world.tell(press("owner", &request, 1), "Refused").await;
    world.say(direct("stranger", "please"));
    world.ask(direct("member", "Q2")).await;
    assert_eq!((world.sent_to("stranger").len(), world.text("owner").matches("not let in yet").count()), (1, 1));

    world.tell(press("owner", &request, 0), "is let in").await;
    world.ask(direct("stranger", "Q3")).await;
}

#[tokio::test]
async fn with_ignore_nobody_hears_of_a_stranger() {
    let world = set_up(Telegram::default(), "unauthorized_dm_behavior: ignore\n").await;
    world.say(direct("stranger", "hello"));
    assert!(!world.tell("/members", "Owners (1)").await.text.contains("Waiting"));
    assert!(world.sent_to("stranger").is_empty() && world.sent_to("owner").len() == 2);
}

#[tokio::test]
async fn a_request_reaches_an_owner_who_writes_only_later_and_a_restart_does_not_repeat_it() {
    let mut world = World::started(Telegram::default()).await;
    world.platform().pairing_code("stranger").await;
    world.say("/whoami");
    world.shows("owner", "is not let in yet").await;
    world.restart().await;
    world.ask("Q1").await;
    assert_eq!(world.text("owner").matches("not let in yet").count(), 1);
}

#[tokio::test]
async fn a_crowd_of_strangers_costs_the_owner_eleven_messages() {
    let world = set_up(Telegram::default(), "").await;
    (0..30).for_each(|number| drop(world.say(direct(crowd(number), "hi"))));
    world.shows("owner", "More people are asking").await;
    world.tell("/members", "Waiting to be let in (30)").await;
    assert_eq!(world.sent_to("owner").len(), 1 + 11 + 1);
}

#[tokio::test]
async fn a_member_who_is_removed_is_out_everywhere_whatever_the_allowlist_says() {
    let world = set_up(Telegram::default(), "").await;
    let member = world.user_id("member");
    world.ask(direct("member", "Q1")).await;
    world.tell(mention("owner", "/open"), "Everybody in this group").await;
    assert!(world.tell("/members", "Members (1)").await.text.contains(&member));
    world.tell(direct("member", format!("/remove {member}").as_str()), "Only an owner").await;
    world.tell(format!("/remove {}", world.user_id("owner")).as_str(), "cannot remove yourself").await;

    world.tell(format!("/remove {member}").as_str(), "Removed").await;
    world.say(direct("member", "Q2"));
    world.say(mention("member", "Q3"));
    world.tell("/members", "Removed (1)").await;
    assert!(world.model.calls("Q2").is_empty() && world.model.calls("Q3").is_empty());
    assert!(world.logs("whom an owner has removed").await.ends_with(&format!("/allow telegram:{member}")));

    world.tell(format!("/allow telegram:{member}").as_str(), "as a member").await;
    world.ask(direct("member", "Q4")).await;
}

#[tokio::test]
async fn a_name_lets_a_member_in_but_makes_no_owner_and_a_group_is_shown_no_list() {
    let world = set_up(Telegram::default(), "").await;
    knock(&world).await;
    world.tell("/allow nobody", "I know nobody by").await;
    world.tell("/allow stranger owner", "Say who is meant").await;
    world.tell("/allow @Stranger", "as a member").await;
    world.tell(format!("/allow {} owner", world.user_id("stranger")).as_str(), "as an owner").await;
    world.tell(mention("owner", "/members"), "in your direct chat").await;
}

#[tokio::test]
async fn a_mention_lets_in_somebody_who_has_never_written() {
    let world = set_up(Feishu::default(), "").await;
    world
        .tell(IncomingMessage { names: Some("stranger"), ..mention("owner", "/allow @stranger") }, "as a member")
        .await;
    world.ask(direct("stranger", "Q1")).await;
}

#[tokio::test]
async fn removing_somebody_ends_their_turn_and_their_commands() {
    let world = set_up(Telegram::default(), "members:\n  toolsets: [terminal]\n").await;
    let command = |file: &str| format!("echo $$ > {file}; sleep 600");
    world.model.use_tools([
        ("Q1", "terminal", json!({"command": command("behind"), "background": true})),
        ("Q2", "terminal", json!({"command": command("ahead")})),
    ]);
    world.ask(direct("member", "Q1")).await;
    world.say(direct("member", "Q2"));
    let processes =
        [process_in(&world.workdir().join("behind")).await, process_in(&world.workdir().join("ahead")).await];
    world.tell(format!("/remove {}", world.user_id("member")).as_str(), "Removed").await;
    for process in processes {
        death_of(process).await;
    }
    world.ask("Q3").await;
    assert_eq!(world.answers("member"), [1]);
}

#[tokio::test]
async fn a_crowd_of_strangers_costs_a_group_one_message() {
    let world = set_up(Telegram::default(), "").await;
    world.ask(mention("member", "Q1")).await;
    (0..30).for_each(|number| drop(world.say(mention(crowd(number), "hi"))));
    world.ask(mention("member", "Q2")).await;
    assert_eq!(world.text("team").matches("I have asked").count(), 1);
}
