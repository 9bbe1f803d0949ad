//! Writing down what happens in one case.

use std::{collections::BTreeMap, time::Duration};

use foldhash::HashMap;
use stepwell_asl::Kind;
use stepwell_engine::{Progress, Record};
use stepwell_interpreter::{Decision, Event, EventKind};
use stepwell_project::Problem;
use stepwell_query::Str;
use tokio::sync::oneshot;

use super::answers::Answers;
use crate::{
    Case,
    trail::{Address, StrandId, Trail, Visit},
};

/// AWS bounds an Express execution only by time, which stands still in a loop that never waits.
const MAX_EXPRESS_EVENTS: u64 = 250_000;

/// How often each state was entered (`None`), and went each way.
pub(crate) type Hits = HashMap<(Str, Option<Decision>), u64>;

/// What happened in a case.
pub(crate) struct Observed {
    pub(crate) trail: Trail,
    /// The children of each Map Run.
    children: HashMap<Str, BTreeMap<u32, Trail>>,
    pub(crate) failed_state: Option<Str>,
    /// Why it was given up before its end.
    pub(crate) interruption: Option<Problem>,
    pub(crate) hits: Hits,
    /// Whether it left nothing in the engine but one closed execution.
    pub(super) is_tidy: bool,
}

/// The case that is running.
pub(super) struct Tracker {
    pub(super) answers: Answers,
    /// The first execution to be heard of, which is the parent of all others.
    root: Option<Str>,
    executions: HashMap<Str, Followed>,
    /// What the addresses in the children of each Map Run begin with.
    map_runs: HashMap<Str, Address>,
    /// Heartbeats this far apart satisfy every Task so far.
    pub(super) heartbeat_seconds: Option<u32>,
    failed_state: Option<Str>,
    interruption: Option<Problem>,
    hits: Hits,
    over: Option<oneshot::Sender<()>>,
}

struct Followed {
    trail: Trail,
    /// Its Map Run and its place there.
    map_item: Option<(Str, u32)>,
}

impl Tracker {
    pub(super) fn new(case: &Case, over: oneshot::Sender<()>) -> Self {
        let (root, executions, map_runs, heartbeat_seconds, failed_state, interruption, hits) = Default::default();
        let (answers, over) = (Answers::of(case), Some(over));
        Self { answers, root, executions, map_runs, heartbeat_seconds, failed_state, interruption, hits, over }
    }

    pub(super) fn is_over(&self) -> bool {
        self.over.is_none()
    }

    /// `is_covered` says whether the execution runs the definition under test.
    pub(super) fn observe(&mut self, progress: &Progress<'_>, is_covered: bool) {
        let record = progress.record;
        self.follow(record, progress.events);
        if is_covered {
            let entered = progress.events.iter().filter_map(|event| match &event.kind {
                EventKind::StateEntered { name, .. } => Some((name.clone(), None)),
                _ => None,
            });
            let decided = progress.decisions.iter().map(|(id, way)| (progress.machine[*id].name.clone(), Some(*way)));
            entered.chain(decided).for_each(|hit| *self.hits.entry(hit).or_default() += 1);
        }
        if record.end.is_some() && self.root.as_ref() == Some(record.arn()) {
            self.failed_state = progress.execution.failed_state().cloned();
            self.finish();
        } else if record.identity.kind == Kind::Express && progress.execution.event_count() > MAX_EXPRESS_EVENTS {
            self.give_up(record.arn(), &format!("{MAX_EXPRESS_EVENTS} events"), "it seems to loop for ever");
        }
    }

    /// Notes a Map Run, and gives the address of its state.
    pub(super) fn begin_map_run(&mut self, parent: &Record, events: &[Event], arn: &Str) -> Address {
        self.follow(parent, events);
        let address = self.address(parent.arn(), |trail| trail.starter(arn));
        let trail = self.executions.get(parent.arn()).map(|followed| &followed.trail);
        let round = trail.and_then(|trail| Some(trail.strands[trail.starter(arn)?].latest_round()));
        let own = Address { iteration: Vec::new(), round: vec![round.unwrap_or(0)] };
        self.map_runs.insert(arn.clone(), address.clone().join(own));
        address
    }

    pub(super) fn run_out_of_patience(&mut self, patience: Duration) {
        let root = self.root.clone().unwrap_or_default();
        self.give_up(&root, &format!("{patience:?} of real time"), "if it needs longer, raise --timeout");
    }

    pub(super) fn into_observed(self) -> Observed {
        let Self { answers, root, mut executions, map_runs, failed_state, interruption, hits, .. } = self;
        let trail = root.and_then(|root| executions.remove(&root)).map(|root| root.trail).unwrap_or_default();
        // A real call may have reached the engine's own API.
        let is_tidy =
            interruption.is_none() && executions.is_empty() && map_runs.is_empty() && !answers.mocking.has_real();
        let mut children = HashMap::<_, BTreeMap<_, _>>::default();
        for Followed { trail, map_item } in executions.into_values() {
            if let Some((run, index)) = map_item {
                children.entry(run).or_default().insert(index, trail);
            }
        }
        Observed { trail, children, failed_state, interruption, hits, is_tidy }
    }

    fn follow(&mut self, record: &Record, events: &[Event]) {
        self.root.get_or_insert_with(|| record.arn().clone());
        let followed = self.executions.entry(record.arn().clone()).or_insert_with(|| Followed {
            trail: Trail::default(),
            map_item: record.map_item.as_ref().map(|item| (item.map_run_arn.clone(), item.index)),
        });
        for event in events {
            followed.trail.push(event);
            if let EventKind::TaskScheduled(task) = &event.kind {
                self.heartbeat_seconds = self.heartbeat_seconds.into_iter().chain(task.heartbeat).min();
            }
        }
    }

    /// The address of a strand of an execution, which may be the child of a Map Run.
    pub(super) fn address(&self, execution: &str, strand: impl FnOnce(&Trail) -> Option<StrandId>) -> Address {
        let Some(Followed { trail, map_item }) = self.executions.get(execution) else { return Address::default() };
        let outer = map_item.as_ref().and_then(|(run, index)| {
            Some(self.map_runs.get(run)?.clone().join(Address { iteration: vec![*index], round: Vec::new() }))
        });
        outer.unwrap_or_default().join(strand(trail).map(|strand| trail.address(strand)).unwrap_or_default())
    }

    fn give_up(&mut self, execution: &str, after: &str, help: &str) {
        let visit = self.executions.get(execution).and_then(|followed| followed.trail.innermost_open_visit());
        let place = visit.map(|visit| format!(" in `{}`", visit.state)).unwrap_or_default();
        let message = format!("the execution was still running{place} after {after}");
        self.interrupt(self.answers.problem(message).with_help(help));
    }

    pub(super) fn interrupt(&mut self, problem: Problem) {
        self.interruption = Some(problem);
        self.finish();
    }

    fn finish(&mut self) {
        self.over.take().into_iter().for_each(|over| _ = over.send(()));
    }
}

impl Observed {
    /// Every visit, each followed by those of its branches, iterations or children in turn.
    pub(crate) fn visits(&self) -> Vec<&Visit> {
        let mut visits = Vec::new();
        self.add_visits(&self.trail, &mut visits);
        visits
    }

    fn add_visits<'a>(&'a self, trail: &'a Trail, visits: &mut Vec<&'a Visit>) {
        for visit in trail.visits() {
            visits.push(visit);
            let runs = visit.map_runs.iter().filter_map(|run| self.children.get(&run.arn));
            runs.flat_map(BTreeMap::values).for_each(|child| self.add_visits(child, visits));
        }
    }
}
