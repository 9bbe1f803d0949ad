//! The life of local functions' processes, and functions at a URL.

use std::{collections::BTreeSet, fs, process::Command};

use futures_util::future::join_all;
use stepwell_engine::Performer;
use stepwell_query::Value;
use stepwell_tasks::Router;

use crate::{
    calls::{INVOKE, Project, assert_fails, call, eventually, function_call, json, settings},
    server::{Server, reply, rude},
};

const APP: &str = r#"
import os, pathlib, subprocess, time
def handler(event, context):
    if event == "environment": return dict(os.environ)
    if event == "child": return subprocess.Popen(["sleep", "600"]).pid
    if event == "hang": time.sleep(600)
    if event == "write":
        time.sleep(0.05)
        pathlib.Path("written").touch()
    if event == "shout": [print("y" * 999) for _ in range(1000)]
    return os.getpid()
"#;

fn project(options: &str) -> Project {
    Project::new(&format!("[functions.F]\nruntime = 'python'\nhandler = 'app.handler'\n{options}"), &[("app.py", APP)])
}

fn is_running(pid: &Value) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

#[tokio::test]
async fn processes_are_reused_and_bounded() {
    let project = project("concurrency = 2\nidempotent = true");
    let pids = join_all((0..40).map(|_| project.invoke("F", "1"))).await;
    assert_eq!(pids.into_iter().map(|pid| pid.unwrap().as_i64()).collect::<BTreeSet<_>>().len(), 2);
    let plan = project.router.plan(&function_call("F:live", "1"));
    assert_eq!((plan.permits.unwrap().available_permits(), plan.idempotent), (2, true));
}

#[tokio::test]
async fn an_idle_process_is_retired() {
    let project = project("idle_timeout = 0.05");
    let pid = project.invoke("F", "1").await.unwrap();
    eventually(|| !is_running(&pid)).await;
    assert_ne!(project.invoke("F", "1").await.unwrap(), pid);
}

#[tokio::test]
async fn a_timeout_kills_the_process_and_its_children() {
    let project = project("timeout = 1");
    let (pid, child) = (project.invoke("F", "1").await.unwrap(), project.invoke("F", r#""child""#).await.unwrap());
    assert!(is_running(&child));
    assert_fails(project.invoke("F", r#""hang""#).await, "Sandbox.Timedout", "Task timed out after 1.00 seconds");
    eventually(|| !is_running(&pid) && !is_running(&child)).await;
    assert_ne!(project.invoke("F", "1").await.unwrap(), pid);
}

#[tokio::test(start_paused = true)]
async fn a_virtual_clock_does_not_time_a_function_out() {
    assert!(project("timeout = 60").invoke("F", r#""write""#).await.is_ok());
}

#[tokio::test]
async fn a_reload_replaces_the_processes() {
    let project = project("");
    let pid = project.invoke("F", "1").await.unwrap();
    fs::write(project.directory.path().join("app.py"), "def handler(e, c): return 'new'").unwrap();
    project.router.reload(&project.settings).unwrap();
    assert_eq!(project.invoke("F", "1").await, Ok("new".into()));
    eventually(|| !is_running(&pid)).await;
}

#[tokio::test]
async fn an_event_runs_on_until_it_is_drained() {
    let project = project("");
    let event = call(INVOKE, r#"{"FunctionName": "F", "InvocationType": "Event", "Payload": "write"}"#);
    assert_eq!(project.router.perform(&event).await.unwrap().get("StatusCode"), Some(&json("202")));
    project.router.drain().await;
    assert!(project.directory.path().join("written").exists());
}

#[tokio::test]
async fn more_output_than_a_pipe_holds_is_all_shown() {
    let project = project("");
    project.invoke("F", r#""shout""#).await.unwrap();
    assert_eq!(project.printed.lock().len(), 1000);
}

#[tokio::test]
async fn the_environment_is_clean() {
    let project = project("environment.TABLE = 'orders'\ninherit_environment = ['CARGO_PKG_NAME']");
    let environment = project.invoke("F", r#""environment""#).await.unwrap();
    let variable = |name| environment.get(name).and_then(Value::as_str);
    assert_eq!(variable("TABLE"), Some("orders"));
    assert_eq!(variable("AWS_REGION"), Some("eu-west-1"));
    assert_eq!(variable("AWS_ACCESS_KEY_ID"), Some("stepwell"));
    assert_eq!(variable("CARGO_PKG_NAME"), Some("stepwell-tasks"));
    assert_eq!(variable("CARGO_PKG_VERSION"), None);
}

#[tokio::test]
async fn endpoints_reach_a_function_under_the_names_that_sdks_read() {
    let project = project("[aws.endpoints]\nsecretsmanager = 'http://127.0.0.1:1'\nlogs = 'http://127.0.0.1:2'");
    let environment = project.invoke("F", r#""environment""#).await.unwrap();
    assert_eq!(environment.get("AWS_ENDPOINT_URL_SECRETS_MANAGER"), Some(&"http://127.0.0.1:1".into()));
    assert_eq!(environment.get("AWS_ENDPOINT_URL_CLOUDWATCH_LOGS"), Some(&"http://127.0.0.1:2".into()));
}

#[tokio::test]
async fn a_url_serves_a_function() {
    let server = Server::start(|request| match request.body().as_str() {
        "1" => reply(400, &[], r#"{"errorType": "Declined"}"#),
        "2" => reply(502, &[], "bad gateway"),
        "3" => reply(429, &[], ""),
        body => reply(200, &[], body),
    })
    .await;
    let config =
        format!("functions.F.url = 'http://{}/f'\nfunctions.G.url = 'http://{}'", server.address, rude().await);
    let project = Project::new(&config, &[]);
    assert_eq!(project.invoke("F", "[0]").await, Ok(json("[0]")));
    assert_fails(project.invoke("F", "1").await, "Declined", "errorType");
    assert_fails(project.invoke("F", "2").await, "Lambda.ServiceException", "bad gateway");
    assert_fails(project.invoke("F", "3").await, "Lambda.TooManyRequestsException", "429");
    assert_fails(project.invoke("G", "1").await, "Lambda.SdkClientException", "127.0.0.1");
}

#[test]
fn a_bad_function_is_named() {
    for (options, problem) in [
        ("", "exactly one of"),
        ("url = 'http://localhost'\ncommand = ['x']", "exactly one of"),
        ("runtime = 'node'", "needs a `handler`"),
        ("handler = 'app.handler'", "needs a `runtime`"),
        ("runtime = 'python'\nhandler = 'app.py'", "like \"app.handler\""),
        ("command = []", "must name a program"),
        ("url = 'localhost:1'", "starts with http"),
        ("command = ['x']\ntimeout = -1", "`timeout` must be"),
        ("command = ['x']\nconcurrency = 0", "at least 1"),
    ] {
        let error = Router::new(&settings(&format!("[functions.F]\n{options}")).unwrap()).err().unwrap().to_string();
        assert!(error.starts_with("[functions.F]: ") && error.contains(problem), "{error}");
    }
}
