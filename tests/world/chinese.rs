//! Checks that a text is in Chinese throughout.

/// No English sentence does without these, and no name, command or setting holds one.
const COMMON_WORDS: [&str; 22] = [
    "the", "is", "are", "was", "has", "not", "no", "and", "or", "to", "of", "in", "it", "for", "with", "cannot",
    "must", "expected", "invalid", "failed", "yes", "canceled",
];

/// `quoted` is what a server, the system or a platform's console says.
#[track_caller]
pub fn assert_chinese(text: &str, quoted: &[&str]) {
    let own = quoted.iter().fold(text.to_owned(), |text, quoted| text.replace(quoted, "")).to_lowercase();
    let mut words = own.split(|c: char| !c.is_ascii() || c.is_whitespace() || "(),;<>".contains(c));
    assert_eq!(words.find(|word| COMMON_WORDS.contains(word)), None, "in {text}");
    assert!(!text.is_ascii(), "{text}");
}
