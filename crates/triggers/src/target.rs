//! What every kind of trigger has: a name, a machine to start, and a way to shape the input.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use stepwell_engine::{
    Engine, Refusal, Start,
    arn::{self, MachineArn, Scope},
    catalog,
};
use stepwell_project::{Config, Problem, TargetConfig};
use stepwell_query::{Str, Value, jsonata::Expression};

use crate::{
    Unavailable,
    input::{self, Shape},
    uuid_of,
};

/// An execution's name has 80 characters, of which `_` and a UUID take 37.
const MAX_NAME: usize = 43;

/// A trigger, as people see it.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// What the names of its executions start with.
    pub name: Str,
    /// `route`, `rule`, `schedule` or `topic`.
    pub kind: &'static str,
    /// When it fires, in one line.
    pub description: String,
    /// The name of the machine that it starts.
    pub machine: Str,
}

pub(crate) struct Target {
    pub(crate) summary: Summary,
    pub(crate) arn: Str,
    filter: Option<Expression>,
    shape: Shape,
    /// Where the machine is named.
    place: Problem,
}

/// Why a start cannot be made.
pub(crate) enum Obstacle {
    /// The event does not make a valid input.
    Input(String),
    /// The machine, version or alias is not there.
    Machine(String),
    Unavailable(Unavailable),
}

impl From<Refusal> for Obstacle {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Throttled | Refusal::Unavailable(_) => Self::Unavailable(refusal.into()),
            _ => Self::Input(refusal.to_string()),
        }
    }
}

impl Target {
    pub(crate) fn name(&self) -> &Str {
        &self.summary.name
    }

    /// `id` is a UUID.
    pub(crate) fn execution_name(&self, id: &str) -> Str {
        format!("{}_{id}", self.name()).into()
    }

    pub(crate) async fn check(&self, engine: &Engine) -> Result<(), Problem> {
        let Err(error) = self.resolve(engine).await else { return Ok(()) };
        let help = "declare it under [state_machines], or create it before adding the trigger";
        let help = matches!(error, catalog::Error::NoMachine(_)).then(|| help.to_owned());
        Err(Problem { message: error.to_string(), help, ..self.place.clone() })
    }

    async fn resolve(&self, engine: &Engine) -> catalog::Result<catalog::Target> {
        engine.catalog().resolve(MachineArn::parse(&self.arn)?, &mut engine.random()).await
    }

    /// Whether `event` passes the filter, if there is one.
    pub(crate) async fn wants(&self, engine: &Engine, event: &Value) -> Result<bool, Obstacle> {
        let Some(filter) = &self.filter else { return Ok(true) };
        let verdict = engine.evaluate(filter.may_be_slow(), || input::evaluate(filter, event, engine)).await;
        match verdict.map_err(Obstacle::Input)? {
            None => Ok(false),
            Some(Value::Bool(verdict)) => Ok(verdict),
            Some(other) => Err(Obstacle::Input(format!("the filter gave a {}, and not true or false", other.kind()))),
        }
    }

    /// The start for `event`. `id` is a UUID, which goes into the execution's name.
    pub(crate) async fn start(&self, engine: &Engine, event: &Value, id: &str) -> Result<Start, Obstacle> {
        let limit = engine.settings().options.limits.payload;
        let input = engine.evaluate(self.shape.may_be_slow(), || self.shape.apply(event, self.name(), engine)).await;
        let input = input.map_err(Obstacle::Input)?;
        if input.size() > limit {
            return Err(Obstacle::Input(format!(
                "the input is {} bytes of JSON, and the limit is {limit}",
                input.size()
            )));
        }
        let target = self.resolve(engine).await.map_err(|error| match error {
            catalog::Error::Store(error) => Obstacle::Unavailable(error.into()),
            _ => Obstacle::Machine(error.to_string()),
        })?;
        Ok(Start { name: Some(self.execution_name(id)), ..Start::new(target, input.to_text()) })
    }
}

/// Reads the targets of a configuration, and sees that their names differ.
pub(crate) struct Reader<'a> {
    config: &'a Config,
    scope: &'a Scope,
    pub(crate) targets: Vec<Arc<Target>>,
    pub(crate) by_name: HashMap<Str, Arc<Target>>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(config: &'a Config, scope: &'a Scope) -> Self {
        Self { config, scope, targets: Vec::new(), by_name: HashMap::default() }
    }

    pub(crate) fn read(
        &mut self,
        written: TargetConfig<'_>,
        kind: &'static str,
        description: String,
        filter: Option<Expression>,
    ) -> Result<Arc<Target>, Problem> {
        let (config, machine) = (self.config, written.state_machine);
        let arn = self.scope.machine_arn_of(machine.get_ref());
        let machine_name = MachineArn::parse(&arn).map_err(|error| config.problem(machine, error))?.name.into();
        let name = match written.name {
            Some(name) if arn::is_valid_name(name.get_ref()) && name.get_ref().len() <= MAX_NAME => {
                name.get_ref().as_str().into()
            }
            Some(name) => {
                let problem = format!("a trigger's name is that of an execution, of at most {MAX_NAME} characters");
                return Err(config.problem(name, problem).with_help("use letters, digits, `-` and `_`"));
            }
            // The store knows a trigger by its name, which must therefore outlast a reordering of the file.
            None => Str::from(format!("{kind}-{}", &uuid_of(&[&description, machine.get_ref()])[..8])),
        };
        if self.by_name.contains_key(&name) {
            let problem = config.problem(written.name.unwrap_or(machine), format!("another trigger is also `{name}`"));
            return Err(problem.with_help("give each a `name` of its own"));
        }
        let summary = Summary { name: name.clone(), kind, description, machine: machine_name };
        let (shape, place) = (Shape::read(written, config)?, config.problem(machine, ""));
        let target = Arc::new(Target { summary, arn, filter, shape, place });
        self.targets.push(Arc::clone(&target));
        self.by_name.insert(name, Arc::clone(&target));
        Ok(target)
    }
}
