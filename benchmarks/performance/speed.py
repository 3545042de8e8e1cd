"""Throughput, overhead and start-up."""

import resource
import subprocess
import sys
from collections.abc import Sequence
from functools import partial

import click

from apportion import Allocation, Method, wire
from apportion.instances import Routing
from apportion.messages import Request
from apportion.v1 import solver_pb2 as pb
from apportion.wire_response import encode_response
from apportion_server import Solver
from benchmarks.common import header, kool_orienteering, median_seconds, random_tours, row


def _plain(batch: Sequence[Routing], rollouts: int) -> Request:
    return Request(batch, rollouts * len(batch), method=Method.POLICY, allocation=Allocation.EVEN)


def _from_bytes_to_bytes(solver: Solver, serialised: bytes) -> bytes:
    request = wire.decode_request(pb.SolveRequest.FromString(serialised))
    return encode_response(solver.run(request)).SerializeToString()


@click.command()
def speed() -> None:
    """Rollouts a second, all that is not sampling, and a whole `apportion solve`."""
    header("Measure", "Result")
    with Solver(workers=1, device="cpu") as one, Solver(workers=2, device="cpu") as two:
        for cores, solver in (("one core", one), ("two cores", two)):
            rate = 100_000 / median_seconds(
                partial(solver.run, _plain(random_tours(50, 100), 2000))
            )
            row(f"TSP100 rollouts a second, {cores}", f"{rate:,.0f}")
        for n in (100, 1000, 10_000):
            rollouts = 4_000_000 // n
            seconds = median_seconds(partial(one.run, _plain(random_tours(1, n), rollouts + 1)))
            seconds -= median_seconds(partial(one.run, _plain(random_tours(1, n), 1)))
            row(f"Rollout time per stop, {n:,} stops", f"{1e9 * seconds / rollouts / n:.0f} ns")
        row(
            "Peak memory so far", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"
        )
        for name, batch in (
            ("TSP100", random_tours(1000, 100)),
            ("OP100", kool_orienteering(100, 1000)),
        ):
            serialised = wire.encode_request(_plain(batch, 1)).SerializeToString()
            milliseconds = median_seconds(partial(_from_bytes_to_bytes, one, serialised))
            row(f"{name} from bytes to bytes, with one rollout", f"{milliseconds:.2f} ms")
    command = [sys.executable, "-m", "apportion_cli", "solve", "examples/villages.tsp"]
    seconds = median_seconds(partial(subprocess.run, command, check=True, capture_output=True))
    row("`apportion solve` of 300 stops, start to exit", f"{seconds:.1f} s")
