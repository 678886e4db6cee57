"""Reach the workers of a Dask scheduler."""

from distributed import Client

from denoise_lib.core.errors import InputError
from denoise_lib.pipeline.recipe import Recipe

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


def connect(scheduler: str) -> Client:
    """A client, to use in a ``with`` block."""
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, "
            "or leave it out to run on this machine."
        ) from error


def check_workers(client: Client) -> None:
    """Refuse workers whose copy of Denoise Lab differs from ours."""
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        theirs = client.run(_version)
    except TimeoutError as error:
        raise InputError("The scheduler has no workers. Start some with `dask worker`.") from error
    except ImportError as error:
        raise InputError("A worker lacks Denoise Lab. Install it on every worker.") from error
    for worker, version in theirs.items():
        if version != _version():
            raise InputError(
                f"The worker {worker} has another version of Denoise Lab. "
                "Install the same version everywhere, and restart the workers."
            )


def _version() -> str:
    return Recipe().digest()
