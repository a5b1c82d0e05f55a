//! Prints a message as Matrix wants it: as plain text, as HTML, and with the list of those whom it notifies.

use hermes_adapter::{Form, Markdown, UserId, markdown::Html, text::clip};
use matrix_sdk::ruma;
use serde_json::{Value, json};

/// A whole event may be 65,536 bytes. Encryption adds a third, and the server adds its own fields.
const MAX_CONTENT_BYTES: usize = 40_000;
const MAX_FALLBACK_CHARS: usize = 500;

pub(crate) fn content(body: &Markdown, form: Form) -> Value {
    // Without `m.mentions`, even an empty one, a name or `@room` in the text would notify.
    let mut content =
        json!({ "msgtype": "m.text", "body": body.plain(), "m.mentions": { "user_ids": body.mentions() } });
    if form == Form::Rich {
        content["format"] = "org.matrix.custom.html".into();
        content["formatted_body"] = html(body).into();
    }
    content
}

/// The content of an edit. The fallback text for old clients is kept short, so that whatever fits a message also fits
/// an edit.
pub(crate) fn replacement(original: &str, body: &Markdown, form: Form) -> Value {
    json!({
        "msgtype": "m.text",
        "body": format!("* {}", clip(&body.plain(), MAX_FALLBACK_CHARS)),
        "m.mentions": {},
        "m.new_content": content(body, form),
        "m.relates_to": { "rel_type": "m.replace", "event_id": original },
    })
}

pub(crate) fn fits(body: &Markdown) -> bool {
    content(body, Form::Rich).to_string().len() <= MAX_CONTENT_BYTES
}

fn html(body: &Markdown) -> String {
    let address_of = |user: &UserId| Some(ruma::UserId::parse(user.as_str()).ok()?.matrix_to_uri().to_string());
    body.print(&Html::ForChat(address_of))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_becomes_the_html_that_clients_allow() {
        for (source, expected) in [
            ("# 标题\n\n**粗** *斜* ~~删~~", "<h3>标题</h3>\n\n<p><strong>粗</strong> <em>斜</em> <del>删</del></p>"),
            ("one\ntwo `a<b`", "<p>one<br>two <code>a&lt;b</code></p>"),
            ("a <img src=x> & b", "<p>a &lt;img src=x&gt; &amp; b</p>"),
            ("[x](https://example.com/?a&b)", "<p><a href=\"https://example.com/?a&amp;b\">x</a></p>"),
            ("```rust\na < b\nc\n```", "<pre><code class=\"language-rust\">a &lt; b\nc</code></pre>"),
            ("3. a\n   - b\n4. c", "<ol start=\"3\"><li>a\n<ul><li>b</li></ul></li><li>c</li></ol>"),
            ("> a\n\n---", "<blockquote><p>a</p></blockquote>\n\n<hr>"),
            ("| a | b |\n|-|-|\n| 1 | 2 |", "<pre><code>a  b\n1  2</code></pre>"),
        ] {
            assert_eq!(html(&Markdown::parse(source)), expected);
        }
    }

    #[test]
    fn only_a_mention_notifies() {
        let mut body = Markdown::parse("@room [Bo](https://matrix.to/#/@bo:example.org)");
        for form in [Form::Rich, Form::Plain] {
            assert_eq!(content(&body, form)["m.mentions"], json!({ "user_ids": [] }));
        }
        body.mention(UserId::new("@ada:example.org"), "<Ada>".into());
        let content = content(&body, Form::Rich);
        assert_eq!(content["m.mentions"], json!({ "user_ids": ["@ada:example.org"] }));
        let pill = "<p><a href=\"https://matrix.to/#/@ada:example.org\">&lt;Ada&gt;</a>";
        assert!(content["formatted_body"].as_str().unwrap().starts_with(pill), "{content}");
    }

    #[test]
    fn size_is_measured_in_bytes_after_escaping() {
        for (piece, count, expected) in
            [("a", 19_000, true), ("盘", 6_000, true), ("盘", 7_000, false), ("&", 7_000, false)]
        {
            assert_eq!(fits(&Markdown::literal(piece.repeat(count))), expected, "{count} of {piece}");
        }
    }
}
