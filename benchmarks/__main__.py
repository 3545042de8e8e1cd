import click

from benchmarks.allocation import allocation
from benchmarks.compare import ablate, compare
from benchmarks.gpu import gpu_check
from benchmarks.knapsack import knapsack
from benchmarks.libraries import libraries, roads, rwpo
from benchmarks.policy import policy
from benchmarks.speed import speed
from benchmarks.stochastic import stochastic

click.Group(
    commands=[
        compare,
        ablate,
        libraries,
        roads,
        rwpo,
        stochastic,
        knapsack,
        policy,
        speed,
        allocation,
        gpu_check,
    ],
    context_settings={"show_default": True},
)()
