//! Turns events into the lines that show each state as it happens.

use std::{collections::HashMap, fmt::Write, iter};

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use stepwell_asl::{Machine, StateId};
use stepwell_engine::{Progress, Record};
use stepwell_interpreter::{Event, EventKind, Failure, Outcome, TaskKind};
use stepwell_query::{Str, Value};
use tokio::sync::mpsc;

use crate::report;

const FAINT: Style = Style::new().dimmed();
const TROUBLE: Style = AnsiColor::Yellow.on_default();

/// How many characters of a cause a line shows. The cause that ends the execution is shown whole elsewhere.
const CAUSE_LENGTH: usize = 120;

/// How many of the Map Run children that fail get a line.
const FAILED_CHILDREN: usize = 5;

pub(super) struct Narrator {
    map_runs: mpsc::UnboundedSender<Str>,
    failed_children: usize,
    start: Option<Timestamp>,
    /// For each running execution.
    places: HashMap<Str, Places>,
}

/// Where an execution's events happened. Only `previousEventId` tells that.
#[derive(Default)]
struct Places {
    by_event: HashMap<u64, Place>,
    /// The events of each place's latest visit. No new event points at an earlier visit, so a loop takes no memory.
    visits: HashMap<Place, Vec<u64>>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Place {
    state: Option<StateId>,
    /// The index of each enclosing iteration, outermost first.
    iterations: Vec<(StateId, u32)>,
}

impl Narrator {
    pub(super) fn new(map_runs: mpsc::UnboundedSender<Str>) -> Self {
        Self { map_runs, failed_children: 0, start: None, places: HashMap::new() }
    }

    /// A line for each new event that is worth one. Those of a child execution start with its machine's name.
    pub(super) fn narrate(&mut self, progress: &Progress<'_>, is_subject: bool) -> String {
        let Progress { record, machine, events, .. } = progress;
        if record.map_item.is_some() {
            return self.narrate_child(record).unwrap_or_default();
        }
        let start = *self.start.get_or_insert(record.start_date);
        let places = self.places.entry(record.arn().clone()).or_default();
        let owner = if is_subject { String::new() } else { format!("{} > ", record.identity.machine_name) };
        let mut lines = String::new();
        for event in *events {
            if let EventKind::MapRunStarted { arn } = &event.kind {
                _ = self.map_runs.send(arn.clone());
            }
            let place = places.locate(event, machine);
            if let (Some(state), Some((style, remark))) = (place.state, remark(&event.kind, record.test_case.is_some()))
            {
                let seconds = event.timestamp.duration_since(start).as_secs_f64();
                let indent = "  ".repeat(ancestors(machine, state).count());
                let indexes: String = place.iterations.iter().map(|(_, index)| format!("[{index}]")).collect();
                let name = report::plain(&machine[state].name);
                _ = writeln!(
                    lines,
                    "{FAINT}{seconds:7.3}s{FAINT:#}  {indent}{owner}{name}{indexes}  {style}{remark}{style:#}"
                );
            }
        }
        if record.end.is_some() {
            self.places.remove(record.arn());
        }
        lines
    }

    /// A Map Run may have millions of children, so only the first few that fail are worth a line.
    fn narrate_child(&mut self, child: &Record) -> Option<String> {
        let why = match child.outcome()? {
            _ if self.failed_children == FAILED_CHILDREN => return None,
            Outcome::Failed(failure) => format!("failed: {}", brief(failure)),
            Outcome::TimedOut => "timed out".to_owned(),
            Outcome::Succeeded(_) | Outcome::Aborted(_) => return None,
        };
        self.failed_children += 1;
        let input = child.input.to_text();
        let shown = &input[..input.floor_char_boundary(CAUSE_LENGTH)];
        let more = if shown.len() < input.len() { "..." } else { "" };
        Some(format!("The child with the input {}{more} {TROUBLE}{why}{TROUBLE:#}", report::plain(shown)))
    }
}

impl Places {
    fn locate(&mut self, event: &Event, machine: &Machine) -> Place {
        let mut place = self.by_event.get(&event.previous_event_id).cloned().unwrap_or_default();
        place.follow(&event.kind, machine);
        let visit = self.visits.entry(place.clone()).or_default();
        if matches!(event.kind, EventKind::StateEntered { .. } | EventKind::MapIterationStarted(_)) {
            for earlier in visit.extract_if(.., |id| *id != event.previous_event_id) {
                self.by_event.remove(&earlier);
            }
        }
        visit.push(event.id);
        self.by_event.insert(event.id, place.clone());
        place
    }
}

impl Place {
    fn follow(&mut self, event: &EventKind, machine: &Machine) {
        let (name, index) = match event {
            EventKind::StateEntered { name, .. } | EventKind::EvaluationFailed { state: name, .. } => (name, None),
            EventKind::MapIterationStarted(iteration) => (&iteration.name, Some(iteration.index)),
            _ => return,
        };
        let Some(state) = machine.find(name) else { return };
        self.state = Some(state.id);
        self.iterations.retain(|(map, _)| ancestors(machine, state.id).any(|ancestor| ancestor == *map));
        self.iterations.extend(index.map(|index| (state.id, index)));
    }
}

fn ancestors(machine: &Machine, state: StateId) -> impl Iterator<Item = StateId> {
    iter::successors(machine[state].parent, |&parent| machine[parent].parent)
}

fn remark(event: &EventKind, has_mocks: bool) -> Option<(Style, String)> {
    let unreachable = if has_mocks { "" } else { ", which cannot reach `run`: mock it, or use `stepwell serve`" };
    Some(match event {
        EventKind::StateEntered { state_type, .. } => (FAINT, format!("{state_type:?}")),
        EventKind::TaskSubmitted { task: TaskKind::Service(resource), .. } if resource.ends_with("Token") => {
            (FAINT, format!("waits for its callback{unreachable}"))
        }
        EventKind::TaskScheduled(task) if matches!(task.task, TaskKind::Activity) => {
            (FAINT, format!("waits for its worker{unreachable}"))
        }
        EventKind::TaskFailed { failure, .. }
        | EventKind::EvaluationFailed { failure, .. }
        | EventKind::MapRunFailed(failure) => (TROUBLE, format!("failed: {}", brief(failure))),
        EventKind::TaskTimedOut { .. } => (TROUBLE, "timed out".to_owned()),
        _ => return None,
    })
}

fn brief(Failure { error, cause }: &Failure) -> String {
    let mut text = error.as_deref().unwrap_or("(no error name)").to_owned();
    if let Some(cause) = cause.as_deref().filter(|cause| !cause.is_empty()) {
        // A Lambda function's cause is JSON around the message.
        let details = Value::parse(cause).unwrap_or_default();
        let cause = details.get("errorMessage").and_then(Value::as_str).unwrap_or(cause);
        let shown: String = cause.chars().take_while(|next| *next != '\n').take(CAUSE_LENGTH).collect();
        text.extend([": ", &shown, if shown.len() < cause.len() { "..." } else { "" }]);
    }
    report::plain(&text)
}
