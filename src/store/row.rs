//! A query's parameters and rows, as both databases take and give them. Values have SQLite's five types.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{
    ToSql,
    types::{FromSql, ValueRef},
};
use serde::de::DeserializeOwned;

use crate::{columns::Json, postgres};

pub(crate) enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

/// A column's position or name.
pub(crate) trait Column: rusqlite::RowIndex + tokio_postgres::row::RowIndex + std::fmt::Display + Copy {}

impl Column for usize {}
impl Column for &str {}

impl Row<'_> {
    pub(crate) fn value(&self, column: impl Column) -> Result<ValueRef<'_>> {
        match self {
            Self::Sqlite(row) => Ok(row.get_ref(column)?),
            Self::Postgres(row) => postgres::values::of_column(row, column),
        }
    }

    /// A column that may be null is read as an `Option`.
    pub(crate) fn get<T: FromSql>(&self, column: impl Column) -> Result<T> {
        T::column_result(self.value(column)?).with_context(|| format!("cannot read the column {column}"))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, column: impl Column) -> Result<T> {
        self.get(column).map(|Json(value)| value)
    }

    pub(crate) fn time(&self, column: impl Column) -> Result<Timestamp> {
        self.optional_time(column).map(Option::unwrap_or_default)
    }

    pub(crate) fn optional_time(&self, column: impl Column) -> Result<Option<Timestamp>> {
        Ok(self.get::<Option<i64>>(column)?.and_then(|millis| Timestamp::from_millisecond(millis).ok()))
    }

    pub(crate) fn pair<A: FromSql, B: FromSql>(&self) -> Result<(A, B)> {
        Ok((self.get(0)?, self.get(1)?))
    }

    pub(crate) fn triple<A: FromSql, B: FromSql, C: FromSql>(&self) -> Result<(A, B, C)> {
        Ok((self.get(0)?, self.get(1)?, self.get(2)?))
    }
}

/// The values of a statement's `?` and `?1`: a tuple, `[value]`, `[]` or a slice.
pub(crate) trait Params {
    fn values(&self) -> Vec<&dyn ToSql>;
}

impl Params for [&dyn ToSql; 0] {
    fn values(&self) -> Vec<&dyn ToSql> {
        Vec::new()
    }
}

impl<T: ToSql> Params for [T; 1] {
    fn values(&self) -> Vec<&dyn ToSql> {
        vec![&self[0]]
    }
}

impl<T: ToSql> Params for &[T] {
    fn values(&self) -> Vec<&dyn ToSql> {
        self.iter().map(|value| value as &dyn ToSql).collect()
    }
}

/// Implements [`Params`] for the tuple of these types, and for each shorter one down to a pair.
macro_rules! tuples {
    ($last:ident) => {};
    ($first:ident $($rest:ident)+) => {
        impl<$first: ToSql, $($rest: ToSql),+> Params for ($first, $($rest),+) {
            #[expect(non_snake_case, reason = "each field is named after its type")]
            fn values(&self) -> Vec<&dyn ToSql> {
                let ($first, $($rest),+) = self;
                vec![$first, $($rest),+]
            }
        }
        tuples!($($rest)+);
    };
}
tuples!(A B C D E F G H I J K L);
