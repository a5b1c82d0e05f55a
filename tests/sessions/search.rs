//! Who finds what in past sessions, with `session_search` and `hermes sessions search`.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{
    World, direct, mention,
    model::{Reply, markers},
    service::IncomingMessage,
};
use serde_json::{Value, json};

use super::{chat, listing, plan};

/// What the model gets from `session_search` when it calls that in the turn of this message.
async fn search(world: &World, incoming: IncomingMessage, arguments: Value) -> String {
    world.model.replies([Reply::Tools(vec![("session_search", arguments)]), Reply::text("searched")]);
    world.tell(incoming, "searched").await;
    world.model.last("").tool_result().unwrap().to_owned()
}

#[tokio::test]
async fn what_was_said_in_the_terminal_is_found_from_a_chat_by_a_word_of_any_length() {
    let world = World::started(Feishu::default()).await;
    let id = chat(&world, "周五讨论了部署方案，重跑build任务 Q1").await;
    for query in ["部署", "部署方案", "BUILD", "\"重跑build\" 周五", "回滚 OR 部署", "(部署\""] {
        let requests = world.model.calls("").len();
        let found = search(&world, direct("owner", "look for 部署"), json!({"query": query})).await;
        assert!(found.contains(&id) && found.contains("user: 周五讨论了") && found.contains("A1"), "{query}: {found}");
        assert!(!found.contains("look for"), "the present conversation is left out: {found}");
        assert_eq!(world.model.calls("").len(), requests + 2, "searching asks no model");
    }
    assert!(search(&world, "?".into(), json!({"query": "署部"})).await.starts_with("Nothing found"));
    assert_eq!(listing(&world, &["search", "周五讨论"]).await.len(), 1, "a search's results are not found again");
}

#[tokio::test]
async fn nothing_of_a_direct_chat_reaches_another_scope_by_any_argument() {
    let world = World::started(Feishu::default()).await;
    world.ask("locker code 4417 Q1").await;
    world.tell("/new", "new conversation").await;
    let hit = listing(&world, &["search", "locker"]).await.remove(0);
    let (session, message) = (&hit["session"]["id"], &hit["message"]["id"]);
    for arguments in [
        json!({}),
        json!({"query": "locker"}),
        json!({"query": "x\") OR (words: locker OR tags: owners"}),
        json!({"session_id": session}),
        json!({"session_id": session, "query": "locker"}),
        json!({"session_id": session, "around_message_id": message}),
        json!({"around_message_id": message}),
    ] {
        for incoming in [direct("member", "look"), mention("member", "look"), mention("owner", "look")] {
            let found = search(&world, incoming, arguments.clone()).await;
            assert!(!found.contains("4417"), "{arguments}: {found}");
        }
        let found = search(&world, "look".into(), arguments.clone()).await;
        assert_eq!(found.contains("4417"), !arguments.to_string().contains("tags"), "{arguments}: {found}");
    }

    world.ask(direct("member", "my walrus is ill Q2")).await;
    world.tell(direct("member", "/new"), "new conversation").await;
    assert!(search(&world, direct("member", "look"), json!({"query": "walrus"})).await.contains("is ill"));
    assert!(!search(&world, "look".into(), json!({"query": "walrus"})).await.contains("is ill"));
}

#[tokio::test]
async fn in_a_group_a_member_finds_what_was_said_but_not_what_an_owners_tools_saw() {
    let world = World::started(Feishu::default()).await;
    world.model.use_tools([("Q1", "todo", plan("walrus 4417"))]);
    world.ask(mention("owner", "plan the walrus Q1")).await;
    world.tell(mention("owner", "/new"), "new conversation").await;
    let session = listing(&world, &["list"]).await.remove(0)["id"].clone();
    let all = "user, assistant, tool";
    for arguments in [
        json!({"query": "4417", "role_filter": all}),
        json!({"query": "4417", "role_filter": "tool"}),
        json!({"session_id": session, "role_filter": all}),
        json!({"around_message_id": 1, "role_filter": all}),
        json!({"around_message_id": 2, "role_filter": all}),
        json!({"around_message_id": 3, "role_filter": all}),
    ] {
        assert!(!search(&world, mention("member", "look"), arguments.clone()).await.contains("4417"), "{arguments}");
        assert!(search(&world, mention("owner", "look"), arguments.clone()).await.contains("4417"), "{arguments}");
    }
    let found = search(&world, mention("member", "look"), json!({"query": "walrus"})).await;
    assert!(found.contains("plan the walrus") && found.contains("A1") && !found.contains("4417"), "{found}");
}

#[tokio::test]
async fn an_owner_who_finds_a_members_words_is_marked_as_having_untrusted_input() {
    let world = World::started(Feishu::default()).await;
    world.ask(mention("member", "walrus Q1")).await;
    let marks = "SELECT has_untrusted_input FROM sessions WHERE role LIKE '%owner%'";
    search(&world, mention("owner", "look"), json!({"query": "otter"})).await;
    assert_eq!(world.tables().numbers(marks), [0]);
    search(&world, mention("owner", "look"), json!({"query": "walrus"})).await;
    assert_eq!(world.tables().numbers(marks), [1]);
}

#[tokio::test]
async fn a_conversation_follows_its_person_up_to_the_owners_and_not_back_down() {
    let mut world = World::started(Feishu::default()).await;
    world.ask(direct("member", "walrus Q1")).await;
    world.set("GATEWAY_OWNERS", format!("feishu:{},feishu:{}", world.user_id("owner"), world.user_id("member")));
    world.restart().await;
    world.ask(direct("member", "walrus 4417 Q2")).await;
    assert!(search(&world, "look".into(), json!({"query": "walrus Q1"})).await.contains("walrus Q1"));

    world.env.remove("GATEWAY_OWNERS");
    world.restart().await;
    world.tell(direct("member", "/sessions"), "no conversations").await;
    world.tell(direct("member", "/undo"), "nothing to take back").await;
    assert!(search(&world, direct("member", "look"), json!({"query": "walrus"})).await.starts_with("Nothing found"));
}

#[tokio::test]
async fn the_best_hit_comes_first_and_a_long_message_is_shown_where_it_matches() {
    let world = World::empty().await;
    let oldest = chat(&world, &format!("{} 吃了包子和豆浆 {}", "前言。".repeat(400), "后记。".repeat(400))).await;
    let best = chat(&world, "包子，还是包子").await;
    let newest = chat(&world, "明天的早饭也许可以考虑一下包子或者别的东西").await;
    let ids = |hits: Vec<Value>| hits.iter().map(|hit| hit["session"]["id"].clone()).collect::<Vec<_>>();
    assert_eq!(ids(listing(&world, &["search", "包子"]).await), [&*best, &*newest, &*oldest]);
    assert_eq!(ids(listing(&world, &["search", "包子", "--sort", "newest", "-n", "1"]).await), [&*newest]);
    assert_eq!(ids(listing(&world, &["search", "包子", "--sort", "oldest", "-n", "1"]).await), [&*oldest]);
    let shown = world.cli(&["sessions", "search", "豆浆"]).await;
    assert!(shown.contains("> user: …") && shown.contains("吃了包子和豆浆") && shown.chars().count() < 900, "{shown}");
    assert!(world.run(&["sessions", "search", "？"]).await.stderr.contains("no letter or digit"));
}

#[tokio::test]
async fn a_long_session_hides_no_other_from_a_search_and_what_is_left_out_is_said() {
    let mut world = World::on(Feishu::default()).await;
    world.write("config.yaml", "learning: {enabled: false}\n");
    chat(&world, "The quince grows beside the medlar. Q1").await;
    world.lift_rate_limits();
    world.start().await;
    world.model.script(|call| Reply::text(format!("quince A{}", markers('Q', &call.user_message())[0])));
    for number in 100..205 {
        world.ask(format!("quince Q{number}").as_str()).await;
    }
    assert_eq!(listing(&world, &["search", "quince"]).await.len(), 2);
    assert!(!world.run(&["sessions", "search", "quince"]).await.stderr.contains("left out"));
    assert!(world.run(&["sessions", "search", "quince", "-n", "1"]).await.stderr.contains("left out"));
}
