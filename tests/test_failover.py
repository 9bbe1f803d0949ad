"""Failing over to a real PostgreSQL standby, and connecting through a real PgBouncer."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from api_calls import ECHO, constant, history, take, task
from botocore.exceptions import ClientError
from conftest import await_listening, eventually, free_port, machine
from test_cluster import Database, logged, sql
from test_deploys import is_ready, metric, shares
from workload import Workload


def configure(database, setting):
    sql(database, f"ALTER SYSTEM SET {setting}", "SELECT pg_reload_conf()")


def url_of(*databases):
    return f"postgres://stepwell@{','.join(f'127.0.0.1:{urlsplit(each.url).port}' for each in databases)}/postgres"


def await_caught_up(standby, primary):
    position = sql(primary, "SELECT pg_current_wal_lsn()")
    eventually(lambda: sql(standby, f"SELECT pg_last_wal_replay_lsn() >= '{position}'") == "t")


@pytest.fixture
def primary():
    with closing(Database()) as started:
        yield started


@pytest.fixture
def standby(primary):
    with closing(Database(standby_of=primary.url)) as started:
        yield started


def test_failing_over_to_a_synchronous_standby_loses_and_repeats_nothing(serve, primary, standby):
    configure(primary, "synchronous_standby_names = '*'")
    eventually(lambda: sql(primary, "SELECT sync_state FROM pg_stat_replication") == "sync")
    with closing(Workload()) as load:
        # The standby comes first, so every connection has to pass it over.
        load.servers += [serve("--store", url_of(standby, primary), "--aws-endpoint", load.witness.url) for _ in "ab"]
        load.start()
        load.let_run(at_least=50)
        primary.order("crash")
        eventually(lambda: not any(map(is_ready, load.servers)))
        standby.order("promote")
        load.let_run(at_least=50)
        load.audit()
        assert all(map(is_ready, load.servers))
        assert [metric(node, "store_rewinds") for node in load.servers] == [0, 0]


def test_commits_that_wait_for_a_standby_do_not_pile_up(serve, primary):
    server = serve("--store", primary.url)
    arn = server.create(ECHO)
    configure(primary, "synchronous_standby_names = 'absent'")
    eventually(lambda: logged(server, "cannot renew"))
    with pytest.raises(ClientError, match="waiting for a synchronous standby"):
        server.sfn.tag_resource(resourceArn=arn, tags=[{"key": "k", "value": "v"}])
    assert server.sfn.describe_state_machine(stateMachineArn=arn)["status"] == "ACTIVE"

    configure(primary, "synchronous_standby_names = ''")
    eventually(lambda: is_ready(server))
    assert server.finished(server.start(arn))["status"] == "SUCCEEDED"


def test_after_a_lagging_standby_is_promoted_nodes_say_so_and_take_everything_up(serve, stepwell, primary, standby):
    nodes = [serve("--store", url_of(primary, standby)) for _ in range(2)]
    one, other = nodes
    eventually(lambda: shares(stepwell, one) == [32, 32])
    activity = one.sfn.create_activity(name="Pack")["activityArn"]
    nap = {"Type": "Wait", "Seconds": 4, "Next": "Pack"}
    arn = one.create(machine(Nap=nap, Pack=task(activity)))
    started = [one.start(arn) for _ in range(8)]

    def pack_all(output):
        for _ in started:
            other.sfn.send_task_success(taskToken=take(one, activity)[0], output=output)
        assert {one.finished(execution)["output"] for execution in started} == {output}

    await_caught_up(standby, primary)
    configure(standby, "primary_conninfo = ''")
    eventually(lambda: sql(primary, "SELECT count(*) FROM pg_stat_replication") == "0")
    pack_all("1")
    lost = [one.start(one.create(constant("lost"), name="Lost")) for _ in range(8)]
    assert {other.finished(execution)["output"] for execution in lost} == {'"lost"'}

    primary.order("crash")
    standby.order("promote")
    for node in nodes:
        eventually(lambda node=node: logged(node, "TASKS MAY RUN AGAIN") and is_ready(node))
    eventually(lambda: shares(stepwell, one) == [32, 32])
    assert [metric(node, "store_rewinds") for node in nodes] == [1, 1]
    pack_all("2")
    for execution in started:
        events = history(one, execution)
        assert [event["id"] for event in events] == list(range(1, len(events) + 1))
    with pytest.raises(one.sfn.exceptions.ExecutionDoesNotExist):
        one.sfn.describe_execution(executionArn=lost[0])
    # This machine gets the id that the lost one had.
    found = other.create(constant("found"), name="Found")
    assert {node.finished(node.start(found))["output"] for node in nodes * 4} == {'"found"'}


def test_a_node_leaves_a_server_that_has_become_read_only(serve, primary, standby):
    node = serve("--store", url_of(primary, standby))
    arn = node.create(ECHO)
    configure(primary, "default_transaction_read_only = on")
    eventually(lambda: not is_ready(node))
    await_caught_up(standby, primary)
    standby.order("promote")
    eventually(lambda: is_ready(node))
    assert node.finished(node.start(arn))["status"] == "SUCCEEDED"
    eventually(lambda: sql(standby, "SELECT count(*) FROM pg_stat_activity WHERE query = 'LISTEN stepwell'") == "1")
    assert metric(node, "store_rewinds") == 0


@contextmanager
def pgbouncer(database, *settings):
    """Gives the URL of a PgBouncer in front of the database."""
    port = free_port()
    # Not in the test's own folder, which PgBouncer's user may not enter.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        lines = [
            "[databases]",
            f"postgres = host=127.0.0.1 port={urlsplit(database.url).port} user=stepwell",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {port}",
            "unix_socket_dir =",
            "auth_type = any",
            *settings,
        ]
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "pgbouncer is not on the PATH; scripts/test installs it"
        as_user = ["--user", "postgres"] if os.getuid() == 0 else []
        with subprocess.Popen([program, "--quiet", *as_user, folder / "pgbouncer.ini"]) as process:
            try:
                await_listening(process, port)
                yield f"postgres://stepwell@127.0.0.1:{port}/postgres"
            finally:
                process.kill()


@pytest.mark.parametrize("round_robin", [0, 1])
def test_pgbouncer_in_transaction_mode_is_refused(stepwell, primary, round_robin):
    with pgbouncer(primary, "pool_mode = transaction", f"server_round_robin = {round_robin}") as url:
        # Several sessions at once, so that the pool has more than one to choose from.
        clients = [subprocess.Popen(["psql", "-Xqo", os.devnull, "-c", "SELECT pg_sleep(0.3)", url]) for _ in range(2)]
        assert [client.wait() for client in clients] == [0, 0]
        refused = stepwell("serve", "--listen", "127.0.0.1:0", "--store", url)
    assert refused.returncode == 2
    assert "pool_mode = session" in refused.stderr
    assert sql(primary, "SELECT count(*) FROM pg_namespace WHERE nspname = 'stepwell'") == "0"


def test_pgbouncer_in_session_mode_works(serve, primary):
    with pgbouncer(primary, "pool_mode = session", "default_pool_size = 30") as url:
        nodes = [serve("--store", url) for _ in range(2)]
        arn = nodes[0].create(ECHO)
        assert {node.finished(node.start(arn))["status"] for node in nodes * 5} == {"SUCCEEDED"}
