"""How the time and peak memory of ``denoise-lab run`` grow with pixels, planes and files."""

import math
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from denoise_lib.bench.speed.timing import mirrored
from denoise_lib.core.errors import DenoiseError, UnavailableError
from denoise_lib.core.stack import Stack
from denoise_lib.files.formats import zarr_blocks
from denoise_lib.files.formats.ome_zarr import CHUNK_SIDE, OME_ZARR
from denoise_lib.files.images import ImageFile, write_image
from denoise_lib.files.recognition import check_installed
from denoise_lib.files.samples import sample
from denoise_lib.noise.models import GaussianNoise, add_noise

GRAIN = GaussianNoise(15, clip=True)
SCAN_SIDE = 256
COMMAND = "from denoise_lib.cli.app import main; main()"


class Case(NamedTuple):
    """So many of one kind of work."""

    kind: str
    """``megapixels`` of one RGB PNG, 16-bit ``planes`` of 512×512, or 256×256 RGB ``files``.
    In OME-Zarr: ``store planes`` of the same kind, or ``store megapixels`` of one 8-bit plane."""
    amount: float


class Cost(NamedTuple):
    """Of one run in a process of its own, start-up included."""

    case: Case
    seconds: float
    """Processor time, on all cores together."""
    megabytes: float


def measure(cases: Sequence[Case], options: Sequence[str]) -> Iterator[Cost]:
    """Make noisy files for each case, and clean them with these options of ``run``."""
    if not hasattr(os, "wait4"):
        raise UnavailableError("This benchmark needs Linux or macOS.")
    # A child starts with its parent's peak memory, so the inputs are made elsewhere.
    with ProcessPoolExecutor(1, get_context("spawn")) as maker:
        for case in cases:
            with TemporaryDirectory() as folder:
                maker.submit(_make, case, Path(folder, "in")).result()
                yield Cost(case, *_run(folder, options))


def _run(folder: str, options: Sequence[str]) -> tuple[float, float]:
    arguments = ["run", str(Path(folder, "in")), "-o", str(Path(folder, "out")), *options]
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND, *arguments], stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise DenoiseError("The run that was being measured failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak / 1e6


def _make(case: Case, folder: Path) -> None:
    if case.kind == "megapixels":
        side, photo = (
            math.isqrt(round(case.amount * 1e6)),
            add_noise(sample("astronaut"), GRAIN, rng=0),
        )
        more = [(0, max(side - length, 0)) for length in photo.shape[:2]]
        write_image(folder / "photo.png", np.pad(photo, [*more, (0, 0)], "symmetric")[:side, :side])
    elif case.kind == "store megapixels":
        _make_slide(folder / "slide.ome.zarr", math.isqrt(round(case.amount * 1e6)))
    elif case.kind in ("planes", "store planes"):
        frame = sample("camera")
        stack = Stack(
            (int(case.amount), *frame.shape),
            np.dtype(np.uint16),
            1,
            lambda numbers: (add_noise(frame, GRAIN, rng=n) * np.uint16(16) for n in numbers),
        )
        name = "stack.tif" if case.kind == "planes" else "stack.ome.zarr"
        write_image(folder / name, ImageFile(stack, axes="TYX"))
    else:
        scan = sample("astronaut", SCAN_SIDE)
        for number in range(int(case.amount)):
            write_image(folder / f"{number}.png", add_noise(scan, GRAIN, rng=number))


def _make_slide(path: Path, side: int) -> None:
    """A chunk at a time, and with no pyramid."""
    check_installed(path.name, OME_ZARR)
    import zarr

    axes = [{"name": name, "type": "space"} for name in "yx"]
    about = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [{"path": "0"}]}]}
    array = zarr.create_group(path, attributes={"ome": about}).create_array(
        "0", shape=(side, side), chunks=(CHUNK_SIDE, CHUNK_SIDE), dtype="uint8"
    )
    chunk = add_noise(mirrored("camera", CHUNK_SIDE, CHUNK_SIDE), GRAIN, rng=0)
    for region in zarr_blocks.split(zarr_blocks.whole(array), chunk.shape):
        array[region] = chunk[*map(slice, zarr_blocks.lengths(region))]
