//! A profile's schema follows its folder.

use std::fs;

use hermes_test_world::World;

fn schemas(world: &World) -> Vec<String> {
    world.tables().texts("SELECT substr(nspname, 14) FROM pg_namespace WHERE nspname LIKE 'hermes_agent%' ORDER BY 1")
}

async fn used_profile(world: &World, name: &str) {
    world.cli(&["profile", "create", name]).await;
    world.cli(&["-p", name, "chat", "-q", &format!("of-{name} Q1")]).await;
}

#[tokio::test]
async fn a_schema_is_copied_renamed_and_deleted_with_its_profile() {
    let world = World::empty().await;
    world.cli(&["chat", "-q", "Q1"]).await;
    used_profile(&world, "work").await;
    world.cli(&["profile", "create", "twin", "--clone-all"]).await;
    world.cli(&["profile", "export", "default"]).await;
    world.cli(&["-p", "work", "chat", "-q", "Q2"]).await;
    world.cli(&["profile", "import", "../hermes-backup-default.zip", "--name", "back"]).await;
    world.cli(&["profile", "rename", "work", "my-office"]).await;
    assert_eq!(schemas(&world), ["back", "default", "my-office", "twin"]);
    assert_eq!(world.tables().count("\"hermes_agent_my-office\".sessions"), 2);
    world.cli(&["profile", "delete", "my-office", "-y"]).await;
    assert_eq!(schemas(&world), ["back", "default", "twin"]);
    assert_eq!(fs::read_dir(world.home().join("profiles")).unwrap().count(), 2);
}

#[tokio::test]
async fn a_name_whose_folder_was_removed_by_hand_passes_no_rows_on() {
    let world = World::empty().await;
    used_profile(&world, "other").await;
    for (name, command) in [("one", &["create", "one"][..]), ("two", &["rename", "other", "two"])] {
        used_profile(&world, name).await;
        fs::remove_dir_all(world.home().join("profiles").join(name)).unwrap();
        let printed = world.run(&[&["profile"], command].concat()).await.stderr;
        let kept = printed.split_once("It is now in ").expect(&printed).1.trim().trim_end_matches('.');
        assert!(
            String::from_utf8_lossy(&fs::read(format!("{kept}/hermes.db")).unwrap()).contains(&format!("of-{name}"))
        );
        let history = world.cli(&["-p", name, "sessions", "export", "-"]).await;
        assert_eq!((history.contains(&format!("of-{name}")), history.contains("of-other")), (false, name == "two"));
    }
}

#[tokio::test]
async fn a_rename_that_ended_between_the_schema_and_the_folder_is_finished_by_the_next() {
    let world = World::empty().await;
    used_profile(&world, "work").await;
    world.write("profiles/work/locks/new-name", "office");
    world.tables().change("ALTER SCHEMA hermes_agent_work RENAME TO hermes_agent_office");
    world.cli(&["profile", "rename", "work", "office"]).await;
    assert!(world.cli(&["-p", "office", "sessions", "export", "-"]).await.contains("of-work"));
}
