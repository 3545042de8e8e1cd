"""The server under load, on loopback. Every loop is bounded in count and in time."""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click
import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc

from apportion import Matrix, Method, Request, Tsp, wire
from apportion.connection import SOLVE
from apportion.v1 import solver_pb2 as pb
from apportion_server import Solver
from apportion_server.service.intake import MAX_TOTAL_STOPS
from apportion_training.routing.generators import GENERATORS
from apportion_training.sources import random_batch
from benchmarks.common import header, random_tours, row
from benchmarks.processes import Server, running_cluster, running_server

_SECONDS, _CALLERS = 5, 16


def _bytes(request: Request) -> bytes:
    return wire.encode_request(request).SerializeToString()


def _p99(seconds: Sequence[float]) -> str:
    return f"{1000 * np.quantile(seconds, 0.99):.1f} ms"


async def _timed(call: Awaitable[Any]) -> float:
    started = time.perf_counter()
    await call
    return time.perf_counter() - started


class Load:
    """Messages are encoded beforehand, since the load shares its cores with the server."""

    def __init__(self, server: Server, channel: grpc.aio.Channel) -> None:
        self._server, self._health = server, health_pb2_grpc.HealthStub(channel)
        self._solve: Callable[..., Any] = channel.unary_unary(SOLVE)
        self._request = Request(random_tours(1, 100))
        self._small = _bytes(self._request)

    async def limits(self) -> None:
        rng = np.random.default_rng(0)
        for limit, count in ((0.05, 200), (0.25, 40), (2.0, 10)):
            sources = [*GENERATORS.values()]
            batches = (
                [each for s in sources for each in random_batch(s, rng, 1, (20, 300))]
                for _ in range(count)
            )
            messages = [_bytes(Request(batch, time_limit=limit)) for batch in batches]
            seconds = [await _timed(self._solve(message)) for message in messages]
            row(
                f"{count} mixed batches with a limit of {1000 * limit:.0f} ms, 99th percentile",
                _p99(seconds),
            )

    async def fairness(self) -> None:
        await self._rest()
        row(
            "A small request on an idle server, 99th percentile",
            _p99([await _timed(self._solve(self._small)) for _ in range(500)]),
        )
        largest: dict[str, Sequence[Tsp]] = {
            "50,000 instances of 40 stops": random_tours(50_000, MAX_TOTAL_STOPS // 50_000),
            "10 instances of 200,000 stops": random_tours(10, 200_000),
            "a matrix of 4,000 stops": [Tsp(Matrix(np.random.default_rng(0).random((4000, 4000))))],
        }
        for name, batch in largest.items():
            message = _bytes(Request(batch, 10**9))
            # On a connection of its own, as another caller's would be.
            async with grpc.aio.insecure_channel(
                self._server.address, [("grpc.use_local_subchannel_pool", 1)]
            ) as other:
                solve: Callable[..., Any] = other.unary_unary(SOLVE)
                large, small, checks = solve(message), [], []
                until = time.monotonic() + 3 * _SECONDS
                while time.monotonic() < until:
                    small += [await _timed(self._solve(self._small)) for _ in range(10)]
                    checks.append(await _timed(self._health.Check(health_pb2.HealthCheckRequest())))
                    checks.append(await _timed(asyncio.to_thread(self._server.scrape)))
                assert large.cancel()
            row(
                f"Beside {name}; the slowest health check or scrape",
                f"{_p99(small)}; {1000 * max(checks):.0f} ms",
            )
            await self._rest()

    async def _rest(self) -> None:
        for _ in range(600):
            if self._server.scrape()["apportion_reserved_bytes",] < 1:
                return
            await asyncio.sleep(0.1)

    async def _closed_loop(self, message: bytes) -> float:
        """Answers a second."""
        until = time.monotonic() + _SECONDS

        async def caller() -> int:
            count = 0
            while time.monotonic() < until:
                count += bool(await self._solve(message))
            return count

        return sum(await asyncio.gather(*(caller() for _ in range(_CALLERS)))) / _SECONDS

    async def throughput(self) -> None:
        with Solver(device="cpu") as solver, ThreadPoolExecutor(solver.workers) as pool:
            started = time.perf_counter()
            embedded = len([*pool.map(solver.run, [self._request] * 1500)]) / (
                time.perf_counter() - started
            )
        served = await self._closed_loop(self._small)
        row(
            "Small requests a second, embedded and over gRPC",
            f"{embedded:.0f} and {served:.0f}, or {served / embedded:.0%}",
        )

    async def overload(self) -> None:
        message, refusals, answers = _bytes(Request(random_tours(10, 100))), [], []
        peak = await self._closed_loop(message)
        expected = pb.SolveResponse.FromString(await self._solve(message)).results

        async def call() -> None:
            started = time.perf_counter()
            try:
                answers.append((await self._solve(message), time.perf_counter()))
            except grpc.aio.AioRpcError as error:
                if error.code() != grpc.StatusCode.RESOURCE_EXHAUSTED:
                    raise
                refusals.append(time.perf_counter() - started)

        started, count = time.perf_counter(), round(10 * peak * 2 * _SECONDS)
        async with asyncio.TaskGroup() as calls:
            for number in range(count):
                await asyncio.sleep(started + number / (10 * peak) - time.perf_counter())
                calls.create_task(call())
        right = sum(
            pb.SolveResponse.FromString(answer).results == expected for answer, _ in answers
        )
        rate = sum(at < started + 2 * _SECONDS for _, at in answers) / (2 * _SECONDS)
        row(
            "At ten times capacity: refusals, 99th percentile and slowest",
            f"{_p99(refusals)} and {1000 * max(refusals):.0f} ms",
        )
        row(
            "Its throughput; wrong or lost answers",
            f"{rate / peak:.0%} of {peak:.0f} a second; {count - len(refusals) - right}",
        )

    async def abandoned(self) -> None:
        endless = _bytes(Request(random_tours(4, 1000), 10**9))
        for _ in range(50):
            calls = [self._solve(endless) for _ in range(20)]
            await asyncio.sleep(0.03)
            for call in calls:
                call.cancel()
        row(
            "A small request after 1,000 abandoned calls",
            f"{1000 * await _timed(self._solve(self._small)):.0f} ms",
        )

    async def memory(self) -> None:
        rng, sources, sizes = np.random.default_rng(1), [*GENERATORS.values()], []
        for count in (200, 10_000):
            for _ in range(count // 4):
                batches = (
                    random_batch(sources[rng.integers(len(sources))], rng, 60, (5, 300))
                    for _ in range(4)
                )
                requests = [
                    Request(
                        b, int(rng.integers(1, 60)) * len(b), method=Method(int(rng.integers(1, 4)))
                    )
                    for b in batches
                ]
                await asyncio.gather(*(self._solve(_bytes(request)) for request in requests))
            sizes.append(self._server.scrape()["process_resident_memory_bytes",] / 1e6)
        row(
            "Memory after 200 varied requests, and after 10,000 more",
            "{:.0f} MB and {:.0f} MB".format(*sizes),
        )


def _cluster() -> None:
    seconds, batch = [], random_tours(200, 200)
    for workers in (1, 2):
        with running_cluster(workers) as (address, _), Solver(cluster=address) as solver:
            seconds.append(solver.solve(batch, sample_budget=1000 * len(batch)).elapsed)
    row(
        "A long batch on one Dask worker, and on two",
        f"{seconds[0]:.1f} s and {seconds[1]:.1f} s, or {seconds[0] / seconds[1]:.2f} times",
    )


_PARTS = ("memory", "limits", "throughput", "overload", "abandoned", "fairness", "cluster")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
def load(parts: Sequence[str]) -> None:
    """Time limits, fairness, overload, abandoned calls, memory, and a Dask cluster."""
    parts = parts or _PARTS
    gc.disable()  # A collection here would count as the server's delay.

    async def run(server: Server) -> None:
        async with grpc.aio.insecure_channel(server.address) as channel:
            await channel.channel_ready()
            for part in (part for part in parts if part != "cluster"):
                await getattr(Load(server, channel), part)()

    header("Measure", "Result")
    with running_server() as server:
        asyncio.run(run(server))
    if "cluster" in parts:
        _cluster()
