"""What the tests of triggers share: a project with a few machines, and a plain HTTP client."""

import json
import urllib.error
import urllib.request

from api_calls import ECHO
from conftest import eventually

ARN = "arn:aws:states:us-east-1:123456789012:stateMachine:"


def project(write, triggers, **machines):
    """Writes stepwell.toml. `Echo` is always there, and a machine whose name starts with `Quick` is Express."""
    sections = [triggers]
    for name, definition in ({"Echo": ECHO} | machines).items():
        kind = "EXPRESS" if name.startswith("Quick") else "STANDARD"
        file = write(f"{name}.json", definition)
        sections.append(f'[state_machines.{name}]\ndefinition = "{file}"\ntype = "{kind}"')
    write("stepwell.toml", "\n".join(sections))


def call(server, method, path, body=None, headers=None):
    """The status and the JSON reply. A body that is not bytes is sent as JSON."""
    if body is not None and not isinstance(body, bytes):
        body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"} | (headers or {})
    try:
        response = urllib.request.urlopen(urllib.request.Request(server.url + path, body, headers or {}, method=method))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        text = response.read()
        return response.status, json.loads(text) if "json" in response.headers.get("Content-Type", "") else text


def executions(server, name="Echo"):
    pages = server.sfn.get_paginator("list_executions").paginate(stateMachineArn=ARN + name)
    return [execution for page in pages for execution in page["executions"]]


def inputs(server, count, name="Echo"):
    """The inputs of a machine's executions, once there are at least `count`."""
    eventually(lambda: len(executions(server, name)) >= count)
    described = (server.sfn.describe_execution(executionArn=each["executionArn"]) for each in executions(server, name))
    return [json.loads(each["input"]) for each in described]


def put(events, *details, source="shop", **entry):
    entries = [{"Source": source, "DetailType": "Order", "Detail": json.dumps(each)} | entry for each in details]
    return events.put_events(Entries=entries)


def kept(server):
    return call(server, "GET", "/stepwell/triggers")[1]["kept"]
