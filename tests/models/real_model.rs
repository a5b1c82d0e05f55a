//! A real model answers through the program. These tests need a server, which `docs/models.md` shows how to run.
//!
//! A tiny model says something else each time, often wrong, so its words are printed and not judged.

use hermes_telegram_fake::Telegram;
use hermes_test_world::{World, model::Reply};
use serde_json::json;

const QUESTION: &str = "What is the capital of France?";

fn use_real_model(world: &mut World) {
    let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as docs/models.md describes"));
    world.set("OPENAI_BASE_URL", variable("REAL_MODEL_BASE_URL"));
    world.set("HERMES_MODEL", variable("REAL_MODEL"));
    world.set("OPENAI_API_KEY", std::env::var("REAL_MODEL_API_KEY").unwrap_or_default());
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn it_takes_over_a_conversation_with_tool_calls_on_every_wire() {
    let mut world = World::empty().await;
    world.model.replies([Reply::Tools(vec![("todo", json!({}))])]);
    world.cli(&["chat", "-t", "todo", "-q", "Q1"]).await;
    use_real_model(&mut world);
    for wire in ["chat_completions", "anthropic_messages", "codex_responses"] {
        world.write("config.yaml", format!("model: {{api_mode: {wire}, max_tokens: 40}}"));
        let answer = world.cli(&["chat", "-t", "todo", "-c", "-Q", "-q", QUESTION]).await;
        println!("On {wire}: {answer}");
        assert!(answer.contains(char::is_alphabetic));
    }
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn it_answers_on_a_platform() {
    let mut world = World::on(Telegram::default()).await;
    use_real_model(&mut world);
    world.start().await;
    world.say(QUESTION);
    // A failure is logged in other words, and the hint at a home chat follows the answer.
    world.logs("telegram: answered").await;
    world.shows("owner", "/sethome").await;
    println!("In the chat: {}", world.text("owner"));
    assert!(
        world
            .sent_to("owner")
            .iter()
            .any(|message| !message.text.contains("/sethome") && !message.text.contains("use tools"))
    );
}
