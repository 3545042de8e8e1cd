import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_api_pages_example_runs(capsys):
    page = (ROOT / "docs" / "api.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out.count("SOLVED") == 3


@pytest.mark.parametrize("name", ["dispatch.md", "job-shop.md", "facility-location.md"])
def test_a_pages_example_prints_what_it_says(capsys, name):
    page = (ROOT / "docs" / name).read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out == re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]


def test_the_day_of_replanning_runs(server):
    script = ROOT / "clients" / "python" / "examples" / "replan.py"
    lines = subprocess.check_output(
        [sys.executable, script, server.address], text=True
    ).splitlines()
    assert ["SOLVED" in line for line in lines] == [True] * 5
    on_time, delayed = (int(re.search(r"(\d+) minutes late", line)[1]) for line in lines[2:4])
    assert on_time < delayed


def test_the_readmes_examples_and_the_demo_run(solver, tmp_path):
    commands = re.findall(r"^apportion .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    commands += re.findall(r"\(BIN\)/(apportion .*)", (ROOT / "Makefile").read_text())
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["sh", "-ec", "\n".join(commands)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        check=True,
    )
    assert {"round.geojson", "routes.csv", "city-day.png"} < {p.name for p in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
