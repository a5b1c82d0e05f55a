//! A trajectory as a line of a data set: in ShareGPT's format as the Python release writes it, and in OpenAI's.

use std::collections::BTreeMap;

use anyhow::Result;
use hermes_types::{Message, Reply};
use serde_json::{Value, json};

use crate::trajectory::Trajectory;

/// The format has no field for tools, so the system turn lists them after this.
const ABOUT_TOOLS: &str = "You can call the tools that are listed between <tools> tags. To call one, write a JSON \
    object with its \"name\" and \"arguments\" between <tool_call> tags. Its result comes \
    between <tool_response> tags.";

pub(crate) fn share_gpt(trajectory: &Trajectory) -> Result<Value> {
    let Trajectory { line, setup, tool_stats, .. } = trajectory;
    let errors: BTreeMap<_, _> = tool_stats.iter().map(|(name, stats)| (name, stats.failure)).collect();
    let mut record = json!({
        "prompt_index": line.prompt_index,
        "conversations": conversations(trajectory)?,
        "metadata": {
            "batch_num": 0,
            "timestamp": trajectory.ended_at,
            "model": setup.model,
            "line": line.number,
            "id": line.label,
            "prompt": line.prompt,
            "workdir": setup.workdir.to_string_lossy(),
            "compacted": trajectory.is_compacted,
            "usage": trajectory.spent,
        },
        "completed": trajectory.error.is_none(),
        "partial": trajectory.is_cut_off,
        "api_calls": trajectory.spent.calls,
        "toolsets_used": setup.flags.toolsets,
        "tool_stats": tool_stats,
        "tool_error_counts": errors,
    });
    if let Some(error) = &trajectory.error {
        record["error"] = json!(error);
    }
    Ok(record)
}

/// It has no further field, since OpenAI refuses a file that has one.
pub(crate) fn openai(trajectory: &Trajectory) -> Result<Value> {
    let mut record = json!({"messages": hermes_model::transcript(&trajectory.system, &trajectory.messages)?});
    if !trajectory.tools.is_empty() {
        record["tools"] = trajectory.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    }
    Ok(record)
}

fn conversations(trajectory: &Trajectory) -> Result<Vec<Value>> {
    let mut system = trajectory.system.clone();
    if !trajectory.tools.is_empty() {
        system = format!("{system}\n\n{ABOUT_TOOLS}\n{}", tagged("tools", &serde_json::to_value(&trajectory.tools)?));
    }
    let mut turns = vec![("system", system)];
    let mut calls = [].as_slice();
    for message in &trajectory.messages {
        match message {
            Message::User { text, .. } => turns.push(("human", text.clone())),
            Message::Assistant(reply) => {
                calls = &reply.calls;
                turns.push(("gpt", gpt_turn(reply)));
            }
            Message::Tool { call_id, text, .. } => {
                let name = calls.iter().find(|call| call.id == *call_id).map(|call| &call.name);
                let response =
                    tagged("tool_response", &json!({"tool_call_id": call_id, "name": name, "content": text}));
                match turns.last_mut() {
                    Some(("tool", responses)) => responses.extend(["\n", &response]),
                    _ => turns.push(("tool", response)),
                }
            }
        }
    }
    Ok(turns.into_iter().map(|(from, value)| json!({"from": from, "value": value})).collect())
}

/// Each has a `<think>` block, even if that is empty.
fn gpt_turn(reply: &Reply) -> String {
    let mut lines = vec!["<think>".into(), hermes_model::reasoning_of(reply), "</think>".into(), reply.text.clone()];
    for call in &reply.calls {
        let arguments = call.arguments.clone().unwrap_or_default();
        lines.push(tagged("tool_call", &json!({"name": call.name, "arguments": arguments})));
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

fn tagged(tag: &str, value: &Value) -> String {
    format!("<{tag}>\n{}\n</{tag}>", spaced(value))
}

/// JSON on one line, with the spaces that Python writes. Models that are trained on this format expect them.
fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(spaced).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| format!("{}: {}", json!(name), spaced(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}
