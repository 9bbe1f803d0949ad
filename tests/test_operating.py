"""Backups, migration and raised limits."""

import contextlib
import json
import sqlite3
import subprocess
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from api_calls import ECHO, NAP, constant, history, pages, refused, take, task
from conftest import ROOT, eventually, machine

STEPS = machine(Nap={"Type": "Wait", "Seconds": 1, "Next": "Done"}, Done={"Type": "Succeed"})


def test_a_backup_under_load_holds_all_that_was_acknowledged(serve, stepwell, tmp_path):
    server, started, done = serve(), [], threading.Event()
    arn = server.create(STEPS)

    def load():
        while not done.is_set():
            started.append(server.start(arn, "x" * 5000))

    with ThreadPoolExecutor() as pool:
        loaders = [pool.submit(load) for _ in range(3)]
        try:
            eventually(lambda: len(started) > 50)
            acknowledged = set(started)
            result = stepwell("backup", "copy.db")
        finally:
            done.set()
        assert [loader.result() for loader in loaders] == [None] * 3
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "copy.db").stat().st_mode & 0o077 == 0

    restored = serve("--store", "copy.db")
    eventually(lambda: not restored.sfn.list_executions(stateMachineArn=arn, statusFilter="RUNNING")["executions"])
    listed = sum(pages(restored, "list_executions", "executions", 1000, stateMachineArn=arn), [])
    assert {item["executionArn"] for item in listed} >= acknowledged
    for item in listed:
        assert (item["status"], len(history(restored, item["executionArn"]))) == ("SUCCEEDED", 6)


def test_a_backup_needs_no_server_and_overwrites_nothing(serve, stepwell, write, tmp_path):
    server = serve()
    arn = server.create(ECHO)
    server.kill()
    write("notes.txt", "These are notes, and not a store." * 10)
    for arguments, message in [
        (["notes.txt"], "already holds"),
        (["copy.db", "--store", "absent.db"], "no store at absent.db"),
        (["copy.db", "--store", "notes.txt"], "not a Stepwell store"),
        (["copy.db", "--store", "postgres://127.0.0.1/flows"], "pg_dump"),
        (["absent/copy.db"], "absent/copy.db"),
    ]:
        result = stepwell("backup", *arguments)
        assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert (tmp_path / "notes.txt").read_text().startswith("These are notes")
    assert stepwell("backup", "copy.db").returncode == 0
    assert serve("--store", "copy.db").sfn.describe_state_machine(stateMachineArn=arn)["name"] == "Machine"


@pytest.fixture
def target():
    """The URL of an empty PostgreSQL database."""
    with subprocess.Popen([ROOT / "scripts/postgres"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        url = it.stdout.readline().strip()
        assert url, "PostgreSQL did not start"
        yield url


def test_a_migration_takes_running_executions_along(serve, stepwell, target):
    old = serve()
    activity = old.sfn.create_activity(name="Work")["activityArn"]
    work, nap = old.create(machine(Work=task(activity)), publish=True), old.create(NAP, "Nap")
    held = old.start(work + ":1")
    token, _ = take(old, activity)
    queued = old.start(work, "x" * 100_000)
    naps = [old.start(nap) for _ in range(300)]
    assert "another Stepwell process" in stepwell("migrate", target).stderr
    timer = old.start(old.create(STEPS, "Steps"))
    old.kill()

    result = stepwell("migrate", target)
    assert result.returncode == 0, result.stderr
    assert "has been migrated" in stepwell("serve", "--listen", "127.0.0.1:0").stderr
    assert "has been migrated" in stepwell("migrate", "other.db").stderr
    new = serve("--store", target)
    new.sfn.send_task_success(taskToken=token, output="1")
    token, text = take(new, activity)
    new.sfn.send_task_success(taskToken=token, output=str(len(text)))
    assert [new.finished(execution)["output"] for execution in (held, queued, timer)] == ["1", "100000", "{}"]
    assert new.finished(new.start(new.create(constant(7), "Later")))["output"] == "7"
    running = new.sfn.list_executions(stateMachineArn=nap, statusFilter="RUNNING", maxResults=1000)["executions"]
    assert {item["executionArn"] for item in running} == set(naps)
    with urllib.request.urlopen(new.url + "/metrics") as metrics:
        assert b"stepwell_open_executions 300\n" in metrics.read()


def test_a_migration_overwrites_nothing(serve, stepwell, target):
    for arguments, name in [([], "Old"), (["--store", target], "Resident")]:
        server = serve(*arguments)
        server.create(ECHO, name)
        assert server.stop() == 0
    assert "already holds" in stepwell("migrate", target).stderr
    assert "lose everything" in stepwell("migrate", "memory").stderr
    assert [item["name"] for item in serve().sfn.list_state_machines()["stateMachines"]] == ["Old"]


def test_a_graceful_stop_leaves_the_store_in_one_file(serve, tmp_path):
    server = serve()
    execution = server.start(server.create(NAP))
    assert server.stop() == 0
    assert not list(tmp_path.glob("stepwell.db-*"))
    (tmp_path / "stepwell.db").rename(tmp_path / "moved.db")
    assert serve("--store", "moved.db").sfn.describe_execution(executionArn=execution)["status"] == "RUNNING"


def test_a_migration_that_was_cut_short_is_not_served_and_can_be_repeated(serve, stepwell, tmp_path):
    def rename(table, to):
        with contextlib.closing(sqlite3.connect(tmp_path / "stepwell.db")) as database:
            database.executescript(f"ALTER TABLE {table} RENAME TO {to}")

    old = serve()
    gone, execution = old.create(ECHO, "Gone"), old.start(old.create(NAP))
    assert old.stop() == 0
    rename("timers", to="hidden")
    assert "no such table: timers" in stepwell("migrate", "new.db").stderr
    rename("hidden", to="timers")
    assert "did not finish" in stepwell("serve", "--listen", "127.0.0.1:0", "--store", "new.db").stderr

    old = serve()
    old.sfn.delete_state_machine(stateMachineArn=gone)
    assert old.stop() == 0
    assert stepwell("migrate", "new.db").returncode == 0
    new = serve("--store", "new.db")
    assert new.sfn.describe_execution(executionArn=execution)["status"] == "RUNNING"
    refused("StateMachineDoesNotExist", new.sfn.describe_state_machine, stateMachineArn=gone)


def test_the_payload_limit_can_be_raised(serve, write):
    write("stepwell.toml", "[limits]\npayload_bytes = 10_000_000")
    server, large = serve(), "x" * 9_000_000
    activity = server.sfn.create_activity(name="Work")["activityArn"]
    arn = server.create(machine(Work=task(activity)))
    execution = server.start(arn, large)
    token, received = take(server, activity)
    server.sfn.send_task_success(taskToken=token, output=json.dumps([received]))
    assert json.loads(server.finished(execution)["output"]) == [large]
    assert [event["id"] for event in history(server, execution)] == list(range(1, 8))
    assert "10000000" in refused(
        "ValidationException", server.sfn.start_execution, stateMachineArn=arn, input=large * 2
    )


def test_the_history_and_duration_limits_can_be_changed(serve, write):
    write("stepwell.toml", "[limits]\nhistory_events = 30000\nexpress_seconds = 1")
    server = serve()
    again = {
        "Type": "Choice",
        "Choices": [{"Variable": "$.stop", "IsPresent": True, "Next": "Done"}],
        "Default": "Again",
    }
    assert (
        "(30000)"
        in server.finished(server.start(server.create(machine(Again=again, Done={"Type": "Succeed"}))))["cause"]
    )
    slow = server.create(NAP, "Slow", type="EXPRESS")
    assert server.sfn.start_sync_execution(stateMachineArn=slow)["status"] == "TIMED_OUT"
