"""What model files share: their provenance, and safetensors with a JSON header."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from denoise_lib.core.errors import FileError
from denoise_lib.core.fingerprint import PACKAGE
from denoise_lib.files.atomic import write_bytes
from denoise_lib.files.documents import MAX_ARRAY_BYTES, D, Document, parse_json, read_limited

Arrays = dict[str, NDArray[Any]]


class Provenance(Document):
    """How a model came to be."""

    data: str
    seed: int
    budget: str


def shipped(name: str) -> Path:
    """The path of a model that comes with the package."""
    return PACKAGE / "models" / name


def read_arrays(path: str | Path, kind: type[D], what: str) -> tuple[D, Arrays]:
    """A safetensors file's header, and its arrays as float32. The caller checks the shapes."""
    data = read_limited(path, MAX_ARRAY_BYTES, what)
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = (file.metadata() or {}).get("header", "{}")
        document = parse_json(header.encode(), kind, path, what)
        arrays = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError) as error:  # KeyError: a type NumPy lacks
        raise FileError(f"{path} is not {what} ({' '.join(str(error).split())}).") from error
    for name, array in arrays.items():
        if array.dtype.kind != "f" or not (abs(array) <= np.finfo(np.float32).max).all():
            raise FileError(f"{path} is not {what} ({name} is not all numbers).")
    return document, {name: array.astype(np.float32) for name, array in arrays.items()}


def write_arrays(path: str | Path, header: Document, arrays: Arrays) -> None:
    """Write arrays and their header as a safetensors file, atomically."""
    contiguous = {name: array.copy(order="C") for name, array in arrays.items()}
    write_bytes(path, safetensors.numpy.save(contiguous, {"header": header.model_dump_json()}))
