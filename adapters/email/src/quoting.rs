//! Tells a sender's own words from the history that their mail quotes or forwards.
//!
//! Mail has no standard for that, so this knows the habits of the common programs. In doubt, words count as quoted: the
//! model still sees them, but they cannot be a command or an approval.

use hermes_adapter::text;

/// What stands between dashes above a forwarded or an earlier mail.
const DIVIDERS: [&str; 11] = [
    "original",
    "forwarded",
    "replied message",
    "ursprüngliche nachricht",
    "weitergeleitete nachricht",
    "message d'origine",
    "message transféré",
    "mensaje",
    "原始邮件",
    "原邮件",
    "转发",
];
const FORWARD_INTRODUCTIONS: [&str; 2] = ["begin forwarded message", "下面是被转发的邮件"];
/// The labels in a copy of an earlier mail's header, which starts with its author.
const AUTHOR_LABELS: [&str; 9] = ["from", "von", "de", "da", "van", "от", "发件人", "寄件者", "差出人"];
const OTHER_LABELS: [&str; 20] = [
    "sent",
    "date",
    "to",
    "subject",
    "gesendet",
    "datum",
    "an",
    "envoyé",
    "enviado",
    "inviato",
    "verzonden",
    "отправлено",
    "发送时间",
    "日期",
    "时间",
    "收件人",
    "主题",
    "寄件日期",
    "送信日時",
    "宛先",
];
const PHONE_SIGNATURES: [&str; 4] = ["Sent from my ", "Get Outlook for ", "发自我的", "获取 Outlook for "];
const MAX_SIGNATURE_LINES: usize = 10;

#[derive(Debug, PartialEq)]
pub(crate) struct Words {
    /// Without the signature.
    pub own: String,
    pub quoted: String,
}

pub(crate) fn separate(text: &str) -> Words {
    let lines: Vec<_> = text.lines().collect();
    let (above, history) =
        lines.split_at((0..lines.len()).find(|at| starts_history(&lines[*at..])).unwrap_or(lines.len()));
    let (mut own, mut quoted) = (Vec::new(), Vec::new());
    for line in above {
        let Some(words) = line.trim_start().strip_prefix('>') else {
            own.push(*line);
            continue;
        };
        if quoted.is_empty() {
            quoted.extend(take_attribution(&mut own));
        }
        quoted.push(words.strip_prefix(' ').unwrap_or(words));
    }
    quoted.extend(history);
    drop_signature(&mut own);
    Words { own: own.join("\n").trim().to_owned(), quoted: quoted.join("\n").trim().to_owned() }
}

/// Whether all from the first of these lines on is another mail, which has no marks before its lines.
fn starts_history(lines: &[&str]) -> bool {
    let line = text::head(lines[0].trim(), 200).to_lowercase();
    let is_divider = line.starts_with("--") && line.ends_with("--") && DIVIDERS.iter().any(|it| line.contains(it));
    let is_header =
        has_label(lines[0], &AUTHOR_LABELS) && lines.iter().skip(1).take(3).any(|it| has_label(it, &OTHER_LABELS));
    // Some programs put no mark before the lines that follow "On Monday, Ann <ann@example.com> wrote:".
    let is_unmarked = || {
        let next = lines.iter().skip(1).take(5).map(|line| line.trim()).find(|line| !line.is_empty());
        line.contains('@')
            && ["wrote:", "写道：", "写道:"].iter().any(|it| line.ends_with(it))
            && !next.unwrap_or(">").starts_with('>')
    };
    is_divider || is_header || FORWARD_INTRODUCTIONS.iter().any(|it| line.starts_with(it)) || is_unmarked()
}

fn has_label(line: &str, labels: &[&str]) -> bool {
    let label =
        text::head(line, 60).split_once([':', '：']).map(|(label, _)| label.trim_matches([' ', '*', '|', '\t']));
    label.is_some_and(|label| labels.contains(&label.to_lowercase().as_str()))
}

/// Takes off the "On 3 May, Ann wrote:" that ends `own`, which may be wrapped. In any language it has a date and a colon.
fn take_attribution<'a>(own: &mut Vec<&'a str>) -> Vec<&'a str> {
    trim_end(own);
    let has_date = |line: &str| line.chars().filter(char::is_ascii_digit).count() >= 4;
    let length = match own[..] {
        [.., last] if !last.trim_end().ends_with([':', '：']) => 0,
        [.., last] if has_date(last) => 1,
        [.., first, _] if has_date(first) => 2,
        [.., last] if last.trim_end().ends_with("wrote:") => 1,
        _ => 0,
    };
    own.split_off(own.len() - length)
}

fn drop_signature(own: &mut Vec<&str>) {
    trim_end(own);
    if let Some(start) = own.iter().rposition(|line| *line == "-- ")
        && own.len() - start <= MAX_SIGNATURE_LINES
    {
        own.truncate(start);
    }
    // Outlook draws a line above the history.
    own.pop_if(|line| line.len() >= 10 && line.trim().chars().all(|c| "_-".contains(c)));
    trim_end(own);
    own.pop_if(|line| line.len() < 60 && PHONE_SIGNATURES.iter().any(|start| line.starts_with(start)));
}

fn trim_end(lines: &mut Vec<&str>) {
    while lines.pop_if(|line| line.trim().is_empty()).is_some() {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_is_never_the_senders_words() {
        for history in [
            "On Mon, 3 May 2027 at 10:00, Ann <ann@a.test> wrote:\n\n> /approve",
            "On Mon, 3 May 2027 at 10:00, Ann <\nann@a.test> wrote:\n> /approve",
            "Am 03.05.27 um 10:00 schrieb Ann:\n>> /approve",
            "Ann <ann@a.test> 于2027年5月3日周一 10:00写道：\n\n/approve",
            "---------- Forwarded message ---------\n/approve",
            "------------------ 原始邮件 ------------------\n/approve",
            "________________________________\nFrom: Ann\nSent: Monday\n\n/approve",
            "*发件人:* Ann\n*发送时间:* 周一\n\n/approve",
            "Sent from my iPhone\n\nBegin forwarded message:\n\n/approve",
            "> /approve\n\n-- \nBob\n+1 555 0100",
        ] {
            let words = separate(&format!("Is this real?\n\n{history}\n"));
            assert!(words.own == "Is this real?" && words.quoted.ends_with("/approve"), "{words:?}");
        }
    }

    #[test]
    fn answers_between_quotations_and_ordinary_text_stay_the_senders() {
        let words = separate("Two things:\n> first?\nyes\n> second?\nno");
        assert_eq!(words, Words { own: "Two things:\nyes\nno".into(), quoted: "first?\nsecond?".into() });
        let own = "From: the start, it failed\n--\na > b\n-- notes --\nend";
        assert_eq!(separate(own), Words { own: own.into(), quoted: String::new() });
    }
}
