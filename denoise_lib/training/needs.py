"""What training needs beyond the package itself."""

from importlib.util import find_spec

from denoise_lib.core.errors import UnavailableError


def need_torch(work: str = "Training") -> None:
    """Say how to get torch, before any work is done, if it is not installed."""
    if find_spec("torch") is None:
        raise UnavailableError(f"{work} needs torch: pip install 'denoise-lab[train]'.")
