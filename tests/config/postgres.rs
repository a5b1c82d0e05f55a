//! `HERMES_DATABASE_URL` against a server of the test's own: TLS, logins, and a password that shows nowhere.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    path::PathBuf,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World,
    nodes::{PostgresServer, Shutdown},
    postgres::BlockingClient,
};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use serde_json::json;

/// Every spelling of the password holds this.
const WORD: &str = "walrus";
const PASSWORD: &str = "walrus @:/?#&%'密 7";
const PASSWORD_IN_ADDRESS: &str = "walrus%20%40%3A%2F%3F%23%26%25%27%E5%AF%86%207";
/// The user `secure` is let in only over TLS, and `plain` only without it.
const WHO_MAY_CONNECT: &str = "host all postgres 127.0.0.1/32 trust
    hostssl all secure 127.0.0.1/32 scram-sha-256
    hostnossl all plain 127.0.0.1/32 scram-sha-256\n";

struct Scene {
    world: World,
    server: PostgresServer,
    /// The address of the superuser.
    admin: String,
}

impl Scene {
    /// Each user owns the database of its name, and has no other right.
    async fn new() -> Self {
        let mut world = World::on(Telegram::default()).await;
        let server = PostgresServer::for_world(&mut world).await;
        let scene = Self { admin: world.env["HERMES_DATABASE_URL"].clone(), world, server };
        for user in ["secure", "plain"] {
            scene.administer(&format!("CREATE USER {user} PASSWORD $${PASSWORD}$$"));
            scene.administer(&format!("CREATE DATABASE {user} OWNER {user}"));
        }
        scene.write_for_server("pg_hba.conf", WHO_MAY_CONNECT);
        scene.restart_server().await;
        scene
    }

    /// The server's certificate is for `localhost`, from the authority in the file that this gives.
    async fn offer_tls(&self) -> PathBuf {
        let (authority, file) = self.authority("team");
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &authority).unwrap();
        self.write_for_server("server.crt", &pem("CERTIFICATE", certificate.der()));
        self.write_for_server("server.key", &pem("PRIVATE KEY", &key.serialize_der()));
        self.administer("ALTER SYSTEM SET ssl = on");
        self.restart_server().await;
        file
    }

    fn authority(&self, name: &str) -> (Issuer<'static, KeyPair>, PathBuf) {
        let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let file = self.world.workdir().join(format!("{name}.pem"));
        fs::write(&file, pem("CERTIFICATE", params.self_signed(&key).unwrap().der())).unwrap();
        (Issuer::new(params, key), file)
    }

    fn administer(&self, sql: &str) {
        BlockingClient::connect(&self.admin).run(sql);
    }

    fn write_for_server(&self, name: &str, text: &str) {
        let (folder, path) = (self.server.data_folder(), self.server.data_folder().join(name));
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(folder.metadata().unwrap().uid()), None).unwrap();
    }

    async fn restart_server(&self) {
        self.server.stop(Shutdown::Fast).await;
        self.server.start().await;
    }

    /// Fills in `PASSWORD` and `PORT`.
    fn address(&self, template: &str) -> String {
        let port = reqwest::Url::parse(&self.admin).unwrap().port().unwrap().to_string();
        format!("postgres://{}", template.replace("PASSWORD", PASSWORD_IN_ADDRESS).replace("PORT", &port))
    }

    /// Gives what a command that cannot use this address says, and nothing if it can.
    async fn refusal(&mut self, template: &str, command: &[&str]) -> Option<String> {
        self.world.set("HERMES_DATABASE_URL", self.address(template));
        let output = self.world.run(command).await;
        assert!(!output.stdout.contains(WORD) && !output.stderr.contains(WORD), "{template}: {}", output.stderr);
        (output.code != 0).then_some(output.stderr)
    }

    async fn assert_works(&mut self, template: &str) {
        assert_eq!(self.refusal(template, &["sessions", "list"]).await, None, "{template}");
    }

    /// A gateway does not wait for such a database either.
    async fn assert_refused(&mut self, template: &str, words: [&str; 2]) {
        for command in [["sessions", "list"], ["gateway", "run"]] {
            let refusal = self.refusal(template, &command).await.unwrap_or_default();
            assert!(words.iter().all(|it| refusal.contains(it)), "{template}, {command:?}: {refusal}");
        }
    }
}

fn pem(label: &str, der: &[u8]) -> String {
    let digits = BASE64_STANDARD.encode(der);
    let lines: Vec<_> = digits.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

#[tokio::test]
async fn each_sslmode_encrypts_and_checks_as_much_as_it_says() {
    let mut scene = Scene::new().await;
    scene.assert_works("plain:PASSWORD@127.0.0.1:PORT/plain").await;
    let without_tls = ["does not support TLS", "check `sslmode`"];
    scene.assert_refused("plain:PASSWORD@127.0.0.1:PORT/plain?sslmode=require", without_tls).await;

    let right = scene.offer_tls().await.display().to_string();
    let wrong = scene.authority("stranger").1.display().to_string();
    let secure = |host: &str, options: &str| format!("secure:PASSWORD@{host}:PORT/secure?{options}");
    for address in [
        "plain:PASSWORD@127.0.0.1:PORT/plain?sslmode=disable".into(),
        "secure:PASSWORD@127.0.0.1:PORT/secure".into(),
        secure("127.0.0.1", "sslmode=prefer"),
        secure("127.0.0.1", "sslmode=require&channel_binding=require"),
        secure("127.0.0.1", &format!("sslmode=verify-ca&sslrootcert={right}")),
        secure("localhost", &format!("sslmode=verify-full&sslrootcert={right}")),
    ] {
        scene.assert_works(&address).await;
    }
    for address in [
        secure("127.0.0.1", &format!("sslmode=verify-full&sslrootcert={right}")),
        secure("127.0.0.1", &format!("sslrootcert={right}")),
        secure("localhost", &format!("sslmode=verify-full&sslrootcert={wrong}")),
        secure("127.0.0.1", &format!("sslmode=verify-ca&sslrootcert={wrong}")),
        secure("localhost", &format!("sslmode=require&sslrootcert={wrong}")),
        secure("localhost", "sslmode=verify-full"),
    ] {
        scene.assert_refused(&address, ["invalid peer certificate", "`sslrootcert`"]).await;
    }
    scene.assert_refused(&secure("localhost", "sslmode=disable"), ["pg_hba.conf", "`sslmode`"]).await;

    // This is how the system's authorities are replaced on Linux.
    scene.world.set("SSL_CERT_FILE", right);
    scene.assert_works(&secure("localhost", "sslmode=verify-full")).await;
    scene.assert_works(&secure("127.0.0.1", "sslmode=verify-ca&sslrootcert=system")).await;
}

#[tokio::test]
async fn a_login_or_a_database_that_cannot_be_used_is_named_with_its_remedy() {
    let mut scene = Scene::new().await;
    scene.administer("CREATE DATABASE ascii OWNER plain ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0");
    for (address, words) in [
        ("plain:walrus@127.0.0.1:PORT/plain", ["password authentication failed", "check the user and the password"]),
        ("plain@127.0.0.1:PORT/plain", ["password missing", "add the password"]),
        ("plain:PASSWORD@127.0.0.1:PORT/absent", ["\"absent\" does not exist", "createdb"]),
        ("plain:PASSWORD@127.0.0.1:PORT/secure", ["may not create schemas", "the database's owner"]),
        ("plain:PASSWORD@127.0.0.1:PORT/ascii", ["SQL_ASCII", "-E UTF8"]),
        ("plain:a@walrus@127.0.0.1:PORT/plain", ["`@`", "%40"]),
    ] {
        scene.assert_refused(address, words).await;
    }
}

#[tokio::test]
async fn a_gateway_answers_over_tls_as_a_mere_owner_and_shows_its_password_nowhere() {
    let mut scene = Scene::new().await;
    let authority = scene.offer_tls().await.display().to_string();
    let in_dotenv = scene.address(&format!("secure:PASSWORD@localhost:PORT/secure?sslrootcert={authority}"));
    let in_environment = scene.address("localhost:PORT/secure?user=secure&password=PASSWORD");
    let world = &mut scene.world;
    for (marker, is_in_dotenv) in [("Q1", false), ("Q2", true)] {
        if is_in_dotenv {
            world.env.remove("HERMES_DATABASE_URL");
            world.write(".env", format!("HERMES_DATABASE_URL={in_dotenv}\n"));
        } else {
            world.set("HERMES_DATABASE_URL", &in_environment);
        }
        world.start().await;
        // Spaces between the letters get a password past the redaction of results.
        world.model.use_tools([(marker, "terminal", json!({"command": "env | sed 's/./& /g'"}))]);
        world.ask(marker).await;
        let environment = world.model.result(marker).replace(' ', "");
        assert!(environment.contains("PATH=") && !environment.contains(WORD), "{environment}");
        for command in [&["status"][..], &["status", "--json"], &["doctor"], &["config", "show"], &["config", "check"]]
        {
            let output = world.run(command).await;
            assert!(
                !output.stdout.is_empty() && !(output.stdout + output.stderr.as_str()).contains(WORD),
                "{command:?}"
            );
        }
        world.stop().await;
    }

    world.start().await;
    scene.server.stop(Shutdown::Fast).await;
    world.logs("cannot reach the database at localhost").await;
    assert!(![world.log(), world.log_file(), world.text("owner")].iter().any(|text| text.contains(WORD)));
}

/// Turkish lowers `I` to `ı`, and like most languages it orders `~` before letters.
#[tokio::test]
async fn the_language_of_the_database_changes_no_result() {
    let mut scene = Scene::new().await;
    scene.administer("CREATE DATABASE turkish OWNER plain LOCALE_PROVIDER icu ICU_LOCALE 'tr' TEMPLATE template0");
    scene.assert_works("plain:PASSWORD@127.0.0.1:PORT/turkish").await;
    let world = &mut scene.world;
    world.start().await;
    world.ask("ISTANBUL 部署方案 Q1").await;
    world.tell("/title ISTANBUL", "ISTANBUL").await;
    world.tell("/new", "新对话").await;
    world.tell("/resume istanbul", "ISTANBUL").await;
    world.ask("Q2").await;
    assert!(world.model.last("Q2").transcript().contains("A1"));
    for command in [&["sessions", "search", "istanbul"][..], &["sessions", "search", "部署"], &["trace", "istanbul"]]
    {
        assert!(world.cli(command).await.contains("部署方案"), "{command:?}");
    }

    world.cli(&["chat", "-q", "Q3"]).await;
    assert!(world.cli(&["chat", "-q", "/resume"]).await.contains("Q3"), "a terminal finds other terminals' sessions");
}
