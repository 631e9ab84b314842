//! A SQLite file whose tables and columns come and go by version.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use crate::error::{Error, Result};
use crate::trace::Span;

pub(super) struct Database(Connection);

/// A row, whose missing columns read as NULL.
pub(super) struct Row<'a> {
    row: &'a rusqlite::Row<'a>,
    table: &'a str,
    columns: &'a HashMap<String, usize>,
}

impl Database {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map(Self)
            .map_err(damaged)
    }

    /// Views do not count: one could run for ever.
    pub(super) fn has(&self, table: &str) -> Result<bool> {
        let query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?1";
        self.0
            .prepare_cached(query)
            .and_then(|mut query| query.exists([table]))
            .map_err(damaged)
    }

    pub(super) fn count(&self, table: &str) -> Result<u64> {
        if !self.has(table)? {
            return Ok(0);
        }
        self.0
            .query_row(&format!("SELECT count(*) FROM {table}"), [], |row| {
                row.get(0)
            })
            .map_err(damaged)
    }

    /// Visits each row of the table, if there is such a table.
    pub(super) fn each(
        &self,
        table: &str,
        mut visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        if !self.has(table)? {
            return Ok(());
        }
        let mut query = self
            .0
            .prepare(&format!("SELECT * FROM {table}"))
            .map_err(damaged)?;
        let columns = self.columns(table).map_err(damaged)?;
        let mut rows = query.query([]).map_err(damaged)?;
        while let Some(row) = rows.next().map_err(damaged)? {
            visit(&Row {
                row,
                table,
                columns: &columns,
            })?;
        }
        Ok(())
    }

    /// Not from the statement, whose names rusqlite panics on where they are not UTF-8.
    fn columns(&self, table: &str) -> rusqlite::Result<HashMap<String, usize>> {
        let mut query = self
            .0
            .prepare("SELECT name, cid FROM pragma_table_xinfo(?1)")?;
        let column =
            |row: &rusqlite::Row<'_>| Ok((text(row.get_ref(0)?).unwrap_or_default(), row.get(1)?));
        query.query_map([table], column)?.collect()
    }

    /// One entry of `StringIds`. The others, which hold the user's environment, are never read.
    pub(super) fn string(&self, id: i64) -> Result<Option<String>> {
        if !self.has("StringIds")? {
            return Ok(None);
        }
        let mut query = self
            .0
            .prepare_cached("SELECT value FROM StringIds WHERE id = ?1")
            .map_err(damaged)?;
        let found = query
            .query_row([id], |row| Ok(text(row.get_ref(0)?)))
            .optional();
        found.map(Option::flatten).map_err(damaged)
    }
}

impl Row<'_> {
    fn value(&self, column: &str) -> Option<ValueRef<'_>> {
        self.row.get_ref(*self.columns.get(column)?).ok()
    }

    pub(super) fn get<T: TryFrom<i64>>(&self, column: &str) -> Option<T> {
        self.value(column)?.as_i64().ok()?.try_into().ok()
    }

    pub(super) fn needed<T: TryFrom<i64>>(&self, column: &str) -> Result<T> {
        self.get(column)
            .ok_or_else(|| damaged(format!("a row of {} has no usable `{column}`", self.table)))
    }

    pub(super) fn text(&self, column: &str) -> Option<String> {
        text(self.value(column)?)
    }

    pub(super) fn span(&self) -> Result<Span> {
        let (start, end): (i64, i64) = (self.needed("start")?, self.needed("end")?);
        Ok(Span {
            start,
            duration: end.saturating_sub(start),
        })
    }
}

fn text(value: ValueRef<'_>) -> Option<String> {
    Some(String::from_utf8_lossy(value.as_bytes().ok()?).into_owned())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::unusable(
        format!("its database is damaged: {cause}"),
        "export it again with:\n  nsys export --type sqlite --force-overwrite true report.nsys-rep",
    )
}
