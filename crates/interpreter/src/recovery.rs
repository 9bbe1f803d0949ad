//! Retry and Catch.

use std::mem;

use fastrand::Rng;
use stepwell_asl::{ErrorSet, Retrier, State};

use crate::failure::Problem;
use crate::frame::{Frame, Phase};
use crate::step::{Fate, Stepper};
use crate::{Decision, EventKind, Failure, StateType};

/// A failure that retriers and catchers may handle.
struct Recoverable {
    failure: Failure,
    is_missed_heartbeat: bool,
}

impl Recoverable {
    fn is_in(&self, errors: &ErrorSet) -> bool {
        errors.names().iter().any(|name| match name.as_str() {
            "States.ALL" => true,
            "States.HeartbeatTimeout" if self.is_missed_heartbeat => true,
            Failure::TASK_FAILED => !self.failure.is(Failure::TIMEOUT),
            name => self.failure.is(name),
        })
    }
}

impl Stepper<'_, '_> {
    /// Handles a problem with a state's input or work.
    pub(crate) fn recover_from_work(&mut self, frame: &mut Frame, state: &State, problem: Problem) -> Fate {
        let failed = match frame.visit.state_type {
            StateType::Parallel => Some(EventKind::ParallelStateFailed),
            StateType::Map => Some(EventKind::MapStateFailed),
            _ => None,
        };
        self.recover(frame, state, problem, failed)
    }

    /// Handles a problem with a state's output or variables, after its work has succeeded.
    pub(crate) fn recover_from_exit(&mut self, frame: &mut Frame, state: &State, problem: Problem) -> Fate {
        self.recover(frame, state, problem, None)
    }

    /// `failed` is the event to write unless the state is retried.
    fn recover(&mut self, frame: &mut Frame, state: &State, problem: Problem, failed: Option<EventKind>) -> Fate {
        let error = match self.raise(frame, problem) {
            Ok(error) => error,
            Err(fatal) => return Fate::Kills(fatal),
        };
        if let Phase::Fork(fork) = &mut frame.phase {
            self.halt_fork(fork, &frame.visit, Some(frame.last_event), None);
        }
        if let Some(fate) = self.retry(frame, state, &error) {
            return fate;
        }
        if let Some(failed) = failed {
            self.chain(frame, || failed);
        }
        let Some(index) = state.catchers.iter().position(|catcher| error.is_in(&catcher.errors)) else {
            return Fate::Fails(error.failure);
        };
        match self.scope(frame).catch(&state.catchers[index].exit, &error.failure.error_output()) {
            Ok(departure) => {
                self.decide(state, Decision::Catcher(index));
                if let Some(probe) = &mut self.execution.probe {
                    probe.catch(index, error.failure);
                }
                self.execution.frames.discard(mem::take(&mut frame.phase));
                self.depart(frame, departure)
            }
            Err(problem) => match self.raise(frame, problem) {
                Ok(error) => Fate::Fails(error.failure),
                Err(fatal) => Fate::Kills(fatal),
            },
        }
    }

    /// Words a problem as AWS does, and records it if AWS does. `Err` is a failure that nothing may handle.
    fn raise(&mut self, frame: &mut Frame, problem: Problem) -> Result<Recoverable, Failure> {
        let visit = &frame.visit;
        // From a state that cannot have catchers of its own, AWS lets no outer one catch too large a payload either.
        let is_fatal = matches!(problem, Problem::TooLarge(_)) && !visit.state_type.can_be_retried();
        let is_missed_heartbeat = matches!(problem, Problem::MissedHeartbeat);
        let event = match &problem {
            Problem::Evaluation { location, follows_entry, .. } => {
                Some((location.clone(), if *follows_entry { visit.event_id } else { visit.previous_event_id }))
            }
            _ => None,
        };
        let failure = problem.into_failure(&visit.name, visit.event_id);
        if let Some((location, previous)) = event {
            frame.last_event = self.record(previous, || EventKind::EvaluationFailed {
                state: visit.name.clone(),
                location,
                failure: failure.clone(),
            });
        }
        if is_fatal || failure.is(Failure::RUNTIME) {
            return Err(failure);
        }
        Ok(Recoverable { failure, is_missed_heartbeat })
    }

    /// Only the first retrier that matches counts, even when it is exhausted.
    fn retry(&mut self, frame: &mut Frame, state: &State, error: &Recoverable) -> Option<Fate> {
        let index = state.retriers.iter().position(|retrier| error.is_in(&retrier.errors))?;
        let (retrier, retries) = (&state.retriers[index], &mut frame.visit.retries);
        retries.by_retrier.resize(state.retriers.len(), 0);
        let count = retries.by_retrier[index];
        let seconds = (count < retrier.max_attempts).then(|| delay_seconds(retrier, count, self.turn.random));
        if let Some(probe) = &mut self.execution.probe {
            probe.inspection.retry_index = Some(index);
            probe.inspection.retry_backoff_seconds = seconds;
            return seconds.map(|_| Fate::Fails(error.failure.clone()));
        }
        let until = self.after_delay(i64::from(seconds?) * 1000);
        retries.by_retrier[index] += 1;
        retries.total += 1;
        self.execution.transitions += 1;
        self.decide(state, Decision::Retrier(index));
        frame.visit.map_run = None;
        let next = if until > self.now { Phase::Backoff { until } } else { Phase::Starting };
        self.execution.frames.discard(mem::replace(&mut frame.phase, next));
        Some(Fate::Continues)
    }
}

/// The delay after `count` earlier retries. AWS rounds it down to whole seconds, and draws its jitter from those.
fn delay_seconds(retrier: &Retrier, count: u32, random: &mut Rng) -> u32 {
    let seconds = (f64::from(retrier.interval_seconds) * retrier.backoff_rate.powf(count.into())) as u32;
    let seconds = seconds.min(retrier.max_delay_seconds.unwrap_or(u32::MAX));
    if retrier.full_jitter { random.u32(..=seconds) } else { seconds }
}
