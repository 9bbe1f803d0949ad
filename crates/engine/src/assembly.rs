//! Builds an engine's parts, gives each what it needs, and starts their loops.

use std::{sync::Arc, time::Duration};

use stepwell_fairness::{Limit, Permits};
use stepwell_schema::Store;
use tokio::sync::Notify;

use crate::{
    activities::ActivityPolls,
    authorizer::Authorizer,
    budget::Budget,
    catalog::Catalog,
    cluster::{self, membership::Membership},
    commit::committer::Committer,
    decide::environment::Environment,
    driver::{
        drivers::Drivers, event_loop::LoopServices, execution::ExecutionServices, map_run::job::MapRunServices,
        step_committer::StepCommitter,
    },
    evaluator::{Evaluator, has_several_threads},
    lifecycle::Lifecycle,
    messaging::{
        handed_calls::HandedCalls, lease::Lease, mailboxes::Mailboxes, messenger::Messenger, peers::Peers,
        sweeper::Sweeper,
    },
    model::notice::Sinks,
    open_limits::OpenLimits,
    outbox::Outbox,
    performer::Performer,
    random::Random,
    readiness::WriteProbe,
    retried_starts::RetriedStarts,
    scheduler::{retention::Retention, timers::Timers},
    settings::Settings,
    start::Starter,
    stored::ids::Ids,
    watchers::Watchers,
};

/// How long the interpreter may run at a time. Only between turns is a stop heard, a timeout seen, and the memory of
/// the events freed.
const TURN_LENGTH: Duration = Duration::from_millis(50);

/// The parts that the engine's handle passes requests to. No part refers to this struct.
pub(crate) struct Parts {
    pub(crate) settings: Settings,
    pub(crate) store: Store,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) random: Arc<Random>,
    pub(crate) evaluator: Arc<Evaluator>,
    pub(crate) lifecycle: Lifecycle,
    pub(crate) messenger: Arc<Messenger>,
    pub(crate) starter: Arc<Starter>,
    pub(crate) polls: Arc<ActivityPolls>,
    pub(crate) watchers: Arc<Watchers>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) drivers: Arc<Drivers>,
    /// Present when the store is shared with other nodes.
    pub(crate) membership: Option<Arc<Membership>>,
    pub(crate) timers: Arc<Timers>,
    pub(crate) retention: Arc<Retention>,
    pub(crate) write_probe: WriteProbe,
    pub(crate) retried_starts: RetriedStarts,
}

impl Parts {
    /// No execution runs until [`Self::start`].
    pub(crate) fn new(store: Store, performer: Arc<dyn Performer>, mut settings: Settings) -> Self {
        let limits = &mut settings.options.limits;
        limits.history = limits.history.min(Settings::MAX_HISTORY);
        let clock = &settings.clock;
        let lifecycle = Lifecycle::default();
        let random = Arc::new(Random::new(settings.seed));
        let half_of_memory = settings.memory_bytes / 2;
        let evaluator = Arc::new(Evaluator::new(half_of_memory));
        let catalog = Arc::new(Catalog::new(store.clone()));
        let (committer, committing) = Committer::new(store.clone(), settings.observers.clone());
        lifecycle.spawn_service(committing);

        let peers = store.sharing().map(|_| Arc::new(Peers::new(random.number().max(1))));
        let own_lease = Lease::new(None, clock.now(), lifecycle.aborted.clone());
        let messenger = Arc::new(Messenger::new(
            Mailboxes::new(own_lease, peers.is_some(), lifecycle.clone()),
            Budget::new(half_of_memory),
            peers.clone(),
            random.number() / 2,
            committer.clone(),
            Arc::clone(&catalog),
            Arc::clone(clock),
            lifecycle.clone(),
        ));
        let sinks = Sinks { outside: settings.sink.clone(), rules: settings.rules.clone() };
        let outbox = Arc::new(Outbox::new(
            sinks.clone(),
            store.clone(),
            committer.clone(),
            Arc::clone(&messenger),
            Arc::clone(clock),
        ));
        let polls = Arc::new(ActivityPolls::new(store.clone(), Arc::clone(&messenger), lifecycle.clone()));
        let timers = Arc::new(Timers::new(store.clone(), Arc::clone(&messenger), Arc::clone(clock), lifecycle.clone()));
        let ids = Arc::new(Ids::default());
        let retention = Arc::new(Retention {
            store: store.clone(),
            ids: Arc::clone(&ids),
            catalog: Arc::clone(&catalog),
            messenger: Arc::clone(&messenger),
            clock: Arc::clone(clock),
        });
        let watchers = Arc::new(Watchers::default());
        let starter = Arc::new(Starter {
            authorizer: Authorizer { access: Arc::clone(&settings.access), catalog: Arc::clone(&catalog) },
            store: store.clone(),
            catalog: Arc::clone(&catalog),
            committer: committer.clone(),
            messenger: Arc::clone(&messenger),
            lifecycle: lifecycle.clone(),
            clock: Arc::clone(clock),
            random: Arc::clone(&random),
            test_hooks: settings.test_hooks.clone(),
            open_limits: OpenLimits::new(&settings.open_executions, &store),
        });

        let drivers = Arc::new(Drivers {
            environment: Environment {
                options: settings.options.clone(),
                performer,
                observers: settings.observers.clone(),
                sinks,
                kept_express: settings.kept_express,
                test_hooks: settings.test_hooks.clone(),
                random: Arc::clone(&random),
                large_execution: settings.memory_bytes / 8,
                call_memory: Permits::new(Limit::shared(half_of_memory, half_of_memory / 3 * 2)),
                turn_length: has_several_threads().then_some(TURN_LENGTH),
            },
            messenger: Arc::clone(&messenger),
            for_loop: LoopServices {
                committer: StepCommitter {
                    store: store.clone(),
                    committer: committer.clone(),
                    messenger: Arc::clone(&messenger),
                    outbox: Arc::clone(&outbox),
                    polls: Arc::clone(&polls),
                    lifecycle: lifecycle.clone(),
                },
                evaluator: Arc::clone(&evaluator),
                timers: Arc::clone(&timers),
                clock: Arc::clone(clock),
            },
            for_executions: ExecutionServices {
                store: store.clone(),
                catalog: Arc::clone(&catalog),
                ids: Arc::clone(&ids),
                handed_calls: HandedCalls { store: store.clone(), messenger: Arc::clone(&messenger) },
                committer: committer.clone(),
                starter: Arc::clone(&starter),
                watchers: Arc::clone(&watchers),
                clock: Arc::clone(clock),
                lifecycle: lifecycle.clone(),
            },
            for_map_runs: Arc::new(MapRunServices {
                store: store.clone(),
                catalog: Arc::clone(&catalog),
                committer: committer.clone(),
                datasets: settings.datasets.clone(),
                evaluator: Arc::clone(&evaluator),
                clock: Arc::clone(clock),
                random: Arc::clone(&random),
                limits: settings.options.limits.clone(),
            }),
        });
        let spawner = Arc::downgrade(&drivers);
        messenger.set_spawner(spawner);

        let membership = peers.map(|peers| {
            Arc::new(Membership {
                peers,
                name: settings.node_name.clone(),
                ids,
                observers: settings.observers.clone(),
                store: store.clone(),
                committer,
                catalog: Arc::clone(&catalog),
                messenger: Arc::clone(&messenger),
                timers: Arc::clone(&timers),
                outbox: Arc::clone(&outbox),
                clock: Arc::clone(clock),
                lifecycle: lifecycle.clone(),
                roster_changed: Notify::new(),
                left: Notify::new(),
            })
        });
        Self {
            write_probe: WriteProbe::new(store.clone()),
            retried_starts: RetriedStarts::new(settings.memory_bytes),
            settings,
            store,
            catalog,
            random,
            evaluator,
            lifecycle,
            messenger,
            starter,
            polls,
            watchers,
            outbox,
            drivers,
            membership,
            timers,
            retention,
        }
    }

    /// Starts the loops that find work in the store.
    pub(crate) fn start(&self) {
        let Self { settings, store, lifecycle, messenger, .. } = self;
        let sweeper =
            Sweeper { store: store.clone(), messenger: Arc::clone(messenger), unreadable: Default::default() };
        lifecycle.spawn_service(Arc::clone(&self.timers).run(lifecycle.clone()));
        lifecycle.spawn_service(sweeper.run());
        lifecycle.spawn_service(Arc::clone(&self.outbox).run());
        lifecycle.spawn_service(Arc::clone(&self.retention).run(settings.retention, settings.kept_express));
        if let Some(membership) = &self.membership
            && let Some(sharing) = store.sharing()
        {
            let polls = Arc::clone(&self.polls);
            lifecycle.spawn_service(cluster::signals::listen(
                sharing.signals(),
                Arc::clone(membership),
                Arc::clone(messenger),
                polls,
            ));
            lifecycle.spawn_service(Arc::clone(membership).run(self.random.fork()));
            lifecycle.spawn_service(self.drivers.for_executions.handed_calls.clone().watch_for_lost());
        }
    }
}
