//! Stopping a node while calls are under way, in virtual time.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use parking_lot::Mutex;
use stepwell_engine::{Call, Clock, Engine, Performer, Plan, Refusal, Settings, Start, Status};
use stepwell_interpreter::{Failure, Kind};
use stepwell_query::{Str, Value};
use stepwell_schema::{
    Store,
    tables::{EXECUTIONS, HANDED_CALLS, MESSAGES, PINNED},
};
use stepwell_store::{Backend, Batch, Range, Result, Row, Sharing, Space};
use tokio::{
    sync::broadcast,
    time::{Instant, sleep, timeout},
};

use crate::{
    containment::{machine_of, machine_of_kind, virtual_time},
    leftovers::Jobs,
};

const CALL: &str = r#"{"Type": "Task", "Resource": "arn:aws:lambda:us-east-1:123456789012:function:f", "End": true}"#;
const IN_DOUBT: &str = "Lambda.SdkClientException";
const SECOND: Duration = Duration::from_secs(1);

/// A call takes as many seconds as its input says.
#[derive(Default)]
struct SlowCalls {
    /// The id of each attempt that was sent.
    sent: Mutex<Vec<Str>>,
}

#[async_trait::async_trait]
impl Performer for SlowCalls {
    fn plan(&self, _: &Call) -> Plan {
        Plan::default()
    }

    fn connection_error(&self, _: &Call) -> Str {
        IN_DOUBT.into()
    }

    async fn perform(&self, call: &Call) -> Result<Value, Failure> {
        self.sent.lock().push(call.attempt_id());
        sleep(SECOND * call.input.to_text().parse::<u32>().unwrap()).await;
        Ok(call.input.clone())
    }

    async fn follow(&self, _: &Call, _: &Value) -> Result<Value, Failure> {
        std::future::pending().await
    }

    async fn cancel(&self, _: &Call, _: &Value) {}
}

/// A store in memory that several nodes share. Each operation takes a few milliseconds.
struct Shared {
    store: Store,
    clock: Arc<dyn Clock>,
    signals: broadcast::Sender<Str>,
}

#[async_trait::async_trait]
impl Backend for Shared {
    async fn get(&self, space: Space, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>> {
        sleep(Duration::from_millis(1)).await;
        self.store.backend().get(space, keys).await
    }

    async fn scan(&self, space: Space, range: &Range) -> Result<Vec<Row>> {
        sleep(Duration::from_millis(1)).await;
        self.store.backend().scan(space, range).await
    }

    async fn commit(&self, batch: Batch) -> Result<()> {
        sleep(Duration::from_millis(3)).await;
        let signals = batch.signals.clone();
        self.store.backend().commit(batch).await?;
        for signal in signals {
            _ = self.signals.send(signal);
        }
        Ok(())
    }

    fn sharing(&self) -> Option<&dyn Sharing> {
        Some(self)
    }
}

#[async_trait::async_trait]
impl Sharing for Shared {
    async fn now(&self) -> Result<i64> {
        Ok(self.clock.now().as_millisecond())
    }

    fn signals(&self) -> broadcast::Receiver<Str> {
        self.signals.subscribe()
    }

    fn accept_rewind(&self) {}
}

/// One node's way to the store. Once it is cut, every operation hangs.
struct Cable {
    store: Store,
    is_cut: Arc<AtomicBool>,
}

impl Cable {
    async fn far_end(&self) -> &dyn Backend {
        if self.is_cut.load(SeqCst) { std::future::pending().await } else { self.store.backend() }
    }
}

#[async_trait::async_trait]
impl Backend for Cable {
    async fn get(&self, space: Space, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>> {
        self.far_end().await.get(space, keys).await
    }

    async fn scan(&self, space: Space, range: &Range) -> Result<Vec<Row>> {
        self.far_end().await.scan(space, range).await
    }

    async fn commit(&self, batch: Batch) -> Result<()> {
        self.far_end().await.commit(batch).await
    }

    fn sharing(&self) -> Option<&dyn Sharing> {
        self.store.sharing()
    }
}

struct Cluster {
    store: Store,
    settings: Settings,
    calls: Arc<SlowCalls>,
}

impl Cluster {
    fn new() -> Self {
        let settings = virtual_time();
        let clock = Arc::clone(&settings.clock);
        let shared = Shared { store: Store::memory().unwrap(), clock, signals: broadcast::Sender::new(1024) };
        Self { store: Store::new(shared), settings, calls: Arc::default() }
    }

    async fn join(&self) -> Engine {
        self.join_with(self.calls.clone()).await
    }

    async fn join_with(&self, performer: Arc<dyn Performer>) -> Engine {
        let engine = Engine::open(self.store.clone(), performer, self.settings.clone());
        sleep(SECOND).await;
        engine
    }

    fn assert_sent_once_each(&self, count: usize) {
        let sent = self.calls.sent.lock();
        assert_eq!((sent.len(), BTreeSet::from_iter(&*sent).len()), (count, count));
    }
}

fn stop_in_background(engine: Engine) -> tokio::task::JoinHandle<()> {
    tokio::spawn(async move { engine.shutdown().await })
}

#[tokio::test(start_paused = true)]
async fn a_rolling_restart_under_15_minute_calls_delays_no_request_and_repeats_no_call() {
    let cluster = Cluster::new();
    let mut nodes = vec![cluster.join().await, cluster.join().await, cluster.join().await];
    let target = machine_of(&nodes[0], CALL).await;
    let mut arns = Vec::new();
    let mut stops = Vec::new();
    for round in 0..4 {
        if round > 0 {
            stops.push(stop_in_background(nodes.remove(0)));
            nodes.push(Engine::open(cluster.store.clone(), cluster.calls.clone(), cluster.settings.clone()));
        }
        for number in 0..20 {
            let name = (number % 2 == 0).then(|| format!("{round}-{number}").into());
            let start = nodes[number % 3].start(Start { name, ..Start::new(target.clone(), "900") });
            arns.push(timeout(SECOND, start).await.expect("a start took a second").unwrap().arn);
            sleep(Duration::from_millis(25)).await;
        }
    }
    sleep(SECOND).await;
    assert!(stops.iter().all(|stop| !stop.is_finished()), "the old nodes are finishing their calls");
    let mut shares: Vec<_> = nodes.iter().map(|node| node.load().shards).collect();
    shares.sort();
    assert_eq!(shares, [21, 21, 22]);

    sleep(SECOND * 901).await;
    assert!(stops.iter().all(|stop| stop.is_finished()));
    for arn in &arns {
        assert_eq!(nodes[0].describe(arn).await.unwrap().status(), Status::Succeeded);
    }
    cluster.assert_sent_once_each(arns.len());
}

#[tokio::test(start_paused = true)]
async fn a_start_without_a_name_runs_on_the_node_that_takes_it() {
    let cluster = Cluster::new();
    let nodes = [cluster.join().await, cluster.join().await, cluster.join().await];
    let target = machine_of(&nodes[0], CALL).await;
    for _ in 0..30 {
        nodes[1].start(Start::new(target.clone(), "900")).await.unwrap();
    }
    assert_eq!(nodes.each_ref().map(|node| node.load().resident), [0, 30, 0]);
}

#[tokio::test(start_paused = true)]
async fn retention_catches_up_soon_after_a_node_has_got_its_shards() {
    let mut cluster = Cluster::new();
    let old = cluster.join().await;
    let target = machine_of(&old, CALL).await;
    for _ in 0..100 {
        old.start(Start::new(target.clone(), "0")).await.unwrap();
    }
    old.shutdown().await;
    sleep(Duration::from_hours(2)).await;

    cluster.settings.retention = Some(Duration::from_hours(1));
    let _nodes = [cluster.join().await, cluster.join().await];
    sleep(SECOND * 20).await;
    assert_eq!(cluster.store.count(EXECUTIONS).await.unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn other_branches_go_on_while_the_old_node_finishes_a_call() {
    let cluster = Cluster::new();
    let old = cluster.join().await;
    let state = format!(
        r#"{{"Type": "Parallel", "End": true, "Branches": [
            {{"StartAt": "Slow", "States": {{"Slow": {CALL}}}}},
            {{"StartAt": "Wait", "States": {{"Wait": {{"Type": "Wait", "Seconds": 5, "Next": "Later"}}, "Later": {CALL}}}}}
        ]}}"#
    );
    let started = old.start(Start::new(machine_of(&old, &state).await, "100")).await.unwrap();
    let new = cluster.join().await;
    stop_in_background(old);
    sleep(SECOND * 6).await;
    cluster.assert_sent_once_each(2);
    assert_eq!(new.closed(&started.arn).await.unwrap().status(), Status::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn a_handed_call_is_in_doubt_if_its_node_dies() {
    let cluster = Cluster::new();
    let old = cluster.join().await;
    let started = old.start(Start::new(machine_of(&old, CALL).await, "900")).await.unwrap();
    let new = cluster.join().await;
    stop_in_background(old.clone());
    sleep(SECOND * 20).await;
    assert_eq!(new.describe(&started.arn).await.unwrap().status(), Status::Running);
    old.abort();
    sleep(SECOND * 10).await;
    assert!(new.describe(&started.arn).await.unwrap().failure().unwrap().is(IN_DOUBT));
    cluster.assert_sent_once_each(1);
}

#[tokio::test(start_paused = true)]
async fn the_old_node_gives_up_the_call_of_a_stopped_execution_and_cancels_its_job() {
    let cluster = Cluster::new();
    let jobs = Arc::new(Jobs::default());
    let old = cluster.join_with(jobs.clone()).await;
    let state = r#"{"Type": "Task", "Resource": "arn:aws:states:::glue:startJobRun.sync",
        "Parameters": {"JobName": "j"}, "End": true}"#;
    let started = old.start(Start::new(machine_of(&old, state).await, "{}")).await.unwrap();
    let new = cluster.join().await;
    let stop = stop_in_background(old);
    sleep(SECOND).await;
    timeout(SECOND, new.stop(&started.arn, Failure::default())).await.unwrap().unwrap();
    stop.await.unwrap();
    assert_eq!(*jobs.cancelled.lock(), [Value::from("job")]);
    assert_eq!(cluster.store.count(HANDED_CALLS).await.unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_express_execution_finishes_its_call_where_it_is_and_holds_up_no_shard() {
    let cluster = Cluster::new();
    let old = cluster.join().await;
    old.start(Start::new(machine_of_kind(&old, Kind::Express, CALL).await, "100")).await.unwrap();
    let new = cluster.join().await;
    let stop = stop_in_background(old);
    sleep(SECOND).await;
    assert_eq!(new.load().shards, 64);
    stop.await.unwrap();
    sleep(SECOND * 5).await;
    cluster.assert_sent_once_each(1);
    assert_eq!(cluster.store.count(PINNED).await.unwrap() + cluster.store.count(MESSAGES).await.unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_express_execution_in_a_wait_holds_up_no_stop_and_carries_on_afterwards() {
    let cluster = Cluster { store: Store::memory().unwrap(), ..Cluster::new() };
    let state = format!(
        r#"{{"Type": "Parallel", "End": true, "Branches": [
            {{"StartAt": "First", "States": {{"First": {CALL}}}}},
            {{"StartAt": "Wait", "States": {{"Wait": {{"Type": "Wait", "Seconds": 200, "Next": "Later"}}, "Later": {CALL}}}}}
        ]}}"#
    );
    let old = cluster.join().await;
    old.start(Start::new(machine_of_kind(&old, Kind::Express, &state).await, "0")).await.unwrap();
    sleep(SECOND * 100).await;
    timeout(SECOND, old.shutdown()).await.unwrap();

    let _new = cluster.join().await;
    sleep(SECOND * 95).await;
    cluster.assert_sent_once_each(1);
    sleep(SECOND * 10).await;
    cluster.assert_sent_once_each(2);
    assert_eq!(cluster.store.count(MESSAGES).await.unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_node_with_no_successor_answers_while_its_calls_drain() {
    for cluster in [Cluster::new(), Cluster { store: Store::memory().unwrap(), ..Cluster::new() }] {
        let old = cluster.join().await;
        let target = machine_of(&old, CALL).await;
        let slow = old.start(Start::new(target.clone(), "900")).await.unwrap();
        let began = Instant::now();
        let stop = stop_in_background(old.clone());
        sleep(SECOND * 5).await;
        assert!(old.check_ready().await.is_err());
        let late = timeout(SECOND, old.start(Start::new(target, "900"))).await.unwrap().unwrap();
        stop.await.unwrap();
        assert_eq!(began.elapsed().as_secs(), 900);
        cluster.assert_sent_once_each(1);

        let new = cluster.join().await;
        for arn in [slow.arn, late.arn] {
            assert_eq!(new.closed(&arn).await.unwrap().status(), Status::Succeeded);
        }
        cluster.assert_sent_once_each(2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_cut_off_does_not_answer_from_memory() {
    let cluster = Cluster::new();
    let is_cut = Arc::new(AtomicBool::new(false));
    let cable = Store::new(Cable { store: cluster.store.clone(), is_cut: Arc::clone(&is_cut) });
    let stale = Engine::open(cable, cluster.calls.clone(), cluster.settings.clone());
    sleep(SECOND).await;
    let arn = stale.start(Start::new(machine_of(&stale, CALL).await, "900")).await.unwrap().arn;
    is_cut.store(true, SeqCst);

    let other = cluster.join().await;
    assert_eq!(other.closed(&arn).await.unwrap().status(), Status::Failed);
    // In its memory the execution is still running, and so cannot be redriven.
    let refusal = stale.redrive(&arn, None).await.unwrap_err();
    assert!(matches!(refusal, Refusal::Unavailable(_)), "{refusal}");
}
