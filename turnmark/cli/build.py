"""Making items."""

from typing import TYPE_CHECKING

import click

from turnmark.cli.options import pass_project
from turnmark.cli.terminal import progress, say

if TYPE_CHECKING:
    from turnmark.pipelines.project.project import Project


@click.command()
@click.argument("stage", required=False)
@click.option(
    "--pilot", type=click.IntRange(min=1), metavar="N", help="Stop at N items, the first of the sample."
)
@click.option("--afresh", is_flag=True, help="Drop the items first. Only for a stage with no judgements.")
@pass_project
def build(project: "Project", stage: str | None, pilot: int | None, afresh: bool) -> None:
    """Make the items of STAGE, or of every stage."""
    from turnmark.pipelines.build.build import build

    with progress("Building") as report:
        results = build(project, stage, pilot=pilot, afresh=afresh, progress=report)
    for built in results:
        if built.note and not stage:
            say(f"{built.stage}: no items yet. {built.note}")
            continue
        say(built.stage)
        steps = [*built.funnel, ("items", built.items)]
        width = max(len(name) for name, _ in steps)
        for name, left in steps:
            new = f"  ({built.added:,} new)" if name == "items" else ""
            say(f"  {name:<{width}}  {left:>10,}{new}")
        if built.note:
            say(built.note)


COMMANDS = [build]
