import json
import subprocess
import sys
import urllib.request

from api_calls import constant
from conftest import PATIENCE, ROOT, eventually, machine

ARN = "arn:aws:states:us-east-1:123456789012:stateMachine:"


def test_the_aws_cli_runs_a_configured_machine(serve):
    server = serve("--config", ROOT / "examples/add/stepwell.toml", "--store", "memory")
    command = [sys.executable, "-m", "awscli", "--endpoint-url", server.url, "stepfunctions", "start-execution"]
    started = subprocess.check_output([*command, "--state-machine-arn", ARN + "Add", "--input", '{"numbers": [3, 4]}'])
    assert json.loads(server.finished(json.loads(started)["executionArn"])["output"]) == {"result": 7}
    with urllib.request.urlopen(server.url + "/healthz") as response:
        assert response.status == 200


def test_configured_machines_are_updated_only_when_they_change(serve, write):
    write("stepwell.toml", '[state_machines.A]\ndefinition = "a.json"')
    revisions = []
    for result in [1, 1, 2]:
        write("a.json", constant(result))
        server = serve()
        assert server.finished(server.start(ARN + "A"))["output"] == str(result)
        revisions.append(server.sfn.describe_state_machine(stateMachineArn=ARN + "A").get("revisionId"))
        assert server.stop() == 0
    assert revisions[0] == revisions[1] != revisions[2]


def test_by_default_an_execution_outlives_kill_9(serve):
    first = serve()
    execution = first.start(first.create(machine(Nap={"Type": "Wait", "Seconds": 1, "End": True})), {"a": 1})
    first.kill()
    assert json.loads(serve().finished(execution)["output"]) == {"a": 1}


def test_the_memory_store_leaves_no_file(serve, tmp_path):
    server = serve("--store", "memory")
    server.create(constant(1))
    assert server.stop() == 0
    assert list(tmp_path.iterdir()) == [server.log]


def test_a_test_case_is_chosen_by_the_arn(serve):
    saga = ROOT / "examples/order-saga"
    server = serve("--config", saga / "stepwell.toml", "--mocks", saga / "mocks.json", "--store", "memory")
    execution = server.start(ARN + "Orders#Declined", json.loads((saga / "order.json").read_text()))
    assert server.finished(execution)["error"] == "OrderFailed"


def test_the_account_is_configured(serve, write):
    write("stepwell.toml", 'account = "111122223333"')
    assert ":111122223333:" in serve().create(constant(1))


def test_what_cannot_start_exits_with_2(stepwell, server, write):
    write("bad.toml", f'[state_machines.A]\ndefinition = "{write("a.json", constant(1) | {"StartAt": "B"})}"')
    for arguments, message in [
        (["--listen", server.url.removeprefix("http://"), "--store", "memory"], "cannot listen"),
        (["--listen", "127.0.0.1:0"], "stepwell.db"),
        (["--listen", "127.0.0.1:0", "--store", "memory", "--config", "bad.toml"], "a.json:2"),
    ]:
        result = stepwell("serve", *arguments)
        assert result.returncode == 2
        assert message in result.stderr


def test_sigterm_lets_a_call_finish(serve, write, tmp_path):
    handler = """
import pathlib, time
def handler(event, context):
    pathlib.Path("started").touch()
    while not pathlib.Path("released").exists():
        time.sleep(0.01)
    return "done"
"""
    write("slow.py", handler)
    write("stepwell.toml", '[functions.Slow]\nruntime = "python"\nhandler = "slow.handler"')
    first = serve()
    task = {"Type": "Task", "Resource": "arn:aws:lambda:us-east-1:123456789012:function:Slow", "End": True}
    execution = first.start(first.create(machine(Call=task)))
    eventually((tmp_path / "started").exists)
    first.process.terminate()
    eventually(lambda: "stopping" in first.log.read_text())
    write("released", "")
    assert first.process.wait(PATIENCE) == 0
    assert serve().finished(execution)["output"] == '"done"'


def test_a_loop_of_slow_expressions_can_be_stopped_and_times_out(server):
    spin = {"Type": "Pass", "Output": "{% $sum([1..100000].($ * 2)) %}", "Next": "Again"}
    again = {"Type": "Choice", "Choices": [{"Condition": True, "Next": "Spin"}], "Default": "Done"}
    states = {"Spin": spin, "Again": again, "Done": {"Type": "Succeed"}}
    loop = {"QueryLanguage": "JSONata", "StartAt": "Spin", "States": states}
    stopped = server.start(server.create(loop))
    server.sfn.stop_execution(executionArn=stopped)
    timed = server.start(server.create(loop | {"TimeoutSeconds": 1}, name="Timed"))
    for arn, status in [(stopped, "ABORTED"), (timed, "TIMED_OUT")]:
        assert server.finished(arn)["status"] == status
