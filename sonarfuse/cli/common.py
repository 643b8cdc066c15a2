"""Arguments and output that several commands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from sonarfuse._base.errors import InputError
from sonarfuse._base.progress import Progress

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
ExpertName = Annotated[str, typer.Option(metavar="NAME", help="The expert's name.")]
Images = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this image; may be repeated.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """On standard error, and only if that is a terminal."""
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)


def number(text: str) -> float:
    try:
        return float(Fraction(text.strip()))
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"'{text}' is not a number; write it as 0.5 or 1/2.") from error


def numbers(text: str) -> list[float]:
    return [number(part) for part in text.split(",")]


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, figures aligned on the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        cells = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=True))
        print("  ".join([name.ljust(widths[0]), *cells]))
