//! Tasks that call Lambda, by a function's ARN or with `lambda:invoke`.

mod endpoint;
mod local;
mod metadata;
mod request;

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use http::{HeaderName, Response, StatusCode};
use stepwell_asl::Resource;
use stepwell_aws::{Action, Client, Error, JavaV1};
use stepwell_engine::{Call, Plan};
use stepwell_interpreter::Failure;
use stepwell_query::{Str, Value};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use self::request::{FunctionName, Invoke};
use crate::{exchange, functions::Function, headers::REQUEST_ID};

pub(crate) const CONNECTION_ERROR: &str = "Lambda.SdkClientException";
pub(crate) const FUNCTION_ERROR: HeaderName = HeaderName::from_static("x-amz-function-error");
const EXECUTED_VERSION: HeaderName = HeaderName::from_static("x-amz-executed-version");
const LOG_RESULT: HeaderName = HeaderName::from_static("x-amz-log-result");

const ERRORS: JavaV1 = JavaV1 { prefix: "Lambda", client: "AWSLambda", base: "AWSLambdaException" };

/// Serves a function from the local ones if it is among them, and otherwise through Lambda's Invoke API.
pub(crate) struct Lambda {
    pub(crate) functions: BTreeMap<String, Arc<Function>>,
    /// The local invocations as events that are under way.
    pub(crate) events: TaskTracker,
    pub(crate) aws: Arc<Client>,
    /// Bounds the calls to the Invoke API.
    pub(crate) permits: Arc<Semaphore>,
}

impl Lambda {
    pub(crate) fn plan(&self, call: &Call) -> Plan {
        let (permits, idempotent) = match FunctionName::of(call).and_then(|name| self.functions.get(name.name)) {
            Some(function) => (&function.permits, function.idempotent),
            None => (&self.permits, false),
        };
        Plan { permits: Some(Arc::clone(permits)), idempotent, stands_in: false }
    }

    pub(crate) async fn perform(&self, call: &Call) -> Result<Value, Failure> {
        let invoke = Invoke::of(call)?;
        let name = invoke.function.name;
        let response = match self.functions.get(name) {
            Some(function) => local::invoke(function, call, invoke, &self.events).await?,
            None => endpoint::invoke(&self.aws, call, &invoke).await.map_err(|error| match error {
                Error::NotServed { .. } => self.unserved(name),
                error => failure(&error),
            })?,
        };
        let payload = payload(&response)?;
        Ok(match call.resource {
            Resource::Function { .. } => payload,
            _ => metadata::result(&response, payload),
        })
    }

    /// Whether `call` names a local function.
    pub(crate) fn is_local(&self, call: &Call) -> bool {
        FunctionName::of(call).is_some_and(|name| self.functions.contains_key(name.name))
    }

    /// `aws-sdk:lambda:invoke` of a local function. Both payloads are text, and the function's error is a result.
    pub(crate) async fn perform_sdk(&self, call: &Call) -> Result<Value, Failure> {
        let invoke = Invoke::of(call)?;
        let function = self.functions.get(invoke.function.name).ok_or_else(|| self.unserved(invoke.function.name))?;
        if let Some(Err(error)) = call.input.get("Payload").and_then(Value::as_str).map(Value::parse_lazily) {
            let message = format!("Could not parse request body into json: {error}");
            return Err(service_error(StatusCode::BAD_REQUEST, "InvalidRequestContentException", &message));
        }
        let response = local::invoke(function, call, invoke, &self.events).await?;
        Action::named("lambda", "invoke").and_then(|action| action.decode(&response)).map_err(|error| failure(&error))
    }

    fn unserved(&self, name: &str) -> Failure {
        let nearest = stepwell_asl::nearest(name, self.functions.keys().map(String::as_str));
        let hint = nearest.map(|nearest| format!(" (did you mean '{nearest}'?)")).unwrap_or_default();
        Failure::runtime(format!(
            "Nothing serves the Lambda function '{name}'{hint}. Add [functions.{name}] to stepwell.toml to run it \
             here, mock this task with --mocks, pass --aws-endpoint URL to call an emulator, or pass --aws to call \
             real AWS."
        ))
    }
}

/// The function's result, or its error as Step Functions reports it.
fn payload(response: &Response<Bytes>) -> Result<Value, Failure> {
    let body = response.body();
    if !response.headers().contains_key(FUNCTION_ERROR) {
        return if body.is_empty() { Ok(Value::Null) } else { exchange::json_or_text(body) };
    }
    let text = String::from_utf8_lossy(body);
    Err(match Value::parse(&text).as_ref().ok().and_then(|error| error.get("errorType")?.as_str()) {
        Some(name) if !name.is_empty() => Failure::new(name, text.as_ref()),
        _ => Failure::new(
            "Lambda.Unknown",
            format!(
                "The cause could not be determined because Lambda did not return an error type. Returned payload: \
                 {text}"
            ),
        ),
    })
}

pub(crate) fn failure(error: &Error) -> Failure {
    let (name, cause) = error.optimized(&ERRORS);
    Failure::new(name, cause)
}

/// The failure for an error that we give in Lambda's place.
pub(crate) fn service_error(status: StatusCode, code: &str, message: &str) -> Failure {
    failure(&Error::in_place_of("lambda", status, code, message, &new_request_id()))
}

fn new_request_id() -> Str {
    stepwell_query::random_uuid(&mut fastrand::Rng::new())
}
