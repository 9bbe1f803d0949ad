//! The engine's handle: opening it, asking things of executions, and stopping it.

use std::{
    ops::Deref,
    panic::AssertUnwindSafe,
    sync::{Arc, LazyLock},
    thread::available_parallelism,
    time::Duration,
};

use fastrand::Rng;
use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use stepwell_interpreter::{Attempt, Failure};
use stepwell_query::{Str, patience};
use stepwell_store::Store;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::Semaphore,
    task::JoinHandle,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Performer, Record, Refusal, Settings,
    activities::Polls,
    background::{self, messages::Messages, outbox::Outbox, timers::Timers},
    catalog::Catalog,
    cluster::{self, Cluster},
    command::{Answer, Command},
    committer::Committer,
    ids::Ids,
    lease::Lease,
    post::Post,
    tables::{Reader, stored_attempts},
    watchers::Watchers,
};

/// How long to wait before trying again what the store refused.
pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// How many executions of one definition may be evaluating a query that could be slow, and so large, at one time. All
/// definitions together get twice as many, so that the runaways of one hold up no other.
pub(crate) static SLOW_TURNS: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(0, usize::from).max(8));

/// Drives executions. Clones share one engine, which runs until [`Engine::shutdown`] or [`Engine::abort`].
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

impl std::fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Engine").finish_non_exhaustive()
    }
}

/// What the parts of an engine share.
pub struct Shared {
    pub(crate) store: Store,
    pub(crate) catalog: Catalog,
    pub(crate) performer: Arc<dyn Performer>,
    pub(crate) settings: Settings,
    pub(crate) committer: Committer,
    pub(crate) post: Post,
    pub(crate) ids: Ids,
    pub(crate) timers: Timers,
    pub(crate) messages: Messages,
    pub(crate) outbox: Outbox,
    pub(crate) polls: Polls,
    pub(crate) watchers: Watchers,
    pub(crate) random: Mutex<Rng>,
    slow_turns: Semaphore,
    /// Present when the store is shared with other nodes.
    pub(crate) cluster: Option<Cluster>,
    /// That of the executions which belong to no shard, and without a cluster of all the others too.
    pub(crate) own_lease: Arc<Lease>,
    /// Set when nothing new is to be begun.
    pub(crate) draining: CancellationToken,
    /// Set when everything is to end where it stands.
    pub(crate) aborted: CancellationToken,
    /// Set when a service has panicked.
    broken: CancellationToken,
    /// What a graceful stop waits for besides the drivers.
    work: TaskTracker,
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Engine {
    /// Opens an engine on the current tokio runtime. It answers at once, and resumes stored work in the background.
    pub fn open(store: Store, performer: Arc<dyn Performer>, mut settings: Settings) -> Self {
        let limits = &mut settings.options.limits;
        limits.history = limits.history.min(Settings::MAX_HISTORY);
        let entropy = || getrandom::u64().expect("the operating system supplies randomness");
        let mut random = Rng::with_seed(settings.seed.unwrap_or_else(entropy));
        let (committer, committing) = Committer::new(store.clone(), settings.observers.clone());
        let aborted = CancellationToken::new();
        let own_lease = Lease::new(None, settings.clock.now(), aborted.clone());
        let cluster = store.sharing().map(|_| Cluster::new(random.u64(1..)));
        let engine = Self(Arc::new(Shared {
            catalog: Catalog::new(store.clone()),
            store,
            performer,
            committer,
            post: Post::new(cluster.is_none().then(|| Arc::clone(&own_lease))),
            ids: Ids::new(random.u64(..)),
            timers: Timers::default(),
            messages: Messages::default(),
            outbox: Outbox::default(),
            polls: Polls::default(),
            watchers: Watchers::default(),
            random: Mutex::new(random),
            slow_turns: Semaphore::new(2 * *SLOW_TURNS),
            cluster,
            own_lease,
            settings,
            draining: CancellationToken::new(),
            aborted,
            broken: CancellationToken::new(),
            work: TaskTracker::new(),
        }));
        engine.spawn_service(committing);
        background::spawn(&engine);
        cluster::spawn(&engine);
        engine
    }

    /// The machines, versions, aliases and activities.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// How it was set up.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Who does its Tasks.
    pub fn performer(&self) -> &Arc<dyn Performer> {
        &self.performer
    }

    /// The time on its clock.
    pub fn now(&self) -> Timestamp {
        self.settings.clock.now()
    }

    /// A generator of its own for the caller, drawn from the engine's seed.
    pub fn random(&self) -> Rng {
        self.random.lock().fork()
    }

    /// Makes the random choices from here on those of `seed`.
    pub fn reseed(&self, seed: u64) {
        self.random.lock().seed(seed);
    }

    /// Whether this node has the shard that `name` falls in. That picks one node of a cluster for a job, except
    /// for moments while shards move.
    pub fn holds_shard_of(&self, name: &str) -> bool {
        self.post.serves(name)
    }

    /// The record of an execution.
    pub async fn describe(&self, arn: &Str) -> Result<Record, Refusal> {
        self.reader(arn).await?.record().await?.ok_or_else(|| Refusal::ExecutionDoesNotExist(arn.clone()))
    }

    /// The task attempts that an execution has open.
    pub async fn attempts(&self, arn: &Str) -> Result<Vec<Attempt>, Refusal> {
        Ok(stored_attempts(&self.store, arn).await?)
    }

    /// Aborts an execution, and says when it stopped. One that has closed stays as it is.
    pub async fn stop(&self, arn: &Str, reason: Failure) -> Result<Timestamp, Refusal> {
        self.ask_when(arn, Command::Stop(reason)).await
    }

    /// Resumes a failed, aborted or timed-out execution where it did not succeed, and says when.
    pub async fn redrive(&self, arn: &Str, client_token: Option<Str>) -> Result<Timestamp, Refusal> {
        self.ask_when(arn, Command::Redrive { client_token }).await
    }

    /// Stops gracefully: begins nothing new, and returns once the calls under way have ended and are stored.
    pub async fn shutdown(&self) {
        self.polls.settle().await;
        self.draining.cancel();
        self.post.drain(&self.own_lease);
        self.work.close();
        let drained = async {
            if let Some(cluster) = &self.cluster {
                cluster.until_left().await;
            }
            self.own_lease.drivers.wait().await;
            self.work.wait().await;
        };
        self.aborted.run_until_cancelled(drained).await;
        background::outbox::flush(self).await;
        self.abort();
    }

    /// Stops at once, as a crash would. Calls under way are left in doubt.
    pub fn abort(&self) {
        self.aborted.cancel();
        self.draining.cancel();
    }

    /// Returns if the engine has aborted itself, because a part that all executions need has panicked.
    pub async fn broken(&self) {
        self.broken.cancelled().await;
    }

    pub(crate) async fn reader(&self, arn: &Str) -> Result<Reader<'_>, Refusal> {
        Reader::find(&self.store, arn).await?.ok_or_else(|| Refusal::ExecutionDoesNotExist(arn.clone()))
    }

    /// Asks for something whose only answer is when it took effect.
    pub(crate) async fn ask_when(&self, arn: &Str, command: Command) -> Result<Timestamp, Refusal> {
        Ok(if let Answer::Done(date) = self.ask(arn, command).await? { date } else { self.now() })
    }

    /// Runs something that evaluates queries. One can take a second, for which this thread's other tasks move to another.
    pub async fn evaluate<T>(&self, may_be_slow: bool, run: impl FnOnce() -> T) -> T {
        if !may_be_slow || Handle::current().runtime_flavor() != RuntimeFlavor::MultiThread {
            return run();
        }
        let _permit = self.slow_turns.acquire().await;
        let (result, was_slow) = patience::with_relief(|evaluate| tokio::task::block_in_place(evaluate), run);
        if was_slow {
            // The task has this thread until it yields. Keeping the permit that long bounds the number of threads.
            tokio::task::yield_now().await;
        }
        result
    }

    /// Waits before trying the store again, and says whether to try at all.
    pub(crate) async fn pause(&self) -> bool {
        self.draining.run_until_cancelled(tokio::time::sleep(RETRY_PAUSE)).await.is_some()
    }

    /// Runs something that a graceful stop waits for.
    pub(crate) fn spawn_work<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.work.spawn(self.aborted.clone().run_until_cancelled_owned(work))
    }

    /// Runs something for as long as the engine does. The engine cannot go on without it.
    pub(crate) fn spawn_service(&self, service: impl Future<Output = ()> + Send + 'static) {
        let engine = self.clone();
        tokio::spawn(self.aborted.clone().run_until_cancelled_owned(async move {
            if AssertUnwindSafe(service).catch_unwind().await.is_err() {
                engine.broken.cancel();
                engine.abort();
            }
        }));
    }
}
