"""Reach the workers of a Dask scheduler."""

from distributed import Client, get_worker

from denoise_lib.core.errors import Cancelled, InputError
from denoise_lib.core.fingerprint import code_digest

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
    """Refuse workers whose copy of Denoise Lab differs from ours. Their processors may."""
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        theirs = client.run(code_digest)
    except TimeoutError as error:
        raise InputError("The scheduler has no workers. Start some with `dask worker`.") from error
    except ImportError as error:
        raise InputError("A worker lacks Denoise Lab. Install it on every worker.") from error
    for worker, version in theirs.items():
        if version != code_digest():
            raise InputError(
                f"The worker {worker} has another version of Denoise Lab. "
                "Install the same version everywhere, and restart the workers."
            )


def stop_if_unwanted(_share: float) -> None:
    """A task's progress on a worker. Dask cannot stop a running task whose client has gone."""
    worker = get_worker()
    if worker.state.tasks[worker.get_current_task()].state == "cancelled":
        raise Cancelled
