//! Puts a trace into words, the same in a chat, on the command line and in the dashboard. They are plain text, not Markdown.

use hermes_adapter::text;
use hermes_base::{Language, notice};
use hermes_config::Platforms;
use hermes_types::BotId;
use jiff::{Timestamp, tz::TimeZone};

use crate::{
    feedback::Thumb,
    outbox::DeliveryStatus,
    tool_calls::CallOutcome,
    traces::{Trace, TraceDetail, TraceOutcome},
};

const QUOTED_CHARS: usize = 60;
const SUBJECT_CHARS: usize = 80;

impl Trace {
    /// The name of the sender, or of the job.
    pub fn who(&self) -> &str {
        self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(&self.sender)
    }

    /// The start of the message, or its command.
    pub fn preview(&self) -> String {
        match (&self.detail, self.outcome) {
            (Some(command), TraceOutcome::Command) => format!("/{}", text::preview(command, QUOTED_CHARS)),
            _ => text::preview(self.words.as_deref().unwrap_or_default(), QUOTED_CHARS),
        }
    }

    /// What became of the message, in a few words.
    pub fn verdict(&self, language: Language) -> String {
        let into = self.merged_into.map(|id| id.to_string()).unwrap_or_default();
        let verdict = notice!(language, &format!("trace-{}", self.outcome.name()), into = into);
        if self.rejections > 1 { format!("{verdict} ×{}", self.rejections) } else { verdict }
    }

    /// The time from the message's arrival to the end of its turn. A merged message has none.
    pub fn took(&self) -> Option<String> {
        if self.merged_into.is_some() {
            return None;
        }
        Some(between(self.received_at, self.ended_at?))
    }

    /// What an owner can change so that such a message is answered.
    pub fn remedy(&self, language: Language, platforms: Platforms) -> Option<String> {
        use TraceOutcome::*;
        if !matches!(self.outcome, Stranger | NoMention | ChatNotServed | Bot | TooFast) {
            return None;
        }
        let (bot, id) = self.sender.split_once(':')?;
        let prefix = platforms.variable(BotId::from_stored(bot.into()).platform(), "");
        let notice_id = format!("trace-{}-remedy", self.outcome.name());
        Some(notice!(
            language,
            &notice_id,
            platform = prefix.trim_end_matches('_'),
            person = text::preview(&self.sender, 120),
            id = text::preview(id, 100)
        ))
    }
}

impl TraceDetail {
    /// Whether any answer has not reached its chat, yet or for good.
    fn is_undelivered(&self) -> bool {
        self.deliveries.iter().any(|delivery| delivery.state != DeliveryStatus::Delivered)
    }

    /// What became of the message and of its answers, in a few words.
    pub fn verdict(&self, language: Language) -> String {
        let verdict = self.trace.verdict(language);
        if self.is_undelivered() { notice!(language, "trace-undelivered", verdict = verdict) } else { verdict }
    }

    /// What happened, in order, each with its time of day.
    pub fn steps(&self, language: Language, zone: &TimeZone) -> Vec<(String, String)> {
        let Self { trace, memory, skills, .. } = self;
        let mut steps = Vec::new();
        if trace.rejections == 0 {
            steps
                .push((trace.received_at, notice!(language, if trace.job.is_some() { "step-due" } else { "step-in" })));
        }
        if let Some(start) = trace.started_at {
            steps.push((start, notice!(language, "step-queue", time = between(trace.received_at, start))));
            let facts = memory.facts.iter().map(|id| format!("#{id}")).collect::<Vec<_>>().join(" ");
            if memory.notes {
                steps.push((start, notice!(language, "step-notes")));
            }
            if !facts.is_empty() {
                steps.push((start, notice!(language, "step-facts", facts = facts)));
            }
            if !skills.is_empty() {
                steps.push((start, notice!(language, "step-skills", names = text::preview(&skills.join(", "), 200))));
            }
        }
        let models = self.model_calls.iter().map(|call| {
            let model = text::preview(&call.model, 60);
            let time = between(call.started_at, call.ended_at);
            let mut line = notice!(language, "step-model", model = model, purpose = call.purpose.name(), time = time);
            if call.spent.calls > 0 {
                line.extend([" · ", &call.spent.describe(language)]);
            }
            if let Some(cause) = &call.failure {
                line.extend([" · ", &with_cause(notice!(language, "step-no-reply"), Some(cause))]);
            }
            ((call.started_at, Some(call.ended_at)), line)
        });
        let tools = self.tool_calls.iter().map(|call| {
            let outcome = match call.outcome {
                None => "running",
                Some(CallOutcome::Done) => "done",
                Some(CallOutcome::Failed) => "failed",
                Some(CallOutcome::Refused) => "refused",
                Some(CallOutcome::Unknown) => "unknown",
            };
            let time = call.ended_at.map(|end| between(call.started_at, end)).unwrap_or_default();
            let what = text::preview(if call.subject.is_empty() { &call.tool } else { &call.subject }, SUBJECT_CHARS);
            let line = notice!(language, "step-tool", call = what, outcome = outcome, time = time);
            ((call.started_at, call.ended_at), line)
        });
        // Of two calls that began in one millisecond, the first has also ended in it.
        let mut calls: Vec<_> = models.chain(tools).collect();
        calls.sort_by_key(|((start, end), _)| (start.as_millisecond(), end.unwrap_or(Timestamp::MAX)));
        steps.extend(calls.into_iter().map(|((start, _), line)| (start, line)));

        let cause = if trace.outcome == TraceOutcome::Command { None } else { trace.detail.as_deref() };
        let latest = steps.iter().map(|(time, _)| *time).max().unwrap_or(trace.received_at);
        let verdict = with_cause(trace.verdict(language), cause);
        let verdict = trace.took().map_or(verdict.clone(), |time| format!("{verdict} ({time})"));
        steps.push((trace.ended_at.unwrap_or(latest), verdict));
        for delivery in &self.deliveries {
            let id = match delivery.state {
                DeliveryStatus::Delivered => "step-delivered",
                DeliveryStatus::Waiting => "step-undelivered-yet",
                DeliveryStatus::Failed => "step-undelivered",
            };
            let end = delivery.ended_at.unwrap_or(delivery.enqueued_at);
            let line =
                notice!(language, id, target = delivery.target.as_str(), time = between(delivery.enqueued_at, end));
            steps.push((end, with_cause(line, delivery.cause.as_deref())));
        }
        for feedback in &self.feedback {
            let id = if feedback.thumb == Thumb::Up { "step-thumb-up" } else { "step-thumb-down" };
            steps.push((feedback.at, notice!(language, id, person = text::preview(&feedback.by, 120))));
        }
        steps.sort_by_key(|(time, _)| time.as_millisecond());
        let clock = |time: Timestamp| time.to_zoned_datetime(zone.clone()).strftime("%H:%M:%S").to_string();
        steps.into_iter().map(|(time, line)| (clock(time), line)).collect()
    }
}

fn with_cause(line: String, cause: Option<&str>) -> String {
    match cause.filter(|cause| !cause.is_empty()) {
        Some(cause) => format!("{line}: {}", text::preview(cause, 300)),
        None => line,
    }
}

fn between(start: Timestamp, end: Timestamp) -> String {
    match (end.as_millisecond() - start.as_millisecond()).max(0) {
        millis @ ..1000 => format!("{millis} ms"),
        millis @ ..120_000 => format!("{:.1} s", millis as f64 / 1000.0),
        millis => format!("{} min", millis / 60_000),
    }
}
