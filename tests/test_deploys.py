"""Stopping, draining and crashing a server while calls are under way. The engine's tests check the timing."""

import base64
import json
import threading
import time
from collections import Counter
from contextlib import closing, suppress

import boto3
import pytest
from api_calls import ECHO, NAP, take
from aws_stand_ins import Reply, Script, task
from botocore.exceptions import ClientError
from conftest import PATIENCE, eventually, machine
from test_cluster import Database, logged, sql
from triggers_project import call, executions, project

INVOKE = task("lambda:invoke", {"FunctionName": "Slow", "Payload.$": "$"}, OutputPath="$.Payload")


@pytest.fixture
def held():
    """A service whose calls do not return until `held.release` is set."""
    with Script() as script:
        script.release = threading.Event()

        def answer(request):
            script.release.wait(PATIENCE)
            return request.body or b"{}"

        script.replies = {"": [answer]}
        yield script
        script.release.set()


@pytest.fixture
def database():
    with closing(Database()) as started:
        yield started


def nodes(stepwell, server):
    return json.loads(stepwell("nodes", "--server", server.url, "--format", "json").stdout)


def shares(stepwell, server):
    return sorted(node["shards"] for node in nodes(stepwell, server))


def is_ready(server):
    return call(server, "GET", "/readyz")[0] == 200


def metric(server, name):
    lines = call(server, "GET", "/metrics")[1].decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"stepwell_{name}"))


def test_a_rolling_restart_does_not_wait_for_calls_and_repeats_none(serve, stepwell, database, held):
    def join():
        return serve("--store", database.url, "--aws-endpoint", held.url)

    old = [join(), join(), join()]
    eventually(lambda: shares(stepwell, old[0]) == [21, 21, 22])
    arn = old[0].create(INVOKE)
    serving = list(old)
    started = []

    def start_some():
        for node in serving * 8:
            started.append(node.start(arn, len(started)))

    start_some()
    for node in old:
        serving.remove(node)
        node.process.terminate()
        start_some()
        serving.append(join())
        start_some()
    eventually(lambda: shares(stepwell, serving[0]) == [0, 0, 0, 21, 21, 22])
    eventually(lambda: len(held.requests) >= len(started))
    assert [call(node, "GET", "/readyz") for node in old] == [(503, b"draining\n")] * 3
    assert all(map(is_ready, serving))

    held.release.set()
    assert [node.process.wait(PATIENCE) for node in old] == [0] * 3
    assert [serving[0].finished(execution).get("output") for execution in started] == list(
        map(str, range(len(started)))
    )
    assert len(held.requests) == len(started)
    assert shares(stepwell, serving[0]) == [21, 21, 22]


def test_a_command_drains_a_node_but_not_the_last(serve, stepwell, database, held):
    one = serve("--store", database.url, "--aws-endpoint", held.url)
    arn = one.create(INVOKE)
    started = [one.start(arn, number) for number in range(5)]
    [name] = [node["name"] for node in nodes(stepwell, one)]
    assert "no other node" in stepwell("nodes", "drain", name, "--server", one.url).stderr
    assert "no node 'nobody'" in stepwell("nodes", "drain", "nobody", "--server", one.url).stderr

    other = serve("--store", database.url, "--aws-endpoint", held.url)
    eventually(lambda: shares(stepwell, other) == [32, 32])
    assert stepwell("nodes", "drain", name, "--no-wait", "--server", other.url).returncode == 0
    eventually(lambda: shares(stepwell, other) == [0, 64])
    assert not is_ready(one)
    assert "draining" in stepwell("nodes", "--server", other.url).stdout

    held.release.set()
    assert stepwell("nodes", "drain", name, "--server", other.url).returncode == 0
    assert {node["name"]: node["state"] for node in nodes(stepwell, one)}[name] == "drained"
    started.append(one.start(arn))
    assert {one.finished(execution)["status"] for execution in started} == {"SUCCEEDED"}
    assert len(held.requests) == len(started)
    assert one.stop() == 0


def test_a_drained_node_stands_in_while_no_other_serves(serve, stepwell, database, held):
    held.release.set()
    one = serve("--store", database.url, "--aws-endpoint", held.url)
    arn = one.create(INVOKE)
    [name] = [node["name"] for node in nodes(stepwell, one)]
    other = serve("--store", database.url, "--aws-endpoint", held.url)
    eventually(lambda: shares(stepwell, other) == [32, 32])
    assert stepwell("nodes", "drain", name, "--server", other.url).returncode == 0

    assert other.stop() == 0
    assert one.finished(one.start(arn))["status"] == "SUCCEEDED"
    serve("--store", database.url, "--aws-endpoint", held.url)
    eventually(lambda: shares(stepwell, one) == [0, 64])
    assert one.stop() == 0


def test_a_stopping_node_takes_the_shards_of_the_last_other_one(serve, stepwell, database, held):
    old = serve("--store", database.url, "--aws-endpoint", held.url)
    old.start(old.create(INVOKE))
    eventually(lambda: held.requests)
    other = serve("--store", database.url)
    old.process.terminate()
    eventually(lambda: shares(stepwell, old) == [0, 64])
    other.stop()
    eventually(lambda: shares(stepwell, old) == [64])
    assert old.finished(old.start(old.create(ECHO, name="Echo")))["status"] == "SUCCEEDED"


def test_an_outage_during_a_stop_repeats_no_call_and_stops_no_timer(serve, database, held):
    server = serve("--store", database.url, "--aws-endpoint", held.url)
    express = server.create(INVOKE, name="Express", type="EXPRESS")
    wait = server.create(machine(Nap={"Type": "Wait", "Seconds": 1, "End": True}), name="Wait")
    for number in range(3):
        server.start(express, number)
    eventually(lambda: len(held.requests) == 3)
    server.process.terminate()
    eventually(lambda: not is_ready(server))

    database.order("stop")
    eventually(lambda: logged(server, "cannot renew"))
    time.sleep(0.5)  # The timers are read four times a second.
    database.order("start")
    eventually(lambda: is_writable(server, wait))
    assert server.finished(server.start(wait))["status"] == "SUCCEEDED"

    database.order("stop")
    held.release.set()
    time.sleep(0.5)
    database.order("start")
    assert server.process.wait(PATIENCE) == 0
    assert sql(database, "SELECT count(*) FROM stepwell.messages") == "0"
    assert len(held.requests) == 3


def is_writable(server, arn):
    with suppress(ClientError):
        return server.sfn.tag_resource(resourceArn=arn, tags=[{"key": "k", "value": "v"}])
    return None


def test_a_lone_server_answers_while_its_calls_drain(serve, stepwell, held):
    server = serve("--aws-endpoint", held.url)
    assert is_ready(server)
    assert shares(stepwell, server) == [64]
    activity = server.sfn.create_activity(name="Pack")["activityArn"]
    packing = server.start(
        server.create(machine(Pack={"Type": "Task", "Resource": activity, "End": True}), name="Pack")
    )
    arn = server.create(INVOKE)
    early = server.start(arn, "early")
    eventually(lambda: held.requests)

    server.process.terminate()
    eventually(lambda: not is_ready(server))
    assert call(server, "GET", "/healthz")[0] == 200
    late = server.start(arn, "late")
    server.sfn.send_task_success(taskToken=take(server, activity)[0], output="1")
    assert server.finished(packing)["output"] == "1"
    nap = server.create(machine(Nap={"Type": "Wait", "Seconds": 1, "End": True}), name="Nap")
    assert server.finished(server.start(nap))["status"] == "SUCCEEDED"
    held.release.set()
    assert server.process.wait(PATIENCE) == 0
    assert len(held.requests) == 1

    server = serve("--aws-endpoint", held.url)
    assert [server.finished(execution)["output"] for execution in (early, late)] == ['"early"', '"late"']
    assert len(held.requests) == 2


def test_an_express_execution_in_a_wait_does_not_hold_up_a_stop(server):
    server.start(server.create(machine(Nap={"Type": "Wait", "Seconds": 280, "End": True}), type="EXPRESS"))
    assert server.stop() == 0


@pytest.mark.parametrize("definition", [ECHO, NAP], ids=["ended", "running"])
def test_a_start_that_boto3_retries_is_one_execution(serve, write, definition):
    project(write, "", Retried=definition)
    server = serve()
    started = start_through_lossy_proxy(server, "arn:aws:states:us-east-1:123456789012:stateMachine:Retried")
    assert {execution["executionArn"] for execution in executions(server, "Retried")} == started


def test_an_express_start_that_boto3_retries_is_one_execution(serve, held):
    held.replies = {"": [{}]}
    server = serve("--aws-endpoint", held.url)
    start_through_lossy_proxy(server, server.create(INVOKE, type="EXPRESS"))
    eventually(lambda: len(held.requests) >= 5)
    server.stop()
    assert len(held.requests) == 5


def start_through_lossy_proxy(server, arn):
    """Makes five starts with stock boto3, which has to send each three times. Gives their executions' ARNs."""
    tries = Counter()

    def lose_two_replies(request):
        """A proxy that delivers every request, and answers only the third try."""
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        _, reply = call(server, "POST", "/", request.body, headers)
        tries[request.headers["amz-sdk-invocation-id"]] += 1
        return reply if tries[request.headers["amz-sdk-invocation-id"]] == 3 else Reply(status=None)

    with Script() as proxy:
        proxy.replies = {"StartExecution": [lose_two_replies]}
        stock = boto3.client("stepfunctions", endpoint_url=proxy.url)
        started = {stock.start_execution(stateMachineArn=arn)["executionArn"] for _ in range(5)}
    assert list(tries.values()) == [3] * 5
    assert len(started) == 5
    return started


def test_one_invocation_id_on_different_starts_loses_none(server):
    arn = server.create(ECHO, name="Echo")
    headers = {
        "X-Amz-Target": "AWSStepFunctions.StartExecution",
        "Content-Type": "application/x-amz-json-1.0",
        "amz-sdk-invocation-id": "constant",
    }
    for number in range(3):
        assert call(server, "POST", "/", {"stateMachineArn": arn, "input": str(number)}, headers)[0] == 200
    assert len(executions(server)) == 3


def test_a_crash_fails_only_the_calls_that_cannot_be_repeated(serve, write, held):
    write(
        "stepwell.toml",
        f'[connections.Shop]\nhosts = ["loopback"]\n[functions.Once]\nurl = "{held.url}/once"\nidempotent = true',
    )
    key = {"TableName": "t", "Key": {"k": {"S": "1"}}}
    connection = {"ConnectionArn": "arn:aws:events:us-east-1:123456789012:connection/Shop/1"}

    def http(method):
        return task(
            "http:invoke", {"ApiEndpoint": f"{held.url}/shop", "Method": method, "InvocationConfig": connection}
        )

    repeated = {
        "GetItem": task("dynamodb:getItem", key),
        "Scan": task("aws-sdk:dynamodb:scan", {"TableName": "t"}),
        "TransactWriteItems": task("aws-sdk:dynamodb:transactWriteItems", {"TransactItems": [{"Delete": key}]}),
        "RunTask": task("ecs:runTask", {"TaskDefinition": "job"}),
        "GET /shop": http("GET"),
        "HEAD /shop": http("HEAD"),
        "POST /once": task("lambda:invoke", {"FunctionName": "Once"}),
    }
    in_doubt = {
        "DeleteItem": task("dynamodb:deleteItem", key),
        "ReceiveMessage": task("aws-sdk:sqs:receiveMessage", {"QueueUrl": f"{held.url}/queue"}),
        "POST /shop": http("POST"),
    }
    server = serve("--aws-endpoint", held.url)
    started = {
        line: server.start(server.create(definition, name=f"M{number}"))
        for number, (line, definition) in enumerate((repeated | in_doubt).items())
    }
    eventually(lambda: len(held.requests) == len(started))
    server.kill()
    held.replies = {"": [{}], "HEAD": [b""]}

    server = serve("--aws-endpoint", held.url)
    outcomes = {line: (server.finished(arn)["status"], len(held.seen(line))) for line, arn in started.items()}
    assert outcomes == dict.fromkeys(repeated, ("SUCCEEDED", 2)) | dict.fromkeys(in_doubt, ("FAILED", 1))
    for line, token in [("TransactWriteItems", "ClientRequestToken"), ("RunTask", "clientToken")]:
        first, second = (request.json[token] for request in held.seen(line))
        assert first == second
    eventually(lambda: logged(server, "a call is in doubt") == len(in_doubt))
    assert all(logged(server, started[line]) for line in in_doubt)
    assert (metric(server, "calls_in_doubt"), metric(server, "calls_repeated")) == (len(in_doubt), len(repeated))

    server.finished(server.start(server.create(repeated["POST /once"], name="Another")))
    first, second, another = (request.headers["Lambda-Runtime-Aws-Request-Id"] for request in held.seen("POST /once"))
    assert first == second != another


def test_a_function_gets_the_same_request_id_after_a_crash(serve, write, tmp_path):
    write("stepwell.toml", '[functions.Slow]\nruntime = "python"\nhandler = "app.handler"\nidempotent = true')
    write(
        "app.py",
        "import os, pathlib, time\n"
        "def handler(event, context):\n"
        "    if not os.path.exists('first'):\n"
        "        os.symlink(context.aws_request_id, 'first')\n"
        "        pathlib.Path(context.aws_request_id).touch()\n"
        "        time.sleep(600)\n"
        "    return context.aws_request_id\n",
    )
    server = serve()
    execution = server.start(server.create(INVOKE))
    eventually((tmp_path / "first").exists)
    server.kill()
    assert json.loads(serve().finished(execution)["output"]) == (tmp_path / "first").readlink().name


def test_a_remote_function_that_may_be_repeated_gets_the_attempts_id(serve, write, held):
    write("stepwell.toml", '[aws]\nidempotent = ["arn:aws:states:::lambda:invoke"]')
    server = serve("--aws-endpoint", held.url)
    arn = server.create(task("lambda:invoke", {"FunctionName": "Remote"}))
    execution = server.start(arn)
    eventually(lambda: held.requests)
    server.kill()
    held.replies = {"": [{}]}

    server = serve("--aws-endpoint", held.url)
    assert server.finished(execution)["status"] == "SUCCEEDED"
    server.finished(server.start(arn))
    contexts = [json.loads(base64.b64decode(request.headers["x-amz-client-context"])) for request in held.requests]
    first, second, another = (context["custom"]["attemptId"] for context in contexts)
    assert first == second != another
