"""Movies and volumes, as light shaped (planes, side, side, channels), and their exposure."""

from collections.abc import Sequence

import numpy as np
from PIL import Image as Pillow
from scipy import fft, ndimage

from denoise_lib.core.arrays import PEAK, Image, to_planes
from denoise_lib.gaussian.sequence.motion import CELL, warp
from denoise_lib.noise.detectors import Rng, Values
from denoise_lib.training.simulation import cameras, detectors
from denoise_lib.training.simulation.chance import cloud, log_uniform, pick
from denoise_lib.training.simulation.photographs import with_channels
from denoise_lib.training.simulation.specimens import sky
from denoise_lib.training.simulation.studio import Studio
from denoise_lib.training.simulation.truth import Exposure

SHARES = {
    1: {"clip": 7, "filmed": 11, "living": 37, "volume": 25, "sky": 20},
    3: {"clip": 33, "filmed": 45, "living": 15, "volume": 4, "sky": 3},
}
"""How often each kind of series is drawn, in grey and in colour."""

MARGIN = 8


def expose_series(studio: Studio, count: int, side: int, channels: int, rng: Rng) -> Exposure:
    """Up to ``count`` planes through one detector, laid one below another as a tall picture."""
    kind = pick(rng, {k: n for k, n in SHARES[channels].items() if studio.clips or k != "clip"})
    if kind == "sky":
        stars = sky(side + 2 * MARGIN, rng)[..., None] * rng.uniform(0.6, 1, channels)
        stars = _moved(stars, count, rng, log_uniform(rng, 0.01, 0.5) * (rng.random() < 0.4))
        stars = stars * log_uniform(rng, 0.3, 3) + _events(count, side, rng) * 10
        if rng.random() < 0.5:  # a bright sky, or one that was subtracted, has even noise
            sigma = log_uniform(rng, 2, 30)
            return detectors.add_even(_tall(stars + 10) * (sigma / PEAK), False, rng, sigma)
        background = log_uniform(rng, 3, 3000)
        return detectors.count(_tall(background + stars.clip(0) * background**0.5), False, rng)
    if kind in ("clip", "filmed"):
        light = (
            _clip(studio.clips[int(rng.integers(len(studio.clips)))], count, side, rng)
            if kind == "clip"
            else _filmed(studio, count, side, channels, rng)
        )
        light = light + _events(len(light), side, rng) * (rng.random() < 0.25)
        levels = with_channels(_tall(PEAK * _flickering(light, rng, 0.15)).clip(0, PEAK), channels)
        noise = pick(rng, {"white": 14, "processed": 1 + channels, "phone": channels - 1, "": 2})
        if noise == "phone":
            return cameras.develop(levels, channels, rng)
        if noise:
            return (cameras.add_white if noise == "white" else cameras.process)(levels, rng)
        return detectors.count(detectors.lit(levels / PEAK, True, rng), True, rng)
    if kind == "volume":
        light = _volume(count, side, rng)[..., None] * rng.uniform(0.3, 1, channels)
    else:
        light = _living(studio, count, side, channels, rng)
    if rng.random() < 0.2:  # the detector's own fixed pattern, which is not removed
        light = light * rng.normal(1, log_uniform(rng, 0.005, 0.06), (side, side, 1))
    light = _tall(_flickering(light, rng, 0.5 if kind == "living" else 0.15)).clip(0)
    noise = pick(rng, {"even": 12 if kind == "volume" else 3, "counted": 9, "scanned": 2.5})
    if noise == "even":
        return detectors.add_even(light, kind == "volume", rng)
    if noise == "scanned":
        return detectors.scan(light, rng)
    return detectors.count(detectors.lit(light, False, rng), False, rng)


def _tall(light: Values) -> Values:
    return light.reshape(-1, *light.shape[2:]).astype(np.float64)


def _flickering(light: Values, rng: Rng, chance: float) -> Values:
    if rng.random() > chance:
        return light
    bleaching = np.arange(len(light)) * rng.normal(0, 0.012)
    gains = np.exp(rng.normal(0, log_uniform(rng, 0.005, 0.08), len(light)) - bleaching)
    return light * gains[:, None, None, None]


def _clip(frames: Sequence[Image], count: int, side: int, rng: Rng) -> Values:
    """Real video, reduced so far that its own compression does not show."""
    height, width = frames[0].shape[:2]
    source = min(round(side * rng.uniform(2, 4.2)), height, width)
    top, left = (rng.integers(length - source + 1) for length in (height, width))
    first, how = int(rng.integers(max(len(frames) - count, 0) + 1)), Pillow.Resampling
    method = pick(rng, {how.LANCZOS: 2, how.BOX: 1})
    crops = (Pillow.fromarray(f[top : top + source, left : left + source]) for f in frames[first:])
    light = np.array([crop.convert("RGB").resize((side, side), method) for crop in crops])[:count]
    light = np.rot90(light[:: pick(rng, {1: 1, -1: 1})], int(rng.integers(4)), (1, 2)) / PEAK
    return light[..., rng.permutation(3)] ** log_uniform(rng, 0.7, 1.4)


def _filmed(studio: Studio, count: int, side: int, channels: int, rng: Rng) -> Values:
    """A picture under a moving camera, perhaps with a shape that moves in front of it.

    Most are drawn at twice the size and then binned, which gives them a camera's aliasing.
    """
    fine = pick(rng, {2: 3, 1: 1})
    wide = fine * side + 2 * MARGIN
    speed = fine * log_uniform(rng, 0.1, 3) * (rng.random() < 0.92)

    def layer() -> Values:
        if fine == 1 or rng.random() < 0.15:
            return cameras.picture(studio.photographs, wide, channels, rng) / PEAK
        return with_channels(studio.photographs.busiest(wide, rng, 0.99, 2), channels) / PEAK

    light = _moved(layer(), count, rng, speed)
    if rng.random() < 0.55:
        edge = cloud(wide, rng, fine * log_uniform(rng, 10, 70), 3) - rng.uniform(0, 1.2)
        front = np.dstack([layer(), (edge * log_uniform(rng, 5, 60)).clip(0, 1)])
        moved = _moved(front, count, rng, fine * log_uniform(rng, 0.3, 7))
        light += moved[..., -1:].clip(0, 1) * (moved[..., :-1] - light)
    if fine == 2:
        light = light[:, ::2] + light[:, 1::2]
        light = (light[:, :, ::2] + light[:, :, 1::2]) / 4
    if rng.random() < 0.06:  # a scene cut
        cut = rng.integers(count)
        light[cut:] = np.rot90(light[cut:], 1, (1, 2)).copy()
    return light


def _living(studio: Studio, count: int, side: int, channels: int, rng: Rng) -> Values:
    """Specimens that stand, drift or creep, and fade in and out as with focus or wavelength."""
    light = np.zeros((count, side, side, channels))
    changes = rng.random() < 0.3
    for _ in range(rng.integers(2, 4) if changes else 1):
        layer, _ = detectors.scene(studio.photographs, side + 2 * MARGIN, channels, rng)
        speed = log_uniform(rng, 0.03, 2.5) * (rng.random() < 0.3)
        moved = _moved(layer, count, rng, speed)
        if changes:
            span = log_uniform(rng, 1.5, 30)
            away = (np.arange(count) - rng.uniform(-span / 2, count + span / 2)) / span
            near = 1 / (1 + away[:, None, None, None] ** 2)
            haze = ndimage.uniform_filter(moved, rng.integers(3, 12), axes=(1, 2))
            moved = near * moved + (1 - near) * haze * rng.random()
        light += moved
    light /= max(np.quantile(light[:, ::4, ::4], 0.998), 1e-9)
    return light * pick(rng, {1.0: 8, 0.03: 1}) + _events(count, side, rng)


def _moved(picture: Values, count: int, rng: Rng, speed: float) -> Values:
    """``picture`` less its margin, shifted, shaken and bent by about ``speed`` pixels a plane."""
    inner = np.s_[MARGIN:-MARGIN]
    still = picture[inner, inner]
    if not speed:
        return np.array([still] * count)
    planes, cells = to_planes(picture), -(-len(picture) // CELL)
    places = np.mgrid[-1 : 1 : cells * 1j, -1 : 1 : cells * 1j]
    field = rng.normal(0, 0.7, (2, 1, 1)) + np.tensordot(rng.normal(0, 0.15, (2, 2)), places, 1)
    size, bend = cells * log_uniform(rng, 0.1, 0.6), log_uniform(rng, 0.01, 0.3)
    field += [cloud(cells, rng, size, 5) * bend for _ in range(2)]
    times = np.arange(count) - count / 2
    times = times * (1 + rng.normal(0, 0.03) * times)
    shakes = rng.normal(0, log_uniform(rng, 0.02, 0.8), (count, 2, 1, 1))
    flows = (speed * (times[:, None, None, None] * field + shakes)).astype(np.float32)
    moved = np.moveaxis(np.array([warp(planes, flow, inner, inner) for flow in flows]), 1, -1)
    return np.where(np.isnan(moved), still, moved)


def _events(count: int, side: int, rng: Rng) -> Values:
    """In about half of the series: flashes, cells that fire and fade, or spots that wander."""
    light = np.zeros((count, side, side))
    for _ in range(pick(rng, {0: 5, 1: 4, 2: 1.5})):
        kind, spots = pick(rng, {"flash": 2, "cell": 2, "walker": 1}), int(log_uniform(rng, 2, 40))
        width = log_uniform(rng, *((2, 7) if kind == "cell" else (0.8, 2.5)))
        widths = width * np.exp(rng.normal(0, 0.15, (spots, 1)))
        places = rng.uniform(0, side, (2, 1, spots))
        heights = np.exp(rng.normal(0, 0.6, (count, spots)))
        if kind == "walker":
            steps = rng.normal(size=(2, count, spots)) * rng.random()
            steps += rng.normal(size=(2, 1, spots)) * rng.random()
            places, heights[:] = places + steps.cumsum(1) * log_uniform(rng, 0.2, 4), heights[0]
        else:
            heights *= rng.random((count, spots)) < log_uniform(rng, 0.03, 0.3)
            heights[0] += rng.random(spots) * (kind == "cell") * (rng.random(spots) < 0.4)
            decay = np.exp(-1 / log_uniform(rng, *((1.5, 30) if kind == "cell" else (0.05, 1.5))))
            for plane in range(1, count):
                heights[plane] += decay * heights[plane - 1]
        distances = (np.arange(side) - places[..., None]) / widths
        rows, columns = np.exp(-0.5 * distances.clip(-9, 9) ** 2)
        if kind == "cell":  # from a disc with a sharp edge to a soft one
            blobs, hardness = rows[0, :, :, None] * columns[0, :, None], log_uniform(rng, 0.5, 20)
            edge = 0.6 * (rng.random() < 0.6)
            shapes = ((blobs - edge) * hardness + edge).clip(0, 1) if edge else blobs
            drawn = np.tensordot(heights, shapes, 1)
        else:
            drawn = (rows * heights[..., None]).swapaxes(1, 2) @ columns
        light += drawn * log_uniform(rng, 0.04, 1.2)
    return light[..., None]


def _volume(count: int, side: int, rng: Rng) -> Values:
    """Slices through folded layers of tissue, or through tubes, sheets and blobs."""
    step, size = log_uniform(rng, 0.4, 2.2), log_uniform(rng, 6, 40)
    squared = np.add.outer(fft.fftfreq(side) ** 2, fft.rfftfreq(side) ** 2)

    def field(size: float, steepness: float) -> Values:
        """Each wave draws its frequency in depth: on a grid of a few slices, most would have 0."""
        spread, freedom = 1 + squared * (2 * size) ** 2, 2 * steepness - 1
        along = rng.standard_t(freedom, spread.shape) * np.sqrt(spread / freedom) / (2 * size)
        waves = np.empty((count, *spread.shape), np.complex64)
        waves[0] = rng.standard_normal((*spread.shape, 2)) @ [1, 1j] * spread ** (-freedom / 4)
        waves[1:] = np.exp(2j * np.pi * step * along)
        values = fft.irfft2(waves.cumprod(axis=0), (side, side))
        return (values - values.mean()) / values.std()

    shape, fine = field(size, rng.uniform(3.5, 8)), field(size / rng.uniform(1, 4), 3)
    kind = pick(rng, {"layers": 6, "tubes": 1.5, "sheets": 1, "blobs": 1.5})
    if kind == "layers":
        if rng.random() < 0.6:  # folded, so that they lie on both sides of thin clefts
            shape = np.abs(field(size * 1.5, rng.uniform(4, 7))) * rng.uniform(2, 5) - 1.3
        edges = np.sort(rng.normal(0, 0.9, rng.integers(2, 7)))
        knots = np.sort((edges[:, None] + np.array([-1, 1]) * log_uniform(rng, 0.05, 0.6)).ravel())
        tones = rng.random(len(edges) + 1)
        tones = np.sort(tones) if rng.random() < 0.5 else tones
        light = np.interp(shape, knots, tones.repeat(2)[1:-1]) * log_uniform(rng, 0.35, 1)
    elif kind == "blobs":
        light = ((shape - rng.uniform(0.3, 2)) * log_uniform(rng, 0.6, 8)).clip(0, 1)
    else:
        squares = shape**2 + (field(size, 6) ** 2 if kind == "tubes" else 0)
        light = np.exp(-np.minimum(squares * log_uniform(rng, 3, 40), 30))
    light = light * np.exp(fine * log_uniform(rng, 0.02, 0.2))
    blur = rng.uniform(0.3, 0.9 if kind == "layers" else 2)
    return ndimage.gaussian_filter(light, (blur * log_uniform(rng, 0.7, 2) / step, blur, blur))
