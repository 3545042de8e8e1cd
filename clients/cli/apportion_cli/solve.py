"""`apportion solve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from apportion_cli.options import (
    CannotRun,
    engine_options,
    limit_options,
    start_solver,
    take_limits,
    token_option,
)

if TYPE_CHECKING:
    from apportion.solving import Solving

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_ENGINE = ("workers", "device", "models", "cluster")
_CONNECTION = ("token", "tls", "ca", "cert", "key", "insecure")


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--budget", "sample_budget", type=int, help="Samples for the whole batch.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="For the whole batch.")
@click.option(
    "--target-gap",
    "target_gap_percent",
    type=float,
    metavar="PERCENT",
    help="Work on each instance until it is predicted to be this close to the best.",
)
@click.option("--seed", type=int, help="Of the random numbers; 0 by default.")
@click.option(
    "--method", type=click.Choice(["policy", "tilted", "search"]), help="How samples are spent."
)
@click.option("--allocation", type=click.Choice(["learned", "even"]), help="How they are shared.")
@click.option("--audit", is_flag=True, default=None, help="Measure the gain with a second run.")
@click.option("--validate-only", is_flag=True, default=None, help="Only check the instances.")
@limit_options
@click.option(
    "--out",
    "outs",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Write the answers: .csv, .geojson, .tour or .sol. May be repeated.",
)
@click.option("--plot", type=click.Path(path_type=Path), help="Draw them: .png, .svg or .pdf.")
@engine_options
@click.option("--server", metavar="HOST:PORT", help="Solve there, not in this process.")
@token_option
@click.option("--tls", is_flag=True, help="Connect with TLS. The next three imply it.")
@click.option("--tls-ca", "ca", type=_FILE, help="Trust this authority, and not the system's.")
@click.option("--tls-cert", "cert", type=_FILE, help="The client's certificate, for mutual TLS.")
@click.option("--tls-key", "key", type=_FILE, help="Its private key.")
@click.option("--insecure", is_flag=True, help="Send the token beyond loopback without TLS.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole response as JSON.")
def solve(
    files: tuple[Path, ...],
    outs: tuple[Path, ...],
    plot: Path | None,
    server: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Solve FILES as one batch: CSV, GeoJSON, TSPLIB, OPLib, VRPLIB, Solomon, OR-Library,
    Taillard, UflLib, or a request as .json.

    With no budget, time limit or target, the budget is 100 samples per instance. Flags override a
    request file. The exit status is 0 when all is solved, 1 when some instance is not, and 2 when
    the request could not be run.
    """
    import apportion
    from apportion_cli.outputs import plan_outputs, write_outputs
    from apportion_cli.report import print_json, print_table, rounding_notes
    from apportion_cli.terminal import printable
    from apportion_cli.watch import watch

    engine, connection = (
        {name: flags.pop(name) for name in names} for names in (_ENGINE, _CONNECTION)
    )
    limits = take_limits(flags)
    settings = {name: value for name, value in flags.items() if value is not None}
    for name, choices in (("method", apportion.Method), ("allocation", apportion.Allocation)):
        if name in settings:
            settings[name] = choices[settings[name].upper()]
    try:
        request = apportion.read_request(files, limits, **settings)
        outputs = plan_outputs(request, outs, plot, files)
        for note in limits.notes:
            click.echo(printable(note), err=True)
        with _solver(server, engine, connection) as solver:
            response = watch(solver, request)
    except (apportion.FileError, apportion.InvalidRequestError, apportion.ServerError) as error:
        raise CannotRun(str(error)) from None
    if as_json:
        print_json(response)
    else:
        print_table(request, response)
    for note in rounding_notes(request):
        click.echo(note, err=as_json)
    write_outputs(outputs, response)
    is_fine = (apportion.Status.SOLVED, apportion.Status.VALID)
    if any(own.status not in is_fine for r in response.results for own in (r, *r.scenarios)):
        raise SystemExit(1)


def _solver(server: str | None, engine: dict[str, Any], connection: dict[str, Any]) -> Solving:
    from apportion import Client

    if server is None:
        return start_solver(**engine)
    if any(value not in (None, "auto") for value in engine.values()):
        flags = "--workers, --device, --models and --cluster"
        raise CannotRun(f"{flags} are set on the server, not with --server")
    try:
        return Client(server, **connection)
    except ValueError as error:
        raise CannotRun(str(error)) from None
