//! The rows that make up an execution, and reading them back.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use stepwell_interpreter::{Attempt, Event, Execution};
use stepwell_query::{
    Str,
    packed::{self, Packer, Unpacker},
};
use stepwell_store::{Blob, Error, Result, Scan, Space, Store, Table};

use crate::Record;

/// Execution ids by ARN.
pub(crate) const NAMES: Table<Str, u64> = Table::new(Space::Names);
/// A packed [`Record`] by execution id. Once the execution has succeeded, the tail of its history follows.
pub(crate) const RECORDS: Table<u64, Blob> = Table::new(Space::Executions);
/// The packed tail of the history and [`Execution`] by execution id, for as long as it can run or be redriven.
pub(crate) const CHECKPOINTS: Table<u64, Blob> = Table::new(Space::Checkpoints);
/// Packed runs of events, by the [`row`] of their first event's id.
///
/// The last few events, the tail, travel with the checkpoint or the final record instead. They share its values, and a
/// short execution needs no row here at all.
pub(crate) const HISTORY: Table<u64, Blob> = Table::new(Space::History);
/// The large values that an execution's other rows share, by the [`row`] of their part number.
pub(crate) const PARTS: Table<u64, Blob> = Table::new(Space::Parts);
/// The ARN of each open execution, by when it next needs attention (in milliseconds) and its id.
pub(crate) const TIMERS: Table<(i64, u64), Str> = Table::new(Space::Timers);

/// The timer of an execution that has work in hand, and so must be loaded as soon as it has a new owner.
pub(crate) const AT_ONCE: i64 = 0;

const ROW_BITS: u32 = packed::MAX_PARTS.ilog2();

/// The key of one of an execution's numbered rows.
pub(crate) fn row(execution: u64, number: u64) -> u64 {
    execution << ROW_BITS | number.min((1 << ROW_BITS) - 1)
}

/// All of an execution's numbered rows in `table`.
pub(crate) fn rows_of(table: Table<u64, Blob>, execution: u64) -> Scan<u64, Blob> {
    table.all().from(&row(execution, 0)).before(&row(execution + 1, 0))
}

/// Ends a checkpoint with what its driver needs in order to write the next one.
pub(crate) fn checkpoint(mut packed: Vec<u8>, timer: i64, part_count: u32) -> Blob {
    packed.extend(timer.to_le_bytes());
    packed.extend(part_count.to_le_bytes());
    Blob(packed)
}

/// The timer and the part count at the end of a [`checkpoint`].
fn end_of(checkpoint: &[u8]) -> Option<(i64, u32)> {
    let (rest, part_count) = checkpoint.split_last_chunk()?;
    Some((i64::from_le_bytes(*rest.last_chunk()?), u32::from_le_bytes(*part_count)))
}

/// A checkpoint that has been read back.
pub(crate) struct Resumed {
    pub(crate) tail: Vec<Event>,
    pub(crate) execution: Execution,
    pub(crate) timer: i64,
    pub(crate) packer: Packer,
}

/// Reads one execution's rows, fetching each part that they need once.
pub(crate) struct Reader<'a> {
    store: &'a Store,
    id: u64,
    unpacker: Unpacker,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(store: &'a Store, id: u64) -> Self {
        Self { store, id, unpacker: Unpacker::default() }
    }

    /// A reader for the execution that has this ARN, if one has.
    pub(crate) async fn find(store: &'a Store, arn: &Str) -> Result<Option<Self>> {
        Ok(store.get(NAMES, arn).await?.map(|id| Self::new(store, id)))
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) async fn record(&mut self) -> Result<Option<Record>> {
        let Some(Blob(blob)) = self.store.get(RECORDS, &self.id).await? else { return Ok(None) };
        self.unpack(&blob).await.map(Some)
    }

    /// The events that are not in [`HISTORY`]. Any that come before them are, by the time this returns.
    pub(crate) async fn tail(&mut self) -> Result<Vec<Event>> {
        if let Some(Blob(checkpoint)) = self.store.get(CHECKPOINTS, &self.id).await? {
            return self.unpack(&checkpoint).await;
        }
        let Some(Blob(blob)) = self.store.get(RECORDS, &self.id).await? else { return Ok(Vec::new()) };
        Ok(self.unpack::<(Record, _)>(&blob).await?.1)
    }

    pub(crate) async fn checkpoint(mut self) -> Result<Option<Resumed>> {
        let Some(Blob(checkpoint)) = self.store.get(CHECKPOINTS, &self.id).await? else { return Ok(None) };
        let (timer, part_count) =
            end_of(&checkpoint).ok_or_else(|| Error::Damaged("a checkpoint is cut short".into()))?;
        let (tail, execution) = self.unpack(&checkpoint).await?;
        Ok(Some(Resumed { tail, execution, timer, packer: self.unpacker.into_packer(part_count) }))
    }

    /// `T` may be only the first of the things that `blob` holds.
    pub(crate) async fn unpack<T: DeserializeOwned>(&mut self, blob: &[u8]) -> Result<T> {
        let mut fetched = BTreeMap::new();
        let mut wanted = packed::needs(blob)?;
        loop {
            wanted.retain(|number| !self.unpacker.has(*number) && !fetched.contains_key(number));
            if wanted.is_empty() {
                break;
            }
            let keys: Vec<_> = wanted.iter().map(|number| row(self.id, (*number).into())).collect();
            for (number, part) in std::mem::take(&mut wanted).into_iter().zip(self.store.get_many(PARTS, &keys).await?)
            {
                let Blob(part) = part.ok_or_else(|| Error::Damaged(format!("part {number} is missing")))?;
                wanted.extend(packed::needs(&part)?);
                fetched.insert(number, part);
            }
        }
        for (number, part) in fetched {
            self.unpacker.add(number, &part)?;
        }
        Ok(self.unpacker.unpack(blob)?)
    }
}

/// The task attempts that the stored checkpoint of an execution has open.
pub async fn stored_attempts(store: &Store, arn: &Str) -> Result<Vec<Attempt>> {
    let Some(reader) = Reader::find(store, arn).await? else { return Ok(Vec::new()) };
    Ok(reader.checkpoint().await?.iter().flat_map(|resumed| resumed.execution.attempts()).cloned().collect())
}
