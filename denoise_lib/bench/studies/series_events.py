"""What averaging over time would lose: flashes, transients, and stars under the noise."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from denoise_lib.bench.measures import Outcome
from denoise_lib.bench.spots import Floats, points_of_light
from denoise_lib.bench.stacks import Stacks
from denoise_lib.bench.study import Part, Study
from denoise_lib.core.arrays import PEAK, Image
from denoise_lib.noise.models import GaussianNoise

SIGMA, SKY = 8.0, 80.0
GROUNDS = {"tissue": 2 * SIGMA, "flat": 0.0}
"""The deviation of the still structure behind the events."""

SPOT_WIDTH, CELL_WIDTH, DECAY, APERTURE = 3.0, 8.0, 10.0, 3.0
"""In pixels at half height; pixels; frames to 1/e; pixels of radius."""


class Events(NamedTuple):
    """Where and when each begins, and its light at that moment."""

    places: NDArray[np.intp]
    onsets: NDArray[np.intp]
    shapes: Floats


def _events(count: int, spacing: int, onsets: range, height: float, is_cell: bool) -> Events:
    """On a shaken grid, so that none overlap."""
    rng, across = np.random.default_rng(count), int(np.ceil(count**0.5))
    grid = np.indices((across, across)).reshape(2, -1).T[:count]
    places = grid * spacing + spacing // 2 + rng.integers(-1, 2, grid.shape)
    side, one = across * spacing, np.ones(1)
    if is_cell:
        shapes = [(CELL_WIDTH / 2 + 0.5 - _distances(side, at)).clip(0, 1) for at in places]
    else:
        shapes = [points_of_light(side, at[None], one, one * SPOT_WIDTH) for at in places]
    return Events(places, rng.choice(onsets, count), height * SIGMA * np.array(shapes))


def _distances(side: int, place: NDArray[np.intp]) -> Floats:
    return np.hypot(*(np.indices((side, side)) - place[:, None, None]))


flashes = cache(partial(_events, 50, 14, range(1, 11), 10, False))
cells = cache(partial(_events, 16, 20, range(4, 18), 5, True))
stars = cache(partial(_events, 64, 14, range(1), 1, False))


def _movies(events: Events, frames: int, decay: float) -> dict[str, Image]:
    since = np.arange(frames)[:, None] - events.onsets
    light = np.tensordot(np.exp(-since.clip(0) / decay) * (since >= 0), events.shapes, 1)
    ground = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=light.shape[1:]), 2)
    return {name: SKY + light + ground * (size / ground.std()) for name, size in GROUNDS.items()}


def flash_movies() -> dict[str, Image]:
    """Fifty spots, each lit for one frame."""
    return _movies(flashes(), 12, 1e-3)


def transient_movies() -> dict[str, Image]:
    """Sixteen cells that each fire once."""
    return _movies(cells(), 30, DECAY)


def star_movie() -> dict[str, Image]:
    """Twenty-four exposures of a still field."""
    return {"sky": _movies(stars(), 24, np.inf)["flat"]}


def _traces(outcome: Outcome, events: Events) -> Floats:
    """(events, frames): the result above the ground where each is brightest, over its height."""
    above = outcome.restored - outcome.clean[0]
    return np.array([above[:, s == s.max()].mean(axis=1) / s.max() for s in events.shapes])


def _at(outcome: Outcome, events: Events, later: int) -> float:
    traces = _traces(outcome, events)
    return 100 * float(traces[np.arange(len(traces)), events.onsets + later].mean())


def flash_height(outcome: Outcome) -> float:
    """In per cent of the truth."""
    return _at(outcome, flashes(), 0)


def flash_leak(outcome: Outcome) -> float:
    """In the next frame, in per cent of the flash's height."""
    return _at(outcome, flashes(), 1)


def transient_height(outcome: Outcome) -> float:
    """Of the cells' means in their first frame, in per cent of the truth."""
    return _at(outcome, cells(), 0)


def onset_error(outcome: Outcome) -> float:
    """The most frames by which a cell passes half its height early or late."""
    found = (_traces(outcome, cells()) > 0.5).argmax(axis=1)
    return float(np.abs(found - cells().onsets).max())


def star_light(outcome: Outcome) -> float:
    """In the sum of the frames, above the sky and within the aperture, in per cent of the truth."""
    nearest = np.min([_distances(outcome.clean.shape[1], at) for at in stars().places], axis=0)
    kept, true = (
        total[nearest <= APERTURE].mean() - total[nearest > 2 * APERTURE].mean()
        for total in (outcome.restored.sum(axis=0), outcome.clean.sum(axis=0))
    )
    return 100 * float(kept / true)


def study() -> Study:
    """Drawn movies under white noise."""
    movies = partial(Stacks, data_range=PEAK, label="drawn")
    return Study(
        noise=GaussianNoise(SIGMA),
        methods=["auto"],
        name="series-events",
        title="Brief and faint events, blind",
        description=(
            "Fifty spots, 3 pixels wide at half height and ten deviations high, are each lit for "
            "one frame. Cells 8 pixels wide rise by five deviations, and decay over 10 frames. "
            "Both lie on tissue and on a flat ground. Stars 3 pixels wide peak at one deviation, "
            "and are measured in the sum of 24 cleaned frames."
        ),
        parts=[
            Part("Flashes", movies(flash_movies), metrics=[flash_height, flash_leak]),
            Part("Transients", movies(transient_movies), metrics=[transient_height, onset_error]),
            Part("Stars", movies(star_movie), metrics=[star_light]),
        ],
    )
