//! An execution as its parent's data shows it: DescribeExecution's reply, with names in PascalCase.

use jiff::Timestamp;
use stepwell_query::Value;

use crate::{Engine, Record};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// The result of a `.sync` task.
    Sync,
    /// That of `.sync:2`, whose input and output are not text.
    SyncJson,
    /// One of a Map Run's results, whose dates are not numbers.
    MapResult,
}

pub(super) fn describe(record: &Record, form: Form, engine: &Engine) -> Value {
    let (identity, is_json) = (&record.identity, form == Form::SyncJson);
    let date = |date: Timestamp| match form {
        Form::MapResult => Value::from(format!("{date:.3}")),
        Form::Sync | Form::SyncJson => date.as_millisecond().into(),
    };
    let failure = record.failure().cloned().unwrap_or_default();
    let (redrive_status, obstacle) = record.redrive_status(engine.now(), &engine.settings.options.limits);
    Value::object_of_present([
        ("Cause", failure.cause.map(Value::from)),
        ("Error", failure.error.map(Value::from)),
        ("ExecutionArn", Some(record.arn().clone().into())),
        ("Input", Some(if is_json { record.input.clone() } else { record.input_text().into() })),
        ("InputDetails", Some(included())),
        ("Name", Some(identity.execution_name.clone().into())),
        ("Output", record.output().map(|output| if is_json { output.clone() } else { output.to_text().into() })),
        ("OutputDetails", (record.output().is_some() || form == Form::MapResult).then(included)),
        ("RedriveCount", Some(record.redrive_count.into())),
        ("RedriveStatus", Some(redrive_status.into())),
        ("RedriveStatusReason", obstacle.map(Value::from)),
        ("StartDate", Some(date(record.start_date))),
        ("StateMachineAliasArn", identity.alias_arn.clone().map(Value::from)),
        ("StateMachineArn", Some(identity.machine_arn.clone().into())),
        ("StateMachineVersionArn", identity.version_arn.clone().map(Value::from)),
        ("Status", Some(record.status().as_str().into())),
        ("StopDate", record.stop_date().map(date)),
        ("TraceHeader", record.trace_header.clone().map(Value::from)),
    ])
}

/// The details of an input or an output that is there in full.
pub(super) fn included() -> Value {
    Value::object([("Included", true.into())])
}
