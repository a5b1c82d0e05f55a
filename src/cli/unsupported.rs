//! Commands that the Python release or a tutorial has and this program lacks, with what to use instead.

/// Commands with the same advice are separated by `|`.
const UNSUPPORTED: &[(&str, &str)] = &[
    ("--init|memory setup", "use `hermes setup`, or `hermes config set`"),
    ("login|logout|auth|portal|secrets", "providers take keys here; use `hermes setup`"),
    ("update|uninstall", "it is one file, so replace or delete that; `hermes gateway uninstall` removes the service"),
    ("fallback", "set `fallback_providers` with `hermes config edit`"),
    ("insights", "use `hermes usage`"),
    ("serve", "the gateway serves the dashboard; `hermes dashboard` gives a link to it"),
    ("dump|debug", "use `hermes doctor`, `hermes status` and `hermes logs`"),
    ("strategies|curator", "use `hermes skills stats` and `hermes skills history`"),
    ("skills search|skills browse|skill search|skill browse", "`hermes skills install` takes a folder or a git URL"),
    ("skills update|skill update", "use `hermes skills install --replace`"),
    ("skills config|skill config", "use `hermes config set skills.disabled a,b`"),
    ("sessions browse", "use `hermes sessions list` or `search`, then `hermes --resume`"),
    ("memory --recent", "use `hermes memory list`"),
    ("memory reset", "use `hermes memory delete --all`"),
    ("memory off", "use `hermes config unset memory.provider`"),
    ("tools confirm", "risky commands are asked about unless `approvals.mode` is off"),
    ("whatsapp|slack", "`hermes setup` has the platforms that there are"),
    ("plugins|hooks|kanban|lsp|proxy|claw|checkpoints|bundles|computer-use", "`hermes --help` lists what there is"),
];

/// The advice for a command line that could not be parsed, if it names an unsupported command.
pub(crate) fn explain(arguments: impl Iterator<Item = String>) -> Option<String> {
    let mut words: Vec<_> = arguments.collect();
    if let Some(at) = words.iter().position(|word| word == "-p" || word == "--profile") {
        words.drain(at..words.len().min(at + 2));
    }
    let line = format!("{} ", words.join(" "));
    UNSUPPORTED.iter().find_map(|(commands, advice)| {
        let command = commands.split('|').find(|command| line.starts_with(&format!("{command} ")))?;
        Some(format!("this program has no `hermes {command}`; {advice}"))
    })
}
