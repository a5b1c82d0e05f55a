//! What all attempts of a batch add up to, and `statistics.json`, which has the Python release's fields.

use std::{collections::BTreeMap, time::Duration};

use hermes_base::clock;
use hermes_store::Spent;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    report::Summary,
    trajectory::{ToolStats, Trajectory},
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Totals {
    pub spent: Spent,
    /// How long the batch has run, without the time between its starts.
    pub duration: Duration,
    tools: BTreeMap<String, ToolStats>,
    replies: u64,
    replies_with_reasoning: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, trajectory: &Trajectory) {
        self.spent = self.spent + trajectory.spent;
        for (name, stats) in trajectory.tool_stats.iter().filter(|(_, stats)| stats.count > 0) {
            let total = self.tools.entry(name.clone()).or_default();
            total.count += stats.count;
            total.success += stats.success;
            total.failure += stats.failure;
        }
        for reply in trajectory.replies() {
            self.replies += 1;
            self.replies_with_reasoning += u64::from(!hermes_model::reasoning_of(reply).is_empty());
        }
    }

    pub(crate) fn statistics(&self, run_name: &str, model: &str, summary: &Summary) -> Value {
        let with_rates = |(name, stats): (&String, &ToolStats)| {
            let percent = |part: u64| two_places(part as f64 * 100.0 / stats.count as f64);
            let mut fields = json!(stats);
            fields["success_rate"] = percent(stats.success).into();
            fields["failure_rate"] = percent(stats.failure).into();
            (name.clone(), fields)
        };
        json!({
            "run_name": run_name,
            "distribution": "default",
            "total_prompts": summary.lines.total,
            "total_batches": 1,
            "batch_size": summary.lines.total,
            "model": model,
            "completed_at": clock::now(),
            "duration_seconds": two_places(self.duration.as_secs_f64()),
            "completed_prompts": summary.lines.completed,
            "failed_prompts": summary.lines.failed,
            "remaining_prompts": summary.remaining(),
            "bad_lines": summary.bad_lines,
            "usage": self.spent,
            "tool_statistics": self.tools.iter().map(with_rates).collect::<Map<_, _>>(),
            "reasoning_statistics": {
                "total_assistant_turns": self.replies,
                "turns_with_reasoning": self.replies_with_reasoning,
                "turns_without_reasoning": self.replies - self.replies_with_reasoning,
            },
        })
    }
}

fn two_places(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
