import re
from pathlib import Path


def test_the_api_pages_example_runs(capsys):
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out.count("SOLVED") == 3
