//! Copies of the rows that every start reads and hardly any commit writes.
//!
//! Even from its cache, SQLite reads a row with two system calls. Only this process writes the file, which makes a copy
//! safe to keep.

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::{Batch, Result, Space};

const SPACES: [Space; 4] = [Space::Machines, Space::Versions, Space::Aliases, Space::Activities];

/// The most copies in each space.
const LIMIT: usize = 4096;

#[derive(Default)]
pub(super) struct Copies(Mutex<State>);

#[derive(Default)]
struct State {
    rows: [HashMap<Vec<u8>, Vec<u8>>; SPACES.len()],
    /// Counts the beginnings and the ends of commits to those spaces, so it is odd during one.
    changes: u64,
}

impl Copies {
    /// The row's copy, or else what `read` finds.
    pub(super) fn get(
        &self,
        space: Space,
        key: &[u8],
        read: impl FnOnce() -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Vec<u8>>> {
        let Some(index) = SPACES.iter().position(|copied| *copied == space) else { return read() };
        let before = {
            let state = self.0.lock();
            if let Some(value) = state.rows[index].get(key) {
                return Ok(Some(value.clone()));
            }
            state.changes
        };
        let found = read()?;
        let mut state = self.0.lock();
        if let Some(value) = found.as_ref().filter(|_| before % 2 == 0 && state.changes == before) {
            if state.rows[index].len() == LIMIT {
                state.rows[index].clear();
            }
            state.rows[index].insert(key.to_vec(), value.clone());
        }
        Ok(found)
    }

    /// Runs `commit`. If the batch may change a copied row, there are no copies meanwhile.
    pub(super) fn write(&self, batch: Batch, commit: impl FnOnce(Batch) -> Result<()>) -> Result<()> {
        if !batch.writes.iter().any(|write| SPACES.contains(&write.space)) {
            return commit(batch);
        }
        let forget = || {
            let mut state = self.0.lock();
            *state = State { changes: state.changes + 1, ..State::default() };
        };
        forget();
        let result = commit(batch);
        forget();
        result
    }
}
