"""These need Debian's `prometheus` and Node.js. Without them they are skipped, except in CI."""

import json
import os
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import yaml

from apportion import Client
from apportion_cli.serve import serve
from benchmarks.processes import eventually, running
from tests.server.service.helpers import tours

ROOT = Path(__file__).parents[3]
DEPLOY = ROOT / "deploy"


def needs(program):
    is_missing = not shutil.which(program) and not os.environ.get("CI")
    return pytest.mark.skipif(is_missing, reason=f"{program} is not installed")


@needs("promtool")
@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_accepts_the_rules(command):
    subprocess.run(["promtool", *command.split()], cwd=DEPLOY / "prometheus", check=True)


@needs("prometheus")
def test_every_query_finds_data_in_a_real_prometheus(server, tmp_path):
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config |= {"global": {"scrape_interval": "200ms"}, "rule_files": []}
    config["scrape_configs"][0]["static_configs"] = [
        {"targets": [urllib.parse.urlsplit(server.metrics).netloc]}
    ]
    (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
    panels = json.loads((DEPLOY / "grafana" / "dashboards" / "apportion.json").read_text())[
        "panels"
    ]
    queries = [t["expr"].replace("$__rate_interval", "1m") for p in panels for t in p["targets"]]
    (group,) = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())["groups"]
    # With each comparison made true, an alert shows that all its series exist.
    queries += [
        re.sub(r" (>=|>|==) ", " != 123 + ", rule["expr"].replace("\n", " "))
        for rule in group["rules"]
    ]
    flags = [f"--config.file={tmp_path}/config.yml", f"--storage.tsdb.path={tmp_path}/data"]
    with running(["prometheus", *flags, "--web.listen-address=127.0.0.1:0"]) as prometheus:
        address = prometheus.expect(r'Listening on" .*address=(127\S+)\s')[1]
        prometheus.expect("ready to receive")

        def values(query):
            url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
            with urllib.request.urlopen(url) as page:
                return [row["value"][1] for row in json.load(page)["data"]["result"]]

        eventually(lambda: values("up") == ["1"], 60)
        with Client(server.address) as client:
            client.solve(tours(4, 300), audit=True)
        for query in queries:
            eventually(lambda query=query: set(values(query)) - {"NaN"}, 10)
    assert panels[0]["title"].startswith("Budget that an even split")


def test_the_manifests_set_only_variables_that_the_server_reads():
    files = [ROOT / "Dockerfile", *DEPLOY.rglob("*.yaml")]
    used = {name for path in files for name in re.findall(r"APPORTION_\w+", path.read_text())}
    assert {"APPORTION_TOKEN"} < used <= {f"APPORTION_{each.name.upper()}" for each in serve.params}


@needs("npm")
def test_the_node_examples(server):
    folder = ROOT / "clients" / "node"
    subprocess.run(
        ["npm", "ci", "--ignore-scripts", "--no-audit", "--silent"], cwd=folder, check=True
    )
    lines = subprocess.check_output(
        ["node", "solve.mjs", server.address], cwd=folder, text=True
    ).splitlines()
    assert lines[0].startswith("round STATUS_SOLVED 14 ")
    assert lines[1].startswith("vans STATUS_SOLVED 18 ")
    assert lines[-1].endswith("STOP_REASON_TIME_LIMIT")
    *priced, refused = subprocess.check_output(
        ["node", "slots.mjs", server.address], cwd=folder, text=True
    ).splitlines()
    assert [bool(re.fullmatch(r"\S+ adds \d+\.\d km", line)) for line in priced] == [True] * 5
    assert refused == "18:00-20:00 is not on offer: REASON_WINDOW"
