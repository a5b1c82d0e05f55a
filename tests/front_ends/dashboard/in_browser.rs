//! Each screen's main task in Chromium, with the result checked in the gateway.

use std::fs;

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    Platform, World,
    browser::{Browser, DESKTOP, Device, PHONE},
    direct, eventually,
    files::{PNG, skill_file},
    mention,
    model::{KEY, Model, Reply},
    service::Fault,
};
use serde_json::json;

async fn started(device: Device) -> (World, Browser) {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start_with_dashboard().await;
    let browser = world.browser(device).await;
    (world, browser)
}

async fn say(browser: &mut Browser, text: &str) {
    browser.is_idle().await;
    browser.type_into("Write a message", text).await;
    browser.press("Send").await;
}

/// An answer's words are streamed ahead of the screen that has its calls and files. This waits for that screen.
async fn sees_answer(browser: &mut Browser, text: &str) {
    let is_stored = format!("[...document.querySelectorAll('.assistant')].some(it => it.innerText.includes('{text}'))");
    browser.until(&format!("{is_stored} && !document.querySelector('.working')")).await;
}

#[tokio::test]
async fn overview_and_people_follow_a_request_live_and_an_owner_decides_on_it() {
    let (world, mut browser) = started(PHONE).await;
    browser.sees("Nothing needs your attention").await;
    world.platform().pairing_code("stranger").await;
    browser.follow("One person asks to be let in").await;
    let row = format!("person-{}", world.platform().person("stranger"));
    browser.press_within(&row, "Let in").await;
    browser.lacks("asks to be let in").await;
    world.ask(direct("stranger", "Q1")).await;

    browser.press_within(&row, "Make owner").await;
    browser.agree("Cancel").await;
    assert!(!world.platform().is_owner("stranger").await);
    browser.press_within(&row, "Remove").await;
    browser.agree("Remove").await;
    browser.sees("removed").await;
    assert_eq!(world.json(&["pairing", "list"]).await["removed"], json!([world.platform().person("stranger")]));

    browser.press("Budgets").await;
    browser.type_into("Dollars", "$5").await;
    browser.press_within("budget-overall", "Save").await;
    browser.sees("test-model has no price").await;
    browser.type_into("Tokens", "plenty").await;
    browser.press_within("budget-overall", "Save").await;
    browser.sees("budgets.overall.tokens").await;
    browser.type_into("Tokens", "20万").await;
    browser.press_within("budget-overall", "Save").await;
    browser.sees("of 200k tokens").await;
    assert!(world.read("config.yaml").contains("tokens: 200000"));

    world.model.use_tools([("Q2", "terminal", json!({"command": "rm -rf old"}))]);
    fs::create_dir(world.workdir().join("old")).unwrap();
    world.say("Q2");
    browser.open("/people").await;
    browser.sees("rm -rf old").await;
    browser.press("Allow once").await;
    world.shows("owner", "A2").await;
    assert!(!world.workdir().join("old").exists());
}

#[tokio::test]
async fn chat_streams_shows_calls_and_files_asks_for_approval_stops_and_is_found_again() {
    let (world, mut browser) = started(PHONE).await;
    browser.press("Chat").await;
    let reply = world.model.stream_reply();
    say(&mut browser, "a walrus Q1").await;
    reply.write("The **first** part, ");
    browser.until("document.querySelector('.prose strong')?.textContent == 'first'").await;
    reply.finish("then\n\n| a | b |\n|-|-|\n| 1 | 2 |");
    browser.until("document.querySelector('.assistant td') && !document.querySelector('.working')").await;

    fs::create_dir(world.workdir().join("old")).unwrap();
    let document = json!({"name": "plan.docx", "content": "# Plan"});
    world.model.use_tools([("Q2", "terminal", json!({"command": "rm -rf old"})), ("Q4", "write_document", document)]);
    say(&mut browser, "Q2").await;
    browser.press("Allow once").await;
    sees_answer(&mut browser, "A2").await;
    browser.sees("terminal rm -rf old").await;
    assert!(!world.workdir().join("old").exists() && world.sent_to("owner").is_empty());

    for (name, bytes, marker) in [("笔记.txt", "the tide turns at noon".as_bytes(), "3"), ("dot.png", PNG, "5")] {
        fs::write(world.workdir().join(name), bytes).unwrap();
        browser.attach(&world.workdir().join(name)).await;
        say(&mut browser, &format!("Q{marker}")).await;
        sees_answer(&mut browser, &format!("A{marker}")).await;
    }
    assert!(world.model.last("Q3").transcript().contains("the tide turns at noon"));
    assert_eq!(world.model.last("Q5").pictures().len(), 1);
    browser.until("document.querySelector('.user img').naturalWidth == 1").await;
    say(&mut browser, "Q4").await;
    sees_answer(&mut browser, "A4").await;
    let start =
        "fetch(document.querySelector('.tool a').href).then(file => file.text()).then(text => text.slice(0, 2))";
    assert_eq!(browser.evaluate(start).await, "PK");

    let reply = world.model.stream_reply();
    say(&mut browser, "Q6").await;
    world.model.asked("Q6").await;
    browser.press("Stop").await;
    reply.cancelled().await;
    browser.sees("Stopped").await;

    browser.press("Back").await;
    browser.type_into("Search what was said", "walrus").await;
    browser.key("Enter").await;
    browser.until("location.search == '?q=walrus'").await;
    browser.follow("walrus").await;
    browser.press("Delete").await;
    browser.agree("Delete").await;
    browser.sees("There are no chats yet").await;
    assert_eq!(world.tables().count("messages"), 0);
}

#[tokio::test]
async fn messages_finds_an_answer_that_failed_says_why_and_sends_it_again_or_drops_it() {
    let (world, mut browser) = started(DESKTOP).await;
    world.ask(direct("member", "something else Q1")).await;
    world.fail_sends([Some(Fault::Forbidden); 2]);
    world.say(direct("member", "a walrus Q2"));
    browser.sees("One message was not delivered").await;
    world.service().change(|state| state.faults.clear());

    browser.open("/messages").await;
    browser.type_into("Person, chat or words", "WALRUS").await;
    browser.key("Enter").await;
    browser.lacks("something else").await;
    browser.follow("answered, but not delivered").await;
    browser.sees("Forbidden").await;
    browser.press_twice("Send again").await;
    browser.lacks("not delivered").await;
    assert_eq!(world.answers("member"), [1, 2]);

    world.fail_sends([Some(Fault::Forbidden); 2]);
    world.say(direct("member", "Q3"));
    browser.open("/outbox").await;
    browser.press("Drop").await;
    browser.agree("Drop").await;
    browser.sees("No message has failed").await;
    assert_eq!((world.json(&["outbox"]).await, world.answers("member")), (json!([]), vec![1, 2]));
    browser.open("/messages?show=problems").await;
    browser.sees("Q3").await;
}

#[tokio::test]
async fn jobs_makes_one_from_a_sentence_shows_its_runs_first_and_runs_pauses_edits_and_deletes_it() {
    let (world, mut browser) = started(Device { language: "zh-CN", ..PHONE }).await;
    let filled_in = json!({"action": "create", "schedule": "每周一早上8点半", "prompt": "汇总新闻 Q1", "name": "周报"});
    world.model.use_tools([("发给我", "cronjob", filled_in)]);
    browser.press("定时任务").await;
    browser.press("新建任务").await;
    browser.type_into("用一句话说", "每周一早上八点半把新闻发给我").await;
    browser.press("帮我填好").await;
    browser.sees("08:30 周一").await;
    assert_eq!(world.tables().count("jobs"), 0);

    browser.lose_next_answer().await;
    browser.press("保存").await;
    browser.sees("网关没有响应").await;
    browser.press("保存").await;
    browser.sees("已经完成过了").await;
    assert_eq!(world.tables().count("jobs"), 1);

    browser.press("定时任务").await;
    browser.follow("周报").await;
    browser.press_twice("立即运行").await;
    browser.sees("已送达").await;
    assert_eq!((world.answers("owner"), world.tables().count("runs")), (vec![1], 1));
    browser.press_twice("暂停").await;
    browser.sees("恢复").await;
    assert_eq!(world.json(&["status"]).await["jobs"]["paused"], 1);

    browser.lose_next_answer().await;
    for button in ["恢复", "暂停", "恢复", "暂停"] {
        browser.press(button).await;
        browser.is_idle().await;
    }
    browser.sees("恢复").await;

    browser.press("编辑").await;
    browser.type_into("什么时候", "每天下午3点").await;
    browser.press("保存").await;
    browser.press("恢复").await;
    browser.sees("15:00 周日").await;
    assert!(world.cli(&["cron", "list"]).await.contains("15:00"));
    browser.press("删除").await;
    browser.agree("删除").await;
    browser.sees("还没有定时任务").await;
    assert_eq!(world.tables().count("jobs"), 0);
}

#[tokio::test]
async fn memory_is_corrected_and_erased_and_a_skill_is_kept_edited_compared_rolled_back_and_shared() {
    let (world, mut browser) = started(PHONE).await;
    world.write("memories/MEMORY.md", "Ada drinks tea");
    world.ask("Q1").await;
    browser.press("More").await;
    browser.press("Memory").await;
    browser.press("Correct").await;
    browser.type_into("Notes", "Ada drinks coffee").await;
    browser.press("Save").await;
    browser.sees("Add a note").await;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").system().contains("Ada drinks coffee"));
    browser.press("Erase").await;
    browser.agree("Erase").await;
    browser.sees("Nothing is remembered").await;
    assert_eq!(world.read("memories/MEMORY.md").trim(), "");

    let text = |step| skill_file("deploy", "Ship the site", step);
    world.write("learnt/pending/deploy/SKILL.md", text("Run make."));
    browser.open("/skills").await;
    browser.follow("Ship the site").await;
    browser.press("Keep").await;
    browser.sees("owners only").await;
    browser.press("Edit").await;
    browser.type_into("SKILL.md", &text("Run just.")).await;
    browser.press("Save").await;
    browser.follow("Version 2").await;
    browser.until("document.querySelector('del')?.textContent + document.querySelector('ins')?.textContent == '-Run make.+Run just.'").await;
    browser.press("Back").await;
    browser.follow("Version 1").await;
    browser.press("Roll back to this").await;
    browser.agree("Roll back to this").await;
    browser.press("Share").await;
    browser.agree("Share").await;
    browser.sees("for everybody").await;
    assert!(world.read("skills/deploy/SKILL.md").contains("Run make."));
}

#[tokio::test]
async fn usage_charts_what_the_gateway_has_counted_as_it_happens() {
    let (world, mut browser) = started(DESKTOP).await;
    world.model.script(Reply::priced);
    browser.press_within("sections", "Usage").await;
    browser.sees("Nothing was used").await;
    world.ask(direct("member", "Q1")).await;
    world.job("digest", "every 9h", "Q2", &[]).await;
    world.cli(&["cron", "run", "digest"]).await;
    world.cli(&["cron", "remove", "digest"]).await;
    browser.sees("$0.0200").await;
    assert_eq!(
        browser
            .evaluate("[...document.querySelectorAll('.bars rect')].filter(it => it.getAttribute('y') == '0%').length")
            .await,
        1
    );
    for (tab, name) in [("By person", "member"), ("By job", "digest"), ("By model", "custom/test-model")] {
        browser.press(tab).await;
        browser.sees(name).await;
    }
    assert!(world.cli(&["usage"]).await.contains("$0.0200"));
}

#[tokio::test]
async fn settings_keeps_an_edit_made_meanwhile_and_saves_a_model_and_a_platform_only_once_they_work() {
    let mut world = World::with_home_chat(Feishu::default()).await;
    let telegram = Platform::start(Telegram::default()).await;
    let mut variables = telegram.fake.env(&telegram.origin);
    let (_, token) = variables.remove(variables.iter().position(|(name, _)| *name == "TELEGRAM_BOT_TOKEN").unwrap());
    variables.into_iter().for_each(|(name, value)| world.set(name, value));
    world.start_with_dashboard().await;
    let mut browser = world.browser(PHONE).await;

    browser.open("/settings").await;
    browser.type_into("Persona", "You are a walrus.").await;
    world.write("SOUL.md", "You are a heron.");
    browser.press("Save").await;
    browser.sees("You are a heron.").await;
    assert_eq!(world.read("SOUL.md"), "You are a heron.");
    browser.is_idle().await;
    browser.press("Save").await;
    browser.sees("Saved.").await;
    assert_eq!(world.read("SOUL.md"), "You are a walrus.");

    let other = Model::start().await;
    browser.follow("test-model").await;
    browser.type_into("Model name", "a draft for the old provider").await;
    browser.choose("Provider", "Another OpenAI-compatible server").await;
    browser.type_into("Address", &format!("{}/v1", other.origin)).await;
    browser.type_into("A name for this server", "mine").await;
    browser.type_into("API key", "sk-the-other-key-0123").await;
    browser.type_into("Model name", "other-model").await;
    browser.press("Check and save").await;
    browser.sees("Incorrect API key").await;
    assert!(!world.home().join(".env").exists());
    browser.type_into("API key", KEY).await;
    browser.press("Check and save").await;
    browser.sees("is now the main one").await;
    browser.sees("other-model").await;
    world.ask("Q1").await;
    assert!(other.last("Q1").system().contains("You are a walrus."));
    assert_eq!(world.read(".env").trim(), format!("HERMES_MINE_API_KEY={KEY}"));

    browser.follow("other-model").await;
    browser.sees("List the models").await;
    assert_eq!(browser.evaluate("document.querySelector('[name=provider]').value").await, "mine");
    browser.press("Back").await;
    browser.follow("Telegram").await;
    browser.type_into("token", "1:wrong").await;
    browser.press("Check and save").await;
    browser.sees("TELEGRAM_BOT_TOKEN").await;
    assert!(!world.read(".env").contains("TELEGRAM"));
    browser.type_into("token", &token).await;
    browser.press("Check and save").await;
    browser.sees("The bot is @demo_bot").await;
    browser.until("document.querySelector('header .tag')?.textContent == 'connected'").await;
    telegram.pairing_code("stranger").await;
    let kept =
        browser.evaluate("document.documentElement.outerHTML + JSON.stringify(sessionStorage) + document.cookie").await;
    assert!(!kept.to_string().contains(&token) && !kept.to_string().contains("hermes-"));
}

#[tokio::test]
async fn it_says_when_the_gateway_is_away_keeps_what_was_typed_and_works_by_keyboard() {
    let (mut world, mut browser) = started(DESKTOP).await;
    for key in ["Tab", "Tab", "Tab", "Enter"] {
        browser.key(key).await;
    }
    browser.type_into("Write a message", "half a thought Q1").await;
    browser.open("/chat").await;
    world.kill().await;
    browser.sees("The gateway cannot be reached").await;
    browser.key("Enter").await;
    browser.sees("No answer came").await;
    world.start().await;
    browser.lacks("The gateway cannot be reached").await;
    world.model.hold("Q1");
    browser.key("Enter").await;
    assert!(world.model.asked("Q1").await.user_message().ends_with("half a thought Q1"));
    browser.until("document.querySelector('.working')").await;

    world.kill_and_restart().await;
    world.model.release();
    sees_answer(&mut browser, "A1").await;
    assert_eq!(
        browser.evaluate("[document.querySelectorAll('.user').length, document.activeElement.value]").await,
        json!([1, ""])
    );
    browser.open("/settings").await;
    browser.press("Sign out").await;
    browser.agree("Sign out").await;
    browser.sees("Send /dashboard").await;
    assert_eq!(world.tables().count("sign_ins"), 0);
}

#[tokio::test]
async fn peoples_text_stays_text_and_every_screen_fits_320_pixels_in_both_languages() {
    let (world, mut browser) = started(PHONE).await;
    let hostile = format!("<img src=x onerror=alert(1)>\"'{{{{ 6*7 }}}}</textarea><i>{}", "W".repeat(150));
    let answer = format!("A1 {hostile} [x](javascript:alert(1)) ![x](http://127.0.0.1:9/x.png)\n```\n{hostile}\n```");
    world.model.script(move |_| Reply::text(&answer));
    world.service().name_group("team", hostile.clone().leak());
    world.write("SOUL.md", &hostile);
    world.write("memories/MEMORY.md", &hostile);
    world.write("skills/odd/SKILL.md", skill_file("odd", "<i>odd</i>", &hostile));
    world.job(&hostile, "every 9h", &hostile, &[]).await;
    let job = world.tables().texts("SELECT id FROM jobs").remove(0);
    world.cli(&["cron", "run", &job]).await;
    world.tell(mention("member", &hostile), "A1").await;
    world.platform().pairing_code("stranger").await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.say(hostile.as_str());
    eventually("the failure", || (world.tables().count("outbox WHERE state = 'failed'") > 0).then_some(())).await;
    let operator = world.signed_in_operator().await;
    let chat = operator.say(&hostile).await;
    operator.shows(&chat, "A1").await;

    let fixed = "/ /more /chat /chat/sessions /messages /messages/2 /outbox /people /budgets /jobs /jobs/new /memory /skills \
                 /skills/odd /skills/odd/edit /skills/odd/versions/1 /usage?by=job /usage?by=chat /settings /settings/model \
                 /settings/platforms/feishu /settings/platforms/slack /settings/sign-ins /settings/audit /nowhere";
    let paths: Vec<_> =
        fixed.split(' ').map(String::from).chain([chat, format!("/jobs/{job}"), format!("/jobs/{job}/edit")]).collect();
    let look = "[document.documentElement.lang, document.documentElement.scrollWidth, \
                 document.querySelectorAll('main img, main i, [href^=javascript]').length, \
                 /dashboard-[a-z]|\\{\\$/.test(document.body.innerText), !!document.querySelector('.alone')]";
    for (language, tag) in [("en-GB", "en"), ("zh-TW", "zh-CN")] {
        browser.change_to(Device { language, ..PHONE }).await;
        for path in &paths {
            browser.open(path).await;
            assert_eq!(browser.evaluate(look).await, json!([tag, 320, 0, false, path == "/nowhere"]), "{path}");
        }
    }
}
