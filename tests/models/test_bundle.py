import json
import shutil

import pytest

from apportion_models.bundle import FORMAT, SHIPPED, BundleError, load_bundles
from apportion_models.catalogue import PROBLEMS


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "tsp", tmp_path / "mine")


def test_the_shipped_policies_were_trained_by_sspo_and_rwpo(bundles):
    objectives = {name: bundle.card["objective"] for name, bundle in bundles.items()}
    assert objectives == dict.fromkeys(PROBLEMS, "RWPO") | {"tsp": "SSPO"}


def test_a_bundle_replaces_the_shipped_one_for_its_problem_only(folder):
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | {"command": "mine"}))
    for given in (folder, folder.parent):
        loaded = load_bundles(given)
        assert loaded["tsp"].card["command"] == "mine" != loaded["orienteering"].card["command"]


@pytest.mark.parametrize("name", ["card.json", "encoder.onnx", "decoder.npy", "gain.onnx"])
def test_a_truncated_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(BundleError, match=f"{name} is damaged"):
        load_bundles(folder)


def test_a_newer_format_is_refused(folder):
    (folder / "card.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(BundleError, match=f"has format {FORMAT + 1}"):
        load_bundles(folder)


def test_a_folder_with_no_bundle_is_refused(tmp_path):
    with pytest.raises(BundleError, match="holds no bundle"):
        load_bundles(tmp_path)
