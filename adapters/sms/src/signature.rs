//! The signature by which a request proves that it is Twilio's.

use std::collections::BTreeSet;

use base64::prelude::*;
use hermes_adapter::webhook::is_same_secret;
use hmac::{Hmac, Mac};
use sha1::Sha1;

/// A request's form, in the order in which it is signed.
pub(crate) struct Fields(BTreeSet<(String, String)>);

impl Fields {
    pub(crate) fn parse(body: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(body).into_owned().collect())
    }

    /// A field's value, which is empty if it is missing.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// `url` is the public address from the settings, since the request's own headers can say anything.
    pub(crate) fn are_signed(&self, signature: &str, token: &str, url: &str) -> bool {
        signed_forms(url).iter().filter_map(|url| self.sign(token, url)).any(|right| is_same_secret(signature, right))
    }

    fn sign(&self, token: &str, url: &str) -> Option<String> {
        let mut mac = Hmac::<Sha1>::new_from_slice(token.as_bytes()).ok()?;
        mac.update(url.as_bytes());
        for (name, value) in &self.0 {
            mac.update(name.as_bytes());
            mac.update(value.as_bytes());
        }
        Some(BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    }
}

/// Twilio signs the address with or without its port, and always without a user and password.
fn signed_forms(url: &str) -> [String; 2] {
    let (scheme, rest) = url.split_once("://").unwrap_or(("https", url));
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let authority = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, port),
        _ => (authority, if scheme == "http" { "80" } else { "443" }),
    };
    [format!("{scheme}://{host}{path}"), format!("{scheme}://{host}:{port}{path}")]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signatures are those of `RequestValidator` in Twilio's Python SDK, with the token `12345`.
    #[test]
    fn a_request_is_signed_as_twilios_sdk_signs_it() {
        let hello = "To=%2B15550002222&Body=hi+%E4%BD%A0%E5%A5%BD&From=%2B15550001111&MessageSid=SM1";
        for (url, body, signature) in [
            ("https://example.com/webhooks/twilio", hello, "cn0r3P955ZthkWz2f2+LolBAxhU="),
            ("https://example.com:8443/webhooks/twilio", hello, "cn0r3P955ZthkWz2f2+LolBAxhU="),
            ("https://ada:pw@example.com/webhooks/twilio", hello, "cn0r3P955ZthkWz2f2+LolBAxhU="),
            ("https://example.com/a?b=c:d", "Body=&A=2&A=1&A=2", "7cAMynAwDiYSeW3HXkETfXuQsW0="),
        ] {
            let fields = Fields::parse(body.as_bytes());
            assert!(fields.are_signed(signature, "12345", url), "{url}");
            assert!(!fields.are_signed(signature, "12346", url) && !fields.are_signed("", "12345", url));
            assert!(!Fields::parse(format!("{body}&More=").as_bytes()).are_signed(signature, "12345", url));
        }
    }
}
