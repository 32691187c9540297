"""The wheel, in an environment outside the checkout that borrows only the dependencies."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tabunite.bench.launching import PROJECT


def test_the_wheel_has_one_top_level_name_and_its_commands_work_anywhere(
    project, port, tmp_path, monkeypatch
):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, PROJECT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"tabunite"}

    python = tmp_path / "env/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel], check=True
    )
    (packages,) = tmp_path.glob("env/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    program = [python.with_name("tabunite")]
    assert subprocess.run([python, "-P", "-c", "import assets"], capture_output=True).returncode == 1

    for line in (
        "synth shop.csv -o fake.csv --max-seconds 1 --report report.html",
        "bench --suite suite.toml",
        "bench --suite paper-cpu --dataset olympic --model independent --samples 1",
    ):
        with project.running(*line.split(), program=program) as run:
            assert run.wait(200) == 0, project.log.read_text()
    assert "0 computed, 13 cached" in project.log.read_text()  # a checkout and a wheel share their results
    assert project.sql("SELECT count(*) > 0 FROM table_1") == [(True,)]
    with project.running("ui", "--port", str(port), program=program):
        nodes = project.wait_for(
            lambda: (project.ask_ui(port, "{ assetNodes { groupName } }") or {}).get("assetNodes")
        )
    assert {"groupName": "olympic"} in nodes
