"""Stochastic prize-collecting in closed loop: the solver sees a prize only after reaching it."""

import time
from dataclasses import dataclass, field

import click
import numpy as np
from scipy import stats

from apportion import PrizeCollecting, Result, StochasticPrizeCollecting
from apportion.places import Floats
from apportion_models.routing.prize_collecting.verify import verify_prize_collecting
from apportion_models.routing.verify import trace
from apportion_server import Solver
from benchmarks.common import header, kool_prize_collecting, row, seed_option
from benchmarks.quality.ablation import without


@dataclass
class Journey:
    known: PrizeCollecting
    hidden: Floats
    visited: list[int] = field(default_factory=list)
    plan: list[int] = field(default_factory=list)
    is_over: bool = False

    def question(self) -> StochasticPrizeCollecting:
        known = self.known
        return StochasticPrizeCollecting(
            known.places,
            known.prizes,
            known.penalties,
            known.min_prize,
            prize_deviations=known.prizes / np.sqrt(3),  # Uniform from 0 to twice the mean.
            visited_stops=self.visited,
            collected_prize=self.hidden[self.visited].sum(),
            initial_routes=[[*self.plan, 0]] if self.plan else [],
        )

    def drive(self, result: Result) -> None:
        """To the next stop of the route; the reserve is for when the quota is not met by then."""
        _, *ahead, _ = result.routes[0].stops
        self.is_over, self.plan = not ahead, [*ahead, *result.reserve_stops]
        self.visited += ahead[:1]

    def cost(self) -> float:
        """It raises if the prizes that were really there miss the quota."""
        known = self.known
        quota = min(known.min_prize, self.hidden.sum())
        real = PrizeCollecting(known.places, self.hidden, known.penalties, quota)
        return verify_prize_collecting(real, trace(real, [[0, *self.visited, 0]])).objective


@click.command()
@click.option("--count", default=1000, help="The first of the 10,000 test instances.")
@click.option("--first", default=20.0, help="Core milliseconds for the first plan.")
@click.option("--each", default=2.0, help="Core milliseconds after each stop.")
@seed_option
def stochastic(count: int, first: float, each: float, seed: int) -> None:
    """Kool's SPCTSP100 test set, planned again after every stop."""
    instances, hidden = kool_prize_collecting()
    header(
        "Starts", "Mean cost", "More than with the expected prizes for certain", "Core ms a route"
    )
    with Solver(workers=2, device="cpu") as solver:
        response = solver.solve(instances[:count], time_limit=count * first / 2e3, seed=seed)
        certain = np.array([result.objective for result in response.results])
        for part, label in (("nothing", "Policy"), ("policy", "Nearest neighbour")):
            journeys, started = (
                [*map(Journey, instances[:count], hidden, strict=True)],
                time.perf_counter(),
            )
            under_way, milliseconds = journeys, first
            with without(part):
                while under_way:
                    limit = len(under_way) * milliseconds / 2e3
                    questions = [journey.question() for journey in under_way]
                    response = solver.solve(questions, time_limit=limit, seed=seed)
                    for journey, result in zip(under_way, response.results, strict=True):
                        journey.drive(result)
                    under_way, milliseconds = [j for j in under_way if not j.is_over], each
            costs = np.array([journey.cost() for journey in journeys])
            cells = (
                f"{x.mean():.3f} ± {1.96 * stats.sem(x):.3f}" for x in (costs, costs - certain)
            )
            row(label, *cells, f"{2e3 * (time.perf_counter() - started) / count:.0f}")
