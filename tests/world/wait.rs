//! How long a test waits, and how it waits for what sends no event.

use std::time::Duration;

use tokio::time::timeout;

/// How long a test waits for something that should happen before it fails.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Waits for something that sends no event, such as a file that appears.
pub async fn eventually<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    poll(what, || std::future::ready(find())).await
}

/// Like [`eventually`], for what must be asked for, such as the status of a page.
pub async fn poll<T, F: Future<Output = Option<T>>>(what: &str, mut find: impl FnMut() -> F) -> T {
    let look = async {
        loop {
            match find().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    timeout(TIMEOUT, look).await.unwrap_or_else(|_| panic!("timed out waiting for {what}"))
}
