"""Say why a first run is slow."""

from contextlib import AbstractContextManager, suppress

import typer
from numba.core import event

NOTICE = "Compiling the kernels for this processor. That takes some seconds, the first time only."


class _Teller(event.Listener):
    has_told = False

    def on_start(self, event: object) -> None:
        if not self.has_told:
            self.has_told = True
            with suppress(OSError):
                typer.echo(NOTICE, err=True)

    def on_end(self, event: object) -> None:
        """There is nothing to add."""


def telling_of_compilation() -> AbstractContextManager[object]:
    """For a ``with`` block: print ``NOTICE`` once, if a kernel is not found in the cache."""
    return event.install_listener("numba:compile", _Teller())  # type: ignore[no-untyped-call]
