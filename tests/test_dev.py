"""`stepwell dev`: starting, reloading, the store and the guards; and the same services under `run` and `test`."""

import json
import re
import subprocess
import sys

import pytest
from applications import (
    MACHINES,
    arn,
    event,
    first_input,
    function,
    recorder,
    ref,
    request,
    resource,
    state_machine,
    take,
    task,
    template,
)
from botocore.exceptions import ClientError
from conftest import ROOT, eventually, machine

TABLE = resource("Serverless::SimpleTable")
FUNCTIONS = "arn:aws:lambda:us-east-1:123456789012:function:"
ITEM = {"id": {"S": "a"}}

ANSWER = """
import boto3, json
def handler(event, context):
    if "Records" in event:
        [record] = event["Records"]
        event = json.loads(record.get("body") or record["Sns"]["Message"])
    boto3.client("stepfunctions").send_task_success(taskToken=event["token"], output='"answered"')
"""
TOKEN = {"token": "{% $states.context.Task.Token %}"}
CALLBACKS = {
    "directly": ("lambda:invoke", {"FunctionName": "Answer", "Payload": TOKEN}),
    "as an event": ("lambda:invoke", {"FunctionName": "Answer", "Payload": TOKEN, "InvocationType": "Event"}),
    "from a queue": ("sqs:sendMessage", {"QueueUrl": ref("Jobs"), "MessageBody": TOKEN}),
    "from a topic": ("sns:publish", {"TopicArn": ref("News"), "Message": TOKEN}),
    "from a rule": ("events:putEvents", {"Entries": [{"Source": "s", "DetailType": "t", "Detail": TOKEN}]}),
}


def test_the_example_runs_from_its_api_through_its_mail_to_its_function(dev):
    server = dev(ROOT / "examples" / "expenses")
    status, _, body = request(server, "POST", "/_api/web/v1/claims", '{"id": "Bob\'s", "amount": 900}')
    assert status == 200
    link = eventually(lambda: re.search(r"Approve it: (\S+)", server.log.read_text()))[1]
    assert link.startswith(server.url)
    assert request(server, "GET", link)[::2] == (200, '{"approved": true}')
    assert server.finished(json.loads(body)["executionArn"])["status"] == "SUCCEEDED"
    eventually(lambda: "[Pay] Paying 900 for the claim Bob's" in server.log.read_text())
    assert request(server, "GET", link)[0] == 410


def test_what_is_not_played_is_listed_and_the_rest_works(dev, write):
    project = template(
        Crawler=resource("Glue::Crawler"),
        Key=resource("KMS::Key"),
        Hook=resource("SNS::Subscription", TopicArn="arn:aws:sns:us-east-1:1:t", Protocol="https", Endpoint="x"),
        Reader=function("", Events={"Shards": event("Kinesis", Stream="s")}),
        Mistyped=resource("Events::Rule", EventPattern={"source": "a"}),
        Translator=state_machine(task("aws-sdk:translate:listLanguages", {})),
        Stranger=state_machine(machine(Call={"Type": "Task", "Resource": f"{FUNCTIONS}Theirs", "End": True})),
        Lacking=state_machine(task("sns:publish", {"TopicArn": ref("Topic"), "Message": "m"})),
    )
    write("template.json", project | {"Parameters": {"Topic": {"Type": "String"}}})
    server = dev()
    log = server.log.read_text()
    assert re.search(r"template.json:\d+:\d+: Crawler \(AWS::Glue::Crawler\)", log)
    for expected in ["by https", "Kinesis events", "rule Mistyped", "calls translate", "--substitute Topic="]:
        assert expected in log
    assert "calls the function Theirs" in log
    assert re.search("No effect here +AWS::KMS::Key", server.overview)
    assert server.finished(server.start(MACHINES + "Flow"))["status"] == "SUCCEEDED"


def test_a_save_reloads_and_keeps_the_data(dev, write):
    write("template.json", template(Items=TABLE))
    server = dev()
    dynamodb = server.client("dynamodb")
    dynamodb.put_item(TableName="Items", Item=ITEM)

    write("template.json", '{"Resources": {"A": {"Type": "AWS::')
    eventually(lambda: "not reloaded" in server.log.read_text())
    reader = state_machine(task("dynamodb:getItem", {"TableName": ref("Items"), "Key": ITEM}))
    write("template.json", template(Items=TABLE, More=TABLE, Flow=reader))
    eventually(lambda: "INFO reloaded" in server.log.read_text())
    assert dynamodb.list_tables()["TableNames"] == ["Items", "More"]
    assert json.loads(server.finished(server.start(MACHINES + "Flow"))["output"])["Item"] == ITEM


def test_only_a_store_outlasts_the_process(dev, write, tmp_path):
    write("template.json", template(Items=TABLE))
    server = dev()
    server.client("dynamodb").put_item(TableName="Items", Item=ITEM)
    assert server.stop() == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dev-0.log", "template.json"]

    server = dev("--store", "dev.db")
    assert server.client("dynamodb").scan(TableName="Items")["Items"] == []
    server.client("dynamodb").put_item(TableName="Items", Item=ITEM)
    events = server.client("events")
    events.put_rule(Name="Kept", EventPattern='{"source": ["s"]}')
    events.put_targets(Rule="Kept", Targets=[{"Id": "1", "Arn": MACHINES + "Flow", "Input": '"kept"'}])
    target = {"Arn": MACHINES + "Flow", "RoleArn": "arn:aws:iam::123456789012:role/r"}
    schedule = {"Name": "Later", "ScheduleExpression": "at(2999-01-01T00:00:00)", "Target": target}
    server.client("scheduler").create_schedule(**schedule, FlexibleTimeWindow={"Mode": "OFF"})
    server.kill()
    assert (tmp_path / "dev.db-services").stat().st_mode & 0o077 == 0

    server = dev("--store", "dev.db")
    assert server.client("dynamodb").scan(TableName="Items")["Items"] == [ITEM]
    assert server.client("scheduler").get_schedule(Name="Later")["Target"] == target
    server.client("events").put_events(Entries=[{"Source": "s", "DetailType": "t", "Detail": "{}"}])
    assert first_input(server) == "kept"


def test_it_listens_on_loopback_alone(stepwell, write):
    write("template.json", template())
    result = stepwell("dev", "--listen", "0.0.0.0:0")
    assert result.returncode == 2
    assert "loopback alone" in result.stderr


def test_a_page_of_another_origin_reaches_nothing(dev, write):
    start = {"Start": event("Api", Method="any", Path="/start")}
    write("template.json", template(Flow=state_machine(Events=start)))
    server = dev()
    listing = {"X-Amz-Target": "DynamoDB_20120810.ListTables"}
    for foreign in [{"Origin": "http://page.example"}, {"Sec-Fetch-Site": "cross-site"}, {"Host": "page.example"}]:
        assert request(server, "POST", "/start", "{}", foreign)[0] == 403
        assert request(server, "POST", "/", "{}", listing | foreign)[0] == 403
    assert server.sfn.list_executions(stateMachineArn=MACHINES + "Flow")["executions"] == []
    assert request(server, "POST", "/", "{}", listing)[0] == 200


def test_the_port_that_run_opens_for_functions_refuses_a_page_too(stepwell, write):
    code = """
import http.client, os
def status(headers):
    connection = http.client.HTTPConnection(os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"))
    connection.request("POST", "/", "{}", {"X-Amz-Target": "AWSStepFunctions.ListStateMachines", **headers})
    return connection.getresponse().status
def handler(event, context):
    return [status({}), status({"Origin": "http://page.example"}), status({"Host": "page.example"})]
"""
    flow = state_machine(task("lambda:invoke", {"FunctionName": "Ask"}, Output="{% $states.result.Payload %}"))
    write("template.json", template(Ask=function(code), Flow=flow))
    assert stepwell("run").stdout == "[200,403,403]\n"


def test_serve_has_no_local_services_but_takes_a_template_s_triggers(serve, write):
    events = {"Rule": event("EventBridgeRule", Pattern={"source": ["s"]}, InputPath="$.detail")}
    write(
        "template.json",
        template(
            Items=TABLE,
            Flow=state_machine(task("dynamodb:putItem", {"TableName": "Items", "Item": ITEM}), Events=events),
            Routed=state_machine(Events={"Post": event("Api", Method="post", Path="/start")}),
            Timed=state_machine(Events={"Tick": event("ScheduleV2", ScheduleExpression="rate(1 day)", Input="7")}),
        ),
    )
    server = serve("template.json")
    with pytest.raises(ClientError):
        server.client("dynamodb").list_tables()
    assert "Nothing serves" in server.finished(server.start(MACHINES + "Flow", {"a": 1}))["cause"]

    server.client("events").put_events(Entries=[{"Source": "s", "DetailType": "t", "Detail": '{"a": 2}'}])
    eventually(lambda: len(server.sfn.list_executions(stateMachineArn=MACHINES + "Flow")["executions"]) == 2)
    assert request(server, "POST", "/start", '{"b": 1}')[0] < 300
    assert first_input(server, "Routed") == {"b": 1}
    assert first_input(server, "Timed") == 7


def test_a_configured_endpoint_outranks_the_local_services(stepwell, write, moto):
    write("template.json", template(OnlyLocal=TABLE, Flow=state_machine(task("aws-sdk:dynamodb:listTables", {}))))
    assert "OnlyLocal" in stepwell("run").stdout
    assert json.loads(stepwell("run", "--aws-endpoint", moto).stdout)["TableNames"] == []


def test_run_has_its_own_services_in_a_shell_that_points_at_dev(dev, stepwell, write):
    write("template.json", template(Items=TABLE, Flow=state_machine(task("aws-sdk:dynamodb:listTables", {}))))
    server = dev()
    server.client("dynamodb").delete_table(TableName="Items")
    exported = dict(word.split("=") for word in server.overview.splitlines()[-1].split()[1:])
    assert json.loads(stepwell("run", env=exported).stdout)["TableNames"] == ["Items"]


def test_run_plays_no_rule_when_an_endpoint_serves_eventbridge(stepwell, write, moto):
    rule = event("EventBridgeRule", Pattern={"source": ["aws.states"]})
    alert = function("def handler(event, context): print('ALERT')", Events={"Status": rule})
    wait = machine(Pause={"Type": "Wait", "Seconds": 1, "End": True})
    write("template.json", template(Alert=alert, Flow=state_machine(wait)))
    assert "ALERT" in stepwell("run").stderr

    result = stepwell("run", "--aws-endpoint", moto)
    assert result.returncode == 0
    assert "ALERT" not in result.stderr

    write("stepwell.toml", f'[aws.endpoints]\neventbridge = "{moto}"\n')
    result = stepwell("run", "template.json")
    assert "wiring of eventbridge" in result.stderr
    assert "ALERT" not in result.stderr


def test_dev_plays_no_wiring_of_services_that_an_endpoint_serves(dev, write, moto):
    stream = "arn:aws:dynamodb:us-east-1:123456789012:table/Items/stream/1"
    events = {
        "Stream": event("DynamoDB", Stream=stream, StartingPosition="LATEST"),
        "Rule": event("EventBridgeRule", Pattern={"source": ["s"]}),
        "Upload": event("S3", Bucket=ref("Files"), Events="s3:ObjectCreated:*"),
        "Tick": event("ScheduleV2", ScheduleExpression="rate(1 day)"),
        "Topic": event("SNS", Topic=ref("News")),
        "Queue": event("SQS", Queue=arn("Jobs")),
    }
    sources = {"Files": resource("S3::Bucket"), "News": resource("SNS::Topic"), "Jobs": resource("SQS::Queue")}
    write("template.json", template(**sources, Listener=function("", Events=events)))
    server = dev("--aws-endpoint", moto)
    unplayed = re.findall(r"the declared wiring of (\w+)", server.log.read_text())
    assert unplayed == ["dynamodb", "eventbridge", "s3", "scheduler", "sns", "sqs"]
    assert server.client("scheduler").list_schedules()["Schedules"] == []
    assert server.client("sns").list_subscriptions()["Subscriptions"] == []


def test_short_logical_ids_give_valid_names(dev, write):
    write("template.json", template(DB=TABLE, S3=resource("S3::Bucket")))
    server = dev()
    assert server.client("dynamodb").list_tables()["TableNames"] == ["db-local"]
    assert "s3-local" in [bucket["Name"] for bucket in server.client("s3").list_buckets()["Buckets"]]


def test_the_declared_resources_are_wired(dev, write):
    keys = {
        "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
        "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
    }
    only_json = {"S3Key": {"Rules": [{"Name": "suffix", "Value": ".json"}]}}
    to_event_bridge = {"EventBridgeConfiguration": {"EventBridgeEnabled": True}}
    write(
        "template.json",
        template(
            Items=resource("DynamoDB::Table", **keys, StreamSpecification={"StreamViewType": "NEW_IMAGE"}),
            Files=resource("S3::Bucket", NotificationConfiguration=to_event_bridge),
            News=resource("SNS::Topic"),
            Flow=state_machine(Events={"Upload": event("EventBridgeRule", Pattern={"source": ["aws.s3"]})}),
            Record=recorder(
                Stream=event("DynamoDB", Stream=arn("Items", "StreamArn"), StartingPosition="TRIM_HORIZON"),
                Upload=event("S3", Bucket=ref("Files"), Events="s3:ObjectCreated:*", Filter=only_json),
                News=event("SNS", Topic=ref("News"), SqsSubscription=True),
            ),
        ),
    )
    server = dev()
    server.client("dynamodb").put_item(TableName="Items", Item=ITEM)
    assert take(server)["Records"][0]["dynamodb"]["NewImage"] == ITEM
    for key in ["a.txt", "b.json"]:
        server.client("s3").put_object(Bucket="files", Key=key, Body=b"1")
    assert take(server)["Records"][0]["s3"]["object"]["key"] == "b.json"
    assert first_input(server)["detail"]["bucket"] == {"name": "files"}
    server.client("sns").publish(TopicArn="arn:aws:sns:us-east-1:123456789012:News", Message="hello")
    assert json.loads(take(server)["Records"][0]["body"])["Message"] == "hello"


def test_dynamic_references_get_the_local_parameters_and_secrets(stepwell, write):
    code = """
import boto3, os
def handler(event, context):
    secret = boto3.client("secretsmanager").get_secret_value(SecretId="key")["SecretString"]
    parameter = boto3.client("ssm").get_parameter(Name="/app/colour")["Parameter"]["Value"]
    return [os.environ["COLOUR"], parameter, os.environ["KEY"], secret]
"""
    references = {"COLOUR": "{{resolve:ssm:/app/colour}}", "KEY": "{{resolve:secretsmanager:key}}"}
    project = template(
        Colour=resource("SSM::Parameter", Name="/app/colour", Type="String", Value="green"),
        Key=resource("SecretsManager::Secret", Name="key", SecretString="open"),
        Read=function(code, references),
        Flow=state_machine(task("lambda:invoke", {"FunctionName": "Read"}, Output="{% $states.result.Payload %}")),
    )
    write("template.json", project)
    result = stepwell("run")
    assert json.loads(result.stdout) == ["green", "green", "open", "open"], result.stderr


GENERATED = {"SecretStringTemplate": '{"user": "me"}', "GenerateStringKey": "password", "PasswordLength": 20}
COMPARE = """
import boto3, json, os
def handler(event, context):
    secret = json.loads(boto3.client("secretsmanager").get_secret_value(SecretId="Login")["SecretString"])
    return [len(secret["password"]), secret["password"] == os.environ["PASSWORD"]]
"""


def test_a_reference_to_a_generated_secret_has_the_secret_s_value(dev, stepwell, write):
    password = {"Fn::Sub": "{{resolve:secretsmanager:${Login}:SecretString:password}}"}
    project = template(
        Login=resource("SecretsManager::Secret", GenerateSecretString=GENERATED),
        Compare=function(COMPARE, {"PASSWORD": password}),
        Flow=state_machine(task("lambda:invoke", {"FunctionName": "Compare"}, Output="{% $states.result.Payload %}")),
    )
    write("template.json", project)
    assert stepwell("run").stdout == "[20,true]\n"
    cases = [{"name": "same", "expect": {"output": [20, True]}}]
    write("flow.test.json", {"definition": "template.json", "real": True, "cases": cases})
    assert stepwell("test").returncode == 0
    server = dev()
    assert server.finished(server.start(MACHINES + "Flow"))["output"] == "[20,true]"


def test_a_reference_gets_a_parameter_that_was_put_by_hand(dev, write):
    flow = state_machine(machine(Say={"Type": "Pass", "Result": "{{resolve:ssm:/greeting}}", "End": True}))
    write("template.json", template(Flow=flow))
    server = dev()
    assert "the state machine Flow is left out" in server.log.read_text()
    server.client("ssm").put_parameter(Name="/greeting", Value="hello", Type="String")
    write("template.json", template(Flow=flow) | {"Description": "saved"})
    eventually(lambda: "INFO reloaded" in server.log.read_text())
    assert server.finished(server.start(MACHINES + "Flow"))["output"] == '"hello"'


@pytest.mark.parametrize("way", CALLBACKS)
def test_a_function_answers_a_token_under_run_and_test(stepwell, write, way):
    action, arguments = CALLBACKS[way]
    events = {
        "Queue": event("SQS", Queue=arn("Jobs")),
        "Topic": event("SNS", Topic=ref("News")),
        "Rule": event("EventBridgeRule", Pattern={"source": ["s"]}, InputPath="$.detail"),
    }
    project = template(
        Jobs=resource("SQS::Queue"),
        News=resource("SNS::Topic"),
        Answer=function(ANSWER, Events=events),
        Flow=state_machine(task(f"{action}.waitForTaskToken", arguments, TimeoutSeconds=50)),
    )
    write("template.json", project)
    result = stepwell("run")
    assert result.stdout == '"answered"\n', result.stderr
    cases = [{"name": name, "expect": {"output": "answered"}} for name in ("first", "second")]
    write("flow.test.json", {"definition": "template.json", "real": True, "cases": cases})
    result = stepwell("test")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_schedule_made_in_a_test_fires_on_its_clock(stepwell, write):
    target = {
        "Arn": "arn:aws:scheduler:::aws-sdk:sfn:sendTaskSuccess",
        "RoleArn": "arn:aws:iam::123456789012:role/r",
        "Input": "{% $string({'TaskToken': $states.context.Task.Token, 'Output': '1'}) %}",
    }
    schedule = {"Name": "Wake", "ScheduleExpression": "at(2030-01-02T00:00:00)", "FlexibleTimeWindow": {"Mode": "OFF"}}
    waiter = task(
        "aws-sdk:scheduler:createSchedule.waitForTaskToken", schedule | {"Target": target}, Output="{% $now() %}"
    )
    write("template.json", template(Flow=state_machine(waiter)))
    case = {"name": "wakes", "now": "2030-01-01T00:00:00Z", "expect": {"output": "2030-01-02T00:00:00.000Z"}}
    write("flow.test.json", {"definition": "template.json", "real": True, "cases": [case]})
    result = stepwell("test")
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_sweep_sorts_a_folder_of_projects(write, tmp_path):
    write("whole/template.json", template())
    write("partly/sam/template.json", template(Crawler=resource("Glue::Crawler")))
    write("empty/README.md", "")
    sweep = [sys.executable, ROOT / "scripts" / "sweep", tmp_path]
    report = subprocess.run(sweep, capture_output=True, text=True, check=True).stdout
    assert "1 of 3: starts with nothing unsupported\n  whole\n" in report
    assert "  partly/sam  AWS::Glue\n" in report
    assert "1 of 3: does not start\n  empty  the current folder has no project" in report


def test_a_project_with_no_state_machine_yet_is_served(dev, write):
    write("template.json", {"Resources": {"Jobs": {"Type": "AWS::SQS::Queue"}}})
    [url] = dev().client("sqs").list_queues()["QueueUrls"]
    assert url.endswith("/Jobs")
