//! Posts a signed delivery to one of the home's own routes, for `hermes webhook test`.

use anyhow::{Context, Result, anyhow};
use hermes_adapter::net::{self, Net};
use hermes_config::Config;
use url::Url;
use uuid::Uuid;

use crate::{payload::event_in, routes::Routes, settings::address_of, signature::sign, subscriptions::no_such_route};

/// Gives the status and the body of the answer. Without `event`, it is the payload's own or else the route's first.
pub async fn send_test(config: &Config, name: &str, payload: &str, event: Option<&str>) -> Result<(u16, String)> {
    let routes = Routes::read(config)?;
    let entry = routes.entries.get(name).ok_or_else(|| no_such_route(name))?;
    let route = entry.route.as_ref().map_err(|cause| anyhow!(entry.naming(name, cause)))?;
    let address = Url::parse(&address_of(config, name, entry.profile.as_deref())?)?;
    let fields = serde_json::from_str(payload).unwrap_or_default();
    let event = event.or(event_in(&fields)).or(route.events.first().map(String::as_str)).unwrap_or("test");
    let signature = sign(route.secret.as_deref().unwrap_or_default().as_bytes(), "", payload.as_bytes());

    let client = Net::new(&config.vars, "")?.http_builder()?.no_proxy().build()?;
    let request = client
        .post(address.clone())
        .header("x-hub-signature-256", format!("sha256={}", hex::encode(signature)))
        .header("x-github-event", event.as_bytes())
        .header("x-request-id", Uuid::new_v4().to_string())
        .body(payload.to_owned());
    let response = request.send().await.ok();
    let response =
        response.with_context(|| format!("{address} does not answer; start the gateway with webhooks on"))?;
    let status = response.status().as_u16();
    Ok((status, String::from_utf8_lossy(&net::body(response).await?).into_owned()))
}
