//! Writing what has changed about an execution into the step's batch.

use stepwell_interpreter::Event;
use stepwell_query::packed::{PART_SIZE, Packer};
use stepwell_store::Blob;

use super::{
    calls::{Action, Calls},
    live::Live,
    step::Step,
};
use crate::{
    Record,
    listing::Place,
    tables::{AT_ONCE, CHECKPOINTS, HISTORY, NAMES, PARTS, RECORDS, TIMERS, checkpoint, row},
};

/// The most events in one row, which is the most that reading a page unpacks in vain.
const EVENTS_PER_RUN: usize = 1024;

/// The most events in the tail, all of which are packed again at each commit.
const EVENTS_IN_TAIL: usize = 32;

/// The timer of an execution that has none: it has closed.
const NO_TIMER: i64 = i64::MAX;

/// What the store holds of an execution, so that only what differs is written.
#[derive(Default)]
pub(super) struct Stored {
    pub(super) is_record_current: bool,
    pub(super) has_just_closed: bool,
    place: Option<Place>,
    /// That of the checkpoint, if there is one.
    timer: Option<i64>,
    checkpoint_size: usize,
    tail: Vec<Event>,
    packer: Packer,
}

impl Stored {
    pub(super) fn replacing(earlier: Option<&Record>) -> Self {
        Self { place: earlier.map(Place::of), ..Self::default() }
    }

    pub(super) fn of(record: &Record, timer: i64, tail: Vec<Event>, packer: Packer) -> Self {
        Self {
            is_record_current: true,
            has_just_closed: false,
            place: Some(Place::of(record)),
            timer: Some(timer),
            checkpoint_size: 0,
            tail,
            packer,
        }
    }
}

impl Live {
    pub(super) fn save(&mut self, calls: &Calls, step: &mut Step) {
        if !std::mem::take(&mut self.has_changed) {
            return;
        }
        self.has_unsaved_heartbeat = false;
        self.log(step);
        let is_record_current = std::mem::replace(&mut self.stored.is_record_current, true);
        self.stored.has_just_closed = !is_record_current && self.record.end.is_some();
        if self.record.is_standard() {
            self.save_history(step);
        }
        if !is_record_current && self.record.is_kept() {
            self.save_record(step);
        }
        if self.record.is_standard() {
            // Last, because it counts the parts.
            self.save_checkpoint(self.timer(calls, step), step);
        }
        for (number, part) in self.stored.packer.take_parts() {
            step.batch.put(PARTS, &row(self.record.id, number.into()), &Blob(part));
        }
    }

    /// Roughly how much data the execution holds. Without a checkpoint to go by, its calls' inputs stand for it.
    pub(super) fn data_size(&self) -> usize {
        let Stored { checkpoint_size, packer, .. } = &self.stored;
        match self.record.is_standard() {
            true => checkpoint_size + packer.held_bytes(),
            false => self.record.input.size() + self.execution.attempts().map(|it| it.input.size()).sum::<usize>(),
        }
    }

    /// The stored timer, if the execution can leave memory now. If not, the next step saves what is missing.
    pub(super) fn prepare_to_park(&mut self) -> Option<i64> {
        self.has_changed |= self.has_unsaved_heartbeat || self.stored.timer != Some(self.idle_timer());
        self.stored.timer.filter(|_| !self.has_changed)
    }

    fn timer(&self, calls: &Calls, step: &Step) -> i64 {
        let has_work = step.actions.iter().any(Action::is_lasting)
            || (!calls.is_empty() && self.execution.attempts().any(|attempt| calls.has(attempt.id)));
        if has_work && self.record.end.is_none() { AT_ONCE } else { self.idle_timer() }
    }

    /// When the execution next needs attention, apart from its calls.
    fn idle_timer(&self) -> i64 {
        match self.record.end {
            Some(_) => NO_TIMER,
            None if self.execution.is_runnable() => AT_ONCE,
            None => self.execution.next_deadline().map_or(NO_TIMER, |deadline| deadline.as_millisecond()),
        }
    }

    fn save_history(&mut self, step: &mut Step) {
        let (Stored { tail, packer, .. }, events) = (&mut self.stored, &self.turner.events[..]);
        // Reading a record fetches every part that its tail needs, so large values stay out of the tail.
        let is_small = packer.part_count() == 0 && self.record.input.size() < PART_SIZE;
        if is_small && tail.len() + events.len() <= EVENTS_IN_TAIL {
            return tail.extend_from_slice(events);
        }
        let tail = std::mem::take(tail);
        for run in [&tail[..], events].into_iter().flat_map(|events| events.chunks(EVENTS_PER_RUN)) {
            step.batch.put(HISTORY, &row(self.record.id, run[0].id), &Blob(packer.pack(run)));
        }
    }

    fn save_checkpoint(&mut self, timer: i64, step: &mut Step) {
        let (id, earlier) = (self.record.id, self.stored.timer);
        if earlier != Some(timer) {
            if let Some(earlier) = earlier.filter(|earlier| *earlier != NO_TIMER) {
                step.batch.delete(TIMERS, &(earlier, id));
            }
            if timer != NO_TIMER {
                step.batch.put(TIMERS, &(timer, id), self.record.arn());
            }
        }
        if self.record.output().is_some() {
            if self.stored.timer.take().is_some() {
                step.batch.delete(CHECKPOINTS, &id);
            }
            return;
        }
        let packed = self.stored.packer.pack(&(&self.stored.tail, &self.execution));
        self.stored.checkpoint_size = packed.len();
        step.batch.put(CHECKPOINTS, &id, &checkpoint(packed, timer, self.stored.packer.part_count()));
        self.stored.timer = Some(timer);
    }

    fn save_record(&mut self, step: &mut Step) {
        let (record, place) = (&self.record, Place::of(&self.record));
        let tail = if record.output().is_some() { &self.stored.tail[..] } else { &[] };
        step.batch.put(RECORDS, &record.id, &Blob(self.stored.packer.pack(&(record, tail))));
        match self.stored.place.replace(place) {
            Some(earlier) => earlier.remove(record, &mut step.batch),
            None => step.batch.put(NAMES, record.arn(), &record.id),
        }
        place.insert(record, &mut step.batch);
    }
}
