//! A real model answers through the program. These tests need a server, which `docs/models.md` shows how to run.
//!
//! A tiny model says something else each time, often wrong, so its words are printed and not judged.

use crate::world::{World, fakes::telegram::Telegram};

const QUESTION: &str = "What is the capital of France?";

fn use_real_model(world: &mut World) {
    let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as docs/models.md describes"));
    world.set("OPENAI_BASE_URL", variable("REAL_MODEL_BASE_URL"));
    world.set("HERMES_MODEL", variable("REAL_MODEL"));
    world.set("OPENAI_API_KEY", std::env::var("REAL_MODEL_API_KEY").unwrap_or_default());
}

#[tokio::test]
#[ignore = "needs a model server"]
async fn it_answers_in_the_terminal() {
    let mut world = World::empty().await;
    use_real_model(&mut world);
    let answer = world.cli(&["chat", "-Q", "-q", QUESTION]).await;
    println!("In the terminal: {answer}");
    assert!(answer.contains(char::is_alphabetic));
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
    world.shows("ada", "/sethome").await;
    println!("In the chat: {}", world.text("ada"));
    assert!(world.posts("ada").iter().any(|post| !post.text.contains("/sethome") && !post.text.contains("use tools")));
}
