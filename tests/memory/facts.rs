//! The fact store, and how a fact is recalled into a turn.

use hermes_feishu_fake::Feishu;
use hermes_test_world::{World, direct, mention, service::IncomingMessage};
use rusqlite::Connection;
use serde_json::json;

use super::{FACTS, call, facts, members_chat, note, owners_chat, transcript_of_new_session, with_facts_in_sqlite};

/// The ids of the facts in a result, in order.
fn ids(result: &str) -> Vec<u32> {
    result.split_whitespace().filter_map(|word| word.strip_prefix('#')?.parse().ok()).collect()
}

#[tokio::test]
async fn each_action_of_the_fact_store_does_what_its_name_says() {
    let world = World::started_with(Feishu::default(), FACTS).await;
    for (id, (content, category)) in (1..).zip([
        ("Ada works on Atlas", "project"),
        ("Bo reviews changes to Atlas", "project"),
        ("小林每天早上喝乌龙茶", "user_pref"),
        ("The staging port is 8080", "tool"),
        ("The staging port is 9090", "tool"),
    ]) {
        let result = facts(&world, json!({"action": "add", "content": content, "category": category})).await;
        assert!(result.starts_with(&format!("Saved as fact {id}. It holds in the owners' direct chats")), "{result}");
    }
    assert!(facts(&world, json!({"action": "add", "content": "Ada works on Atlas"})).await.contains("already fact 1"));

    for (arguments, expected) in [
        (json!({"action": "search", "query": "乌龙"}), &[3][..]),
        (json!({"action": "probe", "entity": "atlas"}), &[2, 1]),
        (json!({"action": "related", "entity": "Ada"}), &[2]),
        (json!({"action": "reason", "entities": ["Ada", "Bo"]}), &[2, 1]),
        (json!({"action": "contradict"}), &[4, 5]),
        (json!({"action": "update", "fact_id": 2, "content": "Bo reviews Zephyr", "trust_delta": -0.3}), &[2]),
        (json!({"action": "search", "query": "zephyr"}), &[]),
        (json!({"action": "search", "query": "zephyr", "min_trust": 0}), &[2]),
        (json!({"action": "remove", "fact_id": 4}), &[]),
        (json!({"action": "list"}), &[5, 3, 1, 2]),
        (json!({"action": "list", "category": "project", "limit": 1}), &[1]),
    ] {
        let result = facts(&world, arguments.clone()).await;
        assert_eq!(ids(&result), expected, "{arguments}: {result}");
    }
    assert!(facts(&world, json!({"action": "remove", "fact_id": 4})).await.contains("no fact 4"));
    assert!(facts(&world, json!({"action": "probe"})).await.contains("entity"));
    for (action, trust) in [("helpful", "trust 0.55"), ("unhelpful", "trust 0.45")] {
        assert!(
            call(&world, owners_chat(), "fact_feedback", json!({"action": action, "fact_id": 1})).await.contains(trust)
        );
    }
}

#[tokio::test]
async fn a_fact_is_recalled_when_it_matters_once_and_only_into_its_own_scope() {
    let world = World::started_with(Feishu::default(), FACTS).await;
    facts(&world, json!({"action": "add", "content": "储物柜的号码是 4417"})).await;
    call(&world, members_chat(), "fact_store", json!({"action": "add", "content": "储物柜在三楼"})).await;
    let user_message = |place| IncomingMessage { text: "我的储物柜呢？".into(), ..place };
    let recalled = |told: String| ["4417", "三楼"].map(|word| told.matches(word).count());
    assert_eq!(recalled(transcript_of_new_session(&world, direct("owner", "今天天气怎么样")).await), [0, 0]);
    assert_eq!(recalled(transcript_of_new_session(&world, user_message(members_chat())).await), [0, 1]);
    assert_eq!(recalled(transcript_of_new_session(&world, user_message(mention("owner", ""))).await), [0, 0]);
    assert_eq!(recalled(transcript_of_new_session(&world, user_message(owners_chat())).await), [1, 0]);
    world.ask("再说一遍储物柜 Q2").await;
    assert_eq!(recalled(world.model.last("Q2").transcript()), [1, 0]);
    assert!(!world.model.last("Q2").system().contains("4417"));

    // The member's fact has this id, in the table that members and groups share.
    for action in ["update", "remove"] {
        let result = call(&world, mention("member", ""), "fact_store", json!({"action": action, "fact_id": 1})).await;
        assert!(result.contains("no fact 1"), "{result}");
    }
}

#[tokio::test]
async fn the_owners_facts_can_be_queried_and_changed_with_sql() {
    let world = with_facts_in_sqlite().await;
    facts(&world, json!({"action": "add", "content": "Builds use Bazel", "category": "tool", "tags": "ci, build"}))
        .await;
    call(&world, owners_chat(), "memory", json!({"action": "add", "target": "user", "content": "likes tea"})).await;
    note(&world, members_chat(), "walrus allergy").await;
    facts(&world, json!({"action": "search", "query": "bazel"})).await;

    let db = Connection::open(world.home().join("memory_store.db")).unwrap();
    let rows = |sql: &str| -> Vec<String> {
        db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    assert_eq!(
        rows(
            "SELECT concat_ws('|', fact_id, content, category, tags, trust_score, retrieval_count, helpful_count)
             FROM facts WHERE datetime(created_at) = created_at AND updated_at NOTNULL AND hrr_vector ISNULL"
        ),
        ["1|Builds use Bazel|tool|ci,build|0.5|1|0", "2|likes tea|user_pref||0.5|0|0"]
    );
    assert_eq!(rows("SELECT content FROM facts_fts WHERE facts_fts MATCH 'bazel'"), ["Builds use Bazel"]);

    db.execute_batch(
        "DELETE FROM facts WHERE fact_id = 1;
         WITH n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 50)
         INSERT INTO facts (content, tags) SELECT 'Builds use Buck ' || i, NULL FROM n",
    )
    .unwrap();
    let told = transcript_of_new_session(&world, direct("owner", "what do builds use?")).await;
    assert!(told.matches("Builds use Buck").count() == 5 && !told.contains("Bazel"), "{told}");
}
