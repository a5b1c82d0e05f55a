//! How the lines of a file are read and run.

use std::fs;

use hermes_test_world::{World, death_of, model::Reply, process_in, terminal::Terminal};
use serde_json::json;

use crate::front_ends::batch::files::{BATCH, answers, batch, output, records, statistics, write_prompts};

#[tokio::test]
async fn a_bad_line_is_named_and_the_others_are_run() {
    let world = World::empty().await;
    let long = format!(r#"{{"prompt": "{}"}}"#, "x".repeat(9 << 20));
    let lines = [
        r#"{"prompt": "Q1", "id": 7, "image": null}"#,
        "",
        r#"{"prompt": "Q3"#,
        r#"{"question": "Q4"}"#,
        r#"{"prompt": "Q5", "image": "python:3.11"}"#,
        &long,
        r#"{"prompt": "/new Q7"}"#,
    ];
    fs::write(world.workdir().join("prompts.jsonl"), lines.join("\r\n")).unwrap();

    let run = world.run(&batch(&["--workers", "1"])).await;

    assert_eq!(run.code, 1);
    for (line, cause) in [(3, "it is not JSON"), (4, "it has no `prompt`"), (5, "it has `image`"), (6, "it has more")] {
        assert!(run.stderr.contains(&format!("Line {line} is left out: {cause}")), "{}", run.stderr);
    }
    assert!(run.stdout.contains("2 of 2 done") && run.stdout.contains("4 bad lines"), "{}", run.stdout);
    assert_eq!(answers(&world), ["A1", "A7"]);
    let [first, last] = &records(&world, "trajectories.jsonl")[..] else { panic!() };
    assert_eq!(json!([first["metadata"]["id"], last["metadata"]["line"], last["prompt_index"]]), json!(["7", 7, 1]));
}

#[tokio::test]
async fn a_file_that_is_saved_in_another_way_has_the_same_lines() {
    let world = World::empty().await;
    let text = "{\"prompt\": \"Q1 我喜欢喝乌龙茶，住在杭州。\"}\n{\"prompt\": \"Q2\"}\n";
    let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_mark = format!("\u{feff}\n{}", text.replace('\n', ",\r")).into_bytes();
    for bytes in [encoding_rs::GBK.encode(text).0.into_owned(), utf16, with_mark, text.into()] {
        fs::write(world.workdir().join("prompts.jsonl"), bytes).unwrap();
        world.cli(&BATCH).await;
    }
    assert_eq!(answers(&world), ["A1", "A2"]);
    assert_eq!(world.model.calls("乌龙茶").len(), 1);
}

#[tokio::test]
async fn the_python_releases_command_line_works() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2", "Q3"]);
    let line = "batch --dataset_file=prompts.jsonl --batch_size=10 --run_name=prompts --num_workers=2 --max_turns=3 \
                --max_samples=2 --model=other --resume";

    world.cli(&line.split_whitespace().collect::<Vec<_>>()).await;

    assert_eq!(answers(&world), ["A1", "A2"]);
    assert_eq!(statistics(&world)["model"], "other");
}

#[tokio::test]
async fn each_line_has_its_own_folder_and_its_own_background_commands() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2"]);
    let server = json!({"command": "echo $$ > pid; sleep 600", "background": true});
    let wait = json!({"command": "until [ -s pid ]; do sleep 0.05; done"});
    let look = vec![("terminal", json!({"command": "ls; echo two > file"})), ("process", json!({"action": "list"}))];
    let start = Reply::Tools(vec![("terminal", server), ("terminal", wait)]);
    world.model.replies([start, Reply::text("A1"), Reply::Tools(look)]);
    world.model.hold("Q2");

    let running = world.command(&batch(&["--workers", "1"])).spawn().unwrap();
    death_of(process_in(&output(&world, "work/1/pid")).await).await;
    world.model.release();

    assert!(running.wait_with_output().await.unwrap().status.success());
    assert_eq!(fs::read_to_string(output(&world, "work/2/file")).unwrap(), "two\n");
    let seen = world.model.last("Q2").transcript();
    assert!(!seen.contains("pid") && !seen.contains("sleep 600"), "{seen}");
}

#[tokio::test]
async fn a_folder_that_commands_cannot_use_is_refused_before_anything_is_paid() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1"]);

    let run = world.run(&batch(&["--output", world.home().join("results").to_str().unwrap()])).await;

    assert!(run.code == 1 && run.stderr.contains("commands cannot work in"), "{}", run.stderr);
    assert!(world.model.calls("").is_empty());
}

#[tokio::test]
async fn a_risky_command_runs_only_with_yolo() {
    let world = World::empty().await;
    let folder = world.workdir().join("precious");
    fs::create_dir(&folder).unwrap();
    write_prompts(&world, ["Q1"]);
    world.model.use_tools([("Q1", "terminal", json!({"command": format!("rm -rf {}", folder.display())}))]);

    world.cli(&BATCH).await;
    assert!(folder.exists(), "{}", world.model.result("Q1"));

    world.cli(&batch(&["--yolo", "--run-name", "again"])).await;
    assert!(!folder.exists(), "{}", world.model.result("Q1"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_terminal_shows_progress_and_cost_while_lines_run() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2"]);
    world.model.script(Reply::priced);
    world.model.hold("Q2");

    let mut terminal = Terminal::run(&world, &BATCH);
    terminal.shows("1 of 2 done, 1 running · 1k tokens · $0.01");
    world.model.release();

    terminal.shows_in_order(&["2 of 2 done", "$0.02", "data/prompts"]);
    assert_eq!(terminal.exit_code(), 0);
}

#[tokio::test]
async fn a_prompt_keeps_its_indentation() {
    let world = World::empty().await;
    write_prompts(&world, ["    if Q1:\n        pass"]);
    world.cli(&BATCH).await;
    assert!(world.model.last("Q1").user_message().ends_with("]\n    if Q1:\n        pass"));
}

#[tokio::test]
async fn another_file_of_the_same_name_is_mixed_in_only_on_request() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1"]);
    world.cli(&BATCH).await;
    fs::create_dir(world.workdir().join("zh")).unwrap();
    fs::write(world.workdir().join("zh/prompts.jsonl"), r#"{"prompt": "Q2"}"#).unwrap();

    let refused = world.run(&["batch", "zh/prompts.jsonl"]).await;
    assert!(refused.code == 1 && refused.stderr.contains("another file, prompts.jsonl"), "{}", refused.stderr);
    world.cli(&["batch", "zh/../prompts.jsonl"]).await;
    assert_eq!(answers(&world), ["A1"]);

    world.cli(&["batch", "zh/prompts.jsonl", "--output", "data/prompts"]).await;
    assert_eq!(answers(&world), ["A1", "A2"]);
}
