//! Signing in with a link, signing out, and the list of browsers that are signed in.

use anyhow::Context;
use axum::{
    Form,
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use hermes_access::sign_ins;
use hermes_base::notice_error;
use hermes_store::{CallOutcome, Db};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    change::{Answer, Done},
    cookie,
    failure::Failure,
    render::{self, Screen},
    visit::Visit,
};

/// What a `User-Agent` holds, and what people call that. Browsers name those that they imitate, so the order counts.
const BROWSERS: [(&str, &str); 8] = [
    ("Lark/", "Feishu"),
    ("DingTalk", "DingTalk"),
    ("MicroMessenger", "WeChat"),
    ("Edg", "Edge"),
    ("Firefox", "Firefox"),
    ("Chrome", "Chrome"),
    ("CriOS", "Chrome"),
    ("Safari", "Safari"),
];
const SYSTEMS: [(&str, &str); 6] = [
    ("iPhone", "iPhone"),
    ("iPad", "iPad"),
    ("Android", "Android"),
    ("Windows", "Windows"),
    ("Macintosh", "Mac"),
    ("Linux", "Linux"),
];

#[derive(Deserialize)]
pub(crate) struct Link {
    secret: String,
}

/// Opening the link uses nothing up. That takes a press of the button.
pub(crate) async fn show(visit: Visit) -> Screen {
    let contents = json!({"base": visit.base, "is_owner": visit.owner.is_some()});
    Ok(render::without_frame("sign_in", visit.language, contents)?)
}

pub(crate) async fn use_link(visit: Visit, headers: HeaderMap, Form(link): Form<Link>) -> Result<Response, Failure> {
    let browser = browser_of(&headers);
    let sign_in = move |visit: &Visit, db: &Db| {
        let Some((sign_in, secret)) = sign_ins::use_link(db, &visit.agent.access, &link.secret, browser.clone())?
        else {
            return Ok(None);
        };
        // The new cookie takes the place of this browser's earlier one.
        if let Some(earlier) = &visit.owner {
            db.delete_sign_in(&earlier.sign_in.id)?;
        }
        db.start_change(&sign_in.id, &sign_in.person, &format!("sign-in {}", sign_in.id))?;
        db.finish_change(&sign_in.id, CallOutcome::Done, &browser)?;
        Ok(Some(secret))
    };
    let used_up = || Failure::new(StatusCode::GONE, notice_error!("dashboard-link-used"));
    let secret = visit.write(sign_in).await?.ok_or_else(used_up)?;
    let cookie = cookie::set(&headers, &visit.agent.name, Some(&secret));
    Ok(([(header::SET_COOKIE, cookie)], Done::default().going_to(&visit, "/")).into_response())
}

pub(crate) async fn sign_out(visit: Visit, headers: HeaderMap) -> Result<Response, Failure> {
    let owner = visit.owner.clone().context("nobody is signed in")?;
    let id = owner.sign_in.id.clone();
    owner.signed_in_to.store.write(move |db| db.delete_sign_in(&id)).await?;
    let cookie = cookie::set(&headers, &owner.signed_in_to.agent.latest().name, None);
    let done = Done::default().going_to(&visit, "/").with_detail(owner.sign_in.id);
    Ok(([(header::SET_COOKIE, cookie)], done).into_response())
}

pub(crate) async fn list(visit: Visit) -> Screen {
    let read = |visit: &Visit, db: &Db| {
        let (sign_ins, pager) = visit.page_of(db.sign_ins()?.into_iter().skip(visit.offset()));
        let rows = sign_ins.into_iter().map(|sign_in| {
            Ok(json!({
                "is_this": visit.owner.as_ref().is_some_and(|owner| owner.sign_in.id == sign_in.id),
                "id": sign_in.id, "who": visit.name_of(db, &sign_in.person)?, "browser": sign_in.browser,
                "since": visit.time(sign_in.created_at), "until": visit.time(sign_in.expires_at),
            }))
        });
        Ok(json!({"sign_ins": rows.collect::<anyhow::Result<Value>>()?, "pager": pager}))
    };
    visit.screen("sign_ins", visit.read(read).await?).await
}

pub(crate) async fn revoke(visit: Visit, Path(id): Path<String>) -> Answer {
    visit.write(move |_, db| sign_ins::revoke(db, &id)).await?;
    Ok(Done::saying(&visit, "dashboard-revoked"))
}

fn browser_of(headers: &HeaderMap) -> String {
    let agent = headers.get(header::USER_AGENT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let find =
        |names: &[(&str, &'static str)]| names.iter().find(|(part, _)| agent.contains(part)).map(|(_, name)| *name);
    let names: Vec<_> = find(&BROWSERS).into_iter().chain(find(&SYSTEMS)).collect();
    if names.is_empty() { "?".into() } else { names.join(", ") }
}
