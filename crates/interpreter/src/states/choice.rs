//! The Choice state.

use std::cmp::Ordering;

use stepwell_asl::{Comparison, Condition, Operand, Program, Query, Rule, Setting, State, Timestamp, TypeTest};
use stepwell_query::jsonpath::{PathError, Root};
use stepwell_query::{Str, Value};

use crate::Decision;
use crate::evaluate::{Scope, invalid_path, unexpected_type};
use crate::failure::Problem;
use crate::frame::Frame;
use crate::step::{Progress, Stepper, Worked};

impl<'t> Stepper<'_, 't> {
    pub(super) fn choose(&mut self, frame: &Frame, state: &State, rules: &'t [Rule]) -> Worked<'t> {
        let mut scope = self.scope(frame);
        let input = scope.effective_input(state)?;
        for (index, rule) in rules.iter().enumerate() {
            if holds(&mut scope, &rule.condition, &input)? {
                self.decide(state, Decision::Rule(index));
                return Ok(Progress::Chosen(&rule.exit, input));
            }
        }
        self.decide(state, Decision::Default);
        Ok(Progress::Done(input))
    }
}

fn holds(scope: &mut Scope<'_>, condition: &Condition, input: &Value) -> Result<bool, Problem> {
    match condition {
        Condition::Boolean(setting) => scope.setting(setting, input, |computed| {
            computed.value.as_bool().ok_or_else(|| unexpected_type(computed.query, "boolean", &computed.value))
        }),
        Condition::And(all) => Ok(!any_is(false, scope, all, input)?),
        Condition::Or(any) => any_is(true, scope, any, input),
        Condition::Not(inner) => Ok(!holds(scope, inner, input)?),
        Condition::Test { variable, comparison } => compare(scope, variable, comparison, input),
    }
}

/// Stops at the first condition that gives `answer`, so that an `IsPresent` can guard the rest.
fn any_is(answer: bool, scope: &mut Scope<'_>, conditions: &[Condition], input: &Value) -> Result<bool, Problem> {
    for condition in conditions {
        if holds(scope, condition, input)? == answer {
            return Ok(true);
        }
    }
    Ok(false)
}

fn compare(scope: &mut Scope<'_>, variable: &Query, comparison: &Comparison, input: &Value) -> Result<bool, Problem> {
    match comparison {
        Comparison::IsPresent(answer) => Ok(look_up(scope, variable, input)?.is_some() == *answer),
        Comparison::Is(test, answer) => Ok(has_type(&require(scope, variable, input)?, *test) == *answer),
        Comparison::Order(relation, operand) => {
            let subject = require(scope, variable, input)?;
            Ok(order(scope, &subject, operand, input)?.is_some_and(|ordering| relation.holds(ordering)))
        }
        Comparison::Matches(pattern) => match require(scope, variable, input)?.as_str() {
            Some(subject) => pattern.matches(subject).ok_or_else(|| {
                let text = pattern.text();
                Problem::Runtime(format!("The StringMatches pattern '{text}' has a backslash that escapes nothing."))
            }),
            None => Ok(false),
        },
    }
}

/// How `subject` compares with the operand, if both have the operator's type.
fn order(
    scope: &mut Scope<'_>,
    subject: &Value,
    operand: &Operand,
    input: &Value,
) -> Result<Option<Ordering>, Problem> {
    let mut sides = Sides { scope, subject, input };
    match operand {
        Operand::Numeric(operand) => sides.order(operand, |value| value.as_number().cloned(), Ord::cmp),
        Operand::Boolean(operand) => sides.order(operand, Value::as_bool, Ord::cmp),
        Operand::Timestamp(operand) => sides.order(
            operand,
            |value| Timestamp::parse(value.as_str()?),
            |left, right| left.since_epoch().cmp(&right.since_epoch()),
        ),
        Operand::String(operand) => sides.order(
            operand,
            |value| if let Value::String(text) = value { Some(text.clone()) } else { None },
            |left, right| Str::cmp_utf16(left, right),
        ),
    }
}

struct Sides<'a, 's> {
    scope: &'a mut Scope<'s>,
    subject: &'a Value,
    input: &'a Value,
}

impl Sides<'_, '_> {
    fn order<T>(
        &mut self,
        operand: &Setting<T>,
        read: impl Fn(&Value) -> Option<T>,
        compare: impl Fn(&T, &T) -> Ordering,
    ) -> Result<Option<Ordering>, Problem> {
        let against = |right: &T| read(self.subject).map(|left| compare(&left, right));
        Ok(match operand {
            Setting::Fixed(right) => against(right),
            Setting::Computed(query) => read(&require(self.scope, query, self.input)?).as_ref().and_then(against),
        })
    }
}

fn has_type(value: &Value, test: TypeTest) -> bool {
    match test {
        TypeTest::Null => value.is_null(),
        TypeTest::Numeric => value.as_number().is_some(),
        TypeTest::String => value.as_str().is_some(),
        TypeTest::Boolean => value.as_bool().is_some(),
        TypeTest::Timestamp => value.as_str().and_then(Timestamp::parse).is_some(),
    }
}

fn look_up(scope: &mut Scope<'_>, query: &Query, input: &Value) -> Result<Option<Value>, Problem> {
    let Program::Path(path) = &query.program else { return scope.query(query, input).map(Some) };
    match scope.path(path, input) {
        Err(_) if input.is_null() && *path.root() == Root::Input => {
            Err(Problem::Runtime("Unable to apply Path transformation to null or empty input.".into()))
        }
        Err(error @ PathError::TooCostly) => Err(invalid_path(query, &error)),
        found => Ok(found.ok()),
    }
}

fn require(scope: &mut Scope<'_>, query: &Query, input: &Value) -> Result<Value, Problem> {
    look_up(scope, query, input)?.ok_or_else(|| {
        let path = &query.text;
        Problem::Runtime(format!(
            "Invalid path '{path}': The choice state's condition path references an invalid value."
        ))
    })
}
