//! Tells systemd that the gateway has started, and that it still works. Without systemd this does nothing.

use std::sync::Arc;

use hermes_supervisor::Gateway;
use sd_notify::NotifyState;
use tokio::sync::watch;
use tracing::warn;

pub(crate) async fn serve(gateway: watch::Receiver<Arc<Gateway>>) {
    notify(NotifyState::Ready);
    let Some(limit) = sd_notify::watchdog_enabled() else { return };
    loop {
        let latest = gateway.borrow().clone();
        match latest.check_alive().await {
            Ok(()) => notify(NotifyState::Watchdog),
            Err(error) => warn!("systemd will restart the gateway if this lasts: {error:#}"),
        }
        drop(latest);
        tokio::time::sleep(limit / 4).await;
    }
}

fn notify(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(&[state]) {
        warn!("cannot reach systemd: {error}");
    }
}
