"""The files that `apportion solve` writes. They are checked before any work is spent."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from apportion import (
    Dispatch,
    FacilityLocation,
    Instance,
    JobShop,
    Knapsack,
    LatLng,
    Request,
    Response,
    Result,
    Status,
    VehicleRouting,
)
from apportion.atomic import write_atomically
from apportion.formats import answers
from apportion.instances import Routing
from apportion_cli.options import CannotRun, needs

_OF_BATCH = {".csv": answers.to_csv, ".geojson": answers.to_geojson}
_OF_INSTANCE = {".tour": answers.to_tour, ".sol": answers.to_solution}
_PICTURES = (".png", ".svg", ".pdf")


class Output(NamedTuple):
    path: Path
    content: Callable[[Response], bytes | None]
    """None if there is nothing to write."""


def plan_outputs(
    request: Request, outs: Sequence[Path], plot: Path | None, inputs: Sequence[Path]
) -> list[Output]:
    outputs = [output for out in outs for output in _outputs(request, out)]
    if plot:
        if (suffix := plot.suffix.lower()) not in _PICTURES:
            raise CannotRun(f"--plot is {plot}; it must end in {', '.join(_PICTURES)}")
        with needs("plot"):
            from apportion_cli.plot import draw
        outputs.append(Output(plot, lambda response: draw(request, response, suffix[1:])))
    taken = {path.resolve(): "an input" for path in inputs}
    for path, _ in outputs:
        if path.resolve() in taken:
            raise CannotRun(f"{path} is also {taken[path.resolve()]}; write to another file")
        if not _is_writable(path):
            raise CannotRun(f"{path} cannot be written; does its folder exist, and allow it?")
        taken[path.resolve()] = "another output"
    return outputs


def write_outputs(outputs: Sequence[Output], response: Response) -> None:
    """One that fails keeps its earlier content, and does not hold back the others."""
    failures = []
    for path, make in outputs:
        try:
            if (content := make(response)) is not None:
                write_atomically(path, content)
        except OSError as error:
            failures.append(f"{path} could not be written: {error.strerror}")
    if failures:
        raise CannotRun("\n".join(failures))


def _is_writable(path: Path) -> bool:
    """A file is replaced by a new one beside it, so its folder has to be writable too."""
    if path.is_dir() or (path.exists() and not os.access(path, os.W_OK)):
        return False
    return (path.exists() and not path.is_file()) or os.access(path.resolve().parent, os.W_OK)


def _outputs(request: Request, out: Path) -> list[Output]:
    suffix, batch = out.suffix.lower(), request.instances
    if suffix not in _OF_BATCH | _OF_INSTANCE:
        raise CannotRun(f"--out is {out}; it must end in {', '.join([*_OF_BATCH, *_OF_INSTANCE])}")
    for index, instance in enumerate(batch):
        if cause := _misfit(suffix, instance):
            raise CannotRun(f"--out {out}: {instance.id or index!r} {cause}; use .csv")
    if suffix in _OF_BATCH:

        def content(response: Response) -> bytes:
            return _encoded(_OF_BATCH[suffix]([*zip(batch, response.results, strict=True)]))

        return [Output(out, content)]
    if len(batch) > 1 and "{}" not in out.name:
        raise CannotRun(f"--out {out} holds one instance; put {{}} in its name, for each one's id")
    return [
        _one(out, index, instance, _OF_INSTANCE[suffix]) for index, instance in enumerate(batch)
    ]


def _misfit(suffix: str, instance: Instance) -> str | None:
    if suffix == ".geojson" and isinstance(instance, FacilityLocation):
        return None if isinstance(instance.customers, LatLng) else "has no latitude and longitude"
    if suffix != ".csv" and isinstance(instance, Knapsack | JobShop | FacilityLocation):
        return "has no routes"
    if suffix in _OF_INSTANCE and isinstance(instance, Dispatch):
        return "has vehicles and times, which that format cannot hold"
    if (
        suffix == ".geojson"
        and isinstance(instance, Routing | Dispatch)
        and not isinstance(instance.places, LatLng)
    ):
        return "has no latitude and longitude"
    return (
        "has several routes" if suffix == ".tour" and isinstance(instance, VehicleRouting) else None
    )


def _one(
    out: Path, index: int, instance: Instance, to_text: Callable[[Instance, Result], str]
) -> Output:
    name = re.sub(r"[^\w-]|^-", "_", instance.id)[:60] or str(index)  # An id never names a folder.

    def content(response: Response) -> bytes | None:
        result = response.results[index]
        return _encoded(to_text(instance, result)) if result.status == Status.SOLVED else None

    return Output(out.with_name(out.name.replace("{}", name)), content)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # JSON and file names may hold half a letter.
