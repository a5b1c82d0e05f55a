//! The prompts with which setup asks about models and platforms.

use std::sync::LazyLock;

use anyhow::Result;
use hermes_adapter::{FixedWording, text};
use hermes_base::secrets;
use hermes_setup::Answers;
use inquire::{
    Confirm, InquireError, Password, PasswordDisplayMode, Select, Text, ui::RenderConfig,
    validator::ValueRequiredValidator,
};

use crate::cli::shared::{
    console::warn_user,
    language::{LANGUAGE, explain, say},
};

/// How many choices show at once.
const MENU_HEIGHT: usize = 20;

/// After a failed check, asks whether to check again. An error may name any variable, so any can be set first.
pub(crate) fn offer_retry(answers: &mut Answers<'_>) -> Result<bool> {
    let start_over = say!("setup-start-over");
    let again = say!("setup-check-again");
    let set = say!("setup-set-variable");
    let step = pick_one(&say!("setup-what-now"), &[&start_over, &again, &set])?;
    if step == set {
        ask_for_variable(answers)?;
    }
    Ok(step != start_over)
}

/// Asks for any variable's name, and then for its value.
pub(crate) fn ask_for_variable(answers: &mut Answers<'_>) -> Result<()> {
    loop {
        let name =
            text_input(&say!("setup-variable")).with_placeholder("HTTPS_PROXY").with_validator(required()).prompt()?;
        let name = name.trim().to_uppercase();
        if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            answers.set(&name, &ask_for_value(&say!("setup-value"), secrets::is_secret_name(&name))?);
            return Ok(());
        }
        warn_user(say!("setup-name-alone"));
    }
}

pub(crate) fn ask_for_value(question: &str, is_secret: bool) -> Result<String> {
    Ok(if is_secret {
        secret_input(question).with_validator(required()).prompt()?
    } else {
        text_input(question).with_validator(required()).prompt()?
    })
}

/// Saves the answers, and says where.
pub(crate) fn save(answers: &Answers<'_>) -> Result<()> {
    if answers.save()? {
        warn_user(say!("setup-saved", path = answers.config.home.dotenv().display().to_string()) + "\n");
    }
    Ok(())
}

/// Repeats an attempt while it returns `None`. Returns `None` itself if the person cancels with Esc or Ctrl-C.
pub(crate) async fn repeat_until_answered<T>(attempt: impl AsyncFn() -> Result<Option<T>>) -> Result<Option<T>> {
    loop {
        match attempt().await {
            Ok(None) => {}
            Err(error) if is_cancelled(&error) => return Ok(None),
            outcome => return outcome,
        }
    }
}

/// Whether this is the person's Esc or Ctrl-C.
pub(crate) fn is_cancelled(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(InquireError::OperationCanceled | InquireError::OperationInterrupted))
}

pub(crate) fn pick<'a, T>(question: &str, options: &'a [T], label: impl Fn(&'a T) -> &'a str) -> Result<&'a T> {
    let help = say!("setup-menu-keys");
    let menu = Select::new(question, options.iter().map(label).collect()).with_page_size(MENU_HEIGHT);
    Ok(&options[menu.with_help_message(&help).with_render_config(style()).raw_prompt()?.index])
}

/// Enter alone gives `default`. With a Chinese input method, 是 and 否 are as easy to type as letters.
pub(crate) fn yes_or_no(question: &str, default: Option<bool>, help: Option<&str>) -> Result<bool> {
    let read = |typed: &str| match typed.trim().chars().map(text::narrow).collect::<String>().to_lowercase().as_str() {
        "y" | "yes" | "是" => Ok(true),
        "n" | "no" | "否" | "不" | "不是" => Ok(false),
        _ => Err(()),
    };
    let show = |is_yes| say!(if is_yes { "setup-yes" } else { "setup-no" });
    let prompt = Confirm { default, help_message: help, ..Confirm::new(question) };
    let wrong = say!("setup-yes-or-no");
    Ok(prompt
        .with_parser(&read)
        .with_formatter(&show)
        .with_error_message(&wrong)
        .with_render_config(style())
        .prompt()?)
}

pub(crate) fn pick_one(question: &str, options: &[&String]) -> Result<String> {
    pick(question, options, |option| option).map(|option| option.to_string())
}

pub(crate) fn text_input(question: &str) -> Text<'_, '_> {
    Text::new(question).with_render_config(style())
}

pub(crate) fn secret_input(question: &str) -> Password<'_> {
    Password::new(question)
        .without_confirmation()
        .with_display_mode(PasswordDisplayMode::Masked)
        .with_render_config(style())
}

fn style() -> RenderConfig<'static> {
    static CANCELLED: LazyLock<String> = LazyLock::new(|| say!("setup-cancelled"));
    let mut style = RenderConfig::default();
    style.canceled_prompt_indicator.content = CANCELLED.as_str();
    style
}

pub(crate) fn required() -> ValueRequiredValidator {
    ValueRequiredValidator::new(say!("setup-needed"))
}

pub(crate) fn show_error(error: &anyhow::Error) {
    warn_user(format_args!("✗ {}", text::preview(&secrets::redact(&explain(error)), 600)));
}

pub(crate) fn show_steps(steps: &[FixedWording]) {
    warn_user("");
    for (index, step) in steps.iter().enumerate() {
        // Further lines are there to be copied, so they are not indented.
        let step = LANGUAGE.word(step);
        warn_user(if steps.len() > 1 { format!("{}. {step}", index + 1) } else { step });
    }
    warn_user("");
}
