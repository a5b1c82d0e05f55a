//! A platform's screen connects it by a QR code.

use hermes_feishu_fake::{Feishu, Scan};
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    Platform, World,
    browser::{Device, PHONE},
    direct,
};
use hermes_weixin_fake::Weixin;

const SCREEN: &str = "/settings/platforms/feishu";
const LOGIN: &str = "/settings/platforms/feishu/login";

/// A gateway on Telegram, which knows where Feishu is and has no bot there.
async fn without_feishu(feishu: &Feishu, scan: Scan) -> (World, Platform) {
    feishu.tenant().scan = scan;
    let mut world = World::with_home_chat(Telegram::default()).await;
    let platform = Platform::start(feishu.clone()).await;
    world.set("FEISHU_BASE_URL", &platform.origin);
    world.start_with_dashboard().await;
    (world, platform)
}

#[tokio::test]
async fn a_code_shows_on_a_phone_and_its_scan_gives_a_bot_with_an_owner() {
    let feishu = Feishu::default();
    let (world, platform) = without_feishu(&feishu, Scan::Expired).await;
    let mut browser = world.browser(Device { is_dark: true, ..PHONE }).await;
    browser.open(SCREEN).await;
    browser.press("Show the code").await;
    browser.sees("has expired").await;
    feishu.tenant().scan = Scan::NotYet;
    browser.is_idle().await;
    browser.press("Try again").await;
    browser.sees("The code as text").await;
    let sizes = "[document.querySelector('.code svg').clientWidth > 200, document.documentElement.scrollWidth]";
    assert_eq!(browser.evaluate(sizes).await, serde_json::json!([true, 320]));

    feishu.tenant().scan = Scan::Confirmed;
    browser.sees("ou_owner has scanned the code, and is an owner").await;
    world.logs("feishu: connected").await;
    platform.tell("/whoami", "Role: owner").await;
    let secret = world.read(".env").split_once("FEISHU_APP_SECRET=").unwrap().1.lines().next().unwrap().to_owned();
    assert!(!world.signed_in_operator().await.screen(SCREEN).await.contains(&secret) && !world.log().contains(&secret));
}

#[tokio::test]
async fn a_login_that_is_given_up_shows_no_code_and_takes_no_answer() {
    let (world, _) = without_feishu(&Feishu::default(), Scan::NotYet).await;
    let operator = world.signed_in_operator().await;
    assert_eq!(world.visitor().post(LOGIN, &[]).await.0, 401);
    assert_eq!(operator.post("/settings/platforms/telegram/login", &[]).await.0, 404);
    operator.change(LOGIN, &[]).await;
    operator.shows(SCREEN, "user_code").await;
    assert_eq!(operator.post(&format!("{LOGIN}/reply"), &[("reply", "1234")]).await.0, 422);
    operator.change(&format!("{LOGIN}/close"), &[]).await;
    assert!(!operator.screen(SCREEN).await.contains("user_code"));
}

#[tokio::test]
async fn credentials_that_do_not_work_yet_are_kept_for_another_check() {
    let feishu = Feishu::default();
    feishu.tenant().app_is_on_lark = true;
    let (world, _) = without_feishu(&feishu, Scan::Confirmed).await;
    let operator = world.signed_in_operator().await;
    operator.change(LOGIN, &[]).await;
    operator.shows(SCREEN, "Check again").await;
    assert!(!world.read(".env").contains("FEISHU"));
    feishu.tenant().app_is_on_lark = false;
    operator.change(&format!("{LOGIN}/reply"), &[]).await;
    operator.shows(SCREEN, "The credentials work").await;
    assert!(world.read(".env").contains("FEISHU_APP_SECRET"));
}

#[tokio::test]
async fn the_code_of_somebody_who_is_no_longer_an_owner_saves_nothing() {
    let feishu = Feishu::default();
    let (world, _) = without_feishu(&feishu, Scan::NotYet).await;
    let member = world.platform().person("member");
    world.cli(&["pairing", "promote", &member]).await;
    let link = world.tell(direct("member", "/dashboard"), "/sign-in#").await.text;
    world.visitor().signed_in(&link).await.change(LOGIN, &[]).await;
    world.cli(&["pairing", "demote", &member]).await;
    feishu.tenant().scan = Scan::Confirmed;
    world.signed_in_operator().await.shows(SCREEN, "no longer an owner").await;
    assert!(!world.read(".env").contains("FEISHU"));
}

#[tokio::test]
async fn the_digits_that_the_phone_shows_are_typed_into_the_screen() {
    let weixin = Weixin::default();
    weixin.controls().scan_statuses.push_back("need_verifycode");
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.set("WEIXIN_BASE_URL", Platform::start(weixin).await.origin);
    world.start_with_dashboard().await;
    let mut browser = world.browser(PHONE).await;
    browser.open("/settings/platforms/weixin").await;
    browser.press("Show the code").await;
    for (question, digits) in [("The digits that your phone shows", "1234"), ("Those did not match", "4711")] {
        browser.sees(question).await;
        browser.is_idle().await;
        browser.type_into(question, digits).await;
        browser.press("Go on").await;
    }
    browser.sees("has scanned the code, and is an owner").await;
    world.logs("weixin: connected").await;
}
