//! Why an execution is not moving, in words for an operator. They never include its data or its tokens.

use stepwell_asl::{IntegrationPattern, Resource, ResourceKind};
use stepwell_interpreter::{Attempt, Pause, Stage};

use super::{
    instance::Instance,
    ledger::{Ledger, UnderWay},
};

/// How many open Tasks, and how many other waiting states, are named one by one.
const STATES_SHOWN: usize = 5;

pub(super) fn explain(instance: &Instance, ledger: &Ledger) -> String {
    let execution = &instance.execution;
    let mut reasons = Vec::new();
    for attempt in execution.attempts().take(STATES_SHOWN) {
        if let Some(resource) = instance.resource(attempt) {
            let reason = if instance.handed_calls.contains(&attempt.id) {
                "the reply to its call, which another node is finishing"
            } else {
                reason(attempt, resource, ledger.under_way.get(&attempt.id))
            };
            reasons.push(format!("state '{}' waits for {reason} ({})", attempt.state, resource.arn()));
        }
    }
    for (state, pause) in execution.pauses().take(STATES_SHOWN) {
        reasons.push(match pause {
            Pause::Wait { until } => format!("state '{state}' is a Wait until {until}"),
            Pause::Retry { number, until } => format!("state '{state}' has failed, and retry {number} is at {until}"),
            Pause::MapRun => format!("state '{state}' waits for its Map Run"),
        });
    }
    let unnamed = execution.attempts().skip(STATES_SHOWN).count() + execution.pauses().skip(STATES_SHOWN).count();
    if unnamed > 0 {
        reasons.push(format!("{unnamed} more states wait"));
    }
    if instance.is_held_back {
        reasons.push("it has much data, so its other states wait until its calls have their permits".to_owned());
    }
    if let Some(deadline) = execution.next_deadline() {
        reasons.push(format!("the next deadline is {deadline}"));
    }
    reasons.join("; ")
}

fn reason(attempt: &Attempt, resource: &Resource, under_way: Option<&UnderWay>) -> &'static str {
    match under_way {
        Some(UnderWay::AwaitingPermit) => {
            "a permit, because its target is at its concurrency limit or its machine's calls take their share of memory"
        }
        Some(UnderWay::AwaitingShard) => "another node or a restart, because this node is giving up its shard",
        Some(UnderWay::Calling) => "the reply to its call",
        Some(UnderWay::FollowingJob(_)) => "the end of its job",
        None => match (resource.kind(), &attempt.stage) {
            (ResourceKind::Activity, Stage::Scheduled) => "a worker to poll its activity",
            (ResourceKind::Activity, _) => "the worker that has taken its task",
            (ResourceKind::StartExecution, Stage::Started) => "its child execution to start",
            _ if resource.pattern() == IntegrationPattern::Callback => "a callback with its task token",
            _ => "its child execution to end",
        },
    }
}
