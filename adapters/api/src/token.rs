//! An access token that is fetched when it is needed, shared by all calls, and renewed before it expires.

use std::time::Duration;

use anyhow::anyhow;
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use crate::error::{ApiError, SendError};

/// Callers queue for one token, and none waits longer than this in all.
const TIMEOUT: Duration = Duration::from_secs(30);
/// Whatever a platform claims, a token is not trusted for longer.
const MAX_LIFETIME: Duration = Duration::from_hours(2);

pub struct Token {
    pub value: String,
    pub lifetime: Duration,
}

/// Holds a token, with the time at which it is to be renewed.
#[derive(Default)]
pub struct TokenCache(Mutex<Option<(String, Instant)>>);

impl TokenCache {
    /// The token that is held, or else one from `fetch`. `revoked` is one that the platform has just refused.
    pub async fn get<R>(
        &self,
        revoked: Option<&str>,
        fetch: impl Future<Output = Result<Token, ApiError<R>>>,
    ) -> Result<String, ApiError<R>> {
        let held_or_new = async {
            let mut held = self.0.lock().await;
            held.take_if(|(value, renew_at)| Some(value.as_str()) == revoked || *renew_at <= Instant::now());
            if let Some((value, _)) = &*held {
                return Ok(value.clone());
            }
            let Token { value, lifetime } = fetch.await?;
            *held = Some((value.clone(), Instant::now() + lifetime.min(MAX_LIFETIME) * 9 / 10));
            Ok(value)
        };
        // The request that needs the token has not been sent, so it is safe to retry.
        let cause = match timeout(TIMEOUT, held_or_new).await {
            Ok(Err(ApiError::Transport(error))) => anyhow!(error),
            Ok(outcome) => return outcome,
            Err(elapsed) => anyhow!(elapsed),
        };
        Err(SendError::retry(cause.context("cannot get an access token")).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn get(cache: &TokenCache, revoked: Option<&str>, next: &str, seconds: u64) -> String {
        let token = Token { value: next.into(), lifetime: Duration::from_secs(seconds) };
        cache.get::<String>(revoked, async { Ok(token) }).await.unwrap()
    }

    #[tokio::test]
    async fn a_token_is_kept_until_it_is_revoked_or_old() {
        let cache = TokenCache::default();
        assert_eq!(get(&cache, None, "a", u64::MAX).await, "a");
        assert_eq!(get(&cache, None, "b", 100).await, "a");
        assert_eq!(get(&cache, Some("a"), "b", 100).await, "b");
        assert_eq!(get(&cache, Some("a"), "c", 0).await, "b", "a late caller takes the new one");
        assert_eq!(get(&cache, Some("b"), "c", 0).await, "c");
        assert_eq!(get(&cache, None, "d", 0).await, "d");
    }

    #[tokio::test]
    async fn a_lost_token_request_leaves_the_send_safe_to_retry() {
        let lost = async { Err(ApiError::<String>::Transport(SendError::Unknown(anyhow!("cut")))) };
        assert!(matches!(
            TokenCache::default().get(None, lost).await,
            Err(ApiError::Transport(SendError::Retry { .. }))
        ));
    }
}
