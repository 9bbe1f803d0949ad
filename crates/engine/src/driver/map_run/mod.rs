//! The task that owns one Map Run. It takes the same steps as an execution's driver: apply, commit, then act.

mod create;
mod launch;
mod progress;
mod read;
mod results;

use std::{collections::VecDeque, future::pending, panic::AssertUnwindSafe, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use stepwell_asl::{Distributed, Work};
use stepwell_interpreter::Failure;
use stepwell_query::{Value, packed};
use stepwell_store::{Blob, Error};
use tokio::time::sleep;

use super::{
    LINGER,
    live::{panic_failure, unloadable},
    step::Step,
};
use crate::{
    Access, Datasets, Engine, MapRun, Refusal,
    arn::Arn,
    catalog::Revision,
    cluster::Session,
    command::{Answer, Command, Letter},
    engine::RETRY_PAUSE,
    map_run::{ChildInput, MAP_INPUTS, MAP_RUNS, Phase, RunCommand, Setup},
    post::Mailbox,
    tables::{row, rows_of},
};

pub(crate) struct Driver {
    engine: Engine,
    mailbox: Mailbox,
    letters: VecDeque<Letter>,
    run: Option<Run>,
    /// A panic, with which the run is to fail.
    fault: Option<Failure>,
}

/// A Map Run in memory.
struct Run {
    stored: MapRun,
    context: Arc<Context>,
    has_changed: bool,
    /// The reading or writing that is under way. A crash or a failed commit starts it again from the beginning.
    job: Option<BoxFuture<'static, Result<Done, Trouble>>>,
    job_result: Option<Result<Done, Trouble>>,
    /// The chunk that the cursor is in, and its number.
    chunk: Option<(u64, Vec<ChildInput>)>,
}

/// What a run and its jobs share.
struct Context {
    engine: Engine,
    session: Option<Session>,
    setup: Setup,
    revision: Arc<Revision>,
}

/// What a job achieved.
enum Done {
    Read {
        children: u32,
        items: u64,
    },
    /// The Map state's result.
    Written(Value),
}

/// Why a job ended early.
enum Trouble {
    /// The run fails.
    Failure(Failure),
    /// The job is done again.
    Store(Error),
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

impl Context {
    fn distributed(&self) -> Option<&Distributed> {
        let Work::Map(map) = &self.revision.machine.find(&self.setup.plan.state)?.work else { return None };
        map.distributed.as_ref()
    }

    /// The buckets, or a failure of that name if this engine has none.
    fn datasets(&self, error: &str) -> Result<(&dyn Datasets, Access), Failure> {
        let datasets = self.engine.settings.datasets.as_deref();
        let access = Access {
            region: Arn::parse(&self.revision.machine_arn).map(|arn| arn.region.into()).unwrap_or_default(),
            machine_arn: self.revision.machine_arn.clone(),
            role_arn: self.setup.child.identity.role_arn.clone(),
        };
        Ok((datasets.ok_or_else(|| Failure::new(error, "No buckets can be reached from here."))?, access))
    }
}

/// One of a run's rows of inputs.
async fn read_row<T: serde::de::DeserializeOwned>(engine: &Engine, run: &MapRun, number: u64) -> Result<T, Error> {
    let lost = || Error::Damaged(format!("{} has lost its inputs", run.arn));
    let Blob(blob) = engine.store.get(MAP_INPUTS, &row(run.id, number)).await?.ok_or_else(lost)?;
    Ok(packed::unpack(&blob)?)
}

impl Driver {
    /// Serves the ARN until there is nothing more to do for now.
    pub(crate) fn drive(engine: Engine, mailbox: Mailbox, first: Letter) -> BoxFuture<'static, ()> {
        let mut driver = Self { engine, mailbox, letters: [first].into(), run: None, fault: None };
        Box::pin(async move {
            loop {
                let mut step = Step::new(driver.engine.clone(), Arc::clone(&driver.mailbox.lease));
                let error = match AssertUnwindSafe(driver.try_step(&mut step)).catch_unwind().await {
                    Ok(Ok(())) => {
                        step.release();
                        driver.fault = None;
                        if driver.wait().await { continue } else { return }
                    }
                    Ok(Err(error)) => error,
                    Err(_) if driver.fault.is_some() => return,
                    Err(panic) => {
                        driver.fault = Some(panic_failure(&*panic));
                        Error::Unavailable("Stepwell met an internal error".to_owned())
                    }
                };
                let is_lasting = super::is_lasting(&driver.mailbox.arn, &error);
                let refusal = Refusal::from(error);
                drop(step.abandon(&refusal));
                driver.letters.drain(..).for_each(|letter| letter.source.refuse(&refusal));
                driver.run = None;
                if is_lasting || driver.mailbox.lease.is_draining() {
                    return;
                }
                sleep(RETRY_PAUSE).await;
            }
        })
    }

    async fn try_step(&mut self, step: &mut Step) -> Result<(), Error> {
        if self.run.is_none() {
            step.settle_failures().await?;
            self.run = self.load().await?;
            if let (Some(run), Some(failure)) = (&mut self.run, self.fault.clone()) {
                run.fail(failure, step);
            }
        }
        self.letters.extend(std::iter::from_fn(|| self.mailbox.letters.try_recv().ok()).map(|letter| *letter));
        while let Some(Letter { command, source }) = self.letters.pop_front() {
            let answer = match (command, &mut self.run) {
                (_, None) => Err(Refusal::MapRunDoesNotExist(self.mailbox.arn.clone())),
                (Command::MapRun(RunCommand::Purge), Some(run)) if run.stored.phase == Phase::Closed => {
                    let inputs = step.engine.store.keys(rows_of(MAP_INPUTS, run.stored.id)).await?;
                    inputs.iter().for_each(|key| step.batch.delete(MAP_INPUTS, key));
                    step.batch.delete(MAP_RUNS, &run.stored.arn);
                    self.run = None;
                    Ok(())
                }
                (Command::MapRun(command), Some(run)) => run.obey(command, step),
                (_, Some(_)) => Ok(()),
            };
            step.answer(source, answer.map(|()| Answer::Done(step.now)));
        }
        if let Some(run) = &mut self.run {
            run.advance(step).await?;
            if std::mem::take(&mut run.has_changed) {
                step.batch.put(MAP_RUNS, &run.stored.arn, &run.stored);
            }
        }
        step.commit(true).await
    }

    async fn load(&mut self) -> Result<Option<Run>, Error> {
        let engine = self.engine.clone();
        let Some(stored) = engine.store.get(MAP_RUNS, &self.mailbox.arn).await? else { return Ok(None) };
        let revision = engine.catalog.revision(stored.revision).await.map_err(unloadable)?;
        let context = Arc::new(Context {
            setup: read_row(&engine, &stored, 0).await?,
            engine,
            session: self.mailbox.lease.session,
            revision,
        });
        Ok(Some(Run { stored, context, has_changed: false, job: None, job_result: None, chunk: None }))
    }

    /// Waits for a reason to take another step, and says whether there is one.
    async fn wait(&mut self) -> bool {
        let Some(run) = self.run.as_mut().filter(|run| run.stored.phase != Phase::Closed) else {
            return !self.mailbox.try_close();
        };
        let has_room = run.has_room();
        if has_room && !run.is_short_of_memory() && !self.mailbox.lease.is_draining() {
            tokio::task::yield_now().await;
            return true;
        }
        let job = async {
            let Some(job) = &mut run.job else { return pending().await };
            AssertUnwindSafe(job).catch_unwind().await.unwrap_or_else(|panic| Err(panic_failure(&*panic).into()))
        };
        tokio::select! {
            biased;
            () = self.mailbox.lease.until_draining_is(true) => return false,
            Some(letter) = self.mailbox.letters.recv() => self.letters.push_back(*letter),
            result = job => (run.job, run.job_result) = (None, Some(result)),
            // With room to start children, it waits only for memory to come free.
            () = sleep(LINGER), if has_room => {}
        }
        true
    }
}
