//! The questions that lead to a model: which provider, with which key, and which of its models.
//!
//! Invariant: answers are saved only after the model has answered.

use anyhow::Result;
use hermes_adapter::{Vars, net, text};
use hermes_config::Config;
use hermes_model::{Failure, Hosting, Model, ModelError, ModelSettings, Provider};
use hermes_setup::{
    Answers,
    model::{Choice, check, current_settings, is_free_server_name, known_providers, model_for_listing, offers},
};
use inquire::validator::Validation;

use crate::cli::shared::{
    console::warn_user,
    language::{LANGUAGE, say},
    prompts::{
        ask_for_value, offer_retry, pick, repeat_until_answered, required, save, secret_input, show_error, text_input,
    },
};

const PROVIDER_VARIABLE: &str = "HERMES_PROVIDER";
const MODEL_VARIABLE: &str = "HERMES_MODEL";

/// Asks for the first model of a home, and saves it in `.env`. Returns `None` if the person cancels.
pub(crate) async fn choose_first(config: &Config, settings: &ModelSettings) -> Result<Option<Model>> {
    warn_user(say!("setup-needs-a-model"));
    let menu = known_providers(*LANGUAGE);
    repeat_until_answered(async || {
        let provider = pick(&say!("setup-which-model"), &menu, |choice| &choice.0)?.1;
        let mut answers = Answers::new(config);
        answers.set(PROVIDER_VARIABLE, provider.id);
        if provider.hosting == Hosting::BuiltIn {
            warn_user(say!("setup-echo"));
            return Model::choose(settings, &answers.vars());
        }
        ask_for_access(&mut answers, provider, config)?;
        let is_named = settings.name.is_some() || config.vars.get(MODEL_VARIABLE).is_some();
        let needs_name = !is_named && provider.default_model.is_none();
        let Some(model) = check_until_it_works(&mut answers, settings.clone(), needs_name).await? else {
            return Ok(None);
        };
        if provider.default_model != Some(model.name()) {
            answers.set(MODEL_VARIABLE, model.name());
        }
        save(&answers)?;
        Ok(Some(model))
    })
    .await
}

/// Asks for the main model. Saves a new key in `.env` and the choice in `config.yaml`. Returns `None` if the person
/// cancels.
pub(crate) async fn change(config: &Config) -> Result<Option<Model>> {
    let menu = offers(config, *LANGUAGE)?;
    repeat_until_answered(async || {
        let offer = pick(&say!("setup-which-provider"), &menu, |offer| &offer.title)?;
        let mut choice = Choice::of_provider(config, &offer.id)?;
        match offer.provider {
            _ if offer.is_new_server() => {
                let address = ask_for_address(None)?;
                let name = ask_for_server_name(current_settings(config)?)?;
                let key = secret_input(&say!("setup-optional-key")).prompt()?;
                choice = Choice::of_new_server(config, &name, &address, &key)?;
            }
            Some(provider)
                if provider.hosting == Hosting::Local || model_for_listing(&choice.settings, &config.vars).is_err() =>
            {
                ask_for_access(&mut choice.answers, provider, config)?;
            }
            _ => {}
        }
        let checked = check_until_it_works(&mut choice.answers, choice.settings.clone(), true).await?;
        let Some(mut model) = checked else { return Ok(None) };
        choice.save(&mut model)?;
        let path = config.home.config_file().display().to_string();
        warn_user(say!("setup-main-model", model = model.name().to_owned(), path = path));
        Ok(Some(model))
    })
    .await
}

pub(crate) fn describe(model: &Model) -> String {
    say!("setup-model-from", model = model.name(), provider = model.provider())
}

/// Returns `None` if the person starts over before a model has answered.
async fn check_until_it_works(
    answers: &mut Answers<'_>,
    given: ModelSettings,
    mut needs_name: bool,
) -> Result<Option<Model>> {
    let mut settings = given.clone();
    loop {
        if needs_name {
            settings.name = Some(ask_for_name(&settings, &answers.vars()).await?);
        }
        warn_user(say!("setup-checking-model"));
        let Err(error) = check(&settings, &answers.vars()).await else {
            let model = Model::require(&settings, &answers.vars())?;
            warn_user(say!("setup-answered", model = model.name().to_owned()));
            return Ok(Some(model));
        };
        show_error(&error);
        // Providers retire names, so the default may be gone. The list is offered once for each failure.
        let is_unknown = error.downcast_ref::<ModelError>().is_some_and(|it| it.kind == Failure::UnknownModel);
        needs_name = is_unknown && !needs_name && given.name.is_none();
        if !needs_name && !offer_retry(answers)? {
            return Ok(None);
        }
    }
}

fn ask_for_access(answers: &mut Answers<'_>, provider: &Provider, config: &Config) -> Result<()> {
    let variable = provider.address_variable();
    let address = config.vars.get(&variable);
    if provider.hosting != Hosting::Cloud || provider.address.is_none() {
        answers.set(&variable, &ask_for_address(address.or(provider.address))?);
    } else if let (Some(china), None) = (provider.china_address, address) {
        let services = [(say!("setup-mainland"), china), (say!("setup-international"), "")];
        answers.set(&variable, pick(&say!("setup-which-service"), &services, |service| &service.0)?.1);
    }
    if let Some(page) = provider.key_page_for(answers.vars().get(&variable)) {
        warn_user(say!("setup-key-page", id = provider.id, page = page));
    }
    match provider.key_variables.first() {
        Some(variable) if provider.hosting == Hosting::Cloud => {
            answers.set(variable, &ask_for_value(&say!("setup-key"), true)?)
        }
        Some(variable) => answers.set(variable, &secret_input(&say!("setup-optional-key")).prompt()?),
        None => {}
    }
    Ok(())
}

fn ask_for_address(usual: Option<&str>) -> Result<String> {
    let label = say!("setup-address");
    let question = match usual {
        Some(usual) => text_input(&label).with_default(usual),
        None => text_input(&label).with_placeholder("http://127.0.0.1:8080/v1"),
    };
    let is_address = |typed: &str| {
        Ok(match net::web_address(typed) {
            Some(_) => Validation::Valid,
            None => Validation::Invalid(say!("setup-whole-address").into()),
        })
    };
    Ok(question.with_validator(is_address).prompt()?)
}

fn ask_for_server_name(current: ModelSettings) -> Result<String> {
    let is_free = move |name: &str| {
        Ok(if is_free_server_name(&current, name) {
            Validation::Valid
        } else {
            Validation::Invalid(say!("setup-server-name-rule").into())
        })
    };
    Ok(text_input(&say!("setup-server-name")).with_placeholder("my-server").with_validator(is_free).prompt()?)
}

/// Offers what the server lists. Not every server has a list, so the name can be typed too.
async fn ask_for_name(settings: &ModelSettings, vars: &Vars) -> Result<String> {
    let list = async { anyhow::Ok(model_for_listing(settings, vars)?.list_models().await?) };
    let names = list.await.inspect_err(show_error).unwrap_or_default();
    if names.is_empty() {
        return Ok(text_input(&say!("setup-model-name")).with_validator(required()).prompt()?.trim().to_owned());
    }
    let names: Vec<_> = names.iter().map(|name| text::preview(name, 200)).collect();
    Ok(pick(&say!("setup-model-name"), &names, String::as_str)?.clone())
}
