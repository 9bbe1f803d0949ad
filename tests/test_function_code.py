"""Layers, zip files and TypeScript, as templates declare them, and `[functions]` sections that change them."""

import io
import os
import shutil
import zipfile

import pytest
from conftest import eventually
from function_projects import NODE, NODE_MODULES, PYTHON, failure, layer, needs_sdks, output, template


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, text in files.items():
            writer.writestr(name, text)
    return archive.getvalue()


def program(write, tmp_path, name, printed):
    (tmp_path / write(name, f"#!/bin/sh\nprintf {printed}")).chmod(0o755)


def test_python_layers_are_merged_at_opt(stepwell, write, tmp_path):
    write("one/python/lib/python3.12/site-packages/versioned.py", "N = 1")
    write("one/python/shop/a.py", "N = 2")
    write("one/python/shop/b.py", "N = 'replaced'")
    write("one/extra/added.py", "N = 5")
    write("one/words.txt", "six")
    program(write, tmp_path, "one/bin/tool", "seven")
    write("two.zip", zipped({"python/shop/b.py": "N = 3"}))
    write("unbuilt/plain.py", "N = 4")
    write("src/vendor/own.py", "N = 0")
    write(
        "src/app.py",
        """
import os, pathlib, subprocess, sys
sys.path.append("/opt/extra")
import added, own, plain, shop.a, shop.b, versioned
def handler(event, context):
    return [
        [module.N for module in (own, versioned, shop.a, shop.b, plain, added)],
        [open("/opt/words.txt").read(), pathlib.Path("/opt/words.txt").read_text()],
        [subprocess.check_output(command, shell=isinstance(command, str)) for command in ("/opt/bin/tool x", ["tool"])],
        [sorted(os.listdir("/opt/python/shop")), os.path.exists("/opt/python/absent")],
    ]
""",
    )
    layers = {"One": layer("one"), "Two": layer("two.zip"), "Three": layer("unbuilt", BuildMethod="python3.12")}
    write("t.json", template(PYTHON | {"Environment": {"Variables": {"PYTHONPATH": "/var/task/vendor"}}}, **layers))
    (tmp_path / "scratch").mkdir()
    assert output(stepwell("run", "t.json", env={"TMPDIR": str(tmp_path / "scratch")})) == [
        [0, 1, 2, 3, 4, 5],
        ["six", "six"],
        ["seven", "seven"],
        [["a.py", "b.py"], False],
    ]
    assert (tmp_path / "one/python/shop/b.py").read_text() == "N = 'replaced'"
    eventually(lambda: not os.listdir(tmp_path / "scratch"))


@pytest.mark.parametrize(
    "code", ["exports.handler = async () => require('./one')", "export const handler = async () => 1"]
)
def test_a_package_json_above_the_code_breaks_neither_kind_of_module(stepwell, write, code):
    write("package.json", {"type": "module"})
    write("src/app.js", code)
    write("src/one.js", "module.exports = 1")
    write("t.json", template(NODE))
    assert output(stepwell("run", "t.json")) == 1


def test_node_layers_reach_es_modules_and_commonjs(stepwell, write, tmp_path):
    write("layer/nodejs/node_modules/@shop/tax/package.json", {"exports": {"./rate": {"import": "./rate.mjs"}}})
    write("layer/nodejs/node_modules/@shop/tax/rate.mjs", "export default 1")
    write("layer/nodejs/node20/node_modules/versioned/index.js", "exports.n = 2")
    write("layer/nodejs/node_modules/shadowed/index.js", "exports.n = 'the layer'")
    write("src/node_modules/shadowed/index.js", "exports.n = 3")
    write("layer/nodejs/module.mjs", "export default 4")
    write("layer/nodejs/common.js", "module.exports = 5")
    write("layer/words.txt", "six")
    program(write, tmp_path, "layer/bin/tool", "seven")
    write("src/package.json", {"type": "module"})
    write(
        "src/app.js",
        """
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import one from "@shop/tax/rate";
import { n as two } from "versioned";
import { n as three } from "shadowed";
import four from "/opt/nodejs/module.mjs";
const five = createRequire(import.meta.url)("/opt/nodejs/common");
const seven = (await promisify(execFile)("/opt/bin/tool")).stdout;
export const handler = async () => [one, two, three, four, five, await readFile("/opt/words.txt", "utf8"), seven];
""",
    )
    write("t.json", template(NODE, Shared=layer("layer")))
    assert output(stepwell("run", "t.json")) == [1, 2, 3, 4, 5, "six", "seven"]


@pytest.mark.parametrize(
    ("runtime", "handler"),
    [
        (NODE, "wrapper.handler"),
        (NODE, "wrapper/lib/deep.handler"),
        (NODE, "/opt/nodejs/node_modules/wrapper/index.handler"),
        (PYTHON, "wrapper.deep.handler"),
    ],
)
def test_a_handler_may_be_in_a_layer_s_package(stepwell, write, runtime, handler):
    for name in ["index", "lib/deep"]:
        write(f"layer/nodejs/node_modules/wrapper/{name}.js", "exports.handler = async () => 7")
    write("layer/python/wrapper/deep.py", "def handler(event, context): return 7")
    write("src/unused.txt", "")
    write("t.json", template(runtime | {"Handler": handler}, Shared=layer("layer")))
    assert output(stepwell("run", "t.json")) == 7


def test_a_function_may_be_a_zip_file(stepwell, write):
    write("t.json", template(PYTHON | {"CodeUri": "code.zip"}))
    write("code.zip", zipped({"app.py": "def handler(event, context): return open('a/b').read()", "a/b": "zipped"}))
    assert output(stepwell("run", "t.json")) == "zipped"
    for broken in [b"not a zip file", zipped({"../outside.py": ""})]:
        write("code.zip", broken)
        error, message = failure(stepwell("run", "t.json"))
        assert error == "Runtime.InvalidEntrypoint" and "code.zip" in message


@pytest.fixture
def esbuild(tmp_path):
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)


@needs_sdks
@pytest.mark.parametrize("options", [{}, {"Format": "esm", "OutExtension": [".js=.mjs"]}])
def test_sam_s_esbuild_metadata_is_followed(stepwell, write, esbuild, options):
    write("src/tsconfig.json", {"compilerOptions": {"paths": {"@/*": ["./lib/*"]}}})
    write("src/lib/size.ts", "export enum Size { Small = 3 }")
    write("src/lib/text.tpl", "hello")
    write("layer/nodejs/rate.js", "exports.rate = 7")
    write(
        "src/handlers/app.ts",
        """import { SQS } from "@aws-sdk/client-sqs";
import { rate } from "/opt/nodejs/rate.js";
import { Size } from "@/size";
import text from "@/text.tpl";
export const handler = async (event: { fail?: boolean }) => {
  if (event.fail) throw new RangeError("no");
  return [Size.Small, text, rate, SQS.name];
};""",
    )
    build = {"EntryPoints": ["handlers/app.ts"], "Loader": [".tpl=text"], "Minify": True} | options
    write("t.json", template(NODE, {"BuildMethod": "esbuild", "BuildProperties": build}, Shared=layer("layer")))
    assert output(stepwell("run", "t.json")) == [3, "hello", 7, "SQS"]
    assert "handlers/app.ts:6" in stepwell("run", "t.json", "--input", '{"fail": true}').stdout


@needs_sdks
@pytest.mark.parametrize("code", [{"CodeUri": "dist/orders/"}, {"CodeUri": ".", "Handler": "dist/orders/app.handler"}])
def test_code_that_tsc_has_not_written_is_run_from_its_source(stepwell, write, esbuild, code):
    write("tsconfig.json", '\ufeff{\r\n// Comments are allowed.\r\n"compilerOptions": {"outDir": "./dist",},}')
    write("lambdas/orders/app.ts", "export const handler = async (): Promise<string> => 'orders'")
    write("lambdas/app.ts", "export const handler = async (): Promise<string> => 'other'")
    write("t.json", template(NODE | code))
    assert output(stepwell("run", "t.json")) == "orders"


@needs_sdks
def test_typescript_that_cannot_be_bundled_says_where(stepwell, write, esbuild):
    write("t.json", template(NODE))
    for source, expected in [("const = 1", "Runtime.UserCodeSyntaxError"), ("import 'x'", "Runtime.ImportModuleError")]:
        write("src/app.ts", source)
        error, message = failure(stepwell("run", "t.json"))
        assert error == expected and "app.ts:1" in message


@pytest.mark.skipif(shutil.which("esbuild"), reason="esbuild is on the PATH")
def test_without_esbuild_the_error_names_the_command(stepwell, write):
    write("src/app.ts", "export const handler = async () => 1")
    assert "stepwell deps" in failure(stepwell("run", write("t.json", template(NODE))))[1]


@pytest.mark.parametrize("name", ["Work", "named"])
def test_a_section_changes_only_what_it_gives(stepwell, write, name):
    write("src/app.py", "import os\ndef handler(e, c): return [c.memory_limit_in_mb, *map(os.environ.get, 'ABCD')]")
    variables = {"A": "kept", "B": "old", "C": {"Fn::ImportValue": "elsewhere"}, "D": "{{resolve:ssm:/absent}}"}
    write(
        "t.json",
        template(PYTHON | {"FunctionName": "named", "MemorySize": 512, "Environment": {"Variables": variables}}),
    )
    write("stepwell.toml", f"[functions.{name}]\nenvironment = {{B = 'new', C = 'given'}}\ninherit_environment = ['D']")
    ran = stepwell("run", "t.json", env={"D": "inherited"})
    assert output(ran) == ["512", "kept", "new", "given", "inherited"]
    assert "warning" not in ran.stderr


def test_a_section_that_changes_nothing_is_pointed_out(stepwell, write):
    write("src/app.py", "def handler(event, context): return 1")
    write("stepwell.toml", "functions.Wrok.timeout = 5")
    ran = stepwell("run", write("t.json", template(PYTHON)))
    assert output(ran) == 1 and "did you mean `Work`?" in ran.stderr
