//! What a batch writes of each line.

use std::fs;

use hermes_test_world::{
    World,
    model::{KEY, Reply, Wire},
};
use serde_json::{Value, json};

use crate::front_ends::batch::files::{BATCH, batch, output, records, statistics, write_prompts};

#[tokio::test]
async fn a_trajectory_is_what_the_model_was_sent_and_said_in_both_formats() {
    let world = World::empty().await;
    write_prompts(&world, ["Q1 你好"]);
    let calls = vec![("terminal", json!({"command": "echo 一"})), ("read_file", json!({"path": "missing"}))];
    world.model.replies([Reply::Tools(calls)]);

    world.cli(&batch(&["--instructions", "Be terse."])).await;

    let sent = world.model.last("Q1");
    let [openai] = &records(&world, "openai.jsonl")[..] else { panic!() };
    let answer = json!({"role": "assistant", "content": "A1"});
    assert_eq!(*openai, json!({"messages": ([sent.messages(), &[answer]].concat()), "tools": sent.json["tools"]}));

    let [record] = &records(&world, "trajectories.jsonl")[..] else { panic!() };
    let turns = record["conversations"].as_array().unwrap();
    assert_eq!(
        Value::from_iter(turns.iter().map(|it| it["from"].clone())),
        json!(["system", "human", "gpt", "tool", "gpt"])
    );
    let value = |turn: usize| turns[turn]["value"].as_str().unwrap();
    assert!(sent.system().contains("Be terse.") && value(0).starts_with(sent.system()));
    assert!(value(0).contains("<tools>\n[{\"name\": \"") && value(0).ends_with("\n</tools>"), "{}", value(0));
    assert_eq!(value(1), sent.user_message());
    let first_call = "<tool_call>\n{\"name\": \"terminal\", \"arguments\": {\"command\": \"echo 一\"}}\n</tool_call>";
    assert!(value(2).starts_with(&format!("<think>\n</think>\n{first_call}\n<tool_call>\n")), "{}", value(2));
    let responses: Vec<Value> = value(3).lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    assert_eq!((&responses[0]["name"], &responses[1]["name"]), (&json!("terminal"), &json!("read_file")));
    assert_eq!(responses[1]["content"], sent.tool_result().unwrap());
    for (field, expected) in [
        ("/prompt_index", json!(0)),
        ("/completed", json!(true)),
        ("/partial", json!(false)),
        ("/api_calls", json!(2)),
        ("/metadata/model", json!("test-model")),
        ("/metadata/prompt", json!("Q1 你好")),
        ("/tool_stats/terminal", json!({"count": 1, "success": 1, "failure": 0})),
        ("/tool_stats/write_file/count", json!(0)),
        ("/tool_error_counts/read_file", json!(1)),
    ] {
        assert_eq!(record.pointer(field), Some(&expected), "{field}");
    }
    let statistics = statistics(&world);
    assert_eq!(statistics["tool_statistics"]["read_file"]["failure_rate"], 100.0);
    assert_eq!(statistics["reasoning_statistics"]["turns_without_reasoning"], 2);
}

#[tokio::test]
async fn the_reasoning_before_an_answer_is_kept() {
    for wire in [Wire::ChatCompletions, Wire::Messages] {
        let mut world = World::empty().await;
        world.use_wire(wire);
        write_prompts(&world, ["Q1"]);
        world.model.replies([Reply::deltas([json!({"reasoning_content": "Hm."}), json!({"content": "A1"})], "stop")]);

        world.cli(&BATCH).await;

        let answer = &records(&world, "trajectories.jsonl")[0]["conversations"][2]["value"];
        assert_eq!(answer, "<think>\nHm.\n</think>\nA1", "{wire:?}");
    }
}

#[tokio::test]
async fn nothing_of_the_owners_reaches_the_output_and_no_line_stays_among_their_sessions() {
    let world = World::empty().await;
    for file in ["SOUL.md", "memories/MEMORY.md", "memories/USER.md"] {
        world.write(file, "The walrus lives in Hangzhou.");
    }
    world.write("skills/feed/SKILL.md", "---\nname: feed\ndescription: Feed the walrus\n---\nFish.");
    world.write("config.yaml", "agent:\n  system_prompt: Mind the walrus.\n");
    fs::write(world.workdir().join("AGENTS.md"), "The walrus wrote this.").unwrap();
    write_prompts(&world, [format!("Q1 {KEY}")]);
    world
        .model
        .replies([Reply::Tools(vec![("terminal", json!({"command": format!("echo {KEY}")}))]), Reply::text(KEY)]);

    world.cli(&BATCH).await;

    for name in ["trajectories.jsonl", "openai.jsonl", "statistics.json", "checkpoint.db"] {
        let text = String::from_utf8_lossy(&fs::read(output(&world, name)).unwrap()).into_owned();
        assert!(!text.contains("walrus") && !text.contains(KEY), "{name}: {text}");
    }
    let sent = world.model.last("Q1").json.to_string();
    for absent in ["walrus", "\"memory\"", "session_search", "send_message", "cronjob"] {
        assert!(!sent.contains(absent), "{absent}: {sent}");
    }
    assert_eq!(["sessions", "traces", "inbox", "outbox"].map(|table| world.tables().count(table)), [0; 4]);
    assert_eq!(world.tables().count("usage WHERE chat = 'batch' AND calls = 2"), 1);
}
