//! The search index on PostgreSQL. Words are found here, since the server's own parser depends on its locale.

use hermes_base::words::{self, Query, Term};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Adds or replaces a message. It takes the id and the value of [`index_column`].
pub(crate) const INDEX_MESSAGE: &str =
    "INSERT INTO message_index (rowid, words) VALUES (?1, ?2) ON CONFLICT (rowid) DO UPDATE SET words = ?2";

/// A rare word is best looked up in the index, which takes a bitmap scan, and a common one among the newest messages.
/// It holds until the transaction ends.
pub(crate) const PLAN_FOR_EACH_SEARCH: &str =
    "SELECT set_config('plan_cache_mode', 'force_custom_plan', TRUE), set_config('enable_bitmapscan', 'on', TRUE)";

/// The server refuses a word of 2 KiB.
const MAX_WORD_CHARS: usize = 200;

pub(crate) fn index_column(text: &str) -> String {
    format!(" {} ", words_of(&words::indexed(text)).join(" "))
}

/// The condition on `message_index` for the messages that hold the query's words, and its parameters.
pub(crate) fn condition(query: &Query) -> (String, Vec<String>) {
    let mut candidates = Vec::new();
    let mut alternatives = Vec::new();
    let mut phrases = Vec::new();
    for terms in query.alternatives() {
        let wanted = terms.iter().filter(|term| !term.is_excluded);
        candidates.push(wanted.flat_map(lexemes).collect::<Vec<_>>().join(" & "));
        let test =
            |term: &Term| format!("strpos(message_index.words, ?) {} 0", if term.is_excluded { "=" } else { ">" });
        alternatives.push(terms.iter().map(test).collect::<Vec<_>>().join(" AND "));
        phrases.extend(terms.iter().map(phrase));
    }
    candidates.retain(|candidate| !candidate.is_empty());
    phrases.insert(0, candidates.join(" | "));
    (format!("lexemes @@ CAST(CAST(? AS TEXT) AS TSQUERY) AND ({})", alternatives.join(" OR ")), phrases)
}

/// The term's words as a `tsquery` spells them. No word holds a quote or a backslash.
fn lexemes(term: &Term) -> Vec<String> {
    let mut lexemes: Vec<_> = words_of(&term.words).iter().map(|word| format!("'{word}'")).collect();
    if let (true, Some(last)) = (term.is_prefix, lexemes.last_mut()) {
        last.push_str(":*");
    }
    lexemes
}

fn phrase(term: &Term) -> String {
    format!(" {}{}", words_of(&term.words).join(" "), if term.is_prefix { "" } else { " " })
}

/// Splits and folds as SQLite's `unicode61` does: in lower case, and without the accents of Latin letters.
fn words_of(text: &str) -> Vec<String> {
    let is_in_word = |c: char| c.is_alphanumeric() || is_combining_mark(c) || c == words::CLAUSE_BREAK;
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let fold = |word: &str| word.to_lowercase().nfd().filter(|c| !is_accent(c)).nfc().take(MAX_WORD_CHARS).collect();
    text.split(|c| !is_in_word(c)).map(fold).filter(|word: &String| !word.is_empty()).collect()
}
