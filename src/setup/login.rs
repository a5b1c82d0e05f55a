//! Gets a platform's credentials by a QR code that the bot's owner scans.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hermes_adapter::{Login, LoginContext, LoginScreen, Platform, net::Net};
use hermes_base::notice_error;
use hermes_runtime::current_data_folder;
use qrcode::{
    EcLevel, QrCode,
    render::{svg, unicode},
};
use tokio::time::timeout;

use crate::{answers::Answers, owner::is_one_id};

/// Longer than any platform's codes last.
pub const TIMEOUT: Duration = Duration::from_mins(30);

/// Whether the platform's keys can be pasted too.
pub fn can_paste(platform: &Platform) -> bool {
    platform.guide.qr_login.is_none() || !platform.guide.steps.is_empty()
}

/// Shows the platform's code on the screen, and waits until it is confirmed. The answers hold the variant.
pub async fn log_in(answers: &Answers<'_>, platform: &Platform, screen: &dyn LoginScreen) -> Result<Login> {
    let qr_login = platform.guide.qr_login.context("this platform has no login by QR code")?;
    let vars = answers.vars();
    let context = LoginContext {
        vars: &platform.own_variables(&vars),
        net: Net::new(&vars, &platform.variable("PROXY"))?,
        data_dir: current_data_folder(&answers.config.home, platform.name),
    };
    let outcome = timeout(TIMEOUT, qr_login.log_in(&context, screen)).await;
    let login = outcome.ok().with_context(|| notice_error!("setup-login-timeout"))??;
    ensure!(login.owner.as_ref().is_none_or(|id| is_one_id(id.as_str())), notice_error!("setup-login-wrong-owner"));
    Ok(login)
}

/// Adds what a login has given to the answers.
pub fn fill_in(answers: &mut Answers<'_>, login: &Login) -> Result<()> {
    login.settings.iter().for_each(|(variable, value)| answers.replace(variable, value));
    answers.ensure_secrets_can_be_cleared()
}

/// The code with its margin, in block characters that stand for its dark parts. It scans only if they are drawn dark on
/// a light ground.
pub fn code_as_text(content: &str) -> Result<String> {
    Ok(encode(content)?.render::<unicode::Dense1x2>().build())
}

/// The code with its margin, black on white, as an `<svg>` element.
pub fn code_as_svg(content: &str) -> Result<String> {
    let document = encode(content)?.render::<svg::Color<'_>>().build();
    Ok(document.split_once("?>").map_or(document.as_str(), |(_, element)| element).into())
}

/// A screen does not get scratched, and with the least correction a code fits into more terminals.
fn encode(content: &str) -> Result<QrCode> {
    QrCode::with_error_correction_level(content, EcLevel::L).ok().with_context(|| notice_error!("setup-code-too-long"))
}
