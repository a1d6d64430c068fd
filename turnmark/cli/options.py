"""What commands share: the project that `-C` names."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from turnmark.pipelines.project.project import Project

PATH = click.Path(path_type=Path)
url_option = click.option(
    "--url", metavar="ADDRESS", help="Where people reach the server. It is kept for later links."
)


def project_folder() -> Path:
    folder: Path = click.get_current_context().find_root().params["folder"]
    return folder


def current_project() -> "Project":
    """Opens the project, and closes it when the command ends."""
    from turnmark.pipelines.project.project import Project

    return click.get_current_context().with_resource(Project.open(project_folder()))


def pass_project(command: Callable[..., None]) -> Callable[..., None]:
    """Hands a command the open project as its first argument."""

    @wraps(command)
    def with_project(*args: Any, **kwargs: Any) -> None:
        command(current_project(), *args, **kwargs)

    return with_project
