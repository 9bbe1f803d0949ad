//! Opening a store for writing: check it, recover what a crash left in its log, and bring it up to date.

use std::{fs::File, path::Path, sync::Arc};

use rusqlite::{Connection, OpenFlags, config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE};

use super::{
    connections::WritingConnection,
    file,
    layout::Layout,
    recent::Layer,
    redo::{self, LogFiles},
    sql::{Database, Tables},
    view::View,
    wal,
    writer::Writer,
};
use crate::{Error, LogDamage, Result, Space};

/// These can only be set while a database is empty. The second lets its file shrink.
const NEW_DATABASE_SETTINGS: &str = "
    PRAGMA page_size = 8192;
    PRAGMA auto_vacuum = INCREMENTAL;
";

/// `synchronous = FULL` syncs the write-ahead log at every commit, and `fullfsync` makes that real on macOS.
/// `secure_delete = FAST` overwrites a deleted row wherever that costs no extra write.
const WRITER_SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = FAST;
    PRAGMA cache_size = -8000;
    PRAGMA wal_autocheckpoint = 500;
    PRAGMA journal_size_limit = 33554432;
";

/// Gives the store's two sides, and the lock that keeps other processes out for as long as it is held.
pub(super) fn open(path: &Path, spaces: &[Space]) -> Result<(Writer, View, File)> {
    let is_new = !path.exists();
    if is_new {
        // SQLite gives its own log and its index the permissions of the database.
        file::open_private(path)?;
    }
    // Without links, so that every name for the database finds the same log and lock.
    let path = &path.canonicalize()?;
    let lock = file::lock(path)?;
    if wal::is_cut_short(path) {
        return Err(Error::Log(LogDamage::WalCutShort));
    }

    // INVARIANT: a store that is refused is not changed. Closing would otherwise move SQLite's own log into it.
    let mut connection = file::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let mut layout = Layout::read(&connection)?;
    if is_new && layout.version.is_none() {
        // Any log is that of a store which has been deleted.
        redo::remove(path)?;
    }
    let mut unfolded = recover(path, &layout)?;
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    if layout.version.is_none() {
        connection.execute_batch(NEW_DATABASE_SETTINGS)?;
    }
    connection.execute_batch(WRITER_SETTINGS)?;
    if layout.version == Some(1) {
        connection = finish_format_1_log(path, connection, &mut layout, &unfolded)?;
        unfolded = Layer::default();
    }
    layout.update(&mut connection, spaces)?;

    let tables = Tables::new(&layout.spaces);
    let view = View::new(path, tables.clone(), unfolded);
    let database = WritingConnection::new(Database::new(connection, tables), Arc::clone(&view.readers));
    Ok((Writer::new(path, database, layout.log), view, lock))
}

/// What the commits that are only in the log have written.
fn recover(path: &Path, layout: &Layout) -> Result<Layer> {
    let recovery = LogFiles::read(path)?.recover(layout);
    if let Some(damage) = recovery.damage {
        return Err(Error::Log(damage));
    }
    if layout.log.is_needed {
        redo::sync(path)?;
    }
    Ok(recovery.unfolded)
}

/// Moves the log's commits into the database. After each step this is still a whole store of format 1.
fn finish_format_1_log(
    path: &Path,
    connection: Connection,
    layout: &mut Layout,
    unfolded: &Layer,
) -> Result<Connection> {
    let mut database = Database::new(connection, Tables::new(&layout.spaces));
    // Applying the same commits again, after a crash just here, changes nothing.
    database.commit(unfolded.changes(), None)?;
    layout.forget_log(&database.connection)?;
    redo::remove(path)?;
    Ok(database.connection)
}
