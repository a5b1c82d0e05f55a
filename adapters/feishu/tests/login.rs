//! Making the app by a QR code.

use std::sync::Mutex;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use flate2::read::GzDecoder;
use hermes_adapter::{FixedWording, Login, LoginContext, LoginScreen, Vars, async_trait, net::Net};
use hermes_feishu::PLATFORM;
use hermes_feishu_fake::{Feishu, Scan};
use hermes_test_world::World;
use serde_json::{Value, json};
use url::Url;

#[derive(Default)]
struct Screen(Mutex<String>);

#[async_trait]
impl LoginScreen for Screen {
    fn show_code(&self, content: &str) {
        *self.0.lock().unwrap() = content.to_owned();
    }

    async fn ask(&self, question: FixedWording) -> anyhow::Result<String> {
        panic!("nothing is to be typed, yet it asked: {question}")
    }
}

/// Logs in, and scans the code only after the first poll.
async fn log_in(scan: Scan) -> (World, Url, anyhow::Result<Login>) {
    let feishu = Feishu::default();
    feishu.tenant().scan = Scan::NotYet;
    let (world, screen) = (World::on(feishu.clone()).await, Screen::default());
    let vars = Vars::from_iter([("FEISHU_BASE_URL", &world.platform().origin)]);
    let context = LoginContext { vars: &vars, net: Net::new(&vars, "NONE").unwrap(), data_dir: world.workdir() };
    let scanning = async {
        world.service().until("a poll", |_| (feishu.tenant().polls > 0).then_some(())).await;
        feishu.tenant().scan = scan;
    };
    let (login, ()) = tokio::join!(PLATFORM.guide.qr_login.unwrap().log_in(&context, &screen), scanning);
    let page = screen.0.into_inner().unwrap().parse().unwrap();
    (world, page, login)
}

#[tokio::test]
async fn a_scan_gives_a_bot_that_answers_whoever_scanned() {
    let (mut world, _, login) = log_in(Scan::Confirmed).await;
    let Login { settings, owner } = login.unwrap();
    world.env.retain(|name, _| !name.starts_with("FEISHU_APP_"));
    for (name, value) in settings {
        world.set(name, value);
    }
    world.set("FEISHU_ALLOWED_USERS", owner.unwrap().as_str());
    world.start().await;
    assert!(world.platform().is_owner("owner").await);
}

#[tokio::test]
async fn the_code_asks_for_what_the_manual_lists_and_for_nothing_sensitive() {
    let (_, page, _) = log_in(Scan::Declined).await;
    let parameter = |name: &str| page.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
    assert_eq!(["user_code", "source", "createOnly"].map(parameter), ["AB12-CD34", "hermes-gateway", "true"]);

    let gzip = BASE64_URL_SAFE_NO_PAD.decode(parameter("addons")).unwrap();
    let addons: Value = serde_json::from_reader(GzDecoder::new(&gzip[..])).unwrap();
    assert_eq!((&addons["preset"], &addons["callbacks"]["items"]), (&json!(false), &json!(["card.action.trigger"])));
    let lists = [&addons["scopes"]["tenant"], &addons["events"]["items"]["tenant"]];
    let names: Vec<_> = lists.iter().flat_map(|list| list.as_array().unwrap()).map(|it| it.as_str().unwrap()).collect();
    assert!(names.contains(&"im.message.receive_v1") && !names.contains(&"im:message.group_msg"));
    for name in names {
        assert!(include_str!("../../../docs/platforms/feishu.md").contains(&format!("`{name}`")), "{name}");
    }
}

#[tokio::test]
async fn a_scan_with_lark_sets_the_domain() {
    let (_, _, login) = log_in(Scan::ConfirmedOnLark).await;
    assert!(login.unwrap().settings.contains(&("FEISHU_DOMAIN", "lark".into())));
}

#[tokio::test]
async fn a_code_that_is_declined_or_expires_says_what_to_do() {
    for (scan, remedy) in [(Scan::Declined, "scan a new code"), (Scan::Expired, "ask for a new one")] {
        let error = format!("{:#}", log_in(scan).await.2.err().unwrap());
        assert!(error.contains(remedy) && !error.contains("secret"), "{error}");
    }
}
