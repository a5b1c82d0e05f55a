//! Converts between SQLite's values and placeholders, in which queries are written, and PostgreSQL's.

use std::fmt::{Display, Write};

use anyhow::{Result, bail};
use rusqlite::types::{FromSql, ToSqlOutput, ValueRef};
use tokio_postgres::{
    Row,
    row::RowIndex,
    types::{self, Type},
};

pub(super) type Parameter = Box<dyn types::ToSql + Send + Sync>;

/// Numbers each `?` as SQLite does, and spells it as PostgreSQL does. No query has a `?` in a string.
pub(super) fn with_dollar_placeholders(sql: &str) -> String {
    let mut pieces = sql.split('?');
    let mut result = pieces.next().unwrap_or_default().to_owned();
    let mut highest = 0;
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = piece.strip_suffix(rest).and_then(|digits| digits.parse().ok()).unwrap_or(highest + 1);
        highest = highest.max(number);
        let _ = write!(result, "${number}{rest}");
    }
    result
}

/// Gives a value the type that the statement wants in its place.
pub(super) fn parameter(value: &dyn rusqlite::ToSql, wanted: &Type) -> Result<Parameter> {
    let output = value.to_sql()?;
    let value = match &output {
        ToSqlOutput::Borrowed(value) => *value,
        ToSqlOutput::Owned(value) => value.into(),
        _ => bail!("a parameter has no plain value"),
    };
    Ok(match *wanted {
        Type::BOOL => Box::new(Option::<bool>::column_result(value)?),
        Type::INT8 => Box::new(Option::<i64>::column_result(value)?),
        Type::INT4 => Box::new(Option::<i32>::column_result(value)?),
        Type::FLOAT8 => Box::new(Option::<f64>::column_result(value)?),
        _ => Box::new(value.as_str_or_null()?.map(storable)),
    })
}

/// PostgreSQL's text cannot hold a NUL. Within JSON a NUL is escaped, and so stays as it is.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

pub(crate) fn of_column(row: &Row, column: impl RowIndex + Display) -> Result<ValueRef<'_>> {
    Ok(row.try_get::<_, AnyValue<'_>>(column)?.0)
}

struct AnyValue<'a>(ValueRef<'a>);

type DecodeError = Box<dyn std::error::Error + Sync + Send>;

impl<'a> types::FromSql<'a> for AnyValue<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, DecodeError> {
        Ok(Self(match *kind {
            Type::BOOL => ValueRef::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT8 => ValueRef::Integer(i64::from_sql(kind, raw)?),
            Type::INT4 => ValueRef::Integer(i32::from_sql(kind, raw)?.into()),
            Type::FLOAT8 => ValueRef::Real(f64::from_sql(kind, raw)?),
            _ => ValueRef::Text(raw),
        }))
    }

    fn from_sql_null(_: &Type) -> Result<Self, DecodeError> {
        Ok(Self(ValueRef::Null))
    }

    fn accepts(kind: &Type) -> bool {
        [Type::BOOL, Type::INT8, Type::INT4, Type::FLOAT8].contains(kind) || <&str>::accepts(kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_placeholder_follows_the_highest_before_it() {
        assert_eq!(with_dollar_placeholders("a = ? OR b IN (?3, ?1) OR c = ?"), "a = $1 OR b IN ($3, $1) OR c = $4");
    }
}
