"""Facility location, against FasterPAM and known optima."""

from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
from scipy.spatial.distance import cdist

from apportion import FacilityLocation
from apportion.places import Floats
from apportion_models.facility_location.verify import verify_sites
from apportion_server import Solver
from apportion_training import maps
from benchmarks.common import (
    data_argument,
    header,
    mean_gap,
    objectives_of,
    row,
    seed_option,
    with_references,
)
from benchmarks.peers.client import Peers, running_peers

_SHAPES = (1000, 30), (1000, 100), (2000, 60), (2000, 200), (3000, 30), (3000, 300)


def _faster_pam(
    peers: Peers, instance: FacilityLocation, distances: Floats, seconds: float, seed: int
) -> tuple[float, float]:
    """Its cost, as the verifier scores it, and its time."""
    plain = SimpleNamespace(distances=distances, site_count=instance.site_count)
    sites, taken = peers.call("FasterPAM", plain, seconds, seed)
    return verify_sites(instance, sites.astype(np.int64)).objective, taken


@click.command("facility-location")
@data_argument
@seed_option
def facility_location(data: Path, seed: int) -> None:
    """The public sets, each as one batch on one core."""
    header("Set", "Seconds each", "Apportion", "Optimal", "Took", "FasterPAM")
    with Solver(workers=1, device="cpu") as solver, running_peers() as peers:
        for name, each in (("pmedian", 0.1), ("uflp", 0.25)):
            batch, references = with_references(data / name)
            response = solver.solve(batch, time_limit=each * len(batch), seed=seed)
            costs = objectives_of(response)
            theirs = [
                _faster_pam(peers, one, one.table, each, seed)[0] for one in batch if one.site_count
            ]
            optimal = f"{(costs <= references * (1 + 1e-6)).sum()} of {len(batch)}"
            peer = f"{mean_gap(theirs, references):.4f}%" if theirs else ""
            row(
                name,
                each,
                f"{mean_gap(costs, references):.4f}%",
                optimal,
                f"{response.elapsed:.2f} s",
                peer,
            )


@click.command("p-median")
@seed_option
@click.option(
    "--seconds", multiple=True, default=(0.25, 2.0), help="FasterPAM's, for each instance."
)
def p_median(seed: int, seconds: tuple[float, ...]) -> None:
    """Generated maps. Apportion gets a quarter of FasterPAM's time for the batch, on one core."""
    rng = np.random.default_rng(seed)
    drawn = [(layout(rng, n), p) for layout in (maps.uniform, maps.clusters) for n, p in _SHAPES]
    batch = [FacilityLocation(points, site_count=p) for points, p in drawn]
    header("FasterPAM took", "Apportion took", "Its cost against FasterPAM's", "Worst", "No dearer")
    with Solver(workers=1, device="cpu") as solver, running_peers() as peers:
        for each in seconds:
            costs, taken = np.transpose(
                [
                    _faster_pam(peers, instance, cdist(points, points), each, seed)
                    for instance, (points, _) in zip(batch, drawn, strict=True)
                ]
            )
            response = solver.solve(batch, time_limit=each * len(batch) / 4, seed=seed)
            changes = 100 * (objectives_of(response) / costs - 1)
            times = (f"{total:.2f} s" for total in (taken.sum(), response.elapsed))
            row(
                *times,
                f"{changes.mean():+.2f}%",
                f"{changes.max():+.2f}%",
                f"{(changes <= 1e-9).sum()} of {len(batch)}",
            )
