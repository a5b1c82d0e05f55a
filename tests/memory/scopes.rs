//! Owners, each member and each group have a memory of their own.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, in_thread, mention, service::IncomingMessage};
use serde_json::json;

use super::{FACTS, call, members_chat, new_marker, note, owners_chat, transcript_of_new_session};

#[tokio::test]
async fn what_the_terminal_is_told_an_owners_chat_knows() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "memory", json!({"action": "add", "target": "user", "content": "养了一只橘猫"}))]);
    world.cli(&["chat", "-q", "Q1"]).await;
    assert_eq!(world.read("memories/USER.md"), "养了一只橘猫");
    world.ask("Q2").await;
    let asked = world.model.last("Q2");
    assert!(asked.system().ends_with("6 of 1375 characters)\n养了一只橘猫"), "{}", asked.system());
    assert!(asked.tools().contains(&"memory") && !asked.tools().contains(&"fact_store"));
}

#[tokio::test]
async fn owners_members_and_groups_each_have_their_own_notes() {
    let world = World::started_with(Feishu::default(), FACTS).await;
    let secrets = ["locker code 4417", "walrus allergy", "standup at dawn"];
    let places = [owners_chat(), members_chat(), mention("owner", "")];
    for (place, content) in places.iter().zip(secrets) {
        let arguments = json!({"action": "add", "target": "memory", "content": content, "scope": "owners"});
        assert!(call(&world, place.clone(), "memory", arguments).await.starts_with("Done"));
    }
    assert_eq!(world.read("memories/MEMORY.md"), secrets[0]);

    for (place, own) in places.into_iter().chain([in_thread("member", "")]).zip([0, 1, 2, 2]) {
        let views = [
            transcript_of_new_session(
                &world,
                IncomingMessage { text: "locker, allergy, standup?".into(), ..place.clone() },
            )
            .await,
            world.tell(IncomingMessage { text: "/memory".into(), ..place.clone() }, "What I remember").await.text,
            call(&world, place.clone(), "memory", json!({"action": "remove", "target": "memory", "old_text": "?"}))
                .await,
            call(&world, place, "fact_store", json!({"action": "list"})).await,
        ];
        for view in views {
            assert_eq!(
                secrets.into_iter().filter(|it| view.contains(it)).collect::<Vec<_>>(),
                [secrets[own]],
                "{view}"
            );
        }
    }
}

#[tokio::test]
async fn one_setting_gives_everybody_the_owners_memory() {
    let world = World::started_with(Feishu::default(), "memory:\n  shared: true\n").await;
    note(&world, owners_chat(), "locker code 4417").await;
    note(&world, members_chat(), "walrus allergy").await;
    assert_eq!(world.read("memories/MEMORY.md"), "locker code 4417\n§\nwalrus allergy");
    for place in [members_chat(), mention("member", "")] {
        assert!(transcript_of_new_session(&world, place).await.contains("4417"));
    }
    let targets = format!("{},{}", world.target("owner"), world.target("team"));
    world.cli(&["cron", "create", "1s", "job Q1 now", "--deliver", &targets]).await;
    assert!(world.model.asked("Q1 now").await.system().contains("4417"));
    world.tell(direct("member", "/memory forget all"), "only an owner").await;
}

#[tokio::test]
async fn a_job_has_a_memory_only_if_all_its_targets_lie_in_that_scope() {
    let world = World::started(Feishu::default()).await;
    note(&world, owners_chat(), "locker code 4417").await;
    note(&world, mention("owner", ""), "standup at dawn").await;
    let [own, team] = ["owner", "team"].map(|chat| world.target(chat));
    for (targets, expected) in
        [(own.clone(), [true, false]), (team.clone(), [false, true]), (format!("{own},{team}"), [false, false])]
    {
        let marker = new_marker();
        let job = json!({"action": "create", "schedule": "1s", "prompt": marker, "deliver": targets});
        call(&world, owners_chat(), "cronjob", job).await;
        let run = world.model.asked(&marker).await;
        assert_eq!(["4417", "standup"].map(|word| run.transcript().contains(word)), expected, "{targets}");
        assert_eq!(run.tools().contains(&"memory"), expected.contains(&true));
    }
}
