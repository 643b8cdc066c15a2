"""The commands. All but those that open the window are made from the operations."""

import atexit
import gc
import inspect
import io
import signal
import sys
import warnings
from collections import UserDict
from typing import Any

import click

from sonarfuse._base.cores import set_up_process
from sonarfuse._base.errors import SonarFuseError, SonarFuseWarning
from sonarfuse._base.version import __version__
from sonarfuse.cli import window
from sonarfuse.cli.commands import command_of
from sonarfuse.operations.declaration import COMMANDS
from sonarfuse.project import Project


class _Commands(UserDict[str, Any]):
    """The commands by name. That of an operation is made only when it is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        found = self.data[name]
        return found if isinstance(found, click.Command) else command_of(name, found)


class _UnsortedGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


_commands = _Commands(demo=window.demo, open=window.open_project)
for name in vars(Project):
    if callable(method := getattr(Project, name)) and inspect.unwrap(method) in COMMANDS:
        _commands[name.rstrip("_")] = inspect.unwrap(method)


@click.group(cls=_UnsortedGroup, commands=_commands, invoke_without_command=True)
@click.version_option(__version__, message="SonarFuse %(version)s", help="Print the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Fuse several experts' readings of sonar images. With no command, open the window."""
    if context.invoked_subcommand is None:
        window.show(None)


def main(arguments: list[str] | None = None) -> None:
    set_up_process()
    # Python would otherwise search all that was loaded for garbage, just before it ends.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot carry every name
        sys.stdout.reconfigure(errors="backslashreplace")
    # Not catch_warnings, which would drop the filters of the modules that a command loads.
    warnings.simplefilter("always", SonarFuseWarning)
    usual = warnings.showwarning
    warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
    # Leaving by an exception, as Ctrl+C does, removes drafts and frees locks on the way.
    on_terminate = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(app(arguments, prog_name="sonarfuse", standalone_mode=False) or 0)
    except click.Abort:  # Ctrl+C
        sys.exit(128 + signal.SIGINT)
    except click.ClickException as error:
        print(f"Error: {error.format_message()} See --help.", file=sys.stderr)
        sys.exit(2)
    except (SonarFuseError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print(
            "Error: There is not enough memory; use larger tiles or images in parts.",
            file=sys.stderr,
        )
        sys.exit(1)
    finally:
        warnings.showwarning = usual
        signal.signal(signal.SIGTERM, on_terminate)
