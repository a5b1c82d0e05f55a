//! The tests' short names and numbers as ids of 26 characters. The first letter of an id tells its kind.

pub(crate) const BOT: &str = "demobot";

pub(crate) fn user(name: &str) -> String {
    id('u', name)
}

pub(crate) fn channel(name: &str) -> String {
    id('c', name)
}

pub(crate) fn incoming(number: u64) -> String {
    id('i', &number.to_string())
}

pub(crate) fn outgoing(number: usize) -> String {
    id('o', &number.to_string())
}

/// A thread that has a name grows under a post from long ago. Any other is called by its first post's id.
pub(crate) fn root(thread: &str) -> String {
    if thread.len() == 26 { thread.to_owned() } else { id('t', thread) }
}

pub(crate) fn thread(root: &str) -> &str {
    if root.starts_with('t') { name(root) } else { root }
}

pub(crate) fn id(kind: char, name: &str) -> String {
    format!("{kind}{name:0>25}")
}

pub(crate) fn name(id: &str) -> &str {
    id.get(1..).unwrap_or_default().trim_start_matches('0')
}
