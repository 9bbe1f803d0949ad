use stepwell_engine::{Call, Performer};
use stepwell_interpreter::Failure;
use stepwell_tasks::{Mocks, Router, Settings};

use crate::calls::{INVOKE, assert_fails, call, json};

fn mocks(responses: &str) -> Result<Mocks, String> {
    let machines = r#"{"Orders": {"TestCases": {"Flaky": {"Charge": "Card"}}}}"#;
    let file = json(&format!(r#"{{"StateMachines": {machines}, "MockedResponses": {responses}}}"#));
    Mocks::from_value(&file).map_err(|error| error.to_string())
}

fn router() -> Router {
    let responses = r#"{"Card": {
        "2": {"Return": {"paid": true}},
        "0-1": {"Throw": {"Error": "Card.Busy", "Cause": "later"}},
        "4": {"Return": null},
        "5": {"Return": 1, "Throw": {"Error": "Both"}}}}"#;
    Router::new(&Settings { mocks: mocks(responses).unwrap(), ..Settings::default() }).unwrap()
}

fn mocked(resource: &str, invocation: u32) -> Call {
    Call { test_case: Some("Flaky".into()), invocation, ..call(resource, r#"{"FunctionName": "Charge"}"#) }
}

#[tokio::test]
async fn each_invocation_gets_its_entry() {
    let router = router();
    let at = async |invocation| router.perform(&mocked(INVOKE, invocation)).await;
    assert_eq!(at(0).await, Err(Failure::new("Card.Busy", "later")));
    assert_eq!(at(1).await, Err(Failure::new("Card.Busy", "later")));
    assert_eq!(at(2).await, Ok(json(r#"{"paid": true}"#)));
    assert_fails(at(3).await, "States.Runtime", "no entry for invocation 3");
    assert_eq!(at(4).await, Ok(json("null")));
    assert_fails(at(5).await, "States.Runtime", "either Return, or Throw");
    assert_fails(at(6).await, "States.Runtime", "no entry for invocation 6");
}

#[tokio::test]
async fn a_mocked_job_is_submitted_and_then_ends() {
    let (router, call) = (router(), mocked("arn:aws:states:::batch:submitJob.sync", 0));
    assert!(router.plan(&call).stands_in);
    let submitted = router.perform(&call).await.unwrap();
    assert_fails(router.follow(&call, &submitted).await, "Card.Busy", "later");
}

#[tokio::test]
async fn only_the_listed_states_of_a_chosen_case_are_mocked() {
    let router = router();
    assert!(!router.plan(&Call { state: "Ship".into(), ..mocked(INVOKE, 0) }).stands_in);
    assert!(!router.plan(&Call { test_case: None, ..mocked(INVOKE, 0) }).stands_in);

    let misspelt = Call { test_case: Some("Flakey".into()), ..mocked(INVOKE, 0) };
    assert_fails(router.perform(&misspelt).await, "States.Runtime", "its test cases are [Flaky]");
}

#[test]
fn a_start_is_refused_if_a_slip_would_let_a_real_call_through() {
    let check = |name, state: &str, fields: &str| {
        let definition = format!(r#"{{"StartAt": "{state}", "States": {{"{state}": {{{fields}, "End": true}}}}}}"#);
        let machine = stepwell_asl::compile(&definition, &Default::default()).into_result().unwrap();
        router().check_test_case(name, &machine, "Flaky")
    };
    let task = r#""Type": "Task", "Resource": "arn:aws:lambda:eu-west-1:123456789012:function:F""#;
    assert_eq!(check("Orders", "Charge", task), Ok(()));
    assert_eq!(check("Orders", "Other", r#""Type": "Pass""#), Ok(()));
    assert!(check("Orders", "Charges", task).unwrap_err().contains("its Task 'Charges' would make a real call"));
    assert!(check("Order", "Charge", task).unwrap_err().contains("state machines are [Orders]"));
}

#[test]
fn a_bad_file_names_the_place() {
    for (responses, message) in [
        (r#"{"Cards": {}}"#, "StateMachines.Orders.TestCases.Flaky.Charge is \"Card\""),
        (r#"{"Card": {"first": {}}}"#, "MockedResponses.Card has the key \"first\""),
        (r#"{"Card": {"3-1": {}}}"#, "has the key \"3-1\""),
        (r#"{"Card": {"0-2": {}, "2": {}}}"#, "two entries for invocation 2"),
        (r#"{"Card": []}"#, "MockedResponses.Card must be an object"),
    ] {
        assert!(mocks(responses).unwrap_err().contains(message), "{responses}");
    }
}
