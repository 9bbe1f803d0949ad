//! The triggers of one reading of the configuration.

use std::sync::Arc;

use foldhash::HashMap;
use stepwell_engine::{Engine, arn::Scope};
use stepwell_project::{Config, Problem};
use stepwell_query::Str;

use crate::{
    routes::{self, Route},
    rules::Rules,
    schedules::Schedule,
    target::{Reader, Target},
    topics::Topic,
};

/// The triggers that a configuration declares, ready to be served.
pub struct TriggerSet {
    pub(crate) routes: Vec<Arc<Route>>,
    pub(crate) rules: Rules,
    pub(crate) schedules: Vec<Arc<Schedule>>,
    pub(crate) topics: Vec<Arc<Topic>>,
    /// Those of routes, rules, schedules and topics, each in the order of the file.
    pub(crate) targets: Vec<Arc<Target>>,
    pub(crate) by_name: HashMap<Str, Arc<Target>>,
}

impl TriggerSet {
    /// Checks all that can be checked without the store. A target given by name is in `scope`.
    pub async fn read(config: &Config, scope: &Scope) -> Result<Self, Problem> {
        let mut reader = Reader::new(config, scope);
        let routes = routes::read(config, &mut reader).await?;
        let rules = Rules::read(config, &mut reader)?;
        let (mut schedules, mut topics) = (Vec::new(), Vec::new());
        for schedule in &config.schedules {
            schedules.push(Arc::new(Schedule::read(schedule, config, &mut reader)?));
        }
        for topic in &config.topics {
            topics.push(Arc::new(Topic::read(topic, config, &mut reader).await?));
        }
        let Reader { targets, by_name, .. } = reader;
        Ok(Self { routes, rules, schedules, topics, targets, by_name })
    }

    /// Checks that every target exists.
    pub(crate) async fn check(&self, engine: &Engine) -> Result<(), Problem> {
        for target in &self.targets {
            target.check(engine).await?;
        }
        Ok(())
    }
}
