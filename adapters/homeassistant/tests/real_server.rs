//! The program against a real Home Assistant, which the test starts on loopback. The platform's page says how to run it.

use std::{fs, process::Stdio, time::Duration};

use hermes_adapter::{
    Vars,
    net::{Incoming, Net},
};
use hermes_test_world::{World, doctor::Report, free_port, model::markers, poll};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

const START_TIMEOUT: Duration = Duration::from_secs(300);
const NOTE: &str = "input_text.note";

#[tokio::test]
#[ignore = "needs HASS_PYTHON, a Python that has homeassistant installed"]
async fn changes_are_answered_once_across_restarts_of_either_side() {
    let mut server = Server::start().await;
    let mut world = World::empty().await;
    world.set("HASS_URL", &server.url);
    world.set("HASS_TOKEN", server.token_of_new_user().await);
    world.set("HASS_WATCH_ENTITIES", NOTE);
    world.set("HASS_COOLDOWN_SECONDS", 2);
    world.set("HERMES_HEARTBEAT_SECONDS", 3);
    Report::of(&world, &[]).await.passes("homeassistant");

    world.launch();
    world.logs("homeassistant: connected").await;
    for marker in ["Q1", "Q2"] {
        server.write_note(marker).await;
        server.shows(&marker.replace('Q', "A")).await;
    }
    assert!(world.model.last("Q2").user_message().contains(r#"input_text.note ("便签"): "Q1" -> "Q2""#));
    // Only pings keep a quiet connection from counting as dead.
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert!(!world.log().contains("not connected"));

    world.kill().await;
    server.write_note("Q3").await;
    world.launch();
    assert_eq!(server.shows("A3").await, [1, 2, 3]);
    assert!(world.model.last("Q3").user_message().contains("while you were not connected"));

    world.all_sent().await;
    server.restart().await;
    world.logs_times("homeassistant: connected", 3).await;
    server.write_note("Q4").await;
    assert_eq!(server.shows("A4").await, [4], "a restart clears the notifications, and is no change");

    world.stop().await;
    world.set("HASS_NOTIFY_SERVICE", "notify.persistent_notification");
    world.cli(&["send", "--to", "homeassistant:ha_events", "it is A5"]).await;
    server.shows("A5").await;
    world.env.remove("HASS_NOTIFY_SERVICE");
    world.set("HASS_TOKEN", server.access_token.as_str());
    Report::of(&world, &[]).await.has("homeassistant", "warning", &["administrator"]);
    world.set("HASS_TOKEN", "revoked");
    Report::of(&world, &[]).await.has("homeassistant", "failure", &["rejected", "HASS_TOKEN"]);
}

struct Server {
    process: Child,
    folder: TempDir,
    url: String,
    net: Net,
    /// The administrator's.
    access_token: String,
}

impl Server {
    async fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        // An address in configuration.yaml holds for only five minutes, after which it would listen on all.
        let http = json!({"server_host": ["127.0.0.1"], "server_port": port});
        let stored = json!({"version": 1, "minor_version": 1, "key": "http", "data": http});
        fs::create_dir(folder.path().join(".storage")).unwrap();
        fs::write(folder.path().join(".storage/http"), stored.to_string()).unwrap();
        fs::write(folder.path().join("configuration.yaml"), "api:\nnotify:\ninput_text: {note: {name: 便签}}\n")
            .unwrap();

        let (url, net) = (format!("http://127.0.0.1:{port}"), Net::new(&Vars::default(), "NONE").unwrap());
        let mut server = Self { process: spawn(&folder), folder, url, net, access_token: String::new() };
        server.wait_for("/api/onboarding", |_| true).await;
        let owner = json!({"name": "Owner", "username": "owner", "password": "secret", "client_id": server.url, "language": "en"});
        let code = server.post("/api/onboarding/users", owner).await["auth_code"].take();
        server.access_token = server.exchange(code).await;
        server.wait_for("/api/core/state", |state| state["state"] == "RUNNING").await;
        server
    }

    async fn restart(&mut self) {
        let id = self.process.id().unwrap().to_string();
        assert!(Command::new("kill").arg(id).status().await.unwrap().success());
        self.process.wait().await.unwrap();
        self.process = spawn(&self.folder);
        self.wait_for("/api/core/state", |state| state["state"] == "RUNNING").await;
    }

    /// Does what the guide says: adds a user who is no administrator, logs in, and makes a long-lived token.
    async fn token_of_new_user(&self) -> String {
        let user = json!({"type": "config/auth/create", "name": "Hermes", "group_ids": ["system-users"]});
        let id = self.call(&self.access_token, user).await["user"]["id"].take();
        let login = json!({"type": "config/auth_provider/homeassistant/create", "user_id": id, "username": "bot", "password": "secret"});
        self.call(&self.access_token, login).await;
        let flow = json!({"client_id": self.url, "handler": ["homeassistant", null], "redirect_uri": self.url});
        let flow = self.post("/auth/login_flow", flow).await["flow_id"].take();
        let answers = json!({"client_id": self.url, "username": "bot", "password": "secret"});
        let code = self.post(&format!("/auth/login_flow/{}", flow.as_str().unwrap()), answers).await["result"].take();
        let request = json!({"type": "auth/long_lived_access_token", "client_name": "hermes", "lifespan": 1});
        self.call(&self.exchange(code).await, request).await.as_str().unwrap().into()
    }

    async fn write_note(&self, value: &str) {
        self.post("/api/services/input_text/set_value", json!({"entity_id": NOTE, "value": value})).await;
    }

    /// Waits for a notification that holds `text`, and gives the last marker of each. That answers the new state.
    async fn shows(&self, text: &str) -> Vec<u32> {
        poll(text, async || {
            let all = self.call(&self.access_token, json!({"type": "persistent_notification/get"})).await;
            let all: Vec<_> = all.as_array()?.iter().filter_map(|it| it["message"].as_str()).collect();
            let numbers = all.iter().filter_map(|message| markers('A', message).pop()).collect();
            all.iter().any(|message| message.contains(text)).then_some(numbers)
        })
        .await
    }

    async fn exchange(&self, code: Value) -> String {
        let form = [("grant_type", "authorization_code"), ("code", code.as_str().unwrap()), ("client_id", &self.url)];
        let response = self.net.http().unwrap().post(format!("{}/auth/token", self.url)).form(&form).send().await;
        response.unwrap().json::<Value>().await.unwrap()["access_token"].as_str().unwrap().into()
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let request = self.net.http().unwrap().post(format!("{}{path}", self.url)).bearer_auth(&self.access_token);
        request.json(&body).send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
    }

    async fn call(&self, token: &str, mut command: Value) -> Value {
        let mut socket =
            self.net.open_socket(&format!("{}/api/websocket", self.url.replace("http", "ws"))).await.unwrap();
        command["id"] = 1.into();
        loop {
            let Incoming::Text(frame) = socket.next().await.unwrap() else { continue };
            let mut frame: Value = serde_json::from_str(&frame).unwrap();
            match frame["type"].as_str().unwrap() {
                "auth_required" => socket.send_json(&json!({"type": "auth", "access_token": token})).await.unwrap(),
                "auth_ok" => socket.send_json(&command).await.unwrap(),
                _ if frame["success"] == true => return frame["result"].take(),
                _ => panic!("{command} got {frame}"),
            }
        }
    }

    async fn wait_for(&mut self, path: &str, is_ready: fn(&Value) -> bool) {
        let (http, started) = (self.net.http().unwrap(), std::time::Instant::now());
        loop {
            if let Ok(response) = http.get(format!("{}{path}", self.url)).bearer_auth(&self.access_token).send().await
                && response.json().await.is_ok_and(|body| is_ready(&body))
            {
                return;
            }
            let has_failed = self.process.try_wait().unwrap().is_some() || started.elapsed() > START_TIMEOUT;
            assert!(!has_failed, "{:?}", fs::read_to_string(self.folder.path().join("home-assistant.log")));
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

/// Without `--skip-pip` it would install the packages of every integration that it loads by default.
fn spawn(folder: &TempDir) -> Child {
    let mut command = Command::new(std::env::var("HASS_PYTHON").expect("HASS_PYTHON"));
    command.args(["-m", "homeassistant", "--skip-pip", "--config"]).arg(folder.path());
    command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap()
}
