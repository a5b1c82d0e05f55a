//! Groups and people have names, by which a target can call them. A name never lets one kind of chat pass for the
//! other.

use hermes_feishu_fake::Feishu;
use hermes_slack_fake::Slack;
use hermes_test_world::{
    World, direct, eventually, mention,
    service::{Feature, IncomingMessage},
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::runner::promises;

promises! {
    a_list_says_which_chat_is_a_group_and_whose_a_direct_chat_is(Groups)
    a_group_has_its_name_before_its_first_turn_and_follows_a_rename(GroupNames)
    a_job_goes_to_a_group_by_its_name(GroupNames)
    a_group_in_which_nobody_has_written_can_be_named(GroupList)
    ; alone:
    a_command_finds_a_channel_by_its_present_name_though_no_gateway_has_ever_run
    a_channel_that_arrives_as_its_id_is_found_and_a_name_is_not_taken_for_an_id
    a_name_that_two_chats_share_is_refused_with_both_until_the_bot_leaves_one
    a_person_does_not_pass_for_a_group_of_their_name_nor_a_group_for_a_person
    other_chats_names_reach_neither_a_member_nor_a_group
    a_group_that_the_bot_joins_later_is_named_at_its_first_turn_and_costs_no_call_after_that
    without_the_scope_for_groups_answers_come_few_calls_are_spent_and_doctor_names_it
    a_list_of_groups_that_never_comes_stops_no_answer
}

/// The name that the store has for a chat, read without asking the platform.
fn stored_name(world: &World, chat: &str) -> Option<String> {
    world.tables().texts(&format!("SELECT max(name) FROM chats WHERE chat = '{}'", world.chat_id(chat))).pop()
}

async fn refusal(world: &World, target: &str) -> String {
    let output = world.run(&["send", "--to", target, "secret"]).await;
    assert_eq!(output.code, 1, "{target}: {}", output.stdout);
    output.stderr
}

async fn a_list_says_which_chat_is_a_group_and_whose_a_direct_chat_is(mut world: World) {
    world.model.use_tools([("Q3", "send_message", json!({"action": "list"}))]);
    world.start().await;
    world.ask(mention("owner", "Q1")).await;
    world.ask(direct("member", "你好 Q2")).await;
    world.ask("Q3").await;
    let group = if world.fake().has(Feature::GroupNames) { "group \"#team\"" } else { "group without a name" };
    let name = if world.fake().has(Feature::Names) { "\"@member\"".into() } else { world.user_id("member") };
    let person = format!("direct chat with {name}");
    world.terminate().await;
    world.exit().await;
    for list in [world.model.result("Q3"), world.cli(&["send", "--list"]).await] {
        for (chat, description) in [("team", group), ("member", &person)] {
            let is_listed = |line: &str| line.contains(&world.target(chat)) && line.contains(description);
            assert!(list.lines().any(is_listed), "{list}");
        }
    }
}

async fn a_group_has_its_name_before_its_first_turn_and_follows_a_rename(mut world: World) {
    let now = Timestamp::now();
    world.set_clock(&now.to_string());
    world.service().name_group("team", "产品群");
    world.start().await;
    world.model.hold("Q1");
    world.say(mention("member", "Q1"));
    world.model.asked("Q1").await;
    assert_eq!(stored_name(&world, "team").as_deref(), Some("产品群"));
    world.model.release();
    world.shows("team", "A1").await;

    world.service().name_group("team", "设计群");
    world.set_clock(&(now + SignedDuration::from_mins(70)).to_string());
    world.ask(mention("member", "Q2")).await;
    assert_eq!(stored_name(&world, "team").as_deref(), Some("设计群"));
}

async fn a_job_goes_to_a_group_by_its_name(mut world: World) {
    world.set(&world.platform().variable("ALLOW_APPROVALS"), true);
    let job = json!({"action": "create", "schedule": "1s", "prompt": "早报", "no_agent": true, "deliver": "产品群"});
    world.model.use_tools([("Q2", "cronjob", job)]);
    world.service().name_group("team", "产品群");
    world.start().await;
    world.ask(mention("member", "Q1")).await;
    world.ask("发到产品群 Q2").await;
    let result = world.model.result("Q2");
    assert!(result.contains(&format!("{} (group \"#产品群\")", world.target("team"))), "{result}");
    world.shows("team", "早报").await;
}

async fn a_group_in_which_nobody_has_written_can_be_named(mut world: World) {
    world.set(&world.platform().variable("ALLOW_APPROVALS"), true);
    world.model.use_tools([("Q1", "send_message", json!({"target": "#eng", "message": "A7"}))]);
    world.service().name_group("ops", "eng");
    world.start().await;
    world.ask("Q1").await;
    assert_eq!(world.model.result("Q1"), format!("{} (group \"#eng\") delivered", world.target("ops")));
    world.cli(&["send", "--to", &format!("{}:#eng", world.fake().name()), "A8"]).await;
    assert_eq!(world.answers("ops"), [7, 8]);
}

async fn a_command_finds_a_channel_by_its_present_name_though_no_gateway_has_ever_run() {
    let world = World::on(Slack::default()).await;
    world.service().name_group("ops", "eng");
    world.cli(&["send", "--to", "slack:#eng", "A1"]).await;
    world.service().name_group("ops", "产品、设计");
    world.cli(&["send", "--to", "产品、设计", "A2"]).await;
    assert_eq!(world.answers("ops"), [1, 2]);
    assert!(refusal(&world, "slack:#eng").await.contains("Slack has no chat `#eng`"));

    world.service().name_group("team", "News");
    assert!(world.cli(&["cron", "create", "1h", "x", "--deliver", "news"]).await.contains("slack:CTEAM (group"));
}

async fn a_channel_that_arrives_as_its_id_is_found_and_a_name_is_not_taken_for_an_id() {
    let world = World::on(Slack::default()).await;
    world.service().name_group("ops", "DEV");
    world.cli(&["send", "--to", "#COPS", "A1"]).await;
    assert_eq!(world.answers("ops"), [1]);
    assert!(refusal(&world, "slack:DEV").await.contains("write #DEV"));
}

async fn a_name_that_two_chats_share_is_refused_with_both_until_the_bot_leaves_one() {
    let mut world = World::on(Feishu::default()).await;
    let slack = world.add(Slack::default()).await;
    world.service().name_group("ops", "team");
    world.start().await;
    world.ask(IncomingMessage { group: Some("ops"), ..mention("owner", "Q1") }).await;
    let error = refusal(&world, "#team").await;
    for target in ["feishu:oc_team", "feishu:oc_ops", "slack:CTEAM"] {
        assert!(error.contains("several chats") && error.contains(&format!("{target} (group \"#team\")")), "{error}");
    }
    world.cli(&["send", "--to", "slack:#team", "A2"]).await;
    world.service().change(|state| state.unlisted_groups.push("ops"));
    world.cli(&["send", "--to", "feishu:#team", "A3"]).await;
    assert_eq!((slack.answers("team"), world.answers("team")), (vec![2], vec![3]));
}

async fn a_person_does_not_pass_for_a_group_of_their_name_nor_a_group_for_a_person() {
    let world = World::started(Feishu::default()).await;
    world.ask(direct("member", "Q1")).await;
    for target in ["member", "feishu:member", "#member"] {
        let error = refusal(&world, target).await;
        assert!(error.contains("feishu:oc_member (direct chat with \"@member\")"), "{error}");
    }
    assert!(refusal(&world, "@team").await.contains("feishu:oc_team (group \"#team\")"));
    world.service().name_group("team", "@owner");
    refusal(&world, "@owner").await;

    world.service().name_group("ops", "member");
    assert!(refusal(&world, "member").await.contains("several chats"));
    world.cli(&["send", "--to", "#member", "A2"]).await;
    world.cli(&["send", "--to", "@member", "A3"]).await;
    assert_eq!((world.answers("ops"), world.answers("member")), (vec![2], vec![1, 3]));
    assert!(world.service().read(|state| state.sent.iter().all(|message| !message.text.contains("secret"))));
}

async fn other_chats_names_reach_neither_a_member_nor_a_group() {
    let mut world = World::on(Feishu::default()).await;
    let job = |to: &str| json!({"action": "create", "schedule": "1h", "prompt": "x", "deliver": to});
    world.model.use_tools([
        ("Q1", "cronjob", job("#并购")),
        ("Q2", "cronjob", job("#nowhere")),
        ("Q3", "cronjob", job("feishu:oc_ops")),
        ("Q4", "cronjob", job("#team")),
    ]);
    world.service().name_group("ops", "并购");
    world.start().await;
    for marker in ["Q1", "Q2"] {
        world.tell(mention("member", marker), &marker.replace('Q', "A")).await;
    }
    assert_eq!(world.model.result("Q1"), world.model.result("Q2"));
    for (marker, expected) in [("Q2", "Ask in a direct chat"), ("Q3", "feishu:oc_ops (a group)")] {
        world.tell(mention("owner", marker), &marker.replace('Q', "A")).await;
        let result = world.model.result(marker);
        assert!(result.contains(expected) && !result.contains("并购"), "{result}");
    }

    world.service().name_group("ops", "team");
    world.cli(&["send", "--list"]).await;
    world.ask(mention("member", "Q4")).await;
    assert!(world.model.result("Q4").starts_with("Created"), "{}", world.model.result("Q4"));
}

async fn a_group_that_the_bot_joins_later_is_named_at_its_first_turn_and_costs_no_call_after_that() {
    let mut world = World::on(Slack::default()).await;
    world.service().change(|state| state.unlisted_groups.push("team"));
    world.start().await;
    eventually("the first listing", || stored_name(&world, "ops")).await;
    world.service().change(|state| state.unlisted_groups.clear());
    world.ask(mention("owner", "Q1")).await;
    assert_eq!(stored_name(&world, "team").as_deref(), Some("team"));
    let listings = world.service().read(|state| state.group_listings);
    world.ask(mention("owner", "Q2")).await;
    assert_eq!(world.service().read(|state| state.group_listings), listings);
}

async fn without_the_scope_for_groups_answers_come_few_calls_are_spent_and_doctor_names_it() {
    let feishu = Feishu::default();
    feishu.tenant().lacks_chat_scope = true;
    let mut world = World::on(feishu).await;
    world.add(Slack::without_scope("channels:read")).await;
    world.start().await;
    assert!(world.logs("feishu: could not list the groups").await.contains("im:chat:read"));
    for marker in ["Q1", "Q2", "Q3"] {
        world.ask(mention("owner", marker)).await;
    }
    // There is one at the start, and at most one for the group that has no name.
    assert!(world.service().read(|state| state.group_listings) <= 2);
    let report = world.run(&["doctor"]).await.stdout;
    assert!(report.contains("im:chat:read") && report.contains("channels:read"), "{report}");
}

async fn a_list_of_groups_that_never_comes_stops_no_answer() {
    let feishu = Feishu::default();
    feishu.tenant().stalls_name_lookups = true;
    World::started(feishu).await.ask(mention("owner", "Q1")).await;
}
