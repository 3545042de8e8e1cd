"""How time and memory grow with the input, through each interface. It needs Linux's /proc."""

import multiprocessing
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import numpy as np

from apportion import Client, InvalidRequestError, LatLng, Method, Request, Status
from apportion.instances import Instance
from apportion.solving import Solving
from apportion_models.registry import PROBLEMS
from apportion_server import Solver
from benchmarks.common import header, median_seconds, row, seed_option
from benchmarks.performance.scale_inputs import PLACES, draw, save
from benchmarks.processes import running_server

INTERFACES = ("embedded", "gRPC", "command")
_SHAPES = {  # Instances, and the stops of each.
    "stops": [(1, 10**power) for power in range(1, 5)],
    "instances": [(10**power, 20) for power in range(5)],
}
_LEAST_MEGABYTES = 16  # Less is lost in what the allocator holds on to.
_COMMAND = (sys.executable, "-m", "apportion_cli")


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the process that solves."""


Run = Callable[[Sequence[Instance], Method], Cost]


def _peak(process: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0  # One that has exited has none.


def _call(solver: Solving, process: int, batch: Sequence[Instance], method: Method) -> Cost:
    def solve() -> None:
        for result in solver.run(Request(batch, method=method)).results:
            assert result.status == Status.SOLVED, result.message

    Path(f"/proc/{process}/clear_refs").write_text("5")  # Resets the peak.
    return Cost(median_seconds(solve, 0.5), _peak(process))


def _command(folder: Path, batch: Sequence[Instance], method: Method) -> Cost:
    path = save(batch, folder / "in")
    is_on_earth = isinstance(getattr(batch[0], "places", None), LatLng)
    flags = ["--method", method.name.lower(), *["--json"] * (path.suffix == ".json")]
    flags += ["--out", str(folder / ("out.geojson" if is_on_earth else "out.csv"))]
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen([*_COMMAND, "solve", path, *flags], stdout=subprocess.DEVNULL) as popen:
        while popen.poll() is None:
            peak = max(peak, _peak(popen.pid))
            time.sleep(0.01)
    assert popen.returncode == 0
    return Cost(time.perf_counter() - started, peak)


@contextmanager
def _opened(interface: str) -> Iterator[Run]:
    if interface == "embedded":
        with Solver(device="cpu") as solver:
            yield partial(_call, solver, os.getpid())
    elif interface == "gRPC":
        with running_server("--audit-share=0") as server, Client(server.address) as client:
            yield partial(_call, client, server.popen.pid)
    else:
        with TemporaryDirectory() as folder:
            yield partial(_command, Path(folder))


def _measure(
    axis: str, interface: str, places: str, cases: Sequence[tuple[str, Method]], seed: int
) -> np.ndarray:
    """[cases, shapes, 2], and NaN for a request that is refused. Small inputs go first, since a
    process keeps some of its memory."""
    costs = np.full((len(cases), len(_SHAPES[axis]), 2), np.nan)
    with _opened(interface) as run:
        for column, (count, stops) in enumerate(_SHAPES[axis]):
            for line, (problem, method) in enumerate(cases):
                rng = np.random.default_rng([seed, count, stops])
                with suppress(InvalidRequestError):
                    batch = [draw(rng, problem, places, stops) for _ in range(count)]
                    costs[line, column] = run(batch, method)
                del batch
    return costs


def _cases(interface: str, places: str, every: bool) -> list[tuple[str, Method]]:
    """A Latin cube: any three of problem, method, places and interface meet once."""
    shift = INTERFACES.index(interface) + PLACES.index(places)
    pairs = product(enumerate(PROBLEMS), Method)
    return [(name, way) for (i, name), way in pairs if every or (i + way + shift) % 3 == 0]


def _span(seconds: np.ndarray) -> str:
    if np.isnan(seconds).any():
        return "refused"
    unit, ends = ("s", seconds) if seconds.max() >= 1 else ("ms", 1000 * seconds)
    low, high = (f"{float(f'{end:.2g}'):g}" for end in (ends.min(), ends.max()))
    return f"{low} to {high} {unit}" if low != high else f"{low} {unit}"


def _summary(costs: np.ndarray, axis: str, places: str) -> list[str]:
    """A matrix of ten times the stops is two tenfold steps."""
    seconds, megabytes = costs.transpose(2, 0, 1)
    added = np.maximum(megabytes - megabytes[:, :1], _LEAST_MEGABYTES)
    power = 0.5 if (axis, places) == ("stops", "matrix") else 1
    first = 1 if axis == "stops" else 0  # Ten stops are solved exactly, by another method.
    steps = (np.nanmax(x[:, first + 1 :] / x[:, first:-1]) ** power for x in (seconds, added))
    peak = f"{np.nanmax(megabytes):,.0f} MB"
    return [*map(_span, seconds.T), peak, "{:.1f}x, {:.1f}x".format(*steps)]


@click.command()
@click.argument("axes", nargs=-1, type=click.Choice([*_SHAPES]))
@click.option("--interface", "interfaces", multiple=True, type=click.Choice(INTERFACES))
@click.option("--places", "kinds", multiple=True, type=click.Choice(PLACES))
@click.option("--every", is_flag=True, help="All combinations, which takes three times as long.")
@click.option("--detail", is_flag=True, help="Add a row for each problem and method.")
@seed_option
def scale(
    axes: Sequence[str],
    interfaces: Sequence[str],
    kinds: Sequence[str],
    every: bool,
    detail: bool,
    seed: int,
) -> None:
    """Every problem and method, on the default budget, as stops or instances grow tenfold."""
    for axis in axes or _SHAPES:
        sizes = (f"{count if axis == 'instances' else stops:,}" for count, stops in _SHAPES[axis])
        header(axis.capitalize(), *sizes, "Peak memory", "Worst step")
        for interface, places in product(interfaces or INTERFACES, kinds or PLACES):
            cases = _cases(interface, places, every)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                costs = fresh.submit(_measure, axis, interface, places, cases, seed).result()
            row(f"{interface}, `{places}`", *_summary(costs, axis, places))
            for (problem, method), own in zip(cases, costs, strict=True) if detail else ():
                row(f"- {problem}, {method.name.lower()}", *_summary(own[None], axis, places))
        click.echo()
    seconds = median_seconds(partial(subprocess.run, [*_COMMAND, "--help"], capture_output=True))
    click.echo(f"`apportion --help` takes {seconds:.2f} s.")
