"""Training from nothing, and fine-tuning on a city that looks nothing like the unit square."""

import resource
import subprocess
import sys
import time
from collections import deque
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from google.protobuf import json_format
from scipy import sparse

from apportion import Matrix, Method, Tsp, wire
from apportion.messages import Request
from apportion.places import Floats
from apportion_server import Solver
from benchmarks.common import Dataset, data_argument, header, random_set, row
from benchmarks.quality.policy import mean_gap

_STREETS, _STOPS, _TEST_DAYS = 40, 100, 100


def _train(*arguments: object) -> float:
    """The seconds of the whole command."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "apportion_cli", "train", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return time.perf_counter() - started


@click.command("from-nothing")
@data_argument
def from_nothing(data: Path) -> None:
    """Two minutes of `apportion train --problem tsp`, and its speed, on two cores."""
    from apportion_training.routing.recipes import RECIPES
    from apportion_training.trainer import Trainer

    header("Measure", "Result")
    with TemporaryDirectory() as folder:
        seconds = _train("--problem=tsp", "--minutes=2", "--workers=2", "--out", folder)
        with Solver(models=folder) as solver:
            gap = mean_gap(solver, random_set(data, "tsp100"), 100, Method.POLICY, 0)
    row("Best of 100 rollouts on tsp100, after two minutes", f"{gap:.2f}%")
    row("That whole command, with the export and the predictor", f"{seconds:.0f} s")
    row("Its peak memory", f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB")
    stage = replace(RECIPES["tsp"].stages[0], steps=1000, sizes=(100, 100), rollouts=32)
    trainer = Trainer(replace(RECIPES["tsp"], stages=(stage,)))
    deque(trainer.run(workers=2), maxlen=0)
    speed = trainer.total.instances / trainer.total.seconds
    row("TSP100 instances a second, with 32 rollouts each", f"{speed:.0f}")


def _city(rng: np.random.Generator) -> Floats:
    """Travel times between the crossings of a grid of one-way streets, inside a two-way ring."""
    crossings = np.arange(_STREETS**2).reshape(_STREETS, _STREETS)
    roads = sparse.lil_array((crossings.size, crossings.size))
    for block, streets in ((1, crossings), (3, crossings.T)):
        for number, street in enumerate(streets):
            times = block * rng.uniform(10, 20) * rng.uniform(0.8, 1.2, _STREETS - 1)
            for way in (1, -1) if number in (0, _STREETS - 1) else ((-1) ** number,):
                roads[street[::way][:-1], street[::way][1:]] = times
    return np.asarray(sparse.csgraph.shortest_path(roads.tocsr()).round())


@click.command("fine-tune")
@click.option("--minutes", default=10.0)
@click.option("--days", default=50, help="The instances that training is given.")
@click.option("--workers", default=2)
def fine_tune(minutes: float, days: int, workers: int) -> None:
    """The shipped TSP bundle before and after fine-tuning, on other days of one city."""
    rng = np.random.default_rng(0)
    city = _city(rng)
    draws = (rng.choice(len(city), _STOPS, replace=False) for _ in range(_TEST_DAYS + days))
    tours = [Tsp(Matrix(city[np.ix_(stops, stops)])) for stops in draws]
    test, given = tours[:_TEST_DAYS], tours[_TEST_DAYS:]
    with Solver(workers=workers) as solver:
        best = solver.solve(test, sample_budget=3000 * len(test)).results
    dataset = Dataset([*test], np.array([result.objective for result in best]))
    with TemporaryDirectory() as folder:
        file = Path(folder, "days.json")
        file.write_text(json_format.MessageToJson(wire.encode_request(Request(given))))
        _train(file, "--minutes", minutes, "--workers", workers, "--out", folder)
        header("Bundle", "Best of 100 rollouts", "Default method")
        for name, models in (("Shipped", None), ("Fine-tuned", folder)):
            with Solver(workers=workers, models=models) as solver:
                gaps = [
                    mean_gap(solver, dataset, 100, m, 0) for m in (Method.POLICY, Method.SEARCH)
                ]
            row(name, *(f"{gap:.3f}%" for gap in gaps))
