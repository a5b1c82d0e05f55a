//! How long a sum over a large spreadsheet takes.

use std::time::Instant;

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, direct, files::xlsx, service::Media, with_file};
use serde_json::json;

const ROWS: u64 = 100_000;

/// The time is that of the whole turn, in which the file is read anew.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn a_sum_over_a_hundred_thousand_rows() {
    let mut world = World::on(Telegram::default()).await;
    world.lift_rate_limits();
    world.start().await;
    let cents = |number: u64| number * 7919 % 1_000_000;
    let yuan = |cents: u64| (cents as f64 / 100.0).to_string();
    let total = yuan((0..ROWS).map(cents).sum());
    let sheet = |date: &str| {
        let row = |it: u64| {
            format!("{date}|华东|杭州茶叶贸易有限公司{}|SO-{it:06}|{}|{}\n", it % 997, it % 9, yuan(cents(it)))
        };
        format!("销售明细\n日期|区域|客户|订单号|数量|金额\n{}合计|||||{total}", (0..ROWS).map(row).collect::<String>())
    };
    let files = [
        ("sales.xlsx", xlsx(&[("data", &sheet("@46357"), &["A1:F1"])])),
        ("sales.csv", encoding_rs::GBK.encode(&sheet("2026/12/1").replace('|', ",")).0.into()),
    ];
    let mut markers = (1..).map(|number| format!("Q{number}"));
    for (name, bytes) in files {
        world.model.use_tools([]);
        world.ask(with_file(direct("member", &markers.next().unwrap()), Media::File, name, &bytes)).await;
        world.model.use_tools([("Q", "query_table", json!({"path": name, "sql": "SELECT sum(金额) FROM data"}))]);
        let mut times = Vec::new();
        for marker in markers.by_ref().take(3) {
            let began = Instant::now();
            world.ask(direct("member", &marker)).await;
            times.push(began.elapsed());
            assert!(world.model.result(&marker).contains(&format!("\n{total}\n")), "{}", world.model.result(&marker));
        }
        println!("{name}, {:.1} MB: {times:.2?}", bytes.len() as f64 / 1e6);
    }
}
