//! Mocked results, in the format of Step Functions Local's `MockConfigFile.json`.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use stepwell_asl::{Machine, Work, nearest};
use stepwell_engine::Call;
use stepwell_interpreter::Failure;
use stepwell_query::{Object, Str, Value};

/// The test cases of a mock file. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Mocks {
    machines: BTreeMap<Str, BTreeMap<Str, TestCase>>,
}

/// The response that stands in for each Task state, by the state's name.
type TestCase = BTreeMap<Str, Arc<Response>>;

/// What a state gives on each of its invocations.
#[derive(Debug)]
struct Response {
    name: Str,
    // INVARIANT: sorted, and no two ranges overlap.
    entries: Vec<(RangeInclusive<u32>, Result<Value, Failure>)>,
}

/// A mock file that cannot be used, or a test case that it does not have.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MockError(String);

impl Mocks {
    /// Reads the contents of a mock file.
    pub fn from_value(file: &Value) -> Result<Self, MockError> {
        let responses = section(file, "MockedResponses", "the mock file")?
            .iter()
            .map(|(name, entries)| Ok((name.as_str(), Arc::new(Response::new(name, entries)?))))
            .collect::<Result<BTreeMap<_, _>, MockError>>()?;

        let mut machines = BTreeMap::new();
        for (machine, entry) in section(file, "StateMachines", "the mock file")? {
            let mut cases = BTreeMap::new();
            for (case, states) in section(entry, "TestCases", &format!("StateMachines.{machine}"))? {
                let place = format!("StateMachines.{machine}.TestCases.{case}");
                let mocked = object(states, &place)?.iter().map(|(state, name)| {
                    let response = name.as_str().and_then(|name| responses.get(name)).ok_or_else(|| {
                        MockError(format!("{place}.{state} is {name}, which is not a name in MockedResponses"))
                    })?;
                    Ok((state.clone(), Arc::clone(response)))
                });
                cases.insert(case.clone(), mocked.collect::<Result<_, MockError>>()?);
            }
            machines.insert(machine.clone(), cases);
        }
        Ok(Self { machines })
    }

    /// Checks that the state machine called `name` has this test case, and that no slip in it leaves a Task to make
    /// its real call. Step Functions Local ignores a state that the machine lacks, so where that is harmless, so do we.
    pub(crate) fn check(&self, name: &str, machine: &Machine, case: &str) -> Result<(), MockError> {
        let mocked = self.test_case(name, case)?;
        let tasks = machine.states().iter().filter(|state| matches!(state.work, Work::Task(_)));
        let mut real = tasks.map(|state| state.name.as_str()).filter(|state| !mocked.contains_key(*state));
        let Some(stray) = mocked.keys().find(|state| machine.find(state).is_none()) else { return Ok(()) };
        let Some(meant) = nearest(stray, real.clone()).or_else(|| real.next()) else { return Ok(()) };
        Err(MockError(format!(
            "The test case '{case}' mocks '{stray}', but '{name}' has no such state, and its Task '{meant}' would make \
             a real call. Correct the name in the mock file, or remove it."
        )))
    }

    pub(crate) fn test_cases(&self, machine: &str) -> impl Iterator<Item = &Str> {
        self.machines.get(machine).into_iter().flat_map(BTreeMap::keys)
    }

    /// The names of the test cases of every state machine.
    pub fn all_test_cases(&self) -> impl Iterator<Item = &str> {
        self.machines.values().flat_map(BTreeMap::keys).map(Str::as_str)
    }

    /// The names of the state machines that have this test case.
    pub fn machines_with(&self, case: &str) -> impl Iterator<Item = &str> {
        self.machines.iter().filter(move |(_, cases)| cases.contains_key(case)).map(|(name, _)| name.as_str())
    }

    /// What stands in for this call, if its execution has a test case that mocks its state.
    ///
    /// A test case that has left the file fails the call: its author did not want the real thing called.
    pub(crate) fn result(&self, call: &Call) -> Option<Result<Value, Failure>> {
        match self.test_case(&call.machine_name, call.test_case.as_deref()?) {
            Ok(case) => Some(case.get(&call.state)?.at(call)),
            Err(error) => Some(Err(Failure::runtime(error.0))),
        }
    }

    fn test_case(&self, machine: &str, case: &str) -> Result<&TestCase, MockError> {
        let missing = |reason| MockError(format!("There is no test case '{case}' for '{machine}': {reason}."));
        if self.machines.is_empty() {
            return Err(missing("no mocks are loaded. Name a mock file with --mocks".to_owned()));
        }
        let cases = self
            .machines
            .get(machine)
            .ok_or_else(|| missing(format!("the mock file's state machines are {}", list_names(&self.machines))))?;
        cases.get(case).ok_or_else(|| missing(format!("its test cases are {}", list_names(cases))))
    }
}

impl Response {
    fn new(name: &Str, entries: &Value) -> Result<Self, MockError> {
        let place = format!("MockedResponses.{name}");
        let entries = object(entries, &place)?.iter().map(|(key, entry)| {
            let range = parse_range(key).ok_or_else(|| {
                MockError(format!(
                    "{place} has the key \"{key}\": write an index such as \"0\" or a range such as \"1-3\""
                ))
            })?;
            // Step Functions Local also reports a malformed entry only to the execution that reaches it.
            let result = parse_entry(entry).unwrap_or_else(|| {
                Err(Failure::runtime(format!("{place}.{key} must have either Return, or Throw with an Error.")))
            });
            Ok((range, result))
        });
        let mut entries = entries.collect::<Result<Vec<_>, MockError>>()?;
        entries.sort_by_key(|(range, _)| *range.start());
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0.end() >= pair[1].0.start()) {
            return Err(MockError(format!("{place} has two entries for invocation {}", pair[1].0.start())));
        }
        Ok(Self { name: name.clone(), entries })
    }

    fn at(&self, call: &Call) -> Result<Value, Failure> {
        let position = self.entries.partition_point(|(range, _)| *range.end() < call.invocation);
        match self.entries.get(position) {
            Some((range, result)) if range.contains(&call.invocation) => result.clone(),
            _ => Err(Failure::runtime(format!(
                "MockedResponses.{} has no entry for invocation {} of the state '{}'. Invocations count from 0, and \
                 include retries and Map iterations.",
                self.name, call.invocation, call.state
            ))),
        }
    }
}

fn parse_range(key: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = key.split_once('-').unwrap_or((key, key));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
}

fn parse_entry(entry: &Value) -> Option<Result<Value, Failure>> {
    match (entry.get("Return"), entry.get("Throw")) {
        (Some(result), None) => Some(Ok(result.clone())),
        (None, Some(throw)) => {
            let cause = throw.get("Cause").filter(|cause| !cause.is_null());
            Some(Err(Failure {
                error: Some(throw.get("Error")?.as_str()?.into()),
                cause: cause.map(|cause| cause.as_str().map_or_else(|| cause.to_text(), Str::from)),
            }))
        }
        _ => None,
    }
}

fn object<'a>(value: &'a Value, place: &str) -> Result<&'a Object, MockError> {
    value.as_object().ok_or_else(|| MockError(format!("{place} must be an object, not {}", value.kind())))
}

fn section<'a>(parent: &'a Value, key: &str, place: &str) -> Result<&'a Object, MockError> {
    let section = object(parent, place)?.get(key).ok_or_else(|| MockError(format!("{place} has no {key}")))?;
    object(section, &format!("{key} in {place}"))
}

fn list_names<T>(named: &BTreeMap<Str, T>) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = named.keys().take(SHOWN).map(Str::as_str).collect();
    format!("[{}{}]", shown.join(", "), if named.len() > SHOWN { ", ..." } else { "" })
}
