import json
import re
import signal
import subprocess

import pytest
from api_calls import ECHO
from conftest import BINARY, PATIENCE, ROOT, machine

SAGA = ["order.asl.json", "--input", "@order.json", "--skip-waits"]
PAID = {"parcels": 2, "receipt": "Order A-17: paid 42"}
DECLINED = {"Error": "OrderFailed", "Cause": "Order A-17 was not charged: CardDeclined"}


@pytest.mark.parametrize(
    ("folder", "arguments", "expected"),
    [
        ("hello-world", ["hello.asl.json"], {"greeting": "Hello, world!"}),
        ("router", ["router.asl.yaml", "--input", '{"subject":"refund"}'], {"subject": "refund", "queue": "billing"}),
        ("add", ["add.asl.json", "--input", '{"numbers": [3, 4]}'], {"result": 7}),
        ("order-saga", SAGA, PAID),
        ("order-saga", [*SAGA, "--mocks", "mocks.json", "--test-case", "Paid"], PAID),
        ("order-saga", [*SAGA, "--mocks", "mocks.json", "--test-case", "Declined"], DECLINED),
        ("order-saga", ["order.asl.json", "--input", '{"id": "A-17", "card": "declined", "items": []}'], DECLINED),
    ],
)
def test_examples(stepwell, folder, arguments, expected):
    result = stepwell("run", *arguments, cwd=ROOT / "examples" / folder)
    assert json.loads(result.stdout) == expected, result.stderr
    assert result.returncode == int("Error" in expected)


def test_input_is_text_a_file_or_standard_input(stepwell, write):
    file = write("echo.json", ECHO)
    write("in.json", '{"é":\r\n 1.0}'.encode("utf-16"))
    write("in.yaml", "é: 1.0")
    for source in ['{"é": 1.0}', "@in.json", "@in.yaml", "-"]:
        assert stepwell("run", file, "--input", source, stdin='\ufeff{"é": 1.0}').stdout == '{"é":1.0}\n'
    assert stepwell("run", file, "--input", "-1").stdout == "-1\n"


def test_a_failure_names_the_state_its_line_the_error_and_the_cause(stepwell, write):
    slow = machine(Slow={"Type": "Wait", "Seconds": 3600, "End": True})
    broken = machine(Broken={"Type": "Fail", "Error": "Oops", "Cause": "It broke"})
    text = json.dumps(machine(Both={"Type": "Parallel", "Branches": [broken, slow], "End": True}), indent=2)
    result = stepwell("run", write("a.json", text))
    line = text[: text.index('"Broken": ')].count("\n") + 1
    assert (result.returncode, json.loads(result.stdout)) == (1, {"Error": "Oops", "Cause": "It broke"})
    for expected in ["state `Broken`", f"a.json:{line}:", "Oops", "It broke"]:
        assert expected in result.stderr


def test_progress_history_and_price(stepwell, write, tmp_path):
    file = write("a.json", machine(Nap={"Type": "Wait", "Seconds": 86400, "Next": "Done"}, Done={"Type": "Succeed"}))
    result = stepwell("run", file, "--skip-waits", "--history", "history.json")
    events = json.loads((tmp_path / "history.json").read_text())["events"]
    assert [event["id"] for event in events] == [1, 2, 3, 4, 5, 6]
    assert events[-1]["type"] == "ExecutionSucceeded"
    assert result.stderr.index("Nap") < result.stderr.index("Done")
    assert "4 state transitions" in result.stderr and "$100.00" in result.stderr
    assert stepwell("run", file, "--skip-waits", "--quiet").stderr == ""


def test_express(stepwell, write):
    result = stepwell("run", write("a.json", machine(A={"Type": "Pass", "InputPath": "$$", "End": True})), "--express")
    assert ":express:a:" in json.loads(result.stdout)["Execution"]["Id"]


def test_a_timeout_is_a_failure(stepwell, write):
    file = write("a.json", machine(Nap={"Type": "Wait", "Seconds": 3600, "End": True}) | {"TimeoutSeconds": 1})
    result = stepwell("run", file)
    assert (result.returncode, json.loads(result.stdout)["Error"]) == (1, "States.Timeout")


def test_placeholders_are_filled_or_named(stepwell, write):
    file = write("a.json", machine(A={"Type": "Pass", "Result": "${One} ${Two}", "End": True}))
    result = stepwell("run", file)
    assert (result.returncode, result.stdout) == (2, "")
    assert "${One}, ${Two}" in result.stderr
    write("stepwell.toml", '[substitutions]\nOne = "1"\nTwo = "2"')
    assert json.loads(stepwell("run", file, "--substitute", 'Two="a=b"').stdout) == '1 "a=b"'


def test_a_configured_machine_can_be_a_child(stepwell, write):
    parameters = {"StateMachineArn": "arn:aws:states:us-east-1:123456789012:stateMachine:Child", "Input": {"a": 1}}
    task = {"Type": "Task", "Resource": "arn:aws:states:::states:startExecution.sync:2", "Parameters": parameters}
    write("stepwell.toml", f'[state_machines.Child]\ndefinition = "{write("child.json", ECHO)}"')
    result = stepwell("run", write("a.json", machine(Call=task | {"OutputPath": "$.Output", "End": True})))
    assert json.loads(result.stdout) == {"a": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.json"], "cannot read absent.json"),
        (["invalid.json"], "invalid.json:2"),
        (["echo.json", "--input", "{a: 1}"], "--input:1:2"),
        (["echo.json", "--input", "@large.json"], "262144"),
        (["echo.json", "--history", "absent/history.json"], "absent/history.json"),
        (["echo.json", "--config", "typo.toml"], "did you mean `functions`?"),
        (["echo.json", "--test-case", "Paid"], "--mocks"),
        (["echo.json", "--mocks", ROOT / "examples/order-saga/mocks.json"], "--test-case"),
        (["echo.json", "--mocks", ROOT / "examples/order-saga/mocks.json", "--test-case", "Payd"], "Payd"),
    ],
)
def test_what_cannot_start_exits_with_2(stepwell, write, arguments, message):
    write("echo.json", ECHO)
    write("invalid.json", ECHO | {"StartAt": "Nowhere"})
    write("large.json", ["x" * 300_000])
    write("typo.toml", "[function.Add]")
    result = stepwell("run", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_interrupt_stops_the_execution_and_keeps_its_history(write, tmp_path):
    file = write("a.json", machine(Nap={"Type": "Wait", "Seconds": 3600, "End": True}))
    command = [BINARY, "run", file, "--history", "history.json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "Nap" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=PATIENCE)
    assert (process.returncode, json.loads(output)["Error"]) == (1, "Stepwell.Interrupted")
    assert json.loads((tmp_path / "history.json").read_text())["events"][-1]["type"] == "ExecutionAborted"


def test_progress_tells_iterations_apart_and_keeps_text_off_the_terminal(stepwell, write):
    def loop(**states):
        return {"Type": "Map", "ItemProcessor": machine(**states), "End": True}

    definition = machine(Rows=loop(Cells=loop(**{"Cell\x1b[2J": {"Type": "Succeed"}})))
    result = stepwell("run", write("a.json", definition), "--input", "[[1], [2, 3]]", env={"CLICOLOR_FORCE": "1"})
    assert sorted(re.findall(r"Cell\ufffd\[2J(\S+)", result.stderr)) == ["[0][0]", "[1][0]", "[1][1]"], result.stderr
