"""Prints what fine-tuning was given, and what it changed."""

from collections.abc import Mapping

import click

from apportion_cli.terminal import print_rows
from apportion_training.comparison import Change
from apportion_training.own import OwnInstances


def print_split(own: OwnInstances) -> None:
    counts = f"{len(own.training)} {own.problem} instances, with {len(own.held_out)} held out"
    click.echo(f"Training on {counts}.")
    for reason, count in own.left_out.items():
        click.echo(f"Left out: {count} {reason}.")


def print_changes(changes: Mapping[str, Change]) -> None:
    rows = [
        [
            name,
            change.verdict,
            f"{change.before:,.6g}",
            f"{change.after:,.6g}",
            f"{change.percent:+.3f} ± {change.margin:.3f}%",
            f"{change.unsolved_before} -> {change.unsolved_after}",
        ]
        for name, change in changes.items()
    ]
    print_rows(("held out", "verdict"), ("before", "after", "gain, 95%", "unsolved"), rows)
    rollouts, served = (change.verdict for change in changes.values())
    if served == "better":
        click.echo("The new bundle gives better answers on the held-out instances.")
    elif rollouts == "better":
        click.echo(f"The new bundle draws better rollouts, but the default method is {served}.")
    else:
        click.echo("The new bundle is no better on the held-out instances. Keep the old one.")
