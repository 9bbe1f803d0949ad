//! Lambda's Invoke API, at an endpoint or at AWS.

use bytes::Bytes;
use http::{Request, Response, header, header::HeaderValue};
use stepwell_aws::{Client, Error, escape};
use stepwell_engine::Call;

use super::request::{InvocationType, Invoke};
use crate::router::caller;

pub(super) async fn invoke(aws: &Client, call: &Call, invoke: &Invoke<'_>) -> Result<Response<Bytes>, Error> {
    let mut target = format!("/2015-03-31/functions/{}/invocations", escape(invoke.function.text));
    if let Some(qualifier) = invoke.qualifier {
        target = format!("{target}?Qualifier={}", escape(qualifier));
    }
    let kind = match invoke.kind {
        InvocationType::RequestResponse => None,
        InvocationType::Event => Some("Event"),
        InvocationType::DryRun => Some("DryRun"),
    };
    let options = [
        ("x-amz-invocation-type", kind),
        ("x-amz-log-type", invoke.log_tail.then_some("Tail")),
        ("x-amz-client-context", invoke.client_context),
        ("x-amz-tenant-id", invoke.tenant_id),
        ("x-amz-durable-execution-name", invoke.durable_execution_name),
    ];
    let mut request = Request::post(target).header(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for (name, value) in options {
        if let Some(value) = value {
            request = request.header(name, value);
        }
    }
    let request = request.body(Bytes::from_owner(invoke.payload.to_text()));
    let request = request.map_err(|error| Error::Invalid(format!("The Lambda request is not valid: {error}")))?;
    aws.send(&caller(call), "lambda", request).await
}
