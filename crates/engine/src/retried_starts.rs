//! Remembering the Express starts of the last minutes, so that one which an SDK sends again is one execution.
//!
//! A Standard execution is found again by its name. The store keeps nothing of an Express one, so only the node that
//! took the first try can know it.

use std::{hash::BuildHasher, mem, sync::Arc, time::Duration};

use foldhash::{HashMap, quality::RandomState};
use parking_lot::Mutex;
use stepwell_query::Str;
use tokio::{sync::OnceCell, time::Instant};

use crate::{model::record::Started, start::Start};

/// The SDKs have given up on a call by then.
const REMEMBERED_FOR: Duration = Duration::from_mins(10);

/// One start is remembered for each this many bytes of the memory budget, and takes a few hundred.
const BUDGET_PER_START: usize = 32 << 10;

/// The SDK's id of a call, and a hash of what the call asks for.
type Key = (Str, u64);

/// It is filled by the first try that succeeds.
type Outcome = Arc<OnceCell<Started>>;

pub(crate) struct RetriedStarts {
    hasher: RandomState,
    capacity: usize,
    starts: Mutex<Generations>,
}

/// When the newer is full or old, it takes the place of the older.
struct Generations {
    newer: HashMap<Key, Outcome>,
    older: HashMap<Key, Outcome>,
    newer_since: Instant,
}

impl RetriedStarts {
    pub(crate) fn new(memory_bytes: usize) -> Self {
        let starts = Generations { newer: HashMap::default(), older: HashMap::default(), newer_since: Instant::now() };
        Self { hasher: RandomState::default(), capacity: memory_bytes / BUDGET_PER_START, starts: Mutex::new(starts) }
    }

    /// The outcome that all the tries of this call share.
    pub(crate) fn outcome_of(&self, invocation_id: &Str, start: &Start) -> Outcome {
        let request = (&start.target.revision.machine_arn, &start.name, &start.input);
        let key = (invocation_id.clone(), self.hasher.hash_one(request));
        let mut starts = self.starts.lock();
        if starts.newer.len() >= self.capacity || starts.newer_since.elapsed() >= REMEMBERED_FOR {
            starts.older = mem::take(&mut starts.newer);
            starts.newer_since = Instant::now();
        }
        match starts.older.get(&key) {
            Some(outcome) => Arc::clone(outcome),
            None => Arc::clone(starts.newer.entry(key).or_default()),
        }
    }
}
