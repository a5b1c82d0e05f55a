//! Finds, signals and stops the process that is the gateway of a home.
//!
//! Invariant: the process id comes from the system, as that of a lock's holder. A number in a file could outlive its
//! process, or be a container's, and a signal would then reach an unrelated process.

use std::{
    fs::File,
    io::ErrorKind,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use hermes_base::{Home, Lock, open_to_append};
use hermes_config::node_suffix;
use nix::{
    errno::Errno,
    fcntl::{FcntlArg, fcntl},
    libc,
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::time::sleep;

/// This signal makes the gateway stop cleanly and start again, as the same process.
pub(crate) const RESTART: Signal = Signal::SIGUSR1;
/// This is longer than a clean stop can take.
const STOP_TIMEOUT: Duration = Duration::from_secs(40);
const KILL_TIMEOUT: Duration = Duration::from_secs(5);

/// A POSIX record lock, which unlike [`Lock`] names its holder. The holder loses it by opening the file again and
/// closing it.
pub(crate) struct PidLock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

/// A gateway that was running a moment ago.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Process {
    /// There is none if it runs in another container or on another machine.
    pub id: Option<Pid>,
}

impl PidLock {
    /// Makes this process known as the gateway, for as long as the result lives.
    pub(crate) fn acquire(home: &Home, _gateway: &Lock) -> Result<Self> {
        // The report of an earlier gateway must not be read as this one's.
        let _ = std::fs::remove_file(report_path(home)?);
        let path = path(home)?;
        let file = open_to_append(&path)?;
        // The lock is a shared one, since two nodes may have one name.
        fcntl(&file, FcntlArg::F_SETLK(&whole_file(libc::F_RDLCK as _)))
            .with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(Self(file))
    }

    /// The running gateway, if there is one. The gateway itself must not call this, as it would lose its lock.
    pub(crate) fn find_gateway(home: &Home) -> Result<Option<Process>> {
        let path = path(home)?;
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let mut holder = whole_file(libc::F_WRLCK as _);
        fcntl(&file, FcntlArg::F_GETLK(&mut holder))?;
        if holder.l_type == libc::F_UNLCK as libc::c_short {
            return Ok(None);
        }
        let id = if holder.l_pid > 0 { Some(Pid::from_raw(holder.l_pid)) } else { None };
        Ok(Some(Process { id }))
    }

    /// Sends `signal` to the gateway, if there is one.
    pub(crate) fn signal_gateway(home: &Home, signal: Signal) -> Result<()> {
        let Some(process) = Self::find_gateway(home)? else { return Ok(()) };
        let id = process.id.context("the gateway runs in another container or on another machine; do it there")?;
        match kill(id, signal) {
            Err(Errno::ESRCH) => Ok(()),
            sent => sent.with_context(|| format!("cannot signal the gateway, which is process {id}")),
        }
    }

    /// Stops the gateway and waits for that. If it does not stop in time it is killed, which loses nothing.
    pub(crate) async fn stop_gateway(home: &Home) -> Result<()> {
        let Some(process) = Self::find_gateway(home)? else { return Ok(()) };
        for (signal, timeout) in [(Signal::SIGTERM, STOP_TIMEOUT), (Signal::SIGKILL, KILL_TIMEOUT)] {
            Self::signal_gateway(home, signal)?;
            let began = Instant::now();
            while began.elapsed() < timeout {
                sleep(Duration::from_millis(20)).await;
                if Self::find_gateway(home)? != Some(process) {
                    return Ok(());
                }
            }
        }
        bail!("the gateway does not end, even when it is killed; its disk may be stuck")
    }
}

pub(crate) fn restart_this_process() -> Result<()> {
    Ok(kill(Pid::this(), RESTART)?)
}

/// The file in which the gateway reports its state to other commands.
pub(crate) fn report_path(home: &Home) -> Result<PathBuf> {
    Ok(home.join(format!("locks/gateway-report{}", node_suffix(home)?)))
}

/// Each node has its own, so a command finds the gateway on its own machine.
fn path(home: &Home) -> Result<PathBuf> {
    Ok(home.join(format!("locks/gateway-process{}", node_suffix(home)?)))
}

fn whole_file(kind: libc::c_short) -> libc::flock {
    libc::flock { l_type: kind, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 }
}
