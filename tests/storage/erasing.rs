//! What a person erases is gone from every file of the home.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, eventually, in_thread, model::Reply, service::Media, with_file};
use serde_json::json;
use walkdir::WalkDir;

/// The names of the home's files that hold `word`, and of its tables in PostgreSQL that do.
fn files_with(world: &World, word: &str) -> Vec<String> {
    let holds =
        |path: &std::path::Path| std::fs::read(path).is_ok_and(|it| String::from_utf8_lossy(&it).contains(word));
    let files = WalkDir::new(world.home()).into_iter().flatten().filter(|entry| holds(entry.path()));
    let mut names: Vec<_> = files.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    if world.postgres.is_some() {
        let tables = world.tables();
        let all = tables.texts("SELECT tablename FROM pg_tables WHERE schemaname = current_schema");
        names.extend(all.into_iter().filter(|name| tables.count(&format!("{name} it WHERE it::text ~ '{word}'")) > 0));
    }
    names
}

#[tokio::test]
async fn a_deleted_session_leaves_no_words_commands_outputs_files_or_quotations() {
    let world = World::started(Telegram::default()).await;
    world.model.use_tools([
        ("Q1", "terminal", json!({"command": "yes medlar | head -9000"})),
        ("Q2", "session_search", json!({"query": "diagnosis"})),
    ]);
    world.ask(with_file(direct("owner", "My diagnosis is quince. Q1"), Media::File, "scan.txt", b"sloeberry")).await;
    let deleted = world.json(&["sessions", "list"]).await[0]["id"].as_str().unwrap().to_owned();
    world.say("/new");
    world.ask(with_file(direct("owner", "Q2"), Media::File, "kept.txt", b"damson")).await;
    assert!(world.model.result("Q2").contains("quince"));

    world.cli(&["sessions", "delete", &deleted, "-y"]).await;
    for word in ["quince", "medlar", "sloeberry"] {
        assert_eq!(files_with(&world, word), [""; 0], "{word}");
    }
    assert!(files_with(&world, "damson").iter().any(|name| name.ends_with("kept.txt")));
    assert!(world.cli(&["audit"]).await.contains("terminal"), "who called which tool is still on record");
}

#[tokio::test]
async fn a_deleted_session_leaves_nothing_for_the_other_side_of_its_thread() {
    let world = World::started(Telegram::default()).await;
    world.ask(in_thread("owner", "quince Q1")).await;
    let id = world.json(&["sessions", "list"]).await[0]["id"].as_str().unwrap().to_owned();
    world.cli(&["sessions", "delete", &id, "-y"]).await;
    assert_eq!(files_with(&world, "quince"), [""; 0]);
}

#[tokio::test]
async fn a_forgotten_note_or_fact_leaves_no_copy_in_prompts_calls_or_recalls() {
    let world = World::started_with(Telegram::default(), "memory: {provider: holographic}\n").await;
    world.model.use_tools([
        ("Q1", "memory", json!({"action": "add", "target": "user", "content": "Is allergic to \"quince\""})),
        ("Q2", "fact_store", json!({"action": "add", "content": "The locker opens with medlar"})),
    ]);
    world.ask("Q1").await;
    world.ask("Q2").await;
    world.say("/new");
    world.ask("Which locker? Q3").await;
    let told = world.model.last("Q3");
    assert!(told.system().contains("quince") && told.transcript().contains("medlar"), "{}", told.transcript());

    world.tell("/memory forget allergic", "Erased").await;
    eventually("the note to be gone", || files_with(&world, "quince").is_empty().then_some(())).await;
    world.cli(&["memory", "delete", "locker"]).await;
    assert_eq!(files_with(&world, "medlar"), [""; 0]);

    world.ask("Q4").await;
    assert!(world.model.last("Q4").transcript().contains("Which locker?"), "what the person said stays");
}

#[tokio::test]
async fn a_deleted_run_of_a_job_leaves_no_result_and_costs_no_other_run_its_own() {
    let mut world = World::on(Telegram::default()).await;
    world.set_clock("2027-03-01T07:00+08:00");
    world.job("diary", "every 1d", "Write", &["--previous", "--deliver", &world.target("owner")]).await;
    for (time, result) in [("2027-03-01T08:00+08:00", "damson"), ("2027-03-01T08:01+08:00", "quince")] {
        world.set_clock(time);
        world.model.script(move |_| Reply::text(result));
        world.cli(&["cron", "run", "diary"]).await;
        world.shows("owner", result).await;
    }
    let newest = world.json(&["sessions", "list"]).await[0]["id"].as_str().unwrap().to_owned();
    world.cli(&["sessions", "delete", &newest, "-y"]).await;
    assert_eq!(files_with(&world, "quince"), [""; 0]);
    assert!(files_with(&world, "damson").iter().any(|name| name.ends_with(".md")));
}

#[tokio::test]
async fn a_run_whose_session_is_deleted_is_over() {
    let world = World::started(Telegram::default()).await;
    world.model.hold("Q1");
    world.job("slow", "1s", "Q1", &[]).await;
    world.model.asked("Q1").await;
    let session = world.json(&["sessions", "list"]).await[0]["id"].as_str().unwrap().to_owned();
    world.cli(&["sessions", "delete", &session, "-y"]).await;
    assert_eq!(world.outcomes("slow", 1).await, ["failed"]);
}

#[tokio::test]
async fn a_note_that_an_owners_private_chat_forgets_leaves_no_copy() {
    let mut world = World::on(Telegram::default()).await;
    let chat = world.target("owner");
    world.write("config.yaml", format!("chats: {{'{chat}': {{model: private}}}}\n"));
    world.start().await;
    world.model.use_tools([("Q1", "memory", json!({"action": "add", "target": "user", "content": "Grows quince"}))]);
    world.ask("Q1").await;
    world.job("daily", "every 1d", "Q2", &["--deliver", &chat]).await;
    world.cli(&["cron", "run", "daily"]).await;
    assert!(world.model.last("Q2").system().contains("quince"));

    world.tell("/memory forget grows", "Erased").await;
    eventually("the note to be gone", || files_with(&world, "quince").is_empty().then_some(())).await;
}

#[tokio::test]
async fn erasing_names_the_backups_that_keep_a_copy() {
    let world = World::empty().await;
    world.cli(&["memory", "add", "likes tea"]).await;
    world.cli(&["backup", "--quick"]).await;
    let printed = world.run(&["memory", "delete", "tea"]).await.stderr;
    assert!(printed.contains("backups was left as it is"), "{printed}");
}
