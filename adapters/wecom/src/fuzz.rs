//! WeCom's frames and markup, for the fuzzer.

use hermes_adapter::{
    Form, Markdown,
    fuzz::{Parsers, assert_is_storable},
};

use crate::{api::Frame, inbound, markup};

pub const PARSERS: Parsers = Parsers { targets: &[("wecom", frame)], print };

fn frame(data: &[u8]) {
    let event = match Frame::parse(&String::from_utf8_lossy(data)) {
        Some(Frame::Message { id, body }) => inbound::message(&id, &body, Some("Desk 助手")),
        Some(Frame::Press { body, .. }) => inbound::press(&body),
        _ => None,
    };
    event.iter().for_each(assert_is_storable);
}

fn print(body: &Markdown) -> Vec<String> {
    let forms = [Form::Rich, Form::Plain].map(|form| markup::render(body, form));
    assert!(!forms.iter().any(|form| form.contains("<@")), "{forms:?}");
    forms.into()
}
