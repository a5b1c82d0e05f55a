//! Meta's calls of the webhook. It repeats each until the response is 200.

use std::{sync::Arc, time::Duration};

use hermes_test_world::service::{Change, IncomingMessage, Media, OutgoingMessage, Service};
use hmac::{Hmac, Mac};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    account::{APP_SECRET, Account, PHONE_NUMBER_ID, WABA_ID, incoming_id, number_of, outgoing_id, scoped_id_of},
    api::choices,
};

/// The `value` of the change that carries a message.
pub fn value_of(incoming: &IncomingMessage) -> Value {
    let (number, scoped_id) = (number_of(incoming.user), scoped_id_of(incoming.user));
    let mut message = content_of(incoming);
    (message["from"], message["from_user_id"]) = (json!(number), json!(scoped_id));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    (message["id"], message["timestamp"]) = (json!(incoming_id(incoming.number)), json!(now.to_string()));
    json!({
        "messaging_product": "whatsapp",
        "metadata": { "display_phone_number": "15550783881", "phone_number_id": PHONE_NUMBER_ID },
        "contacts": [{ "profile": { "name": incoming.user }, "wa_id": number, "user_id": scoped_id }],
        "messages": [message],
    })
}

fn content_of(incoming: &IncomingMessage) -> Value {
    let (text, id) = (&incoming.text, incoming.number.to_string());
    let (kind, body) = match (incoming.reacts_to, incoming.change, &incoming.press, &incoming.file) {
        (Some(target), None, ..) => ("reaction", json!({ "message_id": outgoing_id(target), "emoji": text })),
        (Some(target), ..) => ("reaction", json!({ "message_id": outgoing_id(target) })),
        (_, Some(Change::Delete(number)), ..) => ("revoke", json!({ "original_message_id": incoming_id(number) })),
        (_, Some(Change::Edit(number)), ..) => {
            let message = content_of(&IncomingMessage { change: None, ..incoming.clone() });
            ("edit", json!({ "original_message_id": incoming_id(number), "message": message }))
        }
        (.., Some(prompt), _) => return press(prompt, text),
        (.., Some(file)) => match file.kind {
            Media::Picture => ("image", json!({ "id": id, "mime_type": "image/png", "sha256": "", "caption": text })),
            Media::Voice => {
                ("audio", json!({ "id": id, "mime_type": "audio/ogg; codecs=opus", "sha256": "", "voice": true }))
            }
            Media::File => (
                "document",
                json!({ "id": id, "mime_type": "text/plain", "sha256": "", "caption": text, "filename": file.name }),
            ),
        },
        _ => ("text", json!({ "body": text })),
    };
    let mut content = json!({ "type": kind, kind: body });
    if let Some(quoted) = &incoming.quotes {
        content["context"] = json!({ "from": number_of(quoted.user), "id": incoming_id(quoted.number) });
    }
    content
}

fn press(prompt: &OutgoingMessage, label: &str) -> Value {
    let interactive = &prompt.raw["interactive"];
    let choice = choices(interactive).into_iter().find(|choice| choice["title"] == label).unwrap();
    let kind = format!("{}_reply", interactive["type"].as_str().unwrap());
    let context = json!({ "from": "15550783881", "id": prompt.raw["id"] });
    json!({ "type": "interactive", "context": context, "interactive": { "type": kind, &kind: choice } })
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

fn address(port: u16) -> String {
    format!("http://127.0.0.1:{port}/whatsapp/webhook")
}

pub(crate) async fn verify(port: u16, token: &str) -> bool {
    let query = [("hub.mode", "subscribe"), ("hub.challenge", "1158201444"), ("hub.verify_token", token)];
    let response = client().get(address(port)).query(&query).send().await.unwrap();
    response.status() == 200 && response.text().await.unwrap() == "1158201444"
}

pub(crate) async fn post(port: u16, value: &Value, secret: &str) -> reqwest::Result<reqwest::Response> {
    let entry = json!({ "id": WABA_ID, "changes": [{ "field": "messages", "value": value }] });
    // The spaces catch a receiver that signs what it has parsed, and not the bytes that came.
    let body = format!("{:#}", json!({ "object": "whatsapp_business_account", "entry": [entry] }));
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&body).finalize();
    let request = client().post(address(port)).header("content-type", "application/json").body(body);
    request.header("X-Hub-Signature-256", format!("sha256={}", hex::encode(mac.into_bytes()))).send().await
}

pub(crate) async fn deliver(port: u16, account: Arc<Mutex<Account>>, service: Service) {
    loop {
        let incoming = service.watch(|state| state.unacknowledged.first().map(|(incoming, _)| incoming.clone())).await;
        let mut value = value_of(&incoming);
        account.lock().is_window_closed = false;
        if account.lock().hides_numbers {
            value["messages"][0].as_object_mut().unwrap().remove("from");
            value["contacts"][0].as_object_mut().unwrap().remove("wa_id");
        }
        if post(port, &value, APP_SECRET).await.is_ok_and(|response| response.status() == 200) {
            service.change(|state| drop(state.unacknowledged.remove(0)));
        } else {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}
