//! Running a definition against the task results of a recorded execution.

mod case;
mod compare;

use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;
use stepwell_engine::arn::Scope;
use stepwell_interpreter::Outcome;
use stepwell_project::{Problem, Source};
use stepwell_query::{Object, Str, Value};

use self::{
    case::Mocks,
    compare::{Datum, Mismatch},
};
use crate::{
    Case, Runner, Subject, Suite, Surroundings,
    history::Recording,
    matching::{self, Difference, Step},
    trail::Trail,
};

/// How many more runs may be spent on finding the values that change from one to the next.
const PROBES: u32 = 8;

/// A recorded execution, and what a definition does in its place.
pub struct Replay {
    recording: Recording,
    mocks: Mocks,
    case_name: Str,
    /// The places in the replay's values that depend on time, chance or names.
    unsteady: HashMap<Datum, HashSet<Vec<Step>>>,
    /// The first place where the two differ, if there is one.
    pub departure: Option<Departure>,
}

/// Where a replay first does something other than its recording.
#[derive(Debug)]
pub struct Departure {
    /// The id of the recording's event.
    pub event: u64,
    /// The state at which it happens, if the definition has it.
    pub state: Option<Str>,
    /// What happens.
    pub message: String,
    /// More to show. A line that starts with `-` is the recording's, and one with `+` the replay's.
    pub lines: Vec<String>,
    /// The states that the recording had entered by then.
    pub path: Vec<Str>,
}

impl Replay {
    /// Replays the output of `GetExecutionHistory`. Values under an `ignored` key are not compared, and with
    /// `Resource` among those neither is what a Task calls. It blocks.
    pub fn run(
        subject: Subject,
        surroundings: Surroundings,
        history: &Value,
        case_name: &str,
        ignored: &[String],
    ) -> Result<Self, Problem> {
        let mut recording = Recording::read(history)?;
        let mut runner = Runner::new(subject.clone(), surroundings.clone())?;
        case::put_in_order(&mut recording.trail, runner.machine());
        let mocks = case::mocks(&recording.trail, runner.machine());
        let complete = case::with_silence(mocks.clone(), runner.machine());
        let mocks = if case::has_race(&recording.trail) { complete.clone() } else { mocks };
        let mut replay =
            Self { recording, mocks, case_name: case_name.into(), unsteady: HashMap::default(), departure: None };

        let mut case = replay.parsed_case(complete)?;
        let observed = runner.perform(&case).map_err(|problem| Problem { place: None, ..problem })?;
        let mut mismatches = compare::mismatches(&replay.recording.trail, &observed.trail);
        replay.excuse(&mut mismatches, ignored);
        for probe in 1..=PROBES {
            if mismatches.iter().all(|mismatch| mismatch.data.is_none()) {
                break;
            }
            let other = run_differently(&mut case, &subject, &surroundings, probe)?;
            for (datum, differences) in
                compare::mismatches(&other, &observed.trail).into_iter().filter_map(|it| it.data)
            {
                replay.unsteady.entry(datum).or_default().extend(differences.into_iter().map(|it| it.place));
            }
            replay.excuse(&mut mismatches, ignored);
        }
        replay.departure = mismatches.into_iter().next().map(|first| replay.departure_at(first, &observed.trail));
        match observed.interruption {
            Some(problem) if replay.departure.is_none() && compare::ending(&replay.recording.trail).is_some() => {
                Err(Problem::new(format!("the history cannot be replayed to its end: {}", problem.message))
                    .with_help("a history holds neither the children of a Map Run nor the items that it read"))
            }
            _ => Ok(replay),
        }
    }

    /// How many events of the recording were replayed.
    pub fn event_count(&self) -> u64 {
        self.recording.trail.event_count()
    }

    /// A test file in YAML that starts with `heading`, and expects what was recorded.
    pub fn to_test_file(&self, heading: &[(&str, Value)]) -> Result<String, Problem> {
        let trail = &self.recording.trail;
        let ending = compare::ending(trail).ok_or_else(|| {
            Problem::new("the recorded execution did not end by itself, so there is no ending for a test to expect")
        })?;
        let free: Vec<_> = self.unsteady.get(&Datum::Ending).into_iter().flatten().map(Vec::as_slice).collect();
        let mut expected = matching::expecting(&ending, &free).as_object().cloned().unwrap_or_default();
        if self.has_steady_path() {
            expected = expected.with("path", trail.visits().map(|visit| Value::from(visit.state.clone())).collect());
        }
        Ok(case::to_yaml(heading, &self.case(self.mocks.clone()).with("expect", expected.into())))
    }

    /// The path of a test includes the children of a Map Run that is not mocked, which a history does not.
    fn has_steady_path(&self) -> bool {
        let trail = &self.recording.trail;
        trail.outcome != Some(Outcome::TimedOut)
            && !case::has_race(trail)
            && trail.visits().all(|visit| visit.map_runs.is_empty() || self.mocks.contains_key(&visit.state))
    }

    fn case(&self, mocks: Mocks) -> Object {
        let now = self.recording.trail.times.map(|(start, _)| start.to_string());
        Object::from_iter([
            ("name", self.case_name.clone().into()),
            ("now", now.into()),
            ("input", self.recording.input.clone()),
            ("mocks", Value::object(mocks.into_iter().map(|(state, answers)| (state, answers.into())))),
        ])
    }

    /// The case as a test file would give it.
    fn parsed_case(&self, mocks: Mocks) -> Result<Case, Problem> {
        let file =
            Value::object([("machine", "replayed".into()), ("cases", vec![Value::from(self.case(mocks))].into())]);
        let suite = Suite::parse(&Source::new("replay.json", &*file.to_text()));
        let suite =
            suite.map_err(|problem| Problem::new(format!("the history cannot be replayed: {}", problem.message)))?;
        suite.cases.into_iter().next().ok_or_else(|| Problem::new("the history gave no case"))
    }

    /// Drops the differences that are ignored, or that another run of the same definition would show too.
    fn excuse(&self, mismatches: &mut Vec<Mismatch>, ignored: &[String]) {
        let is_ignored = |key: &str| ignored.iter().any(|ignored| ignored == key);
        mismatches.retain_mut(|mismatch| {
            let Some((datum, differences)) = &mut mismatch.data else { return true };
            let unsteady = self.unsteady.get(datum);
            differences.retain(|Difference { place, .. }| {
                !place.iter().any(|step| matches!(step, Step::Key(key) if is_ignored(key)))
                    && !unsteady.is_some_and(|unsteady| (0..=place.len()).any(|end| unsteady.contains(&place[..end])))
            });
            !(differences.is_empty() || matches!(datum, Datum::Resource(_)) && is_ignored("Resource"))
        });
    }

    fn departure_at(&self, Mismatch { event, state, message, data }: Mismatch, replayed: &Trail) -> Departure {
        let lines = match (data, &replayed.outcome) {
            (Some((_, differences)), _) => matching::diff(&differences),
            (None, Some(Outcome::Failed(failure))) => {
                vec![format!(
                    "the replay fails with {}",
                    Value::object([("Error", failure.error.clone().into()), ("Cause", failure.cause.clone().into())])
                )]
            }
            (None, _) => Vec::new(),
        };
        let entered = self.recording.trail.visits().filter(|visit| visit.event <= event);
        Departure { event, state, message, lines, path: entered.map(|visit| visit.state.clone()).collect() }
    }
}

/// Runs the case again with everything changed that a history does not settle.
fn run_differently(
    case: &mut Case,
    subject: &Subject,
    surroundings: &Surroundings,
    probe: u32,
) -> Result<Trail, Problem> {
    case.seed = probe.into();
    case.now = case
        .now
        .checked_add(SignedDuration::from_millis(1 + 7_006 * i64::from(probe % 2) * i64::from(probe)))
        .unwrap_or(case.now);
    case.execution_name = Some(format!("probe-{probe}").into());
    let scope = Scope { region: format!("xx-probe-{probe}").into(), account: format!("{probe:012}").into() };
    let subject = Subject { name: format!("probe-{probe}").into(), role_arn: None, ..subject.clone() };
    Ok(Runner::new(subject, Surroundings { scope, ..surroundings.clone() })?.perform(case)?.trail)
}
