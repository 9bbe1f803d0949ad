//! Group commit: while one transaction syncs, the next gathers every batch that arrives.

use std::{sync::Arc, time::Instant};

use stepwell_store::{Batch, Error, Result, Store};
use tokio::sync::{mpsc, oneshot};

use crate::{
    Commit, Observer,
    cluster::{Fence, Session},
};

/// The most batches in one transaction, which bounds how long each waits for the others.
const GROUP_LIMIT: usize = 1024;

const GATHERING_ROUNDS: usize = 2;

struct Request {
    batch: Batch,
    session: Option<Session>,
    result: oneshot::Sender<Result<()>>,
}

/// The way into the store for every write that an execution makes.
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
    /// With a session, it is written only if that session still holds its shards. An empty batch then serves to make
    /// sure that no earlier commit of the session, which seemed to fail, can still land.
    pub(crate) async fn commit(&self, batch: Batch, session: Option<Session>) -> Result<()> {
        let stopped = || Error::Unavailable("Stepwell is stopping".to_owned());
        let (result, answer) = oneshot::channel();
        self.0.send(Request { batch, session, result }).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

async fn commit_groups(
    store: Store,
    mut requests: mpsc::UnboundedReceiver<Request>,
    observers: Vec<Arc<dyn Observer>>,
) {
    let (mut group, mut fence, mut was_failing) = (Vec::new(), Fence::default(), false);
    while requests.recv_many(&mut group, GROUP_LIMIT).await > 0 {
        gather(&mut requests, &mut group).await;
        let session = group.iter().filter_map(|request| request.session).max().max(fence.session());
        for stale in group.extract_if(.., |request| request.session.is_some() && request.session != session) {
            _ = stale.result.send(Err(Fence::lost()));
        }
        let mut merged = Batch::default();
        group.iter_mut().for_each(|request| merged.append(std::mem::take(&mut request.batch)));
        let (began, writes) = (Instant::now(), merged.writes.len());
        let result = match session.filter(|_| group.iter().any(|request| request.session.is_some())) {
            Some(session) => fence.commit(&store, session, merged).await,
            None => store.commit(merged).await,
        };
        match &result {
            Err(error) if !was_failing => tracing::error!("cannot commit: {error}"),
            Ok(()) if was_failing => tracing::info!("commits succeed again"),
            _ => {}
        }
        was_failing = result.is_err();
        let (batches, waiting) = (group.len(), requests.len());
        let commit = Commit { duration: began.elapsed(), batches, writes, waiting, has_failed: was_failing };
        observers.iter().for_each(|observer| observer.committed(&commit));
        for request in group.drain(..) {
            _ = request.result.send(result.clone());
        }
    }
}

/// Lets the tasks that are ready to run add their batches. On a busy machine that makes fewer, larger transactions,
/// and on an idle one it costs no time.
async fn gather(requests: &mut mpsc::UnboundedReceiver<Request>, group: &mut Vec<Request>) {
    for _ in 0..GATHERING_ROUNDS {
        tokio::task::yield_now().await;
        if requests.is_empty() {
            return;
        }
        requests.recv_many(group, GROUP_LIMIT - group.len()).await;
    }
}
