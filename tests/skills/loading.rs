//! How skills are found and reach the model, and who has which.

use std::fs;

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, files::skill_file, model::Reply, table_row};
use serde_json::json;

use super::{DISK, put, results, with_disk_report};

#[tokio::test]
async fn a_translated_readme_among_the_skills_stays_where_it_is() {
    let world = World::empty().await;
    world.write("skills/README.zh-CN.md", "# 我的技能");
    assert!(!world.cli(&["skills", "list"]).await.contains("我的技能"));
    assert!(world.home().join("skills/README.zh-CN.md").is_file());
}

#[tokio::test]
async fn a_conversation_hears_of_a_new_skill_on_request() {
    let world = World::started(Feishu::default()).await;
    world.ask("Q1").await;
    let world = with_disk_report(world);
    world.tell("/reload-skills", "now knows").await;
    world.ask("Q2").await;
    let call = world.model.last("Q2");
    assert!(call.system().contains("disk-report") && call.transcript().contains("Q1"));
}

#[tokio::test]
async fn a_skill_is_loaded_in_three_levels_and_only_from_its_own_folder() {
    let world = World::empty().await;
    let text = skill_file("disk-report", "查磁盘占用", "Run ${HERMES_SKILL_DIR}/scripts/du.sh on the walrus volume.");
    world.write(DISK, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    world.write("skills/ops/disk-report/references/volumes.md", "otter is the spare");
    world.write("private.md", "narwhal");
    std::os::unix::fs::symlink(world.home().join("private.md"), world.home().join(DISK).with_file_name("link.md"))
        .unwrap();
    let view = |path: Option<&str>| ("skill_view", json!({"name": "disk-report", "file_path": path}));
    let calls = [None, Some("references/volumes.md"), Some("../../../private.md"), Some("link.md")].map(view);
    let [body, file, above, linked] = results(&world, calls).await;

    let first = &world.model.calls("Q1")[0];
    assert!(first.system().contains("disk-report: 查磁盘占用") && !first.transcript().contains("walrus"));
    assert!(body.contains("skills/ops/disk-report/scripts/du.sh on the walrus"), "{body}");
    assert!(body.contains("references/volumes.md") && !body.contains("otter"));
    assert_eq!(file, "otter is the spare");
    assert!(above.starts_with("Error") && linked.starts_with("Error"), "{above} {linked}");
}

#[tokio::test]
async fn links_among_the_skills_are_followed_but_never_into_the_home() {
    use std::os::unix::fs::symlink;
    let mut world = World::on(Feishu::default()).await;
    let (skills, user_home) = (world.home().join("skills"), world.home().parent().unwrap().to_owned());
    world.write("config.yaml", "skills:\n  external_dirs: [team]\n");
    world.write("team/rota/SKILL.md", skill_file("rota", "Who is on call", "Ask the team."));
    world.write("memories/old.md", "narwhal");
    world.write("learnt/kept/payroll/SKILL.md", skill_file("payroll", "Pay the staff", "narwhal"));
    put(&world.workdir().join("mine/SKILL.md"), skill_file("mine", "Kept in a repository", "otter"));
    // All this is within the reach of a command in the sandbox.
    put(&user_home.join("SKILL.md"), skill_file("wide", "A folder that holds the home", "-"));
    fs::create_dir(&skills).unwrap();
    symlink(world.home(), user_home.join("door")).unwrap();
    symlink(&user_home, skills.join("wide")).unwrap();
    symlink("../learnt/kept", skills.join("learnt")).unwrap();
    symlink("../memories/old.md", skills.join(".shipped")).unwrap();
    symlink(world.workdir().join("mine"), skills.join("mine")).unwrap();

    world.start().await;
    let listed = world.tell(direct("member", "/skills"), "mine").await.text;
    assert!(listed.contains("rota") && !listed.contains("payroll") && !listed.contains("wide"), "{listed}");
    world.logs("remove the link").await;
    world.model.use_tools([("Q1", "skill_view", json!({"name": "wide", "file_path": "door/memories/old.md"}))]);
    world.ask("Q1").await;
    assert!(world.model.result("Q1").starts_with("Error"));
    assert_eq!(table_row(&world.cli(&["skills", "list"]).await, "payroll")[2], "learnt");

    symlink("../memories", skills.join("notes")).unwrap();
    put(&world.workdir().join("new/SKILL.md"), skill_file("new", "Another", "-"));
    assert!(world.run(&["skills", "install", "new", "--category", "notes"]).await.stderr.contains("remove the link"));
    assert_eq!(fs::read_dir(world.home().join("memories")).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(world.home().join("memories/old.md")).unwrap(), "narwhal");
}

#[tokio::test]
async fn anybody_calls_a_skill_by_its_name_and_the_prompt_stays_as_it_is() {
    let mut world = with_disk_report(World::on(Feishu::default()).await);
    world.write("config.yaml", "skills:\n  platform_disabled:\n    feishu: [translate]\n");
    world.start().await;
    world.ask(direct("member", "Q1")).await;
    world.ask(direct("member", "/Disk_Report for /var Q2")).await;
    let (first, second) = (world.model.last("Q1"), world.model.last("Q2"));
    assert!(second.user_message().contains("walrus") && second.user_message().ends_with("for /var Q2"));
    assert_eq!(first.system(), second.system());
    assert!(first.tools().contains(&"skill_view") && !first.json["tools"].to_string().contains("skill_manage"));

    assert!(!world.tell("/skills", "disk-report").await.text.contains("translate"));
    world.tell("/translate this", "There is no command").await;
}

#[tokio::test]
async fn the_skills_flag_loads_them_once_and_names_an_unknown_one() {
    let world = with_disk_report(World::empty().await);
    world.cli(&["chat", "-s", "disk-report,translate", "-t", "", "-q", "Q1"]).await;
    world.cli(&["chat", "-c", "--skills", "disk-report", "-q", "Q2"]).await;
    assert!(world.model.last("Q1").user_message().contains("<skill name=\"translate\">"));
    assert_eq!(world.model.last("Q2").transcript().matches("walrus").count(), 1);
    let refused = world.run(&["chat", "-s", "nonsense", "-q", "Q3"]).await;
    assert!(refused.code == 1 && refused.stderr.contains("no skill `nonsense`") && world.model.calls("Q3").is_empty());
}

#[tokio::test]
async fn a_broken_skill_is_named_with_its_line_and_the_others_load() {
    let world = with_disk_report(World::empty().await);
    world.write("skills/broken/SKILL.md", "---\nname: broken\ndescription: x\nplatforms: [a] b\n---\nbody");
    world.write("skills/binary/SKILL.md", [0xC3, 0]);
    world.write("skills/.archive/old/SKILL.md", skill_file("old", "Put away", "x"));
    let output = world.run(&["skill", "list"]).await;
    assert!(output.stderr.contains("skills/broken/SKILL.md, line 4"), "{}", output.stderr);
    assert!(output.stderr.contains("skills/binary/SKILL.md is not text"), "{}", output.stderr);
    assert!(output.code == 0 && output.stdout.contains("disk-report") && !output.stdout.contains("Put away"));
}

#[tokio::test]
async fn skills_load_as_people_publish_them() {
    let world = World::empty().await;
    world.write("skills/jam/SKILL.md", skill_file("jam", "Use when: ripe", "Boil it."));
    world.write("skills/jam/kinds/quince/SKILL.md", skill_file("quince", "Nested", "x"));
    world.write("skills/jam/templates/new/SKILL.md", skill_file("blank", "A template", "x"));
    world.write("skills/bare/SKILL.md", "# Tidy\nAsk the walrus.");
    world.write("skills/周报.md", "---\nname: 周报\n---\n# Skill: 写周报\n");
    world.write("skills/github/SKILL.md", skill_file("github", "Mine", "x"));
    let list = world.cli(&["skills", "list"]).await;
    for (name, description) in
        [("jam", "ripe"), ("quince", "Nested"), ("bare", "Tidy"), ("周报", "写周报"), ("github", "Mine")]
    {
        assert_eq!(table_row(&list, name).last(), Some(&description));
    }
    assert!(!list.contains("blank"), "{list}");
    world.cli(&["skills", "run", "bare", "Q1"]).await;
    assert!(world.model.last("Q1").user_message().contains("walrus"));
    world.cli(&["skills", "uninstall", "github"]).await;
    assert!(world.cli(&["skills", "list"]).await.contains("github-code-review"));
}

#[tokio::test]
async fn five_hundred_skills_cost_the_prompt_little_and_can_be_searched() {
    let world = World::empty().await;
    for number in 0..500 {
        let text =
            skill_file(&format!("task-{number}"), &format!("Handles the case of animal{number}x at length"), "x");
        world.write(&format!("skills/zoo-{}/task-{number}/SKILL.md", number % 7), text);
    }
    let [found] = results(&world, [("skills_list", json!({"query": "animal417x"}))]).await;
    assert!(found.starts_with("task-417 ") && found.lines().count() == 1, "{found}");
    let system = world.model.last("Q1").system().to_owned();
    assert!(system.len() < 4000 && system.contains("zoo-3: 71 skills"), "{system}");
}

#[tokio::test]
async fn each_use_is_counted_by_how_its_turn_ended() {
    let mut world = with_disk_report(World::on(Feishu::default()).await);
    world.start().await;
    world.ask("/disk-report Q1").await;
    world.model.use_tools([("Q2", "skill_view", json!({"name": "nonsense"}))]);
    world.ask("/disk-report Q2").await;
    world.model.replies([Reply::Status(401, "Incorrect API key".into())]);
    world.tell("/disk-report Q3", "refused the key").await;
    world.model.hold("Q4");
    world.say("/disk-report Q4");
    world.model.asked("Q4").await;
    world.tell("/stop", "Stopped").await;

    let stats = world.cli(&["skills", "stats"]).await;
    assert_eq!(table_row(&stats, "disk-report")[1..5], ["1"; 4]);
    assert!(table_row(&stats, "translate").ends_with(&["never", "used"]));
}
