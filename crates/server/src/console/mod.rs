//! The web console: its files, and the few actions that it needs beyond AWS's API.
//!
//! The files are public and hold no data. An action is `POST /` with `X-Amz-Target: StepwellConsole.<Action>`, and
//! needs an access key whenever the API does.

mod definitions;
mod executions;
mod express;
mod files;
mod test_case;
mod triggers;

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    response::Response,
    routing::{MethodRouter, get, post},
};
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::json;
use stepwell_engine::{Engine, Observer, arn::Scope};
use stepwell_triggers::Triggers;

use self::express::RecentExpress;
use crate::{refusal::Refusal, wire};

/// The console of one server. Give the engine its [`Console::observer`], then make it one of the [`Services`].
///
/// [`Services`]: crate::Services
#[derive(Default)]
pub struct Console {
    express: Arc<RecentExpress>,
}

impl Console {
    /// What remembers recent Express executions, of which the store keeps nothing.
    pub fn observer(&self) -> Arc<dyn Observer> {
        self.express.clone()
    }

    /// Answers the console's actions. `home` is the server's account and default region.
    pub(crate) fn actions(self, engine: Engine, home: Scope, triggers: Triggers) -> MethodRouter {
        post(answer).with_state(Arc::new(Actions { engine, home, triggers, express: self.express }))
    }
}

pub(crate) fn files() -> Router {
    Router::new().route("/", get(files::page)).route("/console/{name}", get(files::asset))
}

struct Actions {
    engine: Engine,
    home: Scope,
    triggers: Triggers,
    express: Arc<RecentExpress>,
}

/// Why an action failed. The console only ever shows the message.
struct Problem(String);

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

type Answer = Result<serde_json::Value, Problem>;

async fn answer(State(actions): State<Arc<Actions>>, headers: HeaderMap, body: Bytes) -> Response {
    let target = headers.get(wire::TARGET).and_then(|target| target.to_str().ok());
    let Some(action) = target.and_then(|target| target.strip_prefix("StepwellConsole.")) else {
        return wire::refuse(&Refusal::UnknownOperation);
    };
    let (status, body) = match actions.call(action, &body).await {
        Ok(body) => (StatusCode::OK, body),
        Err(Problem(message)) => (StatusCode::BAD_REQUEST, json!({"__type": "ConsoleError", "message": message})),
    };
    wire::reply(status, "application/json", body.to_string().into_bytes())
}

impl Actions {
    async fn call(&self, action: &str, body: &[u8]) -> Answer {
        match action {
            "GetSession" => Ok(json!({"account": self.home.account, "region": self.home.region})),
            "CountExecutions" => self.count_executions(read(body)?).await,
            "ListTestCases" => self.list_test_cases(read(body)?),
            "ListTriggers" => self.list_triggers(read(body)?).await,
            "DiscardStart" => self.discard_start(read(body)?).await,
            "GetOrigin" => self.get_origin(read(body)?).await,
            "ExportTestCase" => self.export_test_case(read(body)?).await,
            "ListOpenTasks" => self.list_open_tasks(read(body)?).await,
            "ListExpressExecutions" => self.list_express_executions(read(body)?).await,
            "DescribeExpressExecution" => self.describe_express_execution(read(body)?).await,
            "Diagnose" => compute(definitions::diagnose, body).await,
            "ReadYaml" => compute(definitions::read_yaml, body).await,
            "ConvertToJsonata" => compute(definitions::convert_to_jsonata, body).await,
            "SearchActions" => compute(definitions::search_actions, body).await,
            _ => Err(Problem(format!("This server's console has no action '{action}'. Reload the page."))),
        }
    }
}

fn read<R: DeserializeOwned>(body: &[u8]) -> Result<R, Problem> {
    Ok(serde_json::from_slice(body)?)
}

/// Runs an action that only computes away from the threads that drive executions.
async fn compute<R: DeserializeOwned + Send + 'static>(action: fn(R) -> Answer, body: &[u8]) -> Answer {
    let request = read(body)?;
    tokio::task::spawn_blocking(move || action(request)).await?
}
