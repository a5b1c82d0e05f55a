//! Takes a picture of every screen, empty and with made-up data, for a person to look at. They go to
//! `target/screenshots`, and the manual's are chosen from there.

use std::path::Path;

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    browser::{Browser, DESKTOP, Device, PHONE},
    direct,
    files::skill_file,
    mention,
    model::Reply,
    service::Fault,
};
use serde_json::json;

const SCREENS: &str = "/ /more /chat /chat/sessions /messages /outbox /people /budgets /jobs /jobs/new /memory /skills /usage \
                       /settings /settings/model /settings/platforms/feishu /settings/platforms/slack /settings/sign-ins \
                       /settings/audit /sign-in /nowhere";

/// What is said and stored, in one language.
struct Story {
    language: &'static str,
    group: &'static str,
    jobs: [[&'static str; 3]; 3],
    /// The first is asked in the dashboard, and the last answer is not delivered.
    questions: [&'static str; 5],
    answer: &'static str,
    notes: [&'static str; 2],
}

const ENGLISH: Story = Story {
    language: "en-US",
    group: "Product team",
    jobs: [
        ["Morning news", "every weekday at 8:30", "Sum up the five main stories in technology."],
        ["Weekly report", "every friday at 17:00", "Remind the team to hand in their reports."],
        ["Disk check", "every 6h", "Tell me if a disk is over 90% full."],
    ],
    questions: [
        "How full is the disk?",
        "Translate the release notes into Chinese",
        "What did we decide about the launch date?",
        "Remove the old build folder",
        "Draft a reply to the supplier",
    ],
    answer: "There is **plenty of room**.\n\n| Disk | Used | Free |\n|-|-|-|\n| `/` | 41% | 148 GB |\n| `/data` | 73% | 270 GB |\n\n\
             At this rate `/data` lasts about five months.",
    notes: [
        "Deploys go out on Tuesdays:\n  1. run the tests\n  2. tag the release",
        "Prefers short answers, and black coffee.",
    ],
};

const CHINESE: Story = Story {
    language: "zh-CN",
    group: "产品群",
    jobs: [
        ["科技早报", "每个工作日早上8点半", "汇总今天最重要的五条科技新闻。"],
        ["周报提醒", "每周五下午5点", "提醒大家提交周报。"],
        ["磁盘检查", "每6小时", "如果有磁盘超过 90% 就告诉我。"],
    ],
    questions: [
        "磁盘还剩多少空间？",
        "把发布说明翻译成英文",
        "上线日期最后定的是哪天？",
        "删掉旧的构建目录",
        "给供应商起草一封回信",
    ],
    answer: "空间**还很充裕**。\n\n| 磁盘 | 已用 | 剩余 |\n|-|-|-|\n| `/` | 41% | 148 GB |\n| `/data` | 73% | 270 GB |\n\n\
             按现在的速度，`/data` 还能用五个月左右。",
    notes: ["每周二发布：\n  1. 跑测试\n  2. 打标签", "喜欢简短的回答，喝美式咖啡。"],
};

#[tokio::test]
#[ignore = "it takes pictures"]
async fn take_screenshots() {
    for story in [&ENGLISH, &CHINESE] {
        let mut world = World::with_home_chat(Feishu::default()).await;
        world.add(Telegram::default()).await;
        world.service().name_group("team", story.group);
        world.start_with_dashboard().await;
        let mut browser = world.browser(Device { language: story.language, ..PHONE }).await;
        let mut paths: Vec<_> = SCREENS.split(' ').map(String::from).collect();
        photograph(&mut browser, story, "empty", &paths).await;
        paths.extend(fill(&world, story).await);
        photograph(&mut browser, story, "full", &paths).await;
    }
}

/// Gives the addresses of the screens that exist only now.
async fn fill(world: &World, story: &'static Story) -> Vec<String> {
    let [in_dashboard, in_private, in_group, risky, undelivered] = story.questions;
    world.model.script(move |call| match (call.user_message(), call.tool_result()) {
        (asked, None) if asked.contains(in_dashboard) => {
            Reply::Tools(vec![("terminal", json!({"command": "df -h /"}))])
        }
        (asked, None) if asked.contains(risky) => Reply::Tools(vec![("terminal", json!({"command": "rm -rf build"}))]),
        _ => Reply::text(story.answer),
    });
    world.write("config.yaml", "budgets:\n  overall: {dollars: 5, tokens: 2M}\n  per_member: {tokens: 200k}\n");
    world.write("memories/MEMORY.md", story.notes[0]);
    world.write("memories/USER.md", story.notes[1]);
    for steps in ["1. Run the tests.", "1. Run the tests.\n2. Tag the release."] {
        world.write("learnt/pending/deploy/SKILL.md", skill_file("deploy", "Ship the web site", steps));
        world.cli(&["skills", "history", "deploy"]).await;
    }
    for [name, schedule, prompt] in story.jobs {
        world
            .job(name, schedule, prompt, &["--deliver", &format!("{},{}", world.target("owner"), world.target("team"))])
            .await;
    }
    world.cli(&["cron", "run", story.jobs[0][0]]).await;
    world.cli(&["cron", "pause", story.jobs[2][0]]).await;
    world.tell(direct("owner", in_private), "148").await;
    world.tell(mention("member", in_group), "148").await;
    world.platform().pairing_code("stranger").await;
    world.tell(direct("owner", risky), "rm -rf").await;
    let operator = world.signed_in_operator().await;
    let chat = operator.say(in_dashboard).await;
    operator.shows(&chat, "148").await;
    world.fail_sends([Some(Fault::Forbidden)]);
    world.say(direct("member", undelivered));
    operator.shows("/outbox", "failed-").await;

    // A write has the gateway store what its last calls have used.
    operator.change("/jobs/preview", &[("schedule", "every 9h")]).await;
    world.tables().change("DELETE FROM usage");
    let sql = format!(
        "WITH RECURSIVE n (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 89), use AS (SELECT n, 9 + n * n * 7 % 31 AS calls FROM n)
         INSERT INTO usage SELECT date('now', '+8 hours', -(n / 3) || ' days'), iif(n % 3, '{}', '{}'), '', '',
             iif(n % 3 = 2, 'anthropic/claude-sonnet', 'deepseek/deepseek-chat'), 'answer' || n, calls, calls * 4100, calls * 3200,
             calls * 260, calls * iif(n % 3 = 2, 0.021, 0.004), 0, 0.0 FROM use",
        world.platform().person("owner"),
        world.platform().person("member")
    );
    world.tables().change(&sql);
    world.tables().change(
        "UPDATE budget_usage SET (dollars, tokens) = (SELECT sum(cost), sum(input + output) FROM usage
                                                     WHERE usage.day = budget_usage.day) WHERE budget LIKE '%overall%'",
    );
    let job = world.tables().texts("SELECT job FROM runs").remove(0);
    let trace = world.tables().numbers("SELECT trace FROM deliveries WHERE failure IS NOT NULL")[0];
    let fixed = ["/skills/deploy", "/skills/deploy/edit", "/skills/deploy/versions/2"].map(String::from);
    [chat, format!("/messages/{trace}"), format!("/jobs/{job}"), format!("/jobs/{job}/edit")]
        .into_iter()
        .chain(fixed)
        .collect()
}

async fn photograph(browser: &mut Browser, story: &Story, state: &str, paths: &[String]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/screenshots");
    let devices = [("320", PHONE), ("390-dark", Device { width: 390, is_dark: true, ..PHONE }), ("desktop", DESKTOP)];
    for (name, device) in devices {
        browser.change_to(Device { language: story.language, ..device }).await;
        for (number, path) in paths.iter().enumerate() {
            browser.open(path).await;
            let screen = path.split('/').nth(1).unwrap();
            let file = folder.join(format!("{}-{state}-{name}/{number:02}-{screen}.png", story.language));
            browser.screenshot(&file).await;
        }
    }
}
