//! The engine's handle. Each method passes a request to the part that serves it.

use std::{
    fmt,
    future::pending,
    sync::{Arc, Weak},
    time::Duration,
};

use fastrand::Rng;
use jiff::Timestamp;
use parking_lot::RwLock;
use stepwell_asl::Machine;
use stepwell_fairness::Holder;
use stepwell_interpreter::{Attempt, Event, Failure, StateTest};
use stepwell_query::{Str, Value};
use stepwell_schema::{Batch, Store};
use tokio::time::{sleep, timeout};

use crate::{
    assembly::Parts,
    authorizer::Authorizer,
    catalog::{Catalog, MachineId},
    cluster::nodes::{self, DrainError, Node},
    driver::map_run::results,
    model::{
        command::{Command, RunCommand},
        listing::{ListCursor, ListQuery, Listing},
        map_run::{MapRun, MapRunUpdate, is_map_run_arn},
        record::{Record, Started},
        refusal::Refusal,
        repair::{Repair, RepairOrder},
        token::{ActivityTask, TaskReport, TaskToken},
        vitals::{Backlog, Load},
    },
    performer::Performer,
    repair::{self, RepairPreview},
    settings::Settings,
    start::{Admitted, Start},
    stored::{
        history::{self, HistoryQuery},
        listings, map_runs,
        reader::{Reader, stored_attempts},
        tables::{AT_ONCE, MAP_RUNS, count_backlog},
    },
    test_state::{self, TestOptions, TestResult},
};

/// No signal comes from another node, so in a cluster [`Engine::closed`] also polls, at least this often.
const LONGEST_POLL_PAUSE: Duration = Duration::from_secs(1);

/// How often a draining engine looks for timers that have fallen due.
const DRAINING_TIMER_POLL: Duration = Duration::from_millis(250);

/// Drives executions. Clones share one engine, which runs until [`Engine::shutdown`] or [`Engine::abort`].
#[derive(Clone)]
pub struct Engine(Arc<Parts>);

/// Lets a performer call back into its engine, although the performer is made first. Clones share one slot.
#[derive(Clone, Debug, Default)]
pub struct EngineSlot(Arc<RwLock<Weak<Parts>>>);

impl EngineSlot {
    /// The engine that was last [opened in](Engine::open_in) this slot, unless it has gone.
    pub fn get(&self) -> Option<Engine> {
        self.0.read().upgrade().map(Engine)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Engine").finish_non_exhaustive()
    }
}

impl Engine {
    /// Opens an engine on the current tokio runtime. It answers at once, and resumes stored work in the background.
    pub fn open(store: Store, performer: Arc<dyn Performer>, settings: Settings) -> Self {
        Self::open_in(&EngineSlot::default(), store, performer, settings)
    }

    /// Opens an engine, and puts it in `slot` before the performer gets its first call.
    pub fn open_in(slot: &EngineSlot, store: Store, performer: Arc<dyn Performer>, settings: Settings) -> Self {
        let parts = Arc::new(Parts::new(store, performer, settings));
        *slot.0.write() = Arc::downgrade(&parts);
        parts.start();
        // The engine runs until it is stopped, even if every handle is dropped.
        let kept = Arc::clone(&parts);
        parts.lifecycle.spawn_service(async move {
            let _kept = kept;
            pending().await
        });
        Self(parts)
    }

    /// Gives up this node's work, and returns once the calls under way have ended and are stored.
    ///
    /// Requests are still answered. In a cluster the shards move to other nodes at once. Otherwise the calls that
    /// Standard executions come to wait in the store for the next start.
    pub async fn drain(&self) {
        let Parts { lifecycle, messenger, timers, .. } = &*self.0;
        lifecycle.in_hand.close();
        messenger.mailboxes.begin_to_leave();
        while timeout(DRAINING_TIMER_POLL, lifecycle.in_hand.wait()).await.is_err() {
            // A driver that leaves memory because of the drain hands its timer to nobody.
            timers.watch_from(AT_ONCE + 1);
        }
    }

    /// Stops gracefully: [drains](Self::drain), and then takes no more requests.
    pub async fn shutdown(&self) {
        let Parts { lifecycle, messenger, polls, outbox, membership, .. } = &*self.0;
        let stopping = async {
            self.drain().await;
            polls.settle().await;
            lifecycle.draining.cancel();
            messenger.mailboxes.close_own_lease();
            lifecycle.work.close();
            if let Some(membership) = membership {
                membership.left.notified().await;
            }
            lifecycle.work.wait().await;
            outbox.flush().await;
        };
        lifecycle.aborted.run_until_cancelled(stopping).await;
        lifecycle.abort();
    }

    /// Stops at once, as a crash would. Calls under way are left in doubt.
    pub fn abort(&self) {
        self.0.lifecycle.abort();
    }

    /// Returns if the engine has aborted itself, because a part that all executions need has panicked.
    pub async fn broken(&self) {
        self.0.lifecycle.broken.cancelled().await;
    }

    /// The machines, versions, aliases and activities.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// Its store, for reading. Only an execution's driver may change that execution's rows.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// Runs `service` for as long as the engine runs. If it panics, the engine is [broken](Self::broken).
    pub fn spawn_service(&self, service: impl Future<Output = ()> + Send + 'static) {
        self.0.lifecycle.spawn_service(service);
    }

    /// What decides whether an access key may do something.
    pub fn authorizer(&self) -> &Authorizer {
        &self.0.starter.authorizer
    }

    /// How it was set up.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The time on its clock.
    pub fn now(&self) -> Timestamp {
        self.0.settings.clock.now()
    }

    /// A generator of its own for the caller, drawn from the engine's seed.
    pub fn random(&self) -> Rng {
        self.0.random.fork()
    }

    /// Makes the random choices from here on those of `seed`.
    pub fn reseed(&self, seed: u64) {
        self.0.random.reseed(seed);
    }

    /// Runs something that evaluates queries. While one takes long, this thread's other tasks move to another thread.
    pub async fn evaluate<T>(&self, may_be_slow: bool, run: impl FnOnce() -> T) -> T {
        self.0.evaluator.evaluate(Holder::default(), may_be_slow, run).await
    }

    /// Whether this node has the shard that `name` falls in. That picks one node of a cluster for a job, except
    /// for moments while shards move.
    pub fn holds_shard_of(&self, name: &str) -> bool {
        self.0.messenger.mailboxes.serves(name)
    }

    /// Its load at this moment.
    pub fn load(&self) -> Load {
        let mailboxes = &self.0.messenger.mailboxes;
        let budget = &self.0.messenger.budget;
        Load {
            resident: mailboxes.resident(),
            resident_bytes: budget.held(),
            resident_limit_bytes: budget.size(),
            shards: mailboxes.leases().len(),
        }
    }

    /// Whether this node is giving up its work, or has.
    pub fn is_draining(&self) -> bool {
        self.0.lifecycle.leaving.is_cancelled()
    }

    /// Fails if this node should be sent no requests, because it is draining or the store cannot be written.
    pub async fn check_ready(&self) -> Result<(), Refusal> {
        if self.is_draining() {
            return Err(Refusal::Unavailable("this node is draining".to_owned()));
        }
        Ok(self.0.write_probe.check().await?)
    }

    /// The nodes that share the store. A node that is alone has the id 0.
    pub async fn nodes(&self) -> stepwell_schema::Result<Vec<Node>> {
        let Parts { store, settings, lifecycle, .. } = &*self.0;
        if let Some(sharing) = store.sharing() {
            return nodes::list(store, sharing.now().await?).await;
        }
        Ok(vec![Node {
            id: 0,
            name: settings.node_name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            is_draining: self.is_draining(),
            shards: self.load().shards,
            in_hand: lifecycle.in_hand.len(),
            silent_for: Duration::ZERO,
        }])
    }

    /// Tells any node of the cluster to [drain](Self::drain). It goes on answering requests until it is stopped.
    pub async fn drain_node(&self, id: u64) -> Result<(), DrainError> {
        if self.0.membership.is_none() {
            return Err(DrainError::LastNode);
        }
        nodes::order_drain(&self.0.store, id).await
    }

    /// Deletes the execution that has this ARN and stored id, with its Map Runs, if it closed before that time and
    /// nothing needs it. It works when a SQLite store's disk is full.
    pub async fn purge(&self, arn: &Str, id: u64, closed_before: Timestamp) -> Result<(), Refusal> {
        self.0.messenger.ask(arn, Command::Purge { id, closed_before }).await?;
        Ok(())
    }

    /// Deletes the children of a machine's purged Map Runs now. Otherwise they would stay until they expire.
    pub async fn purge_children(&self, machine: MachineId) -> Result<(), Refusal> {
        // A child may have Map Runs of its own, whose children are free only once it has gone.
        while self.0.retention.purge_children(machine).await? {}
        Ok(())
    }

    /// Counts the backlog, which takes the database time in proportion to it.
    pub async fn backlog(&self) -> stepwell_schema::Result<Backlog> {
        count_backlog(&self.0.store).await
    }

    /// Starts an execution, and returns once that is durable.
    ///
    /// Repeating the name and the input of a running Standard execution gives the first answer again. An Express
    /// execution is run at least once: from the top again, if a crash cuts it short.
    pub async fn start(&self, start: Start) -> Result<Started, Refusal> {
        self.0.starter.start(self.check_start(start)?).await
    }

    /// Starts an Express execution, unless this node has lately done so for the same call of an SDK.
    pub async fn start_express_once(&self, start: Start, invocation_id: &Str) -> Result<Started, Refusal> {
        let outcome = self.0.retried_starts.outcome_of(invocation_id, &start);
        outcome.get_or_try_init(|| self.start(start)).await.cloned()
    }

    /// Runs an Express execution, at most once, and returns its record when it has ended.
    pub async fn run_express(&self, start: Start) -> Result<Record, Refusal> {
        self.0.starter.run_express(self.check_start(start)?).await
    }

    /// Checks a start for [`Self::start_with`].
    pub fn check_start(&self, start: Start) -> Result<Admitted, Refusal> {
        self.0.starter.admit(start)
    }

    /// Commits `batch` and the starts together. Each execution then begins soon, unless its name is taken.
    pub async fn start_with(&self, starts: Vec<Admitted>, batch: Batch) -> stepwell_schema::Result<()> {
        self.0.starter.start_with(starts, batch).await
    }

    /// Runs one state as an Express execution of a machine with a made-up name, as AWS does.
    pub async fn test_state(
        &self,
        machine: Machine,
        test: StateTest,
        options: &TestOptions,
    ) -> Result<TestResult, stepwell_interpreter::Refusal> {
        test_state::run(&self.0.drivers, machine, test, options, self.now()).await
    }

    /// Aborts an execution, and says when it stopped. One that has closed stays as it is.
    pub async fn stop(&self, arn: &Str, reason: Failure) -> Result<Timestamp, Refusal> {
        self.0.messenger.ask_when(arn, Command::Stop(reason)).await
    }

    /// Resumes a failed, aborted or timed-out execution where it did not succeed, and says when.
    pub async fn redrive(&self, arn: &Str, client_token: Option<Str>) -> Result<Timestamp, Refusal> {
        self.0.messenger.ask_when(arn, Command::Redrive { client_token }).await
    }

    /// Resumes an execution that did not succeed on another definition or with corrected data, or moves a running one
    /// to another definition, and says when. Repeating a client token gives the first answer again.
    pub async fn repair(&self, arn: &Str, repair: Repair, client_token: Option<Str>) -> Result<Timestamp, Refusal> {
        let order = Box::new(RepairOrder { repair, client_token, number: 0 });
        self.0.messenger.ask_when(arn, Command::Repair(order)).await
    }

    /// What [`Self::repair`] would do now, or why it would refuse.
    pub async fn preview_repair(&self, arn: &Str, repair: &Repair) -> Result<RepairPreview, Refusal> {
        repair::check_is_no_child(&self.describe(arn).await?)?;
        self.preview_child_repair(arn, repair).await
    }

    /// What a repair of its parent would do to a Map Run's child. The repair must have no corrections.
    pub async fn preview_child_repair(&self, arn: &Str, repair: &Repair) -> Result<RepairPreview, Refusal> {
        let Parts { store, catalog, settings, .. } = &*self.0;
        repair::preview(store, catalog, arn, repair, &settings.options, self.now()).await
    }

    /// Takes a task of that activity, waiting up to `wait` for one. Dropping the future loses no task.
    pub async fn poll_activity(
        &self,
        activity: &Str,
        worker: Option<Str>,
        wait: Duration,
    ) -> Result<Option<ActivityTask>, Refusal> {
        self.0.polls.poll(activity, worker, wait).await
    }

    /// Reports on the task that `token` was handed out for.
    pub async fn report_task(&self, token: TaskToken, report: TaskReport) -> Result<(), Refusal> {
        let TaskToken { text, execution_arn, attempt } = token;
        self.0.messenger.ask(&execution_arn, Command::Report { attempt, token: text, report }).await?;
        Ok(())
    }

    /// Changes a running Map Run's concurrency or tolerance.
    pub async fn update_map_run(&self, arn: &Str, update: MapRunUpdate) -> Result<(), Refusal> {
        if !is_map_run_arn(arn) {
            return Err(Refusal::MapRunDoesNotExist(arn.clone()));
        }
        self.0.messenger.ask(arn, Command::MapRun(RunCommand::Update(update))).await?;
        Ok(())
    }

    /// The record of an execution.
    pub async fn describe(&self, arn: &Str) -> Result<Record, Refusal> {
        self.reader(arn).await?.record_to_show().await?.ok_or_else(|| Refusal::ExecutionDoesNotExist(arn.clone()))
    }

    /// The record of an execution, for a caller that does not want its data. It needs no KMS key.
    pub async fn describe_metadata(&self, arn: &Str) -> Result<Record, Refusal> {
        self.reader(arn).await?.metadata().await?.ok_or_else(|| Refusal::ExecutionDoesNotExist(arn.clone()))
    }

    /// The record of a Standard execution, once it has closed.
    pub async fn closed(&self, arn: &Str) -> Result<Record, Refusal> {
        let mut watch = self.0.watchers.watch(arn);
        let mut pause = Duration::from_millis(5);
        loop {
            let record = self.describe(arn).await?;
            if record.end.is_some() {
                return Ok(record);
            }
            tokio::select! {
                biased;
                () = watch.signalled() => {}
                () = self.0.lifecycle.draining.cancelled() => return Err(Refusal::stopping()),
                () = sleep(pause), if self.0.membership.is_some() => pause = LONGEST_POLL_PAUSE.min(pause * 3 / 2),
            }
        }
    }

    /// The task attempts that an execution has open.
    pub async fn attempts(&self, arn: &Str) -> Result<Vec<Attempt>, Refusal> {
        Ok(stored_attempts(&self.0.store, arn).await?)
    }

    /// A page of an execution's history, and the id of the event that follows it if one does.
    pub async fn history(&self, arn: &Str, query: HistoryQuery) -> Result<(Vec<Event>, Option<u64>), Refusal> {
        Ok(history::read_page(self.reader(arn).await?, query).await?)
    }

    /// A page of executions, newest first, and where the next begins if there is one.
    pub async fn list(&self, query: &ListQuery) -> Result<(Vec<Listing>, Option<ListCursor>), Refusal> {
        Ok(listings::read_page(&self.0.store, query).await?)
    }

    /// The Map Run that has this ARN.
    pub async fn map_run(&self, arn: &Str) -> Result<MapRun, Refusal> {
        self.0.store.get(MAP_RUNS, arn).await?.ok_or_else(|| Refusal::MapRunDoesNotExist(arn.clone()))
    }

    /// What a Map Run gave its state, if it has succeeded. No event of a history has that.
    pub async fn map_run_result(&self, arn: &Str) -> Result<Option<Value>, Refusal> {
        results::recall(&self.0.drivers.for_map_runs, &self.map_run(arn).await?).await
    }

    /// A page of the Map Runs that an execution has started, newest first, and where the next page begins.
    pub async fn map_runs(
        &self,
        execution_arn: &Str,
        after: Option<u64>,
        limit: usize,
    ) -> Result<(Vec<MapRun>, Option<u64>), Refusal> {
        let parent_id = self.reader(execution_arn).await?.id();
        Ok(map_runs::read_page(&self.0.store, parent_id, after, limit).await?)
    }

    async fn reader(&self, arn: &Str) -> Result<Reader<'_>, Refusal> {
        Reader::find(&self.0.store, arn).await?.ok_or_else(|| Refusal::ExecutionDoesNotExist(arn.clone()))
    }
}
