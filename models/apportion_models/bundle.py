"""The folder that holds one problem's trained models. Nothing in it is a pickle."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from apportion.atomic import write_atomically
from apportion.messages import Method
from apportion_models.onnx_model import OnnxModel
from apportion_models.prediction.gain_predictor import FEATURES, GainPredictor
from apportion_models.prediction.gap_predictor import GapPredictor
from apportion_models.problem import AnyProblem
from apportion_models.registry import PROBLEMS

FORMAT = 2
CARD, PREDICTOR, WEIGHTS = "card.json", "gain.onnx", "weights.npz"
_DESCRIPTION = ("command", "network", "steps", "seconds")
_DIGITS = 12  # Of its hash, in a file's name.
SHIPPED = Path(__file__).parent / "bundles"


class BundleError(Exception):
    """A bundle cannot be loaded. The message names the file and the cause."""


@dataclass(frozen=True)
class Bundle:
    folder: Path
    card: dict[str, Any]
    objective: str
    """Of its first stage."""
    policy: Any
    """As its problem has loaded it."""
    predictor: GainPredictor
    gap_predictor: GapPredictor | None
    """A short training run fits none. `load_bundles` then lends it the shipped one."""
    weights: bytes
    """Of the whole network, for fine-tuning."""


def load_bundles(folder: Path | None = None) -> dict[str, Bundle]:
    """The bundles by problem: any in `folder` or directly below it, else the shipped ones."""
    bundles = {} if folder is None else _load_all(folder)
    shipped = _load_all(SHIPPED)
    for name, bundle in bundles.items():
        if not bundle.gap_predictor and name in shipped and (lent := shipped[name].gap_predictor):
            bundles[name] = replace(bundle, gap_predictor=lent.borrowed())
    return shipped | bundles


def cards_in(folder: Path) -> list[Path]:
    return [*folder.glob(CARD), *sorted(folder.glob(f"[!.]*/{CARD}"))]


def _load_all(folder: Path) -> dict[str, Bundle]:
    if not (cards := cards_in(folder)):
        raise BundleError(f"{folder} holds no bundle: there is no {CARD} in it or directly below")
    bundles: dict[str, Bundle] = {}
    for card in cards:
        bundle = load_bundle(card.parent)
        if bundles.setdefault(bundle.card["problem"], bundle) is not bundle:
            raise BundleError(f"{folder} holds more than one bundle for {bundle.card['problem']}")
    return bundles


def load_bundle(folder: Path) -> Bundle:
    try:
        card = json.loads((folder / CARD).read_bytes())
        if card["format"] != FORMAT:
            raise BundleError(
                f"{folder} has format {card['format']!r}; this version reads format {FORMAT}"
            )
        problem = _problem_of(folder, card)
        names = (*problem.policy_files, PREDICTOR, WEIGHTS)
        files = {name: _read(folder, name, card["sha256"][name]) for name in names}
        if missing := [key for key in _DESCRIPTION if key not in card]:
            raise KeyError(*missing)
        objective = card["stages"][0]["objective"]["name"].upper()
        factors = {way.name: float(card["predictor"]["calibration"][way.name]) for way in Method}
        gap_predictor = GapPredictor.from_card(card["gap"]) if "gap" in card else None
    except OSError as error:
        raise BundleError(f"{error.filename}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BundleError(f"{folder / CARD} is damaged: {error!r}") from None
    try:
        policy = problem.load_policy(files)
        predictor = GainPredictor(OnnxModel(files[PREDICTOR]), factors)
        rates = predictor.log_rates(np.zeros((2, len(FEATURES) - 1)), np.ones((2, 1)))
        if not np.isfinite(rates).all():
            raise ValueError("its outputs are not finite")
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise BundleError(f"{folder} has a model that does not run: {error}") from None
    return Bundle(folder, card, objective, policy, predictor, gap_predictor, files[WEIGHTS])


def _problem_of(folder: Path, card: dict[str, Any]) -> AnyProblem:
    """A card that names no architecture has its problem's own."""
    if card["problem"] not in [*PROBLEMS]:
        raise BundleError(f"{folder} is for an unknown problem, {card['problem']!r}")
    problem = PROBLEMS[card["problem"]]
    if (named := card.get("architecture", problem.architecture)) != problem.architecture:
        cause = f"{problem.name} is served by {problem.architecture!r}"
        raise BundleError(f"{folder} has the architecture {named!r}, and {cause}")
    return problem


def _read(folder: Path, name: str, digest: str) -> bytes:
    path = folder / _stored_as(name, bytes.fromhex(digest).hex())
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise BundleError(f"{path} is damaged: its hash is not the card's")
    return content


def _stored_as(name: str, digest: str) -> str:
    return name.replace(".", f"-{digest[:_DIGITS]}.")


def save_bundle(folder: Path, card: dict[str, Any], files: dict[str, bytes]) -> None:
    """Files are named by their hashes, so the old bundle is whole until its card is replaced."""
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    paths = {name: folder / _stored_as(name, digest) for name, digest in hashes.items()}
    for name, content in files.items():
        write_atomically(paths[name], content)
    text = json.dumps({"format": FORMAT, **card, "sha256": hashes}, indent=2) + "\n"
    write_atomically(folder / CARD, text.encode())
    for name, path in paths.items():
        for stale in set(folder.glob(name.replace(".", f"-{'[0-9a-f]' * _DIGITS}."))) - {path}:
            stale.unlink()
