//! Lays a message out as blocks. A message that has blocks shows only those, and not its `text`.

use hermes_adapter::{
    Button, Form, Markdown, Outgoing,
    markdown::{Block, Inline, Style, Table},
    text::clip,
};
use serde_json::{Value, json};

use crate::markup::Rich;

const MAX_LABEL: usize = 75;
const MAX_BLOCKS: usize = 50;
const MAX_ROWS: usize = 100;
const MAX_COLUMNS: usize = 20;

/// The body as one block, in which a table is text, and then the buttons.
pub(crate) fn simple(message: &Outgoing) -> Vec<Value> {
    let body = match message.form {
        Form::Rich => markdown(&message.body),
        Form::Plain => rich_text(vec![json!({"type": "text", "text": message.body.plain()})]),
    };
    [body].into_iter().chain(actions(&message.buttons)).collect()
}

/// The same with each table as a block of its own, if there is one that Slack can draw.
pub(crate) fn with_tables(message: &Outgoing) -> Option<Vec<Value>> {
    let body = &message.body.blocks;
    if message.form == Form::Plain || !body.iter().any(|block| drawable(block).is_some()) {
        return None;
    }
    let runs = body.chunk_by(|block, next| drawable(block).or(drawable(next)).is_none());
    let block = |run: &[Block]| {
        run.first().and_then(drawable).map_or_else(|| markdown(&Markdown { blocks: run.into() }), table)
    };
    let blocks: Vec<_> = runs.map(block).chain(actions(&message.buttons)).collect();
    (blocks.len() <= MAX_BLOCKS).then_some(blocks)
}

fn drawable(block: &Block) -> Option<&Table> {
    let Block::Table(table) = block else { return None };
    (table.rows.len() < MAX_ROWS && table.head.len() <= MAX_COLUMNS).then_some(table)
}

fn markdown(body: &Markdown) -> Value {
    json!({"type": "markdown", "text": body.print(&Rich)})
}

fn rich_text(elements: Vec<Value>) -> Value {
    json!({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]})
}

fn table(table: &Table) -> Value {
    let cell = |cell: Option<&Vec<Inline>>| match cell.map(|inlines| elements(inlines, &[], None)) {
        Some(elements) if !elements.is_empty() => rich_text(elements),
        // Slack refuses an empty cell.
        _ => json!({"type": "raw_text", "text": " "}),
    };
    let columns = 0..table.head.len();
    let row = |cells: &Vec<Vec<Inline>>| columns.clone().map(|column| cell(cells.get(column))).collect::<Value>();
    let rows: Value = [&table.head].into_iter().chain(&table.rows).map(row).collect();
    json!({"type": "table", "rows": rows, "column_settings": vec![json!({"is_wrapped": true}); columns.len()]})
}

/// Slack reads no markup in these elements, so their text needs no escapes to notify nobody.
fn elements(inlines: &[Inline], styles: &[&str], link: Option<&str>) -> Vec<Value> {
    let with = |style| [styles, &[style]].concat();
    let words = |text: &str, styles: &[&str]| {
        let mut element = link.map_or(json!({"type": "text"}), |url| json!({"type": "link", "url": url}));
        element["text"] = text.into();
        styles.iter().for_each(|style| element["style"][style] = true.into());
        Vec::from_iter((!text.is_empty()).then_some(element))
    };
    let convert = |inline: &Inline| match inline {
        Inline::Text(text) => words(text, styles),
        Inline::Code(text) => words(text, &with("code")),
        Inline::Styled(Style::Bold, inner) => elements(inner, &with("bold"), link),
        Inline::Styled(Style::Italic, inner) => elements(inner, &with("italic"), link),
        Inline::Styled(Style::Strike, inner) => elements(inner, &with("strike"), link),
        Inline::Link { url, label } => elements(label, styles, Some(url)),
        Inline::Mention { user, .. } => vec![json!({"type": "user", "user_id": user})],
    };
    inlines.iter().flat_map(convert).collect()
}

fn actions(buttons: &[Button]) -> Option<Value> {
    let button = |(index, button): (usize, &Button)| {
        let label = json!({"type": "plain_text", "text": clip(&button.label, MAX_LABEL)});
        json!({"type": "button", "action_id": index.to_string(), "text": label, "value": button.command})
    };
    let elements: Vec<_> = buttons.iter().enumerate().map(button).collect();
    (!elements.is_empty()).then(|| json!({"type": "actions", "elements": elements}))
}

#[cfg(test)]
mod tests {
    use hermes_adapter::{Address, Place};

    use super::*;

    #[test]
    fn buttons_stand_under_the_text_in_either_form() {
        let plain = json!([{"type": "rich_text_section", "elements": [{"type": "text", "text": "rm a"}]}]);
        let button = json!({"type": "button", "action_id": "0", "value": "/deny 7",
            "text": {"type": "plain_text", "text": "拒绝"}});
        for (form, body) in [
            (Form::Rich, json!({"type": "markdown", "text": "`rm a`"})),
            (Form::Plain, json!({"type": "rich_text", "elements": plain})),
        ] {
            let message = Outgoing {
                to: Address { place: Place::chat("C1"), kind: None, handle: None },
                reply_to: None,
                body: Markdown::parse("`rm a`"),
                form,
                buttons: vec![Button { label: "拒绝".into(), command: "/deny 7".into() }],
                key: "1".into(),
            };
            assert_eq!(json!(simple(&message)), json!([body, {"type": "actions", "elements": [button]}]));
        }
    }
}
