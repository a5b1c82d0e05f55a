//! `hermes backup` and `hermes import`.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use hermes_discord_fake::Discord;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct, eventually,
    files::{FILE_MODE, SYMLINK_MODE, raw_zip},
    mention, run_host_tool,
    service::{Fault, Media},
    with_file,
};
use rawzip::ZipArchive;

use crate::storage::databases::lose_everything;

/// Writes `b.zip` into the folder where the program starts.
fn write_archive(world: &World, entries: &[(&str, u32, &str)], claimed_size: Option<u64>) {
    fs::write(world.workdir().join("b.zip"), raw_zip(entries, claimed_size)).unwrap();
}

fn names(zip: &Path) -> Vec<String> {
    let archive = ZipArchive::from_slice(fs::read(zip).unwrap()).unwrap();
    archive.entries().map(|record| String::from_utf8_lossy(record.unwrap().file_path().as_bytes()).into()).collect()
}

fn mode(path: PathBuf) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn a_backup_of_a_running_gateway_carries_on_in_an_empty_home() {
    let mut world = World::started(Telegram::default()).await;
    world.ask("Q1 蓝色风筝").await;
    world.job("tea", "every day at 9am", "Q9", &[]).await;
    world.write("memories/周报.md", "年糕");
    world.write("scripts/check.sh", "true");
    fs::set_permissions(world.home().join("scripts/check.sh"), PermissionsExt::from_mode(0o755)).unwrap();

    world.cli(&["backup", "-o", "b"]).await;
    assert!(world.run(&["import", "b.zip", "-f"]).await.stderr.contains("a gateway is running"));
    world.kill().await;
    lose_everything(&mut world).await;
    world.cli(&["import", "b.zip"]).await;

    assert_eq!(mode(world.workdir().join("b.zip")), 0o600);
    let file = if world.postgres.is_some() { "memories/周报.md" } else { "hermes.db" };
    let modes = [file, "memories", "scripts/check.sh"].map(|name| mode(world.home().join(name)));
    assert_eq!((modes, world.read("memories/周报.md").as_str()), ([0o600, 0o700, 0o700], "年糕"));
    assert!(world.cli(&["cron", "list"]).await.contains("tea"));
    assert!(world.cli(&["sessions", "search", "风筝"]).await.contains("Q1"));
    world.start().await;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").transcript().contains("蓝色风筝"));
}

#[tokio::test]
async fn a_backup_leaves_out_links_caches_and_other_backups() {
    let world = World::empty().await;
    world.write("mcp.json", "{}");
    for name in
        [".env", "holidays.txt", "skills/a/SKILL.md", "skills/a/node_modules/x", "gateway.pid", "profiles/p/backups/x"]
    {
        world.write(name, "# x");
    }
    fs::write(world.workdir().join("elsewhere"), "# x").unwrap();
    for name in ["skills/link", "config.yaml"] {
        symlink(world.workdir().join("elsewhere"), world.home().join(name)).unwrap();
    }

    world.cli(&["backup", "--quick", "-l", "../升级前"]).await;
    let quick = fs::read_dir(world.home().join("backups/quick")).unwrap().next().unwrap().unwrap().path();
    assert!(quick.to_str().unwrap().ends_with("-升级前.zip"));
    assert_eq!(names(&quick), [".env", "config.yaml", "holidays.txt", "mcp.json"]);

    let inside = world.home().join("b.zip");
    for _ in 0..2 {
        assert!(world.run(&["backup", "-o", inside.to_str().unwrap()]).await.stderr.contains("skills/link"));
        assert_eq!(names(&inside), [".env", "config.yaml", "holidays.txt", "mcp.json", "skills/a/SKILL.md"]);
    }
}

#[tokio::test]
async fn a_backup_and_its_import_are_of_all_profiles_unless_one_is_named() {
    let world = World::empty().await;
    world.write(".env", "# root");
    world.write("profiles/work/.env", "# work");
    world.cli(&["profile", "use", "work"]).await;
    world.cli(&["backup", "-o", "all"]).await;
    world.cli(&["-p", "work", "backup", "-o", "one"]).await;
    assert_eq!(names(&world.workdir().join("one.zip")), [".env"]);
    assert!(world.run(&["backup", "--quick"]).await.stderr.contains("-p work"));

    world.write(".env", "# changed");
    assert!(world.run(&["-p", "work", "import", "all.zip", "-f"]).await.stderr.contains("holds profiles"));
    world.cli(&["import", "all.zip", "-f"]).await;
    assert_eq!([".env", "profiles/work/.env"].map(|name| world.read(name)), ["# root", "# work"]);
}

#[tokio::test]
async fn an_import_over_a_home_with_data_loses_nothing() {
    let world = World::empty().await;
    for (name, text) in
        [("SOUL.md", "old"), ("state.db-wal", "old journal"), ("skills/own/SKILL.md", "own"), (".env", "")]
    {
        world.write(name, text);
    }
    let files = [
        (".hermes/SOUL.md", FILE_MODE, "new"),
        (".hermes/state.db", FILE_MODE, ""),
        (".hermes/gateway.pid", FILE_MODE, "1"),
    ];
    write_archive(&world, &files, None);

    assert!(world.run(&["import", "b.zip"]).await.stderr.contains("--force"));
    assert_eq!(world.read("SOUL.md"), "old");
    let printed = world.cli(&["import", "b.zip", "--force"]).await;

    let moved_to = printed.trim().trim_end_matches('.').rsplit(' ').next().unwrap();
    let kept = ["SOUL.md", "skills/own/SKILL.md", &format!("{moved_to}/SOUL.md"), &format!("{moved_to}/state.db-wal")];
    assert_eq!(kept.map(|name| world.read(name)), ["new", "own", "old", "old journal"]);
    assert!(["state.db-wal", "gateway.pid"].iter().all(|name| !world.home().join(name).exists()));
}

#[tokio::test]
async fn an_archive_that_is_unsafe_or_damaged_changes_nothing() {
    let world = World::empty().await;
    world.write(".env", "# mine");
    symlink(world.workdir(), world.home().join("skills")).unwrap();
    let outside = world.workdir().join("escaped");
    for (name, claim, cause) in [
        ("../work/escaped", None, "outside the home"),
        (r"a\..\..\work\escaped", None, "outside the home"),
        (outside.to_str().unwrap(), None, "outside the home"),
        ("skills/escaped", None, "not a folder inside the home"),
        ("bomb", Some(1 << 30), "times its size"),
        ("liar", Some(2), "nothing was imported"),
    ] {
        write_archive(&world, &[(".env", FILE_MODE, "# theirs"), (name, FILE_MODE, "content")], claim);
        let output = world.run(&["import", "b.zip", "-f"]).await;
        assert!(output.code == 1 && output.stderr.contains(cause), "{name}: {}", output.stderr);
        assert_eq!((world.read(".env").as_str(), outside.exists()), ("# mine", false));
    }

    write_archive(&world, &[("photo.png", FILE_MODE, "")], None);
    assert!(world.run(&["import", "b.zip", "-f"]).await.stderr.contains("not a backup"));

    let files = [
        (".env", FILE_MODE, ""),
        ("way", SYMLINK_MODE, "../work"),
        ("way/escaped", FILE_MODE, ""),
        ("_external/.rc", FILE_MODE, ""),
    ];
    write_archive(&world, &files, None);
    assert!(world.run(&["import", "b.zip", "-f"]).await.stderr.contains("_external/.rc"));
    assert!(!outside.exists() && !world.home().join("way").is_symlink());
}

#[tokio::test]
async fn a_repository_comes_back_whole_from_either_kind_of_archive() {
    for (save, archive) in [(&["backup", "-o"][..], "b.zip"), (&["export", "--all"], "new/b.tar.gz")] {
        let world = World::empty().await;
        for name in [".env", "workspace/novel/venv/notes.txt", "workspace/novel/processes.json", "env/pyvenv.cfg"] {
            world.write(name, "# x");
        }
        fs::create_dir(world.workdir().join("dotfiles")).unwrap();
        fs::write(world.workdir().join("dotfiles/USER.md"), "likes tea").unwrap();
        symlink(world.workdir().join("dotfiles"), world.home().join("memories")).unwrap();
        let git = |line: &str| {
            let mut shell = std::process::Command::new("sh");
            let output = shell.args(["-c", line]).current_dir(world.home().join("workspace/novel")).output().unwrap();
            String::from_utf8(output.stdout).unwrap()
        };
        git("git init && git add . && git -c user.name=a -c user.email=a@example.com commit -m unpushed && git gc");

        assert!(world.run(&[save, &[archive]].concat()).await.stderr.contains("Left out env,"));
        fs::remove_dir_all(world.home()).unwrap();
        world.cli(&["import", archive]).await;
        assert_eq!(git("git log --format=%s && git status --short"), "unpushed\n");
        assert_eq!(world.read("memories/USER.md"), "likes tea");
    }
}

#[tokio::test]
async fn a_backup_that_an_import_would_refuse_is_not_written() {
    let world = World::empty().await;
    world.write("skills/a/SKILL.md", "# x");
    let output = world.run(&["backup", "-o", "b"]).await;
    assert!(output.code == 1 && output.stderr.contains("not a backup of a home"), "{}", output.stderr);
    assert_eq!(fs::read_dir(world.workdir()).unwrap().count(), 0);

    world.write("workspace/novel.txt", "x");
    world.cli(&["backup", "-o", "b"]).await;
    world.cli(&["import", "b.zip"]).await;
}

#[tokio::test]
async fn an_interrupted_backup_leaves_nothing_and_a_killed_one_nothing_after_the_next() {
    let world = World::empty().await;
    world.write(".env", "# x");
    let film = world.home().join("film");
    fs::File::create(&film).unwrap().set_len(1 << 36).unwrap();
    let left = || fs::read_dir(world.workdir()).unwrap().flatten().map(|entry| entry.path()).collect::<Vec<_>>();
    for (signal, count) in [("-INT", 0), ("-KILL", 1)] {
        let mut backup = world.command(&["backup", "-o", "b"]).spawn().unwrap();
        eventually("the backup to begin", || left().first()?.join("archive").exists().then_some(())).await;
        run_host_tool(&["kill", signal, &backup.id().unwrap().to_string()]);
        assert!(!backup.wait().await.unwrap().success());
        assert_eq!(left().len(), count);
    }
    assert!(left()[0].to_string_lossy().contains("/hermes-backup-"), "the sandbox hides it by its name");
    fs::remove_file(film).unwrap();
    world.cli(&["backup", "-o", "b"]).await;
    assert_eq!(left(), [world.workdir().join("b.zip")]);
}

/// Discord's catch-up would deliver again the messages that came after the backup.
#[tokio::test]
async fn a_restore_sends_nothing_again_and_reruns_nothing() {
    let mut world = World::on(Discord::default()).await;
    world.set_clock("2027-03-01T08:00+08:00");
    world.set("DISCORD_HOME_CHANNEL", world.chat_id("owner"));
    world.start().await;
    world.job("once", "2027-03-01 09:00", "Q3", &[]).await;
    world.job("daily", "every day at 9am", "Q4", &[]).await;
    world.tell(mention("owner", "/open"), "verybody").await;
    world.model.hold("Q2");
    world.fail_sends([Some(Fault::ServerError); 1000]);
    world.say("Q1");
    world.platform().attempted("A1").await;
    world.say("pay the rent Q2");
    world.model.asked("Q2").await;
    world.cli(&["backup", "-o", "b"]).await;

    world.fail_sends([]);
    world.model.release();
    world.shows("owner", "A2").await;
    world.ask("Q5").await;
    world.set_clock("2027-03-01T09:01+08:00");
    world.shows("owner", "A3").await;
    world.shows("owner", "A4").await;
    world.stop().await;

    let printed = world.run(&["import", "b.zip", "-f"]).await.stderr;
    assert!(
        ["pay the rent", "once (", "1 outgoing message", &world.target("team")]
            .iter()
            .all(|held| printed.contains(held)),
        "{printed}"
    );
    world.start().await;
    world.ask("Q6").await;
    world.set_clock("2027-03-02T09:01+08:00");
    world.outcomes("daily", 1).await;
    world.stop().await;
    let mut answers = world.answers("owner");
    answers.sort();
    assert_eq!(answers, [1, 2, 3, 4, 4, 5, 6]);
    assert_eq!(world.json(&["outbox"]).await[0]["text"], "A1");
}

#[tokio::test]
async fn a_move_to_another_path_keeps_the_files_of_conversations_and_can_take_up_their_work() {
    let mut world = World::started(Telegram::default()).await;
    world.ask(with_file(direct("owner", "Q1"), Media::File, "sales.csv", b"walrus")).await;
    world.model.hold("Q2");
    world.say("Q2");
    world.model.asked("Q2").await;
    world.kill().await;
    world.cli(&["backup", "-o", "b"]).await;
    lose_everything(&mut world).await;

    let new_home = world.home().with_file_name("新 \"home\"");
    world.set("HERMES_HOME", new_home.display());
    world.cli(&["import", "b.zip", "--resume"]).await;
    world.model.release();
    world.start().await;
    world.shows("owner", "A2").await;
    let first = world.model.last("Q2").messages()[1]["content"].as_str().unwrap().to_owned();
    let path = first.split_once("[File: ").unwrap().1.trim_end().trim_end_matches(']');
    assert_eq!((Path::new(path).starts_with(new_home), fs::read_to_string(path).unwrap()), (true, "walrus".into()));
}
