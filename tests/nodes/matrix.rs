//! Matrix's keys, which are in SQLite files of the shared home, move with the bot.

use std::{collections::BTreeSet, fs, net::TcpListener, os::unix::fs::MetadataExt, path::Path, process::Stdio};

use hermes_adapter::{Vars, net::Net};
use hermes_matrix_fake::Matrix;
use hermes_test_world::{
    TIMEOUT, World,
    model::{Reply, markers},
    nodes::{Node, until_holders},
};
use serde_json::{Value, json};
use tokio::{
    process::{Child, Command},
    time::{Duration, Instant, sleep},
};

use super::with_standby;

const PASSWORD: &str = "correct horse";

#[tokio::test]
async fn the_device_and_its_keys_survive_a_move_and_no_file_is_open_in_two_nodes() {
    let matrix = Matrix::default();
    let mut world = World::on(matrix.clone()).await;
    world.env.remove("MATRIX_ACCESS_TOKEN");
    log_in(&mut world, "bot");
    let (first, mut second) = with_standby(&world, Node::new(&world, "a")).await;
    world.ask("Q1").await;
    world.all_sent().await;

    first.freeze().await;
    world.ask("Q2").await;
    let (old, new) = (open_databases(&first), open_databases(&second));
    assert!(!old.is_empty() && !new.is_empty() && old.is_disjoint(&new), "{old:?} and {new:?}");

    first.wake();
    until_holders(&world, "the node to join again", |holders| holders.bot_counts() == [0, 1]).await;
    second.stop().await;
    world.ask("Q3").await;
    assert_eq!(world.answers("owner"), [1, 2, 3]);
    let server = matrix.0.borrow();
    assert_eq!((server.logins.len(), server.identity_keys.len()), (1, 1));
    assert_eq!(fs::read_dir(world.home().join("platforms/matrix")).unwrap().count(), 1);
}

/// The other person is a second gateway, whose model follows each answer with the next question.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SYNAPSE_PYTHON, a Python that has matrix-synapse installed"]
async fn an_encrypted_chat_on_synapse_goes_on_after_a_freeze_a_kill_and_a_clean_stop() {
    let folder = tempfile::tempdir().unwrap();
    let synapse = Synapse::start(folder.path()).await;
    let (ada_token, bot_token) = (synapse.register("ada").await, synapse.register("bot").await);
    let (world, mut ada) = (synapse.world("bot", "ada").await, synapse.world("ada", "bot").await);
    ada.use_sqlite();
    ada.model.script(|call| Reply::text(format!("Q{}", markers('A', &call.user_message()).pop().unwrap() + 1)));
    let mut first = Node::started(&world, "a").await;
    first.logs("matrix: connected").await;
    let mut second = Node::started(&world, "b").await;
    ada.launch();
    ada.logs("matrix: connected").await;

    let encryption = json!({"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}});
    let room = json!({"invite": ["@bot:example.test"], "is_direct": true, "initial_state": [encryption]});
    let room =
        synapse.call(&ada_token, "createRoom", Some(room)).await.unwrap()["room_id"].as_str().unwrap().to_owned();
    let deadline = Instant::now() + TIMEOUT;
    while synapse.call(&bot_token, "joined_rooms", None).await.unwrap()["joined_rooms"] == json!([]) {
        assert!(Instant::now() < deadline, "the bot joins");
        sleep(Duration::from_millis(100)).await;
    }
    let answered = async |number: u32| {
        ada.model.release();
        ada.model.hold(&format!("A{number}"));
        ada.model.asked(&format!("A{number}")).await;
        world.all_sent().await;
    };
    ada.model.hold("A1");
    ada.cli(&["send", "--to", &format!("matrix:{room}"), "Q1"]).await;
    answered(1).await;

    first.freeze().await;
    answered(2).await;
    assert!(open_databases(&first).is_disjoint(&open_databases(&second)));
    first.wake();
    second.kill().await;
    answered(3).await;
    second.start().await;
    first.stop().await;
    answered(4).await;

    // Her key was shared once, before the first move, and the bot has kept its one device.
    let history = synapse.call(&ada_token, &format!("rooms/{room}/messages?dir=b&limit=100"), None).await.unwrap();
    let events = history["chunk"].as_array().unwrap();
    assert!(events.iter().all(|event| event["type"] != "m.room.message"));
    let distinct = |sender: &str, field: &str| {
        let own = events.iter().filter(|event| event["type"] == "m.room.encrypted" && event["sender"] == sender);
        own.map(|event| event["content"][field].as_str().unwrap()).collect::<BTreeSet<_>>().len()
    };
    assert_eq!((distinct("@ada:example.test", "session_id"), distinct("@bot:example.test", "sender_key")), (1, 1));
}

fn log_in(world: &mut World, user: &str) {
    world.set("MATRIX_USER_ID", format!("@{user}:example.test"));
    world.set("MATRIX_PASSWORD", PASSWORD);
}

/// The inodes of the SQLite files that the node has open.
fn open_databases(node: &Node) -> BTreeSet<u64> {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", node.process_id())).unwrap().flatten().map(|it| it.path());
    let is_database = |name: &str| name.contains(".sqlite") || name.contains(".db");
    let databases = descriptors.filter(|it| fs::read_link(it).is_ok_and(|file| is_database(&file.to_string_lossy())));
    databases.filter_map(|it| Some(fs::metadata(it).ok()?.ino())).collect()
}

struct Synapse {
    _process: Child,
    origin: String,
}

impl Synapse {
    async fn start(folder: &Path) -> Self {
        let python = std::env::var("SYNAPSE_PYTHON").expect("SYNAPSE_PYTHON names a Python with matrix-synapse");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let listener = json!({"type": "http", "port": port, "bind_addresses": ["127.0.0.1"], "resources": [{"names": ["client"]}]});
        let config = json!({
            "server_name": "example.test",
            "listeners": [listener],
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "log_config": "log.yaml",
            "signing_key": format!("ed25519 test {}", "A".repeat(43)),
            "macaroon_secret_key": "test",
            "report_stats": false,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "enable_registration": true,
            "enable_registration_without_verification": true,
            "bcrypt_rounds": 4,
        });
        fs::write(folder.join("homeserver.yaml"), config.to_string()).unwrap();
        fs::write(folder.join("log.yaml"), json!({"version": 1, "root": {"level": "ERROR"}}).to_string()).unwrap();
        let mut command = Command::new(python);
        command.args(["-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]).current_dir(folder);
        let process = command.stdin(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        Self { _process: process, origin: format!("http://127.0.0.1:{port}") }
    }

    /// Waits until the server is up, and gives a token of the new account.
    async fn register(&self, user: &str) -> String {
        let account = json!({"username": user, "password": PASSWORD, "auth": {"type": "m.login.dummy"}});
        let deadline = Instant::now() + 3 * TIMEOUT;
        loop {
            if let Some(answer) = self.call("", "register", Some(account.clone())).await {
                return answer["access_token"].as_str().unwrap().into();
            }
            assert!(Instant::now() < deadline, "Synapse starts");
            sleep(Duration::from_millis(200)).await;
        }
    }

    async fn world(&self, user: &str, owner: &str) -> World {
        let mut world = World::empty().await;
        log_in(&mut world, user);
        world.set("MATRIX_HOMESERVER", &self.origin);
        world.set("MATRIX_ALLOWED_USERS", format!("@{owner}:example.test"));
        world.set("MATRIX_ALLOW_BOTS", "all");
        world.set("MATRIX_HOME_CHANNEL", "!unused:example.test");
        world.set("HERMES_HEARTBEAT_SECONDS", 15);
        world
    }

    async fn call(&self, token: &str, path: &str, body: Option<Value>) -> Option<Value> {
        let (client, url) = (
            Net::new(&Vars::default(), "MATRIX_PROXY").unwrap().http().unwrap(),
            format!("{}/_matrix/client/v3/{path}", self.origin),
        );
        let request = body.map_or_else(|| client.get(&url), |body| client.post(&url).json(&body));
        let request = if token.is_empty() { request } else { request.bearer_auth(token) };
        request.send().await.ok()?.error_for_status().ok()?.json().await.ok()
    }
}
