//! Connects a platform: takes its credentials, and tries them against the platform itself.

use anyhow::Result;
use hermes_adapter::{Adapter, Credential, Disconnect, Finding, Identity, Platform, Status, Variant, text};
use hermes_base::{Language, NoticeError, notice, notice_error};
use hermes_config::has_credential;
use hermes_runtime::open_adapter;

use crate::answers::Answers;

/// What a platform has said of credentials that work.
#[derive(Clone)]
pub struct Checked {
    pub bot_name: String,
    /// What is still to be done on the platform. None of it is a failure, since a new app is published only later.
    pub warnings: Vec<Finding>,
}

pub fn title_of(platform: &Platform, language: Language) -> &'static str {
    platform.guide.chinese_title.filter(|_| language == Language::Chinese).unwrap_or(platform.title)
}

/// Sets the variables that select the variant, and gives the credentials that are then needed.
pub fn choose_variant(answers: &mut Answers<'_>, variant: &Variant) -> &'static [Credential] {
    variant.settings.iter().for_each(|(variable, value)| answers.replace(variable, value));
    variant.credentials
}

/// An empty answer keeps a credential that `is_set`.
pub fn check_form(credential: &Credential, answer: &str, is_set: bool) -> Result<(), NoticeError> {
    match answer.trim() {
        "" if is_set => Ok(()),
        "" => Err(notice_error!("setup-needed")),
        answer if answer.starts_with(credential.prefix) => Ok(()),
        _ => Err(notice_error!("setup-wrong-prefix", prefix = credential.prefix)),
    }
}

/// Takes the answers of a whole form, and switches the platform on. A credential that is no secret may be a server's
/// address, so when one changes, no stored secret is kept.
pub fn fill_in<'t>(
    answers: &mut Answers<'_>,
    platform: &Platform,
    credentials: &[Credential],
    typed: impl Fn(&str) -> &'t str,
) -> Result<()> {
    let stored = &answers.config.vars;
    let is_changed =
        |it: &Credential| !["", stored.get(it.variable).unwrap_or("")].contains(&typed(it.variable).trim());
    if credentials.iter().any(|credential| !credential.secret && is_changed(credential)) {
        let all = platform.guide.variants.iter().flat_map(|variant| variant.credentials).chain(platform.credentials);
        let secret_variables = all.filter(|credential| credential.secret).map(|credential| credential.variable);
        secret_variables.for_each(|variable| answers.replace(variable, ""));
    }
    for credential in credentials {
        let (answer, is_set) = (typed(credential.variable), answers.vars().get(credential.variable).is_some());
        let named =
            |cause| anyhow::Error::new(cause).context(NoticeError::worded(|language| language.word(credential.prompt)));
        check_form(credential, answer, is_set).map_err(named)?;
        answers.set(credential.variable, answer);
    }
    switch_on(answers, platform)?;
    answers.ensure_secrets_can_be_cleared()
}

/// Sets `<PLATFORM>_ENABLED` if the platform is switched off, or if its credentials alone do not switch it on.
pub fn switch_on(answers: &mut Answers<'_>, platform: &Platform) -> Result<()> {
    let (switch, vars) = (platform.variable("ENABLED"), answers.vars());
    if vars.flag(&switch)? == Some(false) || !has_credential(platform, &vars) {
        answers.set(&switch, "true");
    }
    Ok(())
}

/// Whether people write to this bot, so that it can have an owner.
pub fn has_people(adapter: &dyn Adapter) -> bool {
    adapter.capabilities().identity != Identity::Machine
}

/// Signs in to the platform with the answers, and asks it what the bot may do.
pub async fn check(answers: &Answers<'_>, platform: &Platform) -> Result<Checked> {
    let config = answers.config;
    let adapter = open_adapter(platform, &answers.vars(), &config.home, config.language.unwrap_or_default())?;
    let bot_name = text::preview(&check_credentials(&*adapter).await?, 80);
    let findings = check_permissions(&*adapter).await.into_iter().filter(|finding| finding.status != Status::Ok);
    Ok(Checked { bot_name, warnings: findings.map(|finding| Finding { status: Status::Warning, ..finding }).collect() })
}

/// Gives the bot's name.
pub async fn check_credentials(adapter: &dyn Adapter) -> Result<String> {
    adapter.check().await.map_err(|error| match error {
        Disconnect::Rejected(cause) => cause.into(),
        other => with_cause("doctor-platform-unreachable", other.into()).into(),
    })
}

/// The platform's findings on the bot's permissions, or a warning that they could not be checked.
pub async fn check_permissions(adapter: &dyn Adapter) -> Vec<Finding> {
    adapter.diagnose().await.unwrap_or_else(|error| {
        let remedy = notice_error!("doctor-compare-permissions");
        vec![Finding::warning(with_cause("doctor-permissions-unchecked", error.into()), remedy)]
    })
}

fn with_cause(id: &str, cause: anyhow::Error) -> NoticeError {
    NoticeError::worded(|language| notice!(language, id, cause = hermes_base::explain(&cause, language)))
}
