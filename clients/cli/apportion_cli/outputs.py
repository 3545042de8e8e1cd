"""The files that `apportion solve` writes. They are checked before any work is spent."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from apportion import Instance, Knapsack, LatLng, Request, Response, Result, Status, VehicleRouting
from apportion.formats import answers
from apportion.instances import Routing
from apportion_cli.options import CannotRun, needs

_OF_BATCH = {".csv": answers.to_csv, ".geojson": answers.to_geojson}
_OF_INSTANCE = {".tour": answers.to_tour, ".sol": answers.to_solution}
_PICTURES = (".png", ".svg", ".pdf")
Writer = Callable[[Response], None]


def plan_outputs(
    request: Request, outs: Sequence[Path], plot: Path | None, inputs: Sequence[Path]
) -> list[Writer]:
    writers = [writer for out in outs for writer in _writers(request, out)]
    if plot:
        if plot.suffix.lower() not in _PICTURES:
            raise CannotRun(f"--plot is {plot}; it must end in {', '.join(_PICTURES)}")
        with needs("plot"):
            from apportion_cli.plot import draw
        writers.append((plot, lambda response: draw(request, response, plot)))
    taken = {path.resolve(): "an input" for path in inputs}
    for path, _ in writers:
        if path.resolve() in taken:
            raise CannotRun(f"{path} is also {taken[path.resolve()]}; write to another file")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise CannotRun(f"{path} cannot be written; does its folder exist?")
        taken[path.resolve()] = "another output"
    return [writer for _, writer in writers]


def _writers(request: Request, out: Path) -> list[tuple[Path, Writer]]:
    suffix, batch = out.suffix.lower(), request.instances
    if suffix not in _OF_BATCH | _OF_INSTANCE:
        raise CannotRun(f"--out is {out}; it must end in {', '.join([*_OF_BATCH, *_OF_INSTANCE])}")
    for index, instance in enumerate(batch):
        if cause := _misfit(suffix, instance):
            raise CannotRun(f"--out {out}: {instance.id or index!r} {cause}; use .csv")
    if suffix in _OF_BATCH:

        def write(response: Response) -> None:
            _write(out, _OF_BATCH[suffix]([*zip(batch, response.results, strict=True)]))

        return [(out, write)]
    if len(batch) > 1 and "{}" not in out.name:
        raise CannotRun(f"--out {out} holds one instance; put {{}} in its name, for each one's id")
    return [
        _one(out, index, instance, _OF_INSTANCE[suffix]) for index, instance in enumerate(batch)
    ]


def _misfit(suffix: str, instance: Instance) -> str | None:
    if suffix != ".csv" and isinstance(instance, Knapsack):
        return "has no routes"
    if (
        suffix == ".geojson"
        and isinstance(instance, Routing)
        and not isinstance(instance.places, LatLng)
    ):
        return "has no latitude and longitude"
    return (
        "has several routes" if suffix == ".tour" and isinstance(instance, VehicleRouting) else None
    )


def _one(
    out: Path, index: int, instance: Instance, to_text: Callable[[Instance, Result], str]
) -> tuple[Path, Writer]:
    name = re.sub(r"[^\w-]|^-", "_", instance.id)[:60] or str(index)  # An id never names a folder.
    path = out.with_name(out.name.replace("{}", name))

    def write(response: Response) -> None:
        if response.results[index].status == Status.SOLVED:
            _write(path, to_text(instance, response.results[index]))

    return path, write


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="")
