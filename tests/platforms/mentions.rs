//! The bot notifies whoever asked and the people whom they mentioned, and nobody else.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{
    World, mention,
    model::Reply,
    service::{IncomingMessage, OutgoingMessage},
};
use hermes_wecom_fake::WeCom;
use serde_json::json;

use crate::runner::promises;

promises! {
    an_answer_notifies_only_the_asker_and_whom_they_mentioned(Mentions)
    a_streamed_answer_notifies_once_when_it_is_complete(Mentions, Drafts)
    a_reminder_notifies_the_person_whom_it_names_after_a_restart(Mentions)
    ; alone:
    a_mention_holds_for_its_conversation_across_a_restart_and_for_no_other
    from_a_direct_chat_a_message_and_a_jobs_result_notify_the_person_in_a_group
    where_nobody_can_be_notified_a_name_stays_text
}

/// A member's message in the group, which mentions `stranger`.
fn naming(text: &str) -> IncomingMessage {
    IncomingMessage { names: Some("stranger"), ..mention("member", text) }
}

fn pings(message: &OutgoingMessage) -> Vec<&str> {
    let mut pings: Vec<_> = message.pings.iter().map(String::as_str).collect();
    pings.sort_unstable();
    pings
}

/// An answer that takes a second would show as a draft first.
async fn start_without_streaming(world: &mut World) {
    world.set(&world.platform().variable("STREAMING"), false);
    world.start().await;
}

async fn an_answer_notifies_only_the_asker_and_whom_they_mentioned(mut world: World) {
    let answer = "A1\n\n- **@stranger** 请交周报\n- @member 好了\n- @owner @all @everyone @channel @room";
    world.model.replies([Reply::text(answer)]);
    start_without_streaming(&mut world).await;
    assert_eq!(pings(&world.ask(naming("你 @stranger 一下 Q1")).await), ["member", "stranger"]);
    assert!(world.model.last("Q1").user_message().contains("你 @stranger 一下"));

    world.model.replies([Reply::text("A2 `@stranger`\n\n```\n@stranger\n```")]);
    assert!(world.ask(naming("@stranger Q2")).await.pings.is_empty());
}

async fn a_streamed_answer_notifies_once_when_it_is_complete(mut world: World) {
    world.start_streaming().await;
    let model = world.model.stream_reply();
    world.say(naming("@stranger Q1"));
    model.write("@stranger 请交周报。\n\n");
    assert!(world.shows("team", "请交周报").await.pings.is_empty());
    model.finish("A1");
    let notice = world.shows("team", "see the message above").await;
    let answer = world.shows("team", "A1").await;
    assert_eq!((pings(&notice), &notice.thread), (vec!["stranger"], &answer.thread));
    assert_eq!(world.sent_to("team").iter().flat_map(pings).count(), 1);
}

async fn a_reminder_notifies_the_person_whom_it_names_after_a_restart(mut world: World) {
    let job = json!({"action": "create", "name": "report", "schedule": "1h", "prompt": "@stranger @owner 交周报", "no_agent": true});
    world.model.use_tools([("Q1", "cronjob", job)]);
    world.start().await;
    world.ask(naming("提醒 @stranger 一下 Q1")).await;
    world.restart().await;
    world.cli(&["cron", "run", "report"]).await;
    assert_eq!(pings(&world.shows("team", "交周报").await), ["member", "stranger"]);
}

async fn a_mention_holds_for_its_conversation_across_a_restart_and_for_no_other() {
    let mut world = World::on(Feishu::default()).await;
    start_without_streaming(&mut world).await;
    world.ask(naming("@stranger 负责周报 Q1")).await;
    world.restart().await;
    world.model.script(|call| match Reply::echo(call) {
        Reply::Text(answer) => Reply::text(format!("{answer} @stranger")),
        other => other,
    });
    assert_eq!(pings(&world.ask(mention("member", "催一下 Q2")).await), ["stranger"]);
    assert!(world.ask(mention("owner", "typed @stranger Q3")).await.pings.is_empty());
    world.tell(mention("member", "/new"), "新对话").await;
    assert!(world.ask(mention("member", "Q4")).await.pings.is_empty());
}

async fn from_a_direct_chat_a_message_and_a_jobs_result_notify_the_person_in_a_group() {
    let world = World::started(Feishu::default()).await;
    let job = json!({"action": "create", "name": "report", "schedule": "1h", "prompt": "催 @stranger 交周报", "deliver": "#team"});
    world.model.use_tools([
        ("Q1", "send_message", json!({"target": "#team", "message": "@stranger 开会"})),
        ("Q2", "cronjob", job),
    ]);
    world.ask(IncomingMessage { names: Some("stranger"), .."告诉 @stranger 和 @member Q1".into() }).await;
    assert_eq!(pings(&world.shows("team", "开会").await), ["stranger"]);

    world.ask("Q2").await;
    assert!(world.model.result("Q2").contains(r#"@name notifies only: "stranger", "owner""#));
    world.model.script(|_| Reply::text("@stranger @member 该交周报了"));
    world.cli(&["cron", "run", "report"]).await;
    assert_eq!(pings(&world.shows("team", "该交周报了").await), ["stranger"], "the job names only one of them");
}

async fn where_nobody_can_be_notified_a_name_stays_text() {
    let world = World::started(WeCom::default()).await;
    let asker = format!("@{}", world.user_id("member"));
    world.model.replies([Reply::text(format!("{asker} A1"))]);
    let answer = world.ask(mention("member", "Q1")).await;
    assert!(answer.text.contains(&asker) && answer.pings.is_empty(), "{answer:?}");
}
