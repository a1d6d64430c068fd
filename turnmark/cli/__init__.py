"""The command line. Each module here lists its commands in `COMMANDS`."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

import click

from turnmark.cli import terminal
from turnmark.schemas.errors import TurnmarkError

_FIRST = ["init", "ingest", "build", "invite", "serve", "status", "import", "aggregate", "release", "verify"]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """The main steps in their order, then the rest by name."""
        return sorted(
            self.commands, key=lambda name: (_FIRST.index(name) if name in _FIRST else len(_FIRST), name)
        )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TurnmarkError as error:
            terminal.complain(str(error))
            ctx.exit(error.exit_status)
        except BrokenPipeError:
            raise
        except OSError as error:
            terminal.complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
            ctx.exit(
                2 if isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError) else 1
            )


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.option(
    "-C", "folder", type=click.Path(path_type=Path), default=".", metavar="DIR", help="The project's folder."
)
@click.version_option(package_name="turnmark", prog_name="turnmark")
def main(folder: Path) -> None:
    """From raw dialogue logs to a citable, versioned corpus."""


for _module in pkgutil.iter_modules(__path__):
    for _command in getattr(importlib.import_module(f"{__name__}.{_module.name}"), "COMMANDS", []):
        main.add_command(_command)
