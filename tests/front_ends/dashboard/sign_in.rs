//! Who gets in, for how long, and from where.

use hermes_feishu_fake::Feishu;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    MULTIPLEX, World,
    dashboard::{Visitor, secret_in},
    direct, mention, poll,
};
use reqwest::header::{HOST, ORIGIN, SET_COOKIE};

const SCREENS: [&str; 9] = ["/", "/chat", "/messages", "/people", "/jobs", "/memory", "/skills", "/usage", "/settings"];

async fn started() -> World {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start_with_dashboard().await;
    world
}

async fn becomes(visitor: &Visitor, path: &str, status: Option<u16>) {
    let has_it = async || visitor.request(path).send().await.ok().map(|it| it.status().as_u16()) == status;
    poll("the status", async || has_it().await.then_some(())).await;
}

#[tokio::test]
async fn the_command_switches_it_on_and_off_while_the_gateway_runs() {
    let mut world = World::on(Telegram::default()).await;
    let nobody = world.choose_dashboard_port();
    world.start().await;
    world.tell("/dashboard", "switched off").await;
    assert!(nobody.request("/").send().await.is_err(), "no port is open");

    let refused = world.run(&["dashboard", "--url", "https://example.com/bot"]).await;
    assert!(refused.code == 1 && refused.stderr.contains("without a path") && !world.home().join(".env").exists());
    let link = world.cli(&["dashboard"]).await;
    assert!(link.starts_with(&format!("{}/sign-in#", nobody.origin)), "{link}");
    let operator = nobody.signed_in(&link).await;
    assert_eq!(operator.status("/").await, 200);

    world.cli(&["dashboard", "off"]).await;
    becomes(&operator, "/", None).await;
}

#[tokio::test]
async fn a_link_works_once_and_no_preview_uses_it_up() {
    let world = started().await;
    let (nobody, link) = (world.visitor(), world.tell("/dashboard", "works once").await.text);
    let secret = secret_in(&link);
    assert_eq!(nobody.status(&format!("/sign-in?secret={secret}")).await, 200);
    let with_link_as_cookie =
        Visitor { cookie: format!("hermes-{}-default={secret}", world.env["HERMES_DASHBOARD_PORT"]), ..nobody.clone() };
    for path in SCREENS {
        assert_eq!([nobody.status(path).await, with_link_as_cookie.status(path).await], [401, 401], "{path}");
    }

    let owner = nobody.clone().signed_in(&link).await;
    for path in SCREENS {
        assert_eq!(owner.status(path).await, 200, "{path}");
    }
    let cookie = owner.cookie.split_once('=').unwrap().1;
    for used in [secret, cookie] {
        assert_eq!(nobody.post("/sign-in", &[("secret", used)]).await.0, 410);
    }
    world.ask("Q1").await;
    assert!(!world.model.last("Q1").transcript().contains(secret) && !world.log().contains(secret));
    assert_eq!(world.tables().count(&format!("sign_ins WHERE digest = '{cookie}'")), 0);
}

#[tokio::test]
async fn only_an_owner_in_a_direct_chat_gets_a_link() {
    let world = started().await;
    world.tell(direct("member", "/dashboard"), "owner").await;
    world.tell(mention("owner", "/dashboard"), "direct chat").await;
    assert_eq!(world.tables().count("sign_ins"), 0);
}

#[tokio::test]
async fn a_sign_in_expires_can_be_revoked_and_is_not_restored_from_a_backup() {
    let mut world = started().await;
    let [first, second, third] =
        [world.signed_in_operator().await, world.signed_in_operator().await, world.signed_in_operator().await];
    let link = world.cli(&["dashboard"]).await;
    let listed = world.json(&["dashboard", "list"]).await;
    let lifetimes =
        world.tables().numbers("SELECT (expires_at - created_at) / 60000 FROM sign_ins ORDER BY created_at");
    assert_eq!(lifetimes, [43_200, 43_200, 43_200, 10]);
    let id = |number: usize| listed[number]["id"].as_str().unwrap();

    world.tables().change(&format!(
        "UPDATE sign_ins SET expires_at = created_at WHERE id IN ('{}', '{}')",
        id(0),
        id(1)
    ));
    assert_eq!([third.status("/").await, third.post("/sign-in", &[("secret", secret_in(&link))]).await.0], [401, 410]);
    first.change(&format!("/settings/sign-ins/{}/revoke", id(2)), &[]).await;
    assert_eq!([second.status("/").await, first.status("/").await], [401, 200]);

    world.cli(&["backup", "-o", "saved.zip"]).await;
    world.cli(&["dashboard", "revoke", id(3)]).await;
    assert_eq!(first.status("/").await, 401);
    world.stop().await;
    world.cli(&["import", "saved.zip", "--force"]).await;
    assert_eq!(world.json(&["dashboard", "list"]).await, serde_json::json!([]));
}

#[tokio::test]
async fn a_sign_in_ends_with_its_owners_rights_and_does_not_come_back_with_them() {
    let world = started().await;
    let (owner, person) = (world.signed_in_owner().await, world.platform().person("owner"));
    world.cli(&["pairing", "demote", &person]).await;
    assert_eq!(owner.status("/").await, 401);
    world.cli(&["pairing", "promote", &person]).await;
    assert_eq!(owner.status("/").await, 401);

    let owner = world.signed_in_owner().await;
    world.write(".env", format!("GATEWAY_OWNERS={}\n", world.platform().person("member")));
    becomes(&owner, "/", Some(401)).await;
    assert_eq!(world.tables().count("sign_ins"), 0);
}

#[tokio::test]
async fn another_site_can_neither_read_a_screen_nor_post_a_form() {
    let world = started().await;
    let owner = world.signed_in_owner().await;
    let status = async |request: reqwest::RequestBuilder| request.send().await.unwrap().status();
    for host in ["attacker.example", "127.0.0.1.attacker.example:9119", "localhost@attacker.example", ""] {
        assert_eq!(status(owner.request("/").header(HOST, host)).await, 421, "{host}");
    }
    let (note, id) = (|| owner.bare_form("/memory/owners/add", &[("text", "planted")]), "0123456789abcdef");
    for origin in ["https://attacker.example", "http://127.0.0.1:1", "null"] {
        assert_eq!(status(note().header(ORIGIN, origin).header("hermes-request", id)).await, 403, "{origin}");
    }
    assert_eq!(status(note().header(ORIGIN, &owner.origin)).await, 403);
    assert_eq!(status(note().header("hermes-request", id)).await, 403);
    assert!(!world.home().join("memories/MEMORY.md").exists());

    for path in ["/", "/nowhere", "/sign-in"] {
        let response = owner.request(path).send().await.unwrap();
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert!(
            policy.starts_with("default-src 'none'; script-src 'self';") && policy.contains("frame-ancestors 'none'")
        );
        assert_eq!(response.headers()["cache-control"], "no-store");
    }
}

#[tokio::test]
async fn behind_an_https_proxy_the_cookie_is_secure_whether_or_not_the_proxy_passes_the_host_on() {
    let mut world = World::on(Telegram::default()).await;
    world.set("HERMES_DASHBOARD_PUBLIC_URL", "https://Bot.Example.com:443/");
    world.start_with_dashboard().await;
    for host in ["bot.example.com", "127.0.0.1:9119"] {
        let link = world.cli(&["dashboard"]).await;
        assert!(link.starts_with("https://bot.example.com/sign-in#"), "{link}");
        let form = world.visitor().bare_form("/sign-in", &[("secret", secret_in(&link))]).header(HOST, host);
        let form = form.header(ORIGIN, "https://bot.example.com").header("hermes-request", "0123456789abcdef");
        let response = form.send().await.unwrap();
        let cookie = response.headers()[SET_COOKIE].to_str().unwrap();
        assert!(cookie.ends_with("; Max-Age=2592000; Path=/; HttpOnly; SameSite=Lax; Secure"), "{cookie}");
    }
}

#[tokio::test]
async fn each_change_is_in_the_audit_trail_and_a_request_that_comes_twice_is_carried_out_once() {
    let world = started().await;
    let owner = world.signed_in_owner().await;
    let create = owner.form("/jobs/create", &[("schedule", "every 9h"), ("prompt", "private words")]);
    let (first, second) = tokio::join!(create.try_clone().unwrap().send(), create.try_clone().unwrap().send());
    assert!([first, second].iter().any(|response| response.as_ref().unwrap().status() == 200));
    assert!(create.send().await.unwrap().text().await.unwrap().contains("done already"));
    let jobs = world.tables().texts("SELECT id FROM jobs");
    assert_eq!(jobs.len(), 1);
    assert_eq!(owner.post("/jobs/nothing/pause", &[]).await.0, 422);

    let trail = world.json(&["audit"]).await;
    let rows = trail
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["subject"].as_str().unwrap(), row["outcome"].as_str().unwrap()));
    let rows: Vec<_> = rows.collect();
    assert!(rows[0].0.starts_with("dashboard sign-in "), "{trail}");
    assert_eq!(
        rows[1..],
        [(format!("dashboard jobs create {}", jobs[0]).as_str(), "done"), ("dashboard jobs nothing pause", "failed")]
    );
    assert_eq!(trail[1]["asked_by"]["id"], world.user_id("owner"));
}

#[tokio::test]
async fn an_owner_reaches_only_their_own_agent_and_the_operator_all() {
    let mut world = World::on(Telegram::default()).await;
    world.write("config.yaml", MULTIPLEX);
    let work = world.profile_on("work", Feishu::default()).await;
    work.write("memories/MEMORY.md", "a note of work");
    world.start_with_dashboard().await;
    work.connected().await;

    let of_work = world.visitor().signed_in(&work.platform().tell("/dashboard", "/p/work/sign-in#").await.text).await;
    assert!(of_work.screen("/p/work/memory").await.contains("a note of work"));
    let renamed = Visitor { cookie: of_work.cookie.replace("-work=", "-default="), ..of_work.clone() };
    assert_eq!([of_work.status("/memory").await, renamed.status("/memory").await], [401, 401]);

    let of_default = world.signed_in_owner().await;
    assert_eq!([of_default.status("/p/work/").await, of_default.status("/p/nobody/").await], [401, 401]);
    let operator = world.signed_in_operator().await;
    let names_work = async |visitor: &Visitor| visitor.screen("/").await.contains(">work<");
    assert_eq!([names_work(&of_default).await, names_work(&operator).await], [false, true]);
    assert!(operator.screen("/p/work/memory").await.contains("a note of work"));
    assert!(!operator.screen("/memory").await.contains("a note of work"));
}
