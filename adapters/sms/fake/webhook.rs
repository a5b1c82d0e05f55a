//! Twilio's calls of the webhook. It tries once more if it cannot connect, and then the text is only in the list.

use std::{collections::BTreeMap, sync::Arc};

use base64::prelude::*;
use hermes_test_world::service::{IncomingMessage, Service};
use hmac::{Hmac, Mac};
use parking_lot::Mutex;
use sha1::Sha1;

use crate::account::{ACCOUNT, Account, NUMBER, TOKEN, WEBHOOK_URL, content_type, incoming_sid, media_sid, number_of};

pub type Form = BTreeMap<&'static str, String>;

pub fn form_of(incoming: &IncomingMessage, origin: &str) -> Form {
    let sid = incoming_sid(incoming.number);
    let mut form = Form::from([
        ("AccountSid", ACCOUNT.into()),
        ("ApiVersion", "2010-04-01".into()),
        ("MessageSid", sid.clone()),
        ("SmsStatus", "received".into()),
        ("From", number_of(incoming.user)),
        ("FromCity", String::new()),
        ("To", NUMBER.into()),
        ("Body", incoming.text.clone()),
        ("NumMedia", incoming.file.iter().len().to_string()),
    ]);
    if let Some(file) = &incoming.file {
        let media = media_sid(incoming.number);
        form.insert("MediaUrl0", format!("{origin}/2010-04-01/Accounts/{ACCOUNT}/Messages/{sid}/Media/{media}"));
        form.insert("MediaContentType0", content_type(file));
    }
    form
}

pub(crate) async fn post(port: u16, form: &Form, token: &str) -> reqwest::Result<reqwest::Response> {
    let signed = form.iter().fold(WEBHOOK_URL.to_owned(), |signed, (name, value)| signed + name + value);
    let mac = Hmac::<Sha1>::new_from_slice(token.as_bytes()).unwrap().chain_update(signed).finalize();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let request = http.post(format!("http://127.0.0.1:{port}/webhooks/twilio")).form(form);
    request.header("X-Twilio-Signature", BASE64_STANDARD.encode(mac.into_bytes())).send().await
}

pub(crate) async fn deliver(port: u16, account: Arc<Mutex<Account>>, service: Service, origin: String) {
    loop {
        service.watch(|state| state.unacknowledged.iter().any(|(_, tried)| tried.is_none()).then_some(())).await;
        let incoming = service.change(|state| {
            account.lock().date_messages(state);
            let (incoming, tried) = state.unacknowledged.iter_mut().find(|(_, tried)| tried.is_none()).unwrap();
            *tried = Some(0);
            incoming.clone()
        });
        let has_no_way = |account: &Account| account.webhook_url.is_empty() || account.loses_webhooks;
        if has_no_way(&account.lock()) {
            continue;
        }
        let form = form_of(&incoming, &origin);
        let response = match post(port, &form, TOKEN).await {
            Err(error) if error.is_connect() => post(port, &form, TOKEN).await,
            outcome => outcome,
        };
        if let Ok(response) = response.and_then(reqwest::Response::error_for_status) {
            if response.headers().get("content-type").is_none_or(|kind| kind != "text/xml") {
                service.violation("the webhook's response is not TwiML, and would be texted to the sender");
            }
            service.acknowledge(incoming.number);
        }
    }
}
