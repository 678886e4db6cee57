"""The commands that open a browser: dashboard and notebooks."""

import os
from pathlib import Path
from typing import Annotated

import typer

from denoise_lib.cli.console import say
from denoise_lib.core.errors import FileError

app = typer.Typer()

Port = Annotated[int, typer.Option(min=1, max=65535, help="If it is busy, the next free one.")]
Browser = Annotated[bool, typer.Option(help="Open the link in your browser.")]


@app.command()
def dashboard(port: Port = 8866, browser: Browser = True) -> None:
    """Serve the dashboards on this computer, and print the link."""
    _check_home()
    from denoise_lib.server.dashboards import serve_dashboards

    def announce(link: str) -> None:
        say(f"Denoise Lab is at {link}")
        say("Press Ctrl+C to stop it.")

    serve_dashboards(announce, port, browser)


@app.command()
def notebooks(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", file_okay=False, help="Where your copy goes.")
    ] = Path("notebooks"),
    port: Port = 8888,
    browser: Browser = True,
) -> None:
    """Copy the notebooks to a folder, or refresh those you have not edited; open JupyterLab."""
    _check_home()
    from denoise_lib.server.copies import REPLACED, copy_notebooks
    from denoise_lib.server.notebooks import open_lab

    copies = copy_notebooks(folder)
    if copies.added:
        say(f"Notebooks copied to {folder}: {len(copies.added)}.")
    if copies.refreshed:
        say(f"Refreshed: {len(copies.refreshed)}. The earlier copies are in {folder / REPLACED}.")
    if copies.kept:
        say(f"Left as you have them: {', '.join(copies.kept)}. Rename one to get a fresh copy.")
    open_lab(folder, port, browser)


def _check_home() -> None:
    if not os.access(home := Path.home(), os.W_OK):
        raise FileError(
            f"Jupyter cannot keep its files in {home}. Set HOME to a folder that you can write to."
        )
