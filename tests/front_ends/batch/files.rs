//! The files that a batch reads and writes.

use std::{fs, path::PathBuf};

use hermes_test_world::World;
use serde_json::{Value, json};

pub(super) const BATCH: [&str; 2] = ["batch", "prompts.jsonl"];

/// The command line of a batch with these flags.
pub(super) fn batch<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&BATCH, flags].concat()
}

pub(super) fn write_prompts(world: &World, prompts: impl IntoIterator<Item = impl ToString>) {
    let lines = prompts.into_iter().map(|prompt| format!("{}\n", json!({"prompt": prompt.to_string()})));
    fs::write(world.workdir().join("prompts.jsonl"), lines.collect::<String>()).unwrap();
}

pub(super) fn output(world: &World, name: &str) -> PathBuf {
    world.workdir().join("data/prompts").join(name)
}

/// The lines of a file of the output, each of which must be whole.
pub(super) fn records(world: &World, name: &str) -> Vec<Value> {
    let text = fs::read_to_string(output(world, name)).unwrap_or_default();
    assert!(text.is_empty() || text.ends_with('\n'), "{text}");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(super) fn statistics(world: &World) -> Value {
    serde_json::from_slice(&fs::read(output(world, "statistics.json")).unwrap()).unwrap()
}

/// The last reply of each completed line, sorted. Both formats must have the same.
pub(super) fn answers(world: &World) -> Vec<String> {
    let last_of = |name, list: &str, field: &str| {
        let last =
            |record: &Value| record[list].as_array().unwrap().last().unwrap()[field].as_str().unwrap().to_owned();
        let mut answers: Vec<_> = records(world, name).iter().map(last).collect();
        answers.iter_mut().for_each(|answer| *answer = answer.replace("<think>\n</think>\n", ""));
        answers.sort();
        answers
    };
    let answers = last_of("trajectories.jsonl", "conversations", "value");
    assert_eq!(answers, last_of("openai.jsonl", "messages", "content"));
    answers
}
