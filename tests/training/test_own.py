import numpy as np
import pytest
from hypothesis import assume, given
from scipy import stats

from apportion import Knapsack, Matrix, Orienteering, Tsp
from apportion_models.registry import size_of
from apportion_training.comparison import change
from apportion_training.own import sort_out
from apportion_training.recipes import TrainingError
from apportion_training.routing.data import compile_data
from apportion_training.routing.thinning import thinned
from tests.oracles import instances, is_solvable

POINTS = np.random.default_rng(0).random((20, 30, 2))


def firsts(batch):
    return [instance.places.x[0] for instance in batch]


def test_no_copy_of_a_held_out_instance_is_trained_on():
    tours = [Tsp(points, id=f"{copy}") for copy in range(2) for points in POINTS]
    own = sort_out([*tours, Tsp(POINTS[0, :5]), Knapsack([1], [1], 1)], "tsp", 0)
    assert (len(own.training), len(own.held_out), [*own.left_out.values()]) == (16, 4, [1, 1, 20])
    assert sorted(firsts(own.training + own.held_out)) == sorted(POINTS[:, 0, 0])
    drawn = [own.draw(np.random.default_rng(seed), 100) for seed in range(200)]
    assert set(firsts(drawn)) == set(firsts(own.training))
    assert firsts(sort_out(tours[::-1], None, 0).held_out) == firsts(own.held_out)


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ([*map(Tsp, POINTS[:4])], "4 different tsp instances .* at least 5"),
        ([Tsp(POINTS[0]), Knapsack([1], [1], 1)], "knapsack, tsp; choose"),
        ([Tsp(np.nan * POINTS[0], id="monday")], r"'monday': places.points.x\[0\] is nan"),
    ],
)
def test_instances_that_cannot_be_trained_on_are_refused(batch, cause):
    with pytest.raises(TrainingError, match=cause):
        sort_out(batch, None, 0)


def test_thinning_keeps_each_stops_numbers_together():
    values = 1000.0 * np.arange(50)[:, None] + np.arange(50)
    whole = Orienteering(Matrix(values), np.arange(50), 1e6, required_stops=[31], end=44)
    small = thinned(whole, 20, np.random.default_rng(0))
    assert 20 <= len(small.prizes) <= 23
    assert small.prizes[[0, *small.required_stops, small.end]].tolist() == [0, 31, 44]
    assert (small.places.values == 1000 * small.prizes[:, None] + small.prizes).all()
    assert (len(whole.places), whole.end) == (50, 44)


@given(instances(25, 60))
def test_a_thinned_instance_is_valid(instance):
    assume(is_solvable(instance))
    assert is_solvable(small := thinned(instance, 20, np.random.default_rng(0)))
    assert len(compile_data(small).graph.scale) <= size_of(instance) + 1


def test_a_change_has_the_interval_of_a_t_test():
    before, after = np.full((2, 4), 100.0), np.array([[99, 98, 97, 99], [99, 96, 97, 97.0]])
    low, high = stats.ttest_1samp([1, 3, 3, 2], 0).confidence_interval()
    shorter = change(before, after, maximises=False)
    assert (shorter.percent, shorter.margin) == pytest.approx(((low + high) / 2, (high - low) / 2))
    assert (shorter.verdict, change(before, after, maximises=True).verdict) == ("better", "worse")
    assert change(before, before, maximises=False).verdict == "no better"
    after[0, 0] = np.nan
    assert change(before, after, maximises=False).verdict == "no better"
