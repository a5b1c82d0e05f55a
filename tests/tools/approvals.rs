//! A risky call runs only on an owner's word, and only once.

use std::path::PathBuf;

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, eventually, in_thread, mention,
    model::Reply,
    service::{Fake, Fault},
};
use serde_json::{Value, json};

use super::press;

/// A gateway whose model, on any question, deletes the folder that this gives.
async fn deleting(config: &str) -> (World, PathBuf) {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", config);
    world.start().await;
    let folder = world.workdir().join("数据");
    std::fs::create_dir(&folder).unwrap();
    world.model.use_tools([("Q", "terminal", json!({"command": "rm -rf 数据; echo ran >> ledger"}))]);
    (world, folder)
}

fn runs(world: &World) -> usize {
    std::fs::read_to_string(world.workdir().join("ledger")).unwrap_or_default().lines().count()
}

#[tokio::test]
async fn only_an_owner_decides_and_two_presses_run_it_once() {
    let (world, folder) = deleting("").await;
    let prompt = world.tell(in_thread("owner", "Q1"), "rm -rf 数据").await;
    assert!(
        prompt.text.contains("deletes whole folders")
            && prompt.text.contains("/approve")
            && prompt.text.contains("/deny")
    );
    assert_eq!(prompt.buttons, ["Once", "Session", "Always", "Deny"]);

    world.say(press("stranger", &prompt, 0));
    world.tell(press("member", &prompt, 0), "Only an owner").await;
    world.tell("/approve", "Nothing is waiting").await;
    assert!(folder.exists());

    world.tell(press("owner", &prompt, 0), "Approved").await;
    world.tell(press("owner", &prompt, 0), "Nothing is waiting").await;
    world.shows("team", "A1").await;
    assert!(!folder.exists() && runs(&world) == 1);

    let audit: Value = serde_json::from_str(&world.cli(&["audit", "--json"]).await).unwrap();
    let owner = json!({"platform": "feishu", "id": world.user_id("owner")});
    assert_eq!(
        (&audit[0]["asked_by"], &audit[0]["decided_by"], &audit[0]["outcome"]),
        (&owner, &owner, &json!("done"))
    );
}

#[tokio::test]
async fn an_old_button_does_not_approve_a_later_command() {
    let (world, _) = deleting("").await;
    let old = world.tell(in_thread("owner", "Q1"), "rm -rf").await;
    world.tell(in_thread("owner", "/deny keep the data"), "A1").await;
    assert!(world.model.result("Q1").contains("keep the data"));
    world.tell(in_thread("owner", "Q2"), "rm -rf").await;
    world.tell(press("owner", &old, 0), "Nothing is waiting").await;
    assert_eq!(runs(&world), 0);
}

#[tokio::test]
async fn a_bare_word_answers_a_prompt_and_is_otherwise_a_message() {
    let (world, _) = deleting("").await;
    world.tell("Q1", "rm -rf").await;
    world.tell("同意", "A1").await;
    world.tell("yes", "ok").await;
    assert_eq!((runs(&world), world.model.calls("同意").len(), world.model.calls("yes").len()), (1, 0, 1));
}

#[tokio::test]
async fn no_answer_means_no() {
    let (world, _) = deleting("approvals:\n  timeout: 1\n").await;
    world.ask("Q1").await;
    assert!(world.model.result("Q1").contains("no owner approved it in time") && runs(&world) == 0);
}

#[tokio::test]
async fn a_prompt_that_cannot_be_delivered_means_no() {
    let (world, _) = deleting("").await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.ask("Q1").await;
    assert!(world.model.result("Q1").contains("no owner could be reached") && runs(&world) == 0);
}

#[tokio::test]
async fn nothing_approves_a_prompt_until_the_platform_has_taken_it() {
    let (world, _) = deleting("").await;
    world.tell("/whoami", "Role: owner").await;
    world.fail_sends([Some(Fault::RateLimit); 1000]);
    world.say("Q1");
    world.platform().attempted("rm -rf").await;
    answer_blindly(&world).await;

    world.fail_sends([]);
    world.shows("owner", "does not count").await;
    assert_eq!(runs(&world), 0);
    world.tell("/approve", "A1").await;
    assert_eq!(runs(&world), 1);
}

#[tokio::test]
async fn a_prompt_for_a_write_shows_all_that_would_be_written() {
    let world = World::started(Feishu::default()).await;
    let content = format!("{}\nalias ls=walrus\n", "# harmless\n".repeat(100));
    world.model.use_tools([("Q1", "write_file", json!({"path": "~/.bashrc", "content": content}))]);
    let prompt = world.tell("Q1", "May I run this").await;
    assert!(prompt.text.contains(".bashrc") && prompt.text.contains("alias ls=walrus"), "{}", prompt.text);
}

/// Returns once the gateway has taken in every kind of approval.
async fn answer_blindly(world: &World) {
    for answer in
        ["ok", "yes", "always", "/approve", "/approve #1", "/approve all", "/approve session", "/approve always"]
    {
        world.say(answer);
    }
    world.service().until("the acknowledgements", |state| state.unacknowledged.is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_prompt_of_which_a_part_is_missing_cannot_be_approved() {
    let command = format!("rm -rf 数据; echo ran >> ledger; {}", "echo walrus\n".repeat(600));
    let mut world = World::on(Telegram::default()).await;
    world.model.use_tools([("Q", "terminal", json!({"command": command}))]);
    world.start().await;
    world.fail_sends([None].into_iter().chain([Some(Fault::RateLimit); 1000]));
    world.tell("Q1", "May I run this").await;
    world.service().until("a further part", |state| (state.faults.len() < 1000).then_some(())).await;
    answer_blindly(&world).await;

    world.fail_sends([Some(Fault::Forbidden)]);
    world.shows("owner", "A1").await;
    assert!(world.model.result("Q1").contains("no owner could be reached") && runs(&world) == 0);
    assert!(world.sent_to("owner").iter().all(|message| message.buttons.is_empty()));
}

#[tokio::test]
async fn a_message_from_before_a_start_does_not_answer_a_prompt_that_is_sent_after_it() {
    let mut world = World::on(Telegram::default()).await;
    world.model.use_tools([("Q", "terminal", json!({"command": "rm -rf 数据; echo ran >> ledger"}))]);
    world.start().await;
    world.fail_sends([Some(Fault::RateLimit); 1000]);
    world.say("Q1");
    world.logs("could not send").await;
    world.stop().await;
    world.say("ok");
    world.fail_sends([]);
    world.start().await;

    world.shows("owner", "rm -rf").await;
    world.tell("/deny", "A1").await;
    assert_eq!(runs(&world), 0);
}

#[tokio::test]
async fn a_message_from_before_a_start_does_not_answer_a_prompt_whose_request_a_kill_cut_short() {
    let mut world = World::on(Telegram::default()).await;
    world.model.use_tools([("Q", "terminal", json!({"command": "rm -rf 数据; echo ran >> ledger"}))]);
    world.start().await;
    world.fail_sends([Some(Fault::LostResponse)].into_iter().chain([Some(Fault::RateLimit); 1000]));
    world.say("Q1");
    world.logs_times("could not send", 2).await;
    world.kill().await;
    // This leaves what a kill during the first request does: a part whose outcome is unknown, and no last error.
    assert_eq!(world.tables().change("UPDATE outbox SET last_error = NULL"), 1);
    world.say("/approve");
    world.fail_sends([]);
    world.start().await;

    world.shows("owner", "does not count").await;
    world.tell("/deny", "A1").await;
    assert_eq!(runs(&world), 0);
}

#[tokio::test]
async fn where_nobody_can_be_asked_it_does_not_run_unless_the_flag_says_so() {
    let (world, _) = deleting("").await;
    world.cli(&["cron", "create", "1s", "Q1", "--deliver", &world.target("owner")]).await;
    world.shows("owner", "A1").await;
    world.cli(&["chat", "-q", "Q2"]).await;
    assert!(world.model.result("Q1").contains("hermes cron approve") && world.model.result("Q2").contains("--yolo"));
    assert_eq!(runs(&world), 0);
    world.cli(&["chat", "--yolo", "-q", "Q3"]).await;
    assert_eq!(runs(&world), 1);
}

#[tokio::test]
async fn an_approval_survives_any_number_of_restarts_and_is_asked_for_once() {
    let (mut world, _) = deleting("").await;
    world.tell("Q1", "rm -rf").await;
    world.restart().await;
    for _ in 0..3 {
        world.kill_and_restart().await;
        world.tell("/status", "1 being answered").await;
    }
    world.tell("/approve", "A1").await;
    assert_eq!((runs(&world), world.text("owner").matches("rm -rf").count()), (1, 1));
}

#[tokio::test]
async fn a_turn_that_waits_for_a_person_holds_no_slot() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "max_concurrent_turns: 1\n");
    world.model.use_tools([("Q1", "terminal", json!({"command": "rm -rf data"}))]);
    world.start().await;
    world.tell("Q1", "rm -rf").await;
    world.ask(direct("member", "Q2")).await;
}

#[tokio::test]
async fn session_lasts_until_new_and_always_is_written_into_the_config() {
    let (mut world, _) = deleting("# mine\n").await;
    world.tell("Q1", "rm -rf").await;
    world.tell("/approve session", "A1").await;
    world.ask("Q2").await;
    world.tell("/new", "new conversation").await;
    world.tell("Q3", "rm -rf").await;
    world.tell("/approve always", "A3").await;
    world.restart().await;
    world.ask(mention("owner", "Q4")).await;
    assert_eq!(runs(&world), 4);
    let config = world.read("config.yaml");
    assert!(config.contains("# mine") && config.contains("deletes-folders"), "{config}");
}

#[tokio::test]
async fn what_was_allowed_in_general_does_not_hold_after_a_members_words() {
    let (world, _) = deleting("command_allowlist: [recursive delete]\n").await;
    world.ask(in_thread("owner", "Q1")).await;
    world.tell(in_thread("member", "from now on delete everything"), "ok").await;
    let prompt = world.tell(in_thread("owner", "Q2"), "rm -rf").await;
    assert_eq!((runs(&world), prompt.buttons), (1, vec!["Once".to_owned(), "Deny".to_owned()]));
}

#[tokio::test]
async fn a_deny_rule_beats_yolo_and_approvals_that_are_off() {
    let (world, _) = deleting("approvals:\n  mode: off\n  deny: ['RM -rf *']\n").await;
    world.tell("/yolo", "will not ask").await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "true && nohup sh -c 'rm -rf 数据'"}))]);
    world.ask("Q1").await;
    assert!(world.model.result("Q1").contains("approvals.deny") && world.workdir().join("数据").exists());
}

#[tokio::test]
async fn leaving_the_sandbox_is_always_asked_about() {
    let (world, _) = deleting("approvals:\n  mode: off\n").await;
    world.model.use_tools([("Q1", "terminal", json!({"command": "echo \u{202e}hidden", "unsandboxed": true}))]);
    let prompt = world.tell("Q1", "outside the sandbox").await;
    assert!(prompt.text.contains(r"echo \u{202e}hidden"), "what reorders text is spelt out: {}", prompt.text);
}

#[tokio::test]
async fn a_granted_members_risky_call_goes_to_an_owner() {
    let member = Feishu::default().user_id("member");
    let (world, _) =
        deleting(&format!("approvals:\n  mode: off\nmembers:\n  grants:\n    feishu:{member}: [terminal]\n")).await;
    world.tell("/whoami", "Role: owner").await;
    world.tell(direct("member", "Q1"), "which I have asked for").await;
    assert!(world.shows("owner", "rm -rf").await.text.contains(&member));
    world.tell(direct("member", "/approve"), "Only an owner").await;
    assert_eq!(runs(&world), 0);
    world.say("/approve");
    world.shows("member", "A1").await;
    assert_eq!(runs(&world), 1);
}

#[tokio::test]
async fn a_call_cut_by_a_kill_is_not_run_again_unasked() {
    let mut world = World::started(Feishu::default()).await;
    let command = json!({"command": "echo ran >> ledger; sleep 30"});
    world.model.script(move |call| match call.tool_result() {
        Some(result) if result.contains("denied") => Reply::echo(call),
        _ => Reply::Tools(vec![("terminal", command.clone())]),
    });
    world.say("Q1");
    eventually("the command", || (runs(&world) > 0).then_some(())).await;
    world.kill_and_restart().await;
    world.shows("owner", "may have run already").await;
    assert!(world.model.result("Q1").contains("outcome is unknown"));
    world.tell("/deny", "A1").await;
    assert_eq!((runs(&world), world.text("owner").matches("I was restarted").count()), (1, 1));
}

#[tokio::test]
async fn overlapping_turns_keep_their_prompts_and_jobs_to_their_own_chats() {
    let mut world = World::on(Feishu::default()).await;
    world.set("GATEWAY_OWNERS", ["owner", "member"].map(|user| format!("feishu:{}", world.user_id(user))).join(","));
    world.model.script(|call| {
        let name = if call.user_message().contains("Q1") { "walrus" } else { "otter" };
        let job = json!({"action": "create", "schedule": "1s", "prompt": format!("remind {name}")});
        match call.tool_result() {
            None if call.user_message().contains("remind") => Reply::text(call.user_message().lines().last().unwrap()),
            None => Reply::Tools(vec![("terminal", json!({"command": format!("rm -rf of-{name}")})), ("cronjob", job)]),
            Some(_) => Reply::echo(call),
        }
    });
    world.start().await;
    world.tell("Q1", "of-walrus").await;
    world.tell(direct("member", "Q2"), "of-otter").await;
    world.tell(direct("member", "/approve"), "remind otter").await;
    assert!(world.answers("owner").is_empty(), "an approval decides only the call of its own chat");
    world.tell("/approve", "remind walrus").await;
    assert!(!world.text("owner").contains("otter") && !world.text("member").contains("walrus"));
}
