//! Checking, before a case runs, that the states which it names exist and can do what it asks.

use stepwell_asl::{IntegrationPattern, Machine, Resource, Span, State, Work};
use stepwell_engine::catalog::Revision;
use stepwell_project::Problem;

use crate::{
    Case,
    suite::{Answer, Reply},
};

pub(super) fn mistakes(case: &Case, machine: &Machine, others: &[&Revision]) -> Vec<Problem> {
    let own = |name: &str, span| find(machine, name, case, span);
    let anyones = |name: &str, span| {
        let other = name.split_once('/').filter(|_| machine.find(name).is_none()).and_then(|(owner, state)| {
            Some((&others.iter().find(|other| other.machine_name == owner)?.machine, state))
        });
        let (machine, name) = other.unwrap_or((machine, name));
        let state = find(machine, name, case, span)?;
        match &state.work {
            Work::Task(_) => Ok(state),
            Work::Map(map) if map.distributed.is_some() => Ok(state),
            _ => Err(wrong_type(state, case, span).with_help("only Tasks and Distributed Maps make calls")),
        }
    };
    let (mocking, expected) = (&case.mocking, &case.expectations);
    let mocks = mocking.mocks.iter().map(|(name, mock)| {
        let state = anyones(name, mock.span)?;
        let misfit = mock.answers.iter().find_map(|answer| Some((answer.span, misfit(answer, state)?)));
        misfit.map_or(Ok(()), |(span, message)| Err(case.problem_at(span, message)))
    });
    let real = mocking.real.iter().map(|state| anyones(&state.value, state.span).map(drop));
    let path = expected.path.iter().flat_map(|path| &path.value);
    let entered = case.start_at.iter().chain(path).chain(expected.visits.iter().map(|(state, _)| state));
    let entered = entered.map(|state| own(&state.value, state.span).map(drop));
    let called = expected.calls.iter().map(|(name, _)| match own(&name.value, name.span)? {
        State { work: Work::Task(_), .. } => Ok(()),
        state => Err(wrong_type(state, case, name.span).with_help("`calls` is for Tasks; count others with `visits`")),
    });
    mocks.chain(real).chain(entered).chain(called).filter_map(Result::err).collect()
}

fn find<'m>(machine: &'m Machine, name: &str, case: &Case, span: Span) -> Result<&'m State, Problem> {
    machine.find(name).ok_or_else(|| {
        let states = machine.states().iter().map(|state| state.name.as_str());
        case.problem_at(span, format!("the definition has no state `{name}`")).suggesting(name, states)
    })
}

fn wrong_type(state: &State, case: &Case, span: Span) -> Problem {
    case.problem_at(span, format!("`{}` is a {} state", state.name, state.work.type_name()))
}

/// Why a state cannot give that answer.
fn misfit(answer: &Answer, state: &State) -> Option<&'static str> {
    match (&answer.reply, &state.work) {
        (Reply::Payload(_), Work::Task(task)) if is_lambda(&task.resource) => None,
        (Reply::Payload(_), _) => {
            Some("`payload` is for a Task whose result is what a Lambda function returns; write `result`")
        }
        (Reply::Items(_), Work::Map(map)) if map.distributed.as_ref().is_some_and(|it| it.reader.is_some()) => {
            misfit_of_map(answer)
        }
        (Reply::Items(_), _) => Some("`items` is for a Distributed Map that has an ItemReader"),
        (_, Work::Map(_)) => misfit_of_map(answer),
        _ => None,
    }
}

fn misfit_of_map(answer: &Answer) -> Option<&'static str> {
    (matches!(answer.reply, Reply::Silence) || !answer.delay.is_zero())
        .then_some("the mock of a Distributed Map answers at once; give `delay` or `timeout` to a Task inside it")
}

fn is_lambda(resource: &Resource) -> bool {
    match resource {
        Resource::Function { .. } => true,
        Resource::Service(it) => !it.sdk && it.service == "lambda" && it.pattern == IntegrationPattern::RequestResponse,
        Resource::Activity { .. } => false,
    }
}
