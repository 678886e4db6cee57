"""The paper's pseudo-observation (eqs. 16, 17 and 19), with neighbouring planes as its members.

With y the noisy plane, and D the mean of a member's n planes,

    t = sigmoid(V·c + v₀)              how far the member agrees, from the judge's context c
    z = (y + Σ n t D) / (1 + Σ n t)    the pseudo-observation

The experts then clean z. They also see how y and the nearest members differ from it, so that they
can take back whatever the mean has blurred.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from denoise_lib.core.arrays import Planes
from denoise_lib.gaussian.coupled.light import coarse_energy, doubtful, tents
from denoise_lib.gaussian.coupled.model import SeriesExperts, Weights
from denoise_lib.gaussian.coupled.stabiliser import Stabiliser
from denoise_lib.gaussian.coupled.stages import first_context, unroll
from denoise_lib.gaussian.sequence.members import Neighbour, gathered
from denoise_lib.noise.spectrum import to_opponent

CONTRASTS = 3
"""The plane itself, the next on each side, and the second on each side."""

MOST_GAIN = 0.3
"""A larger change of contrast between planes is left to the judge."""

LEAST_GAIN_SCORE = 30.0
"""A local change of contrast counts once its square is so many times what noise alone gives."""

LEAST_TOTAL = 1e-3
"""Where nothing is trusted, the plane keeps its rough guess."""


class Members(NamedTuple):
    """What the neighbours tell of a plane."""

    differences: Planes
    """(members, channels, rows, columns): D − y, in standard deviations of the noise."""
    counts: Planes
    """(members, 1, rows, columns): n."""
    deviation: Planes

    @property
    def towards_mean(self) -> Planes:
        """In levels, from the plane to its mean with all of them."""
        pull = np.einsum("mcyx,myx->cyx", self.differences, self.counts[:, 0])
        return pull * self.deviation / (1 + self.counts.sum(axis=0))  # type: ignore[no-any-return]


class Weighed(NamedTuple):
    """What the experts start from."""

    observation: Planes
    trust: Planes | None
    contrasts: Planes
    context: Weights
    agreement: Planes
    """t, shaped as the counts."""


def as_members(
    noisy: Planes,
    neighbours: Sequence[Neighbour],
    scale: Stabiliser,
    trust: Planes | None,
    black: float = 0.0,
) -> Members:
    """Members are given the plane's local light and contrast: flicker and bleaching are signal."""
    differences, counts = gathered(noisy, neighbours)
    deviation = np.broadcast_to(np.float32(scale.curve.variances[0] ** 0.5), noisy.shape)
    if not scale.is_linear:
        near = noisy + (differences[0] + differences[1]) / 3
        levels = ndimage.uniform_filter(near, 5, axes=(1, 2))
        deviation = np.sqrt(scale.curve.variance(levels), dtype=np.float32)
    variance = (deviation / np.float32(scale.grain.sigma)) ** 2 + np.float32(1e-3)
    deviation = deviation * scale.units[:, None, None]
    centre = noisy.mean(axis=(1, 2), keepdims=True)
    levels, ground = (
        each / np.float32(scale.grain.sigma)
        for each in (noisy - centre, centre - np.float32(black))
    )
    coarse = coarse_energy(scale.grain)
    for difference, count in zip(differences, counts, strict=True):
        if count.any():
            present = np.minimum(count, 1)
            difference /= np.float32(scale.grain.sigma)
            mean = levels + difference * (count / (count + 1))  # its noise is not the difference's
            believed = present if trust is None else present * trust
            difference -= _flicker(difference, mean, ground, variance, believed, coarse)
            difference *= present * (np.float32(scale.grain.sigma) / deviation)
    return Members(differences, counts, deviation)


def weighed(
    model: SeriesExperts,
    noisy: Planes,
    members: Members,
    scale: Stabiliser,
    told: Weights,
    trust: Planes | None,
) -> Weighed:
    """Judge the members, and fold them into the plane. Its sides are multiples of 8."""
    context = first_context(model.judge, noisy, scale)
    seen = brightness(members.differences)
    deque(unroll(model.judge, noisy, scale, told, trust, extra=seen, context=context), 0)
    odds = (model.verdicts[:, :-1] @ context + model.verdicts[:, -1:]).swapaxes(0, 1)
    agreement: Any = (0.5 + 0.5 * np.tanh(odds[:, None] / 2)).repeat(2, axis=2).repeat(2, axis=3)
    own = np.float32(1) if trust is None else trust
    shift, total, contrasts = pooled(members.differences, members.counts * agreement, own)
    planes = np.log(total[:, ::2, ::2].mean(axis=0).clip(1))[:, None]
    return Weighed(
        noisy + shift * members.deviation,
        None if trust is None else np.minimum(total, 1),
        np.concatenate([to_opponent(contrast) for contrast in contrasts]),
        model.handover[:, :-1] @ context + model.handover[:, -1:] * planes,
        agreement,
    )


def brightness(differences: Any) -> Any:
    """The first opponent colour of each member. It serves NumPy and torch alike."""
    return differences.sum(1) * differences.shape[1] ** -0.5


def pooled(differences: Any, weights: Any, own: Any) -> tuple[Any, Any, list[Any]]:
    """z − y, the sum of the weights, and the ``CONTRASTS``. It serves NumPy and torch alike."""
    pulls = weights * differences
    total = own + weights.sum(0) + LEAST_TOTAL
    shift = pulls.sum(0) / total
    rings = [
        (pulls[n] + pulls[n + 1] - (weights[n] + weights[n + 1]) * shift) * 0.5**0.5 for n in (0, 2)
    ]
    return shift, total, [-own * shift, *rings]


def _flicker(
    difference: Planes,
    levels: Planes,
    ground: Planes,
    variance: Planes,
    believed: Planes,
    coarse: float,
) -> Planes:
    """The part of ``difference`` that a change of gain and of light explains, under each tent.

    All are in units of the noise, whose coarse bands have ``coarse`` times the energy of white
    noise, and ``levels`` are above ``ground``. The light goes to each pixel in proportion to its
    variance.
    """
    rows, columns = (tents(length) for length in levels.shape[1:])
    area = rows @ believed @ columns.T + np.float32(1e-3)
    known = believed * levels
    terms = (known, known * levels, known * difference, believed * difference)
    level, square, product, change, room = (
        rows @ each @ columns.T / area for each in (*terms, believed * variance)
    )
    contrast = np.abs(square - level**2) + room + np.float32(1e-6)
    gain = (product - level * change) / contrast
    score = gain**2 * contrast * area / (coarse * room + np.float32(1e-6))
    gain *= 1 - LEAST_GAIN_SCORE / score.clip(LEAST_GAIN_SCORE)
    gain = gain.clip(-MOST_GAIN, MOST_GAIN)
    sums: list[Any] = [each * area for each in (change, level + ground, coarse * room)]
    change -= doubtful(*sums) / area
    slope, intercept, lift = (
        rows.T @ each @ columns for each in (gain, gain * level, change / (room + np.float32(1e-6)))
    )
    return slope * levels - intercept + lift * variance
