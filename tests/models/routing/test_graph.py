import numpy as np
import pytest
from hypothesis import given
from scipy.sparse import csgraph, csr_array
from scipy.spatial import distance

from apportion import Matrix, Tsp
from apportion_models.routing.held_karp import _spanning_tree
from apportion_models.routing.metric import shortest_paths
from apportion_models.routing.neighbours import K, W
from apportion_models.routing.policy.features import describe
from tests.models.routing.helpers import problem_data
from tests.oracles import ON_ROUTING_POLICY, instances, leg


@given(instances(1, 70, problems=["tsp"], constrained=False))
def test_a_row_lists_the_nearest_stops_once_with_their_lengths(instance):
    n, graph = len(instance.places), problem_data(instance).graph
    for i in range(n):
        listed = {int(j): d for j, d in zip(graph.neighbours[i], graph.lengths[i], strict=True)}
        listed.pop(i, None)
        true = sorted(d for j in range(n) if j != i and (d := leg(instance.places, i, j)) < np.inf)
        assert len(listed) == min(W, len(true))
        assert listed == pytest.approx({j: leg(instance.places, i, j) for j in listed})
        assert sorted(listed.values())[: W - 4] == pytest.approx(true[: W - 4])
        assert graph.lengths[i, : min(K - 4, len(true))] == pytest.approx(true[: K - 4])


@pytest.mark.parametrize("n", [200, 3000])
def test_tight_clusters_are_linked(n):
    rng = np.random.default_rng(0)
    points = rng.random((5, 2))[rng.integers(5, size=n)] + rng.normal(0, 1e-3, (n, 2))
    heads = problem_data(Tsp(points)).graph.neighbours[:, :K].ravel()
    links = csr_array((np.ones(n * K), (np.repeat(np.arange(n), K), heads)))
    assert csgraph.connected_components(links, connection="strong")[0] == 1


def test_features_ignore_scale_shift_rotation_and_the_kind_of_places():
    points = np.random.default_rng(0).random((60, 2))
    moved = 1e4 * points @ [[0.6, 0.8], [-0.8, 0.6]] + 1e6
    expected = describe(*problem_data(Tsp(points)))
    for places in (moved, Matrix(distance.cdist(points, points))):
        for ours, theirs in zip(describe(*problem_data(Tsp(places))), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


@given(instances(1, 70, problems=ON_ROUTING_POLICY))
def test_features_are_bounded(instance):
    features = describe(*problem_data(instance))
    assert np.abs(features.stops).max() < 12
    assert np.abs(features.edges).max() < 12


def test_shortest_paths_match_scipy():
    matrix = np.random.default_rng(0).random((40, 40)) ** 3 + 1e-3
    expected = csgraph.dijkstra(matrix)
    np.testing.assert_allclose(shortest_paths(matrix, 3, False), expected[3])
    np.testing.assert_allclose(shortest_paths(matrix, 3, True), expected[:, 3])


def test_the_spanning_forest_matches_scipy():
    rng = np.random.default_rng(0)
    ends = np.argwhere(np.triu(rng.random((80, 80)) < 0.04, 1)).astype(np.uint32, order="C")
    weights = rng.integers(1, 20, len(ends))
    tree = _spanning_tree(ends, weights << 22 | np.arange(len(ends)), 80)
    expected = csgraph.minimum_spanning_tree(
        csr_array((weights, ends.T.astype(np.int32)), (80, 80))
    )
    assert (len(tree), weights[tree].sum()) == (expected.nnz, expected.sum())
