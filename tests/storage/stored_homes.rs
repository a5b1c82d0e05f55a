//! A home of each stored format is kept in `tests/homes`, and this version carries on with all of them.
//!
//! Each was written by the program of its time, and holds waiting messages, an open approval and jobs.

use std::{
    fs,
    path::{Path, PathBuf},
};

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    files::skill_file,
    mention,
    model::{KEY, Reply},
    postgres::TestDatabase,
    service::{Fault, IncomingMessage},
};
use rusqlite::Connection;
use serde_json::json;
use walkdir::WalkDir;

use crate::storage::databases::use_postgres;

/// The program's clock is set to this day whenever a home is written or opened, so nothing in one ever grows old.
const DAY: &str = "2027-03-01";
const CONFIG: &str = "display: {language: en}\nmemory: {provider: holographic}\nlearning: {enabled: false}\n";
const HOW_TO_WRITE: &str = "write it as docs/testing.md says under \"Stored formats\"";

#[tokio::test]
async fn a_home_of_every_format_is_found_whole() {
    let (newest, tables) = present_format().await;
    for format in 1..=newest {
        assert!(kept_home(format).exists(), "format {format} has no home in tests/homes; {HOW_TO_WRITE}");
        let mut world = world_at("08:30").await;
        copy(&kept_home(format), &world.home());
        assert_eq!(format_of(&world).0, format, "tests/homes has it under another number");

        world.cli(&["sessions", "list"]).await;
        assert!(
            format_of(&world).1 == tables,
            "format {format} migrates to other tables than a new home has; add a migration instead of changing one"
        );
        is_whole(&mut world, format).await;
    }
}

mod postgres {
    use super::*;
    use crate::storage::databases::leave_postgres;

    /// A world on PostgreSQL, to which the kept home was moved without a change to its files.
    async fn moved(format: u32) -> World {
        let (mut world, database) = (world_at("08:30").await, TestDatabase::create().await);
        copy(&kept_home(format), &world.home());
        world.cli(&["store", "move", &database.url]).await;
        for name in ["hermes.db", "memory_store.db"] {
            let [kept, moved] = [kept_home(format), world.home()].map(|home| fs::read(home.join(name)).unwrap());
            assert!(kept == moved, "format {format}: {name} has changed");
        }
        use_postgres(&mut world, database);
        world
    }

    #[tokio::test]
    async fn a_home_of_every_format_is_whole_after_a_move() {
        for format in 1..=present_format().await.0 {
            is_whole(&mut moved(format).await, format).await;
        }
    }

    #[tokio::test]
    async fn a_home_of_every_format_is_whole_after_a_move_there_and_back() {
        let newest = present_format().await;
        for format in 1..=newest.0 {
            let mut world = moved(format).await;
            world.cli(&["store", "move", "sqlite"]).await;
            leave_postgres(&mut world);
            assert!(format_of(&world) == newest);
            is_whole(&mut world, format).await;
        }
    }
}

async fn is_whole(world: &mut World, format: u32) {
    has_its_records(world, format).await;
    finishes_its_work(world).await;
    goes_on_with_its_conversations(world).await;
    runs_its_jobs(world).await;
}

#[tokio::test]
async fn a_backup_of_every_format_is_imported_at_another_path() {
    for format in 1..=present_format().await.0 {
        let mut world = world_at("08:30").await;
        copy(&kept_home(format), &world.home());
        let file = "files/owners/received/sales.csv";
        let old_path = world.home().join(file).display().to_string();
        let name_the_file = "UPDATE messages SET message = json_set(message, '$.text', ?) WHERE id = 1";
        assert_eq!(world.database().execute(name_the_file, [old_path]), Ok(1));
        world.cli(&["backup", "-o", "b"]).await;
        assert_eq!(format_of(&world).0, format, "a backup migrates nothing");

        if let Some(database) = TestDatabase::create_if_offered().await {
            use_postgres(&mut world, database);
        }
        let new_home = world.home().with_file_name("moved");
        world.set("HERMES_HOME", new_home.display());
        world.cli(&["import", "b.zip"]).await;
        let history = world.cli(&["sessions", "export", "-"]).await;
        assert!(history.contains(&new_home.join(file).display().to_string()), "format {format}: {history}");
        let held_back = world.json(&["outbox", "list"]).await.to_string();
        assert!(held_back.contains("A23") && held_back.contains("备份完成"), "format {format}: {held_back}");
    }
}

async fn has_its_records(world: &World, format: u32) {
    let sessions = world.json(&["sessions", "list"]).await;
    assert_eq!(sessions.as_array().unwrap().len(), 4, "{sessions}");
    assert!(sessions.to_string().contains("部署记录"), "{sessions}");
    let history = world.cli(&["sessions", "export", "-"]).await;
    assert!((1..=9).all(|turn| history.contains(&format!("\"A{turn}\""))), "{history}");
    assert!(world.cli(&["sessions", "search", "部署"]).await.contains("周五讨论了部署方案"));

    let memory: serde_json::Value = serde_json::from_str(&world.cli(&["memory", "export"]).await).unwrap();
    assert_eq!(memory["user"], json!(["养了一只橘猫"]));
    assert!(memory["facts"].to_string().contains("储物柜的号码是 4417"), "{memory}");
    assert!(world.cli(&["skills", "history", "deploy-blog"]).await.contains("it took five steps"));
    assert!(world.cli(&["audit"]).await.contains("skill_manage"));
    assert_eq!(world.json(&["trace", "Q9"]).await[0]["outcome"], "answered");

    // The people of a stored home have other display names, but the same ids: those of the first two in `PEOPLE`.
    let paired = world.cli(&["pairing", "list"]).await;
    assert!(["owner", "member"].iter().all(|user| paired.contains(&world.user_id(user))), "{paired}");
    let usage = world.json(&["usage"]).await;
    assert_eq!(usage["by_job"][0]["name"], "report");
    // From format 2 on, the call that the stop cut short has a cost too, which depends on the size of its prompt.
    let cost = match format {
        1 => 0.13,
        2 => 0.14412,
        3 => 0.14417,
        _ => 0.14524,
    };
    assert!((usage["total"]["cost"].as_f64().unwrap() - cost).abs() < 1e-9, "{usage}");

    let jobs = world.json(&["cron", "list", "--all"]).await;
    assert_eq!(jobs.as_array().unwrap().len(), 3);
    assert_eq!(world.outcomes("report", 1).await, ["ok"]);
}

async fn finishes_its_work(world: &mut World) {
    // New messages must not take the ids of those that the home has seen.
    world.service().change(|state| state.history.resize(1000, IncomingMessage::default()));
    world.start().await;
    world.shows("owner", "A23").await;
    world.shows("member", "A22").await;
    assert_eq!(world.answers("member"), [21, 22]);
    assert!(world.model.calls("Q23").is_empty(), "the answer was stored");

    let ledger = world.workdir().join("ledger");
    assert!(!ledger.exists());
    world.tell(mention("owner", "/approve"), "A20").await;
    assert_eq!(fs::read_to_string(ledger).unwrap(), "ran\n");
    assert!(!world.text("team").contains("rm -rf"), "it is not asked for again");

    assert!(world.sent_to("ops").is_empty());
    world.cli(&["outbox", "retry", "--all"]).await;
    assert_eq!(world.text("ops").trim(), "备份完成");
}

async fn goes_on_with_its_conversations(world: &World) {
    world.service().redeliver(&IncomingMessage { number: 3, ..direct("owner", "Q1") });
    world.ask("/deploy-blog Q30").await;
    assert_eq!(world.answers("owner"), [23, 30], "a message that it has seen is not answered again");
    let call = world.model.last("Q30");
    let sent = call.transcript();
    assert!(sent.contains("GIST") && sent.contains("A8") && !sent.contains("A4"), "{sent}");
    assert!(sent.contains("[pending] 买菜") && call.user_message().contains("walrus host"), "{sent}");
    assert!(call.system().contains("养了一只橘猫") && call.tools().contains(&"terminal"));

    let remembered = world.tell(direct("member", "/memory"), "lives in Oslo").await.text;
    assert!(remembered.contains("rows on Sundays") && !remembered.contains("橘猫"), "{remembered}");
    world.tell(direct("member", "/whoami"), "Role: member").await;
}

async fn runs_its_jobs(world: &mut World) {
    world.set_clock(&format!("{DAY}T09:00+08:00"));
    world.shows("owner", "A12").await;
    world.shows("member", "喝水").await;
    assert!(world.model.last("Q12").transcript().contains("A12"), "it is shown its last report");
    assert!(world.model.calls("Q13").is_empty(), "the paused one stays so");
}

#[tokio::test]
#[ignore = "writes into tests/homes"]
async fn write_the_home_of_this_format() {
    let kept = kept_home(present_format().await.0);
    assert!(!kept.exists(), "{} exists, and the home of a released format never changes", kept.display());
    let mut world = world_at("08:00").await;
    world.write("config.yaml", CONFIG);
    // Stored prompts name the working folder.
    world.set("TERMINAL_CWD", "/var/tmp");
    world.start().await;
    for (user, role) in [("owner", &["--owner"][..]), ("member", &[])] {
        let code = world.platform().pairing_code(user).await;
        world.cli(&[&["pairing", "approve", "telegram", &code], role].concat()).await;
        world.shows(user, "let in").await;
    }
    script_the_model(&world);
    converse(&world).await;
    make_jobs(&world).await;
    leave_work_undone(&mut world).await;

    for transient in ["logs", "locks"] {
        fs::remove_dir_all(world.home().join(transient)).unwrap();
    }
    fs::remove_file(world.home().join("gateway.lock")).unwrap();
    for database in [world.database(), Connection::open(world.home().join("memory_store.db")).unwrap()] {
        let shrink = "PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM";
        database.execute_batch(shrink).unwrap();
    }
    for file in files_in(&world.home()) {
        let content = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        for private in [world.env["HOME"].as_str(), env!("CARGO_MANIFEST_DIR"), KEY] {
            assert!(!content.contains(private), "{} holds {private}", file.display());
        }
    }
    copy(&world.home(), &kept);
}

fn script_the_model(world: &World) {
    let content = skill_file("deploy-blog", "Publish the blog", "Upload to the walrus host.");
    let create = json!({"action": "create", "name": "deploy-blog", "content": content, "reason": "it took five steps"});
    let calls = [
        ("Q1", "memory", json!({"action": "add", "target": "user", "content": "养了一只橘猫"})),
        ("Q2", "fact_store", json!({"action": "add", "content": "储物柜的号码是 4417"})),
        ("Q3", "skill_manage", create),
        ("Q9", "todo", json!({"todos": [{"id": 1, "content": "买菜"}]})),
        ("Q10", "memory", json!({"action": "add", "target": "user", "content": "lives in Oslo"})),
        ("Q11", "fact_store", json!({"action": "add", "content": "The member rows on Sundays"})),
        ("Q20", "terminal", json!({"command": "rm -rf scratch; echo ran >> ledger"})),
    ];
    world.model.script(move |call| match calls.iter().find(|(marker, ..)| call.user_message().ends_with(marker)) {
        _ if call.user_message().contains("[Summary.") => Reply::text("GIST"),
        Some((_, tool, arguments)) if call.tool_result().is_none() => Reply::Tools(vec![(tool, arguments.clone())]),
        _ => Reply::priced(call),
    });
}

async fn converse(world: &World) {
    // `tell` waits for a new message. `ask` would take an earlier one for the answer, as a pairing code can hold "A2".
    for turn in 1..=3 {
        world.tell(format!("Q{turn}").as_str(), &format!("A{turn}")).await;
    }
    for turn in 4..=8 {
        world.tell(format!("{} Q{turn}", "周五讨论了部署方案。".repeat(25)).as_str(), &format!("A{turn}")).await;
    }
    world.tell("/compress", "down from").await;
    world.tell("Q9", "A9").await;
    world.tell("/title 部署记录", "部署记录").await;
    world.ask(direct("member", "Q10")).await;
    world.ask(direct("member", "Q11")).await;
}

async fn make_jobs(world: &World) {
    world.job("report", "0 9 * * *", "Q12", &["--previous"]).await;
    world.cli(&["cron", "run", "report"]).await;
    world.job("paused", "0 9 * * *", "Q13", &[]).await;
    world.cli(&["cron", "pause", "paused"]).await;
    world.job("water", "today 09:00", "喝水", &["--no-agent", "--deliver", &world.target("member")]).await;
}

/// Leaves a failed message, a waiting approval, a begun turn with a message behind it, and an unsent answer.
async fn leave_work_undone(world: &mut World) {
    world.fail_sends([Some(Fault::Forbidden)]);
    assert_eq!(world.run(&["send", "--to", &world.target("ops"), "备份完成"]).await.code, 1);
    world.tell(mention("owner", "Q20"), "rm -rf").await;

    world.model.hold("Q21");
    world.say(direct("member", "Q21"));
    world.model.asked("Q21").await;
    world.say(direct("member", "Q22"));

    world.fail_sends([Some(Fault::RateLimit); 1000]);
    world.say("Q23");
    world.platform().attempted("A23").await;
    world.terminate().await;
    assert!(world.exit().await.success());
}

/// A world on SQLite at this time of the day, in which people are let in only by pairing.
async fn world_at(time: &str) -> World {
    let mut world = World::on(Telegram::default()).await;
    world.use_sqlite();
    world.env.remove("TELEGRAM_ALLOWED_USERS");
    world.set("TELEGRAM_HOME_CHANNEL", world.chat_id("owner"));
    world.set_clock(&format!("{DAY}T{time}+08:00"));
    world
}

fn kept_home(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/homes/{format:03}"))
}

async fn present_format() -> (u32, Vec<String>) {
    let mut world = World::empty().await;
    world.use_sqlite();
    world.cli(&["sessions", "list"]).await;
    format_of(&world)
}

/// The number of migrations that a home has had, and what they made, without comments and layout.
fn format_of(world: &World) -> (u32, Vec<String>) {
    let database = world.database();
    let bare = |sql: String| sql.lines().flat_map(|line| line.split("--").next().unwrap().split_whitespace()).collect();
    let mut query = database.prepare("SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name").unwrap();
    let tables = query.query_map([], |row| row.get(0).map(bare)).unwrap().map(Result::unwrap).collect();
    (database.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap(), tables)
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file())
}

fn copy(from: &Path, to: &Path) {
    for file in files_in(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, fs::read(file).unwrap()).unwrap();
    }
}
