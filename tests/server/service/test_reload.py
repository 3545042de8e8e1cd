import io
import shutil
import signal

import numpy as np

from apportion import Client, Method
from apportion_models.bundle import SHIPPED, load_bundle, save_bundle
from apportion_models.routing.policy.encoder import DECODER
from benchmarks.processes import eventually, running_server
from tests.server.service.helpers import tours


def replace_decoder(folder, change):
    bundle = load_bundle(SHIPPED / "tsp")
    files = {
        n: next(bundle.folder.glob(n.replace(".", "-*."))).read_bytes()
        for n in bundle.card["sha256"]
    }
    np.save(decoder := io.BytesIO(), change(bundle.policy.decoder_weights))
    save_bundle(folder, bundle.card, files | {DECODER: decoder.getvalue()})


def test_a_new_bundle_is_served_and_a_bad_one_is_not(solver, tmp_path):
    folder = shutil.copytree(SHIPPED / "tsp", tmp_path / "tsp")
    with running_server("--models", tmp_path) as server, Client(server.address) as client:

        def answer_after(result, count):
            eventually(lambda: server.scrape()["apportion_reloads_total", result] >= count, 60)
            return client.solve(tours(1, 100), method=Method.POLICY).results[0].objective

        shipped = answer_after("ok", 0)
        replace_decoder(folder, lambda weights: weights[:-1])
        assert answer_after("failed", 1) == shipped
        assert server.scrape()["apportion_reload_failing",] == 1
        assert "does not run" in server.records()[-1]["message"]
        replace_decoder(folder, np.zeros_like)
        server.popen.send_signal(signal.SIGHUP)
        assert answer_after("ok", 1) > shipped
        assert server.scrape()["apportion_reload_failing",] == 0
