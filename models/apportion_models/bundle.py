"""The folder that holds one problem's trained models. Nothing in it is a pickle."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from apportion_models.gain import GainPredictor
from apportion_models.kernels.decoder import Policy
from apportion_models.kernels.features import Features
from apportion_models.kernels.jit import Array
from apportion_models.onnx_model import OnnxModel

FORMAT = 1
CARD, ENCODER, DECODER, PREDICTOR = "card.json", "encoder.onnx", "decoder.npy", "gain.onnx"
SHIPPED = Path(__file__).parent / "bundles"


class BundleError(Exception):
    """A bundle cannot be loaded. The message names the file and the cause."""


@dataclass(frozen=True)
class Encoder:
    model: OnnxModel
    decoder_weights: Array

    def encode(self, features: Features) -> Policy:
        edge, message = self.model.run(**features._asdict())
        return Policy(edge, message, self.decoder_weights)


@dataclass(frozen=True)
class Bundle:
    card: dict[str, Any]
    encoder: Encoder
    predictor: GainPredictor


def load_bundles(folder: Path | None = None) -> dict[str, Bundle]:
    """The bundles by problem: any in `folder` or directly below it, else the shipped ones."""
    bundles = {} if folder is None else _load_all(folder)
    return _load_all(SHIPPED) | bundles


def _load_all(folder: Path) -> dict[str, Bundle]:
    cards = [*folder.glob(CARD), *sorted(folder.glob(f"[!.]*/{CARD}"))]
    if not cards:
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
                f"{folder} has format {card['format']}; this version reads format {FORMAT}"
            )
        files = {name: (folder / name).read_bytes() for name in (ENCODER, DECODER, PREDICTOR)}
        for name, content in files.items():
            if hashlib.sha256(content).hexdigest() != card["sha256"][name]:
                raise BundleError(f"{folder / name} is damaged: its hash is not the card's")
        card["problem"] = str(card["problem"])
        exponents = card["predictor"]["exponents"]
    except OSError as error:
        raise BundleError(f"{error.filename}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise BundleError(f"{folder / CARD} is damaged: {error!r}") from None
    encoder = Encoder(OnnxModel(files[ENCODER]), np.load(io.BytesIO(files[DECODER])))
    return Bundle(card, encoder, GainPredictor(OnnxModel(files[PREDICTOR]), exponents))


def save_bundle(folder: Path, card: dict[str, Any], files: dict[str, bytes]) -> None:
    """The card goes last, so an interrupted write is refused by its hashes."""
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    text = json.dumps({"format": FORMAT, **card, "sha256": hashes}, indent=2) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (files | {CARD: text.encode()}).items():
        (folder / name).write_bytes(content)
