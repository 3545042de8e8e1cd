import click

from benchmarks.ablation import ablate
from benchmarks.allocation import allocation, allocation_time
from benchmarks.compare import compare
from benchmarks.gpu import gpu_check
from benchmarks.knapsack import knapsack
from benchmarks.libraries import libraries, roads, rwpo
from benchmarks.load import load
from benchmarks.paper import paper
from benchmarks.policy import policy
from benchmarks.rules import allocation_rules
from benchmarks.scale import scale
from benchmarks.speed import speed
from benchmarks.stochastic import stochastic
from benchmarks.study import study
from benchmarks.training import fine_tune, from_nothing

COMMANDS = [
    *(compare, ablate, libraries, roads, rwpo, stochastic, knapsack, policy, speed, scale),
    *(allocation, allocation_rules, allocation_time, paper, load),
    *(study, from_nothing, fine_tune, gpu_check),
]

if __name__ == "__main__":
    click.Group(commands=COMMANDS, context_settings={"show_default": True})()
