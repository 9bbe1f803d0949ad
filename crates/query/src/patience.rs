//! Lets a thread that has other duties evaluate queries that might take a second.
//!
//! Nearly all take microseconds, which is far less than handing those duties over would. So the queries in a piece of
//! work share a small allowance of steps. One that outruns it is given up, and evaluated again under the caller's
//! relief. Evaluation is pure, so its result is the same either way.

use std::cell::Cell;

/// About two milliseconds.
const ALLOWANCE: usize = 60_000;

/// Runs an evaluation that may take long, where that does no harm.
pub type Relief = fn(&mut dyn FnMut());

thread_local! {
    /// The steps that are left, and what to do without them. Queries are evaluated too deep down to be passed these.
    static PATIENCE: Cell<Option<(usize, Relief)>> = const { Cell::new(None) };
}

/// Runs `work`, and says whether its queries outran their allowance.
pub fn with_relief<T>(relief: Relief, work: impl FnOnce() -> T) -> (T, bool) {
    PATIENCE.set(Some((ALLOWANCE, relief)));
    let result = work();
    (result, matches!(PATIENCE.take(), Some((0, _))))
}

/// Evaluates within `limit` steps. Given some steps, `attempt` says how many it has left: none if it needed more.
pub(crate) fn evaluate<T>(limit: usize, mut attempt: impl FnMut(usize) -> (T, usize)) -> T {
    let Some((allowance, relief)) = PATIENCE.get() else { return attempt(limit).0 };
    let (mut result, left) = attempt(allowance);
    PATIENCE.set(Some((left, relief)));
    if left == 0 {
        relief(&mut || result = attempt(limit).0);
    }
    result
}
