//! Notices: the messages that the program itself sends to a chat. Their wording is in `templates/notices`, as Markdown.

use std::sync::LazyLock;

pub use fluent_bundle::FluentValue;
use fluent_bundle::{FluentArgs, FluentResource, concurrent::FluentBundle};

use crate::language::Language;

/// Each subject has a file in each language's folder.
macro_rules! subjects {
    ($english:ident, $chinese:ident: $($subject:literal,)*) => {
        const $english: &[&str] = &[$(include_str!(concat!("../../templates/notices/en/", $subject, ".ftl"))),*];
        const $chinese: &[&str] = &[$(include_str!(concat!("../../templates/notices/zh/", $subject, ".ftl"))),*];
    };
}

subjects! {
    ENGLISH, CHINESE:
    "approvals",
    "background",
    "backups",
    "chats",
    "commands",
    "failures",
    "jobs",
    "mcp",
    "media",
    "members",
    "memory",
    "models",
    "sandbox",
    "scan",
    "schedules",
    "sessions",
    "settings",
    "skills",
    "status",
    "traces",
    "unanswered",
    "usage",
}

// Only commands in a terminal and the dashboard ask for these, so most gateways never parse them.
subjects! {
    SELDOM_ENGLISH, SELDOM_CHINESE:
    "dashboard",
    "doctor",
    "setup",
    "usage_report",
}

/// `notice!(language, "id", name = value, ...)`. Pass a value that people wrote through [`literal`].
#[macro_export]
macro_rules! notice {
    ($language:expr, $id:expr $(, $name:ident = $value:expr)* $(,)?) => {{
        let arguments = [$((stringify!($name), $crate::notices::FluentValue::from($value))),*];
        $crate::notices::format_notice($language, $id, arguments)
    }};
}

/// Escapes `text`, so that it is not read as Markdown.
pub fn literal(text: impl ToString) -> String {
    hermes_adapter::markdown::escape(&text.to_string())
}

/// What [`notice!`] expands to.
pub fn format_notice<'a>(
    language: Language,
    id: &str,
    arguments: impl IntoIterator<Item = (&'a str, FluentValue<'a>)>,
) -> String {
    static EN: LazyLock<FluentBundle<FluentResource>> = LazyLock::new(|| bundle("en", ENGLISH));
    static ZH: LazyLock<FluentBundle<FluentResource>> = LazyLock::new(|| bundle("zh", CHINESE));
    static SELDOM_EN: LazyLock<FluentBundle<FluentResource>> = LazyLock::new(|| bundle("en", SELDOM_ENGLISH));
    static SELDOM_ZH: LazyLock<FluentBundle<FluentResource>> = LazyLock::new(|| bundle("zh", SELDOM_CHINESE));
    let bundle = match language {
        Language::English if EN.has_message(id) => &*EN,
        Language::Chinese if ZH.has_message(id) => &*ZH,
        Language::English => &*SELDOM_EN,
        Language::Chinese => &*SELDOM_ZH,
    };
    let arguments: FluentArgs<'_> = arguments.into_iter().collect();
    let mut errors = Vec::new();
    let pattern = bundle.get_message(id).and_then(|message| message.value());
    let text = pattern.map(|pattern| bundle.format_pattern(pattern, Some(&arguments), &mut errors).into_owned());
    debug_assert!(text.is_some() && errors.is_empty(), "notice {id}: {errors:?}");
    text.unwrap_or_else(|| id.to_owned())
}

fn bundle(locale: &str, sources: &[&str]) -> FluentBundle<FluentResource> {
    let mut bundle = FluentBundle::new_concurrent(locale.parse().into_iter().collect());
    // Isolation would put invisible marks around each argument, and into what people copy.
    bundle.set_use_isolating(false);
    for source in sources {
        let resource = FluentResource::try_new(source.to_string()).unwrap_or_else(|(partial, _)| partial);
        bundle.add_resource_overriding(resource);
    }
    bundle
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notice_exists_once_in_each_language() {
        let ids = |source: &'static str| {
            assert!(FluentResource::try_new(source.into()).is_ok());
            let entries = source.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_lowercase()));
            entries.filter_map(|line| line.split(' ').next()).collect::<Vec<_>>()
        };
        let mut seen = std::collections::HashSet::new();
        for (english, chinese) in ENGLISH.iter().zip(CHINESE).chain(SELDOM_ENGLISH.iter().zip(SELDOM_CHINESE)) {
            assert_eq!(ids(english), ids(chinese));
            ids(english).into_iter().for_each(|id| assert!(seen.insert(id), "{id} is there twice"));
        }
    }
}
