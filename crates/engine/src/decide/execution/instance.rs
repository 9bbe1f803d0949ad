//! An execution in memory: its record, the interpreter's state, and what of them is not yet stored.

use std::{
    collections::{BTreeSet, VecDeque},
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use stepwell_asl::{Resource, StateId, Work};
use stepwell_interpreter::{
    Attempt, AttemptId, Decision, Effect, Event, Execution, Failure, Milestone, Refusal, StateTest, Stimulus, Turn,
};

use super::{
    protocol::{ExecutionStep, Read},
    turn::{TurnBudget, TurnState, call_for},
};
use crate::{
    catalog::Revision,
    decide::{decider::panic_failure, environment::Environment},
    messaging::envelope::Source,
    model::{notice::Notice, record::Record},
    observer::Incident,
    performer::Call,
    stored::{reader::Checkpoint, writer::Writer},
};

/// A turn ends once the Tasks that it has scheduled have this many bytes of arguments, which bounds its commit.
const ARGUMENTS_PER_TURN: usize = 1 << 20;

pub(crate) struct Instance {
    pub(crate) record: Record,
    pub(crate) execution: Execution,
    pub(super) turns: TurnState,
    pub(super) writer: Writer,

    /// Whether something has been applied since the interpreter last had a chance to run.
    pub(super) is_owed_a_turn: bool,
    /// Whether its ready branches wait until its calls have their permits, so that its data stops growing.
    pub(super) is_held_back: bool,
    /// What is left of a turn, between two of its slices.
    pub(super) unfinished_turn: Option<TurnBudget>,
    /// Whether other machines are to have the core before the next slice.
    pub(super) must_yield: bool,
    /// What effects need from the store before they can be finished.
    pub(super) reads: VecDeque<Read>,
    /// Whether the checkpoint in the store is out of date.
    pub(super) has_changed: bool,
    pub(super) has_record_changed: bool,
    /// A heartbeat moves a deadline in memory only. It is stored with the next change, or before the execution parks.
    pub(super) has_unsaved_heartbeat: bool,
    pub(super) has_just_closed: bool,
    /// How late a deadline of this step was acted on.
    pub(super) timer_lag: Option<Duration>,
    /// Attempts that a callback has answered, whose jobs are left to run on.
    pub(super) called_back: Vec<AttemptId>,
    /// Who started an Express execution. It is answered when the execution ends.
    pub(super) starter: Option<Source>,
    /// The attempts whose calls an earlier owner is finishing.
    pub(super) handed_calls: BTreeSet<AttemptId>,
    /// Whether it is an Express execution that has been put in a message, to be continued elsewhere.
    pub(super) is_suspended: bool,
    /// What this step has made of the calls that a crash cut short.
    pub(super) incidents: Vec<(Incident, Box<Call>)>,
}

/// What a step has done, for observers.
pub(crate) struct News {
    pub(crate) events: Vec<Event>,
    pub(crate) milestones: Vec<Milestone>,
    pub(crate) decisions: Vec<(StateId, Decision)>,
    pub(crate) timer_lag: Option<Duration>,
    pub(crate) has_closed: bool,
    pub(crate) incidents: Vec<(Incident, Box<Call>)>,
}

impl Instance {
    pub(super) fn start(
        mut record: Record,
        revision: Arc<Revision>,
        writer: Writer,
        step: &mut ExecutionStep<'_>,
    ) -> Self {
        record.start_date = step.now;
        let mut turns = TurnState::new(&record, revision, step.environment);
        let execution = turns.lend(&record, step, |turn| {
            let identity = record.identity.clone();
            let input = record.input.clone();
            if let Some(entry) = &record.entry
                && let Some(state) = turn.machine.find(&entry.state)
            {
                return Execution::start_at(identity, state.id, input, entry.variables.clone(), turn);
            }
            Execution::start(identity, input, record.input_text(), turn)
        });
        let mut instance = Self::new(record, execution, turns, writer);
        instance.note_status_change(step);
        instance
    }

    pub(super) fn start_state_test(
        record: Record,
        revision: Arc<Revision>,
        test: StateTest,
        step: &ExecutionStep<'_>,
    ) -> Result<Self, Refusal> {
        let mut turns = TurnState::new(&record, revision, step.environment);
        let execution = turns.lend(&record, step, |turn| test.start(record.identity.clone(), turn))?;
        Ok(Self::new(record, execution, turns, Writer::default()))
    }

    /// Carries on with an Express execution that was suspended.
    pub(super) fn continued(
        record: Record,
        execution: Execution,
        revision: Arc<Revision>,
        writer: Writer,
        environment: &Environment,
    ) -> Self {
        let turns = TurnState::new(&record, revision, environment);
        Self::new(record, execution, turns, writer)
    }

    pub(super) fn resume(
        record: Record,
        mut checkpoint: Checkpoint,
        revision: Arc<Revision>,
        environment: &Environment,
    ) -> Self {
        let turns = TurnState::new(&record, revision, environment);
        let handed_calls = mem::take(&mut checkpoint.handed_calls);
        let (execution, writer) = Writer::resume(&record, checkpoint);
        Self { handed_calls, ..Self::new(record, execution, turns, writer) }
    }

    fn new(record: Record, execution: Execution, turns: TurnState, writer: Writer) -> Self {
        Self {
            record,
            execution,
            turns,
            writer,
            is_owed_a_turn: true,
            is_held_back: false,
            unfinished_turn: None,
            must_yield: false,
            reads: VecDeque::new(),
            has_changed: false,
            has_record_changed: false,
            has_unsaved_heartbeat: false,
            has_just_closed: false,
            timer_lag: None,
            called_back: Vec::new(),
            starter: None,
            handed_calls: BTreeSet::new(),
            is_suspended: false,
            incidents: Vec::new(),
        }
    }

    pub(crate) fn revision(&self) -> &Arc<Revision> {
        &self.turns.revision
    }

    /// Whether the interpreter has something to do, and may do it.
    pub(super) fn can_go_on(&self) -> bool {
        self.execution.is_runnable() && !self.is_held_back
    }

    pub(super) fn resource(&self, attempt: &Attempt) -> Option<&Resource> {
        let Work::Task(task) = &self.revision().machine.find(&attempt.state)?.work else { return None };
        Some(&task.resource)
    }

    pub(super) fn call_for(&self, attempt: &Attempt) -> Option<Box<Call>> {
        call_for(&self.record, self.revision(), attempt, self.resource(attempt)?)
    }

    /// Applies a stimulus. Returns false if it was stale, and so changed nothing.
    pub(super) fn handle(&mut self, stimulus: Stimulus, step: &ExecutionStep<'_>) -> bool {
        let only_moves_deadlines = matches!(stimulus, Stimulus::Heartbeat { .. } | Stimulus::Resume { .. });
        let has_applied = self.interpret(step, |execution, turn| execution.handle(stimulus, turn)) == Some(true);
        self.has_changed |= has_applied && !only_moves_deadlines;
        has_applied
    }

    pub(super) fn fail_attempt(&mut self, attempt: AttemptId, failure: Failure, step: &ExecutionStep<'_>) {
        self.handle(Stimulus::Finished { attempt, result: Err(failure) }, step);
    }

    /// Runs until the execution is blocked or the turn is spent. On a real clock it runs only one slice of the turn,
    /// and is then owed the rest.
    pub(super) fn run(&mut self, step: &ExecutionStep<'_>) {
        if let Some(length) = step.environment.turn_length {
            let mut budget = self.unfinished_turn.take().unwrap_or_else(|| TurnBudget::new(length));
            self.interpret(step, |execution, turn| budget.run_slice(execution, turn));
            if self.execution.is_runnable() && !budget.is_spent() && self.scheduled_bytes() < ARGUMENTS_PER_TURN {
                self.unfinished_turn = Some(budget);
                self.is_owed_a_turn = true;
                self.must_yield = true;
                return;
            }
        } else {
            self.interpret(step, |execution, turn| execution.run(turn));
        }
        self.turns.missing_activities = None;
    }

    /// The size of the arguments of the attempts that have yet to be dispatched.
    fn scheduled_bytes(&self) -> usize {
        let attempt =
            |effect: &Effect| if let Effect::Schedule(id) = effect { self.execution.attempt(*id) } else { None };
        self.turns.effects.iter().filter_map(attempt).map(|attempt| attempt.input.size()).sum()
    }

    /// A panic fails this execution and no other, and that failure is stored, so a restart does not repeat it.
    pub(super) fn interpret<T>(
        &mut self,
        step: &ExecutionStep<'_>,
        act: impl FnOnce(&mut Execution, &mut Turn<'_>) -> T,
    ) -> Option<T> {
        let execution = &mut self.execution;
        let result =
            self.turns.lend(&self.record, step, |turn| match catch_unwind(AssertUnwindSafe(|| act(execution, turn))) {
                Ok(result) => Some(result),
                Err(panic) => {
                    execution.handle(Stimulus::Fault(panic_failure(&*panic)), turn);
                    None
                }
            });
        self.has_changed |= result.is_none();
        result
    }

    pub(super) fn note_record_change(&mut self) {
        self.has_changed = true;
        self.has_record_changed = true;
    }

    /// Notes that the execution has started, closed or been redriven.
    pub(super) fn note_status_change(&mut self, step: &mut ExecutionStep<'_>) {
        tracing::debug!(status = self.record.status().as_str(), "the status has changed");
        self.note_record_change();
        if self.record.is_standard() && step.environment.sinks.want_status_changes() {
            let mut record = Box::new(self.record.clone());
            // As on AWS, the status events of a machine with a key have no data.
            if self.revision().settings.encryption.is_some() {
                record.withhold_data();
            }
            step.notices.push(Notice::StatusChange(record));
        }
    }

    /// Takes what the step has done. Call it once the step is on disk.
    pub(crate) fn take_news(&mut self) -> News {
        News {
            events: mem::take(&mut self.turns.events),
            milestones: mem::take(&mut self.turns.milestones.reached),
            decisions: self.execution.take_decisions(),
            timer_lag: self.timer_lag.take(),
            has_closed: mem::take(&mut self.has_just_closed),
            incidents: mem::take(&mut self.incidents),
        }
    }
}
