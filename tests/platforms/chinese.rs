//! In Chinese, setup and doctor hold no sentence in English.

use hermes_test_world::{World, chinese::assert_chinese, setup::choose_pasting, terminal::Terminal};

use crate::runner::promises;

promises! {
    setup_is_in_chinese_from_a_wrong_secret_to_the_last_line(People)
    doctor_is_in_chinese_with_a_sound_bot_and_with_a_wrong_secret()
}

/// How the simulated platforms refuse a secret, in their own words.
const REFUSALS: [&str; 3] = ["app secret invalid", "Invalid access token", "Invalid token"];

async fn setup_is_in_chinese_from_a_wrong_secret_to_the_last_line(mut world: World) {
    world.set("HERMES_LANGUAGE", "zh");
    let (platform, secret_variable) = (world.entry(), world.fake().secret_variable());
    world.env.remove(&world.platform().variable("ALLOWED_USERS"));
    let credentials: Vec<_> =
        platform.credentials.iter().map(|it| (it, world.env.remove(it.variable).unwrap())).collect();
    let mut terminal = Terminal::run(&world, &["setup", platform.name]);
    for typo in ["x", ""] {
        choose_pasting(&mut terminal, platform, credentials.len(), |wording| wording.chinese);
        for (credential, value) in &credentials {
            let typo = if credential.variable == secret_variable { typo } else { "" };
            terminal.answer(&format!("{}：", credential.prompt.chinese), &format!("{value}{typo}"));
        }
        if !typo.is_empty() {
            terminal.shows_in_order(&["被拒绝", secret_variable]);
            terminal.answer("接下来怎么办？", "重新开始");
        }
    }
    terminal.answer("谁是机器人的所有者？", "");
    terminal.shows("正在等你的消息");
    world.say("Q1");
    terminal.shows("发来消息：Q1");
    terminal.answer("这是你吗？", "是");
    terminal.answer("把这个聊天设为主聊天吗？", "");
    terminal.shows("会找出原因");
    let manifest = include_str!("../../adapters/slack/manifest.yaml").lines();
    assert_chinese(&terminal.shown, &manifest.filter(|line| line.len() > 20).chain(REFUSALS).collect::<Vec<_>>());
    assert_eq!(terminal.exit_code(), 0);
}

async fn doctor_is_in_chinese_with_a_sound_bot_and_with_a_wrong_secret(mut world: World) {
    world.set("HERMES_LANGUAGE", "zh");
    world.start().await;
    let shown = world.cli(&["doctor"]).await;
    let database = if world.postgres.is_some() { "PostgreSQL" } else { "✓ 数据库 hermes.db" };
    let words = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains(database) && shown.contains("网关已连接"), "{shown}");
    assert_chinese(&shown, &["Not Found"]);

    world.stop().await;
    let variable = world.fake().secret_variable();
    world.set(variable, format!("{}0", world.env[variable]));
    let shown = world.run(&["doctor"]).await.stdout;
    assert!(shown.lines().any(|line| line.contains("→ 请检查") && line.contains(variable)), "{shown}");
    assert_chinese(&shown, &[&REFUSALS[..], &["Not Found"]].concat());
}
