//! The store as its readers see it: the database, with the recent rows over it.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use parking_lot::RwLock;

use super::{
    cache::Cache,
    connections::Readers,
    headroom::Headroom,
    recent::{Layer, Recent},
    sql::Tables,
};
use crate::{Range, Result, Row, Space};

/// A scan that steps over this many deleted rows asks for them to be folded away. One that takes from the head of a
/// long queue would otherwise get slower with each row taken.
const MOST_DELETED_ROWS: usize = 100;

pub(super) struct View {
    pub(super) recent: RwLock<Recent>,
    pub(super) cache: Cache,
    pub(super) tables: Tables,
    /// Set by a scan that met too many deleted rows.
    pub(super) wants_fold: AtomicBool,
    pub(super) readers: Arc<Readers>,
    pub(super) headroom: Headroom,
}

impl View {
    pub(super) fn new(path: &Path, tables: Tables, unfolded: Layer) -> Self {
        let recent = RwLock::new(Recent { newer: unfolded, ..Recent::default() });
        Self {
            recent,
            cache: Cache::default(),
            readers: Arc::new(Readers::new(path, tables.clone())),
            tables,
            wants_fold: AtomicBool::new(false),
            headroom: Headroom::default(),
        }
    }

    pub(super) fn get(&self, space: Space, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.cache.get(space, key, || {
            if let Some(latest) = self.recent.read().get(space, key) {
                return Ok(latest.cloned());
            }
            self.readers.read(|reader| reader.get(space, key))
        })
    }

    pub(super) fn scan(&self, space: Space, range: &Range) -> Result<Vec<Row>> {
        // Held throughout, so that both are read as they were at one moment.
        let recent = self.recent.read();
        let mut skipped = 0;
        let mut is_kept = |key: &[u8]| {
            let is_deleted = recent.is_deleted(space, key);
            skipped += usize::from(is_deleted);
            !is_deleted
        };
        let stored = self.readers.read(|reader| reader.scan(space, range, &mut is_kept))?;
        let rows = recent.scan(space, range, stored, is_kept);
        if skipped >= MOST_DELETED_ROWS {
            self.wants_fold.store(true, Relaxed);
        }
        Ok(rows)
    }

    /// Counting reads a whole table. It uses a connection of its own, and holds no lock that a commit needs meanwhile.
    pub(super) fn count(&self, space: Space) -> Result<u64> {
        let snapshot = self.readers.open()?;
        let changed = {
            let recent = self.recent.read();
            snapshot.freeze()?;
            recent.keys(space)
        };
        let mut count = snapshot.count(space)?;
        for (key, exists) in changed {
            let was_counted = snapshot.get(space, &key)?.is_some();
            count = count + u64::from(exists) - u64::from(was_counted);
        }
        Ok(count)
    }
}
