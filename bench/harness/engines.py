"""The servers under test: how each starts, how to tell that it serves, and how to put load on it."""

import contextlib
import http.client
import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .process import Broken, Process, environment, wait_until
from .table import Json

BENCH = Path(__file__).resolve().parent.parent
ECHO_PORT, SERVICE_PORT, PORT = 14600, 14601, 14610
ECHO, URL = f"http://127.0.0.1:{ECHO_PORT}", f"http://127.0.0.1:{PORT}"
AUTHORIZATION = (
    "AWS4-HMAC-SHA256 Credential=test/20250101/us-east-1/states/aws4_request, SignedHeaders=host, Signature=" + "0" * 64
)


@dataclass(frozen=True)
class Run:
    """What all the measurements of one run share."""

    peers: Path
    """Where the peers and sfn-load are installed."""
    folder: Path
    """Where data, logs and raw results go."""
    seconds: int
    """The length of a throughput measurement."""

    @property
    def load(self) -> Path:
        return self.peers / "bin/sfn-load"


def request(port: int, method: str, path: str, body: Json | None, headers: dict[str, str]) -> tuple[int, bytes]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.read()


def succeeds(port: int, method: str, path: str, body: Json | None = None) -> bool:
    try:
        return request(port, method, path, body, {"content-type": "application/json"})[0] < 300
    except (OSError, http.client.HTTPException):
        return False


def call(action: str, **members: object) -> Json:
    """A Step Functions action on the running engine."""
    return call_node(PORT, action, members)


def call_node(port: int, action: str, members: Json) -> Json:
    headers = {
        "content-type": "application/x-amz-json-1.0",
        "x-amz-target": f"AWSStepFunctions.{action}",
        "authorization": AUTHORIZATION,
    }
    try:
        status, body = request(port, "POST", "/", members, headers)
    except (OSError, http.client.HTTPException) as error:
        raise Broken(f"{action}: {error}") from error
    if status != 200:
        raise Broken(f"{action}: {body.decode(errors='replace')}")
    reply: Json = json.loads(body)
    return reply


def create(name: str, definition: Json) -> str:
    role = "arn:aws:iam::123456789012:role/load"
    return str(
        call("CreateStateMachine", name=name, definition=json.dumps(definition), roleArn=role)["stateMachineArn"]
    )


class Engine:
    """Any Step Functions server that is one process."""

    workloads: tuple[str, ...] = ("tasks", "logic-jsonpath", "logic-jsonata", "express", "map", "map-express", "parked")
    url = URL

    def __init__(self, run: Run, name: str, command: str) -> None:
        self.run, self.name, self.command, self.data = run, name, command, run.folder / "data"
        self.variables: dict[str, str] = {}
        self.processes: dict[str, Process] = {}
        self.cold_starts: list[float] = []
        self.idle_rss: list[int] = []

    @property
    def server(self) -> Process:
        return self.processes["server"]

    def driver(self, *words: str) -> list[str | Path]:
        return [self.run.load, *words]

    def serving(self) -> bool:
        try:
            call("ListStateMachines")
        except Broken:
            return False
        return True

    def configure(self) -> None:
        """Runs after each start, unmeasured."""

    def start(self) -> float:
        """Gives the seconds until the first successful request."""
        places = {"{port}": PORT, "{data}": self.data, "{echo}": ECHO, "{echo_port}": ECHO_PORT}
        command = shlex.split(self.command)
        for place, value in places.items():
            command = [word.replace(place, str(value)) for word in command]
        self.processes["server"] = Process(command, self.run.folder, self.variables)
        wait_until(lambda: not self.server.is_alive() or self.serving(), "first answer")
        if not self.server.is_alive():
            raise Broken("exited at start; see servers.log")
        seconds = time.monotonic() - self.server.began
        self.configure()
        return seconds

    @contextlib.contextmanager
    def fresh(self) -> Iterator[None]:
        """Serves from an empty store."""
        try:
            self.data.mkdir()
            self.cold_starts.append(self.start())
            self.idle_rss.append(self.server.rss())
            yield
        finally:
            while self.processes:
                self.processes.popitem()[1].stop()
            shutil.rmtree(self.data, ignore_errors=True)

    def load(self, *words: str, seconds: int = 5, drain: int = 10, **flags: object) -> Json:
        """Runs sfn-load, and adds what it cost the server."""
        flags |= {"target": self.url, "seconds": seconds, "drain": drain}
        command = [*self.driver(*words), *(f"--{flag}={value}" for flag, value in flags.items())]
        keys = {"server": "cpu_seconds", "worker": "worker_cpu_seconds"}
        before = {role: process.cpu() for role, process in self.processes.items() if role in keys}
        written = self.server.written()
        try:
            done = subprocess.run(command, env=environment(), capture_output=True, timeout=seconds + drain + 60)
        except subprocess.TimeoutExpired as error:
            raise Broken("the load generator hung") from error
        if not done.stdout:
            raise Broken(done.stderr.decode().strip()[-200:])
        result: Json = json.loads(done.stdout)
        result |= {keys[role]: max(self.processes[role].cpu() - cpu, 0) for role, cpu in before.items()}
        result |= {"rss": self.server.rss(), "threads": self.server.threads(), "fate": self.server.fate}
        result["written_bytes"] = self.server.written() - written
        with open(self.run.folder / "results.jsonl", "a") as raw:
            print(json.dumps({"engine": self.name, "run": words, "loadavg": os.getloadavg()[0], **result}), file=raw)
        return result

    def disk(self) -> int:
        total = 0
        for path in self.data.rglob("*"):
            with contextlib.suppress(OSError):  # the smaller size ignores both holes and preallocation
                total += min(path.stat().st_size, path.stat().st_blocks * 512)
        return total


class Stepwell(Engine):
    """Stepwell on its default settings. `options` follow `serve`."""

    def __init__(self, run: Run, binary: Path, options: str = "", store: str = "") -> None:
        serve = f"serve --listen 127.0.0.1:{{port}} --store {store or '{data}/db'} --aws-endpoint {{echo}}"
        super().__init__(run, "stepwell", f"{shlex.quote(str(binary))} {serve} {options}")

    def serving(self) -> bool:
        return succeeds(PORT, "GET", "/healthz") if "STEPWELL_ACCESS_KEYS" in self.variables else super().serving()

    def restart(self, **variables: str) -> float:
        """Starts again on the same store, with only these environment variables added."""
        self.server.kill()
        self.variables = variables
        return self.start()

    def checked(self, *words: str, seconds: int, drain: int = 120, **flags: object) -> Json:
        """As `load`, but any failed or unfinished execution breaks the measurement."""
        result = self.load(*words, seconds=seconds, drain=drain, **flags)
        if result["failed"] or result["unfinished"] or not result["ok"]:
            raise Broken(result["first_error"] or f"{result['unfinished']} unfinished")
        return result

    def spec(self, machine: str, given: Json, expected: Json | None) -> Path:
        """Describes a `custom` workload to sfn-load."""
        path = self.run.folder / "spec.json"
        path.write_text(json.dumps({"machine": machine, "input": given, "output": expected}))
        return path


class Ministack(Engine):
    def configure(self) -> None:
        function = {
            "FunctionName": "echo",
            "Runtime": "python3.12",
            "Handler": "unused.unused",
            "Timeout": 30,
            "Role": "arn:aws:iam::000000000000:role/load",
            "Code": {"ZipFile": "UEsFBgAAAAAAAAAAAAAAAAAAAAAAAA=="},
        }
        succeeds(PORT, "POST", "/2015-03-31/functions", function)


class Moto(Engine):
    def configure(self) -> None:
        succeeds(PORT, "POST", "/moto-api/config", {"stepfunctions": {"execute_state_machine": True}})


class Restate(Engine):
    workloads = ("tasks", "tasks-service", "tasks-noop", "parked")

    def driver(self, *words: str) -> list[str | Path]:
        return [*super().driver(*words), "--api=restate"]

    def start(self) -> float:
        if "worker" not in self.processes:
            service = self.run.peers / "bin/restate-service"
            self.processes["worker"] = Process([service, str(SERVICE_PORT), str(ECHO_PORT)], self.run.folder)
        return super().start()

    def serving(self) -> bool:
        deployment = {"uri": f"http://127.0.0.1:{SERVICE_PORT}"}
        known = succeeds(PORT + 1, "GET", "/services/Steps") or succeeds(PORT + 1, "POST", "/deployments", deployment)
        return known and succeeds(PORT, "POST", "/Steps/noop", {})

    def configure(self) -> None:
        # By default a sleeping invocation keeps its stream to the service open for a minute.
        if not succeeds(PORT + 1, "PATCH", "/services/Parked", {"inactivity_timeout": "0s"}):
            raise Broken("could not set inactivity_timeout")


class Temporal(Engine):
    workloads = ("tasks", "parked")

    def driver(self, *words: str) -> list[str | Path]:
        return [self.run.peers / "venv/bin/python", BENCH / "peers/temporal.py", *words, f"--echo={ECHO}"]

    def serving(self) -> bool:
        start = {"workflowType": {"name": "Probe"}, "taskQueue": {"name": "probe"}}
        return succeeds(PORT + 1, "POST", f"/api/v1/namespaces/default/workflows/probe-{time.time_ns()}", start)


# Each peer's class, and the parts of peers/install that it needs.
PEERS: dict[str, tuple[type[Engine], list[str]]] = {
    "restate": (Restate, ["restate"]),
    "temporal": (Temporal, ["temporal", "python"]),
    "ministack": (Ministack, ["python"]),
    "moto": (Moto, ["python"]),
}


def peer(run: Run, name: str) -> Engine:
    start = shlex.quote(str(BENCH / "peers/start"))
    return PEERS[name][0](run, name, f"{start} {name} {{port}} {{data}} {{echo_port}}")
