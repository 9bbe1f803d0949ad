//! Moves frames from state to state.

use std::mem;

use stepwell_asl::{Exit, Kind, Machine, Next, State, StateId};
use stepwell_query::Value;

use crate::bindings::Bindings;
use crate::evaluate::{Context, Departure, Scope};
use crate::failure::Problem;
use crate::frame::{Frame, FrameId, Millis, Parent, Phase, Retries, Visit};
use crate::{AttemptId, Event, EventKind, Execution, Failure, Outcome, StateType, Turn, Verdict};

/// An execution together with its turn.
pub(crate) struct Stepper<'s, 't> {
    pub(crate) execution: &'s mut Execution,
    pub(crate) turn: &'s mut Turn<'t>,
    pub(crate) machine: &'t Machine,
    pub(crate) now: Millis,
    /// Whether an event was dropped, because only the one that closes the execution still fits the history.
    pub(crate) is_history_full: bool,
}

/// What came of a state's work.
pub(crate) enum Progress<'m> {
    /// The frame's phase says what it waits for.
    Blocked,
    /// The state leaves by its own exit, with this result.
    Done(Value),
    /// A Choice state leaves by a rule's exit.
    Chosen(&'m Exit, Value),
    /// The work succeeded, but the state needs a result that was too large to keep.
    Overflowed,
}

pub(crate) type Worked<'m> = Result<Progress<'m>, Problem>;

/// Where a step leaves a frame.
pub(crate) enum Fate {
    Continues,
    /// Its branch is over, with this output.
    Ends(Value),
    /// Its branch is over, with an error that an outer state may handle.
    Fails(Failure),
    /// The whole execution is over, with an error that nothing may handle.
    Kills(Failure),
}

impl<'s, 't> Stepper<'s, 't> {
    pub(crate) fn drive<T>(
        execution: &'s mut Execution,
        turn: &'s mut Turn<'t>,
        act: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (machine, now) = (turn.machine, turn.now.as_millisecond());
        let mut stepper = Self { execution, turn, machine, now, is_history_full: false };
        let result = act(&mut stepper);
        if stepper.is_history_full && stepper.execution.outcome.is_none() {
            stepper.close(stepper.history_overflow(), stepper.execution.event_count);
        }
        result
    }

    pub(crate) fn run(&mut self) {
        if self.execution.outcome.is_none() && self.execution.times_out_at <= self.now {
            return self.close(Outcome::TimedOut, 0);
        }
        self.fire_deadlines();
        while self.turn.fuel > 0
            && !self.is_history_full
            && let Some(frame) = self.execution.frames.take_ready()
        {
            self.turn.fuel -= 1;
            self.step(frame);
            // A redriven Wait may be over already.
            self.fire_deadlines();
        }
    }

    fn fire_deadlines(&mut self) {
        while let Some(mut frame) = self.execution.frames.take_due(self.now) {
            frame.phase = match mem::take(&mut frame.phase) {
                Phase::Waiting { result, .. } => Phase::Succeeded(result),
                Phase::Task(task) => self.task_timed_out(&mut frame, task),
                _ => Phase::Starting,
            };
            self.execution.frames.park(frame);
        }
    }

    /// Takes a ready frame through its state. When that ends its branch, the state that waited for it goes on at once.
    fn step(&mut self, mut frame: Box<Frame>) {
        let mut fate = self.act(&mut frame, |stepper, frame, state| match mem::take(&mut frame.phase) {
            Phase::Succeeded(result) => Ok(Progress::Done(result)),
            Phase::Failed(failure) => Err(failure.into()),
            Phase::MissedHeartbeat => Err(Problem::MissedHeartbeat),
            Phase::Fork(fork) => stepper.resume_fork(frame, state, fork),
            _ => stepper.work(frame, state),
        });
        let mut failed_state = None;
        loop {
            let (place, last_event) = (frame.parent, frame.last_event);
            let result = match fate {
                Fate::Continues => return self.execution.frames.park(frame),
                Fate::Ends(output) => {
                    failed_state = None;
                    Ok(output)
                }
                Fate::Fails(failure) => {
                    self.note_failed(&mut frame, &failure);
                    failed_state.get_or_insert_with(|| frame.visit.name.clone());
                    self.execution.frames.park(frame);
                    Err(failure)
                }
                Fate::Kills(failure) => {
                    self.note_failed(&mut frame, &failure);
                    self.execution.failed_state = Some(frame.visit.name.clone());
                    self.execution.frames.park(frame);
                    return self.close(Outcome::Failed(failure), last_event);
                }
            };
            let Some((parent, index)) =
                place.and_then(|place| Some((self.execution.frames.take(place.frame)?, place.index)))
            else {
                self.execution.failed_state = failed_state;
                return self.close(result.map_or_else(Outcome::Failed, Outcome::Succeeded), last_event);
            };
            frame = parent;
            fate = self.act(&mut frame, |stepper, frame, state| stepper.join(frame, state, index, last_event, result));
        }
    }

    /// Does some of a state's work, then exits the state if that finished it, or recovers if it failed.
    fn act(&mut self, frame: &mut Frame, work: impl FnOnce(&mut Self, &mut Frame, &'t State) -> Worked<'t>) -> Fate {
        let Some(state) = frame.visit.state(self.machine) else {
            let cause = format!("The state machine has no state named '{}'.", frame.visit.name);
            return Fate::Kills(Failure::runtime(cause));
        };
        let (exit, result) = match work(self, frame, state) {
            Ok(Progress::Blocked) => return Fate::Continues,
            Ok(Progress::Done(result)) => (state.exit.as_ref(), result),
            Ok(Progress::Chosen(exit, result)) => (Some(exit), result),
            Ok(Progress::Overflowed) => return self.recover_from_exit(frame, state, Problem::too_large(&state.name)),
            Err(problem) => return self.recover_from_work(frame, state, problem),
        };
        let departure = match exit {
            Some(exit) => self.scope(frame).leave(state, exit, &result),
            None => Err(Problem::Runtime(
                "Failed to transition out of the state. The state does not point to a next state.".into(),
            )),
        };
        match departure {
            Ok(departure) => self.depart(frame, departure),
            Err(problem) => self.recover_from_exit(frame, state, problem),
        }
    }

    /// Exits the frame's state and enters the next.
    pub(crate) fn depart(&mut self, frame: &mut Frame, departure: Departure) -> Fate {
        let Departure { output, assigned, variables, next } = departure;
        let (state_type, name) = (frame.visit.state_type, &frame.visit.name);
        frame.last_event = self.record(frame.last_event, || EventKind::StateExited {
            state_type,
            name: name.clone(),
            output: output.clone(),
            assigned,
        });
        self.note_left(frame, Verdict::Succeeded);
        if let Some(variables) = variables {
            frame.variables = variables;
        }
        if let Some(probe) = &mut self.execution.probe {
            probe.leave(next, &frame.variables.to_object());
            return Fate::Ends(output);
        }
        match next {
            Next::State(next) => {
                frame.visit = self.enter(next, output, frame.last_event);
                frame.last_event = frame.visit.event_id;
                Fate::Continues
            }
            Next::End => Fate::Ends(output),
        }
    }

    pub(crate) fn enter(&mut self, id: StateId, input: Value, previous_event_id: u64) -> Visit {
        let state = &self.machine[id];
        let state_type = StateType::from(&state.work);
        self.execution.transitions += 1;
        let event_id = self.record(previous_event_id, || EventKind::StateEntered {
            state_type,
            name: state.name.clone(),
            input: input.clone(),
        });
        Visit {
            name: state.name.clone(),
            known_id: Some(id),
            state_type,
            input,
            event_id,
            previous_event_id,
            time: self.now,
            retries: Retries::default(),
            token: None,
            map_run: None,
            has_just_failed: false,
        }
    }

    /// Makes a frame, which enters its first state.
    pub(crate) fn spawn(
        &mut self,
        parent: Option<Parent>,
        first: StateId,
        input: Value,
        variables: Bindings,
        previous_event_id: u64,
    ) -> FrameId {
        let id = self.execution.frames.new_id();
        let visit = self.enter(first, input, previous_event_id);
        let frame = Frame { id, parent, variables, last_event: visit.event_id, visit, phase: Phase::Starting };
        self.execution.frames.park(Box::new(frame));
        id
    }

    /// What the queries of the frame's state can see.
    pub(crate) fn scope<'a>(&'a mut self, frame: &'a Frame) -> Scope<'a> {
        let Execution { origin, probe, .. } = &mut *self.execution;
        let (context, inspection) = match probe {
            Some(probe) => (probe.context(origin, &frame.visit), Some(&mut probe.inspection)),
            None => (Context::of(origin, &frame.visit), None),
        };
        Scope {
            state: &frame.visit.name,
            input: &frame.visit.input,
            result: None,
            error_output: None,
            variables: &frame.variables,
            context,
            limits: &self.turn.options.limits,
            now: self.turn.now,
            random: self.turn.random,
            inspection,
        }
    }

    /// Adds an event, and gives its id.
    #[inline]
    pub(crate) fn record(&mut self, previous_event_id: u64, kind: impl FnOnce() -> EventKind) -> u64 {
        if self.execution.event_count + 1 >= self.history_limit() {
            self.is_history_full = true;
            return previous_event_id;
        }
        self.append(previous_event_id, kind)
    }

    /// Adds an event that the frame's next one will point at.
    pub(crate) fn chain(&mut self, frame: &mut Frame, kind: impl FnOnce() -> EventKind) {
        frame.last_event = self.record(frame.last_event, kind);
    }

    /// Adds an event, even as the last that fits.
    #[inline]
    pub(crate) fn append(&mut self, previous_event_id: u64, kind: impl FnOnce() -> EventKind) -> u64 {
        self.execution.event_count += 1;
        let id = self.execution.event_count;
        if self.turn.record_history {
            self.turn.events.push(Event { id, previous_event_id, timestamp: self.turn.now, kind: kind() });
        }
        id
    }

    pub(crate) fn history_limit(&self) -> u64 {
        match self.execution.origin.identity.kind {
            Kind::Standard => self.turn.options.limits.history,
            Kind::Express => u64::MAX,
        }
    }

    pub(crate) fn new_attempt_id(&mut self) -> AttemptId {
        self.execution.attempt_count += 1;
        AttemptId(self.execution.attempt_count)
    }

    /// When a Wait or a retry delay of this length ends.
    pub(crate) fn after_delay(&self, length: Millis) -> Millis {
        self.now.saturating_add((length as f64 * self.turn.options.wait_scale) as Millis)
    }
}
