//! Finds out which device of which account the bot is. It leaves the SDK's store alone, so a gateway may be running.
//!
//! A password is used once and its token kept: homeservers ration logins, and each one is a new device without keys.

use std::path::Path;

use anyhow::Context;
use hermes_adapter::{SendError, net};
use matrix_sdk::{
    SessionMeta, SessionTokens,
    authentication::matrix::MatrixSession,
    ruma::{
        api::{
            EndpointError,
            error::{Error as Refusal, ErrorKind},
        },
        exports::http,
    },
};
use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{fs, io::AsyncWriteExt};

use crate::{
    settings::{Login, Settings},
    wire::Fault,
};

pub async fn device(settings: &Settings, http: &Client) -> Result<MatrixSession, Fault> {
    let (user, password) = match &settings.login {
        Login::Token(token) => return owner_of(token, settings, http).await,
        Login::Password { user, password } => (user, password),
    };
    // The name holds the homeserver, so that a token never goes to another.
    let file = settings.path(&format!("{}.token", settings.account));
    if let Some(token) = fs::read_to_string(&file).await.ok().filter(|token| !token.is_empty()) {
        match owner_of(&token, settings, http).await {
            Err(Fault::Unauthorized(_)) => {
                tracing::warn!("the bot's device was signed out, so it logs in as a new one")
            }
            outcome => return outcome,
        }
    }
    make_data_dir(settings).await?;
    let request = http.post(format!("{}/_matrix/client/v3/login", settings.homeserver)).json(&json!({
        "type": "m.login.password",
        "identifier": { "type": "m.id.user", "user": user },
        "password": password,
        "initial_device_display_name": "hermes",
    }));
    let device: MatrixSession = call(request).await?;
    keep(&device.tokens.access_token, &file).await.with_context(|| format!("cannot write {}", file.display()))?;
    Ok(device)
}

pub async fn count_rooms(settings: &Settings, http: &Client) -> Result<usize, Fault> {
    let token = device(settings, http).await?.tokens.access_token;
    let url = format!("{}/_matrix/client/v3/joined_rooms", settings.homeserver);
    Ok(call::<Value>(http.get(url).bearer_auth(token)).await?["joined_rooms"].as_array().map_or(0, Vec::len))
}

/// The folder holds keys and tokens, so only its owner may enter it.
pub async fn make_data_dir(settings: &Settings) -> anyhow::Result<()> {
    let folder = &settings.data_dir;
    fs::create_dir_all(folder).await.with_context(|| format!("cannot create {}", folder.display()))?;
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .await
        .with_context(|| format!("cannot make {} private", folder.display()))?;
    Ok(())
}

async fn owner_of(token: &str, settings: &Settings, http: &Client) -> Result<MatrixSession, Fault> {
    let url = format!("{}/_matrix/client/v3/account/whoami", settings.homeserver);
    let meta: SessionMeta = call(http.get(url).bearer_auth(token)).await?;
    Ok(MatrixSession { meta, tokens: SessionTokens { access_token: token.into(), refresh_token: None } })
}

async fn call<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Fault> {
    let response = request.send().await.map_err(SendError::from)?;
    let status = response.status();
    let mut response = http::Response::new(net::body(response).await?);
    if status.is_success() {
        // The parser's own error could quote the token.
        return Ok(serde_json::from_slice(response.body()).ok().context(
            "the answer names no device; check MATRIX_HOMESERVER, and that the token comes from an ordinary login",
        )?);
    }
    *response.status_mut() = status;
    let refusal = Refusal::from_http_response(response);
    Err(match refusal.error_kind() {
        Some(ErrorKind::Forbidden | ErrorKind::UserDeactivated) => Fault::Unauthorized(refusal.into()),
        _ => refusal.into(),
    })
}

async fn keep(token: &str, file: &Path) -> std::io::Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    let mut file = options.write(true).create(true).truncate(true).open(file).await?;
    file.write_all(token.as_bytes()).await?;
    file.sync_all().await
}
