//! The engine's performer and observer, which answers calls from the mocks of the case that is running.

use std::{future::pending, sync::Arc, time::Duration};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use stepwell_asl::{IntegrationPattern, Resource};
use stepwell_engine::{Call, Observer, Performer, Plan, Progress, Record, TaskReport, TaskToken};
use stepwell_interpreter::{Event, Failure, ItemSource, MapRunPlan};
use stepwell_query::{Object, Str, Value};
use tokio::{sync::oneshot, time::sleep};

use super::{
    real_calls::RealCalls,
    tracker::{Observed, Tracker},
};
use crate::{Case, suite::Reply};

pub(super) struct StandIn {
    /// The name of the state machine under test.
    subject: Str,
    real_calls: Arc<RealCalls>,
    tracker: Mutex<Option<Tracker>>,
}

impl StandIn {
    pub(super) fn new(subject: Str, real_calls: Arc<RealCalls>) -> Self {
        Self { subject, real_calls, tracker: Mutex::default() }
    }

    /// The receiver hears when the execution has ended or is to be given up.
    pub(super) fn begin(&self, case: &Case) -> oneshot::Receiver<()> {
        let (over, hears) = oneshot::channel();
        *self.tracker.lock() = Some(Tracker::new(case, over));
        hears
    }

    pub(super) fn run_out_of_patience(&self, patience: Duration) {
        if let Some(mut tracker) = self.tracker() {
            tracker.run_out_of_patience(patience);
        }
    }

    pub(super) fn end(&self) -> Option<Observed> {
        self.tracker.lock().take().map(Tracker::into_observed)
    }

    /// What comes after the end of a case is no part of it.
    fn tracker(&self) -> Option<MappedMutexGuard<'_, Tracker>> {
        MutexGuard::try_map(self.tracker.lock(), |tracker| tracker.as_mut().filter(|tracker| !tracker.is_over())).ok()
    }

    /// What a test file calls a state.
    fn name_in_test(&self, machine_name: &str, state: &Str) -> Str {
        let owner = owner(machine_name);
        if self.subject == owner { state.clone() } else { format!("{owner}/{state}").into() }
    }

    /// No worker can reach the engine, so an activity always needs a mock.
    fn is_real(&self, call: &Call) -> bool {
        let name = self.name_in_test(&call.machine_name, &call.state);
        !matches!(call.resource, Resource::Activity { .. })
            && self.tracker().is_some_and(|tracker| tracker.answers.mocking.is_real(&name))
    }

    async fn answer(&self, call: &Call) -> Result<Value, Failure> {
        let Some((reply, delay, heartbeat_seconds)) = self.next_answer(call) else { return pending().await };
        match heartbeat_seconds {
            _ if delay.is_zero() => {}
            Some(seconds) => beat(call, delay, Duration::from_secs(seconds.into())).await,
            None => sleep(delay).await,
        }
        match reply {
            Reply::Payload(payload) if matches!(call.resource, Resource::Service(_)) => Ok(Value::object([
                ("ExecutedVersion", "$LATEST".into()),
                ("Payload", payload),
                ("StatusCode", 200.into()),
            ])),
            Reply::Result(result) | Reply::Payload(result) | Reply::Items(result) => Ok(result),
            Reply::Error(failure) => Err(failure),
            Reply::Silence => pending().await,
        }
    }

    fn next_answer(&self, call: &Call) -> Option<(Reply, Duration, Option<u32>)> {
        let mut tracker = self.tracker()?;
        let address = tracker.address(&call.execution_arn, |trail| trail.caller(&call.state, call.invocation));
        let answer = tracker.answers.answer(&self.name_in_test(&call.machine_name, &call.state), &call.input, &address);
        let answer = answer.map_err(|problem| match call.resource {
            Resource::Activity { .. } => problem.with_help("no worker polls an activity in a test, so mock its answer"),
            _ => problem,
        });
        let (reply, delay) = answer.map_err(|problem| tracker.interrupt(problem)).ok()?;
        Some((reply, delay, tracker.heartbeat_seconds))
    }
}

/// The child of a Map Run belongs to `machine/label`.
fn owner(machine_name: &str) -> &str {
    machine_name.split('/').next().unwrap_or_default()
}

/// Waits for `delay` as a worker does, with a heartbeat within each `interval` and one at the end.
async fn beat(call: &Call, delay: Duration, interval: Duration) {
    let Some(engine) = &call.engine else { return sleep(delay).await };
    let attempts = engine.attempts(&call.execution_arn).await.unwrap_or_default();
    let attempt = attempts.into_iter().find(|it| it.state == call.state && it.invocation == call.invocation);
    let Some(token) = attempt.and_then(|attempt| TaskToken::parse(&attempt.token?).ok()) else {
        return sleep(delay).await;
    };
    let mut left = delay;
    while !left.is_zero() {
        let pause = left.min(interval - Duration::from_millis(1));
        sleep(pause).await;
        left -= pause;
        // A task that has timed out refuses it, and this future is then dropped.
        _ = engine.report_task(token.clone(), TaskReport::Heartbeat).await;
    }
}

impl Observer for StandIn {
    fn observe(&self, progress: &Progress<'_>) {
        if let Some(mut tracker) = self.tracker() {
            tracker.observe(progress, self.subject == owner(&progress.record.identity.machine_name));
        }
    }

    fn wants_express_history(&self) -> bool {
        true
    }
}

#[async_trait::async_trait]
impl Performer for StandIn {
    fn plan(&self, call: &Call) -> Plan {
        match &self.real_calls.performer {
            Some(performer) if self.is_real(call) => performer.plan(call),
            _ => Plan { permits: None, idempotent: true, stands_in: true },
        }
    }

    /// Only a crash leaves a call in doubt, and a test's store does not outlive one.
    fn connection_error(&self, _: &Call) -> Str {
        Failure::TASK_FAILED.into()
    }

    async fn perform(&self, call: &Call) -> Result<Value, Failure> {
        match call.resource.pattern() {
            _ if self.is_real(call) => self.real_calls.call(call, None).await,
            IntegrationPattern::RequestResponse => self.answer(call).await,
            // The mock is the ending of the job or the callback.
            _ => Ok(Object::default().into()),
        }
    }

    async fn follow(&self, call: &Call, submitted: &Value) -> Result<Value, Failure> {
        if self.is_real(call) { self.real_calls.call(call, Some(submitted)).await } else { self.answer(call).await }
    }

    async fn cancel(&self, call: &Call, submitted: &Value) {
        if self.is_real(call) {
            self.real_calls.cancel(call, submitted).await;
        }
    }

    fn stand_in_for_map_run(
        &self,
        parent: &Record,
        events: &[Event],
        plan: &mut MapRunPlan,
    ) -> Option<Result<Value, Failure>> {
        // Whatever the run would give, the case is over.
        let given_up = Some(Err(Failure::runtime("The test has ended.")));
        let Some(mut tracker) = self.tracker() else { return given_up };
        let address = tracker.begin_map_run(parent, events, &plan.arn);
        let name = self.name_in_test(&parent.identity.machine_name, &plan.state);
        let (input, max_items) = match &plan.items {
            ItemSource::Given(items) => (items, None),
            ItemSource::Reader { arguments, max_items } => (arguments, Some(max_items.unwrap_or(0))),
        };
        let mocking = &tracker.answers.mocking;
        if mocking.is_real(&name) || (max_items.is_none() && !mocking.mocks.contains_key(&name)) {
            return None;
        }
        match tracker.answers.answer(&name, input, &address) {
            Ok((Reply::Items(items), _)) => {
                // The reader itself fails on a negative limit.
                let limit = usize::try_from(max_items?).ok()?;
                plan.items = ItemSource::Given(first(&items, if limit == 0 { usize::MAX } else { limit }));
                None
            }
            Ok((Reply::Result(result) | Reply::Payload(result), _)) => Some(Ok(result)),
            Ok((Reply::Error(failure), _)) => Some(Err(failure)),
            Ok((Reply::Silence, _)) => given_up,
            Err(problem) => {
                tracker.interrupt(problem);
                given_up
            }
        }
    }
}

fn first(items: &Value, count: usize) -> Value {
    match items {
        Value::Array(items) => items.iter().take(count).cloned().collect(),
        Value::Object(members) => Value::object(members.iter().take(count).cloned()),
        other => other.clone(),
    }
}
