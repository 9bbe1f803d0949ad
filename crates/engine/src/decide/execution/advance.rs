//! What follows every input: the interpreter runs, its effects are applied, and an execution that has ended is closed.

use std::{mem, sync::Arc};

use stepwell_interpreter::{Effect, Failure, Stimulus};

use super::{
    attempts, children,
    instance::Instance,
    ledger::Ledger,
    map_runs,
    protocol::{ExecutionStep, Read},
    repairs, residence,
};
use crate::{
    decide::decider::Next,
    model::{
        command::{Answer, Command, RunCommand},
        record::End,
    },
};

/// Carries on from where it last stopped. Gives `None` once there is nothing more to do without another input.
pub(super) fn advance(instance: &mut Instance, ledger: &Ledger, step: &mut ExecutionStep<'_>) -> Option<Next<Read>> {
    loop {
        if let Some(read) = instance.reads.pop_front() {
            return Some(Next::Read(read));
        }
        if instance.is_owed_a_turn {
            if let Some(next) = take_turn(instance, ledger, step) {
                return Some(next);
            }
        } else if let Some(effect) = instance.turns.effects.pop_front() {
            apply_effect(instance, effect, step);
        } else {
            close_if_ended(instance, step);
            return None;
        }
    }
}

/// Runs the interpreter if it has something to do, or says what is needed for that.
fn take_turn(instance: &mut Instance, ledger: &Ledger, step: &ExecutionStep<'_>) -> Option<Next<Read>> {
    if mem::take(&mut instance.must_yield) {
        return Some(Next::Yield);
    }
    instance.is_held_back = residence::is_held_back(instance, ledger, step);
    let execution = &instance.execution;
    let due = execution.next_deadline().filter(|deadline| *deadline <= step.now);
    if execution.outcome().is_some() || (due.is_none() && !instance.can_go_on()) {
        instance.is_owed_a_turn = false;
        instance.unfinished_turn = None;
        return None;
    }
    let revision = instance.revision();
    if instance.record.is_standard() && revision.has_activities() && instance.turns.missing_activities.is_none() {
        return Some(Next::Read(Read::MissingActivities(Arc::clone(revision))));
    }

    instance.is_owed_a_turn = false;
    instance.is_held_back = false;
    instance.has_changed = true;
    if let Some(deadline) = due {
        instance.timer_lag = Some(step.now.duration_since(deadline).unsigned_abs());
    }
    if instance.revision().is_deleted() {
        let cause = format!("State machine {} has been deleted", instance.record.identity.machine_name);
        instance.handle(Stimulus::Fault(Failure::runtime(cause)), step);
    } else if instance.revision().machine.may_be_slow() {
        return Some(Next::Evaluate(instance.execution.timeout()));
    } else {
        instance.run(step);
    }
    None
}

fn apply_effect(instance: &mut Instance, effect: Effect, step: &mut ExecutionStep<'_>) {
    let round = instance.execution.redrive_count();
    match effect {
        Effect::Schedule(attempt) => attempts::dispatch(instance, attempt, None, step),
        Effect::Cancel(attempt) => attempts::cancel(instance, attempt, step),
        Effect::StartMapRun { attempt, plan } => map_runs::begin(instance, attempt, plan, step),
        Effect::RedriveMapRun { attempt, arn, plan } => {
            let repair = repairs::order_for_map_runs(&instance.record);
            step.send(arn, Command::MapRun(RunCommand::Redrive { round, attempt, repair, plan }));
        }
        Effect::StopMapRun { arn } => step.send(arn, Command::MapRun(RunCommand::Stop { round })),
    }
}

fn close_if_ended(instance: &mut Instance, step: &mut ExecutionStep<'_>) {
    let execution = &instance.execution;
    let Some(outcome) = execution.outcome() else { return };
    if instance.record.end.is_some() {
        return;
    }
    instance.record.end = Some(End {
        outcome: outcome.clone(),
        date: step.now,
        event_count: execution.event_count(),
        transitions: execution.transitions(),
        failed_state: if instance.record.is_standard() { None } else { execution.failed_state().cloned() },
    });
    children::tell_parents_of_end(&mut instance.record, step);
    map_runs::tell_of_child_end(&instance.record, step);
    instance.note_status_change(step);
    if let Some(starter) = instance.starter.take() {
        step.answer(starter, Ok(Answer::Ended(Box::new(instance.record.clone()))));
    }
}
