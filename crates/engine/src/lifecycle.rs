//! Whether the engine is running, stopping or stopped, and the tasks that end with it.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use tokio::{task::JoinHandle, time::sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// How long to wait before trying again what the store refused.
pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Clones share one lifecycle.
#[derive(Clone, Default)]
pub(crate) struct Lifecycle {
    /// Set when this node is to give up its work. It still answers requests.
    pub(crate) leaving: CancellationToken,
    /// Set after that, when the engine stops and nothing new is to be begun.
    pub(crate) draining: CancellationToken,
    /// Set when everything is to end where it stands.
    pub(crate) aborted: CancellationToken,
    /// Set when a service has panicked.
    pub(crate) broken: CancellationToken,
    /// Counts the drivers that began before the node was leaving, and the calls that they have handed over.
    pub(crate) in_hand: TaskTracker,
    /// What a graceful stop waits for besides.
    pub(crate) work: TaskTracker,
}

impl Lifecycle {
    pub(crate) fn abort(&self) {
        self.aborted.cancel();
        self.leaving.cancel();
        self.draining.cancel();
    }

    /// Whether this node has been told to stop. One that an operator has drained is leaving, but runs on.
    pub(crate) fn is_to_exit(&self) -> bool {
        self.in_hand.is_closed()
    }

    /// Waits before the store is tried again. Returns false if the engine is stopping, and so it should not be.
    ///
    /// A node that is only leaving keeps trying: it still has results to store, and may have shards to serve.
    pub(crate) async fn pause_before_retry(&self) -> bool {
        self.draining.run_until_cancelled(sleep(RETRY_PAUSE)).await.is_some()
    }

    /// Runs something that a graceful stop waits for.
    pub(crate) fn spawn_work<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.work.spawn(self.aborted.clone().run_until_cancelled_owned(work))
    }

    /// Runs something until the engine aborts. If it panics, the engine is broken.
    pub(crate) fn spawn_service(&self, service: impl Future<Output = ()> + Send + 'static) {
        let lifecycle = self.clone();
        tokio::spawn(self.aborted.clone().run_until_cancelled_owned(async move {
            if AssertUnwindSafe(service).catch_unwind().await.is_err() {
                lifecycle.broken.cancel();
                lifecycle.abort();
            }
        }));
    }
}
