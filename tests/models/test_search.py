"""Whatever the moves, the running cost is the true cost and the route is a route."""

import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from apportion import Matrix, Method, Orienteering, Status, Tsp
from apportion_models.kernels.search import population as breeding
from apportion_models.kernels.search import route as routes
from apportion_models.kernels.search.anneal import Annealer, Cooling, anneal_slice
from apportion_models.kernels.search.assignment import Assignment, assign, dive
from apportion_models.kernels.search.descent import improve_tour
from apportion_models.kernels.search.race import anneal_rows
from apportion_models.kernels.search.shortlist import make_shortlist
from apportion_models.kernels.search.splice import energies, new_paths, splice, store
from apportion_models.kernels.search.tour import new_tour
from apportion_models.problem import Work
from apportion_models.routing import PROBLEMS
from apportion_models.terrain import survey
from apportion_server import engine
from tests.oracles import (
    PLACE_KINDS,
    assert_solves,
    brute_force,
    instances,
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


@given(instances(4, 90, WITH_ALL_ROADS, ["tsp"]), SEEDS)
def test_descents_and_kicks_gain_what_they_say(instance, seed):
    rng, terrain, n = np.random.default_rng(seed), survey(instance), len(instance.places)
    tour, shortlist = new_tour(random_route(rng, n, n), NO_TOUR, n), make_shortlist(terrain)
    running = ring_length(instance, tour.order)
    for moves in rng.integers(1, 20_000, 6).tolist():
        gain = improve_tour(terrain.metric, shortlist, tour, True, np.uint64(seed), moves)
        running -= gain
        assert gain >= 0
        assert running == pytest.approx(ring_length(instance, tour.order), abs=1e-6)
        assert tour.place[tour.order].tolist() == list(range(n))


@given(instances(4, 90, WITH_ALL_ROADS, ["tsp"]), SEEDS, st.booleans())
def test_children_are_tours_of_the_length_they_say(instance, seed, greedy):
    rng, terrain, n = np.random.default_rng(seed), survey(instance), len(instance.places)
    tours = np.array([random_route(rng, n, n) for _ in range(5)])
    population = breeding.found_population(terrain.metric, tours)
    before, how = population.lengths.copy(), breeding.Mating(1e-6, greedy, 10)
    breeding.evolve(terrain.metric, terrain.graph, population, how, np.uint64(seed), 20_000)
    true = [ring_length(instance, order) for order in population.orders]
    assert population.lengths == pytest.approx(true, abs=1e-6)
    assert (population.lengths <= before).all()
    assert n < 20 or (population.lengths < before).any()
    fresh = breeding.found_population(terrain.metric, population.orders)
    np.testing.assert_array_equal(population.census, fresh.census)


@given(instances(2, 60), SEEDS)
def test_the_annealers_running_totals_are_true(instance, seed):
    """As plain Python, to see the route that the compiled kernel keeps to itself."""
    rng, terrain, n = np.random.default_rng(seed), survey(instance), len(instance.places)
    metric, rules = terrain.metric, terrain.rules
    start = random_route(rng, n, n if rules.visit_all else 1)
    route, record = (routes.new_route(metric, rules, start) for _ in range(2))
    annealer = Annealer(route, np.empty(routes.MOST_EDITS, np.uint32), record.after, record.totals)
    price = 1 / terrain.graph.scale.mean()
    with np.errstate(over="ignore"):
        anneal_slice(terrain, routes.Prices(price, price), annealer, Cooling(seed, 25, 3.0, 0.9))
    for ring in (route, record):
        stops = routes.list_stops(ring.after)
        fresh = routes.new_route(metric, rules, stops)
        assert ring.totals == pytest.approx(fresh.totals, abs=1e-6)
        assert len(stops) == n or not rules.visit_all
    assert np.flatnonzero(route.visited).tolist() == sorted(routes.list_stops(route.after))
    assert record.totals[routes.LENGTH] <= rules.limit


@given(instances(2, 90), SEEDS)
def test_annealing_returns_a_feasible_route_no_worse_than_its_start(instance, seed):
    rng, terrain, n = np.random.default_rng(seed), survey(instance), len(instance.places)
    metric, rules, paths = terrain.metric, terrain.rules, new_paths(1, n)
    start = random_route(rng, n, n if rules.visit_all else 1)
    store(metric, rules, paths, 0, start)
    price, cooling = 1 / terrain.graph.scale.mean(), Cooling(np.uint64(seed), 3000, 3.0, 0.999)
    best, totals = anneal_rows(
        terrain, routes.Prices(price, price), paths, np.arange(1), cooling, start
    )
    driven = ring_length(instance, best)
    if isinstance(instance, Tsp):
        assert len(best) == n
        assert totals[routes.LENGTH] <= routes.new_route(metric, rules, start).totals[0] + 1e-6
    else:
        assert driven <= instance.max_length * (1 + 1e-9)
        assert totals[routes.PRIZE] == instance.prizes[best].sum() >= instance.prizes[0]
    assert driven == np.inf or totals[routes.LENGTH] == pytest.approx(driven, abs=1e-6)


@given(instances(8, 40, problems=["orienteering"]), SEEDS)
def test_a_splice_lowers_the_energy_and_repeats_no_stop(instance, seed):
    rng, (metric, _, rules, _), n = (
        np.random.default_rng(seed),
        survey(instance),
        len(instance.places),
    )
    paths, rows, prices = new_paths(6, n), np.arange(6), routes.Prices(0.3, 0.4)
    for row in range(6):
        store(metric, rules, paths, row, random_route(rng, n, rng.integers(1, n)))
    for row in [*range(6)] * 3:
        before = energies(rules, prices, paths, rows)[row]
        made = splice(metric, rules, prices, paths, row, rows, 1)
        assert (energies(rules, prices, paths, rows)[row] < before) == bool(made)
        stops = paths.stops[row, : paths.ends[row]].tolist()
        assert stops[0] == 0
        assert len(set(stops)) == len(stops)


@given(instance=instances(13, 90), seed=SEEDS, samples=st.lists(st.integers(1, 60), max_size=4))
def test_search_spends_its_samples_and_is_never_worse_than_its_start(
    bundles, instance, seed, samples
):
    problem, never = PROBLEMS[type(instance)], threading.Event()
    prepared = problem.prepare(instance, bundles[problem.name].encoder)
    progress = problem.spend(prepared, None, Work(Method.TILTED, seed, 5), never).progress
    for count in samples:
        outcome = problem.spend(prepared, progress, Work(Method.SEARCH, seed + count, count), never)
        assert outcome.rollouts + outcome.search_samples == count
        assert outcome.progress.cost <= progress.cost
        progress = outcome.progress
        if progress.feasible:
            assert abs(progress.cost) == pytest.approx(problem.verify(instance, progress)[0])


@given(instance=instances(4, 8))
def test_search_alone_matches_brute_force(solver, instance):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "EXACT_STOPS", 0)
        (result,) = solver.solve([instance], sample_budget=500).results
    if (best := brute_force(instance)) == np.inf:
        assert result.status != Status.SOLVED
    else:
        assert_solves(instance, result)
        assert (result.objective, result.samples_used) == (pytest.approx(best), 500)


@pytest.mark.parametrize("kind", ["points", "asymmetric", "missing"])
@pytest.mark.parametrize("seconds", [0.4, 0.6, 1.5, 3])
@pytest.mark.parametrize("problem", ["tsp", "orienteering"])
def test_each_depth_of_preparation_gives_a_route(bundles, kind, seconds, problem):
    instance = random_instance(np.random.default_rng(0), 70, kind, problem)
    problem, encoder = PROBLEMS[type(instance)], bundles[problem].encoder
    prepared = problem.prepare(instance, encoder, seconds * problem.seconds_to_prepare(instance))
    assert (prepared is None) == (seconds == 0.4)
    if prepared is not None:
        progress = problem.spend(
            prepared, None, Work(Method.SEARCH, 0, 50), threading.Event()
        ).progress
        assert abs(progress.cost) == pytest.approx(problem.verify(instance, progress)[0])
        assert progress.cost < problem.construct(instance).cost


def test_search_finds_the_known_optimum_of_a_grid(solver):
    grid = np.random.default_rng(0).permutation(np.indices((14, 14)).reshape(2, -1).T)
    tour, selection = solver.solve([Tsp(grid), Orienteering(grid, np.ones(196), 80)]).results
    assert (tour.objective, selection.objective) == (196, 80)


@given(instances(4, 60, ["asymmetric", "missing"], ["tsp"]), SEEDS)
def test_assignments_match_scipy_and_dives_give_tours(instance, seed):
    costs, n = survey(instance).metric.matrix.copy(), len(instance.places)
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
