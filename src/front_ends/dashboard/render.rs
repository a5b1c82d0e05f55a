//! Fills the templates. They escape every value, and no value has a configured secret in it.

use std::sync::LazyLock;

use anyhow::Result;
use axum::response::Html;
use hermes_access::{pairing, sign_ins};
use hermes_adapter::{Markdown, markdown};
use hermes_base::{
    Language,
    notices::{FluentValue, format_notice},
    secrets,
};
use hermes_setup::login::code_as_svg;
use hermes_store::{Db, Handler};
use minijinja::{
    Environment, Error, State,
    value::{Kwargs, Serde},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{assets, failure::Failure, visit::Visit};

macro_rules! templates {
    ($($name:literal)*) => {
        &[$((concat!($name, ".html"), include_str!(concat!("../../../templates/dashboard/", $name, ".html")))),*]
    };
}

const TEMPLATES: &[(&str, &str)] = templates! {
    "audit" "budgets" "chat" "failure" "frame" "icons" "job" "job_form" "job_preview" "jobs" "memory" "memory_item"
    "message" "messages" "model" "model_names" "more" "outbox" "overview" "parts" "people" "platform"
    "platform_login" "platform_result" "sessions" "settings" "sign_in" "sign_ins" "skill" "skill_editor"
    "skill_version" "skills" "usage"
};
const ESCAPED_IN_ADDRESSES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// A template is parsed when it is first used. The ending of its name is what switches escaping on.
static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_loader(|name| Ok(TEMPLATES.iter().find(|(own, _)| *own == name).map(|(_, text)| text.to_string())));
    environment.add_function("t", translate);
    environment.add_filter("markdown", |text: &str| minijinja::Value::from_safe_string(html_of(text)));
    environment.add_filter("qr_code", |content: &str| {
        minijinja::Value::from_safe_string(code_as_svg(content).unwrap_or_default())
    });
    environment.add_filter("segment", |value: minijinja::Value| segment(&value.to_string()));
    environment
});

pub(crate) type Screen = Result<Html<String>, Failure>;

impl Visit {
    /// The template within the frame that all screens share.
    pub(crate) async fn screen(&self, template: &'static str, mut contents: Value) -> Screen {
        contents["frame"] = self.read(frame).await?;
        Ok(Html(self.part(template, contents).await?))
    }

    pub(crate) async fn part(&self, template: &'static str, mut contents: Value) -> Result<String> {
        contents["base"] = self.base.as_str().into();
        contents["is_owner"] = self.owner.is_some().into();
        self.blocking(move |visit| Ok(without_frame(template, visit.language, contents)?.0)).await
    }
}

pub(crate) fn without_frame(template: &str, language: Language, mut contents: Value) -> Result<Html<String>> {
    secrets::redact_json(&mut contents);
    contents["language"] = json!(language);
    contents["assets"] = assets::VERSION.as_str().into();
    Ok(Html(ENVIRONMENT.get_template(&format!("{template}.html"))?.render(Serde(contents))?))
}

pub(crate) fn html_of(markdown: &str) -> String {
    Markdown::parse(markdown).print(&markdown::Html::ForBrowser)
}

/// A search goes by what a screen would show, or it could spell out a hidden secret letter by letter.
pub(crate) fn is_shown_in(text: &str, words: &str) -> bool {
    secrets::redact(text).to_lowercase().contains(&words.to_lowercase())
}

/// Makes any text one part of a path, or the value of a parameter.
pub(crate) fn segment(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_ADDRESSES).to_string()
}

fn frame(visit: &Visit, db: &Db) -> Result<Value> {
    let others = visit.gateway.agents.iter().filter(|_| visit.has_all_agents() && visit.gateway.agents.len() > 1);
    let agents = others.map(|agent| json!({"name": agent.name, "base": sign_ins::path_of(&agent.name)}));
    Ok(json!({
        "agent": visit.agent.name,
        "agents": agents.collect::<Value>(),
        "version": env!("CARGO_PKG_VERSION"),
        "decisions": pairing::pending(db)?.len() + db.open_approvals()?.len(),
        "undelivered": db.count_outgoing(&Handler::Gateway)?.1,
    }))
}

/// `t("id", name=value)` in a template gives the notice `dashboard-id`.
fn translate(state: &State<'_, '_>, id: &str, arguments: Kwargs) -> Result<String, Error> {
    let language = state.lookup("language").and_then(|name| Language::named(name.as_str()?)).unwrap_or_default();
    let argument = |name| {
        let value: minijinja::Value = arguments.get(name)?;
        Ok((
            name,
            value.as_i64().filter(|_| value.is_number()).map_or_else(|| value.to_string().into(), FluentValue::from),
        ))
    };
    let values = arguments.args().map(argument).collect::<Result<Vec<_>, Error>>()?;
    Ok(format_notice(language, &format!("dashboard-{id}"), values))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_parses_and_has_its_words_in_both_languages() {
        let notices = include_str!("../../../templates/notices/en/dashboard.ftl");
        for (name, text) in TEMPLATES {
            ENVIRONMENT.get_template(name).unwrap();
            let calls = text.match_indices("t(\"").filter(|(at, _)| !text.as_bytes()[at - 1].is_ascii_alphabetic());
            for id in calls.filter_map(|(at, _)| text.get(at..)?.split('"').nth(1)).filter(|id| !id.ends_with('-')) {
                assert!(notices.contains(&format!("\ndashboard-{id} =")), "{name}: {id}");
            }
        }
    }
}
