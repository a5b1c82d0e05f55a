//! In Chinese, setup, doctor and the errors that reach a chat hold no sentence in English.

use hermes_dingtalk_fake::DingTalk;
use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_slack_fake::Slack;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    chinese::assert_chinese,
    direct,
    model::{KEY, Reply},
    terminal::{ESCAPE, Terminal},
};
use serde_json::Value;

#[tokio::test(flavor = "multi_thread")]
async fn the_menu_of_providers_starts_with_the_chinese_ones_and_a_refused_key_is_explained() {
    let mut world = World::empty().await;
    world.set("LANG", "zh_CN.UTF-8");
    world.env.retain(|name, _| !name.starts_with("OPENAI_") && name != "HERMES_MODEL");
    world.set("DASHSCOPE_BASE_URL", format!("{}/v1", world.model.origin));
    let mut terminal = Terminal::run(&world, &["setup", "model"]);
    terminal.shows_in_order(&["用哪个模型？", "深度求索", "智谱", "月之暗面", "通义千问", "OpenRouter"]);
    terminal.type_line("通义");
    terminal.answer("API 密钥：", "sk-wrong-0123456789");
    terminal.shows_in_order(&["拒绝了密钥", "请检查 DASHSCOPE_API_KEY"]);
    terminal.answer("接下来怎么办？", "重新开始");
    terminal.answer("用哪个模型？", "智谱");
    terminal.answer("密钥来自哪个站点？", "中国大陆");
    terminal.shows_in_order(&["https://open.bigmodel.cn", "API 密钥："]);
    terminal.press(ESCAPE);
    terminal.shows("再运行一次即可继续");
    assert_chinese(&terminal.shown, &[]);
}

#[tokio::test]
async fn without_a_terminal_and_with_broken_settings_the_language_still_holds() {
    let world = World::empty().await;
    world.write(".env", "HERMES_LANGUAGE=zh\n");
    for arguments in [&["setup"][..], &["setup", "feishu"], &["gateway"], &["cron", "create", "明天3点", "Q1"]] {
        // The log stays in English.
        let logged = ["was open to other users, and is now private", "joining the nodes of"];
        assert_chinese(&world.run(arguments).await.stderr, &logged);
    }
    world.write(".env", format!("HERMES_LANGUAGE=zh\nDEEPSEEK_API_KEY=“{KEY}”\n"));
    let (setup, doctor) = (world.run(&["setup"]).await.stderr, world.run(&["doctor"]).await.stdout);
    for shown in [setup, doctor] {
        assert!(shown.contains("第 2 行：DEEPSEEK_API_KEY 的值用了中文引号"), "{shown}");
        assert_chinese(&shown, &[]);
    }
}

#[tokio::test]
async fn each_fault_that_doctor_finds_is_in_chinese_and_its_json_keeps_its_keys() {
    let (telegram, discord, feishu, dingtalk) =
        (Telegram::default(), Discord::default(), Feishu::default(), DingTalk::default());
    telegram.server().is_private = true;
    discord.server().lacks_intent = true;
    discord.server().forbids_threads = true;
    feishu.tenant().lacks_card_scope = true;
    feishu.tenant().lacks_message_event = true;
    dingtalk.revoke_send_scope();
    let mut world = World::on(telegram).await;
    world.add(discord).await;
    world.add(feishu).await;
    world.add(dingtalk).await;
    world.add(Slack::without_scope("im:history")).await;
    world.set("HERMES_LANGUAGE", "zh");
    world.set("OPENAI_API_KEY", "sk-wrong-0123456789");
    world.set("TZ", "UTC");
    world.env.retain(|name, _| name != "HERMES_TIMEZONE" && name != "FEISHU_ALLOWED_USERS");
    world.write("config.yaml", "agent: {max_turn: 5}\nskin: x\nterminal: {sandbox: off}\ntts: {provider: edge}");

    let rows: Vec<Value> = serde_json::from_str(&world.run(&["doctor", "--json"]).await.stdout).unwrap();
    for check in [
        "settings", "sandbox", "model", "search", "speech", "feishu", "telegram", "discord", "slack", "dingtalk",
        "access", "timezone",
    ] {
        assert!(rows.iter().any(|row| row["check"] == check && row["status"] != "ok"), "{check}: {rows:#?}");
    }
    for row in &rows {
        [&row["text"], &row["remedy"]].into_iter().filter_map(Value::as_str).for_each(|text| {
            assert_chinese(text, &["Not Found"]);
        });
    }
}

#[tokio::test]
async fn every_command_that_fails_says_why_in_chinese() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", "providers: {box: {api_key: k}, relay: {base_url: nowhere}}");
    world.write("skills/notes/SKILL.md", "---\nname: notes\ndescription: 记笔记\n---\n记下来。\n");
    world.start().await;
    world.ask("你好 Q1").await;
    for (command, expected) in [
        ("/model kimi", "还没有设置 KIMI_API_KEY"),
        ("/model kimi --global", "还没有设置 KIMI_API_KEY"),
        ("/model claude --global", "不支持登录"),
        ("/model m --provider acme", "没有名为 acme 的服务商"),
        ("/model m --provider codex --global", "需要登录"),
        ("/model m --provider box", "没有设置 providers.box.base_url"),
        ("/model m --provider relay", "应为完整的地址"),
        ("/model --provider ollama", "没有默认模型"),
        ("/timezone 火星", "火星"),
        ("/personality 海盗", "说话风格"),
        ("/resume 不存在", "没有这个对话"),
        ("/undo 很多", "加上轮数"),
        ("/memory forget 不存在", "/memory"),
        ("/usage 很久", "或天数"),
        ("/skills show gone", "这里没有名为"),
        ("/skills keep gone", "失败：没有名为"),
        ("/skills rollback gone", "从来没有过"),
        ("/skills keep notes", "它是已安装的技能"),
        ("/skills share notes", "已经分享"),
        ("/skills discard notes", "共用的技能"),
        ("/skills rollback notes", "没有可以回退到的版本"),
    ] {
        assert_chinese(&world.tell(command, expected).await.text, &[]);
    }
    assert_chinese(&world.tell(direct("member", "/model 换一个"), "只有所有者").await.text, &[]);

    for (servers, expected) in [
        (r#"{"a": {"command": "true", "cwd": "/nowhere"}}"#, "目录 /nowhere 不存在"),
        (r#"{"a": {"command": "true", "sandbox": false}}"#, "还没有应答就退出了"),
        (r#"{"a": {"url": "http://127.0.0.1/mcp", "auth": "oauth"}}"#, "不支持 OAuth"),
        (r#"{"a": {}}"#, "失败：mcp.json 里的 MCP 服务器 `a`：需要设置"),
        (r#"{"a": {"command": "true", "timeout": "long"}}"#, "应为：数字"),
    ] {
        world.write("mcp.json", format!(r#"{{"mcpServers": {servers}}}"#));
        world.say("/reload-mcp");
        assert_chinese(&world.shows("owner", expected).await.text, &[]);
    }
}

#[tokio::test]
async fn an_owner_is_told_once_in_chinese_why_changed_settings_are_refused() {
    let world = World::started(Telegram::default()).await;
    world.ask("你好 Q1").await;
    world.ask(direct("member", "你好 Q2")).await;
    for (config, cause) in [
        ("agent: {max_turns: many}", "应为：不小于 0 的整数"),
        ("budgets: {overall: {yuan: 很多}}", "请填一个数字"),
        ("budgets: {overall: {rmb: 5}}", "下面不能有"),
        ("model: {provider: kimi}", "还没有设置 KIMI_API_KEY"),
    ] {
        world.write("config.yaml", config);
        let told = world.shows("owner", cause).await.text;
        assert!(told.contains("沿用之前的设置"), "{told}");
        assert_chinese(&told, &[]);
        assert_chinese(&world.tell("/restart", "没有重启").await.text, &[]);
    }
    world.write("config.yaml", "model: {provider: kimi} # again");
    world.logs_times("keeping the last good settings", 5).await;
    world.ask("Q3").await;
    assert_eq!(world.text("owner").matches("沿用之前的设置").count(), 4);
    assert!(world.log().contains("KIMI_API_KEY is not set") && !world.text("member").contains("设置"));
}

#[tokio::test]
async fn a_file_that_cannot_be_sent_is_explained_in_chinese() {
    let world = World::started(Telegram::default()).await;
    std::fs::write(world.workdir().join("empty.txt"), "").unwrap();
    let folder = world.workdir().display().to_string();
    for (user, path, cause) in [
        ("owner", format!("{folder}/missing.txt"), "没有这个文件"),
        ("owner", format!("{folder}/empty.txt"), "它是空的"),
        ("owner", "/etc/hostname".into(), "受到保护"),
        ("member", format!("{folder}/empty.txt"), "只能发送在这个聊天里"),
    ] {
        world.model.replies([Reply::text(format!("给你。\nMEDIA:{path}"))]);
        assert_chinese(&world.tell(direct(user, "把文件发给我"), cause).await.text, &[]);
    }
}
