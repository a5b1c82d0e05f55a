//! A real Chromium, which finds things by their names as a person does. Each step waits until it can be done, and fails
//! if a script has thrown or the Content Security Policy has refused something.

use std::{path::Path, process::Stdio};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdin, ChildStdout},
};

use crate::clients::client;

pub struct Browser {
    pub origin: String,
    commands: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
    _process: Child,
}

#[derive(Clone, Copy)]
pub struct Device {
    /// Below 600, it has a touch screen.
    pub width: u32,
    pub language: &'static str,
    pub is_dark: bool,
}

pub const PHONE: Device = Device { width: 320, language: "en-US", is_dark: false };
pub const DESKTOP: Device = Device { width: 1200, ..PHONE };

impl Browser {
    pub async fn start(origin: String, device: Device) -> Self {
        let mut process = client("browser.py").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (commands, answers) = (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()));
        let mut browser = Self { origin, commands, answers: answers.lines(), _process: process };
        browser.change_to(device).await;
        browser
    }

    /// The cookies stay.
    pub async fn change_to(&mut self, device: Device) {
        self.call(json!(["device", device.width, device.language, device.is_dark])).await;
    }

    pub async fn open(&mut self, path: &str) {
        self.call(json!(["open", format!("{}{path}", self.origin)])).await;
    }

    /// Presses the button or link with this name.
    pub async fn press(&mut self, name: &str) {
        self.call(json!(["press", name, null])).await;
    }

    pub async fn press_within(&mut self, id: &str, name: &str) {
        self.call(json!(["press", name, id])).await;
    }

    pub async fn press_twice(&mut self, name: &str) {
        self.call(json!(["press_twice", name])).await;
    }

    /// Answers the question that a button has asked.
    pub async fn agree(&mut self, name: &str) {
        self.press_within("confirm", name).await;
    }

    /// Follows the first link that holds this text.
    pub async fn follow(&mut self, text: &str) {
        self.call(json!(["follow", text])).await;
    }

    pub async fn type_into(&mut self, label: &str, text: &str) {
        self.call(json!(["type", label, text])).await;
    }

    pub async fn choose(&mut self, label: &str, option: &str) {
        self.call(json!(["choose", label, option])).await;
    }

    pub async fn attach(&mut self, file: &Path) {
        self.call(json!(["attach", file])).await;
    }

    pub async fn key(&mut self, key: &str) {
        self.call(json!(["key", key])).await;
    }

    pub async fn sees(&mut self, text: &str) {
        self.call(json!(["sees", text])).await;
    }

    pub async fn lacks(&mut self, text: &str) {
        self.call(json!(["lacks", text])).await;
    }

    pub async fn evaluate(&mut self, expression: &str) -> Value {
        self.call(json!(["evaluate", expression])).await
    }

    /// Waits until the expression is true, or has a value.
    pub async fn until(&mut self, expression: &str) -> Value {
        self.call(json!(["until", expression])).await
    }

    /// Waits until no form is on its way.
    pub async fn is_idle(&mut self) {
        self.until("!document.querySelector('[aria-busy]')").await;
    }

    /// The next form reaches the gateway, and its answer does not come back.
    pub async fn lose_next_answer(&mut self) {
        self.call(json!(["lose_next_answer"])).await;
    }

    pub async fn screenshot(&mut self, file: &Path) {
        self.call(json!(["screenshot", file])).await;
    }

    async fn call(&mut self, command: Value) -> Value {
        self.commands.write_all(format!("{command}\n").as_bytes()).await.unwrap();
        let line = self.answers.next_line().await.unwrap().expect("the browser runs");
        let mut answer: Value = serde_json::from_str(&line).unwrap();
        assert!(answer["error"].is_null(), "{command}: {}", answer["error"].as_str().unwrap());
        answer["value"].take()
    }
}
