"""`apportion audit`."""

import json
from pathlib import Path
from typing import Any

import click

from apportion_cli.options import (
    CannotRun,
    limit_options,
    models_option,
    needs,
    start_solver,
    take_limits,
    workers_option,
)

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("files", nargs=-1, required=True, type=_FILE)
@click.option("--train", type=_FILE, help="Stored costs to fit the learned rules on.")
@click.option("--samples", type=click.IntRange(10, 1000), default=100, help="For each instance.")
@click.option("--orderings", type=click.IntRange(min=1), default=200, help="Replays of each rule.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0)
@click.option("--plot", type=_FILE, help="Draw the findings in this .png, .svg or .pdf file.")
@limit_options
@workers_option
@models_option
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def audit(plot: Path | None, as_json: bool, **options: Any) -> None:
    """Say whether sharing a budget would pay on a workload.

    FILES are instances, in any format that `solve` reads, or one .npz file of stored costs: `costs`
    with a row for each instance, and optionally `reference` and `sigma`.
    """
    from apportion import FileError, InvalidRequestError
    from apportion_cli.audit_report import print_findings

    if plot:
        with needs("plot"):
            from apportion_training.audit.plots import draw
    try:
        findings = _findings(**options)
    except (FileError, InvalidRequestError) as error:
        raise CannotRun(str(error)) from None
    if as_json:
        click.echo(json.dumps(findings))
    else:
        print_findings(findings)
    try:
        if plot:
            draw(findings, plot)
    except (OSError, ValueError) as error:
        raise CannotRun(f"--plot: {error}") from None


def _findings(
    files: tuple[Path, ...],
    train: Path | None,
    workers: int | None,
    models: Path | None,
    **flags: Any,
) -> dict[str, Any]:
    with needs("train"):
        from apportion.files import read_instances
        from apportion_training.audit import findings
        from apportion_training.audit.costs import read_costs
        from apportion_training.audit.instances import audit_instances

    limits = take_limits(flags)
    terms = findings.Terms(**flags)
    known = read_costs(train, terms.samples) if train else None
    if all(path.suffix.lower() != ".npz" for path in files):
        batch = read_instances(files, limits)
        with start_solver(workers, "cpu", models) as solver:
            return audit_instances(batch, known, terms, solver, models)
    if len(files) > 1:
        raise CannotRun("give one .npz file of stored costs, or only instance files")
    return findings.audit(read_costs(files[0], terms.samples), known, terms)
