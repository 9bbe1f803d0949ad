"""`stepwell test`: mocks, expectations, virtual time, and what a failure says."""

import pytest

FUNCTION = "arn:aws:lambda:us-east-1:123456789012:function:Work"
CALLBACK = "arn:aws:states:::sqs:sendMessage.waitForTaskToken"
TOKEN = {"QueueUrl": "q", "MessageBody": {"token.$": "$$.Task.Token"}}


def machine(first, **fields):
    """States by name, starting at the first."""
    return {"StartAt": next(iter(first)), "States": first, **fields}


def task(**fields):
    return {"Type": "Task", "Resource": FUNCTION, **({} if "Next" in fields else {"End": True}), **fields}


def each(states, **fields):
    return {"Type": "Map", "ItemProcessor": machine(states), "End": True, **fields}


def distributed(states, **fields):
    processor = machine(states, ProcessorConfig={"Mode": "DISTRIBUTED", "ExecutionType": "EXPRESS"})
    return {"Type": "Map", "ItemProcessor": processor, "End": True, **fields}


@pytest.fixture
def run(stepwell, write):
    """`run(definition, *cases, arguments=(), **top_level_keys)` runs one test file."""

    def go(definition, *cases, arguments=(), **keys):
        cases = [{"name": f"case {number}", **case} for number, case in enumerate(cases)]
        write("flow.test.json", {"definition": write("flow.asl.json", definition), "cases": cases, **keys})
        return stepwell("test", *arguments)

    return go


@pytest.fixture
def passes(run):
    def check(definition, *cases, **keys):
        result = run(definition, *cases, **keys)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        assert f"{len(cases)} passed" in result.stdout

    return check


@pytest.fixture
def fails(run):
    """Gives what the failure said."""

    def check(definition, *cases, **keys):
        result = run(definition, *cases, **keys)
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stdout

    return check


WORK = machine({"Work": task()})


def test_a_sequence_goes_through_retries_in_virtual_time(passes):
    retried = machine({"Work": task(Retry=[{"ErrorEquals": ["Busy"], "IntervalSeconds": 86400, "MaxAttempts": 3}])})
    answers = [{"error": "Busy", "times": 2}, {"error": "Busy", "delay": "1h 30m"}, {"result": 5, "delay": 0.25}]
    expected = {"output": 5, "calls": {"Work": 4}, "visits": {"Work": 1}, "elapsed": "7d 1h 30m 250ms"}
    repeated = {"error": "Busy", "cause": {"$json": {"why": 1}}, "elapsed": {"min": "7d", "max": "8d"}}
    passes(
        retried,
        {"mocks": {"Work": answers}, "expect": expected},
        {"mocks": {"Work": {"error": "Busy", "cause": {"why": 1}}}, "expect": repeated},
    )


@pytest.mark.parametrize("kind", [each, distributed])
def test_concurrent_iterations_are_told_apart_and_listed_in_order(passes, kind):
    retry = [{"ErrorEquals": ["Busy"], "JitterStrategy": "FULL", "IntervalSeconds": 9}]
    definition = machine({"Each": kind({"Work": task(Retry=retry, Next="Done"), "Done": {"Type": "Succeed"}})})
    items = [{"id": 0, "more": True}, {"id": 1}, {"id": 2}]
    answers = [
        {"when": {"id": 0}, "error": "Busy"},
        {"when": {"id": 0}, "result": "late", "delay": 60},
        {"iteration": 2, "result": "third"},
        {"result": "other"},
    ]
    expected = {
        "output": ["late", "other", "third"],
        "path": ["Each", *["Work", "Done"] * 3],
        "calls": {"Work": [items[0], *items]},
    }
    case = {"input": items, "mocks": {"Work": answers}, "expect": expected}
    passes(definition, case, case)


@pytest.mark.parametrize("kind", [each, distributed])
def test_a_round_is_one_run_of_the_state_around(passes, kind):
    definition = machine({"Each": kind({"Work": task()}, Retry=[{"ErrorEquals": ["States.ALL"]}])})
    answers = [{"round": 2, "iteration": 1, "result": "b"}, {"round": 2, "result": "a"}, {"error": "Busy"}]
    passes(definition, {"input": [0, 0], "mocks": {"Work": answers}, "expect": {"output": ["a", "b"], "elapsed": 3}})


def test_an_iteration_has_no_more_numbers_than_there_are_maps(fails):
    case = {"input": [0], "mocks": {"Work": [{"iteration": [0, 0], "result": 1}, {"result": 2}]}}
    assert "`iteration` has 2 numbers" in fails(machine({"Each": each({"Work": task()})}), case)


def test_a_map_run_or_its_reader_can_be_mocked(passes, fails):
    reader = {
        "Resource": "arn:aws:states:::s3:getObject",
        "ReaderConfig": {"InputType": "JSON", "MaxItems": 2},
        "Parameters": {"Bucket": "b", "Key": "k"},
    }
    definition = machine({"Each": distributed({"Keep": {"Type": "Succeed"}}, ItemReader=reader)})
    passes(
        definition,
        {"mocks": {"Each": {"when": {"Key": "k"}, "items": [1, 2, 3]}}, "expect": {"output": [1, 2]}},
        {"mocks": {"Each": {"result": [9]}}, "expect": {"output": [9], "path": ["Each"]}},
        {"mocks": {"Each": {"error": "States.ItemReaderFailed"}}, "expect": {"error": "States.ItemReaderFailed"}},
    )
    assert "`Each` has no mock" in fails(definition, {})


def test_a_real_reader_and_a_writer_that_leaves_nothing(passes, write, tmp_path):
    write("data/items.csv", "id\n1\n2\n")
    write("stepwell.toml", '[buckets]\nb = "data"\n')
    reader = {
        "Resource": "arn:aws:states:::s3:getObject",
        "ReaderConfig": {"InputType": "CSV", "CSVHeaderLocation": "FIRST_ROW"},
        "Parameters": {"Bucket": "b", "Key": "items.csv"},
    }
    writer = {"Resource": "arn:aws:states:::s3:putObject", "Parameters": {"Bucket": "b", "Prefix": "out"}}
    definition = machine({"Each": distributed({"Work": task()}, ItemReader=reader, ResultWriter=writer)})
    expected = {"calls": {"Work": [{"id": "1"}, {"id": "2"}]}, "elapsed": 0}
    passes(definition, {"real": ["Each"], "mocks": {"Work": {"result": 0}}, "expect": expected})
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["items.csv"]


def test_timeouts_and_heartbeats(passes):
    definition = machine({"Ask": task(Resource=CALLBACK, Parameters=TOKEN, TimeoutSeconds=600, HeartbeatSeconds=60)})

    def case(answer, elapsed, **expected):
        return {"mocks": {"Ask": answer}, "expect": {"elapsed": elapsed, **expected}}

    passes(
        definition,
        case({"result": "yes", "delay": 599}, 599, output="yes"),
        case({"result": "late", "delay": 601}, 600, error="States.Timeout"),
        case({"timeout": True}, 60, error="States.Timeout"),
        case({"timeout": True, "delay": 100}, 160, error="States.Timeout"),
    )


def test_starting_at_a_state_with_variables(passes):
    states = {
        "Skipped": task(Next="Count"),
        "Count": {"Type": "Pass", "Assign": {"n": "{% $n + 1 %}"}, "Output": "{% $now() %}", "End": True},
    }
    case = {"start_at": "Count", "variables": {"n": 1, "kept": 0}, "now": "2030-02-03T04:05:06Z"}
    expected = {"variables": {"n": 2, "kept": 0}, "output": "2030-02-03T04:05:06.000Z", "path": ["Count"]}
    passes(machine(states, QueryLanguage="JSONata"), {**case, "expect": expected})


def test_a_case_is_the_same_whichever_others_run(run):
    output = "{% [$uuid(), $random(), $now(), $states.context.Execution.Name] %}"
    states = {"Wait": {"Type": "Wait", "Seconds": 99, "Next": "Roll"}, "Roll": {"Type": "Succeed", "Output": output}}
    definition, case = machine(states, QueryLanguage="JSONata"), {"expect": {"output": []}}

    def rolled(*cases, arguments=()):
        shown = run(definition, *cases, arguments=arguments).stdout.split("case 1")[1]
        return [line for line in shown.splitlines() if "+ $[" in line]

    alone = rolled(case, case, arguments=["--filter", "CASE 1"])
    assert len(alone) == 4
    assert rolled(case, case) == alone == rolled({"now": "1999-01-01T00:00:00Z", "seed": 4}, case)
    assert rolled(case, {**case, "seed": 1})[:2] != alone[:2]


def test_matchers(passes, fails):
    value = {"id": "a-17", "list": [1, {"a": 1, "b": 2}], "odd": {"$any": 1}, "n": 1.0}
    expected = {"id": {"$contains": "17"}, "list": {"$contains": {"a": 1}}, "odd": {"$literal": {"$any": 1}}, "n": 1}

    def case(output):
        return {"mocks": {"Work": {"result": value}}, "expect": {"output": output}}

    passes(WORK, case(expected), case({"$contains": {"n": {"$any": True}}}))
    misses = [{"$contains": {"gone": {"$any": True}}}, {"id": "a-17"}, {**expected, "list": {"$contains": 2}}]
    assert "4 failed" in fails(WORK, *map(case, [*misses, {"$any": False}]))


def test_a_condition_that_fits_no_call_fails_the_case_that_gives_it(passes, fails):
    mocks = {"Work": [{"when": {"sku": "kettle"}, "error": "OutOfStock"}, {"result": 1}]}
    case = {"input": {"Payload": {"sku": "kettle"}}}
    shown = fails(WORK, {**case, "mocks": mocks})
    assert "this `when` fits no call of `Work`" in shown
    assert 'first call: {"Payload":{"sku":"kettle"}}' in shown
    passes(WORK, case, mocks=mocks)


def test_a_repeated_key_hides_no_expectation(stepwell, write):
    write("flow.asl.json", machine({"Done": {"Type": "Succeed"}}))
    case = "{name: a, input: {a: 1}, expect: {output: {a: 2, a: 1}}}"
    write("flow.test.yaml", f"definition: flow.asl.json\ncases: [{case}]")
    result = stepwell("test")
    assert result.returncode == 2
    assert "`a` is repeated" in result.stdout


def test_a_failure_shows_a_diff_and_the_path(fails):
    definition = machine({"Work": task(Next="Done"), "Done": {"Type": "Succeed"}})
    expected = {"output": {"a": [1, 2], "same": 0}, "path": ["Work"], "calls": {"Work": 2}, "elapsed": 3}
    shown = fails(definition, {"mocks": {"Work": {"result": {"a": [1, 3], "same": 0, "b": 1}}}, "expect": expected})
    for line in [
        "- $.a[1]: 2",
        "+ $.a[1]: 3",
        "+ $.b: 1",
        "the path differs at step 2, after `Work`",
        "`Work` was called once, not 2 times",
        "the execution took 0s, not 3s",
        "path: Work → Done",
        "flow.test.json:",
    ]:
        assert line in shown
    assert "$.same" not in shown


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({}, "`Work` has no mock"),
        ({"mocks": {"Work": {"when": {"a": 1}, "result": 1}}}, "has no answer for call 1"),
        ({"mocks": {"Wrok": {"result": 1}}}, "did you mean `Work`?"),
        ({"real": ["Gone"]}, "no state `Gone`"),
        ({"start_at": "Gone"}, "no state `Gone`"),
        ({"expect": {"visits": {"Gone": 0}}}, "no state `Gone`"),
        ({"expect": {"calls": {"Gone": 0}}}, "no state `Gone`"),
        ({"expect": {"path": ["Gone"]}}, "no state `Gone`"),
        ({"expect": {"calls": {"Caught": 0}}}, "`Caught` is a Succeed state"),
        ({"mocks": {"Caught": {"result": 1}}}, "`Caught` is a Succeed state"),
        ({"mocks": {"Work": {"items": []}}}, "is for a Distributed Map"),
        ({"mocks": {"Work": [{"iteration": 0, "result": 1}, {"result": 2}]}}, "`Work` is inside no Map state"),
        ({"mocks": {"Work": [{"round": 0, "result": 1}, {"result": 2}]}}, "inside no Parallel or Map state"),
        ({"mocks": {"Work": {"result": 1}}, "expect": {"error": "X"}}, "the execution succeeded"),
        ({"mocks": {"Work": {"result": 1}}, "expect": {"variables": {"x": 1}}}, "no top-level variable `x`"),
        ({"input": "x" * 300_000}, "the limit is 262144"),
        ({"execution_name": "a b"}, "cannot start"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_fails_its_case_even_behind_a_catcher(fails, case, message):
    catch = [{"ErrorEquals": ["States.ALL"], "Next": "Caught"}]
    definition = machine({"Work": task(Catch=catch), "Caught": {"Type": "Succeed"}})
    shown = fails(definition, case, {"mocks": {"Work": {"result": 1}}})
    assert message in shown
    assert "1 passed, 1 failed" in shown


def loop(state):
    choice = {"Type": "Choice", "Choices": [{"Variable": "$.done", "IsPresent": True, "Next": "Done"}]}
    return machine(
        {"Again": {**state, "Next": "Done?"}, "Done?": {**choice, "Default": "Again"}, "Done": {"Type": "Succeed"}}
    )


@pytest.mark.parametrize(
    ("definition", "case", "keys", "message"),
    [
        (loop({"Type": "Pass"}), {}, {}, "it seems to loop for ever"),
        (loop({"Type": "Pass"}), {"expect": {"status": "FAILED"}}, {}, "it seems to loop for ever"),
        (loop({"Type": "Pass"}), {}, {"type": "EXPRESS"}, "it seems to loop for ever"),
        (loop({"Type": "Wait", "Seconds": 86400}), {}, {}, "timed out in `Again` after 365d"),
        (
            machine({"Ask": task(Resource=CALLBACK, Parameters=TOKEN)}),
            {"mocks": {"Ask": {"timeout": True}}, "expect": {"error": "States.Timeout"}},
            {},
            "a callback that nothing sent",
        ),
    ],
    ids=["loop", "loop that should fail", "express loop", "waiting loop", "callback"],
)
def test_what_never_ends_fails_clearly(fails, definition, case, keys, message):
    shown = fails(definition, case, **keys)
    assert message in shown
    assert len(shown) < 3000


def test_the_machines_own_timeout_can_be_expected(passes):
    definition = machine({"Wait": {"Type": "Wait", "Seconds": 60, "End": True}}, TimeoutSeconds=30)
    passes(definition, {"expect": {"status": "TIMED_OUT", "elapsed": 30}}, {"expect": {"status": "TIMED_OUT"}})


@pytest.fixture
def function(write):
    write("work.py", "import time\ndef run(event, _):\n print('working')\n time.sleep(event['pause'])\n return 7\n")
    write("stepwell.toml", '[functions.Work]\nruntime = "python"\nhandler = "work.run"\n')


@pytest.mark.usefixtures("function")
def test_a_real_call_holds_the_clock(passes, fails):
    branches = [
        machine({"Work": task(TimeoutSeconds=1)}),
        machine({"Wait": {"Type": "Wait", "Seconds": 9, "End": True}}),
    ]
    definition = machine({"Both": {"Type": "Parallel", "Branches": branches, "End": True}})
    case = {"input": {"pause": 0.2}, "expect": {"output": [7, {"pause": 0.2}], "elapsed": 9}}
    passes(definition, case, {**case, "real": ["Work"]}, real=True)
    assert "[Work] working" in fails(definition, {**case, "expect": {"output": 0}}, real=True)
    stuck = fails(WORK, {"input": {"pause": 600}}, real=True, arguments=["--timeout", "0.5"])
    assert "after 500ms of real time" in stuck


@pytest.mark.usefixtures("function")
def test_a_real_callback_that_nothing_sends(fails):
    parameters = {"FunctionName": "Work", "Payload": {"pause": 0, "token.$": "$$.Task.Token"}}
    ask = task(Resource="arn:aws:states:::lambda:invoke.waitForTaskToken", Parameters=parameters)
    assert "a callback that nothing sent" in fails(machine({"Ask": ask}), {"real": True})


def test_a_real_child_runs_on_the_same_clock(passes, write):
    write("stepwell.toml", f'[state_machines.Child]\ndefinition = "{write("child.json", WORK)}"\n')
    parameters = {"StateMachineArn": "arn:aws:states:us-east-1:123456789012:stateMachine:Child", "Name": "same"}
    start = task(Resource="arn:aws:states:::states:startExecution.sync:2", Parameters=parameters, OutputPath="$.Output")
    case = {"mocks": {"Child/Work": {"result": 3, "delay": "2d"}}, "expect": {"output": 3, "elapsed": "2d"}}
    passes(machine({"Start": start}), case, case, real=["Start"])


def test_a_thousand_cases_share_one_file(passes):
    states = {f"S{number}": task(Next=f"S{number + 1}") for number in range(9)} | {"S9": {"Type": "Succeed"}}
    mocks = {name: {"result": 0} for name in states if name != "S9"}
    cases = [{"mocks": {"S8": {"result": number}}, "expect": {"output": number}} for number in range(1000)]
    passes(machine(states), *cases, mocks=mocks)
