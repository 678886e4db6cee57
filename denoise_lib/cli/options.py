"""The options and checks that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from denoise_lib.core.errors import FileError
from denoise_lib.pipeline.settings import SETTINGS, Setting

Output = Annotated[Path, typer.Option("--output", "-o", help="Where to save the model.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")]
Images = Annotated[str, typer.Option(help="Clean pictures: a folder, a file or a named dataset.")]
Data = Annotated[
    Path | None, typer.Option(help="A folder that holds the named datasets; else they download.")
]

Command = TypeVar("Command", bound=Callable[..., Any])


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command an option for each of these settings, in place of its ``**settings``.

    An option that was not given is None.
    """

    def add(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [_parameter(SETTINGS[name]) for name in names]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return command

    return add


def _parameter(setting: Setting) -> inspect.Parameter:
    usual = "" if setting.default is None else f"  [default: {setting.default}]"
    if setting.switch:
        kind: Any = bool
        option = typer.Option(
            setting.option,
            help=setting.help,
            callback=lambda on: setting.choices[0] if on else None,
        )
    else:
        kind = list[str] if setting.kind is tuple else str if setting.words else setting.kind
        option = typer.Option(
            setting.option, metavar=setting.placeholder, help=setting.help + usual
        )
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


def claim_output(output: Path, overwrite: bool) -> None:
    """Refuse, before the long work, an output that could not or should not be written."""
    if output.is_dir():
        raise FileError(f"{output} is a folder. Give the output a file name.")
    if output.exists() and not overwrite:
        raise FileError(f"{output} exists. Choose another name, or pass --overwrite.")
