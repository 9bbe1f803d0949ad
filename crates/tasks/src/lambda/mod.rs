//! Tasks that call Lambda, by a function's ARN or with `lambda:invoke`.

mod endpoint;
mod local;
mod metadata;
mod queues;
mod request;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderName, Response, StatusCode};
use stepwell_asl::Resource;
use stepwell_aws::{Action, Client, Error};
use stepwell_engine::{Call, Plan};
use stepwell_functions::{EventQueue, FUNCTION_ERROR, Functions};
use stepwell_interpreter::Failure;
use stepwell_models::JavaV1;
use stepwell_query::{Str, Value};

pub(crate) use self::queues::Queues;
use self::request::{Invoke, context_with_attempt_id, function_name, waits_for_function};
use crate::{exchange, headers::REQUEST_ID};

pub(crate) const CONNECTION_ERROR: &str = "Lambda.SdkClientException";
const EXECUTED_VERSION: HeaderName = HeaderName::from_static("x-amz-executed-version");
const LOG_RESULT: HeaderName = HeaderName::from_static("x-amz-log-result");

/// How long the Invoke API may take to answer: the 15 minutes that a function may run, and one more.
const REPLY_TIMEOUT: Duration = Duration::from_mins(16);

const ERRORS: JavaV1 = JavaV1 { prefix: "Lambda", client: "AWSLambda", base: "AWSLambdaException" };

/// Serves a function from the local ones if it is among them, and otherwise through Lambda's Invoke API.
pub(crate) struct Lambda {
    pub(crate) functions: Functions,
    pub(crate) events: Arc<EventQueue>,
    pub(crate) aws: Arc<Client>,
    /// Bounds the calls to the Invoke API.
    pub(crate) queues: Queues,
}

impl Lambda {
    pub(crate) fn plan(&self, call: &Call) -> Plan {
        let name = function_name(call).map_or("", |function| function.name);
        match self.functions.get(name) {
            Some(function) => Plan {
                permits: waits_for_function(call).then(|| Arc::clone(function.slots())),
                idempotent: function.is_idempotent(),
                ..Plan::default()
            },
            None => Plan { permits: Some(self.queues.of(name)), ..Plan::default() },
        }
    }

    /// A remote function that `may_be_repeated` after a crash is told the attempt's id, to deduplicate on.
    pub(crate) async fn perform(&self, call: &Call, may_be_repeated: bool) -> Result<Value, Failure> {
        let invoke = Invoke::of(call)?;
        let response = match self.functions.get(invoke.function.name) {
            // Boxed, so that a remote call does not pay for moving this future about.
            Some(function) => Box::pin(local::invoke(function, call, invoke, &self.events)).await?,
            None => {
                let own_context = may_be_repeated.then(|| context_with_attempt_id(call));
                let client_context = invoke.client_context.or(own_context.as_deref());
                self.invoke_endpoint(call, &Invoke { client_context, ..invoke }).await?
            }
        };
        let payload = payload(&response)?;
        Ok(match call.resource {
            Resource::Function { .. } => payload,
            _ => metadata::result(&response, payload),
        })
    }

    async fn invoke_endpoint(&self, call: &Call, invoke: &Invoke<'_>) -> Result<Response<Bytes>, Failure> {
        match tokio::time::timeout(REPLY_TIMEOUT, endpoint::invoke(&self.aws, call, invoke)).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(Error::NotServed { .. })) => Err(self.unserved(invoke.function.name)),
            Ok(Err(error)) => Err(failure(&error)),
            Err(_) => {
                let cause = "Client execution did not complete before the specified timeout configuration.";
                Err(Failure::new("Lambda.ClientExecutionTimeoutException", cause))
            }
        }
    }

    /// Whether `call` names a local function.
    pub(crate) fn is_local(&self, call: &Call) -> bool {
        function_name(call).is_some_and(|name| self.functions.get(name.name).is_some())
    }

    /// `aws-sdk:lambda:invoke` of a local function. Both payloads are text, and the function's error is a result.
    pub(crate) async fn perform_sdk(&self, call: &Call) -> Result<Value, Failure> {
        let invoke = Invoke::of(call)?;
        let function = self.functions.get(invoke.function.name).ok_or_else(|| self.unserved(invoke.function.name))?;
        if let Some(Err(error)) = call.input.get_str("Payload").map(Value::parse_lazily) {
            let message = format!("Could not parse request body into json: {error}");
            return Err(service_error(StatusCode::BAD_REQUEST, "InvalidRequestContentException", &message));
        }
        let response = local::invoke(function, call, invoke, &self.events).await?;
        Action::named("lambda", "invoke").and_then(|action| action.decode(&response)).map_err(|error| failure(&error))
    }

    fn unserved(&self, name: &str) -> Failure {
        let nearest = stepwell_asl::nearest(name, self.functions.names());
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
    let error = Value::parse(&text).unwrap_or(Value::Null);
    match error.get_str("errorType") {
        Some(name) if !name.is_empty() => Err(Failure::new(name, text.as_ref())),
        _ => {
            let cause = "The cause could not be determined because Lambda did not return an error type.";
            Err(Failure::new("Lambda.Unknown", format!("{cause} Returned payload: {text}")))
        }
    }
}

fn failure(error: &Error) -> Failure {
    let (name, cause) = error.optimized(&ERRORS);
    Failure::new(name, cause)
}

/// Why Lambda would refuse the parameters of `lambda:invoke`.
pub(crate) fn refusal_of(call: &Call) -> Option<String> {
    let cause = Invoke::of(call).err()?.cause?;
    cause.split(" (Service: ").next().map(str::to_owned)
}

/// The failure for an error that we give in Lambda's place.
fn service_error(status: StatusCode, code: &str, message: &str) -> Failure {
    failure(&Error::in_place_of("lambda", status, code, message, &new_request_id()))
}

fn new_request_id() -> Str {
    stepwell_query::random_uuid(&mut fastrand::Rng::new())
}
