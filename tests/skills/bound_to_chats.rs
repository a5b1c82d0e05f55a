//! A skill that is bound to a chat, a channel or a topic is followed there without being asked for.

use hermes_discord_fake::Discord;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, doctor::Report, files::skill_file, in_thread, mention, model::Reply, service::IncomingMessage,
};

use super::with_disk_report;

/// The id that the fake of Telegram gives to the first topic that is written in.
const TOPIC: u32 = 50_000;

/// How often the model was sent the skill's text with this message.
fn times_sent(world: &World, marker: &str) -> usize {
    world.model.last(marker).transcript().matches("walrus volume").count()
}

#[tokio::test]
async fn each_conversation_in_the_chat_gets_its_skill_once_and_no_other_chat_does() {
    let mut world = with_disk_report(World::on(Telegram::default()).await);
    world.write("config.yaml", format!("chats:\n  {}: {{skills: [Disk_Report]}}\n", world.target("team")));
    world.start().await;
    world.ask(mention("member", "Q1")).await;
    world.restart().await;
    world.ask(mention("member", "Q2")).await;
    world.tell(mention("member", "/new"), "").await;
    world.ask(mention("member", "Q3")).await;
    world.tell(mention("member", "/retry"), "A3").await;
    world.ask(in_thread("owner", "Q4")).await;
    world.ask("Q5").await;
    assert_eq!(["Q1", "Q2", "Q3", "Q4", "Q5"].map(|marker| times_sent(&world, marker)), [1, 1, 1, 1, 0]);
}

#[tokio::test]
async fn the_python_releases_topics_have_their_skills() {
    for shape in [
        "group_topics: [{chat_id: TEAM, topics: [{name: Disks, thread_id: TOPIC, skill: disk-report}, {name: New}]}]",
        "group_topics: {'TEAM': [{thread_id: TOPIC, skill: disk-report}]}",
        "dm_topics: [{chat_id: OWNER, topics: [{name: Disks, icon_color: 1, thread_id: TOPIC, skill: disk-report}]}]",
    ] {
        let mut world = with_disk_report(World::on(Telegram::default()).await);
        let keys = shape.replace("TEAM", &world.chat_id("team")).replace("OWNER", &world.chat_id("owner"));
        let keys = keys.replace("TOPIC", &TOPIC.to_string());
        world.write("config.yaml", format!("platforms:\n  telegram:\n    extra:\n      {keys}\n"));
        world.start().await;
        let say = if shape.starts_with("dm") { direct } else { mention };
        for (thread, text) in [(Some("one"), "Q1"), (Some("two"), "Q2"), (None, "Q3")] {
            world.ask(IncomingMessage { thread: thread.map(String::from), ..say("owner", text) }).await;
        }
        assert_eq!(["Q1", "Q2", "Q3"].map(|marker| times_sent(&world, marker)), [1, 0, 0], "{shape}");
        assert!(!world.log().contains("no effect"), "{shape}");
    }
}

#[tokio::test]
async fn a_channels_binding_holds_in_its_threads_and_leaves_out_what_is_missing_or_the_owners_own() {
    let mut world = with_disk_report(World::on(Discord::default()).await);
    world.write("learnt/kept/payroll/SKILL.md", skill_file("payroll", "Pay the staff", "narwhal"));
    let binding = format!("{{id: {}, skills: [gone, payroll, disk-report]}}", world.chat_id("team"));
    world.write("config.yaml", format!("discord:\n  channel_skill_bindings:\n  - {binding}\n"));
    world.start().await;
    world.ask(mention("member", "Q1")).await;
    let sent = world.model.last("Q1").transcript();
    assert!(times_sent(&world, "Q1") == 1 && !sent.contains("narwhal") && !sent.contains("was asked for"), "{sent}");
    world.logs("answering without the skill `gone`").await;
    Report::of(&world, &[]).await.has("skills", "warning", &["`gone`", &world.target("team")]);
}

#[tokio::test]
async fn a_skill_that_a_summary_has_replaced_comes_again() {
    let mut world = with_disk_report(World::on(Telegram::default()).await);
    let compression = "model: {context_length: 16000}\ncompression: {protect_first_n: 0, protect_last_n: 1}";
    world.write(
        "config.yaml",
        format!("{compression}\nchats: {{'{}': {{skills: disk-report}}}}", world.target("owner")),
    );
    world
        .model
        .script(|call| if call.user_message().contains("[Summary.") { Reply::text("GIST") } else { Reply::echo(call) });
    world.start().await;
    for number in 1..=6 {
        world.ask(format!("{} Q{number}", "很长的一句话。".repeat(60)).as_str()).await;
    }
    world.tell("/compress", "").await;
    world.ask("Q7").await;
    let call = world.model.last("Q7");
    assert!(
        call.transcript().contains("GIST") && call.user_message().contains("walrus") && times_sent(&world, "Q7") == 1
    );
}
