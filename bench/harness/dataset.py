"""A Distributed Map over a large CSV file, from a local folder and back to it."""

import json
from pathlib import Path

from . import shapes
from .engines import Run, Stepwell, call, create
from .process import Broken
from .stress import await_none_running
from .table import Json, Table, number


def definition(children: str) -> Json:
    double = {"Type": "Pass", "Output": "{% $number($states.input.price) * 2 %}"}
    return shapes.jsonata(
        {
            "Type": "Map",
            "ItemReader": {
                "Resource": "arn:aws:states:::s3:getObject",
                "ReaderConfig": {"InputType": "CSV", "CSVHeaderLocation": "FIRST_ROW"},
                "Arguments": {"Bucket": "data", "Key": "rows.csv"},
            },
            "ItemProcessor": {
                "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": children.upper()},
                **shapes.chain(double, prefix="Row"),
            },
            "ResultWriter": {
                "Resource": "arn:aws:states:::s3:putObject",
                "Arguments": {"Bucket": "data", "Prefix": "out"},
                "WriterConfig": {"Transformation": "COMPACT"},
            },
        }
    )


def exported(bucket: Path, execution: Json) -> list[object]:
    """The results of the children that succeeded, by way of the manifest."""
    manifest = json.loads((bucket / json.loads(execution["output"])["ResultWriterDetails"]["Key"]).read_text())
    files = (bucket / file["Key"] for file in manifest["ResultFiles"]["SUCCEEDED"])
    return [result for file in files for result in json.loads(file.read_text())]


def measure(run: Run, binary: Path, table: Table, size: int, children: str) -> None:
    engine, row = Stepwell(run, binary, "--config dataset.toml"), f"{size:,} {children}"
    (run.folder / "dataset.toml").write_text(f'[buckets]\ndata = "{engine.data.name}"\n')
    with engine.fresh():
        (engine.data / "rows.csv").write_text("name,price\n" + "".join(f"item-{n},{n}\n" for n in range(size)))
        machine = create("Subject", definition(children))
        arn = call("StartExecution", stateMachineArn=machine)["executionArn"]
        await_none_running(machine)
        cpu, execution = engine.server.cpu(), call("DescribeExecution", executionArn=arn)
        if execution["status"] != "SUCCEEDED":
            raise Broken(f"{row}: {execution.get('error')} {execution.get('cause')}")
        if exported(engine.data, execution) != [2 * n for n in range(size)]:
            raise Broken(f"{row}: not every row has its result exactly once, in order")
        seconds = execution["stopDate"] - execution["startDate"]
        table.put(row, "seconds", number(seconds))
        table.put(row, "children per s", number(size / seconds))
        table.put(row, "CPU seconds", number(cpu))
        table.put(row, "peak RSS, MB", str(engine.server.high_water() >> 20))
