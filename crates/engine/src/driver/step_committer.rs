//! Commits a step, and then lets out the messages and the answers that waited for it.

use std::{mem, sync::Arc};

use stepwell_schema::{Batch, Error, OwnerKey, Result, Store};

use crate::{
    activities::ActivityPolls,
    commit::committer::Committer,
    decide::{decider::CommitRules, step::Step},
    lifecycle::Lifecycle,
    messaging::{
        envelope::Receipt,
        lease::Lease,
        messenger::{LocalMessage, Messenger},
        peers::Signal,
    },
    model::{node::Session, notice::Notice, refusal::Refusal},
    outbox::Outbox,
};

pub(crate) struct StepCommitter {
    pub(crate) store: Store,
    pub(crate) committer: Committer,
    pub(crate) messenger: Arc<Messenger>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) polls: Arc<ActivityPolls>,
    pub(crate) lifecycle: Lifecycle,
}

/// Proof that a step is on disk, with the messages that this node is to deliver.
pub(super) struct Committed(Vec<LocalMessage>);

impl StepCommitter {
    pub(super) async fn commit<A>(
        &self,
        step: &mut Step<'_, A>,
        rules: CommitRules,
        session: Option<Session>,
        key: Option<&OwnerKey>,
    ) -> Result<Committed> {
        let mut batch = mem::take(&mut step.batch);
        let local_messages = self.add_messages(step, &mut batch);
        let has_only_notices = batch.is_empty();
        // Status changes stay outside the key. All machines share a queue of them, which one key must not hold up.
        let mut status_changes = Batch::default();
        for notice in &step.notices {
            let into = if matches!(notice, Notice::Log(_)) { &mut batch } else { &mut status_changes };
            self.outbox.put(notice, self.messenger.stamp(), into);
        }
        if let Some(key) = key {
            Box::pin(self.store.seal_for(key, &mut batch)).await?;
        }
        batch.append(status_changes);

        // A commit would prove that this node still holds the shard.
        let has_unproven_answers = batch.is_empty() && session.is_some() && !step.answers.is_empty();
        if batch.is_empty() {
            // There is nothing to wait for.
        } else if step.frees_space && session.is_none() {
            Box::pin(self.commit_deletion(batch)).await?;
        } else if rules.can_reload {
            self.committer.commit(batch, session).await?;
        } else if has_only_notices {
            // Logs alone are not worth holding up an Express execution for.
            _ = self.committer.commit(batch, session).await;
        } else {
            while let Err(error) = self.committer.commit(batch.clone(), session).await {
                tracing::debug!("a commit has failed, and will be tried again: {error}");
                if !self.lifecycle.pause_before_retry().await {
                    return Err(error);
                }
            }
        }

        // A node that has stalled may have been replaced. Then the attempts that it is about to send have failed as in
        // doubt, and what it knows of the execution is out of date.
        let relies_on_lease = rules.can_reload && (rules.sends_calls || has_unproven_answers);
        let peers = self.messenger.peers.as_ref();
        if relies_on_lease && peers.is_some_and(|peers| !peers.is_surely_member()) {
            return Err(Error::Unavailable("this node's lease may have run out".to_owned()));
        }
        Ok(Committed(local_messages))
    }

    /// A full disk refuses a group of commits, and still takes a deletion that comes alone.
    async fn commit_deletion(&self, mut batch: Batch) -> Result<()> {
        match self.committer.commit(batch.clone(), None).await {
            Err(Error::Full) => {
                batch.frees_space = true;
                self.store.commit(batch).await
            }
            result => result,
        }
    }

    fn add_messages<A>(&self, step: &mut Step<'_, A>, batch: &mut Batch) -> Vec<LocalMessage> {
        let mut local_messages = Vec::new();
        for (to, command) in mem::take(&mut step.messages) {
            local_messages.extend(self.messenger.put(to, command, None, batch));
        }
        for (asker, answer) in mem::take(&mut step.forwarded_answers) {
            self.messenger.put_answer(asker, answer, batch);
        }
        if self.messenger.peers.is_some() {
            for activity in &step.activities_with_tasks {
                Signal::Activity(activity.clone()).send(batch);
            }
        }
        local_messages
    }

    pub(super) fn release<A>(&self, step: &mut Step<'_, A>, Committed(local_messages): Committed) {
        for receipt in mem::take(&mut step.receipts) {
            receipt.settle();
        }
        for message in local_messages {
            self.messenger.send(message);
        }
        for activity in mem::take(&mut step.activities_with_tasks) {
            self.polls.signal(&activity);
        }
        for (reply, answer) in mem::take(&mut step.answers) {
            _ = reply.send(answer);
        }
        self.signal_outbox(step);
    }

    /// Refuses the callers of a step that has failed. Its commit may have landed all the same.
    pub(super) fn refuse<A>(&self, step: &mut Step<'_, A>, refusal: &Refusal, lease: &Lease) {
        for (reply, _) in mem::take(&mut step.answers) {
            _ = reply.send(Err(refusal.clone()));
        }
        self.hold_until_settled(mem::take(&mut step.receipts), lease);
        self.signal_outbox(step);
    }

    /// Keeps the messages of a failed step from being delivered again while its commit may still land. Otherwise the
    /// sweeper could read one just before that commit deletes it, and it would be applied twice.
    fn hold_until_settled(&self, receipts: Vec<Receipt>, lease: &Lease) {
        let session = lease.session;
        if session.is_none() || receipts.is_empty() {
            return;
        }
        let committer = self.committer.clone();
        let lifecycle = self.lifecycle.clone();
        self.lifecycle.spawn_work(lease.lost.clone().run_until_cancelled_owned(async move {
            while committer.settle(session).await.is_err() && lifecycle.pause_before_retry().await {}
            drop(receipts);
        }));
    }

    fn signal_outbox<A>(&self, step: &mut Step<'_, A>) {
        if !mem::take(&mut step.notices).is_empty() {
            self.outbox.signal();
        }
    }
}
