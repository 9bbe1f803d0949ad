//! Group commit: while one transaction syncs, the next gathers every batch that arrives.

use std::{collections::VecDeque, mem, sync::Arc, time::Instant};

use futures_util::FutureExt;
use stepwell_schema::{Batch, Error, Result, Store};
use tokio::sync::{mpsc, oneshot};

use super::fence::Fence;
use crate::{
    model::node::Session,
    observer::{Commit, Observer},
};

/// The most batches in one transaction, which bounds how long each waits for the others.
const GROUP_LIMIT: usize = 1024;

/// The most bytes in one transaction, unless one batch alone has more. SQLite's redo log takes up to a mebibyte.
const GROUP_BYTES: usize = 960 << 10;

/// A batch of more bytes than this gives way to smaller ones.
const LARGE_BATCH: usize = 16 << 10;

/// Roughly what the store adds to the key and the value of a write.
const WRITE_OVERHEAD: usize = 16;

const GATHERING_ROUNDS: usize = 2;

struct Request {
    batch: Batch,
    bytes: usize,
    session: Option<Session>,
    result: oneshot::Sender<Result<()>>,
}

/// The batches that wait for a transaction. Small ones go first, so that an execution with little data does not queue
/// behind the megabytes of others.
#[derive(Default)]
struct Waiting {
    small: VecDeque<Request>,
    large: VecDeque<Request>,
}

impl Waiting {
    fn is_empty(&self) -> bool {
        self.small.is_empty() && self.large.is_empty()
    }

    fn push(&mut self, request: Request) {
        let queue = if request.bytes > LARGE_BATCH { &mut self.large } else { &mut self.small };
        queue.push_back(request);
    }

    /// Moves the next transaction's batches to `group`. It takes at least one of each size, so neither starves, unless
    /// the store is behind. Then the large ones wait.
    fn take_group(&mut self, group: &mut Vec<Request>, is_store_behind: bool) {
        // A batch whose sender has given up must not land after a later one of that sender, which may have overtaken it.
        self.large.retain(|request| !request.result.is_closed());
        let mut bytes = self.large.front().map_or(0, |first| first.bytes.min(GROUP_BYTES / 2));
        while let Some(request) = self.small.pop_front_if(|next| bytes + next.bytes <= GROUP_BYTES) {
            bytes += request.bytes;
            group.push(request);
            if group.len() == GROUP_LIMIT {
                break;
            }
        }
        if is_store_behind {
            return;
        }
        if let Some(first) = self.large.pop_front() {
            bytes += first.bytes.saturating_sub(GROUP_BYTES / 2);
            group.push(first);
        }
        while let Some(request) = self.large.pop_front_if(|next| bytes + next.bytes <= GROUP_BYTES) {
            bytes += request.bytes;
            group.push(request);
        }
    }
}

/// Clones share one queue of commits.
#[derive(Clone)]
pub(crate) struct Committer(mpsc::UnboundedSender<Request>);

impl Committer {
    /// A committer, and the work that must be running for it to commit anything.
    pub(crate) fn new(store: Store, observers: Vec<Arc<dyn Observer>>) -> (Self, impl Future<Output = ()>) {
        // Unbounded, but each execution waits for one commit before it asks for the next.
        let (sender, requests) = mpsc::unbounded_channel();
        (Self(sender), commit_groups(store, requests, observers))
    }

    /// Returns once `batch` is on disk. After an error it may or may not be.
    ///
    /// With a session, it is written only if that session still holds its shards.
    pub(crate) async fn commit(&self, batch: Batch, session: Option<Session>) -> Result<()> {
        debug_assert!(batch.guards.is_empty(), "a guard that failed would fail every batch in its group");
        let stopped = || Error::Unavailable("Stepwell is stopping".to_owned());
        let (result, answer) = oneshot::channel();
        let sizes = batch.writes.iter().map(|write| write.key.len() + write.value.as_ref().map_or(0, Vec::len));
        let bytes = sizes.sum::<usize>() + WRITE_OVERHEAD * batch.writes.len();
        self.0.send(Request { batch, bytes, session, result }).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }

    /// Makes sure that no earlier commit of the session, which seemed to fail, can still land. Without a session the
    /// store is not shared, and a commit cannot land late.
    pub(crate) async fn settle(&self, session: Option<Session>) -> Result<()> {
        if session.is_some() { self.commit(Batch::default(), session).await } else { Ok(()) }
    }
}

async fn commit_groups(
    store: Store,
    mut requests: mpsc::UnboundedReceiver<Request>,
    observers: Vec<Arc<dyn Observer>>,
) {
    let mut group = Vec::new();
    let mut fence = Fence::default();
    let mut was_failing = false;
    let mut waiting = Waiting::default();
    loop {
        if waiting.is_empty() {
            let Some(first) = requests.recv().await else { return };
            waiting.push(first);
        }
        gather(&mut requests, &mut waiting).await;
        let is_store_behind = !waiting.large.is_empty() && store.backend().catch_up().now_or_never().is_none();
        waiting.take_group(&mut group, is_store_behind);
        if group.is_empty() {
            tokio::select! {
                biased;
                () = store.backend().catch_up() => {}
                Some(request) = requests.recv() => waiting.push(request),
            }
            continue;
        }
        let latest_session = group.iter().filter_map(|request| request.session).max().max(fence.session());
        for stale in group.extract_if(.., |request| request.session.is_some() && request.session != latest_session) {
            _ = stale.result.send(Err(Fence::lost()));
        }
        let mut merged = Batch::default();
        merged.writes.reserve(group.iter().map(|request| request.batch.writes.len()).sum());
        for request in &mut group {
            merged.append(mem::take(&mut request.batch));
        }

        let began = Instant::now();
        let writes = merged.writes.len();
        let result = match group.iter().find_map(|request| request.session) {
            Some(session) => fence.commit(&store, session, merged).await,
            None => store.commit(merged).await,
        };
        match &result {
            Err(error) if !was_failing => tracing::error!("cannot commit: {error}"),
            Ok(()) if was_failing => tracing::info!("commits succeed again"),
            _ => {}
        }
        was_failing = result.is_err();

        let commit = Commit {
            duration: began.elapsed(),
            batches: group.len(),
            writes,
            waiting: requests.len() + waiting.small.len() + waiting.large.len(),
            has_failed: was_failing,
        };
        for observer in &observers {
            observer.committed(&commit);
        }
        for request in group.drain(..) {
            _ = request.result.send(result.clone());
        }
    }
}

/// Lets the tasks that are ready to run add their batches. On a busy machine that makes fewer, larger transactions,
/// and on an idle one it costs no time.
async fn gather(requests: &mut mpsc::UnboundedReceiver<Request>, waiting: &mut Waiting) {
    let mut receive = || {
        let has_any = !requests.is_empty();
        while let Ok(request) = requests.try_recv() {
            waiting.push(request);
        }
        has_any
    };
    receive();
    for _ in 0..GATHERING_ROUNDS {
        tokio::task::yield_now().await;
        if !receive() {
            return;
        }
    }
}
