//! Memory has a bound, and a state machine that takes all of its share holds up no other.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::future::join_all;
use stepwell_engine::{
    Call, Commit, Engine, HistoryQuery, ListQuery, Observer, Performer, Plan, Progress, Refusal, Settings, Start,
    Status,
    arn::{MachineArn, Scope},
    catalog::{self, NewMachine, Target},
};
use stepwell_fairness::{Limit, Permits};
use stepwell_interpreter::{Failure, Kind};
use stepwell_query::{Str, Value};
use stepwell_schema::Store;
use tokio::time::sleep;

use crate::containment::virtual_time;

const BUDGET: usize = 8 << 20;
const CALL: &str = r#""Type": "Task", "Resource": "arn:aws:lambda:us-east-1:123456789012:function:f""#;
const START_CHILD: &str = r#""Type": "Task", "Resource": "arn:aws:states:::states:startExecution.sync",
    "Parameters": {"StateMachineArn": "arn:aws:states:us-east-1:123456789012:stateMachine:Child", "Input.$": "$"}"#;

/// One function, which takes as many seconds as its input says.
struct Sleeper(Arc<Permits>);

#[async_trait::async_trait]
impl Performer for Sleeper {
    fn plan(&self, _: &Call) -> Plan {
        Plan { permits: Some(Arc::clone(&self.0)), idempotent: true, ..Plan::default() }
    }

    fn connection_error(&self, _: &Call) -> Str {
        "Lambda.SdkClientException".into()
    }

    async fn perform(&self, call: &Call) -> Result<Value, Failure> {
        let seconds = call.input.get("seconds").and_then(Value::as_i64).unwrap();
        sleep(Duration::from_secs(seconds.unsigned_abs())).await;
        Ok(Value::Null)
    }

    async fn follow(&self, _: &Call, _: &Value) -> Result<Value, Failure> {
        Ok(Value::Null)
    }

    async fn cancel(&self, _: &Call, _: &Value) {}
}

fn settings() -> Settings {
    Settings { memory_bytes: BUDGET, ..virtual_time() }
}

fn open(store: Store, settings: Settings) -> Engine {
    Engine::open(store, Arc::new(Sleeper(Permits::new(Limit::configured_or(None, 16)))), settings)
}

/// A machine of these states in a line. Each is given without its braces.
async fn machine(engine: &Engine, name: &str, kind: Kind, states: &[&str]) -> Target {
    let state = |(index, state): (usize, &&str)| match index + 1 {
        next if next < states.len() => format!(r#""S{index}": {{{state}, "Next": "S{next}"}}"#),
        _ => format!(r#""S{index}": {{{state}, "End": true}}"#),
    };
    let states = states.iter().enumerate().map(state).collect::<Vec<_>>().join(",");
    let definition = format!(r#"{{"StartAt": "S0", "States": {{{states}}}}}"#).into();
    let settings = catalog::Settings { definition, ..Default::default() };
    let new = NewMachine { name: name.into(), kind, settings, ..NewMachine::default() };
    let arn = engine.catalog().create_machine(&Scope::default(), &new, engine.now()).await.unwrap().machine.arn;
    engine.catalog().resolve(MachineArn::parse(&arn).unwrap(), &mut engine.random()).await.unwrap()
}

fn start(target: &Target, seconds: u32, bytes: usize) -> Start {
    let text: String = std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect();
    Start::new(target.clone(), format!(r#"{{"seconds":{seconds},"text":"{text}"}}"#))
}

async fn count(engine: &Engine, target: &Target, status: Status) -> usize {
    let machine_id = target.revision.id.machine;
    let query = ListQuery { machine_id, qualified_arn: None, status: Some(status), after: None, limit: 100_000 };
    engine.list(&query).await.unwrap().0.len()
}

/// Starts executions whose calls take this long, until their machine is throttled.
async fn fill(engine: &Engine, target: &Target, seconds: u32) {
    for _ in 0..1000 {
        if let Err(refusal) = engine.start(start(target, seconds, 10_000)).await {
            return assert_eq!(refusal, Refusal::Throttled);
        }
        sleep(Duration::from_millis(1)).await;
    }
    panic!("no start was throttled");
}

/// Runs an execution, which must succeed with no time passing.
async fn assert_is_healthy(engine: &Engine, target: &Target) {
    let started = engine.start(start(target, 0, 0)).await.unwrap();
    let record = engine.closed(&started.arn).await.unwrap();
    assert_eq!((record.status(), record.stop_date()), (Status::Succeeded, Some(started.start_date)));
}

#[tokio::test(start_paused = true)]
async fn a_backlog_that_wakes_at_once_stays_within_the_budget_across_a_crash() {
    let store = Store::memory().unwrap();
    let settings = settings();
    let mut engine = open(store.clone(), settings.clone());
    let wait = r#""Type": "Wait", "Timestamp": "2027-01-15T09:00:00Z""#;
    let sleepers = machine(&engine, "Sleepers", Kind::Standard, &[wait, CALL]).await;
    let healthy = machine(&engine, "Healthy", Kind::Standard, &[CALL]).await;
    for _ in 0..1300 {
        engine.start(start(&sleepers, 2, 5000)).await.unwrap();
        sleep(Duration::from_millis(10)).await;
    }
    sleep(Duration::from_secs(3600 - 13)).await;
    for second in 0..200 {
        sleep(Duration::from_secs(1)).await;
        assert!(engine.load().resident_bytes <= BUDGET, "{:?}", engine.load());
        if second == 20 {
            engine.abort();
            engine = open(store.clone(), settings.clone());
        }
        if second % 25 == 0 {
            assert_is_healthy(&engine, &healthy).await;
        }
    }
    assert_eq!(count(&engine, &sleepers, Status::Succeeded).await, 1300);
}

#[tokio::test(start_paused = true)]
async fn hung_calls_throttle_only_their_own_machine() {
    let engine = open(Store::memory().unwrap(), settings());
    fill(&engine, &machine(&engine, "Hung", Kind::Standard, &[CALL]).await, 9999).await;
    machine(&engine, "Child", Kind::Standard, &[CALL]).await;
    assert_is_healthy(&engine, &machine(&engine, "Parent", Kind::Standard, &[START_CHILD]).await).await;
}

#[tokio::test(start_paused = true)]
async fn a_wide_map_works_out_large_arguments_no_sooner_than_it_can_send_them() {
    let engine = open(Store::memory().unwrap(), settings());
    let arguments = r#"{"seconds": 10, "text.$": "States.Format('{}{}', $.index, $.text)"}"#;
    let call = format!(r#"{{{CALL}, "Parameters": {arguments}, "End": true}}"#);
    let items = r#""Type": "Pass", "Parameters": {"items.$": "States.ArrayRange(1, 50, 1)", "text.$": "$.text"}"#;
    let map = format!(
        r#""Type": "Map", "ItemsPath": "$.items", "ItemSelector": {{"index.$": "$$.Map.Item.Value", "text.$": "$.text"}},
        "ItemProcessor": {{"StartAt": "Call", "States": {{"Call": {call}}}}}"#
    );
    let branch = |number| {
        let map = map.replace("Call", &format!("Call{number}"));
        format!(r#"{{"StartAt": "Map{number}", "States": {{"Map{number}": {{{map}, "End": true}}}}}}"#)
    };
    let branches = (0..6).map(branch).collect::<Vec<_>>().join(",");
    let parallel = format!(r#""Type": "Parallel", "Branches": [{branches}]"#);
    let wide = machine(&engine, "Wide", Kind::Standard, &[items, &parallel]).await;
    engine.start(start(&wide, 0, 50_000)).await.unwrap();
    for _ in 0..300 {
        sleep(Duration::from_secs(1)).await;
        assert!(engine.load().resident_bytes <= BUDGET, "{:?}", engine.load());
    }
    assert_eq!(count(&engine, &wide, Status::Succeeded).await, 1);
}

#[tokio::test(start_paused = true)]
async fn children_of_an_overloaded_machine_wait() {
    let engine = open(Store::memory().unwrap(), settings());
    fill(&engine, &machine(&engine, "Child", Kind::Standard, &[CALL]).await, 10).await;
    let parent = machine(&engine, "Parent", Kind::Standard, &[START_CHILD]).await;
    for _ in 0..400 {
        engine.start(start(&parent, 1, 5000)).await.unwrap();
        sleep(Duration::from_millis(10)).await;
        assert!(engine.load().resident_bytes <= BUDGET);
    }
    sleep(Duration::from_mins(10)).await;
    assert_eq!(count(&engine, &parent, Status::Succeeded).await, 400);
}

#[tokio::test(start_paused = true)]
async fn a_limit_on_open_executions_refuses_callers_and_makes_children_wait() {
    let store = Store::memory().unwrap();
    let settings = Settings { open_executions: [("Child".to_owned(), 3)].into(), ..settings() };
    let engine = open(store.clone(), settings.clone());
    let child = machine(&engine, "Child", Kind::Standard, &[r#""Type": "Wait", "Seconds": 10"#]).await;
    let answers = join_all((0..10).map(|_| engine.start(start(&child, 0, 0)))).await;
    assert_eq!(answers.iter().flatten().count(), 3);

    engine.abort();
    let engine = open(store, settings);
    assert!(matches!(engine.start(start(&child, 0, 0)).await, Err(Refusal::ExecutionLimitExceeded(_))));
    engine.stop(&answers.iter().flatten().next().unwrap().arn, Failure::default()).await.unwrap();
    engine.start(start(&child, 0, 0)).await.unwrap();

    let parent = machine(&engine, "Parent", Kind::Standard, &[START_CHILD]).await;
    for _ in 0..9 {
        engine.start(start(&parent, 0, 0)).await.unwrap();
    }
    for _ in 0..45 {
        sleep(Duration::from_secs(1)).await;
        assert!(count(&engine, &child, Status::Running).await <= 3);
    }
    assert_eq!(count(&engine, &parent, Status::Succeeded).await, 9);
}

#[tokio::test(start_paused = true)]
async fn starts_that_wait_for_a_place_do_not_keep_open_executions_from_waking() {
    let settings = Settings { open_executions: [("Child".to_owned(), 20)].into(), ..settings() };
    let engine = open(Store::memory().unwrap(), settings);
    let child = machine(&engine, "Child", Kind::Standard, &[r#""Type": "Wait", "Seconds": 10"#]).await;
    let starts = (0..300).map(|_| engine.check_start(start(&child, 0, 0)).unwrap()).collect();
    engine.start_with(starts, Default::default()).await.unwrap();
    sleep(Duration::from_secs(200)).await;
    assert_eq!(count(&engine, &child, Status::Succeeded).await, 300);
}

#[tokio::test(start_paused = true)]
async fn map_runs_that_fill_their_machines_share_make_way_for_their_children() {
    let engine = open(Store::memory().unwrap(), Settings { memory_bytes: 200_000, ..settings() });
    let map = r#""Type": "Map", "ItemProcessor": {
        "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
        "StartAt": "Item", "States": {"Item": {"Type": "Wait", "Seconds": 30, "End": true}}}"#;
    let mapper = machine(&engine, "Mapper", Kind::Standard, &[map]).await;
    for _ in 0..12 {
        while engine.start(Start::new(mapper.clone(), "[1,2,3]")).await.is_err() {
            sleep(Duration::from_millis(200)).await;
        }
    }
    sleep(Duration::from_mins(10)).await;
    assert_eq!(count(&engine, &mapper, Status::Succeeded).await, 12);
}

#[tokio::test(start_paused = true)]
async fn a_limit_on_open_executions_holds_for_express() {
    let settings = Settings { open_executions: [("Quick".to_owned(), 2)].into(), ..settings() };
    let engine = open(Store::memory().unwrap(), settings);
    let quick = machine(&engine, "Quick", Kind::Express, &[CALL]).await;
    for _ in 0..2 {
        let answers = join_all((0..5).map(|_| engine.run_express(start(&quick, 1, 0)))).await;
        assert_eq!(answers.iter().flatten().count(), 2);
    }
}

/// How many batches each commit had.
#[derive(Default)]
struct Groups(Mutex<Vec<usize>>);

impl Observer for Groups {
    fn observe(&self, _: &Progress<'_>) {}

    fn committed(&self, commit: &Commit) {
        self.0.lock().unwrap().push(commit.batches);
    }
}

#[tokio::test(start_paused = true)]
async fn commits_and_pages_of_history_are_bounded_in_bytes() {
    let groups = Arc::new(Groups::default());
    let engine = open(Store::memory().unwrap(), Settings { observers: vec![groups.clone()], ..virtual_time() });
    let large = machine(&engine, "Large", Kind::Standard, &[r#""Type": "Pass""#; 20]).await;
    let started = join_all((0..12).map(|_| engine.start(start(&large, 0, 250_000)))).await;
    assert!(groups.0.lock().unwrap().iter().all(|batches| *batches <= 3));

    let arn = &started[0].as_ref().unwrap().arn;
    let mut ids = Vec::new();
    let mut from = Some(1);
    while from.is_some() {
        let (page, next) = engine.history(arn, HistoryQuery { from, reversed: false, limit: 1000 }).await.unwrap();
        assert!(page.len() <= 5);
        ids.extend(page.iter().map(|event| event.id));
        from = next;
    }
    assert_eq!(ids, Vec::from_iter(1..=42));
}
