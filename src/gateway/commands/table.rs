//! The table of commands, which also feeds `/help` and the platforms' menus.

use anyhow::Result;
use hermes_adapter::MenuEntry;
use hermes_base::{Language, notice};
use hermes_types::Role;

use crate::commands::{
    approve, backup, busy, chat,
    context::{Context, EffectContext},
    dashboard, history, jobs, mcp, members, memory, model, program, skills, status, stop, trace, usage,
};

pub(crate) struct Command {
    /// Its description is the notice `command-<name>`.
    pub name: &'static str,
    aliases: &'static [&'static str],
    /// The least role that may run it.
    pub role: Role,
    takes_arguments: bool,
    /// Whether `/help` and the menus show it.
    is_listed: bool,
    /// Whether it reads or changes the sender's session, and so must not overtake an earlier command that does.
    pub is_about_session: bool,
    /// Reads and writes rows, and gives the answer unless that comes later.
    pub run: fn(&Context<'_>) -> Result<Option<String>>,
    /// Its work outside the database, for which `run` asks with [`Context::queue_effects`]. It may block.
    pub effects: Option<Effects>,
}

type Effects = fn(&EffectContext<'_>) -> Result<Option<String>>;

const COMMANDS: &[Command] = &[
    Command::new("new", stop::new).also(&["reset", "新对话"]),
    Command::new("stop", stop::stop).also(&["停", "停止"]),
    Command::new("queue", needs_text).also(&["q"]).with_arguments(),
    Command::new("steer", needs_text).with_arguments(),
    Command::new("background", needs_text).also(&["bg", "btw"]).with_arguments(),
    Command::new("busy", busy::busy).with_effects(busy::set_mode).with_arguments().for_owners(),
    Command::new("retry", history::retry).about_session(),
    Command::new("undo", history::undo).about_session().with_arguments(),
    Command::new("compress", history::compress).also(&["compact"]),
    Command::new("title", history::title).about_session().with_arguments(),
    Command::new("sessions", history::list),
    Command::new("resume", history::resume).about_session().with_arguments(),
    Command::new("branch", history::branch).also(&["fork"]).about_session().with_arguments(),
    Command::new("status", status::status),
    Command::new("usage", usage::usage).with_effects(usage::balance).with_arguments(),
    Command::new("trace", trace::trace).with_arguments(),
    Command::new("model", model::model)
        .with_effects(model::set_main_model)
        .about_session()
        .with_arguments()
        .for_owners(),
    Command::new("reasoning", model::reasoning).with_effects(model::set_main_effort).about_session().with_arguments(),
    Command::new("personality", model::personality).about_session().with_arguments(),
    Command::new("tools", chat::tools),
    Command::new("whoami", chat::whoami),
    Command::new("version", program::version),
    Command::of_effects("memory", memory::memory).with_arguments(),
    Command::of_effects("skills", skills::skills).also(&["skill"]).with_arguments(),
    Command::new("reload-skills", skills::reload).about_session().also(&["reload_skills"]).unlisted(),
    Command::new("cron", jobs::cron).with_arguments(),
    Command::new("timezone", jobs::timezone).with_arguments(),
    Command::of_effects("sethome", chat::set_home).also(&["set-home"]).for_owners(),
    Command::new("open", chat::open).for_owners(),
    Command::new("approve", approve::approve).with_effects(approve::approve_always).with_arguments().for_owners(),
    Command::new("deny", approve::deny).with_arguments().for_owners(),
    Command::new("yolo", approve::yolo).about_session().for_owners(),
    Command::new("members", members::members).also(&["成员"]).for_owners(),
    Command::new("allow", members::allow).also(&["pair", "放行"]).with_arguments().for_owners(),
    Command::new("refuse", members::refuse).with_arguments().for_owners(),
    Command::new("remove", members::remove).also(&["移除"]).with_arguments().for_owners(),
    Command::of_effects("reload-mcp", mcp::reload).also(&["reload_mcp"]).for_owners(),
    Command::new("backup", backup::backup).with_effects(backup::change_settings).with_arguments().for_owners(),
    Command::of_effects("dashboard", dashboard::dashboard).also(&["控制台"]).for_owners(),
    Command::of_effects("restart", program::restart).for_owners(),
    Command::new("answer", approve::answer).unlisted(),
    Command::new("claim", members::claim).unlisted(),
    Command::new("help", help).also(&["commands", "start", "帮助"]),
];

impl Command {
    const fn new(name: &'static str, run: fn(&Context<'_>) -> Result<Option<String>>) -> Self {
        Self {
            name,
            aliases: &[],
            role: Role::Member,
            takes_arguments: false,
            is_listed: true,
            is_about_session: false,
            run,
            effects: None,
        }
    }

    /// One that does all its work outside the transaction that accepts it.
    const fn of_effects(name: &'static str, effects: Effects) -> Self {
        Self::new(name, |cx| cx.queue_effects(cx.incoming.text.clone())).with_effects(effects)
    }

    const fn with_effects(self, effects: Effects) -> Self {
        Self { effects: Some(effects), ..self }
    }

    const fn about_session(self) -> Self {
        Self { is_about_session: true, ..self }
    }

    const fn also(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn with_arguments(self) -> Self {
        Self { takes_arguments: true, ..self }
    }

    const fn unlisted(self) -> Self {
        Self { is_listed: false, ..self }
    }

    const fn for_owners(self) -> Self {
        Self { role: Role::Owner, ..self }
    }

    fn description(&self, language: Language) -> String {
        notice!(language, &format!("command-{}", self.name))
    }
}

pub(crate) fn menu(language: Language) -> Vec<MenuEntry> {
    let entry = |command: &Command| MenuEntry {
        name: command.name,
        description: command.description(language),
        takes_arguments: command.takes_arguments,
    };
    // Not every platform's menu takes a name with a hyphen.
    COMMANDS.iter().filter(|command| command.is_listed && !command.name.contains('-')).map(entry).collect()
}

pub(crate) fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.name == name || command.aliases.contains(&name))
}

/// For a command that carries a message, and was sent without one.
fn needs_text(cx: &Context<'_>) -> Result<Option<String>> {
    Ok(Some(notice!(cx.language, "needs-text", slash = cx.slash())))
}

fn help(cx: &Context<'_>) -> Result<Option<String>> {
    let slash = cx.slash();
    let line = |command: &Command| format!("\n- {slash}{} — {}", command.name, command.description(cx.language));
    let lines: String =
        COMMANDS.iter().filter(|command| command.is_listed && cx.role >= command.role).map(line).collect();
    Ok(Some(format!("{}\n{lines}", notice!(cx.language, "help-intro"))))
}
