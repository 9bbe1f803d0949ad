"""Map Runs against a real moto_server. STEPWELL_MAP_ROWS sizes the one that is killed."""

import json
import os
import pty
import subprocess

import boto3
import pytest
from aws_stand_ins import Reply, Script
from conftest import BINARY, eventually, machine
from distributed_maps import ECHO, WRITER, csv_reader, distributed, reader

ROWS = int(os.environ.get("STEPWELL_MAP_ROWS", "4000"))
COMPACT = WRITER | {"WriterConfig": {"Transformation": "COMPACT", "OutputType": "JSON"}}
NAP = machine(Nap={"Type": "Wait", "SecondsPath": "$", "End": True})


@pytest.fixture(scope="module")
def s3(moto):
    client = boto3.client("s3", endpoint_url=moto)
    client.create_bucket(Bucket="data")
    return client


@pytest.fixture
def server(serve, moto, s3):
    return serve("--aws-endpoint", moto)


def fetch(s3, key):
    return json.load(s3.get_object(Bucket="data", Key=key)["Body"])


def results(s3, key):
    """Each kind's results, by way of the manifest."""
    files = fetch(s3, key)["ResultFiles"]
    return {kind: [item for file in files[kind] for item in fetch(s3, file["Key"])] for kind in files}


def written(server, s3, execution):
    ended = server.finished(execution)
    assert ended["status"] == "SUCCEEDED", ended
    return results(s3, json.loads(ended["output"])["ResultWriterDetails"]["Key"])


def map_run(server, execution, condition):
    """Waits until the execution's Map Run meets `condition`, and describes it."""
    [listed] = eventually(lambda: server.sfn.list_map_runs(executionArn=execution)["mapRuns"])
    return eventually(lambda: condition(run := server.sfn.describe_map_run(mapRunArn=listed["mapRunArn"])) and run)


@pytest.mark.parametrize("kind", ["EXPRESS", "STANDARD"])
def test_every_row_has_one_result_despite_kill_9(serve, server, moto, s3, kind):
    s3.put_object(Bucket="data", Key="in.csv", Body="n\n" + "".join(f"{n}\n" for n in range(ROWS)))
    child = machine(Echo=ECHO | {"InputPath": "$.n"})
    definition = distributed(child, kind, ItemReader=csv_reader(), ResultWriter=COMPACT, MaxConcurrency=ROWS // 100)
    execution = server.start(server.create(definition))
    run = map_run(server, execution, lambda run: run["itemCounts"]["succeeded"] > ROWS // 10)
    server.kill()
    assert run["status"] == "RUNNING"
    server = serve("--aws-endpoint", moto)
    for tenths in range(2, 11):
        map_run(server, execution, lambda run, least=ROWS * tenths // 10: run["itemCounts"]["succeeded"] >= least)
    assert written(server, s3, execution) == {"SUCCEEDED": list(map(str, range(ROWS))), "FAILED": [], "PENDING": []}


def test_large_results_go_up_in_parts(server, s3):
    items = [str(n) * 100_000 for n in range(10, 60)]
    s3.put_object(Bucket="data", Key="large.json", Body=json.dumps(items))
    definition = distributed(ItemReader=reader("large.json", InputType="JSON"), ResultWriter=COMPACT)
    execution = server.start(server.create(definition))
    assert written(server, s3, execution)["SUCCEEDED"] == items
    key = json.loads(server.finished(execution)["output"])["ResultWriterDetails"]["Key"]
    assert s3.head_object(Bucket="data", Key=key.replace("manifest", "SUCCEEDED_0"))["ETag"].endswith('-2"')


def test_update_map_run_takes_effect_at_once(server, s3):
    execution = server.start(server.create(distributed(NAP, "STANDARD", MaxConcurrency=1)), [600] * 5)
    arn = map_run(server, execution, lambda run: run["itemCounts"]["running"] == 1)["mapRunArn"]
    server.sfn.update_map_run(mapRunArn=arn, maxConcurrency=3, toleratedFailureCount=2)
    run = map_run(server, execution, lambda run: run["itemCounts"]["running"] == 3)
    assert (run["itemCounts"]["pending"], run["toleratedFailureCount"]) == (2, 2)


def test_a_stop_aborts_the_children_and_still_writes_results(server, s3):
    definition = distributed(NAP, "STANDARD", MaxConcurrency=1, ResultWriter=WRITER)
    execution = server.start(server.create(definition), [0, 600, 601])
    map_run(server, execution, lambda run: run["itemCounts"]["succeeded"] == run["itemCounts"]["running"] == 1)
    server.sfn.stop_execution(executionArn=execution)
    arn = map_run(server, execution, lambda run: run["status"] == "ABORTED")["mapRunArn"]
    found = results(s3, f"out/{arn.rpartition(':')[2]}/manifest.json")
    assert {kind: [(record["Input"], record["Status"]) for record in records] for kind, records in found.items()} == {
        "SUCCEEDED": [("0", "SUCCEEDED")],
        "FAILED": [("600", "ABORTED")],
        "PENDING": [("601", "PENDING")],
    }


@pytest.mark.parametrize("kind", ["EXPRESS", "STANDARD"])
def test_redrive_reruns_only_what_did_not_succeed(serve, write, moto, s3, tmp_path, kind):
    write("stepwell.toml", '[functions.F]\nruntime = "python"\nhandler = "app.handler"')
    write(
        "app.py",
        "import os\ndef handler(n, _):\n    print(n, file=open('calls', 'a'), flush=True)\n"
        "    assert n != 2 or os.path.exists('mended')\n    return n",
    )
    server = serve("--aws-endpoint", moto)
    s3.put_object(Bucket="data", Key="three", Body="[1, 2, 3]")
    call = {"Type": "Task", "Resource": "arn:aws:lambda:us-east-1:123456789012:function:F", "End": True}
    source = reader("three", InputType="JSON")
    definition = distributed(machine(Call=call), kind, ItemReader=source, ResultWriter=COMPACT, MaxConcurrency=1)
    execution = server.start(server.create(definition))
    assert server.finished(execution)["error"] == "States.ExceedToleratedFailureThreshold"
    write("mended", "")
    s3.delete_object(Bucket="data", Key="three")
    server.sfn.redrive_execution(executionArn=execution)
    assert written(server, s3, execution) == {"SUCCEEDED": [1, 2, 3], "FAILED": [], "PENDING": []}
    assert (tmp_path / "calls").read_text().split() == ["1", "2", "2", "3"]


def test_children_that_wait_for_a_slot_are_pending_redrive(server):
    """A child waits for its activity, so the test chooses when it fails."""
    activity = server.sfn.create_activity(name="work")["activityArn"]
    child = machine(Work={"Type": "Task", "Resource": activity, "End": True})
    definition = distributed(child, "STANDARD", MaxConcurrency=1, ToleratedFailureCount=2)
    execution = server.start(server.create(definition), [1, 2, 3])
    for _ in range(3):
        server.sfn.send_task_failure(taskToken=server.sfn.get_activity_task(activityArn=activity)["taskToken"])
    assert server.finished(execution)["status"] == "FAILED"
    server.sfn.redrive_execution(executionArn=execution)
    server.sfn.get_activity_task(activityArn=activity)
    arn = map_run(server, execution, lambda run: run["executionCounts"]["pendingRedrive"] == 2)["mapRunArn"]

    def statuses(**filters):
        return sorted(child["status"] for child in server.sfn.list_executions(mapRunArn=arn, **filters)["executions"])

    assert statuses() == ["PENDING_REDRIVE", "PENDING_REDRIVE", "RUNNING"]
    assert statuses(statusFilter="PENDING_REDRIVE") == ["PENDING_REDRIVE"] * 2
    assert statuses(statusFilter="FAILED") == []
    assert statuses(redriveFilter="REDRIVEN") == ["RUNNING"]


def test_versions_and_missing_objects(stepwell, write, moto, s3):
    s3.put_bucket_versioning(Bucket="data", VersioningConfiguration={"Status": "Enabled"})
    first = s3.put_object(Bucket="data", Key="changing", Body="[1]")["VersionId"]
    s3.put_object(Bucket="data", Key="changing", Body="[2]")

    def run(**parameters):
        source = reader("changing", InputType="JSON")
        source["Parameters"] |= parameters
        definition = write("map.json", distributed(ItemReader=source))
        return json.loads(stepwell("run", definition, "--aws-endpoint", moto).stdout)

    assert (run(), run(VersionId=first)) == ([2], [1])
    assert run(Key="absent")["Cause"].startswith("s3://data/absent: The specified key does not exist.")


def test_pages_are_followed_and_a_broken_download_goes_on(stepwell, write):
    def page(key, more=""):
        return (
            f"<ListBucketResult><Contents><Key>{key}</Key><Size>6</Size></Contents>{more}</ListBucketResult>".encode()
        )

    with Script() as script:
        script.replies = {
            "GET /data?": [Reply(b"", 503), page("a", "<NextContinuationToken>t</NextContinuationToken>"), page("b")],
            "GET /data/a": [
                Reply(b"11\n2", headers={"Content-Length": 6, "ETag": '"e"'}),
                Reply(b"2\n", 206, {"Content-Range": "bytes 4-5/6"}),
            ],
            "GET /data/b": [b"33\n"],
        }
        definition = distributed(ItemReader=reader(InputType="JSONL", Transformation="LOAD_AND_FLATTEN"))
        result = stepwell("run", write("map.json", definition), "--aws-endpoint", script.url)
    assert json.loads(result.stdout) == [11, 22, 33]
    resumed = script.seen("GET /data/a")[1].headers
    assert (resumed["Range"], resumed["If-Match"]) == ("bytes=4-", '"e"')
    assert "continuation-token=t" in script.seen("GET /data?")[2].line


def test_run_sums_up_the_children(stepwell, write):
    child = machine(No={"Type": "Fail", "Error": "Nope"})
    definition = write("map.json", distributed(child, ToleratedFailurePercentage=100, ResultPath=None))
    lines = stepwell("run", definition, "--input", json.dumps([7] * 100)).stderr.splitlines()
    assert lines.count("The child with the input 7 failed: Nope") == 5
    assert "Map Run of 100 items: 0 succeeded, 100 failed" in lines
    assert len(lines) < 10


def test_run_shows_a_bar_on_a_terminal(write, tmp_path):
    ours, theirs = pty.openpty()
    command = [BINARY, "run", write("map.json", distributed(NAP, "STANDARD")), "--input", "[0, 600]"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        shown = bytearray()
        try:
            eventually(lambda: shown.extend(os.read(ours, 4096)) or b"] 1 succeeded, 0 failed, 1 running, " in shown)
        finally:
            process.kill()
            os.close(ours)
