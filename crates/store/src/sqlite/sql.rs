//! Reading and writing rows in a SQLite database.

use std::{collections::BTreeMap, sync::Arc};

use rusqlite::{
    Connection, OptionalExtension, TransactionBehavior,
    types::{ToSqlOutput, ValueRef},
};

use super::{layout, redo::LogState};
use crate::{Error, Keys, Range, Result, Row, Space, batch::Change};

/// The SQL for every table of one store. It is put together once, and shared by the store's connections.
#[derive(Clone)]
pub(super) struct Tables(Arc<BTreeMap<Space, Statements>>);

struct Statements {
    get: String,
    scan: String,
    scan_reversed: String,
    put: String,
    delete: String,
}

impl Statements {
    const COUNT: usize = 5;

    fn new(space: Space) -> Self {
        let table = space.name();
        let scan = format!(r#"SELECT key, value FROM "{table}" WHERE key >= ?1 AND key < ?2 ORDER BY key"#);
        Self {
            get: format!(r#"SELECT value FROM "{table}" WHERE key = ?1"#),
            scan_reversed: format!("{scan} DESC"),
            scan,
            put: format!(r#"INSERT OR REPLACE INTO "{table}" VALUES (?1, ?2)"#),
            delete: format!(r#"DELETE FROM "{table}" WHERE key = ?1"#),
        }
    }
}

impl Tables {
    pub(super) fn new(spaces: &[Space]) -> Self {
        Self(Arc::new(spaces.iter().map(|space| (*space, Statements::new(*space))).collect()))
    }

    pub(super) fn spaces(&self) -> Vec<Space> {
        self.0.keys().copied().collect()
    }

    /// Refuses a table that the store lacks. A commit to one must not reach the log, which could then not be folded.
    pub(super) fn check(&self, space: Space) -> Result<()> {
        self.statements(space).map(|_| ())
    }

    fn statements(&self, space: Space) -> Result<&Statements> {
        self.0.get(&space).ok_or(Error::NoSuchTable(space))
    }
}

/// One connection to a store's database.
pub(super) struct Database {
    pub(super) connection: Connection,
    tables: Tables,
}

impl Database {
    pub(super) fn new(connection: Connection, tables: Tables) -> Self {
        connection.set_prepared_statement_cache_capacity(Statements::COUNT * tables.0.len());
        Self { connection, tables }
    }

    pub(super) fn get(&self, space: Space, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut statement = self.connection.prepare_cached(&self.tables.statements(space)?.get)?;
        Ok(statement.query_row([bind(space, key)], |row| row.get(0)).optional()?)
    }

    /// The rows in `range` whose keys `is_kept` accepts. The others do not count towards the range's limit.
    pub(super) fn scan(&self, space: Space, range: &Range, mut is_kept: impl FnMut(&[u8]) -> bool) -> Result<Vec<Row>> {
        let statements = self.tables.statements(space)?;
        let sql = if range.reversed { &statements.scan_reversed } else { &statements.scan };
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut cursor = statement.query([bind(space, &range.start), bind(space, range.end())])?;
        let mut rows = Vec::new();
        while rows.len() < range.limit
            && let Some(row) = cursor.next()?
        {
            let key = match space.keys() {
                Keys::Bytes => row.get(0)?,
                Keys::Numbers => row.get::<_, i64>(0)?.to_be_bytes().to_vec(),
            };
            if is_kept(&key) {
                rows.push((key, row.get(1)?));
            }
        }
        Ok(rows)
    }

    pub(super) fn count(&self, space: Space) -> Result<u64> {
        let sql = format!(r#"SELECT count(*) FROM "{}""#, space.name());
        let count: i64 = self.connection.query_row(&sql, [], |row| row.get(0))?;
        Ok(count.unsigned_abs())
    }

    /// Has the connection go on seeing the database as its next read does, unless it has a snapshot already.
    pub(super) fn keep_snapshot(&self) -> Result<()> {
        if self.connection.is_autocommit() {
            self.connection.execute_batch("BEGIN")?;
        }
        Ok(())
    }

    pub(super) fn end_snapshot(&self) -> Result<()> {
        if !self.connection.is_autocommit() {
            self.connection.execute_batch("ROLLBACK")?;
        }
        Ok(())
    }

    /// From now on, the connection sees the database as it is at this moment.
    pub(super) fn freeze(&self) -> Result<()> {
        self.keep_snapshot()?;
        Ok(self.connection.query_row("SELECT count(*) FROM redo", [], |_| Ok(()))?)
    }

    /// Makes the changes in one transaction, which is quickest if those to each space come together.
    pub(super) fn commit<'a>(
        &mut self,
        changes: impl Iterator<Item = Change<'a>>,
        log_state: Option<LogState>,
    ) -> Result<()> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut changes = changes.peekable();
        while let Some(&(space, ..)) = changes.peek() {
            let statements = self.tables.statements(space)?;
            let mut put = transaction.prepare_cached(&statements.put)?;
            let mut delete = transaction.prepare_cached(&statements.delete)?;
            while let Some((_, key, value)) = changes.next_if(|(next, ..)| *next == space) {
                match value {
                    Some(value) => put.execute((bind(space, key), value))?,
                    None => delete.execute([bind(space, key)])?,
                };
            }
        }
        if let Some(state) = log_state {
            layout::write_log_state(&transaction, state)?;
        }
        Ok(transaction.commit()?)
    }
}

/// A key, or one end of a range, as its table's key column holds it.
fn bind(space: Space, key: &[u8]) -> ToSqlOutput<'_> {
    ToSqlOutput::Borrowed(match space.keys() {
        Keys::Bytes => ValueRef::Blob(key),
        Keys::Numbers => {
            // The end of a range can have any length. It becomes the lowest number whose eight bytes are not below it.
            let padded = std::array::from_fn(|index| key.get(index).copied().unwrap_or(0));
            let number = u64::from_be_bytes(padded).saturating_add((key.len() > padded.len()).into());
            ValueRef::Integer(number.try_into().unwrap_or(i64::MAX))
        }
    })
}
