//! Where Stepwell keeps records, checkpoints, history and messages: ordered tables with gets, scans and one atomic,
//! durable write.
//!
//! The store makes no decisions and does not know what a row means. Its users declare their own typed [`Table`]s, and
//! keep their own indexes, so a database needs no more SQL than the few methods of [`Backend`].
//!
//! [`Store`] reads, and commits a [`Batch`].

mod backend;
mod batch;
mod error;
mod key;
mod migration;
mod postgres;
mod record;
mod space;
mod sqlite;
mod table;

use std::{path::Path, sync::Arc};

pub use backend::{Backend, Range, Row, Sharing};
pub use batch::{Batch, Guard, Write};
pub use error::{Error, Result};
pub use key::{Key, PrefixOf};
pub use record::{Blob, Record};
pub use space::Space;
pub use table::{Scan, Table};

/// The version of everything stored: the tables, their keys, and the packed form of every type in them.
pub const FORMAT_VERSION: u32 = 1;

/// A handle to an open store. Clones share it.
#[derive(Clone)]
pub struct Store(Arc<dyn Backend>);

impl Store {
    /// Opens the SQLite store at `path`, or creates it. Only one process at a time can have it open.
    pub fn sqlite(path: &Path) -> Result<Self> {
        sqlite::Sqlite::open(path).map(Self::new)
    }

    /// Opens the PostgreSQL store at a `postgres://` URL, or creates it. Any number of processes can share it.
    pub async fn postgres(url: &str) -> Result<Self> {
        postgres::Postgres::open(url).await.map(Self::new)
    }

    /// Copies the SQLite store at `source`, which may be in use, to the new file `target`.
    pub fn back_up_sqlite(source: &Path, target: &Path) -> Result<()> {
        sqlite::back_up(source, target)
    }

    /// A new store that ends with the process.
    pub fn memory() -> Result<Self> {
        sqlite::Memory::new().map(Self::new)
    }

    /// A store on any backend.
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self(Arc::new(backend))
    }

    /// The untyped rows underneath.
    pub fn backend(&self) -> &dyn Backend {
        &*self.0
    }

    /// What is needed to share it with other processes, if it can be shared.
    pub fn sharing(&self) -> Option<&dyn Sharing> {
        self.0.sharing()
    }

    /// The record at `key`.
    pub async fn get<K: Key, R: Record>(&self, table: Table<K, R>, key: &K) -> Result<Option<R>> {
        Ok(self.watch(table, key).await?.0)
    }

    /// The records at `keys`, in the same order.
    pub async fn get_many<K: Key, R: Record>(&self, table: Table<K, R>, keys: &[K]) -> Result<Vec<Option<R>>> {
        let keys: Vec<_> = keys.iter().map(Key::to_bytes).collect();
        let found = self.0.get(table.space(), &keys).await?;
        found.into_iter().map(|bytes| bytes.as_deref().map(record::decode).transpose()).collect()
    }

    /// The record at `key`, and a guard with which a batch can [`require`](Batch::require) that it has not changed.
    pub async fn watch<K: Key, R: Record>(&self, table: Table<K, R>, key: &K) -> Result<(Option<R>, Guard)> {
        let (space, key) = (table.space(), key.to_bytes());
        let value = self.0.get(space, std::slice::from_ref(&key)).await?.pop().flatten();
        Ok((value.as_deref().map(record::decode).transpose()?, Guard { space, key, value }))
    }

    /// The rows that `scan` selects, in its order.
    pub async fn scan<K: Key, R: Record>(&self, scan: Scan<K, R>) -> Result<Vec<(K, R)>> {
        let rows = self.0.scan(scan.table.space(), &scan.range).await?;
        rows.into_iter().map(|(key, value)| Ok((K::from_bytes(&key)?, record::decode(&value)?))).collect()
    }

    /// The keys that `scan` selects. Only a few values are in memory at a time, however many there are.
    pub async fn keys<K: Key, R>(&self, mut scan: Scan<K, R>) -> Result<Vec<K>> {
        const PAGE: usize = 64;
        let mut keys = Vec::new();
        loop {
            let rows =
                self.0.scan(scan.table.space(), &Range { limit: PAGE, reversed: false, ..scan.range.clone() }).await?;
            for (key, _) in &rows {
                keys.push(K::from_bytes(key)?);
            }
            match keys.last() {
                Some(last) if rows.len() == PAGE => scan = scan.after(last),
                _ => return Ok(keys),
            }
        }
    }

    /// Applies all of `batch` or none of it, and returns once that is on disk.
    pub async fn commit(&self, batch: Batch) -> Result<()> {
        self.0.commit(batch).await
    }

    /// Leaves a SQLite store as one whole file, which takes no more commits. Dropping the last handle does that too.
    pub async fn close(&self) -> Result<()> {
        self.0.close().await
    }
}
