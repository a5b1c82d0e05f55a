//! Making a bot, or signing one in, by a QR code that its owner scans with their phone.

use anyhow::Result;
use async_trait::async_trait;

use crate::{ids::UserId, net::Net, vars::Vars, wording::FixedWording};

#[async_trait]
pub trait QrLogin: Sync {
    /// One sentence that says which app scans the code, and what happens then.
    fn instruction(&self) -> FixedWording;

    /// Shows a code, and waits until it is confirmed, refused or expired. The caller drops the future to give up. An
    /// error says what to do next.
    async fn log_in(&self, context: &LoginContext<'_>, screen: &dyn LoginScreen) -> Result<Login>;
}

pub struct LoginContext<'a> {
    /// Only [the adapter's own variables](crate::Platform::own_variables). The credentials may be missing.
    pub vars: &'a Vars,
    pub net: Net,
    /// The same folder as [`AdapterContext::data_dir`](crate::AdapterContext::data_dir).
    pub data_dir: std::path::PathBuf,
}

/// The terminal or the page in front of the person who logs in.
#[async_trait]
pub trait LoginScreen: Send + Sync {
    /// Draws `content` as a QR code, in place of any earlier one.
    fn show_code(&self, content: &str);

    /// Asks for a line of text, such as the digits that the phone shows.
    async fn ask(&self, question: FixedWording) -> Result<String>;
}

/// It has no `Debug`, because it holds secrets.
pub struct Login {
    /// The variables to save. An empty value means that the variable must be unset.
    pub settings: Vec<(&'static str, String)>,
    /// Who scanned the code, if the platform tells it.
    pub owner: Option<UserId>,
}
