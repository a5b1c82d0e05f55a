//! Collects a reply while it arrives, on any wire.

use hermes_types::{Replay, Reply, ToolSpec};
use serde_json::{Map, Value};

use crate::{
    attempt_error::{AttemptError, Remedy},
    error::Failure,
    request::Delta,
    usage::ReportedUsage,
    wire::{
        calls::Calls,
        history::Digests,
        markup_filter::{MarkupFilter, UntaggedReasoning},
        options::RequestOptions,
    },
};

const MAX_SIZE: usize = 4 << 20;
pub(crate) const MAX_CALLS: usize = 128;

pub(crate) type DeltaSink<'a> = dyn FnMut(Delta<'_>) + 'a;

#[derive(Default)]
pub(crate) struct PartialReply {
    pub usage: ReportedUsage,
    /// How many bytes the model has produced, reasoning included.
    pub size: usize,
    /// The server has accepted the request.
    pub has_begun: bool,
    /// The model has given its reason for stopping. More calls may still follow.
    pub has_stop_reason: bool,
    /// The server has said that nothing follows.
    pub has_stream_ended: bool,
    /// A block is open that the server may not stream until it is complete: hidden reasoning, or a call.
    pub has_open_silent_block: bool,
    pub(super) calls: Calls,
    pub(super) reasoning: String,
    /// The reasoning came as `reasoning`, and not as `reasoning_content`.
    pub(super) has_short_reasoning_field: bool,
    /// OpenRouter's record of the reasoning, with its signatures.
    pub(super) details: Vec<Value>,
    /// Further fields of the message, which are sent back with its text.
    pub(super) replay_fields: Map<String, Value>,
    pub(super) thoughts: Vec<(usize, Value)>,
    /// How many bytes of text have come, and how many of them before the present block.
    text_size: usize,
    earlier_text_size: usize,
    text: MarkupFilter,
    cut_off: bool,
}

impl PartialReply {
    pub(crate) fn new(untagged_reasoning: UntaggedReasoning, tools: &[ToolSpec]) -> Self {
        let tool_names = tools.iter().map(|tool| tool.name.clone()).collect();
        Self { text: MarkupFilter::new(untagged_reasoning, tool_names), ..Self::default() }
    }

    pub(crate) fn finish(mut self, options: &RequestOptions<'_>, on_delta: &mut DeltaSink<'_>) -> Reply {
        // On Responses, Ollama and llama.cpp call a reply complete even when it has reached `max_tokens`.
        self.cut_off |= options.max_tokens.is_some_and(|max| self.usage.output >= max.into());
        let (calls, extras) = self.calls.finish(self.cut_off);
        // Reasoning costs tokens in every later request, so it is kept only where a provider may require it.
        if !calls.is_empty() || options.quirks.demands_reasoning || options.quirks.keeps_reasoning {
            // OpenRouter's `reasoning` only repeats its details.
            let is_repeat = self.has_short_reasoning_field && !self.details.is_empty();
            if !self.reasoning.is_empty() && !is_repeat {
                let field = if self.has_short_reasoning_field { "reasoning" } else { "reasoning_content" };
                self.replay_fields.insert(field.into(), self.reasoning.into());
            }
            if !self.details.is_empty() {
                self.replay_fields.insert("reasoning_details".into(), self.details.into());
            }
        }
        let filtered = self.text.finish(self.cut_off, on_delta);
        let has_replay = !self.replay_fields.is_empty() || !calls.is_empty() || !self.thoughts.is_empty();
        let mut replay = None;
        if has_replay || filtered.began_in_reasoning {
            replay = Some(Box::new(Replay {
                began_in_reasoning: filtered.began_in_reasoning,
                author: options.author.to_owned(),
                message: self.replay_fields,
                calls: extras,
                thoughts: self.thoughts,
                bound_to: options.digests.as_ref().map(Digests::of_all),
            }));
        }
        Reply {
            text: filtered.text,
            has_call_in_text: filtered.has_call && calls.is_empty(),
            calls,
            cut_off: self.cut_off,
            replay,
        }
    }

    /// Whether the provider charges for the attempt although it ended in `error`. A rejection before any work is free.
    pub(crate) fn is_billed(&self, error: &AttemptError) -> bool {
        let shows_work = self.size > 0 || self.usage.input > 0;
        self.has_begun && (shows_work || matches!(error.kind, Failure::Unreachable | Failure::Filtered))
    }

    pub(super) fn push_text(&mut self, piece: &str, on_delta: &mut DeltaSink<'_>) {
        if piece.is_empty() {
            return;
        }
        if self.text_size > 0 && !self.has_open_text() {
            self.text.push("\n\n", on_delta);
        }
        self.size += piece.len();
        self.text_size += piece.len();
        self.text.push(piece, on_delta);
    }

    pub(super) fn note_reasoning_in_own_field(&mut self) {
        self.text.note_reasoning_in_own_field();
    }

    /// Ends the present block of text, so that further text starts a new paragraph.
    pub(super) fn close_text(&mut self) {
        self.earlier_text_size = self.text_size;
    }

    pub(super) fn has_open_text(&self) -> bool {
        self.text_size > self.earlier_text_size
    }

    pub(super) fn has_content(&self) -> bool {
        self.text_size > 0 || self.calls.count() > 0 || !self.thoughts.is_empty()
    }

    /// Keeps a block of reasoning, with its place among the text and the calls.
    pub(super) fn push_reasoning(&mut self, block: Value) {
        self.note_reasoning_in_own_field();
        self.size += block.to_string().len();
        let parts_before = usize::from(self.text_size > 0) + self.calls.count();
        self.thoughts.push((parts_before, block));
    }

    /// Records the reason for stopping, as any wire words it. Some reasons are errors.
    pub(super) fn record_stop_reason(&mut self, reason: &str) -> Result<(), AttemptError> {
        let error = |kind, remedy| Err(AttemptError::new(kind, remedy, format!("the answer ended with `{reason}`")));
        match reason.to_lowercase().as_str() {
            "" => Ok(()),
            // Gemini adds the cause, as in `content_filter: RECITATION`, and its relays pass on the cause alone.
            reason if reason.starts_with("content_filter") => error(Failure::Filtered, Remedy::GiveUp),
            "sensitive" | "refusal" | "safety" | "recitation" | "prohibited_content" | "blocklist" | "spii" => {
                error(Failure::Filtered, Remedy::GiveUp)
            }
            "model_context_window_exceeded" => error(Failure::TooLong, Remedy::GiveUp),
            "error" | "abort" | "network_error" | "insufficient_system_resource" => error(Failure::Busy, Remedy::Retry),
            reason => {
                self.has_stop_reason = true;
                self.cut_off |= ["length", "max_tokens", "incomplete"].contains(&reason);
                Ok(())
            }
        }
    }

    pub(super) fn check_size(&self) -> Result<(), AttemptError> {
        if self.size > MAX_SIZE || self.calls.count() > MAX_CALLS { Err(Self::too_large()) } else { Ok(()) }
    }

    pub(crate) fn too_large() -> AttemptError {
        let cause = format!("the answer has over {} MiB or {MAX_CALLS} tool calls", MAX_SIZE >> 20);
        AttemptError::new(Failure::Other, Remedy::GiveUp, cause)
    }
}
