//! `hermes setup`, typed into a terminal as a person would.

use hermes_discord_fake::Discord;
use hermes_feishu_fake::Feishu;
use hermes_matrix_fake::Matrix;
use hermes_slack_fake::Slack;
use hermes_sms_fake::Twilio;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    model::KEY,
    setup::{forget_platform, type_credentials},
    terminal::{CTRL_C, ESCAPE, Terminal},
};
use hermes_wecom_fake::WeCom;

/// Setup of a platform that has its credentials and no owner, up to where it waits.
fn waiting(world: &mut World) -> Terminal {
    world.env.remove(&world.platform().variable("ALLOWED_USERS"));
    let mut terminal = Terminal::run(world, &["setup", world.fake().name()]);
    terminal.answer("Keep the present credentials?", "");
    terminal.answer("Who owns the bot?", "");
    terminal.shows("Waiting for your message");
    terminal
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_saved_survives_ctrl_c_and_is_not_asked_again() {
    let mut world = World::on(Telegram::default()).await;
    let credentials = forget_platform(&mut world);
    world.env.retain(|name, _| !name.starts_with("OPENAI_") && name != "HERMES_MODEL");
    world.set("DEEPSEEK_BASE_URL", format!("{}/v1", world.model.origin));
    let mut terminal = Terminal::run(&world, &["setup"]);
    terminal.answer("Which model?", "deepseek");
    terminal.shows("https://platform.deepseek.com");
    terminal.answer("API key:", KEY);
    terminal.shows("Which platform?");
    terminal.press(CTRL_C);
    assert_eq!(terminal.exit_code(), 2);

    let mut terminal = Terminal::run(&world, &["setup"]);
    terminal.answer("Which platform?", "telegram");
    type_credentials(&mut terminal, world.entry(), &credentials);
    terminal.answer("Who owns the bot?", "");
    terminal.shows("Waiting for your message");
    terminal.press(CTRL_C);
    drop(terminal);

    let mut terminal = Terminal::run(&world, &["gateway", "setup"]);
    terminal.answer("Which platform?", "telegram");
    terminal.answer("Keep the present credentials?", "");
    terminal.answer("Who owns the bot?", "user id");
    terminal.answer("Your user id", &format!("telegram:{}", world.user_id("owner")));
    assert_eq!(terminal.exit_code(), 0);
    world.start().await;
    world.ask("Q1").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_members_message_is_kept_when_setup_is_left() {
    let mut world = World::on(Telegram::default()).await;
    let mut terminal = Terminal::run(&world, &["setup", "telegram"]);
    terminal.answer("Keep the present credentials?", "");
    terminal.answer("The bot has an owner", "write");
    terminal.shows("Waiting for your message");
    world.say(direct("member", "Q1"));
    terminal.shows("Is that you?");
    world.service().until("the message to be confirmed", |state| state.unacknowledged.is_empty().then_some(())).await;
    terminal.press(ESCAPE);
    assert_eq!(terminal.exit_code(), 2);

    world.start().await;
    world.shows("member", "A1").await;
    world.tell(direct("member", "/whoami"), "Role: member").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_owner_joins_the_first_and_the_home_stays() {
    let mut world = World::on(Telegram::default()).await;
    let before = format!("TELEGRAM_HOME_CHANNEL={}\n", world.chat_id("owner"));
    world.write(".env", &before);
    let mut terminal = Terminal::run(&world, &["setup", "telegram"]);
    terminal.answer("Keep the present credentials?", "");
    terminal.answer("The bot has an owner", "write");
    terminal.shows("Waiting for your message");
    world.say(direct("member", "Q1"));
    terminal.answer("Is that you?", "y");
    terminal.answer("Make that chat the home chat?", "");
    assert_eq!((terminal.exit_code(), world.read(".env")), (0, before));

    world.start().await;
    world.tell(direct("member", "/whoami"), "Role: owner").await;
    world.tell("/whoami", "Role: owner").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_invitation_is_accepted_only_from_the_owner() {
    let matrix = Matrix::default();
    matrix.0.send_modify(|server| server.unjoined = vec!["owner", "stranger"]);
    let mut world = World::on(matrix.clone()).await;
    let mut terminal = waiting(&mut world);
    for (person, answer) in [("stranger", "n"), ("owner", "y")] {
        matrix.invite(world.service(), person);
        terminal.shows(&format!("{} invited the bot", world.user_id(person)));
        terminal.answer("Is that you?", answer);
        terminal.shows("Waiting for your message");
    }
    world.say("Q1");
    terminal.answer("Make that chat the home chat?", "");
    assert_eq!(terminal.exit_code(), 0);
    assert!(matrix.has_joined("owner") && !matrix.has_joined("stranger"));
    world.start().await;
    world.shows("owner", "A1").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_app_that_is_published_only_while_setup_waits_gets_its_owner() {
    let feishu = Feishu::default();
    feishu.tenant().unpublished = true;
    let mut world = World::on(feishu.clone()).await;
    let mut terminal = waiting(&mut world);
    assert!(
        terminal.shown.contains("! feishu    the app is not published yet")
            && !terminal.shown.contains('✗')
            && terminal.shown.contains("im.message.receive_v1")
    );
    feishu.tenant().unpublished = false;
    world.say("Q1");
    terminal.answer("Is that you?", "y");
    terminal.answer("Make that chat the home chat?", "n");
    assert_eq!((terminal.exit_code(), world.read(".env").as_str()), (0, "FEISHU_ALLOWED_USERS=ou_owner\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_intent_can_be_mended_without_starting_again() {
    let discord = Discord::default();
    discord.server().lacks_intent = true;
    discord.server().is_uninvited = true;
    let mut world = World::on(discord.clone()).await;
    world.env.remove("DISCORD_ALLOWED_USERS");
    let mut terminal = Terminal::run(&world, &["setup", "discord"]);
    terminal.answer("Keep the present credentials?", "");
    terminal.shows("authorize?client_id=900&scope=bot+applications.commands&permissions=309237746688");
    terminal.answer("Who owns the bot?", "");
    terminal.shows("Privileged Gateway Intents");
    discord.server().lacks_intent = false;
    terminal.answer("Who owns the bot?", "");
    terminal.shows("Waiting for your message");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_in_the_wrong_place_is_caught_as_it_is_typed() {
    let mut world = World::on(Slack::default()).await;
    let credentials = forget_platform(&mut world);
    let mut terminal = Terminal::run(&world, &["setup", "slack"]);
    terminal.shows("socket_mode_enabled: true");
    terminal.answer("Which do you have?", "app-level");
    terminal.answer("Bot token:", &credentials[1].1);
    terminal.shows("this starts with xoxb-");
    assert!(!terminal.shown.contains(&credentials[1].1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_gateway_keeps_its_connection() {
    let world = World::started(WeCom::default()).await;
    let mut terminal = Terminal::run(&world, &["setup", "wecom"]);
    terminal.answer("Keep the present credentials?", "");
    terminal.shows("A gateway is running");
    terminal.answer("The bot has an owner", "user id");
    terminal.answer("Your user id", &world.user_id("stranger"));
    assert_eq!(terminal.exit_code(), 0);
    world.tell(direct("stranger", "/whoami"), "Role: owner").await;
    assert_eq!(world.service().read(|state| state.connections_opened), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unset_zone_is_warned_of_and_asked_for_and_the_jobs_move_along() {
    let mut world = World::on(Telegram::default()).await;
    world.env.remove("HERMES_TIMEZONE");
    world.set("TZ", "Etc/UTC");
    assert!(world.job("news", "每天早上9点", "-", &[]).await.contains("Warning: these times are in UTC"));
    assert!(!world.job("chosen", "每天早上9点", "-", &["--timezone", "UTC"]).await.contains("Warning"));
    assert!(!world.job("often", "every 2h", "-", &[]).await.contains("Warning"));
    assert!(!world.job("soon", "30m", "-", &[]).await.contains("Warning"));
    assert!(world.job("once", "tomorrow 15:00", "-", &[]).await.contains("--schedule <when>"));
    assert!(world.run(&["doctor"]).await.stdout.contains("no time zone is set"));

    let mut terminal = Terminal::run(&world, &["setup"]);
    terminal.answer("Your time zone", "北京");
    terminal.answer("no zone was set: 1", "");
    terminal.answer("Add or change anything?", "");
    terminal.shows("TAVILY_API_KEY");
    terminal.shows("SOUL.md");
    assert_eq!((terminal.exit_code(), world.read(".env").as_str()), (0, "HERMES_TIMEZONE=Asia/Shanghai\n"));
    let jobs = world.json(&["cron", "list"]).await;
    assert!(jobs[0]["next_run_at"].as_str().unwrap().ends_with("T09:00:00+08:00"));
    assert_eq!(jobs[1]["timezone"], "UTC");
    assert!(!world.run(&["doctor"]).await.stdout.contains("hermes setup timezone"));
}

#[tokio::test(flavor = "multi_thread")]
async fn setup_leaves_a_persona_to_edit_and_keeps_one_that_was_edited() {
    let world = World::on(Telegram::default()).await;
    for expected in ["You are Hermes", "你是九天"] {
        let mut terminal = Terminal::run(&world, &["setup"]);
        terminal.answer("Add or change anything?", "");
        assert_eq!(terminal.exit_code(), 0);
        assert!(std::fs::read_to_string(world.home().join("SOUL.md")).unwrap().starts_with(expected));
        world.write("SOUL.md", "你是九天");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_chinese_terminal_it_asks_in_chinese_and_knows_the_providers_by_their_chinese_names() {
    let mut world = World::on(Feishu::default()).await;
    world.set("LANG", "zh_CN.UTF-8");
    world.env.retain(|name, _| !name.starts_with("OPENAI_") && name != "HERMES_MODEL");
    world.set("GLM_BASE_URL", format!("{}/v1", world.model.origin));
    let mut terminal = Terminal::run(&world, &["setup"]);
    terminal.answer("用哪个模型？", "智谱");
    terminal.answer("API 密钥：", KEY);
    terminal.answer("还要添加或修改什么吗？", "飞书");
    terminal.answer("保留现有的凭据吗？", "");
    terminal.answer("机器人已有所有者", "");
    terminal.answer("还要添加或修改什么吗？", "");
    terminal.shows("全部就绪");
    assert!(terminal.exit_code() == 0 && world.read(".env").contains("HERMES_PROVIDER=zai"));
}

#[tokio::test]
async fn without_a_terminal_it_says_what_to_set() {
    let world = World::empty().await;
    for (arguments, named) in [
        (&["setup"][..], ["DEEPSEEK_API_KEY", "WECOM_SECRET"]),
        (&["gateway", "setup"][..], ["FEISHU_APP_ID", "hermes doctor"]),
        (&["setup", "Slack"][..], ["SLACK_APP_TOKEN", "SLACK_ALLOWED_USERS"]),
        (&["setup", "icq"][..], ["model", "dingtalk"]),
    ] {
        let output = world.run(arguments).await;
        assert!(output.code == 2 && named.iter().all(|name| output.stderr.contains(name)), "{}", output.stderr);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn credentials_that_others_use_too_are_switched_on_and_a_number_is_read_however_it_is_typed() {
    let mut world = World::on(Twilio::default()).await;
    let credentials = forget_platform(&mut world);
    for switch in world.entry().switches {
        world.env.remove(*switch);
    }
    assert!(world.run(&["setup", "sms"]).await.stderr.contains("SMS_ENABLED: true"));
    let spaced = |number: String| {
        format!(
            "{} ({}) {}",
            number.get(..2).unwrap(),
            number.get(2..5).unwrap(),
            number.get(5..).unwrap().replacen('0', "-0", 1)
        )
    };
    let mut terminal = Terminal::run(&world, &["setup", "sms"]);
    type_credentials(&mut terminal, world.entry(), &credentials);
    terminal.answer("Who owns the bot?", "user id");
    terminal.answer("Your user id", &spaced(world.user_id("owner")));
    assert_eq!(terminal.exit_code(), 0);
    let saved = world.read(".env");
    assert!(saved.contains("SMS_ENABLED=true") && saved.contains(&world.user_id("owner")), "{saved}");

    world.set("GATEWAY_ALLOWED_USERS", spaced(world.user_id("member")));
    world.start().await;
    world.tell(direct("member", "/whoami"), "Role: member").await;
}
