//! What a Task asks of Lambda.

use http::StatusCode;
use stepwell_asl::Resource;
use stepwell_engine::Call;
use stepwell_interpreter::Failure;
use stepwell_query::Value;

use super::service_error;

/// A name, a partial ARN or an ARN, each perhaps with a version or alias after it.
#[derive(Clone, Copy)]
pub(super) struct FunctionName<'a> {
    pub(super) text: &'a str,
    pub(super) name: &'a str,
    pub(super) qualifier: Option<&'a str>,
}

impl<'a> FunctionName<'a> {
    pub(super) fn of(call: &'a Call) -> Option<Self> {
        let text = match &call.resource {
            Resource::Function { arn } => arn.as_str(),
            _ => call.input.get("FunctionName")?.as_str()?,
        };
        let qualified = text.split_once(":function:").map_or(text, |(_, qualified)| qualified);
        let (name, qualifier) = qualified.split_once(':').map_or((qualified, None), |(name, rest)| (name, Some(rest)));
        let is_plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.$".contains(&byte))
        };
        (is_plain(name) && qualifier.is_none_or(is_plain)).then_some(Self { text, name, qualifier })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InvocationType {
    RequestResponse,
    Event,
    DryRun,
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
        let is_bare = matches!(call.resource, Resource::Function { .. });
        let parameter = |name| call.input.get(name).filter(|value| !is_bare && !value.is_null());
        let invalid = |name, constraint| {
            let value = parameter(name).cloned().unwrap_or_else(|| call.resource.arn().clone().into());
            let message = format!(
                "1 validation error detected: Value {value} at '{name}' failed to satisfy constraint: Member must \
                 {constraint}"
            );
            service_error(StatusCode::BAD_REQUEST, "ValidationException", &message)
        };
        let text = |name| parameter(name).map(|value| value.as_str().ok_or_else(|| invalid(name, "be a string")));

        let kind = match text("InvocationType").transpose()? {
            None | Some("RequestResponse") => InvocationType::RequestResponse,
            Some("Event") => InvocationType::Event,
            Some("DryRun") => InvocationType::DryRun,
            Some(_) => {
                return Err(invalid("InvocationType", "satisfy enum value set: [Event, RequestResponse, DryRun]"));
            }
        };
        let log_tail = match text("LogType").transpose()? {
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
            function: FunctionName::of(call).ok_or_else(|| invalid("FunctionName", "be a function's name or ARN"))?,
            qualifier: text("Qualifier").transpose()?,
            kind,
            log_tail,
            client_context: text("ClientContext").transpose()?,
            tenant_id: text("TenantId").transpose()?,
            durable_execution_name: text("DurableExecutionName").transpose()?,
            payload,
        })
    }
}
