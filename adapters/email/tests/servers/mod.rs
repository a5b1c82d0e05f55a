//! Real Dovecot, Postfix and OpenDKIM for one test, with the mail program of a person who uses them.

use std::process::{Child, Command, Stdio};

use hermes_test_world::{World, eventually, free_port, poll};
use imap_proto::{AttributeValue, Response};
use mail_parser::{Message, MessageParser};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

pub(crate) const OWNER: &str = "owner@people.test";

pub(crate) struct Servers {
    script: Child,
    folder: TempDir,
    imaps: u16,
    /// With STARTTLS.
    pub imap: u16,
    /// Where anybody on the internet could hand in mail for the bot.
    pub mx: u16,
    submission: u16,
    /// With TLS from the start.
    pub submissions: u16,
    /// The people's own provider, which signs their mail and passes it to the MX.
    pub people: u16,
}

impl Servers {
    pub(crate) async fn start() -> Self {
        // The servers' own users must be able to reach the folder.
        let (folder, ports) = (tempfile::tempdir_in("/tmp").unwrap(), [(); 6].map(|()| free_port()));
        let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
        let as_root = if is_root { &["env"][..] } else { &["unshare", "--map-auto", "--map-root-user"] };
        let mut command = Command::new(as_root[0]);
        command.args(&as_root[1..]).args(["bash", "-c", include_str!("run"), "run"]).arg(folder.path());
        let script = command.args(ports.map(|port| port.to_string())).stdin(Stdio::piped()).spawn().unwrap();
        let [imaps, imap, mx, submission, submissions, people] = ports;
        let mut servers = Self { script, folder, imaps, imap, mx, submission, submissions, people };
        eventually("the mail servers to listen", || {
            let exit = servers.script.try_wait().unwrap();
            assert!(exit.is_none(), "this test needs Dovecot, Postfix and OpenDKIM; see docs/testing.md");
            [people, imap].iter().all(|port| std::net::TcpStream::connect(("127.0.0.1", *port)).is_ok()).then_some(())
        })
        .await;
        servers
    }

    /// A world whose bot has its mailbox here, and the default kinds of TLS. Nothing is started.
    pub(crate) async fn world(&self) -> World {
        let mut world = World::empty().await;
        // With this, IDLE is renewed later than any test waits, so only the server's report can wake the bot.
        world.set("HERMES_HEARTBEAT_SECONDS", 60);
        world.set("SSL_CERT_FILE", self.folder.path().join("ca.pem").display());
        world.set("EMAIL_ADDRESS", "bot@bot.test");
        world.set("EMAIL_PASSWORD", "秘密 pass\"word");
        world.set("EMAIL_AUTHSERV_ID", "mx.bot.test");
        world.set("EMAIL_ALLOWED_USERS", OWNER);
        world.set("EMAIL_IMAP_HOST", "127.0.0.1");
        world.set("EMAIL_IMAP_PORT", self.imaps);
        world.set("EMAIL_SMTP_HOST", "127.0.0.1");
        world.set("EMAIL_SMTP_PORT", self.submission);
        world
    }

    /// Hands in a mail from the owner's address to the bot. `rest` is further headers, an empty line and the body.
    pub(crate) async fn send(&self, port: u16, rest: &str) {
        let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S +0000");
        let mail = format!("From: {OWNER}\nTo: bot@bot.test\nDate: {date}\n{rest}\n.").replace('\n', "\r\n");
        let from = format!("MAIL FROM:<{OWNER}>");
        let mut server = BufReader::new(TcpStream::connect(("127.0.0.1", port)).await.unwrap());
        for line in ["HELO laptop.test", &from, "RCPT TO:<bot@bot.test>", "DATA", &mail, "QUIT"] {
            let mut reply = String::new();
            server.read_line(&mut reply).await.unwrap();
            assert!(reply.starts_with(['2', '3']), "{reply}");
            server.write_all(format!("{line}\r\n").as_bytes()).await.unwrap();
        }
    }

    /// Waits until the owner's inbox has this many mails, and gives all.
    pub(crate) async fn owners_mails(&self, count: usize) -> Vec<Message<'static>> {
        let login = format!("{OWNER} secret");
        poll("the owner's mail", async || Some(self.inbox(&login).await).filter(|mails| mails.len() >= count)).await
    }

    /// Waits until the bot's inbox has this many mails, none of which may be marked as read.
    pub(crate) async fn bot_has(&self, count: usize) {
        let login = "bot@bot.test \"秘密 pass\\\"word\"";
        poll("the bot's mail", async || (self.inbox(login).await.len() == count).then_some(())).await;
    }

    async fn inbox(&self, login: &str) -> Vec<Message<'static>> {
        let mut server = TcpStream::connect(("127.0.0.1", self.imap)).await.unwrap();
        let commands =
            format!("a LOGIN {login}\r\nb EXAMINE INBOX\r\nc UID FETCH 1:* (FLAGS BODY.PEEK[])\r\nd LOGOUT\r\n");
        server.write_all(commands.as_bytes()).await.unwrap();
        let (mut output, mut mails) = (Vec::new(), Vec::new());
        server.read_to_end(&mut output).await.unwrap();
        let mut rest = &output[..];
        while let Ok((after, response)) = Response::parse(rest) {
            rest = after;
            let Response::Fetch(_, attributes) = response else { continue };
            for attribute in attributes {
                match attribute {
                    AttributeValue::Flags(flags) => assert!(!flags.contains(&"\\Seen".into())),
                    AttributeValue::BodySection { data: Some(raw), .. } => {
                        mails.push(MessageParser::new().parse(&raw[..]).unwrap().into_owned());
                    }
                    _ => {}
                }
            }
        }
        mails
    }
}

impl Drop for Servers {
    /// Waiting closes the script's input, at which it stops the servers.
    fn drop(&mut self) {
        let _ = self.script.wait();
    }
}
