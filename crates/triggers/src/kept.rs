//! Starts that could not be made. They are kept, shown and tried again until they succeed or are discarded.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use stepwell_query::{Str, Value};
use stepwell_store::{Batch, Space, Table};

use crate::{
    TriggerSet, Triggers, Unavailable,
    launcher::{Launch, Launcher},
    target::{Obstacle, Target},
};

const KEPT: Table<Str, KeptStart> = Table::new(Space::KeptStarts);

pub(crate) const RETRY_EVERY: Duration = Duration::from_secs(30);
const PAGE: usize = 32;

/// An event for which a trigger could not start an execution.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptStart {
    /// The name that the execution will have.
    pub id: Str,
    /// The trigger's name.
    pub trigger: Str,
    /// What was in the way when it was kept.
    pub reason: String,
    /// When that was, in milliseconds since 1970.
    pub date: i64,
    /// The event, firing or message, before it is shaped into an input.
    pub event: Value,
}

pub(crate) fn keep(target: &Target, event: &Value, id: &str, reason: String, now: Timestamp, batch: &mut Batch) {
    let (id, trigger) = (target.execution_name(id), target.name().clone());
    batch.put(KEPT, &id.clone(), &KeptStart { id, trigger, reason, date: now.as_millisecond(), event: event.clone() });
}

impl Triggers {
    /// Up to `limit` of the starts that could not be made, by trigger.
    pub async fn kept(&self, limit: usize) -> Result<Vec<KeptStart>, Unavailable> {
        let rows = self.launcher().await.store.scan(KEPT.all().limit(limit)).await?;
        Ok(rows.into_iter().map(|(_, kept)| kept).collect())
    }

    /// Gives up on a kept start, and says whether there was one.
    pub async fn discard(&self, id: &str) -> Result<bool, Unavailable> {
        let (store, mut batch) = (&self.launcher().await.store, Batch::default());
        let (kept, unchanged) = store.watch(KEPT, &id.into()).await?;
        batch.require(unchanged);
        batch.delete(KEPT, &id.into());
        Ok(store.commit(batch).await.map(|()| kept.is_some())?)
    }
}

/// Tries each with its trigger as that is now, so that mending the configuration releases it too.
pub(crate) async fn retry(set: &TriggerSet, launcher: &Launcher) -> Result<(), Unavailable> {
    let mut scan = KEPT.all();
    loop {
        let (page, mut launch) = (launcher.store.scan(scan.limit(PAGE)).await?, Launch::default());
        for (key, KeptStart { trigger, event, .. }) in &page {
            let Some(target) = set.by_name.get(trigger) else { continue };
            match launcher.admit(target, event, &key[trigger.len() + 1..]).await {
                Ok(start) => {
                    let (Some(_), unchanged) = launcher.store.watch(KEPT, key).await? else { continue };
                    launch.batch.require(unchanged);
                    launch.batch.delete(KEPT, key);
                    launch.starts.extend(start);
                }
                Err(Obstacle::Unavailable(unavailable)) => return Err(unavailable),
                Err(Obstacle::Input(_) | Obstacle::Machine(_)) => {}
            }
        }
        match (launcher.commit(launch).await, page.last()) {
            (Ok(()) | Err(Unavailable::Conflict), Some((last, _))) => scan = KEPT.all().after(last),
            (result, _) => return result,
        }
        tokio::task::yield_now().await;
    }
}
