//! The warm processes of one function.

use std::{
    pin::pin,
    sync::{Arc, Once, Weak},
    thread::available_parallelism,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use stepwell_fairness::{Holder, Limit, Permit, Permits};
use tokio::time::timeout;

use crate::{
    Answer, Invocation,
    launch::{AwsVariables, Launch},
    process::{Process, ProcessEnd},
};

/// Lambda gives a runtime this long to load its handler, before the function's own timeout starts to count.
const INIT_ALLOWANCE: Duration = Duration::from_secs(10);

/// A process that takes longer to start is probably waiting for something, so the next may start beside it.
const START_TURN: Duration = Duration::from_millis(200);

pub(crate) struct Pool {
    launch: Launch,
    timeout: Duration,
    idle_timeout: Duration,
    /// Each process with the time that it was last used, latest last. The latest is taken first, so that processes that
    /// are no longer needed stay idle and are retired.
    idle: Mutex<Vec<(Instant, Process)>>,
    /// The turns to start a process. More starts at once than there are cores would only slow another machine's.
    starts: Arc<Permits>,
    /// Starts the task that retires idle processes.
    retiring: Once,
}

impl Pool {
    pub(crate) fn new(launch: Launch, timeout: Duration, idle_timeout: Duration) -> Arc<Self> {
        let cores = available_parallelism().map_or(1, usize::from);
        let starts = Permits::new(Limit::shared(2 * cores, cores));
        Arc::new(Self { launch, timeout, idle_timeout, idle: Mutex::default(), starts, retiring: Once::new() })
    }

    pub(crate) async fn invoke(self: &Arc<Self>, invocation: &Invocation, machine: Holder) -> Answer {
        let mut process = match self.ready_process(invocation, machine).await {
            Ok(process) => process,
            Err(end) => return Answer { outcome: Err(end.into_error(invocation)), log_tail: Vec::new() },
        };
        let result = process.invoke(invocation, self.timeout).await;
        let log_tail = process.output.flush();
        if result.is_ok() {
            self.idle.lock().push((Instant::now(), process));
            self.retiring.call_once(|| drop(tokio::spawn(retire_idle(Arc::downgrade(self)))));
        }
        Answer { outcome: result.unwrap_or_else(|end| Err(end.into_error(invocation))), log_tail }
    }

    async fn ready_process(&self, invocation: &Invocation, machine: Holder) -> Result<Process, ProcessEnd> {
        let aws = self.launch.aws_variables(&invocation.region).await;
        if let Some(warm) = self.take_warm(&aws).await {
            return Ok(warm);
        }
        let code = self.launch.code().await.map_err(ProcessEnd::Failed)?;
        // It does not take a process that comes free meanwhile. That may be another machine's only one, between calls.
        let turn = self.starts.take(machine, 1).await;
        let mut process = Process::spawn(&self.launch, code, aws).await.map_err(|error| {
            let program = self.launch.program.display();
            let directory = self.launch.directory.display();
            let message = format!("Could not start {program} in {directory}: {error}");
            ProcessEnd::Failed(invocation.error("Runtime.InvalidEntrypoint", message))
        })?;
        hold_briefly(turn, process.ready(INIT_ALLOWANCE + self.timeout)).await?;
        Ok(process)
    }

    /// A process with another region or old credentials is dropped. So is one that has exited, as some runtimes do
    /// after an error: the invocation has not been sent yet, so another process can take it.
    async fn take_warm(&self, aws: &AwsVariables) -> Option<Process> {
        while let Some(mut warm) = self.take_idle() {
            if warm.aws == *aws && warm.is_alive() && warm.ready(INIT_ALLOWANCE).await.is_ok() {
                return Some(warm);
            }
        }
        None
    }

    fn take_idle(&self) -> Option<Process> {
        self.idle.lock().pop().map(|(_, process)| process)
    }

    /// Stops the processes that have been idle too long, and says how soon to look again.
    fn retire(&self) -> Duration {
        let mut idle = self.idle.lock();
        idle.retain(|(since, _)| since.elapsed() < self.idle_timeout);
        let longest_idle = idle.first().map_or(Duration::ZERO, |(since, _)| since.elapsed());
        self.idle_timeout.saturating_sub(longest_idle)
    }
}

/// Gives up `turn` when `start` ends, or after [`START_TURN`] if that is sooner.
async fn hold_briefly<T>(turn: Permit, start: impl Future<Output = T>) -> T {
    let mut start = pin!(start);
    let in_time = timeout(START_TURN, &mut start).await;
    drop(turn);
    match in_time {
        Ok(result) => result,
        Err(_) => start.await,
    }
}

async fn retire_idle(pool: Weak<Pool>) {
    while let Some(pause) = pool.upgrade().map(|pool| pool.retire()) {
        tokio::time::sleep(pause).await;
    }
}
