//! What one step will write, and what it holds back until that is on disk.

use std::{mem, sync::Arc};

use jiff::Timestamp;
use stepwell_interpreter::AttemptId;
use stepwell_query::Str;
use stepwell_store::{Batch, Error, Result};

use super::calls::Action;
use crate::{
    Engine, Notice, Refusal,
    background::{
        messages::{Outgoing, Receipt},
        outbox::Outbox,
    },
    cluster::Signal,
    command::{Answer, Command, Reply, Source},
    lease::Lease,
};

pub(super) struct Step {
    pub(super) engine: Engine,
    pub(super) lease: Arc<Lease>,
    /// When everything in the step happens.
    pub(super) now: Timestamp,
    pub(super) batch: Batch,
    pub(super) actions: Vec<Action>,
    /// The activities for which a task has been queued.
    offers: Vec<Str>,
    /// The activity tasks that workers are to be given.
    pub(super) claims: Vec<AttemptId>,
    /// The activity tasks that no worker gets if the commit seems to fail.
    pub(super) unsent: Vec<AttemptId>,
    /// A read that failed. It counts as a failed commit, so that the step is taken again.
    pub(super) spoiled: Option<Error>,
    answers: Vec<(Reply, std::result::Result<Answer, Refusal>)>,
    receipts: Vec<Receipt>,
    outgoing: Vec<Outgoing>,
    notice_count: usize,
}

impl Step {
    pub(super) fn new(engine: Engine, lease: Arc<Lease>) -> Self {
        let (batch, actions, offers, claims, answers, receipts, outgoing) = Default::default();
        Self {
            now: engine.now(),
            engine,
            lease,
            unsent: Vec::new(),
            batch,
            actions,
            offers,
            claims,
            answers,
            receipts,
            outgoing,
            spoiled: None,
            notice_count: 0,
        }
    }

    /// Finishes with a letter: its caller will be answered, or its message deleted.
    pub(super) fn answer(&mut self, source: Source, answer: std::result::Result<Answer, Refusal>) {
        match source {
            Source::Caller(reply) => self.answers.push((reply, answer)),
            Source::Message(receipt) => {
                receipt.sign(answer, &mut self.batch);
                self.receipts.push(receipt);
            }
        }
    }

    pub(super) fn send(&mut self, to: Str, command: Command) {
        self.outgoing.push(Outgoing::new(&self.engine, to, command, None, &mut self.batch));
    }

    pub(super) fn publish(&mut self, notice: &Notice) {
        Outbox::put(notice, self.engine.ids.stamp(self.now), &self.engine.settings, &mut self.batch);
        self.notice_count += 1;
    }

    /// Wakes a poll of that activity, here or on another node, once the step is committed.
    pub(super) fn announce_task(&mut self, activity: Str) {
        if self.engine.cluster.is_some() {
            Signal::Activity(activity.clone()).send(&mut self.batch);
        }
        self.offers.push(activity);
    }

    /// Makes sure that the store shows all that it ever will of the commits that failed.
    pub(super) async fn settle_failures(&self) -> Result<()> {
        let Some(session) = self.lease.session else { return Ok(()) };
        self.engine.committer.commit(Batch::default(), Some(session)).await
    }

    /// Commits the batch. An execution that cannot be read back has only its memory, and so keeps trying.
    pub(super) async fn commit(&mut self, can_be_read_back: bool) -> Result<()> {
        if let Some(error) = self.spoiled.take() {
            return Err(error);
        }
        if self.batch.is_empty() {
            return if can_be_read_back { self.check_lease() } else { Ok(()) };
        }
        if !can_be_read_back {
            // Logs alone are not worth holding up an Express execution for.
            let is_essential = self.batch.writes.len() > self.notice_count;
            while let Err(error) = self.engine.committer.commit(self.batch.clone(), self.lease.session).await {
                if !is_essential {
                    break;
                } else if !self.engine.pause().await {
                    return Err(error);
                }
            }
            return Ok(());
        }
        self.engine.committer.commit(mem::take(&mut self.batch), self.lease.session).await?;
        self.check_lease()
    }

    /// A node that has stalled may have been replaced, and the attempts that it is about to send failed as in doubt.
    fn check_lease(&self) -> Result<()> {
        let may_be_replaced = self.engine.cluster.as_ref().is_some_and(|cluster| !cluster.is_surely_member());
        if may_be_replaced && self.actions.iter().any(|action| action.sends().is_some()) {
            return Err(Error::Unavailable("this node's lease may have run out".to_owned()));
        }
        Ok(())
    }

    /// Sends the messages and the answers that waited for the commit.
    pub(super) fn release(self) {
        let engine = &self.engine;
        self.receipts.into_iter().for_each(Receipt::settle);
        self.outgoing.into_iter().for_each(Outgoing::send);
        self.offers.iter().for_each(|activity| engine.polls.signal(activity));
        for (reply, answer) in self.answers {
            _ = reply.send(answer);
        }
        if self.notice_count > 0 {
            engine.outbox.signal();
        }
    }

    /// Does none of it, and names the attempts that were about to be sent or handed to a worker.
    pub(super) fn abandon(self, refusal: &Refusal) -> impl Iterator<Item = AttemptId> + use<> {
        for (reply, _) in self.answers {
            _ = reply.send(Err(refusal.clone()));
        }
        if self.notice_count > 0 {
            self.engine.outbox.signal();
        }
        self.actions.into_iter().filter_map(|action| action.sends()).chain(self.unsent)
    }
}
