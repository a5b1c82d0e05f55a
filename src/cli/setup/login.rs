//! A platform's login by QR code, in the terminal.

use anyhow::Result;
use hermes_adapter::{FixedWording, Login, LoginScreen, Platform, QrLogin, async_trait};
use hermes_setup::{
    Answers,
    login::{self, can_paste, code_as_text},
};
use inquire::InquireError;

use crate::cli::shared::{
    console::{warn_black_on_white, warn_user},
    language::{LANGUAGE, say},
    prompts::{ask_for_value, ask_for_variable, pick_one, show_error},
};

const USUAL_COLUMNS: usize = 80;

struct Terminal;

/// Whether the person would rather scan a code than paste keys. It asks only if they have the choice.
pub(super) fn is_preferred(platform: &Platform) -> Result<bool> {
    let (scan, paste) = (say!("setup-scan"), say!("setup-paste"));
    Ok(!can_paste(platform) || pick_one(&say!("setup-how-to-connect"), &[&scan, &paste])? == scan)
}

/// Tries until a login succeeds. Returns `None` if the person would rather paste the keys after all.
pub(super) async fn run(answers: &mut Answers<'_>, platform: &Platform, way: &dyn QrLogin) -> Result<Option<Login>> {
    let (again, paste, set) = (say!("setup-try-again"), say!("setup-paste"), say!("setup-set-variable-and-try"));
    let choices = if can_paste(platform) { vec![&again, &paste, &set] } else { vec![&again, &set] };
    loop {
        warn_user(format_args!("\n{}\n{}", LANGUAGE.word(way.instruction()), say!("setup-scan-yourself")));
        match login::log_in(answers, platform, &Terminal).await {
            Ok(login) => return Ok(Some(login)),
            Err(error) if error.is::<InquireError>() => return Err(error),
            Err(error) => show_error(&error),
        }
        match pick_one(&say!("setup-what-now"), &choices)? {
            choice if choice == paste => return Ok(None),
            choice if choice == set => ask_for_variable(answers)?,
            _ => {}
        }
    }
}

#[async_trait]
impl LoginScreen for Terminal {
    /// The code comes last, so that a long text does not push it out of the window.
    fn show_code(&self, content: &str) {
        warn_user(format_args!("\n{}\n{content}\n", say!("setup-code-content")));
        match code_as_text(content) {
            Ok(code) => {
                warn_black_on_white(&code);
                let columns = code.lines().next().unwrap_or_default().chars().count();
                if columns > USUAL_COLUMNS {
                    warn_user(say!("setup-code-is-large", columns = columns, rows = code.lines().count()));
                }
            }
            Err(error) => show_error(&error),
        }
        warn_user(say!("setup-waiting-for-scan"));
    }

    async fn ask(&self, question: FixedWording) -> Result<String> {
        Ok(ask_for_value(&LANGUAGE.word(question), false)?.trim().into())
    }
}
