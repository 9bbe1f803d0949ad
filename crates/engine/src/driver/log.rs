//! Choosing the events that a machine's logging configuration asks for.

use stepwell_interpreter::{Event, EventKind, StateType};

use super::{live::Live, step::Step};
use crate::{Log, Notice, catalog::LogLevel};

impl Live {
    /// Publishes this step's events, as far as they are logged.
    pub(super) fn log(&self, step: &mut Step) {
        let logging = &self.turner.revision.settings.logging;
        if logging.level == LogLevel::Off || step.engine.settings.sink.is_none() {
            return;
        }
        let events: Vec<_> = self.turner.events.iter().filter(|event| level(event) <= logging.level).cloned().collect();
        if !events.is_empty() {
            step.publish(&Notice::Log(Box::new(Log {
                identity: self.record.identity.clone(),
                redrive_count: self.record.redrive_count,
                log_group_arn: logging.log_group_arn.clone(),
                include_execution_data: logging.include_execution_data,
                events,
            })));
        }
    }
}

/// The lowest logging level that logs `event`.
fn level(event: &Event) -> LogLevel {
    use EventKind::*;
    match event.kind {
        ExecutionFailed(_) | ExecutionAborted(_) | ExecutionTimedOut => LogLevel::Fatal,
        StateEntered { state_type: StateType::Fail, .. }
        | StateAborted { .. }
        | EvaluationFailed { .. }
        | TaskFailed { .. }
        | TaskTimedOut { .. }
        | ParallelStateFailed
        | MapStateFailed
        | MapIterationFailed(_)
        | MapIterationAborted(_)
        | MapRunFailed(_)
        | MapRunAborted => LogLevel::Error,
        _ => LogLevel::All,
    }
}
