//! The body of a request. It borrows the history, which is copied only once, into the bytes that are sent.

use std::{borrow::Cow, path::PathBuf};

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::{
    Reply, Request, ToolCall, ToolSpec,
    history::{self, Entry},
    pictures::Loaded,
    providers::Deviations,
};

/// What a request holds besides the conversation.
#[derive(Default)]
pub struct Options<'a> {
    pub model: &'a str,
    pub author: &'a str,
    pub pictures: Option<&'a Loaded<'a>>,
    pub max_tokens: Option<u32>,
    pub deviations: Deviations,
}

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "function", rename_all = "snake_case")]
enum Tool<'a> {
    Function { name: &'a str, description: &'a str, parameters: Cow<'a, Value> },
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: &'a str,
    },
    #[serde(rename = "user")]
    Illustrated {
        content: Vec<Part<'a>>,
    },
    Assistant {
        content: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
        #[serde(flatten)]
        replayed: Option<&'a Map<String, Value>>,
        /// Stands in for reasoning that is demanded and that there is none of.
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: Picture<'a> },
}

#[derive(Serialize)]
struct Picture<'a> {
    url: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: String,
}

pub fn body<'a>(request: Request<'a>, options: &Options<'a>) -> Body<'a> {
    let system = (!request.system.is_empty()).then_some(Message::System { content: request.system });
    let history = history::healed(request.messages).into_iter().map(|entry| match entry {
        Entry::User(text, pictures) => user(text, pictures, options),
        Entry::Assistant(reply) => assistant(reply, options),
        Entry::Result { call_id, text } => Message::Tool { tool_call_id: call_id, content: text },
    });
    Body {
        model: options.model,
        stream: true,
        stream_options: json!({"include_usage": true}),
        max_tokens: options.max_tokens.filter(|_| !options.deviations.renames_cap),
        max_completion_tokens: options.max_tokens.filter(|_| options.deviations.renames_cap),
        tools: request.tools.iter().map(|spec| tool(spec, options.deviations)).collect(),
        messages: system.into_iter().chain(history).collect(),
    }
}

/// A conversation as the `messages` of a request, without what only one model may see.
pub fn transcript(system: &str, messages: &[crate::model::Message]) -> serde_json::Result<Value> {
    serde_json::to_value(body(Request { system, tools: &[], messages }, &Options::default()).messages)
}

fn user<'a>(text: &'a str, pictures: &[PathBuf], options: &Options<'a>) -> Message<'a> {
    let urls = pictures.iter().filter_map(|path| options.pictures?.get(path.as_path()));
    let mut content = vec![Part::Text { text }];
    content.extend(urls.map(|url| Part::ImageUrl { image_url: Picture { url } }));
    if content.len() > 1 { Message::Illustrated { content } } else { Message::User { content: text } }
}

fn assistant<'a>(reply: &'a Reply, options: &Options<'_>) -> Message<'a> {
    let replay = reply.replay.as_deref().filter(|replay| replay.author == options.author);
    let has_reasoning = replay.is_some_and(|replay| replay.message.contains_key("reasoning_content"));
    let call = |call: &'a ToolCall| Call {
        id: &call.id,
        function: function(call),
        extra_content: replay.and_then(|replay| replay.calls.get(&call.id)),
    };
    Message::Assistant {
        content: Some(reply.text.as_str()).filter(|text| !text.is_empty()),
        tool_calls: reply.calls.iter().map(call).collect(),
        replayed: replay.map(|replay| &replay.message),
        // DeepSeek refuses an empty string too.
        reasoning_content: (options.deviations.demands_reasoning && !has_reasoning).then_some(" "),
    }
}

/// Providers refuse a history with a malformed call in it, even though their own model made that call.
fn function(call: &ToolCall) -> Function<'_> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let is_name = (1..=64).contains(&call.name.len()) && call.name.chars().all(is_allowed);
    let arguments = call.arguments.as_ref().and_then(|arguments| serde_json::to_string(arguments).ok());
    Function { name: if is_name { &call.name } else { "unknown" }, arguments: arguments.unwrap_or_else(|| "{}".into()) }
}

fn tool(spec: &ToolSpec, deviations: Deviations) -> Tool<'_> {
    let mut parameters = Cow::Borrowed(&spec.parameters);
    if deviations.demands_required {
        add_required(parameters.to_mut());
    }
    Tool::Function { name: &spec.name, description: &spec.description, parameters }
}

fn add_required(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(add_required),
        Value::Object(fields) => {
            fields.values_mut().for_each(add_required);
            if fields.get("type").is_some_and(|kind| kind == "object") {
                fields.entry("required").or_insert(json!([]));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(history: Value, tools: Value, options: &Options<'_>) -> Value {
        let (messages, tools): (Vec<_>, Vec<_>) = serde_json::from_value(json!([history, tools])).unwrap();
        let request = Request { system: "Be brief.", tools: &tools, messages: &messages };
        serde_json::to_value(body(request, options)).unwrap()
    }

    #[test]
    fn a_request_has_the_standard_form_even_with_a_broken_call() {
        let calls =
            json!([{"id": "a", "name": "ls", "arguments": {"n": 1}}, {"id": "b", "name": "", "arguments": null}]);
        let history = json!([
            {"role": "user", "text": "你好"},
            {"role": "assistant", "calls": calls},
            {"role": "tool", "call_id": "a", "text": "1"},
            {"role": "tool", "call_id": "b", "text": "2"},
        ]);
        let tool = json!({"name": "ls", "description": "Lists.", "parameters": {"type": "object"}});
        let expected = json!({
            "model": "m",
            "stream": true,
            "stream_options": {"include_usage": true},
            "max_tokens": 9,
            "tools": [{"type": "function", "function": tool}],
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": "你好"},
                {"role": "assistant", "content": null, "tool_calls": [
                    {"type": "function", "id": "a", "function": {"name": "ls", "arguments": "{\"n\":1}"}},
                    {"type": "function", "id": "b", "function": {"name": "unknown", "arguments": "{}"}},
                ]},
                {"role": "tool", "tool_call_id": "a", "content": "1"},
                {"role": "tool", "tool_call_id": "b", "content": "2"},
            ],
        });
        let options = Options { model: "m", max_tokens: Some(9), ..Options::default() };
        assert_eq!(sent(history, json!([tool]), &options), expected);
    }

    #[test]
    fn reasoning_and_signatures_go_back_only_to_their_author() {
        let replay = json!({"author": "m@h", "message": {"reasoning_content": "plan"}, "calls": {"a": "signed"}});
        let history = json!([{"role": "assistant", "calls": [{"id": "a", "name": "ls"}], "replay": replay}]);
        for (author, demands_reasoning, reasoning, signature) in [
            ("m@h", false, Some("plan"), Some("signed")),
            ("m@h", true, Some("plan"), Some("signed")),
            ("m@other", false, None, None),
            ("m@other", true, Some(" "), None),
        ] {
            let deviations = Deviations { demands_reasoning, ..Deviations::default() };
            let body = sent(history.clone(), json!([]), &Options { author, deviations, ..Options::default() });
            assert_eq!(body["messages"][1]["reasoning_content"].as_str(), reasoning, "{author}");
            assert_eq!(body["messages"][1]["tool_calls"][0]["extra_content"].as_str(), signature, "{author}");
        }
    }

    #[test]
    fn a_provider_gets_the_cap_and_the_schemas_in_its_own_way() {
        let schema = json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "object"}}});
        let deviations = Deviations { demands_required: true, renames_cap: true, ..Deviations::default() };
        let options = Options { max_tokens: Some(9), deviations, ..Options::default() };
        let body = sent(json!([]), json!([{"name": "t", "description": "", "parameters": schema}]), &options);
        let schema = &body["tools"][0]["function"]["parameters"];
        assert_eq!([&schema["required"], &schema["properties"]["a"]["required"]], [&json!(["a"]), &json!([])]);
        assert_eq!([body.get("max_tokens"), body.get("max_completion_tokens")], [None, Some(&json!(9))]);
    }
}
