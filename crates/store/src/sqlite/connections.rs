//! The connections to an open store's database: a pool of readers, and the one that writes.
//!
//! Beginning and ending a read transaction takes two system calls, which cost more than the read. So a reader keeps its
//! snapshot from one read to the next, until the database is written to.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{
    file,
    sql::{Database, Tables},
};
use crate::Result;

pub(super) struct Readers {
    path: PathBuf,
    tables: Tables,
    pool: Mutex<Pool>,
}

// INVARIANT: an idle reader has a snapshot only if that is the database as it is now.
#[derive(Default)]
struct Pool {
    idle: Vec<Database>,
    is_writing: bool,
    /// Counts the beginnings and the ends of writes.
    generation: u64,
}

impl Readers {
    pub(super) fn new(path: &Path, tables: Tables) -> Self {
        Self { path: path.to_owned(), tables, pool: Mutex::default() }
    }

    /// A connection that is not in the pool.
    pub(super) fn open(&self) -> Result<Database> {
        Ok(Database::new(file::open_reader(&self.path)?, self.tables.clone()))
    }

    pub(super) fn close(&self) {
        self.pool.lock().idle.clear();
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        let mut pool = self.pool.lock();
        let idle = pool.idle.pop();
        let generation = pool.generation;
        let may_keep_snapshot = !pool.is_writing;
        drop(pool);

        let reader = match idle {
            Some(reader) => reader,
            None => self.open()?,
        };
        if may_keep_snapshot {
            reader.keep_snapshot()?;
        }
        let result = read(&reader)?;

        let mut pool = self.pool.lock();
        if pool.generation == generation || reader.end_snapshot().is_ok() {
            pool.idle.push(reader);
        }
        Ok(result)
    }

    /// Ends the snapshots, which would also keep SQLite from emptying its own log.
    fn set_writing(&self, is_writing: bool) {
        let mut pool = self.pool.lock();
        pool.is_writing = is_writing;
        pool.generation += 1;
        pool.idle.retain(|reader| reader.end_snapshot().is_ok());
    }
}

/// The connection that writes. Clones share it.
#[derive(Clone)]
pub(super) struct WritingConnection {
    database: Arc<Mutex<Database>>,
    readers: Arc<Readers>,
}

impl WritingConnection {
    pub(super) fn new(database: Database, readers: Arc<Readers>) -> Self {
        Self { database: Arc::new(Mutex::new(database)), readers }
    }

    /// Waits for the connection. Readers see what `work` has written as soon as it is committed.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Database) -> T) -> T {
        let mut database = self.database.lock();
        self.readers.set_writing(true);
        let result = work(&mut database);
        self.readers.set_writing(false);
        result
    }
}
