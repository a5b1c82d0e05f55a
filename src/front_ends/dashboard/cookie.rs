//! The cookie that holds a sign-in's secret. No script can read it, and no other site's form sends it.

use axum::http::{HeaderMap, header};
use hermes_access::sign_ins::SIGN_IN_LIFETIME;

pub(crate) fn read(headers: &HeaderMap, agent: &str) -> Option<String> {
    let start = format!("{}=", name(headers, agent));
    let mut cookies =
        headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    cookies.find_map(|cookie| Some(str::from_utf8(cookie).ok()?.trim().strip_prefix(&start)?.to_owned()))
}

/// The value of `Set-Cookie`. Without a secret, it deletes the cookie. `headers` are those of a form, whose origin has
/// been checked and tells whether the browser speaks HTTPS.
pub(crate) fn set(headers: &HeaderMap, agent: &str, secret: Option<&str>) -> String {
    let is_secure = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    format!(
        "{}={}; Max-Age={}; Path=/; HttpOnly; SameSite=Lax{}",
        name(headers, agent),
        secret.unwrap_or_default(),
        if secret.is_some() { SIGN_IN_LIFETIME.as_secs() } else { 0 },
        if is_secure { "; Secure" } else { "" }
    )
}

/// Browsers share cookies among the ports of a host, so two gateways there would replace each other's.
fn name(headers: &HeaderMap, agent: &str) -> String {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let port = host.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    format!("hermes-{}-{agent}", port.unwrap_or_default())
}
