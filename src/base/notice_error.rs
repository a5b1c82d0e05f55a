//! Errors that can be told in either language.
//!
//! Logs and models read such an error in English, through `Display`. A person reads it through [`explain`].

use std::fmt;

use hermes_adapter::{Wording, both};

use crate::{
    language::Language,
    notices::{FluentValue, format_notice},
};

/// `notice_error!("id", name = value, ...)`, to return or to give to `context`. The notice and its values are plain text.
#[macro_export]
macro_rules! notice_error {
    ($id:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::notice_error::NoticeError::new($id, &[$((stringify!($name), $crate::notices::FluentValue::from($value))),*])
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoticeError(Wording);

impl NoticeError {
    /// What [`notice_error!`] expands to.
    pub fn new(id: &str, arguments: &[(&str, FluentValue<'_>)]) -> Self {
        Self::worded(|language| format_notice(language, id, arguments.iter().cloned()))
    }

    /// For an error whose values differ by language too.
    pub fn worded(word: impl Fn(Language) -> String) -> Self {
        Self(both(word(Language::English), word(Language::Chinese)))
    }

    /// Keeps an error with its causes, where that must be cloned or quoted.
    pub fn of(error: &anyhow::Error) -> Self {
        Self::worded(|language| explain(error, language))
    }

    pub fn text(&self, language: Language) -> &str {
        match language {
            Language::English => &self.0.english,
            Language::Chinese => &self.0.chinese,
        }
    }
}

impl fmt::Display for NoticeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for NoticeError {}

/// An edit was not saved, since what it began from has been changed by somebody else.
#[derive(Debug)]
pub struct ChangedMeanwhile;

impl fmt::Display for ChangedMeanwhile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NoticeError::new("changed-meanwhile", &[]).fmt(f)
    }
}

impl std::error::Error for ChangedMeanwhile {}

/// The error with its causes, as plain text. Causes that exist only in English, such as the system's, stay so.
pub fn explain(error: &anyhow::Error, language: Language) -> String {
    let mut text = String::new();
    let mut colon = "";
    for cause in error.chain() {
        let cause = language.word(cause);
        text.extend([colon, &cause]);
        colon = if language == Language::Chinese && !cause.is_ascii() { "：" } else { ": " };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_and_its_context_are_told_in_the_readers_language_and_logged_in_english() {
        let worded = |english: &'static str, chinese: &'static str| {
            NoticeError::worded(move |language| if language == Language::Chinese { chinese } else { english }.into())
        };
        let error = anyhow::Error::new(worded("no key", "没有密钥")).context("kimi");
        let error = error.context(worded("no model", "没有模型")).context(worded("failed", "失败"));
        assert_eq!(explain(&error, Language::Chinese), "失败：没有模型：kimi: 没有密钥");
        assert_eq!(explain(&error, Language::English), format!("{error:#}"));
    }
}
