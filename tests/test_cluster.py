"""Three nodes on a real PostgreSQL, mistreated under load. STEPWELL_FAULT_ROUNDS says how often."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from api_calls import ECHO, constant, take, task
from aws_stand_ins import self_signed
from conftest import ROOT, eventually, machine
from workload import ROUNDS, Workload

# A fault that takes a lease to run out takes seconds.
SLOW_ROUNDS = max(1, ROUNDS // 3)


class Database:
    def __init__(self, *options, standby_of=""):
        command = [ROOT / "scripts" / "postgres", *options]
        environment = os.environ | {"STANDBY_OF": standby_of}
        self.script = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.url = self.script.stdout.readline().strip()
        assert self.url, "PostgreSQL did not start"

    def order(self, what):
        print(what, file=self.script.stdin, flush=True)
        assert self.script.stdout.readline() == "done\n"

    def close(self):
        self.script.communicate()


class Cable:
    """A proxy in front of the database, which can go silent as a cut network does, or drop its connections."""

    def __init__(self, database_url):
        self.target = ("127.0.0.1", urlsplit(database_url).port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = database_url.replace(f":{self.target[1]}/", f":{self.listener.getsockname()[1]}/")
        self.sockets = []
        self.whole = threading.Event()
        self.whole.set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                ends = self.listener.accept()[0], socket.create_connection(self.target)
                self.sockets += ends
                for direction in (ends, ends[::-1]):
                    direction[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.relay, args=direction, daemon=True).start()

    def relay(self, source, sink):
        """What is sent during a silence arrives after it, so a commit can reach the database very late."""
        with suppress(OSError):
            while (data := source.recv(65536)) and self.whole.wait():
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def drop_connections(self):
        for end in list(self.sockets):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.drop_connections()
        for end in [self.listener, *self.sockets]:
            end.close()


@pytest.fixture
def database():
    with closing(Database()) as started:
        yield started


def sql(database, *statements):
    command = ["psql", "-XAt", "-v", "ON_ERROR_STOP=1", database.url, *(f"--command={each}" for each in statements)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def logged(node, words):
    return node.log.read_text().count(words)


@pytest.fixture
def load(serve, database):
    """A workload under way on three nodes. `load.join()` adds a node, and returns once it holds shards."""
    with closing(Workload()) as workload:

        def join(url=database.url):
            node = serve("--store", url, "--aws-endpoint", workload.witness.url)
            eventually(lambda: logged(node, " shards"))
            workload.servers.append(node)
            return node

        workload.join = join
        for _ in range(3):
            join()
        workload.start()
        yield workload


def take_any(load):
    load.let_run()
    return load.servers.pop(random.randrange(len(load.servers)))


@contextmanager
def until_taken_for_dead(load, node):
    """The block cuts `node` off. It is left once the others have taken its shards, and have worked on them."""

    def obituaries():
        return sum(logged(other, "loses its shards") for other in load.servers if other is not node)

    before = obituaries()
    yield
    eventually(lambda: obituaries() > before)
    load.let_run(at_least=50)


def test_a_killed_nodes_executions_go_on_elsewhere(load):
    for _ in range(SLOW_ROUNDS):
        node = take_any(load)
        with until_taken_for_dead(load, node):
            node.kill()
        load.join()
    load.audit()


def test_a_node_that_was_paused_past_its_lease_does_no_harm(load):
    for _ in range(SLOW_ROUNDS):
        node = take_any(load)
        rejoinings = logged(node, "joins again")
        with until_taken_for_dead(load, node):
            node.process.send_signal(signal.SIGSTOP)
        node.process.send_signal(signal.SIGCONT)
        load.servers.append(node)
        eventually(lambda node=node, before=rejoinings: logged(node, "joins again") > before)
    load.let_run()
    load.audit()


def test_a_node_that_is_cut_off_from_the_database_does_no_harm(load, database):
    with closing(Cable(database.url)) as cable:
        assert take_any(load).stop() == 0
        node = load.join(cable.url)
        for _ in range(ROUNDS):
            load.let_run()
            cable.drop_connections()
        for _ in range(SLOW_ROUNDS):
            load.let_run()
            rejoinings = logged(node, "joins again")
            with until_taken_for_dead(load, node):
                cable.whole.clear()
            cable.whole.set()
            eventually(lambda before=rejoinings: logged(node, "joins again") > before)
        load.let_run()
        load.audit()


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_nodes_wait_for_a_database_that_restarts(load, database, ending):
    for _ in range(SLOW_ROUNDS):
        load.let_run()
        database.order(ending)
        load.refusals.clear()
        eventually(lambda: load.refusals.total() > 10)
        database.order("start")
    load.let_run()
    load.audit()
    assert [node.process.poll() for node in load.servers] == [None] * 3


def test_a_rolling_restart_leaves_no_call_in_doubt(load):
    for _ in range(ROUNDS):
        load.let_run()
        assert load.servers.pop(0).stop() == 0
        load.join()
    assert load.audit() == 0
    assert not any(logged(node, "loses its shards") for node in load.servers)


def test_every_node_sees_what_another_has_changed(serve, database):
    one, other = serve("--store", database.url), serve("--store", database.url)

    def outputs(arn):
        """Enough executions for both nodes to own some."""
        return {other.finished(node.start(arn))["output"] for node in [one, other] * 5}

    arn = one.create(constant("old"))
    assert outputs(arn) == {'"old"'}
    version = one.sfn.update_state_machine(stateMachineArn=arn, definition=json.dumps(constant("new")), publish=True)
    assert outputs(arn) == {'"new"'}
    routing = [{"stateMachineVersionArn": version["stateMachineVersionArn"], "weight": 100}]
    alias = other.sfn.create_state_machine_alias(name="live", routingConfiguration=routing)["stateMachineAliasArn"]
    assert outputs(alias) == {'"new"'}

    doomed = one.create(ECHO, name="Doomed")
    other.finished(other.start(doomed))
    one.sfn.delete_state_machine(stateMachineArn=doomed)
    with pytest.raises((other.sfn.exceptions.StateMachineDeleting, other.sfn.exceptions.StateMachineDoesNotExist)):
        other.start(doomed)


def test_any_node_serves_any_execution(serve, database):
    nodes = [serve("--store", database.url) for _ in range(3)]
    activity = nodes[0].sfn.create_activity(name="Pack")["activityArn"]
    arn = nodes[0].create(machine(Pack=task(activity)))
    for _ in range(10):
        starter, worker, reporter = random.sample(nodes, 3)
        execution = starter.start(arn)
        token, _ = take(worker, activity)
        starter.sfn.send_task_heartbeat(taskToken=token)
        reporter.sfn.stop_execution(executionArn=execution)
        assert worker.sfn.describe_execution(executionArn=execution)["status"] == "ABORTED"
        worker.sfn.redrive_execution(executionArn=execution)
        reporter.sfn.send_task_success(taskToken=take(starter, activity)[0], output="1")
        assert worker.finished(execution)["output"] == "1"


def test_tls_to_the_database_is_verified(serve, stepwell, tmp_path):
    # Not in the test's own folder, which PostgreSQL's user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        certificate, key = self_signed(Path(folder))
        if os.getuid() == 0:
            for path in (folder, key):
                shutil.chown(path, "postgres")
        with closing(Database("-c ssl=on", f"-c ssl_cert_file={certificate}", f"-c ssl_key_file={key}")) as database:
            url = f"{database.url}?sslmode=verify-full&sslrootcert="
            node = serve("--store", f"{url}{certificate}")
            assert node.finished(node.start(node.create(ECHO)))["status"] == "SUCCEEDED"
            refused = stepwell("serve", "--listen", "127.0.0.1:0", "--store", f"{url}{self_signed(tmp_path)[0]}")
            assert refused.returncode == 2
            assert "certificate" in refused.stderr


def test_a_failure_to_connect_does_not_show_the_password(stepwell, database):
    url = database.url.replace("stepwell@", "nobody:hunter2@")
    refused = stepwell("serve", "--listen", "127.0.0.1:0", "--store", url)
    assert refused.returncode == 2
    assert "nobody" in refused.stderr and "hunter2" not in refused.stderr


@pytest.mark.skipif(not (ROOT.parent / "shared" / "conformance").is_dir(), reason="the recordings are not here")
def test_the_recordings_match_on_postgresql(database):
    command = [sys.executable, ROOT / "scripts" / "conformance", "--store", database.url]
    replayed = subprocess.run(command, capture_output=True, text=True, check=False)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
