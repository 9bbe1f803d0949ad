//! Where an execution went, read from its history.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use stepwell_asl::{Machine, StateId, Work};
use stepwell_query::Value;

const NO_EVENTS: &str = "the history has no `events` array: save it with `stepwell run --history` or `aws stepfunctions get-execution-history`";

/// How the visits to a state went. Of several, the greatest shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Succeeded,
    Caught,
    /// Still running, or cut short.
    Unfinished,
    Failed,
}

#[derive(Default)]
pub(super) struct Trail {
    outcomes: HashMap<StateId, Outcome>,
    /// From where to where, and whether by a catcher.
    transitions: HashSet<(StateId, StateId, bool)>,
    /// The states that were left by their own exit.
    completed: HashSet<StateId>,
}

/// Where a branch of the execution is after an event.
#[derive(Clone, Copy)]
struct Position {
    state: StateId,
    /// Whether it is between this state and the next.
    has_left: bool,
    has_failed: bool,
}

impl Trail {
    /// Follows `previousEventId`, which links each event to the one before it in its own branch.
    pub(super) fn read(history: &Value, machine: &Machine) -> Result<Self> {
        let events = history.get("events").unwrap_or(history).as_array();
        let mut events: Vec<&Value> = events.context(NO_EVENTS)?.iter().collect();
        let number = |event: &Value, name| event.get(name).and_then(Value::as_i64);
        events.sort_by_key(|event| number(event, "id"));

        let mut trail = Self::default();
        let mut positions: HashMap<Option<i64>, Position> = HashMap::new();
        let (mut open, mut failed) = (HashMap::<StateId, i64>::new(), HashSet::new());
        for event in events {
            let kind = event.get("type").and_then(Value::as_str).context("an event of the history has no `type`")?;
            let before = positions.get(&number(event, "previousEventId")).copied();
            let named = |details| {
                let name = event.get(details).and_then(|details| details.get("name")?.as_str()).unwrap_or_default();
                let state = machine.find(name).map(|state| state.id);
                state.with_context(|| format!("the history has a state `{name}` that the definition lacks"))
            };
            let position = if kind.ends_with("StateEntered") {
                let state = named("stateEnteredEventDetails")?;
                *open.entry(state).or_default() += 1;
                if let Some(before) = before.filter(|before| before.has_left) {
                    trail.transitions.insert((before.state, state, before.has_failed));
                }
                Position { state, has_left: false, has_failed: false }
            } else if kind.ends_with("StateExited") {
                let state = named("stateExitedEventDetails")?;
                *open.entry(state).or_default() -= 1;
                let has_failed = before.is_some_and(|before| before.has_failed && !before.has_left);
                trail.mark(state, if has_failed { Outcome::Caught } else { Outcome::Succeeded });
                trail.completed.extend((!has_failed).then_some(state));
                Position { state, has_left: true, has_failed }
            } else {
                let Some(before) = before else { continue };
                let has_failed = kind.ends_with("Failed") || kind.ends_with("TimedOut");
                Position { state: before.state, has_left: false, has_failed }
            };
            if position.has_failed && !position.has_left {
                failed.extend(std::iter::successors(Some(position.state), |&inner| machine[inner].parent));
            } else if !position.has_left && !kind.ends_with("Aborted") {
                failed.remove(&position.state);
            }
            positions.insert(number(event, "id"), position);
        }
        for (state, _) in open.into_iter().filter(|&(_, visits)| visits > 0) {
            let has_failed = failed.contains(&state) || matches!(machine[state].work, Work::Fail(_));
            trail.mark(state, if has_failed { Outcome::Failed } else { Outcome::Unfinished });
        }
        Ok(trail)
    }

    fn mark(&mut self, state: StateId, outcome: Outcome) {
        self.outcomes.entry(state).and_modify(|worst| *worst = outcome.max(*worst)).or_insert(outcome);
    }

    pub(super) fn outcome(&self, state: StateId) -> Option<Outcome> {
        self.outcomes.get(&state).copied()
    }

    pub(super) fn took(&self, from: StateId, to: StateId, is_catch: bool) -> bool {
        self.transitions.contains(&(from, to, is_catch))
    }

    pub(super) fn completed(&self, state: StateId) -> bool {
        self.completed.contains(&state)
    }
}

impl Outcome {
    pub(super) const ALL: [Self; 4] = [Self::Succeeded, Self::Caught, Self::Unfinished, Self::Failed];

    /// Its name, and the colours of a state's fill and outline.
    pub(super) fn style(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Succeeded => ("succeeded", "#dcfce7", "#15803d"),
            Self::Caught => ("caught", "#ffedd5", "#c2410c"),
            Self::Unfinished => ("unfinished", "#dbeafe", "#1d4ed8"),
            Self::Failed => ("failed", "#fee2e2", "#b91c1c"),
        }
    }
}
