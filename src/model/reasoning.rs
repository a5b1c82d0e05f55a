//! Reads a reply's reasoning out of what was kept of it for the provider.

use hermes_types::Reply;
use serde_json::Value;

/// The reasoning or its summary, as text. It is empty if the provider showed none, or it was not kept.
pub fn reasoning_of(reply: &Reply) -> String {
    let Some(replay) = &reply.replay else { return String::new() };
    let field = |name: &str| replay.message.get(name).unwrap_or(&Value::Null);
    if let Some(text) = field("reasoning_content").as_str().or(field("reasoning").as_str()) {
        return text.trim().into();
    }
    let details = field("reasoning_details").as_array().into_iter().flatten();
    let blocks = details.chain(replay.thoughts.iter().map(|(_, block)| block));
    blocks.flat_map(texts_in).map(str::trim).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// The block is one of Messages, an item of Responses, or one of OpenRouter's details.
fn texts_in(block: &Value) -> Vec<&str> {
    let parts = ["content", "summary"].into_iter().filter_map(|name| block[name].as_array()).find(|it| !it.is_empty());
    match parts {
        Some(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        None => ["thinking", "text", "summary"].into_iter().filter_map(|name| block[name].as_str()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reasoning_is_read_from_responses_and_from_openrouter_unless_it_is_encrypted() {
        let item = json!({"summary": [{"text": "one"}, {"text": "two"}], "content": [], "encrypted_content": "x"});
        let details = json!([{"text": "one"}, {"data": "x"}, {"summary": "two"}]);
        for replay in [json!({"thoughts": [[0, item]]}), json!({"message": {"reasoning_details": details}})] {
            assert_eq!(reasoning_of(&serde_json::from_value(json!({"replay": replay})).unwrap()), "one\n\ntwo");
        }
    }
}
