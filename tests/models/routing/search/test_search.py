"""Whatever the moves, the running cost is the true cost and the route is a route."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from apportion import Matrix, Method, Orienteering, Status, Tsp
from apportion_models.registry import PROBLEMS
from apportion_models.routing import problem as routing_problem
from apportion_models.routing.fleet.textbook import problem as fleet_problem
from apportion_models.routing.search import linked_route as routes
from apportion_models.routing.search.candidate_edges import candidate_edges
from apportion_models.routing.search.iterated_local_search import improve_tour
from apportion_models.routing.search.ruin_and_recreate import (
    COST,
    RECORD_LENGTH,
    Cooling,
    RuinParams,
    anneal,
    new_annealer,
)
from apportion_models.routing.search.splice import new_paths, row_energy, splice, store
from apportion_models.routing.search.tour import new_tour
from apportion_models.routing.solution import RouteSolution
from apportion_models.routing.tsp import genetic_algorithm as breeding
from apportion_models.routing.tsp.assignment import Assignment, assign, dive
from tests.models.routing.helpers import compiled, constructed, improved, problem_data, verified
from tests.oracles import (
    CERTAIN,
    PLACE_KINDS,
    ROUTING,
    assert_solves,
    brute_force,
    instances,
    is_solvable,
    length,
    random_instance,
)

WITH_ALL_ROADS = [kind for kind in PLACE_KINDS if kind != "missing"]
SEEDS = st.integers(0, 2**32)
NO_TOUR = np.empty(0, np.uint32)


def ring_length(instance, stops):
    stops = stops.tolist()
    assert len(set(stops)) == len(stops)
    return length(instance.places, [*stops, stops[0]])


def random_route(rng, n, size):
    return np.array([0, *rng.permutation(np.arange(1, n))[: size - 1]], np.uint32)


@given(instances(4, 90, WITH_ALL_ROADS, ["tsp"], False), SEEDS)
def test_descents_and_kicks_gain_what_they_say(instance, seed):
    rng, data, n = np.random.default_rng(seed), problem_data(instance), len(instance.places)
    tour, candidates = new_tour(random_route(rng, n, n), NO_TOUR, n), candidate_edges(data)
    running = ring_length(instance, tour.order)
    for moves in rng.integers(1, 20_000, 6).tolist():
        gain = improve_tour(data.metric, candidates, tour, True, np.uint64(seed), moves)
        running -= gain
        assert gain >= 0
        assert running == pytest.approx(ring_length(instance, tour.order), abs=1e-6)
        assert tour.place[tour.order].tolist() == list(range(n))


@given(instances(4, 90, WITH_ALL_ROADS, ["tsp"], False), SEEDS, st.booleans())
def test_children_are_tours_of_the_length_they_say(instance, seed, greedy):
    rng, data, n = np.random.default_rng(seed), problem_data(instance), len(instance.places)
    tours = np.array([random_route(rng, n, n) for _ in range(5)])
    population = breeding.new_population(data.metric, tours)
    before, how = population.lengths.copy(), breeding.CrossoverParams(1e-6, greedy, 10)
    breeding.evolve(data.metric, data.graph, population, how, np.uint64(seed), 20_000)
    true = [ring_length(instance, order) for order in population.orders]
    assert population.lengths == pytest.approx(true, abs=1e-6)
    assert (population.lengths <= before).all()
    assert n < 20 or (population.lengths < before).any()
    fresh = breeding.new_population(data.metric, population.orders)
    np.testing.assert_array_equal(population.edge_counts, fresh.edge_counts)


@settings(max_examples=120)
@given(instances(3, 60, problems=["tsp", "orienteering", "prize_collecting"]), SEEDS)
def test_the_annealers_running_totals_are_true_and_its_record_is_feasible(instance, seed):
    assume(is_solvable(instance))
    data = problem_data(instance)
    metric, constraints, n = data.metric, data.constraints, len(data.constraints.rewards)
    start = constructed(instance).stops
    start = np.append(
        start, np.setdiff1d(np.flatnonzero(constraints.required), start).astype(np.uint32)
    )
    assume(n > 1)
    route, unit = routes.link_route(metric, constraints, start), data.graph.scale.mean()
    annealer, penalties = (
        new_annealer(len(route.after), np.inf),
        routes.Penalties(1.0, 2.0, 0.0, unit),
    )
    anneal(
        data,
        penalties,
        RuinParams(4, 6, 4),
        Cooling(np.uint64(seed), 2000, unit, 0.999),
        route,
        annealer,
    )
    stops = routes.list_stops(route.after)
    assert sorted(stops[stops > 0]) == [stop for stop in np.flatnonzero(route.visited) if stop]
    assert (
        (stops > 0).sum() == n - 1
        if constraints.visit_all
        else constraints.required[stops].sum() == constraints.required_count
    )
    fresh = routes.link_route(metric, constraints, stops)
    anneal(
        data, penalties, RuinParams(4, 6, 4), Cooling(np.uint64(0), 0, 0.0, 1.0), fresh, annealer
    )
    assert route.totals == pytest.approx(fresh.totals, rel=1e-6, abs=1e-6 * unit)
    if (
        annealer.record[COST] < constraints.infeasible_cost - constraints.skipping_cost
        and annealer.record[RECORD_LENGTH] >= 0
        and not isinstance(instance, Tsp)
    ):
        best = RouteSolution(routes.list_stops(annealer.best_after), 0.0)
        assert_solves(instance, result := verified(instance, best))
        assert abs(annealer.record[COST] + constraints.skipping_cost) == pytest.approx(
            result.objective, abs=1e-6
        )


@given(instances(8, 40, problems=["orienteering", "prize_collecting"]), SEEDS)
def test_a_splice_lowers_the_energy_and_keeps_a_route(instance, seed):
    rng, (metric, _, constraints, _) = np.random.default_rng(seed), problem_data(instance)
    n, required = len(constraints.rewards), np.flatnonzero(constraints.required).astype(np.uint32)
    paths, rows, penalties = (
        new_paths(6, n),
        np.arange(6),
        routes.Penalties(0.3, 0.4, 0.1, 0.2),
    )
    for row in range(6):
        stops = random_route(rng, n, rng.integers(1, n))
        store(metric, constraints, paths, row, np.append(stops, np.setdiff1d(required, stops)))
    for row in [*range(6)] * 3:
        before = row_energy(constraints, penalties, paths, row)
        route = paths.stops[row, : paths.ends[row]].tolist()
        splice(metric, constraints, penalties, paths, row, rows, 1)
        is_changed = paths.stops[row, : paths.ends[row]].tolist() != route
        assert (row_energy(constraints, penalties, paths, row) < before) == is_changed
        stops = paths.stops[row, : paths.ends[row]].tolist()
        assert stops[0] == 0
        assert len(set(stops)) == len(stops)
        assert set(required) <= set(stops)


@settings(max_examples=100)
@given(instance=instances(13, 90), seed=SEEDS, samples=st.lists(st.integers(1, 60), max_size=4))
def test_search_spends_its_samples_and_is_never_worse_than_its_start(
    bundles, instance, seed, samples
):
    assume(is_solvable(instance))
    data = compiled(bundles, instance)
    solution, _ = improved(instance, data, None, Method.TILTED, seed, 5)
    for count in samples:
        before = solution
        solution, spent = improved(instance, data, before, Method.SEARCH, seed + count, count)
        assert (spent, solution.cost <= before.cost) == (count, True)
        if solution.feasible:
            objective = verified(instance, solution).objective
            assert abs(solution.cost) == pytest.approx(objective, rel=1e-6, abs=1e-9)


@settings(max_examples=120)
@given(instance=instances(4, 7, problems=CERTAIN))
def test_search_alone_matches_brute_force(solver, instance):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fleet_problem, "_EXACT_STOPS", 0)
        patch.setattr(routing_problem, "EXACT_STOPS", 0)
        (result,) = solver.solve([instance], sample_budget=500).results
    if (best := brute_force(instance)) is None:
        assert result.status != Status.SOLVED
    else:
        assert_solves(instance, result)
        assert (result.objective, result.samples_used) == (pytest.approx(best), 500)


@pytest.mark.parametrize("kind", ["points", "asymmetric", "missing"])
@pytest.mark.parametrize("seconds", [0.1, 0.85, 1.5, 3])
@pytest.mark.parametrize("name", ROUTING)
def test_each_depth_of_preparation_gives_a_route(bundles, kind, seconds, name):
    instance = random_instance(np.random.default_rng(0), 120, kind, name)
    (usual,) = PROBLEMS[name].estimate([instance], Method.SEARCH).to_compile
    data = compiled(bundles, instance, seconds * usual)
    solution, spent = improved(instance, data, None, Method.SEARCH, 0, 50)
    assert spent == (0 if seconds == 0.1 else 50)
    if spent:
        assert abs(solution.cost) == pytest.approx(verified(instance, solution).objective)
        has_all = name == "orienteering" and -solution.cost == instance.prizes.sum()
        assert solution.cost < constructed(instance).cost or has_all


def test_search_finds_the_known_optimum_of_a_grid(solver):
    grid = np.random.default_rng(0).permutation(np.indices((14, 14)).reshape(2, -1).T)
    tour, selection = solver.solve([Tsp(grid), Orienteering(grid, np.ones(196), 80)]).results
    assert (tour.objective, selection.objective) == (196, 80)


@given(instances(4, 60, ["asymmetric", "missing"], ["tsp"], False), SEEDS)
def test_assignments_match_scipy_and_dives_give_tours(instance, seed):
    costs, n = problem_data(instance).metric.matrix.copy(), len(instance.places)
    ban = 2 * costs.max()
    np.fill_diagonal(costs, ban)
    root, before = Assignment(np.full(n, -1), np.full(n, -1), costs.min(axis=0)), costs.copy()
    assign(costs, root, 0, 10**9)
    assert costs[np.arange(n), root.successor].sum() == costs[linear_sum_assignment(costs)].sum()
    assert sorted(dive(costs, root, ban, np.uint64(seed))[0]) == list(range(n))
    np.testing.assert_array_equal(costs, before)


def test_a_random_matrix_is_solved_close_to_its_assignment_bound(solver):
    values = np.random.default_rng(1).random((300, 300))
    np.fill_diagonal(values, np.inf)
    (result,) = solver.solve([Tsp(Matrix(values))], sample_budget=300).results
    assert result.objective < 1.03 * values[linear_sum_assignment(values)].sum()


@pytest.mark.parametrize("side", [14, 18])  # With a table of distances, and without.
def test_open_and_fixed_end_tours_find_the_known_optimum_of_a_grid(solver, side):
    grid, n = np.indices((side, side)).reshape(2, -1).T, side * side
    # On an even grid, a path of unit steps joins two corners of one side.
    batch = [Tsp(grid, open=True), Tsp(grid, end=side - 1)]
    for instance, result in zip(batch, solver.solve(batch, sample_budget=600).results, strict=True):
        assert_solves(instance, result)
        assert result.objective == n - 1


def test_orienteering_finds_the_rich_cluster_beyond_a_poor_one(solver):
    """The limit allows either cluster, and every rollout starts with the nearer."""
    rng = np.random.default_rng(0)
    points = np.vstack(
        [[0, 0], rng.normal([-0.8, 0], 0.01, (40, 2)), rng.normal([1, 0], 0.01, (40, 2))]
    )
    instance = Orienteering(points, [0] + [1] * 40 + [1.3] * 40, 2.5)
    for seed in range(5):
        assert solver.solve([instance], seed=seed).results[0].objective == pytest.approx(52)
