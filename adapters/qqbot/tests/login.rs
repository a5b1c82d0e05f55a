//! The login by QR code, through `hermes setup`.

use hermes_qqbot_fake::Qq;
use hermes_test_world::{World, setup::forget_platform, terminal::Terminal};

const PENDING: u8 = 1;
const EXPIRED: u8 = 3;

async fn scan(qq: Qq) -> (World, Terminal) {
    let mut world = World::on(qq).await;
    forget_platform(&mut world);
    let mut terminal = Terminal::run(&world, &["setup", "qqbot"]);
    terminal.answer("How do you want to connect the bot?", "Scan");
    terminal.shows("https://q.qq.com/qqbot/openclaw/connect.html?task_id=task1");
    (world, terminal)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_of_the_second_code_gives_a_bot_that_the_scanner_owns() {
    let qq = Qq::default();
    qq.controls().scan_statuses = [EXPIRED, PENDING].into();
    let (mut world, mut terminal) = scan(qq).await;
    terminal.shows_in_order(&["task_id=task2", "Demo Bot", "hermes gateway install"]);
    assert!(!terminal.shown.contains("qq-secret"), "{}", terminal.shown);
    assert_eq!(terminal.exit_code(), 0);

    world.start().await;
    assert!(world.platform().is_owner("owner").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_secret_that_does_not_match_the_logins_key_is_not_saved() {
    let qq = Qq::default();
    qq.controls().garbles_secret = true;
    let (world, mut terminal) = scan(qq).await;
    terminal.shows("or paste the keys");
    terminal.close();
    assert_eq!(world.read(".env"), "");
}
