"""What `scripts/release` has put in target/dist, installed outside the checkout. With nothing there, these skip."""

import hashlib
import re
import subprocess
import sys
import urllib.request

import conftest
import pytest

DIST = conftest.ROOT / "target" / "dist"
# Crates and npm packages, some of them needed only by other packages.
LINKED = ["tokio", "ring", "libsqlite3-sys", "zstd-sys", "react", "scheduler", "@codemirror/view"]
# Of botocore's models, of the C code inside two crates, and of the fonts.
HOLDERS = ["Amazon.com", "Jason Evans", "Meta Platforms", "Inter Project", "JetBrains Mono Project"]


@pytest.fixture
def check(monkeypatch, stepwell, serve, tmp_path):
    """`check(binary, licences)` has it run a workflow and serve the console, and reads the folder of its licences."""

    def run(binary, licences):
        monkeypatch.setattr(conftest, "BINARY", binary)
        assert stepwell("init", "shop").returncode == 0
        result = stepwell("run", "order.asl.json", "--input", '{"amount": 3}', cwd=tmp_path / "shop")
        assert result.stdout == '{"charged":3}\n', result.stderr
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


@pytest.mark.parametrize("archive", sorted(DIST.glob("*.tar.gz")), ids=lambda path: path.name)
def test_an_archive(archive, check, tmp_path):
    stated = archive.with_name(f"{archive.name}.sha256").read_text().split()
    assert stated == [hashlib.sha256(archive.read_bytes()).hexdigest(), archive.name]
    subprocess.run(["tar", "-xzf", archive], cwd=tmp_path, check=True)
    folder = tmp_path / archive.name.removesuffix(".tar.gz")
    check(folder / "stepwell", folder)


@pytest.mark.parametrize("wheel", sorted(DIST.glob("*.whl")), ids=lambda path: path.name)
def test_a_wheel(wheel, check, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "site", wheel]
    subprocess.run(install, check=True)
    [licences] = tmp_path.glob("site/stepwell-*.dist-info/licenses")
    check(tmp_path / "site" / "bin" / "stepwell", licences)
