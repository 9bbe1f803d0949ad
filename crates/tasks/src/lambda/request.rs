//! What a Task asks of Lambda.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::StatusCode;
use stepwell_asl::Resource;
use stepwell_engine::Call;
use stepwell_interpreter::Failure;
use stepwell_models::arn::FunctionName;
use stepwell_query::Value;

use super::service_error;

/// The function that `call` names, if it names one.
pub(super) fn function_name(call: &Call) -> Option<FunctionName<'_>> {
    match &call.resource {
        Resource::Function { arn } => FunctionName::parse(arn),
        _ => FunctionName::parse(call.input.get_str("FunctionName")?),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InvocationType {
    RequestResponse,
    Event,
    DryRun,
}

/// Whether `call` lasts as long as its function runs. An `Event` is only queued, and a `DryRun` runs nothing.
pub(super) fn waits_for_function(call: &Call) -> bool {
    matches!(call.resource, Resource::Function { .. })
        || !matches!(call.input.get_str("InvocationType"), Some("Event" | "DryRun"))
}

/// A `ClientContext` whose `custom` member has the attempt's id.
pub(super) fn context_with_attempt_id(call: &Call) -> String {
    let custom = Value::object([("attemptId", call.attempt_id().into())]);
    BASE64_STANDARD.encode(Value::object([("custom", custom)]).to_text())
}

/// The parameters of Lambda's Invoke action.
pub(super) struct Invoke<'a> {
    pub(super) function: FunctionName<'a>,
    pub(super) qualifier: Option<&'a str>,
    pub(super) kind: InvocationType,
    pub(super) log_tail: bool,
    /// JSON in base64.
    pub(super) client_context: Option<&'a str>,
    pub(super) tenant_id: Option<&'a str>,
    pub(super) durable_execution_name: Option<&'a str>,
    pub(super) payload: Value,
}

impl<'a> Invoke<'a> {
    pub(super) fn of(call: &'a Call) -> Result<Self, Failure> {
        // A Task whose resource is a function's ARN has no parameters: all of its input is the payload.
        let is_bare = matches!(call.resource, Resource::Function { .. });
        let parameter = |name| if is_bare { None } else { call.input.get(name).filter(|value| !value.is_null()) };
        let invalid = |name, constraint| {
            let value = parameter(name).cloned().unwrap_or_else(|| call.resource.arn().clone().into());
            let message = format!(
                "1 validation error detected: Value {value} at '{name}' failed to satisfy constraint: Member must \
                 {constraint}"
            );
            service_error(StatusCode::BAD_REQUEST, "ValidationException", &message)
        };
        let text = |name| match parameter(name) {
            Some(value) => value.as_str().map(Some).ok_or_else(|| invalid(name, "be a string")),
            None => Ok(None),
        };

        let kind = match text("InvocationType")? {
            None | Some("RequestResponse") => InvocationType::RequestResponse,
            Some("Event") => InvocationType::Event,
            Some("DryRun") => InvocationType::DryRun,
            Some(_) => {
                return Err(invalid("InvocationType", "satisfy enum value set: [Event, RequestResponse, DryRun]"));
            }
        };
        let log_tail = match text("LogType")? {
            None | Some("None") => false,
            Some("Tail") => true,
            Some(_) => return Err(invalid("LogType", "satisfy enum value set: [None, Tail]")),
        };
        let payload = match parameter("Payload") {
            _ if is_bare => call.input.clone(),
            // Lambda hands an empty payload to the function as an empty object.
            None => Value::Object(Default::default()),
            // A string is the payload's JSON text, if it can be.
            Some(string @ Value::String(text)) => Value::parse(text).unwrap_or_else(|_| string.clone()),
            Some(payload) => payload.clone(),
        };
        Ok(Self {
            function: function_name(call).ok_or_else(|| invalid("FunctionName", "be a function's name or ARN"))?,
            qualifier: text("Qualifier")?,
            kind,
            log_tail,
            client_context: text("ClientContext")?,
            tenant_id: text("TenantId")?,
            durable_execution_name: text("DurableExecutionName")?,
            payload,
        })
    }
}
