//! `hermes backup` and `hermes import`.

use std::{
    fs,
    io::Write,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use flate2::{Compression, write::DeflateEncoder};
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchive, ZipArchiveWriter, path::EntryPath};

use crate::world::{World, fakes::telegram::Telegram};

const FILE: u32 = 0o100_644;
const LINK: u32 = 0o120_777;

/// Writes `b.zip` where the program starts. With a `claim`, each file is said to be of that size.
fn zip(world: &World, files: &[(&str, u32, &str)], claim: Option<u64>) {
    let mut archive = ZipArchiveWriter::new(fs::File::create(world.workdir().join("b.zip")).unwrap());
    for (name, mode, text) in files {
        let file = archive.new_file(EntryPath::verbatim(name.as_bytes())).unix_permissions(*mode);
        let (mut entry, data) = file.compression_method(CompressionMethod::DEFLATE).start().unwrap();
        let mut writer = data.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
        writer.write_all(text.as_bytes()).unwrap();
        let (encoder, real) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(DataDescriptorOutput::new(real.crc(), claim.unwrap_or(real.uncompressed_size()))).unwrap();
    }
    archive.finish().unwrap();
}

fn names(zip: &Path) -> Vec<String> {
    let archive = ZipArchive::from_slice(fs::read(zip).unwrap()).unwrap();
    archive.entries().map(|record| String::from_utf8_lossy(record.unwrap().file_path().as_bytes()).into()).collect()
}

fn mode(path: PathBuf) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn read(world: &World, name: &str) -> String {
    fs::read_to_string(world.home().join(name)).unwrap()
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
    fs::remove_dir_all(world.home()).unwrap();
    world.cli(&["import", "b.zip"]).await;

    assert_eq!(mode(world.workdir().join("b.zip")), 0o600);
    let modes = ["hermes.db", "memories", "scripts/check.sh"].map(|name| mode(world.home().join(name)));
    assert_eq!((modes, read(&world, "memories/周报.md").as_str()), ([0o600, 0o700, 0o700], "年糕"));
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
    assert_eq!([".env", "profiles/work/.env"].map(|name| read(&world, name)), ["# root", "# work"]);
}

#[tokio::test]
async fn an_import_over_a_home_with_data_loses_nothing() {
    let world = World::empty().await;
    for (name, text) in
        [("SOUL.md", "old"), ("state.db-wal", "old journal"), ("skills/own/SKILL.md", "own"), (".env", "")]
    {
        world.write(name, text);
    }
    let files = [(".hermes/SOUL.md", FILE, "new"), (".hermes/state.db", FILE, ""), (".hermes/gateway.pid", FILE, "1")];
    zip(&world, &files, None);

    assert!(world.run(&["import", "b.zip"]).await.stderr.contains("--force"));
    assert_eq!(read(&world, "SOUL.md"), "old");
    let said = world.cli(&["import", "b.zip", "--force"]).await;

    let aside = said.trim().trim_end_matches('.').rsplit(' ').next().unwrap();
    let kept = ["SOUL.md", "skills/own/SKILL.md", &format!("{aside}/SOUL.md"), &format!("{aside}/state.db-wal")];
    assert_eq!(kept.map(|name| read(&world, name)), ["new", "own", "old", "old journal"]);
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
        zip(&world, &[(".env", FILE, "# theirs"), (name, FILE, "content")], claim);
        let output = world.run(&["import", "b.zip", "-f"]).await;
        assert!(output.code == 1 && output.stderr.contains(cause), "{name}: {}", output.stderr);
        assert_eq!((read(&world, ".env").as_str(), outside.exists()), ("# mine", false));
    }

    zip(&world, &[("photo.png", FILE, "")], None);
    assert!(world.run(&["import", "b.zip", "-f"]).await.stderr.contains("not a backup"));

    let files = [(".env", FILE, ""), ("way", LINK, "../work"), ("way/escaped", FILE, ""), ("_external/.rc", FILE, "")];
    zip(&world, &files, None);
    assert!(world.run(&["import", "b.zip", "-f"]).await.stderr.contains("_external/.rc"));
    assert!(!outside.exists() && !world.home().join("way").is_symlink());
}
