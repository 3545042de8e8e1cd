"""RWPO's diagnosis of a trained orienteering policy: how certain it is at each step, and what its
decoder's state says of the labels that the paper lists."""

from typing import Any, cast

import click
import numba
import numpy as np
import torch
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import mutual_info_score

from apportion import Orienteering, Points
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.routing.data import ProblemData
from apportion_models.routing.layout import lay_out
from apportion_models.routing.policy.candidates import advance, begin, list_candidates
from apportion_models.routing.policy.decoder import H, Policy, hidden_unit, score
from apportion_models.routing.policy.rollout import new_memory
from apportion_training.comparison import margin_of_error
from apportion_training.routing.data import compile_data
from apportion_training.routing.network import Network
from apportion_training.routing.sampling import draw_on_cpu, encode
from benchmarks.common import header, row
from benchmarks.training.study_runs import base_stage, test_set, train

_RATES = {"rwpo": 0.008, "leave-one-out": 0.004}  # As the study tunes them.
_ROLLOUTS, _CODES, _BINS, _PHASES = 8, 32, 8, 5
_LABELS = (
    *("Decoding phase", "Selected count", "Accumulated reward", "Remaining budget"),
    *("Current distance", "Feasible actions", "Budget feasibility", "Depot distance"),
    *("Reward", "Reward-distance ratio", "Spatial quadrant"),
)


def _walk(data: ProblemData, policy: Policy, stops: Array) -> Array:
    """A row for each step: its entropy, and the hidden units of the stop that was chosen."""
    seen, (memory, scores) = np.zeros((len(stops) - 1, 1 + H)), new_memory(len(policy.edge))
    state = begin(data, memory, stops[0])
    for step in range(len(seen)):
        count = list_candidates(data, memory, state)
        choice = int(np.argmax(memory.candidates[:count] == stops[step + 1]))
        total, odds = score(data, policy, memory, scores, state, count), scores.odds[:count]
        seen[step, 0] = -(odds / total * np.log(odds / total)).sum()
        for h in range(H):
            seen[step, 1 + h] = hidden_unit(data, policy, memory, scores, state.stop, choice, h)
        state = advance(data, memory, state, choice)
    return seen


_compiled_walk: Any = numba.njit(_walk)


def _labels(instance: Orienteering, stops: Array) -> Array:
    """A row for each step. The last four are of the stop that it chooses."""
    places = instance.places
    assert isinstance(places, Points)
    distances, steps = (
        cdist(*[np.column_stack([places.x, places.y])] * 2),
        np.arange(len(stops) - 1),
    )
    here, chosen = stops[:-1], stops[1:]
    legs, prizes = distances[here, chosen], instance.prizes[chosen]
    left = instance.max_length - (legs.cumsum() - legs)
    visited_at = np.full(len(distances), len(stops))
    visited_at[stops] = np.arange(len(stops))
    fits = (distances[here] + distances[0] <= left[:, None]) & (visited_at > steps[:, None])
    quadrants = 2 * (places.x[chosen] > 0.5) + (places.y[chosen] > 0.5)
    return np.column_stack(
        [
            *(steps / len(steps), steps, prizes.cumsum() - prizes, left),
            *(legs, fits.sum(axis=1), left - distances[here, 0], distances[chosen, 0]),
            *(prizes, prizes / (legs + 1e-9), quadrants),
        ]
    )


@torch.no_grad()
def _observe(network: Network) -> tuple[Floats, Floats]:
    """The mean entropy in each phase of a route, and the information about each label, in nats."""
    seen, labels = [], []
    for key, instance in enumerate(test_set("orienteering", 100, False)[0]):
        assert isinstance(instance, Orienteering)
        edge, message, _ = encode(network, [data := compile_data(instance)])
        policy = Policy(edge.numpy(), message.numpy(), network.decoder.detach().numpy())
        (group,) = draw_on_cpu([data], policy, np.array([key], np.uint64), _ROLLOUTS)
        callers = lay_out(instance).stops
        for stops, size in zip(group.stops, group.sizes, strict=True):
            seen.append(_compiled_walk(data, policy, stops[:size]))
            labels.append(_labels(instance, callers[stops[:size]]))
    steps, columns = np.concatenate(seen), np.concatenate(labels).T
    phases, states = (columns[0] * _PHASES).astype(int), steps[:, 1:]
    codes = KMeans(_CODES, random_state=0).fit_predict(states / (states.std(axis=0) + 1e-9))
    edges = np.quantile(columns, np.arange(1, _BINS) / _BINS, axis=1).T
    information = [
        mutual_info_score(codes, bins) for bins in map(np.searchsorted, edges, columns, strict=True)
    ]
    return np.bincount(phases, steps[:, 0]) / np.bincount(phases), np.array(information)


@click.command()
@click.option("--steps", default=400, type=click.IntRange(min=4), help="Of each run.")
@click.option("--seeds", default=5, type=click.IntRange(min=2))
def diagnose(steps: int, seeds: int) -> None:
    """RWPO against leave-one-out, on orienteering with 100 stops. It needs no data."""
    measured = []
    for name, rate in _RATES.items():
        networks = (
            train("orienteering", base_stage(name, steps, rate), seed) for seed in range(seeds)
        )
        measured.append(
            np.array([np.concatenate(_observe(cast(Network, each))) for each in networks])
        )
    names = [f"Entropy, fifth {phase + 1} of a route" for phase in range(_PHASES)]
    header("In nats", *(f"`{name}`" for name in _RATES), "Difference")
    for name, ours, control in zip([*names, *_LABELS], measured[0].T, measured[1].T, strict=True):
        change = f"{(ours - control).mean():+.2f} ± {margin_of_error(ours - control):.2f}"
        row(name, f"{ours.mean():.2f}", f"{control.mean():.2f}", change)
