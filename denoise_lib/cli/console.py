"""What the commands print. File names and labels are never read as markup or escape codes."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from denoise_lib.core.progress import Progress

PLAIN_SIGNS = {"σ": "sigma", "≈": "~", "−": "-", "×": "x", "–": "-", "…": "..."}


def fit_encodings() -> None:
    """Spell out what the output's encoding lacks. Windows redirects to cp1252, which has no σ."""

    def spell(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        sign = error.object[error.start]
        return PLAIN_SIGNS.get(sign) or sign.encode("unicode_escape").decode(), error.start + 1

    codecs.register_error("spell", spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell")


def printable(text: str) -> str:
    """``text`` with its control characters spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(line: str) -> None:
    """Print one line of results."""
    typer.echo(printable(line))


def complain(line: str) -> None:
    """Print one line of error."""
    typer.echo(f"Error: {printable(line)}", err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar with the time left, shown on a terminal only."""
    import rich.progress
    from rich.console import Console

    console = Console(stderr=True)
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # results that are piped must stay in the pipe
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(printable(label), total=1.0)
        yield lambda share: bar.update(task, completed=share)
