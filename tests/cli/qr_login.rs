//! `hermes setup` connects a platform by a QR code.

use hermes_feishu_fake::{Feishu, Scan};
use hermes_test_world::{World, chinese::assert_chinese, setup::forget_platform, terminal::Terminal};

const BLACK_ON_WHITE: &str = "\x1b[38;5;16m\x1b[48;5;231m";

/// A world without a bot, and the credentials that it could paste.
async fn without_bot(feishu: &Feishu, scan: Scan) -> (World, Vec<(&'static str, String)>) {
    feishu.tenant().scan = scan;
    let mut world = World::on(feishu.clone()).await;
    let credentials = forget_platform(&mut world);
    (world, credentials)
}

fn choose_scanning(world: &World) -> Terminal {
    let mut terminal = Terminal::run(world, &["setup", "feishu"]);
    terminal.answer("Which do you have?", "Feishu");
    terminal.answer("How do you want to connect the bot?", "");
    terminal
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expired_code_is_tried_again_and_whoever_scans_owns_the_bot_without_writing_first() {
    let feishu = Feishu::default();
    let (mut world, credentials) = without_bot(&feishu, Scan::Expired).await;
    let mut terminal = choose_scanning(&world);
    terminal.shows_in_order(&["user_code=AB12-CD34", BLACK_ON_WHITE, "█▀▀▀▀▀█", "Waiting for the scan", "has expired"]);
    assert_eq!(world.read(".env"), "");
    feishu.tenant().scan = Scan::Confirmed;
    terminal.answer("What now?", "");
    terminal.shows_in_order(&["knows the bot as", "ou_owner is the owner", "/sethome", "hermes gateway install"]);
    assert!(!terminal.shown.contains(&credentials[1].1) && !terminal.shown.contains("Who owns"), "{}", terminal.shown);
    assert_eq!(terminal.exit_code(), 0);

    assert!(world.read(".env").contains("FEISHU_ALLOWED_USERS=ou_owner\n"));
    world.start().await;
    assert!(world.platform().is_owner("owner").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_refusal_the_keys_can_be_pasted() {
    let (world, credentials) = without_bot(&Feishu::default(), Scan::Declined).await;
    let mut terminal = choose_scanning(&world);
    terminal.shows("declined");
    terminal.answer("What now?", "Paste");
    terminal.shows(world.entry().guide.steps[0].english);
    credentials.iter().for_each(|(question, value)| terminal.answer(&format!("{question}:"), value));
    terminal.shows("Who owns the bot?");
    assert!(world.read(".env").contains(&credentials[1].1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_is_in_chinese_and_what_it_says_of_the_account_overrules_the_answer_about_it() {
    let (mut world, _) = without_bot(&Feishu::default(), Scan::Confirmed).await;
    world.set("HERMES_LANGUAGE", "zh");
    let mut terminal = Terminal::run(&world, &["setup", "feishu"]);
    terminal.answer("你用的是哪一种？", "Lark");
    terminal.answer("要怎样连接机器人？", "扫描二维码");
    terminal.shows("会找出原因");
    assert_chinese(&terminal.shown, &[]);
    assert_eq!(terminal.exit_code(), 0);
    assert!(!world.read(".env").contains("lark"), "{}", world.read(".env"));
}
