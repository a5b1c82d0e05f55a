//! Reads what the receiving server found out about a sender, from `Authentication-Results` (RFC 8601).
//!
//! Invariant: only the topmost header about the sender counts, and only under the server's own name. A sender can write
//! any header below it, and parts of it repeat the sender's words, so comments and quoted strings never make a result.

use hermes_adapter::text;

use crate::address::domain_of;

/// The server that receives the bot's mail.
pub(crate) struct Verifier {
    /// Its names, in lower case. One that starts with `*.` stands for all names in that domain.
    pub ids: Vec<String>,
    /// See [`Provider::splits_results`](crate::providers::Provider::splits_results).
    pub splits_results: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Unproven {
    #[error("the mail server wrote no Authentication-Results header on it")]
    NoResults,
    #[error("its Authentication-Results header cannot be read")]
    Malformed,
    #[error("its Authentication-Results header is by `{0}`, which is not in EMAIL_AUTHSERV_ID")]
    OtherServer(String),
    #[error("it passed none of DMARC, DKIM and SPF for the domain in its From")]
    NoPass,
}

impl Verifier {
    /// Whether the headers, topmost first, prove that the mail came from `domain`.
    pub(crate) fn check(&self, headers: impl Iterator<Item = impl AsRef<str>>, domain: &str) -> Result<(), Unproven> {
        for header in headers {
            let results = Results::parse(header.as_ref()).ok_or(Unproven::Malformed)?;
            if !self.has_id(&results.server) {
                return Err(Unproven::OtherServer(text::preview(&results.server, 100)));
            }
            if !self.splits_results || ["dmarc", "dkim", "spf"].iter().any(|it| results.of(it).next().is_some()) {
                return if results.prove(domain) { Ok(()) } else { Err(Unproven::NoPass) };
            }
        }
        Err(Unproven::NoResults)
    }

    pub(crate) fn has_id(&self, server: &str) -> bool {
        self.ids.iter().any(|id| match id.strip_prefix("*.") {
            Some(domain) => server.strip_suffix(domain).is_some_and(|name| name.ends_with('.')),
            None => id == server,
        })
    }
}

/// The name of the server that wrote a header.
pub(crate) fn server_of(header: &str) -> Option<String> {
    Results::parse(header).map(|results| text::preview(&results.server, 100))
}

/// One header, in lower case.
struct Results {
    server: String,
    clauses: Vec<Clause>,
}

/// A method with its result, and then its properties: `dkim=pass header.d=example.com`.
struct Clause(Vec<(String, String)>);

impl Results {
    fn parse(header: &str) -> Option<Self> {
        let mut clauses = words_of_clauses(&header.to_ascii_lowercase())?.into_iter();
        // Microsoft's header starts with a result, and so does not say who wrote it.
        let (server, None) = clauses.next()?.into_iter().next()? else { return None };
        let clause = |words: Vec<Word>| Clause(words.into_iter().filter_map(|(key, it)| Some((key, it?))).collect());
        Some(Self { server, clauses: clauses.map(clause).collect() })
    }

    fn of<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Clause> {
        self.clauses.iter().filter(move |it| it.0.first().is_some_and(|(name, _)| name == method))
    }

    /// Domains must be equal, since two owners can share a parent domain. Only DMARC knows where they do not.
    fn prove(&self, domain: &str) -> bool {
        let passes = |clause: &Clause, properties: &[&str]| {
            let proven = properties.iter().find_map(|property| clause.property(property));
            clause.result() == "pass" && proven.is_some_and(|it| domain_of(it) == domain)
        };
        match self.of("dmarc").collect::<Vec<_>>()[..] {
            [dmarc] if passes(dmarc, &["header.from"]) => true,
            [dmarc] if dmarc.result() == "fail" => false,
            [] | [_] => {
                self.of("dkim").any(|it| passes(it, &["header.d", "header.i"]))
                    || self.of("spf").any(|it| passes(it, &["smtp.mailfrom"]))
            }
            // A server gives one such result, so the other is a sender's text that it failed to quote.
            _ => false,
        }
    }
}

impl Clause {
    fn result(&self) -> &str {
        self.0.first().map_or("", |(_, result)| result)
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// `key=value`, or a word without a value.
type Word = (String, Option<String>);

/// Splits a header at semicolons and spaces, and drops its comments. It gives `None` if a comment or a string is open.
fn words_of_clauses(header: &str) -> Option<Vec<Vec<Word>>> {
    let (mut clauses, mut words, mut word) = (Vec::new(), Vec::new(), Word::default());
    let (mut comment_depth, mut is_quoted) = (0usize, false);
    let mut chars = header.chars().chain([';']);
    while let Some(c) = chars.next() {
        match c {
            '\\' if comment_depth > 0 => drop(chars.next()),
            '(' if !is_quoted => comment_depth += 1,
            ')' if !is_quoted => comment_depth = comment_depth.checked_sub(1)?,
            _ if comment_depth > 0 => {}
            '"' => is_quoted = !is_quoted,
            '=' if !is_quoted && word.1.is_none() => word.1 = Some(String::new()),
            ';' | ' ' | '\t' | '\r' | '\n' if !is_quoted => {
                words.extend(Some(std::mem::take(&mut word)).filter(|(key, _)| !key.is_empty()));
                if c == ';' {
                    clauses.push(std::mem::take(&mut words));
                }
            }
            _ => word.1.as_mut().unwrap_or(&mut word.0).push(if c == '\\' { chars.next()? } else { c }),
        }
    }
    if comment_depth == 0 && !is_quoted { Some(clauses) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(id: &str, splits_results: bool, headers: &[&str]) -> Result<(), Unproven> {
        Verifier { ids: vec![id.into()], splits_results }.check(headers.iter(), "good.test")
    }

    #[test]
    fn a_pass_counts_only_for_the_senders_own_domain() {
        for (results, is_proven) in [
            ("dmarc=pass (p=NONE sp=NONE) header.from=Good.Test", true),
            ("\r\n\tdkim=pass header.i=@good.test header.b=\"a/b=\";\r\n\tspf=none", true),
            ("dkim=pass(signature was verified) header.d=good.test; dmarc=none header.from=good.test", true),
            ("spf=pass (a (nested) comment) smtp.mailfrom=\"srs0=x=y@good.test\"", true),
            ("dkim=fail header.d=evil.test; dkim=pass header.d=good.test", true),
            ("none", false),
            ("dmarc=pass", false),
            ("dmarc=pass header.from=evil.test", false),
            ("dkim=pass header.d=evil.test header.i=@good.test", false),
            ("dkim=pass header.d=test", false),
            ("dkim=pass header.d=sub.good.test", false),
            ("dkim=fail header.d=good.test; dkim=pass header.d=evil.test", false),
            ("spf=pass smtp.helo=good.test", false),
            ("spf=pass smtp.mailfrom=a@good.test; dmarc=fail header.from=good.test", false),
            ("spf=pass smtp.mailfrom=\"a@good.test\"@evil.test", false),
            ("spf=pass smtp.mailfrom=\"; dkim=pass header.d=good.test \"@evil.test", false),
            ("spf=none (x (y); dkim=pass header.d=good.test )", false),
            ("spf=none (x \\); dkim=pass header.d=good.test )", false),
            ("spf=pass (of \"a); dkim=pass header.d=good.test (b\"@evil.test", false),
            ("spf=none smtp.mailfrom=;dmarc=pass header.from=good.test; dmarc=none", false),
            ("x-arc-dkim=pass header.d=good.test; arc=pass dkim=pass header.d=good.test", false),
        ] {
            let header = format!("mx.test 1; {results}");
            assert_eq!(check("mx.test", false, &[&header]).is_ok(), is_proven, "{results}");
        }
    }

    #[test]
    fn only_the_topmost_header_counts_and_only_under_the_servers_name() {
        let pass = "mx.test; dmarc=pass header.from=good.test";
        assert_eq!(check("mx.test", false, &[]), Err(Unproven::NoResults));
        assert_eq!(check("mx.test", false, &["mx.test; none", pass]), Err(Unproven::NoPass));
        assert_eq!(check("mx.test", false, &["a.mx.test; none", pass]), Err(Unproven::OtherServer("a.mx.test".into())));
        assert_eq!(check("mx.test", false, &["dmarc=pass header.from=good.test"]), Err(Unproven::Malformed));
        assert_eq!(check("*.x.test", false, &[pass]), Err(Unproven::OtherServer("mx.test".into())));
    }

    #[test]
    fn where_results_are_split_the_first_header_about_the_sender_decides() {
        let (logo, pass) = ("bimi.mail.test; bimi=skipped", "dmarc.mail.test; dmarc=pass header.from=good.test");
        assert_eq!(check("*.mail.test", true, &[logo, pass]), Ok(()));
        assert_eq!(check("*.mail.test", true, &[logo, "dmarc.mail.test; dmarc=none", pass]), Err(Unproven::NoPass));
    }
}
