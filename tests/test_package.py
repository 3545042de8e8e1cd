import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Fails on any import of a training library, and says where the code came from.
SOLVE = """
import sys
sys.modules.update(torch=None, sklearn=None, onnx=None)
import apportion_models, apportion_cli.__main__ as cli
print(apportion_models.__file__, file=sys.stderr)
cli.main()
"""


def unpack_wheel(project, folder):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
        return wheel.namelist()


def test_the_wheel_solves_from_another_directory_without_torch(solver, tmp_path):
    unpack_wheel(ROOT, tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", SOLVE, "solve", ROOT / "examples" / "batch.json", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.startswith(str(tmp_path / "site"))
    assert json.loads(done.stdout)["samples_used"] > 0


def test_the_client_builds_alone(tmp_path):
    names = unpack_wheel(ROOT / "clients" / "python", tmp_path)
    assert "apportion/v1/solver_pb2.py" in names
    assert all(name.startswith(("apportion/", "apportion_client-")) for name in names)


@pytest.mark.parametrize("name", ["solver_pb2.py", "solver_pb2.pyi", "solver_pb2_grpc.py"])
def test_the_committed_stubs_are_current(tmp_path, name):
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "pyi", "grpc_python")]
    command = [sys.executable, "-m", "grpc_tools.protoc", "-Iprotos", *outputs]
    subprocess.run([*command, "apportion/v1/solver.proto"], cwd=ROOT, check=True)
    fresh, committed = (
        base / "apportion/v1" / name for base in (tmp_path, ROOT / "clients/python")
    )
    assert fresh.read_text() == committed.read_text(), "run `make stubs`"
