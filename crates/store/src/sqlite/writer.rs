//! Committing: to the redo log if it can take the commit, and otherwise straight to the database.
//!
//! Once the disk is full, only commits that free space are taken, in the [room](super::room) that was kept for them.
//! Other commits go on when that room can be set aside again.

use std::{
    mem,
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering::Relaxed},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

use super::{
    connections::WritingConnection,
    file,
    redo::{self, LogState, Redo},
    room::{self, Usage},
    view::View,
};
use crate::{Batch, Error, Result, Write};

/// How long commits are refused untried after the database has failed, since each try writes all the recent rows.
const RETRY_DELAY: Duration = Duration::from_millis(250);

/// The same while the disk is full, when each try also writes a reserve.
const RETRY_DELAY_WHEN_FULL: Duration = Duration::from_secs(1);

pub(super) struct Writer {
    path: PathBuf,
    database: WritingConnection,
    /// Absent until the first commit, so that opening a store needs no room on the disk, and after a failure.
    redo: Option<Redo>,
    /// The id of the latest log that the database has recorded.
    log_id: i64,
    /// When and why the last commit failed, if it did.
    failure: Option<(Instant, Error)>,
    /// Whether the disk has filled, and the reserve has been released.
    is_full: bool,
    /// Writes the older layer of recent rows to the database.
    fold: Option<JoinHandle<Result<()>>>,
}

impl Writer {
    pub(super) fn new(path: &Path, database: WritingConnection, log: LogState) -> Self {
        Self { path: path.to_owned(), database, redo: None, log_id: log.id, failure: None, is_full: false, fold: None }
    }

    pub(super) fn commit(&mut self, view: &View, batch: Batch) -> Result<()> {
        let delay = if self.is_full { RETRY_DELAY_WHEN_FULL } else { RETRY_DELAY };
        if let Some((since, error)) = &self.failure
            && since.elapsed() < delay
            && !(self.is_full && batch.frees_space)
        {
            return Err(error.clone());
        }
        batch.check_guards(|space, key| view.get(space, key))?;
        for write in &batch.writes {
            view.tables.check(write.space)?;
        }

        let result = view.cache.write(batch, |batch| self.write(view, batch));
        self.conclude(result)
    }

    /// Folds the latest deletions into the database, and says whether they leave much of it free.
    pub(super) fn is_worth_shrinking(&mut self, view: &View) -> Result<bool> {
        if !self.is_full {
            let result = self.write_to_database(view, &[]);
            self.conclude_shrinking(result)?;
        }
        if self.is_full {
            self.finish_log(view)?;
        }
        Ok(self.usage()?.is_worth_shrinking())
    }

    /// Deletes the redo log, with the old rows in it. The next commit starts a new one.
    pub(super) fn drop_redo_log(&mut self, view: &View) -> Result<()> {
        let result = self.finish_log(view);
        self.conclude(result)
    }

    /// When SQLite moves rows between pages it can leave copies in the gaps, which only a rewrite removes.
    pub(super) fn rewrite_if_small(&self) -> Result<()> {
        if !self.is_full
            && self.usage()?.is_quick_to_rewrite()
            && let Err(error) = self.execute("VACUUM")
        {
            tracing::warn!("cannot rewrite the database, so pieces of deleted rows may stay in its file: {error}");
        }
        Ok(())
    }

    /// Empties the `-wal` file, with the old pages in it.
    pub(super) fn empty_sqlite_log(&self) -> Result<()> {
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    }

    /// Says whether there is more to give back.
    pub(super) fn shrink_a_little(&mut self) -> Result<bool> {
        let result = self.database.with(|database| room::shrink_a_little(&database.connection));
        match result {
            Ok(true) => Ok(true),
            Ok(false) => {
                if !self.is_full {
                    // It only gets smaller, which needs no room.
                    _ = room::set_reserve(&self.path, self.usage()?.reserve());
                }
                Ok(false)
            }
            Err(error) => self.conclude_shrinking(Err(error)).map(|()| true),
        }
    }

    /// Shrinking goes on if it is the first to find the disk full, since it then has the reserve's room.
    fn conclude_shrinking(&mut self, result: Result<()>) -> Result<()> {
        let was_full = self.is_full;
        match self.conclude(result) {
            Err(Error::Full) if !was_full => Ok(()),
            result => result,
        }
    }

    /// Acts on how a write has ended.
    fn conclude(&mut self, result: Result<()>) -> Result<()> {
        if let Err(error) = result {
            self.redo = None;
            self.failure = Some((Instant::now(), error.clone()));
            if let Error::Full = error {
                self.is_full = true;
                room::release_reserve(&self.path);
            }
            return Err(error);
        }
        if !self.is_full {
            self.failure = None;
        }
        if let Some(redo) = &mut self.redo {
            redo.acknowledge();
        }
        Ok(())
    }

    /// Leaves everything in the database. If that fails, the log stays for the next opening.
    pub(super) fn close(mut self, view: &View) -> Result<()> {
        // SQLite removes its own log when the last connection closes, provided that this one can write.
        view.readers.close();
        _ = self.await_fold();
        room::release_reserve(&self.path);
        self.finish_log(view)
    }

    /// Closes without folding anything. What a crash left in either log stays there.
    pub(super) fn leave(self, view: &View) {
        view.readers.close();
        if file::with_suffix(&self.path, "-wal").metadata().is_ok_and(|wal| wal.len() > 0) {
            _ = self
                .database
                .with(|database| database.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true));
        }
    }

    /// Replaces the redo log with an empty one, and gives the database, which then has every commit.
    pub(super) fn replace_log(&mut self, view: &View) -> Result<WritingConnection> {
        if self.is_full {
            return Err(Error::Full);
        }
        self.drop_redo_log(view)?;
        let result = self.write_to_database(view, &[]);
        self.conclude(result)?;
        Ok(self.database.clone())
    }

    /// Moves all that the redo log holds into the database, and deletes the log.
    fn finish_log(&mut self, view: &View) -> Result<()> {
        self.redo = None;
        self.fold_everything(view, LogState::finished(self.log_id)?)?;
        Ok(redo::remove(&self.path)?)
    }

    fn usage(&self) -> Result<Usage> {
        self.database.with(|database| Usage::read(&database.connection))
    }

    fn execute(&self, sql: &str) -> Result<()> {
        Ok(self.database.with(|database| database.connection.execute_batch(sql))?)
    }

    fn delete_on_full_disk(&mut self, view: &View, mut batch: Batch) -> Result<()> {
        self.finish_log(view)?;
        batch.sort();
        self.database.with(|database| {
            database.commit(batch.writes.iter().map(Write::as_change), None)?;
            // The deletion is durable whether or not this works.
            _ = room::shrink_a_little(&database.connection);
            Ok(())
        })
    }

    /// Fails unless the disk has room for the reserve and half as much again, so that it is not full again at once.
    fn leave_full_disk(&mut self, view: &View) -> Result<()> {
        self.finish_log(view)?;
        self.empty_sqlite_log()?;
        room::set_reserve(&self.path, self.usage()?.reserve() * 3 / 2)?;
        self.is_full = false;
        Ok(())
    }

    fn write(&mut self, view: &View, mut batch: Batch) -> Result<()> {
        if self.is_full {
            if batch.frees_space {
                return self.delete_on_full_disk(view, batch);
            }
            self.leave_full_disk(view)?;
        }
        let size = redo::commit_size(&batch.writes);
        if size <= redo::LARGEST_COMMIT
            && let Some(mut redo) = self.redo.take()
        {
            match self.append(&mut redo, view, &batch.writes, size) {
                Ok(()) => {
                    self.redo = Some(redo);
                    view.recent.write().newer.apply(batch.writes);
                    return Ok(());
                }
                Err(error) => tracing::warn!("cannot commit to the redo log, so trying the database: {error}"),
            }
        }
        batch.sort();
        self.write_to_database(view, &batch.writes)
    }

    fn append(&mut self, redo: &mut Redo, view: &View, writes: &[Write], size: usize) -> Result<()> {
        let is_fold_idle = || self.fold.as_ref().is_none_or(JoinHandle::is_finished);
        if !redo.has_room_for(size) || (view.wants_fold.load(Relaxed) && is_fold_idle()) {
            self.begin_fold(view, redo.state())?;
            redo.switch_halves();
        }
        view.headroom.take(size);
        Ok(redo.append(writes)?)
    }

    /// Waits for the last fold, and begins to fold the commits since then on another thread.
    fn begin_fold(&mut self, view: &View, state: LogState) -> Result<()> {
        self.await_fold()?;
        let mut recent = view.recent.write();
        let layer = Arc::new(mem::take(&mut recent.newer));
        let folded = mem::replace(&mut recent.older, Arc::clone(&layer));
        drop(recent);
        view.wants_fold.store(false, Relaxed);

        let database = self.database.clone();
        let path = self.path.clone();
        let folding = view.headroom.begin_fold();
        self.fold = Some(thread::Builder::new().name("fold".to_owned()).spawn(move || {
            let _folding = folding;
            // Freeing a layer takes a while, so it is done here and not during a commit.
            drop(folded);
            database.with(|database| {
                database.commit(layer.changes(), Some(state))?;
                room::set_reserve(&path, Usage::read(&database.connection)?.reserve())
            })
        })?);
        Ok(())
    }

    fn await_fold(&mut self) -> Result<()> {
        let Some(fold) = self.fold.take() else { return Ok(()) };
        fold.join().map_err(|_| Error::Unavailable("writing to the database panicked".to_owned()))?
    }

    /// Writes all the recent rows to the database, together with `state`.
    fn fold_everything(&mut self, view: &View, state: LogState) -> Result<()> {
        // If a fold has failed, its rows are still among the recent ones.
        _ = self.await_fold();
        self.database.with(|database| database.commit(view.recent.read().changes(), Some(state)))?;
        let folded = mem::take(&mut *view.recent.write());
        // Freed after the lock has been released.
        drop(folded);
        Ok(())
    }

    /// Commits to the database itself, and starts a log for the next commits if there is none.
    ///
    /// The recent rows go first, in a transaction of their own. Otherwise a reader could see some of `writes` while
    /// recent rows still hid others.
    fn write_to_database(&mut self, view: &View, writes: &[Write]) -> Result<()> {
        _ = self.await_fold();
        room::set_reserve(&self.path, self.usage()?.reserve())?;
        if let Some(redo) = &self.redo {
            self.fold_everything(view, redo.state())?;
        } else {
            self.fold_everything(view, LogState::finished(self.log_id)?)?;
            match Redo::create(&self.path) {
                Ok(redo) => self.redo = Some(redo),
                Err(error) => tracing::warn!("cannot create the redo log, so committing to the database: {error}"),
            }
        }

        let changes = writes.iter().map(Write::as_change);
        let Some(redo) = &mut self.redo else { return self.database.with(|database| database.commit(changes, None)) };
        redo.skip_commit();
        self.database.with(|database| database.commit(changes, Some(redo.state())))?;
        let is_new_log = self.log_id != redo.state().id;
        self.log_id = redo.state().id;
        if is_new_log {
            // The database's own file must say that it needs the new log, or a copy of it alone would open as if whole.
            if let Err(error) = self.empty_sqlite_log() {
                tracing::warn!("cannot move the -wal file into the database: {error}");
            }
        }
        Ok(())
    }
}
