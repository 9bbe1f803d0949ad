//! Sharing the cores between state machines.
//!
//! Tokio runs tasks in the order in which they become ready, so a thousand ready steps of one machine would delay every
//! other task by a thousand steps. A busy machine's steps therefore pass a gate that lets only a few through in each
//! *round*, which is the time until the runtime has run every ready task and looked for I/O. With cores to spare a
//! round takes no time, so the gate then costs next to nothing.

use std::{
    ptr,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{sync::Semaphore, time::Instant};

use crate::evaluator::CORES;

/// What one core may work on in a round, in bytes of executions in memory. That takes it a millisecond or two.
const ROUND_BYTES: usize = 512 << 10;

/// A machine in company is busy above this many bytes. With less, all its steps together delay others by little.
const BUSY_IN_COMPANY: usize = 2 << 20;

/// A machine that is alone is busy above this many bytes, which is some hundreds of executions.
const BUSY_ALONE: usize = 4 << 20;

/// In company a step counts as at least this, which makes the rounds short. Short rounds also make small commits, so a
/// machine that is alone is spared them.
const STEP_IN_COMPANY: usize = ROUND_BYTES / 4;

/// How long a machine counts as having company after another has taken a step.
const COMPANY_LASTS: Duration = Duration::from_secs(5);

/// Whether more than one machine has taken a step lately.
pub(crate) struct Company {
    /// The address of the pacer whose machine took the latest step.
    latest: AtomicUsize,
    /// In milliseconds since `epoch`.
    until: AtomicU64,
    epoch: Instant,
}

/// The gate of one machine.
pub(crate) struct Pacer {
    company: Arc<Company>,
    /// A permit for each byte that may be worked on in a round.
    round: Semaphore,
}

impl Company {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self { latest: 0.into(), until: 0.into(), epoch: Instant::now() })
    }

    fn note_step(&self, pacer: &Pacer) {
        let address = ptr::from_ref(pacer).addr();
        if self.latest.load(Relaxed) != address && self.latest.swap(address, Relaxed) != 0 {
            self.until.store((self.epoch.elapsed() + COMPANY_LASTS).as_millis() as u64, Relaxed);
        }
    }

    fn is_present(&self) -> bool {
        self.epoch.elapsed() < Duration::from_millis(self.until.load(Relaxed))
    }
}

impl Pacer {
    pub(crate) fn new(company: &Arc<Company>) -> Self {
        Self { company: Arc::clone(company), round: Semaphore::new(ROUND_BYTES * *CORES) }
    }

    /// Call it before a step of an execution that takes `bytes`, whose machine takes `machine_bytes` in all.
    pub(crate) async fn before_step(&self, bytes: usize, machine_bytes: usize) {
        self.company.note_step(self);
        if machine_bytes.saturating_sub(bytes) <= BUSY_IN_COMPANY {
            // The machine is not busy.
        } else if self.company.is_present() {
            self.pass(bytes.max(STEP_IN_COMPANY)).await;
        } else if machine_bytes > BUSY_ALONE {
            self.pass(bytes).await;
        }
    }

    /// Call it before an execution that has kept the interpreter running gets another slice.
    pub(crate) async fn before_slice(&self) {
        self.pass(ROUND_BYTES).await;
    }

    /// A task that yields is resumed in the next round.
    async fn pass(&self, bytes: usize) {
        let _permits = self.round.acquire_many(bytes.min(ROUND_BYTES) as u32).await;
        tokio::task::yield_now().await;
    }
}
