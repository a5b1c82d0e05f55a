//! Files that go out with an answer, a job's result or a script's message.

use std::fs;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, model::Reply, service::Fault};
use serde_json::json;

use super::{files, receive};

async fn sent(world: &World, count: usize) -> Vec<String> {
    world
        .service()
        .until("files", |state| {
            (state.sent.iter().filter(|message| message.file.is_some()).count() >= count).then_some(())
        })
        .await;
    files(world).into_iter().map(|file| String::from_utf8(file.bytes).unwrap()).collect()
}

/// The model answers with whatever follows the first colon of the user message.
fn repeat_after_colon(world: &World) {
    world.model.script(|call| Reply::text(call.user_message().lines().last().unwrap().split_once(": ").unwrap().1));
}

#[tokio::test]
async fn protected_files_are_refused_by_name_and_the_rest_of_the_answer_arrives() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", "# mine\n");
    fs::create_dir(world.workdir().join(".ssh")).unwrap();
    for name in [".env.local", ".ssh/id_ed25519"] {
        fs::write(world.workdir().join(name), "private").unwrap();
    }
    std::os::unix::fs::symlink(world.home().join("config.yaml"), world.workdir().join("link.txt")).unwrap();
    world.start().await;
    repeat_after_colon(&world);
    for (path, reason) in [
        ("~/.hermes/hermes.db", "protected"),
        ("~/work/link.txt", "protected"),
        ("~/work/.env.local", "protected"),
        ("~/work/.ssh/id_ed25519", "protected"),
        ("/etc/passwd", "protected"),
        ("~/work/missing.pdf", "no such file"),
    ] {
        let answer = world.tell(format!("say: A1 MEDIA:\"{path}\"").as_str(), "could not send").await.text;
        assert!(answer.starts_with("A1") && answer.contains(reason), "{answer}");
    }
    assert_eq!(files(&world), []);
}

#[tokio::test]
async fn a_marker_in_markdown_sends_its_file_and_an_example_in_code_stays_text() {
    let world = World::started(Telegram::default()).await;
    for name in ["a", "b", "c"] {
        fs::write(world.workdir().join(format!("{name}.txt")), name).unwrap();
    }
    let answer =
        "A1 `MEDIA:~/work/a.txt` as with `MEDIA:/some/file.pdf`\n**MEDIA:** ~/work/b.txt\n```\nMEDIA:~/work/c.txt\n```";
    world.model.replies([Reply::text(answer)]);
    let shown = world.tell("Q1", "as with").await.text;
    assert_eq!(sent(&world, 3).await, ["a", "b", "c"]);
    assert!(shown.contains("MEDIA:/some/file.pdf") && !shown.contains("work"), "{shown}");
}

#[tokio::test]
async fn a_file_that_cannot_be_copied_is_refused_without_the_homes_path() {
    let world = World::started(Telegram::default()).await;
    world.write("outgoing", "a file where the folder should be");
    fs::write(world.workdir().join("a.txt"), "a").unwrap();
    world.model.replies([Reply::text("A1 MEDIA:~/work/a.txt")]);
    let shown = world.tell("Q1", "could not send").await.text;
    assert!(
        shown.contains("cannot be written") && !shown.contains("os error") && !shown.contains(".hermes"),
        "{shown}"
    );
    world.logs("could not copy").await;
}

#[tokio::test]
async fn a_members_turn_sends_only_what_it_made() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", format!("members:\n  grants:\n    telegram:{}: [file]\n", world.user_id("member")));
    fs::write(world.workdir().join("salaries.csv"), "private").unwrap();
    world.start().await;
    repeat_after_colon(&world);
    for name in ["salaries.csv", "missing.csv"] {
        world
            .tell(direct("member", &format!("say: MEDIA:~/work/{name}")), "only files that were made or received")
            .await;
    }
    let write = Reply::Tools(vec![("write_file", json!({"path": "own.csv", "content": "made"}))]);
    world.model.replies([write, Reply::text("MEDIA:~/work/own.csv")]);
    world.say(direct("member", "Q1"));
    assert_eq!(sent(&world, 1).await, ["made"]);
}

#[tokio::test]
async fn a_file_is_sent_as_it_was_once_and_after_a_crash_too() {
    let mut world = World::started(Telegram::default()).await;
    fs::write(world.workdir().join("report.txt"), "first").unwrap();
    repeat_after_colon(&world);
    world.fail_sends([Some(Fault::RateLimit); 100]);
    world.say("say: MEDIA:~/work/report.txt");
    world.logs("could not send to").await;
    world.kill().await;
    fs::write(world.workdir().join("report.txt"), "second").unwrap();
    world.fail_sends([]);
    world.start().await;
    assert_eq!(sent(&world, 1).await, ["first"]);

    world.tell("/whoami", "Role: owner").await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.tell("say: MEDIA:~/work/report.txt", "could not send the file “report.txt”").await;
    assert_eq!(files(&world).len(), 1);
}

#[tokio::test]
async fn a_file_that_may_show_twice_is_followed_by_a_notice() {
    let world = World::started(Telegram::default()).await;
    fs::write(world.workdir().join("report.txt"), "first").unwrap();
    let chat = world.target("owner");
    let send = ["send", "-t", &chat, "MEDIA:~/work/report.txt"];
    world.fail_sends([Some(Fault::RateLimit)]);
    world.cli(&send).await;
    world.fail_sends([Some(Fault::LostResponse)]);
    world.cli(&send).await;
    world.shows("owner", "“report.txt” again").await;
    assert_eq!((files(&world).len(), world.text("owner").matches("again").count()), (3, 1));
}

#[tokio::test]
async fn jobs_and_scripts_send_files_too() {
    let world = World::on(Telegram::default()).await;
    world.write("scripts/report.sh", "echo scripted > report.txt; echo MEDIA:$PWD/report.txt");
    world.job("plain", "every 1d", "", &["--script", "report.sh", "--no-agent"]).await;
    world.job("judged", "every 1d", "say: MEDIA:~/work/report.txt", &[]).await;
    repeat_after_colon(&world);
    world.cli(&["cron", "run", "plain"]).await;
    world.cli(&["cron", "run", "judged"]).await;
    world.cli(&["send", "-t", &world.target("team"), "周报 MEDIA:~/work/report.txt"]).await;
    assert_eq!(sent(&world, 3).await, ["scripted\n"; 3]);

    let refused = world.run(&["send", "-t", &world.target("team"), "again MEDIA:~/work/gone.txt"]).await;
    assert!(refused.code == 1 && refused.stderr.contains("no such file") && !world.text("team").contains("again"));
}

#[tokio::test]
async fn a_received_file_is_shown_and_sent_back_under_its_own_name() {
    let world = World::started(Telegram::default()).await;
    let name = "12月销售（终稿）.txt";
    let first = receive(&world, "member", "Q1", name, b"first").await;
    let second = receive(&world, "member", "Q2", name, b"second").await;
    assert!(
        first.ends_with(&format!("/{name}")) && world.model.last("Q1").transcript().contains(&format!("In {name}"))
    );
    world.model.replies([Reply::text(format!("MEDIA:{first}\nMEDIA:{second}"))]);
    world.say(direct("member", "Q3"));
    assert_eq!(sent(&world, 2).await, ["first", "second"]);
    assert!(files(&world).iter().all(|file| file.name == name));
}
