//! Tells the model when the sandbox is the likely cause of what a command printed, and what it can do about that.

use crate::{folders::ShellFolders, sandbox::rules::SandboxRules};

/// How many paths in a command and its output are checked.
const MAX_PATHS: usize = 200;
/// What programs print when they are denied a file or a socket, in lower case.
#[rustfmt::skip]
const DENIAL_MESSAGES: &[&str] = &[
    "permission denied", "read-only file system", "operation not permitted", "resource busy", "eacces", "erofs", "eperm",
    "could not read username", "credentials", "docker daemon", "connect to bus",
];

const HOME_IS_HIDDEN: &str =
    "is hidden by the sandbox. With `unsandboxed: true` an owner is asked to let a command see it";
const KEYS_ARE_HIDDEN: &str =
    "is hidden by the sandbox. With `credentials: true` an owner is asked to let a command use it";
pub(crate) const OF_ANOTHER_AGENT: &str = "belongs to another agent, and no approval opens it";
const GENERAL_HINT: &str = "\
    The sandbox may be the cause. It hides keys such as those in ~/.ssh, closes services such as Docker, and allows \
    no new entry directly in ~. To ask an owner, run it again with `credentials: true` for keys and services, or \
    else with `unsandboxed: true`";

pub(crate) fn explain(
    command: &str,
    output: &str,
    has_failed: bool,
    folders: &ShellFolders,
    rules: &SandboxRules,
) -> Option<String> {
    // The output of a successful command is not searched, since it may be any text that mentions a hidden path.
    let texts = if has_failed { vec![command, output] } else { vec![command] };
    let is_separator = |c: char| c.is_whitespace() || "'\"`‘’:;,=()<>|&".contains(c);
    let words = texts.into_iter().flat_map(|text| text.split(is_separator));
    let paths = words.filter(|word| word.starts_with(['/', '~']) || word.starts_with("$HOME/")).take(MAX_PATHS);
    for written in paths {
        let path = folders.join(written.replacen("$HOME", "~", 1));
        if !path.starts_with("/proc") && rules.is_hidden(&path) {
            if rules.other_agents.contains(&path) {
                return Some(format!("{written} {OF_ANOTHER_AGENT}"));
            }
            let reason = if rules.is_credential(&path) { KEYS_ARE_HIDDEN } else { HOME_IS_HIDDEN };
            return Some(format!("{written} {reason}"));
        }
    }
    if has_failed && looks_denied(output) { Some(GENERAL_HINT.to_owned()) } else { None }
}

/// Whether a program's output reads as if it was denied access to something.
pub fn looks_denied(output: &str) -> bool {
    let output = output.to_lowercase();
    DENIAL_MESSAGES.iter().any(|message| output.contains(message))
}
