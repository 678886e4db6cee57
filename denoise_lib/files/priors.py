"""Fields of Experts priors on disk: our safetensors files, and Roth's ``.foe`` text."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.errors import FileError
from denoise_lib.files import documents
from denoise_lib.files.models.base import Provenance, read_arrays, shipped, write_arrays
from denoise_lib.gaussian.prior import MAX_EXPERTS, MAX_SIZE, Prior

WHAT = "a Fields of Experts prior"
SHIPPED = "foe.safetensors"

LARGEST_VALUE = 1e4
"""Far above any real prior's numbers, and far below those that would overflow the solver."""


class PriorHeader(documents.Document):
    """The header beside the arrays ``filters`` and ``alphas``."""

    kind: Literal["foe-prior"]
    version: Literal[1]
    provenance: Provenance


def write_prior(path: str | Path, prior: Prior, provenance: Provenance) -> None:
    """Save a prior as safetensors."""
    header = PriorHeader(kind="foe-prior", version=1, provenance=provenance)
    write_arrays(path, header, {"filters": prior.filters, "alphas": prior.alphas})


def read_prior(path: str | Path) -> Prior:
    """Load a prior of at most 128 filters of 9×9: one that ``write_prior`` saved, or a ``.foe``.

    Ours holds the arrays ``filters`` (experts × size × size) and ``alphas``. Roth's is text: the
    size and count; the x, then the y, of each coefficient; the alphas; a row for each filter.
    """
    try:
        if Path(path).suffix.lower() == ".foe":
            return _parse_foe(documents.read_limited(path, documents.MAX_JSON_BYTES, WHAT))
        _, arrays = read_arrays(path, PriorHeader, WHAT)
        return _checked(arrays.get("filters", np.empty(0)), arrays.get("alphas", np.empty(0)))
    except ValueError as error:
        raise FileError(f"{path} is not {WHAT} ({error}).") from error


@cache
def shipped_prior() -> Prior:
    """Our 5×5, 24-filter prior."""
    return read_prior(shipped(SHIPPED))


def _parse_foe(data: bytes) -> Prior:
    """Size and count; x, then y, of each coefficient; the alphas; a row per filter."""
    try:
        words = data.decode("utf-8-sig").split()
        size, count, numbers = int(words[0]), int(words[1]), np.array(words[2:], float)
    except (ValueError, IndexError):
        raise ValueError("it must hold only numbers, the filters' size and count first") from None
    _check_shape(size, count)
    area = size * size
    if len(numbers) != (needed := 2 * area + count + count * area):
        raise ValueError(f"its size and count call for {needed} numbers, not {len(numbers)}")
    x, y, alphas, rows = np.split(numbers, [area, 2 * area, 2 * area + count])
    if sorted(zip(y, x, strict=True)) != list(np.ndindex(size, size)):
        raise ValueError("its coordinates must name each place in the filter once")
    filters = rows.reshape(count, area)[:, np.lexsort((x, y))]
    return _checked(filters.reshape(count, size, size), alphas)


def _check_shape(size: int, count: int) -> None:
    if not (2 <= size <= MAX_SIZE and 1 <= count <= MAX_EXPERTS):
        raise ValueError(f"it may have 1 to {MAX_EXPERTS} filters of size 2 to {MAX_SIZE}")


def _checked(filters: NDArray[Any], alphas: NDArray[Any]) -> Prior:
    if filters.ndim != 3 or filters.shape != (*alphas.shape, *filters.shape[-1:] * 2):
        raise ValueError("it needs square filters, and an alpha for each")
    _check_shape(filters.shape[-1], len(filters))
    sound = (np.abs(filters) < LARGEST_VALUE).all() and (alphas < LARGEST_VALUE).all()
    if not (sound and (alphas >= 0).all()):
        raise ValueError(f"its numbers must be below {LARGEST_VALUE:g}, and no alpha negative")
    return Prior(np.ascontiguousarray(filters, np.float32), alphas.astype(np.float32))
