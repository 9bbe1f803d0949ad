//! Logs and status events: stored with the commit that caused them, and delivered from there at least once.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use stepwell_interpreter::{Event, Identity};
use stepwell_query::Str;
use stepwell_store::{Batch, Space, Table};
use tokio::{
    sync::{Mutex, Notify},
    time::{sleep, timeout},
};

use crate::{Engine, Record, Settings, ids::Stamp};

/// Each destination has a queue of its own, so that one that is down holds up no other.
const OUTBOX: Table<(u8, i64, u64), Notice> = Table::new(Space::Outbox);
const LOGS: u8 = 0;
const STATUS_CHANGES: u8 = 1;
const RULES: u8 = 2;

const PAGE: usize = 256;
/// A notice that has waited this long for its sink is dropped, which bounds the outbox.
const KEPT_FOR: Duration = Duration::from_hours(1);
const RETRY_AFTER: Duration = Duration::from_secs(2);
const FLUSH_PATIENCE: Duration = Duration::from_secs(3);

/// Something to tell the world outside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Notice {
    /// Events at or above the machine's logging level.
    Log(Box<Log>),
    /// A Standard execution has started, closed or been redriven.
    StatusChange(Box<Record>),
}

/// Events for a log group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Log {
    /// Whose they are.
    pub identity: Identity,
    /// How often that execution had been redriven.
    pub redrive_count: u32,
    /// The destination in the machine's logging configuration.
    pub log_group_arn: Option<Str>,
    /// Whether inputs and outputs are to be logged.
    pub include_execution_data: bool,
    /// The events, in order.
    pub events: Vec<Event>,
}

/// Where notices go.
#[async_trait::async_trait]
pub trait Sink: Send + Sync {
    /// Whether status changes are to be stored for it at all.
    fn wants_status_changes(&self) -> bool;

    /// Delivers notices of one kind, oldest first. After an error, all of them are offered again.
    async fn deliver(&self, notices: &[Notice]) -> Result<(), String>;
}

#[derive(Default)]
pub(crate) struct Outbox {
    queues: [Queue; 3],
}

#[derive(Default)]
struct Queue {
    filled: Notify,
    delivering: Mutex<()>,
}

impl Outbox {
    pub(crate) fn put(notice: &Notice, (time, serial): Stamp, settings: &Settings, batch: &mut Batch) {
        match notice {
            Notice::Log(_) => batch.put(OUTBOX, &(LOGS, time, serial), notice),
            Notice::StatusChange(_) => {
                status_queues(settings).for_each(|queue| batch.put(OUTBOX, &(queue, time, serial), notice));
            }
        }
    }

    /// Whether a change of status has anywhere to go.
    pub(crate) fn wants_status_changes(settings: &Settings) -> bool {
        status_queues(settings).next().is_some()
    }

    /// Says that a batch with notices in it may have been committed.
    pub(crate) fn signal(&self) {
        self.queues.iter().for_each(|queue| queue.filled.notify_one());
    }
}

fn sink_of(queue: u8, settings: &Settings) -> Option<&Arc<dyn Sink>> {
    if queue == RULES { &settings.rules } else { &settings.sink }.as_ref()
}

fn status_queues(settings: &Settings) -> impl Iterator<Item = u8> {
    let is_wanted = |queue: &u8| sink_of(*queue, settings).is_some_and(|sink| sink.wants_status_changes());
    [STATUS_CHANGES, RULES].into_iter().filter(is_wanted)
}

pub(super) async fn run(engine: Engine) {
    let serve = async |queue: u8| {
        loop {
            match drain(&engine, queue).await {
                Ok(()) => engine.outbox.queues[usize::from(queue)].filled.notified().await,
                Err(error) => {
                    tracing::warn!("cannot deliver logs or status events: {error}");
                    sleep(RETRY_AFTER).await;
                }
            }
        }
    };
    tokio::join!(biased; serve(LOGS), serve(STATUS_CHANGES), serve(RULES));
}

/// Delivers what can be delivered soon. The rest waits in the store for the next start.
pub(crate) async fn flush(engine: &Engine) {
    let all = async { tokio::join!(biased; drain(engine, LOGS), drain(engine, STATUS_CHANGES), drain(engine, RULES)) };
    _ = timeout(FLUSH_PATIENCE, all).await;
}

async fn drain(engine: &Engine, queue: u8) -> Result<(), String> {
    let Some(sink) = sink_of(queue, &engine.settings) else { return Ok(()) };
    let _alone = engine.outbox.queues[usize::from(queue)].delivering.lock().await;
    let mut failure = None;
    // In a cluster, the node that holds the shard of this name delivers for all.
    while engine.cluster.is_none() || engine.post.serves("outbox") {
        let page = engine.store.scan(OUTBOX.prefix(&(queue,)).limit(PAGE)).await.map_err(|error| error.to_string())?;
        let (mut keys, notices): (Vec<_>, Vec<_>) = page.into_iter().unzip();
        let cutoff = engine.now() - KEPT_FOR;
        let overdue = keys.partition_point(|(_, time, _)| *time < cutoff.as_millisecond());
        // What grew old while the server was down is still offered to a sink that works.
        if overdue > 0 && (failure.is_some() || engine.own_lease.since < cutoff) {
            tracing::warn!("dropping {overdue} undelivered log or status notices that are over an hour old");
            keys.truncate(overdue);
        } else if keys.is_empty() || failure.is_some() {
            break;
        } else if let Err(error) = sink.deliver(&notices).await {
            failure = Some(error);
            continue;
        }
        let mut batch = Batch::default();
        keys.iter().for_each(|key| batch.delete(OUTBOX, key));
        engine.committer.commit(batch, None).await.map_err(|error| error.to_string())?;
    }
    failure.map_or(Ok(()), Err)
}
