//! The redo log: the commits that the database may not have yet.
//!
//! `NAME-redo` has two halves, which are filled in turn: one takes commits while the other's are folded into the
//! database. Each commit has the next serial number, and the database holds the number of the first that it lacks.
//! Whatever else is in the file is left over from earlier rounds. The numbers begin at random, so that no user's data
//! among those leftovers can pass for a commit.
//!
//! A log that has lost its last commits looks like one that never had them. So `NAME-acked` says how far the commits
//! have been acknowledged. It is written after each sync of the log and is not synced itself, which makes it cheap: it
//! is exact after a process has died, and after a power cut it can only be behind.

mod format;
mod recovery;

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write as _},
    path::{Path, PathBuf},
};

use self::format::Acknowledged;
pub(super) use self::{
    format::{HALF, commit_size},
    recovery::LogFiles,
};
use super::file;
use crate::Write;

/// Writing a larger commit twice would cost more than the log saves.
pub(super) const LARGEST_COMMIT: usize = HALF / 2;

/// What the database records about its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LogState {
    /// The id of the latest log. Each log has a new one, which is in both of its files.
    pub(super) id: i64,
    /// The serial number of the first commit that the database lacks.
    pub(super) first_unfolded: i64,
    /// If not, the database has every commit.
    pub(super) is_needed: bool,
}

impl LogState {
    /// The state of a database that has never had a log.
    pub(super) const NONE: Self = Self { id: -1, first_unfolded: -1, is_needed: false };

    /// The state of a database that has every commit of the log `id`.
    ///
    /// The number is random so that recording this is always a real write. SQLite skips a write that changes nothing,
    /// which would leave a failed transaction in its own log, from where a crash could bring it back.
    pub(super) fn finished(id: i64) -> io::Result<Self> {
        Ok(Self { id, first_unfolded: random_serial()?, is_needed: false })
    }
}

/// A log that is being written.
pub(super) struct Redo {
    log: File,
    acknowledged: File,
    id: i64,
    next_serial: i64,
    /// Which half takes commits: 0 or 1.
    half: usize,
    /// How many bytes of that half are filled.
    filled: usize,
    buffer: Vec<u8>,
}

impl Redo {
    /// Replaces the log of the store at `store` with an empty one. The database must not need the old one.
    pub(super) fn create(store: &Path) -> io::Result<Self> {
        let acknowledged = file::open_private(&acknowledged_path(store))?;
        acknowledged.set_len(0)?;
        acknowledged.sync_all()?;

        let id = random_serial()?;
        let mut log = file::open_private(&log_path(store))?;
        log.set_len(0)?;
        log.write_all(&format::log_header(id))?;
        // The size never changes, so a log of another size has been cut short.
        log.set_len(format::LOG_SIZE as u64)?;
        log.sync_all()?;
        file::sync_folder_of(store)?;
        Ok(Self { log, acknowledged, id, next_serial: random_serial()?, half: 0, filled: 0, buffer: Vec::new() })
    }

    /// What the database must record once it has every commit so far.
    pub(super) fn state(&self) -> LogState {
        LogState { id: self.id, first_unfolded: self.next_serial, is_needed: true }
    }

    pub(super) fn has_room_for(&self, size: usize) -> bool {
        self.filled + size <= HALF
    }

    /// Goes on in the other half, all of whose commits the database must have already.
    pub(super) fn switch_halves(&mut self) {
        self.half = 1 - self.half;
        self.filled = 0;
    }

    /// Returns once the writes are on disk. After an error they may be there or not, so this log must take no more.
    pub(super) fn append(&mut self, writes: &[Write]) -> io::Result<()> {
        format::write_commit(&mut self.buffer, self.next_serial, writes);
        self.log.seek(SeekFrom::Start((format::half_start(self.half) + self.filled) as u64))?;
        self.log.write_all(&self.buffer)?;
        self.log.sync_data()?;
        self.next_serial += 1;
        self.filled += self.buffer.len();
        Ok(())
    }

    /// Gives the next serial number to a commit that goes straight to the database, with all that came before it.
    pub(super) fn skip_commit(&mut self) {
        self.next_serial += 1;
        self.half = 0;
        self.filled = 0;
    }

    /// Records that every commit so far is on disk.
    pub(super) fn acknowledge(&mut self) {
        let bytes = Acknowledged { id: self.id, next_serial: self.next_serial }.to_bytes();
        // The commit is durable whether or not this works. The record would only be behind, as after a power cut.
        if let Err(error) = self.acknowledged.rewind().and_then(|()| self.acknowledged.write_all(&bytes)) {
            tracing::debug!("cannot record how far commits have been acknowledged: {error}");
        }
    }
}

/// Deletes the log of the store at `store`, if it has one. The database must not need it.
pub(super) fn remove(store: &Path) -> io::Result<()> {
    for path in [acknowledged_path(store), log_path(store)] {
        match fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Makes durable a commit that a killed process wrote and did not sync, since readers are about to see it.
pub(super) fn sync(store: &Path) -> io::Result<()> {
    file::open_private(&log_path(store))?.sync_data()
}

fn log_path(store: &Path) -> PathBuf {
    file::with_suffix(store, "-redo")
}

fn acknowledged_path(store: &Path) -> PathBuf {
    file::with_suffix(store, "-acked")
}

/// A number that is not negative, and is far from the end of its type.
fn random_serial() -> io::Result<i64> {
    let number = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    Ok((number >> 2).cast_signed())
}
