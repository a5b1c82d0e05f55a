//! Puts an approval to the person at the editor.
//!
//! Invariant: whatever is not the choice of an option that allows the call denies it. An approval that gets no answer
//! times out in the turn, as in a chat.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    PermissionOption,
    PermissionOptionKind::{self, AllowAlways, AllowOnce, RejectOnce},
    RequestPermissionOutcome, ToolCallUpdate,
};
use hermes_base::notice;
use hermes_runtime::{ApprovalPrompt, Decision, Runtime};
use hermes_types::{Person, QuestionId};
use tracing::warn;

use crate::editor::Editor;

struct Choice {
    id: &'static str,
    /// The notice that labels it.
    label: &'static str,
    kind: PermissionOptionKind,
    decision: Decision,
}

const CHOICES: [Choice; 4] = [
    Choice { id: "allow_once", label: "button-once", kind: AllowOnce, decision: Decision::Once },
    Choice { id: "allow_session", label: "button-session", kind: AllowAlways, decision: Decision::Session },
    Choice { id: "allow_always", label: "button-always", kind: AllowAlways, decision: Decision::Always },
    Choice { id: "deny", label: "button-deny", kind: RejectOnce, decision: Decision::Deny },
];

pub(crate) async fn ask(
    editor: Editor,
    runtime: Arc<Runtime>,
    id: QuestionId,
    mut call: ToolCallUpdate,
    prompt: ApprovalPrompt,
) {
    let offered: Vec<_> = CHOICES.into_iter().filter(|choice| prompt.can_last || choice.kind != AllowAlways).collect();
    let option =
        |choice: &Choice| PermissionOption::new(choice.id, notice!(prompt.language, choice.label), choice.kind);
    call.fields.content.get_or_insert_default().insert(0, prompt.text.into());
    let chosen = match editor.ask(call, offered.iter().map(option).collect()).await {
        Ok(RequestPermissionOutcome::Selected(chosen)) => offered.iter().find(|it| it.id == &*chosen.option_id.0),
        _ => None,
    };
    let operator = Person::operator();
    if let Some(chosen) = chosen {
        match runtime.decide(id, &operator, chosen.decision).await {
            Ok(()) => return,
            Err(error) => warn!("the answer to a permission request was not taken: {error:#}"),
        }
    }
    // This fails if the call no longer waits, as when its turn was cancelled.
    let _ = runtime.decide(id, &operator, Decision::Deny).await;
}
