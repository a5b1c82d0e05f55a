//! The login by QR code, through `hermes setup`.

use hermes_test_world::{World, setup::forget_platform, terminal::Terminal};
use hermes_weixin_fake::Weixin;

async fn scan(weixin: &Weixin, statuses: &[&'static str]) -> (World, Terminal) {
    weixin.controls().scan_statuses.extend(statuses);
    let mut world = World::on(weixin.clone()).await;
    forget_platform(&mut world);
    let mut terminal = Terminal::run(&world, &["setup", "weixin"]);
    terminal.answer("How do you want to connect the bot?", "Scan");
    terminal.shows("https://weixin.example/q/code1");
    (world, terminal)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_that_takes_a_new_code_and_the_phones_digits_gives_a_bot_that_the_scanner_owns() {
    let statuses = ["wait", "expired", "scaned_but_redirect", "need_verifycode"];
    let (mut world, mut terminal) = scan(&Weixin::default(), &statuses).await;
    terminal.shows("https://weixin.example/q/code2");
    terminal.answer("The digits that your phone shows", "1234");
    terminal.answer("Those did not match", "4711");
    terminal.shows("hermes gateway install");
    assert!(!terminal.shown.contains("weixin-token"), "{}", terminal.shown);
    assert_eq!(terminal.exit_code(), 0);

    world.start().await;
    assert!(world.platform().is_owner("owner").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_that_cannot_go_on_says_why_and_saves_nothing() {
    for (statuses, cause) in [
        (&["expired"; 3][..], "expired three times"),
        (&["verify_code_blocked"], "wrong too often"),
        (&["binded_redirect"], "connected already"),
    ] {
        let (world, mut terminal) = scan(&Weixin::default(), statuses).await;
        terminal.shows(cause);
        terminal.close();
        assert_eq!(world.read(".env"), "");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_is_not_followed_to_a_host_outside_tencent() {
    let weixin = Weixin::default();
    let elsewhere = hermes_test_world::serve(|_| Default::default()).await;
    weixin.controls().scan_host = Some(elsewhere.replace("http://", ""));
    let (_world, mut terminal) = scan(&weixin, &["scaned_but_redirect"]).await;
    terminal.shows("a host that is not Tencent's");
    terminal.close();
}
