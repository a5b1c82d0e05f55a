//! `query_table` computes over a member's spreadsheet, within limits, and reaches nothing else.

use std::{fs, os::unix::fs::symlink, path::Path};

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, files::xlsx};
use serde_json::json;

use super::{assert_holds, files, member_calls, receive};

async fn with_sales() -> (World, String) {
    let mut world = World::on(Telegram::default()).await;
    world.lift_rate_limits();
    world.start().await;
    let rows: String = (1..=400).map(|number| format!("\n{}|{number}.01", ["华东", "华北"][number % 2])).collect();
    let file = xlsx(&[("12月", &format!("区域|金额{rows}\n合计|80204"), &[]), ("目标", "区域|目标\n华东|9", &[])]);
    let path = receive(&world, "member", "Q1", "12月销售.xlsx", &file).await;
    (world, path)
}

async fn query(world: &World, path: &str, sql: &str) -> String {
    member_calls(world, "query_table", json!({"path": path, "sql": sql})).await
}

#[tokio::test]
async fn a_member_gets_sums_over_four_hundred_rows_without_a_shell() {
    let (world, path) = with_sales().await;
    assert!(!world.model.last("Q1").tools().contains(&"query_table"), "it is deferred");
    assert_holds(&member_calls(&world, "tool_search", json!({"query": "sum spreadsheet"})).await, &["query_table:"]);
    let sums = query(&world, &path, "-- by region; all\nSELECT 区域, sum(金额) FROM \"12月\" GROUP BY 1;").await;
    assert_holds(&sums, &["华东\t40202\n华北\t40002\n", "\"12月\" has 400 rows", "row 402 (合计 | 80204)"]);
}

#[tokio::test]
async fn the_tables_are_shown_when_asked_for_and_when_a_query_is_wrong() {
    let (world, path) = with_sales().await;
    let tables = ["\"12月\" (400 rows)", "\"目标\" (1 row)", "\"区域\" text, \"金额\" number\n华北\t1.01"];
    assert_holds(&member_calls(&world, "query_table", json!({"path": path})).await, &tables);
    let wrong = query(&world, &path, r#"SELECT sum("销售额") FROM "12月""#).await;
    assert_holds(&wrong, &["Error", "no such column"]);
    assert_holds(&wrong, &tables);
}

#[tokio::test]
async fn a_query_changes_nothing_and_opens_no_other_file() {
    let (world, path) = with_sales().await;
    let (database, new) = (world.home().join("hermes.db"), world.workdir().join("new.db"));
    let before = fs::read(&path).unwrap();
    for (sql, refusal) in [
        (format!("ATTACH '{}' AS other", database.display()), "only a SELECT"),
        (format!("/* select */ VACUUM INTO '{}'", new.display()), "only a SELECT"),
        ("PRAGMA temp_store = FILE".into(), "only a SELECT"),
        ("WITH a AS (SELECT 1) DELETE FROM 目标".into(), "only a SELECT"),
        (format!("SELECT ';'; PRAGMA temp_store_directory = '{}'", new.display()), "one statement"),
        ("SELECT $a('); PRAGMA temp_store = FILE; --')".into(), "no parameters"),
        (format!("SELECT load_extension('{}')", new.display()), "not authorized"),
        (format!("SELECT readfile('{}')", database.display()), "no such function"),
    ] {
        assert_holds(&query(&world, &path, &sql).await, &["Error", refusal]);
    }
    assert!(!new.exists() && fs::read(&path).unwrap() == before);
}

#[tokio::test]
async fn a_query_is_bounded_in_time_memory_and_output() {
    const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    let (world, path) = with_sales().await;
    for (sql, limit) in [
        (format!("{ENDLESS} SELECT count(*) FROM n"), "more than 10 seconds"),
        (format!("{ENDLESS} SELECT i, zeroblob(500000) FROM n ORDER BY -i"), "more than 256 MiB"),
        ("SELECT zeroblob(900000000)".into(), "too big"),
        ("SELECT * FROM \"12月\"".into(), "400 rows, of which 200 are shown"),
        ("SELECT hex(zeroblob(9000)) FROM \"12月\"".into(), "400 rows, of which 31 are shown"),
    ] {
        let result = query(&world, &path, &sql).await;
        assert_holds(&result, &[limit]);
        assert!(result.chars().count() < 20_000);
    }
}

#[tokio::test]
async fn a_query_is_bounded_in_time_within_one_row() {
    let (world, path) = with_sales().await;
    let slow = "length(replace(printf('%.*c', 1000000, 'a'), printf('%.*c', 500000, 'a') || 区域, ''))";
    let sql = format!("SELECT {} FROM 目标", [slow; 100].join(" + "));
    assert_holds(&query(&world, &path, &sql).await, &["more than 10 seconds"]);
}

#[tokio::test]
async fn a_member_queries_and_exports_no_file_outside_their_scope() {
    let (world, own) = with_sales().await;
    let private = b"name,salary\nquince,4242\n";
    let owners = receive(&world, "owner", "Q2", "salaries.csv", private).await;
    let (in_home, on_host) = (world.home().join("private.csv"), world.workdir().join("private.csv"));
    [&in_home, &on_host].into_iter().for_each(|path| fs::write(path, private).unwrap());
    let own_folder = Path::new(&own).parent().unwrap();
    symlink(&owners, own_folder.join("link.csv")).unwrap();
    symlink(Path::new(&owners).parent().unwrap(), own_folder.with_file_name("linked")).unwrap();
    for path in [
        &owners,
        "salaries.csv",
        &format!("../../{}", owners.rsplit_once("/files/").unwrap().1),
        in_home.to_str().unwrap(),
        "../../../private.csv",
        on_host.to_str().unwrap(),
        "~/work/private.csv",
        own_folder.join("link.csv").to_str().unwrap(),
        "link.csv",
        "linked/salaries.csv",
    ] {
        let export = json!({"name": "out.csv", "source": path, "sheets": [{"sql": "SELECT * FROM data"}]});
        for result in
            [query(&world, path, "SELECT * FROM data").await, member_calls(&world, "write_document", export).await]
        {
            assert!(result.contains("no file of this chat") && !result.contains("quince"), "{path}: {result}");
        }
    }
    world.all_sent().await;
    assert_eq!(files(&world), []);
}

#[tokio::test]
async fn an_owner_queries_a_file_of_the_host() {
    let world = World::empty().await;
    fs::write(world.workdir().join("costs.csv"), "item,cost\ntea,3.5\nrice,4\n").unwrap();
    let result = world.call("query_table", json!({"path": "costs.csv", "sql": "SELECT sum(cost) FROM data"})).await;
    assert_holds(&result, &["\n7.5\n"]);
}
