//! Reading an execution's rows.

use std::collections::BTreeSet;

use stepwell_interpreter::{Attempt, AttemptId, Event, Execution};
use stepwell_query::Str;
use stepwell_schema::{
    Error, Packed, Packer, PartReader, Result, Store, Stored, events_from_rows, rows,
    tables::{CHECKPOINTS, EXECUTIONS, NAMES, RECORDS},
};

use super::frames::FrameLog;
use crate::model::record::Record;

/// A reader that does not own an execution may meet a checkpoint and frames of different commits, and then reads again.
const CHECKPOINT_TRIES: usize = 5;

/// A checkpoint that has been read back.
pub(crate) struct Checkpoint {
    pub(super) tail: Vec<Event>,
    pub(crate) execution: Execution,
    pub(super) timer: i64,
    pub(super) packer: Packer,
    pub(super) frame_log: FrameLog,
    pub(crate) handed_calls: BTreeSet<AttemptId>,
}

impl Checkpoint {
    /// The size of its large values and, if it is wide, of its frames.
    pub(crate) fn data_size(&self) -> usize {
        self.packer.held_bytes() + self.frame_log.size()
    }
}

/// Reads one execution's rows, fetching each part that they need once.
pub(crate) struct Reader<'a> {
    pub(super) store: &'a Store,
    id: u64,
    parts: PartReader<'a>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(store: &'a Store, id: u64) -> Self {
        Self { store, id, parts: PartReader::new(store, id) }
    }

    /// A reader for the execution that has this ARN, if one has.
    pub(crate) async fn find(store: &'a Store, arn: &Str) -> Result<Option<Self>> {
        Ok(store.get(NAMES, arn).await?.map(|id| Self::new(store, id.value)))
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    /// The whole record, which may be changed and written back.
    pub(crate) async fn record(&mut self) -> Result<Option<Record>> {
        let Some(description) = self.store.get(EXECUTIONS, &self.id).await? else { return Ok(None) };
        self.unpack(description, |row| row.record).await.map(Some)
    }

    /// The record without any fields that only a newer version knows.
    pub(crate) async fn record_to_show(&mut self) -> Result<Option<Record>> {
        let Some(description) = self.store.get(RECORDS, &self.id).await? else { return Ok(None) };
        self.unpack(description, |row| row.record).await.map(Some)
    }

    /// The same, but without its data if that is under a KMS key, which is then not needed.
    pub(crate) async fn metadata(&mut self) -> Result<Option<Record>> {
        let table = EXECUTIONS.skipping_unknown_fields().for_metadata();
        let Some(description) = self.store.get(table, &self.id).await? else { return Ok(None) };
        self.unpack(description, |row| row.record).await.map(Some)
    }

    /// The whole record. If KMS refuses its key and it has closed, its metadata, which is enough to delete it.
    pub(crate) async fn record_or_closed_metadata(&mut self) -> Result<Option<Record>> {
        let refused = match self.record().await {
            Err(refused @ Error::Key(_)) => refused,
            result => return result,
        };
        match Box::pin(self.metadata()).await? {
            Some(record) if record.end.is_none() => Err(refused),
            closed => Ok(closed),
        }
    }

    /// The events that are not in the history's table. Any that come before them are, by the time this returns.
    pub(super) async fn tail_to_show(&mut self) -> Result<Vec<Event>> {
        if let Some(checkpoint) = self.store.get(CHECKPOINTS.skipping_unknown_fields(), &self.id).await? {
            return self.unpack_events(checkpoint, |row| row.tail).await;
        }
        match self.store.get(EXECUTIONS.skipping_unknown_fields(), &self.id).await? {
            Some(description) => self.unpack_events(description, |row| row.tail).await,
            None => Ok(Vec::new()),
        }
    }

    pub(crate) async fn checkpoint(mut self) -> Result<Option<Checkpoint>> {
        for _ in 0..CHECKPOINT_TRIES {
            let Some(packed) = self.store.get(CHECKPOINTS, &self.id).await? else { return Ok(None) };
            let (row, mut values) = self.parts.unpack(packed).await?;
            let rows::Checkpoint { tail, execution, timer, part_count, handed_calls, frame_rows } = row;
            let mut execution = Stored::from_row(execution, &mut values)?;
            let frame_log = match frame_rows {
                0 => Some(FrameLog::default()),
                _ => Box::pin(FrameLog::read(self.store, self.id, frame_rows, &mut self.parts, &mut execution)).await?,
            };
            let Some(frame_log) = frame_log else { continue };
            return Ok(Some(Checkpoint {
                tail: events_from_rows(tail, &mut values)?,
                execution,
                timer,
                frame_log,
                handed_calls: Stored::from_row(handed_calls, &mut values)?,
                packer: self.parts.into_packer(part_count),
            }));
        }
        Err(Error::Damaged("an execution has lost some of its frames".to_owned()))
    }

    /// Converts the field that `pick` takes from a row of this execution.
    pub(super) async fn unpack<R, T: Stored>(&mut self, packed: Packed<R>, pick: fn(R) -> T::Row) -> Result<T> {
        let (row, mut values) = self.parts.unpack(packed).await?;
        T::from_row(pick(row), &mut values)
    }

    /// The same, for a field that holds events.
    pub(super) async fn unpack_events<R>(
        &mut self,
        packed: Packed<R>,
        pick: fn(R) -> Vec<rows::Event>,
    ) -> Result<Vec<Event>> {
        let (row, mut values) = self.parts.unpack(packed).await?;
        events_from_rows(pick(row), &mut values)
    }
}

/// The task attempts that the stored checkpoint of an execution has open.
pub async fn stored_attempts(store: &Store, arn: &Str) -> Result<Vec<Attempt>> {
    let Some(reader) = Reader::find(store, arn).await? else { return Ok(Vec::new()) };
    let Some(checkpoint) = reader.checkpoint().await? else { return Ok(Vec::new()) };
    Ok(checkpoint.execution.attempts().cloned().collect())
}
