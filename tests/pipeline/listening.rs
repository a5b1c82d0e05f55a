//! A person can get through to a turn that is running: to stop it, to correct it, or to question what it asks.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, death_of, direct, in_thread, mention,
    model::Reply,
    process_in,
    service::{Fault, IncomingMessage},
};
use serde_json::json;

/// A gateway whose command has printed two batches, and goes on for ever. Gives the command's process too.
async fn exporting() -> (World, u32) {
    let world = World::started(Feishu::default()).await;
    let command = "echo batch-$((40 + 1)); echo batch-$((40 + 2)); echo $$ > exporter; sleep 600";
    world.model.use_tools([("Q1", "terminal", json!({"command": command}))]);
    world.say("导出全部订单 Q1");
    let process = process_in(&world.workdir().join("exporter")).await;
    (world, process)
}

/// A gateway that has asked whether it may delete the folder `old`.
async fn asking(config: &str, incoming: impl Into<IncomingMessage>, chat: &str) -> World {
    let world = World::started_with(Feishu::default(), config).await;
    world.tell("/whoami", "Role: owner").await;
    std::fs::create_dir(world.workdir().join("old")).unwrap();
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf old"}))]);
    world.say(incoming);
    world.shows(chat, "rm -rf old").await;
    world
}

const MEMBERS_HAVE_A_SHELL: &str = "members:\n  toolsets: [terminal]\n";

#[tokio::test]
async fn waiting_messages_get_one_notice_and_a_bare_stop_keeps_them_and_the_output_so_far() {
    let (world, process) = exporting().await;
    world.shows("owner", "⏳").await;
    let notice = world.tell("进度怎么样了？", "收到").await.text;
    assert!(notice.contains("/stop") && notice.contains("/steer"), "{notice}");
    world.say("不对，只导 12 月的");
    world.tell("停", "你刚才补充的话我都留着").await;
    death_of(process).await;
    assert_eq!(world.model.calls("").len(), 1, "nothing is answered after a stop");

    world.ask("刚才导到哪了？ Q2").await;
    let transcript = world.model.last("Q2").transcript();
    let places =
        ["batch-42", "进度怎么样了", "只导 12 月", "Stopped before answering"].map(|text| transcript.find(text));
    assert!(places[0].is_some() && places.is_sorted(), "{transcript}");
    assert_eq!(world.text("owner").matches("收到").count(), 1);
    assert!(!world.text("owner").contains('⏳'), "{}", world.text("owner"));
}

#[tokio::test]
async fn each_way_to_say_stop_stops_a_turn_and_is_otherwise_a_message() {
    let mut world = World::on(Telegram::default()).await;
    world.lift_rate_limits();
    world.set("HERMES_LANGUAGE", "en");
    world.start().await;
    world.model.hold("Q");
    for (number, word) in (1..).zip(["Stop!", "停止。", "算了吧", "/停止", "cancel"]) {
        world.say(format!("Q{number}").as_str());
        world.model.asked(&format!("Q{number}")).await;
        world.tell(word, "Stopped").await;
    }
    world.model.release();
    world.tell("stop", "ok").await;
    assert!(world.answers("owner").is_empty());
}

#[tokio::test]
async fn a_bare_stop_ends_nobody_elses_turn() {
    let world = World::started_with(Telegram::default(), "GATEWAY_OWNERS: telegram:0\n").await;
    world.model.hold("Q1");
    world.say(in_thread("owner", "Q1"));
    world.model.asked("Q1").await;
    world.tell(in_thread("member", "stop"), "still answering somebody else").await;
    world.model.release();
    world.shows("team", "A1").await;
}

#[tokio::test]
async fn stop_is_an_answer_where_the_agent_has_offered_it_as_one() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "clarify", json!({"question": "Go on?", "choices": ["Continue", "Stop"]}))]);
    world.tell("Q1", "Go on?").await;
    world.tell("stop", "A1").await;
    assert_eq!(world.model.result("Q1"), "stop");
}

#[tokio::test]
async fn other_words_withdraw_an_approval_reach_the_model_at_once_and_leave_nothing_for_a_later_yes() {
    for words in ["先别删，改成移到 backup 目录 Q2", "等等，里面有什么？ Q2"] {
        let world = asking("", "Q1", "owner").await;
        world.ask(words).await;
        let messages = world.model.last("Q2").messages().to_vec();
        let [.., result, added] = &messages[..] else { panic!() };
        assert!(result["content"].as_str().unwrap().contains("not run") && result.to_string().contains(words));
        assert!(added["role"] == "user" && added.to_string().contains(words));

        world.tell("可以", "ok").await;
        assert!(world.workdir().join("old").exists());
    }
}

#[tokio::test]
async fn a_reply_that_quotes_the_approval_joins_the_same_turn() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf old"}))]);
    let asked = world.say("walrus Q1");
    world.shows("owner", "rm -rf old").await;
    world.ask(IncomingMessage { quotes: Some(asked.into()), ..direct("owner", "why? Q2") }).await;
    let transcript = world.model.last("Q2").transcript();
    assert!(transcript.contains("> \"owner\": walrus"), "{transcript}");
    assert_eq!(world.model.calls("").len(), 2);
}

#[tokio::test]
async fn the_calls_behind_a_withdrawn_approval_do_not_run_either() {
    let world = World::started(Feishu::default()).await;
    let calls = ["rm -rf old", "touch new"].map(|command| ("terminal", json!({"command": command})));
    world.model.replies([Reply::Tools(calls.into())]);
    world.tell("Q1", "rm -rf old").await;
    world.ask("wait Q2").await;
    assert!(!world.workdir().join("new").exists());
}

#[tokio::test]
async fn never_mind_stops_a_turn_that_waits_for_approval_and_the_model_learns_that_nothing_ran() {
    let world = asking("", "Q1", "owner").await;
    world.tell("算了", "已停止").await;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").transcript().contains("not run: the turn was stopped first"));
    assert!(world.workdir().join("old").exists());
}

#[tokio::test]
async fn a_member_can_question_their_own_request_but_thanks_do_not_withdraw_it() {
    let world = asking(MEMBERS_HAVE_A_SHELL, direct("member", "Q1"), "owner").await;
    world.tell(direct("member", "thanks"), "I will get to this").await;
    world.ask(direct("member", "wait, keep it Q2")).await;
    world.tell("/approve", "Nothing is waiting").await;
    assert!(world.workdir().join("old").exists());
}

#[tokio::test]
async fn once_an_owner_has_said_something_else_a_bare_yes_does_not_approve_a_members_request() {
    let world = asking(MEMBERS_HAVE_A_SHELL, direct("member", "Q1"), "owner").await;
    world.ask("Q2").await;
    world.shows("owner", "still waits").await;
    world.tell("yes", "ok").await;
    assert!(world.workdir().join("old").exists());

    world.tell("/approve", "Approved").await;
    world.shows("member", "A1").await;
    assert!(!world.workdir().join("old").exists());
}

/// Starts a command in the background that prints `total 4200` once the file `go` exists.
async fn start_in_background(world: &World, incoming: impl Into<IncomingMessage>) {
    let command = "until [ -e go ]; do sleep 0.05; done; echo total $((6 * 7))00";
    world.model.use_tools([("Q1", "terminal", json!({"command": command, "background": true}))]);
    world.ask(incoming).await;
}

fn finish_in_background(world: &World) {
    std::fs::write(world.workdir().join("go"), "").unwrap();
}

#[tokio::test]
async fn the_agent_goes_on_when_a_background_command_ends() {
    let world = World::started(Feishu::default()).await;
    start_in_background(&world, "跑完把结果整理发我 Q1").await;
    assert!(world.model.result("Q1").contains("You get a new turn with its output"));
    world.model.replies([Reply::text("合计四千二")]);
    finish_in_background(&world);
    world.shows("owner", "合计四千二").await;
    let call = world.model.last("total 4200");
    assert!(call.transcript().contains("整理发我") && call.user_message().contains("[exit code 0]"));
    assert!(!world.text("owner").contains("4200"), "the chat is spared the raw output");
}

#[tokio::test]
async fn the_members_of_a_thread_are_not_told_the_output_of_an_owners_background_command() {
    let world = World::started(Feishu::default()).await;
    start_in_background(&world, in_thread("owner", "Q1")).await;
    world.model.replies([Reply::text("It worked.")]);
    finish_in_background(&world);
    assert!(!world.shows("team", "It worked.").await.pings.is_empty(), "whoever asked is notified");
    world.ask(in_thread("member", "Q2")).await;
    let told = world.model.last("Q2").transcript();
    assert!(told.contains("It worked.") && !told.contains("4200"), "{told}");
}

#[tokio::test]
async fn after_new_the_chat_hears_of_the_end_and_the_agent_does_not_go_on() {
    let world = World::started(Feishu::default()).await;
    start_in_background(&world, "Q1").await;
    world.tell("/new", "new conversation").await;
    finish_in_background(&world);
    world.shows("owner", "total 4200").await;
    world.ask(mention("owner", "Q2")).await;
    assert!(world.model.calls("background command of yours").is_empty());
}

#[tokio::test]
async fn the_agent_goes_on_only_five_times_while_nobody_writes() {
    let mut world = World::on(Feishu::default()).await;
    world.lift_rate_limits();
    world.model.script(|call| match call.tool_result() {
        Some(result) if result.contains("promise no follow-up") => Reply::text("the last round"),
        Some(_) => Reply::text("started"),
        None => Reply::Tools(vec![("terminal", json!({"command": "true", "background": true}))]),
    });
    world.start().await;
    world.tell("Q1", "the last round").await;
    assert_eq!(world.text("owner").matches("started").count(), 5);
}

#[tokio::test]
async fn stop_ends_a_background_command_so_that_the_agent_does_not_go_on() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "echo $$ > server; sleep 600", "background": true}))]);
    world.ask("Q1").await;
    let process = process_in(&world.workdir().join("server")).await;
    world.tell(direct("member", "/stop"), "Nothing").await;
    world.tell("/stop", "Stopped your background commands").await;
    death_of(process).await;
    world.ask("Q2").await;
    assert!(world.model.calls("background command of yours").is_empty());
}

#[tokio::test]
async fn a_correction_that_came_before_the_approval_is_read_in_its_place() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf old"}))]);
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.say("等等，先别删 Q2");
    world.tell("/whoami", "owner").await;
    world.model.release();
    world.shows("owner", "A2").await;
    assert!(world.model.last("Q2").transcript().contains("not run") && !world.text("owner").contains("rm -rf"));
}

#[tokio::test]
async fn a_bare_yes_beneath_a_strangers_request_approves_no_command_and_never_meets_silence() {
    let world = asking("", "Q1", "owner").await;
    world.say(direct("stranger", "hello"));
    world.shows("owner", "is not let in yet").await;
    for _ in 0..2 {
        world.tell("yes", "still waits").await;
    }
    assert!(world.workdir().join("old").exists());
}

#[tokio::test]
async fn a_bare_yes_approves_no_command_beneath_a_request_that_shows_but_is_not_confirmed() {
    let world = asking("", "Q1", "owner").await;
    world.fail_sends([Some(Fault::LostResponse); 1000]);
    world.say(direct("stranger", "hello"));
    world.shows("owner", "is not let in yet").await;
    world.say("yes");
    world.logs_times("received from ou_owner", 3).await;
    world.fail_sends([]);
    world.shows("owner", "still waits").await;
    assert!(world.workdir().join("old").exists());
}

#[tokio::test]
async fn words_without_a_mention_question_an_approval_in_a_group_and_thanks_do_not() {
    let world = asking("", mention("owner", "Q1"), "team").await;
    world.tell(IncomingMessage { mention: false, ..mention("owner", "wait, what is in it?") }, "still waits").await;
    world.tell(mention("owner", "yes"), "still waits").await;
    assert!(world.workdir().join("old").exists());

    let world = asking("", "Q1", "owner").await;
    world.say("thanks");
    world.tell("yes", "Approved").await;
}

#[tokio::test]
async fn never_mind_answers_the_agents_own_question() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "clarify", json!({"question": "要附上明细吗？"}))]);
    world.tell("Q1", "要附上明细吗").await;
    world.tell("不用了", "A1").await;
    assert_eq!(world.model.result("Q1"), "不用了");
}

#[tokio::test]
async fn a_stop_leaves_what_was_written_after_new_to_the_new_conversation() {
    let world = World::started(Feishu::default()).await;
    world.model.hold("Q");
    world.say("Q1");
    world.model.asked("Q1").await;
    ["Q2", "/new"].into_iter().for_each(|text| drop(world.say(text)));
    world.model.asked("Q2").await;
    world.say("Q3");
    world.tell("stop", "Stopped.").await;
    world.model.release();
    world.shows("owner", "A3").await;
    assert!(!world.model.last("Q3").transcript().contains("Q2"));
}
