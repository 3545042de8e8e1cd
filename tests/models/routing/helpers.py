"""One instance at a time, through the problems' interfaces for many."""

import math

import numpy as np

from apportion_models.budgets import Budgets
from apportion_models.pace import Pace
from apportion_models.problem import TimeLimit
from apportion_models.registry import PROBLEMS
from apportion_models.routing.solution import RouteSolution
from apportion_models.routing.verify import trace
from apportion_training.routing.data import compile_data


def view(instance):
    """Its problem, as far as the policy goes."""
    problem = PROBLEMS[instance.problem]
    return getattr(problem, "view", problem)


def problem_data(instance):
    return compile_data(instance)


def compiled(bundles, instance, seconds=math.inf):
    policy = bundles[instance.problem].policy
    return PROBLEMS[instance.problem].compile([instance], policy, TimeLimit(seconds, Pace(1, 1, 1)))


def constructed(instance):
    return PROBLEMS[instance.problem].construct([instance])[0]


def improved(instance, data, start, method, key, samples):
    """The solution, and the samples that it took."""
    budgets = Budgets.of(method, [key], samples)
    outcomes = PROBLEMS[instance.problem].improve(data, np.zeros(1, np.int64), [start], budgets)
    return outcomes.solutions[0], outcomes.samples[0]


def verified(instance, solution):
    problem = view(instance) if isinstance(solution, RouteSolution) else PROBLEMS[instance.problem]
    return problem.verify([instance], [solution])[0]


def score(instance, routes):
    problem = view(instance)
    return problem.score(instance, trace(instance, routes, problem.is_fleet))
