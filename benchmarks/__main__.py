import click

from benchmarks.allocation import allocation
from benchmarks.compare import ablate, compare
from benchmarks.libraries import libraries, rwpo
from benchmarks.policy import policy
from benchmarks.speed import speed

click.Group(
    commands=[compare, ablate, libraries, rwpo, policy, speed, allocation],
    context_settings={"show_default": True},
)()
