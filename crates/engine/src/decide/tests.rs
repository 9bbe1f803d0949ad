//! The deciders, driven by hand. There is no runtime, no task and no clock.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use jiff::Timestamp;
use stepwell_asl::Kind;
use stepwell_fairness::{Holder, Limit, Permits};
use stepwell_interpreter::{AttemptId, Failure, Identity, Options, Stimulus};
use stepwell_query::{Str, Value};
use stepwell_schema::Store;
use tokio::sync::oneshot;

use super::{
    decider::{Decider, Idle, Next, Rest},
    environment::Environment,
    execution::{
        decider::ExecutionDecider,
        protocol::{Action, Found, Read, Report, Rows},
    },
    map_run::{
        decider::MapRunDecider,
        protocol::{self as map_run, Definition},
    },
    step::{NodeStatus, Step},
};
use crate::{
    catalog::Revision,
    messaging::envelope::{Envelope, Source},
    model::{
        command::{Command, RunCommand},
        map_run::ChildInput,
        notice::Sinks,
        pressure::Pressure,
        record::{Record, Status},
        refusal::Refusal,
    },
    performer::{Call, Performer, Plan},
    random::Random,
    stored::{map_runs, reader::Reader, tables::MAP_RUNS},
};

const START: Timestamp = Timestamp::constant(1_800_000_000, 0);
const ARN: &str = "arn:aws:states:us-east-1:123456789012:execution:M:first";
const CALL: &str = r#"{"Type": "Task", "Resource": "arn:aws:lambda:us-east-1:123456789012:function:f", "End": true}"#;
const IN_DOUBT: &str = "Lambda.SdkClientException";

/// Plans calls, and must never be asked to make one.
struct Planner(Arc<Permits>);

#[async_trait::async_trait]
impl Performer for Planner {
    fn plan(&self, _: &Call) -> Plan {
        Plan { permits: Some(Arc::clone(&self.0)), ..Plan::default() }
    }

    fn connection_error(&self, _: &Call) -> Str {
        IN_DOUBT.into()
    }

    async fn perform(&self, _: &Call) -> Result<Value, Failure> {
        panic!("a decision has made a call")
    }

    async fn follow(&self, _: &Call, _: &Value) -> Result<Value, Failure> {
        panic!("a decision has followed a job")
    }

    async fn cancel(&self, _: &Call, _: &Value) {
        panic!("a decision has cancelled a job")
    }
}

/// A store in memory answers at once.
fn at_once<T>(read: impl Future<Output = stepwell_schema::Result<T>>) -> T {
    read.now_or_never().unwrap().unwrap()
}

fn envelope(command: Command) -> Envelope {
    Envelope { command, source: Source::Caller(oneshot::channel().0) }
}

/// Plays the driver of a machine that has one state.
struct Fixture {
    environment: Environment,
    store: Store,
    revision: Arc<Revision>,
    identity: Identity,
    permits: Arc<Permits>,
}

impl Fixture {
    fn new(state: &str) -> Self {
        let definition = format!(r#"{{"StartAt": "Only", "States": {{"Only": {state}}}}}"#);
        let identity = Identity {
            execution_arn: ARN.into(),
            machine_arn: "arn:aws:states:us-east-1:123456789012:stateMachine:M".into(),
            machine_name: "M".into(),
            kind: Kind::Standard,
            ..Identity::default()
        };
        let machine = stepwell_asl::compile_stored(&definition).unwrap();
        let permits = Permits::new(Limit::exactly(1));
        let environment = Environment {
            options: Options::default(),
            performer: Arc::new(Planner(Arc::clone(&permits))),
            observers: Vec::new(),
            sinks: Sinks::default(),
            kept_express: None,
            test_hooks: None,
            random: Arc::new(Random::new(Some(0))),
            large_execution: 1 << 20,
            call_memory: Permits::new(Limit::exactly(1 << 20)),
            turn_length: None,
        };
        let revision = Arc::new(Revision::unstored(machine, &identity, START));
        Self { environment, store: Store::memory().unwrap(), revision, identity, permits }
    }

    fn start(&self, input: &str) -> ExecutionDecider {
        let record = Record::new(self.identity.clone(), self.revision.id, Value::parse(input).unwrap(), START);
        ExecutionDecider::new(ARN.into(), envelope(Command::Start { record: Box::new(record), parent: None }))
    }

    /// The decider that a restart would make.
    fn reload(&self) -> ExecutionDecider {
        ExecutionDecider::new(ARN.into(), envelope(Command::Wake))
    }

    fn rows(&self) -> Option<Box<Rows>> {
        let mut reader = at_once(Reader::find(&self.store, &ARN.into()))?;
        let record = at_once(reader.record())?;
        let checkpoint = at_once(reader.checkpoint()).map(|checkpoint| (checkpoint, Arc::clone(&self.revision)));
        Some(Box::new(Rows { record, checkpoint }))
    }

    fn record(&self) -> Record {
        self.rows().unwrap().record
    }

    fn read(&self, read: Read) -> Found {
        match read {
            Read::Execution { .. } => Found::Execution { rows: self.rows(), listening_since: START },
            Read::NewExecution { mut record, parent, .. } => {
                record.id = 1;
                Found::NewExecution { record, parent, revision: Arc::clone(&self.revision) }
            }
            Read::MapRunId { attempt, plan } => Found::MapRunId { attempt, plan, id: 2 },
            _ => panic!("an unexpected read"),
        }
    }

    /// Decides on a step, and stores its batch. The caller says whether the commit seemed to succeed.
    fn decide<D: Decider>(
        &self,
        decider: &mut D,
        now: Timestamp,
        node: NodeStatus,
        read: impl Fn(D::Read) -> D::Found,
    ) -> Step<'_, D::Action> {
        let mut step = Step::new(&self.environment, now, node);
        loop {
            match decider.decide(&mut step) {
                Next::Read(wanted) => decider.found(read(wanted), &mut step),
                Next::Evaluate(_) => decider.evaluate(&mut step),
                Next::Yield => {}
                Next::Commit(_) => break,
            }
        }
        at_once(self.store.commit(step.batch.clone()));
        step
    }

    fn step_at(&self, decider: &mut ExecutionDecider, now: Timestamp, node: NodeStatus) -> Step<'_, Action> {
        let step = self.decide(decider, now, node, |read| self.read(read));
        decider.committed(&step.actions);
        step
    }

    fn step(&self, decider: &mut ExecutionDecider) -> Step<'_, Action> {
        self.step_at(decider, START, NodeStatus::default())
    }

    /// A step whose commit lands, and seems to fail.
    fn failed_step(&self, decider: &mut ExecutionDecider) {
        let step = self.decide(decider, START, NodeStatus::default(), |read| self.read(read));
        decider.failed(&step.actions, &Refusal::stopping(), None);
    }
}

fn sent_attempt(step: Step<'_, Action>) -> AttemptId {
    let [Action::Perform(attempt, _)] = step.actions[..] else { panic!("{:?}", step.actions) };
    attempt
}

fn reply(attempt: AttemptId) -> Report {
    Report::Replied(attempt, Stimulus::Finished { attempt, result: Ok("done".into()) })
}

#[test]
fn a_task_takes_two_steps() {
    let fixture = Fixture::new(CALL);
    let mut decider = fixture.start("{}");
    let step = fixture.step(&mut decider);
    assert_eq!(step.answers.len(), 1);
    let attempt = sent_attempt(step);
    assert_eq!(fixture.record().status(), Status::Running);

    decider.report(reply(attempt));
    assert!(fixture.step(&mut decider).actions.is_empty());
    assert_eq!(fixture.record().output(), Some(&"done".into()));
    assert_eq!(decider.idle(NodeStatus::default()), Idle::Finished);
}

#[test]
fn a_call_is_not_started_without_a_permit() {
    let fixture = Fixture::new(CALL);
    let permit = fixture.permits.try_take(Holder::default(), 1).unwrap();
    let mut decider = fixture.start("{}");
    let [Action::AwaitPermit(attempt, _)] = fixture.step(&mut decider).actions[..] else { panic!() };
    assert!(decider.explain().contains("a permit"));

    decider.report(Report::Ready(attempt, Some(permit)));
    assert_eq!(sent_attempt(fixture.step(&mut decider)), attempt);
}

#[test]
fn an_unloaded_execution_keeps_its_permit_and_its_call() {
    let fixture = Fixture::new(CALL);
    let permit = fixture.permits.try_take(Holder::default(), 1).unwrap();
    let mut decider = fixture.start(&format!(r#""{}""#, "x".repeat(100_000)));
    let [Action::AwaitPermit(attempt, _)] = fixture.step(&mut decider).actions[..] else { panic!() };
    assert!(decider.data_size() > 100_000);
    assert_eq!(decider.rest(), Rest::Unloaded);
    decider.receive(envelope(Command::Wake));
    assert!(fixture.step(&mut decider).batch.is_empty());
    assert_eq!(decider.data_size(), 0);
    let overfull = NodeStatus { pressure: Pressure::Overfull, ..NodeStatus::default() };
    assert!(matches!(decider.idle(overfull), Idle::Evict(_)));

    decider.report(Report::Ready(attempt, Some(permit)));
    assert_eq!(sent_attempt(fixture.step(&mut decider)), attempt);
    assert_eq!(decider.rest(), Rest::Unloaded);
    assert!(matches!(decider.idle(overfull), Idle::Wait(_)));
    decider.report(reply(attempt));
    fixture.step(&mut decider);
    assert_eq!(fixture.record().status(), Status::Succeeded);
}

#[test]
fn a_call_that_a_crash_cut_short_is_not_sent_again() {
    let fixture = Fixture::new(CALL);
    sent_attempt(fixture.step(&mut fixture.start("{}")));
    assert!(fixture.step(&mut fixture.reload()).actions.is_empty());
    assert!(fixture.record().failure().unwrap().is(IN_DOUBT));
}

#[test]
fn a_call_that_a_failed_commit_held_back_is_sent() {
    let fixture = Fixture::new(CALL);
    let mut decider = fixture.start("{}");
    fixture.failed_step(&mut decider);
    assert!(decider.knows_more_than_the_store());
    sent_attempt(fixture.step(&mut decider));
}

#[test]
fn a_reply_outlives_a_failed_step() {
    let fixture = Fixture::new(CALL);
    let mut decider = fixture.start("{}");
    let attempt = sent_attempt(fixture.step(&mut decider));
    decider.report(reply(attempt));
    decider.failed(&[], &Refusal::stopping(), None);
    fixture.step(&mut decider);
    assert_eq!(fixture.record().status(), Status::Succeeded);
}

#[test]
fn a_stop_in_the_same_step_keeps_a_call_from_being_sent() {
    let fixture = Fixture::new(CALL);
    let mut decider = fixture.start("{}");
    decider.receive(envelope(Command::Stop(Failure::default())));
    assert!(matches!(fixture.step(&mut decider).actions[..], [Action::Drop(_)]));
    assert_eq!(fixture.record().status(), Status::Aborted);
}

#[test]
fn a_draining_node_leaves_the_call_to_the_next_owner() {
    let fixture = Fixture::new(CALL);
    let draining = NodeStatus { is_draining: true, ..NodeStatus::default() };
    let mut decider = fixture.start("{}");
    assert!(matches!(fixture.step_at(&mut decider, START, draining).actions[..], [Action::AwaitShard(_)]));
    assert_eq!(decider.idle(draining), Idle::HandOver);
    sent_attempt(fixture.step(&mut fixture.reload()));
}

#[test]
fn a_wait_parks_until_its_deadline() {
    let fixture = Fixture::new(r#"{"Type": "Wait", "Seconds": 60, "End": true}"#);
    let due = START + Duration::from_secs(60);
    let mut decider = fixture.start("{}");
    fixture.step(&mut decider);
    assert_eq!(decider.rest(), Rest::Parked(due.as_millisecond()));

    assert!(fixture.step(&mut fixture.reload()).batch.is_empty());
    fixture.step_at(&mut fixture.reload(), due, NodeStatus::default());
    assert_eq!(fixture.record().stop_date(), Some(due));
}

#[test]
fn a_map_run_starts_children_within_its_concurrency_and_halts_at_a_failure() {
    let fixture = Fixture::new(
        r#"{"Type": "Map", "MaxConcurrency": 2, "End": true, "ItemProcessor": {
            "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
            "StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}}}"#,
    );
    let (arn, wake) = fixture.step(&mut fixture.start("[0, 1, 2, 3]")).messages.remove(0);
    let read = |read| match read {
        map_run::Read::Run => {
            let run = at_once(fixture.store.get(MAP_RUNS, &arn)).unwrap();
            let setup = at_once(map_runs::read_setup(&fixture.store, run.id));
            let definition = Definition { setup, revision: Arc::clone(&fixture.revision) };
            map_run::Found::Run(Some((Box::new(run), Arc::new(definition))))
        }
        map_run::Read::Chunk { number, .. } => {
            let inputs = (0..4).map(|item: u32| ChildInput { input: item.into(), item_count: 1 });
            map_run::Found::Chunk { number, inputs: inputs.collect() }
        }
        _ => panic!("an unexpected read"),
    };
    let step = |decider: &mut MapRunDecider| fixture.decide(decider, START, NodeStatus::default(), read);
    let sent =
        |step: Step<'_, map_run::Action>| Vec::from_iter(step.messages.iter().map(|(_, command)| command.name()));
    let ended = |index, status| envelope(Command::MapRun(RunCommand::ChildEnded { index, item_count: 1, status }));

    let mut decider = MapRunDecider::new(arn.clone(), envelope(wake));
    assert!(matches!(step(&mut decider).actions[..], [map_run::Action::ReadItems { .. }]));
    decider.report(map_run::Report::ItemsRead { children: 4, items: 4 });
    assert_eq!(sent(step(&mut decider)), ["start", "start"]);
    decider.receive(ended(0, Status::Succeeded));
    assert_eq!(sent(step(&mut decider)), ["start"]);
    decider.receive(ended(1, Status::Failed));
    assert_eq!(sent(step(&mut decider)), ["stop for its Map Run"]);
    decider.receive(ended(2, Status::Aborted));
    assert!(matches!(step(&mut decider).actions[..], [map_run::Action::WriteResults { .. }]));
}

/// The bytes that an execution writes, if it is read from the store again for each of its deadlines.
fn bytes_written(state: &str, expected_length: usize) -> usize {
    let fixture = Fixture::new(state);
    let bytes = |step: Step<'_, Action>| -> usize {
        step.batch.writes.iter().map(|write| write.key.len() + write.value.as_ref().map_or(0, Vec::len)).sum()
    };
    let mut total = bytes(fixture.step(&mut fixture.start("{}")));
    let mut now = START;
    while fixture.record().end.is_none() {
        now += Duration::from_secs(1);
        total += bytes(fixture.step_at(&mut fixture.reload(), now, NodeStatus::default()));
    }
    assert_eq!(fixture.record().output().and_then(Value::as_array).map(|items| items.len()), Some(expected_length));
    total
}

#[test]
fn the_end_of_one_branch_does_not_rewrite_the_others() {
    let written = |width: usize| {
        let branch = |number| {
            format!(
                r#"{{"StartAt": "W{number}", "States": {{"W{number}": {{"Type": "Wait", "Seconds": {number}, "End": true}}}}}}"#
            )
        };
        let branches: Vec<_> = (1..=width).map(branch).collect();
        bytes_written(&format!(r#"{{"Type": "Parallel", "Branches": [{}], "End": true}}"#, branches.join(",")), width)
    };
    let narrow = written(120);
    let wide = written(480);
    assert!(wide < 5 * narrow, "{narrow} bytes, and then {wide}");
}
