"""Real clients, and the examples that use them."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from api_calls import ECHO, task
from conftest import BINARY, ROLE, ROOT, eventually, machine
from function_projects import NODE_MODULES, needs_sdks

EXAMPLES = ROOT / "examples"
TERRAFORM = shutil.which("terraform", path=ROOT / "target/terraform/bin") or shutil.which("terraform")
# By default, where conda-forge puts the AWS provider. The test downloads nothing.
PLUGINS = Path(os.environ.get("TF_PLUGIN_DIR") or Path(TERRAFORM or "").resolve().parent.parent / "plugins")

with_and_without_keys = pytest.mark.parametrize(
    "keys", [{}, {"STEPWELL_ACCESS_KEYS": "test:test"}], ids=["open", "keys"]
)


def run(command, cwd=None, **environment):
    """The output of a command that must succeed."""
    result = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@with_and_without_keys
def test_aws_cli(serve, keys):
    server = serve(env=keys)

    def aws(*arguments):
        environment = {"AWS_ENDPOINT_URL": server.url, "AWS_DISABLE_HOST_PREFIX_INJECTION": "true"}
        return json.loads(run([sys.executable, "-m", "awscli", *arguments], **environment) or "{}")

    assert aws("sts", "get-caller-identity")["Account"] == "123456789012"
    options = ["--name", "Echo", "--type", "EXPRESS", "--role-arn", ROLE, "--definition", json.dumps(ECHO)]
    arn = aws("stepfunctions", "create-state-machine", *options)["stateMachineArn"]
    assert aws("stepfunctions", "start-sync-execution", "--state-machine-arn", arn, "--input", "[1]")["output"] == "[1]"

    activity = server.sfn.create_activity(name="Work")["activityArn"]
    execution = server.start(server.create(machine(Work=task(activity))))
    token = aws("stepfunctions", "get-activity-task", "--activity-arn", activity)["taskToken"]
    aws("stepfunctions", "send-task-success", "--task-token", token, "--task-output", "2")
    events = aws("stepfunctions", "get-execution-history", "--execution-arn", execution, "--page-size", "2")["events"]
    assert events[-1]["executionSucceededEventDetails"]["output"] == "2"


@with_and_without_keys
def test_boto3(serve, keys):
    server = serve(env=keys)
    express = server.create(ECHO, "Echo", type="EXPRESS")
    assert server.sfn.start_sync_execution(stateMachineArn=express, input="[1]")["output"] == "[1]"
    assert server.sfn.test_state(definition='{"Type": "Succeed"}', input="[2]")["output"] == "[2]"


JAVASCRIPT = """
const { SFN, ExecutionDoesNotExist } = require("@aws-sdk/client-sfn");
const [endpoint, stateMachineArn] = process.argv.slice(1);
const sfn = new SFN({ endpoint, region: "us-east-1", disableHostPrefix: true });
const executionArn = "arn:aws:states:us-east-1:123456789012:execution:Echo:absent";
Promise.all([
  sfn.startSyncExecution({ stateMachineArn, input: "[1]" }).then(({ output }) => output),
  sfn.describeExecution({ executionArn }).catch((error) => error instanceof ExecutionDoesNotExist),
]).then((results) => console.log(JSON.stringify(results)));
"""


@needs_sdks
@with_and_without_keys
def test_the_javascript_sdk(serve, keys):
    server = serve(env=keys)
    express = server.create(ECHO, "Echo", type="EXPRESS")
    assert json.loads(run(["node", "-e", JAVASCRIPT, server.url, express], NODE_MODULES.parent)) == ["[1]", True]


def test_the_pytest_example(tmp_path):
    plugins = ["-p", "no:cacheprovider", "-p", "stepwell.pytest_plugin"]
    command = [sys.executable, "-m", "pytest", *plugins, f"--basetemp={tmp_path}"]
    environment = {"STEPWELL_BIN": str(BINARY), "PYTHONPATH": str(ROOT / "packages/python")}
    assert "3 passed" in run(command, EXAMPLES / "pytest", **environment)


@pytest.mark.skipif(not (EXAMPLES / "vitest/node_modules").is_dir(), reason="needs `npm install` in examples/vitest")
def test_the_vitest_example():
    assert "3 passed" in run(["npm", "test"], EXAMPLES / "vitest", STEPWELL_BIN=str(BINARY), NO_COLOR="1")


def with_npm_helper(script, cwd=ROOT):
    """What the body of an asynchronous function returns."""
    helper = json.dumps(str(ROOT / "packages/npm"))
    program = f"const {{ startDev }} = require({helper}); (async () => {{ {script} }})()"
    return json.loads(
        run(["node", "-e", f"{program}.then((it) => console.log(JSON.stringify(it)))"], cwd, STEPWELL_BIN=str(BINARY))
    )


def start_cdk_app(assembly):
    """A line of JavaScript that starts `dev` on an app which has synthesized into `assembly`."""
    return (
        f"const dev = await startDev({{ project: {{ synth: () => ({{ directory: {json.dumps(str(assembly))} }}) }} }});"
    )


def test_the_npm_helper_synthesizes_a_cdk_app_and_lists_its_machines_for_a_wrong_name(tmp_path):
    script = 'return dev.run("Absent").catch((error) => error.message).finally(() => dev.stop());'
    message = with_npm_helper(start_cdk_app(ROOT / "tests/cdk/cdk.out") + script, tmp_path)
    assert message.startswith("The project has no state machine Absent. It has: ") and "Shipping" in message


@pytest.mark.parametrize("output", ["elsewhere", "project/cdk.out"])
def test_a_cdk_function_under_the_npm_helper_finds_the_packages_of_the_project(tmp_path, output):
    assembly = shutil.copytree(ROOT / "tests/cdk/cdk.out", tmp_path / output)
    [handler] = assembly.glob("asset.*/index.cjs")
    handler.unlink()
    handler.with_suffix(".js").write_text('exports.handler = async () => ({ total: require("prices").total });')
    project = tmp_path / "project"
    (project / "node_modules").mkdir(parents=True)
    (project / "node_modules/prices.js").write_text("exports.total = 21;")
    (project / "package.json").write_text('{"type": "module"}')

    script = 'return dev.run("Orders").finally(() => dev.stop());'
    outcome = with_npm_helper(start_cdk_app(assembly) + script, project)
    assert outcome.get("output", {}).get("total") == 42, outcome
    assert list(project.glob("cdk.out/.stepwell-*")) == []


def test_dev_ends_when_the_process_of_the_npm_helper_is_killed():
    program = """require("./packages/npm").startDev({ project: "examples/expenses" }).then((dev) => {
        console.log(dev.url);
    })"""
    environment = os.environ | {"STEPWELL_BIN": str(BINARY)}
    with subprocess.Popen(["node", "-e", program], cwd=ROOT, env=environment, stdout=subprocess.PIPE) as node:
        url = urlsplit(node.stdout.readline().decode().strip())

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex((url.hostname, url.port)) == 0

        was_listening = is_listening()
        node.kill()
    assert was_listening
    eventually(lambda: not is_listening())


def test_the_npm_helper_says_why_dev_did_not_start():
    assert "absent.yaml" in with_npm_helper(
        "return startDev({ project: 'absent.yaml' }).catch((error) => error.message)"
    )


@pytest.mark.skipif(
    not (TERRAFORM and PLUGINS.is_dir()),
    reason="needs terraform, and its AWS provider 6 in TF_PLUGIN_DIR; with micromamba, scripts/test installs both",
)
def test_the_terraform_example(serve, tmp_path):
    server = serve(env={"STEPWELL_ACCESS_KEYS": "test:test"})
    folder = shutil.copytree(
        EXAMPLES / "terraform", tmp_path / "terraform", ignore=shutil.ignore_patterns(".*", "*.tfstate*")
    )

    def terraform(*arguments):
        environment = {"TF_VAR_endpoint": server.url, "AWS_ENDPOINT_URL": server.url, "CHECKPOINT_DISABLE": "1"}
        return run([TERRAFORM, *arguments, "-no-color"], folder, TF_INPUT="0", **environment)

    def request_reaching_the_worker():
        outputs = json.loads(terraform("output", "-json"))
        server.start(outputs["live_arn"]["value"], {"order": 7})
        return json.loads(server.sfn.get_activity_task(activityArn=outputs["activity_arn"]["value"])["input"])

    terraform("init", f"-plugin-dir={PLUGINS}")
    terraform("apply", "-auto-approve")
    terraform("plan", "-detailed-exitcode")
    assert request_reaching_the_worker() == {"order": 7, "team": "sales"}

    terraform("apply", "-auto-approve", "-var=team=finance")
    terraform("plan", "-detailed-exitcode", "-var=team=finance")
    assert request_reaching_the_worker() == {"order": 7, "team": "finance"}

    [created] = server.sfn.list_state_machines()["stateMachines"]
    [activity] = server.sfn.list_activities()["activities"]
    for arn in created["stateMachineArn"], activity["activityArn"]:
        assert server.sfn.list_tags_for_resource(resourceArn=arn)["tags"] == [{"key": "team", "value": "finance"}]

    for execution in server.sfn.list_executions(stateMachineArn=created["stateMachineArn"])["executions"]:
        server.sfn.stop_execution(executionArn=execution["executionArn"])
    terraform("destroy", "-auto-approve")
    assert (server.sfn.list_state_machines()["stateMachines"], server.sfn.list_activities()["activities"]) == ([], [])
