//! The Wait state.

use stepwell_asl::{Query, State, Timestamp, Wait};

use crate::evaluate::Computed;
use crate::failure::Problem;
use crate::frame::{Frame, Millis, Phase};
use crate::step::{Progress, Stepper, Worked};

/// AWS refuses to wait for more seconds than a Java `int` holds.
const MAX_SECONDS: i64 = i32::MAX as i64;

impl<'t> Stepper<'_, 't> {
    pub(super) fn start_wait(&mut self, frame: &mut Frame, state: &State, wait: &Wait) -> Worked<'t> {
        let now = self.now;
        let mut scope = self.scope(frame);
        let input = scope.effective_input(state)?;
        let length = match wait {
            Wait::Seconds(setting) => Millis::from(scope.setting(setting, &input, seconds)?) * 1000,
            // AWS drops the fraction of a second.
            Wait::Until(setting) => scope.setting(setting, &input, timestamp)?.since_epoch().as_secs() * 1000 - now,
        };
        if length / 1000 > MAX_SECONDS {
            return Err(too_long());
        }
        let until = self.after_delay(length);
        if until <= now {
            return Ok(Progress::Done(input));
        }
        frame.phase = Phase::Waiting { until, result: input };
        Ok(Progress::Blocked)
    }
}

fn seconds(computed: &Computed<'_>) -> Result<u32, Problem> {
    if computed.is_jsonata() {
        return computed.count();
    }
    match computed.integer() {
        Ok(..0) => Err(path_problem(computed, "references a negative value")),
        Ok(seconds) => seconds.try_into().map_err(|_| too_long()),
        Err(_) => Err(path_problem(computed, "cannot be parsed as a long value")),
    }
}

fn timestamp(computed: &Computed<'_>) -> Result<Timestamp, Problem> {
    const FORMAT: &str = "ISO-8601 extended offset date-time format string";
    if !computed.is_jsonata() {
        let parsed = computed.value.as_str().and_then(Timestamp::parse);
        return parsed.ok_or_else(|| path_problem(computed, &format!("does not reference a valid {FORMAT}")));
    }
    let text = computed.string()?;
    Timestamp::parse(&text).ok_or_else(|| Problem::Evaluation {
        location: Some(computed.query.field.clone()),
        message: format!("The Timestamp field cannot be parsed as an {FORMAT}: {text}"),
        follows_entry: true,
    })
}

fn path_problem(computed: &Computed<'_>, what: &str) -> Problem {
    let Query { field, text: path, .. } = computed.query;
    Problem::Runtime(format!("The {field} parameter {what}: {path} == {}", computed.text()))
}

fn too_long() -> Problem {
    Problem::Runtime(format!("The state would wait for more than {MAX_SECONDS} seconds."))
}
