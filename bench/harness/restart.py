"""Deploys while long calls are under way: a rolling restart on PostgreSQL, and a restart on SQLite."""

import contextlib
import itertools
import json
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from . import postgres, shapes
from .engines import PORT, Run, call_node, create, request, succeeds
from .process import Broken, Process, wait_until
from .table import Json, Table, number

CALL_SECONDS = 20
STARTS_PER_SECOND = 10
LAMBDA_PORT = 14620


@contextlib.contextmanager
def slow_function() -> Iterator[list[bytes]]:
    """Serves Lambda's Invoke API, and gives the list of the payloads that arrive. Each is returned much later."""
    payloads: list[bytes] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            payload = self.rfile.read(int(self.headers["content-length"]))
            payloads.append(payload)
            time.sleep(CALL_SECONDS)
            self.send_response_only(200)
            self.send_header("content-length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    with Server(("127.0.0.1", LAMBDA_PORT), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield payloads
        finally:
            server.shutdown()


def serve(cleanup: contextlib.ExitStack, run: Run, binary: Path, store: str, port: int) -> Process:
    options = ["--listen", f"127.0.0.1:{port}", "--store", store, "--aws-endpoint", f"http://127.0.0.1:{LAMBDA_PORT}"]
    node = Process([binary, "serve", *options], run.folder)
    cleanup.callback(node.kill)
    wait_until(partial(succeeds, port, "GET", "/readyz"), "ready node")
    return node


def await_exit(node: Process) -> None:
    wait_until(lambda: not node.is_alive(), "exit after SIGTERM")
    if node.child.returncode:
        raise Broken(f"a node exited with status {node.child.returncode}")


def shares(port: int) -> list[int]:
    nodes = json.loads(request(port, "GET", "/stepwell/nodes", None, {})[1])["nodes"]
    return sorted(node["shards"] for node in nodes)


class Clients:
    """Start executions of one long call, and describe earlier ones. Each request goes to any of `ports`, once."""

    def __init__(self, ports: list[int]) -> None:
        self.ports = ports
        self.machine = create("Subject", shapes.jsonata(shapes.invoke("slow")))
        self.serials = itertools.count()
        self.inputs: dict[str, Json] = {}
        self.seconds: list[float] = []
        self.failures: list[str] = []

    def timed(self, action: str, **members: object) -> Json | None:
        began = time.monotonic()
        try:
            return call_node(random.choice(self.ports), action, members)
        except Broken as error:
            self.failures.append(str(error))
            return None
        finally:
            self.seconds.append(time.monotonic() - began)

    def start_and_describe(self, serial: int) -> None:
        # A name spreads the executions over every shard, whichever node takes the start.
        value = {"serial": serial}
        reply = self.timed("StartExecution", stateMachineArn=self.machine, name=str(serial), input=json.dumps(value))
        if reply:
            self.inputs[reply["executionArn"]] = value
            self.timed("DescribeExecution", executionArn=random.choice(list(self.inputs)))

    @contextlib.contextmanager
    def sending(self) -> Iterator[None]:
        """Keeps a steady pace during the block. A slow request does not hold up the next."""
        is_over = threading.Event()

        def pace() -> None:
            with ThreadPoolExecutor(256) as pool:
                while not is_over.wait(1 / STARTS_PER_SECOND):
                    pool.submit(self.start_and_describe, next(self.serials))

        pacer = threading.Thread(target=pace)
        pacer.start()
        try:
            yield
        finally:
            is_over.set()
            pacer.join()

    def count_unsuccessful(self) -> int:
        """Lets the executions end, and counts those whose output is not their input."""
        port = self.ports[0]
        running = {"stateMachineArn": self.machine, "statusFilter": "RUNNING", "maxResults": 1}
        wait_until(lambda: not call_node(port, "ListExecutions", running)["executions"], "end of the executions")
        count = 0
        for arn, value in self.inputs.items():
            execution = call_node(port, "DescribeExecution", {"executionArn": arn})
            count += json.loads(execution.get("output", "null")) != value
        return count


def report(table: Table, column: str, clients: Clients, payloads: list[bytes]) -> None:
    first_failure = f" ({clients.failures[0][:80]})" if clients.failures else ""
    table.put("requests / failed", column, f"{len(clients.seconds):,} / {len(clients.failures)}{first_failure}")
    table.put("slowest request, ms", column, number(max(clients.seconds) * 1e3))
    table.put("executions / did not succeed", column, f"{len(clients.inputs):,} / {clients.count_unsuccessful()}")
    twice = sum(count > 1 for count in Counter(payloads).values())
    table.put(f"calls of {CALL_SECONDS} s / sent twice", column, f"{len(payloads):,} / {twice}")


def rolling(run: Run, binary: Path, table: Table) -> None:
    """Each of three nodes in turn gets SIGTERM, finishes its calls, and is started again."""
    column = "three nodes on PostgreSQL"
    ports = [PORT, PORT + 1, PORT + 2]
    with postgres.database() as url, slow_function() as payloads, contextlib.ExitStack() as cleanup:
        nodes = {port: serve(cleanup, run, binary, url, port) for port in ports}
        wait_until(lambda: shares(PORT) == [21, 21, 22], "even shares")
        clients = Clients(ports)
        with clients.sending():
            for port, node in nodes.items():
                time.sleep(run.seconds)
                clients.ports = [other for other in ports if other != port]
                node.child.terminate()
                await_exit(node)
                serve(cleanup, run, binary, url, port)
                clients.ports = ports
            time.sleep(run.seconds)
        final_shares = shares(PORT)
        report(table, column, clients, payloads)
        table.put("final shares", column, " / ".join(map(str, final_shares)))


def alone(run: Run, binary: Path, table: Table) -> None:
    """Every request that is counted goes to a server that has had SIGTERM. The next server runs what they started."""
    store = str(run.folder / "restart.db")
    with slow_function() as payloads, contextlib.ExitStack() as cleanup:
        node = serve(cleanup, run, binary, store, PORT)
        clients = Clients([PORT])
        with clients.sending():
            time.sleep(run.seconds)
        clients.seconds.clear()
        node.child.terminate()
        with clients.sending():
            # The server exits when its last call returns, and nothing can answer after that.
            time.sleep(CALL_SECONDS - 1)
        await_exit(node)
        serve(cleanup, run, binary, store, PORT)
        report(table, "SQLite, while it drains", clients, payloads)
