//! Whether a large commit would keep later ones waiting for a fold.
//!
//! While one half of the redo log is being folded, commits have only the other half. If large commits filled it, the
//! next small one would wait for the fold too.

use tokio::sync::watch;

use super::redo::{HALF, LARGEST_COMMIT};

/// How many more bytes the log can take while a fold is under way. It is `None` between folds.
#[derive(Default)]
pub(super) struct Headroom(watch::Sender<Option<usize>>);

/// Lasts as long as a fold does.
pub(super) struct Folding(watch::Sender<Option<usize>>);

impl Headroom {
    pub(super) fn begin_fold(&self) -> Folding {
        self.0.send_replace(Some(HALF));
        Folding(self.0.clone())
    }

    pub(super) fn take(&self, bytes: usize) {
        self.0.send_if_modified(|room| {
            *room = room.map(|room| room.saturating_sub(bytes));
            // Nobody waits for there to be less.
            false
        });
    }

    pub(super) async fn until_a_large_commit_fits(&self) {
        _ = self.0.subscribe().wait_for(|room| room.is_none_or(|room| room >= LARGEST_COMMIT)).await;
    }
}

impl Drop for Folding {
    fn drop(&mut self) {
        self.0.send_replace(None);
    }
}
