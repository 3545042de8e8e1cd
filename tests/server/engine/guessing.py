"""A problem that is no route, to show that the engine needs none: guess a number from 0 to 1."""

import json
import time
from typing import NamedTuple

import numpy as np

from apportion.instances import Instance
from apportion.messages import Result, Status
from apportion_models.budgets import allowance_at
from apportion_models.bundle import SHIPPED, load_bundle, save_bundle
from apportion_models.control import UNATTENDED
from apportion_models.problem import Estimates, Outcomes, Problem


class Guessing(Instance):
    problem = "guessing"

    def __init__(self, target, size=100):
        self.target, self.size = target, size


class Guess(NamedTuple):
    value: float
    cost: float
    feasible: bool = True


class GuessingProblem(Problem):
    """A sample is one guess. It calls `on_sample` with its estimated seconds."""

    name, maximises, architecture, policy_files = "guessing", False, "uniform", ("range.json",)

    def on_sample(self, seconds):
        pass

    def load_policy(self, files):
        return json.loads(files["range.json"])

    def sizes(self, instances):
        return np.array([each.size for each in instances], float)

    def estimate(self, instances, method):
        sizes = self.sizes(instances)
        return Estimates(sizes, 0 * sizes + 1e-9, 1e-6 * sizes, 0 * sizes)

    def validate(self, instances):
        return [None if 0 <= each.target <= 1 else Result("", Status.INVALID) for each in instances]

    def construct(self, instances):
        return [Guess(0.0, 1 + each.target) for each in instances]

    def compile(self, instances, policy, limit=None, encodes=True):
        return instances, policy

    def improve(self, data, rows, starts, budgets, control=UNATTENDED):
        (instances, policy), outcomes = data, Outcomes.blank(starts, budgets.probe)
        allowances = budgets.allowances()
        for place in range(len(rows)):
            allowance = allowance_at(allowances, place)
            instance, rng = instances[rows[place]], np.random.default_rng(allowance.key)
            best, started = starts[place] or self.construct([instance])[0], time.monotonic()
            while outcomes.rollouts[place] < allowance.samples and not control.is_stopped:
                if time.monotonic() >= allowance.stop_at:
                    break
                value = rng.uniform(*policy)
                best = min(
                    best, Guess(value, 1 + abs(value - instance.target)), key=lambda g: g.cost
                )
                outcomes.rollouts[place] += 1
                self.on_sample(1e-6 * instance.size)
                control.show(allowance.instance, best)
            outcomes.solutions[place], outcomes.seconds[place] = best, time.monotonic() - started
        return outcomes

    def verify(self, instances, solutions):
        errors = (abs(s.value - i.target) for i, s in zip(instances, solutions, strict=True))
        return [Result("", Status.SOLVED, objective=1 + error) for error in errors]


def save_guessing_bundle(folder):
    shipped = load_bundle(SHIPPED / "tsp")
    files = {"range.json": b"[0, 1]", "weights.npz": b""}
    files["gain.onnx"] = next(shipped.folder.glob("gain-*")).read_bytes()
    save_bundle(folder, shipped.card | {"problem": "guessing", "architecture": "uniform"}, files)
