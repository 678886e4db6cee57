"""Drawn specimens and skies, as the light that reaches a detector."""

import numpy as np
from scipy import ndimage

from denoise_lib.noise.detectors import Rng, Values
from denoise_lib.training.simulation.chance import cloud, log_uniform, pick


def specimen(side: int, rng: Rng) -> Values:
    """One to three kinds of structure, through a lens, over their own out-of-focus haze.

    Its bright parts are about 1, and it has no background.
    """
    kinds = {_filaments: 3, _worms: 2, _nuclei: 2.5, _membranes: 1, _tissue: 3, _puncta: 1.5}
    light = np.zeros((side, side))
    for layer in range(pick(rng, {1: 5, 2: 4, 3: 1.5})):
        drawn = pick(rng, kinds)(side, rng)
        light += drawn / _bright(drawn) * (log_uniform(rng, 0.1, 1) if layer else 1)
    if rng.random() < 0.5:  # the cells end somewhere
        edge = cloud(side, rng, log_uniform(rng, 25, 120), 3) + rng.normal(0.4, 0.6)
        light *= (edge * log_uniform(rng, 1, 30)).clip(0.003, 1)
    light *= np.exp(cloud(side, rng, 40, 3) * rng.uniform(0, 0.6))
    light = ndimage.gaussian_filter(light, log_uniform(rng, 0.6, 2.8))
    if rng.random() < 0.75:
        width = int(log_uniform(rng, 5, 30))
        haze = ndimage.uniform_filter(ndimage.uniform_filter(light, width), width)
        light += haze * log_uniform(rng, 0.1, 2.5)
    return np.maximum(light, 0) / _bright(light)


def sky(side: int, rng: Rng) -> Values:
    """Stars, beads or diffraction spots, from sharp to wide and from lone to crowded.

    The faintest peak at about 1.
    """
    count = max(round(side**2 * log_uniform(rng, 3e-4, 3e-2)), 2)
    places = rng.uniform(0, side, (2, count))
    peaks = log_uniform(rng, 3, 300) ** rng.random(count) ** rng.uniform(1, 3)
    if rng.random() < 0.3:  # a lattice, which may well share JPEG's pitch
        pitch = pick(
            rng, {8.0 * rng.integers(1, 4): 2, rng.integers(7, 24) + 0.0: 1, rng.uniform(7, 24): 1}
        )
        places = np.mgrid[rng.integers(7) : side : pitch, rng.integers(7) : side : pitch].reshape(
            2, -1
        )
        peaks = peaks.max() * np.exp(rng.normal(0, rng.random() ** 3, places.shape[1]))
    width = 0.95 * 5.2 ** rng.random() ** 1.3 / 2.355 * np.exp(rng.normal(0, 0.06, (2, 1, 1)))
    offsets = (np.arange(side) - places[..., None]).astype(np.float32)
    rows, columns = np.exp(-0.5 * np.minimum(offsets / width, 9).clip(-9) ** 2, dtype=np.float32)
    light = ((rows.T * peaks.astype(np.float32)) @ columns).astype(np.float64)
    if rng.random() < 0.5:  # the wings of the stars
        light += ndimage.gaussian_filter(light, 2.5 * width.mean()) * rng.uniform(0.05, 0.4)
    if rng.random() < 0.4:  # a nebula or a galaxy
        light += np.exp(cloud(side, rng, log_uniform(rng, 15, 80), 2.3)) * log_uniform(rng, 0.05, 1)
    return light


def _bright(light: Values) -> float:
    return float(max(np.quantile(light[::2, ::2], 0.998), 0.2 * light.max(), 1e-9))


def _splat(side: int, places: np.ndarray, amounts: Values) -> Values:
    """Share each amount between the four pixels around its place, a complex number."""
    y, x = places.imag.ravel() % (side + 16), places.real.ravel() % (side + 16)
    top, left, wide = y.astype(int), x.astype(int), side + 18
    total = np.zeros(wide * wide)
    for down, rows in enumerate((1 - (y - top), y - top)):
        for right, columns in enumerate((1 - (x - left), x - left)):
            weights = amounts.ravel() * rows * columns
            total += np.bincount((top + down) * wide + left + right, weights, wide * wide)
    return total.reshape(wide, wide)[1 : side + 1, 1 : side + 1]


def _curves(side: int, rng: Rng, count: int, length: int, bend: float, order: float) -> Values:
    """``order`` is how far their directions spread, in radians."""
    starts = rng.uniform(0, side + 16, (count, 2)) @ [1, 1j]
    turns = rng.normal(0, bend, (count, length)) + rng.normal(0, bend / 6, (count, 1))
    angles = rng.uniform(0, np.pi) + rng.normal(0, order, (count, 1)) + turns.cumsum(axis=1)
    along = np.arange(length) / (length * rng.uniform(0.3, 1, (count, 1)))
    taper = (4 * along * (1 - along)).clip(0) ** rng.uniform(0.1, 0.7)
    amounts = taper * np.exp(rng.normal(0, rng.uniform(0.2, 0.9), (count, 1)))
    return _splat(side, starts[:, None] + np.exp(1j * angles).cumsum(axis=1), amounts)


def _filaments(side: int, rng: Rng) -> Values:
    """Actin, microtubules and dendrites."""
    light = np.zeros((side, side))
    for _ in range(rng.integers(1, 4)):
        length = int(log_uniform(rng, 40, 200))
        count = max(round(side**2 / length * log_uniform(rng, 0.01, 0.35)), 1)
        drawn = _curves(
            side, rng, count, length, log_uniform(rng, 0.004, 0.08), log_uniform(rng, 0.06, 2)
        )
        light += ndimage.gaussian_filter(drawn, rng.choice([0, 0, 0.8, 1.6]))
    light += light.mean() * rng.uniform(0, 2)
    return light * np.exp(cloud(side, rng, log_uniform(rng, 2, 12)) * rng.uniform(0, 0.35))


def _worms(side: int, rng: Rng) -> Values:
    """Mitochondria and bacteria."""
    length = int(log_uniform(rng, 6, 40))
    count = max(round(side**2 / length * log_uniform(rng, 0.02, 0.3)), 1)
    light = _curves(side, rng, count, length, log_uniform(rng, 0.08, 0.4), log_uniform(rng, 0.4, 3))
    light = ndimage.gaussian_filter(light, rng.uniform(0, 1.3))
    crowding = cloud(side, rng, 25, 3) * rng.uniform(0, 1) + cloud(side, rng, 2) * 0.25
    return light * np.exp(crowding)


def _distances(side: int, rng: Rng, count: int) -> tuple[Values, np.ndarray]:
    """From each pixel of a warped picture to the nearest of some seeds, and which that is."""
    seeds = np.ones((side, side), bool)
    seeds[*rng.integers(side, size=(2, count))] = False
    nearest = ndimage.distance_transform_edt(
        seeds, (1, log_uniform(rng, 0.6, 1.6)), return_indices=True
    )
    return nearest[0], nearest[1][0] * side + nearest[1][1]


def _nuclei(side: int, rng: Rng) -> Values:
    """Nuclei and cell bodies: filled, mottled, and sometimes rings."""
    radius = log_uniform(rng, 3, 40)
    count = max(round(side**2 / radius**2 * log_uniform(rng, 0.015, 0.3)), 1)
    distance, owner = _distances(side, rng, count)
    sizes, brightness = np.exp(rng.normal(0, (0.2, 0.4), (side * side, 2)))[owner].transpose(
        2, 0, 1
    )
    depth = sizes * radius * (1 + 0.1 * cloud(side, rng, radius, 4)) - distance
    body = (depth / log_uniform(rng, 0.7, 1 + radius / 2)).clip(0, 1)
    if rng.random() < 0.3:
        body *= 1 - rng.uniform(0.4, 1) * (depth / radius * 3 - 0.6).clip(0, 1)
    mottle = cloud(side, rng, log_uniform(rng, 1.5, 8), rng.uniform(1.5, 3))
    foci = np.maximum(cloud(side, rng, log_uniform(rng, 2, 6), 5) - 1.3, 0) * rng.uniform(-0.4, 1.5)
    return body * brightness * np.exp(mottle * rng.uniform(0.02, 0.35)) * np.maximum(1 + foci, 0)


def _membranes(side: int, rng: Rng) -> Values:
    """The walls between packed cells."""
    size = log_uniform(rng, 8, 50)
    _, owner = _distances(side, rng, max(round(side**2 / size**2), 3))
    walls = (owner != np.roll(owner, 1, 0)) | (owner != np.roll(owner, 1, 1))
    inside = rng.random(side * side)[owner] * rng.uniform(0, 0.4)
    return (walls + inside) * np.exp(cloud(side, rng, size / 3) * rng.uniform(0.1, 0.6))


def _tissue(side: int, rng: Rng) -> Values:
    """Neuropil, vessels and sections: a random field, bent in one of three ways."""
    size, stretch = log_uniform(rng, 3, 40), log_uniform(rng, 1, 5) ** rng.integers(2)
    field = cloud(side, rng, size, rng.uniform(1.3, 3.5), stretch)
    kind = rng.integers(3)
    if kind == 0:
        return np.exp(field * rng.uniform(0.15, 1))
    fine = np.exp(cloud(side, rng, size / 4) * rng.uniform(0, 0.5))
    if kind == 1:
        return fine * ((field + rng.normal(0, 0.7)) * log_uniform(rng, 0.5, 6)).clip(0.02, 1)
    return fine * np.exp(-((field * log_uniform(rng, 1.5, 6)) ** 2))


def _puncta(side: int, rng: Rng) -> Values:
    """Vesicles and synapses."""
    count = max(round(side**2 * log_uniform(rng, 5e-4, 3e-2)), 2)
    places = rng.uniform(0, side + 16, (count, 2)) @ [1, 1j]
    light = _splat(side, places, np.exp(rng.normal(0, 0.7, count)))
    return ndimage.gaussian_filter(light, log_uniform(rng, 0.3, 5))
