//! Other people's clients, unchanged.

use base64::{Engine, prelude::BASE64_STANDARD};
use hermes_test_world::{World, api::API_KEY, files::PNG};
use serde_json::json;

use super::started;

#[tokio::test]
async fn the_openai_package_works() {
    let (world, api) = started().await;
    world.model.use_tools([("Q7", "terminal", json!({"command": "echo wal''rus"}))]);
    world.run_client("openai_client.py", &[&api.origin, API_KEY, &BASE64_STANDARD.encode(PNG)]).await;

    for question in ["Q3", "Q6"] {
        assert_eq!(world.model.last(question).pictures().len(), 1, "{question}");
    }
    assert!(!world.model.last("Q1").tools().contains(&"weather"), "the client's tools are ignored");
    for question in ["Q5", "Q8"] {
        assert!(world.model.last(question).transcript().contains("A4"), "{question} follows Q4");
    }
    assert!(!world.model.last("Q8").transcript().contains("A5"), "a second answer to one response is a branch");
}

#[tokio::test]
async fn schemathesis_finds_no_server_error_and_no_route_without_a_key() {
    let mut world = World::empty().await;
    world.lift_rate_limits();
    // The addresses of pictures that it makes up must not be fetched.
    world.write("config.yaml", "agent: {disabled_toolsets: [web]}");
    let api = world.start_api().await;
    let examples = std::env::var("HERMES_TEST_EXAMPLES").unwrap_or("5".into());
    let report = world.run_client("fuzz_api.py", &[&api.origin, API_KEY, &examples]).await;
    println!("{report}");
    assert!(report.contains("Tested: 33"), "{report}");
}
