//! Running the same command again goes on where a batch stopped, and pays for nothing twice.

use std::fs;

use hermes_test_world::{
    World, death_of,
    model::Reply,
    process_in,
    terminal::{CTRL_C, Terminal},
};
use serde_json::json;

use crate::front_ends::batch::files::{BATCH, answers, batch, output, records, statistics, write_prompts};

#[tokio::test]
async fn a_kill_during_a_model_call_and_a_command_loses_and_doubles_nothing() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2", "Q3", "Q4"]);
    let commands = [("Q2", "echo ran >> count; echo $$ > pid; sleep 600"), ("Q3", "echo ran >> count")];
    let mut has_stalled = false;
    world.model.script(move |call| {
        let command = commands.iter().find(|(marker, _)| call.user_message().contains(marker));
        match (command, call.tool_result()) {
            (Some((_, command)), None) => Reply::Tools(vec![("terminal", json!({"command": command}))]),
            (Some(("Q3", _)), Some(_)) if !std::mem::replace(&mut has_stalled, true) => Reply::Stall,
            _ => Reply::echo(call),
        }
    });

    let mut running = world.command(&batch(&["--workers", "2"])).spawn().unwrap();
    let command = process_in(&output(&world, "work/2/pid")).await;
    world.model.asked_times("Q3", 2).await;
    let second = world.run(&BATCH).await;
    assert!(second.code == 1 && second.stderr.contains("another batch is writing to"), "{}", second.stderr);
    running.kill().await.unwrap();
    death_of(command).await;
    assert_eq!(answers(&world), ["A1"]);

    world.cli(&BATCH).await;

    assert_eq!(answers(&world), ["A1", "A2", "A3", "A4"]);
    // Only the request that the kill cut short was made again.
    assert_eq!(["Q1", "Q2", "Q3", "Q4"].map(|marker| world.model.calls(marker).len()), [1, 2, 3, 1]);
    assert!(world.model.result("Q2").contains("outcome is unknown"));
    for file in ["work/2/count", "work/3/count"] {
        assert_eq!(fs::read_to_string(output(&world, file)).unwrap(), "ran\n");
    }
    assert_eq!(statistics(&world)["usage"]["calls"], 6);
    assert_eq!(world.tables().count("sessions"), 0);
}

#[tokio::test]
async fn kills_at_any_moment_leave_each_line_in_the_output_once() {
    let world = World::empty().await;
    write_prompts(&world, (100..160).map(|number| format!("Q{number}")));
    const KILLS: usize = 5;

    for _ in 0..KILLS {
        let asked = world.model.calls("Q").len();
        let mut running = world.command(&BATCH).spawn().unwrap();
        world.model.asked_times("Q", asked + 9).await;
        running.kill().await.unwrap();
    }
    world.cli(&BATCH).await;

    assert_eq!(answers(&world), Vec::from_iter((100..160).map(|number| format!("A{number}"))));
    assert!(world.model.calls("Q").len() <= 60 + KILLS * 4);
    assert_eq!(world.tables().count("sessions"), 0);
}

#[tokio::test]
async fn a_line_of_the_output_that_a_kill_has_torn_is_completed() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2", "Q3"]);
    world.model.hold("Q3");
    let mut running = world.command(&batch(&["--workers", "1"])).spawn().unwrap();
    world.model.asked("Q3").await;
    running.kill().await.unwrap();
    world.model.release();
    // These are the files as a kill in the middle of the second line leaves them.
    for (name, kept) in [("trajectories.jsonl", 100), ("openai.jsonl", 0)] {
        let bytes = fs::read(output(&world, name)).unwrap();
        let second = bytes.iter().position(|byte| *byte == b'\n').unwrap() + 1;
        fs::write(output(&world, name), &bytes[..second + kept]).unwrap();
    }

    world.cli(&BATCH).await;

    assert_eq!(answers(&world), ["A1", "A2", "A3"]);
    assert_eq!(world.model.calls("Q2").len(), 1);
}

#[tokio::test]
async fn only_what_is_new_in_an_edited_file_is_run_and_a_repeated_prompt_is_a_line_of_its_own() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2", "Q1"]);
    world.cli(&BATCH).await;

    write_prompts(&world, ["Q3", "Q1", "Q1", "Q1", "Q2"]);
    assert!(world.cli(&BATCH).await.contains("5 of 5 done"));

    assert_eq!(answers(&world), ["A1", "A1", "A1", "A2", "A3"]);
    assert_eq!(world.model.calls("Q").len(), 5);
    fs::remove_file(output(&world, "checkpoint.db")).unwrap();
    assert!(world.run(&BATCH).await.stderr.contains("holds results without a checkpoint.db"));
}

#[tokio::test]
async fn a_line_under_way_does_not_go_on_once_it_or_its_yolo_is_removed() {
    let world = World::empty().await;
    let folder = world.workdir().join("precious");
    fs::create_dir(&folder).unwrap();
    write_prompts(&world, ["Q1", "Q2"]);
    world.model.hold("Q");
    let mut running = world.command(&batch(&["--yolo"])).spawn().unwrap();
    world.model.asked_times("Q", 2).await;
    running.kill().await.unwrap();
    world.model.use_tools([("Q2", "terminal", json!({"command": format!("rm -rf {}", folder.display())}))]);
    world.model.release();

    write_prompts(&world, ["Q2"]);
    world.cli(&BATCH).await;

    assert!(folder.exists());
    assert_eq!(answers(&world), ["A2"]);
    assert_eq!(world.model.calls("Q1").len(), 1);
    assert!(records(&world, "failed_trajectories.jsonl").is_empty());
    assert_eq!(["sessions", "inbox"].map(|table| world.tables().count(table)), [0, 0]);
}

#[tokio::test]
async fn a_line_under_way_keeps_its_toolsets_unless_one_of_them_is_taken_away() {
    for (toolsets, used) in [("file", json!(["file"])), ("terminal,file,todo", json!(["terminal", "file"]))] {
        let world = World::empty().await;
        write_prompts(&world, ["Q1"]);
        kill_at_first_call(&world, &["-t", "terminal,file"]).await;

        world.cli(&batch(&["-t", toolsets])).await;

        assert_eq!(world.model.last("Q1").tools().contains(&"terminal"), toolsets.contains("terminal"));
        assert_eq!(records(&world, "trajectories.jsonl")[0]["toolsets_used"], used);
    }
}

#[tokio::test]
async fn a_line_under_way_goes_on_in_a_folder_that_was_renamed() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1"]);
    let command = |text: &str| Reply::Tools(vec![("terminal", json!({"command": text}))]);
    world.model.replies([command("echo one >> count"), Reply::Stall, command("echo two >> count")]);
    let mut running = world.command(&batch(&["--run-name", "first"])).spawn().unwrap();
    world.model.asked_times("Q1", 2).await;
    running.kill().await.unwrap();
    fs::rename(world.workdir().join("data/first"), world.workdir().join("data/prompts")).unwrap();

    world.cli(&BATCH).await;

    assert_eq!(fs::read_to_string(output(&world, "work/1/count")).unwrap(), "one\ntwo\n");
    assert!(world.model.last("Q1").system().contains("data/prompts/work/1"));
    assert_eq!(["sessions", "inbox"].map(|table| world.tables().count(table)), [0, 0]);
}

#[tokio::test]
async fn the_turns_of_a_batch_whose_folder_is_gone_are_cleared_after_30_days() {
    let mut world = World::empty().await;
    write_prompts(&world, ["Q1"]);
    world.set_clock("2030-01-01T00:00:00Z");
    kill_at_first_call(&world, &[]).await;
    fs::remove_dir_all(output(&world, "")).unwrap();

    for (time, left) in [("2030-01-30T00:00:00Z", 1), ("2030-02-01T00:00:00Z", 0)] {
        world.set_clock(time);
        world.cli(&BATCH).await;
        assert_eq!(["sessions", "inbox", "traces"].map(|table| world.tables().count(table)), [left; 3]);
    }
}

async fn kill_at_first_call(world: &World, flags: &[&str]) {
    world.model.hold("Q");
    let mut running = world.command(&batch(flags)).spawn().unwrap();
    world.model.asked("Q").await;
    running.kill().await.unwrap();
    world.model.release();
}

#[tokio::test(flavor = "multi_thread")]
async fn ctrl_c_lets_the_running_lines_finish_and_a_second_one_stops_at_once() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1", "Q2", "Q3"]);
    let interrupted_at = async |marker| {
        world.model.hold(marker);
        let mut terminal = Terminal::run(&world, &batch(&["--workers", "1"]));
        world.model.asked(marker).await;
        terminal.press(CTRL_C);
        terminal.shows("Finishing the lines that are under way");
        terminal
    };

    let mut terminal = interrupted_at("Q1").await;
    world.model.release();
    terminal.shows_in_order(&["1 of 3 done", "Run the same command to go on"]);
    assert_eq!((terminal.exit_code(), world.model.calls("Q").len()), (1, 1));

    let mut terminal = interrupted_at("Q2").await;
    terminal.press(CTRL_C);
    assert_eq!(terminal.exit_code(), 1);
    world.model.release();

    world.cli(&BATCH).await;
    assert_eq!(answers(&world), ["A1", "A2", "A3"]);
}
