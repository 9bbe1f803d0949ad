//! The configured functions, and the limit on how many invocations each runs at once.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use stepwell_aws::Client;
use stepwell_config::{AwsConfig, FunctionConfig};
use stepwell_fairness::{Holder, Limit, Permit, Permits};
use stepwell_query::Str;
use tokio::{
    sync::{Mutex, oneshot},
    time::sleep,
};
use tokio_util::task::TaskTracker;

use crate::{
    Answer, FunctionLogs, FunctionOutput, Invocation, InvokeError, launch::Launch, pool::Pool, supervisor,
    url::UrlFunction,
};

/// Lambda's longest timeout, in seconds.
const DEFAULT_TIMEOUT: f64 = 900.0;
const DEFAULT_IDLE_TIMEOUT: f64 = 300.0;
/// A week stands for no limit. Handlers set timers from the time that remains, and Node's cannot be much longer.
const DEBUGGING_TIMEOUT: f64 = 7.0 * 86_400.0;
const DEFAULT_PROCESSES: usize = 16;
const DEFAULT_URL_REQUESTS: usize = 256;

/// How long an invocation whose Task was aborted keeps its slot, although another waits for it.
const ABORTED_GRACE: Duration = Duration::from_secs(30);

/// What is the same for all functions.
#[derive(Clone, Copy)]
pub struct SharedSettings<'a> {
    /// What relative paths are relative to.
    pub directory: &'a Path,
    /// Variables for every process. A function's own configuration overrides them.
    pub environment: &'a BTreeMap<String, String>,
    /// Where what they print is shown.
    pub output: &'a FunctionOutput,
    /// Where their invocations are recorded, if anywhere.
    pub logs: Option<&'a FunctionLogs>,
    /// Where their own calls to AWS go.
    pub aws: &'a AwsConfig,
    /// Whose credentials they get, if those calls go to real AWS.
    pub client: &'a Arc<Client>,
}

/// A function whose configuration cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("[functions.{name}]: {problem}")]
pub struct InvalidFunction {
    name: String,
    problem: String,
}

/// The local functions, by name. Clones share their processes, which end when the last clone is dropped.
#[derive(Clone, Default)]
pub struct Functions(BTreeMap<String, Arc<Function>>);

impl Functions {
    /// Checks the configuration. No process starts until an invocation needs it.
    pub fn new(
        configs: &BTreeMap<String, FunctionConfig>,
        shared: SharedSettings<'_>,
    ) -> Result<Self, InvalidFunction> {
        let mut functions = BTreeMap::new();
        for (name, config) in configs {
            let invalid = |problem| InvalidFunction { name: name.clone(), problem };
            functions.insert(name.clone(), Arc::new(Function::new(name, config, shared).map_err(invalid)?));
        }
        Ok(Self(functions))
    }

    /// Has each function share the slots of the one that it replaces, unless its `concurrency` has changed. So the
    /// limit holds across a reload, and whoever waits for a slot keeps its place.
    #[must_use]
    pub fn replacing(mut self, earlier: &Self) -> Self {
        for (name, function) in &mut self.0 {
            if let Some(earlier) = earlier.get(name)
                && let Some(function) = Arc::get_mut(function)
                && function.limit == earlier.limit
            {
                function.slots = Arc::clone(&earlier.slots);
            }
        }
        self
    }

    /// The function of this name.
    pub fn get(&self, name: &str) -> Option<&Arc<Function>> {
        self.0.get(name)
    }

    /// Their names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether any invocation is under way, even one whose caller has gone.
    pub fn is_busy(&self) -> bool {
        self.0.values().any(|function| !function.under_way.is_empty())
    }

    /// Waits until each function in turn has no invocation under way.
    pub async fn idle(&self) {
        for function in self.0.values() {
            function.under_way.wait().await;
        }
    }
}

/// The right to run one invocation of a function: a permit from its [`Function::slots`].
pub type Slot = Arc<Permit>;

/// A configured function, ready to be invoked.
pub struct Function {
    name: Str,
    logs: Option<FunctionLogs>,
    host: Host,
    limit: Limit,
    slots: Arc<Permits>,
    /// Held by the one abandoned invocation that is next to give up its slot.
    next_to_give_way: Mutex<()>,
    under_way: TaskTracker,
    is_idempotent: bool,
}

/// What runs a function's invocations.
enum Host {
    Processes(Arc<Pool>),
    Url(Box<UrlFunction>),
    /// Nothing does, for this reason.
    Unrunnable(String),
}

impl Function {
    fn new(name: &str, config: &FunctionConfig, shared: SharedSettings<'_>) -> Result<Self, String> {
        let config = &for_debugging(config)?;
        let host = Host::new(name, config, shared)?;
        let default_concurrency = if matches!(host, Host::Url(_)) { DEFAULT_URL_REQUESTS } else { DEFAULT_PROCESSES };
        if config.concurrency == Some(0) {
            return Err("`concurrency` must be at least 1".into());
        }
        let limit = Limit::configured_or(config.concurrency.map(usize::from), default_concurrency);
        // A closed tracker still takes work. It only lets `wait` return whenever there is none.
        let under_way = TaskTracker::new();
        under_way.close();
        Ok(Self {
            name: name.into(),
            logs: shared.logs.cloned(),
            host,
            limit,
            slots: Permits::new(limit),
            next_to_give_way: Mutex::new(()),
            under_way,
            is_idempotent: config.idempotent,
        })
    }

    /// Whether an invocation that a crash left in doubt may be sent again.
    pub fn is_idempotent(&self) -> bool {
        self.is_idempotent
    }

    /// Where its invocations are recorded, if anywhere.
    pub fn logs(&self) -> Option<&FunctionLogs> {
        self.logs.as_ref()
    }

    /// Fails if no invocation could ever run, so that an event need not be stored to find that out.
    pub fn check_runnable(&self) -> Result<(), InvokeError> {
        match &self.host {
            Host::Unrunnable(reason) => Err(InvokeError::Unrunnable(reason.clone())),
            Host::Processes(_) | Host::Url(_) => Ok(()),
        }
    }

    /// It has one permit for each invocation that may run at once.
    pub fn slots(&self) -> &Arc<Permits> {
        &self.slots
    }

    /// Waits for a free slot, for an invocation that no state machine waits for.
    pub async fn slot(&self) -> Slot {
        Arc::new(self.slots.take(Holder::default(), 1).await)
    }

    /// Runs an invocation, which holds `slot` until it ends.
    ///
    /// As on Lambda, it runs on if this future is dropped. But then it is ended once another invocation waits for a
    /// slot: at once if its own has expired, and otherwise after a grace.
    pub async fn invoke(self: &Arc<Self>, slot: Slot, invocation: Invocation) -> Result<Answer, InvokeError> {
        let function = Arc::clone(self);
        let (_caller, caller_has_gone) = oneshot::channel();
        let under_way = self.under_way.token();
        supervisor::run(async move {
            let _under_way = under_way;
            let answer = function.run(slot, &invocation, caller_has_gone);
            match &function.logs {
                Some(logs) => logs.record(&function.name, &invocation.request_id, answer).await,
                None => answer.await,
            }
        })
        .await
    }

    async fn run(
        &self,
        slot: Slot,
        invocation: &Invocation,
        caller_has_gone: oneshot::Receiver<()>,
    ) -> Result<Answer, InvokeError> {
        let giving_way = async {
            _ = caller_has_gone.await;
            if !slot.has_expired() {
                sleep(ABORTED_GRACE).await;
            }
            let turn = self.next_to_give_way.lock().await;
            self.slots.contended().await;
            turn
        };
        let turn = tokio::select! {
            biased;
            answer = self.host.invoke(invocation, slot.holder()) => return answer,
            turn = giving_way => turn,
        };
        // The slot goes first, so that the next in line is ended only if there is another waiter.
        drop(slot);
        drop(turn);
        let reason = "ended an invocation whose Task is over, because another needs its slot";
        tracing::warn!(function = %self.name, request_id = %invocation.request_id, "{reason}");
        Err(InvokeError::Unrunnable(reason.to_owned()))
    }
}

impl Host {
    async fn invoke(&self, invocation: &Invocation, machine: Holder) -> Result<Answer, InvokeError> {
        match self {
            Self::Processes(pool) => Ok(pool.invoke(invocation, machine).await),
            Self::Url(url) => Ok(Answer { outcome: url.invoke(invocation).await?, log_tail: Vec::new() }),
            Self::Unrunnable(reason) => Err(InvokeError::Unrunnable(reason.clone())),
        }
    }

    fn new(name: &str, config: &FunctionConfig, shared: SharedSettings<'_>) -> Result<Self, String> {
        if let Some(reason) = config.refusal.as_ref().or(config.missing_variables.values().next()) {
            return Ok(Self::Unrunnable(reason.clone()));
        }
        let timeout = seconds("timeout", config.timeout.unwrap_or(DEFAULT_TIMEOUT))?;
        match (&config.runtime, &config.command, &config.url) {
            (None, None, Some(url)) => Ok(Self::Url(Box::new(UrlFunction::new(url, timeout)?))),
            (Some(_), None, None) | (None, Some(_), None) => {
                let idle_timeout = seconds("idle_timeout", config.idle_timeout.unwrap_or(DEFAULT_IDLE_TIMEOUT))?;
                Ok(Self::Processes(Pool::new(Launch::new(name, config, shared)?, timeout, idle_timeout)))
            }
            (None, None, None) if config.handler.is_some() => {
                Err("`handler` needs a `runtime`, which is \"node\" or \"python\"".into())
            }
            _ => Err("give exactly one of `runtime` (with `handler`), `command` and `url`".into()),
        }
    }
}

/// A function that is being debugged has one process, since that has the port, and it is never stopped for being slow.
fn for_debugging(config: &FunctionConfig) -> Result<FunctionConfig, String> {
    let mut config = config.clone();
    if config.debugger_port().is_some() && (config.command.is_some() || config.url.is_some()) {
        return Err(
            "only a Node or Python handler can wait for a debugger: give this function a longer `timeout`".into()
        );
    }
    let is_inspected = config.environment.get("NODE_OPTIONS").is_some_and(|options| options.contains("--inspect"));
    if config.debugger_port().is_some() || is_inspected {
        config.concurrency = Some(1);
        config.timeout = Some(DEBUGGING_TIMEOUT);
        config.idle_timeout = Some(DEBUGGING_TIMEOUT);
    }
    Ok(config)
}

fn seconds(key: &str, seconds: f64) -> Result<Duration, String> {
    const YEAR: f64 = 365.0 * 86_400.0;
    if (0.001..=YEAR).contains(&seconds) {
        Ok(Duration::from_secs_f64(seconds))
    } else {
        Err(format!("`{key}` must be a number of seconds, from 0.001 to a year"))
    }
}
