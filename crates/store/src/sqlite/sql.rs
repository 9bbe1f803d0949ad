//! The statements.

use std::sync::LazyLock;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, types::ValueRef};

use crate::{Error, FORMAT_VERSION, Range, Result, Row, Space, batch::Change, space::Keys};

/// "STPW", in the database's header.
const APPLICATION_ID: u32 = 0x5354_5057;

struct Statements {
    get: String,
    scan: String,
    scan_reversed: String,
    put: String,
    delete: String,
}

fn statements(space: Space) -> &'static Statements {
    static ALL: LazyLock<Vec<Statements>> = LazyLock::new(|| {
        let of = |table: &str| {
            let scan = format!("SELECT key, value FROM {table} WHERE key >= ?1 AND key < ?2 ORDER BY key");
            Statements {
                get: format!("SELECT value FROM {table} WHERE key = ?1"),
                scan_reversed: format!("{scan} DESC"),
                scan,
                put: format!("INSERT OR REPLACE INTO {table} VALUES (?1, ?2)"),
                delete: format!("DELETE FROM {table} WHERE key = ?1"),
            }
        };
        Space::ALL.iter().map(|space| of(space.name())).collect()
    });
    &ALL[space as usize]
}

/// Makes room for every statement in the connection's cache.
pub(super) fn prepare(connection: &Connection) {
    connection.set_prepared_statement_cache_capacity(5 * Space::ALL.len());
}

/// The store's format version, or `None` if the database is empty.
pub(super) fn format_version(connection: &Connection) -> Result<Option<u32>> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i64, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(None),
        (id, version, _) if id == i64::from(APPLICATION_ID) => u32::try_from(version).map(Some).or(Err(Error::Foreign)),
        _ => Err(Error::Foreign),
    }
}

pub(super) fn create(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction()?;
    for space in Space::ALL {
        let columns = match space.keys() {
            Keys::Bytes => "(key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
            Keys::Numbers => "(key INTEGER PRIMARY KEY, value BLOB NOT NULL)",
        };
        transaction.execute_batch(&format!("CREATE TABLE {} {columns}", space.name()))?;
    }
    transaction.execute_batch(&format!("CREATE TABLE redo AS SELECT {} AS first_unfolded", super::redo::UNUSED))?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
    Ok(transaction.commit()?)
}

pub(super) fn get(connection: &Connection, space: Space, key: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut statement = connection.prepare_cached(&statements(space).get)?;
    Ok(statement.query_row([bind(space, key)], |row| row.get(0)).optional()?)
}

/// Rows whose keys `is_kept` refuses do not count towards the range's limit.
pub(super) fn scan(
    connection: &Connection,
    space: Space,
    range: &Range,
    mut is_kept: impl FnMut(&[u8]) -> bool,
) -> Result<Vec<Row>> {
    let statements = statements(space);
    let sql = if range.reversed { &statements.scan_reversed } else { &statements.scan };
    let mut statement = connection.prepare_cached(sql)?;
    let rows = statement.query_map([bind(space, &range.start), bind(space, range.end())], |row| {
        let key = match row.get_ref(0)? {
            ValueRef::Integer(number) => number.to_be_bytes().to_vec(),
            bytes => bytes.as_blob()?.to_vec(),
        };
        is_kept(&key).then(|| Ok((key, row.get(1)?))).transpose()
    })?;
    Ok(rows.filter_map(rusqlite::Result::transpose).take(range.limit).collect::<rusqlite::Result<_>>()?)
}

pub(super) fn count(connection: &Connection, space: Space) -> Result<u64> {
    let count: i64 = connection.query_row(&format!("SELECT count(*) FROM {}", space.name()), [], |row| row.get(0))?;
    Ok(count.unsigned_abs())
}

/// The serial number of the first commit in the redo log that the database lacks.
pub(super) fn first_unfolded(connection: &Connection) -> Result<i64> {
    Ok(connection.query_row("SELECT first_unfolded FROM redo", [], |row| row.get(0))?)
}

/// Makes the changes in one transaction, which is quickest if those to each space come together.
pub(super) fn commit<'a>(
    connection: &mut Connection,
    changes: impl Iterator<Item = Change<'a>>,
    first_unfolded: Option<i64>,
) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut changes = changes.peekable();
    while let Some(&(space, ..)) = changes.peek() {
        let mut put = transaction.prepare_cached(&statements(space).put)?;
        let mut delete = transaction.prepare_cached(&statements(space).delete)?;
        while let Some((_, key, value)) = changes.next_if(|(next, ..)| *next == space) {
            match value {
                Some(value) => put.execute((bind(space, key), value))?,
                None => delete.execute([bind(space, key)])?,
            };
        }
    }
    if let Some(serial) = first_unfolded {
        transaction.execute("UPDATE redo SET first_unfolded = ?1", [serial])?;
    }
    Ok(transaction.commit()?)
}

/// A key, or one end of a range, as its table's key column holds it.
fn bind(space: Space, key: &[u8]) -> ValueRef<'_> {
    match space.keys() {
        Keys::Bytes => ValueRef::Blob(key),
        Keys::Numbers => {
            // The lowest number whose eight bytes are not below `key`.
            let padded = std::array::from_fn(|index| key.get(index).copied().unwrap_or(0));
            let number = u64::from_be_bytes(padded).saturating_add((key.len() > padded.len()).into());
            ValueRef::Integer(number.try_into().unwrap_or(i64::MAX))
        }
    }
}
