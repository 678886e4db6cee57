"""The calls that most programs need."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.progress import Progress, silent
from denoise_lib.core.stack import Stack
from denoise_lib.diagnosis.value import Noise
from denoise_lib.pipeline.checks import Audit, Checks
from denoise_lib.pipeline.declared import Declared
from denoise_lib.pipeline.defect_maps import DefectMap
from denoise_lib.pipeline.frames import changed_samples
from denoise_lib.pipeline.job import Job
from denoise_lib.pipeline.settings import Effort
from denoise_lib.pipeline.step import Step


@dataclass(frozen=True)
class Restoration:
    """A cleaned image, with what was found and what was done."""

    image: Image = field(repr=False)
    noise: Noise
    changed: Mask = field(repr=False)
    """Which samples differ from the input, in the input's shape."""
    steps: tuple[Step, ...]
    checks: Checks
    """Whether the light was kept, and whether structure shows in what was removed."""


def denoise(
    image: ArrayLike,
    method: str = "auto",
    *,
    sigma: float | None = None,
    strength: float = 1.0,
    effort: Effort = "normal",
    also: str | Sequence[str] | None = None,
    axes: str | None = None,
    across: str | None = None,
    data_range: float | None = None,
    defects: DefectMap = None,
    noise: Any = None,
    nodata: float | None = None,
    ignore: ArrayLike | None = None,
    mosaic: bool | str | None = None,
    dtype: Any = None,
    progress: Progress = silent,
    threads: int | None = None,
    **options: Any,
) -> Image:
    """A cleaned copy of ``image``, with the same shape and type.

    Args:
        image: Grey, RGB or RGBA; any other shape needs ``axes``. Alpha and NaNs are kept.
            A Dask array gives a Dask array, and nothing is computed until that is.
            Likewise a stack from ``open_image`` is cleaned as it is written.
        method: A name in ``METHODS``. The default finds out what noise there is, and returns a
            clean image unchanged.
        sigma: The grain's deviation in the image's own values, if you know it.
        strength: Multiplies the noise, from 0 (change nothing) to 2. Try 0.7 if a result is
            too smooth.
        effort: ``fast``, ``normal`` or ``best``.
        also: Kinds of damage to remove first: ``"tracks"``, ``"stripes"`` or both. Without it,
            ``auto`` removes them only where other frames prove them to be damage.
        axes: A letter per axis: Y and X, S for colour samples, C for independent channels, any
            other for planes.
        across: The letters of the axes along which planes may serve each other; ``""`` cleans
            each plane alone. By default it is the one along which they are most alike, but never
            C, or the M, P and R of tiles and positions.
        data_range: The distance from black to white; by default it comes from the data.
        defects: A map of bad pixels to mend, as ``find_defects`` gives. By default
            ``auto`` and ``impulse`` search a stack for them; False stops that.
        noise: The noise, if it is known, in place of measuring it.
        nodata: The value that marks missing data, which is not measured, used or changed.
        ignore: A mask of further samples to treat so, in the shape of the image or of a plane.
            A masked array's own mask counts too, and is kept.
        mosaic: Whether the image is a Bayer mosaic; by default its look tells.
        dtype: ``"float32"`` for a result that is not rounded.
        progress: Called with the share done. Raise ``Cancelled`` in it to stop.
        threads: How many cores to use; all by default.
        options: The method's own settings, such as ``model`` or ``sigma_nl``.

    Time and memory grow in proportion to the number of samples.

    >>> import numpy as np
    >>> denoise(np.zeros((4, 6), np.uint16)).shape
    (4, 6)
    """
    known: dict[str, Any] = {"axes": axes, "across": across, "data_range": data_range}
    known |= {"defects": defects, "noise": noise, "nodata": nodata, "ignore": ignore}
    known |= {"mosaic": mosaic, "dtype": dtype}
    settings = {"sigma": sigma, "strength": strength, "effort": effort, "also": also, **options}
    if _is_lazy(image):
        from denoise_lib.pipeline.lazy import denoise_lazily

        return denoise_lazily(image, Declared(**known), method, threads, **settings)
    plan = Job(image, **known).plan(method, **settings)
    finish: Any = plan.stream if isinstance(image, Stack) else plan.run
    return finish(progress, threads)


def restore(
    image: ArrayLike,
    method: str = "auto",
    *,
    progress: Progress = silent,
    threads: int | None = None,
    **arguments: Any,
) -> Restoration:
    """Like ``denoise``, with the same arguments, and also say what was found, done and checked."""
    image = np.asanyarray(image.compute() if _is_lazy(image) else image)  # type: ignore[union-attr]
    declared, settings = Declared.split(arguments)
    plan = (job := Job(image, **declared)).plan(method, **settings)
    restored = plan.run(progress, threads, audit := Audit(plan, method))
    changed = changed_samples(image, restored)
    return Restoration(restored, job.noise, changed, plan.steps, audit.checks())


def estimate_noise(
    image: ArrayLike,
    *,
    axes: str | None = None,
    across: str | None = None,
    data_range: float | None = None,
    nodata: float | None = None,
    ignore: ArrayLike | None = None,
    mosaic: bool | str | None = None,
) -> Noise:
    """Find out whether ``image`` has impulses, grain, both or neither."""
    void: dict[str, Any] = {"nodata": nodata, "ignore": ignore}
    return Job(image, axes=axes, across=across, data_range=data_range, mosaic=mosaic, **void).noise


def find_defects(stack: ArrayLike, *, axes: str) -> Mask:
    """The pixels that are bad in every frame of a stack, to pass as ``defects``.

    The mask has the axes YX, with C before and S after them if the stack has several of those.
    """
    return Job(stack, axes=axes).defect_map()[0]


def _is_lazy(image: object) -> bool:
    return type(image).__module__.startswith("dask.array")
