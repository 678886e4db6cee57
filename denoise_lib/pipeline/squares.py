"""Squares of a stack's planes with their aligned neighbours, as the experts meet them in a run."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from denoise_lib.core.arrays import Planes
from denoise_lib.core.picture import Picture, Region
from denoise_lib.gaussian.sequence.members import Neighbour
from denoise_lib.noise.detectors import Rng
from denoise_lib.pipeline.job import Plan
from denoise_lib.pipeline.neighbours import Window
from denoise_lib.pipeline.step import Step, Tile
from denoise_lib.pipeline.treatment import Treatment
from denoise_lib.training.experts.lessons import BLOCK, Square

SIDE, SQUARES_A_PLANE = 128, 16

HELD_OUT_EVERY = 5
"""One place in so many is held out, in all the planes: they show the same scene."""


def squares(plan: Plan, rng: Rng) -> Iterator[list[tuple[Square, bool]]]:
    """For each plane in random order, its squares, and whether each is held out.

    Those with a gap, or without a neighbour, are left out.
    """
    source = plan.job.source
    window = Window(source, plan.treatments.__getitem__)
    lined = [n for n, each in enumerate(plan.treatments) if each.line and each.uses_neighbours]
    for number in rng.permutation(len(lined) * source.shape[1]).tolist():
        picture, treatment = window.suited((lined[number % len(lined)], number // len(lined)))
        places, found = _places(*picture.values.shape[:2]), []
        for place in rng.permutation(len(places))[:SQUARES_A_PLANE].tolist():
            region, is_held_out = places[place]
            found += [(square, is_held_out) for square in _cut(picture, treatment, region)]
        yield found


def _places(height: int, width: int) -> list[tuple[Region, bool]]:
    side = min(SIDE, height, width, max(height, width) // 2) // BLOCK * BLOCK
    if not side:
        return []
    return [
        (
            (slice(row * side, (row + 1) * side), slice(column * side, (column + 1) * side)),
            (2 * row + column) % HELD_OUT_EVERY == (1 if width >= 2 * side else 2),
        )
        for row, column in product(range(height // side), range(width // side))
    ]


def _cut(picture: Picture, treatment: Treatment, region: Region) -> Iterator[Square]:
    tiles: list[Tile] = []

    def keep(tile: Tile) -> Planes:
        tiles.append(tile)
        return tile.planes

    steps = [*treatment.as_neighbour, Step("", "", keep, 0, uses_neighbours=True)]
    replace(treatment, steps=steps, grain=0.0).restore(picture, region, np.dtype(np.float32))
    for tile, grain in product(tiles, treatment.noise):
        if tile.valid is None and tile.neighbours and grain.sigma:
            spans = zip(region, tile.origin, strict=True)
            inner = (slice(None), *(slice(s.start - at, s.stop - at) for s, at in spans))
            near = [Neighbour(grain.select(n.planes[inner]), n.offset) for n in tile.neighbours]
            yield Square(grain.select(tile.planes[inner]), near, grain)
