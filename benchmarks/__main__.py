from importlib import import_module

import click

_MODULES = {
    "compare": "quality.compare",
    "libraries": "quality.libraries",
    "roads": "quality.libraries",
    "fleets": "quality.fleets",
    "days": "quality.fleets",
    "fleet-sizes": "quality.fleets",
    "scenarios": "quality.replanning",
    "replan": "quality.replanning",
    "ablate-days": "quality.ablation",
    "rwpo": "quality.libraries",
    "ablate": "quality.ablation",
    "policy": "quality.policy",
    "knapsack": "quality.knapsack",
    "job-shop": "quality.job_shop",
    "job-shop-rollouts": "quality.job_shop",
    "facility-location": "quality.facility_location",
    "p-median": "quality.facility_location",
    "ablate-ranking": "quality.ablation",
    "largest": "performance.largest",
    "diagnose": "training.diagnosis",
    "gaps": "quality.gaps",
    "targets": "quality.gaps",
    "equivalent-budget": "quality.gaps",
    "stochastic": "quality.stochastic",
    "allocation": "allocation.served",
    "allocation-time": "allocation.served",
    "allocation-rules": "allocation.rules",
    "paper": "allocation.paper",
    "speed": "performance.speed",
    "small": "performance.small",
    "scale": "performance.scale",
    "load": "performance.load",
    "from-nothing": "training.runs",
    "fine-tune": "training.runs",
    "study": "training.study",
    "gpu-check": "gpu.check",
}


class Benchmarks(click.Group):
    """Imports only the one that is run, since another's torch would count toward its memory."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            return None
        module = import_module(f"benchmarks.{_MODULES[name]}")
        command: click.Command = getattr(module, name.replace("-", "_"))
        return command


if __name__ == "__main__":
    Benchmarks(context_settings={"show_default": True})()
