//! Messages between executions: the sender's commit inserts a row, and the receiver's commit deletes it.
//!
//! Within a node, a message goes from sender to receiver in memory. The loops here find those that come from other
//! nodes, and those that a crash or a failed commit left behind.

use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stepwell_query::Str;
use stepwell_store::{Batch, Result, Scan, Space, Table};
use tokio::{sync::Notify, time::sleep};

use crate::{
    Engine, Refusal,
    cluster::{Asker, NodeId, Signal},
    command::{Answer, Command, Letter, Source},
};

/// The node in whose inbox it is, or 0 if the sender expected to deliver it itself; and a stamp.
type Key = (NodeId, i64, u64);

const MESSAGES: Table<Key, Message> = Table::new(Space::Messages);

const PAGE: usize = 256;

/// The least time between two sweeps of the whole table.
const SWEEP_PAUSE: Duration = Duration::from_millis(250);

/// An answer this many milliseconds old is for a node that has gone.
const ANSWER_LIFETIME: i64 = 60_000;

#[derive(Serialize, Deserialize)]
enum Message {
    Command { to: Str, command: Command, asker: Option<Asker> },
    Answer(Asker, std::result::Result<Answer, Refusal>),
}

#[derive(Default)]
pub(crate) struct Messages {
    /// The messages that have a [`Receipt`].
    in_hand: Mutex<HashSet<Key>>,
    sweep: Notify,
    inbox: Notify,
}

impl Messages {
    /// Has the whole table looked through.
    pub(crate) fn sweep(&self) {
        self.sweep.notify_one();
    }

    /// Has this node's inbox looked through.
    pub(crate) fn check_inbox(&self) {
        self.inbox.notify_one();
    }
}

/// The sole right to apply a message. Dropping it before it is [settled](Self::settle) has the message found again.
pub(crate) struct Receipt {
    engine: Engine,
    key: Key,
    asker: Option<Asker>,
    is_settled: bool,
}

impl Receipt {
    fn take(engine: &Engine, key: Key) -> Option<Self> {
        let is_free = engine.messages.in_hand.lock().insert(key);
        is_free.then(|| Self { engine: engine.clone(), key, asker: None, is_settled: false })
    }

    /// Deletes the message in `batch`, and stores the answer there if a node waits for one.
    pub(crate) fn sign(&self, answer: std::result::Result<Answer, Refusal>, batch: &mut Batch) {
        batch.delete(MESSAGES, &self.key);
        if let Some(asker) = self.asker {
            put(&self.engine, Some(asker.node), &Message::Answer(asker, answer), batch);
        }
    }

    /// Says that nothing more is to be done about the message here.
    pub(crate) fn settle(mut self) {
        self.is_settled = true;
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.engine.messages.in_hand.lock().remove(&self.key);
        if !self.is_settled {
            self.engine.messages.sweep();
        }
    }
}

fn put(engine: &Engine, inbox: Option<NodeId>, message: &Message, batch: &mut Batch) -> Key {
    let (time, serial) = engine.ids.stamp(engine.now());
    let key = (inbox.unwrap_or(0), time, serial);
    batch.put(MESSAGES, &key, message);
    inbox.into_iter().for_each(|node| Signal::Inbox(node).send(batch));
    key
}

/// A message that is in a batch. Unless it is for another node, it has its receipt already.
pub(crate) struct Outgoing(Option<(Message, Receipt)>);

impl Outgoing {
    pub(crate) fn new(engine: &Engine, to: Str, command: Command, asker: Option<Asker>, batch: &mut Batch) -> Self {
        let inbox = engine.cluster.as_ref().and_then(|cluster| cluster.other_owner(&to));
        let is_local = inbox.is_none() && engine.post.serves(&to);
        let message = Message::Command { to, command, asker };
        let key = put(engine, inbox, &message, batch);
        Self(is_local.then(|| Receipt::take(engine, key)).flatten().map(|receipt| (message, receipt)))
    }

    /// Hands the message to its receiver. Its batch must have been committed.
    pub(crate) fn send(self) {
        if let Some((Message::Command { to, command, asker }, mut receipt)) = self.0 {
            receipt.asker = asker;
            receipt.engine.clone().deliver(&to, Letter { command, source: Source::Message(receipt) });
        }
    }
}

pub(super) async fn run(engine: Engine) {
    let sweeping = async {
        loop {
            match collect(&engine, || MESSAGES.all()).await {
                Ok(Left::Nothing) => engine.messages.sweep.notified().await,
                Ok(Left::Starts) => tokio::select! {
                    biased;
                    () = engine.messages.sweep.notified() => {}
                    () = until_there_is_room(&engine) => {}
                },
                Err(_) => {}
            }
            sleep(SWEEP_PAUSE).await;
        }
    };
    let receiving = async {
        let Some(cluster) = &engine.cluster else { return };
        loop {
            engine.messages.inbox.notified().await;
            _ = collect(&engine, || MESSAGES.prefix(&(cluster.node,))).await;
        }
    };
    tokio::join!(biased; sweeping, receiving);
}

/// Much room, because each sweep reads all the starts that wait.
async fn until_there_is_room(engine: &Engine) {
    while engine.post.resident_bytes() > engine.settings.resident_bytes / 2 {
        sleep(SWEEP_PAUSE).await;
    }
}

/// What [`collect`] could have delivered and did not.
enum Left {
    Nothing,
    /// A restart can find more Express executions to start than fit in memory. No other message is ever sent to one,
    /// so none can overtake these.
    Starts,
}

/// Delivers the messages in a range that are this node's to deliver and are not in hand.
async fn collect(engine: &Engine, range: impl Fn() -> Scan<Key, Message>) -> Result<Left> {
    let (node, mut left) = (engine.cluster.as_ref().map(|cluster| cluster.node), Left::Nothing);
    let mut is_for_here = |((_, time, _), message): &&(Key, Message)| match message {
        Message::Command { command: Command::Start { record, .. }, .. }
            if !record.is_kept() && engine.is_overloaded() =>
        {
            left = Left::Starts;
            false
        }
        Message::Command { to, .. } => engine.post.serves(to),
        Message::Answer(asker, _) => Some(asker.node) == node || engine.now().as_millisecond() - time > ANSWER_LIFETIME,
    };
    let mut scan = range();
    loop {
        let page = engine.store.scan(scan.limit(PAGE)).await?;
        let receipts: Vec<_> =
            page.iter().filter(&mut is_for_here).filter_map(|(key, _)| Receipt::take(engine, *key)).collect();
        if !receipts.is_empty() {
            deliver(engine, receipts).await?;
        }
        let Some((last, _)) = page.last().filter(|_| page.len() == PAGE) else { return Ok(left) };
        scan = range().after(last);
        tokio::task::yield_now().await;
    }
}

async fn deliver(engine: &Engine, receipts: Vec<Receipt>) -> Result<()> {
    // Read again: a message may have been applied and deleted between the scan and the taking.
    let keys: Vec<_> = receipts.iter().map(|receipt| receipt.key).collect();
    let (mut answered, mut deletions) = (Vec::new(), Batch::default());
    for (receipt, message) in receipts.into_iter().zip(engine.store.get_many(MESSAGES, &keys).await?) {
        match message {
            None => receipt.settle(),
            Some(Message::Answer(asker, answer)) => {
                if let Some(cluster) = &engine.cluster {
                    cluster.answer(asker, answer);
                }
                deletions.delete(MESSAGES, &receipt.key);
                answered.push(receipt);
            }
            Some(message) => Outgoing(Some((message, receipt))).send(),
        }
    }
    if !answered.is_empty() {
        let engine = engine.clone();
        engine.clone().spawn_work(async move {
            _ = engine.committer.commit(deletions, None).await;
            answered.into_iter().for_each(Receipt::settle);
        });
    }
    Ok(())
}
