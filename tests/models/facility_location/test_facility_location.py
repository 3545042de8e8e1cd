import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from apportion import FacilityLocation, LatLng, Matrix, Method, Points, Request, Rounding, Status
from apportion_models.facility_location import swaps
from apportion_models.facility_location.assignment import new_assignment
from apportion_models.facility_location.model import RegionModel
from apportion_models.facility_location.verify import verify_sites
from apportion_models.verification import BrokenConstraintError
from tests.oracles import PLACE_KINDS, instances, is_solvable
from tests.ranking_oracle import assert_locates, cost_of, least_cost, table_of

TWO = [[0, 0], [9, 0]]


def locations(low, high, kinds=PLACE_KINDS):
    return instances(low, high, kinds, ["facility_location"])


@pytest.mark.parametrize(
    "where",
    [{"customers": TWO, "sites": [[1, 0], [8, 0]], "site_count": 2}, {"costs": [1, 8, 8, 1]}],
)
def test_the_contracts_examples(solver, where):
    (result,) = solver.solve([FacilityLocation(opening_costs=[3, 3], **where)]).results
    assert (result.objective, result.open_sites, result.assigned_sites) == (8, (0, 1), (0, 1))


@settings(max_examples=200)
@given(instance=locations(1, 10))
def test_tiny_instances_get_the_optimum(solver, instance):
    (result,), best = solver.solve([instance], sample_budget=30).results, least_cost(instance)
    if best == math.inf:
        assert result.status in (Status.INFEASIBLE, Status.NOT_FOUND)
        assert "can serve customer" in result.message
        return
    assert_locates(instance, result)
    assert result.objective == pytest.approx(best, rel=1e-9, abs=1e-9)


@given(instance=locations(20, 200, PLACE_KINDS[:-1]), method=st.sampled_from(Method))
def test_every_method_gives_a_choice_that_keeps_the_rules(solver, instance, method):
    assert_locates(instance, solver.solve([instance], sample_budget=20, method=method).results[0])


@given(instance=locations(30, 160, PLACE_KINDS[:-1]), moves=st.integers(1, 400))
def test_costs_kept_by_swaps_and_relinking_equal_recomputed_ones(solver, instance, moves):
    assume(is_solvable(instance))
    model, table = RegionModel(instance), table_of(instance)
    first, slack = model.rough(), 1e-9 * model.region.far
    parts = _, state, memory = (
        model.region,
        new_assignment(model.region),
        swaps.new_swaps(model.region),
    )

    def cost(opened):
        return pytest.approx(cost_of(instance, opened, table[:, opened].min(axis=1)), abs=slack)

    swaps.load(*parts, first.choices)
    swaps.anneal(*parts, model.near, np.uint64(moves), moves, first.cost / 20, 0.5)
    opened = state.sites[: state.opened[0]].copy()
    assert memory.costs[swaps.COST] == cost(opened)
    assert memory.costs[swaps.BEST] == cost(swaps.best_sites(memory))
    for site in opened[: 5 * (len(opened) > 1)]:
        saved = model.region.opening[site]
        assert memory.costs[swaps.COST] + state.losses[site] - saved == cost(opened[opened != site])
    swaps.load(*parts, opened)
    before = memory.costs[swaps.COST]
    swaps.relink(*parts, first.choices, np.setdiff1d(first.choices, opened))
    assert memory.costs[swaps.COST] == cost(state.sites[: state.opened[0]])
    assert memory.costs[swaps.COST] <= before + slack


@pytest.mark.parametrize("stand_in", [1e12, 1e30, math.inf])
def test_a_stand_in_for_a_missing_link_costs_no_precision(solver, stand_in):
    rng = np.random.default_rng(0)
    for _ in range(10):
        costs = np.where(rng.random((25, 11)) < 0.4, stand_in, rng.random((25, 11)))
        instance = FacilityLocation(costs=costs, opening_costs=rng.random(11))
        assert solver.solve([instance]).results[0].objective == pytest.approx(least_cost(instance))


def test_search_beats_tilted_rollouts_and_those_beat_plain_ones(solver):
    batch = [
        FacilityLocation(each, site_count=20)
        for each in np.random.default_rng(0).random((4, 200, 2))
    ]
    plain, tilted, searched = (
        sum(each.objective for each in solver.solve(batch, method=method).results)
        for method in Method
    )
    assert searched < tilted < plain


def test_a_stream_ends_with_the_plain_answer(solver):
    request = Request(
        [FacilityLocation(np.random.default_rng(0).random((1500, 2)), site_count=60)], 200
    )
    *earlier, last = solver.stream(request)
    assert last.results == solver.run(request).results
    assert any(each.results[0].objective >= last.results[0].objective for each in earlier)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"customers": None}, "either customers or costs"),
        ({"costs": [1, 2]}, "either customers or costs"),
        ({"customers": None, "costs": [1, 2, 3], "opening_costs": [1, 1]}, "costs has 3 entries"),
        (
            {"customers": None, "costs": [[1, -2]], "site_ids": "ab"},
            "customer 0 to site 1 ('b') is -2",
        ),
        ({"site_count": None}, "give opening_costs, site_count or both"),
        ({"site_count": 3}, "site_count is 3; it must be from 1 to 2"),
        ({"demands": [1]}, "demands has 1 entries, and there are 2 customers"),
        ({"demands": [1, math.nan], "customer_ids": "ab"}, "the demand of customer 1 ('b') is nan"),
        ({"opening_costs": [-1, 0]}, "the opening cost of site 0 is -1"),
        ({"required_sites": [2]}, "required_sites[0] is 2"),
        ({"sites": LatLng([0], [0])}, "must both be lat_lng"),
        ({"sites": Points([math.inf], [0])}, "sites.points.x[0] is inf"),
        ({"customers": Matrix([[0]]), "sites": Matrix([[0]])}, "for other distances, give costs"),
        ({"customers": Points([0], [0], Rounding.GEO)}, "use lat_lng"),
    ],
)
def test_bad_input_names_the_field_or_the_site(solver, options, cause):
    (result,) = solver.solve(
        [FacilityLocation(**{"customers": TWO, "site_count": 1} | options)]
    ).results
    assert (result.status, cause in result.message) == (Status.INVALID, True), result.message


def test_more_required_sites_than_may_open_is_infeasible(solver):
    instance = FacilityLocation(TWO, site_count=1, required_sites=[0, 1])
    assert solver.solve([instance]).results[0].status == Status.INFEASIBLE


@pytest.mark.parametrize(
    ("opened", "cause"),
    [([0, 0], "twice"), ([0, 1], "2 sites are open"), ([0], "site 1 is required")],
)
def test_the_verifier_refuses_a_broken_choice(opened, cause):
    with pytest.raises(BrokenConstraintError, match=cause):
        verify_sites(FacilityLocation(TWO, site_count=1, required_sites=[1]), np.array(opened))
