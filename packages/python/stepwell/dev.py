"""A running `stepwell dev`."""

from __future__ import annotations

import importlib
import importlib.metadata
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

POLL_SECONDS = 0.005


class StepwellError(Exception):
    """Stepwell did not start, or refused a request."""


@dataclass
class Outcome:
    """How an execution ended. `output` is parsed from JSON."""

    execution_arn: str
    status: str
    output: Any
    error: str | None
    cause: str | None


def outcome_of(execution: dict[str, Any]) -> Outcome:
    output = json.loads(execution.get("output") or "null")
    return Outcome(
        execution["executionArn"], execution["status"], output, execution.get("error"), execution.get("cause")
    )


def binary_path() -> str:
    """The binary that the wheel installed, which need not be on the PATH."""
    if named := os.environ.get("STEPWELL_BIN"):
        return named
    with suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("stepwell") or []:
            if file.name in ("stepwell", "stepwell.exe") and Path(file.locate()).is_file():
                return str(file.locate())
    return "stepwell"


class Dev:
    """Starts `stepwell dev` on a free port, and waits until it is ready. `url` is the address of every service."""

    def __init__(self, project: str | Path = ".", options: Sequence[str] = (), cwd: Path | None = None) -> None:
        command = [binary_path(), "dev", "--listen", "127.0.0.1:0", *options, "--", str(project)]
        self._folder = tempfile.TemporaryDirectory(prefix="stepwell-")
        self._log = Path(self._folder.name, "log")
        self._log_position = 0
        printed = Path(self._folder.name, "printed")
        with self._log.open("wb") as errors, printed.open("wb") as output:
            self._process = subprocess.Popen(command, cwd=cwd, stdout=output, stderr=errors)
        while not (settings := re.search(rb"AWS_ENDPOINT_URL=(\S+) AWS_REGION=(\S+) ", printed.read_bytes())):
            if self._process.poll() is not None:
                log = self.read_log()
                self.stop()
                raise StepwellError(f"stepwell dev did not start:\n{log}")
            time.sleep(POLL_SECONDS)
        self.url = settings[1].decode()
        self.region = settings[2].decode()

    def __enter__(self) -> Dev:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Ends it, with its functions."""
        # It keeps nothing that a graceful stop would save.
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    def read_log(self) -> str:
        """What Stepwell and the functions have printed since the last call."""
        with self._log.open("rb") as log:
            log.seek(self._log_position)
            text = log.read()
        self._log_position += len(text)
        return text.decode(errors="replace")

    def client(self, service: str) -> Any:
        """A boto3 client of one of its services."""
        config = importlib.import_module("botocore.config").Config(inject_host_prefix=False, read_timeout=70)
        return importlib.import_module("boto3").client(
            service,
            endpoint_url=self.url,
            region_name=self.region,
            aws_access_key_id="test",
            aws_secret_access_key="test",
            config=config,
        )

    def reset(self) -> None:
        """Forgets every execution, and leaves the local services with only what the project declares."""
        self._request("POST", "/stepwell/reset")

    def advance(self, duration: float | str) -> None:
        """Moves the clock forward by seconds, or by text such as "1h 30m", through every timer on the way."""
        self._request("POST", "/stepwell/clock", {"advance": duration})

    def coverage(self) -> list[dict[str, Any]]:
        """What the executions so far have covered, for each state machine."""
        return list(self._request("GET", "/stepwell/coverage")["machines"])

    def start(self, machine: str, input: Any = None) -> str:
        """Starts an execution, and gives its ARN.

        `machine` is its name, as `stepwell dev` lists it. `#CASE` after it picks a case of the mocks.
        """
        request, _ = self._start_request(machine, input)
        return str(self._call("StartExecution", request)["executionArn"])

    def outcome(self, execution_arn: str, timeout: float = 60) -> Outcome:
        """Waits for an execution of a Standard workflow to end."""
        deadline = time.monotonic() + timeout
        while (execution := self._call("DescribeExecution", {"executionArn": execution_arn}))["status"] == "RUNNING":
            if time.monotonic() > deadline:
                raise TimeoutError(f"{execution_arn} is still running. If it waits for a timer, call advance().")
            time.sleep(POLL_SECONDS)
        return outcome_of(execution)

    def run(self, machine: str, input: Any = None, timeout: float = 60) -> Outcome:
        """Starts an execution, Standard or Express, and waits for it to end."""
        request, kind = self._start_request(machine, input)
        if kind == "EXPRESS":
            return outcome_of(self._call("StartSyncExecution", request))
        return self.outcome(self._call("StartExecution", request)["executionArn"], timeout)

    def _start_request(self, machine: str, input: Any) -> tuple[dict[str, str], str]:
        """The request that starts the machine, and the machine's type."""
        wanted, mark, test_case = machine.partition("#")
        listed = self._call("ListStateMachines", {"maxResults": 1000})["stateMachines"]
        # The CDK puts eight hexadecimal digits after a construct's id.
        by_id = {re.sub("[0-9A-F]{8}$", "", one["name"]): one for one in listed}
        by_name = {one["name"]: one for one in listed}
        found = by_name.get(wanted) or by_id.get(wanted)
        if found is None:
            raise StepwellError(f"The project has no state machine {wanted}. It has: {', '.join(by_name)}")
        text = json.dumps({} if input is None else input)
        return {"stateMachineArn": found["stateMachineArn"] + mark + test_case, "input": text}, found["type"]

    def _call(self, action: str, request: dict[str, Any]) -> Any:
        headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": f"AWSStepFunctions.{action}"}
        return self._request("POST", "/", request, headers)

    def _request(self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Any:
        text = None if body is None else json.dumps(body)
        with closing(HTTPConnection(self.url.removeprefix("http://"))) as connection:
            connection.request(method, path, text, headers or {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = response.read().decode()
        if response.status != 200:
            raise StepwellError(f"Stepwell answered {response.status}: {answer}")
        return json.loads(answer)
