//! Sets up one platform from its adapter's [`Guide`](hermes_adapter::Guide): the credentials, then the owner.

use anyhow::Result;
use hermes_adapter::{Credential, Platform, UserId};
use hermes_base::Lock;
use hermes_config::{Config, has_credential};
use hermes_setup::{
    Answers,
    login::{can_paste, fill_in},
    platform::{Checked, check, check_form, choose_variant, switch_on},
};
use inquire::validator::Validation;

use crate::{
    cli::{
        doctor::findings::{Row, label_width},
        setup::{login, owner},
        shared::{
            console::warn_user,
            language::{LANGUAGE, say, title_of},
            prompts::{offer_retry, pick, save, secret_input, show_error, show_steps, text_input, yes_or_no},
        },
    },
    registry::PLATFORMS,
};

#[derive(Default)]
struct SignedIn {
    /// Who scanned the code, if there was one and the platform tells it.
    owner: Option<UserId>,
}

/// Without a platform, it asks which. `lock` is the gateway's, unless one is running.
pub(crate) async fn set_up(config: &Config, chosen: Option<&'static Platform>, lock: Option<&Lock>) -> Result<()> {
    let menu: Vec<_> = PLATFORMS.iter().map(|platform| (label(platform, config), platform)).collect();
    loop {
        let platform = match chosen {
            Some(platform) => platform,
            None => pick(&say!("setup-which-platform"), &menu, |(label, _)| label)?.1,
        };
        match sign_in(config, platform, lock).await? {
            Some(SignedIn { owner: Some(id) }) => return owner::take(platform, lock, id).await,
            Some(SignedIn { owner: None }) => return owner::ask(platform, lock).await,
            None => {}
        }
    }
}

pub(crate) fn label(platform: &Platform, config: &Config) -> String {
    // Typing either name finds it in a menu.
    let title = match title_of(platform) {
        title if title == platform.title => title.to_owned(),
        title => format!("{title} {}", platform.title),
    };
    if has_credential(platform, &config.vars) { say!("setup-platform-ready", platform = title) } else { title }
}

/// The variables that [`set_up`] would write.
pub(crate) fn manual_steps(platform: &Platform) -> Vec<String> {
    let line = |variable: &str, what: String| say!("setup-variable-is", variable = variable, what = what);
    if !can_paste(platform) {
        return vec![say!("setup-only-by-scanning", platform = title_of(platform))];
    }
    let owner = say!("setup-own-id", hint = LANGUAGE.word(platform.user_id_hint));
    (platform.credentials.iter().map(|credential| line(credential.variable, LANGUAGE.word(credential.prompt))))
        .chain(needed_switch(platform).map(|switch| line(&switch, say!("setup-switch-variable"))))
        .chain([line(&platform.variable("ALLOWED_USERS"), owner)])
        .chain([line(platform.home_variable, say!("setup-home-variable"))])
        .collect()
}

/// The variable to set besides the credentials, if they do not switch the platform on.
pub(crate) fn needed_switch(platform: &Platform) -> Option<String> {
    let is_credential = |switch: &&str| platform.credentials.iter().any(|credential| credential.variable == *switch);
    let is_needed = !platform.switches.is_empty() && !platform.switches.iter().any(is_credential);
    is_needed.then(|| platform.variable("ENABLED"))
}

/// Saves credentials that work, or keeps those that do. Returns `None` if the person wants to start over.
async fn sign_in(config: &Config, platform: &Platform, lock: Option<&Lock>) -> Result<Option<SignedIn>> {
    let mut answers = Answers::new(config);
    let is_known = has_credential(platform, &config.vars);
    let is_kept = is_known && yes_or_no(&say!("setup-keep"), Some(true), None)?;
    let disconnects = is_known && platform.check_disconnects_gateway && lock.is_none();
    if disconnects && !is_kept && !yes_or_no(&say!("setup-disconnects"), Some(false), None)? {
        return Ok(None);
    }
    let signed_in = if is_kept { SignedIn::default() } else { ask_for_credentials(&mut answers, platform).await? };
    let is_off = config.vars.flag(&platform.variable("ENABLED"))? == Some(false);
    if !is_off || yes_or_no(&say!("setup-switch-on"), None, None)? {
        switch_on(&mut answers, platform)?;
    }
    if disconnects && is_kept {
        save(&answers)?;
        return Ok(Some(signed_in));
    }
    let title = title_of(platform);
    let Checked { bot_name, warnings } = loop {
        warn_user(say!("setup-checking", platform = title));
        match check(&answers, platform).await.inspect_err(show_error) {
            Ok(checked) => break checked,
            Err(_) if offer_retry(&mut answers)? => {}
            Err(_) => return Ok(None),
        }
    };
    warn_user(say!("setup-known-as", platform = title, bot = bot_name));
    save(&answers)?;
    if !warnings.is_empty() {
        warn_user(say!("setup-still-to-do", platform = title));
    }
    warnings.iter().for_each(|finding| warn_user(Row::new(platform.name, finding).line(label_width([platform.name]))));
    Ok(Some(signed_in))
}

async fn ask_for_credentials(answers: &mut Answers<'_>, platform: &Platform) -> Result<SignedIn> {
    let guide = &platform.guide;
    if guide.qr_login.is_none() {
        show_steps(guide.steps);
    }
    let mut credentials = platform.credentials;
    if !guide.variants.is_empty() {
        let menu: Vec<_> = guide.variants.iter().map(|it| (LANGUAGE.word(it.title), it)).collect();
        credentials = choose_variant(answers, pick(&say!("setup-variant"), &menu, |(title, _)| title)?.1);
    }
    if let Some(way) = guide.qr_login {
        if login::is_preferred(platform)?
            && let Some(login) = login::run(answers, platform, way).await?
        {
            fill_in(answers, &login)?;
            return Ok(SignedIn { owner: login.owner });
        }
        show_steps(guide.steps);
    }
    for credential in credentials {
        let answer = ask(credential, answers.vars().get(credential.variable).is_some())?;
        answers.set(credential.variable, &answer);
    }
    Ok(SignedIn::default())
}

fn ask(credential: &'static Credential, is_set: bool) -> Result<String> {
    let is_valid = move |answer: &str| {
        Ok(match check_form(credential, answer, is_set) {
            Ok(()) => Validation::Valid,
            Err(cause) => Validation::Invalid(cause.text(*LANGUAGE).into()),
        })
    };
    let question =
        say!(if is_set { "setup-enter-keeps" } else { "setup-credential" }, name = LANGUAGE.word(credential.prompt));
    Ok(if credential.secret {
        secret_input(&question).with_validator(is_valid).prompt()?
    } else {
        text_input(&question).with_validator(is_valid).prompt()?
    })
}
