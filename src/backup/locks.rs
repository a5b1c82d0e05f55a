//! Keeps gateways, nodes and terminal chats off a home whose data is about to be replaced or moved.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use hermes_base::{Home, Lock, create_folder};
use hermes_store::{NodeRecord, Server};

/// A node that was killed is listed until it expires, which takes less than this.
const EXPIRY_TIMEOUT: Duration = Duration::from_secs(12);

/// No gateway starts on the home while the result lives.
pub(crate) fn lock_unused(home: &Home) -> Result<Vec<Lock>> {
    let gateway = home.lock_gateway()?;
    let gateway =
        gateway.with_context(|| format!("a gateway is running on {}; stop it first", home.path().display()))?;
    let mut locks = lock_terminals(home)?;
    locks.push(gateway);
    Ok(locks)
}

pub(crate) fn lock_terminals(home: &Home) -> Result<Vec<Lock>> {
    let start = home.terminal_lock("");
    let folder = start.parent().context("a lock has no folder")?;
    create_folder(folder)?;
    let is_terminals = |path: &std::path::PathBuf| path.to_string_lossy().starts_with(&*start.to_string_lossy());
    let mut locks = Vec::new();
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_terminals) {
        let lock = Lock::try_acquire(&path)?;
        locks.push(lock.with_context(|| format!("a chat is open on {}; close it first", home.path().display()))?);
    }
    Ok(locks)
}

/// A node with another home, or with a shared folder that passes no locks on, shows only in the database.
pub(crate) fn ensure_no_node(server: &Server, is_in_the_way: impl Fn(&NodeRecord) -> bool) -> Result<()> {
    let began = Instant::now();
    loop {
        let nodes: Vec<_> = server.nodes()?.into_iter().filter(&is_in_the_way).collect();
        if nodes.is_empty() {
            return Ok(());
        }
        if nodes.iter().any(|node| node.is_connected) || began.elapsed() > EXPIRY_TIMEOUT {
            let names: Vec<_> = nodes.iter().map(|node| node.name.as_str()).collect();
            bail!("a gateway on {} is using the database at {}; stop it first", names.join(" and "), server.name());
        }
        std::thread::sleep(Duration::from_millis(250));
    }
}
