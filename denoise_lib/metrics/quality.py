"""How close a picture is to its clean original (impulse paper, section 3.2)."""

import math
from collections.abc import Iterator
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import PEAK, Image, Planes, as_image
from denoise_lib.core.axes import Layout, pictures, resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.core.ranges import Scale, extremes, required_range
from denoise_lib.metrics.fsim import FeatureSimilarity, feature_similarity
from denoise_lib.metrics.ssim import WINDOW, ssim_map

METRICS = ("psnr", "mae", "ssim", "fsim")

SCALE_GAP = 16
"""No noise and no filter moves an image's brightest value by this factor; a change of type does."""


class Score:
    """The four metrics of a pair of images, each computed on first use. Made by ``score``."""

    def __init__(self, clean: Image, other: Image, data_range: float) -> None:
        """Both images are shaped (*planes, height, width, colours)."""
        self._clean, self._other = clean, other
        self.data_range = data_range

    @property
    def psnr(self) -> float:
        """Peak signal-to-noise ratio in dB (eqs. 1 and 2); infinite for equal images."""
        squared, _ = self._mean_errors
        return -10 * math.log10(squared) if squared else math.inf

    @property
    def mae(self) -> float:
        """Mean absolute error (eq. 3), on the 0–255 scale whatever the image's range."""
        _, absolute = self._mean_errors
        return PEAK * absolute

    @cached_property
    def ssim(self) -> float:
        """Structural similarity (eq. 4), with scikit-image's default window and constants."""
        total, count = 0.0, 0
        for clean, other in self._levels("SSIM"):
            for similarity in map(ssim_map, clean, other):
                known = np.isfinite(similarity)
                total += float(similarity.sum(where=known, dtype=np.float64))
                count += int(known.sum())
        if not count:
            raise InputError(
                f"SSIM needs a {WINDOW}×{WINDOW} window free of NaNs. Use PSNR or MAE."
            )
        return total / count

    @property
    def fsim(self) -> float:
        """Feature similarity: FSIMc for colour, FSIM for grey."""
        return fmean(each.with_colour for each in self._features)

    @property
    def fsim_luminance(self) -> float:
        """Feature similarity of the luminance alone."""
        return fmean(each.luminance for each in self._features)

    def __repr__(self) -> str:
        shown = []
        for name in METRICS:
            try:
                shown.append(f"{name}={getattr(self, name):.4f}")
            except InputError:
                shown.append(f"{name}=undefined")
        return f"Score({', '.join(shown)})"

    @cached_property
    def _mean_errors(self) -> tuple[float, float]:
        """The mean squared and the mean absolute error, as shares of the range."""
        squared, absolute, count = 0.0, 0.0, 0
        for clean, other in zip(pictures(self._clean), pictures(self._other), strict=True):
            known = np.isfinite(clean)
            error = np.subtract(clean, other, dtype=float, where=known, out=np.zeros(clean.shape))
            error /= self.data_range
            absolute += float(np.abs(error, out=error).sum())
            squared += float(np.square(error, out=error).sum())
            count += int(np.count_nonzero(known))
        return squared / count, absolute / count

    @cached_property
    def _features(self) -> list[FeatureSimilarity]:
        if not np.isfinite(self._clean).all():
            raise InputError("FSIM is not defined for an image with NaNs. Use PSNR, MAE or SSIM.")
        return [feature_similarity(clean, other) for clean, other in self._levels("FSIM")]

    def _levels(self, metric: str) -> Iterator[tuple[Planes, Planes]]:
        height, width = self._clean.shape[-3:-1]
        if min(height, width) < WINDOW:
            raise InputError(
                f"{metric} needs at least {WINDOW}×{WINDOW} pixels, and this image has "
                f"{width}×{height}. Use PSNR or MAE."
            )
        scale = Scale(0.0, self.data_range / PEAK)
        for clean, other in zip(pictures(self._clean), pictures(self._other), strict=True):
            yield scale.to_levels(clean), scale.to_levels(other)


def score(
    clean: ArrayLike, other: ArrayLike, data_range: float | None = None, axes: str | None = None
) -> Score:
    """Compare an image with its clean original, by the four metrics of [1]_.

    Parameters
    ----------
    clean : array_like
        The reference. Its NaNs mark samples that have no truth, and are left out.
    other : array_like
        An image of the same shape, on the same scale. It is not clipped. NaNs of its own are an
        error, so that a filter cannot hide its failures.
    data_range : float, optional
        The distance from black to white. It is 255 for a uint8 reference and 1 for floats within
        0–1; anything else has to state it.
    axes : str, optional
        As for ``denoise``. Alpha is left out. Over a stack, PSNR and MAE pool the errors, and
        SSIM and FSIM are the means of the pictures'.

    Returns
    -------
    score : Score
        Each attribute is computed on first use: ``psnr`` in dB; ``mae``, always on the 0–255
        scale; ``ssim``; ``fsim``, which is FSIMc for colour; and ``fsim_luminance``.

    Notes
    -----
    SSIM agrees with scikit-image's defaults to 10⁻⁶, and FSIM with piq 0.8.0 to 10⁻⁴. Both need
    7×7 pixels, and FSIM takes no NaNs. The phase congruency of a flat image is 0/0, which counts
    as 1 here; piq's FSIM then depends on rounding.

    References
    ----------
    .. [1] Fajardo-Delgado and others, Genetic Programming to Remove Impulse Noise in Color Images,
       Applied Sciences 14(1), 126, 2024, section 3.2. :DOI:`10.3390/app14010126`

    Examples
    --------
    >>> grey = np.full((8, 8), 100, np.uint8)
    >>> round(score(grey, grey + 5).psnr, 2), round(score(grey / 255, (grey + 5) / 255).mae, 2)
    (34.15, 5.0)
    """
    clean, other = as_image(clean), as_image(other)
    if clean.shape != other.shape:
        raise InputError(f"The images must have one shape, not {clean.shape} and {other.shape}.")
    layout = Layout(resolve_axes(clean.shape, axes))
    # Copies, since the metrics are computed later and the caller may reuse the arrays.
    clean, other = layout.channels(clean).copy(), layout.channels(other).copy()
    known = np.isfinite(clean)
    if not known.any():
        raise InputError("The clean image is all NaNs, so there is nothing to compare with.")
    if lost := np.count_nonzero(known & ~np.isfinite(other)):
        raise InputError(
            f"The second image has {lost} NaNs or infinities where the clean one has values. "
            "Fill them in, or set the same samples of the clean image to NaN to leave them out."
        )
    span = required_range(clean, data_range)
    if data_range is None:
        _check_same_scale(clean, other, span)
    return Score(clean, other, span)


def _check_same_scale(clean: Image, other: Image, span: float) -> None:
    """Catch a 0–1 image set against a 0–255 one, or 16 bits against 8."""
    (_, top), (_, other_top) = extremes(clean), extremes(other)
    larger = other_top > (1 if other.dtype.kind in "iu" and span == 1 else SCALE_GAP * span)
    smaller = span == PEAK and other.dtype.kind in "bf" and 0 < other_top < min(top / SCALE_GAP, 2)
    if larger or smaller:
        raise InputError(
            f"The images seem to be on different scales: the clean one ({clean.dtype}) reaches "
            f"{top:g} and the other ({other.dtype}) {other_top:g}. Convert one of them, or pass "
            "data_range if they do share a scale."
        )
