//! An editor that writes the protocol's lines by hand, and fails on any line of output that is none of them.

use std::{path::Path, process::Stdio};

use hermes_test_world::{TIMEOUT, World};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
    time::timeout,
};

pub(super) struct Editor {
    agent: Child,
    lines: Lines<BufReader<ChildStdout>>,
    last_id: u32,
    /// Those since the last prompt was sent.
    updates: Vec<Value>,
}

impl Editor {
    pub(super) async fn start(world: &World) -> Self {
        let mut agent = world.command(&["acp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(agent.stdout.take().unwrap()).lines();
        let mut editor = Self { agent, lines, last_id: 0, updates: Vec::new() };
        assert_eq!(editor.call("initialize", json!({"protocolVersion": 1})).await["result"]["protocolVersion"], 1);
        editor
    }

    pub(super) async fn open(&mut self, folder: &Path) -> String {
        let response = self.call("session/new", json!({"cwd": folder, "mcpServers": []})).await;
        response["result"]["sessionId"].as_str().unwrap_or_else(|| panic!("{response}")).into()
    }

    /// Gives the text of the answer.
    pub(super) async fn ask(&mut self, session: &str, text: &str) -> String {
        let id = self.prompt(session, text).await;
        let response = self.response(id).await;
        assert_eq!(response["result"]["stopReason"], "end_turn", "{response}");
        self.text()
    }

    pub(super) async fn prompt(&mut self, session: &str, text: &str) -> u32 {
        self.updates.clear();
        self.request("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]})).await
    }

    pub(super) async fn cancel(&mut self, session: &str) {
        let cancel = json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}});
        self.write(&cancel.to_string()).await;
    }

    pub(super) async fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params).await;
        self.response(id).await
    }

    pub(super) async fn request(&mut self, method: &str, params: Value) -> u32 {
        self.last_id += 1;
        self.write(&format!(r#"{{"jsonrpc":"2.0","id":{},"method":"{method}","params":{params}}}"#, self.last_id))
            .await;
        self.last_id
    }

    pub(super) async fn write(&mut self, line: &str) {
        self.agent.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub(super) async fn response(&mut self, id: u32) -> Value {
        self.until(|message| message["id"] == id && message["method"].is_null()).await
    }

    pub(super) async fn until(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = timeout(TIMEOUT, self.lines.next_line()).await;
            let line = line.unwrap_or_else(|_| panic!("nothing more came after {:?}", self.updates));
            let message: Value = serde_json::from_str(&line.unwrap().expect("the agent runs")).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            if message["method"] == "session/update" {
                self.updates.push(message["params"]["update"].clone());
            }
            if is_it(&message) {
                return message;
            }
        }
    }

    /// Waits until the text since the last prompt holds this.
    pub(super) async fn shows(&mut self, text: &str) {
        while !self.text().contains(text) {
            self.until(|_| true).await;
        }
    }

    pub(super) fn updates(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub(super) fn text(&self) -> String {
        self.updates("agent_message_chunk").iter().map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
    }

    pub(super) fn close_input(&mut self) {
        self.agent.stdin.take();
    }

    pub(super) async fn quit(mut self) {
        self.close_input();
        assert!(timeout(TIMEOUT, self.agent.wait()).await.unwrap().unwrap().success());
    }
}
