"""Pictures of an audit's findings."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_CHARGED, _DEFAULT, _FREE = "#8da0b6", "#1f5fa8", "#d9a441"


def draw(findings: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    gains, spread, importance = figure.subplots(1, 3, width_ratios=(1.3, 1, 1))
    _gains(gains, findings)
    gaps = findings["mean_gaps_percent"]
    spread.hist(gaps, np.geomspace(0.9 * min(gaps), 1.1 * max(gaps), 25), color=_CHARGED)
    spread.set(title=f"Spread {findings['spread']:.2f}", xscale="log", ylabel="instances")
    spread.set_xlabel("mean gap of one sample, %")
    ranked = sorted(findings["feature_importance"].items(), key=lambda pair: pair[1])
    importance.barh(
        [name.replace("_", " ") for name, _ in ranked], [x for _, x in ranked], color=_CHARGED
    )
    importance.set(title="What the paper's predictor relies on", xlabel="R² lost when shuffled")
    figure.savefig(path, dpi=110)


def _gains(axes: Axes, findings: dict[str, Any]) -> None:
    free = {"in_sample": findings["in_sample"], "in_sample_null": findings["null"]}
    rows = findings["rules"] | free
    colours = {"default": _DEFAULT} | dict.fromkeys(["signal_free", *free], _FREE)
    for place, (name, row) in enumerate(rows.items()):
        axes.barh(place, row["gap_reduction_percent"], color=colours.get(name, _CHARGED))
        axes.plot(row["interval"], [place, place], color="black")
    axes.set_yticks(range(len(rows)), [name.replace("_", " ") for name in rows])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set(
        title="Gain by rule; yellow is not charged",
        xlabel="% of the even split's gap, 95% interval",
    )
