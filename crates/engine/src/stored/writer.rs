//! Writing what has changed about an execution into a batch.

use std::{collections::BTreeSet, mem};

use stepwell_interpreter::{AttemptId, Event, Execution, checkpoint::Changes};
use stepwell_query::packed::PART_SIZE;
use stepwell_schema::{
    Batch, Packer, Stored, events_to_rows,
    indexes::IndexKeys,
    rows,
    tables::{CHECKPOINTS, HISTORY, NAMES, TIMERS, numbered_key},
};

use super::{
    frames::{self, FrameLog},
    listings::index_keys,
    reader::Checkpoint,
    tables::NO_TIMER,
};
use crate::model::record::Record;

/// The most events in one row, which is the most that reading a page unpacks in vain.
const EVENTS_PER_RUN: usize = 1024;

/// A row ends early once its events hold this much data, since reading any of them fetches all of it.
const DATA_PER_RUN: usize = 4 << 20;

/// The most events in the tail, all of which are packed again at each commit.
const EVENTS_IN_TAIL: usize = 32;

/// An execution as one step leaves it.
pub(crate) struct Change<'a> {
    pub(crate) record: &'a Record,
    /// Whether the record has changed, and is one that the store holds.
    pub(crate) writes_record: bool,
    pub(crate) execution: &'a Execution,
    /// What has changed in it, if it is wide and that is known.
    pub(crate) frame_changes: Option<&'a Changes>,
    pub(crate) handed_calls: &'a BTreeSet<AttemptId>,
    /// Those that are new.
    pub(crate) events: &'a [Event],
    /// When it next needs attention.
    pub(crate) timer: i64,
}

/// Knows what the store holds of one execution, and writes only what differs.
#[derive(Default)]
pub(crate) struct Writer {
    /// Absent until its record has been written.
    index_keys: Option<IndexKeys>,
    /// That of the checkpoint, if there is one.
    timer: Option<i64>,
    checkpoint_size: usize,
    frame_log: FrameLog,
    tail: Vec<Event>,
    packer: Packer,
}

impl Writer {
    /// For a new execution. `earlier` is the record of an Express child that is run again, whose rows it takes over.
    pub(crate) fn new(earlier: Option<&Record>) -> Self {
        Self { index_keys: earlier.map(index_keys), ..Self::default() }
    }

    /// Takes a checkpoint apart into the interpreter's state and the writer of the next checkpoint.
    pub(crate) fn resume(record: &Record, checkpoint: Checkpoint) -> (Execution, Self) {
        let Checkpoint { tail, execution, timer, packer, frame_log, .. } = checkpoint;
        (
            execution,
            Self {
                index_keys: Some(index_keys(record)),
                timer: Some(timer),
                checkpoint_size: 0,
                frame_log,
                tail,
                packer,
            },
        )
    }

    /// The timer that was last written.
    pub(crate) fn timer(&self) -> Option<i64> {
        self.timer
    }

    /// Roughly how many bytes the last checkpoint took, with its parts.
    pub(crate) fn size(&self) -> usize {
        self.checkpoint_size + self.frame_log.size() + self.packer.held_bytes()
    }

    pub(crate) fn write(&mut self, change: &Change<'_>, batch: &mut Batch) {
        let record = change.record;
        if record.is_standard() {
            self.write_history(record, change.events, batch);
        }
        if change.writes_record {
            self.write_record(record, batch);
        }
        if record.is_standard() {
            self.write_timer(record, change.timer, batch);
            // Last, because it counts the parts.
            self.write_checkpoint(change, batch);
        }
        batch.put_parts(record.id, &mut self.packer);
    }

    fn write_history(&mut self, record: &Record, events: &[Event], batch: &mut Batch) {
        // Reading a record fetches every part that its tail needs, so large values stay out of the tail.
        let is_small = self.packer.part_count() == 0 && record.input.size() < PART_SIZE;
        if is_small && self.tail.len() + events.len() <= EVENTS_IN_TAIL {
            if !self.tail.is_empty() {
                // It has come to a second commit, so more are likely.
                self.tail.reserve_exact(EVENTS_IN_TAIL - self.tail.len());
            }
            self.tail.extend_from_slice(events);
            return;
        }
        let tail = mem::take(&mut self.tail);
        for run in runs(&tail).chain(runs(events)) {
            batch.put_packed(HISTORY, numbered_key(record.id, run[0].id), &mut self.packer, |values| rows::Events {
                events: events_to_rows(run, values),
            });
        }
    }

    fn write_record(&mut self, record: &Record, batch: &mut Batch) {
        if self.index_keys.is_none() {
            batch.put(NAMES, record.arn(), &rows::Number { value: record.id });
        }
        batch.put_description(&mut self.packer, self.index_keys.get_or_insert_default(), |values| rows::Description {
            // The record's values come first, so that reading it need not build those of the tail.
            record: record.to_row(values),
            tail: if record.output().is_some() { events_to_rows(&self.tail, values) } else { Vec::new() },
        });
    }

    fn write_timer(&self, record: &Record, timer: i64, batch: &mut Batch) {
        let earlier = self.timer.unwrap_or(NO_TIMER);
        if earlier == timer {
            return;
        }
        if earlier != NO_TIMER {
            batch.delete(TIMERS, &(earlier, record.id));
        }
        if timer != NO_TIMER {
            batch.put(TIMERS, &(timer, record.id), &rows::Arn { arn: record.arn().into() });
        }
    }

    fn write_checkpoint(&mut self, change: &Change<'_>, batch: &mut Batch) {
        let id = change.record.id;
        // An execution that has succeeded cannot be redriven.
        if change.record.output().is_some() {
            if self.timer.take().is_some() {
                batch.delete(CHECKPOINTS, &id);
            }
            return self.frame_log.clear(id, batch);
        }
        let without_frames = frames::is_wide(change.execution).then(|| change.execution.without_frames());
        if without_frames.is_some() {
            self.frame_log.write(id, change.execution, change.frame_changes, &mut self.packer, batch);
        } else {
            self.frame_log.clear(id, batch);
        }
        self.checkpoint_size = batch.put_packed(CHECKPOINTS, id, &mut self.packer, |values| rows::Checkpoint {
            tail: events_to_rows(&self.tail, values),
            execution: without_frames.as_ref().unwrap_or(change.execution).to_row(values),
            frame_rows: self.frame_log.rows,
            timer: change.timer,
            handed_calls: change.handed_calls.to_row(values),
            // Last, because the fields above may make parts.
            part_count: values.part_count(),
        });
        self.timer = Some(change.timer);
    }
}

/// Cuts events into the runs that each take one row.
fn runs(mut events: &[Event]) -> impl Iterator<Item = &[Event]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fits = |event: &&Event| {
            let has_room = bytes < DATA_PER_RUN;
            bytes += event.data_size();
            has_room
        };
        let length = events.iter().take(EVENTS_PER_RUN).take_while(fits).count();
        events.split_off(..length).filter(|run| !run.is_empty())
    })
}
