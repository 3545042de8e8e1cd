"""Repeats two results of Bae's "Spread and Scale" on stored Attention Model costs."""

from pathlib import Path

import click
import numpy as np
from scipy import stats

from apportion.places import Floats
from apportion_models.jit import Array
from apportion_training.audit import headroom
from apportion_training.audit.costs import read_costs
from apportion_training.audit.findings import DRAWS, Terms, audit
from benchmarks.common import data_argument, header, row

_TERMS = Terms()
_PUBLISHED = {  # Its section 7.2, on its own Attention Model.
    "signal_free": "17.56 (13.11 to 23.71)",
    "learned": "10.46 (2.79 to 18.10)",
    "label": "8.01 (2.87 to 14.91)",
    "variation": "3.84 (-1.29 to 9.15)",
}
_SETS, _SET_SIZE = 200, 40


@click.command()
@data_argument
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Of spread and gain.")
def paper(data: Path, plot: Path | None) -> None:
    """The charged rules of its section 7.2, and spread against gain from its section 4.2."""
    test, train, varied = (
        read_costs(data / "attention_model_costs" / f"{name}.npz", _TERMS.samples)
        for name in ("mixed_test", "mixed_train", "spread")
    )
    rules = audit(test, train, _TERMS)["rules"]
    header("Rule", "Gain", "Of signal-free", "Even samples to match", "Published")
    for name, found in rules.items():
        gain = found["gap_reduction_percent"]
        row(
            f"`{name}`",
            "{:.2f} ({:.2f} to {:.2f})".format(gain, *found["interval"]),
            f"{gain / rules['signal_free']['gap_reduction_percent']:.0%}",
            f"{found['matching_samples']:.0f}",
            _PUBLISHED.get(name, ""),
        )
    assert varied.shifted is not None
    _spread_against_gain(varied.gaps(varied.costs), varied.shifted, plot)


def _spread_against_gain(gaps: Floats, shifted: Array, plot: Path | None) -> None:
    """The first 200 samples give the severity, the next 400 decide, and the last 400 score."""
    severities = headroom.mean_gaps(gaps)
    severities, gaps = severities[shifted] / severities[~shifted].mean(), gaps[shifted]
    deciding, scoring = (
        headroom.curves_of(part, _TERMS.samples) for part in (gaps[:, 200:600], gaps[:, 600:])
    )
    rng, count = np.random.default_rng(0), len(gaps)

    def sets(pool: Array) -> Floats:
        """Spread, level and gain of sets from random windows of the pool, sorted by severity."""
        ranked, found = pool[severities[pool].argsort()], []
        for width in rng.integers(_SET_SIZE, count + 1, _SETS):
            rows = ranked[rng.integers(count - width + 1) + rng.choice(width, _SET_SIZE, False)]
            gain = headroom.reduction(
                *headroom.decided(deciding[rows], scoring[rows], _TERMS.samples)
            )
            found.append((headroom.spread(severities[rows]), np.median(severities[rows]), gain))
        return np.array(found)

    found = sets(np.arange(count))
    low, high = np.quantile(
        [_partial(sets(rng.integers(count, size=count))) for _ in range(DRAWS)], [0.025, 0.975]
    )
    spreads, levels, gains = found.T
    click.echo()
    header("", "Spread", "Gain", "Spearman", "Given level")
    ranges = (f"{each.min():.2f} to {each.max():.2f}" for each in (spreads, gains))
    plain = stats.spearmanr(spreads, gains).statistic
    row("Here", *ranges, f"{plain:+.2f}", f"{_partial(found):+.2f} ({low:+.2f} to {high:+.2f})")
    row("Published, first run", "0.18 to 1.76", "-1.00 to 21.88", "+0.66", "+0.74 (+0.67 to +0.79)")
    row(
        "Published, second run", "0.14 to 1.73", "-0.74 to 18.94", "+0.66", "+0.79 (+0.71 to +0.85)"
    )
    if plot:
        from matplotlib.figure import Figure

        axes = (figure := Figure(figsize=(6, 4), layout="constrained")).subplots()
        figure.colorbar(axes.scatter(spreads, gains, 16, levels, norm="log"), label="level")
        axes.set(xlabel="spread of a set of 40 instances", ylabel="signal-free gain, % of the gap")
        figure.savefig(plot, dpi=100)


def _partial(found: Floats) -> float:
    """The rank correlation of spread with gain, given level."""
    precision = np.linalg.inv(stats.spearmanr(found).statistic)
    return float(-precision[0, 2] / np.sqrt(precision[0, 0] * precision[2, 2]))
