import json
import os
import shutil
from unittest import mock

import pytest

from apportion_models.bundle import (
    FORMAT,
    SHIPPED,
    BundleError,
    load_bundle,
    load_bundles,
    save_bundle,
)
from apportion_models.registry import PROBLEMS


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "tsp", tmp_path / "mine")


def test_the_shipped_policies_were_trained_by_sspo_and_rwpo(bundles):
    objectives = {name: bundle.objective for name, bundle in bundles.items()}
    assert objectives == dict.fromkeys(PROBLEMS, "RWPO") | dict.fromkeys(
        ("tsp", "job_shop", "facility_location"), "SSPO"
    )


def test_a_bundle_replaces_the_shipped_one_for_its_problem_only(folder):
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | {"command": "mine"}))
    for given in (folder, folder.parent):
        loaded = load_bundles(given)
        assert loaded["tsp"].card["command"] == "mine" != loaded["orienteering"].card["command"]


@pytest.mark.parametrize("stem", ["card", "encoder", "decoder", "gain", "weights"])
def test_a_truncated_or_missing_file_is_named(folder, stem):
    (path,) = folder.glob(f"{stem}*")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(BundleError, match=f"{path.name} is damaged"):
        load_bundles(folder)
    path.unlink()
    with pytest.raises(BundleError, match=path.name):
        load_bundles(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"problem": "chess"}, "unknown problem, 'chess'"),
        ({"stages": []}, "card.json is damaged"),
        ({"predictor": {"calibration": {}}}, "card.json is damaged"),
        ({"sha256": {"encoder.onnx": "../x"}}, "card.json is damaged"),
    ],
)
def test_a_card_that_makes_no_sense_is_refused(folder, change, cause):
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | change))
    with pytest.raises(BundleError, match=cause):
        load_bundles(folder)


def test_a_save_that_fails_at_any_file_leaves_the_old_bundle(folder, monkeypatch):
    old, new = load_bundle(folder), load_bundle(SHIPPED / "orienteering")
    paths = {name: next(new.folder.glob(name.replace(".", "-*."))) for name in new.card["sha256"]}
    files = {name: path.read_bytes() for name, path in paths.items()}
    for written in range(len(files) + 1):  # The last to fail is the card.
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", mock.Mock(side_effect=[*[None] * written, OSError(28, "")]))
            with pytest.raises(OSError, match="Errno 28"):
                save_bundle(folder, new.card, files)
        assert load_bundle(folder).card == old.card
    save_bundle(folder, new.card, files)
    assert load_bundle(folder).weights == new.weights
    assert {path.name for path in folder.iterdir()} == {path.name for path in new.folder.iterdir()}


def test_a_newer_format_is_refused(folder):
    (folder / "card.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(BundleError, match=f"has format {FORMAT + 1}"):
        load_bundles(folder)


def test_a_folder_with_no_bundle_is_refused(tmp_path):
    with pytest.raises(BundleError, match="holds no bundle"):
        load_bundles(tmp_path)


def test_a_bundle_of_another_architecture_is_refused(folder):
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | {"architecture": "transformer"}))
    with pytest.raises(BundleError, match="has the architecture 'transformer'"):
        load_bundles(folder)
