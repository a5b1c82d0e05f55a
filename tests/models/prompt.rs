//! What a request starts with, and that it is small.

use hermes_feishu_fake::Feishu;
use hermes_slack_fake::Slack;
use hermes_test_world::{World, direct, mention};
use serde_json::json;

#[tokio::test]
async fn a_first_request_is_small() {
    let mut world = World::on(Feishu::default()).await;
    // A real group's id is longer than the simulator's by about this much.
    world.service().name_group("team", "产品研发群 0123456789012345678901234567");
    world.start().await;
    world.ask("Q1").await;
    world.ask(direct("member", "Q2")).await;
    world.ask(mention("owner", "Q3")).await;
    world.ask(mention("member", "Q4")).await;
    let sizes = ["Q1", "Q2", "Q3", "Q4"].map(|marker| world.model.last(marker).json.to_string().len());
    println!("the bytes of an owner and a member, in direct chats and then in a group: {sizes:?}");
    assert!(sizes.into_iter().zip([8_000, 5_500].repeat(2)).all(|(size, limit)| size < limit), "{sizes:?}");
    assert!(world.model.last("Q1").system().contains("web-research"), "the shipped skills are counted");
}

#[tokio::test]
async fn the_working_folders_guide_joins_only_the_prompts_of_those_who_can_work_there() {
    let mut world = World::on(Feishu::default()).await;
    std::fs::write(world.workdir().join("AGENTS.md"), "\u{feff}Indent with 制表符.\r\n").unwrap();
    std::fs::write(world.workdir().join("CLAUDE.md"), "second choice").unwrap();
    world.start().await;
    world.ask("Q1").await;
    world.ask(direct("member", "Q2")).await;
    let owners = world.model.last("Q1").system().to_owned();
    assert!(owners.contains("Indent with 制表符.") && !owners.contains("second choice"));
    assert!(!world.model.last("Q2").system().contains("制表符"));
}

#[tokio::test]
async fn the_soul_opens_a_prompt_that_stays_the_same_across_a_restart() {
    let mut world = World::on(Feishu::default()).await;
    world.write("SOUL.md", "\u{feff}你是九天。\r\n");
    world.start().await;
    world.ask("Q1").await;
    world.restart().await;
    world.ask("Q2").await;
    let (first, second) = (world.model.last("Q1"), world.model.last("Q2"));
    assert!(first.system().starts_with("你是九天。\n"));
    assert!(second.messages().starts_with(first.messages()) && first.json["tools"] == second.json["tools"]);
    assert!(second.user_message().contains("Asia/Shanghai"), "the time and the zone are in the question");
}

#[tokio::test]
async fn the_model_is_told_where_it_is_who_reads_and_who_speaks() {
    let mut world = World::on(Feishu::default()).await;
    let slack = world.add(Slack::default()).await;
    world.start().await;
    world.ask("Q1").await;
    world.ask(mention("member", "Q2")).await;
    slack.ask(mention("owner", "Q3")).await;
    let workdir = world.workdir().canonicalize().unwrap().display().to_string();
    let (direct, group) = (world.target("owner"), world.target("team"));
    for (marker, told, not_told) in [
        ("Q1", vec!["a direct chat on Feishu", &direct, "an owner", &workdir, "sandbox", "/allow"], "whole group"),
        ("Q2", vec!["on Feishu", &group, "whole group", "not an owner", "never guess", "no shell", "/usage"], "/allow"),
        ("Q3", vec!["on Slack", "whole group", "is an owner", "@name", "!stop"], "no shell"),
    ] {
        let call = world.model.last(marker);
        let system = call.system();
        assert!(told.iter().all(|text| system.contains(text)) && !system.contains(not_told), "{marker}: {system}");
    }
    assert!(!world.model.last("Q2").system().contains(&workdir));
}

#[tokio::test]
async fn the_commands_that_the_model_is_told_of_are_those_that_the_person_has() {
    let world = World::started(Feishu::default()).await;
    for (person, marker) in [("owner", "Q1"), ("member", "Q2")] {
        world.ask(direct(person, marker)).await;
        let help = world.tell(direct(person, "/help"), "Commands").await.text;
        let call = world.model.last(marker);
        let line = call.system().lines().find_map(|line| line.strip_prefix("They, not you, can send ")).unwrap();
        assert!(line.trim_end_matches('.').split(' ').all(|command| help.contains(&format!("{command} "))), "{line}");
    }
}

#[tokio::test]
async fn a_terminal_is_no_phone_and_a_session_that_goes_on_in_another_folder_knows_that_folder() {
    let mut world = World::empty().await;
    world.cli(&["chat", "-q", "Q1"]).await;
    let call = world.model.last("Q1");
    assert!(call.system().contains("terminal") && !call.system().contains("be brief"), "{}", call.system());

    std::fs::create_dir(world.workdir().join("elsewhere")).unwrap();
    world.set("TERMINAL_CWD", "elsewhere");
    world.cli(&["chat", "-c", "-q", "Q2"]).await;
    let call = world.model.last("Q2");
    assert!(call.transcript().contains("Q1") && call.system().contains("work/elsewhere"));
}

#[tokio::test]
async fn a_job_is_told_that_a_group_reads_its_result() {
    let world = World::started(Feishu::default()).await;
    world.ask(mention("owner", "Q1")).await;
    world.job("push", "1s", "Q2", &["--deliver", &world.target("team")]).await;
    assert!(world.model.asked("Q2").await.system().contains("The whole group reads it"));
}

#[tokio::test]
async fn saving_a_note_says_how_far_it_reaches() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q", "memory", json!({"target": "memory", "action": "add", "content": "金额一律用万元"}))]);
    for (incoming, marker, reach) in [
        (direct("owner", "Q1"), "Q1", "not in groups or in pushes to them"),
        (direct("member", "Q2"), "Q2", "only in this direct chat"),
        (mention("owner", "Q3"), "Q3", "only in this group"),
    ] {
        world.ask(incoming).await;
        assert!(world.model.result(marker).contains(reach), "{}", world.model.result(marker));
    }
}
