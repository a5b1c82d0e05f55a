//! What the dashboard does not show, and does not send anywhere.

use hermes_test_world::{
    World, direct,
    fakes::{matrix::Matrix, telegram::Telegram},
    model::{KEY, Model},
    poll,
};

#[tokio::test]
async fn no_screen_shows_a_secret_and_saving_a_text_that_hides_one_is_refused() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.write("SOUL.md", format!("The key is {KEY}"));
    world.write("memories/MEMORY.md", format!("note {KEY}"));
    world.start_with_dashboard().await;
    let owner = world.signed_in_owner().await;
    let token = world.env["TELEGRAM_BOT_TOKEN"].clone();
    for path in ["/", "/memory", "/settings", "/settings/model", "/settings/platforms/telegram", "/settings/audit"] {
        let html = owner.screen(path).await;
        assert!(!html.contains(KEY) && !html.contains(&token), "{path}");
    }
    let version = owner.version("/settings").await;
    let (status, answer) =
        owner.post("/settings/persona", &[("text", "The key is [redacted]!"), ("version", &version)]).await;
    assert!(status == 422 && answer["error"].as_str().unwrap().contains("hidden"), "{answer}");
    assert!(world.read("SOUL.md").contains(KEY));
}

#[tokio::test]
async fn a_stored_secret_is_never_sent_to_a_new_address() {
    let mut world = World::on(Matrix::default()).await;
    world.set("DEEPSEEK_API_KEY", "sk-deepseek-0123456789");
    world.set("WALRUS_API_KEY", "sk-walrus-0123456789");
    world.start_with_dashboard().await;
    let (operator, other) = (world.signed_in_operator().await, Model::start().await);
    let address = format!("{}/v1", other.origin);
    let refusal = async |path, fields: &[(&str, &str)]| operator.post(path, fields).await.1["error"].to_string();

    let moved = [("provider", "deepseek"), ("address", &address), ("model", "m")];
    assert!(refusal("/settings/model", &moved).await.contains("no other address"));
    assert!(refusal("/settings/model/list", &moved).await.contains("no other address"));
    let with_reference = format!("{address}/${{DEEPSEEK_API_KEY}}");
    let server = |address| [("provider", "new server"), ("server", "mine"), ("address", address), ("model", "m")];
    assert!(refusal("/settings/model", &server(&with_reference)).await.contains("cannot name a variable"));
    assert!(refusal("/settings/model", &server("https://walrus.invalid/v1")).await.contains("type this server's key"));
    assert!(other.calls("").is_empty());
    operator.post("/settings/model", &server(&address)).await;
    assert!(other.calls("").iter().all(|call| call.raw.key.as_deref().is_none_or(|key| !key.starts_with("sk-"))));
    assert_eq!(other.calls("").len(), 1);

    let homeserver = [("MATRIX_HOMESERVER", other.origin.as_str()), ("MATRIX_USER_ID", "@bot:example.org")];
    assert!(refusal("/settings/platforms/matrix", &homeserver).await.contains("This is needed"));
}

#[tokio::test]
async fn a_members_conversation_is_not_among_the_chats() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.start_with_dashboard().await;
    world.ask(direct("member", "walrus Q1")).await;
    world.ask("walrus Q2").await;
    let owner = world.signed_in_owner().await;
    let found = owner.screen("/chat/sessions?q=walrus").await;
    assert!(found.contains("Q2") && !found.contains("Q1"));
    let theirs = format!("/chat/{}", world.tables().texts("SELECT id FROM sessions WHERE scope != 'owners'")[0]);
    assert_eq!([owner.status(&theirs).await, owner.post(&format!("{theirs}/delete"), &[]).await.0], [404, 404]);
}

#[tokio::test]
async fn the_chat_has_the_tools_of_the_owners_platform_and_gives_no_file_that_a_chat_would_not_get() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.write("config.yaml", "platform_toolsets:\n  telegram: [memory]\n");
    world.write(".env", "SOME_PASSWORD=a-private-value\n");
    world.start_with_dashboard().await;
    let file = world.home().join(".env");
    world.model.script(move |_| hermes_test_world::model::Reply::text(format!("A1\nMEDIA:{}", file.display())));
    for (visitor, marker, has_terminal) in
        [(world.signed_in_owner().await, "Q1", false), (world.signed_in_operator().await, "Q2", true)]
    {
        let chat = visitor.say(marker).await;
        assert_eq!(world.model.asked(marker).await.tools().contains(&"terminal"), has_terminal);
        poll("the answer", async || visitor.screen(&chat).await.contains("A1").then_some(())).await;
        let message = world.tables().numbers("SELECT max(id) FROM messages")[0];
        let response = visitor.request(&format!("{chat}/files/{message}/0")).send().await.unwrap();
        assert_eq!(response.status(), 422);
        assert!(!response.text().await.unwrap().contains("a-private-value"));
    }
}
