"""Stepwell alone, each workload at a usual size and at ten times that, to find what grows faster than its job."""

import json
import resource
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import shapes
from .engines import BENCH, URL, Run, Stepwell, call, create
from .process import Broken, Command, Process, environment
from .table import Json, Table, number

CLIENTS = 4
PROCESS_RUNS = 15

Measurement = Callable[[int], tuple[float, str]]
"""From a size to its cost in CPU time, and the text of its cell."""


def measure(run: Run, binary: Path, is_wanted: Callable[[str], bool]) -> Table:
    table = Table("wide: p50 ms [CPU ms each]")
    workloads: dict[str, tuple[Measurement, int, str]] = {
        name: (partial(served, run, binary, name), size, unit) for name, (_, size, unit) in shapes.SHAPES.items()
    }
    workloads["signed"] = (partial(served, run, binary, "payload", key="load:load-secret"), 20, "KB of noise")
    for command in ("validate", "run"):
        workloads[command] = (partial(whole_process, run, binary, command), 10, "states")
        workloads[f"{command}-large"] = (partial(whole_process, run, binary, command), 500, "states")
    for name in filter(is_wanted, workloads):
        measurement, size, unit = workloads[name]
        row, costs = f"{name}, {size:,} {unit}", []
        for column, factor in (("usual", 1), ("ten times", 10)):
            try:
                cost, cell = measurement(size * factor)
                costs.append(cost)
            except Broken as error:
                cell = f"broke: {error}"[:200]
            table.put(row, column, cell)
        if len(costs) == 2:
            table.put(row, "growth of CPU", f"{costs[1] / costs[0]:.1f}")
    return table


def served(run: Run, binary: Path, name: str, size: int, key: str | None = None) -> tuple[float, str]:
    case = shapes.SHAPES[name][0](size)
    engine = Stepwell(run, binary, f"--config {shlex.quote(str(BENCH / 'functions/stepwell.toml'))}")
    with engine.fresh():
        create("Hop", shapes.jsonata(shapes.HOP))
        spec = engine.spec(create("Subject", case.definition), case.input, case.output)
        if name == "activities":
            call("CreateActivity", name="hop")
            command = [str(run.load), "work", "--target", URL, "--activity", shapes.ACTIVITY]
            engine.processes["activity"] = Process(command, run.folder)
        if key:
            engine.restart(STEPWELL_ACCESS_KEYS=key)
        flags: Json = {"spec": spec, "clients": CLIENTS} | ({"key": key} if key else {})
        load = partial(engine.checked, "run", "custom", **flags)
        load(seconds=1, count=CLIENTS)
        result = load(seconds=run.seconds)
        cost = result["cpu_seconds"] / result["ok"] * 1e3
        return cost, f"{number(result['p50_ms'])} [{number(cost)}], {engine.server.peak_rss >> 20} MB"


def whole_process(run: Run, binary: Path, command: str, size: int) -> tuple[float, str]:
    case, path = shapes.states(size), run.folder / "definition.json"
    path.write_text(json.dumps(case.definition))
    options = ["--input", json.dumps({"id": "x", **case.input})] if command == "run" else []

    def is_right(output: str) -> bool:
        return command != "run" or json.loads(output) == {"id": "x", **case.output}

    return time_process(run, [binary, command, path, *options], is_right)


def time_process(run: Run, command: Command, is_right: Callable[[str], bool]) -> tuple[float, str]:
    """A command's cost in CPU milliseconds, and a cell with its median time and that cost."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times, before = [], cpu()
    for _ in range(PROCESS_RUNS):
        began = time.perf_counter()
        done = subprocess.run(command, cwd=run.folder, env=environment(), capture_output=True, text=True)
        times.append(time.perf_counter() - began)
        if done.returncode or not is_right(done.stdout):
            raise Broken(f"wrong output: {(done.stdout or done.stderr)[-150:]!r}")
    cost = (cpu() - before) / PROCESS_RUNS * 1e3
    return cost, f"{number(statistics.median(times) * 1e3)} [{number(cost)}]"
