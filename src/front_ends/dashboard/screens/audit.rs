//! The audit trail: tool calls, and the changes that were made here.

use anyhow::Result;
use hermes_adapter::text;
use hermes_runtime::with_hidden_characters_spelt;
use hermes_store::{CallRecord, Db};
use serde_json::{Value, json};

use crate::{paging::PAGE_SIZE, render::Screen, visit::Visit};

const MAX_SUBJECT_CHARS: usize = 300;

pub(crate) async fn show(visit: Visit) -> Screen {
    let read = |visit: &Visit, db: &Db| {
        let (calls, pager) = visit.page_of(db.page_of_calls(visit.offset(), PAGE_SIZE + 1)?);
        let row = |call: CallRecord| {
            Ok(json!({
                "time": visit.time(call.started_at), "outcome": call.outcome,
                "subject": with_hidden_characters_spelt(&text::clip(&call.subject, MAX_SUBJECT_CHARS)),
                "asked_by": visit.name_of(db, &call.asked_by)?,
                "decided_by": call.decided_by.map(|person| visit.name_of(db, &person)).transpose()?,
            }))
        };
        Ok(json!({"calls": calls.into_iter().map(row).collect::<Result<Value>>()?, "pager": pager}))
    };
    visit.screen("audit", visit.read(read).await?).await
}
