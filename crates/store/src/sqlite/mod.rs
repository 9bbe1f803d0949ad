//! The SQLite backends.
//!
//! Most rows of a running execution are replaced or deleted within milliseconds, and writing each version into a B-tree
//! would cost several pages. So a commit to a file only appends to the [`redo`] log and changes the [`recent`] rows in
//! memory. The [`writer`] folds what is left of those into the database in the background, a few megabytes at a time.

mod backup;
mod copies;
mod file;
mod memory;
mod recent;
mod redo;
mod sql;
mod view;
mod writer;

use std::{fs::File, path::Path, sync::Arc};

use parking_lot::Mutex;
use rusqlite::ErrorCode;

pub(crate) use self::{backup::back_up, memory::Memory};
use self::{view::View, writer::Writer};
use crate::{Backend, Batch, Error, Range, Result, Row, Space};

pub(crate) struct Sqlite(Arc<Open>);

struct Open {
    /// Absent once it is closed.
    writer: Mutex<Option<Writer>>,
    view: View,
    _lock: File,
}

impl Sqlite {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let path = &file::locate(path)?;
        let (connection, lock) = file::open_writer(path)?;
        let (writer, unfolded) = Writer::open(path, connection)?;
        Ok(Self(Arc::new(Open { writer: Mutex::new(Some(writer)), view: View::new(path, unfolded), _lock: lock })))
    }

    async fn on_a_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Open) -> Result<T> + Send + 'static,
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
        let closed = || Error::Unavailable("it is closed".to_owned());
        self.on_a_thread(move |open| open.writer.lock().as_mut().ok_or_else(closed)?.commit(&open.view, batch)).await
    }

    async fn close(&self) -> Result<()> {
        self.on_a_thread(Open::close).await
    }
}

impl Open {
    fn close(&self) -> Result<()> {
        self.writer.lock().take().map_or(Ok(()), |writer| writer.close(&self.view))
    }
}

impl Drop for Open {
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
