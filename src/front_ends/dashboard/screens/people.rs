//! People: the approvals and requests that wait, everybody's role, and the budgets.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use axum::{Form, extract::Path};
use hermes_access::{KnownPerson, Standing, pairing};
use hermes_adapter::text;
use hermes_base::notice_error;
use hermes_runtime::{Budgets, Decision, Limit, today, with_hidden_characters_spelt};
use hermes_setup::budgets::{self, TypedLimit};
use hermes_store::{Applicant, Db, OpenApproval};
use hermes_types::{Budget, BudgetKind, QuestionId, Role};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    change::{Answer, Done},
    failure::Failure,
    paging::PAGE_SIZE,
    render::Screen,
    screens::usage,
    version::{ensure_version, version_of},
    visit::Visit,
};

const BUDGETS: [(&str, BudgetKind); 3] =
    [("overall", BudgetKind::Overall), ("member", BudgetKind::Member), ("job", BudgetKind::Job)];
const MAX_NAME_CHARS: usize = 60;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Allow,
    Refuse,
    Promote,
    Demote,
    Remove,
}

#[derive(Deserialize)]
pub(crate) struct LimitForm {
    tokens: String,
    dollars: String,
    yuan: String,
    version: String,
}

pub(crate) async fn show(visit: Visit) -> Screen {
    let read = |visit: &Visit, db: &Db| {
        let words = visit.parameter("q").to_lowercase();
        let mut people = visit.agent.access.known_people(db)?;
        people.retain(|known| visit.agent.serves(&known.person) && known.label().to_lowercase().contains(&words));
        people.sort_by_key(|known| Reverse(order_of(known.standing)));
        let applicants = pairing::pending(db)?;
        let (people, pager) = visit.page_of(people.into_iter().skip(visit.offset()));
        let people = people.iter().map(|known| describe(visit, db, known, &applicants));
        let approvals = db.open_approvals()?.into_iter().take(PAGE_SIZE).map(|it| describe_approval(visit, db, it));
        let open = visit.agent.open_platforms().into_iter().map(|platform| visit.source_title(platform));
        Ok(json!({
            "q": visit.parameter("q"), "people": people.collect::<Result<Value>>()?, "pager": pager,
            "approvals": approvals.collect::<Result<Value>>()?, "open": open.collect::<Value>(),
        }))
    };
    visit.screen("people", visit.read(read).await?).await
}

pub(crate) async fn change(visit: Visit, Path((person, action)): Path<(String, Action)>) -> Answer {
    let change = move |visit: &Visit, db: &Db| {
        let access = &visit.agent.access;
        let known = access.known_people(db)?.into_iter().find(|known| known.person.to_string() == person);
        let known = known.with_context(|| notice_error!("dashboard-not-found"))?;
        match action {
            Action::Allow => drop(access.let_in(db, &known, Role::Member)?),
            Action::Promote => drop(access.let_in(db, &known, Role::Owner)?),
            Action::Refuse => ensure!(access.refuse(db, &known)?, notice_error!("dashboard-no-request")),
            Action::Demote => access.demote(db, &known.person)?,
            Action::Remove => visit.runtime.remove_person(db, &known, &visit.person()?)?,
        }
        Ok(())
    };
    visit.write(change).await?;
    Ok(Done::saying(&visit, "dashboard-saved"))
}

pub(crate) async fn decide(visit: Visit, Path((id, decision)): Path<(QuestionId, String)>) -> Answer {
    let decision = match decision.as_str() {
        "once" => Decision::Once,
        "session" => Decision::Session,
        "always" => Decision::Always,
        "deny" => Decision::Deny,
        _ => return Err(Failure::not_found()),
    };
    visit.runtime.decide(id, &visit.person()?, decision).await?;
    Ok(Done::saying(&visit, if decision == Decision::Deny { "dashboard-denied" } else { "dashboard-approved" }))
}

pub(crate) async fn budgets(visit: Visit) -> Screen {
    let saved = visit.blocking(|visit| Budgets::new(&visit.saved_config()?)).await?;
    let forms = BUDGETS.map(|(name, kind)| {
        let amounts = amounts_of(saved.limit(kind));
        json!({"name": name, "version": version_of(&amounts), "amounts": amounts})
    });
    let overall = visit.read(|visit, db| usage::budget(visit, db, &Budget::OVERALL)).await?;
    visit.screen("budgets", json!({"budgets": forms, "overall": overall})).await
}

pub(crate) async fn save_budget(visit: Visit, Path(name): Path<String>, Form(form): Form<LimitForm>) -> Answer {
    let (_, kind) = BUDGETS.into_iter().find(|(own, _)| *own == name).ok_or_else(Failure::not_found)?;
    let save = move |visit: &Visit| {
        let LimitForm { tokens, dollars, yuan, version } = &form;
        let _lock = visit.agent.config.home.lock_settings()?;
        let config = visit.saved_config()?;
        ensure_version(amounts_of(Budgets::new(&config)?.limit(kind)), version)?;
        budgets::save(&config, &visit.agent.models.for_chat(None), kind, &TypedLimit { tokens, dollars, yuan })?;
        Ok(format!("tokens={tokens} dollars={dollars} yuan={yuan}"))
    };
    Ok(Done::saying(&visit, "dashboard-saved").with_detail(visit.blocking(save).await?))
}

fn amounts_of(limit: Option<Limit>) -> [String; 3] {
    let amounts = limit.map(|it| [it.tokens.map(|tokens| tokens as f64), it.dollars, it.yuan]).unwrap_or_default();
    amounts.map(|amount| amount.map(|amount| amount.to_string()).unwrap_or_default())
}

/// Those who wait for a decision come first, and those who are shut out last.
fn order_of(standing: Standing) -> u8 {
    match standing {
        Standing::Waiting => 4,
        Standing::Owner => 3,
        Standing::Member => 2,
        Standing::Unlisted => 1,
        Standing::Refused | Standing::Removed => 0,
    }
}

fn describe(visit: &Visit, db: &Db, known: &KnownPerson, applicants: &[Applicant]) -> Result<Value> {
    let KnownPerson { person, standing, .. } = known;
    let applicant = applicants.iter().find(|it| it.person == *person && *standing == Standing::Waiting);
    let asked_in = applicant.and_then(|it| it.chat.as_ref()).map(|chat| visit.chat_title(db, &chat.to_string()));
    let today = today(&visit.agent.config);
    let budget =
        if *standing == Standing::Member { usage::budget(visit, db, &Budget::of_member(person))? } else { None };
    Ok(json!({
        "id": person.to_string(), "name": known.name.as_ref().map(|name| text::preview(name, MAX_NAME_CHARS)),
        "standing": standing.name(), "is_self": *person == visit.person()?,
        "code": applicant.map(|it| &it.code), "asked_at": applicant.map(|it| visit.time(it.asked_at)),
        "asked_in": asked_in.transpose()?, "budget": budget,
        "today": usage::describe(visit, db.usage_in(&(today..=today), Some(&person.to_string()))?),
    }))
}

fn describe_approval(visit: &Visit, db: &Db, approval: OpenApproval) -> Result<Value> {
    let entry = db.inbox_entry(approval.turn)?;
    let incoming = entry.as_ref().and_then(|entry| entry.incoming());
    Ok(json!({
        "id": approval.id, "subject": with_hidden_characters_spelt(&approval.subject),
        "can_last": !approval.lasting_risks.is_empty(),
        "who": incoming.map(|incoming| visit.name_of(db, &incoming.sender)).transpose()?,
        "sender": incoming.map(|incoming| incoming.sender.signed_in_as().to_string()),
        "place": incoming.map(|incoming| visit.chat_title(db, &incoming.chat.to_string())).transpose()?,
    }))
}
