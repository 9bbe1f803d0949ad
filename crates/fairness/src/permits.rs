//! Waiting for permits, and giving them back.

use std::{
    fmt,
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{Notify, oneshot},
    time::sleep_until,
};

use crate::{Holder, Limit, queues::Queues};

type Waiter = oneshot::Sender<Permit>;

/// A semaphore that is fair between holders. Within one holder, the first to ask is the first served.
pub struct Permits {
    queues: Mutex<Queues<Waiter>>,
    /// Held by the one waiter that watches the clock for all, if there is a rate.
    timekeeper: tokio::sync::Mutex<()>,
    waiter_arrived: Notify,
}

/// Permits that have been taken. Dropping it gives them back.
pub struct Permit {
    permits: Arc<Permits>,
    holder: Holder,
    count: usize,
    has_expired: AtomicBool,
    companion: Option<Box<Self>>,
}

/// A place in a queue, which is given up when this is dropped.
struct Ticket<'a> {
    permits: &'a Arc<Permits>,
    holder: Holder,
    number: u64,
}

impl Permits {
    /// Permits that are all free.
    pub fn new(limit: Limit) -> Arc<Self> {
        let queues = Mutex::new(Queues::new(limit));
        Arc::new(Self { queues, timekeeper: tokio::sync::Mutex::new(()), waiter_arrived: Notify::new() })
    }

    /// From now on, permits are given out at least this far apart on average.
    pub fn set_interval(&self, interval: Duration) {
        self.queues.lock().set_interval(interval);
    }

    /// How many permits nobody has.
    pub fn free(&self) -> usize {
        self.queues.lock().free()
    }

    /// Takes `count` permits, if `holder` may have them now. A very large count is cut down to fit the limit.
    pub fn try_take(self: &Arc<Self>, holder: Holder, count: usize) -> Option<Permit> {
        let mut queues = self.queues.lock();
        let count = queues.clamp(count);
        queues.try_take(holder, count).then(|| self.permit(holder, count))
    }

    /// Waits for `count` permits. Dropping the future gives up its place.
    pub async fn take(self: &Arc<Self>, holder: Holder, count: usize) -> Permit {
        if let Some(permit) = self.try_take(holder, count) {
            return permit;
        }
        // Boxed, so that a future which seldom waits stays small.
        Box::pin(self.wait(holder, count)).await
    }

    /// Returns once someone waits because permits are short.
    pub async fn contended(&self) {
        loop {
            let arrived = self.waiter_arrived.notified();
            if self.queues.lock().is_contended() {
                return;
            }
            arrived.await;
        }
    }

    async fn wait(self: &Arc<Self>, holder: Holder, count: usize) -> Permit {
        let (waiter, served) = oneshot::channel();
        let _ticket = self.enqueue(holder, count, waiter);
        self.waiter_arrived.notify_waiters();
        tokio::select! {
            biased;
            permit = served => permit.expect("a waiter is only removed by being served"),
            never = self.keep_time() => never,
        }
    }

    fn enqueue(self: &Arc<Self>, holder: Holder, count: usize, waiter: Waiter) -> Ticket<'_> {
        let mut queues = self.queues.lock();
        let count = queues.clamp(count);
        let number = queues.enqueue(holder, count, waiter);
        // A permit may have come free since the caller last tried.
        self.serve(queues);
        Ticket { permits: self, holder, number }
    }

    /// Serves waiters as the rate allows, and never returns.
    async fn keep_time(self: &Arc<Self>) -> Permit {
        let next_tick = || self.queues.lock().next_tick();
        if next_tick().is_some() {
            let _timekeeper = self.timekeeper.lock().await;
            while let Some(tick) = next_tick() {
                sleep_until(tick).await;
                self.serve(self.queues.lock());
            }
        }
        pending().await
    }

    /// Gives permits to every waiter that may have them now.
    fn serve(self: &Arc<Self>, mut queues: MutexGuard<'_, Queues<Waiter>>) {
        let served: Vec<_> = std::iter::from_fn(|| queues.serve_next()).collect();
        // If a waiter has just gone, its permit is dropped below, and that takes the lock.
        drop(queues);
        for (holder, count, waiter) in served {
            _ = waiter.send(self.permit(holder, count));
        }
    }

    fn permit(self: &Arc<Self>, holder: Holder, count: usize) -> Permit {
        Permit { permits: Arc::clone(self), holder, count, has_expired: AtomicBool::new(false), companion: None }
    }
}

impl Permit {
    /// What it was taken from.
    pub fn permits(&self) -> &Arc<Permits> {
        &self.permits
    }

    /// Whose share it counts towards.
    pub fn holder(&self) -> Holder {
        self.holder
    }

    /// Keeps `other` for as long as this permit lasts.
    #[must_use]
    pub fn with(mut self, other: Self) -> Self {
        self.companion = Some(Box::new(other));
        self
    }

    /// Notes that the work which it was taken for has run out of time. Whoever still has it should give way.
    pub fn expire(&self) {
        self.has_expired.store(true, Ordering::SeqCst);
    }

    /// Whether [`Self::expire`] has been called.
    pub fn has_expired(&self) -> bool {
        self.has_expired.load(Ordering::SeqCst)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut queues = self.permits.queues.lock();
        queues.give_back(self.holder, self.count);
        self.permits.serve(queues);
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut queues = self.permits.queues.lock();
        if queues.withdraw(self.holder, self.number).is_some() {
            // The next in its queue may want fewer permits.
            self.permits.serve(queues);
        }
    }
}

impl fmt::Debug for Permits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Permits").field("free", &self.free()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Permit").field("count", &self.count).finish_non_exhaustive()
    }
}
