"""IDCNN's file: the convolutions of a trained detector, with batch norm folded in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from denoise_lib.core.errors import FileError
from denoise_lib.files.documents import Document
from denoise_lib.files.models.base import Provenance, read_arrays, shipped, write_arrays

SHIPPED_NETWORK = shipped("idcnn.safetensors")
MAX_DEPTH = 64
MAX_WIDTH = 256
WHAT = "an IDCNN model"


class NetworkHeader(Document):
    """What the file says of itself."""

    format: Literal["idcnn"]
    version: Literal[1]
    provenance: Provenance


@dataclass(frozen=True)
class Network:
    """Each layer's weights, shaped (outputs, inputs, 3, 3), and its biases."""

    layers: tuple[tuple[NDArray[np.float32], NDArray[np.float32]], ...]
    provenance: Provenance


def write_network(path: str | Path, network: Network) -> None:
    """Save ``network`` in half precision."""
    arrays = {
        f"{index}.{name}": array.astype(np.float16)
        for index, layer in enumerate(network.layers)
        for name, array in zip(("weight", "bias"), layer, strict=True)
    }
    header = NetworkHeader(format="idcnn", version=1, provenance=network.provenance)
    write_arrays(path, header, arrays)


def read_network(path: str | Path = SHIPPED_NETWORK) -> Network:
    """Load a network, by default the one that comes with the package."""
    header, arrays = read_arrays(path, NetworkHeader, WHAT)
    depth = len(arrays) // 2
    if not 1 <= depth <= MAX_DEPTH:
        raise FileError(f"{path} is not {WHAT} (it needs 1 to {MAX_DEPTH} layers, not {depth}).")
    layers, inputs = [], 3
    for index in range(depth):
        weight, bias = (arrays.get(f"{index}.{name}", np.empty(0)) for name in ("weight", "bias"))
        outputs = 1 if index == depth - 1 else int(np.clip(bias.size, 1, MAX_WIDTH))
        if (weight.shape, bias.shape) != ((outputs, inputs, 3, 3), (outputs,)):
            raise FileError(f"{path} is not {WHAT} (layer {index} has the wrong shape).")
        layers.append((weight, bias))
        inputs = outputs
    return Network(tuple(layers), header.provenance)
