//! What counts as a word in a full-text index, for the text that goes in and for the queries that look for it.
//!
//! SQLite's `unicode61` tokenizer takes a run of Chinese for one word. So each such character is indexed as a word of
//! its own, and a word of any length is then a phrase.

use hermes_adapter::text::narrow;

/// Further terms of a query are ignored, and so is the rest of a longer term.
const MAX_TERMS: usize = 32;
const MAX_TERM_CHARS: usize = 100;
const OPERATORS: [&str; 3] = ["AND", "OR", "NOT"];
/// The marks that end a Chinese clause.
const CLAUSE_ENDS: [char; 7] = ['，', '。', '、', '；', '：', '！', '？'];
/// Replaces the end of a clause, so that `开会` is not found in `离开。会议`. The tokenizer treats this private-use
/// character as a word.
pub const CLAUSE_BREAK: char = '\u{e000}';

/// The form of `text` that goes into an index.
pub fn indexed(text: &str) -> String {
    let mut words = String::with_capacity(text.len() * 2);
    for c in text.chars() {
        match c {
            c if CLAUSE_ENDS.contains(&c) => words.extend([' ', CLAUSE_BREAK, ' ']),
            c if is_written_without_spaces(c) => words.extend([' ', c, ' ']),
            c if c.is_control() => words.push(' '),
            c => words.push(narrow(c)),
        }
    }
    words
}

/// What somebody searches for. `"a phrase"`, `prefix*`, and `OR` or `NOT` between two terms have their usual meaning,
/// and all else is text.
pub struct Query(Vec<Vec<Term>>);

/// A word or a phrase of a query.
pub struct Term {
    /// In the form that [`indexed`] gives.
    pub words: String,
    /// Whether its last word may be the start of a longer one.
    pub is_prefix: bool,
    pub is_excluded: bool,
}

impl Query {
    /// Gives `None` if the text has no word.
    pub fn parse(text: &str) -> Option<Self> {
        let mut alternatives: Vec<Vec<Term>> = Vec::new();
        let mut operator = None;
        let mut terms = terms(text).peekable();
        while let Some(typed) = terms.next() {
            if OPERATORS.contains(&typed) && !alternatives.is_empty() && terms.peek().is_some() {
                operator = Some(typed);
                continue;
            }
            let word = typed.trim_matches(|c: char| c.is_whitespace() || c == '*' || CLAUSE_ENDS.contains(&c));
            let word: String = word.chars().take(MAX_TERM_CHARS).collect();
            // A single letter starts so many words that looking them all up is slow.
            let is_prefix = typed.ends_with('*') && word.chars().rev().take_while(|c| c.is_alphanumeric()).count() > 1;
            let term = Term { words: indexed(&word), is_prefix, is_excluded: operator == Some("NOT") };
            match (alternatives.last_mut(), operator.take()) {
                (None, _) | (_, Some("OR")) => alternatives.push(vec![term]),
                (Some(terms), _) => terms.push(term),
            }
        }
        if alternatives.is_empty() { None } else { Some(Self(alternatives)) }
    }

    /// A text matches if it fits all terms of one of these. The first term of each is not excluded.
    pub fn alternatives(&self) -> &[Vec<Term>] {
        &self.0
    }

    /// The query in FTS5's syntax, in parentheses. Whatever was typed, it is valid and names no column.
    pub fn match_expression(&self) -> String {
        let mut expression = String::new();
        for terms in &self.0 {
            for (index, term) in terms.iter().enumerate() {
                expression += match (index, term.is_excluded) {
                    _ if expression.is_empty() => "",
                    (0, _) => " OR ",
                    (_, true) => " NOT ",
                    (_, false) => " AND ",
                };
                expression.extend(["\"", &term.words.replace('"', " "), if term.is_prefix { "\"*" } else { "\"" }]);
            }
        }
        format!("({expression})")
    }
}

/// The words and phrases that `query` searches for, without its operators and punctuation.
pub fn search_terms(query: &str) -> impl Iterator<Item = &str> {
    terms(query).filter(|term| !OPERATORS.contains(term)).map(|term| term.trim_matches(|c: char| !c.is_alphanumeric()))
}

/// The quoted phrases of `query`, and the words between them.
fn terms(query: &str) -> impl Iterator<Item = &str> {
    let pieces = query.split(['"', '“', '”', '「', '」']).enumerate().flat_map(|(number, piece)| {
        let is_quoted = number % 2 == 1;
        piece.split(move |c: char| !is_quoted && (c.is_whitespace() || CLAUSE_ENDS.contains(&c)))
    });
    pieces.filter(|term| term.contains(char::is_alphanumeric)).take(MAX_TERMS)
}

/// Han and kana, and Hangul, whose particles are joined to their nouns.
pub fn is_written_without_spaces(c: char) -> bool {
    matches!(c,
        '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}
