//! Starts executions from HTTP routes, event rules, schedules and MQTT topics: the parts that API Gateway, EventBridge
//! and IoT rules play on AWS.
//!
//! This crate listens on no port and checks no access key, which is the business of `stepwell-server`. It keeps no
//! queue either: a start goes to the engine in the same commit as whatever must be remembered about it.
//!
//! A [`TriggerSet`] is what a configuration declares, and [`Triggers`] serves one set at a time. Give that to the tasks
//! as their event bus and to the engine as the sink of its rules, and then [open](Triggers::open) it.

mod input;
mod kept;
mod launcher;
mod receipts;
mod routes;
mod rules;
mod schedules;
mod set;
mod target;
mod topics;

use std::sync::Arc;

pub use kept::KeptStart;
pub use launcher::Unavailable;
use parking_lot::{Mutex, RwLock};
pub use routes::RouteMatch;
pub use rules::{Pattern, PatternIndex};
pub use schedules::Timing;
pub use set::TriggerSet;
use stepwell_engine::Engine;
use stepwell_project::Problem;
use stepwell_query::Str;
use stepwell_store::Store;
pub use target::Summary;
use tokio::{sync::SetOnce, task::JoinSet};
use tokio_util::sync::CancellationToken;

use self::launcher::Launcher;

/// Every trigger of a server. Clones share them.
#[derive(Clone)]
pub struct Triggers(Arc<Shared>);

struct Shared {
    set: RwLock<Arc<TriggerSet>>,
    /// The set's schedules and subscriptions, which end when they are replaced.
    services: Mutex<JoinSet<Option<()>>>,
    /// The engine needs the sink and the bus before it exists, and they wait for it here.
    launcher: SetOnce<Launcher>,
    stopping: CancellationToken,
}

impl std::fmt::Debug for Triggers {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.list()).finish()
    }
}

impl Triggers {
    /// Nothing is started until [`Self::open`].
    pub fn new(set: TriggerSet) -> Self {
        Self(Arc::new(Shared {
            set: RwLock::new(Arc::new(set)),
            services: Mutex::default(),
            launcher: SetOnce::new(),
            stopping: CancellationToken::new(),
        }))
    }

    /// Checks that every target exists, and begins to serve schedules and topics.
    pub async fn open(&self, engine: Engine, store: Store) -> Result<(), Problem> {
        self.set().check(&engine).await?;
        let launcher = Launcher { engine, store };
        _ = self.0.launcher.set(launcher.clone());
        self.serve(self.set(), &launcher);
        Ok(())
    }

    /// Serves `set` from now on, unless one of its targets does not exist. Requests under way finish as they began.
    pub async fn replace(&self, set: TriggerSet) -> Result<(), Problem> {
        let launcher = self.launcher().await;
        set.check(&launcher.engine).await?;
        self.serve(Arc::new(set), launcher);
        Ok(())
    }

    /// Ends schedules and subscriptions, and the waits of routes.
    pub fn stop(&self) {
        self.0.stopping.cancel();
    }

    /// Every trigger: routes, rules, schedules and topics, each in the order of the file.
    pub fn list(&self) -> Vec<Summary> {
        self.set().targets.iter().map(|target| target.summary.clone()).collect()
    }

    /// The trigger that started the execution of that name, if one did.
    pub fn started(&self, execution_name: &str) -> Option<Summary> {
        self.set().by_name.get(execution_name.rsplit_once('_')?.0).map(|target| target.summary.clone())
    }

    fn set(&self) -> Arc<TriggerSet> {
        Arc::clone(&self.0.set.read())
    }

    async fn launcher(&self) -> &Launcher {
        self.0.launcher.wait().await
    }

    fn serve(&self, set: Arc<TriggerSet>, launcher: &Launcher) {
        let (mut services, stopping) = (JoinSet::new(), || self.0.stopping.clone());
        for schedule in &set.schedules {
            services.spawn(stopping().run_until_cancelled_owned(Arc::clone(schedule).serve(launcher.clone())));
        }
        for topic in &set.topics {
            services.spawn(stopping().run_until_cancelled_owned(Arc::clone(topic).serve(launcher.clone())));
        }
        if !set.targets.is_empty() {
            services.spawn(stopping().run_until_cancelled_owned(tend(Arc::clone(&set), launcher.clone())));
        }
        *self.0.services.lock() = services;
        *self.0.set.write() = set;
    }
}

/// Tries kept starts again, and forgets old receipts.
async fn tend(set: Arc<TriggerSet>, launcher: Launcher) {
    loop {
        if let Err(error) = kept::retry(&set, &launcher).await.and(receipts::expire(&launcher).await) {
            tracing::warn!("cannot look after the triggers' records: {error}");
        }
        tokio::time::sleep(kept::RETRY_EVERY).await;
    }
}

/// A UUID that is the same whenever `parts` are.
fn uuid_of(parts: &[&str]) -> Str {
    use sha2::Digest;
    let hash = parts.iter().fold(sha2::Sha256::new(), |hash, part| {
        hash.chain_update((part.len() as u64).to_be_bytes()).chain_update(part)
    });
    let bytes = hash.finalize();
    uuid::Builder::from_custom_bytes(std::array::from_fn(|index| bytes[index])).into_uuid().to_string().into()
}
