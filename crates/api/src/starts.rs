//! Starting executions.

use stepwell_asl::Kind;
use stepwell_engine::{Description, Form, Refusal, Start};
use stepwell_query::{Str, uuid_of};

use crate::{
    Api, Caller, Error, Result,
    configuration::IncludedData,
    payload::refused_start,
    request::{ARN, NAME, Rule, structure},
    response::{Date, response},
};

const TRACE_HEADER: Rule = Rule::between(0, 256).matching(r"\p{ASCII}*", str::is_ascii);

/// AWS bills memory in steps of 64 MB, and reckons about 50 MB for an execution with little data.
const BILLED_MEGABYTES: u32 = 64;

structure! {
    struct StartExecution {
        state_machine_arn: Str = ARN,
        name: Option<Str> = NAME,
        input: Option<Str>,
        trace_header: Option<Str> = TRACE_HEADER,
        included_data: Option<IncludedData>,
    }
}

async fn prepare(api: &Api, caller: &Caller, request: StartExecution) -> Result<Start> {
    let input = request.input.unwrap_or_else(|| "{}".into());
    api.check_size("input", &input)?;
    // As in Step Functions Local, `#Name` picks a test case of the mock file, and a bare `#` none.
    let (arn, test_case) = request.state_machine_arn.split_once('#').unwrap_or((&request.state_machine_arn, ""));
    Ok(Start {
        entry: None,
        name: request.name,
        trace_header: caller.trace_header.clone().or(request.trace_header),
        test_case: (!test_case.is_empty()).then(|| test_case.into()),
        ..Start::new(api.catalog().resolve(caller.machine_arn(arn)?, &mut api.engine.random()).await?, input)
    })
}

response! {
    struct Started { execution_arn: Str, start_date: Date }
}

pub(crate) async fn start(api: &Api, caller: &Caller, request: StartExecution) -> Result<Started> {
    let start = prepare(api, caller, request).await?;
    let input = start.input.clone();
    let started = match &caller.invocation_id {
        Some(id) if start.target.revision.kind == Kind::Express => api.engine.start_express_once(start, id).await,
        Some(id) if start.name.is_none() => start_once(api, start, id).await,
        _ => api.engine.start(start).await,
    };
    let started = started.map_err(|refusal| refused_start(refusal, &input))?;
    Ok(Started { execution_arn: started.arn, start_date: Date(started.start_date) })
}

/// Names a Standard execution after the SDK's call, so that each retry of that call finds the same one.
async fn start_once(
    api: &Api,
    start: Start,
    invocation_id: &str,
) -> std::result::Result<stepwell_engine::Started, Refusal> {
    let named = Start { name: Some(uuid_of(invocation_id.as_bytes())), ..start.clone() };
    let arn = match api.engine.start(named).await {
        Err(Refusal::ExecutionAlreadyExists(arn)) => arn,
        result => return result,
    };
    // The execution has ended already, unless the client sends one id with different calls.
    let earlier = api.engine.describe(&arn).await?;
    if earlier.input_text() == start.input {
        Ok(stepwell_engine::Started { arn, start_date: earlier.start_date })
    } else {
        Box::pin(api.engine.start(start)).await
    }
}

response! {
    struct Finished { billing_details: Billing, ..description: Description }
}

#[derive(serde::Serialize)]
struct Billing {
    #[serde(rename = "billedMemoryUsedInMB")]
    megabytes: u32,
    #[serde(rename = "billedDurationInMilliseconds")]
    milliseconds: u64,
}

pub(crate) async fn start_sync(api: &Api, caller: &Caller, request: StartExecution) -> Result<Finished> {
    let included = request.included_data;
    let start = prepare(api, caller, request).await?;
    if start.target.revision.kind != Kind::Express {
        return Err(Error::type_not_supported());
    }
    let input = start.input.clone();
    let record = api.engine.run_express(start).await.map_err(|refusal| refused_start(refusal, &input))?;
    Ok(Finished {
        billing_details: Billing { megabytes: BILLED_MEGABYTES, milliseconds: record.billed_milliseconds() },
        description: api.describe(record, Form::StartSyncExecution, included),
    })
}
