"""Real servers and Dask workers for benchmarks and tests, with every address on loopback."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

_PATIENCE = 300  # Seconds. A first start compiles the kernels.


def eventually[Found](look: Callable[[], Found | None], seconds: float = _PATIENCE) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing came of {look} in {seconds} s")
        time.sleep(0.02)
    return found


@dataclass(frozen=True)
class Process:
    popen: subprocess.Popen[bytes]
    log: Path

    def expect(self, pattern: str) -> re.Match[str]:
        def look() -> re.Match[str] | None:
            has_exited, text = self.popen.poll() is not None, self.log.read_text()
            if not (match := re.search(pattern, text)) and has_exited:
                raise ChildProcessError(text)
            return match

        return eventually(look)


@contextmanager
def running(command: Sequence[object], **environment: str) -> Iterator[Process]:
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            [*map(str, command)], stdout=log, stderr=log, env=os.environ | environment
        ) as popen,
    ):
        try:
            yield Process(popen, Path(log.name))
        finally:
            popen.kill()


@dataclass(frozen=True)
class Server(Process):
    address: str
    metrics: str

    def scrape(self) -> dict[tuple[str, ...], float]:
        """By name and label values."""
        with urllib.request.urlopen(self.metrics) as page:
            families = text_string_to_metric_families(page.read().decode())
        return {
            (s.name, *s.labels.values()): s.value for family in families for s in family.samples
        }

    def records(self) -> list[dict[str, object]]:
        return [*map(json.loads, self.log.read_text().splitlines())]


@contextmanager
def running_server(*flags: object, **environment: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "apportion_cli", "serve", "--port=0", "--metrics-port=0"]
    with running([*command, *flags], **environment) as process:
        match = process.expect(r"serving on (\S+), metrics on (\S+/metrics)")
        yield Server(process.popen, process.log, match[1], match[2])


@contextmanager
def running_cluster(workers: int) -> Iterator[tuple[str, list[Process]]]:
    """The scheduler's address, and its process followed by those of the one-thread workers."""
    dask = [sys.executable, "-m", "dask"]
    local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        processes = [stack.enter_context(running([*dask, "scheduler", *local, "--port=0"]))]
        address = processes[0].expect(r"Scheduler at:\s+(tcp://127\S+)\s")[1]
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        flags = ["--nthreads=1", "--no-nanny", "--memory-limit=0", f"--local-directory={scratch}"]
        command = [*dask, "worker", address, *local, *flags]
        processes += [stack.enter_context(running(command)) for _ in range(workers)]
        for worker in processes[1:]:
            worker.expect("Registered to")
        yield address, processes
