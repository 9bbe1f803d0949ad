//! The loop that keeps this node in the roster, and takes and hands over shards until it holds its share.

use std::{mem, sync::Arc, time::Duration};

use fastrand::Rng;
use stepwell_query::Str;
use stepwell_schema::{Batch, Error, KeyStatus, Result, Store, rows::Epoch};
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use super::pins::Pins;
use crate::{
    catalog::Catalog,
    clock::{Clock, from_milliseconds},
    commit::committer::Committer,
    lifecycle::Lifecycle,
    messaging::{
        lease::{Lease, Phase},
        messenger::Messenger,
        peers::{Peers, Signal},
    },
    model::{
        node::{SHARDS, Session},
        roster::{Member, Roster},
    },
    observer::{Incident, Observer},
    outbox::Outbox,
    scheduler::timers::Timers,
    stored::{
        ids::Ids,
        tables::{AT_ONCE, EPOCHS, ROSTER},
    },
};

const RENEW_EVERY: Duration = Duration::from_secs(1);

/// The same while shards move. Each renewal also finds the messages that were addressed to a shard's last owner.
const RENEW_DURING_CHANGES_EVERY: Duration = Duration::from_millis(200);

/// How long the drivers of a shard get to leave. Those that take longer are pinned, and the shard moves without them.
const HANDOVER_TIME: Duration = Duration::from_millis(100);
const HANDOVER_POLL: Duration = Duration::from_millis(10);

pub(crate) struct Membership {
    pub(crate) peers: Arc<Peers>,
    /// What operators call this node.
    pub(crate) name: Str,
    pub(crate) store: Store,
    pub(crate) committer: Committer,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) ids: Arc<Ids>,
    pub(crate) messenger: Arc<Messenger>,
    pub(crate) timers: Arc<Timers>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) observers: Vec<Arc<dyn Observer>>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) lifecycle: Lifecycle,
    pub(crate) roster_changed: Notify,
    /// Told once this node has handed over everything and left, after the engine has begun to stop.
    pub(crate) left: Notify,
}

/// What the loop remembers from one renewal to the next.
struct Standing {
    session: Session,
    /// Ends every driver of this session where it stands.
    lost: CancellationToken,
    /// The roster as this node last wrote it.
    roster: Option<Roster>,
    /// Whether this node has found a rewind that the roster does not count yet.
    has_rewind_to_report: bool,
}

/// What a renewal has found.
enum Renewal {
    Left,
    Member { share: usize, is_changing: bool },
}

impl Membership {
    pub(crate) async fn run(self: Arc<Self>, mut random: Rng) {
        let Lifecycle { leaving, draining, aborted, .. } = &self.lifecycle;
        let mut standing = Standing {
            session: Session { node: self.peers.node, number: 0 },
            lost: aborted.child_token(),
            roster: None,
            has_rewind_to_report: false,
        };
        let mut is_failing = false;
        loop {
            let was_failing = mem::take(&mut is_failing);
            let was_leaving = leaving.is_cancelled();
            let is_stopping = draining.is_cancelled();
            let pause = match self.renew(&mut standing, is_stopping).await {
                Ok(Renewal::Left) => break,
                Ok(Renewal::Member { share, is_changing }) => {
                    if self.give_up_shards_over(share).await {
                        continue;
                    }
                    if is_changing || is_stopping { RENEW_DURING_CHANGES_EVERY } else { RENEW_EVERY }
                }
                Err(Error::Conflict) => Duration::from_millis(random.u64(1..20)),
                Err(Error::Rewound { last_kept }) => {
                    self.accept_rewind(&mut standing, last_kept).await;
                    continue;
                }
                Err(error) => {
                    if !was_failing {
                        tracing::warn!("cannot renew this node's membership, and will keep trying: {error}");
                    }
                    is_failing = true;
                    if is_stopping {
                        self.give_up_shards_over(0).await;
                        if self.messenger.mailboxes.resident() == 0 && self.lifecycle.in_hand.is_empty() {
                            break;
                        }
                    }
                    RENEW_EVERY / 4
                }
            };
            tokio::select! {
                biased;
                () = self.roster_changed.notified() => {}
                () = leaving.cancelled(), if !was_leaving => {}
                () = draining.cancelled(), if !is_stopping => {}
                () = sleep(pause) => {}
            }
        }
        self.left.notify_one();
    }

    /// Renews the node's membership. The same commit frees the shards that it has given up, and takes up free ones.
    async fn renew(&self, standing: &mut Standing, is_stopping: bool) -> Result<Renewal> {
        let node = standing.session.node;
        let mailboxes = &self.messenger.mailboxes;
        let Some(sharing) = self.store.sharing() else { return Ok(Renewal::Left) };
        let began = Instant::now();
        let (before, unchanged) = self.store.watch(ROSTER, &0).await?;
        let before = before.unwrap_or_default();
        let mut roster = before.clone();
        let mut batch = Batch::requiring(vec![unchanged]);
        self.act_on_news(&before, standing);
        let is_joining = !roster.has(standing.session);
        if is_joining {
            if standing.roster.take().is_some() {
                tracing::warn!("this node was taken for dead, and joins again; its calls under way are in doubt");
            }
            self.begin_session(standing);
            batch.put(EPOCHS, &node, &Epoch { session: standing.session.number, moves: 0 });
        }
        let session = standing.session;
        let member = self.member(session, sharing.now().await?);
        let is_leaving = member.is_leaving;
        for expired in roster.renew(node, member) {
            tracing::warn!("node {expired} has not renewed its lease, and loses its shards");
            batch.delete(EPOCHS, &expired);
        }
        roster.rewinds += u64::from(standing.has_rewind_to_report);

        let held: Vec<_> = mailboxes.leases().into_iter().map(|(shard, _)| shard).collect();
        let freed: Vec<_> = roster.shards_of(node).filter(|shard| !held.contains(shard)).collect();
        roster.free(node, |shard| freed.contains(&shard));
        // While no node is staying, one that is leaving takes the free shards. If it is to exit, it makes no calls on them.
        let is_alone = is_leaving && roster.staying().next().is_none();
        let stands_in = is_alone && !is_stopping;
        roster.fill(node, if stands_in { SHARDS } else { roster.share(node) });
        let mut pins = Pins::read(&self.store).await?;
        pins.release(session, &roster, mailboxes, &mut batch);
        if !is_joining {
            pins.add(mailboxes.residents_of(&freed), session, &mut batch);
        }

        let has_left = is_stopping && held.is_empty() && !pins.has_any_of(session) && self.lifecycle.in_hand.is_empty();
        if has_left {
            roster.remove(node);
            batch.delete(EPOCHS, &node);
        } else if !is_joining && (!freed.is_empty() || pins.has_changed) {
            // A commit that seemed to fail must not land in an execution that another node has taken.
            self.committer.settle(Some(session)).await?;
        }
        if roster.differs_from(&before) || pins.has_changed {
            Signal::Roster.send(&mut batch);
        }
        batch.put(ROSTER, &0, &roster);
        self.store.commit(batch).await?;

        standing.has_rewind_to_report = false;
        self.peers.note_renewal(began, &roster.owners);
        if has_left {
            return Ok(Renewal::Left);
        }
        let is_changing =
            pins.has_any_of(session) || standing.roster.as_ref().is_none_or(|last| last.differs_from(&roster));
        if mailboxes.set_pinned(pins.into_arns()) {
            self.timers.watch_from(AT_ONCE);
        }
        self.take_up_shards(&roster, &held, standing);
        self.look_for_missed_changes().await;
        // With no other node to take them, a leaving node serves its shards until it stops.
        // One that runs on gives up those on which it no longer makes calls, and takes them again under new leases.
        let makes_calls = stands_in && !self.lifecycle.is_to_exit();
        let has_old_leases = makes_calls && mailboxes.leases().iter().any(|(_, lease)| lease.phase() != Phase::Open);
        let keeps_all = is_alone && !is_stopping && !has_old_leases;
        let share = if keeps_all { SHARDS } else { roster.share(node) };
        standing.roster = Some(roster);
        Ok(Renewal::Member { share, is_changing })
    }

    fn member(&self, session: Session, now: i64) -> Member {
        let KeyStatus { master_key, data_key } = self.store.key_status();
        Member {
            master_key,
            data_key,
            session: session.number,
            renewed: now,
            is_leaving: self.lifecycle.leaving.is_cancelled(),
            name: self.name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            in_hand: self.lifecycle.in_hand.len(),
        }
    }

    /// Acts on what others have written in the roster: an operator's order to drain, or word of a rewind.
    fn act_on_news(&self, roster: &Roster, standing: &Standing) {
        let is_told_to_leave = roster.members.get(&standing.session.node).is_some_and(|member| member.is_leaving);
        if is_told_to_leave && !self.lifecycle.leaving.is_cancelled() {
            tracing::info!("draining, as an operator has asked; this node takes no shards until it is started again");
            self.messenger.mailboxes.begin_to_leave();
        }
        if standing.roster.as_ref().is_some_and(|last| last.rewinds != roster.rewinds) {
            tracing::warn!("a node has found that the database lost commits; its log says since when");
            self.catalog.forget_revisions();
        }
    }

    /// Ends every driver where it stands, and moves on to a session that has no shards yet.
    fn begin_session(&self, standing: &mut Standing) {
        for (shard, _) in self.messenger.mailboxes.leases() {
            self.messenger.mailboxes.set_lease(shard, None);
        }
        standing.lost.cancel();
        standing.lost = self.lifecycle.aborted.child_token();
        standing.session.number += 1;
    }

    /// Forgets all that this node knows and the database no longer does, as a crash would.
    async fn accept_rewind(&self, standing: &mut Standing, last_kept: Option<i64>) {
        let since = last_kept.map_or("it started".to_owned(), |time| from_milliseconds(time).to_string());
        tracing::error!(
            "THE DATABASE HAS LOST COMMITS that it acknowledged: all that this node wrote since {since}. Was a standby \
             promoted that was behind? Executions that were started since then are gone. Those that were open go on \
             from where they stood, even if they have been seen to end, so THEIR TASKS MAY RUN AGAIN, and callbacks \
             and stops are undone. This node joins again. Use synchronous replication to prevent this."
        );
        for observer in &self.observers {
            observer.incident(Incident::Rewind);
        }
        self.begin_session(standing);
        // Once the committer has seen the new session, it refuses whatever the ended drivers had left in its queue.
        _ = self.committer.settle(Some(standing.session)).await;
        self.ids.forget_reserved().await;
        self.catalog.forget_revisions();
        standing.has_rewind_to_report = true;
        standing.roster = None;
        if let Some(sharing) = self.store.sharing() {
            sharing.accept_rewind();
        }
    }

    fn take_up_shards(&self, roster: &Roster, held: &[usize], standing: &Standing) {
        let session = standing.session;
        let gained: Vec<_> = roster.shards_of(session.node).filter(|shard| !held.contains(shard)).collect();
        for shard in &gained {
            let lease = Lease::new(Some(session), self.clock.now(), standing.lost.child_token());
            self.messenger.mailboxes.set_lease(*shard, Some(lease));
        }
        if !gained.is_empty() {
            tracing::info!("node {} holds {} shards", session.node, held.len() + gained.len());
            self.timers.watch_from(AT_ONCE);
        }
    }

    /// Looks for what other nodes have done that no signal told of.
    async fn look_for_missed_changes(&self) {
        self.messenger.sweep();
        self.outbox.signal();
        self.catalog.forget_activities();
        _ = self.catalog.deleting().await;
    }

    /// Closes the shards that are over the node's share, and says whether there were any. The next renewal frees them.
    async fn give_up_shards_over(&self, share: usize) -> bool {
        let mailboxes = &self.messenger.mailboxes;
        let shards: Vec<_> = mailboxes.leases().into_iter().skip(share).map(|(shard, _)| shard).collect();
        mailboxes.close_shards(&shards);
        let deadline = Instant::now() + HANDOVER_TIME;
        while !mailboxes.residents_of(&shards).is_empty() && Instant::now() < deadline {
            sleep(HANDOVER_POLL).await;
        }
        for shard in &shards {
            mailboxes.set_lease(*shard, None);
        }
        !shards.is_empty()
    }
}
