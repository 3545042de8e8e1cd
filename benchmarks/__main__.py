from importlib import import_module

import click

_MODULES = {
    name: name
    for name in (
        *("compare", "libraries", "stochastic", "knapsack", "policy", "speed", "scale"),
        *("allocation", "paper", "load", "study"),
    )
} | {
    "ablate": "ablation",
    "roads": "libraries",
    "rwpo": "libraries",
    "allocation-rules": "rules",
    "allocation-time": "allocation",
    "from-nothing": "training",
    "fine-tune": "training",
    "gpu-check": "gpu",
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
