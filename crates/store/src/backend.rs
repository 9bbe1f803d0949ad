//! All that a database has to do.

use std::ops::Bound;

use stepwell_query::Str;
use tokio::sync::broadcast;

use crate::{Batch, Result, Space};

/// A key and its value.
pub type Row = (Vec<u8>, Vec<u8>);

/// Consecutive keys, in byte order.
#[derive(Clone, Debug)]
pub struct Range {
    /// The lowest key that may be returned.
    pub start: Vec<u8>,
    /// The lowest key that is too high, if any is.
    pub end: Option<Vec<u8>>,
    /// Whether to read from the high end.
    pub reversed: bool,
    /// The most rows to return.
    pub limit: usize,
}

impl Range {
    /// The lowest key that is too high. An open range ends at 64 bytes of 255, which no key may begin with.
    pub(crate) fn end(&self) -> &[u8] {
        self.end.as_deref().unwrap_or(&[u8::MAX; 64])
    }

    /// Its ends. The end is never below the start, since `BTreeMap::range` would panic.
    pub(crate) fn bounds(&self) -> (Bound<&[u8]>, Bound<&[u8]>) {
        (Bound::Included(&self.start), Bound::Excluded(self.end().max(&self.start)))
    }

    /// The lowest `limit` keys.
    pub fn first(limit: usize) -> Self {
        Self { start: Vec::new(), end: None, reversed: false, limit }
    }

    /// Moves on past `page`, and says whether there can be more.
    pub fn advance(&mut self, page: &[Row]) -> bool {
        if let Some((last, _)) = page.last() {
            self.start = [last, &[0][..]].concat();
        }
        page.len() == self.limit
    }
}

/// Ordered maps of bytes to bytes, one for each [`Space`].
#[async_trait::async_trait]
pub trait Backend: Send + Sync {
    /// The values at `keys`, in the same order.
    async fn get(&self, space: Space, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>>;

    /// The rows in `range`.
    async fn scan(&self, space: Space, range: &Range) -> Result<Vec<Row>>;

    /// How many rows `space` has. The default reads them all, so a real database replaces it.
    async fn count(&self, space: Space) -> Result<u64> {
        let mut range = Range::first(10_000);
        let mut count = 0;
        loop {
            let page = self.scan(space, &range).await?;
            count += page.len() as u64;
            if !range.advance(&page) {
                return Ok(count);
            }
        }
    }

    /// Checks the batch's guards and applies its writes in order, in one durable transaction.
    ///
    /// After any error but [`Conflict`](crate::Error::Conflict) the batch may have been applied or not. A shared
    /// database may even apply it later, for as long as its guards hold.
    async fn commit(&self, batch: Batch) -> Result<()>;

    /// Returns once a large commit would not keep the next ones waiting for work that the store does in the background.
    async fn catch_up(&self) {}

    /// Gives the room of deleted rows back to the disk, if that is much and the database does not see to it.
    async fn shrink(&self) -> Result<()> {
        Ok(())
    }

    /// Shrinks, and removes what the files still hold of deleted rows, unless the database has to see to that.
    async fn erase_deleted(&self) -> Result<()> {
        self.shrink().await
    }

    /// Wipes what replaced and deleted rows have left in the database's files, as far as that is up to this process.
    async fn scrub(&self) -> Result<()> {
        Ok(())
    }

    /// Closes a store that has only been read, and leaves its files as they were found.
    fn leave(&self) {}

    /// Tidies up after the last commit. Nothing is lost if this is left out or fails.
    async fn close(&self) -> Result<()> {
        Ok(())
    }

    /// What is needed to share the database with other processes, if it can be shared.
    fn sharing(&self) -> Option<&dyn Sharing> {
        None
    }
}

/// What the nodes of a cluster need from their database besides its tables.
#[async_trait::async_trait]
pub trait Sharing: Send + Sync {
    /// The database's clock, in milliseconds since 1970.
    async fn now(&self) -> Result<i64>;

    /// The [signals](Batch::signal) of every process's commits from now on. Some may be lost.
    fn signals(&self) -> broadcast::Receiver<Str>;

    /// Ends the error [`Rewound`](crate::Error::Rewound). Call it once nothing is left that relies on the lost commits.
    fn accept_rewind(&self);
}
