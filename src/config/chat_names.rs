//! The names by which the settings can mean a chat.

use hermes_types::ChatRef;

/// A thread's own names come first, and then its chat's.
pub(crate) fn names_of(chat: &ChatRef) -> Vec<String> {
    let mut names = Vec::new();
    if let Some(thread) = &chat.place.thread {
        names.extend([chat.to_string(), format!("{}:{thread}", chat.bot)]);
    }
    names.push(chat.without_thread().to_string());
    names
}
