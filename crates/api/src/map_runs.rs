//! Describing, listing and updating Map Runs.

use stepwell_engine::{Counts, MapRun, MapRunUpdate, Status, arn::Arn};
use stepwell_interpreter::Tolerance;
use stepwell_query::Str;

use crate::{
    Api, Caller, Error, Result,
    page::{PAGE_SIZE, PAGE_TOKEN, Page},
    request::{ARN, LONG_ARN, Rule, structure},
    response::{Date, Empty, response},
};

/// The Map Run that a caller names.
pub(crate) async fn find(api: &Api, caller: &Caller, text: &Str) -> Result<MapRun> {
    let arn = Arn::parse(text)?;
    arn.name_as("mapRun")?;
    caller.check_scope(arn)?;
    Ok(api.engine.map_run(text).await?)
}

structure! {
    struct Describe { map_run_arn: Str = LONG_ARN }
}

response! {
    struct Description {
        map_run_arn: Str,
        execution_arn: Str,
        status: Status,
        start_date: Date,
        stop_date: Option<Date>,
        max_concurrency: u32,
        tolerated_failure_percentage: f64,
        tolerated_failure_count: u64,
        item_counts: Counts,
        execution_counts: Counts,
        redrive_count: u32,
        redrive_date: Option<Date>,
    }
}

pub(crate) async fn describe(api: &Api, caller: &Caller, request: Describe) -> Result<Description> {
    let run = find(api, caller, &request.map_run_arn).await?;
    Ok(Description {
        status: run.status(),
        map_run_arn: run.arn,
        execution_arn: run.execution_arn,
        start_date: Date(run.start_date),
        stop_date: run.stop_date.map(Date),
        max_concurrency: run.max_concurrency,
        tolerated_failure_percentage: run.tolerance.percentage.unwrap_or_default(),
        tolerated_failure_count: run.tolerance.count.unwrap_or_default(),
        item_counts: run.items,
        execution_counts: run.executions,
        redrive_count: run.redrive_count,
        redrive_date: run.redrive_date.map(Date),
    })
}

structure! {
    struct List { execution_arn: Str = ARN, max_results: Option<u32> = PAGE_SIZE, next_token: Option<Str> = PAGE_TOKEN }
}

response! {
    struct Listing { map_runs: Vec<Item>, next_token: Option<String> }
}

response! {
    struct Item {
        execution_arn: Str,
        map_run_arn: Str,
        state_machine_arn: Str,
        start_date: Date,
        stop_date: Option<Date>,
    }
}

pub(crate) async fn list(api: &Api, caller: &Caller, request: List) -> Result<Listing> {
    caller.execution_arn(&request.execution_arn)?;
    let page = Page::of(&["map runs", &request.execution_arn], request.max_results, request.next_token.as_ref())?;
    let (runs, next) = api.engine.map_runs(&request.execution_arn, page.position, page.size).await?;
    let items = runs.into_iter().map(|run| Item {
        state_machine_arn: run.machine_arn(),
        execution_arn: run.execution_arn,
        map_run_arn: run.arn,
        start_date: Date(run.start_date),
        stop_date: run.stop_date.map(Date),
    });
    Ok(Listing { map_runs: items.collect(), next_token: next.and_then(|position| page.token(&position)) })
}

structure! {
    struct Update {
        map_run_arn: Str = LONG_ARN,
        max_concurrency: Option<u32>,
        tolerated_failure_percentage: Option<f64> = Rule::between(0, 100),
        tolerated_failure_count: Option<u64>,
    }
}

pub(crate) async fn update(api: &Api, caller: &Caller, request: Update) -> Result<Empty> {
    let tolerance =
        Tolerance { count: request.tolerated_failure_count, percentage: request.tolerated_failure_percentage };
    let run = find(api, caller, &request.map_run_arn).await?;
    if request.max_concurrency.is_none() && tolerance == Tolerance::default() {
        let message = "Must provide a maxConcurrency, a toleratedFailurePercentage or a toleratedFailureCount";
        return Err(Error::validation(message).because("MISSING_REQUIRED_PARAMETER"));
    }
    api.engine.update_map_run(&run.arn, MapRunUpdate { max_concurrency: request.max_concurrency, tolerance }).await?;
    Ok(Empty {})
}
