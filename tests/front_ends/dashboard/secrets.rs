//! What the dashboard does not show, and does not send anywhere.

use hermes_matrix_fake::Matrix;
use hermes_telegram_fake::Telegram;
use hermes_test_world::{
    World, direct,
    files::skill_file,
    model::{KEY, Model, Reply},
    service::Fault,
};

#[tokio::test]
async fn no_screen_shows_a_secret_and_saving_a_text_that_hides_one_is_refused() {
    let mut world = World::with_home_chat(Telegram::default()).await;
    world.write("SOUL.md", format!("The key is {KEY}"));
    world.write("memories/MEMORY.md", format!("note {KEY}"));
    world.write("skills/odd/SKILL.md", skill_file("odd", KEY, "Do it."));
    world.job("news", "every 9h", KEY, &[]).await;
    world.start_with_dashboard().await;
    let owner = world.signed_in_owner().await;
    let token = world.env["TELEGRAM_BOT_TOKEN"].clone();
    for path in ["/", "/memory", "/settings", "/settings/model", "/settings/platforms/telegram", "/settings/audit"] {
        let html = owner.screen(path).await;
        assert!(!html.contains(KEY) && !html.contains(&token), "{path}");
    }
    let start_of_key = format!("?q={}", KEY.get(..12).unwrap());
    for list in ["/skills", "/jobs"] {
        assert!(owner.screen(&format!("{list}{start_of_key}")).await.contains("Nothing matches"), "{list}");
    }
    world.fail_sends([Some(Fault::Forbidden)]);
    world.say("/dashboard");
    let failed = owner.shows("/outbox", "works once").await;
    assert!(!failed.contains("sign-in#"), "another owner could use the link");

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
    world.write("config.yaml", "providers:\n  ollama:\n    extra_headers: {x-team-token: abc}\n");
    world.set("WALRUS_API_KEY", "sk-walrus-0123456789");
    world.start_with_dashboard().await;
    let (operator, other) = (world.signed_in_operator().await, Model::start().await);
    let address = format!("{}/v1", other.origin);
    let refusal = async |path, fields: &[(&str, &str)]| operator.post(path, fields).await.1["error"].to_string();

    let moved = [("provider", "deepseek"), ("address", &address), ("model", "m")];
    assert!(refusal("/settings/model", &moved).await.contains("no other address"));
    assert!(refusal("/settings/model/list", &moved).await.contains("no other address"));
    for provider in ["ollama", "openai-api"] {
        let moved = [("provider", provider), ("address", &address)];
        assert!(refusal("/settings/model/list", &moved).await.contains("no other address"), "{provider}");
    }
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
    let by_password = [&homeserver[..], &[("variant", "0"), ("MATRIX_PASSWORD", "another-password")]].concat();
    let refused = refusal("/settings/platforms/matrix", &by_password).await;
    assert!(refused.contains("MATRIX_ACCESS_TOKEN is set in the gateway's environment"), "{refused}");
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
    world.model.script(move |_| Reply::text(format!("A1\nMEDIA:{}", file.display())));
    for (visitor, marker, has_terminal) in
        [(world.signed_in_owner().await, "Q1", false), (world.signed_in_operator().await, "Q2", true)]
    {
        let job = visitor.post("/jobs/create", &[("schedule", "every 9h"), ("prompt", "news")]).await;
        assert_eq!(job.0 == 200, has_terminal);
        let chat = visitor.say(marker).await;
        assert_eq!(world.model.asked(marker).await.tools().contains(&"terminal"), has_terminal);
        visitor.shows(&chat, "A1").await;
        let message = world.tables().numbers("SELECT max(id) FROM messages")[0];
        let response = visitor.request(&format!("{chat}/files/{message}/0")).send().await.unwrap();
        assert_eq!(response.status(), 422);
        assert!(!response.text().await.unwrap().contains("a-private-value"));
    }
}
