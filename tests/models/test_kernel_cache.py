"""A damaged or unwritable cache costs a compilation, and nothing else."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import numpy as np
from apportion_models.routing.metric import shortest_paths
print(shortest_paths(np.array([[0, 5, 1], [5, 0, 5], [1, 2, 0.0]]), 0, False).tolist())
print(sum(shortest_paths.stats.cache_hits.values()))
"""


def hits(folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    lengths, count = done.stdout.decode().splitlines()
    assert lengths == "[0.0, 3.0, 1.0]"
    return int(count)


def flipped(content):
    middle = len(content) // 2
    return (
        content[:middle]
        + bytes(byte ^ 255 for byte in content[middle:][:64])
        + content[middle + 64 :]
    )


@pytest.mark.parametrize("damage", [lambda content: content[:100], flipped], ids=["cut", "flipped"])
def test_a_damaged_kernel_is_compiled_and_stored_again(tmp_path, damage):
    assert hits(tmp_path) == 0
    for path in tmp_path.glob("*/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert [hits(tmp_path), hits(tmp_path)] == [0, 1]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    hits(tmp_path)
    for path in tmp_path.glob("*/*"):  # Even root can neither read nor replace a folder.
        path.unlink()
        path.mkdir()
    (tmp_path / "file").touch()
    assert [hits(tmp_path), hits(tmp_path / "file")] == [0, 0]


TOGETHER = """
from apportion_models.compilation import compile_kernels
from apportion_models.routing.hilbert_curve import curve_keys
from apportion_models.routing.metric import shortest_paths
compile_kernels([curve_keys, shortest_paths])
"""


def start(folder, **environment):
    environment |= {"NUMBA_CACHE_DIR": str(folder)}
    return subprocess.Popen(
        [sys.executable, "-c", TOGETHER], env=os.environ | environment, stderr=subprocess.PIPE
    )


def gives_notice(process):
    text = process.communicate()[1].decode()
    assert process.returncode == 0, text
    return "Compiling kernels" in text


def test_processes_that_start_together_leave_a_whole_cache(tmp_path):
    assert any([*map(gives_notice, [start(tmp_path) for _ in range(3)])])
    assert (hits(tmp_path), gives_notice(start(tmp_path))) == (1, False)
    assert gives_notice(start(tmp_path, NUMBA_CPU_NAME="generic"))


def test_the_caches_of_versions_that_are_no_longer_used_are_removed(tmp_path):
    unused, in_use, not_ours = (tmp_path / name for name in ("0" * 16, "1" * 16, "photos"))
    for folder in (unused, in_use, not_ours):
        folder.mkdir()
        (folder / "file").touch()
    for folder in (unused, not_ours):
        os.utime(folder, (0, 0))
    hits(tmp_path)
    assert [folder.exists() for folder in (unused, in_use, not_ours)] == [False, True, True]
