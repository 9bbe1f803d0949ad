//! Committing: to the log if it can take the commit, and otherwise straight to the database.

use std::{
    mem,
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;
use rusqlite::Connection;

use super::{
    recent::Layer,
    redo::{self, Contents, Redo},
    sql,
    view::View,
};
use crate::{Batch, Error, Result, Write};

pub(super) struct Writer {
    connection: Arc<Mutex<Connection>>,
    redo: Redo,
    /// Whether the log's series is the one that the database names, and nothing has failed in it.
    is_logging: bool,
    /// Writes the older layer of recent rows to the database.
    fold: Option<JoinHandle<Result<()>>>,
}

impl Writer {
    /// A writer for the store at `path`, and what a crash left in its log.
    pub(super) fn open(path: &Path, connection: Connection) -> Result<(Self, Layer)> {
        let unfolded = Contents::read(path)?.since(sql::first_unfolded(&connection)?);
        let connection = Arc::new(Mutex::new(connection));
        Ok((Self { connection, redo: Redo::open(path)?, is_logging: false, fold: None }, unfolded))
    }

    pub(super) fn commit(&mut self, view: &View, mut batch: Batch) -> Result<()> {
        batch.check_guards(|space, key| view.get(space, key))?;
        let size = redo::size_of(&batch.writes).filter(|_| self.is_logging);
        if size.is_none() {
            batch.sort();
        }
        view.copies.write(batch.writes, |writes| {
            // If the log fails, it is the database that says whether anything can be written, and if not why.
            if size.is_none_or(|size| self.log(view, &writes, size).is_err()) {
                return self.write_through(view, &writes);
            }
            view.recent.write().newer.apply(writes);
            Ok(())
        })
    }

    /// Leaves everything in the database. If that fails, the log stays for the next opening.
    pub(super) fn close(&mut self, view: &View) {
        if self.fold_all(view).is_ok() {
            _ = self.redo.remove();
        }
    }

    fn log(&mut self, view: &View, writes: &[Write], size: usize) -> Result<()> {
        let should_tidy = view.is_cluttered.load(Relaxed) && self.fold.as_ref().is_none_or(JoinHandle::is_finished);
        if should_tidy || !self.redo.has_room_for(size) {
            self.turn(view)?;
        }
        Ok(self.redo.append(writes)?)
    }

    /// Moves on to the log's other half, and begins to fold this one.
    fn turn(&mut self, view: &View) -> Result<()> {
        self.await_fold()?;
        let (layer, folded) = {
            let mut recent = view.recent.write();
            let layer = Arc::new(mem::take(&mut recent.newer));
            (Arc::clone(&layer), mem::replace(&mut recent.older, layer))
        };
        view.is_cluttered.store(false, Relaxed);
        self.redo.turn();
        let (connection, serial) = (Arc::clone(&self.connection), self.redo.serial);
        self.fold = Some(thread::Builder::new().name("fold".to_owned()).spawn(move || {
            drop(folded);
            sql::commit(&mut connection.lock(), layer.changes(), Some(serial))
        })?);
        Ok(())
    }

    fn await_fold(&mut self) -> Result<()> {
        let Some(fold) = self.fold.take() else { return Ok(()) };
        fold.join().map_err(|_| Error::Unavailable("writing to the database panicked".to_owned()))?
    }

    /// Commits to the database itself, and begins a new series in the log. That disowns all that the log holds.
    fn write_through(&mut self, view: &View, writes: &[Write]) -> Result<()> {
        // Apart, so that no reader sees some of the writes while recent rows hide others.
        self.fold_all(view)?;
        let serial = redo::new_series()?;
        sql::commit(&mut self.connection.lock(), writes.iter().map(Write::as_change), Some(serial))?;
        self.redo.restart(serial);
        self.is_logging = true;
        Ok(())
    }

    fn fold_all(&mut self, view: &View) -> Result<()> {
        self.is_logging = false;
        // What a failed fold held is written again here.
        _ = self.await_fold();
        let recent = view.recent.read();
        if recent.changes().next().is_some() {
            sql::commit(&mut self.connection.lock(), recent.changes(), Some(redo::new_series()?))?;
        }
        drop(recent);
        let _folded = mem::take(&mut *view.recent.write());
        Ok(())
    }
}
