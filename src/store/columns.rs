//! Converts between our types and the values of columns.

use hermes_base::clock;
use hermes_types::ChatRef;
use rusqlite::{
    ToSql,
    types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};

/// A `LIMIT` for a query that needs only its `OFFSET`. SQLite takes no offset without a limit.
pub(crate) const NO_LIMIT: i64 = i64::MAX / 2;

pub(crate) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let text = serde_json::to_string(&self.0);
        text.map(Into::into).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = value.as_str_or_null()?.unwrap_or("null");
        serde_json::from_str(text).map(Json).map_err(|error| FromSqlError::Other(error.into()))
    }
}

/// Spells `text` as it appears inside a JSON string.
pub(crate) fn within_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default().to_owned()
}

pub(crate) fn now() -> i64 {
    clock::now().as_millisecond()
}

pub(crate) fn days_ago(days: i64) -> i64 {
    now() - days * 24 * 60 * 60 * 1000
}

/// The values of the columns `bot`, `chat` and `thread`.
pub(crate) fn chat_columns(chat: &ChatRef) -> (&str, &str, &str) {
    (chat.bot.as_str(), chat.place.chat.as_str(), chat.place.thread.as_ref().map_or("", |thread| thread.as_str()))
}
