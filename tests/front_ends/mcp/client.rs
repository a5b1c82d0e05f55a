//! A client that writes the protocol's lines itself, so that a test can cancel, kill and send what is wrong.

use std::process::Stdio;

use hermes_test_world::{TIMEOUT, World};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
    time::timeout,
};

pub(super) struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    last_id: u64,
}

impl Client {
    pub(super) async fn start(world: &World, flags: &[&str]) -> Self {
        let mut command = world.command(&[&["mcp", "serve"], flags].concat());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { lines: BufReader::new(server.stdout.take().unwrap()).lines(), server, last_id: 0 };
        let about = json!({"name": "test", "version": "1"});
        let opening = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about});
        let id = client.request("initialize", opening).await;
        assert_eq!(client.response(id).await["result"]["serverInfo"]["name"], "hermes");
        client.notify("notifications/initialized", json!({})).await;
        client
    }

    pub(super) async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments).await;
        self.result(id).await
    }

    /// The call must fail.
    pub(super) async fn error(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments).await;
        result["error"].as_str().unwrap_or_else(|| panic!("{tool} did not fail: {result}")).into()
    }

    pub(super) async fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": arguments})).await
    }

    pub(super) async fn result(&mut self, id: u64) -> Value {
        let response = self.response(id).await;
        let text = response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"));
        let result: Value = serde_json::from_str(text).unwrap();
        assert_eq!(response["result"]["isError"], !result["error"].is_null());
        result
    }

    /// Every line of standard output must be a message of the protocol.
    pub(super) async fn response(&mut self, id: u64) -> Value {
        loop {
            let line = timeout(TIMEOUT, self.lines.next_line()).await.unwrap().unwrap().expect("the server has ended");
            let message: Value = serde_json::from_str(&line).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            if message["id"] == id {
                return message;
            }
        }
    }

    pub(super) async fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()).await;
    }

    pub(super) async fn write(&mut self, line: &str) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub(super) fn close_input(&mut self) {
        self.server.stdin.take();
    }

    /// Closes standard input, at which the server must end by itself.
    pub(super) async fn close(mut self) {
        assert!(timeout(TIMEOUT, self.server.wait()).await.unwrap().unwrap().success());
    }

    pub(super) async fn kill(mut self) {
        self.server.kill().await.unwrap();
    }

    async fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}).to_string())
            .await;
        self.last_id
    }
}

/// One field of each item of a list.
pub(super) fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}
