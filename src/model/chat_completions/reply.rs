//! Builds a reply from the chunks of a stream, or from one whole response.
//!
//! Chunks are read as loose JSON, because servers add fields, leave them out and set them to null as they like.

use serde_json::{Map, Value};

use super::{calls::Calls, request::Options};
use crate::model::{
    Delta, Reply, Tally,
    failure::{Failure, Fault, Remedy},
    message::Replay,
    think::ThinkFilter,
};

const MAX_SIZE: usize = 4 << 20;
const MAX_CALLS: usize = 128;

#[derive(Default)]
pub struct Assembly {
    pub tally: Tally,
    text: ThinkFilter,
    calls: Calls,
    reasoning: String,
    /// OpenRouter's record of the reasoning, with its signatures.
    details: Vec<Value>,
    size: usize,
    is_finished: bool,
    cut_off: bool,
}

impl Assembly {
    /// How many bytes the model has produced, reasoning included.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether the model gave a reason for stopping. More calls may follow all the same.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub fn add(&mut self, json: &str, on_delta: &mut dyn FnMut(Delta<'_>)) -> Result<(), Fault> {
        let chunk: Value = serde_json::from_str(json).map_err(|_| Fault::broken("the answer is not valid JSON"))?;
        if is_error(chunk.get(0).unwrap_or(&chunk)) {
            return Err(Fault::stated(200, json));
        }
        let choice = &chunk["choices"][0];
        if let Some(usage) = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object()) {
            self.tally = Tally::read(usage);
        }
        let delta = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };

        // Mistral sends a list of parts, in which reasoning has no `text`.
        let parts = items(&delta["content"]).map(|part| &part["text"]);
        for piece in parts.chain([&delta["content"], &delta["refusal"]]).filter_map(Value::as_str) {
            self.size += piece.len();
            self.text.push(piece, on_delta);
        }
        let reasoning = delta["reasoning_content"].as_str().unwrap_or_default();
        self.reasoning.push_str(reasoning);
        // No provider wants `reasoning` back, but it shows that the model is at work.
        self.size += reasoning.len().max(delta["reasoning"].as_str().map_or(0, str::len));
        for detail in items(&delta["reasoning_details"]) {
            self.add_detail(detail);
        }
        for fragment in items(&delta["tool_calls"]).take(MAX_CALLS + 1) {
            self.size += self.calls.add(fragment);
        }
        if self.size > MAX_SIZE || self.calls.count() > MAX_CALLS {
            let cause = format!("the answer has over {} MiB or {MAX_CALLS} tool calls", MAX_SIZE >> 20);
            return Err(Fault::new(Failure::Other, Remedy::GiveUp, cause));
        }
        self.stop(choice["finish_reason"].as_str().unwrap_or_default())
    }

    pub fn finish(self, options: &Options<'_>, on_delta: &mut dyn FnMut(Delta<'_>)) -> Reply {
        let (calls, extras) = self.calls.finish(self.cut_off);
        let mut message = Map::new();
        // Reasoning costs tokens in every later request, so it is kept only where a provider may insist on it.
        if !calls.is_empty() || options.deviations.demands_reasoning {
            if !self.reasoning.is_empty() {
                message.insert("reasoning_content".into(), self.reasoning.into());
            }
            if !self.details.is_empty() {
                message.insert("reasoning_details".into(), self.details.into());
            }
        }
        let replay = (!message.is_empty() || !extras.is_empty())
            .then(|| Box::new(Replay { author: options.author.to_owned(), message, calls: extras, bound_to: None }));
        Reply { text: self.text.finish(self.cut_off, on_delta), calls, cut_off: self.cut_off, replay }
    }

    fn stop(&mut self, reason: &str) -> Result<(), Fault> {
        let fault = |kind, remedy| Err(Fault::new(kind, remedy, format!("the answer ended with `{reason}`")));
        match reason {
            "" => Ok(()),
            "content_filter" | "sensitive" => fault(Failure::Filtered, Remedy::GiveUp),
            "model_context_window_exceeded" => fault(Failure::TooLong, Remedy::GiveUp),
            "error" | "abort" | "network_error" | "insufficient_system_resource" => fault(Failure::Busy, Remedy::Retry),
            _ => {
                self.is_finished = true;
                self.cut_off |= reason == "length";
                Ok(())
            }
        }
    }

    /// A block of reasoning comes in pieces and must go back whole, as its signature covers all of it.
    fn add_detail(&mut self, piece: &Value) {
        let Some(fields) = piece.as_object() else { return };
        let is_continued = |block: &&mut Value| {
            block["type"] == piece["type"] && block["index"] == piece["index"] && piece["data"].is_null()
        };
        let Some(block) = self.details.last_mut().filter(is_continued) else {
            self.size += piece.to_string().len();
            return self.details.push(piece.clone());
        };
        for (name, value) in fields {
            match (name.as_str(), &mut block[name], value) {
                ("text" | "summary", Value::String(text), Value::String(more)) => {
                    self.size += more.len();
                    text.push_str(more);
                }
                (_, field, _) if field.is_null() || field == "" => *field = value.clone(),
                _ => {}
            }
        }
    }
}

fn is_error(chunk: &Value) -> bool {
    let minimax_code = chunk["base_resp"]["status_code"].as_i64().unwrap_or(0);
    chunk["error"].is_object() || chunk["error"].is_string() || chunk["object"] == "error" || minimax_code != 0
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn delta(delta: Value) -> Value {
        json!({"choices": [{"delta": delta, "finish_reason": null}], "error": null})
    }

    fn end(reason: &str) -> Value {
        json!({"choices": [{"finish_reason": reason}]})
    }

    fn assembled(chunks: &[Value]) -> Result<Value, Failure> {
        let mut assembly = Assembly::default();
        for chunk in chunks {
            assembly.add(&chunk.to_string(), &mut |_| {}).map_err(|fault| fault.kind)?;
        }
        Ok(json!(assembly.finish(&Options { author: "m@h", ..Options::default() }, &mut |_| {})))
    }

    #[test]
    fn the_text_is_found_in_every_dialect() {
        let parts = json!([{"type": "thinking", "thinking": [{"text": "plan"}]}, {"type": "text", "text": "Hi"}]);
        for chunks in [
            vec![delta(json!({"content": "H"})), delta(json!({"content": "i "})), end("eos"), json!({"choices": []})],
            vec![delta(json!({"content": null, "reasoning_content": "plan"})), delta(json!({"content": "Hi"}))],
            vec![delta(json!({"reasoning": "plan", "tool_calls": null})), delta(json!({"refusal": "Hi"}))],
            vec![delta(json!({"content": parts}))],
            vec![json!({"choices": [{"message": {"content": "Hi"}}], "base_resp": {"status_code": 0}})],
        ] {
            assert_eq!(assembled(&chunks), Ok(json!({"text": "Hi"})), "{chunks:?}");
        }
    }

    #[test]
    fn half_an_answer_is_marked_or_refused() {
        for (last, expected) in [
            (end("length"), Ok(json!({"text": "Half", "cut_off": true}))),
            (end("sensitive"), Err(Failure::Filtered)),
            (end("model_context_window_exceeded"), Err(Failure::TooLong)),
            (end("network_error"), Err(Failure::Busy)),
            (json!({"error": {"code": 502, "message": "gone"}}), Err(Failure::Busy)),
            (json!({"base_resp": {"status_code": 1027, "status_msg": "output new_sensitive"}}), Err(Failure::Filtered)),
            (delta(json!({"content": "a".repeat(MAX_SIZE)})), Err(Failure::Other)),
        ] {
            assert_eq!(assembled(&[delta(json!({"content": "Half"})), last]), expected);
        }
    }

    #[test]
    fn what_comes_with_a_call_is_kept_whole_for_its_author() {
        let thought = |text: &str, signature: &str| {
            let detail = json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
            delta(json!({"reasoning_content": text, "reasoning_details": [detail]}))
        };
        let call = json!({"id": "a", "function": {"name": "f"}, "extra_content": {"google": "signed"}});
        let reply = assembled(&[thought("pl", ""), thought("an", "s"), delta(json!({"tool_calls": [call]}))]).unwrap();
        let details = json!([{"type": "reasoning.text", "index": 0, "text": "plan", "signature": "s"}]);
        let message = json!({"reasoning_content": "plan", "reasoning_details": details});
        assert_eq!(reply["replay"], json!({"author": "m@h", "message": message, "calls": {"a": {"google": "signed"}}}));
    }
}
