"""The denoise-lab command. Its modules import the library only when a command runs."""

import typer

from denoise_lib.cli import (
    clean,
    examine,
    serve,
    speed,
    study,
    train_experts,
    train_gaussian,
    train_idcnn,
    train_impulse,
)
from denoise_lib.cli.console import complain, fit_encodings
from denoise_lib.core.errors import DenoiseError

app = typer.Typer(
    help="Image denoising that shows its work.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes three times as long to appear
)
for commands in (clean, examine, serve, study, speed):
    app.add_typer(commands.app)

train = typer.Typer(help="Rebuild a shipped model, or train one on your images.")
for commands in (train_impulse, train_idcnn, train_gaussian, train_experts):
    train.add_typer(commands.app)
app.add_typer(train, name="train", no_args_is_help=True)


def main() -> None:
    """Run the command line. A mistake that the user can put right gets one line."""
    fit_encodings()
    try:
        app()
    except DenoiseError as error:
        complain(str(error))
        raise SystemExit(1) from None
    except RuntimeError as error:
        if "no locator available" not in str(error):  # numba has no class for it
            raise
        complain(
            "The compiled kernels cannot be kept in the install or in your home folder. "
            "Set HOME or NUMBA_CACHE_DIR to a folder that you can write to."
        )
        raise SystemExit(1) from None
