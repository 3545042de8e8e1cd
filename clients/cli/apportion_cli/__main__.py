import atexit
import gc
import sys

import click

from apportion_cli.audit import audit
from apportion_cli.models import list_models
from apportion_cli.serve import serve
from apportion_cli.solve import solve
from apportion_cli.train import train

_GC_THRESHOLDS = (20_000, 20, 100)  # Numba and a large batch make millions of objects that last.


@click.group(
    commands=[solve, serve, audit, train, list_models], context_settings={"show_default": True}
)
@click.version_option(package_name="apportion")
def main() -> None:
    """Solve a batch of routing instances under one budget."""
    gc.set_threshold(*_GC_THRESHOLDS)
    atexit.register(_skip_last_collections)


def _skip_last_collections() -> None:
    """Python would walk all objects several times, only to exit."""
    if "torch" not in sys.modules:  # Its extensions report whatever is left as a leak.
        gc.freeze()


if __name__ == "__main__":
    main()
