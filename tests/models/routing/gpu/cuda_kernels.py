"""Runs the GPU path with no GPU. A script, because Numba picks its target on import."""

import copy
import json
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numba
import numpy as np

from apportion import Allocation, Method, Orienteering, Points, Request, Tsp
from apportion_models import cuda as binding
from apportion_models.bundle import load_bundles
from apportion_models.cuda import cuda
from apportion_models.routing.gpu.device_chains import DeviceChains
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.tilt import TiltParams, new_tilt
from apportion_models.routing.search.linked_route import Penalties, link_route
from apportion_models.routing.search.ruin_and_recreate import (
    Cooling,
    RuinParams,
    anneal_slice,
    new_annealer,
)
from apportion_server import Solver, Ticket
from apportion_server.executors import gpu
from benchmarks.gpu import annealer as gpu_annealer
from tests.models.routing.helpers import compiled, constructed, problem_data
from tests.oracles import ON_ROUTING_POLICY, assert_solves, random_instance


def one_slice(data, penalties, ruin_params, cooling, route, annealer):
    anneal_slice(data, penalties, ruin_params, cooling, route, annealer)


def prepared(problem, kind="points", n=30, seed=3):
    instance = random_instance(np.random.default_rng(seed), n, kind, problem)
    ready = compiled(load_bundles(), instance)
    return getattr(ready, "views", ready), instance


def annealing(problem, kind):
    ready, instance = prepared(problem, kind)
    data, constraints = ready.data(0), ready.data(0).constraints
    start = constructed(instance).stops
    route = link_route(data.metric, constraints, start)
    price = 1 / data.graph.scale.mean()
    penalties, cooling = (
        Penalties(1.0, 1.0, 0.0, 1 / price),
        Cooling(np.uint64(7), 25, 5 / price, 1.0),
    )
    if problem == "orienteering":
        penalties, cooling = (
            Penalties(price, price, 0.0, 0.0),
            cooling._replace(temperature=5.0),
        )
    return (
        data,
        penalties,
        RuinParams(3, 4, 3),
        cooling,
        route,
        new_annealer(len(route.after), np.inf),
    )


def compile_for_h100():
    """Each kernel, for the very arguments that the product launches it with. Problems differ only
    in their data, so each kernel has one signature."""
    launches = set()

    class HostArray(np.ndarray):
        copy_to_host = np.ndarray.copy

    def record(kernel, threads, *values):
        launches.add((kernel.py_func, tuple(numba.typeof(plain(value)) for value in values)))

    def plain(value):
        if isinstance(value, tuple):
            return type(value)(*map(plain, value))
        return np.asarray(value) if isinstance(value, np.ndarray) else value

    def to_device(array):
        return array.view(HostArray)

    with (
        mock.patch.multiple(binding, launch=record, wait=lambda: None),
        mock.patch.multiple(
            cuda, to_device=to_device, device_array=lambda *a: to_device(np.zeros(*a))
        ),
    ):
        gpu_annealer.runs(2, 5)[0]()
        for problem in ON_ROUTING_POLICY:
            ready, _ = prepared(problem)
            bias = np.zeros((len(ready.data(0).graph.scale), SLOTS), np.float32)
            tilt = new_tilt(bias, np.empty(0, np.uint32), np.inf)
            on_device = DeviceChains(
                [ready.data(0)], ready.encode().policy, TiltParams(4, 1.0, 1.0, 1.0, 0.9), [tilt]
            )
            on_device.draw(np.ones(1, np.uint64), np.array([8]), np.array([2]), lambda: True)
            on_device.routes([[0]])
    device = SimpleNamespace(compute_capability=(9, 0))
    for function, types in launches:
        with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
            print(cuda.compile_ptx(function, types, cc=(9, 0), abi="numba")[0])


def simulate_annealer():
    on_cpu = numba.njit(one_slice)
    for problem in ("tsp", "orienteering", "prize_collecting"):
        for kind in ("points", "asymmetric"):
            values = annealing(problem, kind)
            before, twins = copy.deepcopy(values), copy.deepcopy(values)
            on_cpu(*twins)
            cuda.jit(one_slice)[1, 1](*values)
            start, cpu, simulated = (each[-2].after for each in (before, twins, values))
            assert (cpu != start).any()
            np.testing.assert_array_equal(simulated, cpu)
            print("same")


def mixed_batch():
    rng = np.random.default_rng(5)
    kinds = ("points", "rounded", "globe", "missing", "asymmetric", "points")
    return [
        random_instance(rng, n, kinds[(index + n) % 6], problem)
        for index, problem in enumerate(ON_ROUTING_POLICY)
        for n in (14, 17)
    ]


def solutions(response):
    """Two rollouts may have the same routes in another order, and float32 may prefer either."""
    return [({*each.routes}, each.items, each.reserve_stops) for each in response.results]


def simulate_solver():
    batch, facts = mixed_batch(), {}
    with Solver(workers=2, device="cpu") as cpu, Solver(workers=2, device="cuda") as simulated:
        for method, each in ((Method.POLICY, 2), (Method.TILTED, 12)):
            request = Request(batch, each * len(batch), method=method, allocation=Allocation.EVEN)
            ours, theirs = simulated.run(request), cpu.run(request)
            facts[method.name] = [
                ours.device,
                ours.gpu_rollouts,
                ours.samples_used,
                solutions(ours) == solutions(theirs),
            ]

        request = Request(batch, 10 * len(batch))
        with mock.patch.object(gpu, "PARAMS", gpu.GpuParams(wave_size=60)):
            response = simulated.run(request)
        for instance, result in zip(batch, response.results, strict=True):
            assert_solves(instance, result)
        facts["search"] = [response.gpu_rollouts, response.samples_used]

        tours = [Tsp(np.random.default_rng(n).random((n, 2))) for n in (13, 14, 15)]
        facts["probe"] = [
            simulated.solve(tours[:2], sample_budget=80, method=m).samples_used
            for m in (Method.POLICY, Method.SEARCH)
        ]

        request, refusals = Request(tours, 6, method=Method.TILTED), []
        expected, allocate = simulated.run(request), binding.allocate

        def small_device(shape, dtype):
            if np.prod(shape) > 2 * 2 * 15:
                refusals.append(shape)
                raise RuntimeError("[2] Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")
            return allocate(shape, dtype)

        with mock.patch.object(binding, "allocate", small_device):
            squeezed = simulated.run(request)
        facts["small device"] = [
            len(refusals),
            squeezed.gpu_rollouts,
            squeezed.results == expected.results,
        ]

        # Too large for float32; and a length that float32 cannot tell from its limit.
        far = Tsp(Points(1e60 * tours[0].places.x, tours[0].places.y))
        near = Orienteering(
            Points(np.append(0, np.full(12, 0.5)), np.zeros(13)), np.ones(13), 1 - 1e-8
        )
        response = simulated.solve([far, near], sample_budget=2, method=Method.POLICY)
        facts["float32"] = [response.gpu_rollouts, response.results[1].objective]

        ticket, endless = Ticket(), Request(tours, 2**31 - 1, method=Method.TILTED)
        timed = simulated.run(replace(endless, time_limit=1.0))
        threading.Timer(0.3, ticket.stop).start()
        stopped = simulated.run(replace(endless, sample_budget=3000), ticket)
        facts["stopped"] = [timed.gpu_rollouts, stopped.samples_used]
        for response in (timed, stopped):
            for instance, result in zip(tours, response.results, strict=True):
                assert_solves(instance, result)
    print(json.dumps(facts))


def simulate_training():
    import torch

    from apportion_training.routing.generators import random_vehicle_routing
    from apportion_training.routing.network import Network
    from apportion_training.routing.sampling import draw_on_cpu, draw_on_gpu, sample_groups
    from apportion_training.sources import random_batch

    torch.manual_seed(0)
    network, gradients = Network(8, 1), []
    batch_data = [
        *map(
            problem_data,
            random_batch(random_vehicle_routing, np.random.default_rng(0), 25, (13, 18)),
        )
    ]
    for draw in (draw_on_cpu, draw_on_gpu):
        groups = sample_groups(network, batch_data, 3, np.random.default_rng(0), draw)
        loss = (groups.log_probabilities * groups.costs).sum()
        gradients.append(torch.autograd.grad(loss, network.decoder)[0])
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)
    print(float(gradients[1].norm()))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
