"""What `scripts/release` has put in target/dist, installed outside the checkout. With nothing there, these skip."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import urllib.request

import conftest
import pytest

DIST = conftest.ROOT / "target" / "dist"
EXAMPLES = conftest.ROOT / "examples"
EXE = sysconfig.get_config_var("EXE")
IS_WINDOWS = sys.platform == "win32"
# Crates and npm packages, some of them needed only by other packages.
LINKED = ["tokio", "ring", "libsqlite3-sys", "zstd-sys", "react", "scheduler", "@codemirror/view"]
# Of botocore's models, of the C code inside a crate, and of the fonts.
HOLDERS = ["Amazon.com", "Meta Platforms", "Inter Project", "JetBrains Mono Project"]


def built(pattern):
    """Gives a test each such package that can run here."""
    found = [path for path in sorted(DIST.glob(pattern)) if bool(re.search("[-_]win", path.name)) == IS_WINDOWS]
    return pytest.mark.parametrize("package", found, ids=lambda path: path.name)


@pytest.fixture
def check(monkeypatch, stepwell, serve, tmp_path):
    """`check(binary, licences)` has it run an application and serve the console, and reads its licences."""

    def run(binary, licences):
        monkeypatch.setattr(conftest, "BINARY", binary)
        project = shutil.copytree(EXAMPLES / "expenses", tmp_path / "expenses")
        result = stepwell("run", "--input", '{"id": "taxi", "amount": 40}', cwd=project)
        assert (result.stdout, "[Pay]" in result.stderr) == ('{"approved":"taxi"}\n', True), result.stderr
        url = serve().url
        with urllib.request.urlopen(url) as page:
            script = re.search(r'src="(/console/[^"]+\.js)"', page.read().decode())
        assert script, "the binary has no console"
        with urllib.request.urlopen(url + script[1]) as code:
            assert code.read()

        assert {"LICENSE-APACHE", "LICENSE-MIT"} <= {path.name for path in licences.iterdir()}
        notices = (licences / "LICENSE-THIRD-PARTY").read_text("utf-8")
        assert [name for name in LINKED if not re.search(rf"^(## )?{name} (- )?\d", notices, re.M)] == []
        assert [holder for holder in HOLDERS if holder not in notices] == []
        assert "proptest" not in notices, "only the tests link it"
        assert "GNU GENERAL PUBLIC LICENSE" not in notices

    return run


@built("*.zip" if IS_WINDOWS else "*.tar.gz")
def test_an_archive(package, check, tmp_path):
    digest, name = package.with_name(f"{package.name}.sha256").read_text().split()
    assert (digest, name) == (hashlib.sha256(package.read_bytes()).hexdigest(), package.name)
    shutil.unpack_archive(package, tmp_path)
    [folder] = tmp_path.glob("stepwell-*")
    check(folder / f"stepwell{EXE}", folder)


@built("*.whl")
def test_a_wheel(package, check, tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "--target", site, package], check=True)
    [licences] = site.glob("stepwell-*.dist-info/licenses")
    [binary] = site.glob(f"*/stepwell{EXE}")
    check(binary, licences)

    example = shutil.copytree(EXAMPLES / "pytest", tmp_path / "pytest")
    environment = os.environ | {"PYTHONPATH": str(site), "STEPWELL_BIN": str(binary)}
    subprocess.run([sys.executable, "-m", "pytest"], cwd=example, env=environment, check=True)


@built("stepwell-*-*64-*.tgz")
def test_the_npm_packages(package, check, tmp_path, monkeypatch):
    monkeypatch.delenv("STEPWELL_BIN", raising=False)
    [main] = DIST.glob("stepwell-[0-9]*.tgz")
    (tmp_path / "package.json").write_text("{}")
    subprocess.run([shutil.which("npm"), "install", "--offline", "--no-audit", main, package], cwd=tmp_path, check=True)
    [folder] = tmp_path.glob("node_modules/@stepwell/*")
    check(folder / f"stepwell{EXE}", folder)

    version = subprocess.check_output([shutil.which("npx"), "--no", "--", "stepwell", "--version"], cwd=tmp_path)
    assert version.startswith(b"stepwell ")
    types = (tmp_path / "node_modules/stepwell/index.d.ts").read_text()
    assert "startDev" in types
    assert "export =" not in types, "with that, `Dev` cannot be imported as a type"
