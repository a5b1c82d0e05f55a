//! What is particular to email, tested on the real program: against the fake, and against Dovecot and Postfix.

#![allow(clippy::unwrap_used)]

mod content;
mod mailbox;
#[cfg(target_os = "linux")]
mod real_servers;
mod senders;
#[cfg(target_os = "linux")]
mod servers;
