"""`apportion solve`."""

from pathlib import Path
from typing import Any

import click

from apportion_cli.options import CannotRun, engine_options, start_solver


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--budget", "sample_budget", type=int, help="Samples for the whole batch.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="For the whole batch.")
@click.option("--seed", type=int, help="Of the random numbers; 0 by default.")
@click.option(
    "--method", type=click.Choice(["policy", "tilted", "search"]), help="How samples are spent."
)
@click.option("--allocation", type=click.Choice(["learned", "even"]), help="How they are shared.")
@click.option("--audit", is_flag=True, default=None, help="Measure the gain with a second run.")
@engine_options
@click.option("--server", metavar="HOST:PORT", help="Solve there, not in this process.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole response as JSON.")
def solve(
    files: tuple[Path, ...],
    workers: int | None,
    device: str,
    models: Path | None,
    server: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Solve FILES as one batch: TSPLIB, OPLib and VRPLIB files, or a request as .json.

    With no budget and no time limit, the budget is 100 samples per instance. Flags override a
    request file. The exit status is 0 when all is solved, 1 when some instance is not, and 2 when
    the request could not be run.
    """
    import apportion
    from apportion_cli.report import print_json, print_table

    if server is not None and (workers or models or device != "auto"):
        raise CannotRun("--workers, --device and --models are set on the server, not with --server")
    settings = {name: value for name, value in flags.items() if value is not None}
    for name, choices in (("method", apportion.Method), ("allocation", apportion.Allocation)):
        if name in settings:
            settings[name] = choices[settings[name].upper()]
    try:
        request = apportion.read_request(files, **settings)
        with (
            apportion.Client(server) if server else start_solver(workers, device, models) as solver
        ):
            response = solver.run(request)
    except (apportion.FileError, apportion.InvalidRequestError, apportion.ServerError) as error:
        raise CannotRun(str(error)) from None
    if as_json:
        print_json(response)
    else:
        print_table(request, response)
    if any(result.status != apportion.Status.SOLVED for result in response.results):
        raise SystemExit(1)
