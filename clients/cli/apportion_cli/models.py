"""`apportion models`."""

import json
from pathlib import Path

import click

from apportion_cli.options import CannotRun, models_option


@click.command("models")
@models_option
@click.option("--json", "as_json", is_flag=True, help="Print the whole cards as JSON.")
def list_models(models: Path | None, as_json: bool) -> None:
    """Check and list the bundle that would be served for each problem."""
    from apportion_cli.terminal import print_rows
    from apportion_models.bundle import SHIPPED, BundleError, load_bundles

    try:
        bundles = load_bundles(models)
    except BundleError as error:
        raise CannotRun(str(error)) from None
    if as_json:
        click.echo(json.dumps([b.card | {"folder": str(b.folder)} for b in bundles.values()]))
        return
    rows = [
        [
            problem,
            "shipped" if bundle.folder.parent == SHIPPED else str(bundle.folder),
            bundle.objective,
            ", ".join(stage["name"] for stage in bundle.card["stages"]),
            f"{bundle.card['steps']:,}",
            f"{bundle.card['seconds'] / 60:.1f}",
        ]
        for problem, bundle in bundles.items()
    ]
    print_rows(("problem", "folder", "objective", "stages"), ("steps", "minutes"), rows)
