//! The task that owns one execution while it is in memory.
//!
//! It repeats one step: apply what has arrived, advance the interpreter, commit, and only then act. If the commit
//! fails, it forgets all that it knew of the execution and reads it from the store again.

mod attempts;
mod calls;
pub(crate) mod children;
mod commands;
mod description;
mod live;
mod log;
pub(crate) mod map_run;
mod purge;
mod save;
mod step;

use std::{future::pending, mem, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use stepwell_interpreter::{AttemptId, Failure, Stimulus};
use stepwell_store::Error;
use tokio::time::sleep;

use self::{
    calls::{Calls, Report},
    live::Live,
    step::Step,
};
use crate::{
    Engine, Record, Refusal,
    command::{Command, Letter, Source},
    engine::RETRY_PAUSE,
    post::Mailbox,
    tables::Reader,
};

/// How long an execution with nothing in hand stays in memory, in case a worker or a callback is quick.
const LINGER: Duration = Duration::from_millis(100);

/// The same after a heartbeat, which then needs no commit.
const LINGER_FOR_HEARTBEATS: Duration = Duration::from_secs(60);

/// Roughly what a driver takes besides its execution's data.
const BASE_BYTES: usize = 14 << 10;

/// Data is often in memory as text and as a tree.
const DATA_FACTOR: usize = 3;

pub(crate) struct Driver {
    engine: Engine,
    mailbox: Mailbox,
    subject: Subject,
    calls: Calls,
    letters: Vec<Letter>,
    reports: Vec<Report>,
    unsaved: Unsaved,
}

/// What the store holds under the driver's ARN.
enum Subject {
    Absent,
    /// It succeeded or is an Express child, so only its record is left.
    Finished(Box<Record>),
    Live(Box<Live>),
}

/// What this process knows and the store may not, which therefore outlives a failed commit.
#[derive(Default)]
struct Unsaved {
    /// What calls have replied.
    replies: Vec<(AttemptId, Stimulus)>,
    /// Attempts that may be stored as Started, though no call was sent and no worker was answered.
    unsent: Vec<AttemptId>,
    /// A panic outside the interpreter, with which the execution is to fail.
    fault: Option<Failure>,
}

impl Subject {
    fn record(&self) -> Option<&Record> {
        match self {
            Self::Absent => None,
            Self::Finished(record) => Some(record),
            Self::Live(live) => Some(&live.record),
        }
    }

    fn live(&mut self) -> Option<&mut Live> {
        if let Self::Live(live) = self { Some(live) } else { None }
    }
}

impl Driver {
    pub(crate) fn new(engine: Engine, mailbox: Mailbox) -> Self {
        let (calls, unsaved) = Default::default();
        Self { engine, mailbox, subject: Subject::Absent, calls, letters: Vec::new(), reports: Vec::new(), unsaved }
    }

    /// Serves the ARN until there is nothing more to do for now.
    pub(crate) fn drive(mut self, first: Letter) -> BoxFuture<'static, ()> {
        let has_no_rows = matches!(&first.command, Command::Start { record, .. } if !record.is_kept());
        self.letters.push(first);
        Box::pin(async move {
            let mut reload = (!has_no_rows).then_some(Reload::First);
            let mut has_panicked = false;
            loop {
                let stepped = match AssertUnwindSafe(self.step(reload.take())).catch_unwind().await {
                    Ok(stepped) => stepped,
                    Err(_) if has_panicked => return,
                    Err(panic) => {
                        (has_panicked, self.unsaved.fault) = (true, Some(live::panic_failure(&*panic)));
                        Err(Setback::Passing)
                    }
                };
                match stepped {
                    Ok(()) if self.wait().await => {}
                    // To leave now would put calls in doubt that are not.
                    Err(Setback::Passing) if !self.mailbox.lease.is_draining() || self.knows_more_than_the_store() => {
                        sleep(RETRY_PAUSE).await;
                        // An Express execution that was read again would be run again, and so panic again.
                        reload = self.subject.record().is_none_or(Record::is_standard).then_some(Reload::AfterFailure);
                    }
                    _ => return,
                }
            }
        })
    }

    fn knows_more_than_the_store(&self) -> bool {
        self.calls.is_performing() || !self.unsaved.replies.is_empty() || !self.unsaved.unsent.is_empty()
    }

    /// One commit and all that follows from it.
    async fn step(&mut self, reload: Option<Reload>) -> Result<(), Setback> {
        let mut step = Step::new(self.engine.clone(), Arc::clone(&self.mailbox.lease));
        while let Ok(letter) = self.mailbox.letters.try_recv() {
            self.letters.push(*letter);
        }
        let Err(error) = self.try_step(&mut step, reload).await else {
            self.unsaved = Unsaved::default();
            step.actions.drain(..).for_each(|action| self.calls.act(&self.engine, action));
            self.subject.live().into_iter().for_each(|live| live.announce(&self.engine));
            step.release();
            self.mailbox.weigh(BASE_BYTES + DATA_FACTOR * self.subject.live().map_or(0, |live| live.data_size()));
            return Ok(());
        };
        let setback = if is_lasting(&self.mailbox.arn, &error) { Setback::Lasting } else { Setback::Passing };
        let refusal = Refusal::from(error);
        self.unsaved.unsent.extend(step.abandon(&refusal));
        let refused = self.letters.extract_if(.., |letter| {
            !matches!(letter, Letter { command: Command::Requeue(_), source: Source::Caller(_) })
        });
        refused.for_each(|letter| letter.source.refuse(&refusal));
        if let Subject::Live(live) = mem::replace(&mut self.subject, Subject::Absent) {
            live.refuse(&refusal);
        }
        Err(setback)
    }

    async fn try_step(&mut self, step: &mut Step, reload: Option<Reload>) -> Result<(), Error> {
        self.reports.extend(std::iter::from_fn(|| self.calls.try_next()));
        let mut admitted = Vec::new();
        for report in self.reports.drain(..) {
            match report {
                Report::Admitted(attempt, permit) => admitted.push((attempt, permit)),
                Report::Replied(attempt, stimulus) => self.unsaved.replies.push((attempt, stimulus)),
            }
        }
        let heard_since = match reload {
            None => None,
            Some(Reload::First) => Some(step.lease.since),
            Some(Reload::AfterFailure) => step.settle_failures().await.map(|()| Some(step.now))?,
        };
        if reload.is_some() {
            self.subject = self.load().await?;
        }
        if let Some(live) = self.subject.live() {
            if let Some(failure) = self.unsaved.fault.clone() {
                live.handle(Stimulus::Fault(failure), step);
            }
            if let Some(heard_since) = heard_since {
                admitted.clear();
                live.resume(heard_since, &mut self.calls, &self.unsaved, step).await;
            }
            for (attempt, permit) in admitted {
                live.dispatch(attempt, permit, step).await;
            }
            for (attempt, stimulus) in &self.unsaved.replies {
                live.hear_reply(*attempt, stimulus.clone(), step);
            }
            live.advance(step).await;
        }
        let mut letters = mem::take(&mut self.letters).into_iter();
        while let Some(letter) = letters.next() {
            if let Err(error) = self.obey(letter, step).await {
                self.letters.extend(letters);
                return Err(error);
            }
        }
        if let Some(live) = self.subject.live() {
            live.save(&self.calls, step);
        }
        step.commit(self.subject.record().is_none_or(Record::is_standard)).await
    }

    async fn load(&self) -> Result<Subject, Error> {
        let Some(mut reader) = Reader::find(&self.engine.store, &self.mailbox.arn).await? else {
            return Ok(Subject::Absent);
        };
        let record = reader.record().await?.ok_or_else(|| Error::Damaged("a name has no record".to_owned()))?;
        Ok(match reader.checkpoint().await? {
            Some(resumed) => Subject::Live(Box::new(Live::resumed(&self.engine, record, resumed).await?)),
            None => Subject::Finished(Box::new(record)),
        })
    }

    /// Waits for a reason to take another step, and says whether there is one.
    async fn wait(&mut self) -> bool {
        let Self { engine, mailbox, calls, .. } = self;
        let Some(live) = self.subject.live().filter(|live| live.record.end.is_none()) else {
            return !mailbox.try_close();
        };
        // An Express execution exists only here, so it is seen through to its end.
        let may_leave = live.record.is_standard();
        let is_draining = may_leave && mailbox.lease.is_draining();
        if is_draining && !calls.is_performing() {
            return false;
        }
        if live.execution.is_runnable() {
            tokio::task::yield_now().await;
            return true;
        }
        let deadline = live.execution.next_deadline();
        let alarm = async {
            let Some(deadline) = deadline else { return pending().await };
            engine.settings.clock.sleep_until(deadline).await;
        };
        let linger = if live.has_unsaved_heartbeat { LINGER_FOR_HEARTBEATS } else { LINGER };
        let may_park = may_leave && calls.is_empty();
        tokio::select! {
            biased;
            Some(report) = calls.next() => self.reports.push(report),
            Some(letter) = mailbox.letters.recv() => self.letters.push(*letter),
            () = alarm => {}
            () = mailbox.lease.until_draining_is(!is_draining), if may_leave => {}
            () = async { sleep(linger).await }, if may_park => {
                if let Some(timer) = live.prepare_to_park() && mailbox.try_close() {
                    engine.timers.entrust(timer);
                    return false;
                }
            }
        }
        true
    }
}

/// Why a step begins by reading the execution from the store.
#[derive(Clone, Copy)]
enum Reload {
    First,
    AfterFailure,
}

/// Why a step came to nothing.
enum Setback {
    /// The store failed, and may recover.
    Passing,
    /// The execution's rows are damaged. It is left alone until someone asks for it again.
    Lasting,
}

/// Whether trying again cannot help, which is then logged.
fn is_lasting(arn: &str, error: &Error) -> bool {
    let is_lasting = matches!(error, Error::Damaged(_));
    if is_lasting {
        tracing::error!("cannot run {arn}: {error}");
    }
    is_lasting
}
