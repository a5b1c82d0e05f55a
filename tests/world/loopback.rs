//! HTTP servers that live as long as a test.

use std::fs::File;

use axum::{Router, serve::ListenerExt};
use tokio::net::TcpListener;

/// Serves what `routes` makes of its own origin on a free loopback port, until the test ends.
pub async fn serve(routes: impl FnOnce(&str) -> Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener.tap_io(|tcp| drop(tcp.set_nodelay(true))), routes(&origin)).into_future());
    origin
}

/// A loopback port for the program to listen on, where a test must know it beforehand. It lies below those that the
/// system hands out, and is locked against other tests until this process ends.
pub fn free_port() -> u16 {
    loop {
        let port = fastrand::u16(20_000..30_000);
        let lock = File::create(std::env::temp_dir().join(format!("hermes-test-port-{port}"))).unwrap();
        if lock.try_lock().is_ok() && std::net::TcpListener::bind(("127.0.0.1", port)).is_ok() {
            std::mem::forget(lock);
            return port;
        }
    }
}
