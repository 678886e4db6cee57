"""The file of the gauge's weights."""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from denoise_lib.core.errors import FileError
from denoise_lib.diagnosis.network import LAYERS, Gauge
from denoise_lib.files.documents import Document
from denoise_lib.files.models.base import Provenance, read_arrays, shipped, write_arrays

SHIPPED_GAUGE = shipped("gauge.safetensors")
WHAT = "a noise gauge"


class GaugeHeader(Document):
    """What the file says of itself."""

    format: Literal["noise-gauge"] = "noise-gauge"
    version: Literal[2]
    provenance: Provenance


def write_gauge(path: str | Path, gauge: Gauge, provenance: Provenance) -> None:
    """Save ``gauge`` in half precision."""
    arrays = {name: gauge[name].astype(np.float16) for name in LAYERS}
    write_arrays(path, GaugeHeader(version=2, provenance=provenance), arrays)


def read_gauge(path: str | Path) -> tuple[Gauge, Provenance]:
    """Load a gauge, and the record of how it was trained."""
    header, arrays = read_arrays(path, GaugeHeader, WHAT)
    for name, (inputs, outputs) in LAYERS.items():
        if name not in arrays or arrays[name].shape != (inputs + 1, outputs):
            raise FileError(f"{path} is not {WHAT} ({name} is missing, or has the wrong shape).")
    return arrays, header.provenance


@cache
def shipped_gauge() -> Gauge:
    """The gauge that comes with the package."""
    return read_gauge(SHIPPED_GAUGE)[0]
