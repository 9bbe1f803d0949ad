//! Rules, as EventBridge has them: an event starts the target of every rule whose pattern it matches.

mod index;
mod pattern;
mod put_events;
mod status;

use std::sync::Arc;

use foldhash::HashMap;
pub use index::PatternIndex;
use jiff::Timestamp;
pub use pattern::Pattern;
use stepwell_engine::arn::Scope;
use stepwell_project::{Config, Problem};
use stepwell_query::{Str, Value};

use crate::target::{Reader, Target};

const DEFAULT_BUS: &str = "default";

pub(crate) struct Rules {
    buses: HashMap<Str, (PatternIndex, Vec<Arc<Target>>)>,
    /// Whether any could match an execution's change of status, which otherwise need not be stored.
    wants_status_changes: bool,
}

/// A bus is given by name or by ARN.
fn bus_name(bus: Option<&str>) -> &str {
    bus.map_or(DEFAULT_BUS, |bus| bus.split_once(":event-bus/").map_or(bus, |(_, name)| name))
}

impl Rules {
    pub(crate) fn read(config: &Config, targets: &mut Reader<'_>) -> Result<Self, Problem> {
        let (mut buses, mut wants_status_changes) = (HashMap::<Str, (Vec<_>, Vec<_>)>::default(), false);
        for rule in &config.rules {
            let (written, bus) = (rule.pattern.get_ref(), bus_name(rule.bus.as_deref()));
            let json = written.as_str().map_or_else(|| Ok(written.clone()), Value::parse);
            let json =
                json.map_err(|error| config.problem(&rule.pattern, format!("the pattern is not JSON: {error}")))?;
            let pattern = Pattern::parse(&json).map_err(|problem| config.problem(&rule.pattern, problem))?;
            wants_status_changes |= bus == DEFAULT_BUS && status::may_match(&pattern);
            let description = if bus == DEFAULT_BUS { json.to_string() } else { format!("{json} on {bus}") };
            let (patterns, bus_targets) = buses.entry(bus.into()).or_default();
            patterns.push(pattern);
            bus_targets.push(targets.read(rule.target(), "rule", description, None)?);
        }
        let buses = buses.into_iter().map(|(bus, (patterns, targets))| (bus, (PatternIndex::new(patterns), targets)));
        Ok(Self { buses: buses.collect(), wants_status_changes })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.buses.is_empty()
    }

    fn matching(&self, bus: &str, event: &Value) -> Vec<&Target> {
        let Some((index, targets)) = self.buses.get(bus) else { return Vec::new() };
        index.matching(event).into_iter().map(|position| &*targets[position]).collect()
    }
}

/// What EventBridge puts around an event's detail.
pub(crate) struct Envelope<'a> {
    pub(crate) id: &'a Str,
    pub(crate) source: &'a str,
    pub(crate) detail_type: &'a str,
    pub(crate) scope: &'a Scope,
    pub(crate) time: Timestamp,
    pub(crate) resources: Value,
}

impl Envelope<'_> {
    pub(crate) fn around(self, detail: Value) -> Value {
        Value::object([
            ("version", "0".into()),
            ("id", self.id.clone().into()),
            ("detail-type", self.detail_type.into()),
            ("source", self.source.into()),
            ("account", self.scope.account.clone().into()),
            ("time", format!("{:.0}", self.time).into()),
            ("region", self.scope.region.clone().into()),
            ("resources", self.resources),
            ("detail", detail),
        ])
    }
}
