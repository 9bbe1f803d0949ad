//! The order of an execution's step: load it, apply the reports of its calls, apply each command, and save it.

mod dispatch;
mod redrives;
mod starts;

use std::{collections::VecDeque, mem, sync::Arc};

use jiff::Timestamp;
use stepwell_fairness::Permit;
use stepwell_interpreter::{AttemptId, Execution, Failure, StateTest, Stimulus};
use stepwell_query::Str;

use super::{
    advance::advance,
    attempts, children, explain, handover,
    instance::Instance,
    ledger::Ledger,
    loaded::Loaded,
    map_runs,
    protocol::{Action, ExecutionStep, Found, Read, Report, Rows},
    residence, save,
};
use crate::{
    catalog::Revision,
    decide::{
        decider::{CommitRules, Decider, Idle, Next, Rest, Wait},
        environment::Environment,
        step::NodeStatus,
    },
    messaging::envelope::{Envelope, Source},
    model::{
        command::{Answer, Command},
        pressure::Pressure,
        record::Record,
        refusal::Refusal,
    },
    stored::tables::AT_ONCE,
};

/// Decides for whatever execution has one ARN, or will have it.
pub(crate) struct ExecutionDecider {
    arn: Str,
    loaded: Loaded,
    ledger: Ledger,
    /// A panic outside the interpreter, with which the execution is to fail.
    fault: Option<Failure>,

    /// The read with which the next step must begin.
    load: Option<Read>,
    envelopes: VecDeque<Envelope>,
    /// The attempts that have reported [`Report::Ready`].
    ready: Vec<(AttemptId, Option<Permit>)>,
    this_step: StepState,
}

/// What is forgotten at the end of each step.
#[derive(Default)]
struct StepState {
    has_applied_reports: bool,
    /// Who sent the command that is being applied.
    source: Option<Source>,
    /// How far the Express execution had come that this command continues.
    continued: Option<Box<Execution>>,
    /// The activity tasks that have been claimed.
    claimed: Vec<AttemptId>,
    /// Those claimed by callers on this node. If the commit seems to fail, no worker gets them, even if it has landed.
    /// The answer to a forwarded claim is itself in the commit.
    claimed_by_callers: Vec<AttemptId>,
}

/// How far a command has come.
enum Applied {
    Answered(Answer),
    /// [`Decider::found`] finishes it.
    Needs(Read),
}

impl ExecutionDecider {
    pub(crate) fn new(arn: Str, first: Envelope) -> Self {
        let mut decider = Self::with(arn, Loaded::Nothing);
        if !first.command.starts_unstored_execution() {
            decider.load = Some(Read::Execution { after_failure: false });
        }
        decider.receive(first);
        decider
    }

    /// Decides for a test of one state, which is an Express execution that nobody has to be told about.
    pub(crate) fn for_state_test(
        record: Record,
        revision: Arc<Revision>,
        test: StateTest,
        environment: &Environment,
    ) -> Result<Self, stepwell_interpreter::Refusal> {
        debug_assert!(!record.is_kept());
        let arn = record.arn().clone();
        let step = ExecutionStep::new(environment, record.start_date, NodeStatus::default());
        let instance = Instance::start_state_test(record, revision, test, &step)?;
        Ok(Self::with(arn, Loaded::Instance(Box::new(instance))))
    }

    fn with(arn: Str, loaded: Loaded) -> Self {
        Self {
            arn,
            loaded,
            ledger: Ledger::default(),
            fault: None,
            load: None,
            envelopes: VecDeque::new(),
            ready: Vec::new(),
            this_step: StepState::default(),
        }
    }

    pub(crate) fn instance_mut(&mut self) -> Option<&mut Instance> {
        self.loaded.instance_mut()
    }

    fn record(&self) -> Result<&Record, Refusal> {
        self.loaded.record().ok_or_else(|| Refusal::ExecutionDoesNotExist(self.arn.clone()))
    }

    fn take_rows(&mut self, rows: Option<Box<Rows>>, environment: &Environment) {
        self.loaded = match rows.map(|rows| *rows) {
            None => Loaded::Nothing,
            Some(Rows { record, checkpoint: None }) => Loaded::Record(Box::new(record)),
            Some(Rows { record, checkpoint: Some((checkpoint, revision)) }) => {
                tracing::debug!(status = record.status().as_str(), "loaded from the store");
                Loaded::Instance(Box::new(Instance::resume(record, checkpoint, revision, environment)))
            }
        };
    }

    /// Whether the execution is unloaded, and has something to do. A wake alone is not: its driver watches its deadline.
    fn needs_its_data(&self, step: &ExecutionStep<'_>) -> bool {
        let Loaded::Unloaded(unloaded) = &self.loaded else { return false };
        !self.ready.is_empty()
            || !self.ledger.replies.is_empty()
            || unloaded.deadline.is_some_and(|deadline| deadline <= step.now)
            || (step.node.handing_over.is_some() && self.ledger.is_calling())
            || self.envelopes.iter().any(|envelope| !matches!(envelope.command, Command::Wake))
    }

    /// Begins a step. `listening_since` is given if the execution has just been read from the store.
    fn apply_reports(&mut self, listening_since: Option<Timestamp>, step: &mut ExecutionStep<'_>) {
        self.this_step.has_applied_reports = true;
        let ready = mem::take(&mut self.ready);
        let Some(instance) = self.loaded.instance_mut() else { return };
        if let Some(failure) = &self.fault {
            instance.handle(Stimulus::Fault(failure.clone()), step);
        }
        if let Some(since) = listening_since {
            // This dispatches the attempts that were ready, too.
            attempts::resume(instance, since, &self.ledger, ready, step);
        } else {
            for (attempt, permit) in ready {
                attempts::dispatch(instance, attempt, permit, step);
            }
        }
        for (attempt, reply) in &self.ledger.replies {
            attempts::apply_reply(instance, *attempt, reply.clone(), step);
        }
        instance.is_owed_a_turn = true;
    }

    /// Ends the command that is being applied.
    fn answer(&mut self, answer: Result<Answer, Refusal>, step: &mut ExecutionStep<'_>) {
        if let Err(refusal) = &answer {
            tracing::debug!("a command is refused: {refusal}");
        }
        if let Some(source) = self.this_step.source.take() {
            step.answer(source, answer);
        }
        if let Some(instance) = self.loaded.instance_mut() {
            instance.is_owed_a_turn = true;
        }
    }
}

impl Decider for ExecutionDecider {
    type Read = Read;
    type Found = Found;
    type Action = Action;
    type Report = Report;

    fn receive(&mut self, envelope: Envelope) {
        self.envelopes.push_back(envelope);
    }

    fn report(&mut self, report: Report) {
        let under_way = self.ledger.under_way.remove(&report.attempt());
        debug_assert!(under_way.is_some(), "a report answers an action");
        match report {
            Report::Ready(attempt, permit) => self.ready.push((attempt, permit)),
            Report::Replied(attempt, reply) => self.ledger.replies.push((attempt, reply)),
        }
    }

    fn decide(&mut self, step: &mut ExecutionStep<'_>) -> Next<Read> {
        if let Some(load) = self.load.take() {
            return Next::Read(load);
        }
        if self.needs_its_data(step) {
            return Next::Read(Read::Execution { after_failure: false });
        }
        if !self.this_step.has_applied_reports {
            self.apply_reports(None, step);
        }
        loop {
            if let Some(next) = self.loaded.instance_mut().and_then(|instance| advance(instance, &self.ledger, step)) {
                return next;
            }
            let Some(Envelope { command, source }) = self.envelopes.pop_front() else { break };
            tracing::debug!(command = command.name(), "applying a command");
            debug_assert!(self.this_step.source.is_none(), "commands are applied one at a time");
            self.this_step.source = Some(source);
            match self.apply(command, step) {
                Ok(Applied::Needs(read)) => return Next::Read(read),
                Ok(Applied::Answered(answer)) => self.answer(Ok(answer), step),
                Err(refusal) => self.answer(Err(refusal), step),
            }
        }
        if let Some(instance) = self.loaded.instance_mut() {
            handover::prepare(instance, &self.ledger, step);
            save::save(instance, &self.ledger, step);
        }
        Next::Commit(CommitRules {
            can_reload: self.loaded.can_be_reloaded(),
            sends_calls: step.actions.iter().any(|action| action.sends().is_some()),
        })
    }

    fn found(&mut self, found: Found, step: &mut ExecutionStep<'_>) {
        match found {
            Found::Execution { rows, listening_since } => {
                self.take_rows(rows, step.environment);
                self.apply_reports(Some(listening_since), step);
            }
            Found::NewExecution { record, parent, revision } => self.finish_start(*record, parent, revision, step),
            Found::StartRefused(refusal) => self.answer(Err(refusal), step),
            Found::ActivityTask { task, worker, is_queued } => {
                let answer = if is_queued { self.finish_claim(&task, worker, step) } else { Answer::Done(step.now) };
                self.answer(Ok(answer), step);
            }
            Found::Repair { order, sources, is_child_redrive } => {
                let answer = self.finish_repair(*order, *sources, is_child_redrive, step);
                self.answer(answer, step);
            }
            Found::Purge(purge) => {
                if let Some(purge) = purge {
                    self.finish_purge(purge, step);
                }
                self.answer(Ok(Answer::Done(step.now)), step);
            }
            Found::MissingActivities(missing) => {
                if let Some(instance) = self.loaded.instance_mut() {
                    instance.turns.missing_activities = Some(missing);
                }
            }
            Found::Child { parent, record } => {
                if let Some(instance) = self.loaded.instance_mut() {
                    children::finish_start(instance, parent, record, step);
                }
            }
            Found::MapRunId { attempt, plan, id } => {
                if let Some(parent) = self.loaded.record() {
                    map_runs::create(parent, attempt, *plan, id, step);
                }
            }
        }
    }

    fn evaluate(&mut self, step: &mut ExecutionStep<'_>) {
        if let Some(instance) = self.loaded.instance_mut() {
            instance.run(step);
        }
    }

    fn committed(&mut self, actions: &[Action]) {
        self.ledger.committed(actions);
        self.fault = None;
        self.this_step = StepState::default();
    }

    fn failed(&mut self, actions: &[Action], refusal: &Refusal, fault: Option<Failure>) {
        let this_step = mem::take(&mut self.this_step);
        self.ledger.unsent.extend(actions.iter().filter_map(Action::sends));
        self.ledger.unsent.extend(this_step.claimed_by_callers);
        self.ready.clear();
        if let Some(source) = this_step.source {
            source.refuse(refusal);
        }
        for envelope in mem::take(&mut self.envelopes) {
            match envelope {
                // Its caller does not ask twice.
                Envelope { command: Command::Requeue(_), source: Source::Caller(_) } => self.receive(envelope),
                _ => envelope.source.refuse(refusal),
            }
        }

        if fault.is_some() {
            self.fault = fault;
            // An Express execution that was dropped would be started again by its message, and so panic again.
            if !self.loaded.can_be_reloaded() {
                return;
            }
        }
        if let Loaded::Instance(instance) = mem::replace(&mut self.loaded, Loaded::Nothing)
            && let Some(starter) = instance.starter
        {
            starter.refuse(refusal);
        }
        self.load = Some(Read::Execution { after_failure: true });
    }

    /// Only this decider knows which calls were answered or never sent. After a reload elsewhere, they would count as
    /// in doubt.
    fn knows_more_than_the_store(&self) -> bool {
        self.ledger.is_calling() || !self.ledger.replies.is_empty() || !self.ledger.unsent.is_empty()
    }

    fn idle(&self, node: NodeStatus) -> Idle {
        let instance = self.loaded.instance();
        let (id, deadline) = match &self.loaded {
            Loaded::Unloaded(unloaded) => (unloaded.id, unloaded.deadline),
            Loaded::Instance(open) if open.record.end.is_none() => (open.record.id, open.execution.next_deadline()),
            _ => return Idle::Finished,
        };
        if let Some(idle) = handover::idle(instance, &self.ledger, node) {
            return idle;
        }
        // An Express execution exists only here, so it stays until its end.
        let may_leave = self.loaded.can_be_reloaded();
        let is_runnable = instance.is_some_and(Instance::can_go_on);
        if node.pressure == Pressure::Overfull
            && (is_runnable || !self.ledger.under_way.is_empty())
            && self.ledger.only_awaits_permits()
            && instance.is_none_or(residence::is_stored_with_work_in_hand)
        {
            return Idle::Evict((AT_ONCE, id));
        }
        if is_runnable {
            return Idle::Continue;
        }
        let pause = match instance {
            Some(instance) if may_leave => residence::pause(instance, &self.ledger, node.pressure),
            _ => None,
        };
        Idle::Wait(Wait { deadline, pause, follows_shard: true })
    }

    fn rest(&mut self) -> Rest {
        debug_assert!(self.ledger.replies.is_empty() && self.ledger.unsent.is_empty());
        let Some(instance) = self.loaded.instance_mut() else { return Rest::Awake };
        if self.ledger.under_way.is_empty() {
            return save::prepare_to_park(instance).map_or(Rest::Awake, Rest::Parked);
        }
        let Some(unloaded) = residence::unload(instance) else { return Rest::Awake };
        self.loaded = Loaded::Unloaded(unloaded);
        Rest::Unloaded
    }

    fn data_size(&self) -> usize {
        self.loaded.instance().map_or_else(|| self.ledger.data_size(), save::data_size)
    }

    fn explain(&self) -> String {
        match self.loaded.instance() {
            Some(instance) => explain::explain(instance, &self.ledger),
            None => "for the same as before, with its data in the store".to_owned(),
        }
    }
}
