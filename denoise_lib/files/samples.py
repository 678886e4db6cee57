"""The pictures that scikit-image bundles, which need no network."""

import skimage.data

from denoise_lib.core.arrays import Image
from denoise_lib.core.errors import InputError

TRAINING_SAMPLES = ("astronaut", "coffee", "retina", "immunohistochemistry")
"""Shipped models may have seen these, so they are never scored."""

COLOUR_SAMPLES = ("chelsea", "rocket", "motorcycle", "hubble_deep_field")
GREY_SAMPLES = ("camera", "coins", "brick", "grass", "gravel", "moon", "cell", "page", "text")
SAMPLES = COLOUR_SAMPLES + GREY_SAMPLES + TRAINING_SAMPLES


def sample(name: str = "chelsea", size: int | None = None) -> Image:
    """One of the pictures that scikit-image bundles.

    Parameters
    ----------
    name : str, optional
        In colour: chelsea, rocket, motorcycle or hubble_deep_field. In grey: camera, coins, brick,
        grass, gravel, moon, cell, page or text. Shipped models were trained on the others, so do
        not score them on those: astronaut, coffee, retina and immunohistochemistry.
    size : int, optional
        Only the central square, of at most this many pixels a side.

    Returns
    -------
    picture : ndarray of uint8

    Examples
    --------
    >>> sample("camera", 64).shape
    (64, 64)
    """
    if name not in SAMPLES:
        raise InputError(f"There is no sample {name!r}. Choose from: {', '.join(SAMPLES)}.")
    if name == "motorcycle":
        picture = skimage.data.stereo_motorcycle()[0]
    else:
        picture = getattr(skimage.data, name)()
    return picture if size is None else central_square(picture, size)


def central_square(picture: Image, size: int) -> Image:
    """A copy of the middle of ``picture``, at most ``size`` pixels a side."""
    top, left = (max((length - size) // 2, 0) for length in picture.shape[:2])
    return picture[top : top + size, left : left + size].copy()
