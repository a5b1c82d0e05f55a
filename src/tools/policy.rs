//! Which calls need an owner's approval, and how long an approval may last. No tool decides this for itself.
//!
//! [`reasons_to_ask`] judges an effect, and [`Policy::decide`] weighs those reasons against what is already allowed.
//! Neither does I/O.

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use globset::{Glob, GlobBuilder};
use hermes_memory::Memories;
use hermes_shell::{
    Access, ShellFolders,
    risk::{self, Risk, RiskContext},
};
use hermes_store::Db;
use hermes_types::{Caller, Role, Scope, SessionId};
use parking_lot::RwLock;

use crate::{
    effect::{Effect, Reach},
    settings::{ALLOWLIST_KEY, ApprovalMode, JobApprovalMode, Keys},
};

/// The session approval by which `/yolo` allows every risk.
pub const EVERY_RISK: &str = "*";

pub struct Policy {
    /// This is false with `approvals.mode: off`.
    asks_owners: bool,
    /// This is true with `approvals.cron_mode: approve`.
    trusts_jobs: bool,
    pub(crate) deny_rules: Vec<Glob>,
    always_allowed: RwLock<Vec<String>>,
    timeout: Duration,
    config_file: PathBuf,
}

/// What the database says of a turn at the moment of a call.
#[derive(Default)]
pub struct Permissions {
    /// The ids of the risks that an owner has allowed for the session.
    pub session_approvals: Vec<String>,
    pub has_untrusted_input: bool,
    /// Whether anybody could have posed as the caller.
    pub has_weak_identity: bool,
    /// The subjects of this turn's calls whose outcome is unknown.
    pub interrupted: Vec<String>,
}

/// What an owner is asked to approve.
#[derive(Clone)]
pub struct ApprovalRequest {
    pub subject: String,
    pub reasons: Vec<Reason>,
    /// The risks that an answer of "session" or "always" would allow. It is empty if the answer can only be "once".
    pub lasting_risks: Vec<String>,
    pub timeout: Duration,
}

/// Why an owner is asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Risk(Risk),
    LeavesSandbox,
    /// No sandbox works on this host, and the owner has not switched it off.
    NoSandbox,
    /// The same call was interrupted, and may have had its effect.
    Repeat,
    /// The sender may be forged, and the call reaches beyond their conversation.
    WeakIdentity(Reach),
}

impl Reason {
    pub fn id(self) -> &'static str {
        match self {
            Self::Risk(risk) => risk.id(),
            Self::LeavesSandbox => "leaves-sandbox",
            Self::NoSandbox => "no-sandbox",
            Self::Repeat => "repeat",
            Self::WeakIdentity(reach) => reach.id(),
        }
    }

    /// Whether an owner may allow it for more than one call.
    fn can_last(self) -> bool {
        matches!(self, Self::Risk(risk) if risk != Risk::Unreadable && risk != Risk::RunsHiddenCode)
    }
}

impl Policy {
    /// For a process that has no toolbox.
    pub fn of(config: &hermes_config::Config) -> Result<Self> {
        Self::new(&config.keys()?, config.home.config_file())
    }

    pub(crate) fn new(keys: &Keys, config_file: PathBuf) -> Result<Self> {
        let deny_rule = |pattern: &String| {
            let glob = GlobBuilder::new(pattern.trim()).case_insensitive(true).build();
            glob.with_context(|| format!("`{pattern}` under `approvals.deny` in config.yaml is not a pattern"))
        };
        Ok(Self {
            asks_owners: keys.approvals.mode == ApprovalMode::Manual,
            trusts_jobs: keys.approvals.cron_mode == JobApprovalMode::Approve,
            deny_rules: keys.approvals.deny.iter().map(deny_rule).collect::<Result<_>>()?,
            always_allowed: RwLock::new(keys.command_allowlist.clone()),
            timeout: Duration::from_secs(keys.approvals.timeout.into()),
            config_file,
        })
    }

    /// Allows these risks to owners from now on, and writes that into the config, where it can be taken back.
    pub fn allow_always(&self, risks: &[String]) -> Result<()> {
        hermes_config::edit_list(&self.config_file, ALLOWLIST_KEY, |listed| {
            let mut list = listed.unwrap_or_default();
            list.extend(risks.iter().filter(|risk| !list.contains(risk)).cloned().collect::<Vec<_>>());
            list
        })?;
        self.always_allowed.write().extend_from_slice(risks);
        Ok(())
    }

    /// What an owner must approve before the call runs, or `None` if it may run unasked.
    pub(crate) fn decide(
        &self,
        mut reasons: Vec<Reason>,
        subject: &str,
        caller: &Caller,
        permissions: &Permissions,
    ) -> Option<ApprovalRequest> {
        let is_owner = caller.role == Role::Owner && !permissions.has_weak_identity;
        let skips_approvals = !self.asks_owners || caller.options.skips_approvals;
        let is_never_asked = is_owner && (skips_approvals || (caller.is_job() && self.trusts_jobs));
        let is_approved_ahead = caller.approved_commands.iter().any(|command| command.trim() == subject.trim());
        // Words that a member wrote can steer the model, so what an owner allowed in general does not cover them.
        let is_trusted = is_owner && !permissions.has_untrusted_input && !caller.has_untrusted_input;
        let is_allowed =
            |risk| is_never_asked || is_approved_ahead || (is_trusted && self.has_lasting_approval(risk, permissions));
        reasons.retain(|reason| match reason {
            Reason::Risk(risk) => !is_allowed(*risk),
            Reason::WeakIdentity(_) => !is_approved_ahead,
            Reason::LeavesSandbox | Reason::NoSandbox | Reason::Repeat => true,
        });
        if permissions.interrupted.iter().any(|earlier| earlier == subject) {
            reasons.push(Reason::Repeat);
        }
        if reasons.is_empty() {
            return None;
        }
        let mut lasting_risks = Vec::new();
        if is_trusted && reasons.iter().all(|reason| reason.can_last()) {
            lasting_risks.extend(reasons.iter().map(|reason| reason.id().to_owned()));
        }
        Some(ApprovalRequest { subject: subject.into(), reasons, lasting_risks, timeout: self.timeout })
    }

    fn has_lasting_approval(&self, risk: Risk, permissions: &Permissions) -> bool {
        permissions.session_approvals.iter().any(|approved| approved == EVERY_RISK || approved == risk.id())
            || self.always_allowed.read().iter().any(|entry| risk.is_named_by(entry))
    }
}

/// Why an effect would need approval. One that a deny rule matches is an error, which nobody can overrule.
pub(crate) fn reasons_to_ask(
    effect: Effect,
    deny_rules: &[Glob],
    ShellFolders { workdir, user_home }: &ShellFolders,
    lacks_sandbox: bool,
) -> Result<Vec<Reason>> {
    let in_workdir = RiskContext { cwd: workdir, workdir, user_home };
    let is_script = matches!(effect, Effect::Script(_));
    let (command, cwd, access) = match effect {
        Effect::McpCall { risk, .. } => return Ok(vec![Reason::Risk(risk)]),
        Effect::Write(paths) => {
            let risks: BTreeSet<_> = paths.iter().filter_map(|path| risk::of_write(path, &in_workdir)).collect();
            return Ok(risks.into_iter().map(Reason::Risk).collect());
        }
        Effect::Command { text, cwd, access } => (text, cwd, access),
        // A script is judged as a command too, so that allowing scripts in general allows no other risk.
        Effect::Script(code) => {
            (format!("python3 -c '{}'", code.replace('\'', r"'\''")), workdir.clone(), Access::Approved)
        }
    };
    for rule in deny_rules {
        let matcher = rule.compile_matcher();
        if matcher.is_match(command.trim()) || risk::simple_commands(&command).iter().any(|it| matcher.is_match(it)) {
            bail!(
                "not run: the rule `{rule}` under approvals.deny in config.yaml forbids it. Do not try it another way"
            );
        }
    }

    let mut reasons = Vec::new();
    match access {
        Access::Unsandboxed => reasons.push(Reason::LeavesSandbox),
        _ if lacks_sandbox => reasons.push(Reason::NoSandbox),
        Access::Credentials => reasons.push(Reason::Risk(Risk::UsesCredentials)),
        _ => {}
    }
    if is_script {
        reasons.push(Reason::Risk(Risk::RunsScript));
    }
    reasons.extend(risk::of_command(&command, &RiskContext { cwd: &cwd, ..in_workdir }).into_iter().map(Reason::Risk));
    Ok(reasons)
}

/// Whether a member's words have reached this session, in the chat or by way of its memory.
pub fn has_untrusted_input(memories: &Memories, db: &Db, caller: &Caller, session: &SessionId) -> Result<bool> {
    if let Some(memory) = memories.of(caller)
        && db.memory_has_untrusted_input(&memory.scope)?
    {
        return Ok(true);
    }
    // A chat with a memory of its own is shown the shared one too.
    Ok((memories.is_shared && db.memory_has_untrusted_input(&Scope::Owners)?) || db.has_untrusted_input(session)?)
}

#[cfg(test)]
mod tests {
    use hermes_base::{Language, notice};
    use hermes_types::JobId;
    use serde_json::{Value, json};

    use super::*;

    const COMMAND: &str = "rm -rf data";
    const DELETES: Reason = Reason::Risk(Risk::DeletesFolders);
    const RUNS: &str = "runs";
    const ASKS_ONCE: &str = "asks, for this call only";
    const ASKS: &str = "asks, and the answer may last";

    fn policy(keys: Value) -> Policy {
        Policy::new(&hermes_config::read_section(&keys).unwrap(), PathBuf::new()).unwrap()
    }

    fn owner() -> Caller {
        Caller::operator(Language::English)
    }

    fn decision(policy: &Policy, reason: Reason, caller: &Caller, permissions: &Permissions) -> &'static str {
        match policy.decide(vec![reason], COMMAND, caller, permissions) {
            None => RUNS,
            Some(request) if request.lasting_risks.is_empty() => ASKS_ONCE,
            Some(_) => ASKS,
        }
    }

    fn reasons(policy: &Policy, effect: Effect, lacks_sandbox: bool) -> Result<Vec<Reason>> {
        let folders = ShellFolders { workdir: "/home/me/project".into(), user_home: "/home/me".into() };
        reasons_to_ask(effect, &policy.deny_rules, &folders, lacks_sandbox)
    }

    fn command(text: &str, access: Access) -> Effect {
        Effect::Command { text: text.into(), cwd: "/home/me/project".into(), access }
    }

    #[test]
    fn what_owners_have_allowed_covers_neither_a_member_nor_untrusted_input() {
        let member = Caller { role: Role::Member, ..owner() };
        let job = Caller { job: Some(JobId("a1".into())), ..owner() };
        let members_job = Caller { role: Role::Member, ..job.clone() };
        let steered_job = Caller { has_untrusted_input: true, ..job.clone() };
        // The columns: an owner, an owner after untrusted input, a member, and the three jobs.
        let callers = [(owner(), false), (owner(), true), (member, false)];
        let callers = [callers, [(job, false), (steered_job, false), (members_job, false)]].concat();
        let only_trusted = [RUNS, ASKS_ONCE, ASKS_ONCE, RUNS, ASKS_ONCE, ASKS_ONCE];
        for (keys, for_session, expected) in [
            (json!({}), "sends-data", [ASKS, ASKS_ONCE, ASKS_ONCE, ASKS, ASKS_ONCE, ASKS_ONCE]),
            (json!({}), "deletes-folders", only_trusted),
            (json!({}), EVERY_RISK, only_trusted),
            (json!({"command_allowlist": ["deletes-folders"]}), "", only_trusted),
            (json!({"approvals": {"mode": false}}), "", [RUNS, RUNS, ASKS_ONCE, RUNS, RUNS, ASKS_ONCE]),
            (json!({"approvals": {"cron_mode": "approve"}}), "", [ASKS, ASKS_ONCE, ASKS_ONCE, RUNS, RUNS, ASKS_ONCE]),
        ] {
            let policy = policy(keys.clone());
            for (column, (caller, has_untrusted_input)) in callers.iter().enumerate() {
                let permissions = Permissions {
                    session_approvals: vec![for_session.into()],
                    has_untrusted_input: *has_untrusted_input,
                    ..Permissions::default()
                };
                let decision = decision(&policy, DELETES, caller, &permissions);
                assert_eq!(decision, expected[column], "{keys} with `{for_session}`, column {column}");
            }
        }
    }

    #[test]
    fn nothing_allows_a_command_outside_the_sandbox_or_a_repeat_ahead_of_time() {
        let policy = policy(json!({"approvals": {"mode": "off"}}));
        let caller = Caller { approved_commands: vec![COMMAND.into()], ..owner() };
        let mut permissions = Permissions { session_approvals: vec![EVERY_RISK.into()], ..Permissions::default() };
        for reason in [Reason::LeavesSandbox, Reason::NoSandbox] {
            assert_eq!(decision(&policy, reason, &caller, &permissions), ASKS_ONCE);
        }
        permissions.interrupted.push(COMMAND.into());
        assert_eq!(policy.decide(vec![DELETES], COMMAND, &caller, &permissions).unwrap().reasons, [Reason::Repeat]);
    }

    #[test]
    fn a_command_that_cannot_be_read_is_approved_for_one_call() {
        for risk in [Risk::Unreadable, Risk::RunsHiddenCode] {
            assert_eq!(decision(&policy(json!({})), Reason::Risk(risk), &owner(), &Permissions::default()), ASKS_ONCE);
        }
    }

    #[test]
    fn a_command_that_was_approved_ahead_covers_only_itself() {
        for (approved, expected) in [(COMMAND, RUNS), ("rm -rf", ASKS_ONCE)] {
            let caller = Caller { role: Role::Member, approved_commands: vec![approved.into()], ..owner() };
            assert_eq!(decision(&policy(json!({})), DELETES, &caller, &Permissions::default()), expected);
        }
    }

    #[test]
    fn a_deny_rule_refuses_any_part_of_a_command_though_approvals_are_off() {
        let policy = policy(json!({"approvals": {"mode": "off", "deny": ["GIT push*"]}}));
        for text in ["git push", "ls && git push origin"] {
            let refusal = reasons(&policy, command(text, Access::Unapproved), false).unwrap_err();
            assert!(refusal.to_string().contains("approvals.deny"), "{text}");
        }
        assert_eq!(reasons(&policy, command("ls", Access::Unapproved), false).unwrap(), []);
    }

    #[test]
    fn a_harmless_command_is_asked_about_for_what_it_needs_of_the_sandbox() {
        for (access, lacks_sandbox, expected) in [
            (Access::Unsandboxed, false, Reason::LeavesSandbox),
            (Access::Unapproved, true, Reason::NoSandbox),
            (Access::Credentials, false, Reason::Risk(Risk::UsesCredentials)),
        ] {
            assert_eq!(reasons(&policy(json!({})), command("ls", access), lacks_sandbox).unwrap(), [expected]);
        }
    }

    #[test]
    fn every_reason_is_explained_in_a_sentence() {
        let others = [Reason::LeavesSandbox, Reason::NoSandbox, Reason::Repeat];
        let reaches = [Reach::Host, Reach::OtherChat, Reach::Network, Reach::Skills].map(Reason::WeakIdentity);
        for reason in Risk::ALL.iter().copied().map(Reason::Risk).chain(others).chain(reaches) {
            assert!(notice!(Language::English, &format!("risk-{}", reason.id())).starts_with("It "));
        }
    }
}
