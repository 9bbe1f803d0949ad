//! How much of an open Standard execution stays in memory between its steps.
//!
//! | it has | it keeps |
//! |---|---|
//! | nothing under way | nothing, once it has lingered: it *parks* until its timer or a command |
//! | a call or a wait for a permit | its driver. If memory is tight it *unloads* its data, and reads it again later. |
//! | no call, and its machine is overfull | nothing: it is *evicted*, and woken when its machine has room |
//!
//! Any execution that has grown large is also *held back*: it runs no further state while a call of its own waits for a
//! permit. Otherwise a wide Map would work out the arguments of all its calls long before they could be sent.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    instance::Instance,
    ledger::{Ledger, UnderWay},
    protocol::ExecutionStep,
    save,
};
use crate::{decide::decider::Pause, model::pressure::Pressure, stored::tables::AT_ONCE};

/// How long an execution that waits keeps its data, in case a call, a worker or a callback is quick.
const LINGER: Duration = Duration::from_millis(100);

/// The same after a heartbeat, so that the next heartbeat needs no commit.
const LINGER_FOR_HEARTBEATS: Duration = Duration::from_secs(60);

/// Less data than this is not worth unloading, since the driver takes as much.
const WORTH_UNLOADING: usize = 4 << 10;

/// An execution lingers a microsecond longer for this many bytes. So reading a large one again never takes most of
/// its time.
const BYTES_PER_MICROSECOND: usize = 20;

/// What is left in memory of an execution whose data has been unloaded.
pub(super) struct Unloaded {
    pub(super) id: u64,
    pub(super) deadline: Option<Timestamp>,
}

/// When a waiting execution should park or unload, if it should.
pub(super) fn pause(instance: &Instance, ledger: &Ledger, pressure: Pressure) -> Option<Pause> {
    let size = save::data_size(instance);
    let is_large = size >= WORTH_UNLOADING;
    let parks = ledger.under_way.is_empty();
    if !parks && !is_large {
        return None;
    }
    let reading_again = Duration::from_micros((size / BYTES_PER_MICROSECOND) as u64);
    Some(if is_large && pressure >= Pressure::Crowded {
        Pause::after(reading_again)
    } else if parks && instance.has_unsaved_heartbeat && pressure == Pressure::Low {
        Pause::after(LINGER_FOR_HEARTBEATS)
    } else {
        Pause { length: LINGER.max(reading_again), needs_tight_memory: !parks }
    })
}

/// The permit that it waits for ends the wait, so an execution that is held back is sure to take another step.
pub(super) fn is_held_back(instance: &Instance, ledger: &Ledger, step: &ExecutionStep<'_>) -> bool {
    if !instance.execution.is_runnable() {
        return false;
    }
    let earlier = ledger.under_way.iter().map(|(attempt, under_way)| (*attempt, *under_way));
    let awaits_permit = earlier.chain(step.actions.iter().filter_map(UnderWay::after)).any(|(attempt, under_way)| {
        under_way == UnderWay::AwaitingPermit && instance.execution.attempt(attempt).is_some()
    });
    awaits_permit && save::data_size(instance) >= step.environment.large_execution
}

/// Whether the store has all of the execution, and would have it woken at once after a crash.
pub(super) fn is_stored_with_work_in_hand(instance: &Instance) -> bool {
    !instance.has_changed && !instance.has_unsaved_heartbeat && instance.writer.timer() == Some(AT_ONCE)
}

/// What to keep of an execution that has something under way. If `None`, the next step must first save it.
pub(super) fn unload(instance: &mut Instance) -> Option<Unloaded> {
    if !is_stored_with_work_in_hand(instance) {
        instance.has_changed = true;
        return None;
    }
    Some(Unloaded { id: instance.record.id, deadline: instance.execution.next_deadline() })
}
