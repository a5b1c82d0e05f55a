//! A file that comes with a message is read, and one that cannot be read costs only one sentence.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    files::{PNG, pdf, pdf_text, xlsx, zip},
    model::Reply,
    service::Media,
    with_file,
};
use serde_json::json;

use super::{assert_holds, jpeg, member_calls, path_in, receive};

#[tokio::test]
async fn a_members_documents_are_read() {
    let world = World::started(Telegram::default()).await;
    let word = "<document><p><r><t>预算 &amp; </t></r><r><t>计划</t></r></p>\
                <tbl><tr><tc><p><t>a</t></p></tc><tc><p><t>b</t></p></tc></tr></tbl></document>";
    let documents = [
        ("a.pdf", pdf(&[(&pdf_text(50, 700, "Net profit 4242"), "")]), "> [Page 1]\n> Net profit 4242\n"),
        ("b.docx", zip(&[("word/document.xml", word)]), "> 预算 & 计划\n> a\tb\n"),
        ("d.csv", encoding_rs::GBK.encode("季度,利润\r\n一,7\r\n").0.into(), "> 季度,利润\n> 一,7\n"),
        ("e.txt", b"\xff\xfeh\0i\0".into(), "> hi\n"),
    ];
    for (number, (name, bytes, text)) in (1..).zip(documents) {
        let marker = format!("Q{number}");
        world.ask(with_file(direct("member", &marker), Media::File, name, &bytes)).await;
        let transcript = world.model.last(&marker).transcript();
        assert!(transcript.contains(text), "{name}: {transcript}");
    }
}

#[tokio::test]
async fn a_member_reads_on_in_their_own_document_and_in_nobody_elses() {
    let world = World::started(Telegram::default()).await;
    let long = format!("{}结论", "字".repeat(7000));
    world.ask(with_file(direct("owner", "Q1"), Media::File, "owners.txt", b"the owner's figures")).await;
    world.ask(with_file(direct("member", "Q2"), Media::File, "long.txt", long.as_bytes())).await;
    assert!(!world.model.last("Q2").transcript().contains("结论"));
    let [theirs, own] = ["Q1", "Q2"].map(|marker| path_in(&world.model.last(marker)));
    let roundabout = format!("../../{}", theirs.rsplit_once("/files/").unwrap().1);
    world.model.use_tools([
        ("Q3", "read_document", json!({"path": own, "offset": 6000})),
        ("Q4", "read_document", json!({"path": theirs})),
        ("Q5", "read_document", json!({"path": roundabout})),
    ]);
    for (marker, result) in [("Q3", "结论"), ("Q4", "no file of this chat"), ("Q5", "no file of this chat")] {
        world.ask(direct("member", marker)).await;
        assert!(world.model.result(marker).contains(result), "{}", world.model.result(marker));
    }
}

#[tokio::test]
async fn a_bad_file_gets_one_sentence_and_the_rest_is_answered() {
    let world = World::started(Telegram::default()).await;
    let mut bomb = jpeg(8, 8);
    let frame = bomb.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    bomb[frame + 5..frame + 9].fill(0xf0);
    let endless = format!("{}{}", "<p>".repeat(500_000), "</p>".repeat(500_000));
    let files = [
        ("huge.txt", vec![b'x'; (20 << 20) + 1], "too large"),
        ("cut.png", PNG[..30].into(), "damaged"),
        ("bomb.jpg", bomb, "damaged"),
        ("cut.pdf", b"%PDF-1.4 and no more".into(), "damaged"),
        ("deep.docx", zip(&[("word/document.xml", &endless)]), "damaged"),
        ("tool.exe", b"MZ\0\0\xff".into(), "send it as"),
    ];
    for (number, (name, bytes, reason)) in (1..).zip(files) {
        world.ask(with_file(direct("member", &format!("Q{number}")), Media::File, name, &bytes)).await;
        let told: Vec<_> = world.sent_to("member").into_iter().filter(|message| message.text.contains(name)).collect();
        assert!(told.len() == 1 && told[0].text.contains(reason), "{name}: {told:#?}");
    }
    assert!(
        world.service().read(|state| !state.downloads.contains(&1)),
        "what is known to be too large is not fetched"
    );
}

#[tokio::test]
async fn a_conversation_that_starts_with_a_file_is_listed_by_the_files_name() {
    let world = World::started(Telegram::default()).await;
    world.model.script(|_| Reply::text("Read."));
    world.tell(with_file("".into(), Media::File, "季度报告.txt", b"figures"), "Read.").await;
    assert_eq!(world.json(&["sessions", "list"]).await[0]["preview"], "季度报告.txt");
}

#[tokio::test]
async fn a_long_sheet_is_cut_between_rows_and_the_model_is_told_of_the_rest() {
    let world = World::started(Telegram::default()).await;
    let rows: String = (1..=400).map(|number| format!("\n华东|客户{number}|@46357|完")).collect();
    let file = xlsx(&[("12月", &format!("区域|客户|日期|状态{rows}"), &[]), ("目标", "区域|目标\n华东|9", &[])]);
    let path = receive(&world, "member", "Q1", "12月销售.xlsx", &file).await;
    let shown = world.model.last("Q1").transcript();
    assert_holds(&shown, &["\"12月\" has 401 rows, \"目标\" has 2 rows", "query_table", "2026-12-01\t完\n> [It has"]);

    let offset: usize = shown.split_once("offset=").unwrap().1.split('.').next().unwrap().parse().unwrap();
    let next_row = format!(">\n华东\t客户{}\t", shown.matches("\t完").count() + 1);
    for offset in [offset, offset + 5] {
        let rest = member_calls(&world, "read_document", json!({"path": path, "offset": offset})).await;
        assert_holds(&rest, &[&next_row, "[Sheet 目标]"]);
    }
}

#[tokio::test]
async fn a_file_is_found_by_its_name_unless_two_have_it_and_one_that_an_older_version_stored_opens() {
    let world = World::started(Telegram::default()).await;
    let path = receive(&world, "member", "Q1", "plan.txt", b"quince").await;
    receive(&world, "member", "Q2", "twice.txt", b"first").await;
    receive(&world, "member", "Q3", "twice.txt", b"second").await;
    let older = format!("{}/received/983d1286-old.txt", path.rsplit_once("/received/").unwrap().0);
    std::fs::write(&older, "damson").unwrap();
    for (path, result) in [("plan.txt", "quince"), ("twice.txt", "give the whole path"), (&older, "damson")] {
        assert_holds(&member_calls(&world, "read_document", json!({"path": path})).await, &[result]);
    }
}
