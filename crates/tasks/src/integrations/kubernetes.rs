//! `eks:call` and `eks:runJob`, which speak to a cluster's Kubernetes API.

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use stepwell_aws::{Cluster, escape};
use stepwell_interpreter::Failure;
use stepwell_query::{Object, Value};

use super::job::{Progress, Setback};
use super::{Task, web};
use crate::{exchange::json_or_text, router::caller};

pub(super) async fn call(task: Task<'_>) -> Result<Value, Failure> {
    let (path, query, body) =
        (task.required_text("Path")?, task.parameter("QueryParameters"), task.parameter("RequestBody"));
    let request = web::request(task, web::method(task)?, path, query, body)?;
    web::result(task, &send(task, request).await.map_err(Setback::into_failure)?)
}

pub(super) async fn run_job(task: Task<'_>) -> Result<Value, Failure> {
    let job = task.parameter("Job").ok_or_else(|| task.missing("Job"))?;
    let request =
        web::request(task, Method::POST, &format!("apis/batch/v1/{}/jobs", namespace(task)?), None, Some(job))?;
    json_or_text(send(task, request).await.map_err(Setback::into_failure)?.body())
}

pub(super) async fn poll(task: Task<'_>, submitted: &Value) -> Result<Progress, Setback> {
    let job = json_or_text(&get(task, &job_path(task, submitted)?, None).await?)?;
    let holds = |kind| {
        let mut conditions = items(&job, "status", "conditions").iter();
        conditions.any(|condition| text(condition, "type") == kind && text(condition, "status") == "True")
    };
    let ending = match (holds("Complete"), holds("Failed")) {
        (true, _) => Progress::Succeeded,
        (_, true) => Progress::Failed,
        _ => return Ok(Progress::Running),
    };
    Ok(ending(match job.as_object().filter(|_| log_option(task, "RetrieveLogs") == Some(&true.into())) {
        Some(members) => members.with("logs", logs(task, name(&job)).await.unwrap_or_else(described)).into(),
        None => job,
    }))
}

pub(super) async fn cancel(task: Task<'_>, submitted: &Value) -> Result<(), Setback> {
    // By default Kubernetes would leave the job's pods running.
    let options = Value::object([("propagationPolicy", "Background".into())]);
    send(task, web::request(task, Method::DELETE, &job_path(task, submitted)?, None, Some(&options))?).await.map(drop)
}

/// `{pods: {POD: {containers: {CONTAINER: {log}}}}}`. Logs are best effort: a failure takes the place of what it hid.
async fn logs(task: Task<'_>, job: &str) -> Result<Value, Setback> {
    let selector = Value::object([("labelSelector", vec![format!("job-name={job}").into()].into())]);
    let path = format!("api/v1/{}/pods", namespace(task)?);
    let list = json_or_text(&get(task, &path, Some(&selector)).await?)?;
    let parameters = log_option(task, "LogParameters").and_then(Value::as_object).cloned().unwrap_or_default();
    let mut pods = Vec::new();
    for pod in list.get("items").and_then(Value::as_array).into_iter().flatten() {
        let mut containers = Vec::new();
        for container in items(pod, "spec", "containers").iter().map(|container| text(container, "name")) {
            let log = log(task, &format!("{path}/{}/log", escape(name(pod))), &parameters, container).await;
            containers.push((container, log.unwrap_or_else(described)));
        }
        pods.push((name(pod), Value::object([("containers", Value::object(containers))])));
    }
    Ok(Value::object([("pods", Value::object(pods))]))
}

async fn log(task: Task<'_>, path: &str, parameters: &Object, container: &str) -> Result<Value, Setback> {
    let query = parameters.with("container", vec![container.into()].into()).into();
    let is_raw = log_option(task, "RawLogs") == Some(&true.into());
    let log = get(task, path, Some(&query)).await?;
    let log = if is_raw { String::from_utf8_lossy(&log).as_ref().into() } else { json_or_text(&log)? };
    Ok(Value::object([("log", log)]))
}

fn described(setback: Setback) -> Value {
    let Failure { error, cause } = setback.into_failure();
    Value::object([("error", error.into()), ("cause", cause.into())])
}

async fn get(task: Task<'_>, path: &str, query: Option<&Value>) -> Result<Bytes, Setback> {
    Ok(send(task, web::request(task, Method::GET, path, query, None)?).await?.into_body())
}

async fn send(task: Task<'_>, request: Request<Bytes>) -> Result<Response<Bytes>, Setback> {
    let cluster = Cluster {
        name: task.required_text("ClusterName")?,
        endpoint: task.required_text("Endpoint")?,
        certificate_authority: task.required_text("CertificateAuthority")?,
    };
    let response = task.aws.kubernetes(&caller(task.call), cluster, request).await;
    let response = response.map_err(|error| Setback::of(task, &error))?;
    let is_outage = response.status().is_server_error() || response.status() == StatusCode::TOO_MANY_REQUESTS;
    web::check(task, &response).map_err(if is_outage { Setback::Outage } else { Setback::Refusal })?;
    Ok(response)
}

fn namespace(task: Task<'_>) -> Result<String, Failure> {
    Ok(format!("namespaces/{}", escape(task.text("Namespace")?.unwrap_or("default"))))
}

fn job_path(task: Task<'_>, job: &Value) -> Result<String, Failure> {
    // Without a name the path would be that of every job in the namespace.
    let name = Some(name(job)).filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| Failure::new(Failure::TASK_FAILED, format!("The job has no name: {job}")))?;
    Ok(format!("apis/batch/v1/{}/jobs/{}", namespace(task)?, escape(name)))
}

fn log_option<'a>(task: Task<'a>, name: &str) -> Option<&'a Value> {
    task.parameter("LogOptions")?.get(name)
}

fn name(object: &Value) -> &str {
    object.get("metadata").map_or("", |metadata| text(metadata, "name"))
}

fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn items<'a>(object: &'a Value, section: &str, key: &str) -> &'a [Value] {
    object.get(section).and_then(|section| section.get(key)?.as_array()).map_or(&[], |items| items)
}
