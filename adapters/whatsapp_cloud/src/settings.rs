//! The variables that the Cloud API reads.

use anyhow::{Result, ensure};
use hermes_adapter::{Vars, webhook::Endpoint, wording};

pub(crate) const PHONE_NUMBER_ID: &str = "WHATSAPP_CLOUD_PHONE_NUMBER_ID";
pub(crate) const ACCESS_TOKEN: &str = "WHATSAPP_CLOUD_ACCESS_TOKEN";
pub(crate) const APP_SECRET: &str = "WHATSAPP_CLOUD_APP_SECRET";
pub(crate) const VERIFY_TOKEN: &str = "WHATSAPP_CLOUD_VERIFY_TOKEN";
pub(crate) const APP_ID: &str = "WHATSAPP_CLOUD_APP_ID";
pub(crate) const WABA_ID: &str = "WHATSAPP_CLOUD_WABA_ID";
pub(crate) const API_VERSION: &str = "WHATSAPP_CLOUD_API_VERSION";
pub(crate) const API_URL: &str = "WHATSAPP_CLOUD_API_URL";

pub(crate) struct Settings {
    pub phone_number_id: String,
    pub access_token: String,
    pub app_secret: String,
    pub verify_token: String,
    pub app_id: Option<String>,
    pub waba_id: Option<String>,
    /// The Graph API's address, with its version.
    pub api_url: String,
    pub endpoint: Endpoint,
}

impl Settings {
    pub(crate) fn read(vars: &Vars) -> Result<Self> {
        for name in [PHONE_NUMBER_ID, APP_ID, WABA_ID] {
            ensure!(
                vars.get(name).is_none_or(is_digits),
                wording!(
                    "{name} must be the id in Meta's console, which is all digits and is no phone number",
                    "{name} 应为 Meta 控制台里的 ID，它全是数字，但不是电话号码"
                )
            );
        }
        let origin = vars.origin(API_URL)?.unwrap_or_else(|| "https://graph.facebook.com".into());
        let version = vars.get(API_VERSION).unwrap_or("v25.0").trim_start_matches('v');
        Ok(Self {
            phone_number_id: vars.require(PHONE_NUMBER_ID)?.to_owned(),
            access_token: vars.require(ACCESS_TOKEN)?.to_owned(),
            app_secret: vars.require(APP_SECRET)?.to_owned(),
            verify_token: vars.require(VERIFY_TOKEN)?.to_owned(),
            app_id: vars.get(APP_ID).map(String::from),
            waba_id: vars.get(WABA_ID).map(String::from),
            api_url: format!("{origin}/v{version}"),
            endpoint: Endpoint::read(vars, "WHATSAPP_CLOUD", 8090, "/whatsapp/webhook")?,
        })
    }
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
