//! `states:startExecution`: what a parent and its child tell each other, in the integration's shapes.

use std::mem;

use stepwell_asl::{IntegrationPattern, Resource};
use stepwell_interpreter::{AttemptId, Failure, Stimulus};
use stepwell_query::{Str, Value, random_uuid, uuid_of};

use super::{
    calls::{Action, reply},
    description::{Form, describe},
    live::Live,
    step::Step,
};
use crate::{
    Call, Engine, MapItem, Record, Refusal, Start, Started,
    arn::MachineArn,
    catalog::{self, Target},
    command::Command,
    map_run::RunCommand,
    record::Parent,
};

impl Live {
    /// Asks for the child to be started. It answers by message.
    pub(super) async fn start_child(&self, attempt: AttemptId, call: &Call, step: &mut Step) -> Result<(), Failure> {
        let engine = &step.engine;
        let target = resolve(engine, call).await;
        if let Err(catalog::Error::Store(error)) = &target
            && self.record.is_standard()
        {
            step.spoiled = Some(error.clone());
            return Ok(());
        }
        let record = admit(engine, call, target, Some(self.child_name(attempt, call)))?;
        if self.record.is_standard() {
            let parent = Some(self.as_parent(attempt, call));
            step.send(record.arn().clone(), Command::Start { record, parent });
        } else {
            step.actions.push(Action::StartChild(attempt, record));
        }
        Ok(())
    }

    /// Stops the child that an aborted `.sync` task was waiting for.
    pub(super) fn abandon_child(&self, attempt: AttemptId, call: &Call, step: &mut Step) {
        if let Ok((machine, _)) = machine_arn(call) {
            let child = machine.execution_arn(&self.child_name(attempt, call));
            step.send(child, Command::Abandon(self.as_parent(attempt, call)));
        }
    }

    /// Gives the outcome to the tasks that wait for this execution.
    pub(super) fn tell_parents(&mut self, step: &mut Step) {
        for Parent { arn, attempt, pattern } in mem::take(&mut self.record.parents) {
            let described = |form| describe(&self.record, form, &step.engine);
            let result = match self.record.output() {
                Some(_) if pattern == IntegrationPattern::SyncJson => Ok(described(Form::SyncJson)),
                Some(_) => Ok(described(Form::Sync)),
                None => Err(Failure::new(Failure::TASK_FAILED, described(Form::Sync).to_text())),
            };
            step.send(arn, Command::Stimulate(Stimulus::Finished { attempt, result }));
        }
    }

    fn as_parent(&self, attempt: AttemptId, call: &Call) -> Parent {
        Parent { arn: self.record.arn().clone(), attempt, pattern: call.resource.pattern() }
    }

    /// A made-up name follows from the attempt, so that the child can be stopped before it has answered.
    fn child_name(&self, attempt: AttemptId, call: &Call) -> Str {
        text(call, "Name").map_or_else(
            || {
                let seed = format!("{} {} {}", self.record.arn(), self.record.start_date, attempt.0);
                uuid_of(seed.as_bytes())
            },
            Str::from,
        )
    }
}

impl Record {
    /// Tells its Map Run, if it has one, how this execution has ended.
    pub(super) fn tell_map_run(&self, step: &mut Step) {
        if let Some(MapItem { map_run_arn, item_count, index, .. }) = self.map_item.clone() {
            step.send(
                map_run_arn,
                Command::MapRun(RunCommand::ChildEnded { index, item_count, status: self.status() }),
            );
        }
    }
}

impl Parent {
    /// Tells the task how the start of its child went.
    pub(super) fn tell_of_start(&self, started: Result<Started, Refusal>, step: &mut Step) {
        let stimulus = reply(self.attempt, self.pattern, start_result(&step.engine, started));
        step.send(self.arn.clone(), Command::Stimulate(stimulus));
    }

    /// Why its child is stopped, in AWS's words.
    pub(super) fn abandonment(&self) -> Failure {
        let arn = &self.arn;
        let cause = format!(
            "The Task state in AWS Step Functions execution [{arn}] which was managing this resource was aborted"
        );
        Failure { error: None, cause: Some(cause.into()) }
    }
}

/// Whether this is `states:startExecution`, in any pattern.
pub(crate) fn is_start(resource: &Resource) -> bool {
    matches!(resource, Resource::Service(service) if !service.sdk && service.service == "states")
}

/// Starts a child that no execution waits for.
pub(crate) async fn start_unwatched(engine: &Engine, call: &Call) -> Result<Value, Failure> {
    let record = admit(engine, call, resolve(engine, call).await, text(call, "Name").map(Str::from))?;
    start_result(engine, engine.start_recorded(record).await)
}

/// What the call asks to start, and with which test case.
type Resolved = Result<(Target, Option<Str>), catalog::Error>;

async fn resolve(engine: &Engine, call: &Call) -> Resolved {
    let (machine, test_case) = machine_arn(call)?;
    Ok((engine.catalog.resolve(machine, &mut engine.random()).await?, test_case.map(Str::from)))
}

fn admit(engine: &Engine, call: &Call, resolved: Resolved, name: Option<Str>) -> Result<Box<Record>, Failure> {
    let (target, test_case) = resolved.map_err(|error| failure(engine, error.code(), &error))?;
    let input = match call.input.get("Input") {
        None | Some(Value::Null) => "{}".into(),
        Some(Value::String(text)) => text.clone(),
        Some(value) => value.to_text(),
    };
    let trace_header = text(call, "TraceHeader").map(Str::from);
    let start = Start { name, trace_header, test_case, ..Start::new(target, input) };
    engine.admit(start).map_err(|refusal| failure(engine, refusal.code(), &refusal))
}

/// StartExecution's reply, as the task sees it.
pub(super) fn start_result(engine: &Engine, started: Result<Started, Refusal>) -> Result<Value, Failure> {
    let Started { arn, start_date } = started.map_err(|refusal| failure(engine, refusal.code(), &refusal))?;
    let request_id = Value::from(random_uuid(&mut engine.random()));
    let headers = [("x-amzn-RequestId", request_id.clone()), ("Content-Type", "application/x-amz-json-1.0".into())];
    let http = [
        ("AllHttpHeaders", Value::object(headers.clone().map(|(name, value)| (name, vec![value].into())))),
        ("HttpHeaders", Value::object(headers)),
        ("HttpStatusCode", 200.into()),
    ];
    Ok(Value::object([
        ("ExecutionArn", arn.into()),
        ("SdkHttpMetadata", Value::object(http)),
        ("SdkResponseMetadata", Value::object([("RequestId", request_id)])),
        ("StartDate", start_date.as_millisecond().into()),
    ]))
}

/// An API error, as the Java SDK that AWS uses reports it.
fn failure(engine: &Engine, code: &str, message: &dyn std::fmt::Display) -> Failure {
    let request_id = random_uuid(&mut engine.random());
    let name = code.strip_suffix("Exception").unwrap_or(code);
    Failure::new(
        format!("StepFunctions.{name}Exception"),
        format!(
            "{message} (Service: AWSStepFunctions; Status Code: 400; Error Code: {code}; Request ID: {request_id}; \
             Proxy: null)"
        ),
    )
}

/// The machine to start, and the mock test case after its `#`.
fn machine_arn(call: &Call) -> catalog::Result<(MachineArn<'_>, Option<&str>)> {
    let text = text(call, "StateMachineArn").unwrap_or_default();
    let (arn, test_case) = text.split_once('#').unwrap_or((text, ""));
    Ok((MachineArn::parse(arn)?, Some(test_case).filter(|name| !name.is_empty())))
}

fn text<'a>(call: &'a Call, parameter: &str) -> Option<&'a str> {
    call.input.get(parameter)?.as_str()
}
