"""The lead's dashboard, and reviewing workers."""

from typing import TYPE_CHECKING

import click

from turnmark.cli.options import pass_project, url_option
from turnmark.cli.terminal import count, say

if TYPE_CHECKING:
    from turnmark.pipelines.project.project import Project


@click.command()
@click.option("--revoke", is_flag=True, help="End every link to the dashboard.")
@url_option
@pass_project
def dashboard(project: "Project", revoke: bool, url: str | None) -> None:
    """Make a private link to the lead's dashboard."""
    from turnmark.pipelines.quality.credential import dashboard_link, revoke_dashboard

    if revoke:
        say(f"Revoked {count(revoke_dashboard(project), 'link')} to the dashboard.")
    else:
        say(f"Your dashboard: {dashboard_link(project, url=url)}")


COMMANDS = [dashboard]
