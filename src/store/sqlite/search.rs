//! The search index on SQLite, which is an FTS5 table.
//!
//! A message's scope and kind are words of the index too, so that what a searcher may not see is never fetched.

use hermes_base::words::{self, Query};

/// Adds or replaces a message. It takes the id and the values of [`index_columns`].
pub(crate) const INDEX_MESSAGE: &str = "REPLACE INTO message_index (rowid, words, tags) VALUES (?, ?, ?)";

pub(crate) fn index_columns(text: &str, scope: &str, kind_tag: &str) -> (String, String) {
    (words::indexed(text), format!("{} {kind_tag}", scope_tag(scope)))
}

/// The `MATCH` expression for the messages of `scope` that hold the query's words and have none of these kinds.
pub(crate) fn expression<'a>(query: &Query, scope: Option<&str>, hidden_tags: impl Iterator<Item = &'a str>) -> String {
    let mut terms = vec![format!("words: {}", query.match_expression())];
    terms.extend(scope.map(|scope| format!("tags: \"{}\"", scope_tag(scope))));
    let hidden: String = hidden_tags.map(|tag| format!(" NOT tags: \"{tag}\"")).collect();
    format!("({}){hidden}", terms.join(" AND "))
}

fn scope_tag(scope: &str) -> String {
    format!("\u{e002}{}", scope.replace('-', ""))
}
