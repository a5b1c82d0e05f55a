//! Skills, and how the agent learns them.

mod bound_to_chats;
mod editing;
mod installing;
mod learning;
mod loading;

use std::{fs, path::Path};

use hermes_test_world::{World, files::skill_file, model::Reply};
use serde_json::Value;

const DISK: &str = "skills/ops/disk-report/SKILL.md";

fn with_disk_report(world: World) -> World {
    world.write(DISK, skill_file("disk-report", "Summarise disk use", "Start from the walrus volume."));
    world
}

fn put(file: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

/// Has the model make these calls one after another in a new terminal session, and gives their results.
async fn results<const N: usize>(world: &World, calls: [(&'static str, Value); N]) -> [String; N] {
    world.model.replies(calls.map(|call| Reply::Tools(vec![call])));
    world.cli(&["chat", "-Q", "-q", "Q1"]).await;
    let last = world.model.last("Q1");
    let results = last.messages().iter().filter(|message| message["role"] == "tool");
    results.map(|message| message["content"].as_str().unwrap().to_owned()).collect::<Vec<_>>().try_into().unwrap()
}
