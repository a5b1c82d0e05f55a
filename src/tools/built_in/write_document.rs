//! `write_document`: makes a Word, Excel, CSV or Markdown file in the scope's own folder, which goes out with the answer.
//!
//! It takes a name and no path, and replaces no file, so it needs no approval.

use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use hermes_access::Toolset;
use hermes_base::{safe_name, secrets};
use hermes_media::{
    MediaServices, folder,
    requests::{NewDocument, NewSheet, Response, SheetContent},
};
use hermes_types::ToolOutput;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    attach::written,
    built_in::typed::BuiltIn,
    input_file::InputFiles,
    tool::{Context, Loading, ToolInfo, mark_untrusted},
};

const MAX_SHEETS: usize = 50;

pub(crate) struct WriteDocument {
    pub files: InputFiles,
    pub media: Arc<MediaServices>,
}

#[derive(Deserialize)]
pub(crate) struct Arguments {
    name: String,
    content: Option<String>,
    #[serde(default)]
    sheets: Vec<Sheet>,
    source: Option<String>,
    header_row: Option<u32>,
}

#[derive(Deserialize)]
struct Sheet {
    name: Option<String>,
    #[serde(default)]
    rows: Vec<Vec<Value>>,
    sql: Option<String>,
}

impl BuiltIn for WriteDocument {
    type Arguments = Arguments;

    fn info() -> ToolInfo {
        let description = "Create a Word, Excel, CSV or Markdown file, which is sent with your answer. `name` ends in \
            .docx, .xlsx, .csv or .md; to correct a file, write it again under that name. For docx and md, give \
            `content` in Markdown. For xlsx and csv, give `sheets` (csv has one). A sheet has either `rows`, the first \
            of which is the header, or `sql`, whose whole result it gets: a query over the file `source`, as for \
            query_table. Cells such as 1,234.50, ¥80, 7% and 2026-12-01 become numbers and dates, and ids stay text. \
            There are no formulas: write the values.";
        let sheet = json!({
            "type": "object",
            "properties": {
                "name": {"type": "string"},
                "rows": {"type": "array", "items": {"type": "array", "items": {"type": "string"}}},
                "sql": {"type": "string"},
            },
        });
        let schema = json!({
            "type": "object",
            "properties": {
                "name": {"type": "string"},
                "content": {"type": "string"},
                "sheets": {"type": "array", "items": sheet},
                "source": {"type": "string"},
                "header_row": {"type": "integer"},
            },
            "required": ["name"],
        });
        ToolInfo {
            loading: Loading::Deferred("send Word, Excel, CSV, Markdown"),
            // Only the results in a turn's own history are sent.
            in_subagents: false,
            ..ToolInfo::new("write_document", Toolset::Documents, description, schema)
        }
    }

    async fn run(&self, arguments: Arguments, cx: &Context<'_>) -> Result<ToolOutput> {
        let name = safe_name(&secrets::redact(&arguments.name));
        let scope = self.files.shells.files(cx.caller);
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase();
        let document = match extension.as_str() {
            "md" => None,
            "docx" => Some(NewDocument::Docx(arguments.markdown()?)),
            "xlsx" => Some(NewDocument::Xlsx(arguments.sheets()?)),
            "csv" => {
                let only = <[_; 1]>::try_from(arguments.sheets()?).ok();
                let [sheet] = only.context("a CSV file has one sheet; write an .xlsx file, or one file for each")?;
                Some(NewDocument::Csv(sheet))
            }
            _ => bail!("`name` must end in .docx, .xlsx, .csv or .md; no other kind can be written"),
        };
        let Response { text: remarks, bytes } = match document {
            None => Response { text: String::new(), bytes: arguments.markdown()?.into() },
            Some(document) => {
                let source = match arguments.source() {
                    Some(source) => Some(self.files.find(source, cx.caller).await?),
                    None => None,
                };
                let written = self.media.write(&document, source.as_ref().map(|it| it.path()), &scope).await;
                written.map_err(|error| anyhow!(mark_untrusted("Nothing was written", &format!("{error:#}"))))?
            }
        };

        let path = folder::save(scope.join(folder::CREATED), &name, bytes).await?;
        let is_at_front_end = cx.caller.origin.as_ref().is_some_and(|chat| chat.bot.is_front_end());
        let has_no_chat = is_at_front_end && !cx.caller.is_job() && !cx.caller.is_in_dashboard();
        let mut result = match has_no_chat {
            true => format!("Written: {}\nGive the person this path. The file is kept for a week.", path.display()),
            false => {
                format!("{}\nNothing more is needed. Call it {name}, without its path.", written::first_line(&path))
            }
        };
        if !remarks.is_empty() {
            result.extend(["\n", &mark_untrusted("On its content", &remarks)]);
        }
        Ok(result.into())
    }
}

impl Arguments {
    fn markdown(&self) -> Result<String> {
        ensure!(self.sheets.is_empty(), "this kind of file has no `sheets`; put tables into `content`, in Markdown");
        let content = self.content.as_deref().filter(|content| !content.trim().is_empty());
        Ok(secrets::redact(content.context("give the text in `content`, in Markdown")?).into_owned())
    }

    fn sheets(&self) -> Result<Vec<NewSheet>> {
        ensure!(
            !self.sheets.is_empty() && self.content.as_deref().is_none_or(str::is_empty),
            r#"this kind of file takes no `content`, but `sheets`, such as [{{"rows": [["Item", "Price"], ["Tea", "3.50"]]}}]"#
        );
        ensure!(self.sheets.len() <= MAX_SHEETS, "a file has at most {MAX_SHEETS} sheets; write it in parts");
        let new_sheet = |sheet: &Sheet| {
            let content = match (sheet.sql(), &sheet.rows[..]) {
                (None, [_, ..]) => {
                    SheetContent::Rows(sheet.rows.iter().map(|row| row.iter().map(cell).collect()).collect())
                }
                (Some(sql), []) => {
                    ensure!(self.source().is_some(), "give the path of the file that `sql` is over in `source`");
                    SheetContent::Query { sql: secrets::redact(sql).into_owned(), header_row: self.header_row }
                }
                _ => bail!("give each sheet either `rows` or `sql`"),
            };
            Ok(NewSheet { name: sheet.name.as_deref().map(|name| secrets::redact(name).into_owned()), content })
        };
        self.sheets.iter().map(new_sheet).collect()
    }

    /// The file that the queries are over, if there are any.
    fn source(&self) -> Option<&str> {
        let has_queries = self.sheets.iter().any(|sheet| sheet.sql().is_some());
        self.source.as_deref().filter(|source| has_queries && !source.trim().is_empty())
    }
}

impl Sheet {
    /// Some models fill each argument that they do not need with an empty text.
    fn sql(&self) -> Option<&str> {
        self.sql.as_deref().filter(|sql| !sql.trim().is_empty())
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => secrets::redact(text).into_owned(),
        other => secrets::redact(&other.to_string()).into_owned(),
    }
}
