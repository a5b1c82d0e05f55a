//! Feishu's webhook mode, in which the test makes the requests that Feishu would.

use aes::{
    Aes256,
    cipher::{BlockEncryptMut, KeyIvInit, block_padding::Pkcs7},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_adapter::{Vars, net::Net};
use hermes_feishu_fake::Feishu;
use hermes_test_world::{TIMEOUT, World};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::{io::AsyncReadExt, net::TcpStream, time::timeout};

use crate::behaviour::press;

const KEY: &str = "the-encrypt-key";
const TOKEN: &str = "the-verification-token";
const WITH_KEY: (&str, &str) = ("FEISHU_ENCRYPT_KEY", KEY);
const WITH_TOKEN: (&str, &str) = ("FEISHU_VERIFICATION_TOKEN", TOKEN);

struct Webhook {
    world: World,
    url: String,
}

impl Webhook {
    async fn start(secrets: &[(&str, &str)]) -> Self {
        let mut world = webhook_world(secrets).await;
        world.start().await;
        let line = world.logs("listening for feishu").await;
        let url = line.split(' ').find(|word| word.starts_with("http://")).unwrap().to_owned();
        Self { world, url }
    }

    /// The event of a message from the owner.
    fn event(&self, text: &str, token: &str) -> Value {
        let mut event = Feishu::default().event(&self.world.say(text));
        event["header"]["token"] = token.into();
        event
    }

    /// Gives the status and the body of the answer.
    async fn post(&self, body: impl ToString, signing_key: Option<&str>) -> (u16, String) {
        let body = body.to_string();
        let mut request = Net::new(&Vars::default(), "").unwrap().http().unwrap().post(&self.url);
        if let Some(key) = signing_key {
            request = request
                .header("X-Lark-Request-Timestamp", "1700000000")
                .header("X-Lark-Request-Nonce", "nonce")
                .header("X-Lark-Signature", hex::encode(Sha256::digest(format!("1700000000nonce{key}{body}"))));
        }
        let response = request.body(body).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }
}

async fn webhook_world(secrets: &[(&str, &str)]) -> World {
    let mut world = World::on(Feishu::default()).await;
    for (name, value) in [("FEISHU_CONNECTION_MODE", "webhook"), ("FEISHU_WEBHOOK_PORT", "0")].iter().chain(secrets) {
        world.set(name, value);
    }
    world
}

fn encrypt(key: &str, body: &Value) -> Value {
    let iv = [7; 16];
    let cipher = cbc::Encryptor::<Aes256>::new(&Sha256::digest(key), &iv.into());
    let blocks = cipher.encrypt_padded_vec_mut::<Pkcs7>(body.to_string().as_bytes());
    json!({ "encrypt": BASE64_STANDARD.encode([&iv[..], &blocks].concat()) })
}

fn challenge(token: &str) -> Value {
    json!({ "type": "url_verification", "challenge": "c-1", "token": token })
}

#[tokio::test]
async fn the_challenge_is_answered_only_with_the_right_secrets() {
    let answered = (200, r#"{"challenge":"c-1"}"#.to_owned());
    let with_token = Webhook::start(&[WITH_TOKEN]).await;
    assert_eq!(with_token.post(challenge(TOKEN), None).await, answered);
    assert_eq!(with_token.post(challenge("wrong"), None).await.0, 401);
    with_token.world.logs("check FEISHU_VERIFICATION_TOKEN").await;
    assert_eq!(with_token.post(encrypt(KEY, &challenge(TOKEN)), None).await.0, 401);
    with_token.world.logs("set FEISHU_ENCRYPT_KEY").await;

    let with_key = Webhook::start(&[WITH_KEY]).await;
    assert_eq!(with_key.post(encrypt(KEY, &challenge("")), None).await, answered);
    assert_eq!(with_key.post(challenge(""), None).await.0, 401);
}

#[tokio::test]
async fn an_event_counts_only_if_it_is_encrypted_signed_and_carries_the_token() {
    let webhook = Webhook::start(&[WITH_KEY, WITH_TOKEN]).await;
    let forged = webhook.event("Q1", TOKEN);
    for (body, signing_key) in [
        (encrypt(KEY, &forged), None),
        (encrypt(KEY, &forged), Some("wrong")),
        (encrypt("wrong", &forged), Some(KEY)),
        (encrypt(KEY, &webhook.event("Q1", "wrong")), Some(KEY)),
        (forged.clone(), Some(KEY)),
        (json!("not an event"), None),
    ] {
        assert_eq!(webhook.post(body, signing_key).await, (401, "{}".into()), "all refusals look alike");
    }
    assert_eq!(webhook.post(encrypt(KEY, &webhook.event("你好 Q2", TOKEN)), Some(KEY)).await.0, 200);
    let world = webhook.world;
    world.shows("owner", "A2").await;
    assert!(world.model.calls("Q1").is_empty() && world.model.last("Q2").user_message().contains("你好"));
    assert!(!world.log().contains(KEY) && !world.log().contains(TOKEN));
}

#[tokio::test]
async fn an_event_that_got_its_200_survives_a_kill() {
    let mut webhook = Webhook::start(&[WITH_TOKEN]).await;
    webhook.world.model.hold("Q1");
    assert_eq!(webhook.post(webhook.event("Q1", TOKEN), None).await.0, 200);
    webhook.world.kill_and_restart().await;
    webhook.world.model.release();
    webhook.world.shows("owner", "A1").await;
}

#[tokio::test]
async fn a_press_gets_its_toast_in_the_response() {
    let webhook = Webhook::start(&[WITH_TOKEN]).await;
    let mut event = Feishu::default().event(&webhook.world.say(press("/whoami")));
    event["header"]["token"] = TOKEN.into();
    let (status, body) = webhook.post(event, None).await;
    assert_eq!(status, 200);
    assert_eq!(serde_json::from_str::<Value>(&body).unwrap()["toast"]["i18n"]["en_us"], "Received");
}

#[tokio::test]
async fn a_body_is_taken_up_to_one_mebibyte() {
    let webhook = Webhook::start(&[WITH_TOKEN]).await;
    let body = challenge(TOKEN).to_string();
    let padded = |size: usize| format!("{body}{}", " ".repeat(size - body.len()));
    assert_eq!(webhook.post(padded((1 << 20) + 1), None).await.0, 413);
    assert_eq!(webhook.post(padded(1 << 20), None).await.0, 200);
}

#[tokio::test]
async fn a_caller_who_says_nothing_holds_up_no_other_and_is_sent_away() {
    let webhook = Webhook::start(&[WITH_TOKEN]).await;
    let mut idle = TcpStream::connect(webhook.url.split('/').nth(2).unwrap()).await.unwrap();
    assert_eq!(webhook.post(challenge(TOKEN), None).await.0, 200);
    assert_eq!(timeout(TIMEOUT, idle.read(&mut [0])).await.unwrap().unwrap(), 0);
}

#[tokio::test]
async fn it_does_not_start_with_nothing_to_verify_requests_by() {
    let output = webhook_world(&[]).await.run(&["gateway"]).await;
    assert_ne!(output.code, 0);
    assert!(output.stderr.contains("FEISHU_ENCRYPT_KEY or FEISHU_VERIFICATION_TOKEN"), "{}", output.stderr);
}
