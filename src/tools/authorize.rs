//! Decides whether a call may run. Every call passes here, whether its tool is built in or an MCP server's.

use anyhow::{Context as _, Result, bail, ensure};
use hermes_access::Toolset;
use hermes_adapter::text;
use hermes_base::{quoted, secrets};
use hermes_shell::{Access, Shell};
use hermes_store::Answer;
use hermes_types::{Caller, Person, Role, ToolCall};
use serde_json::{Value, json};

use crate::{
    deferred::USE_TOOL,
    effect::{Effect, Reach, with_sorted_keys},
    policy::{self, ApprovalRequest, Permissions, Policy, Reason},
    registry::Registry,
    tool::{Action, Context, Loading, ToolInfo},
    toolbox::Toolbox,
};

/// The result of a call whose approval was withdrawn, and of the calls that were to follow it.
pub const PERSON_HAS_WRITTEN: &str = "not run: the person wrote to you while an approval waited. Deal with their words \
    first, and make the call again only if they still want it.";

pub struct Authorization {
    /// What to run, or why it may not run, in words for the model.
    pub action: Result<Box<dyn Action>>,
    /// What the audit trail records: the command, the files, or else the arguments.
    pub subject: String,
    /// The owner who approved or denied the call, if one was asked.
    pub decided_by: Option<Person>,
}

/// Finds the tool, checks the grant, reads the arguments, and asks the policy, which may wait for an owner.
/// The call must have been through [`Toolbox::resolve`] or [`Toolbox::normalize`].
pub async fn authorize(
    toolbox: &Toolbox,
    call: &ToolCall,
    permissions: &Permissions,
    cx: &Context<'_>,
) -> Authorization {
    let arguments = with_sorted_keys(json!(call.arguments));
    let mut subject = format!("{} {}", call.name, text::clip(&arguments, 500));
    let mut decided_by = None;
    let action = async {
        let action = prepare(&toolbox.registry, call, cx.caller)?;
        let shell = toolbox.registry.shells.shell(cx.caller);
        let effect = action.effect(cx).await?;
        if let Some(effect) = &effect {
            subject = describe(effect, &call.name, shell).await?;
        }
        subject = secrets::redact(&subject).into_owned();
        // An owner is shown all that they approve, though the record has only the paths or a part of the arguments.
        let shown = match &effect {
            Some(Effect::Write(_)) => format!("{subject}\n\n{}", all_arguments(call)),
            Some(_) => subject.clone(),
            None => format!("{}\n{}", call.name, all_arguments(call)),
        };
        let has_effect = effect.is_some();
        let mut reasons = match effect {
            Some(effect) => assess(&toolbox.policy, effect, shell).await?,
            None => Vec::new(),
        };
        if permissions.has_weak_identity {
            let reach = action.reach(cx).await?.or(has_effect.then_some(Reach::Host));
            reasons.extend(reach.map(Reason::WeakIdentity));
        }
        if let Some(request) = toolbox.policy.decide(reasons, &subject, cx.caller, permissions) {
            ask_an_owner(ApprovalRequest { subject: shown, ..request }, cx, &mut decided_by).await?;
        }
        anyhow::Ok(action)
    }
    .await;
    Authorization { action, subject, decided_by }
}

fn prepare(registry: &Registry, call: &ToolCall, caller: &Caller) -> Result<Box<dyn Action>> {
    const WRONG: &str = "the arguments are wrong; nothing was run";
    let name = &call.name;
    ensure!(name != USE_TOOL, "give the `name` of another tool, and its `arguments`");
    let tool = registry.find(name).with_context(|| format!("there is no tool named `{name}`"))?;
    let info = tool.info();
    ensure!(registry.is_granted(info, caller), how_to_grant(info, caller));
    ensure!(tool.is_available(caller), "`{name}` is switched off here");
    let arguments = call.arguments.clone();
    let arguments = arguments.context("the arguments were cut off or are not a JSON object; nothing was run")?;
    tool.clone().prepare(arguments).with_context(|| match info.loading {
        Loading::Always => WRONG.into(),
        // The model may have guessed the arguments without asking for the definition.
        Loading::Deferred(_) => format!("{WRONG}. They are {}", info.spec.parameters.text()),
    })
}

fn how_to_grant(tool: &ToolInfo, caller: &Caller) -> String {
    let name = &tool.spec.name;
    let toolset = tool.toolset.map_or("", Toolset::name);
    if caller.role == Role::Owner {
        return format!(
            "`{name}` is switched off here. An owner can see to that with `hermes tools`, where it is in the toolset \
             `{toolset}`"
        );
    }
    let grant = tool.mcp_server.as_ref().map_or(toolset.into(), |server| format!("mcp-{server}"));
    format!(
        "only an owner can use `{name}`. An owner can grant it by adding `\"{}\": [{grant}]` under members.grants in \
         config.yaml",
        caller.person
    )
}

async fn describe(effect: &Effect, tool: &str, shell: Shell<'_>) -> Result<String> {
    Ok(match effect {
        // The same command does something else in another folder.
        Effect::Command { text, cwd, .. } if *cwd != shell.folders().await?.workdir => {
            format!("cd {} && {text}", shlex::try_quote(&cwd.to_string_lossy())?)
        }
        Effect::Command { text, .. } => text.clone(),
        Effect::Script(code) => format!("# {tool}\n{code}"),
        Effect::McpCall { arguments, .. } => format!("{tool} {arguments}"),
        Effect::Write(paths) => {
            let lines: Vec<_> = paths.iter().map(|path| format!("{tool} {}", path.display())).collect();
            lines.join("\n")
        }
    })
}

/// Gives each argument a line, with a text as it is and not as JSON.
fn all_arguments(call: &ToolCall) -> String {
    let line = |(name, value): (&String, &Value)| match value.as_str() {
        Some(text) => format!("{name}: {text}"),
        None => format!("{name}: {value}"),
    };
    let lines: Vec<_> = call.arguments.iter().flatten().map(line).collect();
    secrets::redact(&lines.join("\n")).into_owned()
}

/// Asks the shell what [`policy::reasons_to_ask`] must know, and calls that off the runtime's threads.
async fn assess(policy: &Policy, effect: Effect, shell: Shell<'_>) -> Result<Vec<Reason>> {
    let folders = shell.folders().await?;
    if matches!(effect, Effect::Command { .. } | Effect::Script(_)) {
        shell.ensure_commands_can_run().await?;
    }
    let needs_sandbox = match &effect {
        Effect::Command { access, .. } => *access != Access::Unsandboxed,
        Effect::Script(_) => true,
        Effect::McpCall { .. } | Effect::Write(_) => false,
    };
    let lacks_sandbox = needs_sandbox && shell.lacks_sandbox().await?;
    let deny_rules = policy.deny_rules.clone();
    tokio::task::spawn_blocking(move || policy::reasons_to_ask(effect, &deny_rules, &folders, lacks_sandbox)).await?
}

/// Fails unless an owner approves.
async fn ask_an_owner(request: ApprovalRequest, cx: &Context<'_>, decided_by: &mut Option<Person>) -> Result<()> {
    let reasons = request.reasons.clone();
    let ids: Vec<_> = reasons.iter().map(|reason| reason.id()).collect();
    let refusal = format!("not run: it needs an owner's approval ({})", ids.join(", "));
    match cx.turn.approve(request).await? {
        Some(Answer::Approved { by }) => {
            *decided_by = Some(by);
            Ok(())
        }
        Some(Answer::Denied { by, reason }) => {
            *decided_by = Some(by);
            bail!("not run: an owner denied it. Do not try it another way, unless they ask for one. {reason}")
        }
        Some(Answer::Withdrawn { words }) => bail!("{PERSON_HAS_WRITTEN}\n{}", quoted(&words).trim_end()),
        Some(Answer::Text(_) | Answer::TimedOut) => {
            bail!("not run: no owner approved it in time. Do not try it another way")
        }
        Some(Answer::Unreachable) => bail!("{refusal}, and no owner could be reached"),
        None => bail!("{refusal}, and nobody is there to ask. An owner can {}", remedy(&reasons, cx.caller)),
    }
}

/// How an owner can allow a call in a turn that nobody attends.
fn remedy(reasons: &[Reason], caller: &Caller) -> &'static str {
    if reasons.contains(&Reason::LeavesSandbox) {
        "approve that only in a chat"
    } else if reasons.contains(&Reason::NoSandbox) {
        "see with `hermes doctor` why no sandbox works here, or set `terminal.sandbox: off`"
    } else if reasons.iter().any(|reason| matches!(reason, Reason::WeakIdentity(_))) {
        "make the job on a platform where no sender can be forged, or accept that risk with this platform's \
         ALLOW_APPROVALS variable"
    } else if caller.is_job() {
        "approve this exact command with `hermes cron approve`"
    } else {
        "ask in a chat, or pass --yolo"
    }
}
