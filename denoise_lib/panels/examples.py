"""Noisy files to try the Denoise dashboard on, made from bundled pictures."""

import numpy as np

from denoise_lib.core.arrays import Image
from denoise_lib.files.images import ImageFile, decode_image, encode_image
from denoise_lib.files.samples import sample
from denoise_lib.noise.models import GaussianNoise, ImpulseNoise, add_noise
from denoise_lib.pipeline.viewer.planes import open_file
from denoise_lib.pipeline.viewer.preview import OpenImage

EXAMPLES = {
    "Photo with impulses": "motorcycle.png",
    "Photo with grain": "cat.png",
    "Photo with both": "rocket.png",
    "16-bit, with grain": "cell.tif",
    "Movie, with grain": "movie.tif",
}


def open_example(name: str) -> OpenImage:
    """One of the values of ``EXAMPLES``, as if it had been uploaded."""
    file = ImageFile(_pixels(name), axes="TYX" * (name == "movie.tif"))
    return open_file(name, decode_image(encode_image(file, name), name))


def _pixels(name: str) -> Image:
    impulses, grain = ImpulseNoise("uniform", 0.1), GaussianNoise(15, clip=True)
    match name:
        case "motorcycle.png":
            return add_noise(sample("motorcycle"), impulses, rng=0)
        case "cat.png":
            return add_noise(sample("chelsea"), grain, rng=0)
        case "rocket.png":
            return add_noise(sample("rocket"), [grain, impulses], rng=0)
        case "movie.tif":
            pan = [sample("camera")[60:252, 140 + 2 * n : 396 + 2 * n] for n in range(16)]
            return add_noise(np.array(pan), GaussianNoise(30, clip=True), rng=0, axes="TYX")
        case _:
            counts = 400 + 12 * sample("cell").astype(np.uint16)
            return add_noise(counts, GaussianNoise(120, clip=True), rng=0)
