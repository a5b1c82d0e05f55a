//! The screens tell of a message, a run and the usage what the command line does.

use hermes_adapter::Media;
use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, dashboard::Visitor, direct, mention, service::Fault, with_file};

async fn started() -> (World, Visitor) {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start_with_dashboard().await;
    let operator = world.signed_in_operator().await;
    (world, operator)
}

#[tokio::test]
async fn an_answer_that_has_not_arrived_is_never_green() {
    let (world, operator) = started().await;
    world.fail_sends([Some(Fault::ServerError); 1000]);
    world.say("Q1");
    world.platform().attempted("A1").await;
    for path in ["/messages", "/messages?show=problems", "/messages/1"] {
        assert!(operator.screen(path).await.contains(r#"tag pending">answered, but not delivered"#), "{path}");
    }
    operator.shows("/", "has not arrived yet").await;
}

#[tokio::test]
async fn a_message_keeps_its_words_when_it_is_merged_or_stopped_and_a_file_has_its_name() {
    let (world, operator) = started().await;
    world.model.hold("Q1");
    world.say("Q1");
    world.model.asked("Q1").await;
    world.say("stopped walrus");
    world.tell("/stop", "Stopped").await;
    assert!(operator.screen("/messages?q=stopped+walrus").await.contains(r#"dir="auto">stopped walrus"#));

    world.model.hold("Q2");
    world.say("Q2");
    world.model.asked("Q2").await;
    world.say("/queue first");
    world.say("/queue merged walrus Q3");
    operator.shows("/messages", "merged walrus").await;
    world.model.release();
    world.shows("owner", "A3").await;
    assert_eq!(operator.screen("/messages?q=merged+walrus").await.matches("<li id=\"trace-").count(), 2);

    world.tell(with_file(direct("owner", ""), Media::File, "季度报告.txt", b"text"), "ok").await;
    assert!(operator.screen("/messages").await.contains(r#"dir="auto">季度报告.txt<"#));
}

#[tokio::test]
async fn runs_hide_no_message_and_a_list_says_that_it_goes_on() {
    let (world, operator) = started().await;
    world.service().name_group("team", "Night shift");
    world.ask(mention("member", "Q1")).await;
    let sql = "WITH RECURSIVE ids (id) AS (SELECT 10 UNION ALL SELECT id + 1 FROM ids WHERE id < 40)
               INSERT INTO traces (id, received_at, sender, name, chat, job, outcome)
               SELECT id, (SELECT max(received_at) FROM traces) + id, 'cli:local', 'watch', '', 'abc', '\"silent\"' FROM ids";
    world.tables().change(sql);
    for path in ["/messages", "/messages?q=night", "/messages?q=q1"] {
        assert!(operator.screen(path).await.contains("Telegram #Night shift"), "{path}");
    }
    let count = async |path| operator.screen(path).await.matches("<li id=\"trace-").count();
    assert_eq!([count("/messages?show=runs").await, count("/messages?show=runs&page=2").await], [25, 6]);
    assert!(operator.screen("/messages?show=runs").await.contains("?show=runs&amp;page=2"));
}

#[tokio::test]
async fn a_request_says_who_has_asked_and_in_which_chat() {
    let mut world = World::with_home_chat(Feishu::default()).await;
    world.service().name_group("team", "产品群");
    world.start_with_dashboard().await;
    let operator = world.signed_in_operator().await;
    world.say(mention("stranger", "hello"));
    let html = operator.shows("/people", "<bdi>stranger</bdi>").await;
    assert!(html.contains("asks to be let in") && html.contains("#产品群"), "{html}");
}

#[tokio::test]
async fn a_job_names_its_zone_and_a_run_that_was_skipped_or_is_under_way_shows_as_that() {
    let (world, operator) = started().await;
    world.job("news", "every day at 9am", "Q1", &["--timezone", "Europe/Berlin"]).await;
    let id = world.tables().texts("SELECT id FROM jobs").remove(0);
    assert!(operator.screen("/jobs").await.contains("09:00 Europe&#x2f;Berlin"));
    operator.change(&format!("/jobs/{id}/skip"), &[]).await;
    assert!(operator.screen("/jobs").await.contains(r#"tag pending">skipped"#));
    world.model.hold("Q1");
    operator.change(&format!("/jobs/{id}/run"), &[]).await;
    operator.shows("/jobs", r#"tag pending">running"#).await;
}

#[tokio::test]
async fn usage_puts_the_costliest_first_and_sums_up_the_rest() {
    let (world, operator) = started().await;
    let today = jiff::Timestamp::now().in_tz("Asia/Shanghai").unwrap().date();
    for number in 1..=30 {
        let (tokens, cost) = if number == 30 { (1, 27.0) } else { (1000, 0.5) };
        let row = format!("'{today}', 'telegram:{number}', '', '', 'm', 'answer', 1, {tokens}, 0, 0, {cost}, 0, 0.0");
        world.tables().change(&format!("INSERT INTO usage VALUES ({row})"));
    }
    let html = operator.screen("/usage?by=person").await;
    let first = html.split_once(r#"<li class="share">"#).unwrap().1.split("</li>").next().unwrap();
    assert!(first.contains("telegram:30") && first.contains("$27.00"), "{first}");
    assert!(["$41.50", "5 more</bdi></strong><b>$2.50"].iter().all(|part| html.contains(part)), "{html}");
}

#[tokio::test]
async fn what_cannot_be_read_is_named_and_the_rest_is_shown() {
    let (world, operator) = started().await;
    world.write("memories/USER.md", encoding_rs::GBK.encode("用户喜欢喝不加糖的美式咖啡，住在上海").0);
    std::fs::create_dir(world.home().join("memories/MEMORY.md")).unwrap();
    world.write("skills/broken/SKILL.md", "---\nname: [\n---\n");
    world.write("config.yaml", "budgets: {overall: {tokens: plenty}}\n");
    let memory = operator.screen("/memory").await;
    assert!(memory.contains("美式咖啡") && memory.contains("cannot read"), "{memory}");
    operator.shows("/skills", "A skill cannot be used").await;
    let overview = operator.shows("/", "plenty").await;
    assert!(overview.contains("notes cannot be read") && overview.contains("One skill cannot be used"));
}

#[tokio::test]
async fn an_edit_of_a_job_changes_only_what_was_edited_and_a_preview_nothing() {
    let (world, operator) = started().await;
    world.job("news", "every 9h", "Q1", &[]).await;
    let id = world.tables().texts("SELECT id FROM jobs").remove(0);
    world.cli(&["cron", "skip", &id]).await;
    let (path, next) = (format!("/jobs/{id}/edit"), || world.tables().numbers("SELECT next_run FROM jobs"));
    let (before, version) = (next(), operator.version(&path).await);
    let form = |schedule, prompt| {
        let kept = [("id", id.as_str()), ("version", &version), ("name", "news"), ("timezone", "Asia/Shanghai")];
        [&kept[..], &[("deliver", "all"), ("schedule", schedule), ("prompt", prompt)]].concat()
    };
    let preview = operator.change("/jobs/preview", &form("every monday at 7:15", "Q1")).await;
    assert_eq!(preview["html"].as_str().unwrap().matches("07:15 <small>Mon").count(), 5, "{preview}");
    operator.change(&path, &form("every 9 hours", "Q2")).await;
    assert_eq!((next(), world.tables().count("runs")), (before, 1));
    assert_eq!(operator.post(&path, &form("every 9 hours", "Q3")).await.0, 409);
    assert!(operator.screen(&format!("/jobs/{id}")).await.contains(">Q2<"));
}
