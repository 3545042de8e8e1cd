"""Prints an audit's findings for people."""

from typing import Any

import click

from apportion_cli.terminal import print_rows, printable


def print_findings(findings: dict[str, Any]) -> None:
    rules = findings["rules"]
    click.echo(
        f"{findings['instances']:,} instances at {findings['samples']:,} independent samples each. "
        "Gains are a share of the even split's gap."
    )
    headings = ("gap", "gain", "95% interval", "even samples to match")
    print_rows(("rule",), headings, [_cells(name, row) for name, row in rules.items()])
    biased, null = (findings[name]["gap_reduction_percent"] for name in ("in_sample", "null"))
    level = "" if findings["level"] is None else f", level {findings['level']:.2f}"
    importance = findings["feature_importance"]
    strongest = max(importance, key=importance.get).replace("_", " ")
    lines = [
        "Every rule pays for its probe, but signal free decides on samples that cost it nothing.",
        f"Scored in sample, the gain seems {biased:.2f}%. Luck alone gives {null:.2f}% that way.",
        f"Spread {findings['spread']:.2f}{level}.",
        f"The paper's predictor relies most on {strongest}.",
        *(
            printable(f"Left out of the table: {each['id'] or each['index']}: {each['cause']}.")
            for each in findings.get("left_out", ())
        ),
        f"On independent samples, allocation {_verdict(rules['default'])}.",
    ]
    if served := findings.get("served"):
        lines.append(
            f"With the default method, search, it {_verdict(served)}: "
            f"{served['measured_percent']:+.3f}% of the objective over {served['seeds']} seeds, "
            "with a 95% interval of {:+.3f} to {:+.3f}.".format(*served["interval"])
        )
    click.echo("\n".join(lines))


def _cells(name: str, row: dict[str, Any]) -> list[str]:
    matching = row["matching_samples"]
    return [
        name.replace("_", " "),
        f"{row['mean_gap_percent']:.3f}%",
        f"{row['gap_reduction_percent']:+.2f}%",
        "{:+.2f} to {:+.2f}".format(*row["interval"]),
        "more than are stored" if matching is None else f"{matching:,.0f}",
    ]


def _verdict(row: dict[str, Any]) -> str:
    low, high = row["interval"]
    return "pays" if low > 0 else "loses" if high < 0 else "makes no clear difference"
