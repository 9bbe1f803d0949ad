//! Schedules, as EventBridge Scheduler has them.
//!
//! One row holds a schedule's next firing. Every node tries to move it on in the same commit as the start, and the
//! row's guard lets only one of them.

mod timing;

use std::{iter, sync::Arc};

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use stepwell_engine::arn::Arn;
use stepwell_project::{Config, Missed, Problem, ScheduleConfig};
use stepwell_query::{Object, Str, Value};
use stepwell_store::{Space, Table};
pub use timing::Timing;

use crate::{
    Unavailable,
    launcher::{Launch, Launcher, RETRY_PAUSE},
    rules::Envelope,
    target::{Reader, Target},
    uuid_of,
};

/// By name, the expression and its next firing in milliseconds, if there is one. A changed expression starts afresh.
const SCHEDULES: Table<Str, (Str, Option<i64>)> = Table::new(Space::Schedules);

/// A firing that is later than this counts as missed.
const GRACE: SignedDuration = SignedDuration::from_mins(1);

pub(crate) struct Schedule {
    target: Arc<Target>,
    timing: Timing,
    missed: Missed,
}

impl Schedule {
    pub(crate) fn read(written: &ScheduleConfig, config: &Config, targets: &mut Reader<'_>) -> Result<Self, Problem> {
        let (expression, mut zone) = (&written.expression, TimeZone::UTC);
        let mut description = expression.get_ref().clone();
        if let Some(name) = &written.time_zone {
            let help = "use a name of the time zone database, such as \"Europe/Paris\"";
            zone = TimeZone::get(name.get_ref()).map_err(|error| config.problem(name, error).with_help(help))?;
            description = format!("{description} in {}", name.get_ref());
        }
        let timing =
            Timing::parse(expression.get_ref(), zone).map_err(|problem| config.problem(expression, problem))?;
        Ok(Self {
            target: targets.read(written.target(), "schedule", description, None)?,
            timing,
            missed: written.missed,
        })
    }

    pub(crate) async fn serve(self: Arc<Self>, launcher: Launcher) {
        loop {
            match self.advance(&launcher).await {
                Ok(true) | Err(Unavailable::Conflict) => tokio::task::yield_now().await,
                Ok(false) => return tracing::info!(trigger = %self.target.name(), "the schedule has no more firings"),
                Err(error) => {
                    tracing::warn!(trigger = %self.target.name(), "the schedule is held up: {error}");
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            }
        }
    }

    /// Waits for the next firing and makes it. Says whether there was one to wait for.
    async fn advance(&self, launcher: &Launcher) -> Result<bool, Unavailable> {
        let (engine, mut launch) = (&launcher.engine, Launch::default());
        let (name, description) = (self.target.name(), Str::from(self.target.summary.description.as_str()));
        let (row, unchanged) = launcher.store.watch(SCHEDULES, name).await?;
        let next = match row.filter(|(stored, _)| *stored == description) {
            None => self.timing.first(engine.now()),
            Some((_, due)) => {
                let Some(due) = due.and_then(|due| Timestamp::from_millisecond(due).ok()) else { return Ok(false) };
                engine.settings().clock.sleep_until(due).await;
                let firing = self.catch_up(due, engine.now());
                if self.missed == Missed::Skip && engine.now().duration_since(firing) > GRACE {
                    tracing::warn!(trigger = %name, "skipping the missed firings from {due} to {firing}");
                } else {
                    let id = uuid_of(&[name, &firing.to_string()]);
                    launcher.add(&self.target, &self.event(&id, firing), &id, &mut launch).await?;
                }
                self.timing.after(firing)
            }
        };
        launch.batch.require(unchanged);
        launch.batch.put(SCHEDULES, name, &(description, next.map(Timestamp::as_millisecond)));
        launcher.commit(launch).await.map(|()| true)
    }

    /// The firing to make `now`: `due`, unless that was missed and a later one was missed too.
    fn catch_up(&self, due: Timestamp, now: Timestamp) -> Timestamp {
        if self.missed == Missed::All || now.duration_since(due) <= GRACE {
            return due;
        }
        let past = iter::successors(Some(due), |last| self.timing.after(*last)).take_while(|time| *time <= now);
        let latest = past.last().unwrap_or(due);
        if latest > due {
            tracing::warn!(trigger = %self.target.name(), "passing over the missed firings from {due} until {latest}");
        }
        latest
    }

    fn event(&self, id: &Str, time: Timestamp) -> Value {
        let scope = &Arn::parse(&self.target.arn).map(|arn| arn.scope()).unwrap_or_default();
        let (partition, name) = (scope.partition(), self.target.name());
        let arn = format!("arn:{partition}:scheduler:{}:{}:schedule/default/{name}", scope.region, scope.account);
        let resources = vec![Value::from(arn)].into();
        Envelope { id, source: "aws.scheduler", detail_type: "Scheduled Event", scope, time, resources }
            .around(Object::default().into())
    }
}
