//! Holding commits back while no synchronous standby answers.
//!
//! PostgreSQL keeps the session of such a commit until a standby answers, even if its client has given up and gone.
//! Each new try would leave one more session behind, until the server had no connection left for anyone.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::pool::Pool;
use crate::{Error, Result};

/// No working standby takes this long, and a client gives a commit longer.
const HAS_STUCK_COMMIT: &str = "
    SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event = 'SyncRep' AND query_start < now() - interval '5 seconds'
    LIMIT 1";

#[derive(Default)]
pub(super) struct StandbyCheck {
    /// Set by a commit that fails. Until then the check costs nothing.
    is_needed: AtomicBool,
}

impl StandbyCheck {
    pub(super) fn note_failure(&self) {
        self.is_needed.store(true, Relaxed);
    }

    /// Fails if an earlier commit, of any node, is still waiting for a standby.
    pub(super) async fn before_commit(&self, pool: &Pool) -> Result<()> {
        if !self.is_needed.load(Relaxed) {
            return Ok(());
        }
        if !pool.query(HAS_STUCK_COMMIT, &[]).await?.is_empty() {
            return Err(Error::Unavailable("the database is waiting for a synchronous standby".to_owned()));
        }
        self.is_needed.store(false, Relaxed);
        Ok(())
    }
}
