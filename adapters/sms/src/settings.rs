//! The variables that SMS reads.

use anyhow::{Context, Result, ensure};
use hermes_adapter::{Vars, net::web_address, webhook::Endpoint, wording};

pub(crate) const ACCOUNT_SID: &str = "TWILIO_ACCOUNT_SID";
pub(crate) const AUTH_TOKEN: &str = "TWILIO_AUTH_TOKEN";
pub(crate) const PHONE_NUMBER: &str = "TWILIO_PHONE_NUMBER";
pub(crate) const WEBHOOK_URL: &str = "SMS_WEBHOOK_URL";
pub(crate) const NO_SIGNATURE: &str = "SMS_INSECURE_NO_SIGNATURE";
pub(crate) const API_URL: &str = "SMS_API_URL";

pub(crate) struct Settings {
    pub account: String,
    pub token: String,
    pub number: String,
    pub api_url: String,
    pub webhook: Option<Webhook>,
    /// The Python release would take unsigned requests. Here the list of messages serves in their place.
    pub asks_for_no_signature: bool,
}

pub(crate) struct Webhook {
    /// The public address as it was typed, since Twilio signs its very characters. It has no fragment.
    pub url: String,
    pub endpoint: Endpoint,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        let account = vars.require(ACCOUNT_SID)?;
        ensure!(
            account.starts_with("AC") && is_sid(account),
            wording!(
                "{ACCOUNT_SID} must be the Account SID, which starts with AC",
                "{ACCOUNT_SID} 应为以 AC 开头的 Account SID"
            )
        );
        let number = phone_number(vars.require(PHONE_NUMBER)?).with_context(|| {
            wording!(
                "{PHONE_NUMBER} must be a number with its country code, such as +15551234567",
                "{PHONE_NUMBER} 应为带国家代码的号码，例如 +15551234567"
            )
        })?;
        Ok(Self {
            account: account.to_owned(),
            token: vars.require(AUTH_TOKEN)?.to_owned(),
            number,
            api_url: vars.origin(API_URL)?.unwrap_or_else(|| "https://api.twilio.com".into()),
            webhook: vars.get(WEBHOOK_URL).map(|url| Webhook::read(vars, url)).transpose()?,
            asks_for_no_signature: vars.flag(NO_SIGNATURE)? == Some(true),
        })
    }
}

impl Webhook {
    fn read(vars: &Vars, url: &str) -> Result<Self> {
        ensure!(
            web_address(url).is_some(),
            wording!(
                "{WEBHOOK_URL} must be a whole address, such as https://example.com/webhooks/twilio",
                "{WEBHOOK_URL} 应为完整的地址，例如 https://example.com/webhooks/twilio"
            )
        );
        Ok(Self { url: without_fragment(url).into(), endpoint: Endpoint::read(vars, "SMS", 8080, "/webhooks/twilio")? })
    }
}

/// Twilio reads its options for retries from the fragment, and neither sends nor signs it.
pub(crate) fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(address, _)| address)
}

/// The number in E.164 form. The plus may be missing, as YAML drops it.
pub(crate) fn phone_number(typed: &str) -> Option<String> {
    let digits = typed.strip_prefix('+').unwrap_or(typed).replace([' ', '-', '(', ')'], "");
    let is_valid = (7..=15).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_valid.then(|| format!("+{digits}"))
}

/// Whether `id` has the form of Twilio's ids, and so is safe in a path.
pub(crate) fn is_sid(id: &str) -> bool {
    id.len() == 34 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_reads_the_same_however_it_is_typed() {
        for typed in ["+15551234567", "15551234567", "+1 (555) 123-4567"] {
            assert_eq!(phone_number(typed).as_deref(), Some("+15551234567"));
        }
        for typed in ["", "+", "12345", "Ada", "whatsapp:+15551234567", "+1555123456789012"] {
            assert_eq!(phone_number(typed), None, "{typed}");
        }
    }
}
