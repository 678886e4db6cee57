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
    """Remove the noise from a picture or a stack.

    Parameters
    ----------
    image : array_like
        Grey, RGB or RGBA; any other shape needs ``axes``. Alpha and NaNs are kept. A Dask array
        gives a Dask array, and nothing is computed until that is. Likewise a stack from
        ``open_image`` is cleaned as it is written.
    method : str, optional
        A name in ``METHODS``. The default measures the noise, and changes nothing if it finds none.
    sigma : float, optional
        The standard deviation of white Gaussian noise, in the image's own values, if you know it.
    strength : float, optional
        Multiplies the noise, from 0 (change nothing) to 2. Try 0.7 if a result is too smooth.
    effort : {"fast", "normal", "best"}, optional
        How much time to spend on Gaussian and Poisson noise.
    also : str or sequence of str, optional
        Kinds of damage to remove first: ``"tracks"``, ``"stripes"`` or both. Without it, ``auto``
        removes them only where other frames prove them to be damage.
    axes : str, optional
        A letter for each axis: Y and X, S for colour samples, C for independent channels, and any
        other for planes.
    across : str, optional
        The letters of the axes along which planes may serve each other; ``""`` cleans each plane
        alone. By default it is the one along which they are most alike, but never C, or the M, P
        and R of tiles and positions.
    data_range : float, optional
        The distance from black to white; by default it comes from the data.
    defects : array_like or False, optional
        A map of bad pixels to mend, as ``find_defects`` gives. By default ``auto`` and ``impulse``
        search a stack for them; False stops that.
    noise : Noise or PhotonNoise, optional
        The noise, if it is known, in place of measuring it.
    nodata : float, optional
        The value that marks missing data, which is not measured, used or changed.
    ignore : array_like, optional
        A mask of further values to treat so, in the shape of the image or of a plane. A masked
        array's own mask counts too, and is kept.
    mosaic : bool, optional
        Whether the image is a Bayer mosaic; by default its look tells.
    dtype : {"float32"}, optional
        For a result that is not rounded. By default it has the image's own type.
    progress : callable, optional
        Called with the share done. Raise ``Cancelled`` in it to stop.
    threads : int, optional
        How many cores to use; all by default.
    **options
        The method's own settings, such as ``model`` or ``sigma_nl``. A misspelt one is an error.

    Returns
    -------
    cleaned : ndarray
        A new array of the same shape.

    See Also
    --------
    restore : Also gives the diagnosis and the checks.

    Notes
    -----
    Time and memory grow in proportion to the number of values. The default method builds on [1]_
    for impulses, and on [2]_ for Gaussian and Poisson noise.

    References
    ----------
    .. [1] Fajardo-Delgado and others, Genetic Programming to Remove Impulse Noise in Color Images,
       Applied Sciences 14(1), 126, 2024. :DOI:`10.3390/app14010126`
    .. [2] Oh, Bayesian ensemble learning for image denoising, 2013. :arXiv:`1308.1374`

    Examples
    --------
    >>> import denoise_lib as dl
    >>> truth = dl.sample("camera", 128)
    >>> noisy = dl.add_noise(truth, dl.GaussianNoise(20, clip=True), rng=0)
    >>> dl.score(truth, denoise(noisy)).psnr > dl.score(truth, noisy).psnr + 5
    True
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
    """Remove the noise as ``denoise`` does, and say what was found, done and checked.

    Parameters
    ----------
    image, method, progress, threads, **arguments
        As for ``denoise``. A Dask array or a stack on disk is loaded whole.

    Returns
    -------
    result : Restoration
        With the cleaned ``image``; the diagnosis, ``noise``; ``changed``, a mask of the values that
        differ; the ``steps``, each with a ``title`` and an ``explanation``; and the ``checks``,
        with ``passed``, ``light_change``, ``mean_change``, ``structure`` and a ``summary``.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> noisy = dl.add_noise(dl.sample("chelsea", 128), dl.ImpulseNoise("uniform", 0.1), rng=0)
    >>> print(f"{restore(noisy, 'impulse').changed.mean():.1f}")
    0.1
    """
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
    """Measure an image's impulses and its Gaussian, Poisson and read noise.

    Parameters
    ----------
    image, axes, across, data_range, nodata, ignore, mosaic
        As for ``denoise``.

    Returns
    -------
    noise : Noise
        The diagnosis. Its ``summary`` says if it is in doubt, or could not measure.

    Notes
    -----
    In one picture, fine random texture may be read as noise.

    Examples
    --------
    >>> import denoise_lib as dl
    >>> noisy = dl.add_noise(dl.sample("camera", 256), dl.GaussianNoise(20), rng=0)
    >>> 18 < estimate_noise(noisy).sigma < 22
    True
    """
    void: dict[str, Any] = {"nodata": nodata, "ignore": ignore}
    return Job(image, axes=axes, across=across, data_range=data_range, mosaic=mosaic, **void).noise


def find_defects(stack: ArrayLike, *, axes: str) -> Mask:
    """Find the hot, dead and stuck pixels that are bad in every frame of a stack.

    Parameters
    ----------
    stack : array_like
        Three frames or more from one sensor. Dark frames serve best.
    axes : str
        As for ``denoise``, such as ``"TYX"``.

    Returns
    -------
    bad : ndarray of bool
        To pass as ``defects``. It has the axes YX, with C before and S after them if the stack has
        several of those.

    Examples
    --------
    >>> darks = np.random.default_rng(0).poisson(100, (5, 64, 64))
    >>> darks[:, 10, 20] = 4000
    >>> np.argwhere(find_defects(darks, axes="TYX")).tolist()
    [[10, 20]]
    """
    return Job(stack, axes=axes).defect_map()[0]


def _is_lazy(image: object) -> bool:
    return type(image).__module__.startswith("dask.array")
