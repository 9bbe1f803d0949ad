//! The SQLite backend.
//!
//! Most rows of a running execution are replaced or deleted within milliseconds, and writing each version into a B-tree
//! would cost several pages. So a commit to a file only appends to the [`redo`] log and changes the [`recent`] rows in
//! memory. The [`writer`] *folds* them in the background, a few megabytes at a time: it writes their net effect to the
//! database. Readers see both through the [`view`].

mod backup;
mod cache;
mod connections;
mod file;
mod headroom;
mod layout;
mod opening;
mod recent;
mod redo;
mod room;
mod sql;
mod view;
mod wal;
mod writer;

use std::{fs::File, path::Path, sync::Arc};

use parking_lot::Mutex;
use rusqlite::ErrorCode;

pub use self::backup::{back_up, salvage};
use self::{view::View, writer::Writer};
use crate::{Backend, Batch, Error, Range, Result, Row, Space};

/// A store in a SQLite file. Only one process at a time can have it open.
pub struct Sqlite(Arc<OpenStore>);

struct OpenStore {
    /// Absent once it is closed.
    writer: Mutex<Option<Writer>>,
    view: View,
    _lock: File,
}

impl Sqlite {
    /// Opens the store at `path`, or creates it, and adds those of `spaces` that it lacks.
    pub fn open(path: &Path, spaces: &[Space]) -> Result<Self> {
        let (writer, view, lock) = opening::open(path, spaces)?;
        Ok(Self(Arc::new(OpenStore { writer: Mutex::new(Some(writer)), view, _lock: lock })))
    }

    /// Every table that the store has, with those that another release added.
    pub fn spaces(&self) -> Vec<Space> {
        self.0.view.tables.spaces()
    }

    async fn on_a_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&OpenStore) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let open = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || work(&open)).await.map_err(|error| Error::Unavailable(error.to_string()))?
    }
}

/// Gets and scans run on the caller's thread: they take microseconds, which is less than handing them to another.
#[async_trait::async_trait]
impl Backend for Sqlite {
    async fn get(&self, space: Space, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>> {
        keys.iter().map(|key| self.0.view.get(space, key)).collect()
    }

    async fn scan(&self, space: Space, range: &Range) -> Result<Vec<Row>> {
        self.0.view.scan(space, range)
    }

    async fn count(&self, space: Space) -> Result<u64> {
        self.on_a_thread(move |open| open.view.count(space)).await
    }

    async fn commit(&self, batch: Batch) -> Result<()> {
        self.on_a_thread(move |open| open.write(|writer, view| writer.commit(view, batch))).await
    }

    async fn catch_up(&self) {
        self.0.view.headroom.until_a_large_commit_fits().await;
    }

    async fn shrink(&self) -> Result<()> {
        let mut has_more = self.on_a_thread(|open| open.write(Writer::is_worth_shrinking)).await?;
        while has_more {
            has_more = self.on_a_thread(|open| open.write(|writer, _| writer.shrink_a_little())).await?;
        }
        Ok(())
    }

    async fn erase_deleted(&self) -> Result<()> {
        self.on_a_thread(|open| open.write(Writer::drop_redo_log)).await?;
        while self.on_a_thread(|open| open.write(|writer, _| writer.shrink_a_little())).await? {}
        self.on_a_thread(|open| open.write(|writer, _| writer.rewrite_if_small())).await?;
        self.on_a_thread(|open| open.write(|writer, _| writer.empty_sqlite_log())).await
    }

    async fn scrub(&self) -> Result<()> {
        self.on_a_thread(|open| {
            // The writer is free again while the file is rebuilt, so commits go on for as long as the log has room.
            let database = open.write(Writer::replace_log)?;
            database.with(|database| room::rebuild(&database.connection))
        })
        .await
    }

    fn leave(&self) {
        if let Some(writer) = self.0.writer.lock().take() {
            writer.leave(&self.0.view);
        }
    }

    async fn close(&self) -> Result<()> {
        self.on_a_thread(OpenStore::close).await
    }
}

impl OpenStore {
    fn write<T>(&self, work: impl FnOnce(&mut Writer, &View) -> Result<T>) -> Result<T> {
        match self.writer.lock().as_mut() {
            Some(writer) => work(writer, &self.view),
            None => Err(Error::Unavailable("it is closed".to_owned())),
        }
    }

    fn close(&self) -> Result<()> {
        match self.writer.lock().take() {
            Some(writer) => writer.close(&self.view),
            None => Ok(()),
        }
    }
}

impl Drop for OpenStore {
    fn drop(&mut self) {
        _ = self.close();
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            Some(ErrorCode::DatabaseCorrupt) => Self::Damaged(error.to_string()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
