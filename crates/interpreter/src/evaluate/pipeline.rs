//! The stages before and after a state's work, which are the same for every type of state and both query languages.

use stepwell_asl::{Exit, Next, Placement, State};
use stepwell_query::jsonpath::Conflict;
use stepwell_query::{Object, Value};

use super::Scope;
use crate::Failure;
use crate::bindings::Bindings;
use crate::failure::Problem;

/// How a state is left.
pub(crate) struct Departure {
    pub(crate) output: Value,
    /// What `Assign` gave, if anything.
    pub(crate) assigned: Option<Object>,
    /// All the variables after that.
    pub(crate) variables: Option<Bindings>,
    pub(crate) next: Next,
}

impl From<Conflict> for Problem {
    fn from(conflict: Conflict) -> Self {
        Failure::quoting("States.ReferencePathConflict", &conflict.to_string()).into()
    }
}

impl<'a> Scope<'a> {
    /// `InputPath`.
    pub(crate) fn effective_input(&mut self, state: &State) -> Result<Value, Problem> {
        let input = self.stage(state.input_path.as_ref(), self.input.clone())?;
        self.inspect(|inspection| &mut inspection.after_input_path, &input);
        Ok(input)
    }

    /// `Parameters` or `Arguments`.
    pub(crate) fn arguments(&mut self, state: &State, effective_input: Value) -> Result<Value, Problem> {
        let arguments = self.stage(state.arguments.as_ref(), effective_input)?;
        self.inspect(|inspection| &mut inspection.after_parameters, &arguments);
        Ok(arguments)
    }

    /// From a state's result to its output and variables.
    pub(crate) fn leave(mut self, state: &State, exit: &Exit, result: &'a Value) -> Result<Departure, Problem> {
        self.result = state.work.has_result().then_some(result);
        self.exit(exit, result)
    }

    /// From an error output to a catcher's output and variables.
    pub(crate) fn catch(mut self, exit: &Exit, error_output: &'a Value) -> Result<Departure, Problem> {
        self.error_output = Some(error_output);
        self.exit(exit, error_output)
    }

    fn exit(&mut self, exit: &Exit, result: &Value) -> Result<Departure, Problem> {
        let assigned = exit.assign.as_ref().map(|assign| self.template(assign, result)).transpose()?;
        let selected = self.stage(exit.result_selector.as_ref(), result.clone())?;
        if self.error_output.is_none() {
            self.inspect(|inspection| &mut inspection.after_result_selector, &selected);
        }
        let placed = match &exit.result_path {
            Placement::Replace => selected,
            Placement::Discard => self.input.clone(),
            Placement::At(path) => path.insert(self.input, selected)?,
        };
        self.inspect(|inspection| &mut inspection.after_result_path, &placed);
        let output = self.stage(exit.output.as_ref(), placed)?;
        self.check_size(&output)?;
        let assigned = assigned.as_ref().and_then(Value::as_object).filter(|assigned| !assigned.is_empty());
        let variables = assigned.map(|assigned| self.assign(assigned)).transpose()?;
        Ok(Departure { output, assigned: assigned.cloned(), variables, next: exit.next })
    }

    fn assign(&self, assigned: &Object) -> Result<Bindings, Problem> {
        self.check_size(&assigned.clone().into())?;
        let variables = self.variables.with(assigned);
        if variables.size() > self.limits.variables {
            let (state, limit) = (self.state, self.limits.variables);
            let cause = format!("The state '{state}' made the variables of the execution larger than {limit} bytes.");
            return Err(Problem::TooLarge(Failure::new(Failure::DATA_LIMIT_EXCEEDED, cause)));
        }
        Ok(variables)
    }
}
